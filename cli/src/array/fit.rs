//! Gives an array the type and the shape that an input takes, or says why it cannot have them.

use anyhow::{Context, Result, bail, ensure};

use super::{Array, Number, is_float, is_integer, number};
use crate::model::Port;

impl Array {
    /// Stores numbers as they are.
    pub fn encode(
        dtype: flintlite::DataType,
        shape: &[usize],
        numbers: impl IntoIterator<Item = Number>,
    ) -> Result<Self> {
        let mut bytes = Vec::new();
        let part = number::parts(dtype).0;
        for (index, number) in numbers.into_iter().enumerate() {
            number.write(part, &mut bytes, index).with_context(|| format!("element {index}"))?;
        }
        Self::new(dtype, shape, bytes)
    }

    /// Converts within a kind only: integers given for floats, say, were most likely not normalised.
    pub fn into_type_of(self, port: &Port) -> Result<Self> {
        let same_kind = match port.dtype {
            dtype if dtype == self.dtype => return Ok(self),
            _ if port.is_real() => is_float(self.dtype),
            dtype if is_integer(dtype) => is_integer(self.dtype),
            dtype => number::is_complex(dtype) && number::is_complex(self.dtype),
        };
        let or_floats = if port.scales.is_some() { ", or floats to quantize" } else { "" };
        ensure!(same_kind, "it holds {}, but the input takes {}{or_floats}", self.dtype, port.dtype);
        Self::for_port(port, &self.shape, self.numbers())
    }
}

/// The shape that `port` gets for an array of shape `given`. With `resize`, any axis may change.
pub fn fit_shape(given: &[usize], port: &Port, resize: bool) -> Result<Vec<usize>> {
    let wanted = &port.shape;
    let count = super::elements(given)?;
    let squeezed = |shape: &[usize]| shape.iter().copied().filter(|&length| length != 1).collect::<Vec<_>>();
    let padded = [&vec![1; wanted.len().saturating_sub(given.len())], given].concat();
    let allowed = padded.len() == wanted.len()
        && (0..wanted.len()).all(|axis| port.dynamic[axis] || padded[axis] == wanted[axis]);
    let flat = squeezed(given).len() <= 1;
    if (allowed || resize) && given.len() == wanted.len() {
        return Ok(padded);
    }
    if squeezed(given) == squeezed(wanted) || flat && count == wanted.iter().product::<usize>() {
        return Ok(wanted.clone());
    }
    if allowed {
        return Ok(padded);
    }
    // A plain list fills the only dynamic axis.
    let dynamic: Vec<_> = (0..wanted.len()).filter(|&axis| port.dynamic[axis]).collect();
    if let [axis] = dynamic[..] {
        let mut shape = wanted.clone();
        shape[axis] = 1;
        let others: usize = shape.iter().product();
        if (given.len() == 1 || flat && others == 1) && others > 0 && count.is_multiple_of(others) {
            shape[axis] = count / others;
            return Ok(shape);
        }
    }
    if resize {
        return Ok(padded);
    }
    bail!("it has shape {given:?}, but the input takes {}; --resize lets any axis change", port.shape_text())
}

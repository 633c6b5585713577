//! Builds an input's array value by value, so that no wider copy of it is ever held.

use anyhow::{Context, Result};

use super::{Array, Number, number};
use crate::model::Port;
use crate::terminal::{self, real};

/// Stores real values in a port's type, quantized if it is.
pub struct Encoder<'a> {
    port: &'a Port,
    /// How many values in a row share a scale.
    run: usize,
    bytes: Vec<u8>,
    count: usize,
    /// The range that a value fell outside.
    clamped: Option<[f64; 2]>,
}

impl<'a> Encoder<'a> {
    /// `shape` only places the scales of a port that has several.
    pub fn new(port: &'a Port, shape: &[usize]) -> Self {
        let run = port.scales.as_ref().map_or(1, |scales| scales.run(shape));
        Self { port, run, bytes: Vec::new(), count: 0, clamped: None }
    }

    pub fn push(&mut self, value: Number) -> Result<()> {
        let stored = self.quantize(value);
        stored.write(number::parts(self.port.dtype).0, &mut self.bytes, self.count)?;
        self.count += 1;
        Ok(())
    }

    pub fn finish(self, shape: &[usize]) -> Result<Array> {
        if let Some([low, high]) = self.clamped.map(|ends| ends.map(real)) {
            let name = &self.port.name;
            terminal::note(&format!("input {name:?} holds {low} to {high}; values beyond were clamped"));
        }
        Array::new(self.port.dtype, shape, self.bytes)
    }

    fn quantize(&mut self, value: Number) -> Number {
        let Some(scales) = &self.port.scales else { return value };
        let (scale, zero) = scales.pairs[self.count / self.run % scales.pairs.len()];
        let scale = f64::from(scale);
        let zero = f64::from(zero);
        let [low, high] = <[i128; 2]>::from(number::range(self.port.dtype)).map(|end| end as f64);
        let step = (value.real() / scale).round() + zero;
        // The ends of a normalised range often fall one step outside.
        if step < low - 1.0 || step > high + 1.0 {
            self.clamped = Some([low, high].map(|end| (end - zero) * scale));
        }
        Number::Real(step.clamp(low, high))
    }
}

impl Array {
    /// Stores real values in the port's type, quantized if it is.
    pub fn for_port(port: &Port, shape: &[usize], values: impl IntoIterator<Item = Number>) -> Result<Self> {
        let mut encoder = Encoder::new(port, shape);
        for (index, value) in values.into_iter().enumerate() {
            encoder.push(value).with_context(|| format!("element {index}"))?;
        }
        encoder.finish(shape)
    }
}

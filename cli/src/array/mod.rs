//! Values outside the interpreter: read from files, fitted to inputs, copied from outputs.

mod encoder;
mod fit;
pub mod json;
pub mod npy;
mod number;
pub mod table;

use anyhow::{Result, ensure};
use flintlite_schema::{DataType, Shape, Strings};

pub use fit::fit_shape;
pub use number::{Number, is_float, is_integer, json_real, range};

use crate::model::Port;

/// Its bytes are laid out as a tensor's are.
#[derive(Clone)]
pub struct Array {
    pub dtype: DataType,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn new(dtype: DataType, shape: &[usize], bytes: Vec<u8>) -> Result<Self> {
        let needed = dtype.bytes_for(elements(shape)?);
        let given = bytes.len();
        ensure!(dtype.bits() == 0 || needed == given, "{dtype} {shape:?} takes {needed} bytes, not {given}");
        Ok(Self { dtype, shape: shape.into(), bytes })
    }

    pub fn of_strings(shape: &[usize], items: &[impl AsRef<[u8]>]) -> Result<Self> {
        let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
        let mut bytes = vec![0; Strings::encoded_len(&items)?];
        Strings::encode(&items, &mut bytes);
        Self::new(DataType::String, shape, bytes)
    }

    /// Zeros or empty strings.
    pub fn zeros(port: &Port, shape: &[usize]) -> Result<Self> {
        let count = elements(shape)?;
        match port.dtype {
            DataType::String => Self::of_strings(shape, &vec![""; count]),
            _ if port.scales.is_some() => {
                Self::for_port(port, shape, std::iter::repeat_n(Number::Int(0), count))
            }
            dtype => Self::new(dtype, shape, vec![0; dtype.bytes_for(count)]),
        }
    }

    /// Joins arrays of one type and shape along a new first axis.
    pub fn stack(arrays: &[&Self]) -> Result<Self> {
        let Self { dtype, shape, .. } = arrays[0];
        ensure!(arrays.iter().all(|array| array.shape == *shape), "its shape changes from window to window");
        let shape = [&[arrays.len()], &shape[..]].concat();
        match dtype {
            DataType::String => {
                Self::of_strings(&shape, &arrays.iter().flat_map(|a| a.strings()).collect::<Vec<_>>())
            }
            // An array of these may end within a byte.
            _ if (1..8).contains(&dtype.bits()) => {
                Self::encode(*dtype, &shape, arrays.iter().flat_map(|array| array.numbers()))
            }
            _ => Self::new(*dtype, &shape, arrays.iter().flat_map(|array| &array.bytes).copied().collect()),
        }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Empty unless it holds strings.
    pub fn strings(&self) -> Vec<&[u8]> {
        let parsed = Strings::parse(&self.bytes, self.len()).ok().filter(|_| self.dtype == DataType::String);
        parsed.map_or_else(Vec::new, |strings| strings.iter().collect())
    }

    /// The stored numbers, two for a complex element. Empty for other types.
    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        let (dtype, parts) = number::parts(self.dtype);
        (0..self.len() * parts).map_while(move |index| Number::read(dtype, &self.bytes, index))
    }

    /// The numbers that it stands for as a value of `port`: dequantized, if it is quantized.
    pub fn values<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = Number> {
        let scales = port.scales.as_ref().filter(|_| is_integer(self.dtype));
        let mut pairs = scales.map(|scales| scales.each(&self.shape));
        self.numbers().map(move |number| match pairs.as_mut().and_then(Iterator::next) {
            Some((scale, zero)) => Number::Real(scale * (number.real() - zero)),
            None => number,
        })
    }
}

/// The number of elements of a shape that could be a tensor's.
pub fn elements(shape: &[usize]) -> Result<usize> {
    let shape = Shape::from(shape);
    shape.check()?;
    Ok(shape.elements())
}

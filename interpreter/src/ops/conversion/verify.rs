//! NumericVerify, which quantization debuggers insert: a quantized tensor less its float original.

use flintlite_kernels::Number;
use flintlite_kernels::elementwise::{Binary, Row};
use flintlite_kernels::post::Clamp;
use flintlite_schema::flexbuffer::Flex;

use crate::ir::view;
use crate::ops::elementwise::{Map, format_of};
use crate::ops::prelude::*;

/// As in LiteRT, a smaller tolerance asks only for the differences.
const LEAST_TOLERANCE: f32 = 0.1;

pub(super) struct NumericVerify {
    difference: Map,
    /// The largest difference that is no error.
    allowed: f32,
}

impl Kernel for NumericVerify {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let original = node.input_of(1, DataType::F32)?;
        ensure!(input.shape == original.shape, "the shapes {} and {} differ", input.shape, original.shape);
        node.set_output(0, DataType::F32, &input.shape)?;
        let float = Number::F32.into();
        let row = match input.dtype {
            DataType::I8 | DataType::U8 | DataType::I16 | DataType::F16 => {
                kernel_for_types(Row::binary(Binary::Sub, Clamp::NONE, [format_of(input)?, float], float))?
            }
            _ => None,
        };
        let row = row.ok_or_else(|| node.unsupported_types())?;

        let option = |key| Flex::root(node.custom_options())?.get(key)?.float();
        let tolerance = option("tolerance").unwrap_or(0.0) as f32;
        let checks = option("log_if_failed").is_some_and(|flag| flag != 0.0) && tolerance >= LEAST_TOLERANCE;
        let step = input.quantized().map_or(0.0, |affine| affine.scale);
        let allowed = if checks { tolerance * step } else { f32::INFINITY };
        Ok(Self { difference: Map::new(node, row)?, allowed })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let differences: &[f32] = view(self.difference.compute(io)?);
        if let Some(index) = differences.iter().position(|difference| difference.abs() > self.allowed) {
            bail!("element {index} is off by {}, and {} is allowed", differences[index], self.allowed);
        }
        Ok(())
    }
}

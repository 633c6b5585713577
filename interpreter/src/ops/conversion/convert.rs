//! CAST, QUANTIZE and DEQUANTIZE, where they are no plain function of elements.

use flintlite_kernels::NoKernel;
use flintlite_kernels::elementwise::{Broadcast, Row, pack, unpack};

use crate::ir::number_of;
use crate::ir::{Function, view};
use crate::ops::prelude::*;

fn is_packed(tensor: &TensorInfo) -> bool {
    matches!(tensor.dtype, DataType::I4 | DataType::U4 | DataType::I2)
}

fn has_channels(tensor: &TensorInfo) -> bool {
    tensor.quantization().is_some_and(|quantization| quantization.scales.len() > 1)
}

/// The tensor as the kernels see it, with a byte for each packed element.
fn unpacked(tensor: &TensorInfo) -> TensorInfo {
    TensorInfo { dtype: if is_packed(tensor) { DataType::I8 } else { tensor.dtype }, ..tensor.like(&[]) }
}

/// Converts packed types, or with a scale for each channel.
pub(crate) struct Convert {
    row: Row,
    broadcast: Broadcast,
    /// The scales, then the zero points; empty unless there are channels.
    channels: [Vec<f32>; 2],
}

impl Convert {
    pub fn is_needed(function: Function, input: &TensorInfo, output: &TensorInfo) -> bool {
        [input, output]
            .iter()
            .any(|tensor| is_packed(tensor) || function == Function::Convert && has_channels(tensor))
    }

    fn per_channel(
        node: &Prepare,
        quantized: &TensorInfo,
        row: Option<Result<Row, NoKernel>>,
    ) -> Result<Self> {
        let row = row.map_or(Ok(None), kernel_for_types)?;
        let (Some(row), Some(crate::ir::Quantization { scales, zero_points, axis })) =
            (row, quantized.quantization())
        else {
            return Err(node.unsupported_types());
        };
        let shape = &node.input(0)?.shape;
        let count = scales.len();
        ensure!(shape.get(axis) == Some(&count), "axis {axis} of shape {shape} does not fit {count} scales");
        let along: Shape = (axis..shape.rank()).map(|at| if at == axis { count } else { 1 }).collect();
        // As in `TensorInfo::affine`, a scale of 0 must be able to divide.
        let scales = scales.iter().map(|&scale| if scale == 0.0 { f32::MIN_POSITIVE } else { scale });
        Ok(Self {
            row,
            broadcast: Broadcast::new(shape, &[shape, &along, &along]),
            channels: [scales.collect(), zero_points.iter().map(|&zero_point| zero_point as f32).collect()],
        })
    }
}

impl Kernel for Convert {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let output = node.output(0)?;
        let from = unpacked(input);
        let to = unpacked(output);
        let shape = input.shape();
        if is_packed(output) && input.dtype != DataType::F32 {
            return Err(node.unsupported_types());
        }
        node.set_output_shape(0, shape)?;
        if is_packed(input) || is_packed(output) {
            node.reserve::<i8>(input.elements());
        }

        let function = node.node.function().ok_or_else(|| node.unsupported_types())?;
        if function == Function::Convert && has_channels(input) {
            let row = number_of(from.dtype).filter(|_| to.dtype == DataType::F32).map(Row::dequantize_each);
            return Self::per_channel(node, input, row);
        }
        if function == Function::Convert && has_channels(output) {
            let row = number_of(to.dtype).filter(|_| from.dtype == DataType::F32).map(Row::quantize_each);
            return Self::per_channel(node, output, row);
        }
        let row = function.row(&[&from], &to)?.ok_or_else(|| node.unsupported_types())?;
        Ok(Self { row, broadcast: Broadcast::new(shape, &[shape]), channels: Default::default() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let input = io.input_info(0)?;
        let output = io.output_info(0)?;
        let cpu = io.cpu();
        let mut from = io.input_bytes(0)?;
        let to = io.output_bytes(0)?;
        if is_packed(input) {
            let bytes = io.scratch(input.elements())?;
            unpack(cpu, input.dtype.bits(), input.dtype != DataType::U4, from, bytes);
            from = bytemuck::cast_slice(bytes);
        }
        let [scales, zero_points] = self.channels.each_ref().map(|values| bytemuck::cast_slice(values));
        let operands = &[Some(from), Some(scales), Some(zero_points)][..self.row.inputs()];
        if is_packed(output) {
            let bytes = io.scratch(input.elements())?;
            let (low, high) = output.limits();
            self.broadcast.run(cpu, &self.row, operands, bytes);
            pack(output.dtype.bits(), (low as i8, high as i8), view(bytes), to);
        } else {
            self.broadcast.run(cpu, &self.row, operands, to);
        }
        Ok(())
    }
}

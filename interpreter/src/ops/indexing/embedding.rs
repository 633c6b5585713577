//! EMBEDDING_LOOKUP: rows of a table, dequantized if the output is a float.

use flintlite_kernels::copy::unpack;
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::picks::{Picks, positions_along};
use crate::ops::prelude::*;
use crate::ops::reduction::ordered_number;

pub(super) struct Embedding {
    rows: Picks,
    /// For a table to dequantize: how many elements in a row share a scale.
    block: Option<usize>,
}

impl Kernel for Embedding {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let ids = node.input(0)?;
        let table = node.input(1)?;
        let output = node.output(0)?.dtype;
        let [count] = ids.shape.dims("the list of ids")?;
        check_integers(ids)?;
        ensure!(table.shape.rank() >= 2, "the table has shape {}, but needs two axes", table.shape);
        let mut shape = table.shape.clone();
        shape[0] = count;
        let rows = Picks { choices: table.shape[0], ..Picks::once(1, count, shape.span(1..)) };
        if table.dtype == output {
            return Ok(Self { rows: rows.finish(node, count, &shape)?, block: None });
        }

        let quantized = matches!(table.dtype, DataType::I8 | DataType::U8 | DataType::I4 | DataType::I2);
        if !quantized || !matches!(output, DataType::F32 | DataType::F16) {
            return Err(node.unsupported_types());
        }
        node.set_output_shape(0, &shape)?;
        node.reserve::<usize>(count);
        node.reserve_per_thread::<f32>(if output == DataType::F16 { rows.slice } else { 0 });
        Ok(Self { rows, block: Some(block_of(table, rows.slice)?) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let positions = positions_along(io, 0, 0, self.rows.choices)?;
        let Some(block) = self.block else { return self.rows.run(io, positions) };
        let table = io.input_info(1)?;
        let bytes = io.input_bytes(1)?;
        let len = self.rows.slice;
        let isa = io.cpu().isa;
        let dequantize = |row: usize, to: &mut [f32]| {
            for (first, to) in (row * len..).step_by(block).zip(to.chunks_exact_mut(block)) {
                unpack(isa, bytes, table.dtype.bits(), first, coding(table, first / block), to);
            }
        };
        if io.output_info(0)?.dtype == DataType::F32 {
            io.cpu().split(io.output(0)?, len, len / 2, |first, part| {
                positions[first..]
                    .iter()
                    .zip(part.chunks_mut(len))
                    .for_each(|(&row, to)| dequantize(row, to));
            });
            return Ok(());
        }
        let output = io.output::<f16>(0)?;
        let scratch = io.thread_scratch(len)?;
        io.cpu().split_with(output, len, len, scratch, |first, part, floats| {
            for (&row, to) in positions[first..].iter().zip(part.chunks_mut(len)) {
                dequantize(row, &mut floats[..len]);
                to.convert_from_f32_slice(&floats[..len]);
            }
        });
        Ok(())
    }
}

/// Checks a table's quantization, and gives the elements of a row of `len` that share a scale.
fn block_of(table: &TensorInfo, len: usize) -> Result<usize> {
    let shape = &table.shape;
    if let Some(blocks) = &table.blocks {
        let floats = ordered_number(blocks.scales.dtype).is_some_and(|number| number.is_float());
        let whole =
            len.is_multiple_of(blocks.size) && blocks.scales.elements() == table.elements() / blocks.size;
        ensure!(floats && whole, "a table of shape {shape} needs a float scale for each of its blocks");
        if let Some(zero_points) = &blocks.zero_points {
            check_integers(zero_points)?;
        }
        return Ok(blocks.size);
    }
    let Some(crate::ir::Quantization { scales, zero_points, axis }) = table.quantization() else {
        bail!("a {} table needs a scale", table.dtype);
    };
    let fits = scales.len() == 1 || (axis, scales.len()) == (0, shape[0]);
    ensure!(fits, "a table of shape {shape} needs one scale, or one for each row");
    // Old converters labelled signed weights as uint8, with a zero point of 0.
    let signed = table.dtype != DataType::U8 || zero_points[0] == 0;
    ensure!(signed, Unsupported, "a uint8 table has the zero point {}", zero_points[0]);
    Ok(len)
}

/// The scale and zero point of a block, in a table that [`block_of`] accepts.
fn coding(table: &TensorInfo, block: usize) -> (f32, i32) {
    let by_block = || {
        let blocks = table.blocks.as_ref()?;
        let scale =
            ordered_number(blocks.scales.dtype)?.float(blocks.scales.constant.as_ref()?.bytes(), block);
        let zero_points = blocks.zero_points.as_ref().and_then(TensorInfo::ints);
        Some((scale as f32, zero_points.map_or(0, |values| values.get(block) as i32)))
    };
    let by_row = || {
        let crate::ir::Quantization { scales, zero_points, .. } = table.quantization()?;
        let row = block.min(scales.len() - 1);
        Some((scales[row], zero_points[row]))
    };
    by_block().or_else(by_row).unwrap_or_default()
}

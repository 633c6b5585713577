//! STABLEHLO_REDUCE_WINDOW and REDUCE_WINDOW: combine the elements of each sliding window.

use flintlite_kernels::copy::{Strided, View};
use flintlite_schema::options::WindowFunction;
use smallvec::SmallVec;

use super::axes::{
    check_initial_values, check_input_count, edges, operand_types, per_axis, steps, window_count,
};
use super::body::Body;
use super::elementwise::for_type;
use super::pad::Padded;
use super::tiles::{offset, tiles};
use crate::ir::Binary;
use crate::ops::prelude::*;

/// Each lane is a window, and each run of the body takes one more tap of them all.
pub(super) struct ReduceWindow {
    body: Body,
    padded: Padded,
    /// In the padded input: the first tap of every window, and every tap of the first window.
    corners: View,
    taps: View,
}

/// REDUCE_WINDOW has its window in inputs, and names its function.
fn builtin_form(node: &Prepare, dtype: DataType) -> Result<(options::StablehloReduceWindow, Body)> {
    let function = match node.options::<options::ReduceWindow>()?.reduce_function {
        WindowFunction::Add => Binary::Add,
        WindowFunction::Mul => Binary::Mul,
        WindowFunction::Minimum => Binary::Min,
        WindowFunction::Maximum => Binary::Max,
        WindowFunction::All => Binary::And,
        WindowFunction::Any => Binary::Or,
        WindowFunction::Unsupported => bail!("it names no function to reduce by"),
    };
    let list = |index| node.ints(index)?.to_list().map(SmallVec::into_vec);
    let window_dimensions = list(2)?;
    let window_strides = list(3)?;
    let window_dilations = list(4)?;
    let options = options::StablehloReduceWindow {
        window_dimensions,
        window_strides,
        window_dilations,
        ..Default::default()
    };
    Ok((options, Body::of_function(node, for_type(function, dtype), dtype)?))
}

impl Kernel for ReduceWindow {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = &node.input(0)?.shape;
        let types = operand_types(node, node.output_count())?;
        check_initial_values(node, &types)?;
        let (options, body) = if node.code() == Some(Builtin::ReduceWindow) {
            builtin_form(node, types[0])?
        } else {
            check_input_count(node, 2 * types.len())?;
            let options: options::StablehloReduceWindow = node.options()?;
            let body = Body::combining(node, options.body, &types)?;
            (options, body)
        };
        let rank = input.rank();
        let sizes = per_axis("window dimensions", &options.window_dimensions, rank, 1)?;
        let strides = steps("window strides", &options.window_strides, rank)?;
        let dilations = steps("window dilations", &options.window_dilations, rank)?;
        let [low, high] = edges(&options.padding, rank)?;
        let padded =
            Padded::new(input, &low, &high, &steps("base dilations", &options.base_dilations, rank)?)?;

        let mut corners = View::dense(&padded.shape);
        let mut taps = View::dense(&padded.shape);
        for (axis, &len) in padded.shape.iter().enumerate() {
            let count = window_count(len, sizes[axis], strides[axis], dilations[axis]);
            corners = corners.sliced(axis, 0, count, strides[axis] as isize);
            taps = taps.sliced(axis, 0, sizes[axis], dilations[axis] as isize);
        }
        let shape: Shape = corners.lengths().collect();
        for (index, &dtype) in types.iter().enumerate() {
            node.set_output(index, dtype, &shape)?;
            node.reserve::<u8>(dtype.bytes_for(padded.shape.elements()));
        }
        Ok(Self { body: body.widened(node, shape.elements()), padded, corners, taps })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { body, padded, corners, taps } = self;
        let context = io.context;
        let count = io.output_count();
        let shape = &io.output_info(0)?.shape;
        let whole = View::dense(&padded.shape);
        let all = View::dense(shape);
        let mut operands = SmallVec::<[_; 8]>::new();
        for index in 0..count {
            let start = io.input_bytes(count + index)?;
            let output = io.output_bytes(index)?;
            let width = start.len();
            let source = io.scratch(start.len() * padded.shape.elements())?;
            if padded.has_gaps() {
                Strided::new(&View::repeated(&whole), &whole, width).run(io.cpu(), start, source);
            }
            Strided::new(&padded.from, &padded.to, width).run(io.cpu(), io.input_bytes(index)?, source);
            Strided::new(&View::repeated(&all), &all, width).run(io.cpu(), start, output);
            operands.push((source, output, width));
        }
        for tile in tiles(shape, body.lanes) {
            // A tile of the dense output is one run of it.
            let first = tile.of(&all).start;
            let corners = tile.of(corners);
            let lanes = View::dense(&corners.lengths().collect::<Shape>());
            let gathers: SmallVec<[_; 8]> =
                operands.iter().map(|operand| Strided::new(&corners, &lanes, operand.2)).collect();
            for tap in 0..taps.lengths().product() {
                let offset = offset(&taps.axes, tap);
                for (index, (source, output, width)) in operands.iter().enumerate() {
                    body.argument(context, index, tile.count)?
                        .copy_from_slice(&output[first * width..][..tile.count * width]);
                    gathers[index].run(
                        io.cpu(),
                        &source[offset * width..],
                        body.argument(context, count + index, tile.count)?,
                    );
                }
                body.run(context, tile.count)?;
                for (index, (_, output, width)) in operands.iter_mut().enumerate() {
                    let len = tile.count * *width;
                    output[first * *width..][..len].copy_from_slice(&body.result(index)[..len]);
                }
            }
        }
        Ok(())
    }
}

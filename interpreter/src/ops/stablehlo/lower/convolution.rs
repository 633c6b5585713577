//! STABLEHLO_CONVOLUTION: a float CONV_2D where there is one, else a product of patches and filters.

use flintlite_schema::options::Padding;

use super::product::{multiply, working_type};
use crate::ir::TensorId;
use crate::op::Builder;
use crate::ops::layout::View;
use crate::ops::prelude::*;
use crate::ops::stablehlo::axes::{axes, edges, per_axis, steps, window_count};

/// A convolution without padding, with its axes in the order of CONV_2D.
struct Layer {
    /// `[batch, spatial.., groups * depth]`.
    input: TensorId,
    /// `[filters, taps.., depth]`.
    filters: TensorId,
    groups: usize,
    strides: Shape,
    dilations: Shape,
}

/// The axes of a tensor in the order first, spatial, last.
fn layout(role: &str, first: i64, spatial: &[i64], last: i64, rank: usize) -> Result<Shape> {
    ensure!(spatial.len() + 2 == rank, "the {role} names {} dimensions, not {rank}", spatial.len() + 2);
    axes(role, &[&[first], spatial, &[last]].concat(), rank)
}

pub(crate) fn convolution(builder: &mut Builder) -> Result<TensorId> {
    let options: options::StablehloConvolution = builder.options()?;
    let rank = builder.shape(0).rank();
    let working = working_type(builder)?;
    let order = layout(
        "output layout",
        options.output_batch_dimension,
        &options.output_spatial_dimensions,
        options.output_feature_dimension,
        rank,
    )?;
    let counts = per_axis("group counts", &[options.feature_group_count, options.batch_group_count], 2, 1)?;
    ensure!(counts.contains(&1), "it has both {} feature groups and {} batch groups", counts[0], counts[1]);
    let layer = Layer {
        input: padded_input(builder, &options, &working)?,
        filters: filters(builder, &options, &working)?,
        groups: counts.elements(),
        strides: steps("window strides", &options.window_strides, rank - 2)?,
        dilations: steps("kernel dilations", &options.rhs_dilation, rank - 2)?,
    };
    let input = builder.shape(layer.input);
    let filters = builder.shape(layer.filters);
    let groups = layer.groups;
    let channels = input[rank - 1];
    let count = filters[0];
    let depth = filters[rank - 1];
    let fits = groups.checked_mul(depth) == Some(channels) && count.is_multiple_of(groups);
    ensure!(fits, "{count} filters of depth {depth} do not fit {channels} channels in {groups} groups");

    let windows =
        |at: usize| window_count(input[at + 1], filters[at + 1], layer.strides[at], layer.dilations[at]);
    let shape: Shape = [input[0]].into_iter().chain((0..rank - 2).map(windows)).chain([count]).collect();
    let empty = shape.elements() == 0 || filters.elements() == 0;
    let result = match rank <= 4 && working.dtype == DataType::F32 && !empty {
        true => layer.as_conv_2d(builder)?,
        false => layer.as_product(builder, &shape)?,
    };
    let mut view = View::dense(&shape);
    order.iter().zip(view.axes.clone()).for_each(|(&at, axis)| view.axes[at] = axis);
    let shape: Shape = view.lengths().collect();
    let result = builder.view(result, view, &shape)?;
    builder.converted(result, &builder.output.clone())
}

/// Groups of the batch become groups of channels.
fn padded_input(
    builder: &mut Builder,
    options: &options::StablehloConvolution,
    working: &TensorInfo,
) -> Result<TensorId> {
    let shape = builder.shape(0);
    let input = builder.converted(0, working)?;
    let rank = shape.rank();
    let groups = options.batch_group_count as usize;
    let order = layout(
        "input layout",
        options.input_batch_dimension,
        &options.input_spatial_dimensions,
        options.input_feature_dimension,
        rank,
    )?;
    let view = View::dense(&shape).permuted(&order);
    let mut shape: Shape = view.lengths().collect();
    ensure!(shape[0].is_multiple_of(groups), "a batch of {} does not split into {groups} groups", shape[0]);
    (shape[0], shape[rank - 1]) = (shape[0] / groups, shape[rank - 1].saturating_mul(groups));
    let mut view = view.split(0, groups, shape[0]);
    // From `[group, batch, spatial.., depth]` to `[batch, spatial.., group, depth]`.
    view.axes[..rank].rotate_left(1);
    let input = builder.view(input, view, &shape)?;

    let gaps = steps("input dilations", &options.lhs_dilation, rank - 2)?
        .iter()
        .map(|&step| step as i64 - 1)
        .collect();
    let [low, high] = edges(&options.padding, rank - 2)?;
    let [edge_padding_low, edge_padding_high, interior_padding] =
        [low, high, gaps].map(|spatial: Vec<i64>| [&[0], &spatial[..], &[0]].concat());
    let zero = builder.constant(&[], &[0f32])?;
    let zero = builder.converted(zero, working)?;
    let padding = options::StablehloPad { edge_padding_low, edge_padding_high, interior_padding };
    builder.then(Builtin::StablehloPad, &[input, zero], padding)
}

/// Reversing the filter's taps does the same as reversing the window's.
fn filters(
    builder: &mut Builder,
    options: &options::StablehloConvolution,
    working: &TensorInfo,
) -> Result<TensorId> {
    let shape = builder.shape(1);
    let rank = builder.shape(0).rank();
    let filters = builder.converted(1, working)?;
    ensure!(shape.rank() == rank, "the kernel has shape {shape}, but must have rank {rank}");
    let order = layout(
        "kernel layout",
        options.kernel_output_feature_dimension,
        &options.kernel_spatial_dimensions,
        options.kernel_input_feature_dimension,
        rank,
    )?;
    let mut view = View::dense(&shape).permuted(&order);
    let shape: Shape = view.lengths().collect();
    for (axis, _) in (1..rank - 1).zip(&options.window_reversal).filter(|(_, reversed)| **reversed != 0) {
        view = view.sliced(axis, shape[axis].saturating_sub(1), shape[axis], -1);
    }
    builder.view(filters, view, &shape)
}

impl Layer {
    fn as_conv_2d(&self, builder: &mut Builder) -> Result<TensorId> {
        let rank = builder.shape(self.input).rank();
        let mut as_image = |id: TensorId| {
            let mut shape = builder.shape(id);
            shape.insert_many(1, (rank..4).map(|_| 1));
            builder.view(id, View::dense(&shape), &shape)
        };
        let input = as_image(self.input)?;
        let filters = as_image(self.filters)?;
        let [count, height, width, depth] = builder.shape(filters).dims("the kernel")?;
        let from_end =
            |steps: &Shape| [0, 1].map(|at| steps.iter().rev().nth(at).map_or(1, |&step| step as i32));
        let [stride_w, stride_h] = from_end(&self.strides);
        let [dilation_w, dilation_h] = from_end(&self.dilations);
        let padding = Padding::Valid;
        if depth > 1 || self.groups == 1 {
            let options =
                options::Conv2d { padding, stride_w, stride_h, dilation_w, dilation_h, ..Default::default() };
            return builder.then(Builtin::Conv2d, &[input, filters], options);
        }
        let filters = builder.arranged(filters, &[3, 1, 2, 0], &[1, height, width, count])?;
        let depth_multiplier = (count / self.groups) as i32;
        let activation = Default::default();
        let options = options::DepthwiseConv2d {
            padding,
            stride_w,
            stride_h,
            depth_multiplier,
            activation,
            dilation_w,
            dilation_h,
        };
        builder.then(Builtin::DepthwiseConv2d, &[input, filters], options)
    }

    /// `shape` is the result's.
    fn as_product(&self, builder: &mut Builder, shape: &Shape) -> Result<TensorId> {
        let input = View::dense(&builder.shape(self.input));
        let filters = builder.shape(self.filters);
        let last = shape.rank() - 1;
        let groups = self.groups;
        let positions = shape.span(..last);
        let patch = filters.span(1..);
        let count = filters[0] / groups;
        let stepped = |lengths: &Shape, steps: &Shape, at: usize| {
            (lengths[at], input.axes[at].1.wrapping_mul(steps[at - 1] as isize))
        };
        let mut patches =
            View { start: 0, axes: [(groups, filters[last] as isize), input.axes[0]][..].into() };
        patches.axes.extend((1..last).map(|at| stepped(shape, &self.strides, at)));
        patches.axes.extend((1..last).map(|at| stepped(&filters, &self.dilations, at)));
        patches.axes.push((filters[last], 1));
        let patches = builder.view(self.input, patches, &[groups, positions, patch])?;
        let columns = View::dense(&[groups, count, patch]).permuted(&[0, 2, 1]);
        let columns = builder.view(self.filters, columns, &[groups, patch, count])?;
        let product = multiply(builder, patches, columns)?;
        builder.arranged(product, &[1, 0, 2], shape)
    }
}

//! A depthwise convolution with the convolutions before and after it, run over bands of rows.
//!
//! The tensors between the layers are the largest of a mobile network. Here they exist only a few
//! rows at a time, in a core's own cache, and threads meet once in place of three times.

use std::ops::Range;

use flintlite_kernels::Cpu;
use flintlite_kernels::depthwise;
use flintlite_kernels::gemm::{Addend, Product};
use flintlite_kernels::window::{Axis, Window};

use super::conv::{FusedEpilogue, convolution_layer};
use super::linear::{Bound, Linear};
use crate::ir::FusedLayer;
use crate::op::whole_lines;
use crate::ops::depthwise::Depthwise;
use crate::ops::prelude::*;

/// What a band's buffers may take of a core's second-level cache.
pub(crate) const CACHE_BYTES: usize = 256 << 10;

/// Tasks of fewer pixels, on average, do not repay reading all the weights.
const LEAST_PIXELS: usize = 28;

pub(super) struct Bands {
    expand: Option<(Linear, FusedEpilogue)>,
    depthwise: Depthwise,
    project: Option<(Linear, FusedEpilogue)>,
    layout: Layout,
}

#[derive(Clone, Copy)]
struct Layout {
    window: Window,
    /// The output rows of a band.
    rows: usize,
    /// Lower bands have a multiple of so many, where they can.
    grain: usize,
    /// The bytes of a row of the depthwise layer's input, of its output, and of the node's output.
    lines: [usize; 3],
    /// The words of a thread's scratch: expanded rows and their range, filtered rows, and the kernels' own.
    parts: [usize; 3],
    work: usize,
}

fn convolution(
    node: &mut Prepare,
    fused: Option<&FusedLayer>,
    tensors: [&TensorInfo; 2],
) -> Result<Option<(Linear, FusedEpilogue)>> {
    let Some(fused) = fused else { return Ok(None) };
    let layer = convolution_layer(node, fused, tensors)?;
    ensure!(!layer.problem.is_dynamic(), "a dynamic-range layer needs its whole input");
    let epilogue = FusedEpilogue::new(node, fused, &layer.problem, &tensors[1].shape)?;
    let product = Product::with_packed_weights(node.cpu().isa, 1, &layer.problem).map_err(no_kernel)?;
    Ok(Some((layer.with_product(node, product)?, epilogue)))
}

impl Kernel for Bands {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(Fused::Bands(layers)) = node.fused() else { return Err(node.unsupported_types()) };
        let input = node.intermediate(0)?;
        let output = node.intermediate(1)?;
        let result = node.output(0)?;
        let filter = node.input(layers.depthwise.weights)?;
        let depthwise = Depthwise::new(node, &layers.depthwise, [input, output])?;
        let expand = convolution(node, layers.expand.as_ref(), [node.input(0)?, input])?;
        let project = convolution(node, layers.project.as_ref(), [output, result])?;
        node.set_output_shape(0, &result.shape)?;

        let window = depthwise.window;
        ensure!(u32::try_from(input.shape.span(..2)).is_ok(), "the batch has too many rows");
        let lines = [input, output, result].map(|tensor| tensor.dtype.bytes_for(tensor.shape.span(2..)));
        let buffers = |rows: usize| {
            let expanded = Axis { output: rows, ..window.y }.padded().saturating_mul(lines[0]);
            [if expand.is_some() { expanded } else { 0 }, if project.is_some() { rows * lines[1] } else { 0 }]
        };
        let fits = |&rows: &usize| buffers(rows)[0].saturating_add(buffers(rows)[1]) <= CACHE_BYTES;
        let grain = depthwise.plan.rows_at_once();
        let rows = (grain..=window.y.output.next_multiple_of(grain).min(16))
            .step_by(grain)
            .take_while(fits)
            .last()
            .unwrap_or(1);
        let products = || expand.iter().chain(&project).map(|stage| &stage.0.product);
        let kernels = products().map(Product::scratch_len).fold(depthwise.plan.scratch(&window), usize::max);
        let [expanded, filtered] = buffers(rows).map(|bytes| bytes.div_ceil(4));
        let parts = [expanded + 2, filtered, kernels].map(whole_lines::<u32>);
        node.reserve::<f32>(depthwise.room());
        node.reserve_per_thread::<u32>(parts.into_iter().fold(0, usize::saturating_add));

        let own = (window.pixels() as u64).saturating_mul(filter.elements() as u64);
        let total = products().map(|it| it.problem().multiply_adds()).fold(own, u64::saturating_add);
        node.describe(products().next().map_or("", Product::name), total);
        let work = (total / 8).try_into().unwrap_or(usize::MAX);
        Ok(Self { expand, depthwise, project, layout: Layout { window, rows, grain, lines, parts, work } })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { expand, depthwise, project, layout } = self;
        let mut bound = [None, None];
        for (stage, bound) in [expand, project].into_iter().zip(&mut bound) {
            let Some((linear, epilogue)) = stage else { continue };
            epilogue.bind(&mut bound.insert(linear.bind(io)?).epilogue, io)?;
        }
        let depthwise = depthwise.bind(io)?;
        let run = Run {
            expand: bound[0],
            depthwise,
            project: bound[1],
            layout: *layout,
            input: io.input_bytes(0)?,
        };
        run.all(io.cpu(), io.output_bytes(0)?, io.thread_scratch(layout.parts.iter().sum())?);
        Ok(())
    }
}

struct Run<'a> {
    expand: Option<Bound<'a>>,
    depthwise: depthwise::Layer<'a>,
    project: Option<Bound<'a>>,
    layout: Layout,
    input: &'a [u8],
}

impl Run<'_> {
    fn all(&self, cpu: &Cpu, output: &mut [u8], scratch: &mut [u32]) {
        let Layout { window: Window { batch, y, x, .. }, lines: [.., line], work, parts, .. } = self.layout;
        let rows = batch * y.output;
        let least_rows = LEAST_PIXELS.div_ceil(x.output);
        let tasks = (rows / least_rows / cpu.threads()).max(1) * cpu.threads();
        let share = scratch.len() / cpu.threads();
        scratch.chunks_exact_mut(share).for_each(|own| own[parts[0] - 2..parts[0]].fill(0));
        cpu.split_at_most(tasks, output, line, work / rows.max(1), scratch, |mut row, mut part, scratch| {
            while !part.is_empty() {
                let image = row / y.output;
                let top = row % y.output;
                let count = (part.len() / line).min(y.output - top);
                let (output, rest) = part.split_at_mut(count * line);
                self.rows(image, top..top + count, output, scratch);
                (row, part) = (row + count, rest);
            }
        });
    }

    /// Makes a buffer hold these rows of the batch's expanded input, keeping those that it has.
    fn expanded<'a>(
        &self,
        expand: &Bound,
        needed: Range<usize>,
        (buffer, held): (&'a mut [u8], &mut [u32; 2]),
        scratch: &mut [u32],
    ) -> &'a [u8] {
        let line = self.layout.lines[0];
        let [start, end] = held.map(|row| row as usize);
        let kept = start.clamp(needed.start, needed.end)..end.clamp(needed.start, needed.end);
        let bytes =
            |rows: &Range<usize>, first: usize| (rows.start - first) * line..(rows.end - first) * line;
        if !kept.is_empty() {
            buffer.copy_within(bytes(&kept, start), (kept.start - needed.start) * line);
        }
        for fresh in [needed.start..kept.start, kept.end..needed.end] {
            let first = fresh.start * self.layout.window.x.input;
            expand.run_from(first, self.input, &mut buffer[bytes(&fresh, needed.start)], scratch);
        }
        *held = [needed.start, needed.end].map(|row| row as u32);
        &buffer[..needed.len() * line]
    }

    fn rows(&self, image: usize, rows: Range<usize>, output: &mut [u8], scratch: &mut [u32]) {
        let Layout { window, grain, lines, parts, .. } = self.layout;
        let y = window.y;
        let height = rows.len().div_ceil(rows.len().div_ceil(self.layout.rows));
        let height = height.next_multiple_of(grain).min(self.layout.rows);
        let (expanded, scratch) = scratch.split_at_mut(parts[0]);
        let (filtered, scratch) = scratch.split_at_mut(parts[1]);
        let (expanded, held) = expanded.split_last_chunk_mut().expect("room for the range that it holds");
        let [expanded, filtered] = [expanded, filtered].map(bytemuck::cast_slice_mut::<_, u8>);
        for (top, output) in rows.step_by(height).zip(output.chunks_mut(height * lines[2])) {
            let count = output.len() / lines[2];
            let source = |padded: usize| image * y.input + padded.saturating_sub(y.before).min(y.input);
            let needed = source(top * y.stride)..source((top + count - 1) * y.stride + y.reach());
            let input = match &self.expand {
                None => &self.input[needed.start * lines[0]..needed.end * lines[0]],
                Some(expand) => self.expanded(expand, needed.clone(), (expanded, held), scratch),
            };
            let before = y.before.saturating_sub(top * y.stride);
            let band =
                Window { batch: 1, y: Axis { input: needed.len(), output: count, before, ..y }, ..window };
            let Some(mut project) = self.project else {
                self.depthwise.run_here(&band, input, output, bytemuck::cast_slice_mut(scratch));
                continue;
            };
            let filtered = &mut filtered[..count * lines[1]];
            self.depthwise.run_here(&band, input, filtered, bytemuck::cast_slice_mut(scratch));
            let pixel = (image * y.output + top) * window.x.output;
            if let Some(Addend { values: Some(values), width, .. }) = &mut project.epilogue.addend {
                *values = &values[pixel * *width * project.product.problem().output.bytes()..];
            }
            project.run(filtered, output, scratch);
        }
    }
}

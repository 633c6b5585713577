//! Attention: `softmax(queries * keys + mask) * values`, a few rows of scores at a time.

use flintlite_kernels::Isa;
use flintlite_kernels::gemm::{Addend, Epilogue, Order, Problem, Product, Weights};
use flintlite_kernels::normalize::{softmax_rows, unmasked_len};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::simd::MOST_LANES;
use flintlite_kernels::window::Window;

use super::batch_matmul::{Batches, fresh, fresh_len};
use crate::ir::Attention as Form;
use crate::op::whole_lines;
use crate::ops::prelude::*;

/// The scores of a block stay in the first-level cache.
const SCORE_BYTES: usize = 20 << 10;
/// A lower factor on the scores could let masked keys count.
const LEAST_BETA: f32 = 1e-6;

pub(super) struct Attention {
    /// For scores, then for results, over all the keys.
    whole: [Problem; 2],
    /// The same, over the keys that the last mask showed.
    products: [Product; 2],
    /// The words of a thread's scratch: scores, and each product's own.
    parts: [usize; 3],
    /// From a matrix of results to those of the scores and values, and on to queries and keys, and the mask.
    batches: [Batches; 3],
    /// Of a matrix, and of a block.
    rows: usize,
    block: usize,
    mask_rows: usize,
    beta: f32,
}

impl Attention {
    /// Plans the products for the first `count` keys. A cache is mostly empty, and padding comes last.
    fn narrow(&mut self, isa: Isa, count: usize) -> Result<()> {
        let [scoring, mixing] = self.whole;
        let window = Window { channels: count, ..mixing.window };
        for (at, problem) in
            [Problem { columns: count, ..scoring }, Problem { window, ..mixing }].iter().enumerate()
        {
            // One block may not repay packing.
            let once = (self.rows == self.block).then(|| Product::new(isa, 1, problem).ok()).flatten();
            self.products[at] = once
                .filter(|product| fresh_len(product) <= self.parts[1 + at])
                .map_or_else(|| Product::with_packed_weights(isa, 1, problem), Ok)
                .map_err(no_kernel)?;
        }
        Ok(())
    }
}

/// One of a batch of matrices that `whole` takes as its weights.
fn matrix<'a>(whole: &Problem, all: &'a [u8], index: usize) -> Weights<'a> {
    let len = 4 * whole.depth() * whole.columns;
    let pitch = if whole.order == Order::ByDepth { whole.columns } else { whole.depth() };
    Weights { bytes: &all[index * len..][..len], pitch: Some(pitch), ..Weights::default() }
}

impl Kernel for Attention {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(Fused::Attention(form)) = node.fused() else { return Err(node.unsupported_types()) };
        let shape = |index| node.input_of(index, DataType::F32).map(|tensor| &tensor.shape);
        let (queries, keys, values, output) =
            (shape(Form::QUERIES)?, shape(Form::KEYS)?, shape(Form::VALUES)?, &node.output(0)?.shape);
        let last = |shape: &Shape, back| shape.iter().nth_back(back).copied().unwrap_or(1);
        let (rows, depth, count) = (last(queries, 1), last(queries, 0), last(&form.scores, 0));
        let misfit = || error!("its operands do not pair up");
        let first = Batches::new([queries, keys]).ok_or_else(misfit)?;
        let second = Batches::new([output, values]).ok_or_else(misfit)?;
        let mask = if node.optional_input(Form::MASK).is_some() { shape(Form::MASK)? } else { &form.scores };
        let whole_mask: Shape = [1, 1].into_iter().chain(mask.iter().copied()).collect();
        let masks = Batches::new([&form.scores, &whole_mask]).ok_or_else(misfit)?;
        let alike = [last(&form.scores, 1), last(output, 1)] == [rows; 2]
            && first.shape.elements() == second.shape.elements()
            && last(mask, 0) == count;
        ensure!(alike && count > 0, "its operands do not pair up");
        node.set_output(0, DataType::F32, output)?;

        let block = (SCORE_BYTES / 4 / count / 24 * 24).clamp(24, 96).min(rows).max(1);
        let problem = |depth, columns, adjoint| {
            let order = if adjoint { Order::ByColumn } else { Order::ByDepth };
            Problem { order, ..Problem::new(block, depth, columns) }
        };
        let whole =
            [problem(depth, count, form.keys_adjoint), problem(count, last(output, 0), form.values_adjoint)];
        let plan = |problem| Product::with_packed_weights(node.cpu().isa, 1, problem).map_err(no_kernel);
        let products = [plan(&whole[0])?, plan(&whole[1])?];
        let parts = [
            whole_lines::<u32>(block.saturating_mul(count)),
            fresh_len(&products[0]),
            fresh_len(&products[1]),
        ];
        node.reserve_per_thread::<u32>(parts.into_iter().fold(0, usize::saturating_add));
        let each = (depth as u64 + last(output, 0) as u64) * count as u64;
        node.describe(products[0].name(), each.saturating_mul(output.span(..output.rank() - 1) as u64));
        let (beta, mask_rows) = (form.beta, last(mask, 1));
        let mut this =
            Self { whole, products, parts, batches: [second, first, masks], rows, block, mask_rows, beta };
        this.narrow(node.cpu().isa, count)?;
        Ok(this)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let (mask, cpu, all) = (io.optional_input::<f32>(Form::MASK)?, io.cpu(), self.whole[0].columns);
        let shown =
            mask.filter(|_| self.beta >= LEAST_BETA).map_or(all, |mask| unmasked_len(cpu.isa, mask, all));
        let count = shown.next_multiple_of(MOST_LANES).min(all);
        if count != self.products[0].problem().columns {
            self.narrow(cpu.isa, count)?;
        }
        let Self { whole, products: [scoring, mixing], parts, batches, rows, block, mask_rows, .. } = &*self;
        let (queries, keys, values) =
            (io.input_bytes(Form::QUERIES)?, io.input_bytes(Form::KEYS)?, io.input_bytes(Form::VALUES)?);
        let (depth, width) = (whole[0].depth(), whole[1].columns);
        let work = count.saturating_mul(depth + width + 16) / 16;
        let scratch = io.thread_scratch::<u32>(parts.iter().sum())?;
        cpu.split_with(io.output_bytes(0)?, 4 * width, work, scratch, |mut row, mut part, scratch| {
            while !part.is_empty() {
                let (index, top) = (row / rows, row % rows);
                let (results, rest) = part.split_at_mut(part.len().min((rows - top) * 4 * width));
                (row, part) = (row + rows - top, rest);
                let [[_, value], [query, key], [_, masking]] = batches.each_ref().map(|it| it.sources(index));
                let (scores, scratch) = scratch.split_at_mut(parts[0]);
                let (first, second) = scratch.split_at_mut(parts[1]);
                let (keys, first) = fresh(scoring, matrix(&whole[0], keys, key), first);
                let (values, second) = fresh(mixing, matrix(&whole[1], values, value), second);
                for (top, results) in (top..).step_by(*block).zip(results.chunks_mut(block * 4 * width)) {
                    let scores = bytemuck::cast_slice_mut(&mut scores[..results.len() / (4 * width) * count]);
                    let epilogue = match mask.map(|mask| &mask[masking * mask_rows * all..]) {
                        None => Epilogue::default(),
                        Some(mask) if *mask_rows == 1 => {
                            Epilogue { bias: bytemuck::cast_slice(&mask[..count]), ..Epilogue::default() }
                        }
                        Some(mask) => {
                            let addend =
                                Addend { values: Some(&mask[top * all..]), width: all, clamp: Clamp::NONE };
                            Epilogue { addend: Some(addend), ..Epilogue::default() }
                        }
                    };
                    scoring.run(
                        cpu,
                        &queries[(query * rows + top) * 4 * depth..],
                        &keys,
                        &epilogue,
                        scores,
                        first,
                    );
                    softmax_rows(cpu.isa, bytemuck::cast_slice_mut(scores), count, self.beta);
                    mixing.run(cpu, scores, &values, &Epilogue::default(), results, second);
                }
            }
        });
        Ok(())
    }
}

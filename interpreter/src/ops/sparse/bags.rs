//! EMBEDDING_LOOKUP_SPARSE: combines rows of a table, a bag of them for each output row.

use flintlite_kernels::sparse::Product;
use options::Combiner;

use crate::ops::prelude::*;

/// The lookups that go to the kernel at a time.
const BATCH: usize = 64;

/// One lookup: a row of the output, a row of the table, and its weight.
pub(super) struct Pick {
    pub bag: usize,
    pub row: i64,
    pub weight: f32,
}

/// Fills the first output from `count` picks out of input `table`. A bag's picks are adjacent.
pub(super) fn combine(
    io: &mut Eval,
    table: usize,
    combiner: Combiner,
    count: usize,
    pick: &dyn Fn(usize) -> Result<Pick>,
) -> Result<()> {
    let shape = &io.input_info(table)?.shape;
    let isa = io.cpu().isa;
    let rows = shape[0];
    let width = shape.span(1..);
    let table = io.input::<f32>(table)?;
    let out = io.output::<f32>(0)?;
    let product = Product::of_rows([1, rows], false, width);
    out.fill(0.0);
    let mut picked = [0; BATCH];
    let mut weights = [0.0; BATCH];
    let mut waiting = 0;
    let mut total = 0.0;
    let mut picks = (0..count).map(pick).peekable();
    while let Some(Pick { bag, row, weight }) = picks.next().transpose()? {
        ensure!((0..rows as i64).contains(&row), "index {row} is outside a table of {rows} rows");
        (picked[waiting], weights[waiting], waiting) = (row as u64, weight, waiting + 1);
        total += if combiner == Combiner::SqrtN { weight * weight } else { weight };
        let sums = &mut out[bag * width..][..width];
        let is_last = !matches!(picks.peek(), Some(Ok(next)) if next.bag == bag);
        if is_last || waiting == BATCH {
            product.add(isa, &picked[..waiting], &weights[..waiting], table, sums);
            waiting = 0;
            io.context.canceller.check()?;
        }
        if is_last && combiner != Combiner::Sum {
            let divisor = if combiner == Combiner::SqrtN { f32::sqrt(total) } else { total };
            sums.iter_mut().for_each(|sum| *sum /= divisor);
            total = 0.0;
        }
    }
    Ok(())
}

pub(super) struct Lookup {
    combiner: Combiner,
    /// The sparse tensor's axes but the last.
    bags: Shape,
}

impl Kernel for Lookup {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options::EmbeddingLookupSparse { combiner } = node.options()?;
        let [count] = node.input_of(0, DataType::I32)?.shape.dims("the list of ids")?;
        let [rank] = node.input_of(2, DataType::I32)?.shape.dims("the dense shape")?;
        let indices = &node.input_of(1, DataType::I32)?.shape;
        let weights = &node.input_of(3, DataType::F32)?.shape;
        let fit = rank > 0 && indices[..] == [count, rank] && weights[..] == [count];
        ensure!(
            fit,
            "{count} ids of rank {rank} have indices of shape {indices} and weights of shape {weights}"
        );
        let table = &node.input_of(4, DataType::F32)?.shape;
        ensure!(table.rank() >= 2, "the table has shape {table}, but must have rank 2 or more");
        let bags = Shape::from_signed(&node.ints(2)?.to_list()?[..rank - 1])?;
        node.set_output(0, DataType::F32, &bags.iter().chain(&table[1..]).copied().collect::<Shape>())?;
        Ok(Self { combiner, bags })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let ids = io.input::<i32>(0)?;
        let indices = io.input::<i32>(1)?;
        let weights = io.input::<f32>(3)?;
        combine(io, 4, self.combiner, ids.len(), &|entry| {
            let index = &indices[entry * (self.bags.rank() + 1)..][..self.bags.rank()];
            let mut bag = 0;
            for (&at, &length) in index.iter().zip(&self.bags[..]) {
                ensure!(
                    (at as usize) < length,
                    "index {index:?}, entry {entry}, is outside shape {}",
                    self.bags
                );
                bag = bag * length + at as usize;
            }
            Ok(Pick { bag, row: ids[entry].into(), weight: weights[entry] })
        })
    }
}

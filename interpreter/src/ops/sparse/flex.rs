//! The TensorFlow ops that its sparse API converts to.

use flintlite_kernels::sparse::{Product, Steps};
use options::Combiner;

use super::bags::{self, Pick};
use super::to_dense::{holds_indices, read_coordinates};
use crate::ops::flex::node_def::NodeDef;
use crate::ops::prelude::*;

/// SparseTensorDenseMatMul. As in TensorFlow, repeated indices add up and unstored zeros do nothing.
pub(super) struct MatMul {
    shape: Shape,
    product: Product,
}

impl Kernel for MatMul {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let attributes = NodeDef::parse(node.custom_options())?;
        let adjoint_a = attributes.flag("adjoint_a");
        let adjoint_b = attributes.flag("adjoint_b");
        let indices = node.input(0)?;
        let values = node.input(1)?;
        let dense = node.input(3)?;
        if !holds_indices(indices) || values.dtype != DataType::F32 || dense.dtype != DataType::F32 {
            return Err(node.unsupported_types());
        }
        let [count] = values.shape.dims("the list of values")?;
        ensure!(indices.shape[..] == [count, 2], "{count} values have indices of shape {}", indices.shape);
        let shape = Shape::from_signed(&node.ints(2)?.to_list()?)?;
        let [lines, width] = dense.shape.dims("the dense matrix")?;
        let (lines, width) = if adjoint_b { (width, lines) } else { (lines, width) };
        let mut product = Product::of_rows(shape.dims("the sparse matrix")?, adjoint_a, width);
        if adjoint_b {
            product.dense = Steps { batch: 0, line: 1, element: lines };
        }
        let [depth, rows] = product.lines();
        ensure!(depth == lines, "matrices of shapes {shape} and {} do not multiply", dense.shape);
        node.set_output(0, DataType::F32, &[rows, width])?;
        Ok(Self { shape, product })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let values = io.input::<f32>(1)?;
        let dense = io.input::<f32>(3)?;
        let out = io.output::<f32>(0)?;
        let isa = io.cpu().isa;
        let canceller = &io.context.canceller;
        out.fill(0.0);
        read_coordinates(io.ints(0)?, values.len(), &self.shape, false, |coordinates| {
            coordinates.offsets(&mut |first, offsets| {
                if canceller.check().is_ok() {
                    self.product.add(isa, offsets, &values[first..], dense, out);
                }
            })
        })
    }
}

/// SparseSegmentSum, SparseSegmentMean and SparseSegmentSqrtN.
pub(super) struct Segments(Combiner);

impl Kernel for Segments {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let table = node.input(0)?;
        let rows = node.input(1)?;
        let segments = node.input(2)?;
        let are_indices = holds_indices(rows) && holds_indices(segments);
        if !are_indices || table.dtype != DataType::F32 || node.output(0)?.dtype != DataType::F32 {
            return Err(node.unsupported_types());
        }
        ensure!(!table.shape.is_empty(), "the table is a scalar");
        let [count] = rows.shape.dims("the list of indices")?;
        ensure!(segments.shape == rows.shape, "{count} indices have segment ids of shape {}", segments.shape);
        Ok(Self(match node.node.name() {
            "FlexSparseSegmentMean" => Combiner::Mean,
            "FlexSparseSegmentSqrtN" => Combiner::SqrtN,
            _ => Combiner::Sum,
        }))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let rows = io.ints(1)?;
        let segments = io.ints(2)?;
        let mut last = -1;
        for segment in segments.iter() {
            ensure!(segment >= last.max(0), "segment id {segment} is negative or out of order");
            last = segment;
        }
        let mut shape = io.input_info(0)?.shape.clone();
        shape[0] = Shape::from_signed(&[last.saturating_add(1)])?[0];
        io.resize_output(0, &shape)?;
        let pick = |at: usize| Ok(Pick { bag: segments.get(at) as usize, row: rows.get(at), weight: 1.0 });
        bags::combine(io, 0, self.0, rows.len(), &pick)
    }
}

/// SparseFillEmptyRows: groups the entries by row, and gives each empty row a default in column 0.
pub(super) struct FillEmptyRows {
    rows: usize,
    rank: usize,
}

impl Kernel for FillEmptyRows {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let [count, rank] = node.input_of(0, DataType::I64)?.shape.dims("the matrix of indices")?;
        let values = node.input(1)?;
        let lengths = &node.input_of(2, DataType::I64)?.shape;
        let dtype = values.dtype;
        let default = node.input_of(3, values.dtype)?;
        let kept = node.output(0)?.dtype == DataType::I64 && node.output(1)?.dtype == dtype;
        if !kept || dtype.bits() < 8 && dtype != DataType::String {
            return Err(node.unsupported_types());
        }
        let fit = rank > 0 && values.shape[..] == [count] && lengths[..] == [rank];
        ensure!(
            fit,
            "{count} indices of rank {rank} have values of shape {} and lengths of shape {lengths}",
            values.shape
        );
        ensure!(default.elements() == 1, "the default has shape {}, not one element", default.shape);
        let rows = Shape::from_signed(&[node.ints(2)?.get(0)])?[0];
        node.set_output(2, DataType::Bool, &[rows])?;
        node.set_output(3, DataType::I64, &[count])?;
        node.reserve::<usize>(rows);
        Ok(Self { rows, rank })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let &mut Self { rows, rank } = self;
        let indices = io.input::<i64>(0)?;
        let next = io.scratch::<usize>(rows)?;
        let empty = io.output::<bool>(2)?;
        next.fill(0);
        for (entry, index) in indices.chunks(rank).enumerate() {
            ensure!(
                (0..rows as i64).contains(&index[0]),
                "index {index:?}, entry {entry}, is outside {rows} rows"
            );
            next[index[0] as usize] += 1;
        }
        // Each row's count becomes the place of its next entry.
        let mut total = 0;
        for (next, empty) in next.iter_mut().zip(&mut *empty) {
            let count = std::mem::replace(next, total);
            *empty = count == 0;
            total += count.max(1);
        }

        io.resize_output(0, &[total, rank])?;
        io.resize_output(1, &[total])?;
        let out = io.output::<i64>(0)?;
        let places = io.output::<i64>(3)?;
        out.fill(0);
        (0..rows).filter(|&row| empty[row]).for_each(|row| out[next[row] * rank] = row as i64);
        for (index, place) in indices.chunks(rank).zip(&mut *places) {
            let next = &mut next[index[0] as usize];
            out[*next * rank..][..rank].copy_from_slice(index);
            (*place, *next) = (*next as i64, *next + 1);
        }

        if io.input_info(1)?.dtype == DataType::String {
            let _list = io.context.memory.lease(total.saturating_mul(size_of::<&[u8]>()))?;
            let mut items = vec![io.strings(3)?.get(0); total];
            places
                .iter()
                .zip(io.strings(1)?.iter())
                .for_each(|(&place, value)| items[place as usize] = value);
            return io.set_strings(1, &items);
        }
        let values = io.input_bytes(1)?;
        let default = io.input_bytes(3)?;
        let out = io.output_bytes(1)?;
        flintlite_kernels::sparse::fill(out, default);
        for (&place, value) in places.iter().zip(values.chunks(default.len())) {
            out[place as usize * value.len()..][..value.len()].copy_from_slice(value);
        }
        Ok(())
    }
}

/// SparseReshape. Nothing dense is made, so its axes may have any 64-bit length.
pub(super) struct Reshape;

impl Kernel for Reshape {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let [count, rank] = node.input_of(0, DataType::I64)?.shape.dims("the matrix of indices")?;
        let [old_rank] = node.input_of(1, DataType::I64)?.shape.dims("the old shape")?;
        let [new_rank] = node.input_of(2, DataType::I64)?.shape.dims("the new shape")?;
        ensure!(rank == old_rank, "indices of rank {rank} do not fit a shape of rank {old_rank}");
        node.set_output(0, DataType::I64, &[count, new_rank])?;
        node.set_output(1, DataType::I64, &[new_rank]).map(|()| Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let indices = io.input::<i64>(0)?;
        let old = io.ints(1)?.to_list()?;
        let asked = io.ints(2)?.to_list()?;
        let size = |shape: &[i64]| {
            shape.iter().try_fold(1i64, |size, &length| size.checked_mul(length).filter(|_| length >= 0))
        };
        let mut new = asked.clone();
        if let Some(unknown) = new.iter().position(|&length| length == -1) {
            new[unknown] = 1;
            new[unknown] =
                size(&old).zip(size(&new)).and_then(|(all, known)| all.checked_div(known)).unwrap_or(-1);
        }
        ensure!(size(&old).is_some() && size(&old) == size(&new), "shape {old:?} cannot become {asked:?}");
        io.output::<i64>(1)?.copy_from_slice(&new);
        for (entry, out) in io.output::<i64>(0)?.chunks_mut(new.len().max(1)).enumerate() {
            let index = &indices[entry * old.len()..][..old.len()];
            let mut offset = 0;
            for (&at, &length) in index.iter().zip(&old) {
                ensure!(
                    (0..length).contains(&at),
                    "index {index:?}, entry {entry}, is outside shape {old:?}"
                );
                offset = offset * length + at;
            }
            for (at, &length) in out.iter_mut().zip(&new).rev() {
                (*at, offset) = (offset % length, offset / length);
            }
        }
        Ok(())
    }
}

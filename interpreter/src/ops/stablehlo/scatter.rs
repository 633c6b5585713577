//! STABLEHLO_SCATTER: combines slices of updates into operands, in order. Elements that fall
//! outside are dropped.

use flintlite_kernels::copy::{Strided, View, pick};
use flintlite_kernels::reduce::Reducer;
use smallvec::SmallVec;

use super::axes::{check_input_count, operand_types};
use super::body::{Body, Shortcut};
use super::slices::Slices;
use super::tiles::offset;
use crate::op::Context;
use crate::ops::prelude::*;
use crate::ops::reduction::reducer_for;

pub(super) struct Scatter {
    places: Places,
    method: Method,
}

enum Method {
    Replace,
    Fold(Reducer),
    Body(Box<Batch>),
}

/// Where each update goes.
struct Places {
    slices: Slices,
    in_operand: View,
    in_stack: View,
    corners: View,
    /// Maps the first slice to the operand's origin, counting in elements.
    whole: Strided,
}

/// Updates of distinct elements, which wait for one run of the body.
struct Batch {
    body: Body,
    sources: Vec<usize>,
    targets: Vec<usize>,
}

/// An operand's updates, and its result so far.
type Operand<'a> = (&'a [u8], &'a mut [u8]);

impl Kernel for Scatter {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options: options::StablehloScatter = node.options()?;
        check_input_count(node, 2 * node.output_count() + 1)?;
        let shape = &node.input(0)?.shape;
        let types = operand_types(node, node.output_count())?;
        let places = Places::new(node, &options)?;
        let stack = &node.input(types.len() + 1)?.shape;
        for (index, &dtype) in types.iter().enumerate() {
            let updates = &node.input_of(types.len() + 1 + index, dtype)?.shape;
            ensure!(updates == stack, "updates {index} have shape {updates}, but the first have {stack}");
            node.set_output(index, dtype, shape)?;
        }
        node.may_overwrite(0);

        let body = Body::combining(node, options.update_computation, &types)?;
        let method = match body.shortcut(0).filter(|_| types.len() == 1) {
            Some(Shortcut::Replace) => Method::Replace,
            Some(Shortcut::Fold(fold)) if let Some(reducer) = reducer_for(fold, types[0])? => {
                Method::Fold(reducer)
            }
            _ => {
                node.reserve::<u8>(shape.elements().div_ceil(8));
                let body = body.widened(node, stack.elements());
                let sources = Vec::with_capacity(body.lanes);
                let targets = Vec::with_capacity(body.lanes);
                Method::Body(Box::new(Batch { body, sources, targets }))
            }
        };
        Ok(Self { places, method })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let context = io.context;
        let count = io.output_count();
        let TensorInfo { dtype, shape, .. } = io.input_info(0)?;
        let mut operands = SmallVec::<[Operand; 8]>::new();
        operands.push((io.input_bytes(count + 1)?, io.output_from_input(0)?));
        for index in 1..count {
            let output = io.output_bytes(index)?;
            output.copy_from_slice(io.input_bytes(index)?);
            operands.push((io.input_bytes(count + 1 + index)?, output));
        }
        if operands[0].0.is_empty() {
            return Ok(());
        }
        let indices = io.ints(count)?;
        let width = dtype.bytes_for(1);
        let Method::Body(batch) = &mut self.method else {
            let (updates, output) = &mut operands[0];
            self.places.for_each_run(shape, indices, &mut |from, to, len| {
                let from = &updates[from * width..][..len * width];
                let to = &mut output[to * width..][..len * width];
                match self.method {
                    Method::Fold(reducer) => reducer.merge(context.cpu.isa, from, to),
                    _ => to.copy_from_slice(from),
                }
            });
            return Ok(());
        };
        let waiting = io.scratch(shape.elements().div_ceil(8))?;
        let mut result = Ok(());
        waiting.fill(0);
        self.places.for_each_run(shape, indices, &mut |from, to, len| {
            if result.is_ok() {
                result = (0..len)
                    .try_for_each(|at| batch.add(context, &mut operands, waiting, from + at, to + at));
            }
        });
        result.and_then(|()| batch.flush(context, &mut operands, waiting))
    }
}

impl Places {
    fn new(node: &Prepare, options: &options::StablehloScatter) -> Result<Self> {
        let shape = &node.input(0)?.shape;
        let stack = &node.input(node.output_count() + 1)?.shape;
        let slices = Slices::new(
            node,
            node.output_count(),
            &options.update_window_dims,
            &options.inserted_window_dims,
            &options.scatter_dims_to_operand_dims,
            options.index_vector_dim,
        )?;
        let mut sizes: Shape = shape.iter().map(|&len| len.min(1)).collect();
        for (&axis, &at) in slices.kept.iter().zip(slices.window.iter()) {
            sizes[axis] = stack.get(at).copied().unwrap_or(0);
        }
        let wanted = slices.stack_shape(&sizes);
        ensure!(*stack == wanted, "the updates have shape {stack}, but the indices call for {wanted}");
        let [in_operand, in_stack, corners] = slices.views(shape, &sizes)?;
        Ok(Self { whole: Strided::new(&in_stack, &in_operand, 1), slices, in_operand, in_stack, corners })
    }

    /// Calls `visit(first update, first element of the operand, count)`.
    fn for_each_run(&self, shape: &Shape, indices: Ints, visit: &mut dyn FnMut(usize, usize, usize)) {
        let axes = &self.in_operand.axes;
        for slice in 0..self.slices.count() {
            let start = self.slices.start(indices, slice);
            let corner = offset(&self.corners.axes, slice);
            if start.clone().all(|(axis, index)| (0..=(shape[axis] - axes[axis].0) as i64).contains(&index)) {
                let origin: usize = start.map(|(axis, index)| index as usize * axes[axis].1 as usize).sum();
                self.whole.for_each_run(&mut |from, to, len| visit(corner + from, origin + to, len));
                continue;
            }
            let mut from = self.in_stack.clone();
            let mut to = self.in_operand.clone();
            for (axis, index) in start {
                let size = axes[axis].0 as i64;
                let len = shape[axis] as i64;
                let index = index.clamp(-size, len);
                let first = index.max(0);
                let end = (index + size).min(len);
                from = from.sliced(axis, (first - index) as usize, (end - first) as usize, 1);
                to = to.sliced(axis, first as usize, (end - first) as usize, 1);
            }
            Strided::new(&from, &to, 1).for_each_run(&mut |from, to, len| visit(corner + from, to, len));
        }
    }
}

impl Batch {
    /// `waiting` has a bit for each element of an operand, set for the targets.
    fn add(
        &mut self,
        context: &Context,
        operands: &mut [Operand],
        waiting: &mut [u8],
        source: usize,
        target: usize,
    ) -> Result<()> {
        let byte = target / 8;
        let bit = 1 << (target % 8);
        if self.targets.len() == self.body.lanes || waiting[byte] & bit != 0 {
            self.flush(context, operands, waiting)?;
        }
        waiting[byte] |= bit;
        self.sources.push(source);
        self.targets.push(target);
        Ok(())
    }

    /// Leaves the batch empty, even if it fails.
    fn flush(&mut self, context: &Context, operands: &mut [Operand], waiting: &mut [u8]) -> Result<()> {
        let result = if self.targets.is_empty() { Ok(()) } else { self.combine(context, operands) };
        self.sources.clear();
        self.targets.drain(..).for_each(|target| waiting[target / 8] = 0);
        result
    }

    fn combine(&mut self, context: &Context, operands: &mut [Operand]) -> Result<()> {
        let Self { body, sources, targets } = self;
        for (index, (updates, output)) in operands.iter().enumerate() {
            let width = body.width(index);
            pick(output, targets, width, body.argument(context, index, targets.len())?);
            pick(updates, sources, width, body.argument(context, operands.len() + index, targets.len())?);
        }
        body.run(context, targets.len())?;
        for (index, (_, output)) in operands.iter_mut().enumerate() {
            let width = body.width(index);
            for (value, target) in body.result(index).chunks_exact(width).zip(&*targets) {
                output[target * width..][..width].copy_from_slice(value);
            }
        }
        Ok(())
    }
}

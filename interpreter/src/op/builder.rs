//! Writes one node as others, for the ops of any dialect that have no kernel of their own.

use std::sync::Arc;

use flintlite_kernels::copy::View;
use flintlite_schema::options::{Options, Table};
use flintlite_schema::{Builtin, Shape};

use super::{LowerFn, Site, Step, TensorInfo, missing};
use crate::ir::{Fused, Node, Operation, StridedCopy, TensorId};
use crate::{DataType, Element, Result};

/// Each node is prepared as it is added, so its result has its shape. The op's inputs are tensors 0, 1 and so on.
pub(crate) struct Builder<'a> {
    pub tensors: Vec<TensorInfo>,
    nodes: Vec<Node>,
    pub node: &'a Node,
    /// The result as the file declares it.
    pub output: TensorInfo,
    site: Site<'a>,
}

/// The nodes that stand for one, in the builder's numbering.
pub(crate) struct Lowering {
    tensors: Vec<TensorInfo>,
    nodes: Vec<Node>,
    result: TensorId,
}

impl Lowering {
    pub(super) fn result_shape(&self) -> Option<Shape> {
        Some(&self.tensors[self.result]).filter(|result| !result.dynamic).map(|result| result.shape.clone())
    }

    /// The nodes in the numbering of `node`, whose graph gains the tensors between them.
    pub fn splice(self, node: &Node, tensors: &mut Vec<TensorInfo>) -> Vec<Node> {
        let Self { tensors: own, mut nodes, result } = self;
        let mut ids: Vec<_> = node.reads().collect();
        for (id, tensor) in own.into_iter().enumerate().skip(node.inputs.len()) {
            ids.push(if id == result { node.outputs[0] } else { tensors.len() });
            tensors.extend((id != result).then_some(tensor));
        }
        for lowered in &mut nodes {
            lowered.renumber(&mut |id| ids[id]);
            lowered.sources.clone_from(&node.sources);
        }
        nodes
    }
}

impl<'a> Builder<'a> {
    /// The inputs must have their shapes.
    pub(super) fn lower(
        node: &'a Node,
        tensors: &[TensorInfo],
        site: Site<'a>,
        lower: LowerFn,
    ) -> Result<Box<Lowering>> {
        let input = |index| Ok(tensors[node.input(index).ok_or_else(|| missing("input", index))?].clone());
        let inputs = (0..node.inputs.len()).map(input).collect::<Result<_>>()?;
        let declared = &tensors[node.outputs[0]];
        let mut builder =
            Self { tensors: inputs, nodes: Vec::new(), node, output: declared.like(&declared.shape), site };
        let result = lower(&mut builder)?;
        let Self { tensors, nodes, .. } = builder;
        assert!(nodes.last().is_some_and(|last| last.outputs[0] == result), "the last node gives the result");
        let dtype = tensors[result].dtype;
        ensure!(declared.dtype == dtype, "output 0 has type {}, but must be {dtype}", declared.dtype);
        Ok(Box::new(Lowering { tensors, nodes, result }))
    }

    pub fn options<T: Table>(&self) -> Result<T> {
        self.node.options()
    }

    pub fn input_count(&self) -> usize {
        self.node.inputs.len()
    }

    pub fn shape(&self, id: TensorId) -> Shape {
        self.tensors[id].shape.clone()
    }

    /// Checks that all the op's inputs have this type.
    #[cfg(feature = "flex")]
    pub fn check_inputs(&self, dtype: DataType) -> Result<()> {
        for (index, input) in self.tensors[..self.input_count()].iter().enumerate() {
            ensure!(input.dtype == dtype, "input {index} has type {}, but must be {dtype}", input.dtype);
        }
        Ok(())
    }

    pub fn constant<T: Element>(&mut self, shape: &[usize], values: &[T]) -> Result<TensorId> {
        self.tensors.push(TensorInfo::of(shape, values)?);
        Ok(self.tensors.len() - 1)
    }

    /// A constant list of axes or lengths.
    pub fn list(&mut self, values: &[usize]) -> Result<TensorId> {
        self.constant(&[values.len()], &values.iter().map(|&n| n as i32).collect::<Vec<_>>())
    }

    fn add(
        &mut self,
        operation: Operation,
        inputs: &[TensorId],
        options: Options,
        result: TensorInfo,
    ) -> Result<TensorId> {
        let id = self.tensors.len();
        self.tensors.push(result);
        let mut step = Step::unchecked(Node { options, ..Node::new(operation, inputs, &[id]) });
        step.plan(&mut self.tensors, self.site)?;
        self.nodes.push(Arc::unwrap_or_clone(step.node));
        Ok(id)
    }

    /// Adds a node whose result has the type and quantization of `like`.
    pub fn apply(
        &mut self,
        code: Builtin,
        inputs: &[TensorId],
        options: impl Into<Options>,
        like: &TensorInfo,
    ) -> Result<TensorId> {
        self.add(Operation::Builtin(code), inputs, options.into(), like.like(&[]))
    }

    /// [`Builder::apply`] for a result like the first input.
    pub fn then(
        &mut self,
        code: Builtin,
        inputs: &[TensorId],
        options: impl Into<Options>,
    ) -> Result<TensorId> {
        self.add(Operation::Builtin(code), inputs, options.into(), self.tensors[inputs[0]].like(&[]))
    }

    /// [`Builder::apply`] for the op's own result.
    pub fn finish(
        &mut self,
        code: Builtin,
        inputs: &[TensorId],
        options: impl Into<Options>,
    ) -> Result<TensorId> {
        self.add(Operation::Builtin(code), inputs, options.into(), self.output.like(&[]))
    }

    /// [`Builder::then`] for an op that no file names.
    pub fn fused(&mut self, fused: Fused, inputs: &[TensorId]) -> Result<TensorId> {
        self.add(fused.into(), inputs, Options::default(), self.tensors[inputs[0]].like(&[]))
    }

    /// The elements of a view, in another shape.
    pub fn view(&mut self, id: TensorId, view: View, shape: &[usize]) -> Result<TensorId> {
        self.fused(Fused::StridedCopy(StridedCopy::of_view(view, shape)), &[id])
    }

    /// The same elements in another shape.
    pub fn reshape(&mut self, id: TensorId, shape: &[usize]) -> Result<TensorId> {
        let shape = self.site.context.limits().checked(shape)?;
        let lengths = self.list(&shape)?;
        self.then(Builtin::Reshape, &[id, lengths], ())
    }

    /// A tensor with its axes in a new order, then in another shape.
    pub fn arranged(&mut self, id: TensorId, order: &[usize], shape: &[usize]) -> Result<TensorId> {
        self.view(id, View::dense(&self.shape(id)).permuted(order), shape)
    }

    /// The same real values with the type and quantization of `like`. Adds nothing if it has them.
    pub fn converted(&mut self, mut id: TensorId, like: &TensorInfo) -> Result<TensorId> {
        let floats = TensorInfo::new(DataType::F32, &[]);
        let from = &self.tensors[id];
        if (from.dtype, &from.quantization) == (like.dtype, &like.quantization) {
            return Ok(id);
        }
        if is_quantized(from) {
            id = self.apply(Builtin::Dequantize, &[id], (), &floats)?;
        }
        if is_quantized(like) {
            id = self.converted(id, &floats)?;
            return self.apply(Builtin::Quantize, &[id], (), like);
        }
        if self.tensors[id].dtype == like.dtype { Ok(id) } else { self.apply(Builtin::Cast, &[id], (), like) }
    }
}

pub(crate) fn is_quantized(tensor: &TensorInfo) -> bool {
    use DataType::{Bf16, Bool, F16, F32, F64};
    tensor.quantization.is_some() && !matches!(tensor.dtype, F32 | F16 | Bf16 | F64 | Bool)
}

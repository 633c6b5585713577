//! StableHLO ops as sequences of other ops.
//!
//! The `stablehlo` rewrite puts the sequence in the node's place. Where it cannot, as with dynamic
//! shapes, [`Lowered`] runs the sequence in an arena of its own.

mod compare;
mod convolution;
mod product;
mod sequence;
mod shapes;

pub(crate) use sequence::Sequence;

use crate::graph::{Graph, TensorId};
use crate::memory::{Layout, Storage};
use crate::ops::prelude::*;
use crate::program::{Site, Step};

type Recipe = fn(&mut Sequence) -> Result<TensorId>;

/// How to write an op as others, if it has no kernel of its own. The last node gives the result.
pub(crate) fn recipe(code: Builtin) -> Option<Recipe> {
    Some(match code {
        Builtin::StablehloBroadcastInDim => shapes::broadcast_in_dim,
        Builtin::StablehloCompare => compare::compare,
        Builtin::StablehloConcatenate => shapes::concatenate,
        Builtin::StablehloConvolution => convolution::convolution,
        Builtin::StablehloDotGeneral => product::dot_general,
        Builtin::StablehloDynamicSlice => shapes::dynamic_slice,
        Builtin::StablehloDynamicUpdateSlice => shapes::dynamic_update_slice,
        Builtin::StablehloIota => shapes::iota,
        Builtin::StablehloReshape => shapes::reshape,
        Builtin::StablehloSlice => shapes::slice,
        Builtin::StablehloTranspose => shapes::transpose,
        _ => return None,
    })
}

pub(super) struct Lowered {
    /// The node's inputs come first.
    tensors: Vec<TensorInfo>,
    steps: Vec<Step>,
    result: TensorId,
    /// Made at the first eval, since the rewrite usually drops the kernel before.
    storage: Option<Storage>,
}

impl Kernel for Lowered {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Sequence { tensors, steps, .. } = Sequence::of(node.node, node.tensors, node.context)?;
        let result = tensors.len() - 1;
        node.set_output(0, tensors[result].dtype, &tensors[result].shape)?;
        Ok(Self { tensors, steps, result, storage: None })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { tensors, steps, result, storage } = self;
        let inputs = 0..io.node.inputs.len();
        let storage = match storage {
            Some(storage) => storage,
            None => {
                let graph =
                    Graph { inputs: inputs.clone().collect(), outputs: vec![*result], ..Graph::default() };
                let usages: Vec<_> = steps.iter().map(Step::usage).collect();
                let layout = Layout::new(&graph, tensors, &usages, &[], false);
                storage.insert(Storage::new(layout, tensors, &io.context.memory)?)
            }
        };
        for index in inputs.filter(|&index| tensors[index].constant.is_none()) {
            let (bytes, mut access) = (io.input_bytes(index)?, storage.access(None));
            access.resize(index, bytes.len())?;
            access.write(index)?.copy_from_slice(bytes);
        }
        let site = Site { context: io.context, subgraph: 0, depth: 0 };
        for (time, step) in steps.iter_mut().enumerate() {
            step.run(time, tensors, storage, &mut Vec::new(), site)?;
        }
        let bytes = storage.bytes(*result);
        io.output_sized(0, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }
}

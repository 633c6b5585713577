//! A BATCH_MATMUL with one constant matrix is a FULLY_CONNECTED, which has faster ways with it.

use flintlite_schema::{Builtin, Bytes, DataType, options};

use crate::ir::{Constant, Node, TensorInfo};
use crate::memory::Buffer;
use crate::ops::layers::batch_matmul::swap;
use crate::rewrite::Editor;

pub(super) fn to_fully_connected(editor: &mut Editor, node: &Node) -> Option<Node> {
    let options: options::BatchMatMul = node.options_as(Builtin::BatchMatmul)?;
    let right = &editor.tensors[node.input(1)?];
    let context = editor.context();
    let mut constant = right.constant.clone()?;
    let &[a, b] = right.shape.last_chunk()?;
    let only_matmul_takes =
        right.dtype == DataType::I16 || editor.tensors[node.outputs[0]].dtype == DataType::I32;
    if options.adj_x || right.shape.span(..right.shape.rank() - 2) != 1 || only_matmul_takes {
        return None;
    }
    if !options.adj_y {
        let swapped = context.memory.derive(&constant, ("swapped", right.dtype, a, b), |quota| {
            let mut buffer = Buffer::new(right.byte_len(), quota)?;
            // The model keeps the result, so a cancellation must not leave it half made.
            swap(right).run(&context.cpu.uninterrupted(), constant.bytes(), buffer.values_mut());
            Ok(Constant::new(Bytes::new(buffer)))
        });
        constant = Constant::clone(&*swapped.ok()?);
    }
    let weights =
        TensorInfo { constant: Some(constant), ..right.like(&if options.adj_y { [a, b] } else { [b, a] }) };
    let inputs = [node.input(0)?, editor.add(weights)];
    let options = options::FullyConnected { keep_num_dims: true, ..Default::default() };
    Some(Node::builtin(Builtin::FullyConnected, &inputs, node.outputs[0], options))
}

//! A chain from bytes to bytes has only 256 cases, whatever types lie between: it becomes a table.

use flintlite_kernels::Isa;
use flintlite_kernels::elementwise::Row;

use super::chain::{Chain, ending_at};
use crate::DataType;
use crate::ir::{Fused, Node, TensorId};
use crate::ops::elementwise::row_of;
use crate::rewrite::Editor;

const CASES: usize = 256;

pub(super) fn fuse(editor: &mut Editor, node: &Node) -> Option<Node> {
    let holds_bytes = |id: TensorId| matches!(editor.tensors[id].dtype, DataType::I8 | DataType::U8);
    let output = node.outputs.first().copied().filter(|&id| holds_bytes(id))?;
    let elementwise =
        |node: &Node| node.function().is_some() || matches!(node.as_fused(), Some(Fused::Table(_)));
    let chains = ending_at(editor, node, &elementwise);
    chains
        .iter()
        .filter(|chain| holds_bytes(chain.source))
        .find_map(|chain| Some(Node::fused(Fused::Table(table(editor, chain)?), &[chain.source], output)))
}

/// Runs the nodes' own kernels on every byte. The elements are kept in words, for their alignment.
fn table(editor: &Editor, chain: &Chain) -> Option<Row> {
    let words = |bytes: &[u8]| bytemuck::pod_collect_to_vec::<u8, u64>(bytes);
    let every_byte = words(&std::array::from_fn::<_, CASES, _>(|index| index as u8));
    let constant = |id: TensorId| Some(words(&editor.tensors[id].constant.as_ref()?.bytes().repeat(CASES)));
    let results = chain.evaluate(every_byte, constant, |node, inputs| {
        let row = row_of(node, editor.tensors)?;
        let operands: Vec<_> = inputs.iter().map(|input| Some(bytemuck::cast_slice(input))).collect();
        let mut result = words(&vec![0; CASES * row.width()]);
        row.run(Isa::PORTABLE, &operands, bytemuck::cast_slice_mut(&mut result));
        Some(result)
    })?;
    Some(Row::table(bytemuck::cast_slice(&results).try_into().ok()?))
}

//! STRIDED_COPY: what is left of a chain of slices, transposes and concatenations.

use super::{Moves, Source};
use crate::ir::{Piece, StridedCopy};
use crate::ops::prelude::*;

pub(super) fn prepare(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let Some(Fused::StridedCopy(StridedCopy { shape, pieces })) = node.fused() else {
        return Err(node.unsupported_types());
    };
    let dtype = node.input(0)?.dtype;
    node.set_output(0, dtype, shape)?;
    let mut moves = Moves::new(dtype);
    for (index, Piece { from, to }) in pieces.iter().enumerate() {
        moves.copy(Source::Input(index), from, 0, to);
    }
    Ok(Box::new(moves.finish(node)?))
}

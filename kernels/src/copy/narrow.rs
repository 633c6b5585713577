//! Transposes with a side too short for a tile, such as an image's three channels.

use bytemuck::Pod;

use super::Block;
use crate::Isa;
use crate::simd::dispatch_short_vectors;

/// Whether it took the block. `from` starts at its first element.
pub(super) fn transpose(isa: Isa, block: Block, from: &[u8], to: &mut [u8]) -> bool {
    match (block.run, block.rows.len.min(block.columns.len)) {
        _ if !isa.has_vectors() => false,
        (1, 2) => either_way::<u8, 2>(isa, block, from, to),
        (1, 3) => either_way::<u8, 3>(isa, block, from, to),
        (1, 4) => either_way::<u8, 4>(isa, block, from, to),
        (2, 2) => either_way::<u16, 2>(isa, block, from, to),
        (4, 2) => either_way::<u32, 2>(isa, block, from, to),
        (4, 3) => either_way::<u32, 3>(isa, block, from, to),
        _ => false,
    }
}

fn either_way<T: Pod, const N: usize>(isa: Isa, block: Block, from: &[u8], to: &mut [u8]) -> bool {
    let Block { rows, columns, run, .. } = block;
    let (Ok(from), Ok(to)) = (bytemuck::try_cast_slice::<_, T>(from), bytemuck::try_cast_slice_mut(to))
    else {
        return false;
    };
    let from_step = columns.from as usize;
    let to_step = rows.to;
    if !from_step.is_multiple_of(run) || !to_step.is_multiple_of(run) {
        return false;
    }
    let from_step = from_step / run;
    let to_step = to_step / run;
    if (columns.len, to_step) == (N, N) {
        let planes = std::array::from_fn(|plane| &from[plane * from_step..][..rows.len]);
        let groups = &mut to.as_chunks_mut::<N>().0[..rows.len];
        dispatch_short_vectors!(isa, |s| interleave(planes, groups));
    } else if (rows.len, from_step) == (N, N) && to_step >= columns.len {
        let mut planes = to.chunks_mut(to_step);
        let planes = std::array::from_fn(|_| planes.next().unwrap_or_default());
        let groups = &from.as_chunks::<N>().0[..columns.len];
        dispatch_short_vectors!(isa, |s| deinterleave(groups, planes));
    } else {
        return false;
    }
    true
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "closures and iterators may not inline into the dispatch")]
fn interleave<T: Copy, const N: usize>(mut planes: [&[T]; N], groups: &mut [[T; N]]) {
    for plane in 0..N {
        planes[plane] = &planes[plane][..groups.len()];
    }
    for at in 0..groups.len() {
        for plane in 0..N {
            groups[at][plane] = planes[plane][at];
        }
    }
}

#[inline(always)]
fn deinterleave<T: Copy, const N: usize>(groups: &[[T; N]], planes: [&mut [T]; N]) {
    let mut planes = planes.map(|plane| &mut plane[..groups.len()]);
    for (at, group) in groups.iter().enumerate() {
        planes.iter_mut().zip(group).for_each(|(plane, &value)| plane[at] = value);
    }
}

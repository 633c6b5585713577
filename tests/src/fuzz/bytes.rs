//! Random changes to a few bytes of a file.

use std::ops::Range;

use flintlite_kernels::testing::Random;
use flintlite_schema::{Bytes, Model};

/// The positions of a model's bytes, but for its weights, metadata and trailing archive.
pub fn structure(model: &Model) -> Vec<usize> {
    let place = |data: &Bytes| -> Range<usize> {
        let start = data.as_ptr().addr().wrapping_sub(model.file.as_ptr().addr());
        start..start.saturating_add(data.len())
    };
    let constants =
        model.subgraphs.iter().flat_map(|graph| &graph.tensors).filter_map(|tensor| tensor.data.as_ref());
    // Short constants are shapes, axes and paddings.
    let payloads =
        constants.filter(|data| data.len() > 64).chain(model.metadata.iter().map(|entry| &entry.1));
    let mut skipped: Vec<_> = payloads.map(place).filter(|range| range.end <= model.file.len()).collect();
    skipped.sort_by_key(|range| range.start);
    let archive = model.file.windows(4).position(|word| word == b"PK\x03\x04");
    let end = archive.filter(|&at| skipped.iter().all(|range| range.end <= at)).unwrap_or(model.file.len());
    let mut positions = Vec::new();
    let mut next = 0;
    for range in skipped.into_iter().chain(std::iter::once(end..end)) {
        positions.extend(next..range.start);
        next = next.max(range.end);
    }
    positions
}

/// A copy with one to four changes at some of these positions.
pub fn damaged(file: &[u8], positions: &[usize], seed: u64) -> Vec<u8> {
    let mut file = file.to_vec();
    let mut random = Random(seed);
    for _ in 0..random.between(1, 4) {
        let at = positions[random.between(0, positions.len() - 1)];
        match random.between(0, 4) {
            0 => file[at] = random.bits() as u8,
            1 => file[at] ^= 1 << random.between(0, 7),
            2 => file[at] = file[at].wrapping_add(1),
            3 => file[at] = file[at].wrapping_sub(1),
            _ => {
                let word = [0, -1, 1 << 16, i32::MAX, i32::MIN][random.between(0, 4)].to_le_bytes();
                file[at & !3..].iter_mut().zip(word).for_each(|(byte, new)| *byte = new);
            }
        }
    }
    file
}

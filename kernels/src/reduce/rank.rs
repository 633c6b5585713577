//! Sorting by [`Number::key`], for every type at once.

use super::Number;

/// A key, then the position that it came from, which keeps equal keys in order.
pub type Ranked = [u64; 2];

fn packed(entry: &Ranked) -> u128 {
    u128::from(entry[0]) << 64 | u128::from(entry[1])
}

/// Puts the least first.
pub fn sort_ranked(entries: &mut [Ranked]) {
    entries.sort_unstable_by_key(packed);
}

/// The entries of scratch that [`top_k`] needs.
pub fn top_k_room(len: usize, k: usize) -> usize {
    k.saturating_mul(2).max(k + 32).min(len + 1)
}

/// The positions of the row's `k` greatest elements, greatest first; `k` is at least 1.
pub fn top_k<'a>(
    number: Number,
    row: &[u8],
    k: usize,
    scratch: &'a mut [Ranked],
) -> impl Iterator<Item = usize> + use<'a> {
    let count = match number {
        // The usual type gets a loop of its own.
        Number::F32 => gather_candidates(Number::F32, row, k, scratch),
        _ => gather_candidates(number, row, k, scratch),
    };
    sort_ranked(&mut scratch[..count]);
    scratch[..k].iter().map(|entry| entry[1] as usize)
}

/// Keeps what beats the `k`th best so far, and raises that bar whenever the scratch fills.
#[inline(always)]
fn gather_candidates(number: Number, row: &[u8], k: usize, scratch: &mut [Ranked]) -> usize {
    let len = row.len() / number.width();
    let (scratch, mut count, mut bar) = (&mut scratch[..top_k_room(len, k)], 0, None);
    for position in 0..len {
        let key = !number.key(row, position);
        if bar.is_none_or(|bar| key < bar) {
            scratch[count] = [key, position as u64];
            count += 1;
            if count == scratch.len() {
                (count, bar) = (k, Some(scratch.select_nth_unstable_by_key(k - 1, packed).1[0]));
            }
        }
    }
    count
}

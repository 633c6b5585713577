//! Puts a list of entries in row-major order.

/// The bits of an offset that one pass sorts by.
const DIGIT: u32 = 11;

/// Offsets and a 32-bit value for each.
pub struct Entries<'a> {
    pub offsets: &'a mut [u64],
    pub values: &'a mut [f32],
}

/// Sorts by offset and keeps the last of repeats. `spare` is room for as many entries; the result
/// is in either.
pub fn sort<'a>(mut entries: Entries<'a>, mut spare: Entries<'a>) -> Entries<'a> {
    if entries.offsets.is_sorted_by(|a, b| a < b) {
        return entries;
    }
    let bits = u64::BITS - entries.offsets.iter().fold(0, |all, offset| all | offset).leading_zeros();
    for shift in (0..bits).step_by(DIGIT as usize) {
        let digit = |offset: u64| (offset >> shift) as usize % (1 << DIGIT);
        let mut places = [0usize; 1 << DIGIT];
        entries.offsets.iter().for_each(|&offset| places[digit(offset)] += 1);
        // Each count becomes the sum of those before it.
        places.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
        for (&offset, &value) in entries.offsets.iter().zip(&*entries.values) {
            let place = &mut places[digit(offset)];
            (spare.offsets[*place], spare.values[*place]) = (offset, value);
            *place += 1;
        }
        std::mem::swap(&mut entries, &mut spare);
    }
    let Entries { offsets, values } = entries;
    let mut last = 0;
    for at in 1..offsets.len() {
        last += usize::from(offsets[at] != offsets[last]);
        (offsets[last], values[last]) = (offsets[at], values[at]);
    }
    Entries { offsets: &mut offsets[..=last], values: &mut values[..=last] }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::testing::Random;

    #[test]
    fn matches_a_map() {
        let mut random = Random(1);
        for (count, bits) in [(0, 1), (1, 1), (5, 0), (300, 6), (300, 11), (300, 12), (900, 55)] {
            let mut offsets: Vec<_> = (0..count).map(|_| random.bits() % (1 << bits)).collect();
            let mut values = random.floats(count);
            let mut want = BTreeMap::new();
            want.extend(offsets.iter().copied().zip(values.iter().copied()));
            let spare = Entries { offsets: &mut vec![0; count], values: &mut vec![0.0; count] };
            let got = sort(Entries { offsets: &mut offsets, values: &mut values }, spare);
            assert!(got.offsets.iter().zip(&*got.values).eq(&want), "{count} entries of {bits} bits");
        }
    }
}

//! Products of two matrices of `i16`s, whose sums need 64 bits.

use super::mac::Lanes;
use crate::post::Requantize;
use crate::simd::{MOST_LANES, lanes};
use crate::{Cpu, dispatch};

/// The most values whose products' halves add up within 32 bits.
const MOST_VALUES: usize = 1 << 15;

/// From a column's sum to its result.
#[derive(Clone, Copy)]
pub struct Epilogue<'a> {
    /// One for each column, or none.
    pub bias: &'a [i64],
    /// To the output's steps: one for each column, or one for all.
    pub scales: &'a [f32],
    pub rule: Requantize,
}

/// `output[row][column]` from `left[row][depth]` and `right[column][depth]`, both with zero points of 0.
pub fn multiply(
    cpu: &Cpu,
    [left, right]: [&[i16]; 2],
    columns: usize,
    Epilogue { bias, scales, rule }: Epilogue,
    output: &mut [i16],
) {
    let depth = right.len() / columns;
    cpu.split(output, columns, 4 * columns + right.len() / 12, |first, part| {
        dispatch!(cpu.isa, |s| {
            for (row, results) in (first..).zip(part.chunks_exact_mut(columns)) {
                let row = &left[row * depth..][..depth];
                for (index, results) in results.chunks_mut(lanes(s)).enumerate() {
                    let start = index * lanes(s);
                    let mut sums = exact_dots(s, (row, 0), &right[start * depth..], depth, results.len());
                    for (sum, &bias) in
                        sums.iter_mut().zip(bias.get(start..).unwrap_or_default()).take(lanes(s))
                    {
                        *sum = sum.saturating_add(bias);
                    }
                    let mut reals = [0.0; MOST_LANES];
                    for lane in 0..lanes(s) {
                        reals[lane] = sums[lane] as f32;
                    }
                    store(
                        s,
                        &reals,
                        if scales.len() == 1 { scales } else { &scales[start..] },
                        rule,
                        results,
                    );
                }
            }
        });
    });
}

#[inline(always)]
fn store<S: Lanes>(s: S, sums: &[f32], scales: &[f32], rule: Requantize, to: &mut [i16]) {
    let scales = if let &[scale] = scales { s.splat(scale) } else { s.load(scales) };
    s.store_i16(rule.apply(s, s.load(sums) * s.clamp(scales, f32::MIN, f32::MAX)), to);
}

/// The sums of up to a vector of dot products of `len` values. On the right they follow each other, and on
/// the left they lie `pitch` apart.
#[inline(always)]
pub(crate) fn exact_dots<S: Lanes>(
    s: S,
    (left, pitch): (&[i16], usize),
    right: &[i16],
    len: usize,
    count: usize,
) -> [i64; MOST_LANES] {
    let mut totals = [0; MOST_LANES];
    for start in (0..len).step_by(MOST_VALUES) {
        let values = MOST_VALUES.min(len - start);
        let [mut wrapped, mut high] = [[s.splat_int(0); MOST_LANES]; 2];
        for lane in 0..count.min(S::LANES) {
            let [left, right] =
                [&left[lane * pitch + start..][..values], &right[lane * len + start..][..values]];
            [wrapped[lane], high[lane]] = halves(s, left, right);
        }
        let mut sums = [[0; MOST_LANES]; 2];
        for (sums, vectors) in sums.iter_mut().zip([wrapped, high]) {
            s.store_i32(
                s.fold_each(
                    vectors,
                    #[inline(always)]
                    |a, b| a + b,
                ),
                sums,
            );
        }
        let terms = (values / (2 * S::LANES) * S::LANES) as i64;
        for (lane, total) in totals.iter_mut().enumerate().take(S::LANES) {
            let low = sums[0][lane].wrapping_sub(sums[1][lane] << 16) as u32;
            *total += (i64::from(sums[1][lane]) << 16) + i64::from(low) + terms;
        }
    }
    totals
}

/// The wrapping sum of the terms, and the sum of their high halves. A term is a product or, where vectors are
/// whole, a pair of products less one: that keeps 2^31 within 32 bits.
#[inline(always)]
fn halves<S: Lanes>(s: S, left: &[i16], right: &[i16]) -> [S::I32; 2] {
    let [mut wrapped, mut high] = [s.splat_int(0); 2];
    let whole = left.len() - left.len() % (2 * S::LANES);
    for (left, right) in left.chunks_exact(2 * S::LANES).zip(right.chunks_exact(2 * S::LANES)) {
        let terms = s.dot_pairs(
            s.load_words(bytemuck::cast_slice(left)),
            s.load_words(bytemuck::cast_slice(right)),
            s.splat_int(-1),
        );
        wrapped = wrapped + terms;
        high = high + s.shift_right(terms, 16);
    }
    for (left, right) in left[whole..].chunks(S::LANES).zip(right[whole..].chunks(S::LANES)) {
        let terms = s.load_i16(left) * s.load_i16(right);
        wrapped = wrapped + terms;
        high = high + s.shift_right(terms, 16);
    }
    [wrapped, high]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Random, cpus};

    #[test]
    fn dots_are_exact_at_the_extremes() {
        let mut random = Random(1);
        for len in [0, 1, 8, 17, 100, MOST_VALUES + 40] {
            let mut right = random.ints::<i16>(3 * len);
            right[..len].fill(i16::MIN);
            right[len..2 * len].fill(i16::MAX);
            let left = vec![i16::MIN; len];
            let dot = |column: usize| {
                right[column * len..][..len].iter().map(|&x| i64::from(x) * i64::from(i16::MIN)).sum::<i64>()
            };
            for cpu in cpus() {
                let got = dispatch!(cpu.isa, |s| exact_dots(s, (&left, 0), &right, len, 3));
                assert_eq!(got[..3], [0, 1, 2].map(dot), "{len} on {:?}", cpu.isa);
            }
        }
    }
}

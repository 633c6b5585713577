//! Matrix products of 64-bit numbers, which are too rare for tiles.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::{Cpu, Number};

/// `[batch, m, k]` times `[batch, k, n]`: `f64`s, or else integers that wrap.
pub fn wide_product(
    cpu: &Cpu,
    number: Number,
    sizes: [usize; 3],
    left: &[u64],
    right: &[u64],
    out: &mut [u64],
) {
    let [m, k, n] = sizes;
    cpu.split(out, n, k.saturating_mul(n), |first, part| {
        for (row, sums) in (first..).zip(part.chunks_exact_mut(n)) {
            let left = &left[row * k..][..k];
            let right = &right[row / m * k * n..][..k * n];
            sums.fill(0);
            match number {
                Number::F64 => add_rows(left, right, sums, |sum, a: f64, b| sum + a * b),
                _ => add_rows(left, right, sums, |sum, a: u64, b| sum.wrapping_add(a.wrapping_mul(b))),
            }
        }
    });
}

fn add_rows<T: Pod>(weights: &[u64], rows: &[u64], sums: &mut [u64], add_product: impl Fn(T, T, T) -> T) {
    let sums: &mut [T] = cast_slice_mut(sums);
    for (&weight, row) in cast_slice(weights).iter().zip(cast_slice::<_, T>(rows).chunks_exact(sums.len())) {
        sums.iter_mut().zip(row).for_each(|(sum, &x)| *sum = add_product(*sum, weight, x));
    }
}

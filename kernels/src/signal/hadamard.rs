//! The Walsh-Hadamard transform.

use crate::Cpu;
use crate::simd::dispatch_short;

/// Rotates each run of `size` values in place. `size` is a power of two.
pub fn hadamard(cpu: &Cpu, size: usize, values: &mut [f32]) {
    let isa = cpu.isa;
    let scale = 1.0 / (size as f32).sqrt();
    cpu.split(values, size, size, |_, part| {
        dispatch_short!(isa, |_s| {
            for run in part.chunks_exact_mut(size) {
                let mut span = 1;
                // Stages within a vector unroll, since their spans are constants.
                for block in run.as_chunks_mut::<8>().0 {
                    stage(block, 1);
                    stage(block, 2);
                    stage(block, 4);
                    span = 8;
                }
                while span < size {
                    stage(run, span);
                    span *= 2;
                }
                run.iter_mut().for_each(|value| *value *= scale);
            }
        })
    });
}

#[inline(always)]
fn stage(values: &mut [f32], span: usize) {
    for block in values.chunks_exact_mut(2 * span) {
        let (low, high) = block.split_at_mut(span);
        for (a, b) in low.iter_mut().zip(high) {
            (*a, *b) = (*a + *b, *a - *b);
        }
    }
}

//! Reductions of the rarer types: one copy each, which the compiler vectorises for the baseline CPU.

use bytemuck::{Pod, try_cast_slice, try_cast_slice_mut};

use crate::elementwise::plain::misfit;

/// See [`Reducer::apply`](super::Reducer::apply).
#[inline(always)]
pub fn fold<T: Pod, A: Pod + From<T>>(
    input: &[u8],
    len: usize,
    stride: usize,
    results: &mut [u8],
    identity: A,
    combine: impl Fn(A, A) -> A,
) {
    let (Ok(input), Ok(results)) = (try_cast_slice::<_, T>(input), try_cast_slice_mut::<_, A>(results))
    else {
        misfit()
    };
    if stride == 1 {
        for (result, row) in results.iter_mut().zip(input.chunks(len)) {
            *result = combine(*result, row.iter().fold(identity, |sum, &x| combine(sum, x.into())));
        }
    } else {
        for row in input.chunks(stride).take(len) {
            results.iter_mut().zip(row).for_each(|(result, &x)| *result = combine(*result, x.into()));
        }
    }
}

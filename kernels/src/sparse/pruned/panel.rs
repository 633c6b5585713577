//! The inner loops of a pruned layer.

use super::tiling::MOST_VECTORS;
use super::{FloatPost, QuantizedPost, Weights};
use crate::simd::Simd;
use crate::{Isa, dispatch};

#[derive(Clone, Copy)]
pub(super) enum Finish<'a> {
    Float(&'a FloatPost<'a>),
    /// Every float, the results included, only carries the bits of an integer.
    Quantized(&'a QuantizedPost<'a>),
}

/// Computes the units from `first` on: one line of `out` each, with a lane for each row.
/// The panel comes with its height.
pub(super) fn sums(
    isa: Isa,
    layer: &Weights,
    panel: (&[f32], usize),
    finish: Finish,
    first: usize,
    out: &mut [f32],
) {
    macro_rules! with {
        ($post:expr, $block:literal) => {
            dispatch!(isa, |s| by_height::<_, _, $block>(s, layer, panel, *$post, first, out))
        };
    }
    match (finish, layer.pattern.block) {
        (Finish::Float(post), 1) => with!(post, 1),
        (Finish::Float(post), _) => with!(post, 4),
        (Finish::Quantized(post), 1) => with!(post, 1),
        (Finish::Quantized(post), _) => with!(post, 4),
    }
}

#[inline(always)]
fn by_height<S: Simd, P: Post, const BLOCK: usize>(
    s: S,
    layer: &Weights,
    (panel, height): (&[f32], usize),
    post: P,
    first: usize,
    out: &mut [f32],
) {
    match height {
        _ if S::PORTABLE => units::<S, P, BLOCK, 4>(s, layer, panel, post, first, out),
        8 if S::LANES == 8 => units::<S, P, BLOCK, 8>(s, layer, panel, post, first, out),
        32 => units::<S, P, BLOCK, 32>(s, layer, panel, post, first, out),
        64 => units::<S, P, BLOCK, 64>(s, layer, panel, post, first, out),
        _ => units::<S, P, BLOCK, 16>(s, layer, panel, post, first, out),
    }
}

/// The arithmetic of a layer.
trait Post {
    fn mul_add<S: Simd>(s: S, a: S::F32, b: S::F32, sum: S::F32) -> S::F32;
    fn add<S: Simd>(s: S, a: S::F32, b: S::F32) -> S::F32;
    /// A unit's scale and bias.
    fn of_unit(&self, unit: usize) -> (f32, f32);
    fn finish<S: Simd>(&self, s: S, sum: S::F32, scale: S::F32, bias: S::F32) -> S::F32;
}

#[inline(always)]
fn scale_of(scales: &[f32], unit: usize) -> f32 {
    scales.get(unit).copied().unwrap_or(scales[0])
}

impl Post for FloatPost<'_> {
    #[inline(always)]
    fn mul_add<S: Simd>(s: S, a: S::F32, b: S::F32, sum: S::F32) -> S::F32 {
        s.mul_add(a, b, sum)
    }

    #[inline(always)]
    fn add<S: Simd>(_: S, a: S::F32, b: S::F32) -> S::F32 {
        a + b
    }

    #[inline(always)]
    fn of_unit(&self, unit: usize) -> (f32, f32) {
        (scale_of(self.scales, unit), self.bias.map_or(0.0, |bias| bias[unit]))
    }

    #[inline(always)]
    fn finish<S: Simd>(&self, s: S, sum: S::F32, scale: S::F32, bias: S::F32) -> S::F32 {
        self.clamp.apply(s, s.mul_add(sum, scale, bias))
    }
}

impl Post for QuantizedPost<'_> {
    #[inline(always)]
    fn mul_add<S: Simd>(s: S, a: S::F32, b: S::F32, sum: S::F32) -> S::F32 {
        s.with_bits(s.dot_pairs(s.to_bits(a), s.to_bits(b), s.to_bits(sum)))
    }

    #[inline(always)]
    fn add<S: Simd>(s: S, a: S::F32, b: S::F32) -> S::F32 {
        s.with_bits(s.to_bits(a) + s.to_bits(b))
    }

    #[inline(always)]
    fn of_unit(&self, unit: usize) -> (f32, f32) {
        (scale_of(self.scales, unit), f32::from_bits(self.bias.map_or(0, |bias| bias[unit] as u32)))
    }

    #[inline(always)]
    fn finish<S: Simd>(&self, s: S, sum: S::F32, scale: S::F32, bias: S::F32) -> S::F32 {
        s.with_bits(self.requantize.apply(s, s.to_float(s.to_bits(sum) + s.to_bits(bias)) * scale))
    }
}

#[inline(always)]
fn units<S: Simd, P: Post, const BLOCK: usize, const HEIGHT: usize>(
    s: S,
    layer: &Weights,
    panel: &[f32],
    post: P,
    first: usize,
    out: &mut [f32],
) {
    let pattern = layer.pattern;
    let values = layer.values.as_chunks::<BLOCK>().0;
    let panel = panel.as_chunks::<HEIGHT>().0.as_chunks::<BLOCK>().0;
    let values = &values[..pattern.columns.len()];
    for (unit, out) in (first..).zip(out.as_chunks_mut::<HEIGHT>().0) {
        let blocks = pattern.blocks_of(unit);
        let columns = &pattern.columns[blocks.clone()];
        let values = &values[blocks];
        // Two sets of sums hide the latency of a multiply-add, unless one set is enough for that.
        let mut even = [s.splat(0.0); MOST_VECTORS];
        let mut odd = [s.splat(0.0); MOST_VECTORS];
        let one_set = HEIGHT / S::LANES == MOST_VECTORS;
        if one_set {
            for at in 0..columns.len() {
                let lines = &panel[columns[at] as usize];
                let weights = &values[at];
                for line in 0..BLOCK {
                    add::<S, P>(s, &mut even, weights[line], &lines[line]);
                }
            }
        } else if BLOCK == 1 {
            let (pairs, last) = columns.as_chunks();
            let (weights, last_weight) = values.as_chunks();
            for pair in 0..pairs.len() {
                let [a, b] = pairs[pair];
                let [of_a, of_b] = weights[pair];
                add::<S, P>(s, &mut even, of_a[0], &panel[a as usize][0]);
                add::<S, P>(s, &mut odd, of_b[0], &panel[b as usize][0]);
            }
            if let ([column], [weight]) = (last, last_weight) {
                add::<S, P>(s, &mut even, weight[0], &panel[*column as usize][0]);
            }
        } else {
            for at in 0..columns.len() {
                let lines = &panel[columns[at] as usize];
                let weights = &values[at];
                for pair in 0..BLOCK / 2 {
                    add::<S, P>(s, &mut even, weights[2 * pair], &lines[2 * pair]);
                    add::<S, P>(s, &mut odd, weights[2 * pair + 1], &lines[2 * pair + 1]);
                }
            }
        }
        let (scale, bias) = post.of_unit(unit);
        for at in 0..HEIGHT / S::LANES {
            let sum = if one_set { even[at] } else { P::add(s, even[at], odd[at]) };
            let result = post.finish(s, sum, s.splat(scale), s.splat(bias));
            s.store(result, &mut out[at * S::LANES..]);
        }
    }
}

#[inline(always)]
fn add<S: Simd, P: Post>(s: S, sums: &mut [S::F32; MOST_VECTORS], weight: f32, line: &[f32]) {
    for at in 0..line.len() / S::LANES {
        sums[at] = P::mul_add(s, s.splat(weight), s.load(&line[at * S::LANES..]), sums[at]);
    }
}

/// The units from `first` on, for an input of one row: the lanes run along the depth instead.
pub(super) fn one_row(layer: &Weights, row: &[f32], post: &FloatPost, first: usize, out: &mut [f32]) {
    #[inline(always)]
    fn add(sums: &mut [f32; 4], weights: &[f32; 4], inputs: [f32; 4]) {
        for lane in 0..4 {
            sums[lane] += weights[lane] * inputs[lane];
        }
    }
    let pattern = layer.pattern;
    let quads = row.as_chunks::<4>().0;
    for (unit, out) in (first..).zip(out) {
        let blocks = pattern.blocks_of(unit);
        let (weights, rest) =
            layer.values[blocks.start * pattern.block..blocks.end * pattern.block].as_chunks();
        let columns = &pattern.columns[blocks];
        let mut sums = [0.0; 4];
        if pattern.block == 1 {
            let (columns, last) = columns.as_chunks();
            for at in 0..weights.len() {
                let [a, b, c, d] = columns[at];
                add(
                    &mut sums,
                    &weights[at],
                    [row[a as usize], row[b as usize], row[c as usize], row[d as usize]],
                );
            }
            for at in 0..rest.len() {
                sums[0] += rest[at] * row[last[at] as usize];
            }
        } else {
            for at in 0..weights.len() {
                add(&mut sums, &weights[at], quads[columns[at] as usize]);
            }
        }
        let (scale, bias) = post.of_unit(unit);
        let sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
        *out = (sum * scale + bias).clamp(post.clamp.low, post.clamp.high);
    }
}

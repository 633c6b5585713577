//! The vector loops over `f32`.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Binary, Operand, Unary};
use crate::parts::Part;
use crate::post::Clamp;
use crate::simd::{MOST_LANES, Simd};
use crate::{Isa, dispatch, math};

#[inline(always)]
fn zip<S: Simd, const WHOLE: bool>(
    s: S,
    operands: [Operand; 3],
    out: &mut [u8],
    function: impl Fn([S::F32; 3]) -> S::F32,
) {
    /// Portable vectors take so much code that all functions share one loop.
    #[inline(never)]
    fn shared<S: Simd>(
        s: S,
        operands: [Operand; 3],
        out: &mut [u8],
        function: &dyn Fn([S::F32; 3]) -> S::F32,
    ) {
        zip_inline::<S, false>(s, operands, out, function);
    }
    if S::PORTABLE {
        shared(s, operands, out, &function)
    } else {
        zip_inline::<S, WHOLE>(s, operands, out, function)
    }
}

#[inline(always)]
fn zip_inline<S: Simd, const WHOLE: bool>(
    s: S,
    [a, b, c]: [Operand; 3],
    out: &mut [u8],
    function: impl Fn([S::F32; 3]) -> S::F32,
) {
    let out: &mut [f32] = cast_slice_mut(out);
    let a = a.map(cast_slice);
    let b = b.map(cast_slice);
    let c = c.map(cast_slice);
    let len = out.len();
    let mut at = 0;
    macro_rules! step {
        ($lanes:expr) => {
            // The choice between an operand and the output is hoisted, so one loop serves every case.
            let x = s.load(&a.unwrap_or(out)[..len][at..][$lanes]);
            let y = s.load(&b.unwrap_or(out)[..len][at..][$lanes]);
            let z = s.load(&c.unwrap_or(out)[..len][at..][$lanes]);
            s.store(function([x, y, z]), &mut out[at..][$lanes]);
        };
    }
    while len - at >= S::LANES {
        step!(..S::LANES);
        at += S::LANES;
    }
    if !WHOLE && at < len {
        step!(..);
    }
}

/// Fills `out` with a function of one, two or three operands, which is inlined. One operand must be whole vectors.
macro_rules! map {
    ($s:ident, $a:ident, $out:ident, |$x:ident| $body:expr) => {
        map!(@ true, $s, [$a; 3], $out, |$x, _, _| $body)
    };
    ($s:ident, $operands:ident, $out:ident, |$x:ident, $y:ident| $body:expr) => {
        map!($s, [$operands[0], $operands[1], $operands[1]], $out, |$x, $y, _| $body)
    };
    ($s:ident, $operands:expr, $out:ident, |$x:ident, $y:tt, $z:tt| $body:expr) => {
        map!(@ false, $s, $operands, $out, |$x, $y, $z| $body)
    };
    (@ $whole:literal, $s:ident, $operands:expr, $out:ident, |$x:ident, $y:tt, $z:tt| $body:expr) => {
        zip::<_, $whole>(
            $s,
            $operands,
            $out,
            #[inline(always)]
            |[$x, $y, $z]| $body,
        )
    };
}

/// The commonest cases of [`binary`]. With no clamp and no aliasing, the compiler unrolls them.
pub(super) fn sum_or_product(isa: Isa, function: Binary, a: &[u8], b: &[u8], out: &mut [u8]) {
    #[inline(always)]
    fn fill(a: &[f32], b: &[f32], out: &mut [f32], function: impl Fn(f32, f32) -> f32) {
        for ((out, &x), &y) in out.iter_mut().zip(a).zip(b) {
            *out = function(x, y);
        }
    }
    Part::BinaryF32.assert_built();
    let a = cast_slice(a);
    let b = cast_slice(b);
    let out = cast_slice_mut(out);
    dispatch!(isa, |_s| match function {
        Binary::Add => fill(a, b, out, |x, y| x + y),
        _ => fill(a, b, out, |x, y| x * y),
    });
}

/// About how many cycles a vector takes, if [`unary`] has the function.
pub(super) fn unary_cost(function: Unary) -> Option<usize> {
    use Unary::*;
    match function {
        Abs | Ceil | Clamp(_) | Cube | Floor | HardSwish | LeakyRelu(_) | Neg | Round | Sign | Square => {
            Some(2)
        }
        Cos
        | Elu
        | Erf
        | Exp
        | FakeQuant { .. }
        | Gelu
        | GeluByTanh
        | Log
        | Logistic
        | PowHalf
        | PowMinusHalf
        | Reciprocal
        | Rsqrt
        | Sin
        | Sqrt
        | Swish
        | Tanh => Some(8),
        _ => None,
    }
}

/// A last, partial vector is filled up in a buffer, which spares each function a second copy.
pub(super) fn unary(isa: Isa, function: Unary, a: Operand, out: &mut [u8]) {
    #[inline(never)]
    fn whole(isa: Isa, function: Unary, a: Operand, out: &mut [u8]) {
        dispatch!(isa, |s| unary_on(s, function, a, out));
    }
    Part::UnaryF32.assert_built();
    let start = out.len() & !(4 * isa.lanes() - 1);
    let (out, rest) = out.split_at_mut(start);
    whole(isa, function, a, out);
    if !rest.is_empty() {
        let mut buffer = [0f32; MOST_LANES];
        let vector = cast_slice_mut(&mut buffer[..isa.lanes()]);
        vector[..rest.len()].copy_from_slice(a.map_or(&*rest, |a| &a[start..][..rest.len()]));
        whole(isa, function, None, vector);
        rest.copy_from_slice(&vector[..rest.len()]);
    }
}

#[inline(always)]
fn unary_on<S: Simd>(s: S, function: Unary, a: Operand, out: &mut [u8]) {
    let zero = s.splat(0.0);
    let one = s.splat(1.0);
    match function {
        Unary::Abs => map!(s, a, out, |x| s.abs(x)),
        Unary::Ceil => map!(s, a, out, |x| negated(s, s.floor(negated(s, x)))),
        Unary::Clamp(clamp) => map!(s, a, out, |x| clamp.apply(s, x)),
        Unary::Cos => map!(s, a, out, |x| with_large_angles(s, x, math::cos(s, x), f32::cos)),
        Unary::Cube => map!(s, a, out, |x| x * x * x),
        Unary::Elu => map!(s, a, out, |x| s.select(s.less(x, zero), math::exp_m1_of_negative(s, x), x)),
        Unary::Erf => map!(s, a, out, |x| math::erf(s, x)),
        Unary::Exp => map!(s, a, out, |x| math::exp(s, x)),
        Unary::FakeQuant { range, step } => map!(s, a, out, |x| {
            let steps = (range.apply(s, x) - s.splat(range.low)) / s.splat(step);
            s.floor(steps + s.splat(0.5)) * s.splat(step) + s.splat(range.low)
        }),
        Unary::Floor => map!(s, a, out, |x| s.floor(x)),
        Unary::Gelu => map!(s, a, out, |x| math::gelu(s, x)),
        Unary::GeluByTanh => map!(s, a, out, |x| math::gelu_by_tanh(s, x)),
        Unary::HardSwish => map!(s, a, out, |x| math::hard_swish(s, x)),
        Unary::LeakyRelu(slope) => map!(s, a, out, |x| s.select(s.less(x, zero), x * s.splat(slope), x)),
        Unary::Log => map!(s, a, out, |x| math::log(s, x)),
        Unary::Logistic => map!(s, a, out, |x| math::logistic(s, x)),
        Unary::Neg => map!(s, a, out, |x| negated(s, x)),
        Unary::PowHalf => map!(s, a, out, |x| pow_half(s, x)),
        Unary::PowMinusHalf => map!(s, a, out, |x| one / pow_half(s, x)),
        Unary::Reciprocal => map!(s, a, out, |x| one / x),
        Unary::Round => map!(s, a, out, |x| math::round(s, x)),
        Unary::Rsqrt => map!(s, a, out, |x| one / s.sqrt(x)),
        Unary::Sign => map!(s, a, out, |x| {
            let zero_or_nan = s.abs(x) * zero;
            s.select(s.less(zero, x), one, s.select(s.less(x, zero), zero - one, zero_or_nan))
        }),
        Unary::Sin => map!(s, a, out, |x| with_large_angles(s, x, math::sin(s, x), f32::sin)),
        Unary::Sqrt => map!(s, a, out, |x| s.sqrt(x)),
        Unary::Square => map!(s, a, out, |x| x * x),
        Unary::Swish => map!(s, a, out, |x| math::swish(s, x)),
        Unary::Tanh => map!(s, a, out, |x| math::tanh(s, x)),
        _ => unreachable!("the function has no vector form"),
    }
}

#[inline(always)]
fn negated<S: Simd>(s: S, x: S::F32) -> S::F32 {
    s.with_bits(s.to_bits(x) ^ s.splat_int(i32::MIN))
}

#[inline(always)]
fn pow_half<S: Simd>(s: S, x: S::F32) -> S::F32 {
    s.abs(s.select(s.equal(x, s.splat(f32::NEG_INFINITY)), x, s.sqrt(x)))
}

/// `result`, with `exact` in the lanes where `x` is too large for the vector form.
#[inline(always)]
fn with_large_angles<S: Simd>(s: S, x: S::F32, result: S::F32, exact: fn(f32) -> f32) -> S::F32 {
    #[cold]
    fn mend(angles: &[f32], results: &mut [f32], exact: fn(f32) -> f32) {
        let large = angles.iter().zip(results).filter(|(angle, _)| angle.abs() > math::LARGEST_ANGLE);
        large.for_each(|(&angle, result)| *result = exact(angle));
    }

    if s.sum(s.select(s.less(s.splat(math::LARGEST_ANGLE), s.abs(x)), s.splat(1.0), s.splat(0.0))) == 0.0 {
        return result;
    }
    let mut angles = [0.0; MOST_LANES];
    let mut results = [0.0; MOST_LANES];
    s.store(x, &mut angles);
    s.store(result, &mut results);
    mend(&angles, &mut results, exact);
    s.load(&results)
}

/// About how many cycles a vector takes, if [`binary`] has the function.
pub(super) fn binary_cost(function: Binary) -> Option<usize> {
    use Binary::*;
    match function {
        Add | Max | Min | Mul | Prelu | SquaredDifference | Sub => Some(2),
        Div | FloorDiv => Some(4),
        _ => None,
    }
}

/// Its results are the same on every CPU.
pub(super) fn binary(isa: Isa, function: Binary, clamp: Clamp, operands: [Operand; 2], out: &mut [u8]) {
    Part::BinaryF32.assert_built();
    dispatch!(isa, |s| {
        // A copy that the stores cannot alias stays in registers.
        let clamp = Clamp { ..clamp };
        macro_rules! clamped {
            (|$x:ident, $y:ident| $body:expr) => {
                map!(s, operands, out, |$x, $y| clamp.apply(s, $body))
            };
        }
        match function {
            Binary::Add => clamped!(|x, y| x + y),
            Binary::Div => clamped!(|x, y| x / y),
            Binary::FloorDiv => clamped!(|x, y| s.floor(x / y)),
            Binary::Max => clamped!(|x, y| s.select(s.equal(y, y), s.max(x, y), y)),
            Binary::Min => clamped!(|x, y| s.select(s.equal(y, y), s.min(x, y), y)),
            Binary::Mul => clamped!(|x, y| x * y),
            Binary::Prelu => clamped!(|x, y| s.select(s.less(x, s.splat(0.0)), x * y, x)),
            Binary::SquaredDifference => clamped!(|x, y| (x - y) * (x - y)),
            Binary::Sub => clamped!(|x, y| x - y),
            _ => unreachable!("the function has no vector form"),
        }
    });
}

/// Rounds the product, as two separate ops would.
pub(super) fn mul_add(isa: Isa, clamp: Clamp, operands: [Operand; 3], out: &mut [u8]) {
    if let (Clamp::NONE, [Some(a), Some(b), Some(c)]) = (clamp, operands) {
        let [a, b, c] = [a, b, c].map(cast_slice::<u8, f32>);
        let out = cast_slice_mut::<u8, f32>(out);
        return dispatch!(isa, |_s| {
            for (((out, x), y), z) in out.iter_mut().zip(a).zip(b).zip(c) {
                *out = x * y + z;
            }
        });
    }
    dispatch!(isa, |s| map!(s, operands, out, |x, y, z| clamp.apply(s, x * y + z)));
}

pub(super) fn gated(isa: Isa, function: Unary, operands: [Operand; 2], out: &mut [u8]) {
    Part::UnaryF32.assert_built();
    dispatch!(isa, |s| match function {
        Unary::Swish => map!(s, operands, out, |x, y| math::swish(s, x) * y),
        Unary::Gelu => map!(s, operands, out, |x, y| math::gelu(s, x) * y),
        _ => map!(s, operands, out, |x, y| math::gelu_by_tanh(s, x) * y),
    });
}

//! Vectors as arrays, which the compiler maps to the target's baseline instructions.

use bytemuck::Pod;
use half::f16;

use super::Simd;

#[derive(Clone, Copy)]
pub struct Portable;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Lanes<T>([T; 4]);

impl<T: Copy> Lanes<T> {
    #[inline(always)]
    fn map<U>(self, op: impl Fn(T) -> U) -> Lanes<U> {
        let [a, b, c, d] = self.0;
        Lanes([op(a), op(b), op(c), op(d)])
    }

    #[inline(always)]
    fn zip<U>(self, other: Self, op: impl Fn(T, T) -> U) -> Lanes<U> {
        Lanes([0, 1, 2, 3]).map(|lane| op(self.0[lane], other.0[lane]))
    }
}

macro_rules! operators {
    ($type:ty: $($trait:ident $method:ident $op:ident),*) => {$(
        impl std::ops::$trait for Lanes<$type> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, |a, b| a.$op(b))
            }
        }
    )*};
}

operators!(f32: Add add add, Sub sub sub, Mul mul mul, Div div div);
operators!(i32: Add add wrapping_add, Sub sub wrapping_sub, Mul mul wrapping_mul);
operators!(i32: BitAnd bitand bitand, BitOr bitor bitor, BitXor bitxor bitxor);

macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

type F32 = Lanes<f32>;
type I32 = Lanes<i32>;

// What is long or rare stays out of line, or the portable kernels would be a sixth of the library.

#[inline(always)]
fn padded<T: Pod>(from: &[T]) -> [T; 4] {
    #[inline(never)]
    fn short<T: Pod>(from: &[T]) -> [T; 4] {
        super::padded(from)
    }
    from.first_chunk().copied().unwrap_or_else(|| short(from))
}

#[inline(always)]
fn truncated<T: Pod>(lanes: [T; 4], to: &mut [T]) {
    #[inline(never)]
    fn short<T: Pod>(lanes: [T; 4], to: &mut [T]) {
        super::truncated(lanes, to);
    }
    match to.first_chunk_mut() {
        Some(whole) => *whole = lanes,
        None => short(lanes, to),
    }
}

#[inline(never)]
fn widened(from: &[f16]) -> F32 {
    Lanes(padded(from)).map(f16::to_f32)
}

#[inline(never)]
fn narrowed(value: F32) -> [f16; 4] {
    value.map(f16::from_f32).0
}

#[inline(never)]
fn floored(value: F32) -> F32 {
    value.map(f32::floor)
}

/// Adding it leaves a small float's nearest integer in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

impl Simd for Portable {
    const LANES: usize = 4;
    const PORTABLE: bool = true;
    type F32 = F32;
    type I32 = I32;
    type Mask = I32;

    #[inline(never)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    inlined! {
        fn splat(self, value: f32) -> F32 { Lanes([value; 4]) }
        fn splat_int(self, value: i32) -> I32 { Lanes([value; 4]) }

        fn load(self, from: &[f32]) -> F32 { Lanes(padded(from)) }
        fn load_f16(self, from: &[f16]) -> F32 { widened(from) }
        fn load_i8(self, from: &[i8]) -> I32 { Lanes(padded(from)).map(i32::from) }
        fn load_u8(self, from: &[u8]) -> I32 { Lanes(padded(from)).map(i32::from) }
        fn load_i16(self, from: &[i16]) -> I32 { Lanes(padded(from)).map(i32::from) }
        fn store(self, value: F32, to: &mut [f32]) { truncated(value.0, to) }
        fn store_f16(self, value: F32, to: &mut [f16]) { truncated(narrowed(value), to) }
        fn store_bytes(self, value: I32, to: &mut [u8]) { truncated(value.map(|x| x as u8).0, to) }
        fn store_i16(self, value: I32, to: &mut [i16]) { truncated(value.map(|x| x as i16).0, to) }

        fn mul_add(self, a: F32, b: F32, c: F32) -> F32 { a * b + c }
        fn min(self, value: F32, bound: F32) -> F32 { value.zip(bound, |x, b| if b < x { b } else { x }) }
        fn max(self, value: F32, bound: F32) -> F32 { value.zip(bound, |x, b| if b > x { b } else { x }) }
        fn sqrt(self, value: F32) -> F32 { value.map(f32::sqrt) }
        fn floor(self, value: F32) -> F32 { floored(value) }
        fn sum(self, value: F32) -> f32 { (value.0[0] + value.0[2]) + (value.0[1] + value.0[3]) }

        fn less(self, a: F32, b: F32) -> I32 { a.zip(b, |a, b| -i32::from(a < b)) }
        fn equal(self, a: F32, b: F32) -> I32 { a.zip(b, |a, b| -i32::from(a == b)) }
        fn mask_bits(self, mask: I32) -> u32 { (mask & Lanes([1, 2, 4, 8])).0.into_iter().sum::<i32>() as u32 }
        fn select(self, mask: I32, then: F32, otherwise: F32) -> F32 {
            self.with_bits(self.to_bits(otherwise) ^ (self.to_bits(then) ^ self.to_bits(otherwise)) & mask)
        }

        fn round_to_int(self, value: F32) -> I32 {
            self.to_bits(value + self.splat(ROUNDER)) - self.to_bits(self.splat(ROUNDER))
        }
        fn to_float(self, value: I32) -> F32 { value.map(|x| x as f32) }
        fn to_bits(self, value: F32) -> I32 { value.map(|x| x.to_bits() as i32) }
        fn with_bits(self, bits: I32) -> F32 { bits.map(|x| f32::from_bits(x as u32)) }
        fn shift_left(self, value: I32, bits: u32) -> I32 { value.map(|x| x << bits) }
        fn shift_right(self, value: I32, bits: u32) -> I32 { value.map(|x| x >> bits) }
        fn max_int(self, a: I32, b: I32) -> I32 { a.zip(b, i32::max) }
        fn greatest_int(self, value: I32) -> i32 { value.0.into_iter().fold(i32::MIN, i32::max) }
        fn shuffle_bytes(self, bytes: [u8; 16], places: [u8; 16]) -> [u8; 16] {
            places.map(|place| bytes[usize::from(place % 16)])
        }
        fn dot_pairs(self, a: I32, b: I32, sum: I32) -> I32 {
            let low = |x: i32| i32::from(x as i16);
            sum + a.zip(b, |a, b| (low(a) * low(b)).wrapping_add((a >> 16) * (b >> 16)))
        }
    }
}

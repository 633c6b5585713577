//! Rows of a quantized table as floats.

use crate::simd::{MOST_LANES, Simd};
use crate::{Isa, dispatch};

/// The bytes that a shuffle takes.
const BLOCK: usize = 16;

/// Where the values of a vector lie in their bytes, lowest bits first.
struct Fields {
    /// Each lane's byte.
    places: [u8; BLOCK],
    /// What takes each lane's field to the top of a word.
    factors: [i32; MOST_LANES],
}

/// For values of 8, 4 and 2 bits.
const FIELDS: [Fields; 3] = [Fields::new(1), Fields::new(2), Fields::new(4)];

impl Fields {
    const fn new(per_byte: usize) -> Self {
        let mut fields = Self { places: [0; BLOCK], factors: [0; MOST_LANES] };
        let mut lane = 0;
        while lane < MOST_LANES {
            fields.places[lane] = (lane / per_byte) as u8;
            fields.factors[lane] = 1 << (32 - 8 / per_byte * (lane % per_byte + 1));
            lane += 1;
        }
        fields
    }
}

/// Fills `to` with `scale * (x - zero_point)` for the signed integers of 2, 4 or 8 `bits` from
/// element `first` of `table` on.
pub fn unpack(isa: Isa, table: &[u8], bits: usize, first: usize, coding: (f32, i32), to: &mut [f32]) {
    let (scale, zero_point) = coding;
    let shift = 3 - bits.ilog2();
    let place = |at: usize| at & ((1 << shift) - 1);
    let mut done = 0;
    if place(first) == 0 {
        done = dispatch!(isa, |s| whole_vectors(s, &table[first >> shift..], bits, coding, to));
    }
    for (at, to) in (first + done..).zip(&mut to[done..]) {
        let value = (table[at >> shift] << (8 - bits - place(at) * bits)) as i8 >> (8 - bits);
        *to = i32::from(value).wrapping_sub(zero_point) as f32 * scale;
    }
}

/// Gives how many values it has unpacked.
#[inline(always)]
fn whole_vectors<S: Simd>(
    s: S,
    bytes: &[u8],
    bits: usize,
    (scale, zero_point): (f32, i32),
    to: &mut [f32],
) -> usize {
    let fields = &FIELDS[3 - bits.ilog2() as usize];
    let factors = s.load_i32(&fields.factors);
    let mut done = 0;
    for to in to.chunks_exact_mut(S::LANES) {
        let Some(&block) = bytes[done * bits / 8..].first_chunk() else { break };
        let spread = s.load_u8(&s.shuffle_bytes(block, fields.places));
        let values = s.shift_right(spread * factors, 32 - bits as u32);
        s.store(s.to_float(values - s.splat_int(zero_point)) * s.splat(scale), to);
        done += S::LANES;
    }
    done
}

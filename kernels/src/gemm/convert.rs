//! Turns bytes into the values of words, by shifting or widening them.

use bytemuck::cast_slice_mut;

use super::mac::Word;
use crate::{Isa, Quantized, dispatch};

pub(crate) fn convert_bytes(isa: Isa, quantized: Quantized, word: Word, from: &[u8], to: &mut [u8]) {
    let flip = quantized.flip();
    let zero = quantized.signed_zero() as i16;
    dispatch!(isa, |_s| match word {
        Word::Quad { offset } => map(from, to, |byte| byte ^ flip ^ offset),
        _ => map(from, cast_slice_mut(to), |byte| i16::from((byte ^ flip) as i8) - zero),
    });
}

/// Ends in a vector that overlaps the one before it: a loop's scalar tail would take longer than a short row.
#[inline(always)]
fn map<T>(from: &[u8], to: &mut [T], convert: impl Fn(u8) -> T + Copy) {
    match from.len() {
        64.. => map_by::<64, T>(from, to, convert),
        16.. => map_by::<16, T>(from, to, convert),
        _ => map_by::<1, T>(from, to, convert),
    }
}

#[inline(always)]
fn map_by<const N: usize, T>(from: &[u8], to: &mut [T], convert: impl Fn(u8) -> T + Copy) {
    let to = &mut to[..from.len()];
    for (to, from) in to.as_chunks_mut::<N>().0.iter_mut().zip(from.as_chunks::<N>().0) {
        map_array(*from, to, convert);
    }
    if let Some((to, from)) = to.last_chunk_mut::<N>().zip(from.last_chunk()) {
        map_array(*from, to, convert);
    }
}

#[inline(always)]
fn map_array<const N: usize, T>(from: [u8; N], to: &mut [T; N], convert: impl Fn(u8) -> T) {
    for index in 0..N {
        to[index] = convert(from[index]);
    }
}

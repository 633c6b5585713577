//! FarmHash's Fingerprint64, which models rely on bit for bit.

use std::num::Wrapping;

type Word = Wrapping<u64>;

const K0: Word = Wrapping(0xc3a5_c85c_97cb_3127);
const K1: Word = Wrapping(0xb492_b66f_be98_f273);
const K2: Word = Wrapping(0x9ae1_6a3b_2f90_404f);

pub fn fingerprint(bytes: &[u8]) -> u64 {
    let n = bytes.len();
    let at = |at: usize| word::<8>(bytes, at);
    let len = Wrapping(n as u64);
    let factor = K2 + len + len;
    let hash = match n {
        0 => K2,
        1..4 => {
            let byte = |at: usize| word::<1>(bytes, at);
            fold(((byte(0) + (byte(n / 2) << 8)) * K2) ^ ((len + (byte(n - 1) << 2)) * K0)) * K2
        }
        4..8 => mix(len + (word::<4>(bytes, 0) << 3), word::<4>(bytes, n - 4), factor),
        8..=16 => {
            let a = at(0) + K2;
            let b = at(n - 8);
            mix(turn(b, 37) * factor + a, (turn(a, 25) + b) * factor, factor)
        }
        17..=64 => {
            let a = at(0) * if n <= 32 { K1 } else { K2 };
            let b = at(8);
            let c = at(n - 8) * factor;
            let y = turn(a + b, 43) + turn(c, 30) + at(n - 16) * K2;
            let z = mix(y, a + turn(b + K2, 18) + c, factor);
            if n <= 32 {
                return z.0;
            }
            let e = at(16) * factor;
            let f = at(24);
            let g = (y + at(n - 32)) * factor;
            let h = (z + at(n - 24)) * factor;
            mix(turn(e + f, 43) + turn(g, 30) + h, e + turn(f + a, 18) + g, factor)
        }
        _ => long(bytes),
    };
    hash.0
}

#[derive(Default)]
struct State {
    x: Word,
    y: Word,
    z: Word,
    v: [Word; 2],
    w: [Word; 2],
}

fn long(bytes: &[u8]) -> Word {
    let seed = Wrapping(81);
    let n = bytes.len();
    let y = seed * K1 + Wrapping(113);
    let z = fold(y * K2 + Wrapping(113)) * K2;
    let mut state = State { x: seed * K2 + word::<8>(bytes, 0), y, z, ..State::default() };
    bytes[..n - 1].chunks_exact(64).for_each(|block| state.absorb(block, K1, Wrapping(1)));

    let factor = K1 + ((state.z & Wrapping(0xff)) << 1);
    state.w[0] += (n as u64 - 1) & 63;
    state.v[0] += state.w[0];
    state.w[0] += state.v[0];
    state.absorb(&bytes[n - 64..], factor, Wrapping(9));
    let State { x, y, z, v, w } = state;
    mix(mix(v[0], w[0], factor) + fold(y) * K0 + z, mix(v[1], w[1], factor) + x, factor)
}

impl State {
    fn absorb(&mut self, block: &[u8], factor: Word, weight: Word) {
        let Self { x, y, z, v, w } = &*self;
        let at = |at: usize| word::<8>(block, at);
        let x = (turn(x + y + v[0] + at(8), 37) * factor) ^ (w[1] * weight);
        let y = turn(y + v[1] + at(48), 42) * factor + v[0] * weight + at(40);
        let z = turn(z + w[0], 33) * factor;
        let half = |start: usize, a: Word, b: Word| {
            let first = a + at(start);
            let last = at(start + 24);
            let sum = first + at(start + 8) + at(start + 16);
            [sum + last, turn(b + first + last, 21) + turn(sum, 44) + first]
        };
        *self =
            Self { v: half(0, v[1] * factor, x + w[0]), w: half(32, z + w[1], y + at(16)), x: z, y, z: x };
    }
}

/// `N` little-endian bytes.
fn word<const N: usize>(bytes: &[u8], at: usize) -> Word {
    let mut padded = [0; 8];
    padded[..N].copy_from_slice(&bytes[at..at + N]);
    Wrapping(u64::from_le_bytes(padded))
}

fn turn(word: Word, bits: u32) -> Word {
    Wrapping(word.0.rotate_right(bits))
}

fn fold(word: Word) -> Word {
    word ^ (word >> 47)
}

fn mix(u: Word, v: Word, factor: Word) -> Word {
    fold((v ^ fold((u ^ v) * factor)) * factor) * factor
}

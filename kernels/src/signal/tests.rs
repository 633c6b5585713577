use std::f64::consts::TAU;

use super::fft::{self, Bins, Frames, Point};
use super::*;
use crate::testing::{Random, assert_close, cpus};

fn twiddles(len: usize) -> Vec<fft::Twiddle> {
    let mut twiddles = vec![[0.0; 2]; len / 2];
    fft::fill_twiddles(&mut twiddles);
    twiddles
}

/// One frequency of a transform of length `len`, by its definition.
fn plain_bin(signal: impl Iterator<Item = [f32; 2]>, bin: usize, len: usize) -> [f32; 2] {
    let add = |[re, im]: [f64; 2], (index, z): (usize, [f32; 2])| {
        let (sin, cos) = (-TAU * (index * bin) as f64 / len as f64).sin_cos();
        let [a, b] = z.map(f64::from);
        [re + a * cos - b * sin, im + a * sin + b * cos]
    };
    signal.enumerate().fold([0.0; 2], add).map(|part| part as f32)
}

#[test]
fn real_transforms_match_the_definition() {
    for (len, used, count) in [(2, 2, 1), (4, 3, 3), (8, 8, 4), (16, 1, 5), (64, 50, 41), (512, 400, 9)] {
        let samples = Random(len as u64).floats(used * count);
        let bins = len / 2 + 1;
        let bin = |at: usize| {
            plain_bin(samples[at / bins * used..][..used].iter().map(|&x| [x, 0.0]), at % bins, len)
        };
        let want: Vec<_> = (0..count * bins).flat_map(bin).collect();
        let frames =
            Frames { samples: &samples, start: &|frame| Some(frame * used), len: used, step: 1, window: &[] };
        for cpu in cpus() {
            let mut got = vec![0.0; want.len()];
            let mut scratch = vec![Point::default(); bins * cpu.threads()];
            fft::real(&cpu, &twiddles(len), &frames, Bins::Complex, &mut got, &mut scratch);
            assert_close(&got, &want, 1e-6, (len, used, count));
        }
    }
}

#[test]
fn column_transforms_match_the_definition() {
    for (height, width) in [(2, 1), (4, 4), (8, 5), (32, 9)] {
        let values = Random(3).floats(2 * height * width);
        let column = |x: usize| values.as_chunks().0[x..].iter().step_by(width).copied();
        let want: Vec<_> =
            (0..height * width).flat_map(|at| plain_bin(column(at % width), at / width, height)).collect();
        for cpu in cpus() {
            let mut got = values.clone();
            let mut scratch = vec![Point::default(); height * cpu.threads()];
            fft::columns(&cpu, &twiddles(height), width, got.as_chunks_mut().0, &mut scratch);
            assert_close(&got, &want, 1e-6, (height, width));
        }
    }
}

#[test]
fn rotations_match_the_matrix() {
    for size in [1, 2, 4, 8, 16, 128] {
        let values = Random(5).floats(3 * size);
        let entry = |row: usize, column: usize| (-1f32).powi((row & column).count_ones() as i32);
        let product =
            |at: usize| (0..size).map(|k| entry(at % size, k) * values[at - at % size + k]).sum::<f32>();
        let want: Vec<_> = (0..3 * size).map(|at| product(at) / (size as f32).sqrt()).collect();
        for cpu in cpus() {
            let mut got = values.clone();
            hadamard(&cpu, size, &mut got);
            assert_close(&got, &want, 1e-6, size);
        }
    }
}

#[test]
fn magnitudes_survive_huge_parts() {
    let values: Vec<_> = (0..131).map(|n| [3e35 * n as f32, -4e35 * n as f32]).collect();
    let want: Vec<_> = values.iter().map(|z| z[0].hypot(z[1])).collect();
    for cpu in cpus() {
        let mut got = vec![0.0; 131];
        magnitudes(&cpu, &values, &mut got);
        assert_close(&got, &want, 1e-6, "magnitudes");
    }
}

#[test]
fn ranks_order_as_scores_do() {
    let scores = [f32::NEG_INFINITY, -2.5, -1e-30, 0.0, 1e-30, 0.5, f32::INFINITY];
    assert!(scores.map(boxes::rank).is_sorted_by(|a, b| a < b));
    assert_eq!(scores.map(boxes::rank).map(boxes::score_of), scores);
    assert_eq!([-0.0, f32::NAN].map(boxes::rank), [0, i32::MIN]);
}

#[test]
fn philox_gives_its_known_answer() {
    assert_eq!(Philox { key: 0, counter: 0 }.block(), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
}

//! The reductions against plain twins.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use half::f16;

use super::*;
use crate::Number;
use crate::testing::{Random, assert_close, cpus};

/// Lengths around one vector and around a block of four, for every width.
const EDGES: [usize; 15] = [1, 2, 3, 5, 8, 9, 15, 16, 17, 31, 33, 64, 65, 128, 131];

fn edge_cases() -> impl Iterator<Item = (Vec<usize>, Vec<bool>)> {
    let pairs = EDGES.into_iter().flat_map(|len| EDGES.map(|inner| vec![3, len, inner]));
    let special = [
        (vec![512, 3], vec![true, false]),
        (vec![1 << 16], vec![true]),
        (vec![1100, 40], vec![true, false]),
        (vec![3, 4, 5, 1, 6], vec![true, false, true, false, true]),
        (vec![4, 0, 3], vec![false, true, false]),
        (vec![4, 5], vec![false, false]),
    ];
    let short_rows = EDGES.map(|len| vec![1100, len, 1]);
    pairs.chain(short_rows).map(|shape| (shape, vec![false, true, false])).chain(special)
}

fn plain_twin<T: Copy, A: Copy>(
    shape: &[usize],
    reduced: &[bool],
    input: &[T],
    start: A,
    fold: fn(A, T) -> A,
) -> Vec<A> {
    let kept = || shape.iter().zip(reduced).filter(|axis| !axis.1).map(|axis| axis.0);
    let mut results = vec![start; kept().product()];
    for (mut position, &value) in input.iter().enumerate() {
        let mut at = 0;
        let mut stride = 1;
        for (&len, &reduced) in shape.iter().zip(reduced).rev() {
            if !reduced {
                (at, stride) = (at + position % len * stride, stride * len);
            }
            position /= len;
        }
        results[at] = fold(results[at], value);
    }
    results
}

/// Calls `compare(got, want)` for every shape and CPU.
fn sweep<T: Pod, A: Pod>(
    reducer: Reducer,
    draw: fn(&mut Random, usize) -> Vec<T>,
    fold: fn(A, T) -> A,
    compare: impl Fn(&[A], &[A]),
) {
    let cpus = cpus();
    let start = bytemuck::pod_read_unaligned(reducer.identity());
    for (shape, reduced) in edge_cases() {
        let input = draw(&mut Random(7), product(&shape));
        let reduction = Reduction::new(&shape, &reduced);
        let want = plain_twin(&shape, &reduced, &input, start, fold);
        for cpu in &cpus {
            let mut partials = vec![0u64; reduction.partials()];
            let mut got = vec![A::zeroed(); want.len()];
            let partials = cast_slice_mut(&mut partials);
            let output = cast_slice_mut(&mut got);
            reduction.run(cpu, reducer, reducer.identity(), cast_slice(&input), partials, output);
            compare(&got, &want);
        }
    }
}

fn equal<T: PartialEq + std::fmt::Debug>(got: &[T], want: &[T]) {
    assert_eq!(got, want);
}

#[test]
fn float_folds_match_and_keep_nan() {
    let reducer = |fold| Reducer::new(fold, Number::F32).unwrap();
    let with_nan = |random: &mut Random, count| {
        random.floats(count).into_iter().map(|x| if x > 0.99 { f32::NAN } else { x - 2.0 }).collect()
    };
    let within = |tolerance| move |got: &[f32], want: &[f32]| assert_close(got, want, tolerance, "f32");
    sweep(reducer(Fold::Sum), Random::floats, |sum, x| sum + x, within(1e-4));
    let halves = |random: &mut Random, count| random.floats(count).into_iter().map(f16::from_f32).collect();
    sweep(Reducer::wide_sum(Number::F16, 1).unwrap(), halves, |sum, x: f16| sum + x.to_f32(), within(1e-4));
    sweep(reducer(Fold::Max), with_nan, fold::greater, within(0.0));
    sweep(reducer(Fold::Min), with_nan, fold::lesser, within(0.0));
}

#[test]
fn integer_folds_match() {
    let wide = |number| Reducer::wide_sum(number, 1).unwrap();
    let same = |fold, number| Reducer::new(fold, number).unwrap();
    sweep(wide(Number::I8), Random::ints, |sum: i32, x: i8| sum + i32::from(x), equal);
    sweep(wide(Number::U8), Random::ints, |sum: i32, x: u8| sum + i32::from(x), equal);
    sweep(wide(Number::I16), Random::ints, |sum: i32, x: i16| sum + i32::from(x), equal);
    sweep(wide(Number::I32), Random::ints, |sum: i64, x: i32| sum + i64::from(x), equal);
    sweep(same(Fold::Product, Number::I32), Random::ints, i32::wrapping_mul, equal);
    sweep(same(Fold::Max, Number::I8), Random::ints, i8::max, equal);
    sweep(same(Fold::Min, Number::U8), Random::ints, u8::min, equal);
    sweep(same(Fold::And, Number::U64), Random::ints, |a: u64, b: u64| a & b, equal);
}

#[test]
fn the_first_extreme_is_found() {
    let cpus = cpus();
    for (len, inner) in EDGES.into_iter().flat_map(|len| EDGES.map(|inner| (len, inner))) {
        let outer = if inner == 1 { 300 } else { 2 };
        let extent = Extent { outer, len, inner };
        let bytes: Vec<i8> = Random(3).ints::<i8>(outer * len * inner).iter().map(|x| x / 16).collect();
        let floats: Vec<f32> = bytes.iter().map(|&x| x.into()).collect();
        let words: Vec<i32> = bytes.iter().map(|&x| x.into()).collect();
        let inputs = [
            (Number::I8, cast_slice(&bytes)),
            (Number::F32, cast_slice(&floats)),
            (Number::I32, cast_slice(&words)),
        ];
        for (extreme, sign) in [(Extreme::Least, 1), (Extreme::Greatest, -1)] {
            let first = |line: usize| {
                (0..len).min_by_key(|at| sign * words[(line / inner * len + at) * inner + line % inner])
            };
            let want: Vec<_> = (0..outer * inner).map(|line| first(line).unwrap() as u32).collect();
            for (cpu, (number, input)) in cpus.iter().flat_map(|cpu| inputs.map(|input| (cpu, input))) {
                let mut got = vec![9; want.len()];
                arg_extreme(cpu, extreme, number, extent, input, &mut got);
                assert_eq!(got, want, "{extreme:?} {number:?} {extent:?}");
            }
        }
    }
}

#[test]
fn top_k_is_the_start_of_a_stable_sort() {
    let sizes = [
        (1, 1),
        (32, 3),
        (33, 16),
        (40, 1),
        (40, 40),
        (49, 17),
        (100, 5),
        (1000, 7),
        (1000, 16),
        (1000, 17),
        (1000, 300),
    ];
    // Few distinct values make more ties than there is room for finalists.
    let kinds = [(0, true), (1, false), (7, false)];
    for ((len, k), (shift, has_nans)) in sizes.into_iter().flat_map(|size| kinds.map(|kind| (size, kind))) {
        let mut row: Vec<_> = Random(5).ints::<i8>(len).iter().map(|x| x >> shift).collect();
        if has_nans {
            // The least value stands for NaN, which must lose even when it comes first.
            row[..len / 50].fill(i8::MIN);
        }
        let floats: Vec<f32> = row.iter().map(|&x| if x == i8::MIN { f32::NAN } else { x.into() }).collect();
        let words: Vec<i64> = row.iter().map(|&x| x.into()).collect();
        let mut want: Vec<_> = (0..len).collect();
        want.sort_by_key(|&at| !row[at]);
        let mut scratch = vec![[0; 2]; top_k_room(len, k)];
        let rows = [
            (Number::I8, cast_slice(&row)),
            (Number::F32, cast_slice(&floats)),
            (Number::I64, cast_slice(&words)),
        ];
        for (isa, (number, row)) in crate::Isa::available().flat_map(|isa| rows.map(|row| (isa, row))) {
            assert!(top_k(isa, number, row, k, &mut scratch).eq(want[..k].iter().copied()), "{number:?} {k}");
        }
    }
}

#[test]
fn scans_match_in_every_direction() {
    for (inner, exclusive, reverse) in (0..8).map(|bits| (1 + (bits & 4), bits & 1 > 0, bits & 2 > 0)) {
        let len = 6;
        let totals = |input: &[i32]| {
            let total = |at: usize| {
                let step = at / inner % len;
                let line = at - at / inner % len * inner;
                let counts =
                    |other: &usize| if *other == step { !exclusive } else { (*other > step) == reverse };
                (0..len).filter(counts).fold(0, |sum, other| input[line + other * inner].wrapping_add(sum))
            };
            (0..input.len()).map(total).collect::<Vec<_>>()
        };
        let sums = |number, input: &[i32]| {
            let mut scan = Scan::new(Fold::Sum, number, Extent { outer: 3, len, inner }).unwrap();
            (scan.exclusive, scan.reverse) = (exclusive, reverse);
            let mut got = vec![9i32; input.len()];
            scan.run(&cpus()[0], cast_slice(input), cast_slice_mut(&mut got));
            got
        };
        let as_floats =
            |values: &[i32]| values.iter().map(|&x| (x as f32).to_bits() as i32).collect::<Vec<_>>();
        let wrapping = Random(2).ints::<i32>(3 * 6 * inner);
        assert_eq!(sums(Number::I32, &wrapping), totals(&wrapping));
        // Floats hold the sums of these exactly.
        let small: Vec<_> = wrapping.iter().map(|x| x >> 16).collect();
        assert_eq!(sums(Number::F32, &as_floats(&small)), as_floats(&totals(&small)));
    }
}

#[test]
fn unzip_deals_elements_of_every_width() {
    let words = Random(8).ints::<u64>(4 * 131);
    for cpu in cpus() {
        for (width, len) in [1, 2, 4, 8, 16].into_iter().flat_map(|width| EDGES.map(|len| (width, len))) {
            let mut even = words.clone();
            let mut odd = words.clone();
            let [even, odd] = [&mut even, &mut odd].map(|side| &mut cast_slice_mut(side)[..len * width]);
            unzip(cpu.isa, width, cast_slice(&words), even, odd);
            let zipped = even.chunks(width).zip(odd.chunks(width)).flat_map(|(a, b)| [a, b].concat());
            assert!(zipped.eq(cast_slice::<_, u8>(&words)[..2 * len * width].iter().copied()));
        }
    }
}

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::*;
use crate::post::Clamp;
use crate::testing::{Random, assert_close, cpus};
use crate::{Isa, NoKernel, Number, Quantized};

const FLOAT: Format = Format::Plain(Number::F32);
/// Around each vector, block and piece.
const LENGTHS: [usize; 14] = [0, 1, 3, 4, 7, 8, 9, 15, 17, 31, 32, 33, 100, 3001];

/// The results on each instruction set, then with each input that can be in place.
fn runs<T: Pod, U: Pod>(row: &Row, inputs: &[&[T]]) -> Vec<Vec<U>> {
    let mut all = Vec::new();
    let places = if size_of::<T>() == size_of::<U>() { inputs.len() } else { 0 };
    for (isa, place) in Isa::available().flat_map(|isa| (0..=places).map(move |place| (isa, place))) {
        let mut out = vec![U::zeroed(); inputs[0].len()];
        let mut operands: Vec<Operand> = inputs.iter().map(|input| Some(cast_slice(input))).collect();
        if place < places {
            cast_slice_mut::<U, u8>(&mut out).copy_from_slice(operands[place].take().unwrap());
        }
        row.run(isa, &operands, cast_slice_mut(&mut out));
        all.push(out);
    }
    all
}

/// The results, which must be the same however the row runs.
#[track_caller]
fn run<T: Pod, U: Pod>(row: Result<Row, NoKernel>, inputs: &[&[T]]) -> Vec<U> {
    let mut all = runs::<T, U>(&row.unwrap(), inputs);
    assert!(all.iter().all(|other| cast_slice::<U, u8>(other) == cast_slice(&all[0])), "the runs differ");
    all.swap_remove(0)
}

#[test]
fn float_functions_match_their_definitions() {
    use Unary::*;
    let range = crate::post::Clamp { low: -1.0, high: 2.75 };
    let functions = [
        Abs,
        Atan,
        Ceil,
        Clamp(range),
        Cos,
        Cube,
        Elu,
        Erf,
        Exp,
        FakeQuant { range, step: 0.25 },
        Floor,
        Gelu,
        GeluByTanh,
        HardSwish,
        LeakyRelu(0.3),
        Log,
        Logistic,
        Neg,
        Reciprocal,
        Round,
        Rsqrt,
        Sign,
        Sin,
        Sqrt,
        Square,
        Swish,
        Tanh,
    ];
    for (function, len) in functions.into_iter().flat_map(|function| LENGTHS.map(|len| (function, len))) {
        let mut inputs: Vec<f32> = Random(len as u64).floats(len).iter().map(|x| x * 5.0).collect();
        if matches!(function, Sin | Cos) {
            inputs.iter_mut().step_by(5).for_each(|x| *x *= 1e7);
        }
        let want: Vec<f32> = inputs.iter().map(|&x| function.of(x.into()) as f32).collect();
        for got in runs(&Row::unary(function, FLOAT, FLOAT).unwrap(), &[&inputs]) {
            assert_close(&got, &want, 1e-6, (function, len));
        }
    }
}

#[test]
fn float_pairs_match_their_definitions() {
    type Twin = fn(f32, f32) -> f32;
    let twins: [(Binary, Twin); 10] = [
        (Binary::Add, |a, b| a + b),
        (Binary::Sub, |a, b| a - b),
        (Binary::Mul, |a, b| a * b),
        (Binary::Div, |a, b| a / b),
        (Binary::FloorDiv, |a, b| (a / b).floor()),
        (Binary::Max, f32::max),
        (Binary::Min, f32::min),
        (Binary::Prelu, |a, b| if a < 0.0 { a * b } else { a }),
        (Binary::SquaredDifference, |a, b| (a - b) * (a - b)),
        (Binary::Rem, |a, b| a % b),
    ];
    for ((function, twin), len) in twins.into_iter().flat_map(|twin| LENGTHS.map(|len| (twin, len))) {
        let a = Random(1).floats(len);
        let b = Random(2).floats(len);
        let want: Vec<f32> = a.iter().zip(&b).map(|(&a, &b)| twin(a, b).clamp(-0.5, 0.75)).collect();
        let row = Row::binary(function, Clamp { low: -0.5, high: 0.75 }, [FLOAT; 2], FLOAT);
        assert_eq!(run::<_, f32>(row, &[&a, &b]), want, "{function:?}");
    }
}

#[test]
fn a_product_is_rounded_before_it_is_added() {
    for len in LENGTHS {
        let [a, b, c] = [1, 2, 3].map(|seed| Random(seed).floats(len));
        let want: Vec<f32> = (0..len).map(|at| (a[at] * b[at] + c[at]).min(0.5)).collect();
        let row = Row::mul_add(Clamp { high: 0.5, ..Clamp::NONE });
        assert_eq!(run::<_, f32>(Ok(row), &[&a, &b, &c]), want);
    }
}

fn check_quantized<T: Pod + Into<i32>>(number: Number) {
    let mut random = Random(7);
    let (low, high) = number.limits().unwrap();
    for (round, len) in LENGTHS.into_iter().cycle().take(140).enumerate() {
        // The widest ratios pass what the byte kernels take.
        let scales = [0; 3].map(|_| 2f32.powf(random.floats(1)[0] * (1 + round % 5) as f32 - 6.0));
        let zeros = [0; 3].map(|_| low + random.between(0, (high - low) as usize) as i32);
        let [a, b, to] = [0, 1, 2]
            .map(|at| Format::Quantized(Quantized { number, scale: scales[at], zero_point: zeros[at] }));
        let inputs: [Vec<T>; 2] = [random.ints(len), random.ints(len)];
        let real =
            |at: usize, index: usize| f64::from(inputs[at][index].into() - zeros[at]) * f64::from(scales[at]);
        let check = |got: Vec<T>, clamp: Clamp, want: &dyn Fn(f64, f64) -> f64| {
            for (index, got) in got.into_iter().enumerate() {
                let want = want(real(0, index), real(1, index)).clamp(clamp.low.into(), clamp.high.into());
                let want = (want / f64::from(scales[2]) + f64::from(zeros[2])).clamp(low.into(), high.into());
                assert!((f64::from(got.into()) - want).abs() < 0.57, "{a:?} {b:?} {to:?}: element {index}");
            }
        };
        let clamp = if round % 3 == 0 { Clamp { low: 0.0, high: 1.0 } } else { Clamp::NONE };
        let binary = |function| run(Row::binary(function, clamp, [a, b], to), &[&inputs[0], &inputs[1]]);
        check(binary(Binary::Add), clamp, &|a, b| a + b);
        check(binary(Binary::Sub), clamp, &|a, b| a - b);
        check(binary(Binary::Mul), clamp, &|a, b| a * b);
        check(binary(Binary::Max), clamp, &f64::max);
        check(run(Row::convert(a, to), &[&inputs[0]]), Clamp::NONE, &|a, _| a);
        check(run(Row::unary(Unary::Tanh, a, to), &[&inputs[0]]), Clamp::NONE, &|a, _| a.tanh());
    }
}

#[test]
fn quantized_results_are_the_nearest_step_and_the_same_on_every_cpu() {
    check_quantized::<i8>(Number::I8);
    check_quantized::<u8>(Number::U8);
    check_quantized::<i16>(Number::I16);
}

#[test]
fn bounds_of_bytes_in_one_format_are_those_of_the_stored_values() {
    fn check<T: Pod + Ord>(number: Number) {
        let format = Format::Quantized(Quantized { number, scale: 0.3, zero_point: 7 });
        let bytes: [Vec<u8>; 2] = [1, 256].map(|step| (0..1 << 16).map(|at| (at / step) as u8).collect());
        let [a, b] = bytes.each_ref().map(|bytes| cast_slice::<_, T>(bytes));
        for (function, pick) in [(Binary::Max, T::max as fn(T, T) -> T), (Binary::Min, T::min)] {
            let want: Vec<_> = a.iter().zip(b).map(|(&a, &b)| pick(a, b)).collect();
            assert!(run::<T, T>(Row::binary(function, Clamp::NONE, [format; 2], format), &[a, b]) == want);
        }
    }
    check::<i8>(Number::I8);
    check::<u8>(Number::U8);
}

#[test]
fn quantizing_saturates_and_turns_nan_into_zero() {
    let row =
        Row::convert(FLOAT, Format::Quantized(Quantized { number: Number::I16, scale: 0.5, zero_point: 3 }));
    let inputs = [f32::NAN, f32::INFINITY, -1e30, 0.25, 0.75];
    assert_eq!(run::<_, i16>(row, &[&inputs]), [3, 32767, -32768, 3, 5]);
}

#[test]
fn a_table_gives_every_entry() {
    let entries: [u8; 256] = Random(3).ints(256).try_into().unwrap();
    for len in LENGTHS {
        let indices: Vec<u8> = (0..len).map(|index| (index * 37) as u8).collect();
        let want: Vec<u8> = indices.iter().map(|&index| entries[usize::from(index)]).collect();
        assert_eq!(run::<_, u8>(Ok(Row::table(entries)), &[&indices]), want);
    }
}

#[test]
fn integers_wrap_and_never_trap() {
    let int = Format::Plain(Number::I32);
    let a = [i32::MIN, 7, -7, 7, -1];
    let b = [-1, 0, 2, -2, 33];
    let of = |function| run::<_, i32>(Row::binary(function, Clamp::NONE, [int; 2], int), &[&a, &b]);
    assert_eq!(of(Binary::Add), [i32::MAX, 7, -5, 5, 32]);
    assert_eq!(of(Binary::Div), [i32::MIN, 0, -3, -3, 0]);
    assert_eq!(of(Binary::Rem), [0, 7, -1, 1, -1]);
    assert_eq!(of(Binary::FloorDiv), [i32::MIN, 0, -4, -4, -1]);
    assert_eq!(of(Binary::FloorMod), [0, 7, 1, -1, 32]);
    assert_eq!(of(Binary::Pow), [0, 1, 49, 0, -1]);
    assert_eq!(of(Binary::ShiftLeft), [0, 7, -28, 0, 0]);
    assert_eq!(of(Binary::ShiftRight), [i32::MIN, 7, -2, 7, -1]);
}

#[test]
fn every_type_casts_to_every_other() {
    use crate::Number::*;
    let all = [
        Bool, I8, U8, I16, U16, I32, U32, I64, U64, F8E4M3, F8E5M2, F16, Bf16, F32, F64, Complex64,
        Complex128,
    ];
    for (first, second) in all.into_iter().flat_map(|first| all.map(|second| (first, second))) {
        let mut values = Buffer([0; 64]);
        values.0[..12].copy_from_slice(cast_slice(&[0f32, 1.0, 6.0]));
        for [from, to] in [[F32, first], [first, second], [second, F32]] {
            let row = Row::convert(from.into(), to.into()).unwrap();
            let inputs = Buffer(values.0);
            row.run(Isa::PORTABLE, &[Some(&inputs.0[..3 * from.width()])], &mut values.0[..3 * to.width()]);
        }
        let last = if first == Bool || second == Bool { 1.0 } else { 6.0 };
        assert_eq!(cast_slice::<_, f32>(&values.0[..12]), [0.0, 1.0, last], "{first:?} to {second:?}");
    }
}

#[test]
fn eight_bit_floats_keep_their_codes_and_round_to_even() {
    for (number, finite, rounded) in
        [(Number::F8E4M3, 0x7f, [0x38, 0x3a, 0x7f]), (Number::F8E5M2, 0x7c, [0x3c, 0x3d, 0x7c])]
    {
        let narrow = |values: &[f32]| run::<_, u8>(Row::convert(FLOAT, number.into()), &[values]);
        let codes: Vec<u8> = (0..finite).flat_map(|code| [code, code | 0x80]).collect();
        assert_eq!(narrow(&run(Row::convert(number.into(), FLOAT), &[&codes])), codes);
        assert_eq!(narrow(&[1.0625, 1.1875, 1e9]), rounded);
    }
}

#[test]
fn packing_undoes_unpacking() {
    let packed: Vec<u8> = Random(5).ints(5000);
    for (cpu, (bits, low, high)) in
        cpus().iter().flat_map(|cpu| [(4, -8, 7), (4, 0, 15), (2, -2, 1)].map(|kind| (cpu, kind)))
    {
        let mut values = vec![0; packed.len() * 8 / bits];
        let mut again = vec![0; packed.len()];
        unpack(cpu, bits, low < 0, &packed, &mut values);
        pack(bits, (low, high), &values, &mut again);
        assert_eq!(again, packed);
    }
}

fn check_broadcast<T: Pod + PartialEq>(number: Number) {
    let mut random = Random(11);
    let row = Row::select(number).unwrap();
    let cpus = cpus();
    for round in 0..150 {
        let mut output: Vec<usize> = (0..random.between(0, 5)).map(|_| random.between(1, 5)).collect();
        output.insert(random.between(0, output.len()), [1, 3, 67, 700, 2100, 9000][round % 6]);
        let count: usize = output.iter().product();
        if count > 100_000 {
            continue;
        }
        let shapes = [0; 3].map(|_| {
            let axes = &output[random.between(0, 1)..];
            axes.iter().map(|&len| if random.between(0, 2) == 0 { 1 } else { len }).collect::<Vec<_>>()
        });
        let [conditions, thens, otherwises] = shapes.each_ref().map(|shape| shape.iter().product());
        let conditions: Vec<u8> = random.ints::<u8>(conditions).iter().map(|byte| byte & 2).collect();
        let values: [Vec<T>; 2] = [random.ints(thens), random.ints(otherwises)];
        let source = |input: usize, mut index: usize| {
            let mut offset = 0;
            let mut stride = 1;
            for (own, len) in shapes[input].iter().rev().zip(output.iter().rev()) {
                (offset, stride, index) = (offset + index % len % own * stride, stride * own, index / len);
            }
            offset
        };
        let pick = |index| usize::from(conditions[source(0, index)] == 0);
        let want: Vec<T> =
            (0..count).map(|index| values[pick(index)][source(1 + pick(index), index)]).collect();

        let broadcast = Broadcast::new(&output, &shapes.each_ref().map(Vec::as_slice));
        for cpu in &cpus {
            let in_place = thens == count;
            let mut out = if in_place { values[0].clone() } else { vec![T::zeroed(); count] };
            let then = (!in_place).then(|| cast_slice(&values[0]));
            broadcast.run(
                cpu,
                &row,
                &[Some(&conditions), then, Some(cast_slice(&values[1]))],
                cast_slice_mut(&mut out),
            );
            assert!(out == want, "{shapes:?} to {output:?}");
        }
    }
}

#[test]
fn broadcasting_reads_the_right_elements() {
    check_broadcast::<u8>(Number::U8);
    check_broadcast::<u32>(Number::U32);
}

#[test]
fn lines_with_a_scalar_each() {
    let lines = 70;
    let scalars = Random(12).floats(2 * lines);
    type Twin = fn(f32, f32) -> f32;
    let twins: [(Binary, Twin); 4] = [
        (Binary::Add, |a, b| a + b),
        (Binary::Sub, |a, b| a - b),
        (Binary::Mul, |a, b| a * b),
        (Binary::Div, |a, b| a / b),
    ];
    // Each of two blocks has one line of values for all its scalars, or one for each.
    let sizes = [(16, 1), (17, lines), (33, 1), (48, lines), (203, 1)];
    for ((function, twin), side) in twins.into_iter().flat_map(|twin| [(twin, 0), (twin, 1)]) {
        let row = Row::binary(function, Clamp { low: -0.5, high: 9.0 }, [FLOAT; 2], FLOAT).unwrap();
        for (len, own_lines) in sizes {
            let values = Random(13).floats(2 * own_lines * len);
            let result = |index: usize| {
                let line = index / len;
                let value = values[(line / lines * own_lines + line % own_lines) * len + index % len];
                let pair = [scalars[line], value];
                twin(pair[side], pair[1 - side]).clamp(-0.5, 9.0)
            };
            let in_place = len == 17;
            let mut shapes: [&[usize]; 2] = [&[2, lines, 1], &[2, own_lines, len]];
            let mut operands = [Some(cast_slice(&scalars)), (!in_place).then(|| cast_slice(&values))];
            shapes.rotate_left(side);
            operands.rotate_left(side);
            for cpu in cpus() {
                let mut out = if in_place { values.clone() } else { vec![0.0; 2 * lines * len] };
                Broadcast::new(&[2, lines, len], &shapes).run(
                    &cpu,
                    &row,
                    &operands,
                    cast_slice_mut(&mut out),
                );
                assert!(out.into_iter().eq((0..2 * lines * len).map(result)), "{function:?}, {side}, {len}");
            }
        }
    }
}

#[test]
fn halves_round_once() {
    let mut random = Random(13);
    let half = Format::Plain(Number::F16);
    for len in LENGTHS {
        let [a, b] =
            [(); 2].map(|()| random.floats(len).into_iter().map(half::f16::from_f32).collect::<Vec<_>>());
        let got =
            |function| run::<_, half::f16>(Row::binary(function, Clamp::NONE, [half; 2], half), &[&a, &b]);
        assert!(got(Binary::Add).into_iter().eq(a.iter().zip(&b).map(|(a, b)| a + b)));
        assert!(got(Binary::Sub).into_iter().eq(a.iter().zip(&b).map(|(a, b)| a - b)));
        assert!(got(Binary::Mul).into_iter().eq(a.iter().zip(&b).map(|(a, b)| a * b)));
    }
}

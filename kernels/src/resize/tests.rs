use bytemuck::{cast_slice, cast_slice_mut};

use super::{Alignment, Resize, Scale};
use crate::testing::{Random, assert_close, cpus};
use crate::{Number, Quantized};

const BATCH: usize = 2;

fn shapes() -> impl Iterator<Item = Resize> {
    let mut random = Random(1);
    (0..90).map(move |index| {
        let alignment = Alignment { corners: index % 3 == 1, centers: index % 3 == 2 };
        let mut scale = || Scale::new(random.between(1, 9), random.between(1, 20), alignment);
        Resize { y: scale(), x: scale(), channels: 1 + index * 7 % 36 }
    })
}

/// The plain twin: `value(the input at any y and x, y, x)` for each output.
fn resized<T: Copy>(
    resize: Resize,
    input: &[T],
    value: impl Fn(&dyn Fn(usize, usize) -> T, usize, usize) -> T,
) -> Vec<T> {
    let Resize { y, x, channels } = resize;
    let result = |index: usize| {
        let row = index / channels / x.output;
        let column = index / channels % x.output;
        let at = |at_y, at_x| {
            input[((row / y.output * y.input + at_y) * x.input + at_x) * channels + index % channels]
        };
        value(&at, row % y.output, column)
    };
    (0..BATCH * y.output * x.output * channels).map(result).collect()
}

#[test]
fn places_follow_the_alignment() {
    let scale = |corners, centers| Scale::new(3, 5, Alignment { corners, centers });
    let nearest = |scale: Scale| [0, 1, 2, 3, 4].map(|output| scale.nearest(output));
    assert_eq!(nearest(scale(false, false)), [0, 0, 1, 1, 2]);
    assert_eq!(nearest(scale(true, false)), [0, 1, 1, 2, 2]);
    assert_eq!(nearest(scale(false, true)), [0, 0, 1, 2, 2]);
    assert_eq!(scale(true, false).between(3), ([1, 2], 0.5));
    assert_eq!(scale(false, true).between(0), ([0, 1], 0.0));
    assert_eq!(scale(false, true).between(4).0, [2, 2]);
}

#[test]
fn nearest_matches_its_twin() {
    let cpus = cpus();
    for resize in shapes() {
        let input = Random(2).ints::<u8>(BATCH * resize.y.input * resize.x.input * resize.channels);
        let want = resized(resize, &input, |at, y, x| at(resize.y.nearest(y), resize.x.nearest(x)));
        for cpu in &cpus {
            let mut got = vec![0; want.len()];
            resize.nearest(cpu, 1, &input, &mut got);
            assert!(got == want, "{resize:?}");
        }
    }
}

#[test]
fn bilinear_matches_its_twin_exactly() {
    let cpus = cpus();
    for (resize, number) in
        shapes().zip([Number::F32, Number::I8, Number::U8, Number::I16].into_iter().cycle())
    {
        let quantized = Quantized::plain(number);
        let count = BATCH * resize.y.input * resize.x.input * resize.channels;
        let mut values = vec![0.0; count];
        let mut input = Random(3).ints::<f32>(count);
        if number == Number::F32 {
            input = Random(3).floats(count);
        }
        let input = &cast_slice(&input)[..count * number.width()];
        quantized.decode(cpus[0].isa, input, &mut values);
        let want = resized(resize, &values, |at, y, x| {
            let (rows, down) = resize.y.between(y);
            let ([left, right], across) = resize.x.between(x);
            let [top, bottom] = rows.map(|row| at(row, left) + (at(row, right) - at(row, left)) * across);
            let value = top + (bottom - top) * down;
            if number == Number::F32 { value } else { (value + 1.0 / 2048.0).round_ties_even() }
        });
        for cpu in &cpus {
            let mut stored = vec![0u32; want.len()];
            let mut got = vec![0.0; want.len()];
            let len = want.len() * number.width();
            let mut scratch = vec![f32::NAN; resize.scratch() * cpu.threads()];
            resize.bilinear(cpu, number, input, &mut cast_slice_mut(&mut stored)[..len], &mut scratch);
            quantized.decode(cpu.isa, &cast_slice(&stored)[..len], &mut got);
            assert_close(&got, &want, 0.0, (resize, number, cpu.isa));
        }
    }
}

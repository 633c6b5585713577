use half::f16;

use super::Simd;
use crate::post::Requantize;
use crate::{Isa, dispatch};

#[inline(always)]
fn short_slices<S: Simd>(s: S) {
    let values: Vec<i8> = (0..20).map(|index| index * 6 - 70).collect();
    for len in 0..values.len() {
        let source = &values[..len];
        let kept = len.min(S::LANES);
        let floats: Vec<f32> = source.iter().map(|&x| x.into()).collect();
        let halves: Vec<f16> = source.iter().map(|&x| x.into()).collect();
        let words: Vec<i16> = source.iter().map(|&x| x.into()).collect();
        let total: f32 = floats[..kept].iter().sum();
        assert_eq!([s.sum(s.load(&floats)), s.sum(s.load_f16(&halves))], [total; 2]);
        assert_eq!(s.sum(s.to_float(s.load_i16(&words))), total);
        let mut narrowed = [f16::ONE; 20];
        s.store_f16(s.load(&floats), &mut narrowed[..len]);
        assert!(narrowed[..kept] == halves[..kept] && narrowed[kept..].iter().all(|&x| x == f16::ONE));
        let negative = source[..kept].iter().filter(|&&x| x < 0).count();
        assert_eq!(s.mask_bits(s.less(s.load(&floats), s.splat(0.0))), (1 << negative) - 1);

        let mut bytes = [1; 20];
        let mut narrow = [1; 20];
        let mut wide = [1.0; 20];
        s.store_bytes(s.load_i8(source), &mut bytes[..len]);
        s.store_i16(s.load_u8(&bytes[..len]), &mut narrow[..len]);
        s.store(s.load(&floats), &mut wide[..len]);
        for (index, &value) in values.iter().enumerate() {
            let want = if index < kept { value } else { 1 };
            assert_eq!(
                (bytes[index], narrow[index], wide[index]),
                (want as u8, (want as u8).into(), want.into())
            );
        }
    }
}

#[test]
fn loads_and_stores_keep_within_short_slices() {
    Isa::available().for_each(|isa| dispatch!(isa, |s| short_slices(s)));
}

#[test]
fn rounded_pairs_follow_the_scalar_rule() {
    let steps = [[0.5, 1.5, -2.5, 1e30], [-1e30, 99.6, -40000.0, f32::INFINITY]];
    for isa in Isa::available() {
        for rule in [Requantize::new(-3, -128, 127), Requantize::new(131, 0, 255), Requantize::new(7, 7, 90)]
        {
            let mut first = [0; 4];
            let mut second = [0; 4];
            dispatch!(isa, |s| s.store_rounded(
                rule,
                [s.load(&steps[0]), s.load(&steps[1])],
                [&mut first, &mut second]
            ));
            assert_eq!([first, second], steps.map(|half| half.map(|x| rule.scalar(x) as u8)));
        }
    }
}

#[test]
fn rounding_ties_go_to_even_and_clamps_keep_nan() {
    for isa in Isa::available() {
        let mut rounded = [0; 4];
        let mut clamped = [0.0; 3];
        dispatch!(isa, |s| {
            s.store_i32(s.round_to_int(s.load(&[0.5, 1.5, -2.5, -2.6])), &mut rounded);
            s.store(s.clamp(s.load(&[f32::NAN, -3.0, 9.0]), 0.0, 6.0), &mut clamped);
        });
        assert_eq!(rounded, [0, 2, -2, -3]);
        assert!(clamped[0].is_nan() && clamped[1..] == [0.0, 6.0]);
    }
}

mod boxes;

use flintlite_tests::prelude::*;
use flintlite_tests::settings;

pub fn cases() -> Vec<Case> {
    [spectra(), audio(), boxes::cases(), random(), rotations()].into_iter().flatten().collect()
}

fn custom(name: &str, code: &str, entries: &[(&str, f32)]) -> Case {
    Case::op(name, code, ()).custom_options(&settings(entries))
}

fn spectra() -> Vec<Case> {
    let complex = Tensor::of::<[f32; 2]>;
    let rfft = |name, lengths: [i32; 2]| {
        let input = f32s(&[2, 3], &[1., 2., 3., 4., 5., 6.]);
        Case::op(name, Builtin::Rfft2d, ()).input(input).input(i32s(&[2], &lengths))
    };
    let padded = [[21., 0.], [-4., -7.], [7., 0.], [-9., 0.], [0., 3.], [-3., 0.]];
    let mut cases = vec![
        rfft("pads", [2, 4]).gives(complex(&[2, 3], &padded)),
        rfft("crops", [1, 2]).gives(complex(&[1, 2], &[[3., 0.], [-1., 0.]])),
        rfft("one column", [2, 1]).gives(complex(&[2, 1], &[[5., 0.], [-3., 0.]])),
        rfft("an odd length", [2, 3]).gives(complex(&[0], &[])).refused("[2, 3] must be powers of two"),
        Case::op("an empty input", Builtin::Rfft2d, ())
            .input(f32s(&[1, 0], &[]))
            .constant(i32s(&[2], &[1, 2]))
            .gives(complex(&[1, 2], &[[0.; 2]; 2])),
    ];
    for (code, part) in [(Builtin::Real, 3f32), (Builtin::Imag, -4.), (Builtin::ComplexAbs, 5.)] {
        let case = |name| Case::op(name, code, ());
        cases.extend([
            case("complex64").input(complex(&[1], &[[3., -4.]])).gives(f32s(&[1], &[part])),
            case("complex128")
                .input(Tensor::of(&[], &[[3f64, -4.]]))
                .gives(Tensor::of(&[], &[f64::from(part)])),
            case("floats").input(f32s(&[], &[1.])).gives(f32s(&[], &[1.])).refused("no kernel takes float32"),
        ]);
    }
    cases
}

fn audio() -> Vec<Case> {
    let spectrogram = |name, stride, squared| {
        let entries = [("window_size", 4.), ("stride", stride), ("magnitude_squared", squared)];
        custom(name, "AudioSpectrogram", &entries).input(f32s(&[5, 1], &[9., 2., 1., 2., 0.]))
    };
    // One filter, whose peak is at half of the mel scale's 2100 Hz: 700 Hz.
    let mfcc = |name, coefficients, rate| {
        let entries = [
            ("upper_frequency_limit", 2100.),
            ("filterbank_channel_count", 1.),
            ("dct_coefficient_count", coefficients),
        ];
        custom(name, "Mfcc", &entries).input(f32s(&[1, 1, 4], &[7., 9., 0., 5.])).input(i32s(&[], &[rate]))
    };
    let coefficient = |value| f32s(&[1, 1, 1], &[value]);
    vec![
        spectrogram("powers", 1., 1.).gives(f32s(&[1, 2, 3], &[9., 1., 1., 6.25, 4.25, 2.25])),
        spectrogram("magnitudes", 2., 0.)
            .gives(f32s(&[1, 1, 3], &[3., 1., 1.]))
            .then(&[noise(&[3, 2], 0)], &[f32s(&[2, 0, 3], &[])]),
        spectrogram("no stride", 0., 0.).gives(f32s(&[0], &[])).refused("stride is 0"),
        mfcc("one band", 1., 4200).gives(coefficient(2f32.sqrt() * 3f32.ln())),
        mfcc("a limit past the last bin", 1., 100).gives(coefficient(0.)),
        mfcc("no rate", 1., 0).gives(coefficient(0.)).refused("the sample rate is 0"),
        mfcc("too few bands", 2., 4200).gives(coefficient(0.)).refused("filterbank_channel_count is 1"),
    ]
}

/// The values are LiteRT's.
fn random() -> Vec<Case> {
    let seeded = |name, code| Case::op(name, code, options::Random { seed: 1, seed2: 2 });
    let sized = |name, code, len| seeded(name, code).input(i32s(&[1], &[len]));
    let two = i32s(&[1], &[2]);
    let none = f32s(&[0], &[]);
    let logits = f32s(&[1, 4], &[0., f32::NEG_INFINITY, 0.5, 1.]);
    let multinomial =
        |name, draws| seeded(name, Builtin::Multinomial).input(logits.clone()).input(i32s(&[], &[draws]));
    vec![
        sized("the stream goes on", Builtin::RandomUniform, 1)
            .gives(f32s(&[1], &[0.40639675]))
            .then(&[two], &[f32s(&[2], &[0.4121536, 0.03663087])]),
        sized("a negative size", Builtin::RandomUniform, -1).gives(none.clone()).refused("negative length"),
        sized("an odd size", Builtin::RandomStandardNormal, 3)
            .gives(f32s(&[3], &[-1.0467793, 0.8397046, 1.2358364])),
        sized("integers", Builtin::RandomStandardNormal, 1).gives(i32s(&[0], &[])).refused("no kernel"),
        multinomial("two calls", 8)
            .gives(i32s(&[1, 8], &[2, 2, 2, 2, 3, 3, 3, 3]))
            .then(&[logits.clone(), i32s(&[], &[8])], &[i32s(&[1, 8], &[2, 2, 2, 2, 3, 0, 3, 0])]),
        multinomial("a negative count", -1).gives(i32s(&[0], &[])).refused("negative length"),
    ]
}

fn rotations() -> Vec<Case> {
    let rotation = |name, size| {
        custom(name, "aeq.hadamard_rotation", &[("hadamard_size", size)])
            .input(f32s(&[1, 4], &[1., 2., 3., 4.]))
    };
    vec![
        rotation("four", 4.).gives(f32s(&[1, 4], &[5., -1., -2., 0.])),
        rotation("too long", 8.).gives(f32s(&[0], &[])).refused("hadamard_size is 8"),
    ]
}

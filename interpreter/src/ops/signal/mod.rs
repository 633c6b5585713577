//! Spectra, box selection and random numbers.

mod audio;
mod complex;
mod detection;
mod fourier;
mod queue;
mod random;
mod rotation;
mod settings;
mod suppression;

#[cfg(feature = "micro")]
pub(super) use fourier::Table;
#[cfg(any(feature = "mediapipe", feature = "micro", feature = "text"))]
pub(super) use settings::Settings;
#[cfg(feature = "flex")]
pub(super) use suppression::{Rule, Selector};

use super::prelude::*;

const COMPLEX: &str = "complex64, complex128";

pub(super) const OPS: &[Op] = &[
    Op::builtin(Builtin::Rfft2d, boxed::<fourier::Rfft2d>, 2..=2, "float32"),
    Op::builtin(Builtin::Real, boxed::<complex::Part>, 1..=1, COMPLEX),
    Op::builtin(Builtin::Imag, boxed::<complex::Part>, 1..=1, COMPLEX),
    Op::builtin(Builtin::ComplexAbs, boxed::<complex::Part>, 1..=1, COMPLEX),
    Op::custom("AudioSpectrogram", boxed::<audio::Spectrogram>, 1..=1, "float32"),
    Op::custom("Mfcc", boxed::<audio::Mfcc>, 2..=2, "float32"),
    Op::custom("aeq.hadamard_rotation", boxed::<rotation::Hadamard>, 1..=1, "float32"),
    Op::builtin(Builtin::NonMaxSuppressionV4, boxed::<suppression::Suppression>, 5..=5, "float32")
        .outputs(2..=2),
    Op::builtin(Builtin::NonMaxSuppressionV5, boxed::<suppression::Suppression>, 6..=6, "float32")
        .outputs(3..=3),
    Op::custom("TFLite_Detection_PostProcess", boxed::<detection::Detection>, 3..=3, "float32, uint8")
        .outputs(4..=4),
    Op::builtin(Builtin::RandomUniform, boxed::<random::Random>, 1..=1, "float32").stateful(),
    Op::builtin(Builtin::RandomStandardNormal, boxed::<random::Random>, 1..=1, "float32").stateful(),
    Op::builtin(Builtin::Multinomial, boxed::<random::Multinomial>, 2..=2, "float32 to int32, int64")
        .stateful(),
];

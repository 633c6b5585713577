//! RFFT and IRFFT of any length, and Complex.

use std::f32::consts::{FRAC_PI_2, TAU};

use Builtin::*;

use super::shapes::stated_shape;
use crate::ir::TensorId;
use crate::op::Builder;
use crate::ops::elementwise::broadcast_shape;
use crate::ops::layout::View;
use crate::ops::prelude::*;

pub(super) const OPS: &[OpKey] = &[
    OpKey::Builtin(Add),
    OpKey::Builtin(BatchMatmul),
    OpKey::Builtin(Bitcast),
    OpKey::Builtin(BroadcastTo),
    OpKey::Builtin(Cast),
    OpKey::Builtin(Concatenation),
    OpKey::Builtin(Cos),
    OpKey::Builtin(FloorMod),
    OpKey::Builtin(Imag),
    OpKey::Builtin(Mul),
    OpKey::Builtin(Pack),
    OpKey::Builtin(Range),
    OpKey::Builtin(Real),
    OpKey::Builtin(Reshape),
    OpKey::Builtin(Rfft2d),
    OpKey::Builtin(Sub),
    OpKey::Internal("STRIDED_COPY"),
];

/// Of a transform that is no power of two. Its matrix then takes 64 MB.
const MOST_UNEVEN_LENGTH: usize = 4096;

pub(super) fn complex(builder: &mut Builder) -> Result<TensorId> {
    let dtype = if builder.output.dtype == DataType::Complex128 { DataType::F64 } else { DataType::F32 };
    builder.check_inputs(dtype)?;
    let shape = broadcast_shape(&[&builder.shape(0), &builder.shape(1)])?;
    let lengths = builder.list(&shape)?;
    let real = builder.then(BroadcastTo, &[0, lengths], ())?;
    let imaginary = builder.then(BroadcastTo, &[1, lengths], ())?;
    let options = options::Pack { values_count: 2, axis: shape.rank() as i32 };
    let pairs = builder.then(Pack, &[real, imaginary], options)?;
    let like =
        TensorInfo::new(if dtype == DataType::F64 { DataType::Complex128 } else { DataType::Complex64 }, &[]);
    builder.apply(Bitcast, &[pairs], (), &like)
}

pub(super) fn forward(builder: &mut Builder) -> Result<TensorId> {
    let length = stated_length(builder)?;
    let signals = rows(builder, DataType::F32, length)?;
    let spectra = transform(builder, signals, length)?;
    with_batch_axes(builder, spectra)
}

/// The Hartley transform is its own inverse, and is the Fourier transform's real part less its imaginary one.
pub(super) fn inverse(builder: &mut Builder) -> Result<TensorId> {
    let length = stated_length(builder)?;
    let spectra = rows(builder, DataType::Complex64, length / 2 + 1)?;
    let hartley = to_hartley(builder, spectra, length)?;
    let spectra = transform(builder, hartley, length)?;
    let signals = to_hartley(builder, spectra, length)?;
    let scale = builder.constant(&[], &[1.0 / length as f32])?;
    let signals = builder.then(Mul, &[signals, scale], ())?;
    with_batch_axes(builder, signals)
}

fn stated_length(builder: &Builder) -> Result<usize> {
    let [length] = stated_shape(builder, 1)?.dims("the transform")?;
    let fits = length.is_power_of_two() || (1..=MOST_UNEVEN_LENGTH).contains(&length);
    ensure!(
        fits,
        Unsupported,
        "the length {length} is neither a power of two nor from 1 to {MOST_UNEVEN_LENGTH}"
    );
    Ok(length)
}

/// The first `width` values along the input's last axis, as a matrix.
fn rows(builder: &mut Builder, dtype: DataType, width: usize) -> Result<TensorId> {
    let TensorInfo { dtype: given, shape, .. } = builder.tensors[0].clone();
    ensure!(given == dtype, Unsupported, "input 0 has type {given}, but must be {dtype}");
    let last = shape.axis(-1)?;
    ensure!(shape[last] >= width, "the input has shape {shape}, but its last axis needs {width} values");
    builder.view(0, View::dense(&shape).sliced(last, 0, width, 1), &[shape.span(..last), width])
}

fn with_batch_axes(builder: &mut Builder, rows: TensorId) -> Result<TensorId> {
    let input = builder.shape(0);
    builder.reshape(rows, &[&input[..input.rank() - 1], &[builder.shape(rows)[1]]].concat())
}

/// The lower half of each row's spectrum.
fn transform(builder: &mut Builder, signals: TensorId, length: usize) -> Result<TensorId> {
    let count = builder.shape(signals)[0];
    let bins = length / 2 + 1;
    let complex = TensorInfo::new(DataType::Complex64, &[]);
    if length.is_power_of_two() {
        let matrices = builder.reshape(signals, &[count, 1, length])?;
        let lengths = builder.list(&[1, length])?;
        let spectra = builder.apply(Rfft2d, &[matrices, lengths], (), &complex)?;
        return builder.reshape(spectra, &[count, bins]);
    }
    let matrix = fourier_matrix(builder, length, bins)?;
    let products = builder.then(BatchMatmul, &[signals, matrix], ())?;
    let pairs = builder.reshape(products, &[count, bins, 2])?;
    builder.apply(Bitcast, &[pairs], (), &complex)
}

/// Each bin's two columns. Nodes compute it, so that it is folded within the memory limit.
fn fourier_matrix(builder: &mut Builder, length: usize, bins: usize) -> Result<TensorId> {
    let zero = builder.constant(&[], &[0])?;
    let one = builder.constant(&[], &[1])?;
    let period = builder.constant(&[], &[length as i32])?;
    let bin_count = builder.constant(&[], &[bins as i32])?;
    let times = builder.then(Range, &[zero, period, one], ())?;
    let times = builder.reshape(times, &[length, 1, 1])?;
    let frequencies = builder.then(Range, &[zero, bin_count, one], ())?;
    let frequencies = builder.reshape(frequencies, &[bins, 1])?;
    let steps = builder.then(Mul, &[times, frequencies], ())?;
    let steps = builder.then(FloorMod, &[steps, period], ())?;
    let steps = builder.converted(steps, &TensorInfo::new(DataType::F32, &[]))?;
    let step = builder.constant(&[], &[TAU / length as f32])?;
    let angles = builder.then(Mul, &[steps, step], ())?;
    let phases = builder.constant(&[2], &[0.0, FRAC_PI_2])?;
    let angles = builder.then(Add, &[angles, phases], ())?;
    let waves = builder.then(Cos, &[angles], ())?;
    builder.reshape(waves, &[length, 2 * bins])
}

/// Whole Hartley spectra, from the lower halves of Fourier ones.
fn to_hartley(builder: &mut Builder, spectra: TensorId, length: usize) -> Result<TensorId> {
    let shape = builder.shape(spectra);
    let floats = TensorInfo::new(DataType::F32, &[]);
    let real = builder.apply(Real, &[spectra], (), &floats)?;
    let imaginary = builder.apply(Imag, &[spectra], (), &floats)?;
    let lower = builder.then(Sub, &[real, imaginary], ())?;
    let upper = builder.then(Add, &[real, imaginary], ())?;
    // The first bin, and the middle one of an even length, have no mirror image and count as real.
    let mirrored = (length - 1) / 2;
    let middle = usize::from(length.is_multiple_of(2));
    let runs = [
        (real, 0, 1, 1),
        (lower, 1, mirrored, 1),
        (real, length / 2, middle, 1),
        (upper, mirrored, mirrored, -1),
    ];
    let mut parts = Vec::new();
    for (source, first, len, stride) in runs.into_iter().filter(|&(_, _, len, _)| len > 0) {
        parts.push(builder.view(
            source,
            View::dense(&shape).sliced(1, first, len, stride),
            &[shape[0], len],
        )?);
    }
    builder.then(Concatenation, &parts, options::Concatenation { axis: 1, ..Default::default() })
}

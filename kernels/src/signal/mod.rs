//! Spectra, boxes, hashes and random numbers.

pub mod boxes;
pub mod fft;
mod fingerprint;
mod hadamard;
pub mod mel;
mod philox;
#[cfg(test)]
mod tests;
mod threefry;

pub use fingerprint::fingerprint;
pub use hadamard::hadamard;
pub use philox::Philox;
pub use threefry::threefry;

use crate::{Cpu, dispatch};

/// The real parts of complex numbers, or if `part` is 1, the imaginary ones.
pub fn parts(values: &[[f32; 2]], part: usize, out: &mut [f32]) {
    out.iter_mut().zip(values).for_each(|(out, &[re, im])| *out = if part == 0 { re } else { im });
}

/// The absolute values of complex numbers. Their squares cannot overflow, being `f64`s.
pub fn magnitudes(cpu: &Cpu, values: &[[f32; 2]], out: &mut [f32]) {
    let isa = cpu.isa;
    cpu.split(out, 64, 128, |first, part| {
        dispatch!(isa, |_s| {
            for (out, &[re, im]) in part.iter_mut().zip(&values[first * 64..]) {
                let re = f64::from(re);
                let im = f64::from(im);
                *out = (re * re + im * im).sqrt() as f32;
            }
        })
    });
}

//! How closely one tensor's values follow another's.

use std::fmt;

use crate::array::{Array, Number, is_integer, range};
use crate::model::Port;

/// Sums over any number of runs.
#[derive(Clone, Default)]
pub struct Agreement {
    reference_energy: f64,
    actual_energy: f64,
    product: f64,
    noise: f64,
    count: usize,
    /// `None` unless one side is quantized.
    saturated: Option<usize>,
}

/// An array, as a value of its port.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub port: &'a Port,
    pub array: &'a Array,
}

impl Agreement {
    /// Both have the same number of elements.
    pub fn add(&mut self, reference: Side, actual: Side) {
        for (wanted, got) in reference.reals().zip(actual.reals()) {
            self.count += 1;
            // A NaN or an infinity on both sides is no error, and would hide the rest.
            if !wanted.is_finite() && (wanted == got || wanted.is_nan() && got.is_nan()) {
                continue;
            }
            self.reference_energy += wanted * wanted;
            self.actual_energy += got * got;
            self.product += wanted * got;
            self.noise += (wanted - got) * (wanted - got);
        }
        if let Some(count) = actual.saturated(reference).or_else(|| reference.saturated(actual)) {
            *self.saturated.get_or_insert(0) += count;
        }
    }

    /// The signal-to-noise ratio in decibels: infinite for equal values.
    pub fn snr(&self) -> f64 {
        match self.noise {
            0.0 => f64::INFINITY,
            noise if noise.is_finite() => 10.0 * (self.reference_energy / noise).log10(),
            _ => f64::NEG_INFINITY,
        }
    }

    pub fn cosine(&self) -> f64 {
        match (self.reference_energy * self.actual_energy).sqrt() {
            _ if self.noise == 0.0 => 1.0,
            0.0 => 0.0,
            lengths => (self.product / lengths).clamp(-1.0, 1.0),
        }
    }

    /// The share of quantized values that are at an end of their range while the other side's lie beyond it.
    pub fn saturated(&self) -> Option<f64> {
        self.saturated.map(|count| count as f64 / self.count.max(1) as f64)
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "SNR {:.1} dB, cosine {:.5}", self.snr(), self.cosine())?;
        self.saturated().map_or(Ok(()), |share| write!(f, ", {:.1}% saturated", 100.0 * share))
    }
}

impl Side<'_> {
    fn reals(&self) -> impl Iterator<Item = f64> {
        self.array.values(self.port).map(Number::real)
    }

    fn saturated(&self, other: Side) -> Option<usize> {
        let scales = self.port.scales.as_ref().filter(|_| is_integer(self.array.dtype))?;
        let (low, high) = range(self.array.dtype);
        let is_cut = |&((step, (scale, zero)), other): &((Number, (f64, f64)), f64)| {
            let wanted = (other / scale).round() + zero;
            step == Number::Int(low) && wanted < low as f64
                || step == Number::Int(high) && wanted > high as f64
        };
        Some(
            self.array
                .numbers()
                .zip(scales.each(&self.array.shape))
                .zip(other.reals())
                .filter(is_cut)
                .count(),
        )
    }
}

//! Mel-frequency cepstral coefficients.

use std::f64::consts::PI;

/// Where a bin lies among the edges of triangular filters: 0 at the lower limit, and `n` at the
/// peak of the filter numbered `n` from 1. Negative for a bin that no filter takes.
pub type Position = f64;

fn mel(hertz: f64) -> f64 {
    1127.0 * (hertz / 700.0).ln_1p()
}

/// Places two or more bins, which span half of `rate`, among `bands` filters between two limits.
/// As in LiteRT, gives `false` if the upper limit is past the last bin.
pub fn fill_positions(positions: &mut [Position], rate: f64, [low, high]: [f64; 2], bands: usize) -> bool {
    let width = 0.5 * rate / (positions.len() - 1) as f64;
    let taken = (1.5 + low / width) as usize..=(high / width) as usize;
    let spacing = (mel(high) - mel(low)) / (bands + 1) as f64;
    for (bin, position) in positions.iter_mut().enumerate() {
        *position = if taken.contains(&bin) { (mel(bin as f64 * width) - mel(low)) / spacing } else { -1.0 };
    }
    *taken.end() < positions.len()
}

/// Fills the first rows of the DCT-II matrix for `bands` values.
pub fn fill_cosines(cosines: &mut [f64], bands: usize) {
    let scale = (2.0 / bands as f64).sqrt();
    let step = PI / bands as f64;
    for (index, cosine) in cosines.iter_mut().enumerate() {
        *cosine = scale * ((index / bands) as f64 * step * ((index % bands) as f64 + 0.5)).cos();
    }
}

/// The coefficients of one power spectrum. `edges` is scratch for two more values than bands.
pub fn cepstrum(powers: &[f32], positions: &[Position], cosines: &[f64], edges: &mut [f64], out: &mut [f32]) {
    let bands = edges.len() - 2;
    edges.fill(0.0);
    for (&power, &position) in powers.iter().zip(positions).filter(|bin| *bin.1 >= 0.0) {
        let magnitude = f64::from(power).sqrt();
        let below = (position as usize).min(bands);
        let upper = magnitude * (position - below as f64);
        edges[below] += magnitude - upper;
        edges[below + 1] += upper;
    }
    let energies = &mut edges[1..=bands];
    energies.iter_mut().for_each(|energy| *energy = energy.clamp(1e-12, f64::INFINITY).ln());
    for (out, cosines) in out.iter_mut().zip(cosines.chunks_exact(bands)) {
        *out = cosines.iter().zip(&*energies).map(|(cosine, energy)| cosine * energy).sum::<f64>() as f32;
    }
}

//! Helpers for sweeping kernels against their plain twins.

use crate::window::{Axis, Window};
use crate::{Cpu, Isa};

/// A CPU for each available level on one thread, then the best on three.
pub fn cpus() -> Vec<Cpu> {
    let threaded = Isa::available().last().map(|isa| Cpu::new(isa, 3));
    Isa::available().map(|isa| Cpu::new(isa, 1)).chain(threaded).collect()
}

/// A seeded generator (SplitMix64).
#[derive(Default)]
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A number from `low` to `high`, both included.
    pub fn between(&mut self, low: usize, high: usize) -> usize {
        low + (self.bits() % (high - low + 1) as u64) as usize
    }

    /// Floats from -1 to 1.
    pub fn floats(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| (self.bits() >> 40) as f32 / (1 << 23) as f32 - 1.0).collect()
    }

    /// Integers over the whole range of their type.
    pub fn ints<T: bytemuck::Pod>(&mut self, count: usize) -> Vec<T> {
        (0..count)
            .map(|_| bytemuck::pod_read_unaligned(&self.bits().to_le_bytes()[..size_of::<T>()]))
            .collect()
    }
}

/// Seeded windows, round every tile edge. Half are 3x3 or 5x5, and some lie wholly on padding.
pub fn windows(count: usize) -> impl Iterator<Item = Window> {
    let mut random = Random(count as u64);
    (0..count).map(move |index| {
        let square = [Some(3), None, Some(5), None][index % 4];
        let mut axis = |longest: usize| {
            let taps = square.unwrap_or_else(|| random.between(1, 8));
            let stride = [1, 1, 1, 2, 2, 3][random.between(0, 5)];
            let dilation = [1, 1, 1, 1, 2, 3][random.between(0, 5)];
            let input = random.between(1, longest);
            let reach = (taps - 1) * dilation + 1;
            let before = random.between(0, reach);
            let after = random.between(0, reach);
            let output = (before + input + after).saturating_sub(reach) / stride + 1;
            Axis { input, output, taps, stride, dilation, before }
        };
        let (y, x) = match index % 20 {
            1 => (axis(70), Axis::pointwise(1)),
            3 => (Axis::pointwise(1), axis(150)),
            _ => (axis(6), axis(36)),
        };
        Window { batch: random.between(1, 2), y, x, channels: random.between(1, 35) }
    })
}

/// Panics unless each value is within `tolerance` of its twin, relative to the largest twin or 1.
#[track_caller]
pub fn assert_close(got: &[f32], want: &[f32], tolerance: f32, case: impl std::fmt::Debug) {
    assert_eq!(got.len(), want.len(), "{case:?}");
    let allowed = tolerance * want.iter().filter(|x| x.is_finite()).fold(1.0, |most, x| x.abs().max(most));
    for (index, (a, b)) in got.iter().zip(want).enumerate() {
        let close = a == b || (a - b).abs() <= allowed || (a.is_nan() && b.is_nan());
        assert!(close, "{case:?}: element {index} is {a}, not {b}");
    }
}

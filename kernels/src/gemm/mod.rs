//! Matrix products and convolutions: rows of activations times columns of weights.
//!
//! Every operand is brought to 32-bit words that hold one float, two `f16`s or `i16`s or four bytes, so one
//! tile loop serves all arithmetic. A [`Product`] cuts its output into blocks of rows. It stages a
//! block's input where that needs padding or converting, and finds each window in it by an offset:
//! no im2col copy is made. Weights are packed into panels of `[depth][a few vectors]`, or for very
//! few rows are read as the file has them.

#![allow(clippy::needless_range_loop, reason = "constant indices keep arrays in registers")]

pub(crate) mod block;
mod convert;
mod dot;
mod dynamic;
pub(crate) mod epilogue;
mod gemv;
mod grid;
mod grouped;
pub(crate) mod mac;
pub(crate) mod microkernel;
pub(crate) mod nibbles;
pub(crate) mod outlet;
pub(crate) mod pack;
mod panels;
mod product;
mod run;
mod stage;
mod sums;
mod sweep;
#[cfg(test)]
mod tests;
pub(crate) mod tile;
mod tiny;
pub mod transposed;
pub mod wide;
mod winograd;

pub use product::{Product, WHOLE_BYTES};
pub use tiny::TinyProducts;

use crate::post::{Clamp, Curve, Requantize};
use crate::window::{Axis, Window};
use crate::{Number, Quantized};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// With integer weights, they are quantized to 8 bits by each row's or image's own range.
    Floats,
    /// For sums in `f16` too, on a CPU that [has them](crate::Isa::has_f16_arithmetic). The weights are floats.
    Halves,
    /// [Unscaled](Quantized::unscaled), as weights are: the [`Epilogue`] has the scales.
    Bytes(Quantized),
    /// `i16`s whose zero point is 0.
    Shorts,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WeightFormat {
    F32,
    F16,
    /// Signed bytes that stand for floats, by [`Weights::scales`]. They are stored by column.
    ScaledBytes,
    /// With float input, they must be `i8`s whose zero point is 0.
    Bytes(Quantized),
    /// Signed 4-bit values, for float input, a pointwise window and a depth that 32 divides.
    Nibbles {
        /// The weights that share one of [`Weights::blocks`]: a multiple of 32 that divides the depth.
        block: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    /// `[columns][depth]`.
    ByColumn,
    /// `[columns / n][n][depth]` in memory, taken as `[n][columns / n][depth]`.
    Interleaved(usize),
    /// `[depth][columns]`, for [`WeightFormat::F32`].
    ByDepth,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    Floats(Clamp),
    /// Of [`Input::Halves`].
    Halves(Clamp),
    Bytes(Requantize),
    Shorts(Requantize),
    /// The unscaled `i32` sums of byte input.
    Sums,
}

/// What a [`Product`] computes. The output is `[pixels][columns]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Problem {
    pub window: Window,
    /// It divides both the channels and the columns.
    pub groups: usize,
    pub columns: usize,
    pub input: Input,
    pub format: WeightFormat,
    pub order: Order,
    pub output: Output,
    /// The weights never change, so a packed copy of them can be kept.
    pub constant: bool,
    /// They are among so many others that a copy is kept only where it gains most.
    pub frugal: bool,
    /// Reading weights takes most of their graph's time, so for few rows a copy of any size is kept.
    pub weight_bound: bool,
}

impl Problem {
    /// A plain product of floats.
    pub fn new(rows: usize, depth: usize, columns: usize) -> Self {
        Self {
            window: Window { batch: 1, y: Axis::pointwise(1), x: Axis::pointwise(rows), channels: depth },
            groups: 1,
            columns,
            input: Input::Floats,
            format: WeightFormat::F32,
            order: Order::ByColumn,
            output: Output::Floats(Clamp::NONE),
            constant: false,
            frugal: false,
            weight_bound: false,
        }
    }

    /// The weights of one column.
    pub fn depth(&self) -> usize {
        self.window.taps().saturating_mul(self.window.channels / self.groups)
    }

    pub fn multiply_adds(&self) -> u64 {
        (self.window.pixels() as u64).saturating_mul(self.depth() as u64).saturating_mul(self.columns as u64)
    }

    /// Whether float input is quantized while running.
    pub fn is_dynamic(&self) -> bool {
        self.input == Input::Floats
            && matches!(self.format, WeightFormat::Bytes(_) | WeightFormat::Nibbles { .. })
    }

    /// Whether integer sums may pass 32 bits, and so are gathered in floats.
    pub fn is_wide(&self) -> bool {
        self.input == Input::Shorts || matches!(self.output, Output::Shorts(_))
    }
}

impl Input {
    fn bytes(self) -> usize {
        match self {
            Self::Floats => 4,
            Self::Bytes(_) => 1,
            Self::Halves | Self::Shorts => 2,
        }
    }
}

impl WeightFormat {
    /// Whether its arithmetic is in floats.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16 | Self::ScaledBytes)
    }

    pub fn is_nibbles(self) -> bool {
        matches!(self, Self::Nibbles { .. })
    }

    /// How its integers are stored, once each has a byte.
    fn integers(self) -> Quantized {
        if let Self::Bytes(quantized) = self { quantized } else { Quantized::plain(Number::I8) }
    }

    /// The bytes of `count` weights.
    fn bytes_for(self, count: usize) -> usize {
        match self {
            Self::F32 => count * 4,
            Self::F16 => count * 2,
            Self::ScaledBytes | Self::Bytes(_) => count,
            Self::Nibbles { .. } => count / 2,
        }
    }
}

impl Output {
    pub fn bytes(self) -> usize {
        match self {
            Self::Floats(_) | Self::Sums => 4,
            Self::Bytes(_) => 1,
            Self::Halves(_) | Self::Shorts(_) => 2,
        }
    }
}

/// The scales of [`WeightFormat::Nibbles`].
#[derive(Clone, Copy, Default)]
pub enum BlockScales<'a> {
    #[default]
    None,
    F16(&'a [half::f16]),
    F32(&'a [f32]),
}

#[derive(Clone, Copy, Default)]
pub struct Weights<'a> {
    /// Aligned for their format.
    pub bytes: &'a [u8],
    pub blocks: BlockScales<'a>,
    /// Of [`WeightFormat::ScaledBytes`]: one for each column, or one for all.
    pub scales: &'a [f32],
    /// What [`Product::pack`] made of them.
    pub packed: &'a [u32],
    /// What [`Product::sum_columns`] made of them.
    pub sums: &'a [u32],
}

/// Floats that are added to a float result after its clamp.
#[derive(Clone, Copy)]
pub struct Addend<'a> {
    /// `[pixels][width]` of the output's type, or `None` for what the output holds.
    pub values: Option<&'a [u8]>,
    /// The columns past it get nothing.
    pub width: usize,
    pub clamp: Clamp,
}

/// What becomes of the sums.
#[derive(Clone, Copy, Default)]
pub struct Epilogue<'a> {
    /// One for each column, or none. With byte input that is not wide they are `i32`s, else floats.
    /// With integer input they are added before scaling.
    pub bias: &'a [u32],
    /// For integer weights: one for each column or one for all, times `factor`.
    pub scales: &'a [f32],
    pub factor: f32,
    pub addend: Option<Addend<'a>>,
    /// For float weights.
    pub curve: Curve<'a>,
}

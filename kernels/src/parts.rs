//! The parts that a build can leave out.
//!
//! `FLINTLITE_KERNELS`, at compile time, lists the parts to keep, with commas between them. Unset, it keeps
//! all. A plan asks for every part that the same layer could need at any input shape, thread count or CPU.
//! So after planning some models, [`parts_used`] is the list for a build that runs them anywhere.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

macro_rules! parts {
    ($($(#[$doc:meta])* $part:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Part {
            $($(#[$doc])* $part,)*
        }

        const NAMES: &[&str] = &[$($name),*];
    };
}

parts! {
    GemmF32 "gemm-f32",
    GemmF16 "gemm-f16",
    /// Byte weights that are widened to floats.
    GemmWeightOnly "gemm-weight-only",
    /// Signed weights whose zero point is 0.
    GemmInt8 "gemm-int8",
    /// Unsigned weights, or any with a zero point.
    GemmUint8 "gemm-uint8",
    /// Byte weights with 16-bit input or output.
    GemmInt16 "gemm-int16",
    GemmInt4 "gemm-int4",
    /// Quantizing float input while running.
    GemmDynamic "gemm-dynamic",
    /// Floats or bare sums from integer weights.
    GemmDequantize "gemm-dequantize",
    /// Groups of one channel, as a depthwise layer.
    GemmDepthwise "gemm-depthwise",
    WinogradF32 "winograd-f32",
    WinogradInt8 "winograd-int8",
    DepthwiseF32 "depthwise-f32",
    DepthwiseInt8 "depthwise-int8",
    DepthwiseUint8 "depthwise-uint8",
    DepthwiseInt16 "depthwise-int16",
    /// Float tiles for 3 and 5 taps, which widened integers use too.
    DepthwiseTiles "depthwise-tiles",
    /// The 8-bit sliding windows of each size.
    Depthwise3x3 "depthwise-3x3",
    Depthwise5x5 "depthwise-5x5",
    /// Layers, pools and sums in `f16`, where a model or its user allows that.
    HalfArithmetic "f16-arithmetic",
    UnaryF32 "unary-f32",
    BinaryF32 "binary-f32",
    BinaryF16 "binary-f16",
    /// Functions of `f64`, and those of `f32` that have no vector form.
    ScalarFloats "scalar-floats",
    ScalarIntegers "scalar-integers",
    /// Sums and products of quantized bytes.
    BinaryInt8 "binary-int8",
    BinaryInt16 "binary-int16",
    Casts "casts",
    Select "select",
    PoolF32 "pool-f32",
    PoolInt8 "pool-int8",
    PoolUint8 "pool-uint8",
    PoolInt16 "pool-int16",
    ReduceF32 "reduce-f32",
    /// Sums in a wider type, but for those of the next three.
    ReduceWide "reduce-wide",
    SumInt8 "sum-int8",
    SumUint8 "sum-uint8",
    SumInt16 "sum-int16",
    ReduceOthers "reduce-others",
}

/// Why there is no kernel for a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoKernel {
    /// None was written for its types.
    ForTypes,
    /// This build lacks the part of this name.
    LeftOut(&'static str),
}

impl fmt::Display for NoKernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ForTypes => f.write_str("there is no kernel for these types"),
            Self::LeftOut(name) => write!(f, "the kernels `{name}` were left out of this build"),
        }
    }
}

impl std::error::Error for NoKernel {}

/// Sets of parts, as bits.
const BUILT: u64 = match option_env!("FLINTLITE_KERNELS") {
    Some(list) => parse(list).expect("FLINTLITE_KERNELS names a part that does not exist"),
    None => u64::MAX,
};
static USED: AtomicU64 = AtomicU64::new(0);
const _: () = assert!(NAMES.len() <= u64::BITS as usize);

impl Part {
    /// Folds to a constant, so what it guards is not linked when it is false.
    #[inline(always)]
    pub const fn is_built(self) -> bool {
        BUILT >> self as u32 & 1 == 1
    }

    /// For a plan that needs the part.
    #[inline(always)]
    pub fn require(self) -> Result<(), NoKernel> {
        if self.prefer() { Ok(()) } else { Err(NoKernel::LeftOut(NAMES[self as usize])) }
    }

    /// For a plan that the part only makes faster. Returns whether it is built.
    #[inline(always)]
    pub fn prefer(self) -> bool {
        USED.fetch_or(1 << self as u32, Ordering::Relaxed);
        self.is_built()
    }

    /// For the code of a plan that has the part. Without it, what follows is not linked.
    #[inline(always)]
    pub fn assert_built(self) {
        assert!(self.is_built(), "no plan has a part that was left out");
    }
}

/// Whether this build holds the part of this name.
pub const fn is_built(part: &str) -> bool {
    matches!(bit_of(part.as_bytes()), Some(bit) if BUILT & bit != 0)
}

/// The names of the parts that this process has asked for while planning.
pub fn parts_used() -> Vec<&'static str> {
    let used = USED.load(Ordering::Relaxed);
    NAMES.iter().enumerate().filter(|(index, _)| used >> index & 1 == 1).map(|(_, &name)| name).collect()
}

/// The set that a list names, unless a name is unknown.
const fn parse(list: &str) -> Option<u64> {
    let mut rest = list.as_bytes();
    let mut set = 0;
    let mut len = 0;
    while !rest.is_empty() {
        if len < rest.len() && rest[len] != b',' {
            len += 1;
            continue;
        }
        let (name, after) = rest.split_at(len);
        let Some(bit) = bit_of(name.trim_ascii()) else { return None };
        set |= bit;
        rest = if let [_comma, after @ ..] = after { after } else { after };
        len = 0;
    }
    Some(set)
}

const fn bit_of(name: &[u8]) -> Option<u64> {
    let mut index = 0;
    while index < NAMES.len() {
        if NAMES[index].as_bytes().eq_ignore_ascii_case(name) {
            return Some(1 << index);
        }
        index += 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;
    use crate::gemm::{Problem, Product};
    use crate::window::{Axis, Window};

    #[test]
    fn lists_name_sets_of_parts() {
        assert_eq!(parse(""), Some(0));
        assert_eq!(parse("gemm-f16, gemm-f32,"), Some(0b11));
        assert_eq!(parse(&NAMES.join(",")).map(u64::count_ones), Some(NAMES.len() as u32));
        assert_eq!(parse("gemm-f32,gemm"), None);
        assert!(is_built("gemm-int8") && !is_built("gemm"));
    }

    #[test]
    fn a_plan_asks_for_what_other_shapes_and_cpus_would_need() {
        let axis = Axis { input: 3, output: 1, taps: 3, stride: 1, dilation: 1, before: 0 };
        let window = Window { batch: 1, y: axis, x: axis, channels: 1 };
        let product = Product::new(Isa::PORTABLE, 1, &Problem { window, ..Problem::new(0, 0, 1) }).unwrap();
        assert!(!product.name().contains("winograd"));
        assert!(parts_used().contains(&"winograd-f32") && parts_used().contains(&"gemm-f32"));
    }
}

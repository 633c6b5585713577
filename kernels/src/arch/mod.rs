//! All that depends on the architecture. Nothing outside this module says `target_arch`.
//!
//! Each architecture's module gives the same items:
//!
//! | Item | What it is |
//! |---|---|
//! | `Level`, `LEVELS` | Its instruction sets, weakest first |
//! | `BASELINE`, `dispatch!` | Its [`Simd`](crate::simd::Simd) types, and the choice between them |
//! | `Fp16` | Its `f16` [`Arithmetic`](crate::simd::Arithmetic) |
//! | `TUNING` | The costs and sizes that choose a method |
//! | `microkernels` | The rows of the matrix product's table |
//! | `byte_depthwise` | The 8-bit depthwise kernels |
//! | `ByteKernels`, `PreparedTable` | The 8-bit elementwise kernels |
//! | `Loops` | Whole loops in assembly, for want of a `Simd` type |
//! | `transpose` | Transposes in registers |
//! | `prefetch_line`, `opaque`, `opaque_pointer` | Hints to the CPU and the compiler |
//! | `FLUSH_DENORMALS`, `update_float_control` | The float control register |

#![allow(unsafe_code)]

cfg_select! {
    target_arch = "x86_64" => {
        mod intrinsics;
        mod no_fp16;
        mod no_loops;
        mod portable_gemm;
        mod transpose;
        mod x86_64;
        pub(crate) use no_fp16::Fp16;
        pub(crate) use no_loops::Loops;
        pub use x86_64::*;
    }
    target_arch = "aarch64" => {
        mod aarch64;
        mod intrinsics;
        mod no_loops;
        mod transpose;
        pub use aarch64::*;
        pub(crate) use no_loops::Loops;
    }
    all(target_arch = "arm", any(target_os = "linux", target_os = "android")) => {
        mod arm;
        mod fallback;
        mod no_fp16;
        mod portable_gemm;
        pub use arm::*;
    }
    _ => {
        mod fallback;
        mod generic;
        mod no_fp16;
        mod no_loops;
        mod portable_gemm;
        pub use generic::*;
        pub(crate) use no_loops::Loops;
    }
}

/// What is known of a [`Level`]. The rows of `LEVELS` are in the enum's order.
pub(crate) struct LevelRow {
    pub level: Level,
    /// As `FLINTLITE_ISA` spells it.
    pub name: &'static str,
    /// The floats in a vector.
    pub lanes: usize,
    /// Its [`Simd`](crate::simd::Simd) type is quick enough for the paths that have no portable copy.
    pub has_vectors: bool,
    /// The level that serves rows shorter than a vector.
    pub for_short_rows: Level,
    pub is_detected: fn() -> bool,
}

/// The costs and sizes that choose a method.
pub(crate) struct Tuning {
    /// Software prefetches pay, at the distances that the kernels use.
    pub prefetches: bool,
    /// Most 8-bit layers multiply 16-bit values, which have room for Winograd's transforms.
    pub integer_winograd: bool,
    /// The pixels of a depthwise tile whose columns lie far apart.
    pub scattered_tile_pixels: usize,
    /// Windows of 3x3 floats are quicker in a [sliding walk](crate::window::sliding) than in tiles.
    pub slides: bool,
    /// How fast weights come from the last-level cache or beyond.
    pub bytes_a_cycle: usize,
    /// The fewest rows for which weights are packed anew. With more, their input may have to come from beyond the
    /// second-level cache.
    pub repacked_rows: usize,
    pub float_products: ProductCosts,
    /// For 16-bit pairs.
    pub pair_products: ProductCosts,
    /// For four bytes to a word.
    pub quad_products: ProductCosts,
    pub nibble_products: ProductCosts,
}

/// The costs that decide between tiles and dot products, in multiply-adds of a tile.
#[derive(Clone, Copy)]
pub(crate) struct ProductCosts {
    /// Of packing one vector of weights.
    pub packing: f32,
    /// Of one multiply-add in a dot product.
    pub dot: f32,
    /// The same, where several rows share each load of weights.
    pub shared_dot: f32,
    /// A tile of fewer rows takes as long, waiting on its sums or its weights.
    pub least_rows: f32,
}

impl Tuning {
    /// For what has not been measured on an architecture. The products' costs are those of AVX2 on Zen 3.
    const DEFAULT: Self = Self {
        prefetches: false,
        integer_winograd: false,
        scattered_tile_pixels: 8,
        slides: false,
        bytes_a_cycle: 8,
        repacked_rows: 96,
        float_products: ProductCosts { packing: 6.0, dot: 1.3, shared_dot: 1.3, least_rows: 2.5 },
        pair_products: ProductCosts { packing: 3.5, dot: 1.6, shared_dot: 1.25, least_rows: 2.5 },
        quad_products: ProductCosts { packing: 6.0, dot: 1.5, shared_dot: 1.4, least_rows: 3.5 },
        nibble_products: ProductCosts { packing: 3.0, dot: 1.5, shared_dot: 1.5, least_rows: 3.0 },
    };
}

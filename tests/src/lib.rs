//! What the tests share: cases, and ways to run and compare them.

mod allocator;
mod attributes;
mod case;
pub mod fuzz;
mod net;
mod run;
mod settings;
pub mod sparse;

pub use allocator::Counting;
pub use attributes::Attributes;
pub use case::{Case, check};
pub use net::Net;
pub use run::{assert_same, check_rewrite, invoke, load, plan_of};
pub use settings::{settings, settings_with_lists};

/// What nearly every file of cases needs.
pub mod prelude {
    pub use flintlite_kernels::testing::Random;
    pub use flintlite_schema::options::{self, Activation, Padding};
    pub use flintlite_schema::{Builtin, DataType, Model, Subgraph, Tensor};

    pub use crate::{Case, Net, check_rewrite};

    pub fn f32s(shape: &[usize], values: &[f32]) -> Tensor {
        Tensor::of(shape, values)
    }

    pub fn i32s(shape: &[usize], values: &[i32]) -> Tensor {
        Tensor::of(shape, values)
    }

    pub fn list(values: &[i32]) -> Tensor {
        i32s(&[values.len()], values)
    }

    pub fn scalar(value: i32) -> Tensor {
        i32s(&[], &[value])
    }

    /// Seeded floats from -1 to 1.
    pub fn noise(shape: &[usize], seed: u64) -> Tensor {
        Tensor::of(shape, &Random(seed).floats(shape.iter().product()))
    }

    /// Seeded `i8`s over their whole range.
    pub fn noise_i8(shape: &[usize], seed: u64) -> Tensor {
        Tensor::of(shape, &Random(seed).ints::<i8>(shape.iter().product()))
    }
}

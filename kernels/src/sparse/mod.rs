//! Computing on sparse tensors without making them dense.
//!
//! An [`Expression`] over sparse and dense operands gives a merge lattice for each loop, from which
//! a [`Merger`] streams the result's entries. [`Sum`] and [`Product`] consume such a stream.
//! [`pruned`] multiplies dense rows by compressed weights.

mod bounds;
mod expression;
mod lattice;
mod levels;
mod loops;
mod merge;
mod product;
pub mod pruned;
mod scatter;
mod sort;
mod sum;
mod walk;

pub use bounds::{all_finite, most_entries};
pub use expression::{Expression, Stage};
pub use levels::{Level, Storage, for_each_stored};
pub use loops::{Format, Kind, Merger, copied_operand};
pub use merge::{Merge, Operand, Sink};
pub use product::{Product, Steps, finish_rows, transpose};
pub use scatter::{Coordinates, Fault, Indices, fill, scatter};
pub use sort::{Entries, sort};
pub use sum::Sum;

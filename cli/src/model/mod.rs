//! What a model's file says about itself, read without running it.

pub mod anchors;
mod bundle;
mod embedded;
mod entry;
pub mod graph;
mod metadata;
mod open;
mod table;

pub use embedded::{embedded_file, embedded_files};
pub use entry::{Entry, Port};
pub use metadata::{Normalization, TextRole, Tokenizer, about};
pub use open::{each_in, open};

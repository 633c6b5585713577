//! The registry: one row for each operator, gathered from its family's module.

mod activation;
pub(crate) mod control;
pub(crate) mod conversion;
pub(crate) mod depthwise;
pub(crate) mod elementwise;
pub(crate) mod extras;
#[cfg(feature = "flex")]
pub(crate) mod flex;
pub(crate) mod indexing;
pub(crate) mod layers;
pub(crate) mod layout;
mod no_kernel;
pub(crate) mod normalization;
mod operands;
pub(crate) mod pooling;
pub(crate) mod recurrent;
pub(crate) mod reduction;
pub(crate) mod signal;
pub(crate) mod sparse;
pub(crate) mod stablehlo;
mod window;

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use flintlite_schema::Builtin;

use crate::Result;
use crate::graph::Node;
use crate::op::{Kernel, Prepare};

/// What the file of nearly every op needs.
pub(crate) mod prelude {
    pub(crate) use flintlite_schema::{Builtin, Shape, options};

    pub(crate) use super::activation::{clamp_for, requantize_for};
    pub(crate) use super::no_kernel::{kernel_for_types, no_kernel};
    pub(crate) use super::operands::{check_integers, image_size_in, shape_in, single_element};
    pub(crate) use super::{MANY, Op, boxed};
    pub(crate) use crate::op::{Eval, Ints, Kernel, Prepare, TensorInfo};
    pub(crate) use crate::{DataType, Result};
}

const FAMILIES: &[&[Op]] = &[
    control::OPS,
    conversion::OPS,
    depthwise::OPS,
    elementwise::OPS,
    #[cfg(feature = "flex")]
    flex::OPS,
    #[cfg(feature = "flex")]
    flex::maths::OPS,
    indexing::OPS,
    layers::OPS,
    layout::OPS,
    normalization::OPS,
    pooling::OPS,
    recurrent::OPS,
    reduction::OPS,
    signal::OPS,
    sparse::OPS,
    stablehlo::OPS,
];

/// No upper bound on a count of inputs or outputs.
pub(crate) const MANY: usize = usize::MAX;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Key {
    Builtin(Builtin),
    Custom(&'static str),
    /// Made by a rewrite, never read from a file.
    Fused(&'static str),
}

pub(crate) type PrepareFn = fn(&mut Prepare) -> Result<Box<dyn Kernel>>;

pub(crate) struct Op {
    pub key: Key,
    pub prepare: PrepareFn,
    inputs: Counts,
    outputs: Counts,
    /// For the operator table: the types that it takes.
    pub types: &'static str,
    /// It reads or changes more than its tensors, so it is never folded, moved or dropped.
    pub stateful: bool,
    pub foldable: bool,
    /// LiteRT cannot run it.
    pub beyond_litert: bool,
}

/// How many inputs or outputs an op takes. Bytes keep the registry small.
struct Counts {
    least: u8,
    /// [`MANY`] becomes `u8::MAX`.
    most: u8,
}

impl Counts {
    const fn new(range: RangeInclusive<usize>) -> Self {
        Self { least: *range.start() as u8, most: *range.end() as u8 }
    }

    fn check(&self, what: &str, count: usize) -> Result<()> {
        let least = usize::from(self.least);
        let most = if self.most == u8::MAX { MANY } else { self.most.into() };
        ensure!(count >= least, Malformed, "it has {count} {what}, but needs {least}");
        ensure!(count <= most, Malformed, "it has {count} {what}, but takes at most {most}");
        Ok(())
    }
}

/// The [`PrepareFn`] of an op with one kernel type.
pub(crate) fn boxed<K: Kernel>(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    Ok(Box::new(K::prepare(node)?))
}

impl Op {
    /// An op with one output.
    const fn new(key: Key, prepare: PrepareFn, inputs: RangeInclusive<usize>, types: &'static str) -> Self {
        Self {
            key,
            prepare,
            inputs: Counts::new(inputs),
            outputs: Counts::new(1..=1),
            types,
            stateful: false,
            foldable: true,
            beyond_litert: false,
        }
    }

    pub const fn builtin(
        code: Builtin,
        prepare: PrepareFn,
        inputs: RangeInclusive<usize>,
        types: &'static str,
    ) -> Self {
        Self::new(Key::Builtin(code), prepare, inputs, types)
    }

    pub const fn custom(
        name: &'static str,
        prepare: PrepareFn,
        inputs: RangeInclusive<usize>,
        types: &'static str,
    ) -> Self {
        Self::new(Key::Custom(name), prepare, inputs, types)
    }

    pub const fn fused(name: &'static str, prepare: PrepareFn) -> Self {
        Self::new(Key::Fused(name), prepare, 0..=MANY, "")
    }

    pub const fn outputs(self, outputs: RangeInclusive<usize>) -> Self {
        Self { outputs: Counts::new(outputs), ..self }
    }

    pub const fn stateful(self) -> Self {
        Self { stateful: true, ..self }
    }

    /// Constant inputs do not fold it, until a rewrite sets [`Node::foldable`].
    pub const fn unfolded(self) -> Self {
        Self { foldable: false, ..self }
    }

    pub const fn beyond_litert(self) -> Self {
        Self { beyond_litert: true, ..self }
    }

    pub fn name(&self) -> &'static str {
        match self.key {
            Key::Builtin(code) => code.name(),
            Key::Custom(name) | Key::Fused(name) => name,
        }
    }

    pub fn is_resolved(&self) -> bool {
        self.key != UNRESOLVED.key
    }

    pub fn check_counts(&self, node: &Node) -> Result<()> {
        self.inputs.check("inputs", node.inputs.len())?;
        self.outputs.check("outputs", node.outputs.len())
    }
}

/// Stands for an op that only the user can supply.
pub(crate) static UNRESOLVED: Op =
    Op::fused("", |node| Err(error!(Unsupported, "{}", advice(node.node.name()))))
        .outputs(0..=MANY)
        .stateful();

/// What a user can do about an op that is not in the registry.
pub(crate) fn advice(name: &str) -> &'static str {
    match name.starts_with("Flex") {
        true => {
            "this TensorFlow op has no native kernel; convert the model with builtin ops only, or register it as a custom op"
        }
        false => "there is no such op; register it as a custom op",
    }
}

pub(crate) fn all() -> impl Iterator<Item = &'static Op> {
    FAMILIES.iter().copied().flatten()
}

pub(crate) fn builtin(code: Builtin) -> &'static Op {
    static BY_CODE: LazyLock<[&Op; 256]> = LazyLock::new(|| {
        let mut table = [&UNRESOLVED; 256];
        for op in all() {
            if let Key::Builtin(code) = op.key {
                table[code as usize] = op;
            }
        }
        table
    });
    BY_CODE[code as usize]
}

pub(crate) fn custom(name: &str) -> &'static Op {
    all().find(|op| matches!(op.key, Key::Custom(known) if known == name)).unwrap_or(&UNRESOLVED)
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_op_has_two_rows() {
        let mut seen = std::collections::HashSet::new();
        super::all().for_each(|op| assert!(seen.insert(op.name()), "{}", op.name()));
    }
}

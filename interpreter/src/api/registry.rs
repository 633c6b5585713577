//! Which ops and rewrites a program links.

use crate::op::Op;
use crate::rewrite::Pass;
use crate::{ops, rewrite};

/// Some of Flintlite's ops and rewrites, for [`Options::with_registry`](crate::Options::with_registry).
/// A program that makes its options in no other way links only these.
///
/// `flintlite registry MODEL...` writes the one that given models need, as source:
///
/// ```
/// use flintlite::{Interpreter, Model, Options, Registry};
///
/// static REGISTRY: Registry<2, 0> = Registry::new(["CONSTANT", "SPARSE_TO_DENSE"], []);
///
/// # std::env::set_current_dir("..").unwrap();
/// let options = Options::with_registry(&REGISTRY);
/// Interpreter::with_options(&Model::open("models/sparse_to_dense.tflite")?, &options)?;
/// let refusal = Interpreter::with_options(&Model::open("models/resnet18.tflite")?, &options).err().unwrap();
/// assert!(refusal.to_string().contains("CONV_2D"));
/// # Ok::<(), flintlite::Error>(())
/// ```
pub struct Registry<const OPS: usize, const REWRITES: usize> {
    ops: [Op; OPS],
    passes: [Pass; REWRITES],
}

impl<const OPS: usize, const REWRITES: usize> Registry<OPS, REWRITES> {
    /// The ops and rewrites of these names. The rewrites run in this order.
    ///
    /// Call it in a `static`: the names are then looked up while compiling, where an unknown one is an error.
    pub const fn new(ops: [&str; OPS], rewrites: [&str; REWRITES]) -> Self {
        let mut registry = Self { ops: [ALL_OPS[0]; OPS], passes: [ALL_PASSES[0]; REWRITES] };
        let mut at = 0;
        while at < OPS {
            let mut row = 0;
            while !same(ALL_OPS[row].key.name(), ops[at]) {
                row += 1;
                assert!(row < ALL_OPS.len(), "this Flintlite lacks one of the ops: write the registry again");
            }
            registry.ops[at] = ALL_OPS[row];
            at += 1;
        }
        at = 0;
        while at < REWRITES {
            let mut row = 0;
            while !same(ALL_PASSES[row].name, rewrites[at]) {
                row += 1;
                assert!(
                    row < ALL_PASSES.len(),
                    "this Flintlite lacks one of the rewrites: write the registry again"
                );
            }
            registry.passes[at] = ALL_PASSES[row];
            at += 1;
        }
        registry
    }

    pub(super) fn rows(&'static self) -> Rows {
        Rows { ops: &self.ops, passes: &self.passes }
    }
}

/// A registry of any size.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub ops: &'static [Op],
    pub passes: &'static [Pass],
}

impl Rows {
    pub fn all() -> Self {
        Self { ops: &ALL_OPS, passes: &ALL_PASSES }
    }

    pub fn compact() -> Self {
        Self { ops: &COMPACT_OPS, passes: &ALL_PASSES }
    }

    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.ops, other.ops) && std::ptr::eq(self.passes, other.passes)
    }
}

static ALL_OPS: [Op; count(ops::FAMILIES)] = flatten(ops::FAMILIES);
static COMPACT_OPS: [Op; count(ops::COMPACT_FAMILIES)] = flatten(ops::COMPACT_FAMILIES);
static ALL_PASSES: [Pass; count(rewrite::FAMILIES)] = flatten(rewrite::FAMILIES);

const fn count<T>(families: &[&[T]]) -> usize {
    match families {
        [] => 0,
        [first, rest @ ..] => first.len() + count(rest),
    }
}

const fn flatten<T: Copy, const N: usize>(families: &[&[T]]) -> [T; N] {
    let mut all = [families[0][0]; N];
    let mut rest = all.as_mut_slice();
    let mut family = 0;
    while family < families.len() {
        let (own, later) = rest.split_at_mut(families[family].len());
        own.copy_from_slice(families[family]);
        rest = later;
        family += 1;
    }
    all
}

const fn same(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.eq_ignore_ascii_case(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_distinct_and_all_that_rows_need_is_there() {
        let mut seen = std::collections::HashSet::new();
        ALL_OPS.iter().for_each(|op| assert!(seen.insert(op.key.name().to_lowercase()), "{}", op.key.name()));
        let of_passes = ALL_PASSES.iter().flat_map(|pass| pass.triggers.iter().chain(pass.emits));
        for key in ALL_OPS.iter().flat_map(|op| op.needs).chain(of_passes) {
            assert!(ALL_OPS.iter().any(|op| op.key == *key), "{}", key.name());
        }
    }
}

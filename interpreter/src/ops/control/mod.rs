//! Subgraph calls, state that outlives an invoke, and the hashing and text ops.

mod branch;
mod callee;
mod census;
mod hashtable;
mod lookup;
mod loops;
mod lsh;
mod once;
mod resources;
mod row;
mod skip_gram;
mod variable;

pub(crate) use callee::{bounded, charge_planning};
pub(crate) use row::SET_ROW;
pub(crate) use variable::{JOIN_VARIABLE, Joining, UPDATE_VARIABLE};

use super::prelude::*;

const TABLE: &str = "string to int64, int64 to string";

/// An op that runs subgraphs, which may hold anything.
const fn call(code: Builtin, prepare: super::PrepareFn, least_inputs: usize) -> Op {
    Op::builtin(code, prepare, least_inputs..=MANY, "any").outputs(0..=MANY).stateful()
}

pub(super) const OPS: &[Op] = &[
    call(Builtin::If, boxed::<branch::Branch>, 1),
    call(Builtin::StablehloCase, boxed::<branch::Branch>, 1).beyond_litert(),
    call(Builtin::StablehloComposite, boxed::<branch::Branch>, 0),
    call(Builtin::While, boxed::<loops::While>, 0),
    call(Builtin::StablehloWhile, boxed::<loops::While>, 0).beyond_litert(),
    Op::builtin(Builtin::CallOnce, boxed::<once::CallOnce>, 0..=0, "any").outputs(0..=0).stateful(),
    Op::builtin(Builtin::VarHandle, boxed::<variable::Handle>, 0..=0, "any"),
    Op::builtin(Builtin::ReadVariable, boxed::<variable::Read>, 1..=1, "any").stateful(),
    Op::builtin(Builtin::AssignVariable, boxed::<variable::Assign>, 2..=2, "any").outputs(0..=0).stateful(),
    Op::builtin(Builtin::Hashtable, boxed::<hashtable::Create>, 0..=0, TABLE).stateful(),
    Op::builtin(Builtin::HashtableImport, boxed::<hashtable::Import>, 3..=3, TABLE).outputs(0..=0).stateful(),
    Op::builtin(Builtin::HashtableFind, boxed::<hashtable::Find>, 3..=3, TABLE).stateful(),
    Op::builtin(Builtin::HashtableSize, boxed::<hashtable::Size>, 1..=1, TABLE).stateful(),
    Op::builtin(Builtin::HashtableLookup, boxed::<lookup::Lookup>, 3..=3, "any").outputs(2..=2),
    Op::builtin(Builtin::LshProjection, boxed::<lsh::Projection>, 2..=3, "any"),
    Op::builtin(Builtin::SkipGram, boxed::<skip_gram::SkipGram>, 1..=1, "string").unfolded(),
];

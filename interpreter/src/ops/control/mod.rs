//! Subgraph calls, and state that outlives an invoke.

mod branch;
mod callee;
mod declared;
mod hashtable;
mod loops;
mod once;
mod resources;
mod variable;

pub(super) use callee::{bounded, charge_planning};

use super::prelude::*;
use crate::ir::JoinVariable;

const TABLE: &str = "string to int64, int64 to string";

/// An op that runs subgraphs, which may hold anything.
const fn call(code: Builtin, prepare: PrepareFn, least_inputs: usize) -> Op {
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
    Op::internal("UPDATE_VARIABLE", boxed::<variable::Update>).stateful(),
    Op::internal("JOIN_VARIABLE", boxed::<JoinVariable>).stateful(),
];

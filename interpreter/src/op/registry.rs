//! The rows that say how each op runs, and their lookup.

use std::ops::RangeInclusive;
use std::sync::Arc;

use flintlite_schema::{Builtin, Shape};

use super::context::CustomOp;
use super::{Builder, Context, Feature, Kernel, Prepare, TensorInfo};
use crate::Result;
use crate::ir::{Function, Node, OpKey, Operation, TensorId};

/// No upper bound on a count of inputs or outputs.
pub(crate) const MANY: usize = usize::MAX;

pub(crate) type PrepareFn = fn(&mut Prepare) -> Result<Box<dyn Kernel>>;
/// Gives the shape of an op's only output.
pub(crate) type ShapeFn = fn(&Prepare) -> Result<Shape>;
/// Adds the nodes that stand for an op, and gives the tensor that is its result.
pub(crate) type LowerFn = fn(&mut Builder) -> Result<TensorId>;

#[derive(Clone, Copy)]
pub(crate) struct Op {
    pub key: OpKey<'static>,
    pub(super) implementation: Implementation,
    /// The rule that its kernel follows. With it, a resize makes no kernel for a node that fusion will remove.
    pub(super) shape: Option<ShapeFn>,
    inputs: Counts,
    outputs: Counts,
    /// For the operator table: the types that it takes.
    pub types: &'static str,
    /// The other rows that it may use, at any shape.
    pub needs: &'static [OpKey<'static>],
    /// See [`Node::stateful`].
    pub stateful: bool,
    /// Constant inputs let it be computed ahead of time.
    pub foldable: bool,
    /// LiteRT cannot run it.
    pub beyond_litert: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Implementation {
    Kernel(PrepareFn),
    /// It is this elementwise function.
    Map(Function),
    /// Its options, or the type of its first input, choose the function.
    MapBy(fn(&Node, &TensorInfo) -> Result<Function>),
    /// It is another op, which this makes the node.
    Alias(fn(&mut Node) -> Result<()>),
    /// It is written as other ops, once its inputs have shapes.
    Lowering(LowerFn),
}

/// How many inputs or outputs an op takes. Bytes keep the registry small.
#[derive(Clone, Copy)]
struct Counts {
    least: u8,
    /// [`MANY`] becomes `u8::MAX`.
    most: u8,
}

impl Counts {
    const fn new(range: RangeInclusive<usize>) -> Self {
        Self { least: *range.start() as u8, most: *range.end() as u8 }
    }

    fn check(self, what: &str, count: usize) -> Result<()> {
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

/// Each constructor gives an op with one output.
impl Op {
    const fn new(
        key: OpKey<'static>,
        implementation: Implementation,
        inputs: RangeInclusive<usize>,
        types: &'static str,
    ) -> Self {
        Self {
            key,
            implementation,
            shape: None,
            inputs: Counts::new(inputs),
            outputs: Counts::new(1..=1),
            types,
            needs: &[],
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
        Self::new(OpKey::Builtin(code), Implementation::Kernel(prepare), inputs, types)
    }

    pub const fn custom(
        name: &'static str,
        prepare: PrepareFn,
        inputs: RangeInclusive<usize>,
        types: &'static str,
    ) -> Self {
        Self::new(OpKey::Custom(name), Implementation::Kernel(prepare), inputs, types)
    }

    pub const fn internal(name: &'static str, prepare: PrepareFn) -> Self {
        Self::new(OpKey::Internal(name), Implementation::Kernel(prepare), 0..=MANY, "")
    }

    pub const fn map(key: OpKey<'static>, function: Function, types: &'static str) -> Self {
        Self::new(key, Implementation::Map(function), function.arity()..=function.arity(), types)
            .needing(&[OpKey::MAP])
    }

    pub const fn map_by(
        code: Builtin,
        choose: fn(&Node, &TensorInfo) -> Result<Function>,
        inputs: usize,
        types: &'static str,
    ) -> Self {
        Self::new(OpKey::Builtin(code), Implementation::MapBy(choose), inputs..=inputs, types)
            .needing(&[OpKey::MAP])
    }

    pub const fn alias(
        key: OpKey<'static>,
        rename: fn(&mut Node) -> Result<()>,
        types: &'static str,
    ) -> Self {
        Self::new(key, Implementation::Alias(rename), 0..=MANY, types).outputs(0..=MANY)
    }

    /// `emits` lists every op that `lower` may add.
    pub const fn lowered(
        key: OpKey<'static>,
        lower: LowerFn,
        emits: &'static [OpKey<'static>],
        inputs: RangeInclusive<usize>,
        types: &'static str,
    ) -> Self {
        Self::new(key, Implementation::Lowering(lower), inputs, types).needing(emits)
    }

    pub const fn outputs(self, outputs: RangeInclusive<usize>) -> Self {
        Self { outputs: Counts::new(outputs), ..self }
    }

    pub const fn shaped_by(self, shape: ShapeFn) -> Self {
        Self { shape: Some(shape), ..self }
    }

    pub const fn stateful(self) -> Self {
        Self { stateful: true, ..self }
    }

    pub const fn unfolded(self) -> Self {
        Self { foldable: false, ..self }
    }

    pub const fn beyond_litert(self) -> Self {
        Self { beyond_litert: true, ..self }
    }

    pub const fn needing(self, needs: &'static [OpKey<'static>]) -> Self {
        Self { needs, ..self }
    }
}

pub(crate) struct OpTable {
    pub rows: &'static [Op],
    /// One more than the row of each builtin code, or 0.
    by_code: [u16; 256],
}

impl OpTable {
    pub fn new(rows: &'static [Op]) -> Self {
        let mut by_code = [0; 256];
        for (number, op) in (1..).zip(rows) {
            if let OpKey::Builtin(code) = op.key {
                by_code[code as usize] = number;
            }
        }
        Self { rows, by_code }
    }

    pub fn find(&self, key: OpKey) -> Option<&'static Op> {
        match key {
            OpKey::Builtin(code) => self.rows.get(usize::from(self.by_code[code as usize]).checked_sub(1)?),
            _ => self.rows.iter().find(|op| op.key == key),
        }
    }
}

/// What prepares a node.
pub(super) enum Resolved<'a> {
    User(&'a CustomOp),
    Kernel { prepare: PrepareFn, foldable: bool },
    Lowering(LowerFn),
}

impl Context {
    /// Whether the registry or the user has a node's op.
    pub fn has_op(&self, node: &Node) -> bool {
        self.ops.find(node.key()).is_some() || self.settings.find_custom_op(node.name()).is_some()
    }

    /// Brings a node to the form that passes know. A fault comes again when it is prepared.
    pub fn canonicalize(&self, node: &mut Arc<Node>, tensors: &[TensorInfo]) {
        drop(self.resolve(node, tensors));
    }

    pub(super) fn resolve(&self, node: &mut Arc<Node>, tensors: &[TensorInfo]) -> Result<Resolved<'_>> {
        loop {
            let row = self.ops.find(node.key());
            // The user's op is not bound by the rules, nor open to the rewrites, of one that it replaces.
            let replaceable = row.is_none() || matches!(node.operation, Operation::Custom(_));
            let custom = replaceable.then(|| self.settings.find_custom_op(node.name())).flatten();
            let stateful = custom.is_some() || row.is_none_or(|op| op.stateful);
            if node.stateful != stateful {
                Arc::make_mut(node).stateful = stateful;
            }
            if let Some(custom) = custom {
                return Ok(Resolved::User(custom));
            }
            let op = row.ok_or_else(|| error!(Unsupported, "{}", advice(self, node.key())))?;
            if let Operation::Builtin(_) | Operation::Custom(_) = node.operation {
                op.inputs.check("inputs", node.inputs.len())?;
                op.outputs.check("outputs", node.outputs.len())?;
            }
            let function = match op.implementation {
                Implementation::Kernel(prepare) => {
                    return Ok(Resolved::Kernel { prepare, foldable: op.foldable });
                }
                Implementation::Lowering(lower) => return Ok(Resolved::Lowering(lower)),
                Implementation::Alias(rename) => {
                    rename(Arc::make_mut(node))?;
                    continue;
                }
                Implementation::Map(function) => function,
                Implementation::MapBy(choose) => {
                    choose(node, &tensors[node.input(0).ok_or_else(|| super::missing("input", 0))?])?
                }
            };
            Arc::make_mut(node).operation = Operation::Map { function, origin: op.key };
        }
    }
}

/// What a user can do about an op that is not in the registry.
pub(crate) fn advice(context: &Context, key: OpKey) -> &'static str {
    match key {
        _ if context.settings.is_selective => {
            "this build has only the ops of other models; build it for this one too"
        }
        OpKey::Custom(name)
            if let Some(Feature { may_be_left_out: true, advice, .. }) = Feature::of(name) =>
        {
            advice
        }
        OpKey::Custom(name) if name.starts_with("Flex") => {
            "this TensorFlow op has no native kernel; convert the model with builtin ops only, or register it as a custom op"
        }
        _ => "there is no such op; register it as a custom op",
    }
}

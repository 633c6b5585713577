//! What a pass matches, and what it gives back.

use flintlite_schema::Builtin;

use crate::ir::{Binary, Constant, Function, Node, TensorId, Unary};

/// Takes the place of the node that a pass matched. It is applied whole, or not at all.
#[derive(Default)]
pub(super) struct Patch {
    /// They compute the node's outputs.
    pub nodes: Vec<Node>,
    /// Or else its one output has these values, at any input shape.
    pub constant: Option<Constant>,
    pub earlier: Vec<Edit>,
}

/// Replaces or removes the earlier node that computes `result`.
pub(super) struct Edit {
    pub result: TensorId,
    pub node: Option<Node>,
}

impl From<Vec<Node>> for Patch {
    fn from(nodes: Vec<Node>) -> Self {
        Self { nodes, ..Self::default() }
    }
}

impl From<Node> for Patch {
    fn from(node: Node) -> Self {
        vec![node].into()
    }
}

/// A builtin op, or an elementwise function of any dialect with no activation.
#[derive(Clone, Copy)]
pub(super) enum Pattern {
    Builtin(Builtin),
    Function(Function),
}

impl Pattern {
    pub fn matches(self, node: &Node) -> bool {
        match self {
            Self::Builtin(code) => node.is(code),
            Self::Function(function) => node.function() == Some(function),
        }
    }
}

impl From<Builtin> for Pattern {
    fn from(code: Builtin) -> Self {
        Self::Builtin(code)
    }
}

impl From<Unary> for Pattern {
    fn from(function: Unary) -> Self {
        Self::Function(function.into())
    }
}

impl From<Binary> for Pattern {
    fn from(function: Binary) -> Self {
        Self::Function(function.into())
    }
}

/// What `test` gives for a pair of operands, in either order.
pub(super) fn either_way<T>(
    [a, b]: [TensorId; 2],
    test: impl Fn(TensorId, TensorId) -> Option<T>,
) -> Option<T> {
    test(a, b).or_else(|| test(b, a))
}

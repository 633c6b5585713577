//! The registry of sparse expanders, by op.

use std::sync::LazyLock;

use flintlite_kernels::elementwise::{Binary, Unary};
use flintlite_kernels::post::Clamp;
use flintlite_schema::{Builtin, options};

use super::products;
use crate::Result;
use crate::graph::Node;
use crate::ops::prelude::clamp_for;
use crate::rewrite::Editor;

#[derive(Clone, Copy)]
pub(super) enum Expander {
    /// Tells the operation that a node applies to each element, so its result is sparse too.
    Elementwise(fn(&Node) -> Option<Operation>),
    /// Gives the node that computes the same dense result from sparse inputs, if that is faster.
    Consumer(fn(&Editor, &Node) -> Option<Node>),
}

pub(super) enum Operation {
    Unary(Unary),
    /// With its fused activation.
    Binary(Binary, Clamp),
}

struct Registry([Option<Expander>; 256]);

impl Registry {
    fn new(rows: &[(Builtin, Expander)]) -> Result<Self> {
        let mut table = [None; 256];
        for &(code, expander) in rows {
            ensure!(
                table[code as usize].replace(expander).is_none(),
                "{} has two sparse expanders",
                code.name()
            );
        }
        Ok(Self(table))
    }
}

pub(super) fn find(node: &Node) -> Option<Expander> {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(|| Registry::new(ROWS).expect("one row for each op"));
    REGISTRY.0[node.code()? as usize]
}

macro_rules! unary {
    ($code:ident) => {
        unary!($code, Unary::$code)
    };
    ($code:ident, $low:expr, $high:expr) => {
        unary!($code, Unary::Clamp(Clamp { low: $low, high: $high }))
    };
    ($code:ident, $op:expr) => {
        (Builtin::$code, Expander::Elementwise(|_| Some(Operation::Unary($op))))
    };
}

macro_rules! binary {
    ($code:ident) => {
        (
            Builtin::$code,
            Expander::Elementwise(|node| {
                Some(Operation::Binary(
                    Binary::$code,
                    clamp_for(node.options::<options::$code>().ok()?.activation),
                ))
            }),
        )
    };
}

const ROWS: &[(Builtin, Expander)] = &[
    binary!(Add),
    binary!(Sub),
    binary!(Mul),
    unary!(Neg),
    unary!(Abs),
    unary!(Square),
    unary!(Sqrt),
    unary!(Sign),
    unary!(Floor),
    unary!(Ceil),
    unary!(Round),
    unary!(Sin),
    unary!(Tanh),
    unary!(Relu, 0.0, f32::INFINITY),
    unary!(Relu6, 0.0, 6.0),
    unary!(Relu0To1, 0.0, 1.0),
    unary!(ReluN1To1, -1.0, 1.0),
    (Builtin::LeakyRelu, Expander::Elementwise(leaky_relu)),
    (Builtin::Sum, Expander::Consumer(super::sum)),
    (Builtin::FullyConnected, Expander::Consumer(products::fully_connected)),
    (Builtin::BatchMatmul, Expander::Consumer(products::batch_matmul)),
    (Builtin::Conv2d, Expander::Consumer(products::pointwise)),
];

fn leaky_relu(node: &Node) -> Option<Operation> {
    let options::LeakyRelu { alpha } = node.options().ok()?;
    alpha.is_finite().then_some(Operation::Unary(Unary::LeakyRelu(alpha)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_op_is_registered_once() {
        assert!(Registry::new(ROWS).is_ok());
        let twice = Registry::new(&[unary!(Neg), binary!(Add), unary!(Neg)]);
        assert_eq!(twice.err().unwrap().to_string(), "NEG has two sparse expanders");
    }
}

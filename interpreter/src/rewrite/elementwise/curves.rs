//! Float activation functions that are written out as several ops become one kernel.
//!
//! Converters order and group the ops in many ways. So a chain is not matched against patterns, but
//! multiplied out into a [`Form`], whose coefficients are compared with those of the known functions.

use std::array::from_fn;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use flintlite_kernels::post::Clamp;
use flintlite_schema::DataType;

use super::chain::ending_at;
use crate::ir::{Binary, Function, Node, OpKey, Operation, TensorId, Unary};
use crate::rewrite::Editor;

/// Coefficients, lowest power first.
type Cubic = [f64; 4];

const ZERO: Cubic = [0.0; 4];
const ONE: Cubic = [1.0, 0.0, 0.0, 0.0];
const X: Cubic = [0.0, 1.0, 0.0, 0.0];
const HALF_X: Cubic = [0.0, 0.5, 0.0, 0.0];
const UNIT_CLAMP: Unary = Unary::Clamp(Clamp { low: 0.0, high: 1.0 });
const GELU_SLOPE: f64 = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
/// Allows for the rounding of a few `f32` constants.
const TOLERANCE: f64 = 5e-7;

/// `offset(x) + factor(x) * gate(argument(x))`.
#[derive(Clone, Copy)]
struct Form {
    offset: Cubic,
    factor: Cubic,
    gate: Option<Unary>,
    argument: Cubic,
}

const KNOWN: [(Unary, Form); 4] = [
    (Unary::Swish, Form::gated(ZERO, X, Unary::Logistic, X)),
    (Unary::HardSwish, Form::gated(ZERO, X, UNIT_CLAMP, [0.5, 1.0 / 6.0, 0.0, 0.0])),
    (Unary::Gelu, Form::gated(HALF_X, HALF_X, Unary::Erf, [0.0, FRAC_1_SQRT_2, 0.0, 0.0])),
    (
        Unary::GeluByTanh,
        Form::gated(ZERO, X, Unary::Logistic, [0.0, GELU_SLOPE, 0.0, 0.044_715 * GELU_SLOPE]),
    ),
];

pub(super) fn fuse(editor: &mut Editor, node: &Node) -> Option<Node> {
    if !matches!(node.function()?, Function::Binary(Binary::Add | Binary::Mul | Binary::Div, _)) {
        return None;
    }
    let constant = |id| scalar(editor, id).map(|value| Form::constant(value.into()));
    let apply = |node: &Node, inputs: &[Form]| Form::after(float_function(editor, node)?, inputs);
    ending_at(editor, node, &|node| float_function(editor, node).is_some()).iter().find_map(|chain| {
        let form = chain.evaluate(Form::plain(X), constant, apply)?;
        let (function, _) = KNOWN.iter().find(|(_, known)| known.is_close_to(&form))?;
        Some(curve(*function, chain.source, node))
    })
}

/// The general POW takes some thirty times as long as these.
pub(super) fn power(editor: &mut Editor, node: &Node) -> Option<Node> {
    let function =
        match scalar(editor, node.input(1).filter(|_| node.function() == Some(Binary::Pow.into()))?)? {
            2.0 => Unary::Square,
            3.0 => Unary::Cube,
            0.5 => Unary::PowHalf,
            -0.5 => Unary::PowMinusHalf,
            -1.0 => Unary::Reciprocal,
            _ => return None,
        };
    Some(curve(function, node.input(0)?, node))
}

fn curve(function: Unary, input: TensorId, replaced: &Node) -> Node {
    Node::new(
        Operation::Map { function: function.into(), origin: OpKey::Internal("CURVE") },
        &[input],
        &replaced.outputs,
    )
}

fn scalar(editor: &Editor, id: TensorId) -> Option<f32> {
    if let &[value] = editor.tensors[id].values::<f32>()? { Some(value) } else { None }
}

fn float_function(editor: &Editor, node: &Node) -> Option<Function> {
    node.function().filter(|_| node.operands().all(|id| editor.tensors[id].dtype == DataType::F32))
}

impl Form {
    const fn gated(offset: Cubic, factor: Cubic, gate: Unary, argument: Cubic) -> Self {
        Self { offset, factor, gate: Some(gate), argument }
    }

    fn plain(offset: Cubic) -> Self {
        Self { offset, factor: ZERO, gate: None, argument: ZERO }
    }

    fn constant(value: f64) -> Self {
        Self::plain([value, 0.0, 0.0, 0.0])
    }

    /// The form of a function's result, if it has one.
    fn after(function: Function, inputs: &[Self]) -> Option<Self> {
        match (function, inputs) {
            (Function::Unary(function), &[x]) => x.through(function),
            (Function::Binary(function, clamp), &[a, b]) => {
                let result = match function {
                    Binary::Add => a.plus(b),
                    Binary::Sub => a.plus(b.through(Unary::Neg)?),
                    Binary::Mul => a.times(b),
                    Binary::Div if b.gate.is_none() && b.offset[1..] == [0.0; 3] => {
                        a.scaled(1.0 / b.offset[0], 0.0)
                    }
                    _ => None,
                };
                if clamp == Clamp::NONE { result } else { result?.through(Unary::Clamp(clamp)) }
            }
            _ => None,
        }
    }

    fn through(self, function: Unary) -> Option<Self> {
        match function {
            Unary::Neg => self.scaled(-1.0, 0.0),
            Unary::Square => self.times(self),
            Unary::Cube => self.times(self)?.times(self),
            _ if self.gate.is_some() => None,
            Unary::Logistic | Unary::Erf | UNIT_CLAMP => Some(Self::gated(ZERO, ONE, function, self.offset)),
            Unary::Tanh => self.scaled(2.0, 0.0)?.through(Unary::Logistic)?.scaled(2.0, -1.0),
            Unary::Clamp(Clamp { low, high }) if (high - low).is_finite() => {
                let span = f64::from(high - low);
                let low = f64::from(low);
                self.scaled(1.0 / span, -low / span)?.through(UNIT_CLAMP)?.scaled(span, low)
            }
            _ => None,
        }
    }

    fn scaled(self, factor: f64, shift: f64) -> Option<Self> {
        self.times(Self::constant(factor))?.plus(Self::constant(shift))
    }

    /// The operands with the one that has no gate last, unless both have one.
    fn ordered(self, other: Self) -> Option<(Self, Cubic)> {
        let (gated, plain) = if other.gate.is_none() { (self, other) } else { (other, self) };
        plain.gate.is_none().then_some((gated, plain.offset))
    }

    fn plus(self, other: Self) -> Option<Self> {
        let (form, term) = self.ordered(other)?;
        Some(Self { offset: from_fn(|power| form.offset[power] + term[power]), ..form })
    }

    fn times(self, other: Self) -> Option<Self> {
        let (form, by) = self.ordered(other)?;
        Some(Self { offset: product(form.offset, by)?, factor: product(form.factor, by)?, ..form })
    }

    fn is_close_to(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|form| [form.offset, form.factor, form.argument]);
        let close = |(a, b): (&f64, &f64)| (a - b).abs() <= TOLERANCE * a.abs();
        self.gate == other.gate && own.as_flattened().iter().zip(others.as_flattened()).all(close)
    }
}

/// `None` if it is no cubic.
fn product(a: Cubic, b: Cubic) -> Option<Cubic> {
    let mut terms = [0.0; 7];
    for (i, a) in a.iter().enumerate() {
        b.iter().enumerate().for_each(|(j, b)| terms[i + j] += a * b);
    }
    (terms[4..] == [0.0; 3]).then(|| from_fn(|power| terms[power]))
}

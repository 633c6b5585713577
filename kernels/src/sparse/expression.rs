//! Elementwise expressions over numbered operands.

#[cfg(test)]
use std::fmt;

use crate::elementwise::{Binary, Unary};
use crate::post::Clamp;

/// The operands of one lattice, which therefore has under 32 points. Longer expressions are split.
pub(super) const MOST_OPERANDS: usize = 5;

/// Some of a lattice's operands, as bits.
pub(super) type Set = u8;

pub(super) fn apply_unary(function: Unary, values: &mut [f32]) {
    fn map(values: &mut [f32], function: impl Fn(f32) -> f32) {
        values.iter_mut().for_each(|x| *x = function(*x));
    }
    // The commonest get loops that the compiler vectorises.
    match function {
        Unary::Neg => map(values, |x| -x),
        Unary::Abs => map(values, f32::abs),
        Unary::Square => map(values, |x| x * x),
        Unary::Sqrt => map(values, f32::sqrt),
        Unary::Clamp(Clamp { low, high }) => map(values, |x| x.clamp(low, high)),
        _ => map(values, |x| function.of(x.into()) as f32),
    }
}

pub(super) fn apply_binary(function: Binary, left: &mut [f32], right: &[f32]) {
    let pairs = left.iter_mut().zip(right);
    match function {
        Binary::Add => pairs.for_each(|(a, b)| *a += b),
        Binary::Sub => pairs.for_each(|(a, b)| *a -= b),
        Binary::Mul => pairs.for_each(|(a, b)| *a *= b),
        _ => unreachable!("an expression has no other function of two values"),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Operand(usize),
    /// What a sparse operand holds where it stores nothing, or a scalar operand's value.
    Fill(usize),
    /// The function maps zero to zero and, but for the sine, is monotonic on each side of it.
    Unary(Unary, Box<Self>),
    /// A sum, a difference or a product.
    Binary(Binary, Box<[Self; 2]>),
}

/// A piece of a long expression. Its result is the next operand, after those of earlier stages.
#[derive(Debug, PartialEq)]
pub struct Stage {
    pub expression: Expression,
    /// What its operands' numbers stand for.
    pub operands: Vec<usize>,
}

impl Expression {
    #[must_use]
    pub fn then(self, op: Unary) -> Self {
        Self::Unary(op, Box::new(self))
    }

    pub fn binary(op: Binary, left: Self, right: Self) -> Self {
        Self::Binary(op, Box::new([left, right]))
    }

    /// The number of operations and leaves.
    pub fn size(&self) -> usize {
        match self {
            Self::Operand(_) | Self::Fill(_) => 1,
            Self::Unary(_, inner) => 1 + inner.size(),
            Self::Binary(_, sides) => 1 + sides[0].size() + sides[1].size(),
        }
    }

    pub(super) fn has_product(&self) -> bool {
        match self {
            Self::Operand(_) | Self::Fill(_) => false,
            Self::Unary(_, inner) => inner.has_product(),
            Self::Binary(op, sides) => *op == Binary::Mul || sides.iter().any(Self::has_product),
        }
    }

    pub fn renumber(&mut self, number: &mut dyn FnMut(usize) -> usize) {
        match self {
            Self::Operand(operand) | Self::Fill(operand) => *operand = number(*operand),
            Self::Unary(_, inner) => inner.renumber(number),
            Self::Binary(_, sides) => sides.iter_mut().for_each(|side| side.renumber(number)),
        }
    }

    /// Whether it is zero wherever the operands that `is_zero` names are, and the others are finite.
    pub fn vanishes(&self, is_zero: &dyn Fn(usize) -> bool) -> bool {
        match self {
            Self::Operand(operand) | Self::Fill(operand) => is_zero(*operand),
            Self::Unary(_, inner) => inner.vanishes(is_zero),
            Self::Binary(Binary::Mul, sides) => sides.iter().any(|side| side.vanishes(is_zero)),
            Self::Binary(_, sides) => sides.iter().all(|side| side.vanishes(is_zero)),
        }
    }

    /// What is left of it where only the `present` operands store a value; `None` is zero.
    /// The fills of `zeros` are zero.
    pub(super) fn restricted(&self, present: Set, zeros: Set) -> Option<Self> {
        match self {
            Self::Operand(operand) if has(present, *operand) => Some(self.clone()),
            &(Self::Operand(operand) | Self::Fill(operand)) => {
                (!has(zeros, operand)).then_some(Self::Fill(operand))
            }
            Self::Unary(op, inner) => Some(inner.restricted(present, zeros)?.then(*op)),
            Self::Binary(op, sides) => {
                match (*op, sides[0].restricted(present, zeros), sides[1].restricted(present, zeros)) {
                    (op, Some(left), Some(right)) => Some(Self::binary(op, left, right)),
                    (Binary::Mul, ..) => None,
                    (Binary::Sub, None, right) => Some(right?.then(Unary::Neg)),
                    (_, left, right) => left.or(right),
                }
            }
        }
    }

    /// Cuts an expression over `count` operands into stages small enough for a lattice each.
    pub fn split(mut self, count: usize) -> Vec<Stage> {
        let mut stages = Vec::new();
        self.shorten(count, &mut stages);
        stages.push(Stage::new(self));
        stages
    }

    /// Moves parts into `stages` until few enough operands are left, and lists those.
    fn shorten(&mut self, count: usize, stages: &mut Vec<Stage>) -> Vec<usize> {
        let sides = match self {
            Self::Operand(operand) | Self::Fill(operand) => return vec![*operand],
            Self::Unary(_, inner) => return inner.shorten(count, stages),
            Self::Binary(_, sides) => sides,
        };
        let mut operands = sides.each_mut().map(|side| side.shorten(count, stages));
        loop {
            let mut both = operands[0].clone();
            both.extend(operands[1].iter().filter(|operand| !operands[0].contains(operand)));
            if both.len() <= MOST_OPERANDS {
                return both;
            }
            let longer = usize::from(operands[1].len() > operands[0].len());
            let result = count + stages.len();
            stages.push(Stage::new(std::mem::replace(&mut sides[longer], Self::Operand(result))));
            operands[longer] = vec![result];
        }
    }
}

impl Stage {
    fn new(mut expression: Expression) -> Self {
        let mut operands = Vec::new();
        expression.renumber(&mut |operand| {
            operands.iter().position(|&known| known == operand).unwrap_or_else(|| {
                operands.push(operand);
                operands.len() - 1
            })
        });
        Self { expression, operands }
    }
}

#[inline(always)]
pub(super) fn has(set: Set, operand: usize) -> bool {
    set >> operand & 1 == 1
}

/// The set of the operands that pass a test.
#[inline(always)]
pub(super) fn set_of(test: impl Fn(usize) -> bool) -> Set {
    (0..MOST_OPERANDS).fold(0, |set, operand| set | Set::from(test(operand)) << operand)
}

/// Names the operands a, b, c and so on.
#[cfg(test)]
impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = |operand: usize| char::from(b'a' + (operand % 26) as u8);
        match self {
            Self::Operand(operand) => write!(f, "{}", name(*operand)),
            Self::Fill(operand) => write!(f, "fill({})", name(*operand)),
            Self::Unary(op, inner) => write!(f, "{op:?}({inner})"),
            Self::Binary(op, sides) => {
                write!(f, "({} {} {})", sides[0], ["+", "-", "*"][*op as usize], sides[1])
            }
        }
    }
}

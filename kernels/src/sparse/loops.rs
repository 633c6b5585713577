//! Plans the loops of an expression: one lattice for each loop and each way to reach it.

use std::array::from_fn;

use super::expression::{Expression, MOST_OPERANDS, Set, has, set_of};
use super::lattice::{Operands, Point, SETS, lattice};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// Every level is compressed.
    Sparse {
        zero_fill: bool,
    },
    Dense,
    /// It has only a fill.
    #[default]
    Scalar,
}

/// How an operand is stored. Its shape must broadcast to the result's.
#[derive(Clone, Copy, Default)]
pub struct Format<'a> {
    pub kind: Kind,
    pub shape: &'a [usize],
}

/// One loop, over adjacent axes that every operand treats alike.
pub(super) struct Loop {
    pub length: u64,
    /// What one turn adds to the offset in the result.
    pub step: u64,
    /// The same for each operand: 0 where it is broadcast.
    pub steps: [u64; MOST_OPERANDS],
}

/// A lattice in the form that the executor reads.
pub(super) struct Cases {
    /// The operands whose lists are compared, and the others that a point may read.
    pub tested: Vec<usize>,
    pub untested: Vec<usize>,
    /// For each set of those lists that stores a coordinate, the first point that applies; 0 for none.
    pub points: [Set; SETS],
}

/// The lattices under one assumption about fills. Each table is by the set of present operands.
pub(super) struct Nest {
    pub zeros: Set,
    /// For each loop; `None` where no outer point leads.
    pub cases: Vec<[Option<Cases>; SETS]>,
    /// What to compute in the innermost loop; `None` is zero. The empty set has the result's fill.
    pub expressions: [Option<Expression>; SETS],
    /// The operand that the result equals where it has no entry.
    pub background: Option<usize>,
}

/// The plan for one expression, of at most 5 operands, and their formats.
pub struct Merger {
    pub(super) expression: Expression,
    pub(super) kinds: [Kind; MOST_OPERANDS],
    /// How many elements of the result each element of an operand stands for.
    pub(super) repeats: [u64; MOST_OPERANDS],
    pub(super) loops: Vec<Loop>,
    /// It skips the products of unstored zeros.
    pub(super) skipping: Nest,
    /// It skips none, for when a factor is not finite.
    pub(super) thorough: Nest,
}

impl Merger {
    /// If the result will be made dense, `onto_copy` lets it start as a copy of a dense operand.
    pub fn new(expression: Expression, formats: &[Format], shape: &[usize], onto_copy: bool) -> Self {
        let formats: [Format; MOST_OPERANDS] = from_fn(|at| formats.get(at).copied().unwrap_or_default());
        let kinds = formats.map(|format| format.kind);
        let loops = loops(&formats, shape);
        let repeats = from_fn(|at| loops.iter().filter(|it| it.steps[at] == 0).map(|it| it.length).product());
        let zeros = set_of(|at| kinds[at] == Kind::Sparse { zero_fill: true });
        let background = copied_operand(&expression, &kinds).filter(|&at| onto_copy && repeats[at] == 1);
        let skipping = Nest::new(&expression, &kinds, &loops, zeros, background);
        let thorough = Nest::new(&expression, &kinds, &loops, 0, None);
        Self { expression, kinds, repeats, loops, skipping, thorough }
    }
}

/// The dense operand that an expression equals wherever no sparse one stores a value.
pub fn copied_operand(expression: &Expression, kinds: &[Kind]) -> Option<usize> {
    if kinds.len() > MOST_OPERANDS {
        return None;
    }
    let of_kind = |kind: Kind| set_of(|at| kinds.get(at) == Some(&kind));
    match expression.restricted(of_kind(Kind::Dense), of_kind(Kind::Sparse { zero_fill: true }))? {
        Expression::Operand(at) => Some(at),
        _ => None,
    }
}

/// Outermost first, and at least one.
fn loops(formats: &[Format; MOST_OPERANDS], shape: &[usize]) -> Vec<Loop> {
    let mut loops = Vec::<Loop>::new();
    let mut step = 1;
    let mut steps = [1; MOST_OPERANDS];
    for (from_end, &length) in shape.iter().rev().enumerate().filter(|axis| *axis.1 != 1) {
        let moving = set_of(|at| formats[at].shape.iter().rev().nth(from_end) == Some(&length));
        let length = length as u64;
        match loops.last_mut() {
            Some(inner) if moving == set_of(|at| inner.steps[at] != 0) => inner.length *= length,
            _ => loops.push(Loop {
                length,
                step,
                steps: from_fn(|at| if has(moving, at) { steps[at] } else { 0 }),
            }),
        }
        step *= length;
        steps = from_fn(|at| if has(moving, at) { steps[at] * length } else { steps[at] });
    }
    if loops.is_empty() {
        loops.push(Loop { length: 1, step, steps });
    }
    loops.reverse();
    loops
}

impl Cases {
    fn new(points: &[Point]) -> Self {
        // The first point has every operand that any has.
        let (present, condition) = points.first().map_or((0, 0), |top| (top.present, top.condition));
        let operands = (0..MOST_OPERANDS).filter(|&at| has(present, at));
        let (tested, untested): (Vec<_>, _) = operands.partition(|&at| has(condition, at));
        let points = from_fn(|lists| {
            let here = tested
                .iter()
                .zip(0..)
                .fold(0, |set, (at, list)| set | Set::from(has(lists as Set, list)) << at);
            points.iter().find(|point| point.condition & !here == 0).map_or(0, |point| point.present)
        });
        Self { tested, untested, points }
    }
}

impl Nest {
    fn new(whole: &Expression, kinds: &[Kind], loops: &[Loop], zeros: Set, output: Option<usize>) -> Self {
        let mut expressions = [const { None }; SETS];
        expressions[usize::from(stored(kinds))] = whole.restricted(stored(kinds), zeros);
        let mut cases = Vec::new();
        for Loop { steps, .. } in loops {
            let compressed = set_of(|at| matches!(kinds[at], Kind::Sparse { .. }) && steps[at] != 0);
            let outer = std::mem::replace(&mut expressions, [const { None }; SETS]);
            cases.push(outer.map(|expression| {
                let points = lattice(&expression?, Operands { compressed, zeros, output });
                let cases = Cases::new(&points);
                points
                    .into_iter()
                    .for_each(|point| expressions[usize::from(point.present)] = Some(point.expression));
                Some(cases)
            }));
        }
        expressions[0] = whole.restricted(0, zeros);
        Self { zeros, cases, expressions, background: output }
    }
}

/// The operands that are present before the first loop.
pub(super) fn stored(kinds: &[Kind]) -> Set {
    set_of(|at| kinds[at] != Kind::Scalar)
}

//! Merge lattices: which coordinates of one loop to visit, and what to compute at each.
//!
//! After Kjolstad et al., "The Tensor Algebra Compiler" (2017), with fills that need not be zero.

use super::expression::{Expression, MOST_OPERANDS, Set, has};
use crate::elementwise::Binary;

/// How many sets of operands there are.
pub(super) const SETS: usize = 1 << MOST_OPERANDS;

/// What a loop knows of the operands.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    /// Those whose level in this loop is compressed. The rest have a value at every coordinate.
    pub compressed: Set,
    /// Those whose fill is zero, and makes a product zero.
    pub zeros: Set,
    /// A dense one of which the output starts as a copy.
    pub output: Option<usize>,
}

/// One case of a loop: where these operands store a value, compute this.
pub(super) struct Point {
    pub present: Set,
    /// The present operands that must be tested.
    pub condition: Set,
    pub expression: Expression,
}

/// The points in the order to try them. Where none applies, the result is its own fill.
pub(super) fn lattice(expression: &Expression, operands: Operands) -> Vec<Point> {
    let found = sets(expression, operands.zeros);
    let mut points: Vec<Point> = Vec::new();
    for size in (1..=MOST_OPERANDS as u32).rev() {
        for present in (0..SETS as Set).filter(|&set| found[usize::from(set)] && set.count_ones() == size) {
            let condition = present & operands.compressed;
            // An earlier point that differs only in dense operands always wins.
            if points.iter().all(|earlier| earlier.condition != condition)
                && let Some(expression) = expression.restricted(present, operands.zeros)
            {
                points.push(Point { present, condition, expression });
            }
        }
    }
    points.retain(|point| Some(&point.expression) != operands.output.map(Expression::Operand).as_ref());
    points
}

/// Marks each set of operands that is enough to make the expression differ from its fill.
fn sets(expression: &Expression, zeros: Set) -> [bool; SETS] {
    let mut found = [false; SETS];
    match expression {
        Expression::Operand(operand) => found[1 << operand] = true,
        Expression::Fill(_) => {}
        Expression::Unary(_, inner) => return sets(inner, zeros),
        Expression::Binary(op, sides) => {
            let [left, right] = sides.each_ref().map(|side| sets(side, zeros));
            for a in (0..SETS).filter(|&set| left[set]) {
                (0..SETS).filter(|&set| right[set]).for_each(|b| found[a | b] = true);
            }
            // After the conjunction comes each side alone, unless the absent side is a zero factor.
            for (alone, absent) in [(left, &sides[1]), (right, &sides[0])] {
                if *op != Binary::Mul || !absent.vanishes(&|operand| has(zeros, operand)) {
                    found.iter_mut().zip(alone).for_each(|(found, alone)| *found |= alone);
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sparse::Stage;

    /// Reads postfix notation. A capital is a scalar.
    fn parse(postfix: &str) -> Expression {
        let mut stack = Vec::new();
        for symbol in postfix.bytes() {
            let op = match symbol {
                b'+' => Binary::Add,
                b'-' => Binary::Sub,
                b'*' => Binary::Mul,
                _ => {
                    let leaf =
                        if symbol.is_ascii_uppercase() { Expression::Fill } else { Expression::Operand };
                    stack.push(leaf(usize::from(symbol.to_ascii_lowercase() - b'a')));
                    continue;
                }
            };
            let right = stack.pop().unwrap();
            let left = stack.pop().unwrap();
            stack.push(Expression::binary(op, left, right));
        }
        stack.pop().unwrap()
    }

    /// Each point as "condition: expression".
    fn points(postfix: &str, compressed: &str, zeros: &str, output: Option<usize>) -> Vec<String> {
        let set = |names: &str| names.bytes().fold(0, |set, name| set | 1 << (name - b'a'));
        let names =
            |set: Set| "abcde".chars().zip(0..).filter(move |name| has(set, name.1)).map(|name| name.0);
        let operands = Operands { compressed: set(compressed), zeros: set(zeros), output };
        let line =
            |point: &Point| format!("{}: {}", names(point.condition).collect::<String>(), point.expression);
        lattice(&parse(postfix), operands).iter().map(line).collect()
    }

    #[test]
    fn a_product_intersects_and_a_sum_unites() {
        assert_eq!(points("ab*", "ab", "ab", None), ["ab: (a * b)"]);
        assert_eq!(points("ab-", "ab", "ab", None), ["ab: (a - b)", "a: a", "b: Neg(b)"]);
        assert_eq!(points("ab+c*", "abc", "abc", None), ["abc: ((a + b) * c)", "ac: (a * c)", "bc: (b * c)"]);
        assert_eq!(points("ab*c+", "abc", "abc", None), ["abc: ((a * b) + c)", "ab: (a * b)", "c: c"]);
    }

    #[test]
    fn a_repeated_operand_is_tested_once() {
        assert_eq!(points("aa*", "a", "a", None), ["a: (a * a)"]);
        assert_eq!(points("ab*a+", "ab", "ab", None), ["ab: ((a * b) + a)", "a: a"]);
    }

    #[test]
    fn dense_operands_are_never_tested_or_absent() {
        assert_eq!(points("ab*", "a", "a", None), ["a: (a * b)"]);
        assert_eq!(points("ab+", "a", "a", None), ["a: (a + b)", ": b"]);
        assert_eq!(points("ab+c*", "ac", "ac", None), ["ac: ((a + b) * c)", "c: (b * c)"]);
    }

    #[test]
    fn a_point_that_copies_the_output_is_dropped() {
        assert_eq!(points("ab+", "a", "a", Some(1)), ["a: (a + b)"]);
        assert_eq!(points("ab-", "a", "a", Some(1)), ["a: (a - b)", ": Neg(b)"]);
    }

    #[test]
    fn a_fill_that_may_not_be_zero_keeps_the_other_factor() {
        assert_eq!(points("ab*", "ab", "b", None), ["ab: (a * b)", "b: (fill(a) * b)"]);
        assert_eq!(points("aC+b*", "ab", "ab", None), ["ab: ((a + fill(c)) * b)", "b: (fill(c) * b)"]);
    }

    #[test]
    fn a_long_expression_is_split() {
        let stage =
            |postfix, operands: &[usize]| Stage { expression: parse(postfix), operands: operands.into() };
        assert_eq!(parse("ab+c*").split(3), [stage("ab+c*", &[0, 1, 2])]);
        let stages = [stage("ab+c+d+", &[0, 1, 2, 3]), stage("abc-d-*", &[7, 4, 5, 6])];
        assert_eq!(parse("ab+c+d+ef-g-*").split(7), stages);
    }
}

//! The kernel of nearly every elementwise op: a function, taken over inputs that broadcast.

use std::borrow::Cow;

use flintlite_kernels::elementwise::{Binary, Broadcast, MOST_INPUTS, Row};
use smallvec::SmallVec;

use super::strings::CompareStrings;
use super::total_order::TotalOrder;
use crate::ir::{Function, Node};
use crate::ops::conversion::Convert;
use crate::ops::prelude::*;

/// Prepares an elementwise node of any dialect.
pub(super) fn prepare(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let function = node.node.function().ok_or_else(|| node.unsupported_types())?;
    let inputs = (0..node.input_count()).map(|index| node.input(index));
    let inputs: SmallVec<[_; MOST_INPUTS]> = inputs.collect::<Result<_>>()?;
    let output = node.output(0)?;
    match function {
        Function::Binary(Binary::Equal | Binary::NotEqual, _) if inputs[0].dtype == DataType::String => {
            boxed::<CompareStrings>(node)
        }
        Function::TotalOrder(_) => boxed::<TotalOrder>(node),
        Function::Cast | Function::Convert if Convert::is_needed(function, inputs[0], output) => {
            boxed::<Convert>(node)
        }
        _ => {
            let row = function.row(&inputs, output)?.ok_or_else(|| node.unsupported_types())?;
            let rule = Rule::of(function, node.node, inputs[0]);
            Ok(Box::new(Map::with_rule(node, row, rule)?))
        }
    }
}

/// What a node does to each element, unless it is no such function or some values make it fail.
pub(crate) fn row_of(node: &Node, tensors: &[TensorInfo]) -> Option<Row> {
    if let Some(fused) = node.as_fused() {
        return fused_row(fused);
    }
    let function = node.function()?;
    let inputs: SmallVec<[_; MOST_INPUTS]> = node.reads().map(|id| &tensors[id]).collect();
    let row = function.row(&inputs, &tensors[node.outputs[0]]).ok()?;
    row.filter(|_| Rule::of(function, node, inputs[0]) == Rule::Any)
}

fn fused_row(fused: &Fused) -> Option<Row> {
    match fused {
        Fused::Table(row) => Some(row.clone()),
        Fused::MulAdd(clamp) => Some(Row::mul_add(*clamp)),
        Fused::Gated(function) => Row::gated(*function),
        _ => None,
    }
}

pub(super) fn shape(node: &Prepare) -> Result<Shape> {
    let first = first_shape(node)?;
    broadcast_shape(&input_shapes(node, &first, node.input_count())?)
}

/// SELECT's vector of conditions picks along the first axis, not the last.
fn first_shape<'a>(node: &Prepare<'a>) -> Result<Cow<'a, Shape>> {
    let mut first = Cow::Borrowed(&node.input(0)?.shape);
    if first.rank() == 1 && node.node.was(Builtin::Select) {
        first.to_mut().resize(node.input(1)?.shape.rank().max(1), 1);
    }
    Ok(first)
}

fn input_shapes<'a, 'n: 'a>(
    node: &Prepare<'n>,
    first: &'a Shape,
    count: usize,
) -> Result<SmallVec<[&'a [usize]; MOST_INPUTS]>> {
    let mut shapes = SmallVec::new();
    shapes.push(&first[..]);
    for index in 1..count {
        shapes.push(&node.input(index)?.shape[..]);
    }
    Ok(shapes)
}

/// The shape that all of these stretch to.
pub(crate) fn broadcast_shape(shapes: &[&[usize]]) -> Result<Shape> {
    let mut result =
        shapes.iter().max_by_key(|shape| shape.len()).map_or_else(Shape::default, |&shape| shape.into());
    for shape in shapes {
        for (joint, &len) in result.iter_mut().rev().zip(shape.iter().rev()) {
            ensure!(len == 1 || *joint == 1 || *joint == len, "the shapes {shapes:?} do not broadcast");
            *joint = if len == 1 { *joint } else { len };
        }
    }
    Ok(result)
}

/// Which integers the second input may not hold.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Any,
    Divisor,
    Exponent,
}

impl Rule {
    fn of(function: Function, node: &Node, first: &TensorInfo) -> Self {
        use DataType::{I8, I16, I32, I64, U8, U16, U32, U64};
        let integers = matches!(first.dtype, I8 | U8 | I16 | U16 | I32 | U32 | I64 | U64);
        let plain = integers && (first.dtype.bits() > 16 || first.quantization().is_none());
        match function {
            Function::Binary(Binary::FloorDiv | Binary::FloorMod | Binary::Rem, _) if integers => {
                Self::Divisor
            }
            Function::Binary(Binary::Div, _) if plain => Self::Divisor,
            Function::Binary(Binary::Pow, _) if plain && node.was(Builtin::Pow) => Self::Exponent,
            _ => Self::Any,
        }
    }

    fn check(self, values: Ints) -> Result<()> {
        for (index, value) in values.iter().enumerate() {
            ensure!(
                self != Self::Divisor || value != 0,
                "division by zero: element {index} of the divisor is 0"
            );
            ensure!(self != Self::Exponent || value >= 0, "an integer has the negative exponent {value}");
        }
        Ok(())
    }
}

pub(crate) struct Map {
    row: Row,
    broadcast: Broadcast,
    rule: Rule,
}

impl Map {
    /// `row` must be made for the types of the node's inputs and output.
    pub fn new(node: &mut Prepare, row: Row) -> Result<Self> {
        Self::with_rule(node, row, Rule::Any)
    }

    fn with_rule(node: &mut Prepare, row: Row, rule: Rule) -> Result<Self> {
        let first = first_shape(node)?;
        let shapes = input_shapes(node, &first, row.inputs())?;
        let shape = broadcast_shape(&shapes)?;
        node.set_output_shape(0, &shape)?;
        for (index, width) in row.input_widths().enumerate() {
            let is_checked = index == 1 && rule != Rule::Any;
            if width == row.width() && node.input(index)?.elements() == shape.elements() && !is_checked {
                node.may_overwrite(index);
            }
        }
        Ok(Self { broadcast: Broadcast::new(&shape, &shapes), row, rule })
    }

    /// Fills the output, and gives its bytes.
    pub fn compute<'a>(&self, io: &mut Eval<'a>) -> Result<&'a [u8]> {
        if self.rule != Rule::Any {
            self.rule.check(io.ints(1)?)?;
        }
        let mut operands = [None; MOST_INPUTS];
        let count = self.row.inputs();
        for (index, operand) in operands[..count].iter_mut().enumerate() {
            if !io.overwrites(index) {
                *operand = Some(io.input_bytes(index)?);
            }
        }
        let output = io.output_bytes(0)?;
        self.broadcast.run(io.cpu(), &self.row, &operands[..count], output);
        Ok(output)
    }
}

impl Kernel for Map {
    /// For several ops fused into one.
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let row = node.fused().and_then(fused_row).ok_or_else(|| node.unsupported_types())?;
        Self::new(node, row)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        self.compute(io).map(drop)
    }
}

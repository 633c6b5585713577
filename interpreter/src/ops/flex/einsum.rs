//! Einsum of one or two operands, as views, sums and a batched matrix product.

use super::node_def::NodeDef;
use crate::ir::TensorId;
use crate::op::Builder;
use crate::ops::layout::View;
use crate::ops::prelude::*;

/// A letter's code, or past those an axis under the ellipsis, counted from the last.
type Label = usize;
const FIRST_UNNAMED: Label = 128;

/// A tensor with a label for each axis.
struct Operand {
    id: TensorId,
    labels: Vec<Label>,
    shape: Shape,
}

/// Every label with its length.
struct Lengths(Vec<(Label, usize)>);

pub(super) const OPS: &[OpKey] =
    &[OpKey::Builtin(Builtin::BatchMatmul), OpKey::Builtin(Builtin::Sum), OpKey::Internal("STRIDED_COPY")];

pub(super) fn lower(builder: &mut Builder) -> Result<TensorId> {
    builder.check_inputs(builder.tensors[0].dtype)?;
    let equation = NodeDef::parse(&builder.node.custom_options)?.text("equation").unwrap_or_default();
    let count = builder.input_count();
    let sides = equation.split_once("->").filter(|sides| sides.0.split(',').count() == count);
    let Some((terms, result)) = sides else {
        bail!(Malformed, "the equation {equation:?} needs {count} operands and a result");
    };
    let mut operands = Vec::new();
    for (id, term) in terms.split(',').enumerate() {
        let shape = builder.shape(id);
        let labels = labels(term, shape.rank().saturating_sub(letters(term).count()))?;
        ensure!(labels.len() == shape.rank(), "the subscripts {term:?} do not fit shape {shape}");
        operands.push(Operand { id, labels, shape });
    }
    let lengths = Lengths::of(&operands)?;
    let wanted = labels(result, lengths.labels(|label| label >= FIRST_UNNAMED).len())?;
    let distinct = lengths.labels(|label| wanted.contains(&label)).len() == wanted.len();
    ensure!(distinct, Unsupported, "the result of {equation:?} has a repeated or unknown subscript");

    let product = match &operands[..] {
        [a, b] => lengths.product(builder, a, b, &wanted)?,
        _ => operands.swap_remove(0),
    };
    let groups: Vec<_> = wanted.chunks(1).collect();
    lengths.arranged(builder, &product, &groups)
}

fn letters(term: &str) -> impl Iterator<Item = Label> {
    term.bytes().filter(u8::is_ascii_alphabetic).map(Label::from)
}

/// The labels of a term whose ellipsis, if it has one, covers `unnamed` axes.
fn labels(term: &str, unnamed: usize) -> Result<Vec<Label>> {
    let (before, after, unnamed) = term.split_once("...").map_or((term, "", 0), |(a, b)| (a, b, unnamed));
    let valid = before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
    ensure!(valid, Malformed, "the subscripts {term:?} must be letters, with one ellipsis at most");
    Ok(letters(before).chain((FIRST_UNNAMED..FIRST_UNNAMED + unnamed).rev()).chain(letters(after)).collect())
}

impl Lengths {
    /// Only the axes under an ellipsis broadcast.
    fn of(operands: &[Operand]) -> Result<Self> {
        let mut all = Vec::<(Label, usize)>::new();
        for (&label, &len) in
            operands.iter().flat_map(|operand| operand.labels.iter().zip(operand.shape.iter()))
        {
            match all.iter_mut().find(|entry| entry.0 == label) {
                None => all.push((label, len)),
                Some((FIRST_UNNAMED.., known)) if *known == 1 => *known = len,
                Some((FIRST_UNNAMED.., _)) if len == 1 => {}
                Some((_, known)) => ensure!(*known == len, "one subscript has the lengths {known} and {len}"),
            }
        }
        Ok(Self(all))
    }

    fn labels(&self, keep: impl Fn(Label) -> bool) -> Vec<Label> {
        self.0.iter().map(|entry| entry.0).filter(|&label| keep(label)).collect()
    }

    fn shape(&self, labels: &[Label]) -> Shape {
        labels.iter().filter_map(|&label| Some(self.0.iter().find(|entry| entry.0 == label)?.1)).collect()
    }

    /// The operand with one axis for each group of labels, summed over its other labels.
    fn arranged(&self, builder: &mut Builder, operand: &Operand, groups: &[&[Label]]) -> Result<TensorId> {
        let mut labels = groups.concat();
        let summed = self.labels(|label| operand.labels.contains(&label) && !labels.contains(&label));
        labels.extend(&summed);
        // A repeated label walks a diagonal, and one of length 1 stays in place.
        let own = View::dense(&operand.shape);
        let mut view = View::dense(&self.shape(&labels));
        for (axis, label) in view.axes.iter_mut().zip(&labels) {
            let named =
                operand.labels.iter().zip(&own.axes).filter(|(name, axis)| *name == label && axis.0 > 1);
            axis.1 = named.fold(0, |stride, (_, axis)| axis.1.wrapping_add(stride));
        }
        let mut shape: Shape = groups.iter().map(|group| self.shape(group).elements()).collect();
        if summed.is_empty() {
            return builder.view(operand.id, view, &shape);
        }
        shape.push(self.shape(&summed).elements());
        let inputs = [builder.view(operand.id, view, &shape)?, builder.constant(&[], &[-1])?];
        builder.then(Builtin::Sum, &inputs, ())
    }

    fn product(&self, builder: &mut Builder, a: &Operand, b: &Operand, wanted: &[Label]) -> Result<Operand> {
        let found_in = |places: [bool; 3]| {
            self.labels(|label| {
                [&a.labels, &b.labels, wanted].map(|labels| labels.contains(&label)) == places
            })
        };
        let [batch, rows, columns, depth] =
            [[true, true, true], [true, false, true], [false, true, true], [true, true, false]].map(found_in);
        // Keeping an operand's last axis last often spares its copy.
        let adj_y = b.labels.last().is_some_and(|label| depth.contains(label));
        let matrix: [&[Label]; 3] =
            if adj_y { [&batch, &columns, &depth] } else { [&batch, &depth, &columns] };
        let inputs =
            [self.arranged(builder, a, &[&batch, &rows, &depth])?, self.arranged(builder, b, &matrix)?];
        let id = builder.then(
            Builtin::BatchMatmul,
            &inputs,
            options::BatchMatMul { adj_y, ..Default::default() },
        )?;
        let labels = [batch, rows, columns].concat();
        Ok(Operand { id, shape: self.shape(&labels), labels })
    }
}

//! A sparse value in a graph: an expression over tensors, which is never stored.

use flintlite_kernels::sparse::{Expression, Kind};
use flintlite_schema::Shape;

use super::{Binary, TensorId, TensorInfo, Unary};

/// The most operations and leaves in a formula, and so the most operands and stages together.
pub(crate) const MOST_TERMS: usize = 96;

/// An operand of a formula.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FormulaSource {
    /// The inputs of a SPARSE_TO_DENSE, and its `validate_indices`.
    List([TensorId; 4], bool),
    /// A sparse constant.
    Stored(TensorId),
    Dense(TensorId),
}

impl FormulaSource {
    pub fn inputs(&self) -> &[TensorId] {
        match self {
            Self::List(inputs, _) => inputs,
            Self::Stored(id) | Self::Dense(id) => std::slice::from_ref(id),
        }
    }

    /// `last` is the last of its inputs.
    pub fn kind(&self, last: &TensorInfo) -> Kind {
        match self {
            Self::List(..) => Kind::Sparse { zero_fill: last.values::<f32>() == Some(&[0.0]) },
            Self::Stored(_) => Kind::Sparse { zero_fill: true },
            Self::Dense(_) if last.elements() == 1 => Kind::Scalar,
            Self::Dense(_) => Kind::Dense,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Formula {
    pub expression: Expression,
    /// Each with its shape, which broadcasts to the result's. A sparse one has several elements.
    pub sources: Vec<(FormulaSource, Shape)>,
    pub shape: Shape,
}

impl Formula {
    pub fn of(source: FormulaSource, shape: &Shape) -> Self {
        Self {
            expression: Expression::Operand(0),
            sources: vec![(source, shape.clone())],
            shape: shape.clone(),
        }
    }

    pub fn then(self, op: Unary) -> Self {
        Self { expression: self.expression.then(op), ..self }
    }

    /// `shape` is that of the result.
    pub fn combine(mut self, op: Binary, mut right: Self, shape: &Shape) -> Self {
        let sources = &mut self.sources;
        right.expression.renumber(&mut |operand| {
            let source = &right.sources[operand];
            sources.iter().position(|known| known == source).unwrap_or_else(|| {
                sources.push(source.clone());
                sources.len() - 1
            })
        });
        Self {
            expression: Expression::binary(op, self.expression, right.expression),
            shape: shape.clone(),
            ..self
        }
    }

    /// The inputs that its sources add to a node.
    pub fn inputs(&self) -> impl Iterator<Item = TensorId> {
        self.sources.iter().flat_map(|source| source.0.inputs()).copied()
    }
}

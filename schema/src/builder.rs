//! Shorthands for building a [`Model`] by hand; [`Model::to_bytes`] writes it.

use std::sync::Arc;

use crate::options::{FieldKind, Options, Value, field_kinds};
use crate::{Bytes, DataType, Element, Model, OpCode, Operator, Quantization, Strings, Subgraph, Tensor};

impl From<Subgraph> for Model {
    fn from(graph: Subgraph) -> Self {
        Self { subgraphs: vec![graph], ..Self::default() }
    }
}

impl Subgraph {
    /// Adds a constant, a variable or a result.
    pub fn add(&mut self, tensor: Tensor) -> usize {
        self.tensors.push(tensor);
        self.tensors.len() - 1
    }

    /// Adds an input with the type, shape and quantization of `like`.
    pub fn add_input(&mut self, like: &Tensor) -> usize {
        self.inputs.push(self.tensors.len());
        self.add(like.without_data())
    }

    /// Adds an operator with one result, of the type and quantization of `like`.
    pub fn apply(
        &mut self,
        code: impl Into<OpCode>,
        inputs: &[usize],
        options: impl Into<Options>,
        like: &Tensor,
    ) -> usize {
        let output = self.add(like.without_data());
        self.add_op(code, inputs, &[output], options);
        output
    }

    pub fn add_op(
        &mut self,
        code: impl Into<OpCode>,
        inputs: &[usize],
        outputs: &[usize],
        options: impl Into<Options>,
    ) -> &mut Operator {
        self.operators.push_mut(Operator {
            code: code.into(),
            inputs: inputs.iter().copied().map(Some).collect(),
            outputs: outputs.to_vec(),
            intermediates: Vec::new(),
            options: options.into(),
            custom_options: Bytes::default(),
        })
    }
}

impl Options {
    /// For fuzzing: a copy with another value in one field, or in one element of a vector field.
    /// Both positions wrap around. The element after the last is added, and the next drops the last.
    pub fn with_field(&self, slot: usize, element: usize, value: i64) -> Self {
        let kinds = field_kinds(self.kind);
        let mut values = self.values.to_vec();
        let Some(slot) = slot.checked_rem(values.len()) else { return self.clone() };
        values[slot] = Some(match (kinds[slot], values[slot].take()) {
            (FieldKind::Int(_), _) => Value::Int(value),
            (FieldKind::Vector(width), old) => {
                let mut bytes = if let Some(Value::Vector(bytes)) = old { bytes } else { Vec::new() };
                let len = bytes.len();
                let start = element % (bytes.len() / width + 2) * width;
                if start > len {
                    bytes.truncate(len.saturating_sub(width));
                } else {
                    bytes.splice(start..len.min(start + width), value.to_le_bytes().into_iter().take(width));
                }
                Value::Vector(bytes)
            }
        });
        Self::new(self.kind, values)
    }
}

impl Tensor {
    /// A tensor without data.
    pub fn new(dtype: DataType, shape: &[usize]) -> Self {
        Self { dtype, shape: shape.into(), ..Self::default() }
    }

    pub fn of<T: Element>(shape: &[usize], values: &[T]) -> Self {
        Self::raw(T::TYPE, shape, bytemuck::cast_slice(values))
    }

    pub fn raw(dtype: DataType, shape: &[usize], bytes: &[u8]) -> Self {
        Self { data: Some(Bytes::copy_of(bytes).expect("memory for a constant")), ..Self::new(dtype, shape) }
    }

    pub fn strings(shape: &[usize], values: &[&str]) -> Self {
        let items: Vec<_> = values.iter().map(|value| value.as_bytes()).collect();
        let mut bytes = vec![0; Strings::encoded_len(&items).expect("under 2 GB of strings")];
        Strings::encode(&items, &mut bytes);
        Self::raw(DataType::String, shape, &bytes)
    }

    pub fn quantized(self, scale: f32, zero_point: i32) -> Self {
        self.with(Quantization::Affine { scales: vec![scale], zero_points: vec![zero_point], axis: 0 })
    }

    pub fn per_channel(self, scales: &[f32], axis: usize) -> Self {
        self.with(Quantization::Affine { scales: scales.to_vec(), zero_points: vec![0; scales.len()], axis })
    }

    pub fn with(self, quantization: Quantization) -> Self {
        Self { quantization: Some(Arc::new(quantization)), ..self }
    }

    pub fn without_data(&self) -> Self {
        Self { data: None, sparsity: None, ..self.clone() }
    }
}

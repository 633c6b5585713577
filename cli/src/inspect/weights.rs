//! The constants of a file, added up by type.

use std::collections::{BTreeMap, HashSet};

use flintlite_schema::{DataType, Model, Quantization, Tensor};
use serde_json::{Value, json};

use crate::array::Number;
use crate::terminal::{amount, bytes, counted};

#[derive(Default)]
pub struct Weights {
    dtype: DataType,
    bytes: usize,
    /// Of the dense shapes.
    values: usize,
    /// Stored or left out.
    zeros: usize,
    /// Tensors in a sparse format.
    sparse: usize,
}

/// The largest first. Data that several tensors share counts once.
pub fn by_type(model: &Model) -> Vec<Weights> {
    let mut all = BTreeMap::<String, Weights>::new();
    let mut seen = HashSet::new();
    for tensor in model.subgraphs.iter().flat_map(|graph| &graph.tensors) {
        let Some(data) = tensor.data.as_ref().filter(|data| !data.is_empty() && seen.insert(data.as_ptr()))
        else {
            continue;
        };
        let dtype = tensor.dtype;
        let values = tensor.shape.elements();
        let total = all.entry(dtype.to_string()).or_insert(Weights { dtype, ..Weights::default() });
        total.bytes = total.bytes.saturating_add(data.len());
        total.values = total.values.saturating_add(values);
        total.zeros = total.zeros.saturating_add(values.saturating_sub(nonzeros(tensor, data)));
        total.sparse += usize::from(tensor.sparsity.is_some());
    }
    let mut all: Vec<_> = all.into_values().collect();
    all.sort_by_key(|weights| std::cmp::Reverse(weights.bytes));
    all
}

fn nonzeros(tensor: &Tensor, data: &[u8]) -> usize {
    let zero = match tensor.quantization.as_deref() {
        Some(Quantization::Affine { zero_points, .. }) => zero_points.first().copied().unwrap_or(0),
        _ => 0,
    };
    match tensor.dtype.bits() {
        8 => data.iter().filter(|&&byte| byte != zero as u8).count(),
        _ if Number::read(tensor.dtype, data, 0).is_none() => tensor.shape.elements(),
        _ => {
            let numbers =
                (0..tensor.shape.elements()).map_while(|index| Number::read(tensor.dtype, data, index));
            numbers.filter(|number| number.real() != f64::from(zero)).count()
        }
    }
}

impl Weights {
    pub fn row(&self) -> [String; 5] {
        [
            self.dtype.to_string(),
            bytes(self.bytes),
            format!("{} values", amount(self.values as f64)),
            format!("{:.1}% zero", 100.0 * self.zeros as f64 / self.values.max(1) as f64),
            if self.sparse > 0 {
                format!("{} stored sparse", counted(self.sparse, "tensor"))
            } else {
                String::new()
            },
        ]
    }

    pub fn json(&self) -> Value {
        let Self { dtype, bytes, values, zeros, sparse } = self;
        json!({"dtype": dtype.to_string(), "bytes": bytes, "values": values, "zeros": zeros, "sparse_tensors": sparse})
    }
}

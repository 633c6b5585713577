//! A model's entry points, with their inputs and outputs.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result};
use flintlite::{DataType, EntryPoint, Interpreter, Model, Options, Runner};
use flintlite_schema::{Quantization, Signature, Subgraph};

use super::metadata::{self, Hints, TextRole, Tokenizer};
use crate::array::{is_float, is_integer, range};
use crate::terminal;

/// A signature, or the main subgraph of a model that has none for it.
pub struct Entry {
    pub key: Option<String>,
    pub subgraph: usize,
    /// In the subgraph's order, as are the outputs.
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// An input, an output, or another tensor that is read.
#[derive(Clone)]
pub struct Port {
    /// Its name in the signature, else in the file, else its number.
    pub name: String,
    pub tensor_name: String,
    pub tensor: usize,
    /// An input's key for a [`Runner`].
    pub position: usize,
    pub dtype: DataType,
    pub shape: Vec<usize>,
    /// For each axis, whether the model marks it as one to resize.
    pub dynamic: Vec<bool>,
    pub scales: Option<Scales>,
    pub hints: Hints,
}

/// How a quantized port's integers stand for real values.
#[derive(Clone, PartialEq)]
pub struct Scales {
    /// A scale and a zero point for the tensor, or for each index of `axis`.
    pub pairs: Vec<(f32, i32)>,
    pub axis: usize,
}

impl Scales {
    /// How many elements in a row share a scale.
    pub fn run(&self, shape: &[usize]) -> usize {
        shape.iter().skip(self.axis + 1).product::<usize>().max(1)
    }

    /// The scale and zero point of each element in turn, without end.
    pub fn each(&self, shape: &[usize]) -> impl Iterator<Item = (f64, f64)> + use<'_> {
        let run = self.run(shape);
        self.pairs
            .iter()
            .flat_map(move |&(scale, zero)| std::iter::repeat_n((scale.into(), zero.into()), run))
            .cycle()
    }
}

impl Entry {
    /// Never empty.
    pub fn all(model: &Model) -> Vec<Self> {
        let signatures = &model.file().signatures;
        let unnamed_main = signatures.iter().all(|signature| signature.subgraph != 0).then_some(None);
        unnamed_main
            .into_iter()
            .chain(signatures.iter().map(Some))
            .map(|signature| Self::new(model, signature))
            .collect()
    }

    /// The signature `key`, or by default the main subgraph.
    pub fn find(model: &Model, key: Option<&str>) -> Result<Self> {
        let signatures = &model.file().signatures;
        let keys = model.signature_keys().collect::<Vec<_>>();
        let Some(key) = key else {
            let main = signatures.iter().find(|signature| signature.subgraph == 0);
            if let Some(Signature { key, .. }) = main.filter(|_| keys.len() > 1) {
                terminal::note(&format!("using signature {key:?} of {keys:?}; --signature picks another"));
            }
            return Ok(Self::new(model, main));
        };
        let signature = signatures.iter().find(|signature| signature.key == key);
        let signature =
            signature.with_context(|| format!("the model has no signature {key:?}; it has {keys:?}"))?;
        Ok(Self::new(model, Some(signature)))
    }

    fn new(model: &Model, signature: Option<&Signature>) -> Self {
        let subgraph = signature.map_or(0, |signature| signature.subgraph);
        let graph = &model.file().subgraphs[subgraph];
        let [input_hints, output_hints] =
            if subgraph == 0 { metadata::hints(model) } else { Default::default() };
        Self {
            key: signature.map(|signature| signature.key.clone()),
            subgraph,
            inputs: ports(graph, &graph.inputs, signature.map(|signature| &*signature.inputs), &input_hints),
            outputs: ports(
                graph,
                &graph.outputs,
                signature.map(|signature| &*signature.outputs),
                &output_hints,
            ),
        }
    }

    /// Adds to `options` that these tensors can be read after an invoke.
    pub fn keeping<'p>(
        &self,
        model: &Model,
        ports: impl IntoIterator<Item = &'p Port>,
        options: Options,
    ) -> Result<Options> {
        let point = self.key.as_ref().map_or(Ok(EntryPoint::MAIN), |key| model.entry_point(key))?;
        Ok(options.keep_tensors(point, ports.into_iter().map(|port| port.tensor)))
    }

    pub fn runner<'a>(&self, interpreter: &'a mut Interpreter) -> flintlite::Result<Runner<'a>> {
        match &self.key {
            Some(key) => interpreter.signature(key),
            None => Ok(interpreter.main()),
        }
    }
}

fn ports(graph: &Subgraph, ids: &[usize], named: Option<&[(String, usize)]>, hints: &[Hints]) -> Vec<Port> {
    let own_names = || ids.iter().map(|&id| (graph.tensors[id].name.clone(), id)).collect();
    let order: HashMap<_, _> = ids.iter().enumerate().map(|(index, &id)| (id, index)).collect();
    let port = |(position, (name, id)): (usize, (String, usize))| Port {
        name: if name.is_empty() { position.to_string() } else { name },
        position,
        hints: order.get(&id).and_then(|&index| hints.get(index)).cloned().unwrap_or_default(),
        ..Port::of_tensor(graph, id)
    };
    let mut ports: Vec<_> =
        named.map_or_else(own_names, <[_]>::to_vec).into_iter().enumerate().map(port).collect();
    if named.is_some() {
        ports.sort_by_key(|port| order.get(&port.tensor));
    }
    ports
}

fn scales(quantization: &Quantization) -> Option<Scales> {
    let Quantization::Affine { scales, zero_points, axis } = quantization else { return None };
    let pairs = scales.iter().copied().zip(zero_points.iter().copied()).collect();
    scales.iter().all(|&scale| scale > 0.0).then_some(Scales { pairs, axis: *axis })
}

impl Port {
    pub fn of_tensor(graph: &Subgraph, id: usize) -> Self {
        let tensor = &graph.tensors[id];
        let marked =
            |axis| tensor.shape_signature.as_ref().is_some_and(|lengths| lengths.get(axis) == Some(&-1));
        Self {
            name: if tensor.name.is_empty() { format!("#{id}") } else { tensor.name.clone() },
            tensor_name: tensor.name.clone(),
            tensor: id,
            position: 0,
            dtype: tensor.dtype,
            shape: tensor.shape.to_vec(),
            dynamic: (0..tensor.shape.rank()).map(marked).collect(),
            scales: tensor.quantization.as_deref().filter(|_| is_integer(tensor.dtype)).and_then(scales),
            hints: Hints::default(),
        }
    }

    /// The tokenizer, if it takes a sentence's tokens.
    pub fn tokenizer(&self) -> Option<&Tokenizer> {
        match &self.hints.text {
            Some(TextRole::Tokens(tokenizer)) if self.dtype != DataType::String => Some(tokenizer),
            _ => None,
        }
    }

    /// The port that a user means by a name or a number. `arr_0` is NumPy's name for the first array.
    pub fn find(ports: &[Self], name: &str) -> Option<usize> {
        let number = || name.trim_start_matches("arr_").parse().ok().filter(|&index| index < ports.len());
        let by = |key: fn(&Self) -> &String| ports.iter().position(|port| key(port) == name);
        by(|port| &port.name).or_else(|| by(|port| &port.tensor_name)).or_else(number)
    }

    pub fn names(ports: &[Self]) -> Vec<&str> {
        ports.iter().map(|port| &*port.name).collect()
    }

    /// Whether it holds floats, or integers that stand for them.
    pub fn is_real(&self) -> bool {
        is_float(self.dtype) || self.scales.is_some()
    }

    /// Whether it holds integers that are not quantized.
    pub fn is_whole(&self) -> bool {
        is_integer(self.dtype) && self.scales.is_none()
    }

    /// The least and the greatest value that it can stand for, if it is quantized.
    pub fn real_range(&self) -> Option<[f64; 2]> {
        let &(scale, zero) = self.scales.as_ref()?.pairs.first()?;
        let (low, high) = range(self.dtype);
        Some([low, high].map(|step| f64::from(scale) * (step as f64 - f64::from(zero))))
    }

    /// Such as `[?, 2]`.
    pub fn shape_text(&self) -> String {
        let axis =
            |(length, &dynamic): (&usize, &bool)| if dynamic { "?".into() } else { length.to_string() };
        format!("[{}]", self.shape.iter().zip(&self.dynamic).map(axis).collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} ({} {})", self.name, self.dtype, self.shape_text())
    }
}

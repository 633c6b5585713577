//! What each input and output of a prefill or decode signature means.

use std::collections::HashMap;
use std::fmt;

use flintlite::{DataType, EntryPoint, Model, Tensor};

use super::embedder::Embedder;
use super::graphs::State;
use super::mask::Mask;
use crate::Result;
use crate::container::model_type;

pub const POSITIONS: [&str; 2] = ["input_pos", "positions"];
pub const MASK: [&str; 2] = ["mask", "attn_mask"];
pub const LOCAL_MASK: [&str; 2] = ["local_mask", "attn_mask_local"];
const TOKENS: [&str; 2] = ["tokens", "token_ids"];
const PARAMETERS: &str = "param_tensor";
/// Inputs that another model fills, each with that model's name.
pub const EMBEDDED: [(&str, &str); 2] =
    [("embeddings", model_type::EMBEDDER), ("per_layer_embeddings", model_type::PER_LAYER_EMBEDDER)];

/// What is written to an input before each invoke.
pub enum Input {
    Tokens,
    /// By the embedder at this index.
    Embeddings(usize),
    Positions,
    /// The chunk's start, its end, and its end again.
    Parameters,
    Mask(Mask),
}

pub struct StatePort {
    pub tensor: usize,
    pub state: usize,
}

pub struct Signature {
    pub key: String,
    pub entry: EntryPoint,
    /// How many tokens it reads.
    pub rows: usize,
    /// Each with its tensor's index.
    pub inputs: Vec<(usize, Input)>,
    pub state_ports: Vec<StatePort>,
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "signature {:?}", self.key)
    }
}

/// What all signatures of a model must agree with.
pub struct Conventions<'a> {
    pub model: &'a Model,
    pub embedders: &'a [Embedder],
    pub states: &'a [State],
    /// Every name that a state has, in any signature.
    pub state_names: &'a HashMap<&'a str, usize>,
    pub capacity: usize,
    /// Of the caches that a local mask is for.
    pub local_slots: usize,
    pub window: usize,
}

pub fn find_input<'a>(model: &'a Model, entry: EntryPoint, names: &[&str]) -> Result<Option<Tensor<'a>>> {
    Ok(model.inputs(entry)?.find(|input| names.contains(&input.name())))
}

impl Conventions<'_> {
    pub fn signature(&self, key: &str, entry: EntryPoint) -> Result<Signature> {
        let rows = find_input(self.model, entry, &POSITIONS)?.map_or(0, |positions| positions.elements());
        ensure!(
            rows > 0,
            Unsupported,
            "it has no positions: an input {:?} or {:?}",
            POSITIONS[0],
            POSITIONS[1]
        );
        let mut signature =
            Signature { key: key.into(), entry, rows, inputs: Vec::new(), state_ports: Vec::new() };
        for tensor in self.model.inputs(entry)? {
            match self.state_port(&tensor)? {
                Some(port) => signature.state_ports.push(port),
                None => signature.inputs.push((tensor.index(), self.input(&tensor, rows)?)),
            }
        }
        for tensor in self.model.outputs(entry)? {
            signature.state_ports.extend(self.state_port(&tensor)?);
        }
        let reads_text =
            signature.inputs.iter().any(|(_, input)| matches!(input, Input::Tokens | Input::Embeddings(_)));
        ensure!(reads_text, Unsupported, "it takes neither tokens nor embeddings");
        Ok(signature)
    }

    fn state_port(&self, tensor: &Tensor) -> Result<Option<StatePort>> {
        let Some(&state) = self.state_names.get(tensor.name()) else { return Ok(None) };
        let State { dtype, shape, .. } = &self.states[state];
        let fits = tensor.dtype() == *dtype && tensor.shape() == shape;
        ensure!(fits, Unsupported, "{tensor:?} is not like the cache that decode reads, {dtype}{shape:?}");
        Ok(Some(StatePort { tensor: tensor.index(), state }))
    }

    fn input(&self, tensor: &Tensor, rows: usize) -> Result<Input> {
        let name = tensor.name();
        let integers = |input, count| {
            let fits = tensor.dtype() == DataType::I32 && tensor.elements() == count;
            ensure!(fits, Unsupported, "{tensor:?} must be {count} int32 values");
            Ok(input)
        };
        if TOKENS.contains(&name) {
            integers(Input::Tokens, rows)
        } else if POSITIONS.contains(&name) {
            integers(Input::Positions, rows)
        } else if name == PARAMETERS {
            integers(Input::Parameters, tensor.elements().max(3))
        } else if MASK.contains(&name) {
            let mask = Mask::new(tensor, rows)?;
            ensure!(
                mask.slots == self.capacity,
                Unsupported,
                "{tensor:?} must have {} columns",
                self.capacity
            );
            Ok(Input::Mask(mask))
        } else if LOCAL_MASK.contains(&name) {
            Mask::new(tensor, rows)?.over_ring(self.local_slots, self.window, rows).map(Input::Mask)
        } else if let Some((_, model)) = EMBEDDED.iter().find(|(input, _)| *input == name) {
            let Some(index) = self.embedders.iter().position(|embedder| embedder.name == *model) else {
                bail!(Malformed, "{tensor:?} needs the model {model}, which the bundle lacks")
            };
            self.embedders[index].check_fills(tensor, rows)?;
            Ok(Input::Embeddings(index))
        } else {
            bail!(Unsupported, "the meaning of the input {tensor:?} is unknown")
        }
    }
}

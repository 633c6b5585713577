//! A bundle's models, checked against the conventions for generating text.

use std::collections::{HashMap, HashSet};

use flintlite::{DataType, EntryPoint, Model};

use super::embedder::Embedder;
use super::signature::{Conventions, EMBEDDED, LOCAL_MASK, MASK, Signature, find_input};
use crate::Result;
use crate::container::model_type;
use crate::error::Within;
use crate::metadata::{Executor, StateBuffer};

const DECODE: &str = "decode";
const PREFILL_PREFIX: &str = "prefill";
const LOGITS: &str = "logits";
/// In the names of convolution and recurrent states.
const RECURRENT_MARKS: [&str; 2] = ["_c_", "_r_"];

/// A tensor that each invoke reads and updates, such as one layer's keys.
pub struct State {
    pub dtype: DataType,
    pub shape: Vec<usize>,
    pub bytes: usize,
    is_recurrent: bool,
}

/// What the states remember of earlier tokens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum History {
    /// Each position has a slot of its own.
    Whole,
    /// Some layers reuse their slots, and see only the latest tokens.
    Ring { slots: usize, window: usize },
    /// Some state sums up all the tokens so far.
    Latest,
}

pub struct Graphs {
    pub main: Model,
    pub embedders: Vec<Embedder>,
    pub decode: Signature,
    /// Shortest first.
    prefills: Vec<Signature>,
    pub states: Vec<State>,
    pub history: History,
    /// The index of decode's tensor.
    pub logits: usize,
    pub vocabulary: usize,
    /// How many tokens the cache holds.
    pub capacity: usize,
}

impl Graphs {
    /// `load` gives another model of the bundle by its name.
    pub fn new(
        main: Model,
        executor: &Executor,
        load: impl Fn(&str) -> Result<Option<Model>>,
    ) -> Result<Self> {
        let part = format!("model {}", model_type::MAIN);
        let decode = main.entry_point(DECODE).map_err(|error| error!(Unsupported, "{part}: {error}"))?;
        let mut embedders = Vec::new();
        for (input, name) in EMBEDDED {
            if find_input(&main, decode, &[input])?.is_some()
                && let Some(model) = load(name)?
            {
                embedders.push(Embedder::new(name, model)?);
            }
        }
        Self::describe(main, decode, embedders, executor).within(part)
    }

    fn describe(
        main: Model,
        decode: EntryPoint,
        embedders: Vec<Embedder>,
        executor: &Executor,
    ) -> Result<Self> {
        if let Some(input) =
            main.inputs(decode)?.find(|input| input.shape_signature().is_some_and(|axes| axes.contains(&-1)))
        {
            bail!(Unsupported, "{input:?} has a dynamic shape: export the model with fixed lengths");
        }
        let logits = main.outputs(decode)?.find(|output| output.name() == LOGITS);
        let Some(logits) = logits else { bail!(Unsupported, "{DECODE} has no output {LOGITS:?}") };
        let (states, state_names) = states(&main, decode, &executor.states)?;
        let columns = |names| {
            Ok::<_, crate::Error>(
                find_input(&main, decode, names)?.and_then(|mask| mask.shape().last().copied()),
            )
        };
        let capacity = match columns(&MASK)? {
            Some(columns) => columns,
            None => longest_cache(&states),
        };
        let is_countable = |count: usize| count > 0 && i32::try_from(count).is_ok();
        ensure!(
            is_countable(capacity) && !states.is_empty(),
            Unsupported,
            "{DECODE} has no cache that it updates"
        );
        ensure!(is_countable(logits.elements()), Malformed, "{logits:?} is no row of logits");

        let has_axis = |len| states.iter().any(|state| state.shape.contains(&len));
        // Decode's local mask may have one more column, for the token itself.
        let local_slots = match columns(&LOCAL_MASK)? {
            Some(columns) if columns > 1 && !has_axis(columns) && has_axis(columns - 1) => columns - 1,
            columns => columns.unwrap_or(capacity).max(1),
        };
        let window = executor.sliding_window().unwrap_or(local_slots).min(local_slots);
        let all_have = |lens: &[usize]| {
            states.iter().all(|state| !state.is_recurrent && lens.iter().any(|len| state.shape.contains(len)))
        };
        let history = if local_slots < capacity && all_have(&[capacity, local_slots]) {
            History::Ring { slots: local_slots, window }
        } else if all_have(&[capacity]) {
            History::Whole
        } else {
            History::Latest
        };

        let conventions = Conventions {
            model: &main,
            embedders: &embedders,
            states: &states,
            state_names: &state_names,
            capacity,
            local_slots,
            window,
        };
        let signature =
            |(key, entry)| conventions.signature(key, entry).within(format_args!("signature {key:?}"));
        let decode = signature((DECODE, decode))?;
        ensure!(decode.rows == 1, Unsupported, "{DECODE} reads {} tokens, not 1", decode.rows);
        let prefills = main.entry_points().filter(|(key, _)| key.starts_with(PREFILL_PREFIX));
        let mut prefills = prefills.map(signature).collect::<Result<Vec<_>>>()?;
        prefills.retain(|prefill| prefill.rows <= capacity);
        prefills.sort_by_key(|prefill| prefill.rows);
        let vocabulary = logits.elements();
        let logits = logits.index();
        Ok(Self { main, embedders, decode, prefills, states, history, logits, vocabulary, capacity })
    }

    pub fn models(&self) -> impl Iterator<Item = (&str, &Model)> {
        let embedders = self.embedders.iter().map(|embedder| (embedder.name, &embedder.model));
        [(model_type::MAIN, &self.main)].into_iter().chain(embedders)
    }

    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.prefills.iter().chain([&self.decode])
    }

    /// The signature that reads the next of `count` tokens from `position`, and the position of its first row.
    ///
    /// A graph writes all its rows, padding included, so they must fit in the cache. Near its end, a chunk starts
    /// early and repeats some tokens, or else they go one at a time.
    pub fn next_chunk(&self, position: usize, count: usize) -> (&Signature, usize) {
        let can_repeat = self.history == History::Whole;
        let mut usable =
            self.prefills.iter().filter(|prefill| can_repeat || position + prefill.rows <= self.capacity);
        match usable.clone().find(|prefill| prefill.rows >= count).or(usable.next_back()) {
            Some(prefill) if count > 1 => (prefill, position.min(self.capacity - prefill.rows)),
            _ => (&self.decode, position),
        }
    }
}

/// Decode's inputs that the metadata lists or that it has an output of the same name for, and all their names.
fn states<'a>(
    model: &'a Model,
    decode: EntryPoint,
    listed: &'a [StateBuffer],
) -> Result<(Vec<State>, HashMap<&'a str, usize>)> {
    let listed: HashMap<_, _> = listed.iter().map(|buffer| (&*buffer.decode_input, buffer)).collect();
    let outputs: HashSet<_> = model.outputs(decode)?.map(|output| output.name()).collect();
    let mut states = Vec::new();
    let mut names = HashMap::new();
    for input in model.inputs(decode)? {
        let name = input.name();
        let listed = listed.get(name);
        if !outputs.contains(listed.map_or(name, |buffer| &buffer.decode_output)) {
            continue;
        }
        let aliases =
            listed.map(|buffer| [&*buffer.prefill_input, &buffer.prefill_output, &buffer.decode_output]);
        names.extend(aliases.into_iter().flatten().chain([name]).map(|name| (name, states.len())));
        states.push(State {
            dtype: input.dtype(),
            shape: input.shape().into(),
            bytes: input.dtype().bytes_for(input.elements()),
            is_recurrent: listed.is_some_and(|buffer| buffer.is_recurrent())
                || RECURRENT_MARKS.iter().any(|mark| name.contains(mark)),
        });
    }
    Ok((states, names))
}

/// Without a mask, the sequence axis is taken to be the longest.
fn longest_cache(states: &[State]) -> usize {
    let caches = states.iter().filter(|state| !state.is_recurrent);
    caches.flat_map(|state| &state.shape).copied().max().unwrap_or(0)
}

//! Runs a bundle's graphs over tokens, and keeps their cache.

mod embedder;
mod graphs;
mod mask;
mod signature;

use flintlite::{Interpreter, Runner, TensorBuffer};
pub(crate) use graphs::Graphs;
use graphs::{History, State};
use signature::{Input, Signature};

use crate::error::Within;
use crate::{Bundle, Options, Result};

/// A [`Bundle`]'s model with a cache: token ids go in, and logits come out.
///
/// ```
/// use flintlite_text::{Bundle, Decoder, Options, Sampler, Sampling};
///
/// # std::env::set_current_dir("..").unwrap();
/// let bundle = Bundle::open("models/tiny.litertlm")?;
/// let prompt = bundle.encode_prompt("abc")?;
/// let (last, earlier) = prompt.split_last().unwrap();
/// let mut decoder = Decoder::new(&bundle, &Options::new())?;
/// decoder.prefill(earlier)?;
/// let next = Sampler::new(Sampling::GREEDY)?.sample(&decoder.decode(*last)?)?;
/// assert_eq!(bundle.tokenizer().decode(&[next]), "d");
/// # Ok::<(), flintlite_text::Error>(())
/// ```
pub struct Decoder {
    bundle: Bundle,
    main: Interpreter,
    /// In the order of the graphs' embedders.
    embedders: Vec<Interpreter>,
    /// In the order of the graphs' states. Each is bound to the input and the output of every signature.
    states: Vec<TensorBuffer>,
    tokens: Vec<u32>,
    /// The most tokens that the cache has held since it was last cleared.
    furthest: usize,
}

impl Decoder {
    /// A decoder with an empty cache. Of the options, it uses the threads, the limits and profiling.
    pub fn new(bundle: &Bundle, options: &Options) -> Result<Self> {
        let graphs = &bundle.0.graphs;
        let cache_bytes = graphs.states.iter().map(|state| state.bytes).fold(0, usize::saturating_add);
        let mut limits = options.limits;
        ensure!(
            cache_bytes <= limits.memory,
            Limit,
            "the cache's {cache_bytes} bytes pass the memory limit of {}",
            limits.memory
        );
        limits.memory -= cache_bytes;
        let states = graphs.states.iter().map(|State { bytes, .. }| TensorBuffer::new(*bytes));
        let states = states.collect::<Result<Vec<_>>>()?;

        let mut main = Interpreter::with_options(&graphs.main, &options.interpreter.clone().limits(limits))?;
        for signature in graphs.signatures() {
            let mut runner = main.runner(signature.entry)?;
            for port in &signature.state_ports {
                runner.bind(port.tensor, Some(&states[port.state])).within(signature)?;
            }
        }
        // Looking up rows gains nothing from threads.
        let embedder_options = flintlite::Options::new().limits(options.limits);
        let embedders = graphs.embedders.iter().map(|embedder| embedder.interpreter(&embedder_options));
        let embedders = embedders.collect::<Result<_>>()?;
        Ok(Self { bundle: bundle.clone(), main, embedders, states, tokens: Vec::new(), furthest: 0 })
    }

    /// The tokens that it has read.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Reads tokens into the cache, many at a time. After an error, [`Decoder::tokens`] tells what the cache still holds.
    pub fn prefill(&mut self, tokens: &[u32]) -> Result<()> {
        self.check(tokens)?;
        let bundle = self.bundle.clone();
        let graphs = &bundle.0.graphs;
        let mut rest = tokens;
        while !rest.is_empty() {
            let (signature, start) = graphs.next_chunk(self.tokens.len(), rest.len());
            let repeated = &self.tokens[start..];
            let (new, later) = rest.split_at(rest.len().min(signature.rows - repeated.len()));
            let chunk = [repeated, new].concat();
            self.run(signature, start, &chunk)?;
            rest = later;
        }
        Ok(())
    }

    /// Reads one token into the cache, and gives the logits of the token after it.
    pub fn decode(&mut self, token: u32) -> Result<Vec<f32>> {
        self.check(&[token])?;
        let bundle = self.bundle.clone();
        let graphs = &bundle.0.graphs;
        self.run(&graphs.decode, self.tokens.len(), &[token])?;
        let logits = self.main.runner(graphs.decode.entry)?.tensor(graphs.logits)?.to_f32()?;
        let count = logits.len();
        ensure!(
            count == graphs.vocabulary,
            Malformed,
            "the model gave {count} logits, not {}",
            graphs.vocabulary
        );
        Ok(logits)
    }

    /// Forgets every token after the first `count`. A cache that cannot go back so far, since it is recurrent or a
    /// ring that has wrapped, forgets them all.
    pub fn rewind(&mut self, count: usize) {
        if count >= self.tokens.len() {
            return;
        }
        let can_rewind = match self.bundle.0.graphs.history {
            History::Whole => true,
            // The oldest token that the next will see must still be in the ring.
            History::Ring { slots, window } => {
                self.furthest.saturating_sub(slots) <= (count + 1).saturating_sub(window)
            }
            History::Latest => false,
        };
        if can_rewind { self.tokens.truncate(count) } else { self.clear() }
    }

    /// A handle with which another thread can stop it.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.embedders.iter().chain([&self.main]).map(Interpreter::canceller).collect())
    }

    /// One of [`Bundle::signatures`], to read its plan or its profile. Invoking it spoils the cache.
    pub fn runner(&mut self, signature: &str) -> Result<Runner<'_>> {
        self.main.signature(signature)
    }

    fn check(&self, tokens: &[u32]) -> Result<()> {
        let Graphs { capacity, vocabulary, .. } = self.bundle.0.graphs;
        let total = self.tokens.len() + tokens.len();
        ensure!(total <= capacity, Limit, "{total} tokens do not fit in the cache, which holds {capacity}");
        match tokens.iter().find(|&&id| id as usize >= vocabulary) {
            Some(id) => bail!(Invalid, "token {id} is outside the model's vocabulary of {vocabulary}"),
            None => Ok(()),
        }
    }

    /// Invokes a signature on the tokens from position `start`.
    fn run(&mut self, signature: &Signature, start: usize, tokens: &[u32]) -> Result<()> {
        self.write_inputs(signature, start, tokens)?;
        if let Err(error) = self.main.runner(signature.entry)?.invoke() {
            // Some layers may have been updated. That is harmless only where a mask hides the update.
            if self.bundle.0.graphs.history != History::Whole {
                self.clear();
            }
            return Err(error);
        }
        self.tokens.truncate(start);
        self.tokens.extend(tokens);
        self.furthest = self.furthest.max(self.tokens.len());
        Ok(())
    }

    fn write_inputs(&mut self, signature: &Signature, start: usize, tokens: &[u32]) -> Result<()> {
        let positions = start..start + tokens.len();
        let padding = std::iter::repeat(&self.bundle.0.pad);
        let mut runner = self.main.runner(signature.entry)?;
        // This comes first, since the limits bound the number of rows.
        runner.allocate()?;
        let ids: Vec<i32> = tokens.iter().chain(padding).take(signature.rows).map(|&id| id as i32).collect();
        for &(index, ref input) in &signature.inputs {
            let tensor = runner.tensor_mut(index)?;
            match *input {
                Input::Tokens => tensor.copy_from(&ids)?,
                Input::Positions => fill(tensor.data_mut()?, positions.clone()),
                Input::Parameters => {
                    fill(tensor.data_mut()?, [positions.start, positions.end, positions.end])
                }
                Input::Mask(ref mask) => {
                    mask.write(tensor, positions.clone(), self.bundle.0.graphs.history)?
                }
                Input::Embeddings(embedder) => {
                    let interpreter = &mut self.embedders[embedder];
                    self.bundle.0.graphs.embedders[embedder].embed(interpreter, &ids, tensor.bytes_mut()?)?;
                }
            }
        }
        Ok(())
    }

    fn clear(&mut self) {
        self.tokens.clear();
        self.furthest = 0;
        for state in &self.states {
            state.lock().expect("only this decoder's invokes use it").fill(0);
        }
    }
}

/// Writes the values, and then zeros.
fn fill(tensor: &mut [i32], values: impl IntoIterator<Item = usize>) {
    tensor.fill(0);
    tensor.iter_mut().zip(values).for_each(|(to, value)| *to = value as i32);
}

/// Stops a [`Decoder`] or a [`Conversation`](crate::Conversation) from any thread, even in the middle of a prefill.
#[derive(Clone, Debug)]
pub struct Canceller(Vec<flintlite::Canceller>);

impl Canceller {
    /// Ends the reply in progress, and every later one until [`Canceller::reset`]. A decoder's calls fail with
    /// [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    pub fn cancel(&self) {
        self.0.iter().for_each(flintlite::Canceller::cancel);
    }

    /// Lets replies run again.
    pub fn reset(&self) {
        self.0.iter().for_each(flintlite::Canceller::reset);
    }
}

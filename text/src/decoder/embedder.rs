//! A separate model that turns tokens into an input of the main one.

use flintlite::{DataType, EntryPoint, Interpreter, Model, Tensor};

use crate::Result;
use crate::error::Within;

pub struct Embedder {
    pub name: &'static str,
    pub model: Model,
    entry: EntryPoint,
    /// How many tokens an invoke takes.
    rows: usize,
    dtype: DataType,
    /// Elements for each token.
    width: usize,
}

impl Embedder {
    /// Uses the signature that takes the fewest tokens, since that serves a chunk of any length.
    pub fn new(name: &'static str, model: Model) -> Result<Self> {
        let signatures = model.entry_points().map(|(_, entry)| entry);
        let describe = |entry| {
            let mut inputs = model.inputs(entry).ok()?;
            let mut outputs = model.outputs(entry).ok()?;
            let ids = inputs.next().filter(|ids| ids.dtype() == DataType::I32 && inputs.len() == 0)?;
            let embeddings = outputs.next()?;
            let width = embeddings.elements().checked_div(ids.elements()).filter(|&width| width > 0)?;
            Some(Self {
                name,
                model: model.clone(),
                entry,
                rows: ids.elements(),
                dtype: embeddings.dtype(),
                width,
            })
        };
        let best =
            signatures.chain([EntryPoint::MAIN]).filter_map(describe).min_by_key(|embedder| embedder.rows);
        best.ok_or_else(|| error!(Unsupported, "model {name}: no signature takes int32 tokens alone"))
    }

    pub fn check_fills(&self, input: &Tensor, rows: usize) -> Result<()> {
        let Self { name, dtype, width, .. } = *self;
        let fills = input.dtype() == dtype && rows.checked_mul(width) == Some(input.elements());
        ensure!(
            fills,
            Malformed,
            "{input:?} does not fit {name}, which gives {width} {dtype} values a token"
        );
        Ok(())
    }

    pub fn interpreter(&self, options: &flintlite::Options) -> Result<Interpreter> {
        Interpreter::with_options(&self.model, options).within(format_args!("model {}", self.name))
    }

    pub fn embed(&self, interpreter: &mut Interpreter, ids: &[i32], embeddings: &mut [u8]) -> Result<()> {
        let mut embed = || {
            let mut runner = interpreter.runner(self.entry)?;
            let chunk_bytes = self.dtype.bytes_for(self.rows * self.width).max(1);
            for (ids, embeddings) in ids.chunks(self.rows).zip(embeddings.chunks_mut(chunk_bytes)) {
                let input = runner.input_mut(0)?.data_mut()?;
                input.fill(0);
                input[..ids.len()].copy_from_slice(ids);
                runner.invoke()?;
                let output = runner.output(0)?.bytes()?;
                ensure!(
                    output.len() == chunk_bytes,
                    Malformed,
                    "it gave {} bytes, not {chunk_bytes}",
                    output.len()
                );
                embeddings.copy_from_slice(&output[..embeddings.len()]);
            }
            Ok(())
        };
        embed().within(format_args!("model {}", self.name))
    }
}

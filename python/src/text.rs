//! A chat with a language model.

use std::path::PathBuf;

use flintlite_text::{Bundle, Canceller, Options, Sampling};
use pyo3::prelude::*;

use crate::model::load_error;
use crate::turns::Turns;
use crate::{interrupt, runtime_error, value_error};

#[pyclass(frozen, module = "flintlite._native")]
pub struct Conversation {
    turns: Turns<flintlite_text::Conversation>,
    canceller: Canceller,
}

/// `None` leaves a setting as the bundle has it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    threads: usize,
    system: Option<String>,
    max_tokens: Option<usize>,
    stops: Vec<String>,
    temperature: Option<f32>,
    top_k: Option<usize>,
    top_p: Option<f32>,
    seed: Option<u64>,
}

impl Settings {
    fn options(self, bundle: &Bundle) -> Options {
        // A bundle that is greedy would otherwise hide what the caller asks for.
        let chooses = self.temperature.is_some() || self.top_k.is_some() || self.top_p.is_some();
        let base = Some(bundle.sampling()).filter(|own| !(chooses && own.is_greedy())).unwrap_or_default();
        let mut options = Options::new().threads(self.threads).sampling(Sampling {
            temperature: self.temperature.unwrap_or(base.temperature),
            top_k: self.top_k.or(base.top_k),
            top_p: self.top_p.unwrap_or(base.top_p),
            seed: self.seed.or(base.seed),
        });
        options = self.system.into_iter().fold(options, Options::system);
        options = self.max_tokens.into_iter().fold(options, Options::max_tokens);
        self.stops.into_iter().fold(options, Options::stop)
    }
}

#[pymethods]
impl Conversation {
    #[new]
    fn new(py: Python, path: PathBuf, settings: Settings) -> PyResult<Self> {
        let made = py.detach(|| {
            let bundle = Bundle::open(path)?;
            flintlite_text::Conversation::with_options(&bundle, &settings.options(&bundle))
        });
        let conversation = made.map_err(load_error)?;
        Ok(Self { canceller: conversation.canceller(), turns: Turns::new(conversation) })
    }

    fn reply(&self, py: Python, text: String, raw: bool, on_piece: Option<Bound<PyAny>>) -> PyResult<String> {
        self.turns.take(py, |conversation| {
            let started = if raw { conversation.complete(&text) } else { conversation.send(&text) };
            let mut reply = started.map_err(value_error)?;
            while let Some(piece) = interrupt::detach(py, &self.canceller, || Ok(reply.next()))? {
                let piece = piece.map_err(runtime_error)?;
                on_piece.as_ref().map(|callback| callback.call1((piece,))).transpose()?;
            }
            Ok(reply.text().to_owned())
        })
    }

    fn messages(&self, py: Python) -> PyResult<Vec<(String, String)>> {
        self.turns.take(py, |conversation| {
            let messages = conversation.messages().iter();
            Ok(messages
                .map(|message| (format!("{:?}", message.role).to_lowercase(), message.content.clone()))
                .collect())
        })
    }
}

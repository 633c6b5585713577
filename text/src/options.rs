use flintlite::{Limits, ThreadPool};

use crate::Sampling;

/// How a [`Conversation`](crate::Conversation) runs. The default is one thread and the bundle's own sampling.
///
/// ```
/// use flintlite_text::{Options, Sampling};
///
/// let options = Options::new().threads(2).system("Be brief.").sampling(Sampling::GREEDY).max_tokens(100);
/// ```
#[derive(Clone, Default)]
pub struct Options {
    pub(crate) interpreter: flintlite::Options,
    pub(crate) limits: Limits,
    pub(crate) system: Option<String>,
    pub(crate) sampling: Option<Sampling>,
    pub(crate) max_tokens: Option<usize>,
    pub(crate) stops: Vec<String>,
}

impl Options {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// A message that precedes the chat.
    pub fn system(self, text: impl Into<String>) -> Self {
        Self { system: Some(text.into()), ..self }
    }

    /// How tokens are picked, in place of [`Bundle::sampling`](crate::Bundle::sampling).
    pub fn sampling(self, sampling: Sampling) -> Self {
        Self { sampling: Some(sampling), ..self }
    }

    /// Ends each reply after so many tokens.
    pub fn max_tokens(self, count: usize) -> Self {
        Self { max_tokens: Some(count), ..self }
    }

    /// Also ends a reply before this text. The bundle's own stops still apply.
    pub fn stop(mut self, text: impl Into<String>) -> Self {
        self.stops.push(text.into());
        self
    }

    /// See [`flintlite::Options::threads`].
    pub fn threads(self, threads: usize) -> Self {
        Self { interpreter: self.interpreter.threads(threads), ..self }
    }

    /// See [`flintlite::Options::thread_pool`].
    pub fn thread_pool(self, pool: &ThreadPool) -> Self {
        Self { interpreter: self.interpreter.thread_pool(pool), ..self }
    }

    /// What each model of the bundle may use. The cache counts as part of the main model.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Times each step, for [`Decoder::runner`](crate::Decoder::runner).
    pub fn profile(self, profile: bool) -> Self {
        Self { interpreter: self.interpreter.profile(profile), ..self }
    }
}

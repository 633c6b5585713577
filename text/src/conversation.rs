use crate::stops::Stops;
use crate::{Bundle, Canceller, Decoder, Message, Options, Reply, Result, Role, Sampler, Sampling};

/// A chat with a [`Bundle`]'s model. It owns the cache, so that each turn reads only what is new.
pub struct Conversation {
    pub(crate) bundle: Bundle,
    pub(crate) decoder: Decoder,
    pub(crate) sampler: Sampler,
    pub(crate) stops: Stops,
    pub(crate) max_tokens: Option<usize>,
    pub(crate) messages: Vec<Message>,
    /// The last prompt with its reply.
    pub(crate) transcript: Transcript,
}

/// A text, and the tokens as which the model saw it. A model may spell a word otherwise than the tokenizer does.
#[derive(Default)]
pub(crate) struct Transcript {
    pub text: String,
    pub tokens: Vec<u32>,
}

impl Conversation {
    /// A conversation with the default [`Options`].
    pub fn new(bundle: &Bundle) -> Result<Self> {
        Self::with_options(bundle, &Options::new())
    }

    /// A conversation with these options.
    pub fn with_options(bundle: &Bundle, options: &Options) -> Result<Self> {
        Ok(Self {
            sampler: Sampler::new(options.sampling.unwrap_or(bundle.sampling()))?,
            stops: bundle.0.stops.with_texts(&options.stops)?,
            decoder: Decoder::new(bundle, options)?,
            bundle: bundle.clone(),
            max_tokens: options.max_tokens,
            messages: options.system.iter().map(|text| Message::new(Role::System, text)).collect(),
            transcript: Transcript::default(),
        })
    }

    /// Starts the model's reply to a message of the user's. Both join [`Conversation::messages`] when the
    /// reply is dropped, unless it never came to a token.
    ///
    /// It fails, and changes nothing, if the chat would not fit in the cache.
    pub fn send(&mut self, text: &str) -> Result<Reply<'_>> {
        self.check_size(text)?;
        let message = Message::new(Role::User, text);
        let chat = self.bundle.render(&[&self.messages[..], std::slice::from_ref(&message)].concat())?;
        let prompt = self.prompt(chat)?;
        Ok(Reply::new(self, prompt, Some(message)))
    }

    /// Continues a text as it is: without the chat template, and apart from [`Conversation::messages`].
    /// What it shares with the start of the last prompt and reply is not read again.
    pub fn complete(&mut self, text: &str) -> Result<Reply<'_>> {
        // The same text must give the same tokens, whatever came before.
        self.transcript = Transcript::default();
        let prompt = self.prompt(text.into())?;
        Ok(Reply::new(self, prompt, None))
    }

    /// The chat so far, after the system message if there is one.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The chat, to restore, edit or shorten. The next turn reads from the first token that changed.
    pub fn messages_mut(&mut self) -> &mut Vec<Message> {
        &mut self.messages
    }

    /// Changes how later tokens are picked.
    pub fn set_sampling(&mut self, sampling: Sampling) -> Result<()> {
        self.sampler = Sampler::new(sampling)?;
        Ok(())
    }

    /// Changes [`Options::max_tokens`] for later replies.
    pub fn set_max_tokens(&mut self, count: Option<usize>) {
        self.max_tokens = count;
    }

    /// The tokens that the cache holds.
    pub fn cached_tokens(&self) -> &[u32] {
        self.decoder.tokens()
    }

    /// A handle with which another thread can stop its replies.
    pub fn canceller(&self) -> Canceller {
        self.decoder.canceller()
    }

    fn prompt(&self, text: String) -> Result<Transcript> {
        self.check_size(&text)?;
        let mut tokens = self.bundle.encode_prompt(&text)?;
        // Where the text goes on from the transcript, the cache's own spelling is kept.
        if !self.transcript.text.is_empty() && text.starts_with(&self.transcript.text) {
            let respelled = self.bundle.encode_prompt(&self.transcript.text)?;
            if let Some(new) = tokens.strip_prefix(&respelled[..]) {
                tokens = [&self.transcript.tokens, new].concat();
            }
        }
        let count = tokens.len();
        let capacity = self.bundle.context_length();
        ensure!(count > 0, Invalid, "the prompt is empty");
        ensure!(count <= capacity, Limit, "the prompt has {count} tokens, but the cache holds {capacity}");
        Ok(Transcript { text, tokens })
    }

    /// Refuses a text that is far too long, without the work of encoding it.
    fn check_size(&self, text: &str) -> Result<()> {
        let capacity = self.bundle.context_length();
        let fits = text.len() <= self.bundle.tokenizer().most_bytes(capacity);
        ensure!(fits, Limit, "the prompt has {} bytes, but the cache holds {capacity} tokens", text.len());
        Ok(())
    }
}

use std::mem::take;

use crate::conversation::Transcript;
use crate::stops::Stream;
use crate::{Conversation, Error, ErrorKind, Message, Result, Role};

/// Why a [`Reply`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finish {
    /// The model wrote a stop.
    Stop,
    /// It reached [`Options::max_tokens`](crate::Options::max_tokens).
    MaxTokens,
    /// A [`Canceller`](crate::Canceller) ended it.
    Cancelled,
}

/// The model's answer, as pieces of text that are computed as you ask for them. Dropping it ends the turn.
///
/// A piece is never empty and never splits a character. If the cache fills up, the last item is an error of the kind
/// [`ErrorKind::Limit`]. To get the whole text, collect it into a `Result<String>`.
#[must_use = "nothing is generated until it is iterated"]
pub struct Reply<'a> {
    conversation: &'a mut Conversation,
    /// The user's message, in a chat.
    question: Option<Message>,
    /// The prompt, and then the reply so far.
    transcript: Transcript,
    prompt_bytes: usize,
    prompt_tokens: usize,
    cached_tokens: usize,
    stream: Stream,
    state: State,
}

enum State {
    Running,
    Finished(Finish),
    /// The error is given once, after the text that was held back.
    Failed(Option<Error>),
}

impl<'a> Reply<'a> {
    pub(crate) fn new(
        conversation: &'a mut Conversation,
        prompt: Transcript,
        question: Option<Message>,
    ) -> Self {
        // The last token is always read, since that gives the logits.
        let reusable = &prompt.tokens[..prompt.tokens.len() - 1];
        let shared = conversation.decoder.tokens().iter().zip(reusable).take_while(|(a, b)| a == b).count();
        conversation.decoder.rewind(shared);
        Self {
            cached_tokens: conversation.decoder.tokens().len(),
            prompt_bytes: prompt.text.len(),
            prompt_tokens: prompt.tokens.len(),
            transcript: prompt,
            conversation,
            question,
            stream: Stream::default(),
            state: State::Running,
        }
    }

    /// Its pieces so far.
    pub fn text(&self) -> &str {
        &self.transcript.text[self.prompt_bytes..]
    }

    /// The tokens that the model has written so far, those of a stop included.
    pub fn tokens(&self) -> &[u32] {
        &self.transcript.tokens[self.prompt_tokens..]
    }

    /// The length of the prompt, with all earlier turns.
    pub fn prompt_tokens(&self) -> usize {
        self.prompt_tokens
    }

    /// How many of the prompt's tokens the cache already held.
    pub fn cached_tokens(&self) -> usize {
        self.cached_tokens
    }

    /// Why it ended: `None` until it has, and after an error.
    pub fn finish(&self) -> Option<Finish> {
        match self.state {
            State::Finished(finish) => Some(finish),
            _ => None,
        }
    }

    /// Generates one token, or ends the reply, and gives the text that this settles.
    fn advance(&mut self) -> String {
        let is_at_limit = self.conversation.max_tokens.is_some_and(|most| self.tokens().len() >= most);
        let token = (!is_at_limit).then(|| self.generate());
        let Conversation { stops, bundle, .. } = &*self.conversation;
        let mut piece = String::new();
        match token {
            None => self.state = State::Finished(Finish::MaxTokens),
            Some(Ok(token)) => piece = self.stream.push(token, stops, bundle.tokenizer()),
            Some(Err(error)) if error.kind() == ErrorKind::Cancelled => {
                self.state = State::Finished(Finish::Cancelled)
            }
            Some(Err(error)) => self.state = State::Failed(Some(error)),
        }
        if self.stream.stopped || !matches!(self.state, State::Running) {
            piece += &self.stream.flush(stops, bundle.tokenizer());
        }
        if self.stream.stopped {
            self.state = State::Finished(Finish::Stop);
        }
        piece
    }

    fn generate(&mut self) -> Result<u32> {
        let Conversation { decoder, sampler, bundle, .. } = &mut *self.conversation;
        let tokens = &mut self.transcript.tokens;
        let capacity = bundle.context_length();
        ensure!(
            tokens.len() <= capacity,
            Limit,
            "the reply is unfinished, but the cache of {capacity} tokens is full"
        );
        let last = tokens.len() - 1;
        decoder.prefill(&tokens[decoder.tokens().len()..last])?;
        let mut logits = decoder.decode(tokens[last])?;
        for &id in &bundle.0.suppressed {
            if let Some(logit) = logits.get_mut(id as usize) {
                *logit = f32::NEG_INFINITY;
            }
        }
        let token = sampler.sample(&logits)?;
        tokens.push(token);
        Ok(token)
    }

    /// The transcript as far as its text and its tokens agree: without a stop, or what was held back.
    fn settled_transcript(&mut self) -> Option<Transcript> {
        let Transcript { mut text, mut tokens } = take(&mut self.transcript);
        let mut bytes = self.prompt_bytes;
        let mut count = self.prompt_tokens;
        for &id in &tokens[count..] {
            let spelling = self.conversation.bundle.tokenizer().bytes(id);
            if !text.as_bytes()[bytes..].starts_with(&spelling) {
                break;
            }
            bytes += spelling.len();
            count += 1;
        }
        text.is_char_boundary(bytes).then(|| {
            text.truncate(bytes);
            tokens.truncate(count);
            Transcript { text, tokens }
        })
    }
}

impl Iterator for Reply<'_> {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let piece = match &mut self.state {
                State::Running => self.advance(),
                State::Finished(_) => return None,
                State::Failed(error) => return error.take().map(Err),
            };
            if !piece.is_empty() {
                self.transcript.text += &piece;
                return Some(Ok(piece));
            }
        }
    }
}

impl Drop for Reply<'_> {
    fn drop(&mut self) {
        if let Some(question) = self.question.take()
            && !self.tokens().is_empty()
        {
            let answer = Message::new(Role::Assistant, self.text());
            self.conversation.messages.extend([question, answer]);
            self.conversation.transcript = self.settled_transcript().unwrap_or_default();
        }
    }
}

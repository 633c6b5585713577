//! Finds where a reply ends, and holds back what may turn out to be that end.

use crate::metadata::Token;
use crate::{Result, Tokenizer};

// These bound the search that follows each token.
const MOST_STOPS: usize = 256;
const MOST_STOP_LENGTH: usize = 256;

#[derive(Clone, Default)]
pub struct Stops {
    pub ids: Vec<Vec<u32>>,
    /// These match wherever the tokens' borders fall.
    pub texts: Vec<Vec<u8>>,
}

impl Stops {
    pub fn new(stored: &[Token], tokenizer: &Tokenizer) -> Result<Self> {
        ensure!(stored.len() <= MOST_STOPS, Limit, "{} stops pass the limit of {MOST_STOPS}", stored.len());
        let mut stops = Self::default();
        for token in stored {
            match token {
                Token::Ids(ids) => stops.ids.push(ids.clone()),
                Token::Text(text) => match tokenizer.id(text) {
                    Some(id) => stops.ids.push(vec![id]),
                    None => stops.texts.push(text.clone().into()),
                },
            }
        }
        stops.ids.retain(|stop| !stop.is_empty());
        stops.texts.retain(|stop| !stop.is_empty());
        stops.check_lengths()?;
        // Converters add texts such as ".<|im_end|>\n". The token in them ends a reply first, so they would only delay it.
        let singles: Vec<_> =
            stops.singles().map(|id| tokenizer.bytes(id)).filter(|text| !text.is_empty()).collect();
        stops.texts.retain(|text| find(&singles, text).is_none());
        Ok(stops)
    }

    pub fn with_texts(&self, texts: &[String]) -> Result<Self> {
        ensure!(texts.iter().all(|text| !text.is_empty()), Invalid, "a stop text is empty");
        let mut stops = self.clone();
        stops.texts.extend(texts.iter().map(|text| text.clone().into_bytes()));
        stops.check_lengths()?;
        Ok(stops)
    }

    /// The tokens that end a reply by themselves.
    pub fn singles(&self) -> impl Iterator<Item = u32> {
        self.ids.iter().filter(|stop| stop.len() == 1).map(|stop| stop[0])
    }

    fn check_lengths(&self) -> Result<()> {
        let longest = self.ids.iter().map(Vec::len).chain(self.texts.iter().map(Vec::len)).max().unwrap_or(0);
        ensure!(
            longest <= MOST_STOP_LENGTH,
            Limit,
            "a stop's length of {longest} passes the limit of {MOST_STOP_LENGTH}"
        );
        Ok(())
    }
}

/// Where the first stop starts.
fn find<T: PartialEq>(stops: &[Vec<T>], items: &[T]) -> Option<usize> {
    (0..items.len()).find(|&start| stops.iter().any(|stop| items[start..].starts_with(stop)))
}

/// How many of the items could not be the start of a stop that is still to come.
fn settled<T: PartialEq>(stops: &[Vec<T>], items: &[T]) -> usize {
    (0..items.len())
        .find(|&start| stops.iter().any(|stop| stop.starts_with(&items[start..])))
        .unwrap_or(items.len())
}

/// The length of `bytes` without an unfinished character at their end.
fn whole_characters(bytes: &[u8]) -> usize {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let is_unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    bytes.len() - if is_unfinished { tail.len() } else { 0 }
}

/// Turns tokens into pieces of text, up to a stop. No piece holds part of a stop or part of a character.
#[derive(Default)]
pub struct Stream {
    held_ids: Vec<u32>,
    held_bytes: Vec<u8>,
    pub stopped: bool,
}

impl Stream {
    pub fn push(&mut self, id: u32, stops: &Stops, tokenizer: &Tokenizer) -> String {
        self.held_ids.push(id);
        if let Some(start) = find(&stops.ids, &self.held_ids) {
            self.held_ids.truncate(start);
            self.stopped = true;
            return self.flush(stops, tokenizer);
        }
        self.spell(settled(&stops.ids, &self.held_ids), stops, tokenizer);
        let settled =
            if self.stopped { self.held_bytes.len() } else { settled(&stops.texts, &self.held_bytes) };
        self.release(whole_characters(&self.held_bytes[..settled]))
    }

    /// What was held back, now that nothing follows.
    pub fn flush(&mut self, stops: &Stops, tokenizer: &Tokenizer) -> String {
        self.spell(self.held_ids.len(), stops, tokenizer);
        self.release(self.held_bytes.len())
    }

    /// Moves so many of the held ids to the held bytes, and ends those at a stop.
    fn spell(&mut self, count: usize, stops: &Stops, tokenizer: &Tokenizer) {
        self.held_bytes.extend(self.held_ids.drain(..count).flat_map(|id| tokenizer.bytes(id)));
        if let Some(start) = find(&stops.texts, &self.held_bytes) {
            self.held_bytes.truncate(start);
            self.held_ids.clear();
            self.stopped = true;
        }
    }

    fn release(&mut self, len: usize) -> String {
        String::from_utf8_lossy(self.held_bytes.drain(..len).as_slice()).into_owned()
    }
}

//! SKIP_GRAM: the runs of words in a sentence, which may skip a few words at each step.

use crate::memory::Buffer;
use crate::ops::prelude::*;

pub(super) struct SkipGram {
    size: usize,
    /// How far after one word the next may be.
    reach: usize,
    /// Shorter runs count too.
    shorter: bool,
}

impl Kernel for SkipGram {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options: options::SkipGram = node.options()?;
        ensure!(node.input_of(0, DataType::String)?.elements() > 0, "there is no sentence");
        if node.output(0)?.dtype != DataType::String {
            return Err(node.unsupported_types());
        }
        Ok(Self {
            size: options.ngram_size.max(0) as usize,
            reach: options.max_skip_size.saturating_add(1).max(0) as usize,
            shorter: options.include_all_ngrams,
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let context = io.context;
        let sentence = io.strings(0)?.get(0);
        let _words_lease = context.memory.lease(sentence.len().saturating_mul(32))?;
        let words = words(sentence);

        // The runs can be exponentially many, so they are measured first.
        let mut count = 0;
        let mut len = 0usize;
        self.each_run(words.len(), &mut |run| {
            count += 1;
            len = run.iter().fold(len, |len, &word| len.saturating_add(words[word].len() + 1));
            ensure!(len <= i32::MAX as usize / 4, Limit, "its {count} or more runs of words pass 512 MB");
            context.canceller.check()
        })?;
        let _runs_lease = context.memory.lease(count * size_of::<&[u8]>())?;
        let mut text = Buffer::new(len, &context.memory)?;
        let mut runs = Vec::with_capacity(count);
        let mut rest = text.values_mut::<u8>();
        self.each_run(words.len(), &mut |run| {
            let mut end = 0;
            for word in run.iter().map(|&word| words[word]) {
                rest[end..][..word.len()].copy_from_slice(word);
                rest[end + word.len()] = b' ';
                end += word.len() + 1;
            }
            runs.extend(rest.split_off_mut(..end).map(|run| &run[..end - 1]));
            Ok(())
        })?;
        io.resize_output(0, &[count])?;
        io.set_strings(0, &runs)
    }
}

impl SkipGram {
    /// Visits the runs depth first, each after the longer ones that start with it.
    fn each_run(&self, words: usize, visit: &mut dyn FnMut(&[usize]) -> Result<()>) -> Result<()> {
        if self.size == 0 || words < self.size {
            return Ok(());
        }
        let mut run = Vec::<usize>::new();
        let mut next = 0;
        loop {
            // Leaving room for the words still needed keeps the search from dead ends.
            let needed = if self.shorter { 1 } else { self.size - run.len() };
            let near = run.last().is_none_or(|last| next - last <= self.reach);
            if run.len() < self.size && near && next + needed <= words {
                run.push(next);
                next += 1;
                continue;
            }
            let Some(&last) = run.last() else { return Ok(()) };
            if self.shorter || run.len() == self.size {
                visit(&run)?;
            }
            run.pop();
            next = last + 1;
        }
    }
}

/// Splits as LiteRT does, which drops a first word that follows a single leading space.
fn words(sentence: &[u8]) -> Vec<&[u8]> {
    let is_space = |byte: u8| matches!(byte, b' ' | b'\t'..=b'\r');
    let mut words = Vec::new();
    let mut start = 0;
    for end in (1..sentence.len()).filter(|&end| is_space(sentence[end])) {
        if !is_space(sentence[start]) {
            words.push(&sentence[start..end]);
        }
        start = end + 1;
    }
    if start < sentence.len() {
        words.push(&sentence[start..]);
    }
    words
}

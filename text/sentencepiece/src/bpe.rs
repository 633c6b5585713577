//! Merges neighbouring symbols, the best-scoring pair first and the leftmost among equals.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use crate::vocabulary::Vocabulary;
use crate::{Kind, Segment};

/// A node of a linked list. One that was merged into its left neighbour has no bytes.
struct Symbol {
    bytes: Range<usize>,
    previous: Option<usize>,
    next: usize,
    is_user_defined: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Merge {
    priority: i32,
    left: Reverse<usize>,
    /// Where the pair ended when it was queued, which tells whether it still exists.
    end: usize,
}

struct Merger<'a> {
    vocabulary: &'a Vocabulary,
    text: &'a str,
    symbols: Vec<Symbol>,
    queue: BinaryHeap<Merge>,
    /// The length of the left half of each unused piece that was met.
    splits: HashMap<u32, usize>,
}

pub fn segment(vocabulary: &Vocabulary, text: &str) -> Vec<Segment> {
    let symbols = symbols(vocabulary, text);
    let mut merger = Merger { vocabulary, text, symbols, queue: BinaryHeap::new(), splits: HashMap::new() };
    (0..merger.symbols.len()).for_each(|left| merger.offer(left));
    while let Some(merge) = merger.queue.pop() {
        merger.apply(merge);
    }
    merger.segments()
}

fn symbols(vocabulary: &Vocabulary, text: &str) -> Vec<Symbol> {
    let mut symbols: Vec<Symbol> = Vec::new();
    let mut start = 0;
    while let Some(char) = text[start..].chars().next() {
        let user_defined = vocabulary.user_defined_at(&text[start..]);
        let end = start + user_defined.unwrap_or(char.len_utf8());
        symbols.push(Symbol {
            bytes: start..end,
            previous: symbols.len().checked_sub(1),
            next: symbols.len() + 1,
            is_user_defined: user_defined.is_some(),
        });
        start = end;
    }
    symbols
}

/// An integer that sorts as the score does, with both zeros equal.
fn priority(score: f32) -> i32 {
    let magnitude = score.abs().to_bits() as i32;
    if score < 0.0 { -magnitude } else { magnitude }
}

impl Merger<'_> {
    /// Queues the merge of a symbol with the next, if they make a piece.
    fn offer(&mut self, left: usize) {
        let first = &self.symbols[left];
        let Some(second) = self.symbols.get(first.next) else { return };
        if first.is_user_defined || second.is_user_defined {
            return;
        }
        let end = second.bytes.end;
        let Some(id) = self.vocabulary.textual_id(&self.text[first.bytes.start..end]) else { return };
        let piece = self.vocabulary.piece(id);
        if piece.kind == Kind::Unused {
            self.splits.insert(id, first.bytes.len());
        }
        self.queue.push(Merge { priority: priority(piece.score), left: Reverse(left), end });
    }

    fn apply(&mut self, Merge { left: Reverse(left), end, .. }: Merge) {
        let right = self.symbols[left].next;
        let is_current = self.symbols.get(right).is_some_and(|symbol| symbol.bytes.end == end);
        if self.symbols[left].bytes.is_empty() || !is_current {
            return;
        }
        let next = self.symbols[right].next;
        self.symbols[right].bytes = 0..0;
        self.symbols[left].bytes.end = end;
        self.symbols[left].next = next;
        if let Some(next) = self.symbols.get_mut(next) {
            next.previous = Some(left);
        }
        if let Some(previous) = self.symbols[left].previous {
            self.offer(previous);
        }
        self.offer(left);
    }

    /// The symbols that are left, with unused pieces taken apart again.
    fn segments(self) -> Vec<Segment> {
        let ranges = self.symbols.into_iter().rev().map(|symbol| symbol.bytes);
        let mut stack: Vec<_> = ranges.filter(|bytes| !bytes.is_empty()).collect();
        let mut segments = Vec::new();
        while let Some(bytes) = stack.pop() {
            let id = self.vocabulary.textual_id(&self.text[bytes.clone()]).unwrap_or(self.vocabulary.unknown);
            match self.splits.get(&id) {
                Some(left) => stack.extend([bytes.start + left..bytes.end, bytes.start..bytes.start + left]),
                None => segments.push(Segment { bytes, id }),
            }
        }
        segments
    }
}

//! The most probable segmentation, by Viterbi's algorithm.

use std::ops::Range;

use crate::vocabulary::Vocabulary;
use crate::{Kind, Segment};

/// How far below the rarest piece an unknown character scores.
const UNKNOWN_PENALTY: f32 = 10.0;
/// For each byte after the first. Log probabilities are negative, so such a piece beats any others.
const USER_DEFINED_BONUS: f32 = 0.1;

/// The best path to a place in the text, by its last piece.
#[derive(Clone, Copy)]
struct Path {
    score: f32,
    start: usize,
    id: u32,
}

/// The best path to each byte of a text, and to its end.
pub struct Lattice(Vec<Option<Path>>);

impl Lattice {
    pub fn new(len: usize) -> Self {
        Self(vec![None; len + 1])
    }

    /// Pieces come in order of their starts. Of equal paths, the first stays.
    pub fn offer(&mut self, Range { start, end }: Range<usize>, id: u32, score: f32) {
        let so_far = if start == 0 { Some(0.0) } else { self.0[start].map(|path| path.score) };
        if let Some(score) = so_far.map(|so_far| so_far + score)
            && self.0[end].is_none_or(|best| score > best.score)
        {
            self.0[end] = Some(Path { score, start, id });
        }
    }

    /// Empty if none reaches the end.
    pub fn best_path(&self) -> Vec<Segment> {
        let mut segments = Vec::new();
        let mut end = self.0.len() - 1;
        while let Some(Path { start, id, .. }) = self.0[end] {
            segments.push(Segment { bytes: start..end, id });
            end = start;
        }
        segments.reverse();
        segments
    }
}

pub fn segment(vocabulary: &Vocabulary, text: &str) -> Vec<Segment> {
    let mut lattice = Lattice::new(text.len());
    for (start, char) in text.char_indices() {
        let mut offer = |len: usize, id: u32, score: f32| lattice.offer(start..start + len, id, score);
        let mut is_known = false;
        for (len, id) in vocabulary.textual_prefixes(&text[start..]) {
            let piece = vocabulary.piece(id);
            match piece.kind {
                Kind::Unused => continue,
                Kind::UserDefined => offer(len, id, USER_DEFINED_BONUS * (len - 1) as f32),
                _ => offer(len, id, piece.score),
            }
            is_known |= len == char.len_utf8();
        }
        if !is_known {
            offer(char.len_utf8(), vocabulary.unknown, vocabulary.lowest_score - UNKNOWN_PENALTY);
        }
    }
    lattice.best_path()
}

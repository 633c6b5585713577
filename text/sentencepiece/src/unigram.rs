//! The most probable segmentation, by Viterbi's algorithm.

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

pub fn segment(vocabulary: &Vocabulary, text: &str) -> Vec<Segment> {
    let mut paths: Vec<Option<Path>> = vec![None; text.len() + 1];
    for (start, char) in text.char_indices() {
        let so_far = paths[start].map_or(0.0, |path| path.score);
        let mut offer = |len: usize, id: u32, score: f32| {
            let score = so_far + score;
            if paths[start + len].is_none_or(|best| score > best.score) {
                paths[start + len] = Some(Path { score, start, id });
            }
        };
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
    let mut segments = Vec::new();
    let mut end = text.len();
    while let Some(Path { start, id, .. }) = paths[end] {
        segments.push(Segment { bytes: start..end, id });
        end = start;
    }
    segments.reverse();
    segments
}

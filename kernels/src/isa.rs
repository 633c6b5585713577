//! Which instructions this CPU has.

use std::sync::OnceLock;

use crate::arch::{LEVELS, Level, LevelRow};
use crate::parts::Part;
use crate::simd::Fp16;

impl Level {
    pub fn name(self) -> &'static str {
        self.row().name
    }

    fn row(self) -> &'static LevelRow {
        &LEVELS[self as usize]
    }
}

/// A [`Level`] that this CPU runs: holding one is the proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Isa(Level);

impl Isa {
    /// Its float results are the same on every CPU, since it never fuses a multiply and an add.
    pub const PORTABLE: Self = Self(Level::Portable);

    /// Every level that this CPU runs, weakest first.
    pub fn available() -> impl Iterator<Item = Self> {
        LEVELS.iter().filter(|row| (row.is_detected)()).map(|row| Self(row.level))
    }

    /// The strongest level, capped by the environment variable `FLINTLITE_ISA`.
    pub fn best() -> Result<Self, String> {
        static BEST: OnceLock<Result<Isa, String>> = OnceLock::new();
        BEST.get_or_init(|| Self::capped(&std::env::var("FLINTLITE_ISA").unwrap_or_default())).clone()
    }

    fn capped(name: &str) -> Result<Self, String> {
        let cap = LEVELS.iter().find(|row| row.name.eq_ignore_ascii_case(name));
        if cap.is_none() && !name.is_empty() {
            let names: Vec<_> = LEVELS.iter().map(|row| row.name).collect();
            return Err(format!("FLINTLITE_ISA is \"{name}\", not one of {}", names.join(", ")));
        }
        let allowed = Self::available().filter(|isa| cap.is_none_or(|cap| isa.0 <= cap.level));
        Ok(allowed.last().unwrap_or(Self::PORTABLE))
    }

    /// The floats in a vector of this instruction set.
    pub fn lanes(self) -> usize {
        self.0.row().lanes
    }

    /// Steps down to narrower vectors, if there are any, for rows that would not fill these.
    pub fn for_rows_of(self, len: usize) -> Self {
        if len < self.lanes() { Self(self.0.row().for_short_rows) } else { self }
    }

    pub fn has_vectors(self) -> bool {
        self.0.row().has_vectors
    }

    /// Whether layers can run in `f16`, for a plan that would have them do so.
    #[inline(always)]
    pub fn has_f16_arithmetic(self) -> bool {
        Part::HalfArithmetic.prefer() && Fp16::<1>::new(self).is_some()
    }

    #[inline(always)]
    pub fn level(self) -> Level {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_lowers_the_level_and_a_wrong_one_lists_the_names() {
        assert_eq!(Isa::capped("portable").unwrap().level(), Level::Portable);
        assert_eq!(Isa::capped("").ok(), Isa::available().last());
        assert!(Isa::capped("sse9").unwrap_err().contains("portable"));
        assert!(LEVELS.iter().enumerate().all(|(index, row)| row.level as usize == index));
    }
}

//! Which instructions this CPU has.

use std::sync::OnceLock;

/// An instruction set that kernels are written for, weakest first within an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Portable,
    /// With FMA, F16C and BMI2.
    Avx2,
    AvxVnni,
    /// F, BW, DQ and VL, as on Skylake.
    Avx512,
    Avx512Vnni,
    Neon,
    NeonDot,
    NeonI8mm,
}

const NAMES: [(Level, &str); 8] = [
    (Level::Portable, "portable"),
    (Level::Avx2, "avx2"),
    (Level::AvxVnni, "avxvnni"),
    (Level::Avx512, "avx512"),
    (Level::Avx512Vnni, "avx512vnni"),
    (Level::Neon, "neon"),
    (Level::NeonDot, "dotprod"),
    (Level::NeonI8mm, "i8mm"),
];

impl Level {
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    fn detected(self) -> bool {
        #[cfg(target_arch = "aarch64")]
        use std::arch::is_aarch64_feature_detected as has;
        #[cfg(target_arch = "x86_64")]
        use std::arch::is_x86_feature_detected as has;
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => has!("avx2") && has!("fma") && has!("f16c") && has!("bmi2"),
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni => Self::Avx2.detected() && has!("avxvnni"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                let parts = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                Self::Avx2.detected() && parts
            }
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni => Self::Avx512.detected() && has!("avx512vnni"),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => true,
            #[cfg(target_arch = "aarch64")]
            Self::NeonDot => has!("dotprod"),
            #[cfg(target_arch = "aarch64")]
            Self::NeonI8mm => has!("dotprod") && has!("i8mm"),
            _ => self == Self::Portable,
        }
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
        NAMES.into_iter().filter(|(level, _)| level.detected()).map(|(level, _)| Self(level))
    }

    /// The strongest level, capped by the environment variable `FLINTLITE_ISA`.
    pub fn best() -> Result<Self, String> {
        static BEST: OnceLock<Result<Isa, String>> = OnceLock::new();
        BEST.get_or_init(|| Self::capped(&std::env::var("FLINTLITE_ISA").unwrap_or_default())).clone()
    }

    fn capped(name: &str) -> Result<Self, String> {
        let cap = match NAMES.iter().find(|row| row.1.eq_ignore_ascii_case(name)) {
            Some(&(level, _)) => level,
            None if name.is_empty() => Level::NeonI8mm,
            None => {
                return Err(format!("FLINTLITE_ISA is {name:?}, not one of {:?}", NAMES.map(|row| row.1)));
            }
        };
        Ok(Self::available().filter(|isa| isa.0 <= cap).last().unwrap_or(Self(Level::Portable)))
    }

    /// The floats in a vector of this instruction set.
    pub fn lanes(self) -> usize {
        match self.0 {
            Level::Portable if !cfg!(target_arch = "aarch64") => 4,
            Level::Avx512 | Level::Avx512Vnni => 16,
            _ => 8,
        }
    }

    /// Steps down from AVX-512 for rows that would not fill its vectors.
    pub fn for_rows_of(self, len: usize) -> Self {
        if len < 16 && self.lanes() == 16 { Self(Level::Avx2) } else { self }
    }

    pub fn has_vectors(self) -> bool {
        self.0 != Level::Portable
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
        assert!(Isa::capped("sse9").unwrap_err().contains("avx2"));
    }
}

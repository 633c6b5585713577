//! Picks the next token from its logits.

use std::cmp::Ordering;

use crate::Result;

/// How the next token is picked: the logits are divided by the temperature, then cut to `top_k`, then to `top_p`.
///
/// ```
/// use flintlite_text::Sampling;
///
/// let sampling = Sampling { temperature: 0.7, top_p: 0.9, seed: Some(1), ..Sampling::default() };
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// At least 0. At 0 the likeliest token is always taken.
    pub temperature: f32,
    /// Only so many of the likeliest tokens take part: at least 1.
    pub top_k: Option<usize>,
    /// Only the fewest likeliest tokens whose probabilities add up to this take part: above 0, and at most 1.
    pub top_p: f32,
    /// Makes the choices repeatable.
    pub seed: Option<u64>,
}

impl Sampling {
    /// Always takes the likeliest token.
    pub const GREEDY: Self = Self { temperature: 0.0, top_k: None, top_p: 1.0, seed: None };

    /// Whether it leaves nothing to chance.
    pub fn is_greedy(&self) -> bool {
        self.temperature == 0.0 || self.top_k == Some(1)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { temperature, top_k, top_p, .. } = *self;
        ensure!(
            (0.0..=f32::MAX).contains(&temperature),
            Invalid,
            "the temperature is {temperature}, not 0 or more"
        );
        ensure!(top_k != Some(0), Invalid, "top-k is 0, not 1 or more");
        ensure!(top_p > 0.0 && top_p <= 1.0, Invalid, "top-p is {top_p}, not above 0 and at most 1");
        Ok(())
    }
}

/// Draws from the model's own distribution.
impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 1.0, ..Self::GREEDY }
    }
}

#[derive(Clone, Copy)]
struct Candidate {
    id: u32,
    /// Its logit at first, and then its probability over that of the likeliest token.
    weight: f32,
}

fn likeliest_first(a: &Candidate, b: &Candidate) -> Ordering {
    b.weight.total_cmp(&a.weight).then(a.id.cmp(&b.id))
}

/// A [`Sampling`] with its random state.
pub struct Sampler {
    sampling: Sampling,
    random: fastrand::Rng,
    candidates: Vec<Candidate>,
}

impl Sampler {
    /// Fails if a setting is out of its range.
    pub fn new(sampling: Sampling) -> Result<Self> {
        sampling.check()?;
        let random = sampling.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        Ok(Self { sampling, random, candidates: Vec::new() })
    }

    /// Picks an index of `logits`. One that holds NaN or minus infinity is never picked.
    pub fn sample(&mut self, logits: &[f32]) -> Result<u32> {
        let highest = maximum(logits);
        let likeliest = logits.iter().position(|&logit| logit == highest && logit > f32::NEG_INFINITY);
        let Some(likeliest) = likeliest else { bail!(Invalid, "every logit is NaN or minus infinity") };
        if self.sampling.is_greedy() || highest == f32::INFINITY {
            return Ok(likeliest as u32);
        }
        self.keep_top_k(logits);
        for candidate in &mut self.candidates {
            candidate.weight = ((candidate.weight - highest) / self.sampling.temperature).exp();
        }
        if self.sampling.top_p < 1.0 {
            self.keep_top_p();
        }
        let point = self.random.f64() * self.total();
        Ok(self.passing(point).map_or(likeliest as u32, |index| self.candidates[index].id))
    }

    fn keep_top_k(&mut self, logits: &[f32]) {
        let candidates = (0..).zip(logits).map(|(id, &weight)| Candidate { id, weight });
        self.candidates.clear();
        self.candidates.extend(candidates.filter(|candidate| candidate.weight > f32::NEG_INFINITY));
        if let Some(k) = self.sampling.top_k.filter(|&k| k < self.candidates.len()) {
            self.candidates.select_nth_unstable_by(k, likeliest_first);
            self.candidates.truncate(k);
            // The selection's order is unspecified, and a seed must not depend on it.
            self.candidates.sort_unstable_by(likeliest_first);
        }
    }

    fn keep_top_p(&mut self) {
        let total = self.total();
        let wanted = f64::from(self.sampling.top_p) * total;
        // Tokens below this cannot make up what is left out even together, so they need no sorting.
        let negligible = ((total - wanted) / self.candidates.len() as f64).min(1.0);
        self.candidates.retain(|candidate| f64::from(candidate.weight) >= negligible);
        self.candidates.sort_unstable_by(likeliest_first);
        if let Some(last) = self.passing(wanted.next_down()) {
            self.candidates.truncate(last + 1);
        }
    }

    fn total(&self) -> f64 {
        self.candidates.iter().map(|candidate| f64::from(candidate.weight)).sum()
    }

    /// The first candidate at which the running sum of weights passes `point`.
    fn passing(&self, point: f64) -> Option<usize> {
        let mut sum = 0.0;
        self.candidates.iter().position(|candidate| {
            sum += f64::from(candidate.weight);
            sum > point
        })
    }
}

/// Passes over NaN. Separate lanes let the compiler use vectors.
fn maximum(values: &[f32]) -> f32 {
    const LANES: usize = 16;
    let greater = |best: f32, &value: &f32| if value > best { value } else { best };
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [f32::NEG_INFINITY; LANES];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(best, value)| *best = greater(*best, value));
    }
    lanes.iter().chain(rest).fold(f32::NEG_INFINITY, greater)
}

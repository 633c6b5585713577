use flintlite_text::ErrorKind::Invalid;
use flintlite_text::{Sampler, Sampling};

use crate::assert_fails;

#[test]
fn tokens_are_drawn_with_their_probabilities() {
    const DRAWS: usize = 10_000;
    let logits = [0.1, 0.4, 0.0, 0.3, f32::NAN, 0.2].map(|probability: f32| probability.ln() + 50.0);
    let plain = Sampling { seed: Some(1), ..Sampling::default() };
    for (sampling, weights) in [
        (plain, [1, 4, 0, 3, 0, 2]),
        (Sampling { temperature: 0.5, ..plain }, [1, 16, 0, 9, 0, 4]),
        (Sampling { temperature: 1e-40, ..plain }, [0, 1, 0, 0, 0, 0]),
        (Sampling { top_k: Some(2), ..plain }, [0, 4, 0, 3, 0, 0]),
        (Sampling { top_k: Some(99), ..plain }, [1, 4, 0, 3, 0, 2]),
        (Sampling { top_p: 0.75, ..plain }, [0, 4, 0, 3, 0, 2]),
        (Sampling { top_p: 1e-9, ..plain }, [0, 1, 0, 0, 0, 0]),
        // Of the three, two have 7/9.
        (Sampling { top_k: Some(3), top_p: 0.75, ..plain }, [0, 4, 0, 3, 0, 0]),
        (Sampling::GREEDY, [0, 1, 0, 0, 0, 0]),
    ] {
        let mut sampler = Sampler::new(sampling).unwrap();
        let mut counts = [0; 6];
        (0..DRAWS).for_each(|_| counts[sampler.sample(&logits).unwrap() as usize] += 1);
        let total: usize = weights.iter().sum();
        for (count, weight) in counts.into_iter().zip(weights) {
            let slack = if weight == 0 { 0 } else { DRAWS / 50 };
            assert!((DRAWS * weight / total).abs_diff(count) <= slack, "{sampling:?}: {counts:?}");
        }
    }
}

#[test]
fn greedy_takes_the_first_of_the_highest_wherever_it_lies() {
    let mut sampler = Sampler::new(Sampling::GREEDY).unwrap();
    for at in 0..40 {
        let mut logits = [f32::NAN; 41];
        logits[at..].fill(-2.0);
        assert_eq!(sampler.sample(&logits).unwrap(), at as u32);
        logits.fill(-3.0);
        logits[at] = -2.0;
        assert_eq!(sampler.sample(&logits).unwrap(), at as u32);
    }
}

#[test]
fn unusable_settings_and_logits_are_refused() {
    let plain = Sampling::default();
    assert_fails(
        Sampler::new(Sampling { temperature: f32::NAN, ..plain }),
        Invalid,
        "the temperature is NaN",
    );
    assert_fails(Sampler::new(Sampling { top_k: Some(0), ..plain }), Invalid, "top-k is 0");
    assert_fails(Sampler::new(Sampling { top_p: 1.5, ..plain }), Invalid, "top-p is 1.5");
    let mut sampler = Sampler::new(plain).unwrap();
    assert_fails(sampler.sample(&[f32::NAN, f32::NEG_INFINITY]), Invalid, "every logit is NaN");
    assert_eq!(sampler.sample(&[0.0, f32::INFINITY]).unwrap(), 1);
}

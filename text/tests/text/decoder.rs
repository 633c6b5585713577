use flintlite::{DataType, Limits};
use flintlite_text::ErrorKind::{Cancelled, Invalid, Limit};
use flintlite_text::{Bundle, Decoder, Options};

use crate::tiny::graph::{CAPACITY, Cache, Layout, RING, WINDOW};
use crate::tiny::{PAD, Tiny, VOCABULARY, successor};
use crate::{assert_fails, load};

fn bundle(layout: Layout) -> Bundle {
    load(&Tiny { layout, ..Tiny::default() })
}

fn decoder(cache: Cache) -> (Decoder, Layout) {
    let layout = Layout { cache, ..Layout::default() };
    (Decoder::new(&bundle(layout), &Options::new()).unwrap(), layout)
}

fn tokens(seed: usize, count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..count).map(|_| random.u32(..VOCABULARY as u32)).collect()
}

/// Reads the tokens, the last with decode, and checks its logits.
#[track_caller]
fn assert_continues(decoder: &mut Decoder, layout: Layout, tokens: &[u32]) {
    let all = [decoder.tokens(), tokens].concat();
    let (&last, earlier) = tokens.split_last().unwrap();
    decoder.prefill(earlier).unwrap();
    let logits = decoder.decode(last).unwrap();
    assert_eq!(decoder.tokens(), all);
    assert_eq!(
        logits[successor(last) as usize],
        layout.checksum(&all),
        "{layout:?} after {} tokens",
        all.len()
    );
}

pub fn assert_reads(bundle: &Bundle, layout: Layout, counts: &[usize]) {
    let mut decoder = Decoder::new(bundle, &Options::new()).unwrap();
    for (seed, &count) in counts.iter().enumerate() {
        assert_continues(&mut decoder, layout, &tokens(seed, count));
    }
}

#[test]
fn chunks_of_any_length_fill_the_cache_to_its_last_slot() {
    let plain = Layout::default();
    for cache in [Cache::Whole, Cache::Ring, Cache::Recurrent] {
        for layout in [
            plain,
            Layout { prefills: &[], ..plain },
            Layout { prefills: &[16], mask: DataType::F16, embedders: true, ..plain },
            Layout { prefills: &[7], mask: DataType::Bool, parameters: true, ..plain },
        ] {
            let layout = Layout { cache, ..layout };
            let bundle = bundle(layout);
            assert_reads(&bundle, layout, &[CAPACITY]);
            assert_reads(&bundle, layout, &[1, 2, 3, 5, 6, 17, 18, 1, 1, 40, 55, 7, 4]);
        }
    }
}

#[test]
fn a_plain_cache_rewinds_to_any_token() {
    let (mut decoder, layout) = decoder(Cache::Whole);
    for count in [0, 50, 3, 0] {
        decoder.rewind(count);
        assert_eq!(decoder.tokens().len(), count);
        assert_continues(&mut decoder, layout, &tokens(count, 70));
    }
}

#[test]
fn a_ring_rewinds_while_it_holds_the_window() {
    let slack = RING - WINDOW + 1;
    for (read, count, kept) in [(RING, 2, 2), (60, 60 - slack, 60 - slack), (60, 59 - slack, 0)] {
        let (mut decoder, layout) = decoder(Cache::Ring);
        assert_continues(&mut decoder, layout, &tokens(0, read));
        // Two steps back must go no further than one.
        decoder.rewind(count + 1);
        decoder.rewind(count);
        assert_eq!(decoder.tokens().len(), kept);
        assert_continues(&mut decoder, layout, &tokens(1, 10));
    }
}

#[test]
fn a_recurrent_state_starts_again() {
    let (mut decoder, layout) = decoder(Cache::Recurrent);
    assert_continues(&mut decoder, layout, &tokens(0, 10));
    decoder.rewind(10);
    assert_eq!(decoder.tokens().len(), 10);
    decoder.rewind(9);
    assert!(decoder.tokens().is_empty());
    assert_continues(&mut decoder, layout, &tokens(1, 10));
}

#[test]
fn a_decoder_works_on_after_it_was_cancelled() {
    for cache in [Cache::Whole, Cache::Ring, Cache::Recurrent] {
        let (mut decoder, layout) = decoder(cache);
        assert_continues(&mut decoder, layout, &tokens(0, 30));
        decoder.canceller().cancel();
        assert_fails(decoder.prefill(&tokens(1, 10)), Cancelled, "cancelled");
        decoder.canceller().reset();
        assert_continues(&mut decoder, layout, &tokens(2, 10));
    }
}

#[test]
fn decoders_of_one_bundle_have_their_own_caches() {
    let layout = Layout::default();
    let bundle = bundle(layout);
    let mut decoders = [1, 2].map(|threads| Decoder::new(&bundle, &Options::new().threads(threads)).unwrap());
    for seed in 0..6 {
        assert_continues(&mut decoders[seed % 2], layout, &tokens(seed, 9));
    }
}

#[test]
fn what_does_not_fit_is_refused_whole() {
    let (mut decoder, layout) = decoder(Cache::Whole);
    assert_fails(
        decoder.prefill(&[PAD; CAPACITY + 1]),
        Limit,
        "161 tokens do not fit in the cache, which holds 160",
    );
    assert_fails(decoder.prefill(&[PAD, 262]), Invalid, "token 262 is outside the model's vocabulary of 262");
    assert!(decoder.tokens().is_empty());
    decoder.prefill(&[PAD; CAPACITY]).unwrap();
    assert_fails(decoder.decode(PAD), Limit, "161 tokens do not fit");

    let mut limits = Limits::default();
    limits.memory = 1000;
    let limited = Decoder::new(&bundle(layout), &Options::new().limits(limits));
    assert_fails(limited, Limit, "the cache's 1280 bytes pass the memory limit of 1000");
}

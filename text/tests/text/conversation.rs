use flintlite_text::ErrorKind::{Invalid, Limit};
use flintlite_text::{Conversation, Finish, Message, Options, Result, Role, Sampling};

use crate::tiny::files::{bytes, number, text};
use crate::tiny::graph::{CAPACITY, Cache, Layout};
use crate::tiny::{ANSWER, END, START, TEMPLATE, Tiny, byte_id};
use crate::{answer, assert_fails, load, start};

fn with_metadata(metadata: Vec<u8>) -> Tiny {
    Tiny { metadata, ..Tiny::default() }
}

fn ids(letters: &str) -> Vec<u8> {
    letters.bytes().flat_map(|byte| number(1, byte_id(byte).into())).collect()
}

/// The pieces of a continuation, between bars.
fn pieces(tiny: &Tiny, options: Options, prompt: &str) -> (String, Finish) {
    let mut conversation = start(tiny, options);
    let mut reply = conversation.complete(prompt).unwrap();
    let pieces: Vec<_> = reply.by_ref().map(Result::unwrap).collect();
    assert_eq!(reply.text(), pieces.concat());
    (pieces.join("|"), reply.finish().unwrap())
}

#[test]
fn pieces_are_whole_characters() {
    for sentencepiece in [false, true] {
        let tiny = Tiny { sentencepiece, ..Tiny::default() };
        assert_eq!(pieces(&tiny, Options::new(), "\n"), ("H|i| |é|🙂|!".into(), Finish::Stop));
        assert_eq!(
            pieces(&tiny, Options::new().max_tokens(7), "\n"),
            ("H|i| |é|\u{fffd}".into(), Finish::MaxTokens)
        );
        assert_eq!(pieces(&tiny, Options::new().max_tokens(0), "\n"), (String::new(), Finish::MaxTokens));
    }
}

#[test]
fn a_stop_of_several_tokens_is_held_back_until_it_is_decided() {
    let eight = || Options::new().max_tokens(8);
    for (stop, want, finish) in [
        ("def", "b|c", Finish::Stop),
        ("dex", "b|c|def|g|h|a", Finish::MaxTokens),
        ("hab", "b|c|d|e|f|g|ha", Finish::MaxTokens),
    ] {
        let want = (want.into(), finish);
        assert_eq!(pieces(&with_metadata(bytes(2, &bytes(1, &ids(stop)))), eight(), "a"), want);
        assert_eq!(pieces(&with_metadata(bytes(2, &text(2, stop))), eight(), "a"), want);
        assert_eq!(pieces(&Tiny::default(), eight().stop(stop), "a"), want);
    }
    assert_eq!(pieces(&Tiny::default(), Options::new().stop("é🙂"), "\n").0, "H|i| ");
    assert_eq!(pieces(&Tiny::default(), Options::new().stop("é🙃").stop("!?"), "\n").0, "H|i| |é🙂|!");
    assert_fails(
        Conversation::with_options(&load(&Tiny::default()), &Options::new().stop("")),
        Invalid,
        "empty",
    );
}

#[test]
fn a_stop_text_round_a_stop_token_takes_nothing_from_the_reply() {
    let tiny = with_metadata([bytes(2, &text(2, "!<end>")), bytes(2, &text(2, " <end>\n"))].concat());
    assert_eq!(pieces(&tiny, Options::new(), "\n").0, "H|i| |é|🙂|!");
}

#[test]
fn suppressed_tokens_are_never_picked() {
    assert_eq!(pieces(&with_metadata(bytes(9, &ids("bc"))), Options::new().max_tokens(3), "b").0, "d|e|f");
}

#[test]
fn the_start_token_comes_once() {
    let mut conversation = start(&Tiny::default(), Options::new().max_tokens(1));
    for prompt in ["a", "<s>a"] {
        assert_eq!(conversation.complete(prompt).unwrap().count(), 1);
        assert_eq!(conversation.cached_tokens(), [START, byte_id(b'a')]);
    }
    let mut conversation = start(&with_metadata(bytes(1, &bytes(1, &number(1, u64::MAX)))), Options::new());
    assert_fails(conversation.complete(""), Invalid, "the prompt is empty");
}

#[test]
fn later_turns_read_only_what_is_new() {
    for cache in [Cache::Whole, Cache::Ring, Cache::Recurrent] {
        let tiny = Tiny { layout: Layout { cache, ..Layout::default() }, ..Tiny::default() };
        let mut conversation = start(&tiny, Options::new().system("S"));
        for question in ["1", "2", "3"] {
            let before = conversation.cached_tokens().len();
            let mut reply = conversation.send(question).unwrap();
            assert_eq!(reply.cached_tokens(), before);
            assert_eq!(reply.by_ref().collect::<Result<String>>().unwrap(), ANSWER);
            assert_eq!(reply.tokens().last(), Some(&END));
        }
        let turn = |question| format!("user:\n{question}<end>\nassistant:\n{ANSWER}");
        let chat = format!("<s>system:\nS<end>\n{}<end>\n{}<end>\n{}", turn(1), turn(2), turn(3));
        assert_eq!(load(&tiny).tokenizer().decode(conversation.cached_tokens()), chat);
        assert_eq!(conversation.messages().len(), 7);
    }
}

#[test]
fn the_cache_follows_a_chat_that_was_rewritten() {
    // As templates do that drop the reasoning from earlier turns.
    let template = TEMPLATE.replace("message.content", "message.content | replace('🙂', '')");
    let tiny = Tiny { template, ..Tiny::default() };
    let text = |conversation: &Conversation| load(&tiny).tokenizer().decode(conversation.cached_tokens());
    let mut conversation = start(&tiny, Options::new());
    answer(&mut conversation, "1");
    answer(&mut conversation, "2");
    assert_eq!(
        text(&conversation),
        format!("<s>user:\n1<end>\nassistant:\nHi é!<end>\nuser:\n2<end>\nassistant:\n{ANSWER}")
    );

    conversation.messages_mut().clear();
    assert_eq!(conversation.send("3").unwrap().cached_tokens(), "_user:\n".len());
    answer(&mut conversation, "4");
    assert_eq!(text(&conversation), format!("<s>user:\n4<end>\nassistant:\n{ANSWER}"));
}

#[test]
fn a_cancelled_or_dropped_reply_stays_in_the_chat_as_far_as_it_came() {
    let mut conversation = start(&Tiny::default(), Options::new());
    let canceller = conversation.canceller();
    let mut reply = conversation.send("1").unwrap();
    assert_eq!(reply.next().unwrap().unwrap(), "H");
    std::thread::scope(|scope| drop(scope.spawn(|| canceller.cancel())));
    assert!(reply.next().is_none());
    assert_eq!(reply.finish(), Some(Finish::Cancelled));
    drop(reply);
    assert_eq!(answer(&mut conversation, "unanswered"), "");

    canceller.reset();
    assert_eq!(conversation.send("2").unwrap().take(4).count(), 4);
    assert_eq!(answer(&mut conversation, "3"), ANSWER);
    let contents = conversation.messages().iter().map(|message| &message.content);
    assert!(contents.eq(["1", "H", "2", "Hi é", "3", ANSWER]));
}

#[test]
fn a_chat_that_outgrows_the_cache_is_an_error() {
    let mut conversation = start(&Tiny::default(), Options::new());
    answer(&mut conversation, "1");
    assert_fails(
        conversation.send(&"x".repeat(120)),
        Limit,
        "the prompt has 172 tokens, but the cache holds 160",
    );
    assert_fails(conversation.send(&"x".repeat(100_000)), Limit, "the prompt has 100000 bytes");
    assert_eq!(
        conversation.messages(),
        [Message::new(Role::User, "1"), Message::new(Role::Assistant, ANSWER)]
    );
    assert_eq!(answer(&mut conversation, "2"), ANSWER);

    let mut reply = conversation.complete(&"a".repeat(CAPACITY - 4)).unwrap();
    assert_fails(reply.by_ref().collect::<Result<String>>(), Limit, "the cache of 160 tokens is full");
    assert_eq!((reply.text(), reply.finish()), ("bcde", None));
    assert!(reply.next().is_none());
}

#[test]
fn a_seed_repeats_a_reply() {
    let mut conversation = start(&Tiny::default(), Options::new());
    conversation.set_max_tokens(Some(20));
    let mut sample = |seed| {
        conversation.set_sampling(Sampling { seed: Some(seed), ..Sampling::default() }).unwrap();
        conversation.complete("c").unwrap().collect::<Result<String>>().unwrap()
    };
    assert_eq!(sample(1), sample(1));
    assert_ne!(sample(1), sample(2));
}

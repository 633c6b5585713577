//! The body of the fuzz target `bundle`. It takes any bytes, and panics only if it has found a fault.

use std::sync::mpsc;
use std::time::Duration;

use flintlite::Limits;
use flintlite_text::{Bundle, Conversation, Format, Options};

/// Loads a bundle, and chats with it if it loads. Tells whether it did.
pub fn exercise(bytes: &[u8]) -> bool {
    let format = Format::of(bytes);
    let Ok(bundle) = Bundle::from_bytes(bytes.to_vec()) else { return false };
    assert_eq!(format, Some(bundle.format()));
    let mut limits = Limits::default();
    limits.memory = 16 << 20;
    let options = Options::new().limits(limits).system("Be brief.").max_tokens(4);
    let Ok(mut conversation) = Conversation::with_options(&bundle, &options) else { return true };

    // A valid model may loop for ever.
    let (done, waiting) = mpsc::channel::<()>();
    let canceller = conversation.canceller();
    std::thread::spawn(move || {
        let _ = waiting.recv_timeout(Duration::from_secs(2));
        canceller.cancel();
    });
    for text in ["Hi é", "<end> a"] {
        let pieces = conversation.send(text).into_iter().flatten().flatten();
        pieces.for_each(|piece| assert!(!piece.is_empty()));
    }
    drop(conversation.complete("abc").map(Iterator::count));
    assert!(conversation.cached_tokens().len() <= bundle.context_length());
    drop(done);
    true
}

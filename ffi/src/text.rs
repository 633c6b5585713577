//! `flintlite_text.h`.

use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

use flintlite::Result;
use flintlite_text::{Bundle, Canceller, Finish, Reply};

use crate::boundary::{Text, required};
use crate::report::{Callback, Reporter, Status, with};

#[repr(C)]
struct Sampling {
    temperature: f32,
    top_p: f32,
    top_k: usize,
    seed: u64,
}

#[repr(C)]
struct Options<'a> {
    threads: usize,
    max_tokens: usize,
    system: Text<'a>,
    sampling: Option<&'a Sampling>,
    reporter: Option<Callback>,
    reporter_data: *mut c_void,
}

type PieceCallback = unsafe extern "C" fn(user_data: *mut c_void, piece: *const u8, size: usize) -> bool;
type Start = for<'a> fn(&'a mut flintlite_text::Conversation, &str) -> Result<Reply<'a>>;

struct Conversation {
    chat: Mutex<flintlite_text::Conversation>,
    /// Outside the lock, which a reply holds.
    canceller: Canceller,
    reporter: Reporter,
}

fn utf8<'a>(text: Text<'a>, name: &str) -> Result<&'a str> {
    required(text.get(), name)?.to_str().map_err(|cause| error!("the {name} is no UTF-8: {cause}"))
}

impl Options<'_> {
    fn resolve(&self) -> Result<flintlite_text::Options> {
        let mut options = flintlite_text::Options::new().threads(self.threads.max(1));
        if self.max_tokens > 0 {
            options = options.max_tokens(self.max_tokens);
        }
        if self.system.get().is_some() {
            options = options.system(utf8(self.system, "system message")?);
        }
        if let Some(&Sampling { temperature, top_p, top_k, seed }) = self.sampling {
            let top_k = (top_k != 0).then_some(top_k);
            let seed = (seed != 0).then_some(seed);
            options = options.sampling(flintlite_text::Sampling { temperature, top_k, top_p, seed });
        }
        Ok(options)
    }
}

impl Conversation {
    fn reply(
        &self,
        start: Start,
        text: Text,
        callback: Option<PieceCallback>,
        user_data: *mut c_void,
    ) -> Status {
        self.reporter.status(|| {
            let callback = required(callback, "callback")?;
            let mut chat = self.chat.lock().unwrap_or_else(PoisonError::into_inner);
            self.canceller.reset();
            let mut reply = start(&mut chat, utf8(text, "text")?)?;
            for piece in &mut reply {
                let piece = piece?;
                // SAFETY: the header gives the callback this type.
                if !unsafe { callback(user_data, piece.as_ptr(), piece.len()) } {
                    break;
                }
            }
            ensure!(reply.finish() != Some(Finish::Cancelled), Cancelled, "the reply was cancelled");
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn FlintliteConversationCreate(
    path: Text,
    options: Option<&Options>,
) -> Option<Box<Conversation>> {
    let reporter = options.map_or(Reporter::SYSTEM, |given| Reporter {
        callback: given.reporter,
        user_data: given.reporter_data,
    });
    reporter.guard(|| {
        let options = options.map(Options::resolve).transpose()?.unwrap_or_default();
        let chat = flintlite_text::Conversation::with_options(&Bundle::open(utf8(path, "path")?)?, &options)?;
        Ok(Box::new(Conversation { canceller: chat.canceller(), chat: Mutex::new(chat), reporter }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn FlintliteConversationDelete(_this: Option<Box<Conversation>>) {}

#[unsafe(no_mangle)]
extern "C" fn FlintliteConversationSend(
    this: Option<&Conversation>,
    text: Text,
    callback: Option<PieceCallback>,
    user_data: *mut c_void,
) -> Status {
    with(this, "conversation", |this| {
        this.reply(flintlite_text::Conversation::send, text, callback, user_data)
    })
}

#[unsafe(no_mangle)]
extern "C" fn FlintliteConversationComplete(
    this: Option<&Conversation>,
    text: Text,
    callback: Option<PieceCallback>,
    user_data: *mut c_void,
) -> Status {
    with(this, "conversation", |this| {
        this.reply(flintlite_text::Conversation::complete, text, callback, user_data)
    })
}

#[unsafe(no_mangle)]
extern "C" fn FlintliteConversationCancel(this: Option<&Conversation>) -> Status {
    Status::of(this.map(|this| this.canceller.cancel()))
}

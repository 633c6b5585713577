//! The native methods of `flintlite.NativeText`, which documents them.

use std::sync::Mutex;

use flintlite::Result;
use flintlite_text::{Bundle, Canceller, Finish, Options, Sampling};
use jni_sys::{jboolean, jclass, jfloat, jint, jlong};

use crate::Handle;
use crate::env::{ByteArray, Env, Sink};

struct Conversation {
    chat: Mutex<flintlite_text::Conversation>,
    /// Outside the lock, which a reply holds.
    canceller: Canceller,
}

impl Handle<Conversation> {
    fn with<T>(&self, call: impl FnOnce(&mut flintlite_text::Conversation) -> Result<T>) -> Result<T> {
        // Kotlin's lock lets only one call in, so this fails only after a panic.
        call(&mut *self.shared().chat.try_lock().map_err(|_| error!("the conversation is broken"))?)
    }
}

fn text(env: Env, array: &ByteArray) -> String {
    String::from_utf8_lossy(&env.bytes(array)).into_owned()
}

natives! {
    "flintlite_NativeText":

    fn open(env, path: ByteArray, threads: jint, max_tokens: jint, system: ByteArray, stops: ByteArray) -> Handle<Conversation> {
        let mut options = Options::new().threads(threads.max(1) as usize);
        if max_tokens > 0 {
            options = options.max_tokens(max_tokens as usize);
        }
        let system = text(env, &system);
        if !system.is_empty() {
            options = options.system(system);
        }
        options = text(env, &stops).split_terminator('\0').fold(options, Options::stop);
        let chat = flintlite_text::Conversation::with_options(&Bundle::open(text(env, &path))?, &options)?;
        Ok(Handle::new(Conversation { canceller: chat.canceller(), chat: Mutex::new(chat) }))
    }

    fn setSampling(env, chat: Handle<Conversation>, temperature: jfloat, top_k: jint, top_p: jfloat, is_seeded: jboolean, seed: jlong) -> () {
        let top_k = (top_k > 0).then_some(top_k as usize);
        let seed = is_seeded.then_some(seed as u64);
        chat.with(|chat| chat.set_sampling(Sampling { temperature, top_k, top_p, seed }))
    }

    fn reply(env, chat: Handle<Conversation>, prompt: ByteArray, is_raw: jboolean, sink: Sink) -> jboolean {
        chat.with(|chat| {
            let prompt = text(env, &prompt);
            let mut reply = if is_raw { chat.complete(&prompt)? } else { chat.send(&prompt)? };
            for piece in &mut reply {
                env.deliver(&sink, piece?.as_bytes())?;
            }
            Ok(reply.finish() != Some(Finish::Cancelled))
        })
    }

    fn setCancelled(env, chat: Handle<Conversation>, cancelled: jboolean) -> () {
        let canceller = &chat.shared().canceller;
        if cancelled { canceller.cancel() } else { canceller.reset() }
        Ok(())
    }

    fn delete(env, chat: Handle<Conversation>) -> () {
        chat.delete();
        Ok(())
    }
}

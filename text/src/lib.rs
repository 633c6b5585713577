//! Generates text with the language models in `.litertlm` and `.task` bundles.
//!
//! ```
//! use flintlite_text::{Bundle, Conversation};
//!
//! # std::env::set_current_dir("..").unwrap();
//! let bundle = Bundle::open("models/tiny.litertlm")?;
//! let mut conversation = Conversation::new(&bundle)?;
//! for piece in conversation.send("Hello")? {
//!     print!("{}", piece?);
//! }
//! # assert_eq!(conversation.messages()[1].content, "Hi é🙂!");
//! # Ok::<(), flintlite_text::Error>(())
//! ```
//!
//! A [`Bundle`] is immutable and shared; each [`Conversation`] owns its cache.
//!
//! | To | See |
//! |---|---|
//! | Set threads, a system message, sampling or stops | [`Options`] and [`Sampling`] |
//! | Continue a text without the chat template | [`Conversation::complete`] |
//! | Stop a reply from another thread | [`Canceller`] |
//! | Work with token ids and logits | [`Tokenizer`], [`Decoder`] and [`Sampler`] |

#![warn(missing_docs)]

#[macro_use]
mod error;

mod bundle;
mod container;
mod conversation;
mod decoder;
mod metadata;
mod options;
mod reply;
mod sampling;
mod stops;
mod template;
mod tokenizer;

pub use bundle::Bundle;
pub use container::{Format, Section};
pub use conversation::Conversation;
pub use decoder::{Canceller, Decoder};
pub use flintlite::{Error, ErrorKind, Result};
pub use options::Options;
pub use reply::{Finish, Reply};
pub use sampling::{Sampler, Sampling};
pub use template::{Message, Role};
pub use tokenizer::Tokenizer;

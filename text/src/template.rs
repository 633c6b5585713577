//! Writes a chat's messages as the text that the model was trained on.

use std::fmt::Write;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Value, context};

use crate::Result;
use crate::error::{Within, malformed};
use crate::metadata::{Metadata, RoleAffixes};

/// A unit pays for one instruction or 64 bytes, so this bounds time and memory alike.
const BASE_FUEL: u64 = 500_000;
const FUEL_PER_MESSAGE: u64 = 2_000;
/// Of macro calls and blocks, low enough for a small stack.
const MOST_RECURSION: usize = 100;

const NAME: &str = "chat";

/// Who wrote a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Instructions that precede the chat.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
}

/// One turn of a chat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Who wrote it.
    pub role: Role,
    /// Its text.
    pub content: String,
}

impl Message {
    /// A turn by `role`.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
}

pub enum Template {
    Jinja(Box<Jinja>),
    Affixes(RoleAffixes),
}

impl Template {
    /// Without a template or affixes, messages are joined as they are.
    pub fn new(metadata: &Metadata, end_token: &str) -> Result<Self> {
        match &*metadata.template {
            "" => Ok(Self::Affixes(metadata.affixes.clone())),
            source => Ok(Self::Jinja(Box::new(Jinja::new(source, end_token).within("chat template")?))),
        }
    }

    /// The messages, and the opening of the model's next turn.
    pub fn render(&self, messages: &[Message]) -> Result<String> {
        match self {
            Self::Jinja(jinja) => jinja.render(messages).within("chat template"),
            Self::Affixes(RoleAffixes { user, model, system }) => {
                let parts = messages.iter().flat_map(|message| {
                    let affixes = match message.role {
                        Role::System => system,
                        Role::User => user,
                        Role::Assistant => model,
                    };
                    [&*affixes.prefix, &message.content, &affixes.suffix]
                });
                Ok(parts.chain([&*model.prefix]).collect())
            }
        }
    }
}

pub struct Jinja {
    environment: Environment<'static>,
    /// Whether it takes a message's content as a list of parts, and not as a string.
    takes_parts: bool,
}

impl Jinja {
    fn new(source: &str, end_token: &str) -> Result<Self> {
        let mut environment = Environment::new();
        let syntax =
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
        environment.set_syntax(syntax.map_err(malformed)?);
        environment.set_recursion_limit(MOST_RECURSION);
        environment.set_fuel(Some(BASE_FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", raise_exception);
        environment.add_function("strftime_now", strftime_now);
        // The start token is added apart from the template.
        environment.add_global("bos_token", "");
        environment.add_global("eos_token", end_token);
        environment.add_template_owned(NAME, source.to_owned()).map_err(malformed)?;

        // Nothing states which form of content a template takes, so both are tried.
        const PROBE: &str = "Flintlite probe";
        let mut jinja = Self { environment, takes_parts: false };
        let probe = |jinja: &Self| {
            let text = jinja.render(&[Message::new(Role::User, PROBE)])?;
            ensure!(text.contains(PROBE), Malformed, "it leaves out the user's message");
            Ok(())
        };
        if let Err(fault) = probe(&jinja) {
            jinja.takes_parts = true;
            probe(&jinja).map_err(|_: crate::Error| fault)?;
        }
        Ok(jinja)
    }

    fn render(&self, messages: &[Message]) -> Result<String> {
        let fuel = messages.iter().map(|message| FUEL_PER_MESSAGE + message.content.len() as u64);
        let mut environment = self.environment.clone();
        environment.set_fuel(Some(BASE_FUEL + fuel.sum::<u64>()));
        let messages: Value = messages.iter().map(|message| self.value(message)).collect();
        let render =
            || environment.get_template(NAME)?.render(context! { messages, add_generation_prompt => true });
        render().map_err(|error| match error.kind() {
            minijinja::ErrorKind::OutOfFuel => error!(Limit, "it needs too much time or memory"),
            _ => error!(Invalid, "{}", malformed(error)),
        })
    }

    fn value(&self, Message { role, content }: &Message) -> Value {
        let role = match role {
            Role::System => "system",
            Role::User => "user",
            Role::Assistant => "assistant",
        };
        let content = match self.takes_parts {
            true => Value::from([Value::from_pairs([("type", "text"), ("text", content.as_str())])]),
            false => Value::from(content),
        };
        context! { role, content }
    }
}

fn raise_exception(message: &str) -> Result<Value, minijinja::Error> {
    Err(minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, message.to_owned()))
}

/// The time is UTC.
fn strftime_now(format: &str) -> Result<Value, minijinja::Error> {
    const MOST_FORMAT_BYTES: usize = 256;
    let mut text = String::new();
    match format.len() <= MOST_FORMAT_BYTES && write!(text, "{}", chrono::Utc::now().format(format)).is_ok() {
        true => Ok(text.into()),
        false => raise_exception("the time format is invalid"),
    }
}

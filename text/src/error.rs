//! Shorthands for making [`Error`]s.

use std::fmt::Display;

use crate::{Error, ErrorKind, Result};

macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

macro_rules! bail {
    ($($error:tt)+) => { return Err(error!($($error)+)) };
}

macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        match $condition {
            true => {}
            false => bail!($($error)+),
        }
    };
}

/// Another crate's complaint about a bundle's bytes. It may quote them, so control characters are escaped.
pub fn malformed(cause: impl Display) -> Error {
    let printable = |char: char| match char.is_control() {
        true => char.escape_debug().to_string(),
        false => char.to_string(),
    };
    Error::new(ErrorKind::Malformed, cause.to_string().chars().map(printable).collect::<String>())
}

pub trait Within {
    /// Names the part of the bundle that an error is about.
    fn within(self, part: impl Display) -> Self;
}

impl<T> Within for Result<T> {
    fn within(self, part: impl Display) -> Self {
        self.map_err(|error| Error::new(error.kind(), format_args!("{part}: {error}")))
    }
}

//! The error type of every Flintlite crate.

use std::fmt;

/// A result whose error is Flintlite's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file could not be read.
    Io,
    /// The file is no valid model.
    Malformed,
    /// The model is valid, but needs an op or a type that Flintlite lacks.
    Unsupported,
    /// A shape, a value or a call does not fit.
    Invalid,
    /// A limit was passed, or memory ran out.
    Limit,
    /// The caller cancelled the invoke.
    Cancelled,
}

/// A failure, with a message that names the place and the values.
#[derive(Clone, Debug)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    /// An error of `kind` that prints as `message`.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self::from_args(kind, format_args!("{message}"))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    #[doc(hidden)]
    #[cold]
    #[inline(never)]
    pub fn from_args(kind: ErrorKind, message: fmt::Arguments) -> Self {
        Self(Box::new((kind, message.to_string())))
    }

    /// Puts the place before the reason.
    #[doc(hidden)]
    #[cold]
    pub fn at(mut self, place: fmt::Arguments) -> Self {
        self.0.1 = format!("{place}: {}", self.0.1);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl std::error::Error for Error {}

/// Makes an error: `error!(Unsupported, "rank {rank}")`. Without a kind it is `Invalid`.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::from_args($crate::ErrorKind::$kind, format_args!($($message)+))
    };
    ($($message:tt)+) => { $crate::error!(Invalid, $($message)+) };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::error!($($error)+)) };
}

/// Returns an [`error!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        match $condition {
            true => {}
            false => $crate::bail!($($error)+),
        }
    };
}

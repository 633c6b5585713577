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
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// Where the places end in the message.
    reason_start: usize,
    place: Option<Place>,
}

/// The node of the file at which an [`Error`] arose.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The index of its subgraph.
    pub subgraph: usize,
    /// Its index in that subgraph.
    pub node: usize,
    /// The name of its op.
    pub op: String,
}

impl Error {
    /// An error of `kind` that prints as `message`.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self::from_args(kind, format_args!("{message}"))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The node that failed, if one did. Within nested calls it is the innermost.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The message without the places before it.
    pub fn reason(&self) -> &str {
        &self.0.message[self.0.reason_start..]
    }

    #[doc(hidden)]
    #[cold]
    #[inline(never)]
    pub fn from_args(kind: ErrorKind, message: fmt::Arguments) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), reason_start: 0, place: None }))
    }

    /// Puts the place before the reason.
    #[doc(hidden)]
    #[cold]
    pub fn at(mut self, place: fmt::Arguments) -> Self {
        let prefix = format!("{place}: ");
        self.0.message.insert_str(0, &prefix);
        self.0.reason_start += prefix.len();
        self
    }

    /// [`Error::at`] a node.
    #[doc(hidden)]
    #[cold]
    pub fn at_node(mut self, subgraph: usize, node: usize, op: &str) -> Self {
        self.0.place.get_or_insert_with(|| Place { subgraph, node, op: op.into() });
        self.at(format_args!("subgraph {subgraph}, node {node} ({})", op.escape_debug()))
    }

    /// Adds another fault, on a line of its own.
    #[doc(hidden)]
    #[cold]
    pub fn and(mut self, other: &Self) -> Self {
        self.0.message.extend(["\n", &other.0.message]);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.message)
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

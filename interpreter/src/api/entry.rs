//! Entry points, and how their inputs and outputs are named.

use flintlite_schema::{self as schema, Subgraph};

use crate::Result;
use crate::ir::TensorId;

/// A way into a model: its main subgraph, or a signature from [`Model::entry_point`](crate::Model::entry_point).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryPoint {
    pub(super) subgraph: usize,
    pub(super) signature: Option<usize>,
}

impl EntryPoint {
    /// The main subgraph, whose inputs and outputs go by their tensors' names.
    pub const MAIN: Self = Self { subgraph: 0, signature: None };

    /// The index of the subgraph that it runs. Entry points of one subgraph share their tensors.
    pub fn subgraph(self) -> usize {
        self.subgraph
    }
}

/// Picks an input or an output: a position (`usize`) or a name (`&str`).
pub trait Key: sealed::Key {}

impl Key for usize {}
impl Key for &str {}

mod sealed {
    pub trait Key {
        /// `Err` holds a name.
        fn position(&self) -> Result<usize, &str>;
    }

    impl Key for usize {
        fn position(&self) -> Result<usize, &str> {
            Ok(*self)
        }
    }

    impl Key for &str {
        fn position(&self) -> Result<usize, &str> {
            Err(self)
        }
    }
}

/// What the file says of an entry point.
#[derive(Clone, Copy)]
pub(super) struct Interface<'a> {
    pub graph: &'a Subgraph,
    pub inputs: Ports<'a>,
    pub outputs: Ports<'a>,
}

impl<'a> Interface<'a> {
    pub fn main(file: &'a schema::Model) -> Self {
        let graph = &file.subgraphs[0];
        Self { graph, inputs: Ports::Main(graph, &graph.inputs), outputs: Ports::Main(graph, &graph.outputs) }
    }

    pub fn of(file: &'a schema::Model, entry: EntryPoint) -> Result<Self> {
        let Some(position) = entry.signature else { return Ok(Self::main(file)) };
        match file.signatures.get(position) {
            Some(signature) if signature.subgraph == entry.subgraph => Ok(Self {
                graph: &file.subgraphs[entry.subgraph],
                inputs: Ports::Named(&signature.inputs),
                outputs: Ports::Named(&signature.outputs),
            }),
            _ => bail!("the entry point belongs to another model"),
        }
    }
}

/// The inputs or the outputs of an entry point.
#[derive(Clone, Copy)]
pub(super) enum Ports<'a> {
    Main(&'a Subgraph, &'a [TensorId]),
    Named(&'a [(String, TensorId)]),
}

#[derive(Clone, Copy)]
pub(super) struct Port<'a> {
    pub name: &'a str,
    pub id: TensorId,
}

impl<'a> Ports<'a> {
    pub fn iter(self) -> impl ExactSizeIterator<Item = Port<'a>> {
        let count = match self {
            Self::Main(_, ids) => ids.len(),
            Self::Named(ports) => ports.len(),
        };
        (0..count).map(move |position| self.get(position))
    }

    fn get(self, position: usize) -> Port<'a> {
        match self {
            Self::Main(graph, ids) => Port { name: &graph.tensors[ids[position]].name, id: ids[position] },
            Self::Named(ports) => Port { name: &ports[position].0, id: ports[position].1 },
        }
    }

    pub fn find(self, side: &str, key: impl Key) -> Result<Port<'a>> {
        let names = || self.iter().map(|port| port.name).collect::<Vec<_>>();
        match key.position() {
            Ok(position) if position < self.iter().len() => Ok(self.get(position)),
            Ok(position) => bail!("there is no {side} {position}, only {:?}", names()),
            Err(name) => self
                .iter()
                .find(|port| port.name == name)
                .ok_or_else(|| error!("there is no {side} {name:?}, only {:?}", names())),
        }
    }
}

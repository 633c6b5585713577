use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use flintlite_schema::{self as schema, Bytes};

use super::entry::{Interface, Port};
use super::registry::Rows;
use crate::ir::{self, Graph};
use crate::op::{Context, Site};
use crate::{EntryPoint, Options, Result, Tensor, rewrite};

type Graphs = Arc<[Arc<Graph>]>;

/// A checked `.tflite` file. Cheap to clone, and shared by any number of interpreters and threads.
#[derive(Clone)]
pub struct Model(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub file: schema::Model,
    /// The simplified graphs, which own the packed weights, and the registry that they are for.
    graphs: Mutex<Option<(Rows, Graphs)>>,
}

impl Model {
    /// Maps a file into memory. It must not be changed while the model is in use.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        schema::Model::parse(Bytes::map(path.as_ref())?).map(Self::new)
    }

    /// Reads a model in place from bytes that it keeps: a `Vec`, a `&'static [u8]`, your own mapping.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        schema::Model::parse(Bytes::new(bytes)).map(Self::new)
    }

    /// As [`Model::from_bytes`], for a model whose weights are in external buffers.
    ///
    /// The file puts these in named groups. `supply` gives a group's bytes, which are also read in
    /// place. Loading fails if the model uses a group for which it gives `None`.
    ///
    /// ```no_run
    /// let mut weights = Some(std::fs::read("model.weights")?);
    /// let supply = |group: &str| weights.take_if(|_| group == "tflite_weights");
    /// let model = flintlite::Model::from_bytes_with_external(std::fs::read("model.tflite")?, supply)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_bytes_with_external<B: AsRef<[u8]> + Send + Sync + 'static>(
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        mut supply: impl FnMut(&str) -> Option<B>,
    ) -> Result<Self> {
        schema::Model::parse_with_external(Bytes::new(bytes), &mut |group| supply(group).map(Bytes::new))
            .map(Self::new)
    }

    /// The keys of its signatures, for [`Interpreter::signature`](crate::Interpreter::signature).
    pub fn signature_keys(&self) -> impl ExactSizeIterator<Item = &str> {
        self.file().signatures.iter().map(|signature| &*signature.key)
    }

    /// Each signature's key and entry point, in the file's order.
    pub fn entry_points(&self) -> impl ExactSizeIterator<Item = (&str, EntryPoint)> {
        self.file().signatures.iter().enumerate().map(|(position, signature)| {
            (&*signature.key, EntryPoint { subgraph: signature.subgraph, signature: Some(position) })
        })
    }

    /// The entry point of a signature, for [`Interpreter::runner`](crate::Interpreter::runner).
    pub fn entry_point(&self, key: &str) -> Result<EntryPoint> {
        if let Some((_, fault)) = self.file().faulty_signatures.iter().find(|faulty| faulty.0 == key) {
            return Err(fault.clone().at(format_args!("signature {key:?}")));
        }
        match self.entry_points().find(|(known, _)| *known == key) {
            Some((_, entry)) => Ok(entry),
            None => bail!(
                "the model has no signature {key:?}, only {:?}",
                self.signature_keys().collect::<Vec<_>>()
            ),
        }
    }

    /// An entry point's inputs, as the file describes them.
    pub fn inputs(&self, entry: EntryPoint) -> Result<impl ExactSizeIterator<Item = Tensor<'_>>> {
        let Interface { graph, inputs, .. } = Interface::of(self.file(), entry)?;
        Ok(inputs.iter().map(|port| Tensor::new(graph, port, None)))
    }

    /// An entry point's outputs, as the file describes them.
    pub fn outputs(&self, entry: EntryPoint) -> Result<impl ExactSizeIterator<Item = Tensor<'_>>> {
        let Interface { graph, outputs, .. } = Interface::of(self.file(), entry)?;
        Ok(outputs.iter().map(|port| Tensor::new(graph, port, None)))
    }

    /// Every tensor of an entry point's subgraph, in order of index.
    pub fn tensors(&self, entry: EntryPoint) -> Result<impl ExactSizeIterator<Item = Tensor<'_>>> {
        let graph = Interface::of(self.file(), entry)?.graph;
        let ports = graph.tensors.iter().enumerate().map(|(id, tensor)| Port { name: &tensor.name, id });
        Ok(ports.map(|port| Tensor::new(graph, port, None)))
    }

    /// The file's own tables: its subgraphs, nodes, tensors and metadata.
    pub fn file(&self) -> &schema::Model {
        &self.0.file
    }

    /// The bytes of a metadata entry, such as `TFLITE_METADATA`.
    pub fn metadata(&self, name: &str) -> Option<&[u8]> {
        self.file().metadata.iter().find(|entry| entry.0 == name).map(|entry| &*entry.1)
    }

    fn new(file: schema::Model) -> Self {
        log::debug!("loaded a model of {} bytes with {} subgraphs", file.file.len(), file.subgraphs.len());
        Self(Arc::new(Shared { file, graphs: Mutex::default() }))
    }

    /// A context whose graphs are simplified: once for all interpreters whose options allow it.
    pub(super) fn context(&self, options: &Options) -> Result<Context> {
        options.settings.limits.check_file(self.file())?;
        let mut context = options.context()?;
        context.settings.allows_f16 |= self.metadata("reduced_precision_support").is_some_and(allows_f16);
        let mut shared = self.0.graphs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((registry, graphs)) = &*shared
            && registry.is(options.registry)
            && options.shares_graphs()
        {
            context.set_graphs(Arc::clone(graphs));
            return Ok(context);
        }
        let mut graphs = ir::import(self.file());
        for (graph, stored) in graphs.iter_mut().zip(&self.file().subgraphs) {
            let computed = stored.operators.iter().flat_map(|operator| &operator.outputs);
            graph.kept.extend(computed.filter(|&&id| options.keeps(self.file(), graph.index, id)));
            graph.nodes.iter_mut().for_each(|node| context.canonicalize(node, &graph.tensors));
        }
        context.graphs = graphs.into_iter().map(Arc::new).collect();
        let simplified = |graph: &Arc<Graph>| {
            let site = Site { context: &context, subgraph: graph.index, depth: 0 };
            rewrite::simplify(graph, options.registry.passes, site).map(Arc::new)
        };
        context.set_graphs(context.graphs.iter().map(simplified).collect::<Result<_>>()?);
        if options.shares_graphs() {
            *shared = Some((options.registry, Arc::clone(&context.graphs)));
        }
        Ok(context)
    }
}

/// The metadata lists types for tensors, and then one for sums, as in `fp16bf16accfp32`. Both must have `f16`.
fn allows_f16(metadata: &[u8]) -> bool {
    metadata.strip_suffix(b"accfp16").is_some_and(|list| match list.as_chunks() {
        (types, []) => types.contains(b"fp16") && types.iter().all(|name| matches!(name, b"fp16" | b"bf16")),
        _ => false,
    })
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Model").field("file", &self.file().file).finish_non_exhaustive()
    }
}

//! Verifies the FlatBuffer, and builds the checked model from it.

mod external;
mod faults;
mod operator;
mod sparsity;
mod tensor;

use std::cell::Cell;

use flatbuffers::{Vector, VerifierOptions};

use self::external::External;
use self::faults::Faults;
use crate::{Builtin, Bytes, Model, OpCode, Signature, Subgraph, Tensor, generated as raw};
use crate::{ErrorKind, Result, ensure, error};

/// What the readers of all tables share.
struct Reader<'a> {
    file: &'a Bytes,
    buffers: Vec<Bytes>,
    external: External<'a>,
    op_codes: Vec<OpCode>,
    /// Bytes that may still be copied or scanned outside the verifier's own count.
    allowance: Cell<usize>,
}

impl Model {
    pub fn parse(file: Bytes) -> Result<Self> {
        Self::parse_with_external(file, &mut |_| None)
    }

    /// `supply` gives the bytes of a group of external buffers, by its name.
    pub fn parse_with_external(file: Bytes, supply: &mut dyn FnMut(&str) -> Option<Bytes>) -> Result<Self> {
        let identified = file.len() >= 8 && raw::model_buffer_has_identifier(&file);
        ensure!(identified, Malformed, "not a .tflite model: bytes 4 to 8 are not \"TFL3\"");
        // Tables may be shared, so a small file could otherwise describe a huge model.
        let allowance = file.len().saturating_mul(4).saturating_add(1 << 20);
        let limits = VerifierOptions {
            max_tables: file.len() / 4,
            max_apparent_size: allowance,
            ..Default::default()
        };
        let flat = &file[..file.len().min(i32::MAX as usize)];
        let root = raw::root_as_model_with_opts(&limits, flat).map_err(|cause| {
            error!(Malformed, "the model is damaged: {}", cause.to_string().lines().next().unwrap_or(""))
        })?;
        ensure!(root.version() == 3, Unsupported, "the model has schema version {}, not 3", root.version());

        let external = External::new(root, supply);
        let mut reader = Reader {
            file: &file,
            buffers: Vec::new(),
            op_codes: root.op_codes().iter().flatten().map(op_code).collect(),
            allowance: allowance.saturating_add(external.supplied().saturating_mul(4)).into(),
            external,
        };
        reader.buffers =
            each("buffer", root.buffers(), |raw| reader.bytes(raw.data(), raw.offset(), raw.size()))?;
        let subgraphs = each("subgraph", root.subgraphs(), |raw| reader.subgraph(raw))?;
        ensure!(!subgraphs.is_empty(), Malformed, "the model has no subgraphs");
        let mut signatures = Vec::new();
        let mut faulty_signatures = Vec::new();
        for raw in root.signatures().iter().flatten() {
            match signature(raw, &subgraphs) {
                Ok(signature) => signatures.push(signature),
                Err(fault) => faulty_signatures.push((text(raw.key()), fault)),
            }
        }
        let metadata =
            each("metadata", root.metadata(), |raw| Ok((text(raw.name()), reader.buffer(raw.buffer())?)))?;
        Ok(Self {
            description: text(root.description()),
            subgraphs: subgraphs.into_iter().map(|(graph, _)| graph).collect(),
            signatures,
            faulty_signatures,
            metadata,
            file: file.clone(),
        })
    }
}

impl Reader<'_> {
    /// Bytes that lie either in the FlatBuffer or after it.
    fn bytes(&self, inline: Option<Vector<u8>>, offset: u64, size: u64) -> Result<Bytes> {
        let (start, len) = match inline {
            _ if offset > 1 => (offset, size),
            Some(vector) => (self.position(vector.bytes()) as u64, vector.len() as u64),
            None => return Ok(Bytes::default()),
        };
        let part = self.file.part(start, len);
        part.ok_or_else(|| error!(Malformed, "{len} bytes at offset {start} pass the end of the file"))
    }

    fn position(&self, part: &[u8]) -> usize {
        part.as_ptr().addr() - self.file.as_ptr().addr()
    }

    fn buffer(&self, number: u32) -> Result<Bytes> {
        // Buffer 0 means no data, even in a model without buffers.
        if number == 0 && self.buffers.is_empty() {
            return Ok(Bytes::default());
        }
        Ok(self.buffers[index("buffer", number.into(), self.buffers.len())?].clone())
    }

    fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.allowance.get().checked_sub(bytes);
        self.allowance.set(left.ok_or_else(|| error!(Limit, "shared tables expand past 4 times the file"))?);
        Ok(())
    }

    fn subgraph(&self, raw: raw::Subgraph) -> Result<(Subgraph, Faults)> {
        let count = raw.tensors().map_or(0, |tensors| tensors.len());
        let mut faults = Faults::default();
        let numbered = raw.tensors().map(|tensors| tensors.iter().enumerate());
        let tensors = each("tensor", numbered, |(id, raw)| match self.tensor(raw, count) {
            Err(fault) if fault.kind() != ErrorKind::Limit => {
                faults.insert(id, fault);
                Ok(Tensor::default())
            }
            result => result,
        })?;
        let mut graph = Subgraph {
            name: text(raw.name()),
            tensors,
            operators: each("node", raw.operators(), |raw| self.operator(raw, count))?,
            inputs: indices("input tensor", raw.inputs(), count)?,
            outputs: indices("output tensor", raw.outputs(), count)?,
        };
        faults.check_unused(&graph)?;
        for &input in &graph.inputs {
            // An input is no constant, whatever the file stores for it.
            let tensor = &mut graph.tensors[input];
            if let Some(data) = tensor.data.take() {
                tensor.initial = tensor.sparsity.is_none().then_some(data);
            }
            tensor.sparsity = None;
        }
        // Counted once: a file may name a tensor of very many axes very many times.
        let elements: Vec<_> = graph.tensors.iter().map(|tensor| tensor.shape.elements()).collect();
        tensor::drop_omitted_zero_points(&mut graph.tensors, &elements);
        tensor::check_blocks(&graph.tensors, &elements)?;
        operator::check_data_flow(&graph, &elements)?;
        Ok((graph, faults))
    }
}

fn op_code(raw: raw::OpCode) -> OpCode {
    let code = raw.code().max(raw.short_code().into());
    match Builtin::from_code(code) {
        Some(Builtin::Custom) => OpCode::Custom(text(raw.custom_name()).into()),
        Some(builtin) => OpCode::Builtin(builtin),
        None => OpCode::Unknown(code),
    }
}

fn signature(raw: raw::Signature, subgraphs: &[(Subgraph, Faults)]) -> Result<Signature> {
    let subgraph = index("subgraph", raw.subgraph().into(), subgraphs.len())?;
    let (graph, faults) = &subgraphs[subgraph];
    let port = |raw: raw::Port| {
        let id = index("tensor", raw.tensor().into(), graph.tensors.len())?;
        faults.check(id).map(|()| (text(raw.name()), id))
    };
    let inputs = each("input", raw.inputs(), port)?;
    let outputs = each("output", raw.outputs(), port)?;
    Ok(Signature { key: text(raw.key()), subgraph, inputs, outputs })
}

/// Reads every table of a vector; an error names the one at fault.
fn each<T, U>(
    what: &str,
    tables: Option<impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>>,
    mut read: impl FnMut(T) -> Result<U>,
) -> Result<Vec<U>> {
    let Some(tables) = tables.map(IntoIterator::into_iter) else { return Ok(Vec::new()) };
    let mut all = Vec::new();
    let count = tables.len();
    all.try_reserve_exact(count).map_err(|_| error!(Limit, "out of memory for {count} {what} tables"))?;
    for (number, table) in tables.enumerate() {
        all.push(read(table).map_err(|error| error.at(format_args!("{what} {number}")))?);
    }
    Ok(all)
}

fn index(what: &str, index: i64, count: usize) -> Result<usize> {
    let checked = usize::try_from(index).ok().filter(|&index| index < count);
    checked.ok_or_else(|| error!(Malformed, "{what} {index} does not exist: there are {count}"))
}

fn indices(what: &str, raw: Option<Vector<i32>>, count: usize) -> Result<Vec<usize>> {
    raw.iter().flatten().map(|number| index(what, number.into(), count)).collect()
}

fn text(raw: Option<Vector<u8>>) -> String {
    String::from_utf8_lossy(raw.map_or(&[], |vector| vector.bytes())).into_owned()
}

//! SPARSE_TO_DENSE: a tensor of one default value, save at a list of coordinates.

use flintlite_kernels::sparse::{self, Coordinates, Fault, Indices};

use crate::Error;
use crate::ops::layout::elements::copy_element;
use crate::ops::prelude::*;

/// The op's inputs, counted from its first.
const INDICES: usize = 0;
const SHAPE: usize = 1;
pub(super) const VALUES: usize = 2;
pub(super) const DEFAULT: usize = 3;

/// The checked inputs of a SPARSE_TO_DENSE, which nodes that never build its result also take.
pub(super) struct EntryList {
    first: usize,
    pub shape: Shape,
    pub count: usize,
    strict: bool,
}

impl EntryList {
    /// The list in the four inputs from `first` on. `strict` refuses unsorted and repeated indices.
    pub fn prepare(node: &Prepare, first: usize, strict: bool) -> Result<Self> {
        let [indices, lengths, values, default] =
            [INDICES, SHAPE, VALUES, DEFAULT].map(|at| node.input(first + at));
        let indices = indices?;
        let lengths = lengths?;
        let values = values?;
        let default = default?;
        if !holds_indices(indices) || !holds_indices(lengths) || values.dtype != default.dtype {
            return Err(node.unsupported_types());
        }
        let [rank] = lengths.shape.dims("the output shape")?;
        let (count, width) = match indices.shape[..] {
            [] => (1, 1),
            [count] => (count, 1),
            [count, width] => (count, width),
            _ => bail!("the indices have shape {}, but may have rank 2 at most", indices.shape),
        };
        ensure!(width == rank, "indices of shape {} do not fit an output of rank {rank}", indices.shape);
        ensure!(rank > 0 || count <= 1, "a scalar cannot have {count} indices");
        let one_each = values.shape.is_empty() || values.shape[..] == [count];
        ensure!(one_each, "{count} indices have values of shape {}", values.shape);
        ensure!(default.elements() == 1, "the default has shape {}, not one element", default.shape);
        let shape = Shape::from_signed(&node.ints(first + SHAPE)?.to_list()?)?;
        ensure!(count == 0 || shape.elements() > 0, "{count} indices are outside the empty shape {shape}");
        Ok(Self { first, shape, count, strict })
    }

    /// See [`read_coordinates`].
    pub fn read<T>(&self, io: &mut Eval, read: impl FnOnce(&Coordinates) -> Result<T, Fault>) -> Result<T> {
        read_coordinates(io.ints(self.first + INDICES)?, self.count, &self.shape, self.strict, read)
    }
}

pub(super) fn holds_indices(tensor: &TensorInfo) -> bool {
    matches!(tensor.dtype, DataType::I32 | DataType::I64)
}

/// Runs `read` on `count` indices into `shape`, and words the fault that it finds.
pub(super) fn read_coordinates<T>(
    ints: Ints,
    count: usize,
    shape: &Shape,
    strict: bool,
    read: impl FnOnce(&Coordinates) -> Result<T, Fault>,
) -> Result<T> {
    let indices = match ints {
        Ints::I32(indices) => Indices::I32(indices),
        Ints::I64(indices) => Indices::I64(indices),
        _ => bail!("indices must be int32 or int64"),
    };
    read(&Coordinates { indices, count, shape, strict }).map_err(|fault| explain(fault, ints, shape))
}

fn explain(fault: Fault, indices: Ints, shape: &Shape) -> Error {
    let (Fault::Outside(entry) | Fault::Unsorted(entry) | Fault::Repeated(entry)) = fault;
    let index: Vec<_> = (0..shape.rank()).map(|axis| indices.get(entry * shape.rank() + axis)).collect();
    match fault {
        Fault::Outside(_) => error!("index {index:?}, entry {entry}, is outside shape {shape}"),
        Fault::Unsorted(_) => error!("index {index:?}, entry {entry}, is out of order"),
        Fault::Repeated(_) => error!("index {index:?}, entry {entry}, is repeated"),
    }
}

pub(super) struct SparseToDense {
    entries: EntryList,
    dtype: DataType,
}

impl Kernel for SparseToDense {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options: options::SparseToDense = node.options()?;
        let dtype = node.input(VALUES)?.dtype;
        if dtype == DataType::Variant {
            return Err(node.unsupported_types());
        }
        let entries = EntryList::prepare(node, 0, options.validate_indices)?;
        node.set_output(0, dtype, &entries.shape)?;
        Ok(Self { entries, dtype })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        if self.dtype == DataType::String {
            return self.place_strings(io);
        }
        let values = io.input_bytes(VALUES)?;
        let default = io.input_bytes(DEFAULT)?;
        let out = io.output_bytes(0)?;
        let bits = self.dtype.bits();
        if bits >= 8 {
            sparse::fill(out, default);
            return self.entries.read(io, |entries| sparse::scatter(entries, values, bits / 8, out));
        }
        out.fill(0);
        (0..self.entries.shape.elements()).for_each(|at| copy_element(bits, default, 0, out, at));
        self.for_each_value(io, &mut |value, at| copy_element(bits, values, value, out, at))
    }
}

impl SparseToDense {
    /// Calls `place(value, offset)` for each entry.
    fn for_each_value(&self, io: &mut Eval, place: &mut dyn FnMut(usize, usize)) -> Result<()> {
        // One scalar may stand for every value.
        let step = io.input_info(VALUES)?.shape.rank();
        self.entries.read(io, |entries| {
            entries.offsets(&mut |first, offsets| {
                (first..).zip(offsets).for_each(|(entry, &offset)| place(entry * step, offset as usize));
            })
        })
    }

    fn place_strings(&self, io: &mut Eval) -> Result<()> {
        let values = io.strings(VALUES)?;
        let default = io.strings(DEFAULT)?;
        let count = self.entries.shape.elements();
        let _list = io.context.memory.lease(count.saturating_mul(size_of::<&[u8]>()))?;
        let mut items = vec![default.get(0); count];
        self.for_each_value(io, &mut |value, at| items[at] = values.get(value))?;
        io.set_strings(0, &items)
    }
}

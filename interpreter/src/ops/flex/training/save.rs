//! Save and Restore. Their inputs begin with a file's name and the tensors' names. In V2, a list of slices follows.

use std::path::PathBuf;

use super::checkpoint::{self, Entry, LONGEST_FIELD, Reader};
use super::folder;
use crate::ops::prelude::*;

const FILE: usize = 0;
const NAMES: usize = 1;
const SLICES: usize = 2;

/// Checks the first `lists` inputs, for `count` tensors.
fn check_names(node: &Prepare, lists: usize, count: usize) -> Result<()> {
    single_element(node, FILE)?;
    (0..lists).try_for_each(|index| node.input_of(index, DataType::String).map(drop))?;
    let names = node.input(NAMES)?.elements();
    ensure!(names == count, "it has {names} names for {count} tensors");
    Ok(())
}

fn check_type(tensor: &TensorInfo) -> Result<()> {
    let plain = tensor.dtype.bits() > 0 && tensor.dtype != DataType::Resource;
    ensure!(plain, Unsupported, "a checkpoint cannot hold {}", tensor.dtype);
    Ok(())
}

fn path(io: &mut Eval, lists: usize) -> Result<PathBuf> {
    let whole = lists <= SLICES || io.strings(SLICES)?.iter().all(<[u8]>::is_empty);
    ensure!(whole, Unsupported, "a checkpoint holds whole tensors, not slices");
    folder::resolve(io.context.settings.checkpoint_folder.as_deref(), io.input_strings(FILE)?[0])
}

pub(super) struct Save {
    /// How many inputs come before the tensors.
    lists: usize,
}

impl Save {
    pub fn boxed(node: &Prepare, lists: usize) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(Self::new(node, lists)?))
    }

    fn new(node: &Prepare, lists: usize) -> Result<Self> {
        check_names(node, lists, node.input_count() - lists)?;
        (lists..node.input_count()).try_for_each(|index| check_type(node.input(index)?))?;
        Ok(Self { lists })
    }
}

impl Kernel for Save {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        Self::new(node, SLICES)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let path = path(io, self.lists)?;
        let mut entries = Vec::new();
        for (index, name) in (self.lists..).zip(io.input_strings(NAMES)?) {
            ensure!(name.len() <= LONGEST_FIELD, Limit, "a tensor's name is past {LONGEST_FIELD} bytes");
            entries.push(Entry { name, info: io.input_info(index)?, bytes: io.input_bytes(index)? });
        }
        // A tensor may be listed many times over.
        let total = entries.iter().fold(0, |total: usize, entry| total.saturating_add(entry.bytes.len()));
        let most = io.context.limits().memory;
        ensure!(total <= most, Limit, "a checkpoint of {total} bytes is past the memory limit of {most}");
        checkpoint::write(&path, &entries).map_err(|cause| error!(Io, "cannot write {path:?}: {cause}"))
    }
}

pub(super) struct Restore;

impl Kernel for Restore {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        check_names(node, node.input_count(), node.output_count())?;
        (0..node.output_count()).try_for_each(|index| check_type(node.output(index)?))?;
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let path = path(io, io.input_count())?;
        let failed = |cause| error!(Io, "cannot read {path:?}: {cause}");
        let mut reader = Reader::open(&path).map_err(failed)?;
        let names = io.input_strings(NAMES)?;
        for (index, (name, stored)) in names.iter().zip(reader.find(&names).map_err(failed)?).enumerate() {
            let dtype = io.output_info(index)?.dtype;
            let [name, held] = [*name, &stored.dtype].map(<[u8]>::escape_ascii);
            ensure!(
                stored.dtype == dtype.to_string().as_bytes(),
                "\"{name}\" was saved as {held}, not {dtype}"
            );
            let shape = Shape::from_signed(&stored.shape)?;
            let fits = stored.len == dtype.bytes_for(shape.elements()) as u64;
            ensure!(fits, Malformed, "\"{name}\" has {} bytes for the shape {shape}", stored.len);
            io.resize_output(index, &shape)?;
            reader.read(&stored, io.output_bytes(index)?).map_err(failed)?;
            io.context.canceller.check()?;
        }
        Ok(())
    }
}

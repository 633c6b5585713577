//! The tensors of one subgraph that C has asked for. They live as long as the interpreter.

use std::ptr::{NonNull, null_mut};

use flintlite::{DataType, Result, Runner};
use flintlite_schema::Subgraph;

use crate::boundary::Shared;
use crate::report::Reporter;
use crate::tensor::{Allocation, Tensor};

#[derive(Default)]
pub struct Mirrors {
    /// In order of index.
    all: Vec<Mirror>,
    /// Any tensor may have moved, and not just the dynamic ones.
    pub moved: bool,
}

struct Mirror {
    index: usize,
    tensor: Shared<Tensor>,
    /// The caller's memory for it.
    lent: Option<(NonNull<u8>, usize)>,
}

impl Mirrors {
    pub fn get(
        &mut self,
        index: usize,
        graph: &Subgraph,
        runner: &Runner,
        reporter: Reporter,
    ) -> *mut Tensor {
        let place = match self.find(index) {
            Ok(place) => return self.all[place].tensor.pointer(),
            Err(place) => place,
        };
        let Ok(source) = runner.tensor(index) else { return null_mut() };
        let signature = graph.tensors[index].shape_signature.as_deref();
        let mut tensor = Tensor::like(source.into(), source.name(), signature, reporter);
        if source.dtype() == DataType::String && graph.inputs.contains(&index) {
            tensor.stage(null_mut());
        }
        self.all.insert(place, Mirror { index, tensor: Shared::new(tensor), lent: None });
        self.all[place].refresh(runner);
        self.all[place].tensor.pointer()
    }

    pub fn refresh(&mut self, runner: &Runner) {
        let moved = std::mem::take(&mut self.moved);
        let due = |mirror: &&mut Mirror| moved || mirror.tensor.allocation == Allocation::DYNAMIC;
        self.all.iter_mut().filter(due).for_each(|mirror| mirror.refresh(runner));
    }

    /// For when the subgraph has lost its memory.
    pub fn detach(&mut self) {
        let in_runtime = |mirror: &&mut Mirror| !mirror.tensor.is_staged();
        self.all.iter_mut().filter(in_runtime).for_each(|mirror| mirror.tensor.data = null_mut());
        self.moved = true;
    }

    pub fn resized(&mut self, index: usize, shape: &[usize]) -> Result<()> {
        self.moved = true;
        match self.find(index).map(|place| &mut self.all[place].tensor) {
            Ok(tensor) if tensor.is_staged() && !tensor.has_shape(shape) => {
                tensor.set_shape(shape);
                tensor.reallocate(0)
            }
            _ => Ok(()),
        }
    }

    pub fn lent(&mut self, index: usize, start: NonNull<u8>, len: usize) {
        self.moved = true;
        if let Ok(place) = self.find(index) {
            self.all[place].lent = Some((start, len));
        }
    }

    /// Gives the runtime's string inputs the shapes of the strings that C wrote.
    pub fn send_shapes(&mut self, graph: &Subgraph, runner: &mut Runner) -> Result<()> {
        for Mirror { index, tensor, .. } in self.all.iter_mut().filter(|mirror| mirror.has_strings()) {
            tensor.fit_shape_to_strings()?;
            if runner.tensor(*index).is_ok_and(|input| !tensor.has_shape(input.shape())) {
                self.moved = true;
                resize_keeping_inputs(graph, runner, *index, &tensor.shape()?)?;
            }
        }
        Ok(())
    }

    pub fn send_strings(&self, runner: &mut Runner) -> Result<()> {
        for Mirror { index, tensor, .. } in self.all.iter().filter(|mirror| mirror.has_strings()) {
            let input = runner.tensor_mut(*index)?;
            input.set_strings(&tensor.strings()?)?;
        }
        Ok(())
    }

    fn find(&self, index: usize) -> Result<usize, usize> {
        self.all.binary_search_by_key(&index, |mirror| mirror.index)
    }
}

impl Mirror {
    fn has_strings(&self) -> bool {
        self.tensor.is_staged() && self.tensor.bytes > 0
    }

    fn refresh(&mut self, runner: &Runner) {
        let tensor = &mut *self.tensor;
        let Some(source) = runner.tensor(self.index).ok().filter(|_| !tensor.is_staged()) else { return };
        tensor.describe(source.into());
        if let Some((start, len)) = self.lent {
            tensor.allocation = Allocation::CUSTOM;
            tensor.data = if tensor.bytes <= len { start.as_ptr() } else { null_mut() };
        } else if let Some(start) = source.as_ptr() {
            // A dynamic tensor has no bytes until it is computed, whatever its shape says.
            let bytes = start.len();
            tensor.point_at(if bytes < tensor.bytes { null_mut() } else { start.as_ptr().cast() }, bytes);
        }
    }
}

/// TFLite lets strings be written last, in any number, with no call to allocate after them.
fn resize_keeping_inputs(graph: &Subgraph, runner: &mut Runner, index: usize, shape: &[usize]) -> Result<()> {
    let mut kept = Vec::new();
    for &input in &graph.inputs {
        let numeric = runner.tensor(input).ok().filter(|tensor| tensor.dtype().bits() > 0);
        kept.extend(numeric.and_then(|tensor| Some((input, tensor.bytes().ok()?.to_vec()))));
    }
    let was_allocated = runner.is_allocated();
    let position = runner.inputs().position(|input| input.index() == index);
    runner.resize_input(position.ok_or_else(|| error!("tensor {index} is no input here"))?, shape)?;
    if was_allocated {
        runner.allocate()?;
    }
    for (input, bytes) in kept {
        if let Ok(tensor) = runner.tensor_mut(input) {
            tensor.bytes_mut()?.copy_from_slice(&bytes);
        }
    }
    Ok(())
}

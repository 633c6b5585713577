//! The tensors of one subgraph that C has asked for. They live as long as the interpreter.

use std::ptr::{NonNull, null_mut};

use flintlite::file::Subgraph;
use flintlite::{DataType, EntryPoint, Result, Runner};

use crate::boundary::Shared;
use crate::report::Reporter;
use crate::tensor::{Allocation, Tensor};

pub struct Mirrors {
    /// One that runs the subgraph.
    pub entry: EntryPoint,
    /// In order of index.
    all: Vec<Mirror>,
    /// The [`Runner::placement`] that they show.
    placement: u64,
}

struct Mirror {
    index: usize,
    tensor: Shared<Tensor>,
    /// The caller's memory for it.
    lent: Option<NonNull<[u8]>>,
}

impl Mirrors {
    pub fn new(entry: EntryPoint) -> Self {
        Self { entry, all: Vec::new(), placement: 0 }
    }

    pub fn get(
        &mut self,
        index: usize,
        graph: &Subgraph,
        runner: &Runner,
        reporter: Reporter,
    ) -> Result<*mut Tensor> {
        let place = match self.find(index) {
            Ok(place) => return Ok(self.all[place].tensor.pointer()),
            Err(place) => place,
        };
        let source = runner.tensor(index)?;
        let is_input = graph.inputs.contains(&index);
        let mut tensor = Tensor::like(source.into(), Some(&graph.tensors[index]), reporter);
        if is_input && source.dtype() == DataType::String {
            tensor.stage(null_mut());
        }
        self.all.insert(place, Mirror { index, tensor: Shared::new(tensor), lent: None });
        self.all[place].refresh(runner);
        Ok(self.all[place].tensor.pointer())
    }

    pub fn refresh(&mut self, runner: &Runner) {
        let moved = std::mem::replace(&mut self.placement, runner.placement()) != runner.placement();
        let is_stale = |mirror: &&mut Mirror| moved || mirror.tensor.allocation == Allocation::DYNAMIC;
        self.all.iter_mut().filter(is_stale).for_each(|mirror| mirror.refresh(runner));
    }

    pub fn resized(&mut self, index: usize, shape: &[usize]) -> Result<()> {
        match self.find(index).map(|place| &mut self.all[place].tensor) {
            Ok(tensor) if tensor.is_staged() && !tensor.has_shape(shape) => {
                tensor.set_shape(shape);
                tensor.reallocate(0)
            }
            _ => Ok(()),
        }
    }

    pub fn lent(&mut self, index: usize, bytes: NonNull<[u8]>) {
        if let Ok(place) = self.find(index) {
            self.all[place].lent = Some(bytes);
        }
    }

    /// Gives the runtime's string inputs the shapes of the strings that C wrote. TFLite lets them be
    /// written last, in any number, with no call to allocate after them.
    pub fn send_shapes(&mut self, runner: &mut Runner) -> Result<()> {
        for Mirror { index, tensor, .. } in self.all.iter_mut().filter(|mirror| mirror.has_strings()) {
            tensor.fit_shape_to_strings()?;
            if runner.tensor(*index).is_ok_and(|input| !tensor.has_shape(input.shape())) {
                runner.resize_tensor(*index, &tensor.shape()?)?;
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
        // Until a dynamic tensor is computed it has no data, and the size of its shape in the file.
        let found = self.lent.or(source.as_ptr()).filter(|bytes| bytes.len() >= tensor.bytes);
        tensor.data = found.map_or(null_mut(), |bytes| bytes.as_ptr().cast());
        if self.lent.is_some() {
            tensor.allocation = Allocation::CUSTOM;
        } else if let Some(bytes) = found {
            tensor.bytes = bytes.len();
        }
    }
}

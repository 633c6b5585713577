//! The caller's buffers that stand in for an entry point's inputs and outputs.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::{Donation, Storage, TensorBuffer};
use crate::Result;
use crate::ir::{TensorId, TensorInfo};

#[derive(Default)]
pub(crate) struct Bindings {
    /// In order of tensor.
    all: Vec<Binding>,
    /// Each buffer once. Like `donations` and each binding's `mode`, it holds once they are resolved.
    locks: Vec<Lock>,
    pub donations: Vec<Donation>,
}

struct Binding {
    id: TensorId,
    is_input: bool,
    buffer: TensorBuffer,
    /// The part of the buffer that it may use.
    len: usize,
    mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Steps read the buffer.
    Read,
    /// Steps may write to it too.
    Write,
    /// The output is copied to it after the run, unless it was computed there over this input.
    Deliver { donor: Option<TensorId> },
}

struct Lock {
    buffer: TensorBuffer,
    exclusive: bool,
}

/// Releases its locks when dropped.
struct Held<'a>(&'a [Lock]);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|lock| lock.buffer.release(lock.exclusive));
    }
}

impl Binding {
    fn start(&self) -> usize {
        self.buffer.address().addr().get()
    }

    fn bytes(&self, len: usize) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.buffer.address().cast(), len)
    }
}

impl Bindings {
    pub fn get(&self, id: TensorId) -> Option<&TensorBuffer> {
        self.position(id).ok().map(|at| &self.all[at].buffer)
    }

    /// Resolve them again before the next run.
    pub fn set(&mut self, id: TensorId, is_input: bool, buffer: Option<&TensorBuffer>) {
        self.locks.clear();
        let binding =
            buffer.map(|buffer| Binding { id, is_input, buffer: buffer.clone(), len: 0, mode: Mode::Read });
        match (self.position(id), binding) {
            (Ok(at), Some(binding)) => self.all[at] = binding,
            (Err(at), Some(binding)) => self.all.insert(at, binding),
            (Ok(at), None) => drop(self.all.remove(at)),
            (Err(_), None) => {}
        }
    }

    /// Checks the buffers' sizes, and decides from their addresses how each is used.
    pub fn resolve(&mut self, tensors: &[TensorInfo]) -> Result<()> {
        self.locks.clear();
        self.donations.clear();
        for binding in &mut self.all {
            let tensor = &tensors[binding.id];
            binding.len = if tensor.dynamic { binding.buffer.len() } else { tensor.byte_len() };
            check_size(binding, binding.len)?;
        }
        let mut order: Vec<_> =
            self.all.iter().zip(0..).map(|(it, at)| ((it.start(), it.buffer.identity()), at)).collect();
        order.sort_unstable();
        let order: Vec<_> = order.into_iter().map(|entry| entry.1).collect();

        let mut rest = &order[..];
        while let Some(&first) = rest.first() {
            let mut end = self.all[first].start() + 1;
            let overlaps = |&&at: &&usize| {
                let Binding { len, .. } = self.all[at];
                let start = self.all[at].start();
                (start < end).then(|| end = end.max(start + len)).is_some()
            };
            let (group, others) = rest.split_at(rest.iter().take_while(overlaps).count());
            self.choose_modes(group, tensors)?;
            rest = others;
        }
        // In order of tensor, so that other buffers for the same pairs give the same list.
        let donation = |binding: &Binding| match binding.mode {
            Mode::Deliver { donor } => donor.map(|input| Donation { input, output: binding.id }),
            _ => None,
        };
        self.donations.extend(self.all.iter().filter_map(donation));
        for Binding { buffer, mode, .. } in order.iter().map(|&at| &self.all[at]) {
            let exclusive = *mode != Mode::Read;
            match self.locks.last_mut().filter(|lock| lock.buffer.identity() == buffer.identity()) {
                Some(lock) => lock.exclusive |= exclusive,
                None => self.locks.push(Lock { buffer: buffer.clone(), exclusive }),
            }
        }
        Ok(())
    }

    /// For bindings whose bytes overlap. Steps write only to those that nothing else names, or that are donated.
    fn choose_modes(&mut self, group: &[usize], tensors: &[TensorInfo]) -> Result<()> {
        for &at in group {
            let binding = &mut self.all[at];
            let tensor = &tensors[binding.id];
            let alone = group.len() == 1;
            ensure!(alone || !tensor.is_variable, "variable tensor {} cannot share its buffer", binding.id);
            binding.mode = match binding.is_input {
                true if !tensor.is_variable => Mode::Read,
                true => Mode::Write,
                false if alone && !tensor.dynamic && !tensor.is_variable => Mode::Write,
                false => Mode::Deliver { donor: None },
            };
        }
        if let &[a, b] = group {
            let (input, output) = if self.all[a].is_input { (a, b) } else { (b, a) };
            let [from, to] = [&self.all[input], &self.all[output]];
            if from.is_input
                && !to.is_input
                && (from.start(), from.len) == (to.start(), to.len)
                && !tensors[to.id].dynamic
            {
                self.all[output].mode = Mode::Deliver { donor: Some(from.id) };
                self.all[input].mode = Mode::Write;
            }
        }
        Ok(())
    }

    /// Calls `run` with the buffers locked and in place. They must be resolved, and the storage laid
    /// out with their donations.
    #[inline]
    pub fn run(&self, storage: &mut Storage, mut run: impl FnMut(&mut Storage) -> Result<()>) -> Result<()> {
        if self.all.is_empty() { run(storage.loans().storage()) } else { self.run_bound(storage, &mut run) }
    }

    #[inline(never)]
    fn run_bound(
        &self,
        storage: &mut Storage,
        run: &mut dyn FnMut(&mut Storage) -> Result<()>,
    ) -> Result<()> {
        assert!(!self.locks.is_empty(), "the bindings are resolved");
        let mut held = Held(&[]);
        for (count, lock) in self.locks.iter().enumerate() {
            lock.buffer.acquire(lock.exclusive)?;
            held.0 = &self.locks[..=count];
        }
        let mut loans = storage.loans();
        for binding in &self.all {
            let mut bytes = binding.bytes(binding.len);
            match binding.mode {
                // SAFETY: the buffer is locked, and no binding that steps write to overlaps it.
                Mode::Read => loans.lend(binding.id, unsafe { bytes.as_ref() }),
                // SAFETY: its lock is exclusive, and no other binding that steps use overlaps it.
                Mode::Write => loans.lend_mut(binding.id, unsafe { bytes.as_mut() }),
                Mode::Deliver { .. } => {}
            }
        }
        run(loans.storage())?;
        drop(loans);
        for binding in &self.all {
            if matches!(binding.mode, Mode::Deliver { donor } if donor != Some(storage.root(binding.id))) {
                let result = storage.bytes(binding.id);
                check_size(binding, result.len())?;
                // SAFETY: its lock is exclusive, and the storage has let go of every buffer.
                unsafe { binding.bytes(result.len()).as_mut() }.copy_from_slice(result);
            }
        }
        Ok(())
    }

    fn position(&self, id: TensorId) -> Result<usize, usize> {
        self.all.binary_search_by_key(&id, |binding| binding.id)
    }
}

fn check_size(Binding { id, buffer, .. }: &Binding, needed: usize) -> Result<()> {
    ensure!(
        needed <= buffer.len(),
        "tensor {id} needs {needed} bytes, but the caller gave it {}",
        buffer.len()
    );
    Ok(())
}

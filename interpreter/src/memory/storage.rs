//! Splits the arena into the slices that one step reads and writes.

#![allow(unsafe_code)]

use std::num::NonZero;
use std::ptr::NonNull;
use std::slice;
use std::sync::Arc;

use super::{ALIGNMENT, Buffer, Layout, Place, Quota};
use crate::Result;
use crate::graph::{Constant, TensorId, TensorInfo};

/// Memory that the caller lends for an input or an output.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CallerMemory(Span);

#[derive(Clone, Copy, PartialEq)]
struct Span {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: a span is only used through the `Storage` that owns or borrows its bytes.
unsafe impl Send for Span {}

impl Span {
    const EMPTY: Self = Self { start: NonNull::without_provenance(NonZero::new(ALIGNMENT).unwrap()), len: 0 };

    fn of(bytes: NonNull<[u8]>) -> Self {
        if bytes.is_empty() { Self::EMPTY } else { Self { start: bytes.cast(), len: bytes.len() } }
    }

    fn part(self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset);
        // SAFETY: within the span, by the assertion.
        Self { start: unsafe { self.start.add(offset) }, len }
    }
}

impl CallerMemory {
    /// # Safety
    /// The bytes must stay valid while an interpreter has them, and unused by others during its calls.
    pub unsafe fn new(start: NonNull<u8>, len: usize) -> Self {
        Self(Span { start, len })
    }

    pub fn len(self) -> usize {
        self.0.len
    }

    pub fn starts_with(self, other: Self) -> bool {
        self.0.start == other.0.start
    }

    pub fn overlaps(self, other: Self) -> bool {
        let (a, b) = (self.0.start.addr().get(), other.0.start.addr().get());
        a < b + other.0.len && b < a + self.0.len
    }
}

enum Owner {
    Nobody,
    /// The arena or the caller.
    Shared,
    Constant(#[expect(dead_code, reason = "keeps the span alive")] Constant),
    Heap(Buffer),
    Lender(#[expect(dead_code, reason = "keeps the span alive and unchanged")] Arc<Buffer>),
}

struct Slot {
    span: Span,
    owner: Owner,
    /// The last turns in which it was lent.
    read: u64,
    written: u64,
}

pub(crate) struct Storage {
    pub layout: Layout,
    /// By root.
    slots: Vec<Slot>,
    arena: Span,
    _arena: Buffer,
    /// Scratch for steps that are planned while running.
    spill: Buffer,
    quota: Quota,
    /// Counts the [`Access`]es, so that no loan need be handed back.
    turn: u64,
}

impl Storage {
    pub fn new(layout: Layout, tensors: &[TensorInfo], quota: &Quota) -> Result<Self> {
        let mut buffer = Buffer::new(layout.arena, quota)?;
        let arena = Span::of(buffer.values_mut().into());
        let slot = |(id, tensor): (TensorId, &TensorInfo)| {
            let (span, owner) = match (layout.places[id], &tensor.constant) {
                (_, Some(constant)) => {
                    (Span::of(constant.bytes()[..].into()), Owner::Constant(constant.clone()))
                }
                _ if layout.roots[id] != id => (Span::EMPTY, Owner::Nobody),
                (Place::Arena(offset), _) => (arena.part(offset, tensor.byte_len()), Owner::Shared),
                (Place::Caller(memory), _) => (memory.0.part(0, tensor.byte_len()), Owner::Shared),
                (Place::Heap, _) => (Span::EMPTY, Owner::Heap(Buffer::default())),
                (Place::Nowhere | Place::Constant, _) => (Span::EMPTY, Owner::Nobody),
            };
            Slot { span, owner, read: 0, written: 0 }
        };
        let slots = tensors.iter().enumerate().map(slot).collect();
        Ok(Self {
            layout,
            slots,
            arena,
            _arena: buffer,
            spill: Buffer::default(),
            quota: quota.clone(),
            turn: 0,
        })
    }

    /// Whether the tensor has bytes anywhere.
    pub fn holds(&self, id: TensorId) -> bool {
        !matches!(self.slot(id).owner, Owner::Nobody)
    }

    #[inline(always)]
    pub fn shares(&self, a: TensorId, b: TensorId) -> bool {
        self.layout.roots[a] == self.layout.roots[b]
    }

    pub fn address(&self, id: TensorId) -> NonNull<u8> {
        self.slot(id).span.start
    }

    pub fn bytes(&self, id: TensorId) -> &[u8] {
        let span = self.slot(id).span;
        // SAFETY: the span is alive as long as `self`, and writing needs `&mut self`.
        unsafe { slice::from_raw_parts(span.start.as_ptr(), span.len) }
    }

    pub fn bytes_mut(&mut self, id: TensorId) -> Result<&mut [u8]> {
        self.access(None).write(id)
    }

    /// Lends out the tensors of one step. The caller asks only for that step's own, which the
    /// layout keeps apart unless they have one root.
    #[inline(always)]
    pub fn access(&mut self, step: Option<usize>) -> Access<'_> {
        self.turn += 1;
        let (offset, len) = step.map_or((0, 0), |step| self.layout.scratch[step]);
        Access { scratch: self.arena.part(offset, len), storage: self }
    }

    /// [`Storage::access`] for a step whose scratch has no room in the arena.
    pub fn access_with_scratch(&mut self, len: usize) -> Result<Access<'_>> {
        self.spill.resize(len, &self.quota)?;
        let scratch = Span::of(self.spill.values_mut().into());
        Ok(Access { scratch, ..self.access(None) })
    }

    /// Copies out the outputs that could not be computed in the caller's memory.
    pub fn deliver(&mut self) {
        for &(id, memory) in &self.layout.deliveries {
            let from = self.slot(id).span;
            // SAFETY: both spans are alive and long enough, and `copy_to` allows overlap.
            unsafe { from.start.copy_to(memory.0.start, from.len.min(memory.0.len)) };
        }
    }

    #[inline(always)]
    fn slot(&self, id: TensorId) -> &Slot {
        &self.slots[self.layout.roots[id]]
    }
}

/// One step's view of the storage. A tensor is lent either to readers or to one writer.
pub(crate) struct Access<'a> {
    storage: &'a mut Storage,
    scratch: Span,
}

impl<'a> Access<'a> {
    #[inline(always)]
    pub fn shares(&self, a: TensorId, b: TensorId) -> bool {
        self.storage.shares(a, b)
    }

    pub fn read(&mut self, id: TensorId) -> Result<&'a [u8]> {
        let (turn, slot) = self.slot(id);
        if slot.written == turn {
            return Err(misuse(id, "is read while it is being written"));
        }
        slot.read = turn;
        // SAFETY: alive for `'a`, not lent for writing, and from now on it cannot be.
        Ok(unsafe { slice::from_raw_parts(slot.span.start.as_ptr(), slot.span.len) })
    }

    pub fn write(&mut self, id: TensorId) -> Result<&'a mut [u8]> {
        let (turn, slot) = self.unlent(id)?;
        if let Owner::Lender(_) = slot.owner {
            return Err(misuse(id, "has no bytes of its own"));
        }
        slot.written = turn;
        // SAFETY: alive for `'a`, writable, not lent before, and from now on it cannot be.
        Ok(unsafe { slice::from_raw_parts_mut(slot.span.start.as_ptr(), slot.span.len) })
    }

    /// A look at a tensor that leaves it free to be resized and written afterwards.
    #[cfg(feature = "flex")]
    pub fn peek(&mut self, id: TensorId) -> Result<&[u8]> {
        self.unlent(id)?;
        Ok(self.storage.bytes(id))
    }

    /// Makes a tensor show a buffer that belongs to something else, or nothing.
    pub fn show(&mut self, id: TensorId, buffer: Option<Arc<Buffer>>) -> Result<()> {
        let (_, slot) = self.unlent(id)?;
        slot.span = buffer.as_ref().map_or(Span::EMPTY, |buffer| Span::of(buffer.values().into()));
        slot.owner = buffer.map_or(Owner::Nobody, Owner::Lender);
        Ok(())
    }

    /// Gives a tensor another size, which only those outside the arena can take.
    pub fn resize(&mut self, id: TensorId, len: usize) -> Result<()> {
        let root = self.storage.layout.roots[id];
        self.unlent(id)?;
        let Slot { span, owner, .. } = &mut self.storage.slots[root];
        if let Owner::Heap(buffer) = owner {
            *span = Span::EMPTY;
            buffer.resize(len, &self.storage.quota)?;
            *span = Span::of(buffer.values_mut().into());
        }
        ensure!(span.len == len, "tensor {id} has a fixed size of {} bytes, not {len}", span.len);
        Ok(())
    }

    /// The next `len` bytes of the step's scratch, aligned.
    pub fn scratch(&mut self, len: usize) -> Result<&'a mut [u8]> {
        let (all, taken) = (self.scratch, len.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX));
        ensure!(taken <= all.len, "the kernel takes more scratch than it asked for");
        self.scratch = all.part(taken, all.len - taken);
        // SAFETY: scratch is apart from the step's tensors, and this part has left `self.scratch`.
        Ok(unsafe { slice::from_raw_parts_mut(all.start.as_ptr(), len) })
    }

    #[inline(always)]
    fn slot(&mut self, id: TensorId) -> (u64, &mut Slot) {
        (self.storage.turn, &mut self.storage.slots.as_mut_slice()[self.storage.layout.roots.as_slice()[id]])
    }

    #[inline(always)]
    fn unlent(&mut self, id: TensorId) -> Result<(u64, &mut Slot)> {
        let (turn, slot) = self.slot(id);
        match slot.owner {
            Owner::Constant(_) => Err(misuse(id, "is a constant")),
            _ if slot.read == turn || slot.written == turn => {
                Err(misuse(id, "is written while it is in use"))
            }
            _ => Ok((turn, slot)),
        }
    }
}

/// Kept apart, so that the calls that every step makes are short.
#[cold]
#[inline(never)]
fn misuse(id: TensorId, fault: &str) -> crate::Error {
    error!("tensor {id} {fault}")
}

//! Holds a graph's bytes, and splits them into the slices that one step reads and writes.
//!
//! Each root has a slot that says where its bytes are. Steps name slots, so memory that is lent for
//! a run takes effect in one place.

#![allow(unsafe_code)]

use std::num::NonZero;
use std::ptr::NonNull;
use std::slice;
use std::sync::Arc;

use super::{ALIGNMENT, Buffer, Layout, Place, Quota};
use crate::Result;
use crate::ir::{Constant, TensorId, TensorInfo};

/// A smaller buffer stays with its tensor when that is dead.
const LEAST_RECYCLED: usize = 4 << 10;
/// The first run touches nearly all of an arena. A larger one may be for a plan that never runs.
const MOST_POPULATED: usize = 16 << 20;
/// Stands for the last turn in which a slot was read, so that it can never be written.
const READ_ONLY: u64 = u64::MAX;

/// A part of the arena.
#[derive(Clone, Copy, Default)]
pub(crate) struct Region {
    pub offset: usize,
    pub len: usize,
}

#[derive(Clone, Copy)]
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

    /// Empty if the region is not within the span.
    #[inline(always)]
    fn part(self, Region { offset, len }: Region) -> Self {
        if offset > self.len || len > self.len - offset {
            return Self::EMPTY;
        }
        // SAFETY: within the span.
        Self { start: unsafe { self.start.add(offset) }, len }
    }
}

/// What keeps a root's bytes alive, while none are lent to it.
enum Owner {
    Nobody,
    Arena(Region),
    Constant(Constant),
    Buffer(Buffer),
    /// Something else has it too, and nothing writes to it meanwhile.
    Lender(Arc<Buffer>),
}

#[derive(Clone, Copy)]
struct Slot {
    span: Span,
    /// The last turns in which it was handed out.
    read: u64,
    written: u64,
}

impl Slot {
    fn writable(span: Span) -> Self {
        Self { span, read: 0, written: 0 }
    }

    fn read_only(span: Span) -> Self {
        Self { span, read: READ_ONLY, written: 0 }
    }
}

pub(crate) struct Storage {
    /// By root, as are `owners`.
    slots: Vec<Slot>,
    owners: Vec<Owner>,
    roots: Vec<TensorId>,
    arena: Span,
    arena_buffer: Buffer,
    /// The scratch of a deferred step, or the arena of a stretch.
    spill: Buffer,
    /// The buffers of dead dynamic tensors.
    spare: Vec<Buffer>,
    /// The roots that have bytes from elsewhere until the run ends.
    borrowers: Vec<TensorId>,
    quota: Quota,
    /// Counts the [`Access`]es, so that no slice need be handed back.
    turn: u64,
}

impl Storage {
    pub fn new(quota: &Quota) -> Self {
        Self {
            slots: Vec::new(),
            owners: Vec::new(),
            roots: Vec::new(),
            arena: Span::EMPTY,
            arena_buffer: Buffer::default(),
            spill: Buffer::default(),
            spare: Vec::new(),
            borrowers: Vec::new(),
            quota: quota.clone(),
            turn: 0,
        }
    }

    /// One that runs a single node, with a slot for each operand: a constant, or else a buffer.
    pub fn of_operands(operands: &mut dyn Iterator<Item = Option<&Constant>>, quota: &Quota) -> Self {
        let owner = |constant: Option<&Constant>| {
            constant.cloned().map_or(Owner::Buffer(Buffer::default()), Owner::Constant)
        };
        let owners: Vec<_> = operands.map(owner).collect();
        let mut storage = Self { roots: (0..owners.len()).collect(), owners, ..Self::new(quota) };
        storage.set_arena(Span::EMPTY);
        storage
    }

    /// Takes on a layout, with no arena yet. The tensors that it places apart keep their bytes.
    pub fn arrange(&mut self, layout: &Layout, tensors: &[TensorInfo]) {
        self.owners.resize_with(tensors.len(), || Owner::Nobody);
        for (id, (owner, tensor)) in self.owners.iter_mut().zip(tensors).enumerate() {
            *owner = match (layout.places[id], &tensor.constant) {
                _ if layout.roots[id] != id => Owner::Nobody,
                (Place::Apart, _) if matches!(owner, Owner::Buffer(_)) => continue,
                (Place::Apart | Place::Heap, _) => Owner::Buffer(Buffer::default()),
                (Place::Arena(offset), _) => Owner::Arena(Region { offset, len: tensor.byte_len() }),
                (Place::Constant, Some(constant)) => Owner::Constant(constant.clone()),
                (Place::Constant | Place::Lent | Place::Nowhere, _) => Owner::Nobody,
            };
        }
        self.roots.clone_from(&layout.roots);
        self.spill = Buffer::default();
        self.spare.clear();
        self.borrowers.clear();
        self.set_arena(Span::EMPTY);
    }

    /// Gives it an arena of its own, in the memory of the last one if that fits.
    pub fn allocate_arena(&mut self, len: usize) -> Result<()> {
        let is_new = len > self.arena_buffer.capacity();
        let result = self.arena_buffer.refit(len, &self.quota);
        if is_new && len <= MOST_POPULATED {
            self.arena_buffer.populate();
        }
        let arena = Span::of(self.arena_buffer.values_mut().into());
        self.set_arena(arena);
        result
    }

    /// Gives back the arena and all that is not placed apart, which makes room for another plan.
    pub fn vacate(&mut self, keeps_arena: bool) {
        for owner in &mut self.owners {
            if let Owner::Constant(_) | Owner::Lender(_) = owner {
                *owner = Owner::Nobody;
            }
        }
        self.spill = Buffer::default();
        self.spare.clear();
        if !keeps_arena {
            self.arena_buffer = Buffer::default();
        }
        self.set_arena(Span::EMPTY);
    }

    /// Makes a tensor that is placed apart `len` bytes long. If it was not, they are zeros, and this gives them.
    pub fn hold(&mut self, id: TensorId, len: usize) -> Result<Option<&mut [u8]>> {
        if !matches!(&self.owners[id], Owner::Buffer(buffer) if buffer.len() != len) {
            return Ok(None);
        }
        drop(self.take(id));
        self.owners[id] = Owner::Buffer(Buffer::new(len, &self.quota)?);
        self.restore(id);
        self.bytes_mut(id).map(Some)
    }

    /// Takes the bytes of a tensor outside the arena, and leaves it empty.
    pub fn take(&mut self, id: TensorId) -> Buffer {
        let Some(Owner::Buffer(buffer)) = self.owners.get_mut(id) else { return Buffer::default() };
        let buffer = std::mem::take(buffer);
        self.restore(id);
        buffer
    }

    /// Lets other dynamic tensors have the buffer of one that is dead.
    #[inline]
    pub fn recycle(&mut self, id: TensorId) {
        if let Owner::Buffer(buffer) = &mut self.owners[id]
            && buffer.capacity() >= LEAST_RECYCLED
        {
            self.spare.push(std::mem::take(buffer));
            self.restore(id);
        }
    }

    /// The slot that has a tensor's bytes.
    #[inline]
    pub fn root(&self, id: TensorId) -> TensorId {
        self.roots[id]
    }

    #[inline]
    pub fn address(&self, id: TensorId) -> NonNull<[u8]> {
        let span = self.roots.get(id).map_or(Span::EMPTY, |&root| self.slots[root].span);
        NonNull::slice_from_raw_parts(span.start, span.len)
    }

    #[inline]
    pub fn bytes(&self, id: TensorId) -> &[u8] {
        // SAFETY: the span is alive as long as `self`, and writing needs `&mut self`.
        unsafe { self.address(id).as_ref() }
    }

    pub fn bytes_mut(&mut self, id: TensorId) -> Result<&mut [u8]> {
        let root = self.root(id);
        self.access(Region::default()).write(root)
    }

    /// The bytes of a tensor outside the arena, with another length.
    pub fn resized(&mut self, id: TensorId, len: usize) -> Result<&mut [u8]> {
        let root = self.root(id);
        let mut access = self.access(Region::default());
        access.resize(root, len)?;
        access.write(root)
    }

    /// Hands out the slots of one step. The caller asks only for that step's own, which the layout keeps apart.
    #[inline(always)]
    pub fn access(&mut self, scratch: Region) -> Access<'_> {
        self.turn += 1;
        Access { scratch: self.arena.part(scratch), storage: self }
    }

    /// [`Storage::access`] for a step whose scratch has no room in the arena.
    pub fn access_with_spill(&mut self, len: usize) -> Result<Access<'_>> {
        self.spill.resize(len, &self.quota)?;
        let scratch = Span::of(self.spill.values_mut().into());
        Ok(Access { scratch, ..self.access(Region::default()) })
    }

    /// Opens a run, for which memory can be lent.
    #[inline]
    pub fn loans(&mut self) -> Loans<'_> {
        Loans { storage: self, has_arena: false }
    }

    fn set_arena(&mut self, arena: Span) {
        self.arena = arena;
        self.slots.resize(self.owners.len(), Slot::writable(Span::EMPTY));
        (0..self.owners.len()).for_each(|root| self.restore(root));
    }

    /// Points a slot at its owner's bytes.
    fn restore(&mut self, root: TensorId) {
        self.slots[root] = match &mut self.owners[root] {
            Owner::Nobody => Slot::writable(Span::EMPTY),
            Owner::Arena(region) => Slot::writable(self.arena.part(*region)),
            Owner::Buffer(buffer) => Slot::writable(Span::of(buffer.values_mut().into())),
            Owner::Constant(constant) => Slot::read_only(Span::of(constant.bytes()[..].into())),
            Owner::Lender(buffer) => Slot::read_only(Span::of(buffer.values().into())),
        };
    }

    /// The smallest spare buffer that holds `len` bytes, or else the largest, which then grows.
    fn take_spare(&mut self, len: usize) -> Option<Buffer> {
        let misfit = |&at: &usize| {
            let capacity = self.spare[at].capacity();
            (capacity < len, capacity.abs_diff(len))
        };
        let best = (0..self.spare.len()).min_by_key(misfit)?;
        Some(self.spare.swap_remove(best))
    }
}

/// A run of a storage. The memory that it borrows is forgotten when this is dropped, as it must be.
pub(crate) struct Loans<'a> {
    storage: &'a mut Storage,
    has_arena: bool,
}

impl<'a> Loans<'a> {
    #[inline]
    pub fn storage(&mut self) -> &mut Storage {
        self.storage
    }

    /// It comes before the other loans.
    pub fn lend_arena(&mut self, bytes: &'a mut [u8]) {
        self.has_arena = true;
        self.storage.set_arena(Span::of(bytes.into()));
    }

    pub fn lend(&mut self, id: TensorId, bytes: &'a [u8]) {
        self.point(id, Slot::read_only(Span::of(bytes.into())));
    }

    pub fn lend_mut(&mut self, id: TensorId, bytes: &'a mut [u8]) {
        self.point(id, Slot::writable(Span::of(bytes.into())));
    }

    fn point(&mut self, id: TensorId, slot: Slot) {
        let root = self.storage.root(id);
        self.storage.borrowers.push(root);
        self.storage.slots[root] = slot;
    }
}

impl Drop for Loans<'_> {
    #[inline]
    fn drop(&mut self) {
        while let Some(root) = self.storage.borrowers.pop() {
            if let Owner::Lender(_) = self.storage.owners[root] {
                self.storage.owners[root] = Owner::Nobody;
            }
            self.storage.restore(root);
        }
        if self.has_arena {
            self.storage.set_arena(Span::EMPTY);
        }
    }
}

/// One step's view of the storage. A slot is handed out either to readers or to one writer.
pub(crate) struct Access<'a> {
    storage: &'a mut Storage,
    scratch: Span,
}

impl<'a> Access<'a> {
    #[inline]
    pub fn root(&self, id: TensorId) -> TensorId {
        self.storage.root(id)
    }

    pub fn len(&self, root: TensorId) -> usize {
        self.storage.slots[root].span.len
    }

    #[inline(always)]
    pub fn read(&mut self, root: TensorId) -> Result<&'a [u8]> {
        let turn = self.storage.turn;
        let slot = &mut self.storage.slots.as_mut_slice()[root];
        if slot.written == turn {
            return Err(misuse(root, "is read while it is being written"));
        }
        if slot.read < turn {
            slot.read = turn;
        }
        // SAFETY: alive for `'a`, not handed out for writing, and from now on it cannot be.
        Ok(unsafe { slice::from_raw_parts(slot.span.start.as_ptr(), slot.span.len) })
    }

    #[inline(always)]
    pub fn write(&mut self, root: TensorId) -> Result<&'a mut [u8]> {
        let turn = self.storage.turn;
        let slot = self.untouched(root)?;
        slot.written = turn;
        // SAFETY: alive for `'a`, writable, not handed out before, and from now on it cannot be.
        Ok(unsafe { slice::from_raw_parts_mut(slot.span.start.as_ptr(), slot.span.len) })
    }

    /// A look at a slot that leaves it free to be resized and written afterwards.
    #[cfg(feature = "flex")]
    pub fn peek(&mut self, root: TensorId) -> Result<&[u8]> {
        self.untouched(root)?;
        Ok(self.storage.bytes(root))
    }

    /// Makes a slot show a buffer that belongs to something else, until the run ends.
    pub fn show(&mut self, root: TensorId, buffer: Arc<Buffer>) -> Result<()> {
        self.untouched(root)?;
        self.storage.owners[root] = Owner::Lender(buffer);
        self.storage.borrowers.push(root);
        self.storage.restore(root);
        Ok(())
    }

    /// Gives a slot another size, which only those outside the arena can take.
    #[inline]
    pub fn resize(&mut self, root: TensorId, len: usize) -> Result<()> {
        if self.untouched(root)?.span.len == len { Ok(()) } else { self.reallocate(root, len) }
    }

    /// The next `len` bytes of the step's scratch, aligned.
    #[inline(always)]
    pub fn scratch(&mut self, len: usize) -> Result<&'a mut [u8]> {
        let all = self.scratch;
        if len > all.len {
            return Err(overdrawn());
        }
        let taken = ((len + ALIGNMENT - 1) & !(ALIGNMENT - 1)).min(all.len);
        self.scratch = all.part(Region { offset: taken, len: all.len - taken });
        // SAFETY: scratch is apart from the step's tensors, and this part has left `self.scratch`.
        Ok(unsafe { slice::from_raw_parts_mut(all.start.as_ptr(), len) })
    }

    fn reallocate(&mut self, root: TensorId, len: usize) -> Result<()> {
        let storage = &mut *self.storage;
        let Owner::Buffer(own) = &storage.owners[root] else {
            bail!("tensor {root} has a fixed size of {} bytes, not {len}", storage.slots[root].span.len);
        };
        if len > own.capacity().max(LEAST_RECYCLED - 1)
            && let Some(spare) = storage.take_spare(len)
        {
            storage.recycle(root);
            storage.owners[root] = Owner::Buffer(spare);
        }
        let result = match &mut storage.owners[root] {
            Owner::Buffer(buffer) => buffer.resize(len, &storage.quota),
            _ => Ok(()),
        };
        storage.restore(root);
        result
    }

    #[inline(always)]
    fn untouched(&mut self, root: TensorId) -> Result<&mut Slot> {
        let turn = self.storage.turn;
        let slot = &mut self.storage.slots.as_mut_slice()[root];
        if slot.read >= turn || slot.written == turn {
            return Err(misuse(
                root,
                if slot.read == READ_ONLY { "is a constant" } else { "is written while it is in use" },
            ));
        }
        Ok(slot)
    }
}

/// Kept apart, so that the calls that every step makes are short.
#[cold]
#[inline(never)]
fn misuse(id: TensorId, fault: &str) -> crate::Error {
    error!("tensor {id} {fault}")
}

#[cold]
#[inline(never)]
fn overdrawn() -> crate::Error {
    error!("the kernel takes more scratch than it asked for")
}

//! The CPU that kernels run on: an instruction set and a pool of threads.

#![allow(unsafe_code)]

mod denormals;
mod fork;
mod pool;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::Isa;
use denormals::DenormalMode;
pub use pool::ThreadPool;

/// The least work that repays moving data between cores, in vector operations (about a cycle each).
const LEAST_WORK: usize = 9_000;
/// A thread's share is cut into tasks only of at least this much.
const LEAST_TASK: usize = 10_000;
/// Several tasks a thread, which the others take when they have no more, keep a slow core from holding up a layer.
const TASKS_PER_THREAD: usize = 4;
/// The most work between two chances to stop: some tens of milliseconds.
const MOST_WORK: usize = 1 << 27;

/// The tasks that one thread takes, each when it asks for the next.
pub(crate) type Indices<'a> = &'a mut dyn Iterator<Item = usize>;

pub struct Cpu {
    pub isa: Isa,
    /// While it is set, long regions skip their remaining tasks and leave their results unfinished.
    pub stop: Arc<AtomicBool>,
    stopped: AtomicBool,
    /// The control bits that the open session set to flush denormals, and its caller had clear.
    flush_bits: AtomicU32,
    pool: ThreadPool,
}

/// While one lives, workers spin between regions and denormal floats count as zero.
pub struct Session<'a> {
    cpu: &'a Cpu,
    _flushing: DenormalMode,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.cpu.flush_bits.store(0, Relaxed);
        self.cpu.pool.set_invoking(false);
    }
}

impl Cpu {
    /// With threads of its own, which start at the first region that needs them.
    pub fn new(isa: Isa, threads: usize) -> Self {
        Self::with_pool(isa, ThreadPool::new(threads))
    }

    pub fn with_pool(isa: Isa, pool: ThreadPool) -> Self {
        Self { isa, stop: Arc::default(), stopped: false.into(), flush_bits: 0.into(), pool }
    }

    /// The same threads, deaf to [`Cpu::stop`]: for results that outlive the invoke, such as packed weights.
    pub fn uninterrupted(&self) -> Self {
        Self::with_pool(self.isa, self.pool.clone())
    }

    pub fn pool(&self) -> &ThreadPool {
        &self.pool
    }

    #[inline]
    pub fn threads(&self) -> usize {
        self.pool.threads()
    }

    pub fn session(&self) -> Session<'_> {
        self.pool.set_invoking(true);
        let flushing = DenormalMode::flush();
        self.flush_bits.store(flushing.added_bits(), Relaxed);
        Session { cpu: self, _flushing: flushing }
    }

    /// Runs `body` on this thread with denormals handled as they were before the session: for users' code.
    pub fn with_callers_denormals<R>(&self, body: impl FnOnce() -> R) -> R {
        let _callers = DenormalMode::without(self.flush_bits.load(Relaxed));
        body()
    }

    /// How many tasks to cut `work` vector operations into.
    pub fn tasks_for(&self, work: usize) -> usize {
        Self::tasks_on(self.threads(), work)
    }

    pub(crate) fn tasks_on(threads: usize, work: usize) -> usize {
        match threads {
            threads if work / MOST_WORK > threads * TASKS_PER_THREAD => (work / MOST_WORK).min(1 << 20),
            _ if threads == 1 || work < LEAST_WORK => 1,
            _ => (work / LEAST_TASK / threads).clamp(1, TASKS_PER_THREAD) * threads,
        }
    }

    /// Whether a region has skipped tasks since the last call.
    #[inline(always)]
    pub fn take_stopped(&self) -> bool {
        self.stopped.load(Relaxed) && self.stopped.swap(false, Relaxed)
    }

    /// Hands the indices below `tasks` to the threads. A call of `each` gets some of them, and the running
    /// thread's share of `scratch`.
    ///
    /// With more tasks than keep the threads busy it heeds [`Cpu::stop`], and leaves its results
    /// unfinished. So only on [`Cpu::uninterrupted`] may it compute indices, or anything that outlives the step.
    pub(crate) fn run(&self, tasks: usize, scratch: &mut [u32], each: &(dyn Fn(Indices, &mut [u32]) + Sync)) {
        let share = scratch.len() / self.threads();
        let scratch = Disjoint::new(scratch);
        // SAFETY: a thread makes one call at a time, and each thread has its own number.
        self.region(tasks, &|indices, thread| each(indices, unsafe { scratch.part(thread * share, share) }));
    }

    fn region(&self, tasks: usize, each: &(dyn Fn(Indices, usize) + Sync)) {
        if tasks <= self.threads() * TASKS_PER_THREAD {
            return self.pool.run(tasks, each);
        }
        self.pool.run(tasks, &|indices, thread| each(&mut indices.filter(|_| !self.gives_up()), thread));
    }

    /// Whether to skip the rest of a step's work, which then fails.
    pub fn gives_up(&self) -> bool {
        let stop = self.stop.load(Relaxed);
        if stop {
            self.stopped.store(true, Relaxed);
        }
        stop
    }

    /// Fills `out` in parts of whole units, `unit` elements and about `work` vector operations each.
    /// `task` gets its first unit's index and its part. The last unit may be short.
    pub fn split<T: Send>(
        &self,
        out: &mut [T],
        unit: usize,
        work: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        self.split_with(out, unit, work, &mut [(); 0], |first, part, _| task(first, part));
    }

    /// [`Cpu::split`], with the running thread's share of `scratch`.
    pub fn split_with<T: Send, S: Send>(
        &self,
        out: &mut [T],
        unit: usize,
        work: usize,
        scratch: &mut [S],
        task: impl Fn(usize, &mut [T], &mut [S]) + Sync,
    ) {
        self.split_at_most(usize::MAX, out, unit, work, scratch, task);
    }

    /// [`Cpu::split_with`], in no more than so many parts.
    pub fn split_at_most<T: Send, S: Send>(
        &self,
        parts: usize,
        out: &mut [T],
        unit: usize,
        work: usize,
        scratch: &mut [S],
        task: impl Fn(usize, &mut [T], &mut [S]) + Sync,
    ) {
        let len = out.len();
        let share = scratch.len() / self.threads();
        let out = Disjoint::new(out);
        let scratch = Disjoint::new(scratch);
        self.cut(len, unit, work, parts, &|first, part, thread| {
            // SAFETY: the parts do not meet, a thread has one at a time, and each thread has its own number.
            unsafe { task(first, out.part(part.start, part.len()), scratch.part(thread * share, share)) };
        });
    }

    /// Calls `task(first unit, elements, thread)` for each part of `0..len`.
    #[inline(never)]
    fn cut(
        &self,
        len: usize,
        unit: usize,
        work: usize,
        parts: usize,
        task: &(dyn Fn(usize, Range<usize>, usize) + Sync),
    ) {
        if len == 0 {
            return;
        }
        let units = len.div_ceil(unit);
        let tasks = self.tasks_for(units.saturating_mul(work)).min(units).min(parts);
        if tasks == 1 {
            return task(0, 0..len, 0);
        }
        self.region(tasks, &|indices, thread| {
            for Range { start, end } in indices.map(|index| self.tapered(units, tasks, index)) {
                task(start, start * unit..len.min(end.saturating_mul(unit)), thread);
            }
        });
    }

    /// One task's part of `0..count`. Each thread has as much, in ever smaller tasks, so that nobody
    /// waits long for the last one.
    #[inline(never)]
    pub(crate) fn tapered(&self, count: usize, tasks: usize, index: usize) -> Range<usize> {
        // Where tasks are few they are short, and even a division counts.
        let each = if tasks < 6 { 0 } else { tasks / self.threads() };
        // The first of two would be most of a share, which a little core must not be left with.
        if !(3..=TASKS_PER_THREAD).contains(&each) || each * self.threads() != tasks {
            return portion(count, tasks, index);
        }
        let own = portion(count, self.threads(), index / each);
        let left = each - index % each;
        let spare = (own.len() - each) as u64;
        let start = |left: usize| own.end - left - (spare * left.pow(2) as u64 / each.pow(2) as u64) as usize;
        start(left)..start(left - 1)
    }
}

/// One of `parts` nearly equal ranges that cover `0..count`.
pub(crate) fn portion(count: usize, parts: usize, index: usize) -> Range<usize> {
    let start = |index: usize| {
        count / parts * index + ((count % parts) as u64 * index as u64 / parts as u64) as usize
    };
    start(index)..start(index + 1)
}

/// A slice that several threads write, each its own elements.
pub(crate) struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it only hands out parts that its users keep apart, as `split_at_mut` would.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    /// # Safety
    /// No other part that meets this one may be in use at the same time.
    #[inline(always)]
    pub unsafe fn part(&self, start: usize, len: usize) -> &'a mut [T] {
        // SAFETY: in bounds, and unshared by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(start, len), len) }
    }

    /// The start of `len` elements that are in bounds, of which other threads may use some.
    #[inline(always)]
    pub fn pointer(&self, start: usize, len: usize) -> *mut T {
        assert!(start <= self.len && len <= self.len - start);
        self.start.wrapping_add(start)
    }
}

//! A pool for regions of 2 to 50 µs: workers spin during an invoke and fall asleep just after it.
//!
//! What a region costs is cache lines that move between cores. So each thread has one line of its own,
//! its [`Seat`], which holds all that it needs to start, to take its share of the tasks, and to finish.

use std::cell::UnsafeCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fmt, iter};

use super::{DenormalMode, Indices, fork};
use crate::simd::{LINE, prefetch_line};

/// Polls before a waiting thread offers its core to others: a few hundred microseconds.
const SPINS: usize = 10_000;
/// How long an idle worker stays up during an invoke. Waking it takes longer than most layers.
const PATIENCE: Duration = Duration::from_millis(3);
/// And after one, if the last invoke followed its own predecessor this soon: then each would pay for waking it.
const LINGER: Duration = Duration::from_micros(250);
/// The lines of the caller's stack in which a task's captures are likely to lie.
const CAPTURE_LINES: usize = 12;

fn pause(spins: usize) {
    if spins < SPINS { std::hint::spin_loop() } else { thread::yield_now() }
}

/// Works through the tasks that it is given, on the thread with this number.
type Task<'a> = &'a (dyn Fn(Indices, usize) + Sync);

/// One thread's share of the current region.
#[derive(Default)]
#[repr(align(128))]
struct Seat {
    /// The tasks that nobody has taken: their start in the low half, and their end in the high one.
    untaken: AtomicU64,
    unfinished: AtomicUsize,
    task: UnsafeCell<Option<Task<'static>>>,
    asleep: AtomicBool,
}

// SAFETY: `task` is written only while no task is unfinished, and read only by who has taken one.
unsafe impl Sync for Seat {}

struct Shared {
    seats: Box<[Seat]>,
    invoking: AtomicBool,
    panicked: AtomicBool,
    closed: AtomicBool,
}

/// The workers of one process.
struct Crew {
    /// The [`fork::generation`] that started them. A child has none of its parent's threads.
    generation: usize,
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
}

struct Pool {
    threads: usize,
    /// The [`fork::generation`] that is running a region, or 0. So a parent's region never holds up its child.
    running: AtomicUsize,
    /// Null, or a box that lasts as long as the pool. A parent's is leaked, since its state may be half written.
    crew: AtomicPtr<Crew>,
}

/// Threads that any number of interpreters can share. Its clones are handles to the same threads.
///
/// They start when first needed, again in a forked child, and end with the last handle. They serve one
/// parallel region at a time: a caller that finds them taken does that region on its own thread.
#[derive(Clone)]
pub struct ThreadPool(Arc<Pool>);

impl ThreadPool {
    /// `threads` counts the caller's own, and is at least 1.
    pub fn new(threads: usize) -> Self {
        if threads > 1 {
            fork::watch();
        }
        Self(Arc::new(Pool { threads: threads.max(1), running: 0.into(), crew: AtomicPtr::default() }))
    }

    /// How many threads work on a region, the caller's included.
    #[inline]
    pub fn threads(&self) -> usize {
        self.0.threads
    }

    /// Workers that an earlier invoke needed are woken at once, to be up by the first region.
    /// It only sets how long they spin, so callers that overlap need not agree.
    pub(super) fn set_invoking(&self, invoking: bool) {
        if let Some(Crew { shared, workers, .. }) = self.0.crew() {
            shared.invoking.store(invoking, Relaxed);
            if invoking {
                shared.wake(workers);
            }
        }
    }

    /// Hands out the indices below `tasks`. A region inside or beside another runs on its own thread.
    pub(super) fn run(&self, tasks: usize, task: Task) {
        let pool = &*self.0;
        let shareable = (2..=u32::MAX as usize).contains(&tasks) && pool.threads > 1;
        if !shareable || !pool.try_enter() {
            return task(&mut (0..tasks), 0);
        }
        let Crew { shared, workers, .. } = pool.crew().unwrap_or_else(|| pool.start());
        let start = |thread: usize| (tasks as u64 * thread as u64).div_ceil(pool.threads as u64);
        for (thread, seat) in shared.seats.iter().enumerate().rev() {
            // SAFETY: every earlier task has finished, and these will have before `task` goes out of scope.
            unsafe { *seat.task.get() = Some(std::mem::transmute::<Task, Task<'static>>(task)) };
            seat.unfinished.store((start(thread + 1) - start(thread)) as usize, Relaxed);
            seat.untaken.store(start(thread + 1) << 32 | start(thread), Release);
        }
        shared.wake(workers);
        // This takes whatever is left, so a sleeping or slow core delays nothing.
        shared.work(0);
        for seat in &shared.seats {
            (0..).take_while(|_| seat.unfinished.load(Acquire) > 0).for_each(pause);
        }
        let panicked = shared.panicked.load(Relaxed) && shared.panicked.swap(false, Relaxed);
        pool.running.store(0, Release);
        assert!(!panicked, "a kernel task panicked");
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("ThreadPool").field("threads", &self.threads()).finish()
    }
}

impl Pool {
    /// Whether the caller now has the workers to itself.
    fn try_enter(&self) -> bool {
        let generation = fork::generation();
        self.running.load(Relaxed) != generation && self.running.swap(generation, Acquire) != generation
    }

    /// The workers, if this process has started them.
    fn crew(&self) -> Option<&Crew> {
        // SAFETY: a crew is freed only with the pool.
        unsafe { self.crew.load(Acquire).as_ref() }.filter(|crew| crew.generation == fork::generation())
    }

    /// For the caller that has entered. Where the system refuses a thread, the others do its share.
    #[cold]
    fn start(&self) -> &Crew {
        let seats = (0..self.threads).map(|_| Seat::default()).collect();
        let shared =
            Arc::new(Shared { seats, invoking: true.into(), panicked: false.into(), closed: false.into() });
        let spawn = |thread| {
            let shared = Arc::clone(&shared);
            thread::Builder::new().name("flintlite".into()).spawn(move || shared.serve(thread)).ok()
        };
        let workers = (1..self.threads).map_while(spawn).collect();
        let crew = Box::into_raw(Box::new(Crew { generation: fork::generation(), shared, workers }));
        self.crew.store(crew, Release);
        // SAFETY: as in `crew`.
        unsafe { &*crew }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.crew().is_none() {
            return;
        }
        // SAFETY: `start` boxed it, and nothing borrows the pool any more.
        let Crew { shared, workers, .. } = *unsafe { Box::from_raw(*self.crew.get_mut()) };
        shared.closed.store(true, Release);
        for worker in workers {
            worker.thread().unpark();
            let _ = worker.join();
        }
    }
}

/// What a worker has seen of the gaps between invokes. At a camera's rate, spinning through part of each gap
/// would only cost battery.
struct Pace {
    linger: Duration,
    /// When it first saw that the last invoke had ended, if it then fell asleep.
    idle_since: Option<Instant>,
}

impl Pace {
    fn resume(&mut self) {
        if let Some(since) = self.idle_since.take() {
            // The gap that it sees includes the time that waking takes.
            self.linger = if since.elapsed() < 2 * LINGER { LINGER } else { Duration::ZERO };
        }
    }
}

impl Shared {
    /// It may miss a worker that is just falling asleep, which the next region then wakes.
    fn wake(&self, workers: &[JoinHandle<()>]) {
        for (seat, worker) in self.seats[1..].iter().zip(workers) {
            if seat.asleep.load(Relaxed) && seat.asleep.swap(false, Relaxed) {
                worker.thread().unpark();
            }
        }
    }

    fn serve(&self, thread: usize) {
        let _flushing = DenormalMode::flush();
        let seat = &self.seats[thread];
        let mut pace = Pace { linger: LINGER, idle_since: None };
        while !self.closed.load(Acquire) {
            if self.wait(seat, &mut pace) {
                self.work(thread);
            } else {
                seat.asleep.store(true, Relaxed);
                thread::park();
                pace.resume();
            }
        }
    }

    /// Whether the seat got tasks before it was time to sleep.
    fn wait(&self, seat: &Seat, pace: &mut Pace) -> bool {
        let mut since: Option<(bool, Instant)> = None;
        for spins in 1.. {
            if !is_empty(seat.untaken.load(Relaxed)) {
                return true;
            }
            pause(spins);
            if spins % 64 == 0 {
                let invoking = self.invoking.load(Relaxed);
                let now = Instant::now();
                let (_, start) =
                    *since.insert(since.filter(|it| it.0 == invoking).unwrap_or((invoking, now)));
                if now - start >= if invoking { PATIENCE } else { pace.linger } || self.closed.load(Relaxed) {
                    pace.idle_since = (!invoking).then_some(start);
                    break;
                }
            }
        }
        false
    }

    /// A thread has the same share from one layer to the next, so it finds its rows in its own cache.
    /// It works forwards, as prefetches expect, and then takes the others' tasks from the back.
    fn work(&self, thread: usize) {
        let mut owners = (thread..self.seats.len()).chain(0..thread).peekable();
        let mut take = || {
            loop {
                let owner = *owners.peek()?;
                match self.seats[owner].take(owner != thread) {
                    Some(index) => return Some((&self.seats[owner], index)),
                    None => owners.next(),
                };
            }
        };
        // The first task counts as unfinished until all this thread's are, which keeps the region running.
        while let Some((seat, first)) = take() {
            // SAFETY: a task of the region is unfinished.
            let task = unsafe { *seat.task.get() }.expect("set with the tasks");
            // Otherwise each capture would miss in turn.
            (0..CAPTURE_LINES)
                .for_each(|line| prefetch_line((&raw const *task).cast::<u8>().wrapping_add(line * LINE)));
            let later = iter::from_fn(&mut take).map(|(seat, index)| {
                seat.unfinished.fetch_sub(1, Relaxed);
                index
            });
            if catch_unwind(AssertUnwindSafe(|| task(&mut iter::once(first).chain(later), thread))).is_err() {
                self.panicked.store(true, Relaxed);
            }
            seat.unfinished.fetch_sub(1, Release);
        }
    }
}

fn is_empty(tasks: u64) -> bool {
    tasks as u32 == (tasks >> 32) as u32
}

impl Seat {
    fn take(&self, from_back: bool) -> Option<usize> {
        let less = |tasks| (!is_empty(tasks)).then(|| if from_back { tasks - (1 << 32) } else { tasks + 1 });
        let tasks = self.untaken.fetch_update(AcqRel, Relaxed, less).ok()?;
        Some(if from_back { (tasks >> 32) as usize - 1 } else { tasks as u32 as usize })
    }
}

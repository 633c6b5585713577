use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use crate::testing::cpus;
use crate::{Cpu, Isa, ThreadPool};

#[test]
fn every_unit_is_visited_once() {
    for cpu in cpus() {
        for len in [0, 1, 7, 1000, 4099] {
            let _session = (len % 2 == 0).then(|| cpu.session());
            let mut out = vec![0; len];
            cpu.split(&mut out, 3, 5000, |first, part| {
                part.iter_mut().enumerate().for_each(|(offset, value)| *value += first * 3 + offset);
            });
            assert!(out.into_iter().eq(0..len));
        }
    }
}

#[test]
fn threads_get_even_shares_in_shrinking_parts() {
    let cpu = Cpu::new(Isa::best().unwrap(), 2);
    let mut lengths = [0; 14];
    cpu.split_at_most(6, &mut lengths, 1, 100_000, &mut [(); 0], |_, part, _| part[0] = part.len());
    assert!(lengths.into_iter().filter(|&len| len > 0).eq([4, 2, 1, 4, 2, 1]));
}

#[test]
fn tasks_cover_everything_and_none_is_empty() {
    for cpu in (1..=5).map(|threads| Cpu::new(Isa::best().unwrap(), threads)) {
        for (count, tasks) in (1..50).flat_map(|count| (1..=count).map(move |tasks| (count, tasks))) {
            let parts = (0..tasks).map(|index| cpu.tapered(count, tasks, index));
            assert!(parts.clone().all(|part| !part.is_empty()) && parts.flatten().eq(0..count));
        }
    }
}

#[test]
fn only_long_regions_stop() {
    for (cpu, work) in cpus().iter().flat_map(|cpu| [(cpu, 5000), (cpu, 1 << 24)]) {
        let mut out = [0; 1000];
        cpu.stop.store(true, Relaxed);
        cpu.split(&mut out, 1, work, |_, part| part.fill(1));
        assert_eq!(
            (cpu.take_stopped(), out),
            if work == 5000 { (false, [1; 1000]) } else { (true, [0; 1000]) }
        );
    }
}

#[test]
fn a_panic_reaches_the_caller_and_the_pool_lives_on() {
    let cpu = cpus().pop().unwrap();
    let failing = || cpu.split(&mut [0; 64], 1, 5000, |first, _| assert!(first % 2 != 0));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(failing)).is_err());
    let mut out = [0; 64];
    cpu.split(&mut out, 1, 5000, |_, part| part.fill(1));
    assert_eq!(out, [1; 64]);
}

#[test]
fn uninterrupted_work_finishes_after_a_stop() {
    for cpu in cpus() {
        let mut out = [0; 1000];
        cpu.stop.store(true, Relaxed);
        cpu.uninterrupted().split(&mut out, 1, 1 << 24, |_, part| part.fill(1));
        assert_eq!((cpu.take_stopped(), out), (false, [1; 1000]));
    }
}

#[test]
fn callers_that_share_a_pool_each_get_their_own_results() {
    let pool = ThreadPool::new(3);
    thread::scope(|scope| {
        for caller in 0..3 {
            let cpu = Cpu::with_pool(Isa::PORTABLE, pool.clone());
            scope.spawn(move || {
                for round in 0..200 {
                    let _session = cpu.session();
                    let mut out = [0; 64];
                    cpu.split_with(&mut out, 1, 5000, &mut [0; 3], |_, part, scratch| {
                        scratch[0] = caller * 1000 + round;
                        part.iter_mut().for_each(|value| *value += black_box(&*scratch)[0]);
                    });
                    assert_eq!(out, [caller * 1000 + round; 64]);
                }
            });
        }
    });
}

#[test]
fn users_code_sees_denormals_as_the_caller_does() {
    if crate::arch::FLUSH_DENORMALS == 0 {
        return;
    }
    let keeps_denormals = || black_box(black_box(f32::MIN_POSITIVE) / 2.0).to_bits() != 0;
    let cpu = Cpu::new(Isa::PORTABLE, 1);
    let session = cpu.session();
    assert!(!keeps_denormals() && cpu.with_callers_denormals(keeps_denormals) && !keeps_denormals());
    let flushing_caller = Cpu::new(Isa::PORTABLE, 1);
    let inner = flushing_caller.session();
    assert!(!flushing_caller.with_callers_denormals(keeps_denormals));
    drop(inner);
    drop(session);
    assert!(keeps_denormals());
}

/// Returns only once two threads have each taken a task, and calls `meanwhile` in both.
#[allow(dead_code, reason = "only some platforms run the test of forks")]
fn meet_on_two_threads(cpu: &Cpu, meanwhile: impl Fn(usize) + Sync) {
    let both = Barrier::new(2);
    cpu.split(&mut [0; 2], 1, 5000, |task, _| {
        both.wait();
        meanwhile(task);
    });
}

/// QEMU's user mode cannot start threads in the child of a threaded process, so this keeps to x86-64.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_forked_child_starts_its_own_workers_and_ends_them() {
    let in_child = |body: &dyn Fn()| {
        let mut status = -1;
        // SAFETY: the child leaves by `_exit`, or by the alarm if it hangs.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(120);
                let failed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_err();
                libc::_exit(failed.into());
            }
            libc::waitpid(child, &raw mut status, 0);
        }
        assert_eq!(status, 0);
    };
    let cpu = Cpu::new(Isa::PORTABLE, 2);
    // The parent is in the middle of a region, as another of its threads might be.
    meet_on_two_threads(&cpu, |task| {
        if task == 0 {
            in_child(&|| meet_on_two_threads(&cpu, |_| ()));
        }
    });
    let cpu = std::cell::Cell::new(Some(cpu));
    in_child(&|| drop(cpu.take()));
    in_child(&|| meet_on_two_threads(&cpu.take().unwrap(), |_| ()));
    meet_on_two_threads(&cpu.take().unwrap(), |_| ());
}

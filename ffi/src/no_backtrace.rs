//! Keeps the standard library's reader of debug information out of a build for given models.
//!
//! Only the unwinder's walk over the stack calls that code, to print a backtrace that a stripped library has no names
//! for. With a walk that finds no frames, LTO drops it. Panics unwind through other functions.

use std::ffi::{c_int, c_void};

// The rest of the process keeps the real one.
std::arch::global_asm!(".hidden _Unwind_Backtrace");

#[unsafe(no_mangle)]
extern "C" fn _Unwind_Backtrace(_visit: *const c_void, _argument: *mut c_void) -> c_int {
    const END_OF_STACK: c_int = 5;
    END_OF_STACK
}

//! Turns errors and panics into statuses and messages.

use std::any::Any;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use flintlite::{Error, ErrorKind, Result};

use crate::boundary::c_string;

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Status(c_int);

impl Status {
    pub const OK: Self = Self(0);
    pub const ERROR: Self = Self(1);
    pub const CANCELLED: Self = Self(8);

    /// For calls whose only failure is a null argument or an index out of range.
    pub fn of(done: Option<()>) -> Self {
        if done.is_some() { Self::OK } else { Self::ERROR }
    }
}

/// A `va_list` argument, which is one pointer on every target.
pub type VaList = *mut c_void;

pub type Callback = unsafe extern "C" fn(user_data: *mut c_void, format: *const c_char, arguments: VaList);

/// Where messages go: the user's callback, or else the system's log.
#[derive(Clone, Copy, Default)]
pub struct Reporter {
    pub callback: Option<Callback>,
    pub user_data: *mut c_void,
}

// SAFETY: the callback must work on whichever thread uses the interpreter.
unsafe impl Send for Reporter {}
// SAFETY: as above.
unsafe impl Sync for Reporter {}

impl Reporter {
    pub const SYSTEM: Self = Self { callback: None, user_data: null_mut() };

    pub fn say(self, message: &str) {
        let Some(callback) = self.callback else { return log(&c_string(message)) };
        // Some clients print the format without its arguments, so the message is the format.
        let format = c_string(&message.replace('%', "%%"));
        // SAFETY: the format has no conversions, so the list, which has room for a copy, is not read.
        unsafe { callback(self.user_data, format.as_ptr(), [0u64; 4].as_mut_ptr().cast()) };
    }

    /// Reports the failure of `call`.
    pub fn guard<T>(self, call: impl FnOnce() -> Result<T>) -> Option<T> {
        catch(call).map_err(|error| self.fail(error)).ok()
    }

    /// Reports the failure of `call`, and gives its status.
    pub fn status(self, call: impl FnOnce() -> Result<()>) -> Status {
        catch(call).map_or_else(|error| self.fail(error), |()| Status::OK)
    }

    #[cold]
    pub fn fail(self, error: Error) -> Status {
        self.say(&error.to_string());
        if error.kind() == ErrorKind::Cancelled { Status::CANCELLED } else { Status::ERROR }
    }
}

/// Calls a method of an object that C may have left null.
pub fn with<T>(object: Option<T>, name: &str, call: impl FnOnce(T) -> Status) -> Status {
    object.map_or_else(|| null_argument(name), call)
}

#[cold]
fn null_argument(name: &str) -> Status {
    Reporter::SYSTEM.fail(error!("the {name} is null"))
}

pub fn catch<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| Err(panicked(panic)))
}

#[cold]
fn panicked(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    error!("a bug in Flintlite: {}", text.unwrap_or("it panicked"))
}

#[cfg(target_os = "android")]
fn log(message: &CStr) {
    const WARN: c_int = 5;
    #[link(name = "log")]
    unsafe extern "C" {
        fn __android_log_write(priority: c_int, tag: *const c_char, text: *const c_char) -> c_int;
    }
    // SAFETY: both strings are terminated.
    unsafe { __android_log_write(WARN, c"tflite".as_ptr(), message.as_ptr()) };
}

#[cfg(not(target_os = "android"))]
fn log(message: &CStr) {
    use std::io::Write;
    // Unlike `eprintln!`, this does not panic when stderr is closed.
    let _ = writeln!(std::io::stderr(), "flintlite: {}", message.to_string_lossy());
}

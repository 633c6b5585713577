//! XNNPACK's delegate, of which only the thread count and the flag for `f16` are used.

use std::ffi::{c_char, c_void};
use std::ptr::{NonNull, null_mut};

use super::{AnyDelegate, Delegate, Request};

/// Clients give this struct 24, 32 or 64 bytes, and only the first field is the same in all. It is
/// returned into their memory, so it has the least of those sizes.
#[derive(Default)]
#[repr(C)]
struct Options {
    threads: i32,
    /// In newer headers these are XNNPACK's own flags, where [`FORCE_FP16`] means the same.
    flags: u32,
    /// They have the delegate's flags here. A cache's address has no low bits.
    weights_cache: usize,
    handle_variable_ops: usize,
}

/// The flags for signed and unsigned 8-bit ops.
const DEFAULT_FLAGS: u32 = 1 | 2;
const FORCE_FP16: u32 = 4;

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateOptionsDefault() -> Options {
    Options { flags: DEFAULT_FLAGS, ..Options::default() }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateCreate(options: Option<&Options>) -> Box<Delegate> {
    let (threads, flags) =
        options.map_or((0, 0), |options| (options.threads, options.flags | options.weights_cache as u32));
    Request::Xnnpack { threads, allows_f16: flags & FORCE_FP16 != 0 }.delegate()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateDelete(_delegate: Option<Box<Delegate>>) {}

/// Null is also what TFLite gives for one thread, and `pthreadpool`'s calls take it.
#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateGetThreadPool(_delegate: AnyDelegate) -> *mut c_void {
    null_mut()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateCanUseInMemoryWeightCacheProvider() -> bool {
    false
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateInMemoryFilePath() -> *const c_char {
    c":memory".as_ptr()
}

/// It holds nothing: the interpreters of one model share their packed weights in any case.
type WeightsCache = Option<NonNull<u64>>;

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateWeightsCacheCreate() -> WeightsCache {
    Some(NonNull::dangling())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateWeightsCacheCreateWithSize(_size: usize) -> WeightsCache {
    TfLiteXNNPackDelegateWeightsCacheCreate()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(cache: WeightsCache) -> bool {
    cache.is_some()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateWeightsCacheFinalizeHard(cache: WeightsCache) -> bool {
    cache.is_some()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateWeightsCacheDelete(_cache: WeightsCache) {}

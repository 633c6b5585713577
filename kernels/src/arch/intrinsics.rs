//! What the architectures with vectors share.

/// Calls a closure in a function that may use these target features.
///
/// A method of the closure's type is compiled with the closure's module. A plain function would put
/// every kernel in one unit, to be compiled again at any change.
macro_rules! with_features {
    ($features:literal, $body:expr) => {{
        trait Enabled<R> {
            unsafe fn enabled(self) -> R;
        }
        impl<R, F: FnOnce() -> R> Enabled<R> for F {
            #[cfg_attr(target_arch = "aarch64", inline(never))]
            #[target_feature(enable = $features)]
            unsafe fn enabled(self) -> R {
                self()
            }
        }
        Enabled::enabled($body)
    }};
}
pub(crate) use with_features;

/// Defines inlined methods whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name(self, $($argument: $type),*) $(-> $result)? {
            // SAFETY: `self` proves the instruction set, and each body keeps within its slice.
            unsafe { $body }
        }
    )*};
}

pub(crate) use intrinsics;

/// Hides how an offset moves. The compiler would otherwise step a pointer for each place that uses it.
#[inline(always)]
pub(crate) fn opaque(mut offset: usize) -> usize {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(reg) offset, options(pure, nomem, nostack, preserves_flags)) };
    offset
}

/// [`opaque`] for a pointer.
#[inline(always)]
#[allow(clippy::pointers_in_nomem_asm_block)]
pub(crate) fn opaque_pointer<T>(mut pointer: *const T) -> *const T {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) pointer, options(pure, nomem, nostack, preserves_flags));
    }
    pointer
}

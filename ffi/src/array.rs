//! `TfLiteIntArray` and `TfLiteFloatArray`: a count, then the values, in one `malloc` block.

use std::alloc::{Layout, handle_alloc_error};
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

use crate::boundary::Items;

#[repr(C)]
struct Header<T> {
    size: c_int,
    values: [T; 0],
}

/// `T` is `c_int` or `f32`.
#[repr(transparent)]
pub struct Array<T>(NonNull<Header<T>>);

/// An array argument that stays the caller's.
type Borrowed<T = c_int> = ManuallyDrop<Option<Array<T>>>;

impl<T: Copy> Array<T> {
    fn zeroed(size: c_int) -> Option<Self> {
        // SAFETY: `calloc` takes any size.
        let block = unsafe { libc::calloc(usize::try_from(size).ok()? + 1, size_of::<T>()) };
        let header = NonNull::new(block)?.cast();
        // SAFETY: the block starts with room for the count.
        unsafe { header.write(Header { size, values: [] }) };
        Some(Self(header))
    }

    pub fn empty() -> Self {
        Self::collect([].into_iter())
    }

    pub fn collect(values: impl ExactSizeIterator<Item = T>) -> Self {
        let array = Self::zeroed(values.len() as c_int);
        let array = array.unwrap_or_else(|| handle_alloc_error(Layout::new::<Header<T>>()));
        for (index, value) in values.take(array.len()).enumerate() {
            // SAFETY: the index is below the count.
            unsafe { array.start().add(index).write(value) };
        }
        array
    }
}

impl<T> Array<T> {
    fn start(&self) -> *mut T {
        self.0.as_ptr().wrapping_add(1).cast()
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the count says how many values follow it.
        unsafe { std::slice::from_raw_parts(self.start(), self.0.as_ref().size.max(0) as usize) }
    }
}

impl<T> Drop for Array<T> {
    fn drop(&mut self) {
        // SAFETY: it owns the block.
        unsafe { libc::free(self.0.as_ptr().cast()) };
    }
}

macro_rules! arrays {
    ($($type:ty: $create:ident, $copy:ident, $size:ident -> $size_type:ty, $free:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $create(size: c_int) -> Option<Array<$type>> {
            Array::zeroed(size)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $copy(array: Borrowed<$type>) -> Option<Array<$type>> {
            Some(Array::collect(array.as_deref()?.iter().copied()))
        }

        #[unsafe(no_mangle)]
        extern "C" fn $size(size: c_int) -> $size_type {
            (size.max(0) as usize + 1).saturating_mul(size_of::<$type>()) as $size_type
        }

        #[unsafe(no_mangle)]
        extern "C" fn $free(_array: Option<Array<$type>>) {}
    )*};
}

arrays! {
    c_int: TfLiteIntArrayCreate, TfLiteIntArrayCopy, TfLiteIntArrayGetSizeInBytes -> usize, TfLiteIntArrayFree;
    f32: TfLiteFloatArrayCreate, TfLiteFloatArrayCopy, TfLiteFloatArrayGetSizeInBytes -> c_int, TfLiteFloatArrayFree;
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteIntArrayEqual(a: Borrowed, b: Borrowed) -> c_int {
    (a.as_deref() == b.as_deref()).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteIntArrayEqualsArray(a: Borrowed, size: c_int, values: Items<c_int>) -> c_int {
    // SAFETY: `size` is its length.
    (unsafe { values.get(size, "array") }.ok() == Some(a.as_deref().unwrap_or(&[]))).into()
}

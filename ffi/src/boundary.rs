//! Pointers that come from C or go to it, as types that are safe to use.

use std::ffi::{CStr, CString, c_char, c_int};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use flintlite::Result;

pub fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| error!("the {name} is null"))
}

/// An item by a C index.
pub fn item<T>(items: &[T], index: c_int) -> Option<&T> {
    items.get(usize::try_from(index).ok()?)
}

/// A name from the model, cut at its first NUL.
pub fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// A `const char*` argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(Option<NonNull<c_char>>, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    pub fn get(self) -> Option<&'a CStr> {
        // SAFETY: only C makes a `Text`, from a terminated string that outlives the call.
        self.0.map(|start| unsafe { CStr::from_ptr(start.as_ptr()) })
    }
}

/// An array argument, whose length comes in another argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Items<'a, T>(Option<NonNull<T>>, PhantomData<&'a [T]>);

impl<'a, T> Items<'a, T> {
    /// # Safety
    /// `len` must be the length that C gave with it.
    pub unsafe fn get(self, len: impl TryInto<isize>, name: &str) -> Result<&'a [T]> {
        let len = len.try_into().ok().and_then(|len| usize::try_from(len).ok());
        match len.ok_or_else(|| error!("the {name} has a negative length"))? {
            0 => Ok(&[]),
            // SAFETY: only C makes an `Items`, from an array of this length that outlives the call.
            len => Ok(unsafe { std::slice::from_raw_parts(required(self.0, name)?.as_ptr(), len) }),
        }
    }
}

/// A box whose value C points to as well, and may change between our uses of it.
pub struct Shared<T>(NonNull<T>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(NonNull::from(Box::leak(Box::new(value))))
    }

    pub fn pointer(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: alive until drop. No reference is held while C code runs.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above, and C leaves an object alone while a call that changes it runs.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and the headers end C's use of it here.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

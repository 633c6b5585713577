//! The few JNI calls that the native methods need, made safe.
//!
//! Text crosses as UTF-8 bytes, since JNI's own strings use another encoding.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use flintlite::Result;
use flintlite_schema::Strings;
use jni_sys::{JNIEnv, jint, jobject, jsize};

/// Only the JVM makes these types, as arguments of the declared Java type.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*mut JNIEnv);

#[derive(Default)]
#[repr(transparent)]
pub struct ByteArray(jobject);

#[derive(Default)]
#[repr(transparent)]
pub struct IntArray(jobject);

#[derive(Default)]
#[repr(transparent)]
pub struct ByteBuffer(jobject);

/// A direct buffer of any element type.
#[repr(transparent)]
pub struct Buffer(jobject);

/// A `NativeText.Sink`.
#[cfg(feature = "text")]
#[repr(transparent)]
pub struct Sink(jobject);

macro_rules! jni {
    ($env:ident.$function:ident($($argument:expr),*)) => {
        ((**$env.0).v1_4.$function)($env.0 $(, $argument)*)
    };
}

fn length(len: usize) -> Result<jsize> {
    jsize::try_from(len).map_err(|_| error!(Limit, "{len} bytes are more than Java can hold at once"))
}

fn created(object: jobject) -> Result<jobject> {
    ensure!(!object.is_null(), Limit, "the JVM is out of memory");
    Ok(object)
}

impl Env {
    /// Throws an error or a panic as `IllegalArgumentException`, which Java then words and retypes.
    pub fn guard<T: Default>(self, call: impl FnOnce() -> Result<T>) -> T {
        let result = catch_unwind(AssertUnwindSafe(call));
        result.unwrap_or_else(|_| Err(error!("a bug in Flintlite: it panicked"))).unwrap_or_else(|error| {
            self.throw(&error.to_string());
            T::default()
        })
    }

    fn throw(self, message: &str) {
        // These characters are the same in UTF-8 and in JNI's encoding.
        let portable = |c: char| if ('\u{1}'..='\u{ffff}').contains(&c) { c } else { '?' };
        let message = CString::new(message.chars().map(portable).collect::<String>()).unwrap_or_default();
        // SAFETY: the environment is this thread's, and the strings are terminated.
        unsafe {
            if !jni!(self.ExceptionCheck()) {
                let class = jni!(self.FindClass(c"java/lang/IllegalArgumentException".as_ptr()));
                if !class.is_null() {
                    jni!(self.ThrowNew(class, message.as_ptr()));
                }
            }
        }
    }

    pub fn bytes(self, array: &ByteArray) -> Vec<u8> {
        // SAFETY: Java passes no null, and the vector is as long as the array.
        unsafe {
            let len = jni!(self.GetArrayLength(array.0));
            let mut bytes = vec![0u8; len as usize];
            jni!(self.GetByteArrayRegion(array.0, 0, len, bytes.as_mut_ptr().cast()));
            bytes
        }
    }

    pub fn ints(self, array: &IntArray) -> Vec<jint> {
        // SAFETY: as above.
        unsafe {
            let len = jni!(self.GetArrayLength(array.0));
            let mut ints = vec![0; len as usize];
            jni!(self.GetIntArrayRegion(array.0, 0, len, ints.as_mut_ptr()));
            ints
        }
    }

    pub fn new_ints(self, ints: &[jint]) -> Result<IntArray> {
        let len = length(ints.len())?;
        // SAFETY: the new array is as long as the slice.
        unsafe {
            let array = created(jni!(self.NewIntArray(len)))?;
            jni!(self.SetIntArrayRegion(array, 0, len, ints.as_ptr()));
            Ok(IntArray(array))
        }
    }

    /// In the encoding of a string tensor.
    pub fn new_strings(self, strings: &mut dyn Iterator<Item = &str>) -> Result<ByteArray> {
        let items: Vec<_> = strings.map(str::as_bytes).collect();
        let mut bytes = vec![0; Strings::encoded_len(&items)?];
        Strings::encode(&items, &mut bytes);
        self.new_bytes(&bytes)
    }

    fn new_bytes(self, bytes: &[u8]) -> Result<ByteArray> {
        let len = length(bytes.len())?;
        // SAFETY: the new array is as long as the slice.
        unsafe {
            let array = created(jni!(self.NewByteArray(len)))?;
            jni!(self.SetByteArrayRegion(array, 0, len, bytes.as_ptr().cast()));
            Ok(ByteArray(array))
        }
    }

    /// Fails if the sink throws. That exception stays pending, so make no other call.
    #[cfg(feature = "text")]
    pub fn deliver(self, sink: &Sink, piece: &[u8]) -> Result<()> {
        let array = self.new_bytes(piece)?;
        // SAFETY: Java passes no null, and the argument has the method's type. References may be deleted, and
        // exceptions checked, while one is pending.
        let has_thrown = unsafe {
            let class = jni!(self.GetObjectClass(sink.0));
            let method = jni!(self.GetMethodID(class, c"accept".as_ptr(), c"([B)V".as_ptr()));
            if !method.is_null() {
                jni!(self.CallVoidMethodA(sink.0, method, &jni_sys::jvalue { l: array.0 }));
            }
            let has_thrown = jni!(self.ExceptionCheck());
            jni!(self.DeleteLocalRef(class));
            jni!(self.DeleteLocalRef(array.0));
            has_thrown
        };
        ensure!(!has_thrown, "the callback has thrown");
        Ok(())
    }

    /// Where a direct buffer starts, whatever its position.
    pub fn address(self, buffer: &Buffer) -> Result<NonNull<u8>> {
        // SAFETY: Java passes no null.
        let start = unsafe { jni!(self.GetDirectBufferAddress(buffer.0)) };
        NonNull::new(start.cast()).ok_or_else(|| error!("the buffer is empty, or not direct"))
    }

    /// All of a direct buffer, whatever its position.
    pub fn direct_bytes(self, buffer: &ByteBuffer) -> Result<NonNull<[u8]>> {
        let start = self.address(&Buffer(buffer.0))?;
        // SAFETY: Java passes no null.
        let len = unsafe { jni!(self.GetDirectBufferCapacity(buffer.0)) };
        Ok(NonNull::slice_from_raw_parts(start, len.max(0) as usize))
    }

    /// # Safety
    /// Java must use the buffer only as the bytes allow, and only while they live.
    pub unsafe fn new_view(self, bytes: NonNull<[u8]>) -> Result<ByteBuffer> {
        let len = length(bytes.len())?;
        // SAFETY: the caller's promise.
        created(unsafe { jni!(self.NewDirectByteBuffer(bytes.as_ptr().cast(), len.into())) }).map(ByteBuffer)
    }
}

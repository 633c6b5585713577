//! Delegates. Flintlite runs every node itself, so a delegate only bears on the number of threads and on precision.

mod accelerators;
mod xnnpack;

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull, null_mut};

use flintlite::Result;

use crate::report::Reporter;

/// Its address in a delegate's first field marks that delegate as ours.
static OURS: u8 = 0;

/// `TfLiteDelegate`.
#[derive(Default)]
#[repr(C)]
struct Public {
    data: *mut c_void,
    callbacks: [usize; 4],
    flags: i64,
    builder: usize,
}

#[repr(C)]
pub struct Delegate {
    public: Public,
    request: Request,
    /// What a program gave the delegate that it wrote.
    user_data: *mut c_void,
}

/// What adding a delegate asks for.
#[derive(Clone, Copy)]
pub enum Request {
    Xnnpack { threads: c_int, allows_f16: bool },
    Accelerator(&'static str),
    Null,
}

impl Request {
    pub fn allows_f16(self) -> bool {
        matches!(self, Self::Xnnpack { allows_f16: true, .. })
    }

    fn delegate(self) -> Box<Delegate> {
        let public = Public { data: (&raw const OURS).cast_mut().cast(), ..Public::default() };
        Box::new(Delegate { public, request: self, user_data: null_mut() })
    }
}

/// A delegate argument, which another library may have made.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct AnyDelegate(Option<NonNull<Delegate>>);

impl AnyDelegate {
    fn first_field(self) -> Option<*mut c_void> {
        // SAFETY: every delegate has that field.
        Some(unsafe { self.0?.cast::<*mut c_void>().read() })
    }

    fn ours(&self) -> Option<&Delegate> {
        let delegate = self.0.filter(|_| self.first_field().is_some_and(|data| ptr::addr_eq(data, &OURS)))?;
        // SAFETY: this library made it, so it has every field.
        Some(unsafe { delegate.as_ref() })
    }

    pub fn request(self) -> Request {
        match self.ours() {
            Some(delegate) => delegate.request,
            None if self.0.is_some() => Request::Accelerator("other library's"),
            None => Request::Null,
        }
    }
}

/// What a program has said about the number of threads, directly and through its delegates.
#[derive(Clone, Copy, Default)]
pub struct Threads {
    chosen: Option<usize>,
    accelerated: bool,
}

impl Threads {
    /// As in TFLite, a negative count leaves the choice open, and 0 means 1.
    pub fn new(count: c_int) -> Self {
        Self { chosen: usize::try_from(count).ok().map(|count| count.max(1)), accelerated: false }
    }

    pub fn add(&mut self, request: Request, reporter: Reporter) -> Result<()> {
        match request {
            Request::Xnnpack { threads: ..=0, .. } => {}
            Request::Xnnpack { threads, .. } => self.chosen = self.chosen.max(Some(threads as usize)),
            Request::Accelerator(name) => {
                reporter
                    .say(&format!("Flintlite passes over the {name} delegate: the model runs on the CPU"));
                self.accelerated = true;
            }
            Request::Null => bail!("the delegate is null"),
        }
        Ok(())
    }

    pub fn count(self) -> usize {
        self.chosen.unwrap_or_else(|| if self.accelerated { flintlite::accelerator_threads() } else { 1 })
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteDelegateCreate() -> Public {
    Public::default()
}

/// A `TfLiteOpaqueDelegateBuilder` starts with the program's data. Its callbacks are never called.
#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueDelegateCreate(builder: Option<&*mut c_void>) -> Option<Box<Delegate>> {
    let mut delegate = Request::Accelerator("program's own").delegate();
    delegate.user_data = *builder?;
    Some(delegate)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueDelegateGetData(delegate: AnyDelegate) -> *mut c_void {
    delegate.ours().map(|ours| ours.user_data).or(delegate.first_field()).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueDelegateDelete(_delegate: Option<Box<Delegate>>) {}

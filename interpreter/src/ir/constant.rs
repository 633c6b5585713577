//! A constant's bytes, and the forms that kernels derive from them.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use flintlite_schema::Bytes;

use crate::Result;

/// Tensors that share a buffer in the file share one of these.
#[derive(Clone)]
pub(crate) struct Constant(Arc<Shared>);

struct Shared {
    bytes: Bytes,
    derived: Mutex<Vec<Box<dyn Any + Send>>>,
}

/// Something made from a constant, and the memory that it holds.
pub(crate) struct Derived<T> {
    pub value: Arc<T>,
    pub bytes: usize,
}

impl Constant {
    /// `bytes` must be aligned for the tensor's type.
    pub fn new(bytes: Bytes) -> Self {
        Self(Arc::new(Shared { bytes, derived: Mutex::default() }))
    }

    pub fn bytes(&self) -> &Bytes {
        &self.0.bytes
    }

    /// Tells when the last tensor has let go of it.
    pub fn downgrade(&self) -> Weak<dyn Any + Send + Sync> {
        Arc::<Shared>::downgrade(&self.0)
    }

    /// What `make` gives for these bytes, made once for all interpreters of the model.
    /// `key` must hold everything else that the result depends on.
    pub fn derived<K: Any + PartialEq + Send, T: Any + Send + Sync>(
        &self,
        key: K,
        make: impl FnOnce() -> Result<Derived<T>>,
    ) -> Result<Derived<T>> {
        let share = |made: &Derived<T>| Derived { value: Arc::clone(&made.value), bytes: made.bytes };
        let mut all = self.0.derived.lock().unwrap_or_else(PoisonError::into_inner);
        let mut alike = all.iter().filter_map(|entry| entry.downcast_ref::<(K, Derived<T>)>());
        if let Some((_, found)) = alike.find(|entry| entry.0 == key) {
            return Ok(share(found));
        }
        let made = make()?;
        all.push(Box::new((key, share(&made))));
        Ok(made)
    }
}

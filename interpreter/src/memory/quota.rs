//! Limited amounts, such as an interpreter's memory.

use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::Result;
use crate::ir::{Constant, Derived};

/// Spare capacity is kept only while no more than one part in this many is in use, so that near the
/// limit what fits does not depend on what ran before.
const SPARE_SHARE: usize = 16;

/// Clones draw on the same amount.
#[derive(Clone)]
pub(crate) struct Quota(Arc<Account>);

struct Account {
    unit: &'static str,
    limit: usize,
    used: AtomicUsize,
    /// What it pays for, by address, that other interpreters may hold too.
    shared: Mutex<HashMap<usize, Charge>>,
}

struct Charge {
    holder: Weak<dyn Any + Send + Sync>,
    amount: usize,
}

/// Part of a [`Quota`], given back when dropped.
pub(crate) struct Lease {
    quota: Quota,
    amount: usize,
}

impl Quota {
    pub fn new(unit: &'static str, limit: usize) -> Self {
        Self(Arc::new(Account { unit, limit, used: 0.into(), shared: Mutex::default() }))
    }

    pub fn unlimited() -> Self {
        Self::new("bytes", usize::MAX)
    }

    pub fn lease(&self, amount: usize) -> Result<Lease> {
        self.take(amount).map(|()| Lease { quota: self.clone(), amount })
    }

    /// Whether so much more could be kept in reserve.
    pub fn can_spare(&self, amount: usize) -> bool {
        self.used().saturating_add(amount) <= self.0.limit / SPARE_SHARE
    }

    /// [`Constant::derived`], which every interpreter that uses the result pays for, whichever made it.
    /// `make` allocates from the quota that it is given.
    pub fn derive<K: Any + PartialEq + Send, T: Any + Send + Sync>(
        &self,
        constant: &Constant,
        key: K,
        make: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Arc<T>> {
        let Derived { value, bytes } = constant.derived(key, || {
            let rest = self.remainder();
            Ok(Derived { value: Arc::new(make(&rest)?), bytes: rest.used() })
        })?;
        self.charge(Arc::<T>::downgrade(&value), bytes).map(|()| value)
    }

    /// A separate quota of what is left of this one.
    pub fn remainder(&self) -> Self {
        Self::new(self.0.unit, self.0.limit.saturating_sub(self.used()))
    }

    /// Pays for something shared, once, for as long as it lives.
    pub fn charge(&self, holder: Weak<dyn Any + Send + Sync>, amount: usize) -> Result<()> {
        let mut shared = self.0.shared.lock().unwrap_or_else(PoisonError::into_inner);
        let address = holder.as_ptr().addr();
        if amount > 0 && !shared.contains_key(&address) {
            self.take(amount)?;
            shared.insert(address, Charge { holder, amount });
        }
        Ok(())
    }

    /// Stops paying for the shared things that are gone.
    pub fn settle(&self) {
        self.0.shared.lock().unwrap_or_else(PoisonError::into_inner).retain(|_, charge| {
            let alive = charge.holder.strong_count() > 0;
            self.0.used.fetch_sub(if alive { 0 } else { charge.amount }, Relaxed);
            alive
        });
    }

    fn used(&self) -> usize {
        self.0.used.load(Relaxed)
    }

    fn take(&self, amount: usize) -> Result<()> {
        let Account { unit, limit, .. } = *self.0;
        let more = |used: usize| used.checked_add(amount).filter(|&total| total <= limit);
        match self.0.used.fetch_update(Relaxed, Relaxed, more) {
            Ok(_) => Ok(()),
            Err(used) => bail!(Limit, "{amount} more {unit}, with {used} in use, pass the limit of {limit}"),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.quota.0.used.fetch_sub(self.amount, Relaxed);
    }
}

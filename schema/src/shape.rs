//! Tensor shapes.

use std::fmt;
use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use crate::{Result, ensure};

/// Up to this rank it allocates nothing, and is small enough to be copied in registers.
const INLINE_RANK: usize = 6;

/// The lengths of a tensor's axes, outermost first.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Shape(SmallVec<[usize; INLINE_RANK]>);

impl Shape {
    /// Keeps any product of axes, times an element's size, within 64 bits.
    const MOST_ELEMENTS: u64 = 1 << 56;

    /// A shape from signed lengths, as files and tensors hold them.
    pub fn from_signed(lengths: &[i64]) -> Result<Self> {
        for &length in lengths {
            ensure!(length >= 0, "shape {lengths:?} has a negative length");
            ensure!(length <= i32::MAX.into(), Limit, "shape {lengths:?} has an axis past 2^31");
        }
        let shape: Self = lengths.iter().map(|&length| length as usize).collect();
        shape.check().map(|()| shape)
    }

    /// Refuses a shape whose sizes could overflow. Empty axes do not excuse the others.
    pub fn check(&self) -> Result<()> {
        ensure!(self.iter().all(|&n| n <= i32::MAX as usize), Limit, "shape {self} has an axis past 2^31");
        let count = self.iter().fold(1, |count, &n| u64::saturating_mul(count, n.max(1) as u64));
        ensure!(count <= Self::MOST_ELEMENTS, Limit, "shape {self} has more than 2^56 elements");
        Ok(())
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.0.len()
    }

    /// The number of elements. It saturates, which only happens on 32-bit targets.
    #[inline]
    pub fn elements(&self) -> usize {
        self.span(..)
    }

    /// The number of elements that some axes span, such as `shape.span(axis + 1..)`.
    #[inline]
    pub fn span(&self, axes: impl std::slice::SliceIndex<[usize], Output = [usize]>) -> usize {
        self[..][axes].iter().fold(1, |count, &length| usize::saturating_mul(count, length))
    }

    /// An axis that may count from the end.
    pub fn axis(&self, axis: impl Into<i64>) -> Result<usize> {
        let axis = axis.into();
        let rank = self.rank() as i64;
        ensure!((-rank..rank).contains(&axis), "axis {axis} is outside shape {self}");
        Ok(axis.rem_euclid(rank) as usize)
    }

    /// The axes of a shape that must have rank `N`; `role` names the tensor in the error.
    pub fn dims<const N: usize>(&self, role: &str) -> Result<[usize; N]> {
        self[..].try_into().map_err(|_| crate::error!("{role} has shape {self}, but must have rank {N}"))
    }
}

/// `SmallVec` clones element by element.
impl Clone for Shape {
    #[inline]
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Deref for Shape {
    type Target = SmallVec<[usize; INLINE_RANK]>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Shape {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl AsRef<[usize]> for Shape {
    fn as_ref(&self) -> &[usize] {
        self
    }
}

impl From<&[usize]> for Shape {
    fn from(lengths: &[usize]) -> Self {
        Self(SmallVec::from_slice(lengths))
    }
}

impl FromIterator<usize> for Shape {
    fn from_iter<I: IntoIterator<Item = usize>>(lengths: I) -> Self {
        Self(lengths.into_iter().collect())
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", &self[..])
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

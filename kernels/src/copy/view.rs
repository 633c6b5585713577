//! Which elements of a buffer a copy reads or writes.

use std::ops::Range;

use smallvec::SmallVec;

use super::step;

/// A start, and a length and a stride for each axis, all in elements.
#[derive(Debug)]
pub struct View {
    pub start: usize,
    pub axes: SmallVec<[(usize, isize); 8]>,
}

/// `SmallVec` clones element by element.
impl Clone for View {
    fn clone(&self) -> Self {
        Self { start: self.start, axes: SmallVec::from_slice(&self.axes) }
    }
}

impl View {
    /// Every element of a row-major tensor.
    pub fn dense(shape: &[usize]) -> Self {
        let mut axes = SmallVec::from_elem((0, 0), shape.len());
        let mut stride = 1isize;
        for (axis, &len) in axes.iter_mut().zip(shape).rev() {
            *axis = (len, stride);
            stride = stride.wrapping_mul(len as isize);
        }
        Self { start: 0, axes }
    }

    /// The first element, standing for every element of `like`.
    pub fn repeated(like: &Self) -> Self {
        Self { start: 0, axes: like.lengths().map(|len| (len, 0)).collect() }
    }

    pub fn lengths(&self) -> impl Iterator<Item = usize> + Clone {
        self.axes.iter().map(|axis| axis.0)
    }

    /// Keeps `len` positions of an axis, `stride` apart. A stride of 0 broadcasts.
    #[must_use]
    pub fn sliced(mut self, axis: usize, first: usize, len: usize, stride: isize) -> Self {
        let old = self.axes[axis].1;
        self.start = step(self.start, first, old);
        self.axes[axis] = (len, old.wrapping_mul(stride));
        self
    }

    /// Axis `i` of the result is axis `order[i]`.
    #[must_use]
    pub fn permuted(self, order: &[usize]) -> Self {
        Self { axes: order.iter().map(|&axis| self.axes[axis]).collect(), ..self }
    }

    /// The same elements in the same order under another shape, if strides can express that.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut view = Self::dense(shape);
        let mut old = self.axes.iter().rev().filter(|axis| axis.0 != 1);
        // An even run of old axes that the new ones have not used up.
        let mut left = 1;
        let mut stride = 1isize;
        for axis in view.axes.iter_mut().rev() {
            while usize::checked_rem(left, axis.0)? != 0 {
                let &(len, next) = old.next()?;
                if left == 1 {
                    stride = next;
                } else if next != stride.wrapping_mul(left as isize) {
                    return None;
                }
                left = left.checked_mul(len)?;
            }
            axis.1 = stride;
            (left, stride) = (left / axis.0, stride.wrapping_mul(axis.0 as isize));
        }
        Some(Self { start: self.start, ..view })
    }

    /// Whether it reads a run of the buffer from left to right.
    pub fn is_dense(&self) -> bool {
        let count = self.lengths().fold(1, usize::saturating_mul);
        self.reshaped(&[count]).is_some_and(|flat| flat.axes[0].1 == 1)
    }

    /// Repeats axes of length 1, and adds leading ones, to give it this shape.
    pub fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let mut view = Self { start: self.start, axes: shape.iter().map(|&len| (len, 0)).collect() };
        let added = shape.len().checked_sub(self.axes.len())?;
        for (to, &from) in view.axes[added..].iter_mut().zip(&self.axes).filter(|(_, from)| from.0 != 1) {
            *to = Some(from).filter(|from| from.0 == to.0)?;
        }
        Some(view)
    }

    /// The first element of each part that the last `count` axes span.
    #[must_use]
    pub fn without_last(mut self, count: usize) -> Self {
        self.axes.truncate(self.axes.len().saturating_sub(count));
        self
    }

    /// Where the element lies that has this index in row-major order.
    pub fn place(&self, mut index: usize) -> usize {
        let mut place = self.start;
        for &(len, stride) in self.axes.iter().rev() {
            if index < len {
                return step(place, index, stride);
            }
            place = step(place, index % len, stride);
            index /= len;
        }
        place
    }

    /// [`View::place`] of each index. It divides only where the last axis starts again.
    #[inline(always)]
    pub fn places(&self, indices: Range<usize>) -> impl Iterator<Item = usize> {
        let (len, stride) = self.axes.last().copied().unwrap_or((1, 0));
        let mut place = 0;
        let mut line_end = 0;
        indices.map(move |index| {
            if index < line_end {
                place = step(place, 1, stride);
            } else {
                place = self.place(index);
                line_end = (index + 1).next_multiple_of(len);
            }
            place
        })
    }

    /// Whether runs of `unit` from its elements cover the start of a buffer, each place once.
    pub(crate) fn is_permutation(&self, unit: usize) -> bool {
        let axes = || self.axes.iter().filter(|axis| axis.0 != 1);
        let inside = |stride| axes().filter(move |axis| axis.1 <= stride).map(|axis| axis.0);
        let follows = |&(len, stride): &(usize, isize)| {
            inside(stride).try_fold(unit, usize::checked_mul) == len.checked_mul(stride as usize)
        };
        self.start == 0 && axes().all(follows)
    }

    /// Makes two axes of one; the second has `inner` positions.
    #[must_use]
    pub fn split(mut self, axis: usize, outer: usize, inner: usize) -> Self {
        let stride = self.axes[axis].1;
        self.axes[axis] = (inner, stride);
        self.axes.insert(axis, (outer, stride.wrapping_mul(inner as isize)));
        self
    }
}

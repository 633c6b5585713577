//! What is derived from weights, and kept from one run to the next if they are constant.

use std::sync::Arc;

use crate::ir::view;
use crate::memory::{Buffer, Quota};
use crate::ops::prelude::*;

/// A form of constant weights that the model's interpreters share.
pub(super) type Kept = Option<Arc<Buffer>>;

/// `len` values that `fill` derives from weights: once if there is a place to keep them, else in scratch.
pub(super) fn made<'a, 'e: 'a, T: bytemuck::Pod, K: PartialEq + Send + 'static>(
    io: &mut Eval<'e>,
    weights: &TensorInfo,
    keep: Option<(impl FnOnce() -> K, &'a mut Kept)>,
    len: usize,
    fill: impl FnOnce(&mut [T]),
) -> Result<&'a [T]> {
    match keep.zip(weights.constant.as_ref()) {
        _ if len == 0 => Ok(&[]),
        Some(((_, Some(kept)), _)) => Ok(view((**kept).as_ref())),
        Some(((key, place), constant)) => {
            // The step's share of the packing budget has paid for it.
            let buffer = Quota::unlimited().derive(constant, (key(), len), |quota| {
                let mut buffer = Buffer::of::<T>(len, quota)?;
                buffer.populate();
                fill(buffer.values_mut());
                Ok(buffer)
            })?;
            Ok(place.insert(buffer).values())
        }
        None => {
            let scratch = io.scratch(len)?;
            fill(scratch);
            Ok(scratch)
        }
    }
}

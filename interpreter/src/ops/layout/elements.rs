//! Moving the elements that are not whole bytes: packed integers and strings.

use crate::ops::prelude::*;

/// Copies one element of `bits` bits, which are whole bytes or divide one.
#[inline]
pub(crate) fn copy_element(bits: usize, from: &[u8], source: usize, to: &mut [u8], target: usize) {
    if bits >= 8 {
        let width = bits / 8;
        return to[target * width..][..width].copy_from_slice(&from[source * width..][..width]);
    }
    let per_byte = 8 / bits;
    let mask = (1 << bits) - 1;
    let value = from[source / per_byte] >> (source % per_byte * bits) & mask;
    let byte = &mut to[target / per_byte];
    let shift = target % per_byte * bits;
    *byte = *byte & !(mask << shift) | value << shift;
}

/// Reserves a [`StringWriter`]'s scratch, for outputs of up to `count` elements, if they are strings.
pub(crate) fn reserve_strings(node: &mut Prepare, dtype: DataType, count: usize) {
    if dtype == DataType::String {
        node.reserve::<usize>(count.saturating_add(1));
    }
}

/// Calls its second argument with the position and text of every string. The last call for a
/// position counts.
type Visit<'v> = dyn FnMut(&mut Eval, &mut dyn FnMut(usize, &[u8])) -> Result<()> + 'v;

/// Writes string outputs whose elements come in any order.
pub(crate) struct StringWriter<'a>(&'a mut [usize]);

impl<'a> StringWriter<'a> {
    pub fn new(io: &mut Eval<'a>) -> Result<Self> {
        let most = (0..io.output_count())
            .flat_map(|index| io.output_info(index))
            .map(TensorInfo::elements)
            .max()
            .unwrap_or(0);
        io.scratch(most + 1).map(Self)
    }

    /// Visits twice: for the lengths, then for the text.
    pub fn write(&mut self, io: &mut Eval, output: usize, visit: &mut Visit) -> Result<()> {
        let count = io.output_info(output)?.elements();
        let offsets = &mut self.0[..=count];
        offsets.fill(0);
        visit(io, &mut |at, text| offsets[at + 1] = text.len())?;
        offsets[0] = count.saturating_mul(4).saturating_add(8);
        (0..count).for_each(|at| offsets[at + 1] = offsets[at + 1].saturating_add(offsets[at]));
        let len = offsets[count];
        ensure!(len <= i32::MAX as usize, Limit, "a string tensor of {len} bytes is past the format's 2 GB");

        let bytes = io.output_sized(output, len)?;
        for (word, value) in bytes.as_chunks_mut().0.iter_mut().zip([count].iter().chain(&*offsets)) {
            *word = (*value as u32).to_le_bytes();
        }
        visit(io, &mut |at, text| {
            if text.len() == offsets[at + 1] - offsets[at] {
                bytes[offsets[at]..offsets[at + 1]].copy_from_slice(text);
            }
        })
    }
}

//! The sum of each column's weights.

use super::pack::Matrix;
use super::{WeightFormat, nibbles};
use crate::parts::Part;
use crate::{Isa, dispatch};

/// Gives `i32`s for bytes, made signed, and scaled floats for nibbles.
pub(crate) fn fill(isa: Isa, matrix: &Matrix, sums: &mut [u32]) {
    dispatch!(isa, |s| {
        for (column, sum) in sums.iter_mut().enumerate() {
            *sum = match matrix.format {
                WeightFormat::Bytes(quantized) => {
                    let mut total = (matrix.depth as u32).wrapping_mul(128).wrapping_neg();
                    for byte in matrix.column(column) {
                        total = total.wrapping_add(u32::from(byte ^ quantized.flip() ^ 0x80));
                    }
                    total
                }
                _ => {
                    Part::GemmInt4.assert_built();
                    nibbles::sum(s, matrix, column).to_bits()
                }
            };
        }
    });
}

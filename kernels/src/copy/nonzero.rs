//! Finds the elements that are not zero.

/// Calls `visit` with the position of each one. Elements have `width` bytes, a power of two up to 8.
/// The sign alone does not count in `floats`.
pub fn for_each_nonzero(bytes: &[u8], width: usize, floats: bool, visit: &mut dyn FnMut(usize)) {
    let bits = 8 * width as u32;
    let element = u64::MAX >> (64 - bits);
    let sign = u64::from(floats) << (bits - 1);
    let magnitudes = u64::MAX / element * (element ^ sign);
    // A word at a time, since masks are mostly zeros.
    let (words, rest) = bytes.as_chunks::<8>();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    for (index, &word) in words.iter().chain([&last]).enumerate() {
        let mut word = u64::from_le_bytes(word) & magnitudes;
        while word != 0 {
            let place = word.trailing_zeros() >> bits.trailing_zeros();
            visit((index << (3 - width.trailing_zeros())) + place as usize);
            word &= !(element << (place * bits));
        }
    }
}

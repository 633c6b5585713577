//! Threefry-2x32 with twenty rounds.

/// The two words at one place of a key's stream.
pub fn threefry(key: u64, counter: u64) -> [u32; 2] {
    let [low, high] = [key as u32, (key >> 32) as u32];
    let keys = [low, high, low ^ high ^ 0x1bd1_1bda];
    let mut a = (counter as u32).wrapping_add(low);
    let mut b = ((counter >> 32) as u32).wrapping_add(high);
    for group in 1..=5 {
        for bits in if group % 2 == 1 { [13, 15, 26, 6] } else { [17, 29, 16, 24] } {
            a = a.wrapping_add(b);
            b = b.rotate_left(bits) ^ a;
        }
        a = a.wrapping_add(keys[group % 3]);
        b = b.wrapping_add(keys[(group + 1) % 3]).wrapping_add(group as u32);
    }
    [a, b]
}

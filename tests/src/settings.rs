//! Options for custom ops.

/// A FlexBuffer map of floats, which readers also take as integers and flags.
pub fn settings(entries: &[(&str, f32)]) -> Vec<u8> {
    settings_with_lists(entries, &[])
}

/// [`settings`] that also has vectors of floats.
pub fn settings_with_lists(numbers: &[(&str, f32)], lists: &[(&str, &[f32])]) -> Vec<u8> {
    const FLOAT: u8 = 3 << 2 | 2;
    const MAP: u8 = 9 << 2 | 2;
    const FLOATS: u8 = 13 << 2 | 2;
    let numbers = numbers.iter().map(|(key, value)| (*key, std::slice::from_ref(value), FLOAT));
    let mut entries: Vec<_> =
        numbers.chain(lists.iter().map(|&(key, values)| (key, values, FLOATS))).collect();
    entries.sort_by_key(|entry| entry.0);
    let mut bytes = Vec::new();
    let mut keys = Vec::new();
    for (key, ..) in &entries {
        keys.push(bytes.len());
        bytes.extend(key.bytes().chain([0]));
    }
    let word = |bytes: &mut Vec<u8>, value: usize| bytes.extend((value as u32).to_le_bytes());
    let offset = |bytes: &mut Vec<u8>, target: usize| word(bytes, bytes.len() - target);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let mut vectors = Vec::new();
    for (_, values, _) in entries.iter().filter(|entry| entry.2 == FLOATS) {
        word(&mut bytes, values.len());
        vectors.push(bytes.len());
        bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    word(&mut bytes, keys.len());
    let key_list = bytes.len();
    keys.iter().for_each(|&key| offset(&mut bytes, key));
    offset(&mut bytes, key_list);
    word(&mut bytes, 4);
    word(&mut bytes, keys.len());
    let values = bytes.len();
    for &(_, values, kind) in &entries {
        match kind {
            FLOAT => bytes.extend(values[0].to_le_bytes()),
            _ => offset(&mut bytes, vectors.remove(0)),
        }
    }
    bytes.extend(entries.iter().map(|entry| entry.2));
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    offset(&mut bytes, values);
    bytes.extend([MAP, 4]);
    bytes
}

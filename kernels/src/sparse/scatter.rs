//! Lists of coordinates, and placing their values in a dense tensor.

/// How many offsets are computed at a time, on the stack.
const BATCH: usize = 256;

#[derive(Clone, Copy)]
pub enum Indices<'a> {
    I32(&'a [i32]),
    I64(&'a [i64]),
}

/// `count` entries of a tensor, each with one index for each axis of `shape`.
#[derive(Clone, Copy)]
pub struct Coordinates<'a> {
    pub indices: Indices<'a>,
    pub count: usize,
    pub shape: &'a [usize],
    /// The entries must be in row-major order, without repeats.
    pub strict: bool,
}

/// The first entry that is wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Outside(usize),
    Unsorted(usize),
    Repeated(usize),
}

impl Coordinates<'_> {
    /// Calls `visit(first, offsets)` with the row-major offsets of the entries from `first` on.
    pub fn offsets(&self, visit: &mut dyn FnMut(usize, &[u64])) -> Result<(), Fault> {
        let mut batch = [0; BATCH];
        let mut least = 0;
        for first in (0..self.count).step_by(BATCH) {
            let batch = &mut batch[..BATCH.min(self.count - first)];
            let start = first * self.shape.len();
            let outside = match self.indices {
                Indices::I32(indices) => flatten(&indices[start..], self.shape, batch),
                Indices::I64(indices) => flatten(&indices[start..], self.shape, batch),
            };
            if let Some(entry) = outside {
                return Err(Fault::Outside(first + entry));
            }
            if self.strict {
                for (entry, &offset) in (first..).zip(&*batch) {
                    match offset + 1 {
                        next if next > least => least = next,
                        next if next == least => return Err(Fault::Repeated(entry)),
                        _ => return Err(Fault::Unsorted(entry)),
                    }
                }
            }
            visit(first, batch);
        }
        Ok(())
    }
}

/// Fills `offsets`, or gives the first entry that is outside the shape.
fn flatten<I: Copy + Into<i64>>(indices: &[I], shape: &[usize], offsets: &mut [u64]) -> Option<usize> {
    // A negative index turns into one too large for any axis.
    let unsigned = |index: I| index.into() as u64;
    if let [rows, columns] = *shape {
        for (entry, (offset, &[row, column])) in offsets.iter_mut().zip(indices.as_chunks().0).enumerate() {
            if unsigned(row) >= rows as u64 || unsigned(column) >= columns as u64 {
                return Some(entry);
            }
            *offset = unsigned(row) * columns as u64 + unsigned(column);
        }
        return None;
    }
    for (entry, offset) in offsets.iter_mut().enumerate() {
        *offset = 0;
        for (&index, &length) in indices[entry * shape.len()..].iter().zip(shape) {
            if unsigned(index) >= length as u64 {
                return Some(entry);
            }
            *offset = *offset * length as u64 + unsigned(index);
        }
    }
    None
}

/// Repeats one element's bytes over `out`.
pub fn fill(out: &mut [u8], element: &[u8]) {
    if element.iter().all(|&byte| byte == element[0]) {
        return out.fill(element[0]);
    }
    let mut line = [0; 256];
    line.chunks_exact_mut(element.len()).for_each(|to| to.copy_from_slice(element));
    out.chunks_mut(line.len()).for_each(|to| to.copy_from_slice(&line[..to.len()]));
}

/// Writes each entry's value, of `width` bytes, at its place. One value may stand for all.
pub fn scatter(entries: &Coordinates, values: &[u8], width: usize, out: &mut [u8]) -> Result<(), Fault> {
    let place = match width {
        1 => place::<1>,
        2 => place::<2>,
        4 => place::<4>,
        8 => place::<8>,
        _ => place::<16>,
    };
    let shared = values.len() == width;
    entries
        .offsets(&mut |first, offsets| place(offsets, &values[if shared { 0 } else { first * width }..], out))
}

fn place<const WIDTH: usize>(offsets: &[u64], values: &[u8], out: &mut [u8]) {
    let out = out.as_chunks_mut::<WIDTH>().0;
    match values.as_chunks::<WIDTH>().0 {
        &[value] => offsets.iter().for_each(|&offset| out[offset as usize] = value),
        values => offsets.iter().zip(values).for_each(|(&offset, &value)| out[offset as usize] = value),
    }
}

//! SLICE and STRIDED_SLICE.

use super::{Moves, View};
use crate::ops::prelude::*;

/// The elements that a slice picks, and the shape that it gives them.
pub(crate) struct Cut {
    pub view: View,
    pub shape: Shape,
}

impl Cut {
    /// Cuts `whole` by a STRIDED_SLICE's starts, ends and strides, or without options by a SLICE's
    /// starts and sizes.
    pub fn new(options: Option<&options::StridedSlice>, whole: View, bounds: [Ints; 3]) -> Result<Self> {
        let input = whole.lengths().collect();
        match options {
            Some(options) => Self::of_strided_slice(&input, whole, options, bounds),
            None => Self::of_slice(&input, whole, bounds[0], bounds[1]),
        }
    }

    fn of_slice(input: &Shape, mut view: View, begin: Ints, size: Ints) -> Result<Self> {
        let begins = begin.len();
        let sizes = size.len();
        let enough = begins == sizes && begins >= input.rank();
        ensure!(enough, "{begins} starts and {sizes} sizes do not fit shape {input}");
        for (axis, &len) in input.iter().enumerate() {
            let first = begin.get(axis);
            let size = size.get(axis);
            let left = (len as i64).saturating_sub(first);
            let fits = first >= 0 && left >= 0 && (-1..=left).contains(&size);
            ensure!(fits, "a slice of size {size} from {first} is outside axis {axis} of length {len}");
            view = view.sliced(axis, first as usize, if size < 0 { left } else { size } as usize, 1);
        }
        Ok(Self { shape: view.lengths().collect(), view })
    }

    /// Reads the entries as those of a NumPy index.
    fn of_strided_slice(
        input: &Shape,
        mut view: View,
        options: &options::StridedSlice,
        bounds: [Ints; 3],
    ) -> Result<Self> {
        let [begin, end, strides] = bounds;
        let entries = begin.len();
        let alike = entries == end.len() && entries == strides.len() && entries <= 32;
        ensure!(alike, "it has {entries} starts, {} ends and {} strides", end.len(), strides.len());
        let has = |mask: i32, entry: usize| mask >> entry & 1 == 1;
        let mut shape = Shape::default();
        let mut axis = 0;
        for entry in 0..entries {
            if has(options.ellipsis_mask, entry) {
                let later = (entry + 1..entries).filter(|&later| !has(options.new_axis_mask, later)).count();
                let next = input.rank().saturating_sub(later).max(axis);
                shape.extend_from_slice(&input[axis..next]);
                axis = next;
            } else if has(options.new_axis_mask, entry) {
                shape.push(1);
            } else if let Some(&len) = input.get(axis) {
                let len = len as i64;
                let stride = strides.get(entry).clamp(-1 << 31, 1 << 31);
                ensure!(stride != 0, "the stride of axis {axis} is 0");
                let (start, stop) = if stride > 0 { (0, len) } else { (len - 1, -1) };
                let place =
                    |at: i64| if at < 0 { at + len } else { at }.clamp(start.min(stop), start.max(stop));
                let first = if has(options.begin_mask, entry) { start } else { place(begin.get(entry)) };
                let count = if has(options.shrink_axis_mask, entry) {
                    let index = begin.get(entry);
                    ensure!(
                        (0..len).contains(&first),
                        "index {index} is outside axis {axis} of length {len}"
                    );
                    1
                } else {
                    let last = match end.get(entry) {
                        _ if has(options.end_mask, entry) => stop,
                        offset if options.offset => place(offset.saturating_add(first)),
                        last => place(last),
                    };
                    let count = ((last - first + stride - stride.signum()) / stride).max(0) as usize;
                    shape.push(count);
                    count
                };
                view = view.sliced(axis, first.max(0) as usize, count, stride as isize);
                axis += 1;
            }
        }
        shape.extend_from_slice(&input[axis..]);
        Ok(Self { view, shape })
    }
}

/// Either op. One whose shape does not depend on its start keeps its plan while the start moves,
/// as in a loop over time steps.
pub(super) struct Slice {
    moves: Moves,
    /// For STRIDED_SLICE.
    options: Option<options::StridedSlice>,
    /// The plan starts at the first element, and eval finds the real start.
    moving: bool,
}

impl Slice {
    /// Stand-ins for run-time bounds, if any values of them give the same shape.
    fn stand_ins<'a>(node: &Prepare<'a>, options: Option<&options::StridedSlice>) -> Option<[Ints<'a>; 3]> {
        let begin = node.input(1).ok()?;
        let last = node.input(node.input_count() - 1).ok()?.ints()?;
        let zeros = Ints::I8([0; 32].get(..begin.elements()).filter(|_| begin.constant.is_none())?);
        let Some(options) = options else {
            return last.iter().all(|size| size > 0).then_some([zeros, last, last]);
        };
        let whole = options.begin_mask & options.end_mask | options.ellipsis_mask | options.new_axis_mask;
        let fixed = (0..zeros.len()).all(|entry| (whole | options.shrink_axis_mask) >> entry & 1 == 1);
        (fixed && last.iter().all(|stride| stride > 0)).then_some([zeros, zeros, last])
    }
}

impl Kernel for Slice {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options = (node.code() == Some(Builtin::StridedSlice)).then(|| node.options()).transpose()?;
        let stand_ins = Self::stand_ins(node, options.as_ref());
        let bounds = match stand_ins {
            Some(bounds) => bounds,
            None => [node.ints(1)?, node.ints(2)?, node.ints(node.input_count() - 1)?],
        };
        let Cut { view, shape } = Cut::new(options.as_ref(), View::dense(&node.input(0)?.shape), bounds)?;
        let moves = Moves::from_view(node, &view, &shape)?;
        if stand_ins.is_some() {
            node.always_runs();
        }
        Ok(Self { moves, options, moving: stand_ins.is_some() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let mut start = 0;
        if self.moving {
            let bounds = [io.ints(1)?, io.ints(2)?, io.ints(io.input_count() - 1)?];
            start =
                Cut::new(self.options.as_ref(), View::dense(&io.input_info(0)?.shape), bounds)?.view.start;
        }
        self.moves.run(io, start)
    }
}

//! Landmarks2TransformMatrix, version 2: the matrix from a crop's pixels to the turned box round some landmarks.

use crate::ops::prelude::*;
use crate::ops::signal::Settings;

pub(super) struct Region {
    /// The landmarks that the box holds.
    subset: Vec<usize>,
    /// The line from the first of these landmarks to the second lies at `angle` in the crop.
    ends: [usize; 2],
    angle: f32,
    /// Along x, then y: the crop's pixels, and how much larger it is than the box.
    size: [f32; 2],
    margin: [f32; 2],
}

fn turned([x, y]: [f32; 2], angle: f32) -> [f32; 2] {
    let (sin, cos) = angle.sin_cos();
    [cos * x - sin * y, sin * x + cos * y]
}

impl Kernel for Region {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let shape = &node.input_of(0, DataType::F32)?.shape;
        let [1, count, 3] = shape[..] else {
            bail!("the landmarks have shape {shape}, but must have [1, N, 3]")
        };
        let settings = Settings::of(node)?;
        let landmark = |index: Option<i64>| {
            let index = index.ok_or_else(|| error!(Malformed, "its options lack a landmark's index"))?;
            ensure!((0..count as i64).contains(&index), "there is no landmark {index} among {count}");
            Ok(index as usize)
        };
        let subset =
            settings.list("subset_idxs").map(|index| landmark(index.int())).collect::<Result<Vec<_>>>()?;
        ensure!(!subset.is_empty(), Malformed, "subset_idxs lists no landmark");
        node.set_output(0, DataType::F32, &[1, 4, 4])?;
        Ok(Self {
            subset,
            ends: [
                landmark(settings.int("left_rotation_idx"))?,
                landmark(settings.int("right_rotation_idx"))?,
            ],
            angle: settings.float("target_rotation_radians"),
            size: [settings.count("output_width", 1)? as f32, settings.count("output_height", 1)? as f32],
            margin: [settings.float("scale_x"), settings.float("scale_y")],
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let landmarks = io.input::<f32>(0)?;
        let point = |index: usize| [landmarks[3 * index], landmarks[3 * index + 1]];
        let [left, right] = self.ends.map(point);
        let turn = self.angle - (right[1] - left[1]).atan2(right[0] - left[0]);
        let mut low = [f32::INFINITY; 2];
        let mut high = [f32::NEG_INFINITY; 2];
        for upright in self.subset.iter().map(|&index| turned(point(index), turn)) {
            low = [0, 1].map(|axis| low[axis].min(upright[axis]));
            high = [0, 1].map(|axis| high[axis].max(upright[axis]));
        }
        let extent = [0, 1].map(|axis| (high[axis] - low[axis]) * self.margin[axis]);
        let corner = turned([0, 1].map(|axis| (low[axis] + high[axis] - extent[axis]) / 2.0), -turn);
        let across = turned([extent[0] / self.size[0], 0.0], -turn);
        let down = turned([0.0, extent[1] / self.size[1]], -turn);
        let [x, y] = [0, 1].map(|axis| [across[axis], down[axis], 0.0, corner[axis]]);
        io.output(0)?.copy_from_slice([x, y, [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]].as_flattened());
        Ok(())
    }
}

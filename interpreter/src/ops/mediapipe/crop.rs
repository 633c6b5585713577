//! TransformTensorBilinear and TransformLandmarks, version 2. A 4x4 matrix takes a crop's points to the image's.

use crate::ops::prelude::*;
use crate::ops::signal::Settings;

fn check_matrix(node: &Prepare) -> Result<()> {
    let shape = &node.input_of(1, DataType::F32)?.shape;
    ensure!(shape.elements() == 16, "the matrix has shape {shape}, but must be 4 by 4");
    Ok(())
}

fn transformed(matrix: &[f32], [x, y]: [f32; 2]) -> [f32; 2] {
    [&matrix[..4], &matrix[4..]].map(|row| row[0] * x + row[1] * y + row[3])
}

pub(super) struct Landmarks {
    /// A third coordinate stays as it is.
    coordinates: usize,
}

impl Kernel for Landmarks {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let shape = &node.input_of(0, DataType::F32)?.shape;
        let [1, _, coordinates @ (2 | 3)] = shape[..] else {
            bail!("the landmarks have shape {shape}, but must have [1, N, 2] or [1, N, 3]");
        };
        check_matrix(node)?;
        node.set_output(0, DataType::F32, shape)?;
        Ok(Self { coordinates })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let matrix = io.input(1)?;
        let output = io.output::<f32>(0)?;
        output.copy_from_slice(io.input(0)?);
        for point in output.chunks_exact_mut(self.coordinates) {
            [point[0], point[1]] = transformed(matrix, [point[0], point[1]]);
        }
        Ok(())
    }
}

pub(super) struct Crop {
    /// Of the image.
    height: usize,
    width: usize,
    channels: usize,
    /// Of the crop.
    columns: usize,
}

impl Kernel for Crop {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let shape = &node.input_of(0, DataType::F32)?.shape;
        let [1, height, width, channels] = shape[..] else {
            bail!("the input of shape {shape} is not one image")
        };
        check_matrix(node)?;
        let settings = Settings::of(node)?;
        let columns = settings.count("output_width", 1)?;
        node.set_output(0, DataType::F32, &[1, settings.count("output_height", 1)?, columns, channels])?;
        Ok(Self { height, width, channels, columns })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { height, width, channels, columns } = *self;
        let image = io.input::<f32>(0)?;
        let matrix = io.input(1)?;
        let inside = |place: f32, len: usize| (0.0..=len as f32 - 1.0).contains(&place);
        let pixel = |y: usize, x: usize| {
            &image[(y.min(height - 1) * width + x.min(width - 1)) * channels..][..channels]
        };
        for (index, output) in io.output::<f32>(0)?.chunks_exact_mut(channels).enumerate() {
            // The matrix maps pixels' centres.
            let centre = [index % columns, index / columns].map(|place| place as f32 + 0.5);
            let [x, y] = transformed(matrix, centre).map(|place| place - 0.5);
            output.fill(0.0);
            if !inside(x, width) || !inside(y, height) {
                continue;
            }
            let neighbours =
                |place: f32| [(place as usize, 1.0 - place.fract()), (place as usize + 1, place.fract())];
            for (row, row_weight) in neighbours(y) {
                for (column, column_weight) in neighbours(x) {
                    let weight = row_weight * column_weight;
                    output.iter_mut().zip(pixel(row, column)).for_each(|(sum, value)| *sum += weight * value);
                }
            }
        }
        Ok(())
    }
}

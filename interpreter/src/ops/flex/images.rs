//! CropAndResize and ResizeBicubic, which give floats for an image of any type.

use flintlite_kernels::Number;
use flintlite_kernels::sample::{Image, Taps};

use super::node_def::NodeDef;
use crate::ops::prelude::*;
use crate::ops::reduction::ordered_number;

/// Input 0, and the size of each result.
struct Images {
    number: Number,
    shape: [usize; 4],
    height: usize,
    width: usize,
}

impl Images {
    /// There are `count` results, of the size in input `size`.
    fn new(node: &mut Prepare, count: usize, size: usize) -> Result<Self> {
        let input = node.input(0)?;
        let number = ordered_number(input.dtype).ok_or_else(|| node.unsupported_types())?;
        let shape = input.shape.dims("the image")?;
        ensure!(shape[1] > 0 && shape[2] > 0, "images of shape {} are empty", input.shape);
        let [height, width] = image_size_in(node, size)?;
        node.set_output(0, DataType::F32, &[count, height, width, shape[3]])?;
        node.reserve::<f32>(if number == Number::F32 { 0 } else { input.elements() });
        node.reserve_per_thread::<Taps>(width);
        Ok(Self { number, shape, height, width })
    }

    fn floats<'a>(&self, io: &mut Eval<'a>) -> Result<&'a [f32]> {
        if self.number == Number::F32 {
            return io.input(0);
        }
        let bytes = io.input_bytes(0)?;
        let number = self.number;
        let floats = io.scratch(io.input_info(0)?.elements())?;
        for (at, value) in floats.iter_mut().enumerate() {
            *value = if number.is_float() {
                number.float(bytes, at) as f32
            } else {
                number.integer(bytes, at) as f32
            };
        }
        Ok(floats)
    }

    /// `source` names each result's image, and `taps(result, axis, position)` where it is read.
    fn sample(
        &self,
        io: &mut Eval,
        background: f32,
        source: &(dyn Fn(usize) -> usize + Sync),
        taps: &(dyn Fn(usize, usize, usize) -> Taps + Sync),
    ) -> Result<()> {
        let all = self.floats(io)?;
        let [_, height, width, channels] = self.shape;
        let output = io.output::<f32>(0)?;
        let scratch = io.thread_scratch::<Taps>(self.width)?;
        let row = self.width * channels;
        io.cpu().split_with(output, row, 8 * row, scratch, |first, part, columns| {
            let columns = &mut columns[..self.width];
            for (index, to) in (first..).zip(part.chunks_exact_mut(row)) {
                let result = index / self.height;
                let y = index % self.height;
                if index == first || y == 0 {
                    columns.iter_mut().enumerate().for_each(|(x, column)| *column = taps(result, 1, x));
                }
                let values = &all[source(result) * height * width * channels..];
                Image { values, width, channels, background }.sample(&taps(result, 0, y), columns, to);
            }
        });
        Ok(())
    }
}

pub(super) struct CropAndResize {
    images: Images,
    taps: fn(f32, usize) -> Taps,
    background: f32,
}

impl Kernel for CropAndResize {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let attributes = NodeDef::parse(node.custom_options())?;
        let taps = match attributes.text("method").unwrap_or("bilinear") {
            "bilinear" => Taps::linear,
            "nearest" => Taps::nearest,
            other => bail!(Malformed, "the method {other:?} is neither bilinear nor nearest"),
        };
        let boxes = &node.input_of(1, DataType::F32)?.shape;
        let sources = &node.input_of(2, DataType::I32)?.shape;
        let [count] = sources.dims("the list of images")?;
        let fits = boxes[..] == [count, 4] || count == 0 && boxes.elements() == 0;
        ensure!(fits, "the boxes have shape {boxes}, but must have [{count}, 4]");
        let background = attributes.float("extrapolation_value").unwrap_or(0.0);
        Ok(Self { images: Images::new(node, count, 3)?, taps, background })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let boxes = io.input::<f32>(1)?;
        let sources = io.input::<i32>(2)?;
        let Images { shape, height, width, .. } = self.images;
        if let Some(source) = sources.iter().find(|&&source| !(0..shape[0] as i32).contains(&source)) {
            bail!("a box is in image {source}, but there are {}", shape[0]);
        }
        self.images.sample(io, self.background, &|result| sources[result] as usize, &|result, axis, at| {
            let start = boxes[4 * result + axis];
            let end = boxes[4 * result + 2 + axis];
            let len = shape[1 + axis];
            let steps = [height, width][axis] - 1;
            let last = (len - 1) as f32;
            let at = match steps {
                0 => 0.5 * (start + end) * last,
                _ => start * last + at as f32 * ((end - start) * last / steps as f32),
            };
            (self.taps)(at, len)
        })
    }
}

pub(super) struct Bicubic {
    images: Images,
    align_corners: bool,
    half_pixel: bool,
}

impl Kernel for Bicubic {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let attributes = NodeDef::parse(node.custom_options())?;
        let align_corners = attributes.flag("align_corners");
        let half_pixel = attributes.flag("half_pixel_centers");
        ensure!(!(align_corners && half_pixel), "it cannot both align corners and use half-pixel centres");
        let [batch, ..] = node.input(0)?.shape.dims::<4>("the image")?;
        Ok(Self { images: Images::new(node, batch, 1)?, align_corners, half_pixel })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Images { shape, height, width, .. } = self.images;
        self.images.sample(io, 0.0, &|result| result, &|_, axis, at| {
            let from = shape[1 + axis];
            let to = [height, width][axis];
            let ends = usize::from(self.align_corners && to > 1);
            let scale = (from - ends) as f32 / (to - ends) as f32;
            let centre = if self.half_pixel { 0.5 } else { 0.0 };
            Taps::cubic((at as f32 + centre) * scale - centre, from, self.half_pixel)
        })
    }
}

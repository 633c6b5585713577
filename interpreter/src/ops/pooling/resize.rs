//! RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR.

use flintlite_kernels::Number;
use flintlite_kernels::resize::{Alignment, Resize, Scale};

use super::image_number;
use crate::ops::prelude::*;

pub(super) enum Resizing {
    Unchanged,
    /// With the bytes of an element.
    Nearest(Resize, usize),
    Bilinear(Resize, Number),
}

impl Kernel for Resizing {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let (alignment, number) = if node.code() == Some(Builtin::ResizeBilinear) {
            let options::ResizeBilinear { align_corners: corners, half_pixel_centers: centers, .. } =
                node.options()?;
            ensure!(!(corners && centers), "align_corners and half_pixel_centers cannot both be set");
            (Alignment { corners, centers }, Some(image_number(node)?))
        } else {
            let options::ResizeNearestNeighbor { align_corners: corners, half_pixel_centers: centers } =
                node.options()?;
            (Alignment { corners, centers }, None)
        };
        let input = node.input(0)?;
        if input.dtype.bits() < 8 {
            return Err(node.unsupported_types());
        }
        let [batch, height, width, channels] = input.shape.dims("the input")?;
        ensure!(height > 0 && width > 0, "an image of shape {} has no pixels to resize", input.shape);
        let [new_height, new_width] = image_size_in(node, 1)?;
        node.set_output(0, input.dtype, &[batch, new_height, new_width, channels])?;

        if (new_height, new_width) == (height, width) && !(alignment.corners && alignment.centers) {
            node.view_of_input(0);
            return Ok(Self::Unchanged);
        }
        let y = Scale::new(height, new_height, alignment);
        let x = Scale::new(width, new_width, alignment);
        let resize = Resize { y, x, channels };
        let Some(number) = number else { return Ok(Self::Nearest(resize, input.dtype.bytes_for(1))) };
        node.reserve_per_thread::<f32>(resize.scratch());
        Ok(Self::Bilinear(resize, number))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        match *self {
            Self::Unchanged => _ = io.output_from_input(0)?,
            Self::Nearest(resize, width) => {
                resize.nearest(io.cpu(), width, io.input_bytes(0)?, io.output_bytes(0)?)
            }
            Self::Bilinear(resize, number) => {
                let scratch = io.thread_scratch(resize.scratch())?;
                resize.bilinear(io.cpu(), number, io.input_bytes(0)?, io.output_bytes(0)?, scratch);
            }
        }
        Ok(())
    }
}

//! Ops that give indices.

use flintlite_kernels::Number;
use flintlite_kernels::copy::for_each_nonzero;

use crate::ops::prelude::*;
use crate::ops::reduction::ordered_number;

/// WHERE: the coordinates of the elements that are not zero.
pub(super) struct Where(Number);

impl Kernel for Where {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        match (ordered_number(node.input(0)?.dtype), node.output(0)?.dtype) {
            (Some(number), DataType::I64) => Ok(Self(number)),
            _ => Err(node.unsupported_types()),
        }
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let shape = &io.input_info(0)?.shape;
        let values = io.input_bytes(0)?;
        let mut count = 0;
        let search =
            |visit: &mut dyn FnMut(usize)| for_each_nonzero(values, self.0.width(), self.0.is_float(), visit);
        search(&mut |_| count += 1);
        io.resize_output(0, &[count, shape.rank()])?;
        let mut rows = io.output::<i64>(0)?.chunks_exact_mut(shape.rank().max(1));
        search(&mut |mut position| {
            for (coordinate, len) in rows.next().unwrap_or_default().iter_mut().zip(shape.iter()).rev() {
                (*coordinate, position) = ((position % len) as i64, position / len);
            }
        });
        Ok(())
    }
}

/// BUCKETIZE: how many of the boundaries each element reaches.
pub(super) struct Bucketize {
    number: Number,
    boundaries: Vec<f32>,
}

impl Kernel for Bucketize {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let options::Bucketize { boundaries } = node.options()?;
        let number = ordered_number(input.dtype).ok_or_else(|| node.unsupported_types())?;
        if let Some([first, next]) = boundaries.array_windows().find(|[first, next]| first > next) {
            bail!("the boundaries must be sorted, but {next} follows {first}");
        }
        node.set_output(0, DataType::I32, &input.shape)?;
        Ok(Self { number, boundaries })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { number, boundaries } = &*self;
        let values = io.input_bytes(0)?;
        io.cpu().split(io.output::<i32>(0)?, 1, 16, |first, part| {
            for (at, bucket) in (first..).zip(part) {
                let value = match number.is_float() {
                    true => number.float(values, at),
                    false => f64::from(number.integer(values, at) as f32),
                };
                *bucket = boundaries.partition_point(|&edge| value >= edge.into() || value.is_nan()) as i32;
            }
        });
        Ok(())
    }
}

//! RANDOM_UNIFORM, RANDOM_STANDARD_NORMAL and MULTINOMIAL. Seeds give LiteRT's numbers.
//!
//! A shape that is no constant is read in eval, since preparing again would restart the stream.

use std::hash::{BuildHasher, RandomState};

use flintlite_kernels::signal::Philox;

use crate::ops::prelude::*;
use crate::ops::reduction::store_integer;

/// Without a seed, each stream differs. As in LiteRT, only a seed's low 32 bits count.
fn stream(node: &Prepare) -> Result<Philox> {
    let options::Random { seed, seed2 } = node.options()?;
    let [key, high] = match [seed as i32, seed2 as i32] {
        [0, 0] => [0, 1].map(|salt| RandomState::new().hash_one(salt)),
        seeds => seeds.map(|seed| seed as u64),
    };
    Ok(Philox { key, counter: u128::from(high) << 64 })
}

pub(super) struct Random {
    stream: Philox,
    fill: fn(&mut Philox, &mut [f32]),
}

impl Kernel for Random {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.input(0)?.shape.dims::<1>("the shape")?;
        if node.output(0)?.dtype != DataType::F32 {
            return Err(node.unsupported_types());
        }
        if let Some(lengths) = node.input(0)?.ints() {
            node.set_output_shape(0, &Shape::from_signed(&lengths.to_list()?)?)?;
        }
        let uniform = node.code() == Some(Builtin::RandomUniform);
        Ok(Self {
            stream: stream(node)?,
            fill: if uniform { Philox::fill_uniform } else { Philox::fill_normal },
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let shape = Shape::from_signed(&io.ints(0)?.to_list()?)?;
        io.resize_output(0, &shape)?;
        for part in io.output(0)?.chunks_mut(1 << 16) {
            (self.fill)(&mut self.stream, part);
            io.context.canceller.check()?;
        }
        Ok(())
    }
}

pub(super) struct Multinomial {
    stream: Philox,
    rows: usize,
    classes: usize,
}

impl Kernel for Multinomial {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let [rows, classes] = node.input_of(0, DataType::F32)?.shape.dims("the table of logits")?;
        ensure!(classes > 0, "there are no classes to draw from");
        if !matches!(node.output(0)?.dtype, DataType::I32 | DataType::I64) {
            return Err(node.unsupported_types());
        }
        if let Some(draws) = node.input(1)?.ints() {
            node.set_output_shape(0, &Shape::from_signed(&[rows as i64, draws.scalar()?])?)?;
        }
        node.reserve::<f64>(classes);
        Ok(Self { stream: stream(node)?, rows, classes })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let shape = Shape::from_signed(&[self.rows as i64, io.ints(1)?.scalar()?])?;
        io.resize_output(0, &shape)?;
        let mut stream = self.stream;
        let draws = shape[1];
        let width = io.output_info(0)?.dtype.bytes_for(1);
        // TensorFlow leaves this much of the stream to each call.
        let blocks = self.rows as u128 * draws.next_multiple_of(4) as u128 * 512;
        self.stream.counter = stream.counter.wrapping_add(blocks);
        let mut uniform = std::iter::repeat_with(|| stream.doubles()).flatten();
        let sums = io.scratch::<f64>(self.classes)?;
        let mut slots = io.output_bytes(0)?.chunks_exact_mut(width);
        for logits in io.input::<f32>(0)?.chunks_exact(self.classes) {
            let most = logits.iter().filter(|x| x.is_finite()).fold(f32::MIN, |most, &x| most.max(x));
            let mut total = 0.0;
            for (sum, &logit) in sums.iter_mut().zip(logits) {
                total += if logit.is_finite() { (f64::from(logit) - f64::from(most)).exp() } else { 0.0 };
                *sum = total;
            }
            for (slot, fraction) in slots.by_ref().take(draws).zip(&mut uniform) {
                let class = sums.partition_point(|&sum| sum <= fraction * total);
                store_integer(class as i64, slot);
                io.context.canceller.check()?;
            }
        }
        Ok(())
    }
}

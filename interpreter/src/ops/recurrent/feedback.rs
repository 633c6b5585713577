//! A gate's product with the last output, which runs once for each step.

use flintlite_kernels::Isa;
use flintlite_kernels::gemm::Input;
use flintlite_kernels::recurrent::small;

use super::parts::{Products, Reals, Rows, bytes_of};
use crate::ir::view;
use crate::memory::Buffer;
use crate::ops::layers::linear::{Bound, Linear};
use crate::ops::prelude::*;

pub(super) enum Recurrent {
    Matrix(Box<Linear>),
    /// Constant weights of this shape, packed as floats by the first eval.
    Small(Reals, [usize; 2], Option<Buffer>),
    Diagonal(Reals),
}

pub(super) enum BoundRecurrent<'a> {
    Matrix(Bound<'a>),
    Small(&'a [f32], [usize; 2]),
    Diagonal(&'a [f32]),
}

impl Recurrent {
    pub fn new(
        node: &mut Prepare,
        products: &mut Products,
        index: usize,
        units: usize,
        rows: Rows,
    ) -> Result<Self> {
        let weights = node.input(index)?;
        let floats = rows.stored.0 == Input::Floats;
        let shape = [units, rows.depth];
        if floats && weights.shape.rank() == 1 && rows.depth == units {
            return Reals::new(node, index, &[units]).map(Self::Diagonal);
        }
        let plain =
            weights.dtype == DataType::F32 || (weights.dtype == DataType::I8 && weights.quantized().is_ok());
        if floats
            && plain
            && weights.constant.is_some()
            && weights.elements() <= small::MOST_WEIGHTS
            && rows.count <= 2
        {
            return Ok(Self::Small(Reals::new(node, index, &shape)?, shape, None));
        }
        Ok(Self::Matrix(products.plan(node, rows, units, index, None)?.into()))
    }

    pub fn bind<'a, 'e: 'a>(&'a mut self, io: &mut Eval<'e>) -> Result<BoundRecurrent<'a>> {
        Ok(match self {
            Self::Matrix(weights) => BoundRecurrent::Matrix(weights.bind(io)?),
            Self::Small(_, shape, Some(packed)) => BoundRecurrent::Small(packed.values(), *shape),
            Self::Small(weights, shape, place) => {
                let mut packed =
                    Buffer::of::<f32>(small::packed_len(shape[0], shape[1]), &io.context.memory)?;
                small::pack(weights.read(io)?, shape[1], packed.values_mut());
                BoundRecurrent::Small(place.insert(packed).values(), *shape)
            }
            Self::Diagonal(weights) => BoundRecurrent::Diagonal(weights.read(io)?),
        })
    }
}

impl BoundRecurrent<'_> {
    pub fn run(&self, isa: Isa, last_output: &[u8], sums: &mut [f32], scratch: &mut [u32]) {
        match *self {
            Self::Matrix(ref weights) => weights.run(last_output, bytes_of(sums), scratch),
            Self::Small(packed, [units, depth]) => {
                for (row, sums) in view::<f32>(last_output).chunks(depth).zip(sums.chunks_mut(units)) {
                    small::multiply(isa, packed, row, sums);
                }
            }
            Self::Diagonal(weights) => {
                let pairs = view::<f32>(last_output).iter().zip(weights.iter().cycle());
                sums.iter_mut().zip(pairs).for_each(|(sum, (x, weight))| *sum = x * weight);
            }
        }
    }
}

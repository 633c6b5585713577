//! The weights of one gate of an LSTM, or all those of an RNN.

use flintlite_kernels::Isa;
use flintlite_kernels::gemm::Addend;
use flintlite_kernels::post::Clamp;
use flintlite_kernels::recurrent as kernels;

use super::feedback::{BoundRecurrent, Recurrent};
use super::inputs::{Clock, Places, intermediate, present};
use super::parts::{Products, Reals, Rows, bytes_of};
use crate::ops::layers::linear::Linear;
use crate::ops::prelude::*;

pub(super) struct Gate {
    weights: Linear,
    aux_weights: Option<Linear>,
    recurrent: Recurrent,
    peephole: Option<Reals>,
    /// The factors and offsets.
    norm: [Option<Reals>; 2],
    norm_limit: f32,
}

/// A [`Gate`] with its data.
pub(super) struct BoundGate<'a> {
    from_input: &'a [f32],
    sums: &'a mut [f32],
    recurrent: BoundRecurrent<'a>,
    peephole: &'a [f32],
    norm: [&'a [f32]; 2],
    norm_limit: f32,
}

impl Gate {
    pub fn new(
        node: &mut Prepare,
        products: &mut Products,
        all: &Places,
        index: usize,
        units: usize,
        fed_back: Rows,
    ) -> Result<Self> {
        let places = all.gates[index];
        let first = node.input(0)?;
        let sequence = |node: &Prepare, index: usize| {
            let tensor = node.input_of(index, first.dtype)?;
            let leading = &first.shape[..first.shape.rank() - 1];
            let Some(&[depth]) = tensor.shape.strip_prefix(leading) else {
                bail!("input {index} has shape {}, but must start as {} does", tensor.shape, first.shape);
            };
            Rows::new(node, tensor, fed_back.count.saturating_mul(fed_back.steps), depth, 1)
        };
        let mut norm = [Reals::optional(node, places.norm, units)?, None];
        let mut norm_limit = 0.0;
        if let Some(factors) = norm[0] {
            let mut offsets = Reals::new(node, places.bias, &[units])?;
            offsets.scale = factors.scale / 1024.0;
            norm[1] = Some(offsets);
            if first.dtype != DataType::F32 {
                norm_limit = intermediate(node, index)?.quantized()?.scale * f32::from(i16::MAX);
            }
        }
        let bias = norm[0].is_none().then_some(places.bias);
        let weights = products.plan(node, sequence(node, all.sequence)?, units, places.weights, bias)?;
        let aux_weights = match present(node, places.aux_weights) {
            true => Some(products.plan(
                node,
                sequence(node, all.aux_sequence)?,
                units,
                places.aux_weights,
                None,
            )?),
            false => None,
        };
        let recurrent = Recurrent::new(node, products, places.recurrent, units, fed_back)?;
        let batch_units = fed_back.count.saturating_mul(units);
        node.reserve::<f32>(batch_units.saturating_mul(fed_back.steps));
        node.reserve::<f32>(batch_units);
        Ok(Self {
            weights,
            aux_weights,
            recurrent,
            peephole: Reals::optional(node, places.peephole, units)?,
            norm,
            norm_limit,
        })
    }

    /// Multiplies the inputs of all steps.
    pub fn bind<'a, 'e: 'a>(
        &'a mut self,
        io: &mut Eval<'e>,
        places: &Places,
        clock: Clock,
        units: usize,
        scratch: &mut [u32],
    ) -> Result<BoundGate<'a>> {
        let from_input = io.scratch::<f32>(clock.rows() * units)?;
        let sequence = io.input_bytes(places.sequence)?;
        self.weights.run(io, sequence, bytes_of(from_input), scratch)?;
        if let Some(weights) = &mut self.aux_weights {
            let mut weights = weights.bind(io)?;
            weights.epilogue.addend = Some(Addend { values: None, width: units, clamp: Clamp::NONE });
            weights.run(io.input_bytes(places.aux_sequence)?, bytes_of(from_input), scratch);
        }
        let recurrent = self.recurrent.bind(io)?;
        let sums = io.scratch(clock.batch * units)?;
        let mut read = |list: Option<Reals>| list.map_or(Ok(&[][..]), |list| list.read(io));
        let peephole = read(self.peephole)?;
        let norm = [read(self.norm[0])?, read(self.norm[1])?];
        Ok(BoundGate { from_input, sums, recurrent, peephole, norm, norm_limit: self.norm_limit })
    }
}

impl BoundGate<'_> {
    pub fn feed_back(&mut self, isa: Isa, last_output: &[u8], scratch: &mut [u32]) {
        self.recurrent.run(isa, last_output, self.sums, scratch);
    }

    /// The operands of one member of the batch, whose input's products start at `start`.
    pub fn part(&mut self, start: usize, own: std::ops::Range<usize>) -> kernels::Gate<'_> {
        let Self { from_input, peephole, norm, norm_limit, .. } = *self;
        kernels::Gate {
            from_input: &from_input[start..][..own.len()],
            sums: &mut self.sums[own],
            peephole,
            norm,
            norm_limit,
        }
    }
}

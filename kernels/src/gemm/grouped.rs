//! A convolution whose groups have one channel each is a depthwise layer, with its filter transposed.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Epilogue, Input, Order, Output, Problem, WeightFormat};
use crate::copy::transpose_matrix;
use crate::depthwise::{self, Filter, Plan, Rescale, Weights};
use crate::parts::Part;
use crate::post::Requantize;
use crate::simd::MOST_LANES;
use crate::{Cpu, Isa, Number};

/// With more columns a group fills a vector of a tile.
const MOST_MULTIPLIER: usize = 7;
/// Up to here a depthwise layer's sums of bytes are exact.
const MOST_TAPS: usize = 256;

#[derive(Clone)]
pub(crate) struct Depthwise {
    plan: Plan,
    problem: Problem,
    kind: Weights,
    threads: usize,
}

impl Depthwise {
    pub fn new(isa: Isa, threads: usize, problem: &Problem) -> Option<Self> {
        let Problem { window, groups, columns, .. } = *problem;
        let multiplier = columns / groups;
        let fits = groups > 1 && groups == window.channels && problem.order == Order::ByColumn;
        if !(fits
            && (1..=MOST_MULTIPLIER).contains(&multiplier)
            && window.taps() <= MOST_TAPS
            && Part::GemmDepthwise.prefer())
        {
            return None;
        }
        let (number, kind) = match (problem.input, problem.format, problem.output) {
            (Input::Floats, WeightFormat::F32, Output::Floats(_)) => (Number::F32, Weights::F32),
            (Input::Bytes(input), WeightFormat::Bytes(weights), Output::Bytes(rule))
                if gives(rule, input.number) =>
            {
                match (input.number, weights.number) {
                    (Number::I8, _) if weights.is_symmetric() => (Number::I8, Weights::I8),
                    (Number::U8, Number::U8) => {
                        (Number::U8, Weights::U8 { zero_point: weights.zero_point as u8 })
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        let plan = Plan::new(isa, number, &window, multiplier).ok()?;
        Some(Self { plan, problem: *problem, kind, threads })
    }

    /// The words of the transposed filter, of its conversion, and of all threads' scratch.
    fn parts(&self) -> [usize; 3] {
        let filter = self.problem.window.taps().saturating_mul(self.problem.columns);
        let shared = [filter, self.plan.room(self.kind)]
            .map(|len| len.saturating_add(MOST_LANES - 1) / MOST_LANES * MOST_LANES);
        [shared[0], shared[1], self.plan.scratch(&self.problem.window).saturating_mul(self.threads)]
    }

    pub fn scratch_len(&self) -> usize {
        self.parts().into_iter().fold(0, usize::saturating_add)
    }

    /// The epilogue has no addend.
    pub fn run(
        &self,
        cpu: &Cpu,
        input: &[u8],
        weights: &[u8],
        epilogue: &Epilogue,
        output: &mut [u8],
        mut scratch: &mut [u32],
    ) {
        Part::GemmDepthwise.assert_built();
        let Problem { window, columns, format, .. } = self.problem;
        let [transposed, room, scratch] =
            self.parts().map(|len| scratch.split_off_mut(..len).expect("scratch"));
        let transposed = &mut cast_slice_mut(transposed)[..format.bytes_for(window.taps() * columns)];
        transpose_matrix(
            cpu.isa,
            format.bytes_for(1),
            [columns, window.taps()],
            (weights, window.taps()),
            (transposed, columns),
        );
        let (bias_type, last_step) = match (self.problem.input, self.problem.output) {
            (Input::Bytes(input), Output::Bytes(rule)) => {
                let rescale = Rescale { input_zero_point: input.zero_point, ratio: epilogue.factor, rule };
                (Number::I32, depthwise::Epilogue::Quantized(rescale))
            }
            (_, Output::Floats(clamp)) => (Number::F32, depthwise::Epilogue::Float(clamp, epilogue.curve)),
            _ => unreachable!("no such plan is made"),
        };
        let bias = (!epilogue.bias.is_empty()).then_some((bias_type, cast_slice(epilogue.bias)));
        let filter = Filter { kind: self.kind, weights: transposed, scales: epilogue.scales, bias };
        self.plan.pack(filter, last_step, cast_slice_mut(room));
        let layer = self.plan.layer(filter, last_step, cast_slice(room));
        if self.threads < cpu.threads() {
            layer.run_here(&window, input, output, cast_slice_mut(scratch));
        } else {
            layer.run(cpu, &window, input, output, cast_slice_mut(scratch));
        }
    }
}

/// Whether all that the rule gives fits the type.
fn gives(rule: Requantize, number: Number) -> bool {
    let [least, most] = [rule.clamp.low, rule.clamp.high].map(|steps| steps as i32 + rule.zero_point);
    number.limits().is_some_and(|(low, high)| low <= least && most <= high)
}

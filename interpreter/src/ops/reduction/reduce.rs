//! SUM, MEAN and the REDUCE ops: combine the elements along a set of axes.

use flintlite_kernels::reduce::{Fold, Reducer, Reduction};
use flintlite_kernels::{Number, Quantized};
use smallvec::{SmallVec, smallvec};

use super::numbers::{empty_result, ordered_number, quantized_of, reducer_for, store_integer};
use crate::ir::{view, view_mut};
use crate::ops::prelude::*;

pub(super) struct Reduce {
    reduction: Reduction,
    method: Method,
    start: SmallVec<[u8; 8]>,
}

struct Method {
    /// Turns the input into `f32` first.
    decode: Option<Quantized>,
    reducer: Reducer,
    finish: Finish,
}

/// From the reducer's results to the output.
enum Finish {
    Nothing,
    Convert { results: Quantized, output: Quantized },
    DivideFloats(usize),
    DivideIntegers(usize),
}

/// Whether each axis of the input is reduced.
fn reduced_axes(node: &Prepare) -> Result<SmallVec<[bool; 8]>> {
    let input = &node.input(0)?.shape;
    let mut reduced: SmallVec<_> = smallvec![false; input.rank()];
    // A scalar has no axes, and LiteRT lets it ignore any that are named.
    for axis in node.ints(1)?.iter().take_while(|_| !input.is_empty()) {
        reduced[input.axis(axis)?] = true;
    }
    Ok(reduced)
}

pub(super) fn shape(node: &Prepare) -> Result<Shape> {
    shape_without(node, &reduced_axes(node)?)
}

fn shape_without(node: &Prepare, reduced: &[bool]) -> Result<Shape> {
    let options::Reducer { keep_dims } = node.options()?;
    let axes = node.input(0)?.shape.iter().zip(reduced.iter().copied());
    Ok(axes
        .filter(|axis| keep_dims || !axis.1)
        .map(|(&length, gone)| if gone { 1 } else { length })
        .collect())
}

impl Kernel for Reduce {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let reduced = reduced_axes(node)?;
        let shape = shape_without(node, &reduced)?;
        node.set_output(0, input.dtype, &shape)?;

        let fold = match node.code() {
            Some(Builtin::Sum | Builtin::Mean) => Fold::Sum,
            Some(Builtin::ReduceProd) => Fold::Product,
            Some(Builtin::ReduceMax) => Fold::Max,
            Some(Builtin::ReduceMin) => Fold::Min,
            Some(Builtin::ReduceAny) => node.input_of(0, DataType::Bool).map(|_| Fold::Or)?,
            _ => node.input_of(0, DataType::Bool).map(|_| Fold::And)?,
        };
        let count = input.elements() / shape.elements().max(1);
        let method = Method::choose(node, fold, count)?.ok_or_else(|| node.unsupported_types())?;
        let reduction = Reduction::new(&input.shape, &reduced);
        let reducer = method.reducer;
        let start = if count == 0 { empty_result(fold, input.dtype, &reducer) } else { reducer.identity() };
        let mut start = SmallVec::from_slice(start);
        if fold == Fold::Sum && is_quantized(input) {
            // The sums start below zero by the zero points that they will gather.
            store_integer(
                i64::from(input.quantized()?.zero_point).wrapping_mul(count as i64).wrapping_neg(),
                &mut start,
            );
        }
        if method.decode.is_some() {
            node.reserve::<f32>(input.elements());
        }
        node.reserve::<u8>(reduction.partials().saturating_mul(start.len()));
        if !matches!(method.finish, Finish::Nothing) {
            node.reserve::<u8>(shape.elements().saturating_mul(start.len()));
        }
        Ok(Self { reduction, method, start })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Method { decode, reducer, finish } = &self.method;
        let cpu = io.cpu();
        let width = self.start.len();
        let mut input = io.input_bytes(0)?;
        let output = io.output_bytes(0)?;
        if let Some(quantized) = decode {
            let values = io.scratch(io.input_info(0)?.elements())?;
            quantized.decode(cpu.isa, input, values);
            input = bytemuck::cast_slice(values);
        }
        let partials = io.scratch(self.reduction.partials() * width)?;
        if let Finish::Nothing = finish {
            self.reduction.run(cpu, *reducer, &self.start, input, partials, output);
            return Ok(());
        }
        let count = io.output_info(0)?.elements();
        let totals = io.scratch(count * width)?;
        self.reduction.run(cpu, *reducer, &self.start, input, partials, totals);
        match *finish {
            Finish::Nothing => {}
            Finish::Convert { results, output: quantized } => {
                results.convert(cpu.isa, totals, quantized, output)
            }
            Finish::DivideFloats(divisor) => {
                let pairs = view_mut::<f64>(output).iter_mut().zip(view::<f64>(totals));
                pairs.for_each(|(mean, total)| *mean = total / divisor as f64);
            }
            Finish::DivideIntegers(divisor) => {
                for (index, mean) in output.chunks_exact_mut(output.len() / count).enumerate() {
                    store_integer(reducer.gives().integer(totals, index) / divisor.max(1) as i64, mean);
                }
            }
        }
        Ok(())
    }
}

fn is_quantized(tensor: &TensorInfo) -> bool {
    matches!(tensor.dtype, DataType::I8 | DataType::U8 | DataType::I16) && tensor.quantization().is_some()
}

impl Method {
    /// `count` elements go into each result.
    fn choose(node: &Prepare, fold: Fold, count: usize) -> Result<Option<Self>> {
        let input = node.input(0)?;
        let output = node.output(0)?;
        let Some(number) = ordered_number(input.dtype) else { return Ok(None) };
        let is_mean = node.code() == Some(Builtin::Mean);
        let is_quantized = is_quantized(input);
        let share = if is_mean { (count as f64).recip() } else { 1.0 };

        let (decode, reducer, finish) = if is_quantized && fold == Fold::Sum {
            let from = quantized_of(node, input)?;
            let to = quantized_of(node, output)?;
            let Some(reducer) = kernel_for_types(Reducer::wide_sum(number, count))? else { return Ok(None) };
            let scale = (f64::from(from.scale) / f64::from(to.scale) * share).min(1e30) as f32;
            let results = Quantized { number: reducer.gives(), scale, zero_point: 0 };
            (None, Some(reducer), Finish::Convert { results, output: Quantized { scale: 1.0, ..to } })
        } else if number == Number::F16 && fold == Fold::Sum {
            let results = Quantized { scale: share as f32, ..Quantized::plain(Number::F32) };
            (
                None,
                kernel_for_types(Reducer::wide_sum(number, count))?,
                Finish::Convert { results, output: quantized_of(node, output)? },
            )
        } else if matches!(number, Number::F16 | Number::Bf16)
            || is_mean && number == Number::F32
            || is_quantized
                && (fold == Fold::Product
                    || output.has_scale() && input.quantized()? != output.quantized().or(input.quantized())?)
        {
            let results = Quantized { scale: share as f32, ..Quantized::plain(Number::F32) };
            let decode = Some(quantized_of(node, input)?).filter(|_| number != Number::F32);
            (
                decode,
                kernel_for_types(Reducer::new(fold, Number::F32))?,
                Finish::Convert { results, output: quantized_of(node, output)? },
            )
        } else if !is_mean {
            (None, reducer_for(fold, input.dtype)?, Finish::Nothing)
        } else if number == Number::F64 {
            (None, kernel_for_types(Reducer::new(fold, number))?, Finish::DivideFloats(count))
        } else {
            let reducer =
                kernel_for_types(Reducer::wide_sum(number, count))?.filter(|_| input.dtype != DataType::Bool);
            (None, reducer, Finish::DivideIntegers(count))
        };
        Ok(reducer.map(|reducer| Self { decode, reducer, finish }))
    }
}

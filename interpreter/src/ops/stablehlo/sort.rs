//! STABLEHLO_SORT: orders tensors along an axis by a comparator subgraph. It is always stable.

use flintlite_kernels::Number;
use flintlite_kernels::copy::pick;
use flintlite_kernels::reduce::{Extent, Ranked, sort_ranked};

use super::axes::{check_input_count, operand_types};
use super::body::Body;
use crate::ir::{Binary, Function};
use crate::ops::prelude::*;
use crate::ops::reduction::ordered_number;

pub(super) struct Sort {
    extent: Extent,
    method: Method,
}

enum Method {
    Keys(Keys),
    Network(Box<Network>),
}

/// A comparator that is one strict comparison of one operand.
#[derive(Clone, Copy)]
struct Keys {
    operand: usize,
    number: Number,
    total_order: bool,
    descending: bool,
}

/// Any comparator, in Batcher's merge exchange. The pairs of one round are independent, so they
/// share the body's lanes; and whatever the comparator says, the result is a permutation.
struct Network {
    body: Body,
    /// For each lane: the two places in the order, and the earlier and later element that they hold.
    places: Vec<[usize; 2]>,
    earlier: Vec<usize>,
    later: Vec<usize>,
}

impl Kernel for Sort {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options: options::StablehloSort = node.options()?;
        check_input_count(node, node.output_count())?;
        let shape = &node.input(0)?.shape;
        let types = operand_types(node, node.output_count())?;
        let extent = Extent::around(shape, shape.axis(options.dimension)?);
        let pairs: Vec<_> = types.iter().flat_map(|&dtype| [dtype; 2]).collect();
        let body = Body::new(node, options.comparator, &pairs, &[DataType::Bool])?;
        for (index, &dtype) in types.iter().enumerate() {
            node.set_output(index, dtype, shape)?;
        }
        node.reserve::<usize>(shape.elements());
        if let Some(keys) = Keys::of(&body) {
            node.reserve::<Ranked>(extent.len);
            node.describe("keys", 0);
            return Ok(Self { extent, method: Method::Keys(keys) });
        }
        node.describe("network", 0);
        let body = body.widened(node, shape.elements() / 2);
        let earlier = Vec::with_capacity(body.lanes);
        let later = Vec::with_capacity(body.lanes);
        let network = Network { places: Vec::with_capacity(body.lanes), earlier, later, body };
        Ok(Self { extent, method: Method::Network(Box::new(network)) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        // The element that each place of the result takes.
        let order = io.scratch(io.input_info(0)?.elements())?;
        match &mut self.method {
            Method::Keys(keys) => keys.sort(io, self.extent, order)?,
            Method::Network(network) => network.sort(io, self.extent, order)?,
        }
        for index in 0..io.output_count() {
            let width = io.input_info(index)?.dtype.bytes_for(1);
            pick(io.input_bytes(index)?, order, width, io.output_bytes(index)?);
        }
        Ok(())
    }
}

/// The first element of each line.
fn line_starts(Extent { outer, len, inner }: Extent) -> impl Iterator<Item = usize> {
    (0..outer * inner).map(move |line| line / inner * len * inner + line % inner)
}

impl Keys {
    fn of(body: &Body) -> Option<Self> {
        let graph = body.graph();
        let (node, function) = body.last_op(0)?;
        let (Function::Binary(comparison @ (Binary::Less | Binary::Greater), _)
        | Function::TotalOrder(comparison @ (Binary::Less | Binary::Greater))) = function
        else {
            return None;
        };
        let [left, right] =
            [0, 1].map(|side| graph.inputs.iter().position(|&id| Some(id) == node.input(side)));
        let left = left?;
        let right = right?;
        let a = &graph.tensors[graph.inputs[left]];
        let b = &graph.tensors[graph.inputs[right]];
        // Arguments `2 * i` and `2 * i + 1` are the two elements of operand `i`.
        let one_operand = left / 2 == right / 2 && left != right;
        (one_operand && a.quantization == b.quantization).then_some(Self {
            operand: left / 2,
            number: ordered_number(a.dtype)?,
            total_order: matches!(function, Function::TotalOrder(_)),
            descending: (comparison == Binary::Greater) == (left < right),
        })
    }

    fn sort(self, io: &mut Eval, extent: Extent, order: &mut [usize]) -> Result<()> {
        let values = io.input_bytes(self.operand)?;
        let entries = io.scratch::<Ranked>(extent.len)?;
        for start in line_starts(extent) {
            let places = (start..).step_by(extent.inner);
            for (entry, at) in entries.iter_mut().zip(places.clone()) {
                let key = if self.total_order {
                    self.number.total_key(values, at)
                } else {
                    self.number.key(values, at)
                };
                *entry = [if self.descending { !key } else { key }, at as u64];
            }
            sort_ranked(entries);
            entries.iter().zip(places).for_each(|(entry, at)| order[at] = entry[1] as usize);
        }
        Ok(())
    }
}

impl Network {
    /// Algorithm 5.2.2M of Knuth's The Art of Computer Programming.
    fn sort(&mut self, io: &mut Eval, extent: Extent, order: &mut [usize]) -> Result<()> {
        order.iter_mut().enumerate().for_each(|(at, element)| *element = at);
        self.places.clear();
        let levels = extent.len.next_power_of_two().ilog2();
        for low in (0..levels).rev() {
            let bit = 1 << low;
            self.round(io, extent, order, bit, |at| at & bit == 0)?;
            for high in (low + 1..levels).rev() {
                self.round(io, extent, order, (1 << high) - bit, |at| at & bit != 0)?;
            }
        }
        Ok(())
    }

    /// Orders each chosen place with the one `distance` after it.
    fn round(
        &mut self,
        io: &mut Eval,
        extent: Extent,
        order: &mut [usize],
        distance: usize,
        chosen: impl Fn(usize) -> bool,
    ) -> Result<()> {
        for start in line_starts(extent) {
            for at in (0..extent.len - distance).filter(|&at| chosen(at)) {
                self.places.push([at, at + distance].map(|at| start + at * extent.inner));
                if self.places.len() == self.body.lanes {
                    self.exchange(io, order)?;
                }
            }
        }
        if self.places.is_empty() { Ok(()) } else { self.exchange(io, order) }
    }

    /// The later element goes first only if the comparator says so, which keeps ties in order.
    fn exchange(&mut self, io: &mut Eval, order: &mut [usize]) -> Result<()> {
        let Self { body, places, earlier, later } = self;
        earlier.clear();
        later.clear();
        for &[a, b] in &*places {
            earlier.push(order[a].min(order[b]));
            later.push(order[a].max(order[b]));
        }
        for index in 0..2 * io.output_count() {
            let elements = if index % 2 == 0 { &*later } else { &*earlier };
            let width = body.width(index);
            pick(
                io.input_bytes(index / 2)?,
                elements,
                width,
                body.argument(io.context, index, places.len())?,
            );
        }
        body.run(io.context, places.len())?;
        for (lane, ([a, b], &swap)) in places.drain(..).zip(body.result(0)).enumerate() {
            let first = earlier[lane];
            let second = later[lane];
            (order[a], order[b]) = if swap == 0 { (first, second) } else { (second, first) };
        }
        Ok(())
    }
}

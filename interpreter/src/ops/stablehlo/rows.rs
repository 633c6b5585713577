//! An elementwise body as a list of the engine's row kernels, over one small buffer.

use flintlite_kernels::elementwise::Row;
use flintlite_kernels::{Isa, Number};

use crate::ir::{Binary, Function, Graph, Node, TensorId};
use crate::memory::{ALIGNMENT, Buffer, Quota};
use crate::ops::elementwise::compare_keys;
use crate::ops::prelude::*;
use crate::ops::reduction::ordered_number;

/// Longer bodies run on scalars, which bounds the buffer.
const MOST_NODES: usize = 1024;

pub(super) struct Rows {
    instructions: Vec<Instruction>,
    /// By tensor. An instruction's output lies after its inputs.
    registers: Vec<Option<Register>>,
    lanes: usize,
    /// The bytes that the registers take.
    len: usize,
    buffer: Buffer,
}

/// The lanes of one value.
#[derive(Clone, Copy)]
struct Register {
    start: usize,
    width: usize,
    /// Its place among the body's arguments, or `usize::MAX`.
    argument: usize,
}

struct Instruction {
    operation: Operation,
    inputs: Vec<Register>,
    output: Register,
}

enum Operation {
    Row(Row),
    TotalKeys(Number),
}

impl Rows {
    /// `None` unless every node has a row kernel. The graph must have been planned on scalars.
    pub fn new(graph: &Graph, lanes: usize, memory: &Quota) -> Option<Self> {
        if graph.nodes.len() > MOST_NODES {
            return None;
        }
        let instructions = Vec::new();
        let registers = vec![None; graph.tensors.len()];
        let mut rows = Self { instructions, registers, lanes, len: 0, buffer: Buffer::default() };
        for (argument, &id) in graph.inputs.iter().enumerate() {
            rows.registers[id] = Some(Register { argument, ..rows.register(graph, id)? });
        }
        let mut nodes = &graph.nodes[..];
        while let [node, rest @ ..] = nodes {
            nodes = match rest {
                [sum, rest @ ..] if rows.compile_mul_add(graph, node, sum).is_some() => rest,
                _ => rows.compile(graph, node).map(|()| rest)?,
            };
        }
        for &id in &graph.outputs {
            rows.register(graph, id)?;
        }
        rows.buffer = Buffer::new(rows.len, memory).ok()?;
        for (id, tensor) in graph.tensors.iter().enumerate() {
            if let (Some(constant), Some(Register { width, .. })) = (&tensor.constant, rows.registers[id]) {
                let value = constant.bytes().get(..width)?;
                rows.bytes_mut(id).chunks_exact_mut(width).for_each(|lane| lane.copy_from_slice(value));
            }
        }
        Some(rows)
    }

    fn allocate(&mut self, width: usize) -> Register {
        let start = self.len;
        self.len = start.saturating_add((self.lanes * width).next_multiple_of(ALIGNMENT));
        Register { start, width, argument: usize::MAX }
    }

    /// A scalar's register, made when it is first asked for.
    fn register(&mut self, graph: &Graph, id: TensorId) -> Option<Register> {
        let TensorInfo { dtype, shape, is_variable, .. } = &graph.tensors[id];
        if self.registers[id].is_none() && shape.is_empty() && !is_variable && dtype.bits() >= 8 {
            self.registers[id] = Some(self.allocate(dtype.bytes_for(1)));
        }
        self.registers[id]
    }

    fn compile(&mut self, graph: &Graph, node: &Node) -> Option<()> {
        use Binary::{Div, FloorDiv, FloorMod, Pow, Rem};
        let id = *node.outputs.first()?;
        let operands: Vec<_> = node.reads().map(|id| &graph.tensors[id]).collect();
        let function = node.function()?;
        let dtype = operands.first()?.dtype;
        // These refuse some integers, which only their own kernels check.
        let can_fail = matches!(function, Function::Binary(Div | FloorDiv | FloorMod | Pow | Rem, _))
            && Ints::new(dtype, &[]).is_ok();
        let mut inputs: Vec<_> = node.reads().map(|id| self.register(graph, id)).collect::<Option<_>>()?;
        if can_fail || self.registers[id].is_some() {
            return None;
        }
        let row = if let Function::TotalOrder(comparison) = function {
            let number = ordered_number(dtype)?;
            for input in &mut inputs {
                let inputs = vec![*input];
                let output = self.allocate(size_of::<i64>());
                self.instructions.push(Instruction {
                    operation: Operation::TotalKeys(number),
                    inputs,
                    output,
                });
                *input = output;
            }
            compare_keys(comparison)?
        } else {
            function.row(&operands, &graph.tensors[id]).ok()??
        };
        let operation = Operation::Row(row);
        let output = self.register(graph, id)?;
        self.instructions.push(Instruction { operation, inputs, output });
        Some(())
    }

    /// Makes one instruction of a float product and the sum that alone reads it.
    fn compile_mul_add(&mut self, graph: &Graph, product: &Node, sum: &Node) -> Option<()> {
        let (&[id], &[result]) = (&product.outputs[..], &sum.outputs[..]) else { return None };
        let Function::Binary(Binary::Add, clamp) = sum.function()? else { return None };
        let uses = graph.nodes.iter().flat_map(|node| node.reads()).chain(graph.outputs.iter().copied());
        let fits = graph.tensors[id].dtype == DataType::F32
            && product.function() == Some(Binary::Mul.into())
            && sum.reads().any(|read| read == id)
            && uses.filter(|&read| read == id).count() == 1;
        if !fits {
            return None;
        }
        let operands = product.reads().chain(sum.reads().filter(|&read| read != id));
        let inputs = operands.map(|id| self.register(graph, id)).collect::<Option<_>>()?;
        if self.registers[result].is_some() {
            return None;
        }
        let output = self.register(graph, result)?;
        self.instructions.push(Instruction {
            operation: Operation::Row(Row::mul_add(clamp)),
            inputs,
            output,
        });
        Some(())
    }

    fn span(&self, id: TensorId) -> std::ops::Range<usize> {
        self.registers[id].map_or(0..0, |Register { start, width, .. }| start..start + self.lanes * width)
    }

    /// The lanes of an argument or a result.
    pub fn bytes(&self, id: TensorId) -> &[u8] {
        &self.buffer.values()[self.span(id)]
    }

    pub fn bytes_mut(&mut self, id: TensorId) -> &mut [u8] {
        let span = self.span(id);
        &mut self.buffer.values_mut()[span]
    }

    /// Whether the last instruction gives this tensor.
    pub fn ends_with(&self, id: TensorId) -> bool {
        self.instructions.last().is_some_and(|last| last.output.start == self.span(id).start)
    }

    /// Computes `count` lanes. To save copies, `given` stands in for the arguments, and `last` for the
    /// last instruction's output.
    pub fn run(&mut self, isa: Isa, count: usize, given: &[&[u8]], mut last: Option<&mut [u8]>) {
        let buffer: &mut [u8] = self.buffer.values_mut();
        for (number, Instruction { operation, inputs, output }) in self.instructions.iter().enumerate() {
            let (earlier, own) = buffer.split_at_mut(output.start);
            let mut operands = [None; 3];
            for (operand, &Register { start, width, argument }) in operands.iter_mut().zip(inputs) {
                *operand =
                    Some(&given.get(argument).map_or(&earlier[start..], |bytes| bytes)[..count * width]);
            }
            let out = last.take_if(|_| number + 1 == self.instructions.len()).unwrap_or(own);
            let out = &mut out[..count * output.width];
            match operation {
                Operation::Row(row) => row.run(isa, &operands[..inputs.len()], out),
                Operation::TotalKeys(number) => number.total_keys(operands[0].unwrap_or_default(), out),
            }
        }
    }
}

//! A subgraph over scalars, run on many sets of arguments at once.

use std::sync::Arc;

use flintlite_kernels::Isa;
use flintlite_kernels::copy::{Strided, View};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::reduce::Fold;

use super::rows::Rows;
use crate::ir::{Binary, Function, Graph, Node, Operation};
use crate::memory::Role;
use crate::op::{Context, Subgraph};
use crate::ops::control::{bounded, charge_planning};
use crate::ops::prelude::*;

/// Enough lanes to hide the cost of calling each op, and few enough to stay in the nearest cache.
const MOST_LANES: usize = 1024;
/// Each result searches the nodes anew, so longer bodies get no shortcut.
const MOST_SEARCHED: usize = 64;

/// Each argument and result is a row with one element for each lane. Write the arguments, then
/// [`run`](Self::run).
pub(super) struct Body {
    /// Checks the subgraph, and runs it on one lane where there are no `rows`.
    program: Box<dyn Subgraph>,
    rows: Option<Rows>,
    pub lanes: usize,
}

/// What a body does for one result, where that needs no program.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shortcut {
    Fold(Fold),
    /// It gives its second argument.
    Replace,
}

/// Fills its third argument from the first two.
pub(super) trait Combine: FnMut(&[u8], &[u8], &mut [u8]) {}

impl<F: FnMut(&[u8], &[u8], &mut [u8])> Combine for F {}

impl Body {
    /// One lane of a subgraph that must take and give scalars of these types.
    pub fn new(node: &Prepare, subgraph: i32, takes: &[DataType], gives: &[DataType]) -> Result<Self> {
        Self::checked(node.subgraph(subgraph, Role::Callee)?, node.context, takes, gives)
    }

    /// A body that combines two of each type into one: the first arguments, then the second ones.
    pub fn combining(node: &Prepare, subgraph: i32, types: &[DataType]) -> Result<Self> {
        Self::new(node, subgraph, &types.repeat(2), types)
    }

    /// A body of one function of two arguments.
    pub fn of_function(node: &Prepare, function: Function, dtype: DataType) -> Result<Self> {
        let operation = Operation::Map { function, origin: OpKey::MAP };
        let graph = Graph {
            tensors: vec![TensorInfo::new(dtype, &[]); 3],
            nodes: vec![Node::new(operation, &[0, 1], &[2]).into()],
            inputs: vec![0, 1],
            outputs: vec![2],
            ..Graph::default()
        };
        let program = node.own_subgraph(graph)?;
        Self::checked(program, node.context, &[dtype; 2], &[dtype]).map_err(|_| node.unsupported_types())
    }

    fn checked(
        mut program: Box<dyn Subgraph>,
        context: &Context,
        takes: &[DataType],
        gives: &[DataType],
    ) -> Result<Self> {
        let graph = Arc::clone(program.graph());
        check_scalars("argument", &graph.inputs, &*program, takes)?;
        let mut bound = vec![false; graph.tensors.len()];
        for (index, &id) in graph.inputs.iter().enumerate() {
            let free = !std::mem::replace(&mut bound[id], true) && graph.tensors[id].constant.is_none();
            ensure!(free, Malformed, "argument {index} of the body already has a value");
        }
        bounded(context, || charge_planning(&graph, context).and_then(|()| program.plan(context)))?;
        check_scalars("result", &graph.outputs, &*program, gives)?;
        Ok(Self { program, rows: None, lanes: 1 })
    }

    /// The same body with up to `wanted` lanes, if its ops allow.
    pub fn widened(self, node: &Prepare, wanted: usize) -> Self {
        let lanes = wanted.clamp(1, MOST_LANES);
        let rows = Rows::new(self.graph(), lanes, &node.context.memory);
        Self { lanes: if rows.is_some() { lanes } else { 1 }, rows, ..self }
    }

    pub fn graph(&self) -> &Graph {
        self.program.graph()
    }

    /// The op that gives a result, and its function, if the whole body is elementwise.
    pub fn last_op(&self, result: usize) -> Option<(&Node, Function)> {
        let graph = self.graph();
        if graph.nodes.len() > MOST_SEARCHED || graph.nodes.iter().any(|node| node.function().is_none()) {
            return None;
        }
        let node = graph.nodes.iter().find(|node| node.outputs[0] == graph.outputs[result])?;
        Some((node, node.function()?))
    }

    /// For a body made by [`Body::combining`].
    pub fn shortcut(&self, result: usize) -> Option<Shortcut> {
        let graph = self.graph();
        let a = graph.inputs[result];
        let b = graph.inputs[graph.outputs.len() + result];
        if graph.nodes.is_empty() && graph.outputs[result] == b {
            return Some(Shortcut::Replace);
        }
        let (node, function) = self.last_op(result)?;
        let pairs = node.reads().eq([a, b]) || node.reads().eq([b, a]);
        let exact = [a, b, node.outputs[0]].iter().all(|&id| graph.tensors[id].quantization().is_none());
        fold_of(function).filter(|_| pairs && exact).map(Shortcut::Fold)
    }

    /// The bytes of one element of an argument.
    pub fn width(&self, index: usize) -> usize {
        self.program.input(index).dtype.bytes_for(1)
    }

    /// The first `count` lanes of an argument.
    pub fn argument(&mut self, context: &Context, index: usize, count: usize) -> Result<&mut [u8]> {
        let id = self.graph().inputs[index];
        let width = self.width(index);
        let lanes = match &mut self.rows {
            Some(rows) => rows.bytes_mut(id),
            None => self.program.allocate(context)?.bytes_mut(id)?,
        };
        Ok(&mut lanes[..count * width])
    }

    /// Fills an argument's first lanes with the elements of a view.
    pub fn load(&mut self, context: &Context, index: usize, from: &[u8], view: &View) -> Result<()> {
        let shape = view.lengths().collect::<Shape>();
        let width = self.width(index);
        let lanes = self.argument(context, index, shape.elements())?;
        Strided::new(view, &View::dense(&shape), width).run(&context.cpu, from, lanes);
        Ok(())
    }

    /// Computes the first `count` lanes, at least one.
    pub fn run(&mut self, context: &Context, count: usize) -> Result<()> {
        let Some(rows) = &mut self.rows else { return self.program.run(context) };
        rows.run(context.cpu.isa, count, &[], None);
        context.canceller.check()
    }

    /// For a body that computes one result from two arguments, a way to run it where they lie:
    /// `combine(left, right, out)` takes up to a lane count of elements.
    pub fn direct(&mut self, isa: Isa) -> Option<impl Combine> {
        let (&[_, _], &[result]) = (&self.graph().inputs[..], &self.graph().outputs[..]) else { return None };
        let width = self.width(0);
        let rows = self.rows.as_mut().filter(|rows| rows.ends_with(result))?;
        Some(move |left: &[u8], right: &[u8], out: &mut [u8]| {
            rows.run(isa, out.len() / width, &[left, right], Some(out));
        })
    }

    pub fn result(&self, index: usize) -> &[u8] {
        let id = self.graph().outputs[index];
        self.rows.as_ref().map_or_else(|| self.program.bytes(id), |rows| rows.bytes(id))
    }

    /// Copies a result's first lanes to the elements of a view.
    pub fn store(&self, context: &Context, index: usize, to: &mut [u8], view: &View) {
        let lanes: Shape = view.lengths().collect();
        let width = self.program.output(index).dtype.bytes_for(1);
        Strided::new(&View::dense(&lanes), view, width).run(&context.cpu, self.result(index), to);
    }
}

fn check_scalars(role: &str, ids: &[usize], program: &dyn Subgraph, types: &[DataType]) -> Result<()> {
    ensure!(ids.len() == types.len(), Malformed, "the body has {} {role}s, not {}", ids.len(), types.len());
    for (index, (&id, &wanted)) in ids.iter().zip(types).enumerate() {
        let TensorInfo { dtype, shape, dynamic, .. } = program.tensor(id);
        ensure!(*dtype == wanted, "{role} {index} of the body has type {dtype}, but must be {wanted}");
        ensure!(shape.is_empty(), "{role} {index} of the body has shape {shape}, but must be a scalar");
        ensure!(!dynamic, "{role} {index} of the body has no fixed shape, but must be a scalar");
    }
    Ok(())
}

fn fold_of(function: Function) -> Option<Fold> {
    let Function::Binary(function, Clamp::NONE) = function else { return None };
    Some(match function {
        Binary::Add => Fold::Sum,
        Binary::Mul => Fold::Product,
        Binary::Max => Fold::Max,
        Binary::Min => Fold::Min,
        Binary::And => Fold::And,
        Binary::Or => Fold::Or,
        _ => return None,
    })
}

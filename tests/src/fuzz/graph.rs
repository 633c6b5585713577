//! Builds graphs that are nearly valid: seeds joined to one another, and then edited.

use flintlite::inspect;
use flintlite_schema::{Builtin, DataType, Model, OpCode, Operator, Quantization, Subgraph, Tensor};

use super::seeds::{stow_inputs, stowed_input};
use super::{Choices, edits};

/// A model, and whether its results must be alike with and without rewrites.
pub fn generate(seeds: &[Model], choices: &mut Choices) -> (Model, bool) {
    let mut model = with_inputs(choices.pick(seeds));
    let joins = *choices.pick(&[0, 0, 0, 1, 1, 2, 4]);
    for _ in 0..joins {
        let graph = &mut model.subgraphs[0];
        match choices.below(8) {
            0 => add_any_op(graph, choices),
            1 => hide_a_shape(graph, choices),
            _ => {
                // The first of a few seeds that can take one of the graph's results.
                let takes = |seed: &&Model| {
                    let main = &seed.subgraphs[0];
                    let fits = |&input: &usize| {
                        graph.outputs.iter().any(|&id| graph.tensors[id].dtype == main.tensors[input].dtype)
                    };
                    seed.subgraphs.len() == 1 && main.inputs.first().is_some_and(fits)
                };
                if let Some(seed) = (0..6).map(|_| choices.pick(seeds)).find(takes) {
                    append(graph, &with_inputs(seed).subgraphs[0], choices);
                }
            }
        }
    }
    let mut ordinary = true;
    for _ in 0..*choices.pick(if joins == 0 { &[1, 1, 2, 4] } else { &[0, 0, 1, 2] }) {
        let index = if choices.one_in(2) { choices.below(model.subgraphs.len()) } else { 0 };
        ordinary &= edits::apply_one(&mut model.subgraphs[index], choices);
    }
    stow_inputs(&mut model);
    let draws = |operator: &Operator| {
        ["RANDOM", "MULTINOMIAL"].iter().any(|name| operator.code.to_string().starts_with(name))
    };
    let repeatable = !model.subgraphs.iter().flat_map(|graph| &graph.operators).any(draws);
    (model, ordinary && repeatable)
}

/// A seed whose inputs hold their values, as constants do.
fn with_inputs(seed: &Model) -> Model {
    let mut model = Model { subgraphs: seed.subgraphs.clone(), ..Model::default() };
    for &id in &seed.subgraphs[0].inputs {
        model.subgraphs[0].tensors[id].data = stowed_input(seed, id).cloned();
    }
    model
}

pub(super) fn any_code(choices: &mut Choices) -> OpCode {
    static OPS: std::sync::LazyLock<Vec<OpCode>> = std::sync::LazyLock::new(|| {
        let builtin = |name| (0..256).filter_map(Builtin::from_code).find(|code| code.name() == name);
        inspect::operators().iter().map(|op| builtin(op.name).map_or(op.name.into(), OpCode::from)).collect()
    });
    choices.pick(&OPS).clone()
}

fn add_any_op(graph: &mut Subgraph, choices: &mut Choices) {
    let Some(result) = graph.outputs.pop() else { return };
    let others = (0..choices.below(4)).map(|_| choices.below(graph.tensors.len()));
    let inputs = Vec::from_iter([result].into_iter().chain(others));
    let like = graph.tensors[result].clone();
    let output = graph.apply(any_code(choices), &inputs, (), &like);
    graph.outputs.push(output);
}

/// Passes an input through a RESHAPE whose shape is known only while running.
fn hide_a_shape(graph: &mut Subgraph, choices: &mut Choices) {
    let Some(&mut input) = choices.pick_mut(&mut graph.inputs) else { return };
    let like = graph.tensors[input].clone();
    let lengths: Vec<_> = like.shape.iter().map(|&length| length as i32).collect();
    let shape = graph.add(Tensor::of(&[lengths.len()], &lengths));
    graph.inputs.push(shape);
    let hidden = graph.add(like.without_data());
    let reads = graph.operators.iter_mut().flat_map(|operator| operator.inputs.iter_mut().flatten());
    reads.filter(|id| **id == input).for_each(|id| *id = hidden);
    graph.add_op(Builtin::Reshape, &[input, shape], &[hidden], ());
    graph.operators.rotate_right(1);
}

/// Adds another graph's nodes. Its first input, and some others, become results of this one.
fn append(graph: &mut Subgraph, other: &Subgraph, choices: &mut Choices) {
    let base = graph.tensors.len();
    let mut ids: Vec<_> = (base..base + other.tensors.len()).collect();
    for tensor in &other.tensors {
        graph.add(match tensor.quantization.as_deref() {
            Some(&Quantization::Blockwise { scales, zero_points, block_size }) => {
                let zero_points = zero_points.map(|id| base + id);
                tensor.clone().with(Quantization::Blockwise {
                    scales: base + scales,
                    zero_points,
                    block_size,
                })
            }
            _ => tensor.clone(),
        });
    }
    let results = graph.outputs.clone();
    let mut kept = graph.outputs.clone();
    for (place, &input) in other.inputs.iter().enumerate() {
        let wanted = &other.tensors[input];
        let fits = |&&id: &&usize| graph.tensors[id].dtype == wanted.dtype;
        match results.iter().find(fits).filter(|_| place == 0 || choices.one_in(3)) {
            Some(&result) => {
                kept.retain(|&id| id != result || choices.one_in(8));
                ids[input] = if choices.one_in(2) { result } else { shaped_like(graph, result, wanted) };
            }
            None => graph.inputs.push(ids[input]),
        }
    }
    for mut operator in other.operators.iter().cloned() {
        let named = operator
            .inputs
            .iter_mut()
            .flatten()
            .chain(&mut operator.outputs)
            .chain(&mut operator.intermediates);
        named.for_each(|id| *id = ids[*id]);
        graph.operators.push(operator);
    }
    graph.outputs = other.outputs.iter().map(|&id| ids[id]).chain(kept).collect();
}

/// Gathers elements of a tensor into the shape of `wanted`.
fn shaped_like(graph: &mut Subgraph, id: usize, wanted: &Tensor) -> usize {
    let like = graph.tensors[id].clone();
    let count = wanted.shape.elements();
    if like.shape == wanted.shape || count > 1 << 16 || like.dtype == DataType::Variant {
        return id;
    }
    let picks: Vec<_> = (0..count).map(|index| (index % like.shape.elements().max(1)) as i32).collect();
    let flat = graph.add(Tensor::of(&[1], &[-1]));
    let picks = graph.add(Tensor::of(&wanted.shape, &picks));
    let flat = graph.apply(Builtin::Reshape, &[id, flat], (), &like);
    graph.apply(Builtin::Gather, &[flat, picks], (), &Tensor { shape: wanted.shape.clone(), ..like })
}

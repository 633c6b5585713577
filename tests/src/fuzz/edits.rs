//! Small changes to a graph that the loader is likely to accept, so that they reach the kernels.

use flintlite_schema::{Bytes, DataType, Quantization, Subgraph, Tensor};

use super::Choices;
use super::exercise::sample;
use super::graph::any_code;

/// A tensor that grows past this loses its values.
const MOST_BYTES: usize = 1 << 18;

/// Gives whether the graph's values, scales and options are still ordinary ones.
pub(super) fn apply_one(graph: &mut Subgraph, choices: &mut Choices) -> bool {
    if graph.tensors.is_empty() {
        return true;
    }
    let id = choices.below(graph.tensors.len());
    let kind = choices.below(16);
    let before = graph.tensors[id].clone();
    match kind {
        0..=2 => change_a_length_everywhere(graph, &before, choices),
        3 | 4 => change_shape(&mut graph.tensors[id], choices),
        5 => match graph.inputs.iter().position(|&input| input == id) {
            Some(place) => drop(graph.inputs.remove(place)),
            None if before.data.is_some() => graph.inputs.push(id),
            None => graph.outputs.push(id),
        },
        6 | 7 => change_type(graph, id, choices),
        8 => change_quantization(&mut graph.tensors[id], choices),
        9 | 10 => {
            let valued: Vec<_> = graph.tensors.iter_mut().filter(|tensor| tensor.data.is_some()).collect();
            let index = choices.below(valued.len());
            valued.into_iter().skip(index).take(1).for_each(|tensor| change_values(tensor, choices));
        }
        11 if choices.one_in(2) => graph.tensors[id].is_variable ^= true,
        _ => change_operator(graph, id, choices),
    }
    kind <= 5
}

fn length(choices: &mut Choices) -> usize {
    *choices.pick(&[
        0,
        0,
        1,
        1,
        2,
        3,
        4,
        5,
        7,
        8,
        9,
        16,
        17,
        33,
        64,
        130,
        4099,
        1 << 16,
        1 << 28,
        i32::MAX as usize,
    ])
}

/// Repeats or cuts a tensor's values and scales to fit its type and shape.
fn refit(tensor: &mut Tensor) {
    let count = tensor.shape.elements();
    if let Some(Quantization::Affine { scales, zero_points, axis }) = tensor.quantization.as_deref()
        && scales.len() > 1
    {
        let len = tensor.shape.get(*axis).map_or(1, |&len| len.clamp(1, 1 << 13));
        let axis = *axis;
        let scales = scales.iter().copied().cycle().take(len).collect();
        let zero_points = zero_points.iter().copied().cycle().take(len).collect();
        tensor.quantization = Some(Quantization::Affine { scales, zero_points, axis }.into());
    }
    let Some(old) = tensor.data.clone().filter(|_| tensor.sparsity.is_none()) else { return };
    let len = tensor.dtype.bytes_for(count);
    let pattern = if old.is_empty() { sample(tensor.dtype) } else { old.to_vec() };
    tensor.data = match tensor.dtype {
        _ if len.max(count) > MOST_BYTES => None,
        DataType::String => Tensor::strings(&tensor.shape, &vec!["a b"; count]).data,
        _ => Some(Bytes::new(pattern.into_iter().cycle().take(len).collect::<Vec<_>>())),
    };
}

/// Shapes that agreed then still do.
fn change_a_length_everywhere(graph: &mut Subgraph, example: &Tensor, choices: &mut Choices) {
    let (Some(&old), new) = (example.shape.get(choices.below(example.shape.rank())), length(choices)) else {
        return;
    };
    let spare_lists = choices.one_in(2);
    for tensor in graph.tensors.iter_mut().filter(|tensor| tensor.shape.contains(&old)) {
        if !(spare_lists && tensor.shape.rank() == 1 && tensor.dtype == DataType::I32) {
            tensor.shape.iter_mut().filter(|length| **length == old).for_each(|length| *length = new);
            refit(tensor);
        }
    }
}

fn change_shape(tensor: &mut Tensor, choices: &mut Choices) {
    let rank = tensor.shape.rank();
    let axis = choices.below(tensor.shape.rank());
    match choices.below(8) {
        0 => tensor.shape.clear(),
        1 if rank > 0 => drop(tensor.shape.remove(axis)),
        2 => tensor.shape.insert_many(axis, vec![1; *choices.pick(&[1, 1, 2, 5, 9, 25])]),
        3 if rank > 1 => {
            tensor.shape[axis] = 0;
            tensor.shape[(axis + 1 + choices.below(rank - 1)) % rank] = i32::MAX as usize;
        }
        _ if rank > 0 => tensor.shape[axis] = length(choices),
        _ => tensor.shape.push(length(choices)),
    }
    refit(tensor);
}

fn change_type(graph: &mut Subgraph, id: usize, choices: &mut Choices) {
    let old = graph.tensors[id].dtype;
    let new = DataType::from_code(choices.below(23) as i8).unwrap_or_default();
    let everywhere = !choices.one_in(3);
    let quantized = choices.one_in(2);
    for (other, tensor) in graph.tensors.iter_mut().enumerate() {
        if other == id || (everywhere && tensor.dtype == old) {
            (tensor.dtype, tensor.data) = (new, tensor.data.as_ref().map(|_| Bytes::default()));
            if quantized && tensor.quantization.is_none() {
                *tensor = tensor.clone().quantized(0.05, 0);
            }
            refit(tensor);
        }
    }
}

fn change_quantization(tensor: &mut Tensor, choices: &mut Choices) {
    let axis = choices.below(tensor.shape.rank());
    let (mut scales, mut zero_points, axis) = match tensor.quantization.take().as_deref() {
        Some(_) if choices.one_in(6) => return,
        Some(Quantization::Affine { scales, zero_points, axis }) if !choices.one_in(4) => {
            (scales.clone(), zero_points.clone(), *axis)
        }
        _ => (vec![0.05; 1 + choices.below(2)], vec![0; 2], axis),
    };
    zero_points.truncate(scales.len());
    match choices.below(3) {
        0 => scales[0] = choices.float(),
        1 => zero_points[0] = choices.int() as i32,
        _ => {}
    }
    tensor.quantization = Some(Quantization::Affine { scales, zero_points, axis }.into());
    refit(tensor);
}

/// Changes one element, or all.
fn change_values(tensor: &mut Tensor, choices: &mut Choices) {
    let mut bytes = tensor.data.as_deref().unwrap_or_default().to_vec();
    let value = match tensor.dtype {
        DataType::F32 => choices.float().to_le_bytes().to_vec(),
        DataType::F64 => f64::from(choices.float()).to_le_bytes().to_vec(),
        dtype => choices.int().to_le_bytes()[..(dtype.bits() / 8).clamp(1, 8)].to_vec(),
    };
    let (first, count) =
        if choices.one_in(4) { (0, usize::MAX) } else { (choices.below(bytes.len() / value.len()), 1) };
    bytes
        .chunks_exact_mut(value.len())
        .skip(first)
        .take(count)
        .for_each(|element| element.copy_from_slice(&value));
    tensor.data = Some(Bytes::new(bytes));
}

fn change_operator(graph: &mut Subgraph, id: usize, choices: &mut Choices) {
    let Some(operator) = choices.pick_mut(&mut graph.operators) else { return };
    match choices.below(12) {
        0 | 1 => operator.code = any_code(choices),
        2 | 3 => {
            let new = Some(id).filter(|_| !choices.one_in(3));
            choices.pick_mut(&mut operator.inputs).into_iter().for_each(|input| *input = new);
        }
        4 => match choices.below(5) {
            0 => drop(operator.inputs.pop()),
            1 => operator.inputs.push(Some(id)),
            2 => drop(operator.intermediates.pop()),
            3 => {
                let dropped = operator.outputs.pop();
                graph.outputs.retain(|&output| Some(output) != dropped);
            }
            _ => {
                operator.outputs.push(graph.tensors.len());
                graph.tensors.push(graph.tensors[id].without_data());
            }
        },
        _ if operator.custom_options.is_empty() => {
            let value = if choices.one_in(8) { choices.float().to_bits().into() } else { choices.int() };
            operator.options = operator.options.with_field(choices.below(256), choices.below(256), value);
        }
        _ => {
            let mut bytes = operator.custom_options.to_vec();
            let at = choices.below(bytes.len());
            match choices.one_in(2) {
                true => bytes[at] = choices.int() as u8,
                false => bytes[at & !3..]
                    .iter_mut()
                    .zip((choices.int() as f32).to_le_bytes())
                    .for_each(|(old, new)| *old = new),
            }
            operator.custom_options = Bytes::new(bytes);
        }
    }
}

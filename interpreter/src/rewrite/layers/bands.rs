//! Joins a depthwise convolution with the convolutions round it, where their tensors outgrow the cache.

use crate::ir::{Bands, Fused, FusedLayer, LayerKind, Node};
use crate::ops::layers::bands::CACHE_BYTES;
use crate::rewrite::Editor;

/// A smaller tensor stays in the cache anyway.
const LEAST_BYTES: usize = 96 << 10;
/// Bands of a lower image would be mostly the rows that they share.
const LEAST_HEIGHT: usize = 8;

pub(super) fn fuse(editor: &mut Editor, node: &Node) -> Option<Node> {
    let layer = layer_of(node)?;
    let between = node.input(0)?;
    let before = editor.sole_producer(between)?;
    let tensor = &editor.tensors[between];
    let &[_, height, width, _] = &tensor.shape[..] else { return None };
    // Each band reads all the weights, packed whole, which must be far smaller than the tensor that it saves.
    let is_worthwhile = |conv: &FusedLayer, of: &Node| {
        let weights = of.input(conv.weights).map_or(usize::MAX, |id| editor.tensors[id].elements());
        matches!(conv.kind, LayerKind::Conv(_))
            && weights <= tensor.elements() / 4
            && weights <= CACHE_BYTES / 2
            && height >= LEAST_HEIGHT
            && width > 1
    };
    let (mut fused, bands) = if let LayerKind::Depthwise(options) = &layer.kind {
        let taps = *editor.tensors[node.input(layer.weights)?].shape.get(1)?;
        let reach = taps.saturating_mul(options.dilation_h as usize);
        let expand = layer_of(before).filter(|conv| conv.residual.is_none())?;
        let fits = reach.saturating_mul(tensor.dtype.bytes_for(tensor.shape.span(2..))) <= CACHE_BYTES / 2;
        if !fits || !is_worthwhile(&expand, before) || tensor.byte_len() < LEAST_BYTES {
            return None;
        }
        let (mut fused, mut bands) = alone(node)?;
        fused.inputs[0] = before.input(0);
        bands.expand = Some(expand.moved(before, &mut fused));
        (fused, bands)
    } else {
        let (mut fused, mut bands) = match before.as_fused() {
            Some(Fused::Bands(bands)) if bands.project.is_none() => (before.clone(), Bands::clone(bands)),
            _ if tensor.byte_len() >= LEAST_BYTES => alone(before)?,
            _ => return None,
        };
        if !is_worthwhile(&layer, node) || !is_pointwise(editor, node, &layer) {
            return None;
        }
        bands.project = Some(layer.moved(node, &mut fused));
        (fused, bands)
    };
    fused.outputs.clone_from(&node.outputs);
    Some(Node { operation: Fused::Bands(bands.into()).into(), ..fused })
}

fn layer_of(node: &Node) -> Option<FusedLayer> {
    FusedLayer::of(node).ok()?
}

/// The operands and the layers of a depthwise node, with nothing before or after it.
fn alone(node: &Node) -> Option<(Node, Bands)> {
    let layer = layer_of(node).filter(|layer| matches!(layer.kind, LayerKind::Depthwise(_)))?;
    let input = node.input(0)?;
    let mut fused = Node {
        intermediates: vec![input, node.outputs[0]],
        ..Node::new(node.operation.clone(), &[input], &node.outputs)
    };
    let depthwise = layer.moved(node, &mut fused);
    Some((fused, Bands { expand: None, depthwise, project: None }))
}

pub(super) fn is_pointwise(editor: &Editor, node: &Node, layer: &FusedLayer) -> bool {
    let one_tap = node
        .input(layer.weights)
        .is_some_and(|filter| editor.tensors[filter].shape.get(1..3) == Some(&[1, 1]));
    let unstrided =
        matches!(&layer.kind, LayerKind::Conv(options) if (options.stride_h, options.stride_w) == (1, 1));
    one_tap && unstrided && layer.padding == [[0; 2]; 2]
}

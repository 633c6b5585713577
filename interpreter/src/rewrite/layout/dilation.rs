//! TensorFlow writes a dilated convolution as a plain one between SPACE_TO_BATCH_ND and
//! BATCH_TO_SPACE_ND. This puts it together again.

use flintlite_schema::Builtin;
use flintlite_schema::options::{self, Options, Padding};

use super::coded_alike;
use crate::ir::{Node, TensorInfo};
use crate::rewrite::Editor;

pub(super) fn dilate(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let result = node.input(0).filter(|_| node.is(Builtin::BatchToSpaceNd))?;
    let mut layer = editor.sole_producer(result)?.clone();
    let batches = layer.input(0)?;
    let spread = editor.sole(batches, Builtin::SpaceToBatchNd)?;
    let input = spread.input(0)?;
    let output = node.outputs[0];
    let list = |node: &Node, index: usize| editor.tensors[node.input(index)?].ints()?.to_list().ok();
    let alike = |a: usize, b: usize| coded_alike(&editor.tensors[a], &editor.tensors[b]);
    let block = list(node, 1)?;
    if block != list(spread, 1)? || !alike(input, batches) || !alike(result, output) {
        return None;
    }
    let &[height, width] = &block[..] else { return None };
    layer.options = dilated(&layer, height as i32, width as i32)?;

    // What is cropped from the result need not be padded around the input.
    let mut amounts = [0; 8];
    for (amount, (pad, crop)) in amounts[2..].iter_mut().zip(list(spread, 2)?.into_iter().zip(list(node, 2)?))
    {
        *amount = Some((pad - crop) as i32).filter(|&amount| amount >= 0)?;
    }
    let amounts = editor.add(TensorInfo::of(&[4, 2], &amounts).ok()?);
    let padded = editor.add(editor.tensors[input].like(&[]));
    (layer.inputs[0], layer.outputs[0]) = (Some(padded), output);
    Some(vec![Node::builtin(Builtin::Pad, &[input, amounts], padded, ()), layer])
}

/// The options of a convolution that visits every pixel without padding, with a dilation.
fn dilated(layer: &Node, dilation_h: i32, dilation_w: i32) -> Option<Options> {
    macro_rules! of {
        ($table:ident) => {{
            let old: options::$table = layer.options().ok()?;
            let steps = [old.stride_h, old.stride_w, old.dilation_h, old.dilation_w];
            (old.padding == Padding::Valid && steps == [1; 4])
                .then(|| options::$table { dilation_h, dilation_w, ..old }.into())
        }};
    }
    match layer.code()? {
        Builtin::Conv2d => of!(Conv2d),
        Builtin::DepthwiseConv2d => of!(DepthwiseConv2d),
        _ => None,
    }
}

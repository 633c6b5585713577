//! NonMaxSuppressionV3, V4 and V5. Unlike the builtin ops, they pad their lists only if they are asked to.

use super::node_def::NodeDef;
use crate::ops::prelude::*;
use crate::ops::signal::{Rule, Selector};

const MOST_BOXES: usize = 2;

pub(super) struct Suppression {
    selector: Selector,
    pads: bool,
}

impl Kernel for Suppression {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let selector = Selector::new(node)?;
        check_integers(node.input(MOST_BOXES)?)?;
        let outputs = node.output_count();
        if node.output(0)?.dtype != DataType::I32 || outputs == 3 && node.output(1)?.dtype != DataType::F32 {
            return Err(node.unsupported_types());
        }
        if outputs > 1 {
            node.set_output(outputs - 1, DataType::I32, &[])?;
        }
        let count = node.input(1)?.elements();
        node.reserve::<i32>(count);
        node.reserve::<f32>(count);
        Ok(Self { selector, pads: NodeDef::parse(node.custom_options())?.flag("pad_to_max_output_size") })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let most = Shape::from_signed(&[io.ints(MOST_BOXES)?.scalar()?])?[0];
        let rule = Rule::of(io)?;
        // An overlap must pass the limit, and not just reach it. Where scores are lowered, there is no limit.
        let overlap_limit = if rule.sigma > 0.0 { f32::INFINITY } else { rule.overlap_limit.next_up() };
        let room = io.input_info(1)?.elements().min(most);
        let chosen = io.scratch::<i32>(room)?;
        let scores = io.scratch::<f32>(room)?;
        let count =
            self.selector.select(io, Rule { overlap_limit, may_repeat: false, ..rule }, chosen, scores)?;
        let lists: [&[u32]; 2] = [bytemuck::cast_slice(chosen), bytemuck::cast_slice(scores)];
        let outputs = io.output_count();
        for (index, list) in lists.into_iter().enumerate().take(if outputs == 3 { 2 } else { 1 }) {
            io.resize_output(index, &[if self.pads { most } else { count }])?;
            let (values, padding) = io.output_as::<u32>(index)?.split_at_mut(count);
            values.copy_from_slice(&list[..count]);
            padding.fill(0);
        }
        if outputs > 1 {
            io.output(outputs - 1)?.fill(count as i32);
        }
        Ok(())
    }
}

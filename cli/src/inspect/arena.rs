//! The arena as an SVG picture: steps across, offsets up, a rectangle for each tensor.

use flintlite::inspect::ArenaBlock;
use flintlite_schema::Subgraph;

use super::plan::Plan;
use crate::svg::{Chart, HEIGHT, LEFT, TOP, WIDTH};
use crate::terminal::bytes;

const COLOURS: [&str; 5] = ["#4c78a8", "#f58518", "#54a24b", "#b279a2", "#72b7b2"];
const SCRATCH: &str = "#bab0ac";

pub fn svg(plan: &Plan, graph: &Subgraph) -> String {
    let steps = plan.steps.len().max(1);
    let arena = &plan.arena;
    let x = |step: usize| LEFT + WIDTH * step.min(steps) as f64 / steps as f64;
    let y = |offset: usize| TOP + HEIGHT * (1.0 - offset as f64 / arena.bytes.max(1) as f64);
    let title = format!(
        "Arena of {}; at most {} alive at once; scratch is grey",
        bytes(arena.bytes),
        bytes(arena.peak)
    );
    let mut chart = Chart::new(&title, "step");
    for offset in (0..=4).map(|quarter| arena.bytes / 4 * quarter) {
        chart.left_tick(y(offset), &bytes(offset));
    }
    for step in (0..steps).step_by(steps.div_ceil(16)) {
        chart.bottom_tick(x(step).midpoint(x(step + 1)), &step.to_string());
    }
    for (index, block) in arena.blocks.iter().enumerate().filter(|(_, block)| block.bytes > 0) {
        // Inputs and outputs live past the last step.
        let first = block.first_step.min(steps - 1);
        let last = block.last_step.min(steps - 1);
        let left = x(first);
        let top = y(block.offset + block.bytes);
        let width = x(last + 1) - left;
        let height = (y(block.offset) - top).max(0.5);
        let fill = if block.tensor.is_some() { COLOURS[index % COLOURS.len()] } else { SCRATCH };
        let tip = format!("{}: {}, steps {first} to {last}", name(block, graph), bytes(block.bytes));
        chart.rectangle([left, top], [width, height], fill, &tip);
    }
    chart.finish()
}

fn name(block: &ArenaBlock, graph: &Subgraph) -> String {
    match block.tensor.map(|id| (id, graph.tensors.get(id))) {
        Some((id, Some(tensor))) => format!("tensor {id} {}", tensor.name),
        Some((_, None)) => "a tensor of a fused step".into(),
        None => "scratch".into(),
    }
}

//! The arena as an SVG picture: steps across, offsets up, a rectangle for each tensor.

use flintlite::inspect::ArenaBlock;
use flintlite_schema::Subgraph;

use super::plan::Plan;
use crate::terminal::{bytes, printable};

const LEFT: f64 = 80.0;
const TOP: f64 = 40.0;
const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 400.0;
const COLOURS: [&str; 5] = ["#4c78a8", "#f58518", "#54a24b", "#b279a2", "#72b7b2"];
const SCRATCH: &str = "#bab0ac";

pub fn svg(plan: &Plan, graph: &Subgraph) -> String {
    let (steps, arena) = (plan.steps.len().max(1), &plan.arena);
    let x = |step: usize| LEFT + WIDTH * step.min(steps) as f64 / steps as f64;
    let y = |offset: usize| TOP + HEIGHT * (1.0 - offset as f64 / arena.bytes.max(1) as f64);
    let label = |x: f64, y: f64, anchor: &str, text: &str| {
        format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, escaped(text))
    };
    let title = format!(
        "Arena of {}; at most {} alive at once; scratch is grey",
        bytes(arena.bytes),
        bytes(arena.peak)
    );
    let mut lines = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 960 490" font-family="sans-serif" font-size="13">"#.into(),
        r#"<rect width="960" height="490" fill="white"/>"#.into(),
        format!(r##"<rect x="{LEFT}" y="{TOP}" width="{WIDTH}" height="{HEIGHT}" fill="#f4f4f4"/>"##),
        label(LEFT, TOP - 14.0, "start", &title),
        label(LEFT + WIDTH / 2.0, TOP + HEIGHT + 40.0, "middle", "step"),
    ];
    for offset in (0..=4).map(|quarter| arena.bytes / 4 * quarter) {
        lines.push(label(LEFT - 8.0, y(offset) + 4.0, "end", &bytes(offset)));
    }
    for step in (0..steps).step_by(steps.div_ceil(16)) {
        lines.push(label(x(step).midpoint(x(step + 1)), TOP + HEIGHT + 18.0, "middle", &step.to_string()));
    }
    for (index, block) in arena.blocks.iter().enumerate().filter(|(_, block)| block.bytes > 0) {
        // Inputs and outputs live past the last step.
        let (first, last) = (block.first_step.min(steps - 1), block.last_step.min(steps - 1));
        let (left, top) = (x(first), y(block.offset + block.bytes));
        let (width, height) = (x(last + 1) - left, (y(block.offset) - top).max(0.5));
        let fill = if block.tensor.is_some() { COLOURS[index % COLOURS.len()] } else { SCRATCH };
        let tip =
            escaped(&format!("{}: {}, steps {first} to {last}", name(block, graph), bytes(block.bytes)));
        lines.push(format!(
            r#"<rect x="{left:.2}" y="{top:.2}" width="{width:.2}" height="{height:.2}" fill="{fill}"><title>{tip}</title></rect>"#
        ));
    }
    lines.join("\n") + "\n</svg>\n"
}

fn name(block: &ArenaBlock, graph: &Subgraph) -> String {
    match block.tensor.map(|id| (id, graph.tensors.get(id))) {
        Some((id, Some(tensor))) => format!("tensor {id} {}", tensor.name),
        Some((_, None)) => "a tensor of a fused step".into(),
        None => "scratch".into(),
    }
}

/// For the content of an element, where quotes are harmless.
fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

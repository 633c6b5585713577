//! The measures of each pair of layers: as a table, as JSON and as a chart.

use serde_json::{Value, json};

use super::Pair;
use super::layers::Layer;
use crate::array::json_real;
use crate::svg::{Chart, HEIGHT, LEFT, TOP, WIDTH};
use crate::terminal::{Page, counted};

/// About the best that 8 bits give, in decibels. A fall to here is no loss, even from exact values.
const CLEAN_SNR: f64 = 40.0;
/// A tenfold rise in the share of noise.
const LEAST_JUMP: f64 = 10.0;

pub struct Report<'a> {
    rows: Vec<Row<'a>>,
    /// How many layers of A, and of B, have no twin.
    unpaired: [usize; 2],
}

struct Row<'a> {
    layer: &'a Layer,
    pair: &'a Pair,
    /// How far its signal-to-noise ratio is below the worst of those that it reads.
    fall: f64,
}

impl<'a> Report<'a> {
    /// `layers` are A's, and `others` is the count of B's.
    pub fn new(layers: &'a [Layer], others: usize, pairs: &'a [Pair]) -> Self {
        let mut rows = Vec::new();
        let mut rest = pairs.iter().peekable();
        // A layer without a twin passes on the ratio that it got.
        let mut ratios = Vec::<f64>::new();
        for (index, layer) in layers.iter().enumerate() {
            let before = layer.parents.iter().map(|&parent| ratios[parent]).fold(CLEAN_SNR, f64::min);
            let pair = rest.next_if(|pair| pair.layer == index);
            let ratio = pair.map_or(before, |pair| pair.agreement.snr());
            rows.extend(pair.map(|pair| Row { layer, pair, fall: (before - ratio).max(0.0) }));
            ratios.push(ratio);
        }
        Self { rows, unpaired: [layers.len() - pairs.len(), others - pairs.len()] }
    }

    /// The index of the row with the largest jump, or the first of them.
    fn worst(&self) -> Option<usize> {
        let jumps = (0..self.rows.len()).rev().filter(|&index| self.rows[index].is_jump());
        jumps.max_by(|&a, &b| self.rows[a].fall.total_cmp(&self.rows[b].fall))
    }

    fn verdict(&self) -> String {
        match self.worst().map(|index| &self.rows[index]) {
            Some(row) => format!("The error jumps most at {}, by {:.1} dB", row.place(), row.fall),
            None => format!("No layer loses {LEAST_JUMP} dB or more"),
        }
    }

    pub fn page(&self) -> Page {
        let mut page = Page::default();
        let by_name = self.rows.iter().filter(|row| row.pair.is_by_name).count();
        let [ours, theirs] = self.unpaired;
        page.heading(&format!(
            "{} paired, {by_name} by name; {ours} only in the first model, {theirs} only in the second",
            counted(self.rows.len(), "layer")
        ));
        let header = ["node", "op", "shape", "SNR dB", "cosine", "saturated", "", "tensor"].map(String::from);
        page.table("><<>>><<", std::iter::once(header).chain(self.rows.iter().map(Row::cells)));
        page.section(&self.verdict());
        page
    }

    pub fn json(&self) -> Value {
        let [ours, theirs] = self.unpaired;
        let layers: Value = self.rows.iter().map(Row::json).collect();
        json!({"layers": layers, "largest_jump": self.worst(), "unpaired_a": ours, "unpaired_b": theirs})
    }

    /// A bar for each layer, and over it a thin one for its saturated share.
    pub fn svg(&self) -> String {
        const TICK: f64 = 10.0;
        const FINE: &str = "#4c78a8";
        const JUMP: &str = "#e45756";
        const SATURATED: &str = "#222";
        let title = format!("{}. Red: a jump. Black: saturated share, of the full height", self.verdict());
        let mut chart = Chart::new(&title, "signal-to-noise ratio at each node");
        let finite =
            || self.rows.iter().map(|row| row.pair.agreement.snr()).filter(|ratio| ratio.is_finite());
        let top = (finite().fold(CLEAN_SNR, f64::max).min(200.0) / TICK).ceil() * TICK;
        // A step below the least, so that every bar can be seen.
        let bottom = (finite().fold(TICK, f64::min).max(-100.0) / TICK - 0.5).floor() * TICK;
        let height = |ratio: f64| HEIGHT * ((ratio - bottom) / (top - bottom)).clamp(0.01, 1.0);
        for ratio in (bottom as i32..=top as i32).step_by(TICK as usize) {
            chart.left_tick(TOP + HEIGHT * (top - f64::from(ratio)) / (top - bottom), &format!("{ratio} dB"));
        }
        let step = WIDTH / self.rows.len() as f64;
        for (index, row) in self.rows.iter().enumerate() {
            let centre = LEFT + step * (index as f64 + 0.5);
            let agreement = &row.pair.agreement;
            let tip = format!("{}: {agreement}; {}", row.place(), row.pair.ports[0].tensor_name);
            let mut bar = |width: f64, height: f64, fill| {
                chart.rectangle([centre - width / 2.0, TOP + HEIGHT - height], [width, height], fill, &tip);
            };
            bar(0.8 * step, height(agreement.snr()), if row.is_jump() { JUMP } else { FINE });
            if let Some(share) = agreement.saturated().filter(|&share| share > 0.0) {
                bar(0.25 * step, HEIGHT * share, SATURATED);
            }
            if index % self.rows.len().div_ceil(24) == 0 {
                chart.bottom_tick(centre, &row.layer.node.map_or("in".into(), |node| node.to_string()));
            }
        }
        chart.finish()
    }
}

impl Row<'_> {
    fn is_jump(&self) -> bool {
        self.fall >= LEAST_JUMP
    }

    fn place(&self) -> String {
        match self.layer.node {
            Some(node) => format!("node {node} ({})", self.layer.form.op),
            None => format!("input {:?}", self.layer.names[0]),
        }
    }

    fn cells(&self) -> [String; 8] {
        let agreement = &self.pair.agreement;
        [
            self.layer.node.map(|node| node.to_string()).unwrap_or_default(),
            self.layer.form.op.clone(),
            format!("{:?}", self.layer.form.shape),
            format!("{:.1}", agreement.snr()),
            format!("{:.5}", agreement.cosine()),
            agreement.saturated().map(|share| format!("{:.1}%", 100.0 * share)).unwrap_or_default(),
            if self.is_jump() { "<- jump".into() } else { String::new() },
            short_name(&self.pair.ports[0].tensor_name),
        ]
    }

    fn json(&self) -> Value {
        let Pair { ports: [ours, theirs], agreement, is_by_name, .. } = self.pair;
        let real = |value: f64| json_real((value as f32).into());
        json!({
            "node": self.layer.node,
            "op": self.layer.form.op,
            "shape": self.layer.form.shape,
            "tensor_a": ours.tensor_name,
            "tensor_b": theirs.tensor_name,
            "paired_by": if *is_by_name { "name" } else { "structure" },
            "snr_db": real(agreement.snr()),
            "cosine": real(agreement.cosine()),
            "saturated": agreement.saturated().map(real),
            "jump": self.is_jump(),
        })
    }
}

/// A converter joins the names of all that it fused. The end of the first says the most.
fn short_name(name: &str) -> String {
    const MOST_CHARS: usize = 48;
    let first = name.split(';').next().unwrap_or(name);
    match first.char_indices().nth_back(MOST_CHARS) {
        Some((at, c)) => format!("...{}", &first[at + c.len_utf8()..]),
        None => first.into(),
    }
}

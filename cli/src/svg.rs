//! The parts that the SVG charts share.

use crate::terminal::printable;

/// Where the plot lies in the picture.
pub const LEFT: f64 = 80.0;
pub const TOP: f64 = 40.0;
pub const WIDTH: f64 = 860.0;
pub const HEIGHT: f64 = 400.0;

pub struct Chart(Vec<String>);

impl Chart {
    /// `across` names the horizontal axis.
    pub fn new(title: &str, across: &str) -> Self {
        let mut chart = Self(vec![
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 960 490" font-family="sans-serif" font-size="13">"#.into(),
            r#"<rect width="960" height="490" fill="white"/>"#.into(),
            format!(r##"<rect x="{LEFT}" y="{TOP}" width="{WIDTH}" height="{HEIGHT}" fill="#f4f4f4"/>"##),
        ]);
        chart.text(LEFT, TOP - 14.0, "start", title);
        chart.text(LEFT + WIDTH / 2.0, TOP + HEIGHT + 40.0, "middle", across);
        chart
    }

    pub fn left_tick(&mut self, y: f64, text: &str) {
        self.text(LEFT - 8.0, y + 4.0, "end", text);
    }

    pub fn bottom_tick(&mut self, x: f64, text: &str) {
        self.text(x, TOP + HEIGHT + 18.0, "middle", text);
    }

    /// With a tooltip.
    pub fn rectangle(&mut self, [left, top]: [f64; 2], [width, height]: [f64; 2], fill: &str, tip: &str) {
        let tip = escaped(tip);
        self.0.push(format!(
            r#"<rect x="{left:.2}" y="{top:.2}" width="{width:.2}" height="{height:.2}" fill="{fill}"><title>{tip}</title></rect>"#
        ));
    }

    pub fn finish(self) -> String {
        self.0.join("\n") + "\n</svg>\n"
    }

    fn text(&mut self, x: f64, y: f64, anchor: &str, text: &str) {
        self.0
            .push(format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, escaped(text)));
    }
}

/// For the content of an element, where quotes are harmless.
fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

//! Where a picture lies in an input of other proportions.

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Fit {
    Stretch,
    Letterbox,
    Crop,
}

/// The middle `part` of a picture is resized to `inner`, in the middle of the input.
/// Each size is a width and a height in pixels.
#[derive(Clone, Copy)]
pub struct Placement {
    pub picture: [u32; 2],
    pub part: [u32; 2],
    pub inner: [u32; 2],
    pub input: [u32; 2],
}

impl Placement {
    pub fn new(fit: Fit, picture: [u32; 2], input: [u32; 2]) -> Self {
        let whole = Self { picture, part: picture, inner: input, input };
        match fit {
            Fit::Stretch => whole,
            Fit::Letterbox => Self { inner: largest_inside(input, picture), ..whole },
            Fit::Crop => Self { part: largest_inside(picture, input), ..whole },
        }
    }

    /// The width of the bar at the input's left, and the height of the one at its top.
    pub fn bars(&self) -> [u32; 2] {
        [0, 1].map(|axis| (self.input[axis] - self.inner[axis]) / 2)
    }

    /// A point as shares of the picture, from one as shares of the input.
    pub fn to_picture(self, point: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| {
            let (offset, scale) = self.line(axis);
            offset + scale * point[axis]
        })
    }

    /// The reverse of [`Placement::to_picture`].
    pub fn to_input(self, point: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| {
            let (offset, scale) = self.line(axis);
            (point[axis] - offset) / scale
        })
    }

    /// Where the input starts along an axis and how long it is, as shares of the picture.
    fn line(&self, axis: usize) -> (f64, f64) {
        let [picture, part, inner, input, bar] =
            [self.picture, self.part, self.inner, self.input, self.bars()].map(|size| f64::from(size[axis]));
        let cut = ((picture - part) / 2.0).floor();
        ((cut - bar * part / inner) / picture, input * part / (inner * picture))
    }
}

/// The largest size with the proportions of `shape` that fits in `room`.
fn largest_inside(room: [u32; 2], shape: [u32; 2]) -> [u32; 2] {
    let [across, down] = [0, 1].map(|axis| f64::from(room[axis]) / f64::from(shape[axis]));
    shape.map(|length| ((f64::from(length) * across.min(down)).round() as u32).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_lead_back_to_the_picture() {
        let cases = [(Fit::Stretch, [0.0, 0.25]), (Fit::Letterbox, [0.0, 0.0]), (Fit::Crop, [0.25, 0.25])];
        for (fit, on_picture) in cases {
            let placement = Placement::new(fit, [400, 200], [100, 100]);
            assert_eq!(placement.to_picture([0.0, 0.25]), on_picture);
            assert_eq!(placement.to_input(on_picture), [0.0, 0.25]);
        }
    }
}

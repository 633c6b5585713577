//! `--draw`: boxes, keypoints and masks over the picture.

use std::collections::HashMap;

use font8x8::{BASIC_FONTS, LATIN_FONTS, UnicodeFonts};
use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};

use crate::findings::{Detection, Findings, Keypoint, Mask};
use crate::input::{Picture, Placement};

/// Light enough for black text.
const PALETTE: [[u8; 3]; 7] = [
    [0, 229, 255],
    [255, 214, 10],
    [118, 255, 3],
    [255, 128, 171],
    [255, 145, 0],
    [179, 136, 255],
    [29, 233, 182],
];
const GLYPH: u32 = 8;

struct Canvas {
    pixels: RgbImage,
    /// The width of a line, and of a dot of a letter.
    dot: u32,
}

pub fn over(picture: &Picture, findings: &Findings) -> RgbImage {
    let pixels = picture.photo.to_rgb();
    let dot = ((pixels.width().max(pixels.height()) + 150) / 400).max(1);
    let mut canvas = Canvas { pixels, dot };
    findings.mask.iter().for_each(|mask| canvas.mask(mask, picture.framing.placement));
    // The best box is drawn last, over the others.
    for found in findings.boxes.iter().flatten().rev() {
        canvas.frame(found);
        canvas.skeleton(found, findings.keypoint_threshold);
    }
    canvas.pixels
}

/// A picture that the model made, over the part of the user's that it stands for.
pub fn in_place_of(picture: &Picture, painting: &RgbImage) -> RgbImage {
    let Placement { picture: whole, part, inner, input } = picture.framing.placement;
    let size = [painting.width(), painting.height()];
    let scaled = |lengths: [u32; 2]| {
        [0, 1].map(|axis| (u64::from(lengths[axis]) * u64::from(size[axis]) / u64::from(input[axis])) as u32)
    };
    let [left, top] = scaled(picture.framing.placement.bars());
    let [width, height] = scaled(inner).map(|length| length.max(1));
    let between_bars = imageops::crop_imm(painting, left, top, width, height);
    let resized = imageops::resize(&*between_bars, part[0], part[1], FilterType::Triangle);
    let [left, top] = [0, 1].map(|axis| i64::from((whole[axis] - part[axis]) / 2));
    let mut pixels = picture.photo.to_rgb();
    imageops::replace(&mut pixels, &resized, left, top);
    pixels
}

fn colour(number: usize) -> [u8; 3] {
    PALETTE[number % PALETTE.len()]
}

impl Canvas {
    /// Tints all but class 0, the background, and adds a legend.
    fn mask(&mut self, mask: &Mask, placement: Placement) {
        let (width, height) = self.pixels.dimensions();
        let centre = |at: u32, length: u32| (f64::from(at) + 0.5) / f64::from(length);
        // Colours go by rank, so that the largest classes never share one.
        let classes: Vec<_> =
            mask.shares.iter().map(|(class, _)| class).filter(|class| class.index > 0).collect();
        let tints: HashMap<_, _> =
            classes.iter().enumerate().map(|(rank, class)| (class.index, colour(rank))).collect();
        for (x, y, Rgb(levels)) in self.pixels.enumerate_pixels_mut() {
            let class = mask.class_at(placement.to_input([centre(x, width), centre(y, height)]));
            if let Some(&tint) = class.and_then(|class| tints.get(&class)) {
                levels.iter_mut().zip(tint).for_each(|(level, tint)| *level = level.midpoint(tint));
            }
        }
        for (row, class) in (0..PALETTE.len() as u32).zip(classes) {
            self.tag(0, row * self.tag_height(), &class.name(), tints[&class.index]);
        }
    }

    fn frame(&mut self, found: &Detection) {
        let size = [self.pixels.width(), self.pixels.height()];
        let [left, top, right, bottom] = [0, 1, 2, 3]
            .map(|edge| (found.edges[edge].clamp(0.0, 1.0) * f64::from(size[edge % 2])).round() as u32);
        let line = self.dot + 1;
        let colour = colour(found.class.index);
        self.fill(left..right, top..top + line, colour);
        self.fill(left..right, bottom.saturating_sub(line)..bottom, colour);
        self.fill(left..left + line, top..bottom, colour);
        self.fill(right.saturating_sub(line)..right, top..bottom, colour);
        let text = format!("{} {:.2}", found.class.name(), found.score);
        self.tag(left, top.checked_sub(self.tag_height()).unwrap_or(top), &text, colour);
    }

    fn skeleton(&mut self, found: &Detection, threshold: f64) {
        let size = [self.pixels.width(), self.pixels.height()].map(f64::from);
        // The bound keeps a wild point from making an endless line.
        let place = |point: Keypoint| [0, 1].map(|axis| point.at[axis].clamp(-1.0, 2.0) * size[axis]);
        let dot = f64::from(self.dot);
        for ends in found.bones().filter(|ends| ends.iter().all(|end| end.is_seen(threshold))) {
            let [from, to] = ends.map(place);
            let steps = ((to[0] - from[0]).hypot(to[1] - from[1]) / dot).ceil().max(1.0);
            for step in 0..=steps as u32 {
                let at = [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * f64::from(step) / steps);
                self.disc(at, dot + 0.5, colour(found.class.index + 1));
            }
        }
        for &point in found.keypoints.iter().filter(|point| point.is_seen(threshold)) {
            self.disc(place(point), 3.0 * dot + 1.0, [0; 3]);
            self.disc(place(point), 3.0 * dot, colour(found.class.index));
        }
    }

    fn disc(&mut self, [x, y]: [f64; 2], radius: f64, colour: [u8; 3]) {
        for row in (y - radius).round() as u32..(y + radius).round() as u32 {
            let reach = (radius.powi(2) - (f64::from(row) + 0.5 - y).powi(2)).max(0.0).sqrt();
            self.fill((x - reach).round() as u32..(x + reach).round() as u32, row..row + 1, colour);
        }
    }

    fn tag_height(&self) -> u32 {
        (GLYPH + 4) * self.dot
    }

    /// Black text on a coloured strip, moved left if it would leave the picture.
    fn tag(&mut self, left: u32, top: u32, text: &str, colour: [u8; 3]) {
        let glyph = |c| BASIC_FONTS.get(c).or_else(|| LATIN_FONTS.get(c)).or_else(|| BASIC_FONTS.get('?'));
        let glyphs: Vec<_> = text.chars().take(60).filter_map(glyph).collect();
        let dot = self.dot;
        let width = (glyphs.len() as u32 * GLYPH + 4) * self.dot;
        let left = left.min(self.pixels.width().saturating_sub(width));
        self.fill(left..left + width, top..top + self.tag_height(), colour);
        for (place, rows) in (0..).zip(glyphs) {
            let dots = (0..GLYPH * GLYPH).map(|at| (at % GLYPH, at / GLYPH));
            for (column, row) in dots.filter(|&(column, row)| rows[row as usize] >> column & 1 == 1) {
                let x = left + (2 + place * GLYPH + column) * dot;
                let y = top + (2 + row) * dot;
                self.fill(x..x + dot, y..y + dot, [0; 3]);
            }
        }
    }

    fn fill(&mut self, across: std::ops::Range<u32>, down: std::ops::Range<u32>, colour: [u8; 3]) {
        for (x, y) in down.flat_map(|y| across.clone().map(move |x| (x, y))) {
            if let Some(pixel) = self.pixels.get_pixel_mut_checked(x, y) {
                *pixel = Rgb(colour);
            }
        }
    }
}

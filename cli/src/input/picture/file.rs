//! Decoding a picture, and resizing it without a second copy at its full size.

use std::io::Cursor;

use anyhow::{Result, ensure};
use image::imageops::{self, FilterType};
use image::math::Rect;
use image::metadata::Orientation;
use image::{DynamicImage, GenericImageView, ImageBuffer, ImageDecoder, ImageReader, Limits, RgbImage, Rgba};

const MOST_MEGAPIXELS: u64 = 250;

pub type Pixels = ImageBuffer<Rgba<u16>, Vec<u16>>;

/// A picture as its file stores it. Every size and region here is of the picture turned upright.
pub struct Photo {
    stored: DynamicImage,
    orientation: Orientation,
}

impl Photo {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        ensure!(!is_cut_jpeg(bytes), "the JPEG file is cut off");
        let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
        let (width, height) = decoder.dimensions();
        let megapixels = (u64::from(width) * u64::from(height)).div_ceil(1_000_000);
        ensure!(
            megapixels <= MOST_MEGAPIXELS,
            "it is {width} by {height}, or {megapixels} megapixels, past the limit of {MOST_MEGAPIXELS}"
        );
        ensure!(megapixels > 0, "it has no pixels");
        // A decoder may hold the picture once more, beside what it is allowed by default.
        let mut limits = Limits::default();
        limits.max_alloc = limits.max_alloc.map(|bytes| bytes + 2 * decoder.total_bytes());
        decoder.set_limits(limits)?;
        let orientation = decoder.orientation()?;
        let mut stored = DynamicImage::from_decoder(decoder)?;
        if stored.color().bytes_per_pixel() > stored.color().channel_count() {
            stored = stored.into_rgba16().into();
        }
        Ok(Self { stored, orientation })
    }

    /// Its width and height.
    pub fn size(&self) -> [u32; 2] {
        self.turned(self.stored.dimensions().into())
    }

    /// The middle part of size `part`, resized to `size` with an antialiased bilinear filter.
    pub fn resized(&self, part: [u32; 2], size: [u32; 2], keeps_alpha: bool) -> Pixels {
        let [width, height] = self.turned(part);
        let x = (self.stored.width() - width) / 2;
        let y = (self.stored.height() - height) / 2;
        let view = View { stored: &self.stored, region: Rect { x, y, width, height }, keeps_alpha };
        let [width, height] = self.turned(size);
        self.upright(imageops::resize(&view, width, height, FilterType::Triangle).into()).into_rgba16()
    }

    /// At its full size, to draw on.
    pub fn to_rgb(&self) -> RgbImage {
        let (width, height) = self.stored.dimensions();
        let view =
            View { stored: &self.stored, region: Rect { x: 0, y: 0, width, height }, keeps_alpha: false };
        let pixel = |x, y| {
            let Rgba([colours @ .., _]) = view.get_pixel(x, y);
            image::Rgb(colours.map(|level| (level >> 8) as u8))
        };
        self.upright(RgbImage::from_fn(width, height, pixel).into()).into_rgb8()
    }

    fn upright(&self, mut picture: DynamicImage) -> DynamicImage {
        picture.apply_orientation(self.orientation);
        picture
    }

    /// From a stored size to an upright one, and back.
    fn turned(&self, [width, height]: [u32; 2]) -> [u32; 2] {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        match self.orientation {
            Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => [height, width],
            _ => [width, height],
        }
    }
}

/// A region of a picture as 16-bit RGBA.
struct View<'a> {
    stored: &'a DynamicImage,
    region: Rect,
    keeps_alpha: bool,
}

impl GenericImageView for View<'_> {
    type Pixel = Rgba<u16>;

    fn dimensions(&self) -> (u32, u32) {
        (self.region.width, self.region.height)
    }

    fn get_pixel(&self, x: u32, y: u32) -> Rgba<u16> {
        let x = self.region.x + x;
        let y = self.region.y + y;
        let pixel = match self.stored {
            DynamicImage::ImageRgba16(deep) => *deep.get_pixel(x, y),
            bytes => Rgba(bytes.get_pixel(x, y).0.map(|level| u16::from(level) * 257)),
        };
        if self.keeps_alpha || pixel[3] == u16::MAX { pixel } else { over_white(pixel) }
    }
}

/// The colour under a transparent pixel is arbitrary.
fn over_white(Rgba([red, green, blue, alpha]): Rgba<u16>) -> Rgba<u16> {
    let [red, green, blue] = [red, green, blue].map(|level| {
        let darkness = u32::from(u16::MAX - level) * u32::from(alpha) / u32::from(u16::MAX);
        u16::MAX - darkness as u16
    });
    Rgba([red, green, blue, u16::MAX])
}

/// The decoder would fill the missing part with grey, and say nothing.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(b"\xff\xd8") else { return false };
    // Skips the segments before the first scan, since a thumbnail in one has an end mark of its own.
    while let [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] = *rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).any(|mark| mark == b"\xff\xd9")
}

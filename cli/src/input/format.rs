//! What kind of file an input is.

use std::path::Path;

use crate::array::npy;
use crate::files;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Picture,
    Sound,
    Npy,
    Npz,
    Json,
    Csv,
    Tsv,
    Raw,
}

impl Format {
    pub const NAMES: &str = "PNG, JPEG, BMP, WebP, TIFF, GIF, WAV, FLAC, MP3, .npy, .npz, .json and .csv";

    pub fn of_name(path: &Path) -> Option<Self> {
        Some(match &*files::extension(path) {
            "png" | "jpg" | "jpeg" | "bmp" | "webp" | "tif" | "tiff" | "gif" => Self::Picture,
            "wav" | "flac" | "mp3" => Self::Sound,
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "json" => Self::Json,
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "bin" | "raw" => Self::Raw,
            _ => return None,
        })
    }

    pub fn of_content(head: &[u8]) -> Option<Self> {
        match head {
            _ if head.starts_with(npy::MAGIC) => Some(Self::Npy),
            [b'P', b'K', 3, 4, ..] => Some(Self::Npz),
            [b'f', b'L', b'a', b'C', ..] | [b'I', b'D', b'3', ..=4, ..] => Some(Self::Sound),
            _ if head.get(8..12) == Some(b"WAVE") => Some(Self::Sound),
            _ => image::guess_format(head)
                .ok()
                .filter(|format| format.reading_enabled())
                .map(|_| Self::Picture),
        }
    }
}

//! The files that `--output` and `--draw` write.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use image::{ImageFormat, RgbImage};

use super::rows::Rows;
use crate::array::{Array, npy};
use crate::files;
use crate::model::Port;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Npz,
    Npy,
    Csv,
    Picture,
}

/// A file, and the format that its name promises.
#[derive(Clone)]
pub struct Destination {
    pub path: PathBuf,
    pub kind: Kind,
}

impl Destination {
    pub fn parser() -> impl TypedValueParser<Value = Self> {
        PathBufValueParser::new().try_map(|path| {
            let kind = match &*files::extension(&path) {
                "npz" | "zip" | "" => Kind::Npz,
                "npy" => Kind::Npy,
                "csv" => Kind::Csv,
                "png" | "jpg" | "jpeg" => Kind::Picture,
                _ => bail!("the formats are .npz, .npy, .csv, .png and .jpg; --json prints JSON"),
            };
            Ok(Self { path, kind })
        })
    }

    /// After the last run. Writes nothing if none succeeded; pictures were written as they came.
    pub fn write(&self, saved: &[Saved], rows: Rows, ports: &[Port]) -> Result<()> {
        let named = saved.iter().flat_map(|saved| {
            ports.iter().map(|port| format!("{}{}", saved.prefix, port.name)).zip(&saved.arrays)
        });
        let named: Vec<_> = named.collect();
        let bytes = match (self.kind, &named[..]) {
            _ if saved.is_empty() && rows.is_empty() => return Ok(()),
            (Kind::Picture, _) => return Ok(()),
            (Kind::Csv, _) => rows.into_csv()?,
            (Kind::Npz, _) => npy::write_archive(&named)?,
            (Kind::Npy, [(_, array)]) => npy::write(array)?,
            (Kind::Npy, _) => bail!("a .npy file holds one array, not {}; save them as .npz", named.len()),
        };
        files::write(&self.path, &bytes)
    }
}

/// The outputs of one run, kept for `--output` and `--expect`.
pub struct Saved {
    /// Before each output's name: empty, or for a batch `FILE/`.
    pub prefix: String,
    pub arrays: Vec<Array>,
}

impl Saved {
    /// Several windows become the first axis of each output.
    pub fn new(file: Option<&Path>, mut windows: Vec<Vec<Array>>, ports: &[Port]) -> Result<Self> {
        let prefix = file.into_iter().flatten().map(|part| part.to_string_lossy() + "/").collect();
        if windows.len() <= 1 {
            return Ok(Self { prefix, arrays: windows.pop().unwrap_or_default() });
        }
        let stack = |(index, port): (usize, &Port)| {
            let arrays: Vec<_> = windows.iter().map(|window| &window[index]).collect();
            Array::stack(&arrays).with_context(|| format!("cannot keep output {:?}", port.name))
        };
        Ok(Self { prefix, arrays: ports.iter().enumerate().map(stack).collect::<Result<_>>()? })
    }
}

/// For a `file` of a batch, `target` is a folder.
pub fn picture(pixels: &RgbImage, target: &Path, file: Option<&Path>) -> Result<()> {
    let path = match file {
        Some(file) => {
            let path = target.join(file).with_added_extension("png");
            let folder = path.parent().unwrap_or(target);
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the folder {}", folder.display()))?;
            path
        }
        None => target.into(),
    };
    let is_jpeg = matches!(&*files::extension(&path), "jpg" | "jpeg");
    let mut bytes = Cursor::new(Vec::new());
    pixels.write_to(&mut bytes, if is_jpeg { ImageFormat::Jpeg } else { ImageFormat::Png })?;
    files::write(&path, bytes.get_ref())
}

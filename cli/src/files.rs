//! Reading and writing files.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// An open file or pipe whose start can be looked at before it is read.
pub struct Opened {
    pub head: Vec<u8>,
    rest: File,
}

impl Opened {
    const HEAD_BYTES: u64 = 4096;

    pub fn new(path: &Path) -> Result<Self> {
        let open = || {
            let rest = File::open(path)?;
            let mut head = Vec::new();
            (&rest).take(Self::HEAD_BYTES).read_to_end(&mut head)?;
            anyhow::Ok(Self { head, rest })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn into_reader(self) -> impl Read + Send + Sync + 'static {
        Cursor::new(self.head).chain(self.rest)
    }

    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        self.rest.read_to_end(&mut self.head)?;
        Ok(self.head)
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub const NOT_UTF8: &str = "it is not UTF-8 text; save it as UTF-8";

/// UTF-8, or what a byte order mark says.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!damaged && !text.contains('\0'), NOT_UTF8);
    Ok(text)
}

/// Writes all of `bytes`, or leaves `path` as it was.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    // A device or a pipe, such as /dev/stdout, must not be replaced by a file.
    if path.exists() && !path.is_file() {
        return Ok(std::fs::write(path, bytes)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().filter(|folder| folder.is_dir()).context("its folder does not exist")?;
    // `create_new` gives the usual permissions, where a temporary file's would be private.
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    draft.write_all(bytes)?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}

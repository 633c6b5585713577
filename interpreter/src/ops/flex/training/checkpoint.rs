//! The checkpoint format, which `docs/training.md` describes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, Write};
use std::path::Path;
use std::rc::Rc;

use super::folder;
use crate::op::TensorInfo;

const MAGIC: [u8; 8] = *b"FLINTCKP";
const VERSION: u64 = 1;
/// Bytes of a name, a type or a shape.
pub(super) const LONGEST_FIELD: usize = 1 << 16;

pub(super) struct Entry<'a> {
    pub name: &'a [u8],
    pub info: &'a TensorInfo,
    pub bytes: &'a [u8],
}

fn invalid(reason: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason.into())
}

/// It replaces only a checkpoint or an empty file, so a model cannot destroy the folder's other files.
pub(super) fn write(path: &Path, entries: &[Entry]) -> io::Result<()> {
    if path.metadata().is_ok_and(|old| old.len() > 0) {
        check_magic(&mut File::open(path)?)?;
    }
    folder::replace(path, |file| {
        let mut file = BufWriter::new(file);
        file.write_all([MAGIC, VERSION.to_le_bytes(), (entries.len() as u64).to_le_bytes()].as_flattened())?;
        for Entry { name, info, bytes } in entries {
            let shape: Vec<_> = info.shape.iter().flat_map(|&len| (len as u64).to_le_bytes()).collect();
            for field in [name, info.dtype.to_string().as_bytes(), &shape, bytes] {
                file.write_all(&(field.len() as u64).to_le_bytes())?;
                file.write_all(field)?;
            }
        }
        file.flush()
    })
}

fn check_magic(file: &mut impl Read) -> io::Result<()> {
    let mut magic = [0; MAGIC.len()];
    match file.read_exact(&mut magic) {
        Ok(()) if magic == MAGIC => Ok(()),
        Err(cause) if cause.kind() != ErrorKind::UnexpectedEof => Err(cause),
        _ => Err(invalid("it is no Flintlite checkpoint")),
    }
}

/// A tensor in a checkpoint.
pub(super) struct Stored {
    name: Vec<u8>,
    pub dtype: Vec<u8>,
    pub shape: Vec<i64>,
    /// Where its bytes lie.
    start: u64,
    pub len: u64,
}

pub(super) struct Reader {
    file: BufReader<File>,
    count: u64,
    len: u64,
}

impl Reader {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut reader = Self { len: file.metadata()?.len(), file: BufReader::new(file), count: 0 };
        check_magic(&mut reader.file)?;
        let version = reader.number()?;
        if version != VERSION {
            return Err(invalid(format!("it has version {version}, but this Flintlite reads {VERSION}")));
        }
        reader.count = reader.number()?;
        Ok(reader)
    }

    /// The tensors of these names. It walks past all, so that a file that is cut short restores none.
    pub fn find(&mut self, names: &[&[u8]]) -> io::Result<Vec<Rc<Stored>>> {
        let mut found: HashMap<Vec<u8>, _> = names.iter().map(|name| (name.to_vec(), None)).collect();
        for _ in 0..self.count {
            let stored = self.next()?;
            if let Some(place) = found.get_mut(&stored.name) {
                *place = Some(Rc::new(stored));
            }
        }
        let missing = |name: &[u8]| invalid(format!("it has no tensor \"{}\"", name.escape_ascii()));
        names.iter().map(|name| found[*name].clone().ok_or_else(|| missing(name))).collect()
    }

    pub fn read(&mut self, stored: &Stored, bytes: &mut [u8]) -> io::Result<()> {
        self.file.seek(io::SeekFrom::Start(stored.start))?;
        self.file.read_exact(bytes)
    }

    fn next(&mut self) -> io::Result<Stored> {
        let name = self.field()?;
        let dtype = self.field()?;
        let shape = self.field()?.as_chunks().0.iter().map(|&len| i64::from_le_bytes(len)).collect();
        let len = self.number()?;
        let start = self.file.stream_position()?;
        if len > self.len.saturating_sub(start) {
            return Err(invalid("it is cut short"));
        }
        self.file.seek_relative(len as i64)?;
        Ok(Stored { name, dtype, shape, start, len })
    }

    fn field(&mut self) -> io::Result<Vec<u8>> {
        let len = self.number()?;
        if len > LONGEST_FIELD as u64 {
            return Err(invalid("it is damaged"));
        }
        let mut bytes = vec![0; len as usize];
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn number(&mut self) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.fill(&mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    fn fill(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        self.file.read_exact(bytes).map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => invalid("it is cut short"),
            _ => cause,
        })
    }
}

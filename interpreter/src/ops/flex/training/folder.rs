//! Keeps the files that a model names inside the folder that the caller has allowed.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

use crate::Result;

/// The place of a file that is inside `folder` once links are followed. It is a plain file, or none yet.
pub(super) fn resolve(folder: Option<&Path>, name: &[u8]) -> Result<PathBuf> {
    let Some(folder) = folder else {
        bail!(Unsupported, "a model may use files only in a checkpoint folder, and the options name none");
    };
    let folder =
        folder.canonicalize().map_err(|cause| error!(Io, "the checkpoint folder {folder:?}: {cause}"))?;
    let name = str::from_utf8(name).map_err(|_| error!("the file's name is not UTF-8"))?;
    // One message for all, so that it says nothing of what exists elsewhere.
    let outside = || error!("{name:?} names no plain file inside the checkpoint folder {folder:?}");
    let path = folder.join(name);
    let parent = path.parent().and_then(|parent| parent.canonicalize().ok());
    let parent = parent.filter(|parent| parent.starts_with(&folder)).ok_or_else(outside)?;
    let path = parent.join(path.file_name().ok_or_else(outside)?);
    match path.symlink_metadata() {
        Ok(found) if !found.is_file() => Err(outside()),
        _ => Ok(path),
    }
}

/// Afterwards the file is as it was, or holds all that `write` wrote.
pub(super) fn replace(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let temporary = path.with_file_name(format!(".flintlite-{:016x}", RandomState::new().hash_one(0)));
    let file = File::create_new(&temporary)?;
    let written = write(&file).and_then(|()| file.sync_all());
    drop(file);
    written.and_then(|()| fs::rename(&temporary, path)).inspect_err(|_| drop(fs::remove_file(&temporary)))
}

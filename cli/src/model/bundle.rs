//! MediaPipe's `.task` bundles: zip archives of models, and of other bundles.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use flintlite_schema::Bytes;
use zip::{CompressionMethod, ZipArchive};

/// MediaPipe stores its models as they are, so this only bounds what other archives may grow to.
const MOST_UNPACKED_BYTES: u64 = 1 << 30;
const MOST_MEMBERS: usize = 256;

/// A model in a bundle.
pub struct Member {
    /// Its path, after that of the inner bundle if it is in one.
    pub name: String,
    archive: Bytes,
    index: usize,
}

pub fn is_archive(bytes: &[u8]) -> bool {
    // MediaPipe pads the start of a bundle, to align the models in it.
    (0..8).any(|offset| bytes.get(offset..).is_some_and(|rest| rest.starts_with(b"PK\x03\x04")))
}

/// Empty for a file that is no bundle.
pub fn members(file: &Bytes) -> Result<Vec<Member>> {
    let mut members = Vec::new();
    let mut room = MOST_UNPACKED_BYTES;
    for entry in entries(file, "") {
        if entry.name.ends_with(".task") {
            members.extend(entries(&entry.unpack(&mut room)?, &format!("{}/", entry.name)));
        } else {
            members.push(entry);
        }
        members.retain(|member| member.name.ends_with(".tflite"));
        ensure!(members.len() <= MOST_MEMBERS, "it holds more than the limit of {MOST_MEMBERS} models");
    }
    Ok(members)
}

fn entries(file: &Bytes, prefix: &str) -> Vec<Member> {
    let Some(archive) = is_archive(file).then(|| ZipArchive::new(Cursor::new(&file[..])).ok()).flatten()
    else {
        return Vec::new();
    };
    let names = archive.file_names().enumerate().filter_map(|(index, name)| Some((index, name.ok()?)));
    // macOS adds a file of attributes for each one that it packs.
    let names = names.filter(|(_, name)| !name.starts_with("__MACOSX/"));
    names
        .map(|(index, name)| Member { name: format!("{prefix}{name}"), archive: file.clone(), index })
        .collect()
}

/// The member with this name, which may lack its folders and its extension; or else the only one.
pub fn pick<'a>(members: &'a [Member], name: Option<&str>) -> Result<&'a Member> {
    let is_named = |member: &&Member| {
        let forms = [&*member.name, member.name.trim_end_matches(".tflite")];
        name.is_none_or(|name| forms.iter().any(|form| *form == name || form.ends_with(&format!("/{name}"))))
    };
    let exact = members.iter().find(|member| Some(&*member.name) == name);
    let fitting: Vec<_> =
        exact.map_or_else(|| members.iter().filter(is_named).collect(), |member| vec![member]);
    let names = members.iter().map(|member| &*member.name).collect::<Vec<_>>().join(", ");
    match (&fitting[..], name) {
        ([member], _) => Ok(member),
        ([], Some(name)) => bail!("it has no model {name:?}, only {names}"),
        _ => bail!("it holds {names}; pick one as BUNDLE:NAME"),
    }
}

impl Member {
    pub fn bytes(&self) -> Result<Bytes> {
        let mut room = MOST_UNPACKED_BYTES;
        self.unpack(&mut room)
    }

    /// What has to be inflated is taken off `room`.
    fn unpack(&self, room: &mut u64) -> Result<Bytes> {
        let mut archive = ZipArchive::new(Cursor::new(&self.archive[..]))?;
        let file = archive.by_index(self.index)?;
        let size = file.size();
        if file.compression() == CompressionMethod::Stored {
            let part = file.data_start().and_then(|start| self.archive.part(start, size));
            return part.with_context(|| format!("{} is cut off", self.name));
        }
        *room = room.checked_sub(size).with_context(|| {
            format!("{} unpacks past the limit of {MOST_UNPACKED_BYTES} bytes; unzip it first", self.name)
        })?;
        let mut bytes = Vec::new();
        // One more byte reaches the end, where the checksum is tested.
        file.take(size + 1).read_to_end(&mut bytes).with_context(|| format!("{} is damaged", self.name))?;
        Ok(Bytes::new(bytes))
    }
}

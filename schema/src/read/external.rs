//! Constants whose bytes lie outside the file, in named groups that the caller supplies.

use std::collections::HashMap;

use super::{index, text};
use crate::{Bytes, Result, ensure, error, generated as raw};

/// How much of a group's name an error shows.
const MOST_NAME_CHARS: usize = 100;

pub(super) struct External<'a> {
    groups: Vec<Group>,
    buffers: HashMap<u32, raw::ExternalBuffer<'a>>,
}

struct Group {
    name: String,
    bytes: Option<Bytes>,
}

impl<'a> External<'a> {
    pub fn new(root: raw::Model<'a>, supply: &mut dyn FnMut(&str) -> Option<Bytes>) -> Self {
        let names = root.external_groups().into_iter().flatten().map(|group| text(group.name()));
        Self {
            groups: names.map(|name| Group { bytes: supply(&name), name }).collect(),
            buffers: root.external_buffers().iter().flatten().map(|buffer| (buffer.id(), buffer)).collect(),
        }
    }

    /// The bytes of all groups.
    pub fn supplied(&self) -> usize {
        self.groups
            .iter()
            .flat_map(|group| &group.bytes)
            .map(|bytes| bytes.len())
            .fold(0, usize::saturating_add)
    }

    pub fn buffer(&self, id: u32) -> Result<Bytes> {
        let buffer =
            self.buffers.get(&id).ok_or_else(|| error!(Malformed, "external buffer {id} does not exist"))?;
        let Group { name, bytes } =
            &self.groups[index("external group", buffer.group().into(), self.groups.len())?];
        // Any number of tensors may fail on one long name.
        let name: String = name.chars().take(MOST_NAME_CHARS).collect();
        let packing = buffer.packing().map_or(&[][..], |packing| packing.bytes());
        ensure!(
            matches!(packing, b"" | b"unpacked"),
            Unsupported,
            "external buffer {id} is packed for another runtime"
        );
        let bytes = bytes
            .as_ref()
            .ok_or_else(|| error!("external buffer {id} is in the group {name:?}, which was not supplied"))?;
        bytes.part(buffer.offset(), buffer.length()).ok_or_else(|| {
            error!(
                "external buffer {id} passes the end of the group {name:?}, which has {} bytes",
                bytes.len()
            )
        })
    }
}

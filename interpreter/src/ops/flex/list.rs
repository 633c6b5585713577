//! A list of tensors as the bytes of a variant tensor, so that loops carry it like any other value.
//!
//! A [`Header`] comes first, then a slot of equal size for each item: an [`Entry`] and its bytes.

use bytemuck::{Pod, Zeroable, bytes_of, pod_read_unaligned};

use crate::ops::prelude::*;

const MOST_RANK: usize = 8;

/// A shape in which the rank, or any length, may be unknown: -1.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Pattern {
    rank: i32,
    lengths: [i32; MOST_RANK],
}

impl Pattern {
    const UNKNOWN: Self = Self { rank: -1, lengths: [-1; MOST_RANK] };

    fn new(lengths: impl ExactSizeIterator<Item = i64>) -> Result<Self> {
        let rank = lengths.len();
        ensure!(rank <= MOST_RANK, Limit, "a list's items have rank {rank}, and {MOST_RANK} is the most");
        let mut pattern = Self { rank: rank as i32, ..Self::UNKNOWN };
        for (entry, len) in pattern.lengths.iter_mut().zip(lengths) {
            ensure!((-1..=i32::MAX.into()).contains(&len), "a list's items have an axis of length {len}");
            *entry = len as i32;
        }
        Ok(pattern)
    }

    pub fn exactly(shape: &[usize]) -> Result<Self> {
        Self::new(shape.iter().map(|&len| len as i64))
    }

    /// From a tensor of lengths, or a scalar for an unknown rank.
    pub fn from_tensor(tensor: &TensorInfo, lengths: Ints) -> Result<Self> {
        if tensor.shape.is_empty() { Ok(Self::UNKNOWN) } else { Self::new(lengths.iter()) }
    }

    /// `None` for an unknown rank.
    pub fn lengths(&self) -> Option<&[i32]> {
        self.lengths.get(..usize::try_from(self.rank).ok()?)
    }

    /// What both say.
    pub fn merged(mut self, other: Self) -> Result<Self> {
        let Some((a, b)) = self.lengths().zip(other.lengths()) else {
            return Ok(if self.lengths().is_some() { self } else { other });
        };
        let fit = a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| a == b || a < 0 || b < 0);
        ensure!(fit, "a list's items cannot have both shape {a:?} and shape {b:?}");
        self.lengths.iter_mut().zip(other.lengths).for_each(|(len, other)| *len = other.max(*len));
        Ok(self)
    }

    /// With another first length, or an unknown one.
    pub fn with_rows(mut self, rows: Option<usize>) -> Self {
        self.lengths[0] = rows.map_or(-1, |rows| rows as i32);
        self
    }

    /// The shape, if all of it is known.
    pub fn shape(&self) -> Option<Shape> {
        let shape: Shape = self.lengths()?.iter().map(|&len| len.try_into().ok()).collect::<Option<_>>()?;
        shape.check().is_ok().then_some(shape)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    /// What every item's shape fits.
    pattern: Pattern,
    count: u32,
    /// Bytes for each item.
    room: u32,
}

/// All zeros for an item that was never set.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    /// One more than the type's code.
    dtype: i32,
    shape: Pattern,
}

pub(super) struct Item<'a> {
    pub dtype: DataType,
    pub shape: Shape,
    pub bytes: &'a [u8],
}

impl<'a> Item<'a> {
    pub fn from_input(io: &mut Eval<'a>, index: usize) -> Result<Self> {
        let TensorInfo { dtype, shape, .. } = io.input_info(index)?;
        Ok(Self { dtype: *dtype, shape: shape.clone(), bytes: io.input_bytes(index)? })
    }

    /// One of its slices along the first axis.
    pub fn row(&self, index: usize) -> Self {
        let width = self.dtype.bytes_for(self.shape.span(1..));
        Self {
            dtype: self.dtype,
            shape: self.shape[1..].into(),
            bytes: &self.bytes[index * width..][..width],
        }
    }
}

/// A checked view of a list. Files and callers can put any bytes in a variant.
#[derive(Clone, Copy)]
pub(super) struct List<'a> {
    pub pattern: Pattern,
    pub count: usize,
    pub room: usize,
    slots: &'a [u8],
}

impl<'a> List<'a> {
    pub fn empty(pattern: Pattern) -> Self {
        Self { pattern, count: 0, room: 0, slots: &[] }
    }

    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let list = bytes.split_at_checked(size_of::<Header>()).map(|(header, slots)| {
            let Header { pattern, count, room } = pod_read_unaligned(header);
            Self { pattern, count: count as usize, room: room as usize, slots }
        });
        let whole = |list: &Self| size(list.count, list.room) == bytes.len();
        list.filter(whole).ok_or_else(|| error!("the variant holds no list of tensors"))
    }

    /// The position that an index names.
    pub fn position(&self, index: i64) -> Result<usize> {
        ensure!((0..self.count as i64).contains(&index), "item {index} is outside a list of {}", self.count);
        Ok(index as usize)
    }

    /// `None` if it was never set.
    pub fn get(&self, position: usize) -> Option<Item<'a>> {
        let slot = self.slots.get(position * slot_size(self.room)..)?;
        let (entry, bytes) = slot.split_at_checked(size_of::<Entry>())?;
        let entry: Entry = pod_read_unaligned(entry);
        let dtype = DataType::from_code(entry.dtype.wrapping_sub(1) as i8)?;
        let shape = entry.shape.shape()?;
        Some(Item { bytes: bytes[..self.room].get(..dtype.bytes_for(shape.elements()))?, dtype, shape })
    }

    /// Copies it to output 0 with `count` items, and room for new ones of `room` bytes.
    pub fn edit<'b>(&self, io: &mut Eval<'b>, count: usize, room: usize) -> Result<ListMut<'b>> {
        let room = room.max(self.room);
        let len = size(count, room);
        ensure!(len <= i32::MAX as usize, Limit, "a list of {count} items of {room} bytes is past 2 GB");
        let (header, slots) = io.output_sized(0, len)?.split_at_mut(size_of::<Header>());
        header.copy_from_slice(bytes_of(&Header {
            pattern: self.pattern,
            count: count as u32,
            room: room as u32,
        }));
        let kept = if room == self.room { slots.len().min(self.slots.len()) } else { 0 };
        slots[..kept].copy_from_slice(&self.slots[..kept]);
        slots[kept..].fill(0);
        if room != self.room {
            let old = self.slots.chunks(slot_size(self.room));
            slots
                .chunks_mut(slot_size(room))
                .zip(old)
                .for_each(|(to, from)| to[..from.len()].copy_from_slice(from));
        }
        Ok(ListMut { pattern: self.pattern, room, slots })
    }
}

fn slot_size(room: usize) -> usize {
    room.saturating_add(size_of::<Entry>())
}

fn size(count: usize, room: usize) -> usize {
    count.saturating_mul(slot_size(room)).saturating_add(size_of::<Header>())
}

/// A list whose items can be set.
pub(super) struct ListMut<'a> {
    pattern: Pattern,
    room: usize,
    slots: &'a mut [u8],
}

impl<'a> ListMut<'a> {
    pub fn parse(bytes: &'a mut [u8]) -> Result<Self> {
        let List { pattern, room, .. } = List::parse(bytes)?;
        Ok(Self { pattern, room, slots: &mut bytes[size_of::<Header>()..] })
    }

    /// The position and the item's size must be within the list's count and room.
    pub fn set(&mut self, position: usize, item: &Item) -> Result<()> {
        let entry = Entry {
            dtype: item.dtype as i32 + 1,
            shape: self.pattern.merged(Pattern::exactly(&item.shape)?)?,
        };
        let slot = &mut self.slots[position * slot_size(self.room)..];
        slot[..size_of::<Entry>()].copy_from_slice(bytes_of(&entry));
        slot[size_of::<Entry>()..][..item.bytes.len()].copy_from_slice(item.bytes);
        Ok(())
    }
}

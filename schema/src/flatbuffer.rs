//! Reads a FlatBuffer of another schema by its fields' numbers. `None` stands for an offset that leads outside it.

#[derive(Clone, Copy)]
pub struct Table<'a> {
    buffer: &'a [u8],
    start: usize,
    /// Each field's distance from `start`, or 0 if it is absent.
    slots: &'a [[u8; 2]],
}

fn read<const N: usize>(buffer: &[u8], at: usize) -> Option<[u8; N]> {
    buffer.get(at..)?.first_chunk().copied()
}

fn follow(buffer: &[u8], at: usize) -> Option<usize> {
    at.checked_add(u32::from_le_bytes(read(buffer, at)?) as usize)
}

impl<'a> Table<'a> {
    pub fn root(buffer: &'a [u8]) -> Option<Self> {
        Self::referred_at(buffer, 0)
    }

    fn referred_at(buffer: &'a [u8], at: usize) -> Option<Self> {
        let start = follow(buffer, at)?;
        let vtable = start.checked_sub_signed(i32::from_le_bytes(read(buffer, start)?) as isize)?;
        let vtable_len = u16::from_le_bytes(read(buffer, vtable)?).into();
        // The slots follow the vtable's own length and the table's.
        let slots = buffer[vtable..].get(4..vtable_len)?.as_chunks().0;
        Some(Self { buffer, start, slots })
    }

    fn place(self, field: usize) -> Option<usize> {
        let distance = u16::from_le_bytes(*self.slots.get(field)?);
        (distance != 0).then(|| self.start + usize::from(distance))
    }

    pub fn has(self, field: usize) -> bool {
        self.place(field).is_some()
    }

    /// An absent scalar is zero.
    pub fn scalar<const N: usize>(self, field: usize) -> Option<[u8; N]> {
        self.place(field).map_or(Some([0; N]), |at| read(self.buffer, at))
    }

    pub fn table(self, field: usize) -> Option<Self> {
        Self::referred_at(self.buffer, self.place(field)?)
    }

    pub fn string(self, field: usize) -> Option<&'a [u8]> {
        self.list::<1>(field).map(<[_]>::as_flattened)
    }

    /// A vector of scalars of `N` bytes.
    pub fn list<const N: usize>(self, field: usize) -> Option<&'a [[u8; N]]> {
        let (start, len) = self.vector(field)?;
        self.buffer[start..].as_chunks().0.get(..len)
    }

    pub fn tables(self, field: usize) -> Option<impl ExactSizeIterator<Item = Option<Self>>> {
        let (start, len) = self.vector(field)?;
        self.buffer[start..].get(..len.checked_mul(4)?)?;
        Some((0..len).map(move |index| Self::referred_at(self.buffer, start + 4 * index)))
    }

    /// Where the elements start, and their number. An absent vector is empty.
    fn vector(self, field: usize) -> Option<(usize, usize)> {
        let Some(at) = self.place(field) else { return Some((0, 0)) };
        let start = follow(self.buffer, at)?;
        let len = u32::from_le_bytes(read(self.buffer, start)?);
        Some((start + 4, len as usize))
    }
}

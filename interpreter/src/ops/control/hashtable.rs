//! HASHTABLE and its IMPORT, FIND and SIZE: tables between strings and int64s, filled once.

use std::cell::RefMut;

use bytemuck::{Pod, Zeroable};

use super::resources::{Resources, check_handle, handle};
use crate::memory::Buffer;
use crate::ops::prelude::*;

#[derive(Default)]
struct Table {
    /// The values have the other type.
    keys: DataType,
    imported: bool,
    /// [`Entry`]s, of which the first `len` are distinct and sorted by key.
    entries: Buffer,
    len: usize,
    text: Buffer,
}

/// A key and its value, whichever is which.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    number: i64,
    /// Where the string lies in the table's text.
    start: u64,
    end: u64,
    /// Its place in the import.
    index: u64,
}

impl Entry {
    fn string<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.start as usize..self.end as usize]
    }
}

fn check_types(keys: DataType, values: DataType) -> Result<()> {
    let known =
        matches!((keys, values), (DataType::I64, DataType::String) | (DataType::String, DataType::I64));
    ensure!(known, Unsupported, "no table maps {keys} to {values}");
    Ok(())
}

/// The table that input 0 names. If the node has keys, they must be of its type.
fn table<'a>(io: &mut Eval<'a>) -> Result<RefMut<'a, Table>> {
    let handle = handle(io)?;
    let table = RefMut::filter_map(io.context.state::<Resources<Table>>(), |tables| tables.get(handle));
    let table = table.map_err(|_| error!("table {handle} does not exist"))?;
    let given = if io.has_input(1) { io.input_info(1)?.dtype } else { table.keys };
    ensure!(given == table.keys, "table {handle} has {} keys, not {given}", table.keys);
    Ok(table)
}

pub(super) struct Create(options::Hashtable);

impl Kernel for Create {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options: options::Hashtable = node.options()?;
        check_types(options.key_dtype, options.value_dtype)?;
        node.set_output(0, DataType::Resource, &[1])?;
        Ok(Self(options))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let options::Hashtable { table_id, key_dtype, .. } = self.0;
        let mut tables = io.context.state::<Resources<Table>>();
        if tables.get(table_id).is_none() {
            tables.get_or_create(table_id, &io.context.memory)?.keys = key_dtype;
        }
        io.output_as(0)?.fill(table_id);
        Ok(())
    }
}

pub(super) struct Import;

impl Kernel for Import {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        check_handle(node)?;
        let keys = node.input(1)?;
        let values = node.input(2)?;
        check_types(keys.dtype, values.dtype)?;
        ensure!(keys.shape == values.shape, "keys of shape {} have values of {}", keys.shape, values.shape);
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let table = &mut *table(io)?;
        if table.imported {
            return Ok(());
        }
        let by_string = table.keys == DataType::String;
        let (strings, numbers) = if by_string { (1, 2) } else { (2, 1) };
        let strings = io.strings(strings)?;
        let numbers = io.input::<i64>(numbers)?;
        table.text = Buffer::new(strings.iter().map(<[u8]>::len).sum(), &io.context.memory)?;
        table.entries = Buffer::of::<Entry>(numbers.len(), &io.context.memory)?;
        let text = table.text.values_mut::<u8>();
        let entries = table.entries.values_mut::<Entry>();
        let mut start = 0;
        for (index, string) in strings.iter().enumerate() {
            let end = start + string.len();
            text[start..end].copy_from_slice(string);
            entries[index] =
                Entry { number: numbers[index], start: start as u64, end: end as u64, index: index as u64 };
            start = end;
        }

        // Of equal keys the first one counts.
        let order = |a: &Entry, b: &Entry| {
            if by_string { a.string(text).cmp(b.string(text)) } else { a.number.cmp(&b.number) }
        };
        entries.sort_unstable_by(|a, b| order(a, b).then(a.index.cmp(&b.index)));
        for index in 0..entries.len() {
            if table.len == 0 || order(&entries[table.len - 1], &entries[index]).is_ne() {
                entries[table.len] = entries[index];
                table.len += 1;
            }
        }
        table.imported = true;
        Ok(())
    }
}

pub(super) struct Find;

impl Kernel for Find {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        check_handle(node)?;
        let keys = node.input(1)?;
        let default = node.input(2)?;
        check_types(keys.dtype, default.dtype)?;
        ensure!(default.elements() > 0, "the default value is empty");
        node.set_output(0, default.dtype, &keys.shape)?;
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let table = table(io)?;
        ensure!(table.imported, "the table is searched before it is filled");
        let entries = &table.entries.values::<Entry>()[..table.len];
        let text = table.text.values::<u8>();
        if table.keys == DataType::String {
            let keys = io.strings(1)?;
            let default = io.input::<i64>(2)?[0];
            for (value, key) in io.output::<i64>(0)?.iter_mut().zip(keys.iter()) {
                let found = entries.binary_search_by(|entry| entry.string(text).cmp(key));
                *value = found.map_or(default, |at| entries[at].number);
            }
            return Ok(());
        }
        let default = io.strings(2)?.get(0);
        let find = |key: &i64| {
            entries
                .binary_search_by_key(key, |entry| entry.number)
                .map_or(default, |at| entries[at].string(text))
        };
        let values: Vec<_> = io.input(1)?.iter().map(find).collect();
        io.set_strings(0, &values)
    }
}

pub(super) struct Size;

impl Kernel for Size {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        check_handle(node)?;
        node.set_output(0, DataType::I64, &[1]).map(|()| Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        io.output(0)?.fill(table(io)?.len as i64);
        Ok(())
    }
}

//! Files that the model builder cannot write, made by patching its FlatBuffers.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use flintlite::Interpreter;
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke};

use crate::chain;

// Slots of the model's table.
const SUBGRAPHS: usize = 2;
const BUFFERS: usize = 4;

struct Flat(Vec<u8>);

impl Flat {
    fn read<T: bytemuck::Pod>(&self, at: usize) -> T {
        bytemuck::pod_read_unaligned(&self.0[at..][..size_of::<T>()])
    }

    fn follow(&self, at: usize) -> usize {
        at + self.read::<u32>(at) as usize
    }

    /// Where one of the model's vectors holds its offset to a table.
    fn entry(&self, slot: usize, index: usize) -> usize {
        let root = self.follow(0);
        let vtable = root.strict_add_signed(-self.read::<i32>(root) as isize);
        self.follow(root + usize::from(self.read::<u16>(vtable + 4 + 2 * slot))) + 4 + 4 * index
    }

    fn point(&mut self, at: usize, target: usize) {
        self.0[at..][..4].copy_from_slice(&((target - at) as u32).to_le_bytes());
    }
}

#[test]
fn a_shared_table_cannot_multiply_the_work() {
    let with_copies = |copies: usize| {
        let mut subgraphs = vec![Subgraph::default(); 20_000];
        subgraphs[0] = chain(Builtin::Neg, &f32s(&[], &[0.]), 20_000);
        let mut flat = Flat(Model { subgraphs, ..Model::default() }.to_bytes());
        let large = flat.follow(flat.entry(SUBGRAPHS, 0));
        (1..=copies).for_each(|index| flat.point(flat.entry(SUBGRAPHS, index), large));
        flintlite::Model::from_bytes(flat.0)
    };
    assert_eq!(with_copies(1).unwrap().file().subgraphs[1].operators.len(), 20_000);
    assert!(with_copies(19_999).is_err());
}

/// The file is sparse, so it takes next to no room on disk.
#[cfg(target_pointer_width = "64")]
#[test]
fn weights_past_four_gigabytes_are_read_in_place() {
    const OFFSET: u64 = 1 << 31;
    const SHAPE: [usize; 2] = [3 << 27, 2];
    let mut graph = Subgraph::default();
    let last_row = f32s(&[2], &[1.5, -2.]);
    let table = Tensor { shape: SHAPE[..].into(), ..last_row.clone() };
    let operands = [graph.add(table), graph.add_input(&i32s(&[], &[0]))];
    graph.outputs = vec![graph.apply(Builtin::Gather, &operands, (), &last_row)];

    // Buffer 1 becomes a new table at the end: a vtable, the way back to it, an offset and a size.
    let mut flat = Flat(Model::from(graph).to_bytes());
    let size = 8 * SHAPE[0] as u64;
    flat.0.resize(flat.0.len().next_multiple_of(8), 0);
    flat.0.extend(bytemuck::bytes_of(&[10u16, 20, 0, 4, 12, 0]));
    flat.point(flat.entry(BUFFERS, 1), flat.0.len());
    flat.0.extend([&12u32.to_le_bytes()[..], &OFFSET.to_le_bytes(), &size.to_le_bytes()].concat());

    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("large-{}.tflite", std::process::id()));
    let mut file = File::create(&path).unwrap();
    file.write_all(&flat.0).unwrap();
    file.seek(SeekFrom::Start(OFFSET + size - 8)).unwrap();
    file.write_all(last_row.data.as_ref().unwrap()).unwrap();
    let model = flintlite::Model::open(&path);
    fs::remove_file(&path).unwrap();
    let results =
        invoke(&mut Interpreter::new(&model.unwrap()).unwrap(), &[i32s(&[], &[SHAPE[0] as i32 - 1])]);
    assert_same(&results.unwrap(), &[last_row], 0.0, "the last row");
}

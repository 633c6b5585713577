//! RaggedTensorToTensor: rows of different lengths, cut or padded to one.

use super::SUPPORT_RAGGED;
use crate::ops::flex::node_def::NodeDef;
use crate::ops::prelude::*;
use crate::ops::signal::Settings;

const SHAPE: usize = 0;
const VALUES: usize = 1;
const PADDING: usize = 2;
const PARTITION: usize = 3;

pub(super) struct Densify {
    /// The partition lists where each row starts. If not, it is the count of rows and then each value's row.
    has_splits: bool,
}

impl Densify {
    /// Visits each value's row and column, in order, and gives the count of rows.
    fn places(&self, lists: &[Ints], count: usize, visit: &mut dyn FnMut(usize, usize)) -> Result<i64> {
        let list = lists[lists.len() - 1];
        let ordered = list.iter().zip(list.iter().skip(1)).all(|(earlier, later)| earlier <= later);
        let ends = list.iter().next().zip(list.iter().next_back());
        if self.has_splits {
            ensure!(ordered && ends == Some((0, count as i64)), "the row splits must rise from 0 to {count}");
            for row in 0..list.len() - 1 {
                (0..list.get(row + 1) - list.get(row)).for_each(|column| visit(row, column as usize));
            }
            return Ok(list.len() as i64 - 1);
        }
        let rows = lists[0].scalar()?;
        let fits =
            ordered && list.len() == count && ends.is_none_or(|(first, last)| first >= 0 && last < rows);
        ensure!(fits, "the row ids must put {count} values in {rows} rows, in order");
        let mut column = 0;
        for (index, row) in list.iter().enumerate() {
            column = if index > 0 && row == list.get(index - 1) { column + 1 } else { 0 };
            visit(row as usize, column);
        }
        Ok(rows)
    }
}

fn partition_kinds<'a>(node: &Prepare<'a>) -> Result<Vec<&'a str>> {
    const KEY: &str = "row_partition_types";
    if node.node.key().name() != SUPPORT_RAGGED {
        return Ok(NodeDef::parse(node.custom_options())?.texts(KEY));
    }
    // Entries can share one long text, and more than two are refused.
    let kinds = Settings::of(node)?.list(KEY).take(3);
    Ok(kinds.map_while(|kind| str::from_utf8(kind.text()?).ok()).collect())
}

impl Kernel for Densify {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let has_splits = node.input_count() == PARTITION + 1;
        let wanted = if has_splits { &["ROW_SPLITS"][..] } else { &["FIRST_DIM_SIZE", "VALUE_ROWIDS"] };
        let kinds = partition_kinds(node)?;
        ensure!(kinds == wanted, Unsupported, "the partitions {kinds:?} are not those of one ragged axis");
        let TensorInfo { dtype, shape, .. } = node.input(VALUES)?;
        shape.axis(0)?;
        // Values without bytes could be countless.
        ensure!(shape.span(1..) > 0, Unsupported, "each value in the shape {shape} is empty");
        if dtype.bits() < 8 || [single_element(node, PADDING)?, node.output(0)?.dtype] != [*dtype; 2] {
            return Err(node.unsupported_types());
        }
        (PARTITION..node.input_count())
            .chain([SHAPE])
            .try_for_each(|index| check_integers(node.input(index)?))?;
        Ok(Self { has_splits })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let lists = (PARTITION..io.input_count()).map(|index| io.ints(index)).collect::<Result<Vec<_>>>()?;
        let TensorInfo { dtype, shape: given, .. } = io.input_info(VALUES)?;
        let mut width = 0;
        let rows = self.places(&lists, given[0], &mut |_, column| width = width.max(column as i64 + 1))?;
        let mut lengths: Vec<_> =
            [rows, width].into_iter().chain(given[1..].iter().map(|&len| len as i64)).collect();
        // A scalar leaves every length open, as -1 leaves one.
        if io.input_info(SHAPE)?.shape.rank() > 0 {
            let stated = io.ints(SHAPE)?.to_list()?;
            ensure!(stated.len() == lengths.len(), "the shape {stated:?} must have {} axes", lengths.len());
            lengths
                .iter_mut()
                .zip(stated)
                .filter(|(_, stated)| *stated != -1)
                .for_each(|(len, stated)| *len = stated);
        }
        let shape = Shape::from_signed(&lengths)?;
        ensure!(shape[2..] == given[1..], Unsupported, "the shape {shape} changes values of shape {given}");
        io.resize_output(0, &shape)?;

        let padding = io.input_bytes(PADDING)?;
        let output = io.output_bytes(0)?;
        output.chunks_exact_mut(padding.len()).for_each(|slot| slot.copy_from_slice(padding));
        let size = dtype.bytes_for(given.span(1..));
        let mut values = io.input_bytes(VALUES)?;
        self.places(&lists, given[0], &mut |row, column| {
            let (value, rest) = values.split_at(size);
            values = rest;
            if row < shape[0] && column < shape[1] {
                output[(row * shape[1] + column) * size..][..size].copy_from_slice(value);
            }
        })?;
        Ok(())
    }
}

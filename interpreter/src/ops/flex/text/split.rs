//! StringSplitV2: each string's words, as a sparse matrix.

use super::{utf8, working_memory};
use crate::ops::flex::node_def::NodeDef;
use crate::ops::prelude::*;

const SPACES: [char; 6] = [' ', '\t', '\n', '\x0b', '\x0c', '\r'];

pub(super) struct Split {
    most_splits: usize,
}

impl Split {
    /// With no separator, runs of white space part the words.
    fn words<'a>(&self, text: &'a str, separator: &str, visit: &mut dyn FnMut(&'a str)) {
        if !separator.is_empty() {
            return text.splitn(self.most_splits.saturating_add(1), separator).for_each(visit);
        }
        let mut rest = text;
        for _ in 0..self.most_splits {
            rest = rest.trim_start_matches(SPACES);
            if rest.is_empty() {
                return;
            }
            let (word, after) = rest.split_once(SPACES).unwrap_or((rest, ""));
            visit(word);
            rest = after.trim_start_matches(SPACES);
        }
        visit(rest);
    }
}

impl Kernel for Split {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.input_of(0, DataType::String)?.shape.dims::<1>("the input")?;
        node.input_of(1, DataType::String)?;
        single_element(node, 1)?;
        if [node.output(0)?.dtype, node.output(1)?.dtype] != [DataType::I64, DataType::String] {
            return Err(node.unsupported_types());
        }
        node.set_output(2, DataType::I64, &[2])?;
        let most_splits = NodeDef::parse(node.custom_options())?.int("maxsplit").unwrap_or(-1);
        Ok(Self { most_splits: most_splits.try_into().unwrap_or(usize::MAX) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let separator = utf8(io.input_strings(1)?[0])?;
        let texts = io.strings(0)?;
        let mut count = 0;
        for text in texts.iter() {
            self.words(utf8(text)?, separator, &mut |_| count += 1);
            io.context.canceller.check()?;
        }
        io.resize_output(0, &[count, 2])?;
        io.resize_output(1, &[count])?;
        let _list = working_memory(io, count, size_of::<&[u8]>())?;
        let mut words = Vec::with_capacity(count);
        let places = io.output_as::<[i64; 2]>(0)?;
        let mut width = 0;
        for (row, text) in (0..).zip(texts.iter()) {
            let mut column = 0;
            self.words(utf8(text)?, separator, &mut |word| {
                places[words.len()] = [row, column];
                words.push(word.as_bytes());
                column += 1;
            });
            width = column.max(width);
            io.context.canceller.check()?;
        }
        let rows = io.input_info(0)?.elements() as i64;
        io.output(2)?.copy_from_slice(&[rows, width]);
        io.set_strings(1, &words)
    }
}

//! Turns a [`Formula`] and a node's inputs into a stream of entries.

use std::ops::ControlFlow;
use std::sync::Arc;

use flintlite_kernels::sparse::{self, Entries, Format, Kind, Merge, Merger, Operand};

use super::stored::{Sorted, Stored};
use super::to_dense::{DEFAULT, EntryList, VALUES};
use crate::ir::{Formula, FormulaSource, MOST_TERMS};
use crate::op::Context;
use crate::ops::prelude::*;

pub(super) struct Evaluator {
    formula: Formula,
    /// One for each source.
    loaders: Vec<Loader>,
    onto_copy: bool,
    /// Planned by the first eval, since rewrites prepare many nodes that never run.
    stages: Vec<(Merger, Vec<usize>)>,
    /// Of all stages but the last.
    results: Vec<Sorted>,
}

struct Loader {
    /// The source's first input.
    input: usize,
    kind: Kind,
    form: Form,
}

enum Form {
    List(EntryList),
    Stored(Option<Arc<Sorted>>),
    Dense,
}

/// A result that can be streamed any number of times.
pub(super) struct Stream<'a> {
    pub merge: Merge<'a>,
    context: &'a Context,
}

impl<'a> Stream<'a> {
    pub fn for_each(&self, sink: &mut dyn FnMut(&[u64], &[f32])) -> Result<()> {
        let mut result = Ok(());
        let _ = self.merge.run(&mut |offsets, values| {
            sink(offsets, values);
            result = self.context.canceller.check();
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        result
    }

    /// Refuses a result that has turned dense, and would not fit in memory as such.
    fn new(merge: Merge<'a>, context: &'a Context) -> Result<Self> {
        let entries = merge.most_entries();
        let limit = context.limits().memory;
        let fits = entries <= (limit / size_of::<f32>()) as u64;
        ensure!(fits, Limit, "a sparse result of up to {entries} entries passes the limit of {limit} bytes");
        Ok(Self { merge, context })
    }
}

impl Evaluator {
    /// The sources are the inputs from `first` on. For `onto_copy`, see [`Merger::new`].
    pub fn prepare(node: &mut Prepare, formula: &Formula, mut first: usize, onto_copy: bool) -> Result<Self> {
        let mut loaders = Vec::new();
        for (source, _) in &formula.sources {
            let count = source.inputs().len();
            let form = match *source {
                FormulaSource::List(_, strict) => {
                    let list = EntryList::prepare(node, first, strict)?;
                    // The entries, and the spare room that sorting them takes.
                    for _ in 0..2 {
                        node.reserve::<u64>(list.count);
                        node.reserve::<f32>(list.count);
                    }
                    Form::List(list)
                }
                FormulaSource::Stored(_) => Form::Stored(None),
                FormulaSource::Dense(_) => Form::Dense,
            };
            loaders.push(Loader { input: first, kind: source.kind(node.input(first + count - 1)?), form });
            first += count;
        }
        Ok(Self { formula: formula.clone(), loaders, onto_copy, stages: Vec::new(), results: Vec::new() })
    }

    fn plan(&mut self) {
        let Formula { expression, sources, shape } = &self.formula;
        let mut formats: Vec<_> = sources
            .iter()
            .zip(&self.loaders)
            .map(|((_, shape), loader)| Format { kind: loader.kind, shape })
            .collect();
        let mut stages = expression.clone().split(sources.len()).into_iter();
        while let Some(sparse::Stage { expression, operands }) = stages.next() {
            let own: Vec<_> = operands.iter().map(|&operand| formats[operand]).collect();
            let zero_fill = expression.vanishes(&|at| own[at].kind == Kind::Sparse { zero_fill: true });
            formats.push(Format { kind: Kind::Sparse { zero_fill }, shape });
            let is_last = stages.len() == 0;
            self.stages.push((Merger::new(expression, &own, shape, self.onto_copy && is_last), operands));
        }
        self.results.resize_with(self.stages.len() - 1, Sorted::default);
    }

    /// Loads the sources, and runs every stage but the last.
    pub fn start<'a, 'io: 'a>(&'a mut self, io: &mut Eval<'io>) -> Result<Stream<'a>> {
        if self.stages.is_empty() {
            self.plan();
        }
        let context = io.context;
        let first_result = self.loaders.len();
        let mut operands = [Operand::default(); MOST_TERMS];
        for (operand, loader) in operands.iter_mut().zip(&mut self.loaders) {
            *operand = loader.load(io)?;
        }
        let stages = &self.stages;
        let bind = |stage: usize, operands: &[Operand<'a>]| {
            let (merger, own) = &stages[stage];
            Stream::new(merger.bind(context.cpu.isa, own.iter().map(|&operand| operands[operand])), context)
        };
        for (stage, result) in self.results.iter_mut().enumerate() {
            let stream = bind(stage, &operands)?;
            result.resize(stream.merge.most_entries() as usize, &context.memory)?;
            let Entries { offsets, values } = result.entries();
            let mut len = 0;
            stream.for_each(&mut |new_offsets, new_values| {
                offsets[len..][..new_offsets.len()].copy_from_slice(new_offsets);
                values[len..][..new_values.len()].copy_from_slice(new_values);
                len += new_offsets.len();
            })?;
            let fill = stream.merge.fill();
            operands[first_result + stage] =
                Operand { offsets: &offsets[..len], values: &values[..len], fill };
        }
        bind(stages.len() - 1, &operands)
    }
}

impl Loader {
    fn load<'a, 'io: 'a>(&'a mut self, io: &mut Eval<'io>) -> Result<Operand<'a>> {
        let input = self.input;
        let kind = self.kind;
        Ok(match &mut self.form {
            Form::List(list) => {
                let mut room = || -> Result<_> {
                    Ok(Entries { offsets: io.scratch(list.count)?, values: io.scratch(list.count)? })
                };
                let entries = room()?;
                let spare = room()?;
                list.read(io, |coordinates| {
                    coordinates.offsets(&mut |first, batch| {
                        entries.offsets[first..][..batch.len()].copy_from_slice(batch)
                    })
                })?;
                match io.input(input + VALUES)? {
                    &[shared] => entries.values.fill(shared),
                    values => entries.values.copy_from_slice(values),
                }
                let Entries { offsets, values } = sparse::sort(entries, spare);
                Operand { offsets, values, fill: io.input(input + DEFAULT)?[0] }
            }
            Form::Stored(entries) => {
                let entries = match entries {
                    Some(entries) => entries,
                    None => {
                        entries.insert(Stored::new(io.input_info(input)?)?.real_entries(&io.context.memory)?)
                    }
                };
                Operand { offsets: entries.offsets.values(), values: entries.values.values(), fill: 0.0 }
            }
            Form::Dense if kind == Kind::Scalar => {
                Operand { fill: io.input(input)?[0], ..Operand::default() }
            }
            Form::Dense => Operand { values: io.input(input)?, ..Operand::default() },
        })
    }
}

//! Which input is which, and what the options say, for the six RNN and LSTM ops.

use flintlite_schema::options::Activation;

use crate::ops::prelude::*;

/// The place of an input that the op never has.
const ABSENT: usize = usize::MAX;

/// The places of one direction's inputs. An RNN has only the last of the four gates.
#[derive(Clone, Copy)]
pub(super) struct Places {
    pub sequence: usize,
    pub aux_sequence: usize,
    pub gates: [GatePlaces; 4],
    pub projection: usize,
    pub projection_bias: usize,
    pub output_state: usize,
    /// `None` in an RNN.
    pub cell_state: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct GatePlaces {
    pub weights: usize,
    pub aux_weights: usize,
    pub recurrent: usize,
    pub peephole: usize,
    pub bias: usize,
    pub norm: usize,
}

/// The options of any of the ops.
#[derive(Clone, Copy, Default)]
pub(super) struct Settings {
    pub activation: Activation,
    pub cell_clip: f32,
    pub proj_clip: f32,
    /// `None` for an op that takes one step.
    pub time_major: Option<bool>,
    pub merge_outputs: bool,
}

/// The order of a sequence's rows.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub steps: usize,
    pub batch: usize,
    pub time_major: bool,
    pub backward: bool,
}

impl Clock {
    pub fn rows(self) -> usize {
        self.steps.saturating_mul(self.batch)
    }

    /// The row of a sequence that a member of the batch has at a step.
    pub fn row(self, step: usize, member: usize) -> usize {
        let time = if self.backward { self.steps - 1 - step } else { step };
        if self.time_major { time * self.batch + member } else { member * self.steps + time }
    }
}

impl Places {
    fn rnn(first: usize, aux_weights: usize) -> Self {
        let none = GatePlaces {
            weights: ABSENT,
            aux_weights: ABSENT,
            recurrent: ABSENT,
            peephole: ABSENT,
            bias: ABSENT,
            norm: ABSENT,
        };
        Self {
            sequence: 0,
            aux_sequence: 9,
            gates: [
                none,
                none,
                none,
                GatePlaces { weights: first, aux_weights, recurrent: first + 1, bias: first + 2, ..none },
            ],
            projection: ABSENT,
            projection_bias: ABSENT,
            output_state: first + 3,
            cell_state: None,
        }
    }

    fn lstm(first: usize, states: usize, aux_weights: usize, norms: usize) -> Self {
        let gate = |gate: usize| GatePlaces {
            weights: first + gate,
            aux_weights: aux_weights.saturating_add(gate),
            recurrent: first + 4 + gate,
            peephole: [first + 8, first + 9, ABSENT, first + 10][gate],
            bias: first + 11 + gate,
            norm: norms.saturating_add(gate),
        };
        Self {
            sequence: 0,
            aux_sequence: 39,
            gates: [0, 1, 2, 3].map(gate),
            projection: first + 15,
            projection_bias: first + 16,
            output_state: states,
            cell_state: Some(states + 1),
        }
    }
}

/// The forward direction, and the backward one if there is one.
pub(super) fn describe(node: &Prepare) -> Result<(Settings, Places, Option<Places>)> {
    let plain = Settings::default();
    let rnn = Places::rnn(1, ABSENT);
    let lstm = Places::lstm(1, 18, ABSENT, 20);
    let (settings, forward, mut backward) = match node.code() {
        Some(Builtin::Rnn) => {
            (Settings { activation: node.options::<options::Rnn>()?.activation, ..plain }, rnn, None)
        }
        Some(Builtin::UnidirectionalSequenceRnn) => {
            let options::SequenceRnn { activation, time_major, .. } = node.options()?;
            (Settings { activation, time_major: Some(time_major), ..plain }, rnn, None)
        }
        Some(Builtin::BidirectionalSequenceRnn) => {
            let options::BidirectionalSequenceRnn { activation, time_major, merge_outputs, .. } =
                node.options()?;
            let settings = Settings { activation, time_major: Some(time_major), merge_outputs, ..plain };
            (settings, Places::rnn(1, 10), Some(Places::rnn(5, 11)))
        }
        Some(Builtin::Lstm) => {
            let options::Lstm { activation, cell_clip, proj_clip, .. } = node.options()?;
            (Settings { activation, cell_clip, proj_clip, ..plain }, lstm, None)
        }
        Some(Builtin::UnidirectionalSequenceLstm) => {
            let options::UnidirectionalSequenceLstm { activation, cell_clip, proj_clip, time_major, .. } =
                node.options()?;
            (Settings { activation, cell_clip, proj_clip, time_major: Some(time_major), ..plain }, lstm, None)
        }
        _ => {
            let options::BidirectionalSequenceLstm {
                activation,
                cell_clip,
                proj_clip,
                time_major,
                merge_outputs,
                ..
            } = node.options()?;
            let settings =
                Settings { activation, cell_clip, proj_clip, time_major: Some(time_major), merge_outputs };
            (settings, Places::lstm(1, 35, 40, ABSENT), Some(Places::lstm(18, 37, 44, ABSENT)))
        }
    };
    // A second sequence without weights of its own is the backward direction's input.
    if let Some(places) = &mut backward
        && present(node, places.aux_sequence)
        && !present(node, places.gates[3].aux_weights)
    {
        places.sequence = places.aux_sequence;
    }
    Ok((settings, forward, backward))
}

/// Old converters wrote an empty list for an omitted input.
pub(super) fn present(node: &Prepare, index: usize) -> bool {
    node.optional_input(index).is_some_and(|input| input.shape[..] != [0])
}

/// One of the tensors that give the scales inside an integer LSTM: four gates, then the hidden values.
pub(super) fn intermediate<'a>(node: &Prepare<'a>, index: usize) -> Result<&'a TensorInfo> {
    let all = &node.node.intermediates;
    ensure!(all.len() == 5, Unsupported, "an integer LSTM has {} intermediate tensors, not 5", all.len());
    node.intermediate(index)
}

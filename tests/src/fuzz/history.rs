//! After any series of calls, a model without state gives what a fresh one gives.

use flintlite::{ErrorKind, Interpreter, Model, Options, Result, TensorBuffer};
use flintlite_schema::{Builtin, OpCode, Tensor};

use super::Choices;
use super::compare::is_same;
use super::exercise::{Budget, invoke, start, with_deadline};

/// Resizes, rebinds, cancels and calls signatures, then checks that the first shapes still give `fresh`.
pub(super) fn check(file: Vec<u8>, options: Options, choices: &mut Choices, fresh: &[Tensor]) {
    let model = Model::from_bytes(file).expect("it has loaded before");
    let mut interpreter = start(&model, options, Budget::SMALL).expect("it has run before");
    let canceller = interpreter.canceller();
    for _ in 0..1 + choices.below(4) {
        drop(with_deadline(Budget::SMALL.deadline, canceller.clone(), || {
            disturb(&mut interpreter, &model, choices)
        }));
        canceller.reset();
    }
    let result = with_deadline(Budget::SMALL.deadline, canceller, || {
        for &input in &model.file().subgraphs[0].inputs {
            interpreter.main().resize_tensor(input, &model.file().subgraphs[0].tensors[input].shape)?;
        }
        invoke(interpreter.main(), &model, 1.0)
    });
    match result {
        _ if has_state(&model) => {}
        Ok(got) => assert!(
            got.iter().zip(fresh).all(|(got, want)| is_same(got, want)),
            "history changes the results"
        ),
        Err(error) => {
            assert!(matches!(error.kind(), ErrorKind::Limit | ErrorKind::Cancelled), "only later: {error}")
        }
    }
}

fn disturb(interpreter: &mut Interpreter, model: &Model, choices: &mut Choices) -> Result<()> {
    let graph = &model.file().subgraphs[0];
    let ports = [&graph.inputs[..], &graph.outputs].concat();
    match choices.below(5) {
        0 => interpreter.canceller().cancel(),
        1 if !ports.is_empty() => {
            let buffer = TensorBuffer::new(1 << 12)?;
            let bound = [*choices.pick(&ports), *choices.pick(&ports)];
            let mut runner = interpreter.main();
            let result = bound
                .iter()
                .try_for_each(|&id| runner.bind(id, Some(&buffer)))
                .and_then(|()| runner.invoke());
            bound.iter().for_each(|&id| drop(runner.bind(id, None)));
            return result;
        }
        2 if model.entry_points().len() > 0 => {
            let entries: Vec<_> = model.entry_points().map(|(_, entry)| entry).collect();
            return invoke(interpreter.runner(*choices.pick(&entries))?, model, 0.5).map(drop);
        }
        _ if !graph.inputs.is_empty() => {
            let input = *choices.pick(&graph.inputs);
            let mut shape = graph.tensors[input].shape.to_vec();
            if let Some(length) = choices.pick_mut(&mut shape) {
                *length = *choices.pick(&[0, 1, 2, 5, *length * 2, 300]);
            }
            interpreter.main().resize_tensor(input, &shape)?;
        }
        _ => {}
    }
    invoke(interpreter.main(), model, 0.5).map(drop)
}

fn has_state(model: &Model) -> bool {
    use Builtin::*;
    let stateful =
        [AssignVariable, HashtableImport, Multinomial, RandomStandardNormal, RandomUniform].map(OpCode::from);
    let custom = [
        "FlexMultinomial",
        "FlexRandomStandardNormal",
        "FlexRandomUniform",
        "SignalDelay",
        "SignalFilterBankSpectralSubtraction",
        "SignalFramer",
        "SignalOverlapAdd",
        "SignalStacker",
    ];
    let stateful = [&stateful[..], &custom.map(OpCode::from)].concat();
    model.file().subgraphs.iter().any(|graph| {
        graph.tensors.iter().any(|tensor| tensor.is_variable)
            || graph.operators.iter().any(|node| stateful.contains(&node.code))
    })
}

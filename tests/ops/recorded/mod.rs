//! Cases whose results `scripts/record-answers.py` took from the ops' own frameworks.
//!
//! A line is an op, its attributes as `name=value`, its inputs, `->` and its results. `;` begins another call, and `!` part
//! of the error that it must give. A tensor is `TYPE[SHAPE]=VALUES`; an input without values gets [`wave`]. An `i32`
//! input with values is a constant. In strings, `␣` is a space.

use flintlite_tests::prelude::*;
use flintlite_tests::{Attributes, assert_same, invoke, load, settings};
use half::f16;

const TABLES: &[&str] = &[
    include_str!("twins.txt"),
    include_str!("training.txt"),
    include_str!("micro.txt"),
    include_str!("text.txt"),
];

pub fn cases() -> Vec<Case> {
    let lines = TABLES.iter().flat_map(|table| table.lines());
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).flat_map(cases_of).collect()
}

/// A case that runs comes with one that lacks its inputs.
fn cases_of(line: &'static str) -> Vec<Case> {
    match line.split_once(" ! ") {
        Some((line, error)) => vec![parse(line).refused(error)],
        None => {
            let mut starved = parse(line).edit(|operator| operator.inputs.clear());
            starved.calls.truncate(1);
            vec![parse(line), starved.refused("it has 0 inputs")]
        }
    }
}

fn parse(line: &str) -> Case {
    let (op, rest) = line.split_once(' ').unwrap();
    let mut calls = rest.split(" ; ").map(|call| call.split_once("->").unwrap());
    let (operands, results) = calls.next().unwrap();
    let (inputs, attributes): (Vec<_>, Vec<_>) =
        operands.split_whitespace().partition(|word| is_tensor(word));
    let attributes = attributes.iter().map(|word| word.split_once('=').unwrap());
    let options = if op.starts_with("Flex") {
        attributes.fold(Attributes::default(), attribute).bytes()
    } else {
        settings(&attributes.map(|(name, value)| (name, value.parse().unwrap())).collect::<Vec<_>>())
    };
    let mut case = Case::op(operands, op, ()).custom_options(&options);
    for (position, word) in inputs.into_iter().enumerate() {
        let add = if word.starts_with("i32") && word.contains('=') { Case::constant } else { Case::input };
        case = add(case, tensor(position, word));
    }
    case = tensors(results).into_iter().fold(case, Case::gives);
    case = calls.fold(case, |case, (inputs, results)| case.then(&tensors(inputs), &tensors(results)));
    match results {
        _ if op.starts_with("Signal") => case.tolerance(0.0),
        _ if results.contains("f16") => case.tolerance(2e-3),
        _ => case,
    }
}

fn is_tensor(word: &str) -> bool {
    word.split('=').next().unwrap().ends_with(']')
}

fn list<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> Vec<T> {
    text.split_terminator(',').map(|item| item.parse().unwrap()).collect()
}

fn attribute(all: Attributes, (name, value): (&str, &str)) -> Attributes {
    match value.strip_prefix('(').and_then(|items| items.strip_suffix(')')) {
        Some(items) if items.contains('.') => all.floats(name, &list(items)),
        Some(items) => all.ints(name, &list(items)),
        None if let Ok(flag) = value.parse() => all.flag(name, flag),
        None if let Ok(int) = value.parse() => all.int(name, int),
        None if let Ok(float) = value.parse() => all.float(name, float),
        None => all.text(name, &value.replace('␣', " ")),
    }
}

/// Whole numbers from -5 to 5, in no order. Floats are a quarter of them.
fn wave(position: usize, count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |index| ((index * 7 + position * 5 + 3) % 11) as f64 - 5.0)
}

fn tensors(words: &str) -> Vec<Tensor> {
    words.split_whitespace().enumerate().map(|(position, word)| tensor(position, word)).collect()
}

fn tensor(position: usize, word: &str) -> Tensor {
    let (dtype, rest) = word.split_once('[').unwrap();
    let (shape, values) = rest.split_once(']').unwrap();
    let shape: Vec<usize> = list(shape);
    let count = shape.iter().product();
    if dtype == "str" {
        let text = values[1..].replace('␣', " ");
        return Tensor::strings(&shape, &text.split('|').take(count).collect::<Vec<_>>());
    }
    let values: Vec<f64> = match (values.strip_prefix('='), dtype) {
        (Some(values), _) => list(values),
        (None, "c64") => wave(position, 2 * count).map(|value| value / 4.0).collect(),
        (None, "f16" | "f32") => wave(position, count).map(|value| value / 4.0).collect(),
        (None, _) => wave(position, count).collect(),
    };
    let floats: Vec<_> = values.iter().map(|&value| value as f32).collect();
    macro_rules! of {
        ($convert:expr) => {
            Tensor::of(&shape, &values.into_iter().map($convert).collect::<Vec<_>>())
        };
    }
    match dtype {
        "bool" => of!(|value| value > 0.0),
        "i16" => of!(|value| value as i16),
        "i32" => of!(|value| value as i32),
        "i64" => of!(|value| value as i64),
        "u32" => of!(|value| value as u32),
        "u64" => of!(|value| value as u64),
        "f16" => Tensor::raw(
            DataType::F16,
            &shape,
            bytemuck::cast_slice(&floats.into_iter().map(f16::from_f32).collect::<Vec<_>>()),
        ),
        "f32" => f32s(&shape, &floats),
        "c64" => Tensor::raw(DataType::Complex64, &shape, bytemuck::cast_slice(&floats)),
        other => panic!("there is no type {other}"),
    }
}

#[test]
fn resetting_the_variables_starts_a_signal_op_again() {
    for case in cases().iter().filter(|case| case.name.starts_with("Signal") && case.calls.len() > 1) {
        let mut interpreter = flintlite::Interpreter::new(&load(&case.model).unwrap()).unwrap();
        for _ in 0..2 {
            for call in &case.calls {
                let results = invoke(&mut interpreter, &call.inputs).unwrap();
                assert_same(&results, call.expected.as_ref().unwrap(), 0., &case.name);
            }
            interpreter.reset_variables().unwrap();
        }
    }
}

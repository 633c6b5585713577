//! The bodies of the fuzz targets. Each takes any bytes, and panics only if it has found a fault.

mod bytes;
mod choices;
mod compare;
mod edits;
mod exercise;
mod graph;
mod history;
mod seeds;

use std::sync::LazyLock;

use flintlite::inspect;
use flintlite::{ErrorKind, Options};
use flintlite_schema::flexbuffer::Flex;
use flintlite_schema::{Bytes, Model, OpCode, Operator};

pub use bytes::{damaged, structure};
pub use choices::Choices;
use compare::first_difference;
pub use exercise::{Budget, exercise};
pub use graph::generate;
pub(crate) use seeds::record;
pub use seeds::{read_seeds, recorded_seeds, seed};

/// Some dozens of roundings of an `f32`.
const NUDGE: f32 = 4e-6;

/// Loads a file, and runs it if it loads.
pub fn loader(bytes: &[u8]) {
    drop(exercise(bytes.to_vec(), Options::new(), Budget::SMALL));
}

/// Reads a FlexBuffer in every way, and gives it to a custom op that is no Flex op. The first byte picks the op.
pub fn flexbuffer(seeds: &[Model], bytes: &[u8]) {
    let mut values = Vec::from_iter(Flex::root(bytes.get(1..).unwrap_or_default()));
    for _ in 0..64 {
        let Some(value) = values.pop() else { break };
        assert!(value.text().is_none_or(|text| text.len() <= bytes.len()));
        assert!(value.float().is_none() || value.int().is_some());
        let last = value.count().map_or(0, |count| count.saturating_sub(1));
        values.extend([value.at(0), value.at(last), value.get("stride")].into_iter().flatten());
    }
    as_options(seeds, bytes, false);
}

/// Gives the bytes to a Flex op as its options. The first byte picks the op.
pub fn node_def(seeds: &[Model], bytes: &[u8]) {
    as_options(seeds, bytes, true);
}

/// The custom ops that are no Flex ops, then those that are.
static CUSTOM_OPS: LazyLock<[Vec<OpCode>; 2]> = LazyLock::new(|| {
    [false, true].map(|flex| {
        let ops =
            inspect::operators().into_iter().filter(|op| op.is_custom && op.name.starts_with("Flex") == flex);
        ops.map(|op| op.name.into()).collect()
    })
});

/// The input of [`flexbuffer`] or [`node_def`] that gives a custom op these options.
pub fn options_seed(operator: &Operator) -> Option<Vec<u8>> {
    let pick = CUSTOM_OPS.iter().find_map(|codes| codes.iter().position(|code| *code == operator.code))?;
    Some([&[pick as u8], &operator.custom_options[..]].concat())
}

fn as_options(seeds: &[Model], bytes: &[u8], flex: bool) {
    let (codes, Some((&pick, bytes))) = (&CUSTOM_OPS[usize::from(flex)], bytes.split_first()) else { return };
    let is_picked = |operator: &Operator| operator.code == codes[usize::from(pick) % codes.len()];
    let found =
        seeds.iter().find_map(|seed| Some((seed, seed.subgraphs[0].operators.iter().position(is_picked)?)));
    let Some((seed, index)) = found else { return };
    let mut model = seed.clone();
    model.subgraphs[0].operators[index].custom_options = Bytes::new(bytes.to_vec());
    loader(&model.to_bytes());
}

/// Builds a graph from the seeds, and runs it with and without rewrites, and after other calls. Gives whether it ran.
pub fn graph(seeds: &[Model], bytes: &[u8]) -> bool {
    let mut choices = Choices::new(bytes);
    let (model, comparable) = generate(seeds, &mut choices);
    let isa = *choices.pick(&flintlite_kernels::Isa::available().collect::<Vec<_>>());
    let options = Options::new().isa(isa).threads(1 + usize::from(choices.one_in(8)));
    let plain = inspect::rewrites().into_iter().fold(options.clone(), Options::without_rewrite);
    let file = model.to_bytes();
    let Ok(want) = exercise(file.clone(), plain.clone(), Budget::SMALL) else {
        drop(exercise(file, options, Budget::SMALL));
        return false;
    };
    // A step, such as a FLOOR or a comparison, can make much of a rounding. It then does so of the inputs' too.
    let is_steady = || {
        [1.0 - NUDGE, 1.0 + NUDGE].into_iter().all(|factor| {
            let nudged = exercise::exercise_scaled(file.clone(), plain.clone(), Budget::SMALL, factor);
            nudged.is_ok_and(|nudged| first_difference(&nudged, &want).is_none())
        })
    };
    match exercise(file.clone(), options.clone(), Budget::SMALL) {
        Ok(got) => {
            let difference = first_difference(&got, &want).filter(|_| comparable && is_steady());
            assert_eq!(difference, None, "rewrites change an output");
            history::check(file, options, &mut choices, &got);
        }
        Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Cancelled) => {}
        Err(error) => assert!(!comparable || !is_steady(), "only with rewrites: {error}"),
    }
    true
}

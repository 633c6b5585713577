//! `--expect`: compares outputs with saved ones.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flintlite::DataType;

use super::OutputArgs;
use super::save::Saved;
use crate::agreement::{Agreement, Side};
use crate::array::{Array, Number, is_integer, npy};
use crate::model::Port;
use crate::{files, terminal};

pub fn read(path: &Path) -> Result<Vec<(String, Array)>> {
    let bytes = files::read(path)?;
    let arrays = match bytes.starts_with(npy::MAGIC) {
        true => npy::read(bytes).map(|array| vec![("0".into(), array)]),
        false => npy::read_archive(&bytes),
    };
    let arrays = arrays.with_context(|| path.display().to_string())?;
    ensure!(!arrays.is_empty(), "{} holds no arrays", path.display());
    Ok(arrays)
}

/// Whether every expected array is matched. Reports each one that is not.
pub fn compare(expected: &[(String, Array)], saved: &[Saved], ports: &[Port], args: &OutputArgs) -> bool {
    let mut places = places(expected, saved, |name, _| Port::find(ports, name));
    if places.iter().all(Option::is_none) {
        terminal::note("no expected array has an output's name; pairing them by position");
        places =
            self::places(expected, saved, |_, position| Some(position).filter(|&index| index < ports.len()));
    }
    let mut agreements = vec![Agreement::default(); ports.len()];
    let mut same = true;
    for ((name, wanted), place) in expected.iter().zip(places) {
        let checked = place.with_context(|| format!("the outputs are {:?}", Port::names(ports)));
        let checked = checked.and_then(|(run, index)| {
            check(&run.arrays[index], wanted, &ports[index], args, &mut agreements[index])
        });
        if let Err(error) = checked {
            terminal::error(&error.context(format!("{name:?} is not as expected")));
            same = false;
        }
    }
    for (port, agreement) in ports.iter().zip(agreements).filter(|(_, agreement)| !agreement.is_empty()) {
        terminal::note(&format!("{:?}: {agreement}", port.name));
    }
    if same {
        let total = terminal::counted(saved.len() * ports.len(), "output");
        terminal::note(&format!("{} of {total} compared, and as expected", expected.len()));
    }
    same
}

/// The run and the output of each expected array. `find` takes its name and position among the run's.
fn places<'a>(
    expected: &[(String, Array)],
    saved: &'a [Saved],
    find: impl Fn(&str, usize) -> Option<usize>,
) -> Vec<Option<(&'a Saved, usize)>> {
    let mut counts = vec![0; saved.len()];
    let place = |(name, _): &(String, Array)| {
        saved.iter().zip(&mut counts).find_map(|(run, count)| {
            let index = find(name.strip_prefix(&run.prefix)?, *count)?;
            *count += 1;
            Some((run, index))
        })
    };
    expected.iter().map(place).collect()
}

fn check(
    actual: &Array,
    wanted: &Array,
    port: &Port,
    args: &OutputArgs,
    agreement: &mut Agreement,
) -> Result<()> {
    let form = |array: &Array| (array.shape.clone(), array.numbers().count(), array.strings().len());
    let [ours, theirs] = [actual, wanted].map(|array| format!("{} {:?}", array.dtype, array.shape));
    ensure!(form(actual) == form(wanted), "it is {ours}, not {theirs}");
    if actual.dtype == DataType::String {
        let Some((index, (a, b))) =
            actual.strings().into_iter().zip(wanted.strings()).enumerate().find(|(_, (a, b))| a != b)
        else {
            return Ok(());
        };
        bail!("element {index} is {:?}, not {:?}", String::from_utf8_lossy(a), String::from_utf8_lossy(b));
    }
    agreement.add(Side { port, array: wanted }, Side { port, array: actual });
    let (atol, rtol) = match &port.scales {
        // The margin covers the rounding of dequantized values.
        Some(scales) => (scales.pairs.iter().map(|pair| f64::from(pair.0) * 1.01).fold(0.0, f64::max), 0.0),
        None if is_integer(actual.dtype) || actual.dtype == DataType::Bool => (0.0, 0.0),
        None => (1e-4, 1e-3),
    };
    let atol = args.atol.unwrap_or(atol);
    let rtol = args.rtol.unwrap_or(rtol);
    let pairs = actual.values(port).zip(wanted.values(port)).enumerate();
    let allowed =
        |wanted: Number| if wanted.real().is_finite() { atol + rtol * wanted.real().abs() } else { 0.0 };
    let beyond: Vec<_> = pairs.filter(|&(_, (a, b))| distance(a, b) > allowed(b)).collect();
    let Some((index, (a, b))) =
        beyond.iter().max_by(|(_, x), (_, y)| distance(x.0, x.1).total_cmp(&distance(y.0, y.1)))
    else {
        return Ok(());
    };
    bail!(
        "{} of {} values differ; the worst, element {index}, is {}, not {}",
        beyond.len(),
        form(actual).1,
        a.exact(),
        b.exact()
    )
}

/// NaN is near only to NaN, and an infinity to itself.
fn distance(a: Number, b: Number) -> f64 {
    match (a, b, a.real(), b.real()) {
        (Number::Int(a), Number::Int(b), ..) => a.abs_diff(b) as f64,
        (.., a, b) if a == b || a.is_nan() && b.is_nan() => 0.0,
        (.., a, b) if a.is_nan() || b.is_nan() => f64::INFINITY,
        (.., a, b) => (a - b).abs(),
    }
}

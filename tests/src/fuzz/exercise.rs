//! Runs any file as a careful app would: with a memory limit and a deadline.

use std::sync::{Mutex, Once};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use flintlite::{Canceller, DataType, Interpreter, Limits, Model, Options, Result, Runner};
use flintlite_kernels::testing::Random;
use flintlite_schema::{Strings, Tensor};

use super::seeds::stowed_input;
use crate::run::as_floats;

#[derive(Clone, Copy)]
pub struct Budget {
    pub memory: usize,
    pub nodes: usize,
    /// The invoke is cancelled then.
    pub deadline: Duration,
}

impl Budget {
    pub const SMALL: Self = Self { memory: 8 << 20, nodes: 4000, deadline: Duration::from_millis(200) };
}

/// Inputs are filled, and outputs copied, up to this size.
const MOST_BYTES: usize = 4 << 20;

/// Invokes some of the signatures, then the main subgraph twice. Gives its first results.
pub fn exercise(file: Vec<u8>, options: Options, budget: Budget) -> Result<Vec<Tensor>> {
    let (model, mut limits) = (Model::from_bytes(file)?, Limits::default());
    (limits.memory, limits.nodes) = (budget.memory, budget.nodes);
    let mut interpreter = Interpreter::with_options(&model, &options.limits(limits))?;
    with_deadline(budget.deadline, interpreter.canceller(), || {
        for signature in model.file().signatures.iter().filter(|signature| signature.subgraph > 0).take(3) {
            drop(interpreter.signature(&signature.key).and_then(|runner| invoke(runner, &model)));
        }
        let results = invoke(interpreter.main(), &model);
        drop(interpreter.invoke());
        results
    })
}

/// One thread watches all deadlines: under AddressSanitizer, starting one takes longer than most models.
fn with_deadline<T>(time: Duration, canceller: Canceller, body: impl FnOnce() -> T) -> T {
    static WATCHED: Mutex<Vec<(ThreadId, Instant, Canceller)>> = Mutex::new(Vec::new());
    static START: Once = Once::new();
    let watch = || {
        loop {
            thread::sleep(Duration::from_millis(10));
            let mut watched = WATCHED.lock().unwrap();
            watched.extract_if(.., |entry| entry.1 <= Instant::now()).for_each(|entry| entry.2.cancel());
        }
    };
    START.call_once(|| drop(thread::spawn(watch)));
    let caller = thread::current().id();
    WATCHED.lock().unwrap().push((caller, Instant::now() + time, canceller));
    let result = body();
    WATCHED.lock().unwrap().retain(|entry| entry.0 != caller);
    result
}

fn invoke(mut runner: Runner, model: &Model) -> Result<Vec<Tensor>> {
    let describe =
        |input: flintlite::Tensor| (input.index(), input.dtype(), Tensor::new(input.dtype(), input.shape()));
    for (index, (id, dtype, like)) in
        runner.inputs().map(describe).take(64).collect::<Vec<_>>().into_iter().enumerate()
    {
        let (input, count) = (runner.input_mut(index)?, like.shape.elements());
        let stowed = stowed_input(model.file(), id).filter(|bytes| !bytes.is_empty());
        if dtype != DataType::String {
            let pattern = stowed.map_or_else(|| sample(dtype), |bytes| bytes.to_vec());
            for part in input.bytes_mut()?.chunks_mut(pattern.len()).take(MOST_BYTES / pattern.len()) {
                part.copy_from_slice(&pattern[..part.len()]);
            }
        } else if let Some(strings) = stowed.and_then(|bytes| Strings::parse(bytes, count).ok()) {
            input.set_strings(&strings.iter().collect::<Vec<_>>())?;
        } else if count < 1 << 12 {
            input.set_strings(&vec!["some few words"; count])?;
        }
    }
    runner.invoke()?;
    let copy = |output: flintlite::Tensor| {
        let (dtype, bytes) = (output.dtype(), output.bytes()?);
        let count = Tensor::new(dtype, output.shape()).shape.elements();
        assert!(
            dtype.bits() == 0 || bytes.len() == dtype.bytes_for(count),
            "{output:?} has {} bytes",
            bytes.len()
        );
        Ok(Tensor::raw(dtype, output.shape(), &bytes[..bytes.len().min(MOST_BYTES)]))
    };
    runner.outputs().take(16).map(copy).collect()
}

/// Ordinary values of a type, to be repeated. Wide integers are small, as indices and sizes are.
pub(super) fn sample(dtype: DataType) -> Vec<u8> {
    let bytes = |value: f32| match dtype {
        DataType::F32 | DataType::Complex64 => value.to_le_bytes().to_vec(),
        DataType::F64 | DataType::Complex128 => f64::from(value).to_le_bytes().to_vec(),
        DataType::F16 => half::f16::from_f32(value).to_le_bytes().to_vec(),
        DataType::Bf16 => half::bf16::from_f32(value).to_le_bytes().to_vec(),
        DataType::Bool => vec![u8::from(value > 0.0)],
        _ if dtype.bits() < 32 => vec![(value * 128.0) as i8 as u8],
        _ => ((value.abs() * 3.0) as u64).to_le_bytes()[..dtype.bits() / 8].to_vec(),
    };
    Random(1).floats(62).into_iter().flat_map(bytes).collect()
}

/// Rewrites reorder sums and round less often, so this looks only for gross differences: types,
/// shapes, and most of a tensor's finite values.
pub(super) fn assert_alike(got: &[Tensor], want: &[Tensor]) {
    for (index, (got, want)) in got.iter().zip(want).enumerate() {
        assert_eq!((got.dtype, &got.shape), (want.dtype, &want.shape), "rewrites change output {index}");
        let Some((got_values, want_values)) = as_floats(got).zip(as_floats(want)) else { continue };
        let largest = want_values.iter().fold(1.0, |most: f32, x| most.max(x.abs()));
        let allowed = 0.05 * largest + if want.dtype.bits() <= 16 { 2.0 } else { 0.0 };
        let wrong = got_values.iter().zip(&want_values).filter(|(a, b)| (*a - *b).abs() > allowed).count();
        assert!(wrong <= 1 + got_values.len() / 8, "rewrites change {wrong} values of output {index}");
    }
}

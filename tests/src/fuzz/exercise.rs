//! Runs any file as a careful app would: with a memory limit and a deadline.

use std::sync::{Mutex, Once};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use flintlite::{Canceller, DataType, Interpreter, Limits, Model, Options, Result, Runner};
use flintlite_kernels::testing::Random;
use flintlite_schema::{Strings, Tensor};

use super::seeds::stowed_input;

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

pub(super) fn start(model: &Model, options: Options, budget: Budget) -> Result<Interpreter> {
    let mut limits = Limits::default();
    limits.memory = budget.memory;
    limits.nodes = budget.nodes;
    Interpreter::with_options(model, &options.limits(limits))
}

/// Invokes some of the signatures, then the main subgraph twice. Gives its first results.
pub fn exercise(file: Vec<u8>, options: Options, budget: Budget) -> Result<Vec<Tensor>> {
    exercise_scaled(file, options, budget, 1.0)
}

/// [`exercise`], with float inputs multiplied by `factor`.
pub(super) fn exercise_scaled(
    file: Vec<u8>,
    options: Options,
    budget: Budget,
    factor: f32,
) -> Result<Vec<Tensor>> {
    let model = Model::from_bytes(file)?;
    let mut interpreter = start(&model, options, budget)?;
    with_deadline(budget.deadline, interpreter.canceller(), || {
        for signature in model.file().signatures.iter().filter(|signature| signature.subgraph > 0).take(3) {
            drop(interpreter.signature(&signature.key).and_then(|runner| invoke(runner, &model, factor)));
        }
        let results = invoke(interpreter.main(), &model, factor);
        drop(interpreter.invoke());
        results
    })
}

/// One thread watches all deadlines: under AddressSanitizer, starting one takes longer than most models.
pub(super) fn with_deadline<T>(time: Duration, canceller: Canceller, body: impl FnOnce() -> T) -> T {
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

pub(super) fn invoke(mut runner: Runner, model: &Model, factor: f32) -> Result<Vec<Tensor>> {
    let describe =
        |input: flintlite::Tensor| (input.index(), input.dtype(), Tensor::new(input.dtype(), input.shape()));
    for (index, (id, dtype, like)) in
        runner.inputs().map(describe).take(64).collect::<Vec<_>>().into_iter().enumerate()
    {
        let input = runner.input_mut(index)?;
        let count = like.shape.elements();
        let stowed = stowed_input(model.file(), id).filter(|bytes| !bytes.is_empty());
        if dtype != DataType::String {
            let mut pattern = stowed.map_or_else(|| sample(dtype), |bytes| bytes.to_vec());
            for value in
                pattern.as_chunks_mut().0.iter_mut().filter(|_| dtype == DataType::F32 && factor != 1.0)
            {
                *value = (f32::from_le_bytes(*value) * factor).to_le_bytes();
            }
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
        let dtype = output.dtype();
        let bytes = output.bytes()?;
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

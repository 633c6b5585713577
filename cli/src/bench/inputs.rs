//! The values that a benchmark runs on.

use anyhow::{Context, Result};
use flintlite::{DataType, Model};

use super::Args;
use crate::array::{Array, Number, is_float, range};
use crate::files;
use crate::input::{self, Loader, Sources};
use crate::model::Port;

/// The inputs that are given, and the same random values every time for the others.
pub fn make(model: &Model, ports: &[Port], args: &Args) -> Result<Vec<Array>> {
    let sources = Sources::parse(&args.inputs, ports)?;
    let layers = args.compat.layers(ports)?;
    let memory = args.session.limits.limits().memory;
    let loader = Loader::new(model, ports, &args.input, memory).load(sources.first_run())?;
    let mut inputs = loader.finish(|index, port| {
        let layer = &layers[index];
        let context = || format!("input {:?}", port.name);
        let shape = layer.shape.as_ref().unwrap_or(&port.shape);
        input::check_size(port, shape, memory).with_context(context)?;
        match &layer.file {
            Some(path) if port.dtype == DataType::String => {
                Array::of_strings(shape, &vec![files::read(path)?; shape.iter().product()])
            }
            Some(path) => {
                Array::new(port.dtype, shape, files::read(path)?).with_context(|| path.display().to_string())
            }
            None => random(port, shape, layer.range).with_context(context),
        }
    })?;
    Ok(inputs.next_window()?.map_or_else(Vec::new, |window| window.arrays))
}

fn random(port: &Port, shape: &[usize], wanted: Option<[i64; 2]>) -> Result<Array> {
    let mut generator = fastrand::Rng::with_seed(0);
    let (low, high) = match wanted {
        Some([low, high]) => (low.into(), high.into()),
        None if is_float(port.dtype) => (-1, 1),
        None if port.scales.is_some() || matches!(port.dtype, DataType::I8 | DataType::U8) => {
            range(port.dtype)
        }
        // Other integers are mostly indices, for which only 0 is sure to be valid.
        None => return Array::zeros(port, shape),
    };
    let draw = |_| match is_float(port.dtype) {
        true => Number::Real(low as f64 + generator.f64() * (high - low) as f64),
        false => Number::Int(generator.i128(low..=high)),
    };
    Array::encode(port.dtype, shape, (0..shape.iter().product()).map(draw))
}

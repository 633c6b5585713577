//! Running hand-built models, and comparing their results.

use flintlite::inspect;
use flintlite::{Interpreter, Options, Result};
use flintlite_kernels::testing::assert_close;
use flintlite_schema::{DataType, Model, Tensor};
use half::{bf16, f16};

/// Goes through the file format, as a user's model does.
pub fn load(model: &Model) -> Result<flintlite::Model> {
    flintlite::Model::from_bytes(model.to_bytes())
}

/// Resizes the inputs, writes them, invokes, and copies out the results.
pub fn invoke(interpreter: &mut Interpreter, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    crate::fuzz::record(interpreter.model().file(), inputs);
    for (index, input) in inputs.iter().enumerate() {
        interpreter.resize_input(index, &input.shape)?;
    }
    for (index, input) in inputs.iter().enumerate() {
        let (tensor, data) = (interpreter.input_mut(index)?, input.data.as_ref().expect("an input's values"));
        if input.dtype == DataType::String {
            tensor.set_strings(
                &flintlite_schema::Strings::parse(data, input.shape.elements())?.iter().collect::<Vec<_>>(),
            )?;
        } else {
            tensor.bytes_mut()?.copy_from_slice(data);
        }
    }
    interpreter.invoke()?;
    interpreter
        .main()
        .outputs()
        .map(|output| Ok(Tensor::raw(output.dtype(), output.shape(), output.bytes()?)))
        .collect()
}

pub(crate) fn as_floats(tensor: &Tensor) -> Option<Vec<f32>> {
    fn widened<T: bytemuck::Pod>(tensor: &Tensor, widen: fn(T) -> f32) -> Vec<f32> {
        bytemuck::pod_collect_to_vec(tensor.data.as_deref().unwrap_or(&[])).into_iter().map(widen).collect()
    }
    Some(match tensor.dtype {
        DataType::F32 | DataType::Complex64 => widened(tensor, |x: f32| x),
        DataType::F64 | DataType::Complex128 => widened(tensor, |x: f64| x as f32),
        DataType::F16 => widened(tensor, f16::to_f32),
        DataType::Bf16 => widened(tensor, bf16::to_f32),
        DataType::I8 => widened(tensor, |x: i8| x.into()),
        DataType::U8 => widened(tensor, |x: u8| x.into()),
        DataType::I16 => widened(tensor, |x: i16| x.into()),
        _ => return None,
    })
}

/// Floats may be off by `tolerance` of the largest value, and 8- and 16-bit integers by its whole
/// part in steps. Everything else must be equal.
#[track_caller]
pub fn assert_same(got: &[Tensor], want: &[Tensor], tolerance: f32, place: &str) {
    assert_eq!(got.len(), want.len(), "{place}");
    for (got, want) in got.iter().zip(want) {
        assert_eq!((got.dtype, &got.shape), (want.dtype, &want.shape), "{place}");
        match as_floats(got).zip(as_floats(want)) {
            Some((a, b)) if matches!(want.dtype, DataType::I8 | DataType::U8 | DataType::I16) => {
                let close = a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| (a - b).abs() <= tolerance);
                assert!(close, "{place}: {a:?} is not {b:?}");
            }
            Some((a, b)) => assert_close(&a, &b, tolerance, place),
            None if want.shape.elements() == 0 => {}
            None => assert_eq!(got.data.as_deref(), want.data.as_deref(), "{place}"),
        }
    }
}

/// The ops of an allocated interpreter's steps.
pub fn plan_of(interpreter: &mut Interpreter) -> Vec<String> {
    inspect::steps(&interpreter.main()).into_iter().map(|step| step.op).collect()
}

/// Checks that the model runs as the ops in `plan`, and gives the same results without the pass.
#[track_caller]
pub fn check_rewrite(pass: &str, model: impl Into<Model>, inputs: &[Tensor], plan: &[&str], tolerance: f32) {
    assert!(inspect::rewrites().contains(&pass), "there is no pass {pass}");
    let model = load(&model.into()).unwrap();
    let mut plain = Interpreter::with_options(&model, &Options::new().without_rewrite(pass)).unwrap();
    let want = invoke(&mut plain, inputs).unwrap();
    for isa in flintlite_kernels::Isa::available() {
        let mut rewritten = Interpreter::with_options(&model, &Options::new().isa(isa).threads(2)).unwrap();
        assert_same(&invoke(&mut rewritten, inputs).unwrap(), &want, tolerance, pass);
        assert_eq!(plan_of(&mut rewritten), plan, "{pass}");
    }
}

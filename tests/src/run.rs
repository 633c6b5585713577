//! Running hand-built models, and comparing their results.

use flintlite::inspect;
use flintlite::{Interpreter, Options, Result};
use flintlite_kernels::testing::assert_close;
use flintlite_schema::{DataType, Model, Tensor};
use half::{bf16, f16};

/// A tolerance is for `f32`s, and shrinks by this for `f64`s.
const DOUBLE_PRECISION: f64 = 1e-6;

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
        let tensor = interpreter.input_mut(index)?;
        let data = input.data.as_ref().expect("an input's values");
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

pub(crate) fn as_floats(tensor: &Tensor) -> Option<Vec<f64>> {
    fn widened<T: bytemuck::Pod + Into<f64>>(tensor: &Tensor) -> Vec<f64> {
        bytemuck::pod_collect_to_vec::<u8, T>(tensor.data.as_deref().unwrap_or(&[]))
            .into_iter()
            .map(T::into)
            .collect()
    }
    Some(match tensor.dtype {
        DataType::F32 | DataType::Complex64 => widened::<f32>(tensor),
        DataType::F64 | DataType::Complex128 => widened::<f64>(tensor),
        DataType::F16 => widened::<f16>(tensor),
        DataType::Bf16 => widened::<bf16>(tensor),
        DataType::I8 => widened::<i8>(tensor),
        DataType::U8 => widened::<u8>(tensor),
        DataType::I16 => widened::<i16>(tensor),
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
                let close =
                    a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| (a - b).abs() <= tolerance.into());
                assert!(close, "{place}: {a:?} is not {b:?}");
            }
            Some((a, b)) if matches!(want.dtype, DataType::F64 | DataType::Complex128) => {
                let largest = b
                    .iter()
                    .filter(|value| value.is_finite())
                    .fold(1.0, |most: f64, value| most.max(value.abs()));
                let allowed = f64::from(tolerance) * DOUBLE_PRECISION * largest;
                let close =
                    |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= allowed || a.is_nan() && b.is_nan();
                assert!(a.len() == b.len() && a.iter().zip(&b).all(close), "{place}: {a:?} is not {b:?}");
            }
            Some((a, b)) => {
                let [a, b] =
                    [a, b].map(|values| values.into_iter().map(|value| value as f32).collect::<Vec<_>>());
                assert_close(&a, &b, tolerance, place);
            }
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

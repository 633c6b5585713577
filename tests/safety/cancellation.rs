use std::thread;
use std::time::Duration;

use flintlite::{ErrorKind, Interpreter};
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke};

use crate::{endless_loop, limited};

/// The invoke would take hours, so the test ends only if the cancellation works.
fn assert_stops(interpreter: &mut Interpreter, inputs: &[Tensor]) {
    let canceller = interpreter.canceller();
    let error = thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(100));
            canceller.cancel();
        });
        invoke(interpreter, inputs).unwrap_err()
    });
    assert_eq!(error.kind(), ErrorKind::Cancelled, "{error}");
    canceller.reset();
}

#[test]
fn an_endless_loop_stops_and_the_next_invoke_works() {
    let state = |flag| [Tensor::of(&[], &[flag]), f32s(&[1], &[5.])];
    let busy = endless_loop(|body, list| body.apply(Builtin::Neg, &[list], (), &state(true)[1]));
    for model in [busy, endless_loop(|_, list| list)] {
        let mut interpreter = limited(&model, |_| ()).unwrap();
        assert_stops(&mut interpreter, &state(true));
        assert_same(&invoke(&mut interpreter, &state(false)).unwrap(), &state(false), 0.0, "after it");
    }
}

#[test]
fn one_huge_convolution_stops() {
    let mut graph = Subgraph::default();
    let image = Tensor::new(DataType::F32, &[1, 4096, 4096, 1]);
    let operands =
        [graph.add_input(&image), graph.add(noise(&[1, 1024, 1024, 1], 0)), graph.add(noise(&[1], 0))];
    let options = options::Conv2d { stride_w: 1, stride_h: 1, ..Default::default() };
    graph.outputs = vec![graph.apply(Builtin::Conv2d, &operands, options, &image)];
    assert_stops(&mut limited(&graph.into(), |_| ()).unwrap(), &[]);
}

use std::sync::Barrier;
use std::thread;

use flintlite::{Interpreter, Model, Options};
use flintlite_tests::invoke;
use flintlite_tests::prelude::noise;

/// They all start together, so they race to plan the model and to pack its weights.
#[test]
fn eight_interpreters_of_one_model_agree() {
    let open = || Model::open("../models/resnet18.tflite").unwrap();
    let scores = |model: &Model, threads: usize| {
        let mut interpreter = Interpreter::with_options(model, &Options::new().threads(threads)).unwrap();
        let image = noise(interpreter.main().inputs().next().unwrap().shape(), 1);
        invoke(&mut interpreter, &[image]).unwrap().remove(0).data.unwrap().to_vec()
    };
    let want = scores(&open(), 1);
    let shared = open();
    let start = Barrier::new(8);
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                assert!(scores(&shared, 1) == want);
            });
        }
    });
}

//! A warm invoke allocates nothing, and the arena is near its lower bound.

use flintlite::{Interpreter, Options, inspect};
use flintlite_tests::prelude::*;
use flintlite_tests::{Counting, assert_same, invoke, load};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations(interpreter: &mut Interpreter) -> usize {
    let before = Counting::calls();
    interpreter.invoke().unwrap();
    Counting::calls() - before
}

fn classifier(threads: usize) -> Interpreter {
    let model = flintlite::Model::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../models/resnet18.tflite"));
    Interpreter::with_options(&model.unwrap(), &Options::new().threads(threads)).unwrap()
}

#[test]
fn the_classifier_allocates_nothing_when_warm_and_wastes_little_arena() {
    let mut interpreter = classifier(2);
    assert!(allocations(&mut interpreter) > 0);
    assert_eq!(allocations(&mut interpreter), 0);
    let arena = inspect::arena(&interpreter.main()).unwrap();
    assert!(arena.bytes * 10 <= arena.peak * 11, "{} bytes for {}", arena.bytes, arena.peak);
}

/// Strings and lists have no fixed size, so their models are not static.
#[test]
fn no_static_case_allocates_when_warm() {
    let sized = |tensor: &Tensor| tensor.dtype.bits() > 0;
    let mut checked = 0;
    let mut faults = Vec::new();
    for case in crate::all_cases() {
        let fixed = case.model.subgraphs.iter().all(|graph| graph.tensors.iter().all(sized));
        let Some(call) = case.calls.first().filter(|call| fixed && call.expected.is_ok()) else { continue };
        let Ok(mut interpreter) = Interpreter::new(&load(&case.model).unwrap()) else { continue };
        invoke(&mut interpreter, &call.inputs).unwrap();
        let runner = interpreter.main();
        let dynamic = |output: flintlite::Tensor| output.lifetime() == flintlite::Lifetime::Dynamic;
        if !runner.outputs().any(dynamic) && inspect::steps(&runner).iter().all(|step| !step.deferred) {
            checked += 1;
            faults.extend((allocations(&mut interpreter) > 0).then_some(case.name));
        }
    }
    assert!(checked > 200 && faults.is_empty(), "of {checked} cases, these allocate: {faults:#?}");
}

#[test]
fn folding_keeps_only_the_last_of_a_chain_of_large_constants() {
    const LEN: usize = 1 << 16;
    let mut net = Net::default();
    let first = net.constant(&[LEN]);
    let last = (0..20).fold(first, |sum, _| net.with_scalar(Builtin::Add, sum, 1.0));
    let x = net.input(&[LEN]);
    let y = net.op(Builtin::Mul, &[x, last], ());
    let model = load(&net.model(&[y])).unwrap();
    let results = [(); 2].map(|()| {
        let before = Counting::held();
        let mut interpreter = Interpreter::new(&model).unwrap();
        let results = invoke(&mut interpreter, &net.inputs).unwrap();
        let held = Counting::held().wrapping_sub(before);
        assert!(held < 6 * LEN * size_of::<f32>(), "{held} bytes are held");
        results
    });
    assert_same(&results[1], &results[0], 0.0, "a second interpreter");
}

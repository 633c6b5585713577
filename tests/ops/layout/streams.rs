//! Streaming layers, which keep their past in a variable.

use flintlite::{Interpreter, Options};
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, check, invoke, load, plan_of};

/// A model that gains a step at a time. Its variable starts as `[[1, 2], [3, 4]]`.
struct Stream {
    main: Subgraph,
    variable: usize,
    init: Subgraph,
}

fn square() -> Tensor {
    i32s(&[2, 2], &[1, 2, 3, 4])
}

impl Stream {
    fn new(input: &Tensor) -> Self {
        let handle = |graph: &mut Subgraph| {
            graph.apply(Builtin::VarHandle, &[], (), &Tensor::new(DataType::Resource, &[]))
        };
        let mut main = Subgraph::default();
        let mut init = Subgraph::default();
        let inputs = [handle(&mut init), init.add(square())];
        init.add_op(Builtin::AssignVariable, &inputs, &[], ());
        main.add_input(input);
        main.add_op(Builtin::CallOnce, &[], &[], options::CallOnce { init: 1 });
        Self { variable: handle(&mut main), main, init }
    }

    fn read(&mut self) -> usize {
        self.main.apply(Builtin::ReadVariable, &[self.variable], (), &square())
    }

    /// Joins the input to `past`, as an output.
    fn join(&mut self, past: usize, axis: i32) -> usize {
        let options = options::Concatenation { axis, ..Default::default() };
        let joined = self.main.apply(Builtin::Concatenation, &[past, 0], options, &square());
        self.main.outputs.push(joined);
        joined
    }

    fn assign(&mut self, joined: usize, start: [i32; 2]) {
        let inputs = [joined, self.main.add(list(&start)), self.main.add(list(&[2, 2]))];
        let value = self.main.apply(Builtin::Slice, &inputs, (), &square());
        self.main.add_op(Builtin::AssignVariable, &[self.variable, value], &[], ());
    }

    fn model(self) -> Model {
        Model { subgraphs: vec![self.main, self.init], ..Model::default() }
    }
}

#[test]
fn a_variable_is_joined_and_shifted_in_one_step() {
    let first = [i32s(&[1, 2], &[5, 6])];
    let second = [i32s(&[1, 2], &[7, 8])];
    let mut stream = Stream::new(&first[0]);
    let past = stream.read();
    let joined = stream.join(past, 0);
    stream.assign(joined, [1, 0]);
    let model = stream.model();
    check_rewrite("join-variables", model.clone(), &first, &["CALL_ONCE", "JOIN_VARIABLE"], 0.);
    check(&[Case::graph("a delay line", model)
        .then(&first, &[i32s(&[3, 2], &[1, 2, 3, 4, 5, 6])])
        .then(&second, &[i32s(&[3, 2], &[3, 4, 5, 6, 7, 8])])]);
}

#[test]
fn reads_joins_and_assignments_keep_their_order() {
    let mut random = Random(1);
    let mut fused = 0;
    for round in 0..300 {
        let mut stream = Stream::new(&square());
        let mut pasts = vec![stream.read()];
        let mut joins = Vec::new();
        for _ in 0..random.between(2, 6) {
            let past = pasts[random.between(0, pasts.len() - 1)];
            match random.between(0, 7) {
                0 => stream.main.outputs.push(past),
                1 | 2 => pasts.push(stream.read()),
                3..=5 if !joins.is_empty() => {
                    let (joined, axis) = joins[random.between(0, joins.len() - 1)];
                    let start = random.between(1, 4).min(2) as i32;
                    stream.assign(joined, if axis == 0 { [start, 0] } else { [0, start] });
                }
                _ => {
                    let axis = i32::from(random.between(0, 4) == 0);
                    joins.push((stream.join(past, axis), axis));
                }
            }
        }
        let model = load(&stream.model()).unwrap();
        let [mut with, mut without] = [Options::new(), Options::new().without_rewrite("join-variables")]
            .map(|options| Interpreter::with_options(&model, &options).unwrap());
        for turn in 1..=3 {
            let input = [i32s(&[2, 2], &[1, 2, 3, 4].map(|value| 10 * turn + value))];
            let got = invoke(&mut with, &input).unwrap();
            let want = invoke(&mut without, &input).unwrap();
            assert_same(&got, &want, 0., &format!("round {round}"));
        }
        fused += usize::from(plan_of(&mut with).contains(&"JOIN_VARIABLE".into()));
    }
    assert!((50..250).contains(&fused), "{fused}");
}

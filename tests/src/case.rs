//! A model, and what it must give.

use flintlite::{Interpreter, Options};
use flintlite_kernels::Isa;
use flintlite_schema::{self as schema, Bytes, Model, OpCode, Operator, Subgraph, Tensor};

use crate::{assert_same, invoke, load};

pub struct Case {
    pub name: String,
    pub model: Model,
    /// Calls on one interpreter, in order.
    pub calls: Vec<Call>,
    tolerance: f32,
}

pub struct Call {
    pub inputs: Vec<Tensor>,
    /// The outputs, or part of the error's message.
    pub expected: Result<Vec<Tensor>, &'static str>,
}

impl Case {
    /// A model of one op. Add its operands in order, then its results with [`Case::gives`].
    pub fn op(name: &str, code: impl Into<OpCode>, options: impl Into<schema::options::Options>) -> Self {
        let mut graph = Subgraph::default();
        let code = code.into();
        let name = format!("{code}: {name}");
        graph.add_op(code, &[], &[], options);
        Self::graph(&name, graph).then(&[], &[])
    }

    /// Any model. Add its calls with [`Case::then`].
    pub fn graph(name: &str, model: impl Into<Model>) -> Self {
        Self { name: name.into(), model: model.into(), calls: Vec::new(), tolerance: 1e-5 }
    }

    pub fn input(mut self, value: Tensor) -> Self {
        let id = self.model.subgraphs[0].add_input(&value);
        self.calls[0].inputs.push(value);
        self.edit(|operator| operator.inputs.push(Some(id)))
    }

    /// A constant operand, or with `is_variable` set, a variable.
    pub fn constant(mut self, value: Tensor) -> Self {
        let id = self.model.subgraphs[0].add(value);
        self.edit(|operator| operator.inputs.push(Some(id)))
    }

    pub fn omitted(self) -> Self {
        self.edit(|operator| operator.inputs.push(None))
    }

    pub fn custom_options(self, bytes: &[u8]) -> Self {
        self.edit(|operator| operator.custom_options = Bytes::new(bytes.to_vec()))
    }

    /// A result. Before [`Case::refused`], only its type and quantization matter.
    pub fn gives(mut self, value: Tensor) -> Self {
        let id = self.model.subgraphs[0].add(value.without_data());
        self.model.subgraphs[0].outputs.push(id);
        self.calls[0].expected.as_mut().expect("results come before a refusal").push(value);
        self.edit(|operator| operator.outputs.push(id))
    }

    /// The last call must fail instead, with a message that holds `text`.
    pub fn refused(mut self, text: &'static str) -> Self {
        self.calls.last_mut().expect("a call").expected = Err(text);
        self
    }

    /// One more call.
    pub fn then(mut self, inputs: &[Tensor], outputs: &[Tensor]) -> Self {
        self.calls.push(Call { inputs: inputs.to_vec(), expected: Ok(outputs.to_vec()) });
        self
    }

    /// See [`assert_same`]; the default is 1e-5.
    pub fn tolerance(self, tolerance: f32) -> Self {
        Self { tolerance, ..self }
    }

    pub fn edit(mut self, change: impl FnOnce(&mut Operator)) -> Self {
        change(&mut self.model.subgraphs[0].operators[0]);
        self
    }

    fn run(&self, options: &Options, place: &str) {
        let mut interpreter = load(&self.model).and_then(|model| Interpreter::with_options(&model, options));
        for (number, call) in self.calls.iter().enumerate() {
            let place = format!("{}, call {number}, {place}", self.name);
            let result =
                interpreter.as_mut().map_err(|error| error.clone()).and_then(|it| invoke(it, &call.inputs));
            match (result, &call.expected) {
                (Ok(got), Ok(want)) => assert_same(&got, want, self.tolerance, &place),
                (Err(error), Err(text)) => assert!(error.to_string().contains(text), "{place}: {error}"),
                (Err(error), Ok(_)) => panic!("{place}: {error}"),
                (Ok(_), Err(text)) => panic!("{place}: ran, but must fail with {text:?}"),
            }
        }
    }
}

/// Runs each case on every instruction set that this CPU has.
pub fn check(cases: &[Case]) {
    for (case, isa) in cases.iter().flat_map(|case| Isa::available().map(move |isa| (case, isa))) {
        case.run(&Options::new().isa(isa).threads(2), isa.level().name());
    }
}

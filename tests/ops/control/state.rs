use flintlite_tests::prelude::*;

fn resource() -> Tensor {
    Tensor::new(DataType::Resource, &[1])
}

/// A model whose main subgraph starts by calling `init` once.
fn initialized(mut main: Subgraph, init: Subgraph) -> Model {
    main.add_op(Builtin::CallOnce, &[], &[], options::CallOnce { init: 1 });
    main.operators.rotate_right(1);
    Model { subgraphs: vec![main, init], ..Model::default() }
}

pub fn variables() -> Vec<Case> {
    let handle = |graph: &mut Subgraph, name: &str| {
        let options = options::VarHandle { shared_name: name.into(), ..Default::default() };
        graph.apply(Builtin::VarHandle, &[], options, &resource())
    };
    let pair = |a, b| f32s(&[2], &[a, b]);
    // Gives the variable's old value, and assigns the input.
    let delay = |name| {
        let mut main = Subgraph::default();
        let mut init = Subgraph::default();
        let operands = [handle(&mut init, "last"), init.add(pair(1., 2.))];
        init.add_op(Builtin::AssignVariable, &operands, &[], ());
        let operands = [handle(&mut main, name), main.add_input(&pair(0., 0.))];
        main.outputs = vec![main.apply(Builtin::ReadVariable, &operands[..1], (), &pair(0., 0.))];
        main.add_op(Builtin::AssignVariable, &operands, &[], ());
        initialized(main, init)
    };
    vec![
        Case::graph("a variable outlives an invoke", delay("last"))
            .then(&[pair(3., 4.)], &[pair(1., 2.)])
            .then(&[pair(5., 6.)], &[pair(3., 4.)]),
        Case::graph("READ_VARIABLE: another name", delay("other"))
            .then(&[pair(3., 4.)], &[])
            .refused("is read before it is assigned"),
        Case::op("floats", Builtin::VarHandle, ()).gives(pair(0., 0.)).refused("not a resource"),
        Case::op("no handle", Builtin::AssignVariable, ())
            .input(pair(0., 0.))
            .input(pair(0., 0.))
            .refused("input 0 must be one resource"),
        Case::op("calls itself", Builtin::CallOnce, options::CallOnce { init: 0 })
            .refused("nest past the limit"),
    ]
}

pub fn tables() -> Vec<Case> {
    let words = Tensor::strings(&[3], &["b", "a", "b"]);
    let numbers = Tensor::of::<i64>(&[3], &[5, 4, 6]);
    // Looks its input up, and gives the table's size too.
    let model = |keys: &Tensor, values: &Tensor, default: Tensor| {
        let options = options::Hashtable { table_id: 3, key_dtype: keys.dtype, value_dtype: values.dtype };
        let table = |graph: &mut Subgraph| graph.apply(Builtin::Hashtable, &[], options.clone(), &resource());
        let mut main = Subgraph::default();
        let mut init = Subgraph::default();
        let operands = [table(&mut init), init.add(keys.clone()), init.add(values.clone())];
        init.add_op(Builtin::HashtableImport, &operands, &[], ());
        let operands = [table(&mut main), main.add_input(keys), main.add(default)];
        let found = main.apply(Builtin::HashtableFind, &operands, (), values);
        main.outputs = vec![found, main.apply(Builtin::HashtableSize, &operands[..1], (), &numbers)];
        initialized(main, init)
    };
    let longs = |values: &[i64]| Tensor::of(&[values.len()], values);
    let strings = Tensor::strings;
    let unknown = |name, code| Case::op(name, code, ()).input(i32s(&[1], &[8]));
    vec![
        Case::graph("the first of equal keys counts", model(&words, &numbers, longs(&[-1])))
            .then(&[strings(&[3], &["a", "b", "c"])], &[longs(&[4, 5, -1]), longs(&[2])]),
        Case::graph("numbers to strings", model(&numbers, &words, strings(&[1], &["?"])))
            .then(&[longs(&[9, 4])], &[strings(&[2], &["?", "a"]), longs(&[3])]),
        Case::op("floats", Builtin::Hashtable, ()).gives(resource()).refused("no table maps float32"),
        unknown("too few values", Builtin::HashtableImport)
            .input(words.clone())
            .input(longs(&[1]))
            .refused("have values of [1]"),
        unknown("no default", Builtin::HashtableFind)
            .input(words.clone())
            .input(longs(&[]))
            .gives(longs(&[]))
            .refused("the default value is empty"),
        unknown("no such table", Builtin::HashtableSize).gives(longs(&[0])).refused("table 8 does not exist"),
    ]
}

use flintlite_tests::Attributes;
use flintlite_tests::prelude::*;

use crate::layout::counting;

/// A model whose ops pass a list along. It starts as the rows of `[[1, 2], [3, 4], [5, 6]]`.
struct Chain {
    graph: Subgraph,
    prefix: &'static str,
    list: usize,
    results: Vec<Tensor>,
}

fn variant() -> Tensor {
    Tensor::new(DataType::Variant, &[])
}

/// As a shape, of unknown rank.
fn unknown() -> Tensor {
    scalar(-1)
}

impl Chain {
    fn new(prefix: &'static str) -> Self {
        let mut graph = Subgraph::default();
        let inputs = [graph.add_input(&counting(&[3, 2])), graph.add(list(&[-1]))];
        let list = graph.apply(&*format!("{prefix}TensorListFromTensor"), &inputs, (), &variant());
        Self { graph, prefix, list, results: Vec::new() }
    }

    /// Goes on with a new list, made from constants alone.
    fn start(mut self, name: &str, operands: &[Tensor]) -> Self {
        let inputs: Vec<_> = operands.iter().map(|operand| self.graph.add(operand.clone())).collect();
        self.list = self.graph.apply(&*format!("{}{name}", self.prefix), &inputs, (), &variant());
        self
    }

    /// Applies an op to the list. A variant among its results is the next list.
    fn then(mut self, verb: &str, operands: &[Tensor], results: &[Tensor]) -> Self {
        let operands = operands.iter().map(|operand| self.graph.add(operand.clone()));
        let inputs: Vec<_> = [self.list].into_iter().chain(operands).collect();
        let outputs: Vec<_> = results.iter().map(|result| self.graph.add(result.without_data())).collect();
        self.graph.add_op(&*format!("{}TensorList{verb}", self.prefix), &inputs, &outputs, ());
        for (id, result) in outputs.into_iter().zip(results) {
            if result.dtype == DataType::Variant {
                self.list = id;
            } else {
                self.graph.outputs.push(id);
                self.results.push(result.clone());
            }
        }
        self
    }

    fn edit(self, verb: &str, operands: &[Tensor]) -> Self {
        self.then(verb, operands, &[variant()])
    }

    fn holds(self, items: Tensor) -> Self {
        self.then("Stack", &[unknown()], &[items])
    }

    fn with_attributes(mut self, attributes: Attributes) -> Self {
        self.graph.operators.last_mut().unwrap().custom_options =
            flintlite_schema::Bytes::new(attributes.bytes());
        self
    }

    /// Named after its last op. It runs twice, since lists keep their memory.
    fn case(self) -> Case {
        let name = format!("{}: in a chain", self.graph.operators.last().unwrap().code);
        let inputs = [counting(&[3, 2])];
        Case::graph(&name, self.graph).then(&inputs, &self.results).then(&inputs, &self.results)
    }

    fn refused(self, text: &'static str) -> Case {
        let mut case = self.case().refused(text);
        case.calls.remove(0);
        case
    }
}

/// The ops that have both a Flex form and a plain custom one.
fn common(prefix: &'static str) -> Vec<Case> {
    let rows = || Chain::new(prefix);
    let pair = || list(&[8, 9]);
    let reserved = |count| rows().start("TensorListReserve", &[list(&[-1]), scalar(count)]);
    let unlisted = |verb: &str| {
        Case::op("no list", &*format!("{prefix}TensorList{verb}"), ()).constant(Tensor::raw(
            DataType::Variant,
            &[],
            &[1; 48],
        ))
    };
    vec![
        rows()
            .then("Length", &[], &[scalar(3)])
            .then("ElementShape", &[], &[list(&[-1])])
            .then("GetItem", &[scalar(1), list(&[2])], &[list(&[3, 4])])
            .then("PopBack", &[unknown()], &[variant(), list(&[5, 6])])
            .edit("SetItem", &[scalar(0), pair()])
            .edit("PushBack", &[list(&[0, 7])])
            .holds(i32s(&[3, 2], &[8, 9, 3, 4, 0, 7]))
            .case(),
        reserved(2)
            .edit("SetItem", &[scalar(1), pair()])
            .then("GetItem", &[scalar(0), unknown()], &[list(&[0, 0])])
            .holds(i32s(&[2, 2], &[0, 0, 8, 9]))
            .case(),
        rows()
            .edit("PushBack", &[list(&[7, 8, 9])])
            .then("GetItem", &[scalar(2), unknown()], &[list(&[5, 6])])
            .case(),
        reserved(-1).refused("a list cannot have -1 items"),
        reserved(i32::MAX).refused("past 2 GB"),
        reserved(2).holds(pair()).refused("the items' shape is not known"),
        reserved(0).then("PopBack", &[unknown()], &[variant(), pair()]).refused("the list is empty"),
        rows().start("TensorListFromTensor", &[scalar(1), unknown()]).refused("one row for each item"),
        rows().edit("SetItem", &[scalar(3), pair()]).refused("item 3 is outside a list of 3"),
        rows().edit("PushBack", &[scalar(1)]).refused("both shape [-1] and shape []"),
        rows().edit("PushBack", &[list(&[1])]).holds(pair()).refused("both shape [2] and shape [1]"),
        rows()
            .then("GetItem", &[scalar(0), unknown()], &[noise(&[2], 1)])
            .refused("holds int32, not float32"),
        unlisted("Length").gives(scalar(0)).refused("holds no list"),
        unlisted("ElementShape").gives(scalar(0)).refused("holds no list"),
    ]
}

pub fn cases() -> Vec<Case> {
    let rows = || Chain::new("Flex");
    let column = || counting(&[2, 1]);
    let lengths = |values: &[i64]| Tensor::of(&[values.len()], values);
    let concatenated = |chain: Chain, results| chain.then("ConcatV2", &[unknown(), lengths(&[])], results);
    let joined = [counting(&[7]), lengths(&[2, 2, 2, 1])];
    let only_flex = vec![
        rows().start("EmptyTensorList", &[list(&[2]), unknown()]).holds(i32s(&[0, 2], &[])).case(),
        rows().start("EmptyTensorList", &[list(&[-2]), unknown()]).refused("an axis of length -2"),
        rows()
            .edit("Resize", &[scalar(4)])
            .then("Gather", &[list(&[3, 0]), unknown()], &[i32s(&[2, 2], &[0, 0, 1, 2])])
            .case(),
        rows().edit("Resize", &[scalar(-4)]).refused("-4 items"),
        rows().then("Gather", &[list(&[-1]), unknown()], &[column()]).refused("item -1 is outside"),
        concatenated(rows().edit("PushBack", &[list(&[7])]), &joined).case(),
        concatenated(rows().edit("Resize", &[scalar(4)]), &joined).refused("was never set"),
        rows()
            .start("TensorListScatter", &[column(), list(&[2, 0]), unknown()])
            .edit("ScatterIntoExistingList", &[column(), list(&[3, 1])])
            .holds(i32s(&[4, 1], &[2, 2, 1, 1]))
            .case(),
        rows()
            .start("TensorListScatterV2", &[column(), list(&[1, 0]), unknown(), scalar(3)])
            .holds(i32s(&[3, 1], &[2, 1, 0]))
            .case(),
        rows()
            .start("TensorListScatter", &[column(), list(&[0]), unknown()])
            .refused("one row for each item"),
        rows()
            .start("TensorListScatterV2", &[column(), list(&[0, -1]), unknown(), unknown()])
            .refused("-1 items"),
        rows().edit("ScatterIntoExistingList", &[list(&[1]), list(&[0])]).refused("both shape"),
        rows()
            .edit("SetItem", &[scalar(3), list(&[7, 8])])
            .with_attributes(Attributes::default().flag("resize_if_index_out_of_bounds", true))
            .then("Stack", &[list(&[2])], &[counting(&[4, 2])])
            .with_attributes(Attributes::default().int("num_elements", 4))
            .case(),
    ];
    [common(""), common("Flex"), only_flex].into_iter().flatten().collect()
}

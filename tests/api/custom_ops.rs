use flintlite::ErrorKind::{Invalid, Unsupported};
use flintlite::op::{Eval, Kernel, Prepare};
use flintlite::{Error, Interpreter, Options, Result};
use flintlite_schema::Bytes;
use flintlite_tests::prelude::*;
use flintlite_tests::{invoke, load};

use crate::assert_fails;

/// The op `name` on an input and a constant 100, with the option byte 3.
fn one_op(name: &str, like: &Tensor, options: &Options) -> Result<Interpreter> {
    let mut graph = Subgraph::default();
    let inputs = [graph.add_input(like), graph.add(i32s(&[1], &[100]))];
    graph.outputs = vec![graph.add(like.without_data())];
    graph.add_op(name, &inputs, &[2], ()).custom_options = Bytes::new([3]);
    Interpreter::with_options(&load(&graph.into())?, options)
}

/// `input * factor + constant`.
struct Affine {
    factor: i32,
    offset: i32,
}

impl Kernel for Affine {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(&[a, b, c, d]) = node.constant(1) else { return Err(Error::new(Invalid, "no offset")) };
        assert!(node.constant(0).is_none() && node.optional_input(2).is_none());
        assert_eq!((node.input_count(), node.output_count()), (2, 1));
        node.set_output_shape(0, node.input(0)?.shape())?;
        Ok(Self { factor: node.custom_options()[0].into(), offset: i32::from_le_bytes([a, b, c, d]) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let input = io.input::<i32>(0)?;
        let output = io.output::<i32>(0)?;
        output.iter_mut().zip(input).for_each(|(y, x)| *y = x * self.factor + self.offset);
        Ok(())
    }
}

/// Splits strings at their spaces.
struct Words;

impl Kernel for Words {
    fn prepare(_: &mut Prepare) -> Result<Self> {
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let words: Vec<_> = io.input_strings(0)?.iter().flat_map(|text| text.split(|&c| c == b' ')).collect();
        io.resize_output(0, &[words.len()])?;
        io.set_strings(0, &words)
    }
}

/// Does whatever its function does.
struct Careless(fn(&mut Eval) -> Result<()>);

impl Kernel for Careless {
    fn prepare(_: &mut Prepare) -> Result<Self> {
        Ok(Self(|_| Ok(())))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        self.0(io)
    }
}

#[test]
fn an_op_reads_its_options_and_is_prepared_again_after_a_resize() -> Result<()> {
    let mut interpreter =
        one_op("Affine", &i32s(&[1], &[0]), &Options::new().custom_op("Affine", Affine::prepare))?;
    for (input, output) in [(&[1][..], &[103][..]), (&[1, 2], &[103, 106])] {
        invoke(&mut interpreter, &[i32s(&[input.len()], input)])?;
        assert_eq!(interpreter.output(0)?.data::<i32>()?, output);
    }
    Ok(())
}

#[test]
fn a_closure_can_stand_in_for_a_built_in_custom_op() -> Result<()> {
    let name = "TFLite_Detection_PostProcess";
    let factor = 7;
    let options = Options::new().custom_op(name, move |node| Ok(Affine { factor, ..Affine::prepare(node)? }));
    let mut interpreter = one_op(name, &i32s(&[1], &[0]), &options)?;
    invoke(&mut interpreter, &[i32s(&[1], &[2])])?;
    assert_eq!(interpreter.output(0)?.data::<i32>()?, [114]);
    Ok(())
}

#[test]
fn an_op_can_size_its_output_while_running() -> Result<()> {
    let text = Tensor::strings(&[2], &["a bc", "d"]);
    let mut interpreter = one_op("Words", &text, &Options::new().custom_op("Words", Words::prepare))?;
    invoke(&mut interpreter, &[text])?;
    assert_eq!(interpreter.output(0)?.strings()?, [&b"a"[..], b"bc", b"d"]);
    Ok(())
}

#[test]
fn an_ops_mistakes_are_errors_that_name_it() -> Result<()> {
    type Mistake = fn(&mut Eval) -> Result<()>;
    let mistakes: [(Mistake, &str); _] = [
        (|_| Ok(()), "no shape"),
        (|_| Err(Error::new(Invalid, "my reason")), "subgraph 0, node 0 (Mine): my reason"),
        (|io| io.input::<f32>(0).map(drop), "holds int32, not float32"),
        (|io| io.input_strings(0).map(drop), "not strings"),
        (|io| io.set_strings(0, &[]), "not strings"),
        (|io| io.input_bytes(2).map(drop), "input 2 is missing"),
        (|io| io.output_bytes(0).and(io.output_bytes(0)).map(drop), "in use"),
    ];
    for (mistake, text) in mistakes {
        let options = Options::new().custom_op("Mine", move |_| Ok(Careless(mistake)));
        assert_fails(one_op("Mine", &i32s(&[1], &[0]), &options)?.invoke(), Invalid, text);
    }
    assert_fails(
        one_op("Mine", &i32s(&[1], &[0]), &Options::new()),
        Unsupported,
        "Mine: there is no such op",
    );
    Ok(())
}

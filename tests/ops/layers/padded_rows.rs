use flintlite::{Interpreter, Options};
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke, load};

const ROWS: usize = 100;
const DEPTH: usize = 300;
const COLUMNS: usize = 200;

/// Noise in which row `last` also stands for all after it.
fn padded(width: usize, last: usize) -> Tensor {
    let values = Random(width as u64).floats(ROWS * width);
    let rows = (0..ROWS).flat_map(|row| &values[row.min(last) * width..][..width]);
    f32s(&[ROWS, width], &rows.copied().collect::<Vec<_>>())
}

fn upside_down(tensor: &Tensor) -> Tensor {
    let bytes = tensor.data.as_deref().unwrap();
    let rows: Vec<_> = bytes.rchunks(bytes.len() / ROWS).collect();
    Tensor::raw(tensor.dtype, &tensor.shape, &rows.concat())
}

#[test]
fn padding_gives_the_same_at_either_end() {
    let bytes = Tensor::of(&[COLUMNS, DEPTH], &Random(1).ints::<i8>(COLUMNS * DEPTH)).quantized(0.01, 0);
    for weights in [noise(&[COLUMNS, DEPTH], 1), bytes] {
        for (in_place, threads) in [(false, 1), (true, 2)] {
            let mut net = Net::default();
            let operands = [net.input(&[ROWS, DEPTH]), net.graph.add(weights.clone())];
            let mut residual = net.input(&[ROWS, COLUMNS]);
            if in_place {
                residual = net.op(Builtin::Neg, &[residual], ());
            }
            let product = net.op(Builtin::FullyConnected, &operands, options::FullyConnected::default());
            let sum = net.op(Builtin::Add, &[product, residual], options::Add::default());
            let model = load(&net.model(&[sum])).unwrap();
            let mut interpreter =
                Interpreter::with_options(&model, &Options::new().threads(threads)).unwrap();

            for (last_input, last_residual) in [(0, 0), (6, 6), (6, 70), (70, 6), (ROWS - 2, 0)] {
                let inputs = [padded(DEPTH, last_input), padded(COLUMNS, last_residual)];
                let turned = invoke(&mut interpreter, &inputs.each_ref().map(upside_down)).unwrap();
                let got = invoke(&mut interpreter, &inputs).unwrap();
                assert_same(&got, &[upside_down(&turned[0])], 1e-6, "padded rows");
            }
        }
    }
}

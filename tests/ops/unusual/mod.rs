//! Values, scales and types that files seldom hold, across the families of ops.

mod floats;
mod quantized;

use flintlite_tests::prelude::*;

pub fn cases() -> Vec<Case> {
    [floats::cases(), quantized::cases()].into_iter().flatten().collect()
}

/// An op with weights and a bias.
#[derive(Clone, Copy)]
struct Layer(Builtin);

const LAYERS: [Layer; 4] = [
    Layer(Builtin::Conv2d),
    Layer(Builtin::DepthwiseConv2d),
    Layer(Builtin::FullyConnected),
    Layer(Builtin::TransposeConv),
];

impl Layer {
    /// One input value times two weights, plus two biases.
    fn case(
        self,
        name: &str,
        activation: Activation,
        [input, mut weights, bias, output]: [Tensor; 4],
    ) -> Case {
        let (options, shape, axis): (options::Options, &[usize], _) = match self.0 {
            Builtin::Conv2d => {
                let options = options::Conv2d { stride_w: 1, stride_h: 1, activation, ..Default::default() };
                (options.into(), &[2, 1, 1, 1], 0)
            }
            Builtin::DepthwiseConv2d => {
                let options =
                    options::DepthwiseConv2d { stride_w: 1, stride_h: 1, activation, ..Default::default() };
                (options.into(), &[1, 1, 1, 2], 3)
            }
            Builtin::TransposeConv => {
                let options =
                    options::TransposeConv { stride_w: 1, stride_h: 1, activation, ..Default::default() };
                (options.into(), &[2, 1, 1, 1], 0)
            }
            _ => {
                let options =
                    options::FullyConnected { keep_num_dims: true, activation, ..Default::default() };
                (options.into(), &[2, 1], 0)
            }
        };
        if let Some(flintlite_schema::Quantization::Affine { axis: own, .. }) =
            weights.quantization.as_mut().map(std::sync::Arc::make_mut)
        {
            *own = axis;
        }
        let shaped = |tensor, shape: &[usize]| Tensor { shape: shape.into(), ..tensor };
        let input = shaped(input, &[1; 4]);
        let weights = shaped(weights, shape);
        let case = Case::op(name, self.0, options);
        let case = match self.0 {
            Builtin::TransposeConv => case.constant(list(&[1, 1, 1, 2])).constant(weights).input(input),
            _ => case.input(input).constant(weights),
        };
        case.constant(bias).gives(shaped(output, &[1, 1, 1, 2]))
    }
}

fn vector<T: flintlite_schema::Element>(values: &[T]) -> Tensor {
    Tensor::of(&[values.len()], values)
}

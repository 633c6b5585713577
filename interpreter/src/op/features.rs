//! Which cargo feature has a custom op, whether or not this build does.

const TRAINING: &[&str] = &[
    "AvgPoolGrad",
    "BiasAddGrad",
    "BroadcastGradientArgs",
    "Conv2DBackpropFilter",
    "DepthwiseConv2dNativeBackpropFilter",
    "DepthwiseConv2dNativeBackpropInput",
    "EluGrad",
    "LeakyReluGrad",
    "MaxPoolGrad",
    "Relu6Grad",
    "ReluGrad",
    "Restore",
    "RestoreV2",
    "Save",
    "SaveV2",
    "SigmoidGrad",
    "SoftmaxCrossEntropyWithLogits",
    "SparseSoftmaxCrossEntropyWithLogits",
    "TanhGrad",
];
const TEXT: &[&str] = &[
    "RaggedTensorToTensor",
    "SentencepieceOp",
    "SentencepieceTokenizeOp",
    "StaticRegexReplace",
    "StringLower",
    "StringSplitV2",
];
/// tflite-support's own versions.
const SUPPORT_TEXT: &[&str] = &["RaggedTensorToTensor", "TFSentencepieceTokenizeOp"];
const MEDIAPIPE: &[&str] =
    &["Landmarks2TransformMatrix", "PosenetDecoderOp", "TransformLandmarks", "TransformTensorBilinear"];

/// A family of ops that a build can leave out.
pub(crate) struct Feature {
    pub name: &'static str,
    /// Otherwise an op that is missing is in no build.
    pub may_be_left_out: bool,
    /// For a build without it.
    pub advice: &'static str,
}

macro_rules! feature {
    ($name:literal) => {
        Feature {
            name: $name,
            may_be_left_out: !cfg!(feature = $name),
            advice: concat!(
                "this build lacks the cargo feature `",
                $name,
                "`, which has the ops of this kind"
            ),
        }
    };
}

impl Feature {
    pub fn of(op: &str) -> Option<Self> {
        let tensorflow = op.strip_prefix("Flex");
        Some(match tensorflow.unwrap_or(op) {
            name if tensorflow.is_some() && TRAINING.contains(&name) => feature!("training"),
            name if tensorflow.is_some() && TEXT.contains(&name) || SUPPORT_TEXT.contains(&op) => {
                Self { may_be_left_out: true, ..feature!("text") }
            }
            _ if op.starts_with("Signal") => Self { may_be_left_out: true, ..feature!("micro") },
            _ if MEDIAPIPE.contains(&op) => feature!("mediapipe"),
            _ if tensorflow.is_some() || op.starts_with("TensorList") => feature!("flex"),
            "odml.scaled_dot_product_attention" => feature!("flex"),
            _ => return None,
        })
    }
}

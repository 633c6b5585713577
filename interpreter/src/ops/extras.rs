//! The neighbouring ops that rewrites fold into a convolution or a matrix product.

use flintlite_kernels::post::{Clamp, Curve};
use flintlite_kernels::window::{Axis, Window};
use flintlite_schema::options::Padding;

use super::prelude::*;
use super::window::axis;

/// The [`Node::detail`](crate::graph::Node::detail) of a layer. Its steps apply in this order.
#[derive(Clone, Default)]
pub(crate) struct Extras {
    /// Zeros around the input, before and after, for y then x. The layer's own padding is VALID.
    pub padding: [[usize; 2]; 2],
    /// Input [`Extras::RESIDUAL`] is added after the layer's own activation, and the sum clamped so.
    pub residual: Option<Clamp>,
    /// The result's rank, where the residual gives it leading axes of length 1.
    pub rank: usize,
    /// Float layers only.
    pub curve: OwnedCurve,
}

/// A [`Curve`] that owns its slopes.
#[derive(Clone, Default)]
pub(crate) enum OwnedCurve {
    #[default]
    None,
    Plain(Curve<'static>),
    Prelu(std::sync::Arc<[f32]>),
}

impl OwnedCurve {
    pub fn get(&self) -> Curve<'_> {
        match self {
            Self::None => Curve::None,
            Self::Plain(curve) => *curve,
            Self::Prelu(slopes) => Curve::Prelu(slopes),
        }
    }
}

impl Extras {
    pub const RESIDUAL: usize = 3;

    pub fn of(node: &Prepare) -> Self {
        node.detail::<Self>().cloned().unwrap_or_default()
    }

    /// The window of a layer over an NHWC input. Each pair is for y, then x.
    pub fn window(
        &self,
        input: &Shape,
        taps: [usize; 2],
        strides: [i32; 2],
        dilations: [i32; 2],
        padding: Padding,
    ) -> Result<Window> {
        let [batch, height, width, channels] = input.dims("the input")?;
        let along = |at: usize, input: usize| {
            let [before, after] = self.padding[at];
            let padded = axis(before + input + after, taps[at], strides[at], dilations[at], padding)?;
            Ok(Axis { input, before: padded.before + before, ..padded })
        };
        Ok(Window { batch, y: along(0, height)?, x: along(1, width)?, channels })
    }
}

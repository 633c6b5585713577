//! A layer with its planned product. Every op with weights is built on this.

use std::sync::Arc;

use flintlite_kernels::Cpu;
use flintlite_kernels::gemm::{Epilogue, Product, WeightFormat, Weights};

use super::kept::{Kept, made};
use super::layer::{Layer, Operands};
use crate::ir::Constant;
use crate::ops::prelude::*;

pub(crate) struct Linear {
    /// Made by the first run, unless something is made anew for each.
    settled: Option<Settled>,
    pub product: Product,
    scratch_len: usize,
    /// Boxed, as a settled layer never looks at it.
    unsettled: Box<Unsettled>,
}

struct Unsettled {
    layer: Layer,
    forms: Forms,
}

/// What is derived from constant weights.
#[derive(Clone, Default)]
struct Forms {
    converted: Kept,
    packed: Kept,
    sums: Kept,
}

/// What keeps a constant layer's operands alive.
struct Owners {
    weights: TensorInfo,
    bias: Option<Constant>,
    forms: Forms,
}

self_cell::self_cell! {
    /// Operands that are the same at every run, resolved once.
    struct Settled {
        owner: Owners,
        #[covariant]
        dependent: Operands,
    }
}

impl Linear {
    pub(super) fn new(layer: Layer, product: Product) -> Self {
        let unsettled = Box::new(Unsettled { layer, forms: Forms::default() });
        Self { settled: None, scratch_len: product.scratch_len(), product, unsettled }
    }

    /// The working memory that [`Layer::plan`] reserved. Take it just before [`Linear::bind`].
    #[inline(always)]
    pub fn scratch<'a>(&self, io: &mut Eval<'a>) -> Result<&'a mut [u32]> {
        io.scratch(self.scratch_len)
    }

    /// [`Linear::bind`] and one run, without the copy that a [`Bound`] is.
    #[inline]
    pub fn run(&mut self, io: &mut Eval, input: &[u8], output: &mut [u8], scratch: &mut [u32]) -> Result<()> {
        match self.settled.as_ref().map(Settled::borrow_dependent) {
            Some(Operands { weights, epilogue }) => {
                self.product.run(io.cpu(), input, weights, epilogue, output, scratch);
            }
            None => self.bind(io)?.run(input, output, scratch),
        }
        Ok(())
    }

    /// Readies the weights for any number of runs in this eval.
    pub fn bind<'a, 'e: 'a>(&'a mut self, io: &mut Eval<'e>) -> Result<Bound<'a>> {
        let Self { settled, product, unsettled, .. } = self;
        let Operands { weights, epilogue } = match settled {
            Some(settled) => *settled.borrow_dependent(),
            None => unsettled.operands(product, settled, io)?,
        };
        Ok(Bound { product, weights, epilogue, cpu: io.cpu() })
    }
}

impl Unsettled {
    #[inline(never)]
    fn operands<'a, 'e: 'a>(
        &'a mut self,
        product: &Product,
        settled: &'a mut Option<Settled>,
        io: &mut Eval<'e>,
    ) -> Result<Operands<'a>> {
        let info = io.input_info(self.layer.parameters.weights)?;
        let bias = self.layer.parameters.bias.map(|index| io.input_info(index)).transpose()?;
        let settles = self.layer.problem.constant
            && product.keeps_packed()
            && !self.layer.copies_any()
            && bias.is_none_or(|bias| bias.constant.is_some());
        if !settles {
            return self.derive(product, info, io);
        }
        self.derive(product, info, io)?;
        let bias = bias.and_then(|bias| bias.constant.clone());
        let owners = Owners { weights: info.clone(), bias, forms: self.forms.clone() };
        Ok(*settled.insert(Settled::new(owners, |owners| owners.operands(&self.layer))).borrow_dependent())
    }

    fn derive<'a, 'e: 'a>(
        &'a mut self,
        product: &Product,
        info: &TensorInfo,
        io: &mut Eval<'e>,
    ) -> Result<Operands<'a>> {
        let Self { layer, forms: Forms { converted, packed, sums } } = self;
        let Operands { mut weights, epilogue } = layer.operands(io, converted)?;
        let constant = layer.problem.constant;
        let scales = weights.scales;
        // Tensors that share a buffer may differ in type, in their scales, and in how they are read.
        let key = |part| {
            let packed_scales = (layer.problem.format == WeightFormat::ScaledBytes)
                .then(|| scales.iter().map(|scale| scale.to_bits()).collect::<Vec<_>>());
            (
                part,
                product.packing(),
                layer.conversion,
                packed_scales,
                info.dtype,
                info.blocks.as_ref().map(|it| Arc::as_ptr(it).addr()),
            )
        };
        // Sums read the weights in order, which brings them into the cache sooner than packing would.
        let keep = constant.then_some((|| key(1), sums));
        weights.sums = made(io, info, keep, product.sums_len(), |to| product.sum_columns(&weights, to))?;
        let keep = (constant && product.keeps_packed()).then_some((|| key(0), packed));
        weights.packed = made(io, info, keep, product.packed_len(), |to| product.pack(&weights, to))?;
        Ok(Operands { weights, epilogue })
    }
}

impl Owners {
    fn operands(&self, layer: &Layer) -> Operands<'_> {
        let Forms { converted, packed, sums } = &self.forms;
        let stored = self.weights.constant.as_ref().map_or(&[][..], |weights| weights.bytes());
        let bytes = converted.as_ref().map_or(stored, |converted| converted.values());
        let bias = self.bias.as_ref().map_or(&[][..], |bias| bias.bytes());
        let mut operands = layer.assemble(&self.weights, bytes, bias);
        operands.weights.packed = packed.as_ref().map_or(&[], |packed| packed.values());
        operands.weights.sums = sums.as_ref().map_or(&[], |sums| sums.values());
        operands
    }
}

/// A layer that is ready to run.
#[derive(Clone, Copy)]
pub(crate) struct Bound<'a> {
    pub product: &'a Product,
    pub weights: Weights<'a>,
    pub epilogue: Epilogue<'a>,
    cpu: &'a Cpu,
}

impl Bound<'_> {
    #[inline(always)]
    pub fn run(&self, input: &[u8], output: &mut [u8], scratch: &mut [u32]) {
        self.run_from(0, input, output, scratch);
    }

    /// See [`Product::run_from`].
    #[inline(always)]
    pub fn run_from(&self, first: usize, input: &[u8], output: &mut [u8], scratch: &mut [u32]) {
        self.product.run_from(self.cpu, (input, first), &self.weights, &self.epilogue, output, scratch);
    }
}

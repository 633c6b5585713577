//! Tensors that cannot be read. As in LiteRT, that matters only to what uses them.

use std::collections::HashMap;

use crate::{Error, Quantization, Result, Subgraph};

/// The fault of each such tensor in a subgraph, which holds a blank in its place.
#[derive(Default)]
pub(super) struct Faults(HashMap<usize, Error>);

impl Faults {
    pub fn insert(&mut self, id: usize, fault: Error) {
        self.0.insert(id, fault);
    }

    pub fn check(&self, id: usize) -> Result<()> {
        self.0.get(&id).map_or(Ok(()), |fault| Err(fault.clone().at(format_args!("tensor {id}"))))
    }

    /// Fails if the subgraph itself uses one.
    pub fn check_unused(&self, graph: &Subgraph) -> Result<()> {
        let check_all = |ids: &[usize]| ids.iter().try_for_each(|&id| self.check(id));
        check_all(&graph.inputs)?;
        check_all(&graph.outputs)?;
        for operator in &graph.operators {
            operator.inputs.iter().try_for_each(|input| check_all(input.as_slice()))?;
            check_all(&operator.outputs)?;
            check_all(&operator.intermediates)?;
        }
        for tensor in &graph.tensors {
            if let Some(&Quantization::Blockwise { scales, zero_points, .. }) = tensor.quantization.as_deref()
            {
                self.check(scales)?;
                check_all(zero_points.as_slice())?;
            }
        }
        Ok(())
    }
}

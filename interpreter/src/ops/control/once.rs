//! CALL_ONCE: runs a subgraph at the interpreter's first invoke, whichever signature that is.

use std::collections::HashSet;

use super::callee::{Callee, bounded};
use crate::memory::Role;
use crate::ops::prelude::*;

/// The subgraphs that have run.
#[derive(Default)]
struct Finished(HashSet<usize>);

/// Drops its subgraph, with all that memory, once it has run.
pub(super) struct CallOnce(Option<Callee>);

impl Kernel for CallOnce {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let subgraph = node.options::<options::CallOnce>()?.init;
        if node.context.state::<Finished>().0.contains(&(subgraph as usize)) {
            return Ok(Self(None));
        }
        let mut callee = Callee::new(node, subgraph, 0, Role::Callee)?;
        callee.check_results(node)?;
        bounded(node.context, || callee.plan(node.context)?)?;
        Ok(Self(Some(callee)))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Some(callee) = &mut self.0 else { return Ok(()) };
        let subgraph = callee.program.graph().index;
        if !io.context.state::<Finished>().0.contains(&subgraph) {
            callee.run(io.context)?;
            io.context.state::<Finished>().0.insert(subgraph);
        }
        self.0 = None;
        Ok(())
    }
}

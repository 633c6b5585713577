//! From a graph and its inputs' shapes to bound steps in placed memory, and their running.

mod deferred;
mod order;
mod ports;
mod program;
mod schedule;
mod stretch;

pub(crate) use program::{Program, ProgramPlanner};
pub(crate) use schedule::StepView;

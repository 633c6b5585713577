//! Which list of labels names an output's classes.

use std::path::Path;

use anyhow::{Context, Result, bail};
use flintlite::Model;

use super::Output;
use crate::labels::{Labels, Names};
use crate::model::Port;

pub enum Naming {
    /// The user's list. It is an error if it does not fit.
    Given { file: String, labels: Labels },
    /// The lists that the metadata ties to each output.
    Tied(Vec<Option<Labels>>),
    /// A list in the model that no output claims. It is passed over where it does not fit.
    Loose(Option<Labels>),
}

impl Naming {
    pub fn new(model: &Model, ports: &[Port], given: Option<&Path>) -> Result<Self> {
        if let Some(path) = given {
            return Ok(Self::Given { file: path.display().to_string(), labels: Labels::open(path)? });
        }
        let tied: Vec<_> = ports.iter().map(|port| Labels::of_port(model, port)).collect();
        Ok(if tied.iter().any(Option::is_some) {
            Self::Tied(tied)
        } else {
            Self::Loose(Labels::of_model(model))
        })
    }

    fn labels(&self, output: usize) -> Option<&Labels> {
        match self {
            Self::Given { labels, .. } => Some(labels),
            Self::Tied(lists) => lists[output].as_ref(),
            Self::Loose(labels) => labels.as_ref(),
        }
    }

    /// For an output that may hold a score for each of this many classes, if a list fits it.
    pub fn of_scores(&self, output: usize, classes: usize) -> Option<Names<'_>> {
        self.labels(output)?.fit(classes).ok()
    }

    /// For an output that is known to tell classes, and how many there are if the model shows it.
    pub fn of_classes(&self, output: usize, classes: Option<usize>) -> Result<Names<'_>> {
        let Some(labels) = self.labels(output) else { return Ok(Names::new()) };
        let fitted = classes.map_or_else(|| Ok(labels.as_written()), |classes| labels.fit_some(classes));
        match self {
            Self::Given { file, .. } => fitted.context(file.clone()),
            // The model's author has said that these are its classes.
            Self::Tied(_) => Ok(fitted.unwrap_or_else(|_| labels.as_written())),
            Self::Loose(_) => Ok(fitted.unwrap_or_default()),
        }
    }

    /// Called when no list has fitted any output.
    pub fn refuse_unused(&self, outputs: &[Output]) -> Result<()> {
        let Self::Given { file, labels } = self else { return Ok(()) };
        let shapes: Vec<_> = outputs.iter().map(|output| format!("{:?}", output.shape())).collect();
        bail!("{file} names {} classes, but the outputs have shape {}", labels.count(), shapes.join(", "))
    }
}

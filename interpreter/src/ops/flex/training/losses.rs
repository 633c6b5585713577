//! Cross-entropy of logits, with its gradient.

use crate::ops::prelude::*;

struct CrossEntropy {
    classes: usize,
    /// A row's label is its class, and not a probability for each.
    is_sparse: bool,
}

pub(super) fn dense(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    node.input_of(1, DataType::F32)?;
    Ok(Box::new(CrossEntropy::new(node, false)?))
}

pub(super) fn sparse(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    check_integers(node.input(1)?)?;
    boxed::<CrossEntropy>(node)
}

impl CrossEntropy {
    fn new(node: &mut Prepare, is_sparse: bool) -> Result<Self> {
        let logits = &node.input_of(0, DataType::F32)?.shape;
        let labels = &node.input(1)?.shape;
        let [rows, classes] = logits.dims("the table of logits")?;
        ensure!(classes > 0, "there are no classes");
        let wanted = if is_sparse { &logits[..1] } else { &logits[..] };
        ensure!(labels[..] == *wanted, "labels of shape {labels} do not fit logits of shape {logits}");
        node.set_output(0, DataType::F32, &[rows])?;
        node.set_output(1, DataType::F32, logits)?;
        Ok(Self { classes, is_sparse })
    }
}

impl Kernel for CrossEntropy {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        Self::new(node, true)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let classes = self.classes;
        let labels = if self.is_sparse { Some(io.ints(1)?) } else { None };
        let probabilities = if self.is_sparse { &[] } else { io.input::<f32>(1)? };
        let losses = io.output::<f32>(0)?;
        let gradients = io.output::<f32>(1)?.chunks_exact_mut(classes);
        for (row, (logits, gradient)) in io.input::<f32>(0)?.chunks_exact(classes).zip(gradients).enumerate()
        {
            let most = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            gradient.iter_mut().zip(logits).for_each(|(slot, logit)| *slot = (logit - most).exp());
            let total = gradient.iter().map(|&share| f64::from(share)).sum::<f64>() as f32;
            gradient.iter_mut().for_each(|share| *share /= total);
            let log_total = total.ln();
            let mut loss = |class: usize, probability: f32| {
                gradient[class] -= probability;
                probability * (log_total - (logits[class] - most))
            };
            losses[row] = match labels.map(|labels| labels.get(row)) {
                Some(label) => {
                    ensure!(
                        (0..classes as i64).contains(&label),
                        "the label {label} is outside {classes} classes"
                    );
                    loss(label as usize, 1.0)
                }
                None => (0..classes).map(|class| loss(class, probabilities[row * classes + class])).sum(),
            };
        }
        Ok(())
    }
}

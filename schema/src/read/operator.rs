//! Operators, their options, and the order in which they use tensors.

use super::{Reader, index, indices};
use crate::options::{FieldKind, Options, Value, field_kinds};
use crate::{Operator, Result, Subgraph, ensure, error, generated as raw};

impl Reader<'_> {
    pub(super) fn operator(&self, raw: raw::Operator, tensors: usize) -> Result<Operator> {
        let input = |number: i32| (number != -1).then(|| index("tensor", number.into(), tensors)).transpose();
        // Their meaning goes by position, so the list ends at one that is omitted.
        let intermediates = raw.intermediates().into_iter().flatten().take_while(|&number| number != -1);
        Ok(Operator {
            code: self.op_codes[index("op code", raw.op_code().into(), self.op_codes.len())?].clone(),
            inputs: raw.inputs().iter().flatten().map(input).collect::<Result<_>>()?,
            outputs: indices("tensor", raw.outputs(), tensors)?,
            intermediates: intermediates
                .map(|number| index("tensor", number.into(), tensors))
                .collect::<Result<_>>()?,
            options: match (raw.options(), raw.second_options()) {
                (_, Some(table)) => self.options(256 + u16::from(raw.second_options_kind()), table)?,
                (Some(table), None) => self.options(raw.options_kind().into(), table)?,
                (None, None) => Options::default(),
            },
            custom_options: self.bytes(
                raw.custom_options(),
                raw.custom_options_offset(),
                raw.custom_options_size(),
            )?,
        })
    }

    fn options(&self, kind: u16, table: raw::AnyOptions) -> Result<Options> {
        let vtable = table._tab.vtable();
        let field = |(slot, &kind)| match vtable.get(4 + 2 * slot as u16) {
            0 => Ok(None),
            offset => self.value(table._tab.loc() + usize::from(offset), kind).map(Some),
        };
        Ok(Options::new(kind, field_kinds(kind).iter().enumerate().map(field).collect::<Result<_>>()?))
    }

    fn value(&self, position: usize, kind: FieldKind) -> Result<Value> {
        match kind {
            FieldKind::Int(width) => self.int(position, width).map(Value::Int),
            FieldKind::Vector(width) => {
                let start = position.saturating_add(self.int(position, 4)? as u32 as usize);
                let len = (self.int(start, 4)? as u32 as usize).saturating_mul(width);
                let bytes = self.span(start + 4, len)?;
                self.spend(len)?;
                Ok(Value::Vector(bytes.to_vec()))
            }
        }
    }

    fn int(&self, position: usize, width: usize) -> Result<i64> {
        let mut word = [0; 8];
        word[8 - width..].copy_from_slice(self.span(position, width)?);
        Ok(i64::from_le_bytes(word) >> (64 - 8 * width))
    }

    pub(super) fn span(&self, position: usize, len: usize) -> Result<&[u8]> {
        let span = self.file.get(position..).and_then(|rest| rest.get(..len));
        span.ok_or_else(|| error!(Malformed, "a field at offset {position} passes the end of the file"))
    }
}

/// Each tensor but a variable is written once, before anything reads it.
pub(super) fn check_data_flow(graph: &Subgraph, elements: &[usize]) -> Result<()> {
    let tensors = &graph.tensors;
    let mut defined: Vec<bool> = tensors.iter().map(|t| t.data.is_some() || t.is_variable).collect();
    graph.inputs.iter().for_each(|&input| defined[input] = true);
    for (number, operator) in graph.operators.iter().enumerate() {
        let code = &operator.code;
        for &id in operator.inputs.iter().flatten() {
            // An empty constant has no buffer.
            defined[id] |= elements[id] == 0;
            ensure!(
                defined[id],
                Malformed,
                "node {number} ({code}): tensor {id} is read before it is written"
            );
        }
        for (place, &id) in operator.outputs.iter().enumerate() {
            // The bound on `place` keeps these searches linear in the size of the file.
            let alone = || !operator.inputs.contains(&Some(id)) && !operator.outputs[..place].contains(&id);
            let writable = !defined[id] || (tensors[id].is_variable && place < 64 && alone());
            ensure!(writable, Malformed, "node {number} ({code}): tensor {id} already has a value");
            defined[id] = true;
        }
    }
    for &id in &graph.outputs {
        let known = defined[id] || elements[id] == 0;
        ensure!(known, Malformed, "output tensor {id} is never written");
    }
    Ok(())
}

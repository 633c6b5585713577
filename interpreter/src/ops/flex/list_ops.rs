//! The TensorList ops, which Keras' recurrent layers and `tf.TensorArray` become.

use super::list::{Item, List, ListMut, Pattern};
use super::node_def::NodeDef;
use crate::memory::Buffer;
use crate::ops::prelude::*;
use crate::ops::reduction::store_integer;

/// What an input or an output holds.
#[derive(Clone, Copy, PartialEq)]
enum Port {
    Items,
    Integers,
    Tensor,
}

type Run = fn(&mut Eval) -> Result<()>;

pub(super) struct ListOp(Run);

/// An op's inputs, outputs and eval, by what follows "TensorList" in its name.
fn signature(verb: &str) -> (&'static [Port], &'static [Port], Run) {
    use Port::*;
    match verb {
        "Reserve" => (&[Integers, Integers], &[Items], reserve),
        "FromTensor" => (&[Tensor, Integers], &[Items], from_tensor),
        "Scatter" | "ScatterV2" => (&[Tensor, Integers, Integers, Integers], &[Items], scatter),
        "ScatterIntoExistingList" => (&[Items, Tensor, Integers], &[Items], scatter_into),
        "PushBack" => (&[Items, Tensor], &[Items], push_back),
        "PopBack" => (&[Items, Integers], &[Items, Tensor], pop_back),
        "Resize" => (&[Items, Integers], &[Items], resize),
        "GetItem" => (&[Items, Integers, Integers], &[Tensor], get_item),
        "Stack" => (&[Items, Integers], &[Tensor], stack),
        "Gather" => (&[Items, Integers, Integers], &[Tensor], gather),
        "ConcatV2" => (&[Items, Integers, Integers], &[Tensor, Integers], concatenate),
        "Length" => (&[Items], &[Integers], length),
        "ElementShape" => (&[Items], &[Integers], element_shape),
        // EmptyTensorList.
        _ => (&[Integers, Integers], &[Items], empty),
    }
}

impl Kernel for ListOp {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let verb = node.node.name().split_once("TensorList").map_or("", |parts| parts.1);
        let (inputs, outputs, run) = signature(verb);
        check_ports(node, inputs, outputs)?;
        // A shape that is known now keeps the nodes after this one static.
        let last = node.input(node.input_count() - 1)?;
        let item = last.ints().and_then(|lengths| Pattern::from_tensor(last, lengths).ok()?.shape());
        match (verb, item, attributes(node)?.int("num_elements")) {
            ("Length", ..) => node.set_output_shape(0, &[])?,
            ("GetItem", Some(shape), _) => node.set_output_shape(0, &shape)?,
            ("Stack", Some(shape), Some(count @ 0..)) => {
                node.set_output_shape(0, &rows_of(count_of(count)?, &shape))?
            }
            _ => {}
        }
        Ok(Self(run))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        self.0(io)
    }
}

/// Sets an item in place where the list's memory allows, so that a loop takes linear time.
pub(super) struct SetItem {
    grows: bool,
    /// Holds the old list while its own memory is laid out anew.
    spare: Buffer,
}

impl Kernel for SetItem {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        check_ports(node, &[Port::Items, Port::Integers, Port::Tensor], &[Port::Items])?;
        node.may_overwrite(0);
        Ok(Self { grows: attributes(node)?.flag("resize_if_index_out_of_bounds"), spare: Buffer::default() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let index = io.ints(1)?.scalar()?;
        let item = Item::from_input(io, 2)?;
        let context = io.context;
        let list = if io.overwrites(0) {
            let bytes = io.peek_output()?;
            let list = List::parse(bytes)?;
            if (0..list.count as i64).contains(&index) && item.bytes.len() <= list.room {
                return ListMut::parse(io.output_bytes(0)?)?.set(index as usize, &item);
            }
            self.spare.resize(bytes.len(), &context.memory)?;
            self.spare.values_mut().copy_from_slice(bytes);
            List::parse(self.spare.values())?
        } else {
            list(io)?
        };
        let position = if self.grows { count_of(index)? } else { list.position(index)? };
        list.edit(io, list.count.max(position + 1), item.bytes.len())?.set(position, &item)
    }
}

/// The non-Flex forms keep only the items' type in their options, and the items tell that.
fn attributes<'a>(node: &Prepare<'a>) -> Result<NodeDef<'a>> {
    NodeDef::parse(if node.node.name().starts_with("Flex") { node.custom_options() } else { &[] })
}

/// Checks the types, and makes each output that is a list a scalar.
fn check_ports(node: &mut Prepare, inputs: &[Port], outputs: &[Port]) -> Result<()> {
    let fits = |port: Port, tensor: &TensorInfo| match port {
        Port::Items => tensor.dtype == DataType::Variant,
        Port::Integers => matches!(tensor.dtype, DataType::I32 | DataType::I64),
        Port::Tensor => tensor.dtype.bits() >= 8,
    };
    for (index, &port) in inputs.iter().enumerate().take(node.input_count()) {
        if !fits(port, node.input(index)?) {
            return Err(node.unsupported_types());
        }
    }
    for (index, &port) in outputs.iter().enumerate() {
        if !fits(port, node.output(index)?) {
            return Err(node.unsupported_types());
        }
        if port == Port::Items {
            node.set_output_shape(index, &[])?;
        }
    }
    Ok(())
}

fn list<'a>(io: &mut Eval<'a>) -> Result<List<'a>> {
    List::parse(io.input_bytes(0)?)
}

fn pattern(io: &mut Eval, input: usize) -> Result<Pattern> {
    Pattern::from_tensor(io.input_info(input)?, io.ints(input)?)
}

fn count_of(count: i64) -> Result<usize> {
    ensure!((0..=i32::MAX.into()).contains(&count), "a list cannot have {count} items");
    Ok(count as usize)
}

fn rows_of(count: usize, item: &[usize]) -> Shape {
    [count].iter().chain(item).copied().collect()
}

fn empty(io: &mut Eval) -> Result<()> {
    List::empty(pattern(io, 0)?).edit(io, 0, 0).map(drop)
}

fn reserve(io: &mut Eval) -> Result<()> {
    let count = count_of(io.ints(1)?.scalar()?)?;
    List::empty(pattern(io, 0)?).edit(io, count, 0).map(drop)
}

fn resize(io: &mut Eval) -> Result<()> {
    let count = count_of(io.ints(1)?.scalar()?)?;
    list(io)?.edit(io, count, 0).map(drop)
}

fn from_tensor(io: &mut Eval) -> Result<()> {
    let list = List::empty(pattern(io, 1)?);
    place_rows(io, list, 0, 0, None)
}

fn scatter(io: &mut Eval) -> Result<()> {
    let list = List::empty(pattern(io, 2)?);
    let indices = io.ints(1)?;
    let least = if io.has_input(3) { count_of(io.ints(3)?.scalar()?.max(0))? } else { 0 };
    place_rows(io, list, least, 0, Some(indices))
}

fn scatter_into(io: &mut Eval) -> Result<()> {
    let list = list(io)?;
    let indices = io.ints(2)?;
    place_rows(io, list, list.count, 1, Some(indices))
}

/// Puts an input's rows at the indices, or in order, in a list of `least` items or as many more
/// as that takes.
fn place_rows(io: &mut Eval, list: List, least: usize, input: usize, indices: Option<Ints>) -> Result<()> {
    let tensor = Item::from_input(io, input)?;
    let Some(&rows) = tensor.shape.first().filter(|&&rows| indices.is_none_or(|all| all.len() == rows))
    else {
        bail!("shape {} does not have one row for each item", tensor.shape);
    };
    let mut count = if indices.is_some() { least } else { rows };
    for index in indices.into_iter().flat_map(Ints::iter) {
        count = count.max(count_of(index)? + 1);
    }
    let mut result = list.edit(io, count, tensor.bytes.len().checked_div(rows).unwrap_or(0))?;
    (0..rows)
        .try_for_each(|row| result.set(indices.map_or(row, |all| all.get(row) as usize), &tensor.row(row)))
}

fn push_back(io: &mut Eval) -> Result<()> {
    let list = list(io)?;
    let item = Item::from_input(io, 1)?;
    list.edit(io, list.count + 1, item.bytes.len())?.set(list.count, &item)
}

fn pop_back(io: &mut Eval) -> Result<()> {
    let list = list(io)?;
    ensure!(list.count > 0, "the list is empty");
    list.edit(io, list.count - 1, 0)?;
    take(io, list, 1, None, &|_| Ok(list.count - 1))
}

fn get_item(io: &mut Eval) -> Result<()> {
    let list = list(io)?;
    let index = io.ints(1)?.scalar()?;
    take(io, list, 2, None, &|_| list.position(index))
}

fn stack(io: &mut Eval) -> Result<()> {
    let list = list(io)?;
    take(io, list, 1, Some(list.count), &Ok)
}

fn gather(io: &mut Eval) -> Result<()> {
    let list = list(io)?;
    let indices = io.ints(1)?;
    take(io, list, 2, Some(indices.len()), &|at| list.position(indices.get(at)))
}

/// Writes the last output: one item, or a stack of `count`. One that was never set is zeros, of
/// the shape that the list, input `hint` and the other items give it.
fn take(
    io: &mut Eval,
    list: List,
    hint: usize,
    count: Option<usize>,
    position: &dyn Fn(usize) -> Result<usize>,
) -> Result<()> {
    let output = io.output_count() - 1;
    let mut known = list.pattern.merged(pattern(io, hint)?)?;
    let dtype = io.output_info(output)?.dtype;
    for at in 0..count.unwrap_or(1) {
        known = with_item(known, list.get(position(at)?), dtype)?;
    }
    if known.shape().is_none() {
        known = with_item(known, (0..list.count).find_map(|position| list.get(position)), dtype)?;
    }
    let shape = known.shape().ok_or_else(|| error!("no item is set, and the items' shape is not known"))?;
    io.resize_output(output, &count.map_or_else(|| shape.clone(), |count| rows_of(count, &shape)))?;
    for (at, to) in io.output_bytes(output)?.chunks_mut(dtype.bytes_for(shape.elements()).max(1)).enumerate()
    {
        match list.get(position(at)?) {
            Some(item) => to.copy_from_slice(item.bytes),
            None => to.fill(0),
        }
    }
    Ok(())
}

fn with_item(known: Pattern, item: Option<Item>, dtype: DataType) -> Result<Pattern> {
    let Some(item) = item else { return Ok(known) };
    ensure!(item.dtype == dtype, "the list holds {}, not {dtype}", item.dtype);
    known.merged(Pattern::exactly(&item.shape)?)
}

/// Joins the items along their first axis, and gives each one's length.
fn concatenate(io: &mut Eval) -> Result<()> {
    let list = list(io)?;
    let dtype = io.output_info(0)?.dtype;
    let mut known = list.pattern.merged(pattern(io, 1)?)?.with_rows(None);
    let mut rows = 0usize;
    for position in 0..list.count {
        let Some(item) = list.get(position).filter(|item| !item.shape.is_empty()) else {
            bail!("item {position} is a scalar, or was never set");
        };
        rows = rows.saturating_add(item.shape[0]);
        known = with_item(known, Some(item), dtype)?.with_rows(None);
    }
    let shape = known.with_rows(Some(count_of(rows as i64)?)).shape();
    io.resize_output(
        0,
        &shape.ok_or_else(|| error!("the list is empty, and its items' shape is not known"))?,
    )?;
    let items = || (0..list.count).filter_map(|position| list.get(position));
    let mut rest = io.output_bytes(0)?;
    for item in items() {
        rest.split_off_mut(..item.bytes.len()).unwrap_or_default().copy_from_slice(item.bytes);
    }
    give_integers(io, 1, &[list.count], &mut items().map(|item| item.shape[0] as i64))
}

fn length(io: &mut Eval) -> Result<()> {
    let count = list(io)?.count;
    give_integers(io, 0, &[], &mut [count as i64].into_iter())
}

fn element_shape(io: &mut Eval) -> Result<()> {
    match list(io)?.pattern.lengths() {
        Some(lengths) => give_integers(io, 0, &[lengths.len()], &mut lengths.iter().map(|&len| len.into())),
        None => give_integers(io, 0, &[], &mut [-1].into_iter()),
    }
}

fn give_integers(
    io: &mut Eval,
    output: usize,
    shape: &[usize],
    values: &mut dyn Iterator<Item = i64>,
) -> Result<()> {
    io.resize_output(output, shape)?;
    let width = io.output_info(output)?.dtype.bytes_for(1);
    for (to, value) in io.output_bytes(output)?.chunks_exact_mut(width).zip(values) {
        store_integer(value, to);
    }
    Ok(())
}

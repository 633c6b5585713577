use std::ptr::NonNull;

use flintlite_schema::{self as schema, Shape, Strings};

use super::entry::Port;
use crate::ir::{TensorId, TensorInfo, check_strings, typed, typed_mut};
use crate::plan::Program;
use crate::{DataType, Element, Lifetime, Quantization, Result};

/// A view of a tensor. One from a [`Model`](crate::Model) has the file's shape, and no values unless it is a constant.
#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    name: &'a str,
    id: TensorId,
    stored: &'a schema::Tensor,
    program: Option<&'a Program>,
}

impl<'a> Tensor<'a> {
    pub(super) fn new(graph: &'a schema::Subgraph, port: Port<'a>, program: Option<&'a Program>) -> Self {
        Self { name: port.name, id: port.id, stored: &graph.tensors[port.id], program }
    }

    /// Its name in the signature, or else in the file.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its index among its subgraph's tensors, for [`Runner::tensor`](crate::Runner::tensor).
    pub fn index(&self) -> usize {
        self.id
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DataType {
        self.program.map_or(self.stored.dtype, |program| program.tensors[self.id].dtype)
    }

    /// The length of each axis.
    pub fn shape(&self) -> &'a [usize] {
        self.current_shape()
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.current_shape().elements()
    }

    /// The file's shape with -1 for each axis that is meant to be resized, if it states one.
    pub fn shape_signature(&self) -> Option<&'a [i32]> {
        self.stored.shape_signature.as_deref()
    }

    /// Whether the model marks this axis as one to resize.
    pub fn is_dynamic_axis(&self, axis: usize) -> bool {
        self.shape_signature().is_some_and(|lengths| lengths.get(axis) == Some(&-1))
    }

    /// The scales and zero points, if it has any.
    pub fn quantization(&self) -> Option<Quantization<'a>> {
        Quantization::of(self.stored.quantization.as_deref()?)
    }

    /// How long its bytes stay as and where they are.
    pub fn lifetime(&self) -> Lifetime {
        match self.program {
            Some(program) => program.tensors[self.id].lifetime(),
            None if self.stored.data.is_some() => Lifetime::Constant,
            None => TensorInfo::from_file(self.stored).lifetime(),
        }
    }

    /// The elements, which must have type `T`.
    pub fn data<T: Element>(&self) -> Result<&'a [T]> {
        typed(self.dtype(), self.bytes()?)
    }

    /// The bytes, whatever the type. There are none to read before allocation, in a tensor that is
    /// bound to a buffer, or in an intermediate tensor that is not kept.
    pub fn bytes(&self) -> Result<&'a [u8]> {
        match (self.program, &self.stored.data) {
            (Some(program), _) => program.readable(self.id),
            (None, Some(bytes)) => Ok(bytes),
            (None, None) => bail!("tensor {} has values only in an interpreter", self.id),
        }
    }

    /// The elements of a string tensor.
    pub fn strings(&self) -> Result<Vec<&'a [u8]>> {
        check_strings(self.dtype())?;
        Ok(Strings::parse(self.bytes()?, self.elements())?.iter().collect())
    }

    /// Where its bytes are, if anywhere, for a binding to another language. They stay there for its
    /// [`Lifetime`], and may be written between calls unless that is [`Lifetime::Constant`].
    pub fn as_ptr(&self) -> Option<NonNull<[u8]>> {
        self.program?.address(self.id)
    }

    fn current_shape(&self) -> &'a Shape {
        self.program.map_or(&self.stored.shape, |program| &program.tensors[self.id].shape)
    }
}

impl std::fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?}: {}{}", self.name, self.dtype(), self.current_shape())
    }
}

/// A tensor to write to.
pub struct TensorMut<'a> {
    id: TensorId,
    program: &'a mut Program,
}

impl<'a> TensorMut<'a> {
    pub(super) fn new(program: &'a mut Program, id: TensorId) -> Result<Self> {
        program.writable(id, None)?;
        Ok(Self { id, program })
    }

    /// Copies in as many values as the tensor has, of its own type.
    pub fn copy_from<T: Element>(self, values: &[T]) -> Result<()> {
        self.check_count(values.len())?;
        self.data_mut()?.copy_from_slice(values);
        Ok(())
    }

    /// The elements, which must have type `T`.
    pub fn data_mut<T: Element>(self) -> Result<&'a mut [T]> {
        typed_mut(self.info().dtype, self.bytes_mut()?)
    }

    /// The bytes, whatever the type.
    pub fn bytes_mut(self) -> Result<&'a mut [u8]> {
        self.program.writable(self.id, None)
    }

    /// Sets every element of a string tensor.
    pub fn set_strings(self, values: &[impl AsRef<[u8]>]) -> Result<()> {
        let TensorInfo { dtype, shape, .. } = self.info();
        check_strings(*dtype)?;
        ensure!(
            shape.elements() == values.len(),
            "a tensor of shape {shape} cannot hold {} strings",
            values.len()
        );
        let items: Vec<_> = values.iter().map(AsRef::as_ref).collect();
        Strings::encode(&items, self.program.writable(self.id, Some(Strings::encoded_len(&items)?))?);
        Ok(())
    }

    pub(super) fn info(&self) -> &TensorInfo {
        &self.program.tensors[self.id]
    }

    pub(super) fn check_count(&self, given: usize) -> Result<()> {
        let shape = &self.info().shape;
        let count = shape.elements();
        ensure!(count == given, "a tensor of shape {shape} has {count} elements, not {given}");
        Ok(())
    }
}

use flintlite_schema::{self as schema, Strings};

use crate::graph::{TensorId, TensorInfo};
use crate::memory::Storage;
use crate::op::{check_strings, typed, typed_mut};
use crate::program::Program;
use crate::{DataType, Element, Result};

/// How integers stand for real values: `scale * (integer - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantization<'a> {
    /// One for the whole tensor, or one for each index of `axis`.
    pub scales: &'a [f32],
    /// As many as `scales`.
    pub zero_points: &'a [i32],
    /// The axis that several scales lie along.
    pub axis: usize,
}

/// A view of an input or an output.
#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    name: &'a str,
    pub(super) id: TensorId,
    stored: &'a schema::Tensor,
    pub(super) info: &'a TensorInfo,
    pub(super) storage: Option<&'a Storage>,
}

impl<'a> Tensor<'a> {
    pub(super) fn new(
        graph: &'a schema::Subgraph,
        program: &'a Program,
        name: &'a str,
        id: TensorId,
    ) -> Self {
        let storage = program.storage.as_ref().filter(|storage| storage.holds(id));
        Self { name, id, stored: &graph.tensors[id], info: &program.tensors[id], storage }
    }

    /// Its name in the signature, or else in the file.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DataType {
        self.info.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &'a [usize] {
        &self.info.shape
    }

    /// Whether the model marks this axis as one to resize.
    pub fn is_dynamic_axis(&self, axis: usize) -> bool {
        self.stored.shape_signature.as_ref().is_some_and(|lengths| lengths.get(axis) == Some(&-1))
    }

    /// The scales and zero points, if it has any.
    pub fn quantization(&self) -> Option<Quantization<'a>> {
        self.info.quantization()
    }

    /// The elements, which must have type `T`.
    pub fn data<T: Element>(&self) -> Result<&'a [T]> {
        typed(self.dtype(), self.bytes()?)
    }

    /// The bytes, whatever the type. There are none to read before allocation.
    pub fn bytes(&self) -> Result<&'a [u8]> {
        self.storage
            .map(|storage| storage.bytes(self.id))
            .ok_or_else(|| error!("the tensors are not allocated"))
    }

    /// The elements of a string tensor.
    pub fn strings(&self) -> Result<Vec<&'a [u8]>> {
        check_strings(self.dtype())?;
        Ok(Strings::parse(self.bytes()?, self.info.elements())?.iter().collect())
    }
}

impl std::fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?}: {}{}", self.name, self.dtype(), self.info.shape)
    }
}

/// An input to write to.
pub struct TensorMut<'a> {
    id: TensorId,
    info: &'a TensorInfo,
    storage: &'a mut Storage,
}

impl<'a> TensorMut<'a> {
    pub(super) fn new(program: &'a mut Program, id: TensorId) -> Self {
        Self {
            id,
            info: &program.tensors[id],
            storage: program.storage.as_mut().expect("allocated by the caller"),
        }
    }

    /// Copies in as many values as the tensor has, of its own type.
    pub fn copy_from<T: Element>(self, values: &[T]) -> Result<()> {
        let (shape, given) = (&self.info.shape, values.len());
        let data = self.data_mut()?;
        ensure!(data.len() == given, "a tensor of shape {shape} has {} elements, not {given}", data.len());
        data.copy_from_slice(values);
        Ok(())
    }

    /// The elements, which must have type `T`.
    pub fn data_mut<T: Element>(self) -> Result<&'a mut [T]> {
        typed_mut(self.info.dtype, self.bytes_mut()?)
    }

    /// The bytes, whatever the type.
    pub fn bytes_mut(self) -> Result<&'a mut [u8]> {
        self.storage.bytes_mut(self.id)
    }

    /// Sets every element of a string tensor.
    pub fn set_strings(self, values: &[impl AsRef<[u8]>]) -> Result<()> {
        check_strings(self.info.dtype)?;
        let (shape, given) = (&self.info.shape, values.len());
        ensure!(shape.elements() == given, "a tensor of shape {shape} cannot hold {given} strings");
        let items: Vec<_> = values.iter().map(AsRef::as_ref).collect();
        self.storage.access(None).resize(self.id, Strings::encoded_len(&items)?)?;
        Strings::encode(&items, self.bytes_mut()?);
        Ok(())
    }
}

//! Tensors and their quantization.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Reader, index, sparsity, text};
use crate::{Bytes, DataType, Quantization, Result, Shape, Strings, Tensor, generated as raw};
use crate::{bail, ensure, error};

impl Reader<'_> {
    pub(super) fn tensor(&self, raw: raw::Tensor, tensors: usize) -> Result<Tensor> {
        let code = raw.data_type();
        let dtype = DataType::from_code(code).ok_or_else(|| error!(Unsupported, "unknown type {code}"))?;
        let bytes = match raw.external_buffer() {
            0 => self.buffer(raw.buffer())?,
            id => self.external.buffer(id)?,
        };
        let stored = Some(bytes).filter(|data| !data.is_empty() && !raw.is_variable());
        // Some converters leave -1 in the shapes of computed tensors, which are only hints.
        let length = |length: i32| if length == -1 && stored.is_none() { 1 } else { length.into() };
        let shape =
            Shape::from_signed(&raw.shape().iter().flatten().map(length).collect::<SmallVec<[_; 8]>>())?;
        let (sparsity, data) = match raw.sparsity() {
            Some(raw) => {
                let (sparsity, count) = sparsity::read(raw, &shape)?;
                ensure!(dtype.bits() > 0, Malformed, "a {dtype} tensor cannot be sparse");
                (Some(Arc::new(sparsity)), Some(self.constant(stored.unwrap_or_default(), dtype, count)?))
            }
            None => (None, stored.map(|data| self.constant(data, dtype, shape.elements())).transpose()?),
        };
        // A computed tensor may come with no shape at all. Its op then checks the scales' axis.
        let stated = (data.is_some() || !shape.is_empty()).then_some(&shape);
        let quantization = raw.quantization().map(|raw| self.quantization(raw, stated, tensors));
        Ok(Tensor {
            name: text(raw.name()),
            shape_signature: raw.shape_signature().map(|lengths| lengths.iter().collect()),
            quantization: quantization.transpose()?.flatten().map(Arc::new),
            initial: None,
            is_variable: raw.is_variable(),
            dtype,
            shape,
            sparsity,
            data,
        })
    }

    fn constant(&self, mut data: Bytes, dtype: DataType, count: usize) -> Result<Bytes> {
        if dtype == DataType::String {
            self.spend(count.min(data.len()))?;
            Strings::parse(&data, count).map_err(|cause| error!(Malformed, "{cause}"))?;
        } else if dtype.bits() > 0 {
            let needed = dtype.bytes_for(count);
            let held = data.len();
            let short = || error!(Malformed, "{count} {dtype} values need {needed} bytes, but it has {held}");
            data = data.part(0, needed as u64).ok_or_else(short)?;
        }
        if data.as_ptr().addr().is_multiple_of(dtype.alignment()) {
            return Ok(data);
        }
        self.spend(data.len())?;
        Bytes::copy_of(&data)
    }

    fn quantization(
        &self,
        raw: raw::Quantization,
        shape: Option<&Shape>,
        tensors: usize,
    ) -> Result<Option<Quantization>> {
        if let Some(blocks) = raw.details_as_blockwise() {
            let size = blocks.block_size();
            let zero_points = blocks.zero_points();
            ensure!(size > 0, Malformed, "quantization blocks have size {size}");
            return Ok(Some(Quantization::Blockwise {
                scales: index("scale tensor", blocks.scales().into(), tensors)?,
                zero_points: (zero_points >= 0)
                    .then(|| index("zero point tensor", zero_points.into(), tensors))
                    .transpose()?,
                block_size: size as usize,
            }));
        }
        ensure!(raw.details_as_multi_axis().is_none(), Unsupported, "it is quantized along several axes");
        let Some(scales) = raw.scales().filter(|scales| !scales.is_empty()) else { return Ok(None) };
        let count = scales.len();
        let stored = match raw.zero_points() {
            Some(vector) => self.span(self.position(vector.bytes()), vector.len().saturating_mul(8))?,
            None => &[],
        };
        self.spend(stored.len() / 2)?;
        let mut zero_points: Vec<i32> =
            stored.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes) as i32).collect();
        match zero_points.len() {
            0 | 1 => zero_points.resize(count, zero_points.first().copied().unwrap_or(0)),
            len => ensure!(len == count, Malformed, "it has {count} scales but {len} zero points"),
        }
        // A vector has only one axis to be quantized on, whatever the file says.
        let axis = if count == 1 || shape.is_some_and(|shape| shape.rank() == 1) { 0 } else { raw.axis() };
        if let Some(shape) = shape.filter(|shape| count > 1 && shape.get(axis as usize) != Some(&count)) {
            bail!(Malformed, "it has {count} scales along axis {axis} of shape {shape}");
        }
        let scales = bytemuck::pod_collect_to_vec(scales.bytes());
        Ok(Some(Quantization::Affine { scales, zero_points, axis: axis as usize }))
    }
}

/// A file that leaves out its blocks' zero points reads as naming tensor 0. That holds only if it can.
pub(super) fn drop_omitted_zero_points(tensors: &mut [Tensor], elements: &[usize]) {
    use DataType::{I4, I8, I16, I32, I64, U8};
    let is_table =
        |first: &Tensor| first.data.is_some() && matches!(first.dtype, I4 | I8 | U8 | I16 | I32 | I64);
    let table_len = tensors.first().filter(|first| is_table(first)).map(|_| elements[0]);
    for (tensor, count) in tensors.iter_mut().zip(elements) {
        if let Some(&Quantization::Blockwise { scales, zero_points: Some(0), block_size }) =
            tensor.quantization.as_deref()
            && table_len != Some(count / block_size)
        {
            tensor.quantization =
                Some(Quantization::Blockwise { scales, zero_points: None, block_size }.into());
        }
    }
}

/// Blockwise quantization has a constant scale, and perhaps a zero point, for every block.
pub(super) fn check_blocks(tensors: &[Tensor], elements: &[usize]) -> Result<()> {
    for (id, tensor) in tensors.iter().enumerate() {
        let Some(&Quantization::Blockwise { scales, zero_points, block_size }) =
            tensor.quantization.as_deref()
        else {
            continue;
        };
        let shape = &tensor.shape;
        let blocks = elements[id] / block_size;
        let whole = shape.last().is_some_and(|depth| depth % block_size == 0);
        ensure!(whole, Malformed, "tensor {id}: blocks of {block_size} do not divide the rows of {shape}");
        for table in [Some(scales), zero_points].into_iter().flatten() {
            let Tensor { data, sparsity, .. } = &tensors[table];
            let fits = data.is_some() && sparsity.is_none() && elements[table] == blocks;
            ensure!(fits, Malformed, "tensor {id}: its {blocks} blocks need as many constant scales");
        }
    }
    Ok(())
}

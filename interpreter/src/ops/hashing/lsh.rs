//! LSH_PROJECTION: for each seed, the sign of a weighted sum of the hashes of the input's rows.

use flintlite_kernels::signal::fingerprint;
use flintlite_schema::options::LshKind;

use crate::memory::Buffer;
use crate::ops::prelude::*;

pub(super) struct Projection {
    /// How many signs make up one output, if they are packed.
    packed_bits: Option<usize>,
    rows: usize,
    /// A seed and a row. Its length is known only while running if the input holds strings.
    key: Buffer,
}

impl Kernel for Projection {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let [functions, bits] = node.input_of(0, DataType::F32)?.shape.dims("the table of seeds")?;
        ensure!(bits <= 32, "a hash function has {bits} seeds, but takes at most 32");
        let input = node.input(1)?;
        let rows = input.shape.first().copied().unwrap_or(0);
        ensure!(rows > 0, "the input has shape {}, but needs a row", input.shape);
        if node.optional_input(2).is_some() {
            let shape = &node.input_of(2, DataType::F32)?.shape;
            ensure!(shape[..] == [rows], "{rows} rows have weights of shape {shape}");
        }
        let (count, packed_bits) = match node.options::<options::LshProjection>()?.kind {
            LshKind::Sparse => (functions, Some(bits)),
            LshKind::Dense => (functions.saturating_mul(bits), None),
            LshKind::Unknown => bail!("the projection must be sparse or dense"),
        };
        node.set_output(0, DataType::I32, &[count])?;
        Ok(Self { packed_bits, rows, key: Buffer::default() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let seeds = io.input::<f32>(0)?;
        let input = io.input_bytes(1)?;
        let weights = io.optional_input::<f32>(2)?;
        // As in LiteRT, a string tensor's bytes are cut into equal rows, offsets and all.
        let context = io.context;
        let width = input.len() / self.rows;
        self.key.resize(4 + width, &context.memory)?;
        let key = self.key.values_mut::<u8>();
        let mut sign = |seed: f32| {
            key[..4].copy_from_slice(&seed.to_le_bytes());
            let mut score = 0.0;
            for row in 0..self.rows {
                key[4..].copy_from_slice(&input[row * width..][..width]);
                score += weights.map_or(1.0, |weights| weights[row].into()) * fingerprint(key) as i64 as f64;
                context.canceller.check()?;
            }
            Ok::<_, crate::Error>(i32::from(score > 0.0))
        };
        for (index, output) in io.output::<i32>(0)?.iter_mut().enumerate() {
            *output = match self.packed_bits {
                None => sign(seeds[index])?,
                Some(bits) => {
                    let pack = |packed: i32, &seed: &f32| Ok::<_, crate::Error>(packed << 1 | sign(seed)?);
                    let packed = seeds[index * bits..][..bits].iter().try_fold(0, pack)?;
                    packed.wrapping_add((index as i32).wrapping_shl(bits as u32))
                }
            };
        }
        Ok(())
    }
}

//! STABLEHLO_RNG_BIT_GENERATOR: random words from a state, and the state that follows them.

use flintlite_kernels::signal::{Philox, threefry};
use flintlite_schema::options::RngAlgorithm;

use crate::ops::prelude::*;

/// The state is a key, then a counter. The streams are LiteRT's.
pub(super) struct RandomBits {
    is_threefry: bool,
}

impl Kernel for RandomBits {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options::StablehloRngBitGenerator { algorithm } = node.options()?;
        let state = &node.input_of(0, DataType::U64)?.shape;
        let bits = node.output(1)?;
        let is_threefry = algorithm == RngAlgorithm::ThreeFry;
        let fits = state[..] == [2] || state[..] == [3] && !is_threefry;
        ensure!(fits, "the algorithm {algorithm:?} has no state of shape {state}");
        if !matches!(bits.dtype, DataType::I32 | DataType::U32 | DataType::I64 | DataType::U64) {
            return Err(node.unsupported_types());
        }
        node.set_output(0, DataType::U64, state)?;
        node.set_output_shape(1, &bits.shape)?;
        Ok(Self { is_threefry })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let state = io.input::<u64>(0)?;
        let next = io.output::<u64>(0)?;
        next.copy_from_slice(state);
        let key = state[0];
        let upper = u128::from(*state.get(2).unwrap_or(&state[0])) << 64;
        for words in io.output_as::<u32>(1)?.chunks_mut(if self.is_threefry { 2 } else { 4 }) {
            let block: &[u32] = match self.is_threefry {
                true => &threefry(key, next[1]),
                false => &Philox { key, counter: upper | u128::from(next[1]) }.block(),
            };
            words.copy_from_slice(&block[..words.len()]);
            next[1] = next[1].wrapping_add(1);
        }
        Ok(())
    }
}

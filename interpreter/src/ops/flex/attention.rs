//! `odml.scaled_dot_product_attention`, where it is a custom op and so has no decomposition.

use flintlite_schema::flexbuffer::Flex;

use super::recipe::{Formula, Recipe};
use crate::graph::TensorId;
use crate::ops::layout::View;
use crate::ops::prelude::*;

const QUERIES: TensorId = 0;
const KEYS: TensorId = 1;
const VALUES: TensorId = 2;
const MASK: TensorId = 3;

/// Its operands are `[batch, time, heads, depth]`. Neighbouring heads of queries may share one of keys and values.
pub(super) struct Attention;

impl Formula for Attention {
    fn build(node: &Prepare, recipe: &mut Recipe) -> Result<TensorId> {
        let queries = &node.input_of(QUERIES, DataType::F32)?.shape;
        let keys = &node.input(KEYS)?.shape;
        let values = &node.input(VALUES)?.shape;
        let [batch, time, heads, depth] = queries.dims("the queries")?;
        let [key_batch, key_time, key_heads, key_depth] = keys.dims("the keys")?;
        let [.., value_depth] = values.dims::<4>("the values")?;
        let fit = [key_batch, key_depth] == [batch, depth] && keys[..3] == values[..3];
        ensure!(
            fit && key_heads > 0 && heads.is_multiple_of(key_heads),
            "queries of shape {queries} do not fit keys of shape {keys} and values of shape {values}"
        );
        let setting =
            |key| Some(Flex::root(node.custom_options())?.get(key)?.float()? as f32).filter(|&it| it > 0.0);
        let scale = setting("scale").unwrap_or((depth as f32).sqrt().recip());

        let rows = (heads / key_heads).saturating_mul(time);
        let scaled = times(recipe, QUERIES, scale)?;
        let queries = swapped(recipe, scaled, queries, &[batch, key_heads, rows, depth]);
        let keys = swapped(recipe, KEYS, keys, &[batch, key_heads, key_time, depth]);
        let values = swapped(recipe, VALUES, values, &[batch, key_heads, key_time, value_depth]);
        let by_keys = options::BatchMatMul { adj_y: true, ..Default::default() };
        let mut scores = recipe.apply(Builtin::BatchMatmul, &[queries, keys], by_keys);
        if let Some(cap) = setting("logit_cap") {
            scores = times(recipe, scores, cap.recip())?;
            scores = recipe.apply(Builtin::Tanh, &[scores], ());
            scores = times(recipe, scores, cap)?;
        }
        if node.input_count() > MASK {
            scores = recipe.reshape(scores, &[batch, heads, time, key_time]);
            scores = recipe.apply(Builtin::Add, &[scores, MASK], ());
        }
        let weights = recipe.apply(Builtin::Softmax, &[scores], options::Softmax { beta: 1.0 });
        let weights = recipe.reshape(weights, &[batch, key_heads, rows, key_time]);
        let results = recipe.apply(Builtin::BatchMatmul, &[weights, values], ());
        Ok(swapped(recipe, results, &[batch, heads, time, value_depth], &[batch, time, heads, value_depth]))
    }
}

fn times(recipe: &mut Recipe, input: TensorId, factor: f32) -> Result<TensorId> {
    let factor = recipe.add(TensorInfo::of(&[], &[factor])?);
    Ok(recipe.apply(Builtin::Mul, &[input, factor], ()))
}

/// Swaps the axes of time and heads.
fn swapped(recipe: &mut Recipe, input: TensorId, from: &[usize], to: &[usize]) -> TensorId {
    recipe.view(input, View::dense(from).permuted(&[0, 2, 1, 3]), to)
}

//! `odml.scaled_dot_product_attention`, where it is a custom op and so has no decomposition.

use flintlite_schema::flexbuffer::Flex;

use crate::ir::TensorId;
use crate::op::Builder;
use crate::ops::layout::View;
use crate::ops::prelude::*;

pub(super) const OPS: &[OpKey] = &[
    OpKey::Builtin(Builtin::Add),
    OpKey::Builtin(Builtin::BatchMatmul),
    OpKey::Builtin(Builtin::Mul),
    OpKey::Builtin(Builtin::Reshape),
    OpKey::Builtin(Builtin::Softmax),
    OpKey::Builtin(Builtin::Tanh),
    OpKey::Internal("STRIDED_COPY"),
];

const QUERIES: TensorId = 0;
const KEYS: TensorId = 1;
const VALUES: TensorId = 2;
const MASK: TensorId = 3;

/// Its operands are `[batch, time, heads, depth]`. Neighbouring heads of queries may share one of keys and values.
pub(super) fn lower(builder: &mut Builder) -> Result<TensorId> {
    builder.check_inputs(DataType::F32)?;
    let queries = &builder.shape(QUERIES);
    let keys = &builder.shape(KEYS);
    let values = &builder.shape(VALUES);
    let [batch, time, heads, depth] = queries.dims("the queries")?;
    let [key_batch, key_time, key_heads, key_depth] = keys.dims("the keys")?;
    let [.., value_depth] = values.dims::<4>("the values")?;
    let fit = [key_batch, key_depth] == [batch, depth] && keys[..3] == values[..3];
    ensure!(
        fit && key_heads > 0 && heads.is_multiple_of(key_heads),
        "queries of shape {queries} do not fit keys of shape {keys} and values of shape {values}"
    );
    let node = builder.node;
    let setting =
        |key| Some(Flex::root(&node.custom_options)?.get(key)?.float()? as f32).filter(|&it| it > 0.0);
    let scale = setting("scale").unwrap_or((depth as f32).sqrt().recip());

    let rows = (heads / key_heads).saturating_mul(time);
    let scaled = times(builder, QUERIES, scale)?;
    let queries = swapped(builder, scaled, queries, &[batch, key_heads, rows, depth])?;
    let keys = swapped(builder, KEYS, keys, &[batch, key_heads, key_time, depth])?;
    let values = swapped(builder, VALUES, values, &[batch, key_heads, key_time, value_depth])?;
    let by_keys = options::BatchMatMul { adj_y: true, ..Default::default() };
    let mut scores = builder.then(Builtin::BatchMatmul, &[queries, keys], by_keys)?;
    if let Some(cap) = setting("logit_cap") {
        scores = times(builder, scores, cap.recip())?;
        scores = builder.then(Builtin::Tanh, &[scores], ())?;
        scores = times(builder, scores, cap)?;
    }
    if builder.input_count() > MASK {
        scores = builder.reshape(scores, &[batch, heads, time, key_time])?;
        scores = builder.then(Builtin::Add, &[scores, MASK], ())?;
    }
    let weights = builder.then(Builtin::Softmax, &[scores], options::Softmax { beta: 1.0 })?;
    let weights = builder.reshape(weights, &[batch, key_heads, rows, key_time])?;
    let results = builder.then(Builtin::BatchMatmul, &[weights, values], ())?;
    swapped(builder, results, &[batch, heads, time, value_depth], &[batch, time, heads, value_depth])
}

fn times(builder: &mut Builder, input: TensorId, factor: f32) -> Result<TensorId> {
    let factor = builder.constant(&[], &[factor])?;
    builder.then(Builtin::Mul, &[input, factor], ())
}

/// Swaps the axes of time and heads.
fn swapped(builder: &mut Builder, input: TensorId, from: &[usize], to: &[usize]) -> Result<TensorId> {
    builder.view(input, View::dense(from).permuted(&[0, 2, 1, 3]), to)
}

//! The tiny model's graphs, and the checksum that they compute. All values are integers, so `f32` is exact.

use flintlite_schema::options::{self, Activation, Options};
use flintlite_schema::{Builtin, DataType, Model, Signature, Subgraph, Tensor};

use super::{VOCABULARY, successor};

pub const CAPACITY: usize = 160;
pub const RING: usize = 24;
pub const WINDOW: usize = 20;
const MODULUS: u32 = 251;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cache {
    Whole,
    /// The first layer has a sliding window over a ring.
    Ring,
    /// There is also a running sum.
    Recurrent,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub prefills: &'static [usize],
    pub cache: Cache,
    pub mask: DataType,
    pub embedders: bool,
    /// The place in the cache comes from `param_tensor`.
    pub parameters: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            prefills: &[16, 4],
            cache: Cache::Whole,
            mask: DataType::F32,
            embedders: false,
            parameters: false,
        }
    }
}

impl Layout {
    /// The highest logit after these tokens.
    pub fn checksum(&self, tokens: &[u32]) -> f32 {
        let window = if self.cache == Cache::Ring { WINDOW } else { CAPACITY };
        let first_layer = |end: usize| {
            let seen = end.saturating_sub(window)..end;
            seen.map(|position| (tokens[position] + 1) * (position as u32 + 1)).sum::<u32>() % MODULUS
        };
        let running_sum = if self.cache == Cache::Recurrent { tokens.iter().sum() } else { 0 };
        ((1..=tokens.len()).map(first_layer).sum::<u32>() + running_sum) as f32
    }

    pub fn models(&self) -> Vec<(&'static str, Model)> {
        let prefills = self.prefills.iter().map(|&rows| (format!("prefill_{rows}"), self.graph(rows, false)));
        let main = model(prefills.chain([("decode".into(), self.graph(1, true))]));
        let mut models = vec![("TF_LITE_PREFILL_DECODE", main)];
        if self.embedders {
            models.push(("tf_lite_embedder", embedder(1, successor)));
            models.push(("tf_lite_per_layer_embedder", embedder(3, |id| id)));
        }
        models
    }

    fn graph(&self, rows: usize, is_decode: bool) -> Net {
        let mut net = Net::default();
        let [successors, ids] = if self.embedders {
            ["embeddings", "per_layer_embeddings"].map(|name| net.input(name, DataType::F32, &[1, rows, 1]))
        } else {
            let tokens = net.input("tokens", DataType::I32, &[1, rows]);
            [net.look_up(tokens, successor), net.look_up(tokens, |id| id)]
        };
        let ids = net.reshape(ids, &[rows]);
        let positions = net.input("input_pos", DataType::I32, &[rows]);
        let starts =
            if self.parameters { net.input("param_tensor", DataType::I32, &[1, 1, 1, 7]) } else { positions };
        let start = net.first(starts);
        let positions = net.cast(positions);
        let one = net.constant(&[1f32]);
        let [ids_from_one, positions_from_one] = [ids, positions].map(|x| net.binary(Builtin::Add, x, one));
        let values = net.binary(Builtin::Mul, ids_from_one, positions_from_one);
        let visible = net.mask("mask", self.mask, rows, CAPACITY);
        // A row is padding if it sees nothing.
        let seen = net.sum(visible, 1);
        let is_real = net.binary(Builtin::Minimum, seen, one);

        let sums = if self.cache == Cache::Ring {
            let ring = net.input("kv_cache_k_0", DataType::F32, &[RING]);
            let updated = net.update_ring(ring, values, positions, is_real);
            net.output("kv_cache_k_0", updated);
            let keys = if is_decode { updated } else { net.concatenate(ring, values) };
            let visible = net.mask("local_mask", self.mask, rows, net.shape(keys)[0]);
            net.attend(visible, keys)
        } else {
            let keys = net.cache("kv_cache_k_0", values, start);
            net.attend(visible, keys)
        };
        let modulus = net.constant(&[MODULUS as f32]);
        let first_layer = net.binary(Builtin::FloorMod, sums, modulus);
        let second_layer = net.cache("kv_cache_v_0", first_layer, start);
        let running_sum = (self.cache == Cache::Recurrent).then(|| {
            let before = net.input("kv_cache_r_0", DataType::F32, &[1]);
            let real_ids = net.binary(Builtin::Mul, ids, is_real);
            let added = net.sum(real_ids, 0);
            let after = net.binary(Builtin::Add, before, added);
            net.output("kv_cache_r_0", after)
        });
        if is_decode {
            let attended = net.attend(visible, second_layer);
            let checksum = running_sum.map_or(attended, |sum| net.binary(Builtin::Add, attended, sum));
            let vocabulary = net.count(VOCABULARY);
            let distances = net.binary(Builtin::SquaredDifference, successors, vocabulary);
            let logits = net.binary(Builtin::Sub, checksum, distances);
            net.output("logits", logits);
        }
        net
    }
}

fn embedder(rows: usize, value: fn(u32) -> u32) -> Model {
    let mut net = Net::default();
    let tokens = net.input("token_ids", DataType::I32, &[1, rows]);
    let embeddings = net.look_up(tokens, value);
    net.output("embeddings", embeddings);
    model([("embedder".into(), net)])
}

fn model(nets: impl IntoIterator<Item = (String, Net)>) -> Model {
    let mut model = Model::default();
    for (key, Net { graph, signature }) in nets {
        model.signatures.push(Signature { key, subgraph: model.subgraphs.len(), ..signature });
        model.subgraphs.push(graph);
    }
    model
}

/// A subgraph with its signature. Tensors go by their indices.
#[derive(Default)]
struct Net {
    graph: Subgraph,
    signature: Signature,
}

impl Net {
    fn shape(&self, x: usize) -> Vec<usize> {
        self.graph.tensors[x].shape.to_vec()
    }

    fn input(&mut self, name: &str, dtype: DataType, shape: &[usize]) -> usize {
        let x = self.graph.add_input(&Tensor::new(dtype, shape));
        self.signature.inputs.push((name.into(), x));
        x
    }

    fn output(&mut self, name: &str, x: usize) -> usize {
        self.graph.outputs.push(x);
        self.signature.outputs.push((name.into(), x));
        x
    }

    fn constant<T: flintlite::Element>(&mut self, values: &[T]) -> usize {
        self.graph.add(Tensor::of(&[values.len()], values))
    }

    fn count(&mut self, len: usize) -> usize {
        self.constant(&Vec::from_iter((0..len).map(|index| index as f32)))
    }

    fn floats(
        &mut self,
        op: Builtin,
        inputs: &[usize],
        options: impl Into<Options>,
        shape: &[usize],
    ) -> usize {
        self.graph.apply(op, inputs, options, &Tensor::new(DataType::F32, shape))
    }

    fn cast(&mut self, x: usize) -> usize {
        self.floats(Builtin::Cast, &[x], Options::default(), &self.shape(x))
    }

    fn binary(&mut self, op: Builtin, a: usize, b: usize) -> usize {
        let mut shapes = [self.shape(a), self.shape(b)];
        shapes.sort_by_key(Vec::len);
        let [short, mut shape] = shapes;
        shape.iter_mut().rev().zip(short.iter().rev()).for_each(|(len, &other)| *len = other.max(*len));
        self.floats(op, &[a, b], Options::default(), &shape)
    }

    fn reshape(&mut self, x: usize, shape: &[usize]) -> usize {
        let lens = self.constant(&Vec::from_iter(shape.iter().map(|&len| len as i32)));
        let like = Tensor::new(self.graph.tensors[x].dtype, shape);
        self.graph.apply(Builtin::Reshape, &[x, lens], Options::default(), &like)
    }

    fn first(&mut self, integers: usize) -> usize {
        let flat = self.reshape(integers, &[self.shape(integers).iter().product()]);
        let inputs = [flat, self.constant(&[0i32]), self.constant(&[1i32])];
        self.graph.apply(Builtin::Slice, &inputs, Options::default(), &Tensor::new(DataType::I32, &[1]))
    }

    fn sum(&mut self, x: usize, axis: usize) -> usize {
        let mut shape = self.shape(x);
        shape.remove(axis);
        let axes = self.constant(&[axis as i32]);
        self.floats(Builtin::Sum, &[x, axes], options::Reducer { keep_dims: false }, &shape)
    }

    fn concatenate(&mut self, a: usize, b: usize) -> usize {
        let options = options::Concatenation { axis: 0, activation: Activation::None };
        self.floats(Builtin::Concatenation, &[a, b], options, &[self.shape(a)[0] + self.shape(b)[0]])
    }

    fn look_up(&mut self, tokens: usize, value: fn(u32) -> u32) -> usize {
        let values = Vec::from_iter((0..VOCABULARY as u32).map(|id| value(id) as f32));
        let table = self.graph.add(Tensor::of(&[VOCABULARY, 1], &values));
        let options = options::Gather { axis: 0, batch_dims: 0 };
        self.floats(Builtin::Gather, &[table, tokens], options, &[1, self.shape(tokens)[1], 1])
    }

    /// A mask input, as 1 where it is visible and 0 elsewhere.
    fn mask(&mut self, name: &str, dtype: DataType, rows: usize, columns: usize) -> usize {
        let mask = self.input(name, dtype, &[1, 1, rows, columns]);
        let mask = self.cast(mask);
        let mask = self.reshape(mask, &[rows, columns]);
        match dtype {
            DataType::Bool => mask,
            _ => self.floats(Builtin::Exp, &[mask], Options::default(), &[rows, columns]),
        }
    }

    fn attend(&mut self, visible: usize, cache: usize) -> usize {
        let seen = self.binary(Builtin::Mul, visible, cache);
        self.sum(seen, 1)
    }

    /// Writes every row from `start`, padding included, as the converter's graphs do.
    fn cache(&mut self, name: &str, values: usize, start: usize) -> usize {
        let before = self.input(name, DataType::F32, &[CAPACITY]);
        let after = self.floats(
            Builtin::DynamicUpdateSlice,
            &[before, values, start],
            Options::default(),
            &[CAPACITY],
        );
        self.output(name, after)
    }

    /// Writes the real rows to their slots.
    fn update_ring(&mut self, ring: usize, values: usize, positions: usize, is_real: usize) -> usize {
        let rows = self.shape(values)[0];
        let [values, positions, is_real] = [values, positions, is_real].map(|x| self.reshape(x, &[rows, 1]));
        let len = self.constant(&[RING as f32]);
        let slots = self.binary(Builtin::FloorMod, positions, len);
        let all_slots = self.count(RING);
        let distances = self.binary(Builtin::SquaredDifference, slots, all_slots);
        let misses = self.binary(Builtin::Minimum, distances, is_real);
        let hits = self.binary(Builtin::Sub, is_real, misses);
        let changes = self.binary(Builtin::Sub, values, ring);
        let changes = self.binary(Builtin::Mul, hits, changes);
        let change = self.sum(changes, 0);
        self.binary(Builtin::Add, ring, change)
    }
}

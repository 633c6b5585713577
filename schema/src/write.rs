//! Writes a model as a `.tflite` file. Nothing is checked, so that tests can write bad ones.

use flatbuffers::{FlatBufferBuilder, Vector, WIPOffset};

use crate::generated as raw;
use crate::options::{FieldKind, Options, Value, field_kinds};
use crate::{Builtin, Level, Model, OpCode, Operator, Quantization, Signature, Sparsity, Subgraph, Tensor};

type Offset<T> = Option<WIPOffset<T>>;

struct Writer<'a> {
    out: FlatBufferBuilder<'a>,
    buffers: Vec<WIPOffset<raw::Buffer<'a>>>,
    op_codes: Vec<OpCode>,
    /// Takes the constants, if they go outside the file.
    group: Option<&'a mut Vec<u8>>,
    external_buffers: Vec<WIPOffset<raw::ExternalBuffer<'a>>>,
}

impl Model {
    pub fn to_bytes(&self) -> Vec<u8> {
        self.write(None)
    }

    /// Appends the constants to `group`, a group of external buffers with this name.
    pub fn to_bytes_with_external(&self, name: &str, group: &mut Vec<u8>) -> Vec<u8> {
        self.write(Some((name, group)))
    }

    fn write(&self, external: Option<(&str, &mut Vec<u8>)>) -> Vec<u8> {
        let (group_name, group) = external.unzip();
        let mut writer = Writer {
            out: FlatBufferBuilder::new(),
            buffers: Vec::new(),
            op_codes: Vec::new(),
            group,
            external_buffers: Vec::new(),
        };
        writer.buffers.push(raw::Buffer::create(&mut writer.out, &Default::default()));
        let subgraphs = writer.tables(&self.subgraphs, Writer::subgraph);
        let metadata = writer.tables(&self.metadata, |writer, (name, data)| {
            let args = raw::MetadataArgs { name: writer.text(name), buffer: writer.buffer(data) };
            raw::Metadata::create(&mut writer.out, &args)
        });
        let args = raw::ModelArgs {
            version: 3,
            op_codes: writer.tables(&writer.op_codes.clone(), Writer::op_code),
            description: writer.text(&self.description),
            buffers: Some(writer.out.create_vector(&writer.buffers)),
            signatures: writer.tables(&self.signatures, Writer::signature),
            external_groups: writer.tables(group_name.as_slice(), |writer, name| {
                let args = raw::ExternalGroupArgs { name: writer.text(name) };
                raw::ExternalGroup::create(&mut writer.out, &args)
            }),
            external_buffers: Some(writer.out.create_vector(&writer.external_buffers)),
            subgraphs,
            metadata,
        };
        let root = raw::Model::create(&mut writer.out, &args);
        raw::finish_model_buffer(&mut writer.out, root);
        writer.out.finished_data().to_vec()
    }
}

impl<'a> Writer<'a> {
    fn tables<T, R>(
        &mut self,
        items: &[T],
        write: impl Fn(&mut Self, &T) -> WIPOffset<R>,
    ) -> Offset<Vector<'a, flatbuffers::ForwardsUOffset<R>>> {
        let tables: Vec<_> = items.iter().map(|item| write(self, item)).collect();
        Some(self.out.create_vector(&tables))
    }

    fn text(&mut self, text: &str) -> Offset<Vector<'a, u8>> {
        Some(WIPOffset::new(self.out.create_string(text).value()))
    }

    fn ints(&mut self, values: &[usize]) -> Offset<Vector<'a, i32>> {
        Some(self.out.create_vector_from_iter(values.iter().map(|&value| value as i32)))
    }

    /// A vector of `width`-byte elements, aligned for any type.
    fn vector(&mut self, bytes: &[u8], width: usize) -> WIPOffset<Vector<'a, u8>> {
        self.out.start_vector::<u64>(0);
        for &byte in std::iter::repeat_n(&0, bytes.len().wrapping_neg() % 8).chain(bytes.iter().rev()) {
            self.out.push(byte);
        }
        self.out.end_vector(bytes.len() / width)
    }

    fn buffer(&mut self, bytes: &[u8]) -> u32 {
        let args = raw::BufferArgs { data: Some(self.vector(bytes, 1)), ..Default::default() };
        self.buffers.push(raw::Buffer::create(&mut self.out, &args));
        self.buffers.len() as u32 - 1
    }

    /// Gives the buffer's id, if there is a group to hold it.
    fn external_buffer(&mut self, bytes: &[u8]) -> Option<u32> {
        let group = self.group.as_mut()?;
        let args = raw::ExternalBufferArgs {
            id: self.external_buffers.len() as u32 + 1,
            offset: group.len() as u64,
            length: bytes.len() as u64,
            ..Default::default()
        };
        group.extend(bytes);
        self.external_buffers.push(raw::ExternalBuffer::create(&mut self.out, &args));
        Some(args.id)
    }

    fn op_code(&mut self, code: &OpCode) -> WIPOffset<raw::OpCode<'a>> {
        let (code, custom_name) = match code {
            OpCode::Builtin(builtin) => (*builtin as i32, None),
            OpCode::Custom(name) => (Builtin::Custom as i32, self.text(name)),
            OpCode::Unknown(code) => (*code, None),
        };
        let args = raw::OpCodeArgs { short_code: code.min(127) as i8, custom_name, version: 1, code };
        raw::OpCode::create(&mut self.out, &args)
    }

    fn signature(&mut self, signature: &Signature) -> WIPOffset<raw::Signature<'a>> {
        let port = |writer: &mut Self, (name, tensor): &(String, usize)| {
            let args = raw::PortArgs { name: writer.text(name), tensor: *tensor as u32 };
            raw::Port::create(&mut writer.out, &args)
        };
        let args = raw::SignatureArgs {
            inputs: self.tables(&signature.inputs, port),
            outputs: self.tables(&signature.outputs, port),
            key: self.text(&signature.key),
            subgraph: signature.subgraph as u32,
        };
        raw::Signature::create(&mut self.out, &args)
    }

    fn subgraph(&mut self, graph: &Subgraph) -> WIPOffset<raw::Subgraph<'a>> {
        let args = raw::SubgraphArgs {
            tensors: self.tables(&graph.tensors, Self::tensor),
            inputs: self.ints(&graph.inputs),
            outputs: self.ints(&graph.outputs),
            operators: self.tables(&graph.operators, Self::operator),
            name: self.text(&graph.name),
        };
        raw::Subgraph::create(&mut self.out, &args)
    }

    fn operator(&mut self, operator: &Operator) -> WIPOffset<raw::Operator<'a>> {
        if !self.op_codes.contains(&operator.code) {
            self.op_codes.push(operator.code.clone());
        }
        let inputs: Vec<_> = operator.inputs.iter().map(|input| input.unwrap_or(usize::MAX)).collect();
        let mut args = raw::OperatorArgs {
            op_code: self.op_codes.iter().take_while(|code| **code != operator.code).count() as u32,
            inputs: self.ints(&inputs),
            outputs: self.ints(&operator.outputs),
            intermediates: self.ints(&operator.intermediates),
            custom_options: Some(self.vector(&operator.custom_options, 1)),
            ..Default::default()
        };
        match operator.options.kind {
            0 => {}
            kind @ ..256 => (args.options_kind, args.options) = (kind as u8, self.options(&operator.options)),
            kind => {
                (args.second_options_kind, args.second_options) =
                    (kind as u8, self.options(&operator.options))
            }
        }
        raw::Operator::create(&mut self.out, &args)
    }

    fn options(&mut self, options: &Options) -> Offset<raw::AnyOptions<'a>> {
        let fields = || field_kinds(options.kind).iter().zip(options.values.iter());
        let vectors: Vec<_> = fields()
            .map(|field| match field {
                (FieldKind::Vector(width), Some(Value::Vector(bytes))) => Some(self.vector(bytes, *width)),
                _ => None,
            })
            .collect();
        let start = self.out.start_table();
        for ((field, vector), slot) in fields().zip(vectors).zip((4..).step_by(2)) {
            match (field, vector) {
                (_, Some(vector)) => self.out.push_slot_always(slot, vector),
                ((FieldKind::Int(1), Some(Value::Int(int))), _) => {
                    self.out.push_slot_always(slot, *int as i8)
                }
                ((FieldKind::Int(4), Some(Value::Int(int))), _) => {
                    self.out.push_slot_always(slot, *int as i32)
                }
                ((_, Some(Value::Int(int))), _) => self.out.push_slot_always(slot, *int),
                _ => {}
            }
        }
        Some(WIPOffset::new(self.out.end_table(start).value()))
    }

    fn tensor(&mut self, tensor: &Tensor) -> WIPOffset<raw::Tensor<'a>> {
        let stored = tensor.data.as_ref().or(tensor.initial.as_ref());
        let external = stored.and_then(|data| self.external_buffer(data));
        let args = raw::TensorArgs {
            shape: self.ints(&tensor.shape),
            data_type: tensor.dtype as i8,
            buffer: stored.filter(|_| external.is_none()).map_or(0, |data| self.buffer(data)),
            name: self.text(&tensor.name),
            quantization: tensor.quantization.as_ref().map(|table| self.quantization(table)),
            is_variable: tensor.is_variable,
            sparsity: tensor.sparsity.as_ref().map(|table| self.sparsity(table)),
            shape_signature: tensor.shape_signature.as_ref().map(|lengths| self.out.create_vector(lengths)),
            has_rank: true,
            external_buffer: external.unwrap_or(0),
        };
        raw::Tensor::create(&mut self.out, &args)
    }

    fn quantization(&mut self, quantization: &Quantization) -> WIPOffset<raw::Quantization<'a>> {
        let mut args = raw::QuantizationArgs::default();
        match *quantization {
            Quantization::Affine { ref scales, ref zero_points, axis } => {
                let wide: Vec<i64> = zero_points.iter().map(|&point| point.into()).collect();
                args.scales = Some(self.out.create_vector(scales));
                args.zero_points = Some(self.vector(bytemuck::cast_slice(&wide), 8));
                args.axis = axis as i32;
            }
            Quantization::Blockwise { scales, zero_points, block_size } => {
                let zero_points = zero_points.map_or(-1, |tensor| tensor as i32);
                let blocks =
                    raw::BlockwiseArgs { scales: scales as i32, zero_points, block_size: block_size as i32 };
                args.details = Some(raw::Blockwise::create(&mut self.out, &blocks).as_union_value());
                args.details_type = raw::QuantizationDetails::Blockwise;
            }
        }
        raw::Quantization::create(&mut self.out, &args)
    }

    fn sparsity(&mut self, sparsity: &Sparsity) -> WIPOffset<raw::Sparsity<'a>> {
        let args = raw::SparsityArgs {
            traversal_order: self.ints(&sparsity.traversal_order),
            block_map: self.ints(&sparsity.block_map).filter(|_| !sparsity.omits_block_map),
            levels: self.tables(&sparsity.levels, Self::level),
        };
        raw::Sparsity::create(&mut self.out, &args)
    }

    fn level(&mut self, level: &Level) -> WIPOffset<raw::Level<'a>> {
        let mut vector = |values: &[u32]| {
            let values = Some(self.out.create_vector(bytemuck::cast_slice::<_, i32>(values)));
            Some(raw::IndicesI32::create(&mut self.out, &raw::IndicesI32Args { values }).as_union_value())
        };
        let args = match level {
            Level::Dense(size) => raw::LevelArgs { dense_size: *size as i32, ..Default::default() },
            Level::Compressed { segments, indices } => raw::LevelArgs {
                compressed: true,
                dense_size: 0,
                segments_type: raw::Indices::IndicesI32,
                segments: vector(segments),
                indices_type: raw::Indices::IndicesI32,
                indices: vector(indices),
            },
        };
        raw::Level::create(&mut self.out, &args)
    }
}

//! The fields of `sentencepiece_model.proto` that encoding needs.

use prost::Message;

pub const UNIGRAM: i32 = 1;
pub const BPE: i32 = 2;

#[derive(Message)]
pub struct Model {
    #[prost(message, repeated, tag = "1")]
    pub pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    pub trainer: Option<Trainer>,
    #[prost(message, optional, tag = "3")]
    pub normalizer: Option<Normalizer>,
}

#[derive(Message)]
pub struct Piece {
    #[prost(string, tag = "1")]
    pub text: String,
    #[prost(float, tag = "2")]
    pub score: f32,
    #[prost(int32, optional, tag = "3", default = "1")]
    pub kind: Option<i32>,
}

#[derive(Message)]
pub struct Trainer {
    #[prost(int32, optional, tag = "3", default = "1")]
    pub model_type: Option<i32>,
    #[prost(bool, tag = "24")]
    pub space_is_suffix: bool,
    #[prost(bool, tag = "35")]
    pub byte_fallback: bool,
}

#[derive(Message)]
pub struct Normalizer {
    #[prost(bytes, tag = "2")]
    pub charsmap: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    pub add_dummy_space: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    pub remove_extra_spaces: Option<bool>,
    #[prost(bool, optional, tag = "5", default = "true")]
    pub escape_spaces: Option<bool>,
}

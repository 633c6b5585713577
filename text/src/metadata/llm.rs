//! LiteRT-LM's `LlmMetadata`.

use prost::{Message, Oneof};

use super::{Metadata, Token, valid_ids};
use crate::Sampling;

#[derive(Message)]
pub struct LlmMetadata {
    #[prost(message, required, tag = "1")]
    start: TokenUnion,
    #[prost(message, repeated, tag = "2")]
    stops: Vec<TokenUnion>,
    #[prost(message, required, tag = "3")]
    affixes: RoleAffixes,
    #[prost(message, required, tag = "4")]
    sampler: Sampler,
    #[prost(string, tag = "7")]
    template: String,
    #[prost(message, required, tag = "9")]
    suppressed: Ids,
    #[prost(message, required, tag = "13")]
    pad: TokenUnion,
}

#[derive(Message)]
struct TokenUnion {
    #[prost(oneof = "Spelling", tags = "1, 2")]
    spelling: Option<Spelling>,
}

#[derive(Oneof)]
enum Spelling {
    #[prost(message, tag = "1")]
    Ids(Ids),
    #[prost(string, tag = "2")]
    Text(String),
}

#[derive(Message)]
struct Ids {
    #[prost(int32, repeated, tag = "1")]
    ids: Vec<i32>,
}

#[derive(Clone, Message)]
pub struct RoleAffixes {
    #[prost(message, required, tag = "1")]
    pub user: Affixes,
    #[prost(message, required, tag = "2")]
    pub model: Affixes,
    #[prost(message, required, tag = "3")]
    pub system: Affixes,
}

#[derive(Clone, Message)]
pub struct Affixes {
    #[prost(string, tag = "1")]
    pub prefix: String,
    #[prost(string, tag = "2")]
    pub suffix: String,
}

#[derive(Message)]
struct Sampler {
    #[prost(int32, tag = "1")]
    kind: i32,
    #[prost(int32, tag = "2")]
    k: i32,
    #[prost(float, tag = "3")]
    p: f32,
    #[prost(float, tag = "4")]
    temperature: f32,
    #[prost(int32, optional, tag = "5")]
    seed: Option<i32>,
}

impl Sampler {
    const TOP_K: i32 = 1;
    const TOP_P: i32 = 2;

    fn sampling(self) -> Option<Sampling> {
        // A field that was never set reads as zero.
        let or_one = |value: f32| if value == 0.0 { 1.0 } else { value };
        matches!(self.kind, Self::TOP_K | Self::TOP_P).then(|| Sampling {
            temperature: or_one(self.temperature),
            top_k: usize::try_from(self.k).ok().filter(|&k| k > 0),
            top_p: if self.kind == Self::TOP_P { or_one(self.p) } else { 1.0 },
            seed: self.seed.map(|seed| seed.cast_unsigned().into()),
        })
    }
}

impl TokenUnion {
    fn token(self) -> Option<Token> {
        self.spelling.map(|spelling| match spelling {
            Spelling::Ids(Ids { ids }) => Token::Ids(valid_ids(ids)),
            Spelling::Text(text) => Token::Text(text),
        })
    }
}

impl From<LlmMetadata> for Metadata {
    fn from(stored: LlmMetadata) -> Self {
        Self {
            start: stored.start.token(),
            pad: stored.pad.token(),
            stops: stored.stops.into_iter().filter_map(TokenUnion::token).collect(),
            suppressed: valid_ids(stored.suppressed.ids),
            sampling: stored.sampler.sampling(),
            template: stored.template,
            affixes: stored.affixes,
            maps_bytes: false,
        }
    }
}

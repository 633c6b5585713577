//! MediaPipe's `LlmParameters`, which older `.task` bundles hold in place of `LlmMetadata`.

use prost::Message;

use super::{Affixes, Metadata, RoleAffixes, Token, valid_ids};

const BYTES_TO_UNICODE: i32 = 1;

#[derive(Message)]
pub struct Parameters {
    #[prost(int32, optional, tag = "4")]
    start_id: Option<i32>,
    #[prost(string, repeated, tag = "5")]
    stops: Vec<String>,
    #[prost(string, optional, tag = "6")]
    start_text: Option<String>,
    #[prost(int32, repeated, tag = "7")]
    normalizations: Vec<i32>,
    /// The user's, whose suffix also opens the model's turn.
    #[prost(message, optional, tag = "8")]
    template: Option<Template>,
    #[prost(message, optional, tag = "17")]
    templates: Option<Templates>,
}

#[derive(Message)]
struct Templates {
    #[prost(message, required, tag = "1")]
    user: Template,
    #[prost(message, required, tag = "2")]
    model: Template,
    #[prost(message, required, tag = "3")]
    system: Template,
}

#[derive(Message)]
struct Template {
    #[prost(string, tag = "2")]
    prefix: String,
    #[prost(string, tag = "3")]
    suffix: String,
}

impl From<Template> for Affixes {
    fn from(Template { prefix, suffix }: Template) -> Self {
        Self { prefix, suffix }
    }
}

impl From<Parameters> for Metadata {
    fn from(parameters: Parameters) -> Self {
        let by_role = |Templates { user, model, system }| RoleAffixes {
            user: user.into(),
            model: model.into(),
            system: system.into(),
        };
        // The model ends its turn with the stop that ends the user's.
        let by_user = |user: Template| {
            let end = parameters.stops.iter().find(|stop| user.suffix.starts_with(*stop));
            let model = Affixes { prefix: String::new(), suffix: end.cloned().unwrap_or_default() };
            RoleAffixes { user: user.into(), model, system: Affixes::default() }
        };
        let start_id = parameters.start_id.map(|id| Token::Ids(valid_ids([id])));
        Self {
            start: parameters.start_text.map(Token::Text).or(start_id),
            affixes: parameters
                .templates
                .map(by_role)
                .or(parameters.template.map(by_user))
                .unwrap_or_default(),
            stops: parameters.stops.into_iter().map(Token::Text).collect(),
            maps_bytes: parameters.normalizations.contains(&BYTES_TO_UNICODE),
            ..Self::default()
        }
    }
}

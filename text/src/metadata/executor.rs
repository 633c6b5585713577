//! `ExecutorMetadata`: the names of the state, and the sliding window.

use prost::Message;

use crate::Result;

#[derive(Message)]
struct Root {
    #[prost(message, required, tag = "1")]
    executor: Executor,
}

#[derive(Message)]
pub struct Executor {
    #[prost(message, repeated, tag = "2")]
    pub states: Vec<StateBuffer>,
    #[prost(message, required, tag = "3")]
    masks: Masks,
}

#[derive(Message)]
pub struct StateBuffer {
    #[prost(string, tag = "1")]
    pub prefill_input: String,
    #[prost(string, tag = "2")]
    pub prefill_output: String,
    #[prost(string, tag = "3")]
    pub decode_input: String,
    #[prost(string, tag = "4")]
    pub decode_output: String,
    #[prost(int32, tag = "6")]
    kind: i32,
}

impl StateBuffer {
    const LINEAR_ATTENTION: i32 = 5;

    pub fn is_recurrent(&self) -> bool {
        self.kind == Self::LINEAR_ATTENTION
    }
}

#[derive(Message)]
struct Masks {
    #[prost(int32, tag = "3")]
    sliding_window: i32,
}

impl Executor {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        super::decode::<Root>(bytes).map(|root| root.executor)
    }

    pub fn sliding_window(&self) -> Option<usize> {
        usize::try_from(self.masks.sliding_window).ok().filter(|&window| window > 0)
    }
}

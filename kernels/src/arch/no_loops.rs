//! For an architecture that needs no whole loops in assembly. No value has this type.

use crate::Isa;
use crate::depthwise::Layer;
use crate::elementwise::{Binary, Operand, Unary};
use crate::post::Clamp;
use crate::window::Window;

#[derive(Clone, Copy)]
pub(crate) enum Loops {}

impl Loops {
    #[inline(always)]
    pub fn new(_: Isa) -> Option<Self> {
        None
    }

    pub fn takes_depthwise(self, _: &Window) -> bool {
        match self {}
    }

    pub fn depthwise(self, _: &Layer, _: &Window, _first: usize, _input: &[u8], _output: &mut [u8]) {
        match self {}
    }

    pub fn unary(self, _: Unary, _: Operand, _: &mut [u8]) -> bool {
        match self {}
    }

    pub fn binary(self, _: Binary, _: Clamp, _: [Operand; 2], _: &mut [u8]) -> bool {
        match self {}
    }
}

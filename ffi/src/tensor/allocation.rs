//! The kinds of memory that a tensor can have, and what each promises.

use std::ffi::c_int;

use flintlite::Lifetime;

/// `TfLiteAllocationType`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Allocation(c_int);

impl Allocation {
    pub const NONE: Self = Self(0);
    pub const READ_ONLY: Self = Self(1);
    pub const ARENA: Self = Self(2);
    pub const PERSISTENT: Self = Self(3);
    pub const DYNAMIC: Self = Self(4);
    pub const PERSISTENT_READ_ONLY: Self = Self(5);
    pub const CUSTOM: Self = Self(6);

    pub fn of(lifetime: Lifetime) -> Self {
        match lifetime {
            Lifetime::Constant => Self::READ_ONLY,
            Lifetime::Variable => Self::PERSISTENT,
            Lifetime::Planned => Self::ARENA,
            Lifetime::Dynamic => Self::DYNAMIC,
        }
    }

    pub fn traits(self) -> Traits {
        use Stability::{AcrossRuns, SingleRun, Unstable};
        use Step::{Eval, Init, Prepare};
        let traits = |strategy, address, data, data_known, shape_known| Traits {
            strategy,
            address,
            data,
            data_known,
            shape_known,
        };
        match self {
            Self::NONE => traits(Strategy::None, AcrossRuns, AcrossRuns, Init, Init),
            Self::READ_ONLY => traits(Strategy::Mapping, AcrossRuns, AcrossRuns, Init, Init),
            Self::ARENA => traits(Strategy::Arena, Unstable, SingleRun, Eval, Prepare),
            Self::PERSISTENT => traits(Strategy::Arena, Unstable, AcrossRuns, Eval, Prepare),
            Self::DYNAMIC => traits(Strategy::Malloc, SingleRun, SingleRun, Eval, Eval),
            Self::PERSISTENT_READ_ONLY => traits(Strategy::Malloc, SingleRun, SingleRun, Prepare, Prepare),
            _ => Traits::default(),
        }
    }
}

#[derive(Default)]
pub struct Traits {
    pub strategy: Strategy,
    pub address: Stability,
    pub data: Stability,
    pub data_known: Step,
    pub shape_known: Step,
}

/// `TfLiteAllocationStrategy`.
#[derive(Default)]
#[repr(C)]
pub enum Strategy {
    #[default]
    Unknown,
    None,
    Mapping,
    Arena,
    Malloc,
}

/// `TfLiteRunStability`.
#[derive(Default)]
#[repr(C)]
pub enum Stability {
    #[default]
    Unknown,
    Unstable,
    SingleRun,
    AcrossRuns,
}

/// `TfLiteRunStep`.
#[derive(Default)]
#[repr(C)]
pub enum Step {
    #[default]
    Unknown,
    Init,
    Prepare,
    Eval,
}

//! Tables of cases for every operator, and tests of the rewrites, by family.

mod control;
mod conversion;
mod depthwise;
mod elementwise;
mod flex;
mod fuzz;
mod indexing;
mod layers;
mod layout;
mod memory;
mod normalization;
mod pooling;
mod recurrent;
mod reduction;
mod signal;
mod sparse;
mod stablehlo;
mod stretches;
mod unusual;

use std::collections::HashSet;

use flintlite_tests::{Case, check};

macro_rules! families {
    ($($family:ident)*) => {
        mod cases {
            $(#[test]
            fn $family() {
                super::check(&super::$family::cases());
            })*
        }

        fn all_cases() -> Vec<Case> {
            [$($family::cases()),*].into_iter().flatten().collect()
        }
    };
}

families! {
    control conversion depthwise elementwise flex indexing layers layout normalization pooling recurrent
    reduction signal sparse stablehlo unusual
}

#[test]
fn every_op_has_a_case_that_runs_and_one_that_is_refused() {
    let mut covered = HashSet::new();
    for case in all_cases() {
        for operator in case.model.subgraphs.iter().flat_map(|graph| &graph.operators) {
            let name = operator.code.to_string();
            for call in &case.calls {
                // A refusal counts for the op that its case is named after.
                if call.expected.is_ok() || case.name.starts_with(&format!("{name}:")) {
                    covered.insert((name.clone(), call.expected.is_ok()));
                }
            }
        }
    }
    let wanted =
        flintlite::inspect::operators().into_iter().flat_map(|op| [(op.name, true), (op.name, false)]);
    let missing: Vec<_> =
        wanted.filter(|&(name, runs)| !covered.contains(&(name.to_owned(), runs))).collect();
    assert!(missing.is_empty(), "no case for these (op, runs): {missing:?}");
}

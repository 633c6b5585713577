//! `--keep`: picks intermediate tensors, to show and save after the outputs.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, ensure};
use flintlite::DataType;
use flintlite_schema::Subgraph;
use regex_lite::Regex;

use crate::model::Port;

/// The outputs, and then the results that the patterns pick, in the graph's order and with distinct names.
pub fn with_outputs(outputs: &[Port], graph: &Subgraph, patterns: &[String]) -> Result<Vec<Port>> {
    let mut picked = BTreeSet::new();
    for pattern in patterns {
        let found = pick(graph, pattern)?;
        ensure!(!found.is_empty(), "--keep {pattern:?} matches no op, and no name of a computed tensor");
        picked.extend(found);
    }
    let mut ports = outputs.to_vec();
    let mut names: HashSet<_> = outputs.iter().map(|port| port.name.clone()).collect();
    let tensors: HashSet<_> = outputs.iter().map(|port| port.tensor).collect();
    for (_, tensor) in picked.into_iter().filter(|(_, tensor)| !tensors.contains(tensor)) {
        let mut port = Port::of_tensor(graph, tensor);
        while !names.insert(port.name.clone()) {
            port.name += &format!("#{tensor}");
        }
        ports.push(port);
    }
    Ok(ports)
}

/// Each node and tensor that has the pattern as its op or its name; failing that, as a part of its name.
fn pick(graph: &Subgraph, pattern: &str) -> Result<Vec<(usize, usize)>> {
    let results = graph.operators.iter().enumerate();
    let results =
        results.flat_map(|(node, operator)| operator.outputs.iter().map(move |&tensor| (node, tensor)));
    let results = results.filter(|&(_, tensor)| {
        !matches!(graph.tensors[tensor].dtype, DataType::Variant | DataType::Resource)
    });
    let is_exact = |&(node, tensor): &(usize, usize)| {
        graph.tensors[tensor].name == pattern || graph.operators[node].code.to_string() == pattern
    };
    let exact: Vec<_> = results.clone().filter(is_exact).collect();
    if !exact.is_empty() {
        return Ok(exact);
    }
    let wildcards = Regex::new(&pattern.split('*').map(regex_lite::escape).collect::<Vec<_>>().join(".*"))?;
    Ok(results.filter(|&(_, tensor)| wildcards.is_match(&graph.tensors[tensor].name)).collect())
}

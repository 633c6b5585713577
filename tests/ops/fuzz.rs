//! Short, seeded runs of the fuzz targets, which start from the operators' cases.

use flintlite_schema::{Bytes, Model};
use flintlite_tests::fuzz::{self, Choices};

fn seeds() -> Vec<Model> {
    let first_call = |case: &flintlite_tests::Case| fuzz::seed(&case.model, &case.calls[0].inputs).to_bytes();
    let files =
        super::all_cases().iter().map(first_call).filter(|file| file.len() < 1 << 16).collect::<Vec<_>>();
    files.into_iter().filter_map(|file| Model::parse(Bytes::new(file)).ok()).collect()
}

#[test]
fn damaged_files_give_results_or_errors() {
    for (number, seed) in (0..).zip(seeds()) {
        let positions = fuzz::structure(&seed);
        (0..4).for_each(|trial| fuzz::loader(&fuzz::damaged(&seed.file, &positions, 4 * number + trial)));
    }
}

#[test]
fn damaged_custom_options_give_results_or_errors() {
    let seeds = seeds();
    let options = seeds.iter().flat_map(|seed| &seed.subgraphs[0].operators).filter_map(fuzz::options_seed);
    for (number, options) in (0..).zip(options) {
        for trial in 0..16 {
            let bytes = fuzz::damaged(&options, &Vec::from_iter(0..options.len()), 16 * number + trial);
            fuzz::flexbuffer(&seeds, &bytes);
            fuzz::node_def(&seeds, &bytes);
        }
    }
}

#[test]
fn random_graphs_agree_with_and_without_rewrites_and_whatever_ran_before() {
    let seeds = seeds();
    let ran = (0..3000).filter(|&number| fuzz::graph(&seeds, &Choices::seeded(number))).count();
    assert!(ran > 300, "only {ran} graphs were valid");
}

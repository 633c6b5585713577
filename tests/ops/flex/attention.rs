use flintlite_tests::prelude::*;
use flintlite_tests::settings;

pub fn cases() -> Vec<Case> {
    // Four heads of queries share two of keys. Key 0 scores 0, and key 1 four times the query's value.
    let queries = [0., 0.25, 0.5, -0.25];
    let attention = |name, entries: &[(&str, f32)]| {
        Case::op(name, "odml.scaled_dot_product_attention", ())
            .custom_options(&settings(entries))
            .input(f32s(&[1, 1, 4, 4], queries.map(|value| [value; 4]).as_flattened()))
            .input(f32s(&[1, 2, 2, 4], [[0.; 8], [1.; 8]].as_flattened()))
    };
    let values = || f32s(&[1, 2, 2, 1], &[0., 0., 1., 10.]);
    let results = |score: fn(f32) -> f32| {
        let share = |head: usize| 1. / (1. + (-score(4. * queries[head])).exp());
        f32s(&[1, 1, 4, 1], &[share(0), share(1), 10. * share(2), 10. * share(3)])
    };
    vec![
        attention("scaled by its depth", &[]).input(values()).gives(results(|product| product / 2.)),
        attention("scaled, capped and masked", &[("scale", 3.), ("logit_cap", 2.)])
            .input(values())
            .input(f32s(&[1, 1, 1, 2], &[0., -1.]))
            .gives(results(|product| 2. * (1.5 * product).tanh() - 1.)),
        attention("too few values", &[]).input(noise(&[1, 1, 2, 1], 0)).gives(values()).refused("do not fit"),
    ]
}

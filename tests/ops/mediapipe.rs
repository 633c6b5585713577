//! Each result is worked out from the geometry.

use flintlite_tests::prelude::*;
use flintlite_tests::{settings, settings_with_lists};

pub fn cases() -> Vec<Case> {
    [regions(), crops(), poses()].into_iter().flatten().collect()
}

fn matrix([a, b, x]: [f32; 3], [c, d, y]: [f32; 3]) -> Tensor {
    f32s(&[1, 4, 4], &[a, b, 0., x, c, d, 0., y, 0., 0., 1., 0., 0., 0., 0., 1.])
}

fn regions() -> Vec<Case> {
    let ends = [("left_rotation_idx", 0.), ("right_rotation_idx", 1.)];
    let crop = [("output_width", 4.), ("output_height", 2.), ("scale_x", 2.), ("scale_y", 1.)];
    let options = settings_with_lists(&[&ends[..], &crop].concat(), &[("subset_idxs", &[0., 1., 2.])]);
    let region = |name, points: &[f32]| {
        Case::op(name, "Landmarks2TransformMatrix", ())
            .custom_options(&options)
            .input(f32s(&[1, points.len() / 3, 3], points))
    };
    vec![
        // A box of 4 by 6 round (3, 5) grows to 8 by 6.
        region("upright", &[1., 2., 9., 5., 2., 9., 3., 8., 9.]).gives(matrix([2., 0., -1.], [0., 3., 2.])),
        region("a quarter turn", &[-2., 1., 9., -2., 5., 9., -8., 3., 9.])
            .gives(matrix([0., -3., -2.], [2., 0., -1.])),
        region("too few", &[0.; 6]).gives(f32s(&[], &[0.])).refused("no landmark 2 among 2"),
    ]
}

fn crops() -> Vec<Case> {
    let landmarks = |name, points| {
        Case::op(name, "TransformLandmarks", ()).input(points).input(matrix([0., 2., 1.], [3., 0., -1.]))
    };
    let crop = |name, matrix| {
        Case::op(name, "TransformTensorBilinear", ())
            .custom_options(&settings(&[("output_height", 1.), ("output_width", 3.)]))
            .input(f32s(&[1, 2, 3, 1], &[0., 1., 2., 10., 11., 12.]))
            .input(matrix)
    };
    vec![
        landmarks("flat", f32s(&[1, 2, 2], &[1., 2., 0., 0.])).gives(f32s(&[1, 2, 2], &[5., 2., 1., -1.])),
        landmarks("depth stays", f32s(&[1, 1, 3], &[1., 2., 7.])).gives(f32s(&[1, 1, 3], &[5., 2., 7.])),
        landmarks("version 1", f32s(&[1, 1, 1, 2], &[0.; 2])).gives(f32s(&[], &[0.])).refused("[1, N, 2]"),
        crop("the last row", matrix([1., 0., 0.], [0., 1., 1.])).gives(f32s(&[1, 1, 3, 1], &[10., 11., 12.])),
        crop("past the edge", matrix([1., 0., 0.25], [0., 1., 0.5]))
            .gives(f32s(&[1, 1, 3, 1], &[5.25, 6.25, 0.])),
        crop("about centres", matrix([2., 0., 0.], [0., 2., 0.])).gives(f32s(&[1, 1, 3, 1], &[5.5, 0., 0.])),
        crop("not a number", matrix([f32::NAN; 3], [0.; 3])).gives(f32s(&[1, 1, 3, 1], &[0.; 3])),
        crop("no matrix", f32s(&[2], &[0.; 2])).gives(f32s(&[], &[0.])).refused("4 by 4"),
    ]
}

fn poses() -> Vec<Case> {
    // In a row of four cells, the left wrist peaks in the first, and its offset to the elbow leads to the second, where
    // the other keypoints are.
    const WRIST: usize = 9;
    const WRIST_TO_ELBOW_X: usize = 48 + 6;
    let mut logits = [[-20f32; 17]; 4];
    logits[1] = [0.; 17];
    logits[1][WRIST] = -20.;
    logits[0][WRIST] = 20.;
    let mut mid = [[0f32; 64]; 4];
    mid[0][WRIST_TO_ELBOW_X] = 8.;
    let options = [("max_detections", 2.), ("score_threshold", 0.3), ("stride", 8.), ("nms_radius", 4.)];
    let decoder = |name, logits| {
        Case::op(name, "PosenetDecoderOp", ())
            .custom_options(&settings(&options))
            .input(logits)
            .input(f32s(&[1, 1, 4, 34], &[0.; 4 * 34]))
            .input(f32s(&[1, 1, 4, 64], mid.as_flattened()))
    };
    let mut points = [[[0., 8.]; 17], [[0.; 2]; 17]];
    points[0][WRIST] = [0.; 2];
    let mut scores = [[0.5; 17], [0.; 17]];
    scores[0][WRIST] = 1.;
    let results = [
        f32s(&[1, 2, 17, 2], points.as_flattened().as_flattened()),
        f32s(&[1, 2, 17], scores.as_flattened()),
        f32s(&[1, 2], &[9. / 17., 0.]),
        f32s(&[1], &[1.]),
    ];
    let bytes: Vec<_> = logits.as_flattened().iter().map(|logit| (logit * 2. + 100.) as u8).collect();
    let expecting = |case| results.iter().cloned().fold(case, Case::gives);
    vec![
        expecting(decoder("one pose", f32s(&[1, 1, 4, 17], logits.as_flattened()))),
        expecting(decoder("quantized", Tensor::of(&[1, 1, 4, 17], &bytes).quantized(0.5, 100))),
        expecting(decoder("other keypoints", f32s(&[1, 1, 4, 1], &[0.; 4]))).refused("input 0 has shape"),
    ]
}

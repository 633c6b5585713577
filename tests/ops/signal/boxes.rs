use flintlite_tests::prelude::*;

pub fn cases() -> Vec<Case> {
    suppression().into_iter().chain(detection()).collect()
}

/// The first two boxes share a third of what they cover.
fn suppression() -> Vec<Case> {
    let scalar = |value| f32s(&[], &[value]);
    let case = |name, code, limit, overlap| {
        Case::op(name, code, ())
            .input(f32s(&[3, 4], &[0., 0., 1., 2., 1., 3., 0., 1., 5., 5., 6., 6.]))
            .input(f32s(&[3], &[0.8, 0.9, 0.6]))
            .input(i32s(&[], &[limit]))
            .constant(scalar(overlap))
            .constant(scalar(0.1))
    };
    let hard = |name, limit| case(name, Builtin::NonMaxSuppressionV4, limit, 0.3);
    let soft = |name, sigma| {
        case(name, Builtin::NonMaxSuppressionV5, 3, 0.5)
            .constant(scalar(sigma))
            .gives(i32s(&[3], &[1, 2, 0]))
            .gives(f32s(&[3], &[0.9, 0.6, 0.8 * (-5f32 / 9.).exp()]))
            .gives(i32s(&[], &[3]))
    };
    vec![
        hard("pads with zeros", 4).gives(i32s(&[4], &[1, 2, 0, 0])).gives(i32s(&[], &[2])),
        hard("none wanted", 0).gives(i32s(&[0], &[])).gives(i32s(&[], &[0])),
        hard("a negative limit", -1).gives(i32s(&[0], &[])).gives(i32s(&[], &[0])).refused("negative length"),
        soft("lowers a score", 0.1),
        soft("a negative sigma", -1.).refused("sigma is -1"),
    ]
}

/// Anchors 0 and 1 are the same box. Each row of scores is the background's, then two classes'.
fn detection() -> Vec<Case> {
    let near = [0., 0., 2., 2.];
    let far = [8., 7., 10., 9.];
    let codes = [99u8, 6, 2, 0, 3, 5, 0, 0, 4];
    let bytes = Tensor::of(&[1, 3, 3], &codes).quantized(0.125, 0);
    let floats = f32s(&[1, 3, 3], &codes.map(|x| x as f32 / 8.));
    let case = |name, scores: &Tensor, changes: &[(&str, f32)], rows: &[([f32; 4], f32, f32)], count: f32| {
        let mut entries =
            vec![("max_detections", 3.), ("max_classes_per_detection", 1.), ("num_classes", 2.)];
        entries.extend([("nms_score_threshold", 0.25), ("nms_iou_threshold", 0.5)]);
        entries.extend(["y_scale", "x_scale", "h_scale", "w_scale"].map(|key| (key, 2.)));
        entries.retain(|entry| changes.iter().all(|change| change.0 != entry.0));
        entries.extend(changes);
        let mut encodings = [0.; 12];
        encodings[8] = 1.;
        super::custom(name, "TFLite_Detection_PostProcess", &entries)
            .input(f32s(&[1, 3, 4], &encodings))
            .input(scores.clone())
            .constant(f32s(&[3, 4], &[1., 1., 2., 2., 1., 1., 2., 2., 8., 8., 2., 2.]))
            .gives(f32s(&[1, rows.len(), 4], &rows.iter().flat_map(|row| row.0).collect::<Vec<_>>()))
            .gives(f32s(&[1, rows.len()], &rows.iter().map(|row| row.1).collect::<Vec<_>>()))
            .gives(f32s(&[1, rows.len()], &rows.iter().map(|row| row.2).collect::<Vec<_>>()))
            .gives(f32s(&[1], &[count]))
    };
    let best = (near, 0., 0.75);
    let second = (near, 1., 0.625);
    let third = (far, 1., 0.5);
    let blank = ([0.; 4], 0., 0.);
    let regular = ("use_regular_nms", 1.);
    let two_labels = [("max_detections", 1.), ("max_classes_per_detection", 2.)];
    vec![
        case("fast", &floats, &[], &[best, third, blank], 2.),
        case("fast on bytes", &bytes, &[("nms_score_threshold", 0.51)], &[best, blank, blank], 1.),
        case("two labels", &floats, &two_labels, &[best, (near, 1., 0.25)], 1.),
        case("regular", &bytes, &[regular], &[best, second, third], 3.),
        case("one of a class", &floats, &[regular, ("detections_per_class", 1.)], &[best, second, blank], 2.),
        case("too many classes", &floats, &[("num_classes", 4.)], &[], 0.).refused("do not fit 4 classes"),
    ]
}

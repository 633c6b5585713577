mod attention;
mod lists;
mod text;
mod training;

use flintlite_tests::Attributes;
use flintlite_tests::prelude::*;

fn flex(name: &str, op: &str, attributes: Attributes) -> Case {
    Case::op(name, &*format!("Flex{op}"), ()).custom_options(&attributes.bytes())
}

fn none() -> Attributes {
    Attributes::default()
}

/// 1, 2, 3 and so on.
fn counting(shape: &[usize]) -> Tensor {
    f32s(shape, &(1..=shape.iter().product::<usize>()).map(|value| value as f32).collect::<Vec<_>>())
}

fn refused(case: Case, text: &'static str) -> Case {
    case.gives(f32s(&[], &[0.])).refused(text)
}

pub fn cases() -> Vec<Case> {
    [
        lists::cases(),
        attention::cases(),
        text::cases(),
        training::cases(),
        maths(),
        products(),
        windows(),
        images(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn maths() -> Vec<Case> {
    let reals = [
        ("Acos", 2.21430),
        ("Asin", -0.64350),
        ("Asinh", -0.56882),
        ("Atan", -0.54042),
        ("Atanh", -std::f32::consts::LN_2),
        ("Cosh", 1.18547),
        ("Erf", -0.60386),
        ("Erfc", 1.60386),
        ("Expm1", -0.45119),
        ("Inv", -1.66667),
        ("Log1p", -0.91629),
        ("Reciprocal", -1.66667),
        ("Rint", -1.00000),
        ("Selu", -0.79323),
        ("Sinh", -0.63665),
        ("Softplus", 0.43749),
        ("Softsign", -0.37500),
        ("Tan", -0.68414),
    ];
    let float = |value| f32s(&[1], &[value]);
    let int = |value| i32s(&[1], &[value]);
    let tested = |op, results: [bool; 3]| {
        (op, vec![f32s(&[3], &[1., f32::INFINITY, f32::NAN])], Tensor::of(&[3], &results))
    };
    let others = [
        ("Acosh", vec![float(2.)], float(1.31696)),
        tested("IsFinite", [true, false, false]),
        tested("IsInf", [false, true, false]),
        tested("IsNan", [false, false, true]),
        ("Invert", vec![int(5)], int(-6)),
        ("BitwiseAnd", vec![int(6), int(3)], int(2)),
        ("BitwiseOr", vec![int(6), int(3)], int(7)),
        ("LeftShift", vec![int(6), int(3)], int(48)),
        ("Mod", vec![int(-7), int(3)], int(-1)),
        ("TruncateMod", vec![float(-7.5), float(2.)], float(-1.5)),
    ];
    let reals = reals.map(|(op, result)| (op, vec![float(-0.6)], float(result)));
    let cases = reals.into_iter().chain(others).flat_map(|(op, inputs, result)| {
        let strings = inputs
            .iter()
            .fold(flex("strings", op, none()), |case, _| case.input(Tensor::strings(&[], &[""])));
        [
            inputs.into_iter().fold(flex("a value", op, none()), Case::input).gives(result),
            refused(strings, "no kernel"),
        ]
    });
    cases.collect()
}

fn products() -> Vec<Case> {
    let einsum = |equation, shapes: &[&[usize]]| {
        let case = flex(equation, "Einsum", none().text("equation", equation));
        shapes.iter().fold(case, |case, shape| case.input(counting(shape)))
    };
    let cumprod = |name, attributes, axis| {
        flex(name, "Cumprod", attributes).input(counting(&[4])).constant(i32s(&[], &[axis]))
    };
    vec![
        einsum("ij,jk->ki", &[&[2, 2], &[2, 3]]).gives(f32s(&[3, 2], &[9., 19., 12., 26., 15., 33.])),
        einsum("bi,bi->b", &[&[2, 2], &[2, 2]]).gives(f32s(&[2], &[5., 25.])),
        einsum("i,j->ij", &[&[2], &[2]]).gives(f32s(&[2, 2], &[1., 2., 2., 4.])),
        einsum("ij,kl->ki", &[&[2, 2], &[1, 3]]).gives(f32s(&[1, 2], &[18., 42.])),
        einsum("...i,...i->...", &[&[2, 1, 2], &[3, 2]]).gives(f32s(&[2, 3], &[5., 11., 17., 11., 25., 39.])),
        einsum("ii->", &[&[3, 3]]).gives(f32s(&[], &[15.])),
        einsum("iji->ji", &[&[2, 1, 2]]).gives(f32s(&[1, 2], &[1., 4.])),
        einsum("ij,jk->ik", &[&[1, 0], &[0, 2]]).gives(f32s(&[1, 2], &[0., 0.])),
        einsum("ij,kj->ik", &[&[1, 2]])
            .constant(counting(&[2, 2]))
            .gives(f32s(&[1, 2], &[5., 11.]))
            .then(&[counting(&[2, 2])], &[f32s(&[2, 2], &[5., 11., 11., 25.])]),
        refused(einsum("ij,jk->ik", &[&[2, 2], &[3, 2]]), "the lengths 2 and 3"),
        refused(einsum("ij->k", &[&[2, 2]]), "unknown subscript"),
        refused(einsum("ijk->i", &[&[2, 2]]), "do not fit shape [2, 2]"),
        refused(einsum("i,j->i", &[&[2]]), "needs 1 operands"),
        cumprod("plain", none(), 0).gives(f32s(&[4], &[1., 2., 6., 24.])),
        cumprod("of what follows", none().flag("exclusive", true).flag("reverse", true), -1)
            .gives(f32s(&[4], &[24., 12., 4., 1.])),
        refused(cumprod("no such axis", none(), 1), "axis 1 is outside"),
        refused(cumprod("broken options", none(), 0).custom_options(&[1, 2, 3]), "no TensorFlow NodeDef"),
        refused(
            flex("no kernel", "MatrixInverse", none()).input(counting(&[1, 1])),
            "FlexMatrixInverse: this TensorFlow op",
        ),
    ]
}

fn windows() -> Vec<Case> {
    let pool = |op, padding, taps: &[i64]| {
        let attributes =
            none().ints("ksize", taps).ints("strides", &[1, 2, 1, 2, 1]).text("padding", padding);
        flex(padding, op, attributes).input(counting(&[1, 3, 2, 3, 1]))
    };
    let patches = |padding, rate| {
        let steps = none().ints("strides", &[1, 2, 2, 1]).ints("rates", &[1, rate, rate, 1]);
        flex(padding, "ExtractImagePatches", steps.ints("ksizes", &[1, 2, 2, 1]).text("padding", padding))
            .input(counting(&[1, 3, 3, 1]))
    };
    let cube = &[1, 2, 2, 2, 1];
    vec![
        pool("MaxPool3D", "VALID", &[1, 2, 1, 3, 1]).gives(f32s(&[1, 1, 2, 1, 1], &[9., 12.])),
        pool("AvgPool3D", "SAME", cube)
            .gives(f32s(&[1, 2, 2, 2, 1], &[6., 7.5, 7.5, 9., 15., 16.5, 16.5, 18.])),
        refused(pool("MaxPool3D", "VALID", &[1, 2, 2, 2, 2]), "span batches or channels"),
        refused(pool("AvgPool3D", "EXPLICIT", cube), "neither SAME nor VALID"),
        patches("VALID", 2).gives(f32s(&[1, 1, 1, 4], &[1., 3., 7., 9.])),
        patches("SAME", 1)
            .gives(f32s(&[1, 2, 2, 4], &[1., 2., 4., 5., 3., 0., 6., 0., 7., 8., 0., 0., 9., 0., 0., 0.])),
        refused(patches("SAME", 0), "must be from 1"),
    ]
}

fn images() -> Vec<Case> {
    let crop = |name, attributes, corners: [f32; 4], image| {
        let case = flex(name, "CropAndResize", attributes)
            .input(Tensor::of::<u8>(&[2, 2, 2, 1], &[0, 0, 0, 0, 1, 2, 3, 4]));
        case.input(f32s(&[1, 4], &corners)).input(i32s(&[1], &[image])).constant(i32s(&[2], &[1, 3]))
    };
    let bicubic = |name, attributes, width| {
        flex(name, "ResizeBicubic", attributes)
            .input(f32s(&[1, 1, 2, 1], &[0., 1.]))
            .constant(i32s(&[2], &[1, width]))
    };
    let row = |values: &[f32]| f32s(&[1, 1, values.len(), 1], values);
    vec![
        crop("flipped", none(), [0., 1., 1., 0.], 1).gives(row(&[3., 2.5, 2.])),
        crop(
            "nearest, past the edge",
            none().text("method", "nearest").float("extrapolation_value", -7.),
            [0., 0., 0., 1.5],
            1,
        )
        .gives(row(&[1., 2., -7.])),
        refused(crop("no such image", none(), [0.; 4], 2), "a box is in image 2, but there are 2"),
        bicubic("corners", none().flag("align_corners", true), 3).gives(row(&[0., 0.5, 1.])),
        bicubic("overshoot", none(), 4).gives(row(&[0., 0.5, 1., 1.09375])),
        bicubic("centres", none().flag("half_pixel_centers", true), 4).gives(row(&[
            -3. / 34.,
            29. / 140.,
            111. / 140.,
            37. / 34.,
        ])),
        refused(bicubic("no width", none(), 0), "two positive lengths"),
    ]
}

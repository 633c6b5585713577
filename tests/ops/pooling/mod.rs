use flintlite_tests::prelude::*;

pub fn cases() -> Vec<Case> {
    [pools(), resizes(), places()].into_iter().flatten().collect()
}

fn row(values: &[f32]) -> Tensor {
    f32s(&[1, 1, values.len(), 1], values)
}

fn byte_row(values: &[i8]) -> Tensor {
    Tensor::of(&[1, 1, values.len(), 1], values).quantized(0.5, -2)
}

fn pools() -> Vec<Case> {
    use Builtin::{AveragePool2d, L2Pool2d, MaxPool2d};
    let pool = |name, code: Builtin, filter_width, activation| {
        let padding = Padding::Same;
        let filter_height = 3;
        Case::op(
            name,
            code,
            options::Pool2d { padding, stride_w: 2, stride_h: 1, filter_width, filter_height, activation },
        )
    };
    let plain = |name, code| pool(name, code, 2, Activation::None);
    vec![
        plain("padding does not count", AveragePool2d).input(row(&[1., 2., 7.])).gives(row(&[1.5, 7.])),
        plain("ties round away from zero", AveragePool2d)
            .input(byte_row(&[2, 3, -2, -3]))
            .gives(byte_row(&[3, -3])),
        plain("negative values", MaxPool2d).input(row(&[-4., -2., -7.])).gives(row(&[-2., -7.])),
        pool("clamped", MaxPool2d, 2, Activation::Relu6)
            .input(byte_row(&[-9, -8, 3, 1, 90]))
            .gives(byte_row(&[-2, 3, 10])),
        pool("a huge window", MaxPool2d, 1 << 24, Activation::None)
            .input(row(&[1., 3., 2.]))
            .gives(row(&[3., 3.])),
        plain("floats", L2Pool2d).input(row(&[1., 7., -3.])).gives(row(&[5., 3.])),
        plain("rank 1", AveragePool2d).input(noise(&[4], 0)).gives(row(&[])).refused("must have rank 4"),
        pool("no taps", MaxPool2d, -1, Activation::None)
            .input(row(&[1.]))
            .gives(row(&[]))
            .refused("the window is empty"),
        plain("integers", L2Pool2d)
            .input(byte_row(&[1]))
            .gives(byte_row(&[1]))
            .refused("no kernel takes int8"),
    ]
}

fn resizes() -> Vec<Case> {
    let bilinear = |name, align_corners, half_pixel_centers| {
        let options = options::ResizeBilinear { align_corners, half_pixel_centers, ..Default::default() };
        Case::op(name, Builtin::ResizeBilinear, options)
    };
    let nearest =
        |name| Case::op(name, Builtin::ResizeNearestNeighbor, options::ResizeNearestNeighbor::default());
    let width = |width| i32s(&[2], &[1, width]);
    let ends = || row(&[0., 8.]);
    vec![
        bilinear("plain", false, false).input(ends()).constant(width(4)).gives(row(&[0., 4., 8., 8.])),
        bilinear("corners", true, false).input(ends()).constant(width(5)).gives(row(&[0., 2., 4., 6., 8.])),
        bilinear("ties round up", false, true)
            .input(byte_row(&[-2, 0]))
            .constant(width(4))
            .gives(byte_row(&[-2, -1, 0, 0])),
        bilinear("a size that changes", false, true)
            .input(ends())
            .input(width(4))
            .gives(row(&[0., 2., 6., 8.]))
            .then(&[ends(), width(2)], &[ends()])
            .then(&[ends(), width(0)], &[])
            .refused("the size [1, 0] must be two positive lengths")
            .then(&[ends(), width(1)], &[row(&[4.])]),
        bilinear("both alignments", true, true)
            .input(ends())
            .constant(width(4))
            .gives(ends())
            .refused("cannot both be set"),
        nearest("any type")
            .input(i32s(&[1, 1, 2, 1], &[5, 6]))
            .constant(i32s(&[2], &[2, 3]))
            .gives(i32s(&[1, 2, 3, 1], &[5, 5, 6, 5, 5, 6])),
        nearest("no pixels")
            .input(row(&[]))
            .constant(width(2))
            .gives(ends())
            .refused("has no pixels to resize"),
    ]
}

fn places() -> Vec<Case> {
    let custom = |name, code: &str, fields: &[i32]| {
        Case::op(name, code, options::Options::default()).custom_options(bytemuck::cast_slice(fields))
    };
    let pool = "MaxPoolingWithArgmax2D";
    let unpool = "MaxUnpooling2D";
    let square = |values: [f32; 4]| f32s(&[1, 2, 2, 1], &values);
    let halving = [1, 2, 2, 2, 2, 0];
    vec![
        custom("the first maximum", pool, &halving)
            .input(square([1., 2., 5., 5.]))
            .gives(row(&[5.]))
            .gives(row(&[2.])),
        custom("short options", pool, &[1, 2])
            .input(row(&[1.]))
            .gives(row(&[]))
            .gives(row(&[]))
            .refused("have 8 bytes"),
        custom("a place inside, then one outside", unpool, &halving)
            .input(row(&[5.]))
            .input(row(&[2.1]))
            .gives(square([0., 0., 5., 0.]))
            .then(&[row(&[5.]), row(&[9.])], &[square([0.; 4])]),
        custom("overlapping windows", unpool, &[1, 1, 1, 2, 2, 0])
            .input(row(&[5.]))
            .input(row(&[0.]))
            .gives(row(&[]))
            .refused("the window [2, 2] must equal the strides [1, 1]"),
    ]
}

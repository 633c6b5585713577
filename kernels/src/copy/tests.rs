use super::*;
use crate::testing::{Random, cpus};

/// The position of each element of a view, in row-major order.
fn positions(view: &View) -> Vec<usize> {
    view.axes.iter().fold(vec![view.start], |starts, &(len, stride)| {
        starts.into_iter().flat_map(|start| (0..len).map(move |at| step(start, at, stride))).collect()
    })
}

fn check(cpus: &[Cpu], from: &View, to: &View, width: usize) {
    let sources = positions(from);
    let targets = positions(to);
    let size = |positions: &[usize]| positions.iter().max().map_or(0, |last| (last + 1) * width);
    let source = Random(1).ints::<u8>(size(&sources));
    let before = Random(2).ints::<u8>(size(&targets));
    let mut want = before.clone();
    for (from, to) in sources.into_iter().zip(targets) {
        want[to * width..][..width].copy_from_slice(&source[from * width..][..width]);
    }
    let plan = Strided::new(from, to, width);
    for cpu in cpus {
        let mut got = before.clone();
        plan.run(cpu, &source, &mut got);
        assert!(got == want, "{plan:?} on {:?}", cpu.isa);
    }
    let mut got = before;
    plan.for_each(&mut |from, to| got[to] = source[from]);
    assert!(got == want, "{plan:?}");
}

#[test]
fn transposes_match_around_every_tile_edge() {
    let cpus = cpus();
    let sides = [1, 2, 3, 4, 5, 6, 8, 9, 15, 16, 17, 32, 33, 65, 130];
    for width in [1, 2, 3, 4, 8, 16] {
        for (rows, columns) in sides.into_iter().flat_map(|rows| sides.map(|columns| (rows, columns))) {
            check(
                &cpus,
                &View::dense(&[columns, rows]).permuted(&[1, 0]),
                &View::dense(&[rows, columns]),
                width,
            );
        }
    }
}

#[test]
fn runs_and_fills_of_every_length_match() {
    let cpus = cpus();
    for len in 1..=140 {
        let to = View::dense(&[3, 150]).sliced(1, 2, len, 1);
        check(&cpus, &View::dense(&[3, len]), &to, 1);
        for width in [1, 2, 4, 8, 16] {
            check(&cpus, &View::dense(&[3, 2 * len]).sliced(1, 1, len, 2), &to, width);
            check(&cpus, &View::dense(&[3, len]).sliced(1, len - 1, len, -1), &to, width);
            check(&cpus, &View::repeated(&to), &to, width);
            check(&cpus, &View::dense(&[3, 1]).sliced(1, 0, len, 0), &to, width);
        }
    }
}

#[test]
fn random_views_match() {
    let cpus = cpus();
    let mut random = Random(3);
    for round in 0..400 {
        let rank = random.between(0, 4);
        let most = if round % 8 == 0 { [1, 30000, 200, 40, 16][rank] } else { 6 };
        let lengths: Vec<_> = (0..rank).map(|_| random.between(0, most)).collect();
        let mut view = |strides: &[isize]| {
            let mut order: Vec<_> = (0..rank).collect();
            (1..rank).for_each(|at| order.swap(at, random.between(0, at)));
            let strides: Vec<_> = (0..rank).map(|_| strides[random.between(0, strides.len() - 1)]).collect();
            let room = |axis: usize| (lengths[axis] * strides[axis].unsigned_abs()).max(1);
            let shape: Vec<_> = order.iter().map(|&axis| room(axis)).collect();
            let inverse: Vec<_> =
                (0..rank).filter_map(|axis| order.iter().position(|&at| at == axis)).collect();
            (0..rank).fold(View::dense(&shape).permuted(&inverse), |view, axis| {
                view.sliced(
                    axis,
                    if strides[axis] < 0 { room(axis) - 1 } else { 0 },
                    lengths[axis],
                    strides[axis],
                )
            })
        };
        let from = view(&[1, 1, 1, 0, 2, -1]);
        let to = view(&[1, 1, 1, 1, 2, -1]);
        check(&cpus, &from, &to, 1 << (round % 3));
    }
}

#[test]
fn shuffles_of_short_axes_match() {
    let cpus = cpus();
    let mut shuffles = 0;
    for (width, long) in [1, 2, 3, 4, 8].into_iter().flat_map(|width| [43, 1031].map(|long| (width, long))) {
        let views = [
            View::dense(&[4, long, 3, 3]).permuted(&[0, 1, 3, 2]),
            View::dense(&[3, long, 3, 2, 2]).permuted(&[0, 3, 1, 4, 2]),
            View::dense(&[2, long, 2, 29]).permuted(&[0, 1, 3, 2]),
            View::dense(&[9, long, 3]).sliced(2, 2, 3, -1),
            View::dense(&[9, long, 4]).sliced(2, 1, 3, 1),
            View::dense(&[9, long, 3]).sliced(1, long - 1, long, -1),
            View::dense(&[9, long, 1]).sliced(2, 0, 5, 0),
            View::dense(&[9, 3 * long]).sliced(1, 2, long, 3),
        ];
        for from in views {
            // Gaps between the destination's rows must stay as they are.
            let mut shape: Vec<_> = from.lengths().collect();
            shape[1] += 1;
            let to = View::dense(&shape).sliced(1, 0, shape[1] - 1, 1);
            shuffles += usize::from(matches!(Strided::new(&from, &to, width).method, Method::Shuffle(_)));
            check(&cpus, &from, &to, width);
        }
    }
    assert!(shuffles > 40, "{shuffles}");
}

#[test]
fn picks_of_every_length_match() {
    for run in 1..=140 {
        let table = Random(4).ints::<u8>(3 * run);
        let mut got = vec![0; 2 * run];
        pick(&table, &[2, 0], run, &mut got);
        assert_eq!(got, [&table[2 * run..], &table[..run]].concat());
    }
}

#[test]
fn unpacking_matches_at_every_alignment() {
    let table = Random(5).ints::<u8>(48);
    for bits in [2, 4, 8] {
        let value = |at: usize| {
            let field = i32::from(table[at * bits / 8]) >> (at * bits % 8) & ((1 << bits) - 1);
            field - (field >> (bits - 1) << bits)
        };
        for (first, len) in (0..5).flat_map(|first| (0..40).map(move |len| (first, len))) {
            let mut got = vec![f32::NAN; len];
            unpack(Isa::best().unwrap(), &table, bits, first, (0.5, 1), &mut got);
            assert!(got.into_iter().eq((first..first + len).map(|at| (value(at) - 1) as f32 * 0.5)));
        }
    }
}

#[test]
fn nonzero_elements_are_found_in_order() {
    let mut random = Random(6);
    for (width, floats, count) in (0..160).map(|case| (1 << (case % 4), case & 4 != 0, case / 8)) {
        let byte = |_| [0, 0, 0, 0, 0, 0, 0, 0x80, 1][random.between(0, 8)];
        let bytes: Vec<u8> = (0..count * width).map(byte).collect();
        let counts =
            |at: usize| bytes[at] & if floats && (at + 1).is_multiple_of(width) { 0x7f } else { 0xff } != 0;
        let mut got = Vec::new();
        for_each_nonzero(&bytes, width, floats, &mut |at| got.push(at));
        assert!(got.into_iter().eq((0..count).filter(|at| (at * width..(at + 1) * width).any(counts))));
    }
}

#[test]
fn places_follow_the_positions_from_any_index() {
    let view = View::dense(&[3, 4, 5]).permuted(&[2, 0, 1]).sliced(2, 3, 3, -1);
    let all = positions(&view);
    for first in 0..all.len() {
        assert_eq!(view.places(first..all.len()).collect::<Vec<_>>(), all[first..]);
    }
}

#[test]
fn a_reshaped_view_has_the_same_positions() {
    let shapes: [&[usize]; 7] =
        [&[24], &[2, 12], &[6, 4], &[4, 1, 6], &[2, 3, 4], &[3, 2, 2, 2], &[1, 4, 3, 2]];
    let whole = || View::dense(&[4, 3, 4]);
    let views = [
        (whole().sliced(0, 1, 2, 1), 7),
        (whole().sliced(0, 0, 2, 2), 2),
        (whole().sliced(2, 3, 2, -2), 2),
        (whole().sliced(0, 0, 2, 1).permuted(&[2, 0, 1]), 2),
    ];
    for (view, count) in views {
        let reshaped: Vec<_> = shapes.iter().filter_map(|shape| view.reshaped(shape)).collect();
        assert!(reshaped.iter().all(|other| positions(other) == positions(&view)), "{view:?}");
        assert_eq!(reshaped.len(), count, "{view:?}: {reshaped:?}");
        assert_eq!(view.is_dense(), count == 7);
    }
}

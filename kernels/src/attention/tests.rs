use super::*;
use crate::testing::{Random, assert_close, cpus};

/// In doubles, and with all its scores.
fn plain(attention: &Attention, operands: Operands) -> Vec<f32> {
    let &Attention { rows, count, depth, width, scale, beta, .. } = attention;
    let mut results = vec![0.0; attention.all_rows() * width];
    for row in 0..attention.all_rows() {
        let at = |matrices: &Matrices, all: &[f32], key: usize, column: usize| {
            f64::from(
                all[matrices.starts.place(row / rows)
                    + key * matrices.key_step
                    + column * matrices.column_step],
            )
        };
        let query = &operands.queries[attention.queries.place(row)..];
        let score = |key| {
            let dot: f64 =
                (0..depth).map(|d| f64::from(query[d]) * at(&attention.keys, operands.keys, key, d)).sum();
            let mask = attention.mask.as_ref().map_or(0.0, |mask| operands.mask[mask.place(row) + key]);
            f64::from(dot as f32 * scale + mask)
        };
        let scores: Vec<_> = (0..count).map(score).collect();
        let peak = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weights: Vec<_> = scores.iter().map(|score| ((score - peak) * f64::from(beta)).exp()).collect();
        for column in 0..width {
            let terms =
                (0..count).map(|key| weights[key] * at(&attention.values, operands.values, key, column));
            results[attention.results.place(row) + column] =
                (terms.sum::<f64>() / weights.iter().sum::<f64>()) as f32;
        }
    }
    results
}

/// The rows of `[heads][rows][len]`, stored so or with the heads inside.
fn rows_of(random: &mut Random, heads: usize, rows: usize, len: usize) -> View {
    let mut view = match random.between(0, 1) {
        0 => View::dense(&[heads, rows, len]),
        _ => View::dense(&[rows, heads, len]).permuted(&[1, 0, 2]),
    };
    view.axes.pop();
    view
}

fn matrices(random: &mut Random, heads: usize, count: usize, len: usize) -> Matrices {
    let is_transposed = random.between(0, 1) == 1;
    let mut starts =
        if is_transposed { rows_of(random, heads, len, count) } else { rows_of(random, heads, count, len) };
    let step = starts.axes.pop().unwrap().1 as usize;
    let (key_step, column_step) = if is_transposed { (1, step) } else { (step, 1) };
    Matrices { starts, key_step, column_step }
}

#[test]
fn every_layout_and_mask_matches_the_plain_twin() {
    let mut random = Random(3);
    let cpus = cpus();
    for case in 0..120 {
        let heads = random.between(1, 3);
        let rows = random.between(1, [4, 18, 140][case % 3]);
        let count = random.between(1, if rows <= 18 { 600 } else { 150 });
        let [depth, width] = [(); 2].map(|()| random.between(1, if case % 5 == 0 { 90 } else { 20 }));
        let mask_rows = [0, 1, rows, rows][case % 4];
        // Each row shows a stretch of keys, which may be empty.
        let hidden = [-1e30, f32::MIN, f32::NEG_INFINITY][random.between(0, 2)];
        let mut mask = random.floats(mask_rows * count);
        // Most masks are zeros where they show a key. Here a few are not.
        if case % 7 < 4 {
            mask.iter_mut().filter(|_| random.between(0, 20 * count) > 0).for_each(|value| *value = 0.0);
        }
        for row in mask.chunks_exact_mut(count).filter(|_| case % 7 > 1) {
            let end = random.between(0, count);
            row[end..].fill(hidden);
            row[..random.between(0, end)].fill(hidden);
        }
        let row_step = if mask_rows > 1 { count as isize } else { 0 };
        let attention = Attention {
            rows,
            count,
            depth,
            width,
            scale: -1.5,
            beta: 0.7,
            queries: rows_of(&mut random, heads, rows, depth),
            keys: matrices(&mut random, heads, count, depth),
            values: matrices(&mut random, heads, count, width),
            mask: (mask_rows > 0).then(|| View { start: 0, axes: [(heads, 0), (rows, row_step)][..].into() }),
            results: rows_of(&mut random, heads, rows, width),
        };
        let [queries, keys, values] =
            [rows * depth, count * depth, count * width].map(|len| random.floats(heads * len));
        let operands = Operands { queries: &queries, keys: &keys, values: &values, mask: &mask };
        let want = plain(&attention, operands);
        for cpu in &cpus {
            let mut got = vec![f32::NAN; want.len()];
            let mut scratch = vec![f32::NAN.to_bits(); attention.thread_scratch(cpu.isa) * cpu.threads()];
            attention.run(cpu, operands, &mut got, &mut vec![MaskBounds::default(); mask_rows], &mut scratch);
            assert_close(&got, &want, 1e-5, (cpu.isa, &attention));
        }
    }
}

#[test]
fn rotation_matches_the_plain_twin() {
    let mut random = Random(4);
    let cpus = cpus();
    for half in [1, 7, 16, 21, 40] {
        for table_step in [0, half] {
            let heads = 3;
            let tokens = 5;
            let table = half + table_step;
            let tables = View::dense(&[tokens, table]).without_last(1).broadcast(&[heads, tokens]).unwrap();
            let rows = [rows_of(&mut random, heads, tokens, 2 * half), tables.clone(), tables];
            let [input, cosines, sines] =
                [heads * 2 * half, table, table].map(|len| random.floats(tokens * len));
            let turned = |index: usize| {
                let row = index / (2 * half);
                let column = index % (2 * half);
                let x = &input[rows[0].place(row)..];
                let twin = if column < half { -x[column + half] } else { x[column - half] };
                let angle = row % tokens * table + column % table;
                x[column] * cosines[angle] + twin * sines[angle]
            };
            let want: Vec<_> = (0..input.len()).map(turned).collect();
            for cpu in &cpus {
                let mut got = vec![f32::NAN; want.len()];
                Rotary { half, rows: rows.clone(), table_step }.run(
                    cpu,
                    [&input, &cosines, &sines],
                    &mut got,
                );
                assert_eq!(got, want, "{half} on {:?}", cpu.isa);
            }
        }
    }
}

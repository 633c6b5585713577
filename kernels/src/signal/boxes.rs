//! What non-maximum suppression does for every box.

/// The least y and x, then the greatest.
pub type Corners = [f32; 4];

/// The area that two boxes share, over the area that they cover. 0 if either has none.
#[inline]
pub fn overlap(a: &Corners, b: &Corners) -> f32 {
    // Most pairs are apart.
    if (a[2] <= b[0]) | (b[2] <= a[0]) | (a[3] <= b[1]) | (b[3] <= a[1]) {
        return 0.0;
    }
    let area = |[top, left, bottom, right]: &Corners| (bottom - top) * (right - left);
    if area(a) <= 0.0 || area(b) <= 0.0 {
        return 0.0;
    }
    let side = |axis: usize| (a[axis + 2].min(b[axis + 2]) - a[axis].max(b[axis])).max(0.0);
    let shared = side(0) * side(1);
    shared / (area(a) + area(b) - shared)
}

/// An integer that orders as the score does. NaN is the least.
#[inline(always)]
pub fn rank(score: f32) -> i32 {
    let bits = (score + 0.0).to_bits() as i32;
    if score.is_nan() { i32::MIN } else { bits ^ (bits >> 31 & i32::MAX) }
}

/// The inverse of [`rank`].
pub fn score_of(rank: i32) -> f32 {
    f32::from_bits((rank ^ (rank >> 31 & i32::MAX)) as u32)
}

/// Scores that can be ranked without converting them.
#[derive(Clone, Copy)]
pub enum Scores<'a> {
    Floats(&'a [f32]),
    Bytes(&'a [u8]),
}

impl Scores<'_> {
    #[inline]
    pub fn rank(self, index: usize) -> i32 {
        match self {
            Self::Floats(scores) => rank(scores[index]),
            Self::Bytes(scores) => scores[index].into(),
        }
    }

    /// Visits each row's number and best rank, if that reaches `least`. The first `skipped`
    /// columns do not count.
    pub fn best_of_rows(self, columns: usize, skipped: usize, least: i32, visit: &mut dyn FnMut(usize, i32)) {
        let mut offer = |(row, best)| {
            if best >= least {
                visit(row, best);
            }
        };
        match self {
            Self::Floats(scores) => {
                let best = |row: &[f32]| row[skipped..].iter().fold(i32::MIN, |best, &x| best.max(rank(x)));
                scores.chunks_exact(columns).map(best).enumerate().for_each(&mut offer);
            }
            Self::Bytes(scores) => {
                let best = |row: &[u8]| row[skipped..].iter().fold(0, |best, &x| x.max(best)).into();
                scores.chunks_exact(columns).map(best).enumerate().for_each(&mut offer);
            }
        }
    }
}

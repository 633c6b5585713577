//! Transforms of real samples that round at each step as the KISS FFT does.

use std::array::from_fn;
use std::f64::consts::PI;
use std::ops::{Add, Mul, Sub};

use super::sample::Sample;

/// In the order in which they are taken out of a length. TFLite Micro has no others.
const RADICES: [usize; 4] = [4, 2, 3, 5];

#[derive(Clone, Copy)]
struct Complex<T> {
    real: T,
    imaginary: T,
}

impl<T: Sample> Complex<T> {
    fn of([real, imaginary]: [T; 2]) -> Self {
        Self { real, imaginary }
    }

    fn parts(self) -> [T; 2] {
        [self.real, self.imaginary]
    }

    fn conjugate(self) -> Self {
        Self { imaginary: self.imaginary.negated(), ..self }
    }

    fn times_minus_i(self) -> Self {
        Self::of([self.imaginary, self.real.negated()])
    }

    fn scaled(self, factor: T) -> Self {
        Self::of([self.real.times(factor), self.imaginary.times(factor)])
    }

    fn shrunk(self, terms: usize) -> Self {
        Self::of([self.real.shrunk(terms), self.imaginary.shrunk(terms)])
    }
}

impl<T: Sample> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::of([self.real.plus(other.real), self.imaginary.plus(other.imaginary)])
    }
}

impl<T: Sample> Sub for Complex<T> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::of([self.real.minus(other.real), self.imaginary.minus(other.imaginary)])
    }
}

impl<T: Sample> Mul for Complex<T> {
    type Output = Self;

    fn mul(self, twiddle: Self) -> Self {
        let real = T::dot(self.parts(), twiddle.conjugate().parts());
        Self::of([real, T::dot(self.parts(), [twiddle.imaginary, twiddle.real])])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Inverse,
}

/// Whether there is a transform of this many samples.
pub(super) fn has_length(length: usize) -> bool {
    let reduce = |mut rest: usize, radix| {
        while rest > 1 && rest.is_multiple_of(radix) {
            rest /= radix;
        }
        rest
    };
    length.is_multiple_of(2) && RADICES.into_iter().fold(length, reduce) == 1
}

/// Fills a table with one entry for each sample.
pub(super) fn fill_twiddles<T: Sample>(direction: Direction, table: &mut [[T; 2]]) {
    let half = table.len() / 2;
    let sign = if direction == Direction::Forward { -1.0 } else { 1.0 };
    let root = |angle: f64| [T::nearest(angle.cos()), T::nearest(angle.sin())];
    for index in 0..half {
        table[index] = root(sign * 2.0 * PI * index as f64 / half as f64);
        table[half + index] = root(sign * PI * (index as f64 / half as f64 + 0.5));
    }
}

/// Real samples are transformed in pairs, as half as many complex numbers.
pub(super) struct Transform<'a, T> {
    direction: Direction,
    twiddles: &'a [[T; 2]],
    /// For the step between the pairs' spectrum and the samples'.
    pair_twiddles: &'a [[T; 2]],
}

impl<'a, T: Sample> Transform<'a, T> {
    /// Takes the table of [`fill_twiddles`].
    pub fn new(direction: Direction, table: &'a [[T; 2]]) -> Self {
        let (twiddles, pair_twiddles) = table.split_at(table.len() / 2);
        Self { direction, twiddles, pair_twiddles }
    }

    /// There is one more bin than there are pairs.
    pub fn forward(&self, pairs: &[[T; 2]], bins: &mut [[T; 2]]) {
        let half = pairs.len();
        self.decimate(pairs, 1, &mut bins[..half]);
        let Complex { real, imaginary } = Complex::of(bins[0]).shrunk(2);
        bins[0] = [real.plus(imaginary), T::zeroed()];
        bins[half] = [real.minus(imaginary), T::zeroed()];
        for bin in 1..=half / 2 {
            let [even, odd] = self.even_and_odd(bins, bin);
            bins[bin] = [even.real.half_sum(odd.real), even.imaginary.half_sum(odd.imaginary)];
            bins[half - bin] =
                [even.real.half_difference(odd.real), odd.imaginary.half_difference(even.imaginary)];
        }
    }

    /// `scratch` is as long as `pairs`.
    pub fn inverse(&self, bins: &[[T; 2]], scratch: &mut [[T; 2]], pairs: &mut [[T; 2]]) {
        let half = pairs.len();
        let [first, last] = [bins[0][0], bins[half][0]];
        scratch[0] = Complex::of([first.plus(last), first.minus(last)]).shrunk(2).parts();
        for bin in 1..=half / 2 {
            let [even, odd] = self.even_and_odd(bins, bin);
            scratch[bin] = (even + odd).parts();
            scratch[half - bin] = (even - odd).conjugate().parts();
        }
        self.decimate(scratch, 1, pairs);
        pairs.as_flattened_mut().iter_mut().for_each(|sample| *sample = sample.normalized(2 * half));
    }

    /// What the even and the odd samples give to a bin and to its mirror image.
    fn even_and_odd(&self, bins: &[[T; 2]], bin: usize) -> [Complex<T>; 2] {
        let own = Complex::of(bins[bin]).shrunk(2);
        let mirrored = Complex::of(bins[bins.len() - 1 - bin]).conjugate().shrunk(2);
        [own + mirrored, (own - mirrored) * Complex::of(self.pair_twiddles[bin])]
    }

    /// Transforms every `stride`th input, by decimation in time.
    fn decimate(&self, input: &[[T; 2]], stride: usize, output: &mut [[T; 2]]) {
        let Some(radix) = RADICES.into_iter().find(|&radix| output.len().is_multiple_of(radix)) else {
            output[0] = input[0];
            return;
        };
        let len = output.len() / radix;
        for (phase, part) in output.chunks_exact_mut(len).enumerate() {
            self.decimate(&input[phase * stride..], stride * radix, part);
        }
        let mut terms: [_; 5] = from_fn(|_| Complex::of([T::zeroed(); 2]));
        let terms = &mut terms[..radix];
        for bin in 0..len {
            for (phase, term) in terms.iter_mut().enumerate() {
                *term = Complex::of(output[phase * len + bin]).shrunk(radix);
                if phase > 0 {
                    *term = *term * Complex::of(self.twiddles[phase * bin * stride]);
                }
            }
            self.butterfly(terms);
            for (phase, term) in terms.iter().enumerate() {
                output[phase * len + bin] = term.parts();
            }
        }
    }

    /// The transform of one radix's worth of terms.
    fn butterfly(&self, terms: &mut [Complex<T>]) {
        let step = self.twiddles.len() / terms.len();
        let root = |power: usize| Complex::of(self.twiddles[power * step]);
        match terms {
            [a, b] => [*a, *b] = [*a + *b, *a - *b],
            [a, b, c] => {
                let sum = *b + *c;
                let middle = *a - Complex::of([sum.real.halved(), sum.imaginary.halved()]);
                let side = (*b - *c).scaled(root(1).imaginary).times_minus_i();
                [*a, *b, *c] = [*a + sum, middle - side, middle + side];
            }
            [a, b, c, d] => {
                let [even, odd] = [*a + *c, *b + *d];
                let [middle, side] = [*a - *c, (*b - *d).times_minus_i()];
                [*a, *b, *c, *d] = [even + odd, middle + side, even - odd, middle - side];
                if self.direction == Direction::Inverse {
                    std::mem::swap(b, d);
                }
            }
            [a, b, c, d, e] => {
                let [first, second] = [root(1), root(2)];
                let [outer, inner] = [*b + *e, *c + *d];
                let near = *a + outer.scaled(first.real) + inner.scaled(second.real);
                let far = *a + outer.scaled(second.real) + inner.scaled(first.real);
                *a = *a + (outer + inner);
                let [outer, inner] = [*b - *e, *c - *d];
                let side = (outer.scaled(first.imaginary) + inner.scaled(second.imaginary)).times_minus_i();
                [*b, *e] = [near - side, near + side];
                let side = (inner.scaled(first.imaginary) - outer.scaled(second.imaginary)).times_minus_i();
                [*c, *d] = [far + side, far - side];
            }
            _ => unreachable!("a radix is from 2 to 5"),
        }
    }
}

//! The arithmetic of a transform's samples.

/// Integers are fractions from -1 to 1. Their products round to the nearest, and their sums wrap round.
pub(super) trait Sample: bytemuck::Pod {
    fn nearest(fraction: f64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn negated(self) -> Self;
    fn times(self, other: Self) -> Self;
    /// Integers round once.
    fn dot(left: [Self; 2], right: [Self; 2]) -> Self;
    fn halved(self) -> Self;
    fn half_sum(self, other: Self) -> Self;
    fn half_difference(self, other: Self) -> Self;
    /// Makes room for a sum of so many terms, which only integers need.
    fn shrunk(self, terms: usize) -> Self;
    /// Divides an inverse transform's result by its length, where [`Sample::shrunk`] has not.
    fn normalized(self, length: usize) -> Self;
}

macro_rules! fixed_point {
    ($($type:ty)*) => {$(
        impl Sample for $type {
            fn nearest(fraction: f64) -> Self {
                (0.5 + f64::from(Self::MAX) * fraction).floor() as Self
            }

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            fn negated(self) -> Self {
                self.wrapping_neg()
            }

            fn times(self, other: Self) -> Self {
                Self::dot([self, 0], [other, 0])
            }

            fn dot([a, b]: [Self; 2], [c, d]: [Self; 2]) -> Self {
                const FRACTION_BITS: u32 = <$type>::BITS - 1;
                let sum = i64::from(a) * i64::from(c) + i64::from(b) * i64::from(d);
                ((sum + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS) as Self
            }

            fn halved(self) -> Self {
                self >> 1
            }

            fn half_sum(self, other: Self) -> Self {
                (i32::from(self).wrapping_add(other.into()) >> 1) as Self
            }

            fn half_difference(self, other: Self) -> Self {
                (i32::from(self).wrapping_sub(other.into()) >> 1) as Self
            }

            fn shrunk(self, terms: usize) -> Self {
                self.times(Self::MAX / terms as Self)
            }

            fn normalized(self, _length: usize) -> Self {
                self
            }
        }
    )*};
}

fixed_point!(i16 i32);

impl Sample for f32 {
    fn nearest(fraction: f64) -> Self {
        fraction as f32
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn minus(self, other: Self) -> Self {
        self - other
    }

    fn negated(self) -> Self {
        -self
    }

    fn times(self, other: Self) -> Self {
        self * other
    }

    fn dot([a, b]: [Self; 2], [c, d]: [Self; 2]) -> Self {
        a * c + b * d
    }

    fn halved(self) -> Self {
        self * 0.5
    }

    fn half_sum(self, other: Self) -> Self {
        (self + other).halved()
    }

    fn half_difference(self, other: Self) -> Self {
        (self - other).halved()
    }

    fn shrunk(self, _terms: usize) -> Self {
        self
    }

    fn normalized(self, length: usize) -> Self {
        self / length as f32
    }
}

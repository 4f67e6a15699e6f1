//! Numbers that hold one element of each of several lines. RustFFT takes any type of number, and its
//! plain code on these compiles to vector instructions. Each line gets the bits that it would alone.

use std::array;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use num_complex::Complex;
use num_traits::{FromPrimitive, Num, One, Signed, Zero};

/// An element of each of `LINES` lines.
pub(super) trait Pack: Copy {
    type Element: Copy;
    const LINES: usize;

    fn from_lines(element: impl Fn(usize) -> Self::Element) -> Self;
    fn of_line(self, line: usize) -> Self::Element;
}

macro_rules! single_lines {
    ($($type:ty)*) => {$(
        impl Pack for $type {
            type Element = Self;
            const LINES: usize = 1;

            fn from_lines(element: impl Fn(usize) -> Self) -> Self {
                element(0)
            }

            fn of_line(self, _: usize) -> Self {
                self
            }
        }
    )*};
}

single_lines!(f32 f64);

impl<P: Pack> Pack for Complex<P> {
    type Element = Complex<P::Element>;
    const LINES: usize = P::LINES;

    fn from_lines(element: impl Fn(usize) -> Self::Element) -> Self {
        Self::new(P::from_lines(|line| element(line).re), P::from_lines(|line| element(line).im))
    }

    fn of_line(self, line: usize) -> Self::Element {
        Complex::new(self.re.of_line(line), self.im.of_line(line))
    }
}

/// Four floats, which fill a vector that every x86-64 and AArch64 processor has.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(16))]
pub(super) struct Floats([f32; 4]);

impl Pack for Floats {
    type Element = f32;
    const LINES: usize = 4;

    fn from_lines(element: impl Fn(usize) -> f32) -> Self {
        Self(array::from_fn(element))
    }

    fn of_line(self, line: usize) -> f32 {
        self.0[line]
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident)*) => {$(
        impl $trait for Floats {
            type Output = Self;

            #[inline(always)]
            fn $method(self, Self([e, f, g, h]): Self) -> Self {
                let [a, b, c, d] = self.0;
                Self([a.$method(e), b.$method(f), c.$method(g), d.$method(h)])
            }
        }
    )*};
}

operators!(Add add Sub sub Mul mul Div div Rem rem);

impl Neg for Floats {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        let [a, b, c, d] = self.0;
        Self([-a, -b, -c, -d])
    }
}

// The rest is what RustFFT's bound on a number asks for.

impl Zero for Floats {
    fn zero() -> Self {
        Self([0.0; 4])
    }

    fn is_zero(&self) -> bool {
        *self == Self::zero()
    }
}

impl One for Floats {
    fn one() -> Self {
        Self([1.0; 4])
    }
}

impl Num for Floats {
    type FromStrRadixErr = <f32 as Num>::FromStrRadixErr;

    fn from_str_radix(text: &str, radix: u32) -> Result<Self, Self::FromStrRadixErr> {
        f32::from_str_radix(text, radix).map(|value| Self([value; 4]))
    }
}

impl Signed for Floats {
    fn abs(&self) -> Self {
        Self(self.0.map(f32::abs))
    }

    fn abs_sub(&self, other: &Self) -> Self {
        Self::from_lines(|line| Signed::abs_sub(&self.0[line], &other.0[line]))
    }

    fn signum(&self) -> Self {
        Self(self.0.map(f32::signum))
    }

    fn is_positive(&self) -> bool {
        self.0.iter().all(Signed::is_positive)
    }

    fn is_negative(&self) -> bool {
        self.0.iter().all(Signed::is_negative)
    }
}

impl FromPrimitive for Floats {
    fn from_i64(value: i64) -> Option<Self> {
        Some(Self([value as f32; 4]))
    }

    fn from_u64(value: u64) -> Option<Self> {
        Some(Self([value as f32; 4]))
    }

    fn from_f64(value: f64) -> Option<Self> {
        Some(Self([value as f32; 4]))
    }
}

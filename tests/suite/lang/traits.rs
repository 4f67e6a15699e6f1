//! Traits, with static dispatch, in this crate and from another.

use cupric as cp;
use neighbour::{Equation, bisect};

#[cp::device]
trait Curve {
    const DEGREE: i32;
    type Value: Into<f64>;

    fn at(&self, x: f64) -> Self::Value;

    fn rise(&self, x: f64) -> f64 {
        self.at(x + 1.0).into() - self.at(x).into() + Self::DEGREE as f64
    }

    fn weight() -> f64 {
        1.0
    }
}

#[cp::device]
#[derive(Clone, Copy)]
struct Line(f64);

#[cp::device]
impl Curve for Line {
    const DEGREE: i32 = 1;
    type Value = f32;

    fn at(&self, x: f64) -> f32 {
        (self.0 * x) as f32
    }

    fn rise(&self, _: f64) -> f64 {
        self.0
    }
}

#[cp::device]
struct Squared<C>(C);

#[cp::device]
impl<C: Curve> Curve for Squared<C> {
    const DEGREE: i32 = 2 * C::DEGREE;
    type Value = f64;

    fn at(&self, x: f64) -> f64 {
        let inner = self.0.at(x).into();
        inner * inner
    }

    fn weight() -> f64 {
        3.0 * C::weight()
    }
}

#[cp::device]
impl<const N: usize> Curve for [f64; N] {
    const DEGREE: i32 = N as i32 - 1;
    type Value = f64;

    fn at(&self, x: f64) -> f64 {
        self.iter().fold(0.0, |sum, term| sum * x + term)
    }
}

#[cp::device]
impl<C: Curve> Curve for &C {
    const DEGREE: i32 = -C::DEGREE;
    type Value = C::Value;

    fn at(&self, x: f64) -> C::Value {
        (**self).at(-x)
    }
}

#[cp::device]
fn weighted<C: Curve>(curve: C, x: f64) -> f64 {
    C::weight() * curve.rise(x)
}

/// Its methods have the names of standard ones.
#[cp::device]
trait Norm {
    fn norm(self) -> f64;
    fn sqrt(&self) -> f64 {
        -1.0
    }
}

#[cp::device]
impl Norm for f64 {
    fn norm(self) -> f64 {
        self.abs() + 1.0
    }
}

#[cp::device]
impl<A: Norm, B: Norm> Norm for (A, B) {
    fn norm(self) -> f64 {
        self.0.norm() + 2.0 * self.1.norm()
    }
}

#[cp::device]
fn bound_root(x: impl Norm) -> f64 {
    x.sqrt()
}

/// A trait object could have this, so its methods are found by a key.
#[cp::device]
trait Source<T> {
    fn draw(&mut self) -> T;
}

#[cp::device]
impl Source<f64> for Line {
    fn draw(&mut self) -> f64 {
        self.0 *= 2.0;
        self.0
    }
}

#[cp::device]
impl Source<bool> for Line {
    fn draw(&mut self) -> bool {
        self.0 > 0.0
    }
}

agree!(dispatch, |a: f64, b: f64| -> f64, 0, [
    Line(a).rise(b) + Line(a).at(b) as f64,
    Squared(Squared(Line(a))).rise(b),
    weighted(Squared([a, 1.0, 2.0]), b) + weighted([b], a),
    weighted(&Line(a), b) + (&&Line(a)).at(b) as f64,
    <Squared<Line> as Curve>::weight() + Curve::rise(&[a, b], 1.0) + Squared::<Line>::DEGREE as f64,
    a.norm() + (a, (b, 1.0)).norm(),
    a.sqrt() + bound_root(b) + (a, b).sqrt() + Norm::sqrt(&a),
    { let mut line = Line(a); let first: f64 = line.draw(); if line.draw() { first } else { line.draw() } },
]);

#[test]
fn a_device_trait_can_still_be_an_object_on_the_host() {
    let source: &mut dyn Source<f64> = &mut Line(2.0);
    assert_eq!(source.draw(), 4.0);
}

#[cp::device]
struct Fibonacci(u64, u64);

#[cp::device]
impl Iterator for Fibonacci {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        *self = Self(self.1, self.0 + self.1);
        (self.0 < 1000).then_some(self.0)
    }
}

#[cp::device]
struct Twice([u64; 2]);

#[cp::device]
impl IntoIterator for Twice {
    type Item = u64;
    type IntoIter = Fibonacci;

    fn into_iter(self) -> Fibonacci {
        Fibonacci(2 * self.0[0], 2 * self.0[1] + 1)
    }
}

#[cp::device]
struct Successive<F>(u64, F);

#[cp::device]
impl<F: FnMut(u64) -> u64> Iterator for Successive<F> {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        self.0 = self.1(self.0);
        Some(self.0)
    }
}

agree!(iterators_of_a_users_own, |a: u8, b: u8| -> u64, 0, [
    Successive(1, |x| x + a as u64).zip(Successive(2, |x| x * b as u64)).take(3).map(|(x, y)| x ^ y).sum(),
    Fibonacci(a as u64, 1).filter(|x| x % 2 == 0).take(b as usize).sum(),
    { let mut all = Fibonacci(a as u64, b as u64 + 1); all.next(); all.nth(1).unwrap_or(0) + all.count() as u64 },
    { let mut total = 0; for x in Twice([a as u64, b as u64]) { total += x; } total },
    (0..b as u64).zip(Fibonacci(1, 1)).map(|(k, x)| k * x).max().unwrap_or(0),
]);

#[cp::device]
struct Spring {
    stiffness: f64,
}

#[cp::device]
impl Equation<2> for Spring {
    fn slope(&self, [x, v]: [f64; 2]) -> [f64; 2] {
        [v, -self.stiffness * x]
    }
}

agree!(a_library_crates_generic_code, |a: f64, b: f64| -> f64, 0, [
    Spring { stiffness: a }.integrate([b, 0.0], 4)[0],
    (|[y]: [f64; 1]| [a * y]).integrate([b], 3)[0] + (|[y]: [f64; 1]| [a - y]).integrate([b], 2)[0],
    bisect(|x| x * x - a, 0.0, b).unwrap_or(-1.0),
    bisect(|k| Spring { stiffness: k }.integrate([1.0, 0.0], 2)[0] - a, 0.0, 9.0).map_or_else(|error| error.gap(), |k| k),
]);

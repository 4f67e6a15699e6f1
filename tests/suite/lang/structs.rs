//! Structs: their methods, constants, operators and fields.

use std::cmp::Ordering;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg, Sub};

use cupric as cp;

#[cp::device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Vector {
    x: f32,
    y: f32,
}

#[cp::device]
impl Vector {
    const UP: Self = Self { x: 0.0, y: 1.0 };

    const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }

    // These have the names of standard methods.
    fn len(&self) -> f32 {
        self.dot(*self).sqrt()
    }

    fn abs(self) -> Self {
        Self::new(self.x.abs(), self.y.abs())
    }

    fn max(self, other: Self) -> Self {
        Self::new(self.x.max(other.x), self.y.max(other.y))
    }

    fn map(self, f: impl Fn(f32) -> f32) -> Self {
        Self::new(f(self.x), f(self.y))
    }

    fn scale(&mut self, by: f32) -> &mut Self {
        *self = *self * by;
        self
    }

    fn greater(&mut self) -> &mut f32 {
        if self.x > self.y { &mut self.x } else { &mut self.y }
    }

    fn iter(&self) -> impl Iterator<Item = f32> {
        [self.x, self.y].into_iter()
    }

    fn mixed(self) -> f32 {
        self.x - 3.0 * self.y
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $operator:tt),*) => {$(
        #[cp::device]
        impl $trait for Vector {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::new(self.x $operator other.x, self.y $operator other.y)
            }
        }
    )*};
}
operators!(Add add +, Sub sub -);

#[cp::device]
impl Mul<f32> for Vector {
    type Output = Self;

    fn mul(self, by: f32) -> Self {
        self.map(|part| part * by)
    }
}

#[cp::device]
impl Mul<Vector> for f32 {
    type Output = Vector;

    fn mul(self, vector: Vector) -> Vector {
        vector * self + Vector::UP
    }
}

#[cp::device]
impl<'a> Add<&'a Vector> for &'a Vector {
    type Output = Vector;

    fn add(self, other: &Vector) -> Vector {
        *self + *other * 2.0
    }
}

#[cp::device]
impl Neg for Vector {
    type Output = Self;

    fn neg(self) -> Self {
        Self { x: -self.x, ..self }
    }
}

#[cp::device]
impl AddAssign for Vector {
    fn add_assign(&mut self, other: Self) {
        self.x += other.x;
        self.y -= other.y;
    }
}

#[cp::device]
impl Index<usize> for Vector {
    type Output = f32;

    fn index(&self, axis: usize) -> &f32 {
        if axis == 0 { &self.x } else { &self.y }
    }
}

#[cp::device]
impl IndexMut<usize> for Vector {
    fn index_mut(&mut self, axis: usize) -> &mut f32 {
        if axis == 0 { &mut self.x } else { &mut self.y }
    }
}

#[cp::device]
impl From<[f32; 2]> for Vector {
    fn from([x, y]: [f32; 2]) -> Self {
        Self { x: y, y: x }
    }
}

#[cp::device]
impl Sum for Vector {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::UP, Add::add)
    }
}

agree!(methods_and_constants, |a: f32, b: f32| -> f32, 0, [
    Vector::new(a, b).dot(Vector::UP) + Vector::UP.y,
    Vector { y: b, x: a }.len() + [a, b].len() as f32,
    Vector::new(a, b).abs().mixed() + a.abs(),
    Vector::new(a, 1.0).max(Vector::new(2.0, b)).mixed(),
    { let mut v = Vector::new(a, b); v.scale(2.0).scale(b); v.mixed() },
    { let mut v = Vector::new(a, b); *v.greater() = 7.0; v.mixed() },
    { let v = &&Vector::new(a, b); v.len() + v.dot(**v) + Vector::len(v) },
    Vector::new(a, b).iter().map(|x| x * x).sum(),
    Vector::len(&[Vector::new(a, b)].first().unwrap()),
    { let Vector { x, y: other } = Vector { x: a, ..Default::default() }; x + other },
    { let all = [Vector::new(a, b), Vector::UP]; all[1].map(f32::abs).dot(all[0]) },
    (const { Vector::new(0.0, -1.0) }).dot(Vector::new(a, b).clone()),
]);

agree!(operators, |a: f32, b: f32| -> f32, 0, [
    { let (d, n) = (Vector::new(a, b), Vector::UP); (d - n * 2.0 * d.dot(n)).mixed() },
    (a * Vector::new(b, 1.0) + -Vector::new(b, a)).mixed(),
    (&Vector::new(a, b) + &Vector::UP).mixed(),
    { let mut all = [Vector::UP; 2]; all[1] += Vector::new(a, b); all[1].mixed() },
    { let mut v = Vector::new(a, b); v[(a > b) as usize] += 1.0; v[0] - v[1] },
    { let v: Vector = [a, b].into(); v.mixed() + Vector::from([b, 2.0]).x },
    [a, b].iter().map(|&x| Vector::new(x, 1.0)).sum::<Vector>().mixed(),
    { let (v, w) = (Vector::new(a, b), Vector::new(b, 1.0)); (v == w) as u8 as f32 + f32::from(v < w) * 2.0 + f32::from(v >= w) * 4.0 },
    Vector::new(a, b).partial_cmp(&Vector::UP).map_or(9.0, |order| order as i8 as f32),
]);

/// It is ordered by its magnitude, from the greatest down.
#[cp::device]
#[derive(Clone, Copy, Eq)]
struct Heaviest(i8);

#[cp::device]
impl PartialEq for Heaviest {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

#[cp::device]
impl PartialOrd for Heaviest {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cp::device]
impl Ord for Heaviest {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.unsigned_abs().cmp(&self.0.unsigned_abs())
    }
}

#[cp::device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Version(i8, i8);

agree!(orders_of_a_users_own, |a: i8, b: i8| -> i8, 0, [
    (Heaviest(a) == Heaviest(b)) as i8 + 2 * (Heaviest(a) != Heaviest(1)) as i8,
    (Heaviest(a) < Heaviest(b)) as i8 + 2 * ((1, Heaviest(a)) >= (1, Heaviest(b))) as i8,
    std::cmp::max(Heaviest(a), Heaviest(b)).0,
    Ord::min(Heaviest(a), Heaviest(b)).0,
    Version(a, b).max(Version(b, 0)).1,
    Version(a, b).clamp(Version(-1, 0), Version(1, 5)).1,
    { let mut all = [a, b, 3, -9].map(Heaviest); all.sort_unstable(); all[1].0 },
    [a, b, 3].into_iter().map(Heaviest).min().unwrap().0,
]);

#[cp::device]
struct Window<'a, T> {
    items: &'a [T],
    total: &'a mut T,
    last: Option<T>,
    marked: Option<&'a T>,
}

#[cp::device]
impl<'a, T: Copy + Add<Output = T>> Window<'a, T> {
    fn advance(&mut self) -> Option<&'a T> {
        let first = self.items.first()?;
        self.items = &self.items[1..];
        *self.total = *self.total + self.last.replace(*first).unwrap_or(*first);
        self.marked = self.marked.or(Some(first));
        Some(first)
    }
}

#[cp::device]
#[derive(Clone, Copy)]
struct Matrix<T, const N: usize>([[T; N]; N]);

#[cp::device]
impl<T: Copy + Sum + Mul<Output = T>, const N: usize> Mul for Matrix<T, N> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let entry = |i: usize, j: usize| (0..N).map(|k| self.0[i][k] * other.0[k][j]).sum();
        Self(std::array::from_fn(|i| std::array::from_fn(|j| entry(i, j))))
    }
}

#[cp::device]
#[derive(Clone, Copy)]
struct Nothing;

#[cp::device]
#[derive(Clone, Default)]
struct Mixed {
    flag: bool,
    pair: (u8, i64),
    inner: Option<Vector>,
}

agree!(fields_of_every_kind, |a: i8, b: i8| -> i64, 0, [
    {
        let (items, mut total) = ([a as i64, b as i64, 5], 0);
        let mut window = Window { items: &items, total: &mut total, last: None, marked: None };
        while let Some(&item) = window.advance() && item != 0 {}
        let rest = window.items.len() as i64 + window.marked.map_or(0, |own| own * 3);
        total * 100 + rest
    },
    { let m = Matrix([[a as i64, 1], [b as i64, 2]]); (m * m * m).0[1][0] },
    { let m = Matrix([[a as f32; 3]; 3]); (m * m).0[2][1] as i64 },
    { let (Nothing, x) = (Nothing, a); x as i64 },
    { let mut m = Mixed::default(); m.pair.1 = a as i64; m.flag |= b > 0; let n = m.clone(); n.pair.1 + n.flag as i64 + n.inner.is_none() as i64 },
    { let mut m = Mixed { inner: Some(Vector::UP), ..Mixed::default() }; if let Some(v) = &mut m.inner { v.x = b as f32; } std::mem::take(&mut m).inner.unwrap().x as i64 + m.inner.is_some() as i64 },
]);

//! Enums, with `Option` and `Result`.

use cupric as cp;

#[cp::device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Low = -3,
    #[default]
    Middle,
    High = 200,
}

#[cp::device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Shape {
    Empty,
    Circle(i8),
    Box { width: i8, height: i64 },
    Graded(Level, bool),
}

#[cp::device]
impl Shape {
    const UNIT: Self = Self::Circle(1);

    fn of(a: i8, b: i8) -> Self {
        match a.rem_euclid(4) {
            0 => Self::Empty,
            1 => Self::Circle(b),
            2 => Shape::Box { width: a, height: b.into() },
            _ => Self::Graded(if b > 0 { Level::High } else { Level::Low }, b % 2 == 0),
        }
    }

    fn size(&self) -> i64 {
        match self {
            Self::Empty => 0,
            Self::Circle(radius) => 3 * *radius as i64,
            Self::Box { width, height } => *width as i64 * height,
            Self::Graded(level, true) => *level as i64,
            Self::Graded(..) => -1,
        }
    }

    fn grow(&mut self) {
        match self {
            Self::Circle(side) | Self::Box { width: side, .. } => *side = side.wrapping_add(1),
            other => *other = Self::UNIT,
        }
    }
}

#[cp::device]
#[derive(Clone, Copy)]
enum Either<'a, T> {
    Owned(T),
    Borrowed(&'a [T]),
}

agree!(variants_and_their_patterns, |a: i8, b: i8| -> i64, 0, [
    Shape::of(a, b).size(),
    { let mut shape = Shape::of(a, b); shape.grow(); shape.size() },
    if let Shape::Box { height: h @ 1.., .. } = Shape::of(a, b) { h } else { -7 },
    match Shape::of(a, b) { Shape::UNIT => 1, Shape::Circle(r) if r > a => 2, Shape::Graded(Level::High, _) => 3, _ => 4 },
    match (Shape::of(a, b), Shape::of(b, a)) { (Shape::Empty, s) | (s, Shape::Empty) => s.size(), (s, _) => 1 + s.size() },
    { let Shape::Circle(radius) = Shape::of(a, b) else { return 9 }; radius as i64 },
    matches!(Shape::of(a, b), Shape::Empty | Shape::Graded(_, false)) as i64,
    (Shape::of(a, b) == Shape::of(b, a)) as i64 + 2 * (Shape::of(a, b) < Shape::of(b, a)) as i64,
    Level::default() as i64 + (if a > b { Level::Low } else { Level::High }).max(Level::Middle) as i64,
    [a, b].map(Shape::Circle).iter().map(Shape::size).sum(),
    { let all = [a, b]; match if a > b { Either::Owned(a) } else { Either::Borrowed(&all) } { Either::Owned(x) => x as i64, Either::Borrowed([.., x]) => 2 * *x as i64, _ => 0 } },
    { let mut shape = Shape::of(a, b); while let Shape::Circle(r @ ..100) = shape { shape = Shape::Circle(r + 25); } shape.size() },
]);

mod imported {
    use super::Level::*;
    use super::Shape::{self, Circle as Round, *};
    use super::cp;

    agree!(variants_by_imported_names, |a: i8, b: i8| -> i64, 0, [
        match Shape::of(a, b) { Empty => 1, Round(r) => r as i64, Graded(Low, _) => 2, Box { height, .. } => height, _ => 3 },
        Round(a).size() + Graded(High, b > 0).size(),
    ]);
}

#[cp::device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Failure {
    Negative(i8),
    Overflow,
}

#[cp::device]
impl From<i8> for Failure {
    fn from(value: i8) -> Self {
        Self::Negative(value)
    }
}

#[cp::device]
fn root(x: i8) -> Result<i8, i8> {
    if x < 0 { Err(x) } else { Ok(x.isqrt()) }
}

#[cp::device]
fn scaled_root(a: i8, b: i8) -> Result<i8, Failure> {
    root(a)?.checked_mul(b).ok_or(Failure::Overflow)
}

#[cp::device]
fn quotient(a: i8, b: i8) -> Option<i8> {
    a.checked_div(b)?.checked_add(*[1, 2].get(b as usize)?)
}

#[cp::device]
fn code(outcome: Result<i8, Failure>) -> i64 {
    match outcome {
        Ok(value) => value as i64,
        Err(Failure::Negative(value)) => 1000 + value as i64,
        Err(Failure::Overflow) => 5000,
    }
}

agree!(options, |a: i8, b: i8| -> i8, 0, [
    quotient(a, b).unwrap_or(99),
    a.checked_add(b).map(|x| x / 2).filter(|x| x % 2 == 0).unwrap_or_default(),
    a.checked_add(b).and_then(|x| x.checked_sub(100)).or_else(|| b.checked_mul(2)).unwrap_or_else(|| a ^ b),
    a.checked_add(b).zip(a.checked_sub(b)).map_or(1, |(x, y)| x ^ y),
    a.checked_add(b).and(b.checked_mul(3)).map_or_else(|| a, |x| !x),
    a.checked_add(b).is_some_and(|x| x > 0) as i8 + 2 * a.checked_mul(b).is_none_or(|x| x > 0) as i8,
    (a > 0).then(|| b / 2).or((b > 0).then_some(a)).unwrap_or(3),
    { let mut held = a.checked_add(b); let old = held.take(); held.replace(1).or(old).unwrap_or(2) ^ held.unwrap() },
    { let mut held = a.checked_add(b); if let Some(x) = held.as_mut() { *x ^= 5; } held.as_ref().copied().unwrap_or(0) },
    a.checked_add(b).map(|x| x.checked_mul(2)).flatten().unwrap_or(4),
    (a.checked_add(b) < b.checked_mul(2)) as i8 + 2 * (a.checked_add(b) == Some(0)) as i8,
    (|| Some(a.checked_add(b)? ^ b.checked_sub(a)?))().unwrap_or(6),
    a.checked_add(b).xor(a.checked_sub(b)).unwrap_or(8),
    { let mut held = a.checked_add(b); *held.get_or_insert(b) ^= 1; *held.get_or_insert_with(|| 0) },
    { let mut total = 1; for x in a.checked_add(b) { total ^= x; } total ^ a.checked_mul(b).iter().count() as i8 },
]);

agree!(results, |a: i8, b: i8| -> i64, 0, [
    code(scaled_root(a, b)),
    code(root(a).map(|x| x + 1).map_err(Failure::from).and_then(|x| scaled_root(b, x))),
    code(scaled_root(a, b).or_else(|_| scaled_root(b, 1)).or(Err(Failure::Overflow))),
    root(a).ok().unwrap_or(-1) as i64 + 100 * root(b).err().unwrap_or(1) as i64,
    root(a).unwrap_or_else(|x| x / 2) as i64 + root(b).unwrap_or(7) as i64 + root(b).unwrap_or_default() as i64,
    root(a).is_ok() as i64 + 2 * root(b).is_err() as i64 + 4 * root(a).is_ok_and(|x| x > 1) as i64 + 8 * root(b).is_err_and(|x| x < -1) as i64,
    root(a).expect("it is not negative") as i64 + root(b).unwrap_err() as i64,
    (scaled_root(a, b) == Err(Failure::Overflow)) as i64,
    u8::try_from(a).map_or(-1, i64::from) + i8::try_from(b as i32 * 2).unwrap_or(5) as i64,
]);

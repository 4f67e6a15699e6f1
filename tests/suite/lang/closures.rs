//! Closures, and functions as values.

use cupric as cp;

#[cp::device]
fn twice(f: impl Fn(i64) -> i64, x: i64) -> i64 {
    f(f(x))
}

#[cp::device]
fn repeatedly<F: FnMut(i64)>(count: i64, mut f: F) {
    for k in 0..count {
        f(k);
    }
}

#[cp::device]
fn once<R>(f: impl FnOnce() -> R) -> R {
    f()
}

#[cp::device]
fn by_reference(f: &mut impl FnMut() -> i64, g: &impl Fn(i64, i64) -> i64) -> i64 {
    g(f(), f())
}

#[cp::device]
fn by_pointer(f: fn(i64) -> i64, x: i64) -> i64 {
    f(x) + 1
}

#[cp::device]
fn triple(x: i64) -> i64 {
    3 * x
}

#[cp::device]
fn adder(amount: i64) -> impl Fn(i64) -> i64 {
    move |x| x + amount
}

#[cp::device]
fn counter(mut from: i64) -> impl FnMut() -> i64 {
    move || {
        from += 1;
        from
    }
}

#[cp::device]
fn then<A, B, C>(f: impl Fn(A) -> B, g: impl Fn(B) -> C) -> impl Fn(A) -> C {
    move |x| g(f(x))
}

#[cp::device]
struct Memo<F> {
    compute: F,
    last: Option<i64>,
}

#[cp::device]
impl<F: Fn(i64) -> i64> Memo<F> {
    fn value(&mut self, x: i64) -> i64 {
        let value = self.last.unwrap_or_else(|| (self.compute)(x));
        self.last = Some(value);
        value
    }
}

agree!(captures, |a: i8, b: i8| -> i64, 0, [
    { let (a, b) = (a as i64, b as i64); twice(|x| x * a + b, 2) - twice(|x| x - a, 2) },
    { let mut total = a as i64; repeatedly(4, |k| total = total * 2 + k * b as i64); total },
    { let mut total = a as i64; repeatedly(4, move |k| total += k); total },
    { let mut x = a as i64; let seen = move || x; x += b as i64; seen() * 1000 + x },
    { let mut all = [0; 20]; repeatedly(20, |k| all[k as usize] = k * a as i64); once(|| all[b as usize % 20]) },
    { let mut pair = (a as i64, b as i64); let mut bump = || pair.0 += 1; pair.1 *= 2; bump(); pair.0 * pair.1 },
    { let mut pair = (a as i64, b as i64); let first = move || pair.0; pair.0 = 0; first() + pair.1 },
    { let mut x = a as i64; let r = &mut x; let mut add = move |k| *r += k; add(b as i64); add(1); x },
    { let mut n = a as i64; by_reference(&mut || { n += 2; n }, &|x, y| x * y - b as i64) + n },
    { let outer = |x: i64| { let inner = |y| x * y + a as i64; twice(inner, b as i64) }; outer(2) + outer(3) },
    { let f = |x: i8| -> i64 { if x < 0 { return -1; } for k in 0..3 { if k == x { return 5; } } 0 }; f(a) * 10 + f(b) },
    { let mut f = counter(a as i64); f(); let mut g = || f() * 2; g() + g() },
    { let mut n = a as i64; let mut f = move || { n += 1; n }; f(); let mut copy = f; copy() * 1000 + f() },
    { let swap = |(x, y): (i8, i8), [z]: [i8; 1], _| (y, x, z); swap((a, b), [1], 0u8).0 as i64 },
]);

agree!(functions_as_values, |a: i8, b: i8| -> i64, 0, [
    twice(triple, a as i64) + twice(i64::abs, b as i64),
    by_pointer(triple, a as i64) + by_pointer(|x| x - 4, b as i64),
    { let f = triple; f(a as i64) + once(i64::default) },
    twice(adder(a as i64), b as i64) + adder(1)(2),
    then(then(i64::from, adder(b as i64)), |x| (x, x > 0))(a).0,
    { let mut memo = Memo { compute: |x| x * a as i64, last: None }; memo.value(b as i64) + memo.value(1) },
    once(|| Some(a)).map(i64::from).map(triple).unwrap(),
]);

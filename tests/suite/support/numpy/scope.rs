//! Arrays that have one name in Rust and in Python.

use cupric::{Array, IntoExpr, Number};

use super::{Plain, assert_passes};

/// Python variables, which the expected values of its checks can use.
#[derive(Default)]
pub struct Scope(Vec<(&'static str, String)>);

impl Scope {
    /// Names the value of a Python expression, in place of any earlier one of that name, and uploads it. The
    /// expression can use the earlier names, and a seeded generator `rng`.
    pub fn array<T: Plain>(&mut self, name: &'static str, code: &str) -> Array<T> {
        let seeded = format!("(lambda rng: {code})(np.random.default_rng({}))", self.0.len());
        self.0.push((name, format!("np.asarray({seeded}).astype('{}')", T::DTYPE)));
        super::array(&self.around(name))
    }

    fn around(&self, code: &str) -> String {
        let bind =
            |inner, (name, value): &(&str, String)| format!("(lambda {name}: {inner})({value})");
        self.0.iter().rev().fold(code.into(), bind)
    }

    /// Fails the test if a check of `ours` has an objection.
    #[track_caller]
    pub fn check<T: Number>(&self, ours: impl IntoExpr<Element = T>, check: &str) {
        assert_passes(ours, &self.around(check));
    }

    /// Checks the type, the shape and the values. Any NaN matches any other, and either zero does.
    #[track_caller]
    pub fn same<T: Number>(&self, ours: impl IntoExpr<Element = T>, expected: &str) {
        self.close(ours, expected, 0);
    }

    /// As [`same`](Self::same), but each value may differ by some units in its last place.
    #[track_caller]
    pub fn close<T: Number>(&self, ours: impl IntoExpr<Element = T>, expected: &str, ulps: u32) {
        self.check(ours, &format!("differences(ours, {expected}, {ulps}, either_zero=True)"));
    }

    /// Checks the shape, and the values within some units in the last place of the largest finite one.
    #[track_caller]
    pub fn near<T: Number>(&self, ours: impl IntoExpr<Element = T>, expected: &str, ulps: u32) {
        self.check(ours, &format!("differences_at_scale(ours, {expected}, {ulps})"));
    }
}

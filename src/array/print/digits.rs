//! The decimal digits of finite floats: the fewest that tell a value from its neighbours.

use crate::dtype::{DType, Value};

/// A number's text, split at the point and at the `e`.
pub(super) struct Digits {
    /// With the minus sign, if there is one.
    pub whole: String,
    pub fraction: String,
    pub exponent: i32,
}

pub(super) fn round_to(x: f64, dtype: DType) -> f64 {
    Value::Float(x).to_scalar(dtype).map_or(x, |rounded| rounded.value().to_f64())
}

impl Digits {
    fn parse(text: &str) -> Self {
        let (number, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        Self {
            whole: whole.into(),
            fraction: fraction.into(),
            exponent: exponent.parse().unwrap_or(0),
        }
    }

    fn trimmed(mut self) -> Self {
        self.fraction.truncate(self.fraction.trim_end_matches('0').len());
        self
    }

    /// With one digit before the point, and at most `precision` after it.
    pub fn scientific(x: f64, dtype: DType, precision: usize) -> Self {
        match Self::parse(&format!("{:e}", shortest(x, dtype))) {
            digits if digits.fraction.len() <= precision => digits,
            _ => Self::exactly(x, precision).trimmed(),
        }
    }

    /// With one digit before the point, and `precision` after it.
    pub fn exactly(x: f64, precision: usize) -> Self {
        Self::parse(&format!("{x:.precision$e}"))
    }

    /// With no exponent, and at most `precision` digits after the point.
    pub fn positional(x: f64, dtype: DType, precision: usize) -> Self {
        match Self::parse(&shortest(x, dtype).to_string()) {
            digits if digits.fraction.len() <= precision => digits,
            _ => Self::parse(&format!("{x:.precision$}")).trimmed(),
        }
    }

    /// As in `e+05`.
    pub fn exponent_text(&self, digits: usize) -> String {
        format!("e{:+0width$}", self.exponent, width = digits + 1)
    }
}

/// The `f64` whose own shortest digits are those of `x` as a value of `dtype`.
fn shortest(x: f64, dtype: DType) -> f64 {
    let candidates = (0..17).flat_map(|precision| {
        let nearest = Digits::exactly(x, precision);
        let mantissa: i64 = format!("{}{}", nearest.whole, nearest.fraction).parse().unwrap_or(0);
        // At a power of two, more of the values that round to `x` lie above it than below.
        let exponent = nearest.exponent - precision as i32;
        [mantissa, mantissa + mantissa.signum()]
            .map(|m| format!("{m}e{exponent}").parse().unwrap_or(x))
    });
    candidates.into_iter().find(|&near| round_to(near, dtype) == x).unwrap_or(x).copysign(x)
}

//! Each element's text, in the notation and to the width that NumPy would choose for the array.

use super::digits::{Digits, round_to};
use crate::dtype::{DType, Kind, Value};

/// Below this, numbers get an exponent.
const SMALL: f64 = 1e-4;
/// So do those of an array whose largest is this many times its smallest.
const SPREAD: f64 = 1e3;

/// From here on, a type's whole numbers get an exponent.
fn large(dtype: DType, for_doubles: f64) -> f64 {
    match dtype.size() {
        2 => 1e3,
        4 => 1e6,
        _ => for_doubles,
    }
}

pub(super) fn aligned(values: &[Value], dtype: DType, precision: usize) -> Vec<String> {
    let part = |part: fn(Value) -> f64, plus| {
        floats(&values.iter().copied().map(part).collect::<Vec<_>>(), dtype.real(), precision, plus)
    };
    match dtype.kind() {
        Kind::Floating => part(Value::to_f64, ""),
        Kind::Complex => {
            let (real, imaginary) = (part(Value::to_f64, ""), part(|z| z.to_complex().im, "+"));
            let joined = real.into_iter().zip(imaginary).map(|(real, mut imaginary)| {
                imaginary.insert(imaginary.trim_end().len(), 'j');
                real + &imaginary
            });
            joined.collect()
        }
        kind => {
            let words: Vec<_> = values.iter().map(|&value| alone(value, dtype)).collect();
            let longest = words.iter().map(String::len).max().unwrap_or(0);
            let width = if kind == Kind::Bool { "False".len() } else { longest };
            words.iter().map(|word| format!("{word:>width$}")).collect()
        }
    }
}

fn signed(text: &str, plus: &str) -> String {
    if text.starts_with('-') { text.into() } else { format!("{plus}{text}") }
}

fn not_finite(x: f64) -> String {
    x.to_string().to_lowercase()
}

fn floats(values: &[f64], dtype: DType, precision: usize, plus: &str) -> Vec<String> {
    let finite = || values.iter().copied().filter(|x| x.is_finite());
    let sizes = || finite().map(f64::abs).filter(|&size| size != 0.0);
    let (least, most) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    let is_scientific = most >= large(dtype, 1e8)
        || least < round_to(SMALL, dtype)
        || round_to(most / least, dtype) > SPREAD;
    let digits = |x| match is_scientific {
        true => Digits::scientific(x, dtype, precision),
        false => Digits::positional(x, dtype, precision),
    };

    let longest =
        |len: &dyn Fn(Digits) -> usize| finite().map(|x| len(digits(x))).max().unwrap_or(0);
    let places = longest(&|digits| digits.fraction.len());
    let exponent_digits =
        longest(&|digits| digits.exponent.unsigned_abs().to_string().len()).max(2);
    let right = if is_scientific { places + 2 + exponent_digits } else { places };
    let mut width = longest(&|digits| signed(&digits.whole, plus).len()) + 1 + right;
    if finite().count() < values.len() {
        let has_sign = !plus.is_empty() || values.contains(&f64::NEG_INFINITY);
        width = width.max("inf".len() + usize::from(has_sign));
    }

    let word = |x: f64| {
        let text = match x.is_finite().then(|| digits(x)) {
            None => not_finite(x),
            Some(Digits { whole, fraction, .. }) if !is_scientific => {
                format!("{whole}.{fraction:places$}")
            }
            Some(own) => {
                let padded =
                    if own.fraction.len() < places { Digits::exactly(x, places) } else { own };
                format!(
                    "{}.{}{}",
                    padded.whole,
                    padded.fraction,
                    padded.exponent_text(exponent_digits)
                )
            }
        };
        format!("{:>width$}", signed(&text, plus))
    };
    values.iter().copied().map(word).collect()
}

/// As NumPy prints a scalar.
pub(super) fn alone(value: Value, dtype: DType) -> String {
    let float = |x: f64, if_whole: &str| {
        if !x.is_finite() {
            return not_finite(x);
        }
        let is_positional = x == 0.0 || (SMALL..large(dtype.real(), 1e16)).contains(&x.abs());
        let notation = if is_positional { Digits::positional } else { Digits::scientific };
        let digits = notation(x, dtype.real(), usize::MAX);
        let exponent = if is_positional { String::new() } else { digits.exponent_text(2) };
        match &*digits.fraction {
            "" if is_positional => format!("{}{if_whole}", digits.whole),
            "" => format!("{}{exponent}", digits.whole),
            fraction => format!("{}.{fraction}{exponent}", digits.whole),
        }
    };
    match value {
        Value::Bool(value) => if value { "True" } else { "False" }.into(),
        Value::Integer(value) => value.to_string(),
        Value::Float(x) => float(x, ".0"),
        Value::Complex(z) if z.re.to_bits() == 0 => format!("{}j", float(z.im, "")),
        Value::Complex(z) => format!("({}{}j)", float(z.re, ""), signed(&float(z.im, ""), "+")),
    }
}

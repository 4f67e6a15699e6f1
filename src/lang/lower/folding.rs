//! Constant folding of integers. It decides the `if` that ends a recursion on a const generic.

use crate::dtype::{DType, Kind, Scalar, Value};

/// The value of an integer or a `bool`.
pub(super) fn known(scalar: Scalar) -> Option<i128> {
    match scalar.value() {
        Value::Bool(value) => Some(value.into()),
        Value::Integer(value) => Some(value),
        _ => None,
    }
}

/// A scalar of an integer type, from the low bytes of `value`.
pub(super) fn scalar(value: i128, dtype: DType) -> Scalar {
    Scalar::from_bytes(dtype, &value.to_le_bytes()[..dtype.size()])
}

/// Converts to an integer type as `as` does, by wrapping. Returns `None` for any other type.
pub(super) fn wrapped(value: i128, dtype: DType) -> Option<i128> {
    known(scalar(value, dtype)).filter(|_| dtype.is_integer())
}

pub(super) fn unary(operator: &str, value: i128, dtype: DType) -> Option<i128> {
    match operator {
        "!" if dtype.kind() == Kind::Bool => Some(1 - value),
        "!" => wrapped(!value, dtype),
        _ => binary("-", 0, value, dtype),
    }
}

/// Folds a binary operator. Returns `None` where the operation overflows or faults, which is left
/// to run time.
pub(super) fn binary(operator: &str, a: i128, b: i128, dtype: DType) -> Option<i128> {
    let count = u32::try_from(b).ok().filter(|&count| count < 8 * dtype.size() as u32);
    let exact = match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a.checked_mul(b)?,
        "/" => a.checked_div(b)?,
        "%" if b != -1 => a.checked_rem(b)?,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => wrapped(a << count?, dtype)?,
        ">>" => a >> count?,
        "min" => a.min(b),
        "max" => a.max(b),
        _ => return None,
    };
    known(scalar(exact, dtype)).filter(|&kept| kept == exact)
}

pub(super) fn compare(operator: &str, a: i128, b: i128) -> bool {
    match operator {
        "==" => a == b,
        "!=" => a != b,
        "<" => a < b,
        "<=" => a <= b,
        ">" => a > b,
        _ => a >= b,
    }
}

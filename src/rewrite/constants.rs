//! The one way for a pass to depend on a constant's value.
//!
//! Constants are arguments, so one cached plan serves all their values. Each question that a pass
//! asks about one is recorded with its answer. The plan cache asks the same questions of a later
//! graph, and uses the plan only if the answers are the same.

use rustc_hash::FxHashMap;

use crate::dtype::{DType, Scalar, Value};
use crate::graph::{self, Constant, NodeKind, NodeRef};
use crate::ir::Reciprocal;

/// Up to this exponent, the errors of a power by multiplying stay far below an ulp.
const MAX_SMALL_EXPONENT: f64 = 32.0;

/// A question about a scalar's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Predicate {
    Equals(f64),
    /// Whether it is an `f32` or `f64` power of two, of either sign, whose reciprocal is far from
    /// overflow and underflow.
    HasExactReciprocal,
    /// Whether it is a positive integer that a [`Reciprocal`] can divide by.
    HasIntegerReciprocal,
    /// Whether it is a whole number of small magnitude, other than 0.
    IsSmallExponent,
}

impl Predicate {
    pub fn holds_for(self, scalar: &Scalar) -> bool {
        match self {
            Self::Equals(number) => scalar.value().to_complex() == number.into(),
            Self::HasExactReciprocal => {
                let size = scalar.value().to_f64().abs();
                matches!(scalar.dtype(), DType::Float32 | DType::Float64)
                    && size.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1
                    && (1e-30..1e30).contains(&size)
            }
            Self::HasIntegerReciprocal => {
                let limit = 1 << (8 * multiplier_bytes(scalar) - 1);
                matches!(scalar.value(), Value::Integer(divisor) if (1..limit).contains(&divisor))
            }
            Self::IsSmallExponent => {
                let size = scalar.value().to_f64().abs();
                (1.0..=MAX_SMALL_EXPONENT).contains(&size) && size.fract() == 0.0
            }
        }
    }
}

/// A scalar that the host computes from a constant, each time that a plan runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Derivation {
    /// A float's [exact reciprocal](Predicate::HasExactReciprocal), or 0 if it has none.
    Reciprocal,
    /// The parts of a constant's [integer reciprocal](Predicate::HasIntegerReciprocal).
    Multiplier,
    Shift,
}

impl Derivation {
    pub fn of(self, scalar: &Scalar) -> Scalar {
        let Value::Integer(divisor) = scalar.value() else {
            let is_exact = Predicate::HasExactReciprocal.holds_for(scalar);
            let reciprocal =
                Value::Float(if is_exact { scalar.value().to_f64().recip() } else { 0.0 });
            return reciprocal.to_scalar(scalar.dtype()).expect("a float converts to a float");
        };
        let bytes = multiplier_bytes(scalar);
        let Reciprocal { multiplier, shift } = Reciprocal::new(divisor as usize, bytes);
        let part = if self == Self::Shift { shift.into() } else { multiplier };
        if bytes == size_of::<u64>() { Scalar::new(part) } else { Scalar::new(part as u32) }
    }
}

/// Narrow integers are divided in 32 bits.
fn multiplier_bytes(divisor: &Scalar) -> usize {
    divisor.dtype().size().max(size_of::<u32>())
}

/// What the passes have learnt of a graph's constants, and the constants that they derived. Each
/// is known by its [`Constant::id`].
#[derive(Default)]
pub(crate) struct Constants {
    pub answers: Vec<(u64, Predicate, bool)>,
    /// Whether a pass looked at which constants are equal to each other.
    pub were_compared: bool,
    /// For each derived constant, the constant that it comes from, and how.
    pub derived: FxHashMap<u64, (u64, Derivation)>,
}

impl Constants {
    pub(super) fn ask(&mut self, constant: &Constant, predicate: Predicate) -> bool {
        debug_assert!(!self.derived.contains_key(&constant.id), "guards see only given values");
        let answer = predicate.holds_for(&constant.value);
        self.answers.push((constant.id, predicate, answer));
        answer
    }

    /// A node for a scalar that is derived from a constant.
    pub(super) fn derive(&mut self, constant: &Constant, how: Derivation) -> NodeRef {
        let node = graph::scalar(how.of(&constant.value));
        let NodeKind::Constant(derived) = node.kind else { unreachable!("a scalar is a constant") };
        self.derived.insert(derived.id, (constant.id, how));
        node
    }
}

/// For each scalar, the place of the first one with the same type and bits.
pub(crate) fn equality_pattern(scalars: &[Scalar]) -> impl Iterator<Item = usize> {
    let mut first_places = FxHashMap::with_capacity_and_hasher(scalars.len(), Default::default());
    scalars.iter().enumerate().map(move |(place, scalar)| {
        *first_places.entry((scalar.dtype().position(), scalar.bytes())).or_insert(place)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_wide_floats_that_are_moderate_powers_of_two_have_exact_reciprocals() {
        let has = |scalar| Predicate::HasExactReciprocal.holds_for(&scalar);
        assert!(has(Scalar::new(-0.25f32)) && has(Scalar::new(1024.0f64)));
        for number in [0.0, 3.0, f64::INFINITY, f64::NAN, f64::MIN_POSITIVE, 2f64.powi(127)] {
            assert!(!has(Scalar::new(number)), "{number}");
        }
        assert!(!has(Scalar::new(4i32)) && !has(Scalar::new(half::f16::from_f32(4.0))));
    }

    #[test]
    fn scalars_are_equal_only_with_the_same_type_and_bits() {
        let scalars = [Scalar::new(0.0f32), Scalar::new(-0.0f32), Scalar::new(0i32)];
        let repeated = [scalars, scalars].concat();
        assert_eq!(Vec::from_iter(equality_pattern(&repeated)), [0, 1, 2, 0, 1, 2]);
    }
}

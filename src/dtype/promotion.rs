//! NumPy 2's promotion: one rule on [`DType`]s, from which the type-level table is computed.

use super::{DType, Element, Kind, Number, Seal, with_numbers};

impl DType {
    /// NumPy's `can_cast(self, target, "safe")`.
    pub(crate) const fn casts_safely_to(self, target: DType) -> bool {
        let (from, to) = (self.real().size(), target.real().size());
        match (self.kind(), target.kind()) {
            (_, Kind::Opaque) => false,
            (Kind::Bool, _) => true,
            (Kind::Signed, Kind::Signed) | (Kind::Unsigned, Kind::Unsigned) => from <= to,
            (Kind::Unsigned, Kind::Signed) => from < to,
            // NumPy counts 64-bit integers as safe in f64, although they round.
            (Kind::Signed | Kind::Unsigned, Kind::Floating | Kind::Complex) => from < to || to == 8,
            (Kind::Floating, Kind::Floating) => from < to || self.position() == target.position(),
            (Kind::Floating | Kind::Complex, Kind::Complex) => from <= to,
            _ => false,
        }
    }

    /// Whether every value of this type converts safely to the target: NumPy's `can_cast`. As there, 64-bit
    /// integers count as safe in `f64`.
    ///
    /// ```
    /// use cupric::DType;
    ///
    /// assert!(DType::Int16.can_cast(DType::Float32) && !DType::Int32.can_cast(DType::Float32));
    /// assert_eq!(DType::Int32.result_type(DType::Float32), Some(DType::Float64));
    /// ```
    pub fn can_cast(self, target: DType) -> bool {
        self == target || self.is_number() && self.casts_safely_to(target)
    }

    /// The type to which arrays of the two are promoted, if there is one. It is
    /// [`Promote`](crate::traits::Promote), as a value.
    ///
    /// See [`can_cast`](Self::can_cast) for an example.
    #[doc(alias = "promote_types")]
    pub fn result_type(self, other: DType) -> Option<DType> {
        match self.is_number() && other.is_number() {
            true => Some(self.promote(other)),
            false => (self == other).then_some(self),
        }
    }

    /// The smallest type that both cast safely to.
    pub(crate) const fn promote(self, other: DType) -> DType {
        if self.is_number() && self.position() == other.position() {
            return self;
        }
        self.first_common_type(other, DType::Bool)
    }

    /// The smallest float or complex type that both cast safely to.
    const fn promote_to_inexact(self, other: DType) -> DType {
        self.first_common_type(other, DType::Float16)
    }

    const fn first_common_type(self, other: DType, smallest: DType) -> DType {
        let mut position = smallest.position();
        loop {
            let candidate = Self::NUMBERS[position];
            if self.casts_safely_to(candidate) && other.casts_safely_to(candidate) {
                return candidate;
            }
            position += 1;
        }
    }
}

/// Finds the Rust type at an index of [`DType::NUMBERS`].
pub trait Lookup<const POSITION: usize> {
    type Number: Number;
}

/// NumPy's promotion, in the type system: `<i32 as Promote<f32>>::Out` is `f64`.
#[diagnostic::on_unimplemented(
    message = "arrays of `{Self}` and `{Other}` cannot be combined here",
    note = "in generic code, convert one side with `.cast::<T>()`"
)]
pub trait Promote<Other: Element>: Element {
    /// The smallest type that holds both.
    type Out: Element;
    /// A type whose [`Number::Inexact`] is the smallest float type that holds both. For `i8` and
    /// `u8` that is `f16`, which does not hold their `Out`.
    #[doc(hidden)]
    type ForInexact: Element;
    #[doc(hidden)]
    const SEAL: Seal;
}

impl<T: Element> Promote<T> for T {
    type Out = T;
    type ForInexact = T;
    const SEAL: Seal = Seal;
}

/// Says that a result of this type can be written to an array of `T` with no loss. Only `T` itself
/// implements it; the trait exists for its error message.
#[diagnostic::on_unimplemented(
    message = "this gives `{Self}`, which an array of `{T}` cannot hold without loss",
    label = "writes never narrow",
    note = "convert the value with `.cast::<{T}>()`"
)]
pub trait Fits<T>: Element {
    #[doc(hidden)]
    const SEAL: Seal;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Fits<T> for T {
    const SEAL: Seal = Seal;
}

macro_rules! mixed_pairs {
    () => {};
    ($first:ty: $a:ident $(, $rest:ty: $b:ident)*) => {
        $(
            mixed_pairs!(@one $first: $a, $rest: $b);
            mixed_pairs!(@one $rest: $b, $first: $a);
        )*
        mixed_pairs!($($rest: $b),*);
    };
    (@one $left:ty: $a:ident, $right:ty: $b:ident) => {
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl Promote<$right> for $left {
            type Out = <() as Lookup<{ DType::$a.promote(DType::$b).position() }>>::Number;
            type ForInexact =
                <() as Lookup<{ DType::$a.promote_to_inexact(DType::$b).position() }>>::Number;
            const SEAL: Seal = Seal;
        }
    };
}
with_numbers!(mixed_pairs);

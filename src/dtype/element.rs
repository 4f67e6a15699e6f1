//! The Rust types that arrays hold, and the families that operations are defined on.

use std::fmt::{Debug, Display};

use half::{bf16, f16};
use num_complex::Complex;

use super::promotion::Lookup;
use super::{DType, Storable};

/// Keeps a public trait from being implemented outside the crate.
pub trait Sealed {}

/// A type that no other crate can name. A trait with a constant of this type is sealed, even
/// against records, which implement [`Sealed`].
pub struct Seal;

/// A type that an [`Array`](crate::Array) can hold.
#[diagnostic::on_unimplemented(
    message = "an array cannot hold `{Self}`",
    note = "element types are bool, i8 to i64, u8 to u64, f16, bf16, f32, f64, Complex<f32>, Complex<f64>, Str<N>, Bytes<N> and structs with `#[derive(Record)]`",
    note = "for a `usize`, write `as i64` or `as u64`; upload a list of numbers with `cp::asarray`"
)]
pub trait Element: Sealed + Storable {
    /// This type as a value.
    const DTYPE: DType;
}

/// `bool`, or one of the 14 numeric element types. Its associated types are NumPy's rules for results.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a numeric element type")]
pub trait Number: Element + Debug + PartialEq + Default + Display + bytemuck::NoUninit {
    /// The result of `sqrt`, `sin` and other such functions: the smallest float type that holds
    /// `Self`.
    type Inexact: Number;
    /// The result of `/`: `f64` for integers.
    type Quotient: Number;
    /// The result of `abs` and `real`: the type of a complex number's parts, or `Self`.
    type Real: Number;
    /// The result of `%`, `pow` and shifts: `i8` for `bool`, or `Self`.
    type Counted: Number;
    /// The result of `sum` and `prod`: `u64` for unsigned types, `i64` for other integers and `bool`.
    type Total: Number;
    /// The result of combining with a weak integer scalar, such as the literal `2`: `i64` for
    /// `bool`, or `Self`.
    type WithInteger: Number;
    /// The result of combining with a weak complex scalar.
    type WithComplex: NonBool
        + Number<
            Inexact = Self::WithComplex,
            Quotient = Self::WithComplex,
            Counted = Self::WithComplex,
            Total = Self::WithComplex,
            WithInteger = Self::WithComplex,
            WithComplex = Self::WithComplex,
            Real: Float,
        >;
    #[doc(hidden)]
    const SEAL: Seal;
}

/// A numeric type other than `bool`: one that can be negated and subtracted.
#[diagnostic::on_unimplemented(
    message = "this operation needs a number, and `{Self}` is not one",
    note = "for masks use `!`, `&`, `|` and `^`, or convert with `.cast::<i32>()`"
)]
pub trait NonBool: Number {}

/// A numeric type other than the complex ones.
#[diagnostic::on_unimplemented(
    message = "this operation needs a real type, and `{Self}` is not one",
    note = "for a `usize`, write `n as i64`; NumPy's `arange(n)` is `cupric::iota(n)`",
    note = "for a complex array, take `.real()`, `.imag()` or `.abs()`"
)]
pub trait RealNumber: Number {}

/// `bool` or an integer type: one that bitwise operations are defined on.
#[diagnostic::on_unimplemented(
    message = "bitwise operations need `bool` or an integer type, not `{Self}`",
    note = "compare to get a mask, as in `a.gt(0.0)`, or convert with `.cast::<i32>()`"
)]
pub trait Bits: RealNumber {}

/// An integer type: one that can index.
#[diagnostic::on_unimplemented(
    message = "indices must be integers, and `{Self}` is not an integer element type",
    note = "select by a mask with `extract`, and convert with `.cast::<i64>()` or `as i64`"
)]
pub trait Integer: Bits + NonBool {}

/// `bool`: the element type of an array that selects.
#[diagnostic::on_unimplemented(
    message = "a mask must be an array of `bool`, not of `{Self}`",
    note = "compare to get a mask, as in `a.gt(0.0)` or `a.not_equal(0)`; select by integers with `take` or `at`"
)]
pub trait Mask: Number {}

#[diagnostic::do_not_recommend]
impl Mask for bool {}

/// `f16`, `bf16`, `f32` or `f64`: the bound for code that is generic over precision.
///
/// Integer literals work in such code, and other constants enter through [`scalar`](crate::scalar).
/// Where the compiler cannot tell that a result is `T`, as for the size of a complex number, say so
/// with `.cast::<T>()`, which then costs nothing.
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// fn sigmoid<T: cp::Float>(x: &Array<T>) -> Expr<T> {
///     cp::scalar(1.0) / ((-x).exp() + 1)
/// }
/// assert_eq!(sigmoid(&cp::asarray(&[0.0f32])?).item()?, 0.5);
/// # Ok::<(), cp::Error>(())
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not f16, bf16, f32 or f64")]
pub trait Float:
    Number<
        Inexact = Self,
        Quotient = Self,
        Real = Self,
        Counted = Self,
        Total = Self,
        WithInteger = Self,
    > + NonBool
    + RealNumber
    + num_traits::Float
    + num_traits::NumAssignOps
{
}

/// Calls a macro with each numeric type and its [`DType`] variant.
macro_rules! with_numbers {
    ($callback:ident) => {
        $callback! {
            bool: Bool, i8: Int8, u8: UInt8, i16: Int16, u16: UInt16, i32: Int32, u32: UInt32,
            i64: Int64, u64: UInt64, half::f16: Float16, half::bf16: BFloat16, f32: Float32,
            f64: Float64, num_complex::Complex<f32>: Complex64,
            num_complex::Complex<f64>: Complex128
        }
    };
}
pub(crate) use with_numbers;

macro_rules! elements {
    ($($type:ty: $variant:ident),*) => {$(
        impl Sealed for $type {}
        impl Element for $type {
            const DTYPE: DType = DType::$variant;
        }
        impl Lookup<{ DType::$variant.position() }> for () {
            type Number = $type;
        }
    )*};
}
with_numbers!(elements);

macro_rules! numbers {
    ($($type:ty: $inexact:ty, $quotient:ty, $real:ty, $counted:ty, $total:ty,
        $with_integer:ty, $with_complex:ty [$($family:ident)*];)*) => {$(
        impl Number for $type {
            type Inexact = $inexact;
            type Quotient = $quotient;
            type Real = $real;
            type Counted = $counted;
            type Total = $total;
            type WithInteger = $with_integer;
            type WithComplex = $with_complex;
            const SEAL: Seal = Seal;
        }
        $(impl $family for $type {})*
    )*};
}

type C32 = Complex<f32>;
type C64 = Complex<f64>;

numbers! {
    // Columns: Inexact, Quotient, Real, Counted, Total, WithInteger, WithComplex, [traits].
    bool: f16,  f64,  bool, i8,   i64,  i64,  C64 [RealNumber Bits];
    i8:   f16,  f64,  i8,   i8,   i64,  i8,   C64 [RealNumber NonBool Bits Integer];
    u8:   f16,  f64,  u8,   u8,   u64,  u8,   C64 [RealNumber NonBool Bits Integer];
    i16:  f32,  f64,  i16,  i16,  i64,  i16,  C64 [RealNumber NonBool Bits Integer];
    u16:  f32,  f64,  u16,  u16,  u64,  u16,  C64 [RealNumber NonBool Bits Integer];
    i32:  f64,  f64,  i32,  i32,  i64,  i32,  C64 [RealNumber NonBool Bits Integer];
    u32:  f64,  f64,  u32,  u32,  u64,  u32,  C64 [RealNumber NonBool Bits Integer];
    i64:  f64,  f64,  i64,  i64,  i64,  i64,  C64 [RealNumber NonBool Bits Integer];
    u64:  f64,  f64,  u64,  u64,  u64,  u64,  C64 [RealNumber NonBool Bits Integer];
    f16:  f16,  f16,  f16,  f16,  f16,  f16,  C32 [RealNumber NonBool Float];
    bf16: bf16, bf16, bf16, bf16, bf16, bf16, C32 [RealNumber NonBool Float];
    f32:  f32,  f32,  f32,  f32,  f32,  f32,  C32 [RealNumber NonBool Float];
    f64:  f64,  f64,  f64,  f64,  f64,  f64,  C64 [RealNumber NonBool Float];
    C32:  C32,  C32,  f32,  C32,  C32,  C32,  C32 [NonBool];
    C64:  C64,  C64,  f64,  C64,  C64,  C64,  C64 [NonBool];
}

//! The traits for what operations accept, and the result type of each mixture of operands.
//!
//! A weak scalar, in NumPy's term, is a number that takes on the element type of the array beside
//! it. Every Rust number that is an operand is one.

use half::{bf16, f16};
use num_complex::Complex;

use super::{Array, Expr};
use crate::dtype::{
    Bits, Element, Float, Number, Promote, Scalar, Seal, Value, number_bytes, with_numbers,
};
use crate::error::Result;
use crate::graph::{self, Term};

/// An operand with its Rust type erased, or the error that it holds. No other crate can name this
/// type, which seals the traits below.
pub struct Erased(pub(crate) Result<Term>);

/// Anything that can become an expression: an [`Array`], an [`Expr`], a reference to either, or a
/// scalar, which counts as having no axes.
///
/// ```
/// use cupric::{self as cp, IntoExpr, prelude::*};
///
/// fn relu(x: impl IntoExpr<Element = f32>) -> Expr<f32> {
///     x.into_expr().maximum(0.0)
/// }
/// let a = cp::asarray(&[-1.0f32, 2.0])?;
/// assert_eq!((relu(&a) + relu(-&a)).to_vec()?, [1.0, 2.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array, an expression or a scalar",
    note = "if it is a `usize`, write `cupric::scalar(n)`; if that is a histogram's number of bins, use `histogram_with`",
    note = "if it is a `Result`, add `?`; if a `&mut Array`, write `&*a`; if host data, upload it with `cupric::asarray`"
)]
pub trait IntoExpr: Sized {
    /// The type of its elements.
    type Element: Element;

    /// Converts it to an expression with the same values, shape and element type.
    ///
    /// It evaluates nothing, and does not wait for the device.
    ///
    /// See [`IntoExpr`] for an example.
    fn into_expr(self) -> Expr<Self::Element> {
        let term = self.erase().0;
        Expr::new(term.and_then(|term| term.into_node(Self::Element::DTYPE)))
    }

    #[doc(hidden)]
    fn erase(self) -> Erased;
}

/// The second operand of an operation on an array of `T`: any array or expression, or a scalar of a
/// type in this table.
///
/// | `T` | Scalars |
/// |---|---|
/// | an integer type | `T`, and `f64`, which makes the result `f64` |
/// | `f32`, `f64` | `T` and `i32` |
/// | `f16`, `bf16` | `T`, `i32` and `f32` |
/// | `Complex<R>` | `T`, `i32` and `R` |
/// | `bool` | `bool`, `i64` and `f64` |
/// | a string or a record | `T` |
///
/// Each row has one integer type and one float type at most, so that Rust can infer the type of a
/// literal. Wrap any other scalar in [`scalar`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used with an array of `{T}`",
    note = "if it is a number, wrap it as `cupric::scalar(x)`",
    note = "if it is a `Result`, add `?`; if a `&mut Array`, write `&*a`; if host data, upload it with `cupric::asarray`"
)]
pub trait Operand<T: Element>: IntoExpr {
    /// The type that both are promoted to.
    type Out: Element;
    /// The promoted type for functions that compute in a float type, such as `hypot`.
    #[doc(hidden)]
    type ForInexact: Element;
    #[doc(hidden)]
    const SEAL: Seal;
}

/// The two operands of a free function such as [`add`](crate::add): an array or expression and its
/// [`Operand`] in either order, or two scalars of one type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used with `{B}`",
    note = "if one is a number, wrap it as `cupric::scalar(x)`"
)]
pub trait Operands<B: IntoExpr>: IntoExpr {
    /// The type that both are promoted to.
    type Out: Element;
    /// The promoted type for functions that compute in a float type, such as `hypot`.
    #[doc(hidden)]
    type ForInexact: Element;
    #[doc(hidden)]
    const SEAL: Seal;
}

/// An [`IntoExpr`] that is not a scalar.
pub trait ArrayLike: IntoExpr {}

/// Makes each of these types an operand, given how to take its node.
macro_rules! arrays {
    ($($type:ty => |$this:ident| $node:expr;)*) => {$(
        impl<U: Element> ArrayLike for $type {}

        impl<U: Element> IntoExpr for $type {
            type Element = U;

            fn erase(self) -> Erased {
                let $this = self;
                Erased($node.map(Term::Node))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Promote<U>, U: Element> Operand<T> for $type {
            type Out = T::Out;
            type ForInexact = T::ForInexact;
            const SEAL: Seal = Seal;
        }
    )*};
}

arrays! {
    Array<U> => |array| Ok(array.node);
    &Array<U> => |array| Ok(array.node.clone());
    Expr<U> => |expr| expr.node;
    &Expr<U> => |expr| expr.node.clone();
}

#[diagnostic::do_not_recommend]
impl<T: Element> IntoExpr for T {
    type Element = T;

    fn erase(self) -> Erased {
        Erased(match T::DTYPE.is_number() {
            true => Ok(Term::Weak(Scalar::from_bytes(T::DTYPE, number_bytes(&self)).value())),
            // A string or a record may be too large for a kernel's argument, so it is uploaded.
            false => graph::host_values(vec![self], &[]).map(Term::Node),
        })
    }
}

/// Each row reads `[generics] scalar type, element type of the array => promoted type`.
macro_rules! scalars {
    ($([$($generics:tt)*] $scalar:ty, $element:ty => $result:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Operand<$element> for $scalar {
            type Out = $result;
            type ForInexact = $result;
            const SEAL: Seal = Seal;
        }
    )*};
}

scalars! {
    [T: Element] T, T => T;
    [T: Bits] f64, T => f64;
    [] i64, bool => i64;
    [T: Float] i32, T => T;
    [] f32, f16 => f16;
    [] f32, bf16 => bf16;
    [] i32, Complex<f32> => Complex<f32>;
    [] f32, Complex<f32> => Complex<f32>;
    [] i32, Complex<f64> => Complex<f64>;
    [] f64, Complex<f64> => Complex<f64>;
    [S: WeakNumber, T: Number] WeakScalar<S>, T => S::With<T>;
}

impl<A: ArrayLike, B: Operand<A::Element>> Operands<B> for A {
    type Out = B::Out;
    type ForInexact = B::ForInexact;
    const SEAL: Seal = Seal;
}

/// Lets a scalar be the first operand, before an array or a scalar of its own type.
macro_rules! scalar_then_operand {
    ($($type:ty: $variant:ident),*) => {$(
        scalar_then_operand!(@beside [] $type);
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl Operands<$type> for $type {
            type Out = $type;
            type ForInexact = $type;
            const SEAL: Seal = Seal;
        }
    )*};
    (@beside [$($generics:tt)*] $type:ty) => {
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<B: ArrayLike, $($generics)*> Operands<B> for $type
        where
            $type: Operand<B::Element>,
        {
            type Out = <$type as Operand<B::Element>>::Out;
            type ForInexact = <$type as Operand<B::Element>>::ForInexact;
            const SEAL: Seal = Seal;
        }
    };
}
with_numbers!(scalar_then_operand);
scalar_then_operand!(@beside [S: WeakNumber] WeakScalar<S>);

#[doc(hidden)]
#[diagnostic::do_not_recommend]
impl<S: WeakNumber> Operands<WeakScalar<S>> for WeakScalar<S> {
    type Out = S::Alone;
    type ForInexact = S::Alone;
    const SEAL: Seal = Seal;
}

/// A weak scalar, in NumPy's term: a number that takes on the element type of the array beside it.
/// [`scalar`] makes one.
#[derive(Clone, Copy, Debug)]
pub struct WeakScalar<S>(S);

/// Wraps a number of any type as a weak scalar, which acts as a Python number does in NumPy.
///
/// It takes on the element type of the array beside it, and widens the result only from `bool` to a
/// number, from integer to float, or from real to complex. An integer that the array's type cannot
/// hold is an error in the operation that uses it, except in comparisons and `/`.
///
/// ```
/// use cupric as cp;
///
/// let a = cp::asarray(&[1.0f32, 2.0])?;
/// let (count, dt): (usize, f64) = (a.len(), 0.5);
/// let b: cp::Expr<f32> = &a * cp::scalar(dt) / cp::scalar(count);
/// assert_eq!(b.to_vec()?, [0.25, 0.5]);
/// # Ok::<(), cp::Error>(())
/// ```
pub fn scalar<S: WeakNumber>(value: S) -> WeakScalar<S> {
    WeakScalar(value)
}

/// A type that [`scalar`] takes: any numeric element type, `bool`, `usize` or `isize`.
pub trait WeakNumber: Copy {
    /// The element type that results from mixing this number with an array of `T`.
    type With<T: Number>: Number;
    /// The element type that it takes when no array is beside it.
    #[doc(hidden)]
    type Alone: Number;
    #[doc(hidden)]
    fn weaken(self) -> Erased;
}

/// Each row reads `type as its Alone type, ... => its With type, |number| its value`.
macro_rules! weak_numbers {
    ($($($type:ty as $alone:ty),* => $with:ty, |$number:ident| $value:expr;)*) => {$($(
        impl WeakNumber for $type {
            type With<T: Number> = $with;
            type Alone = $alone;

            fn weaken(self) -> Erased {
                let $number = self;
                Erased(Ok(Term::Weak($value)))
            }
        }
    )*)*};
}

weak_numbers! {
    bool as bool => T, |number| Value::Bool(number);
    i8 as i64, i16 as i64, i32 as i64, i64 as i64, isize as i64, u8 as i64, u16 as i64, u32 as i64,
    u64 as u64, usize as i64 => T::WithInteger, |number| Value::Integer(number as i128);
    Complex<f32> as Complex<f64>, Complex<f64> as Complex<f64>
        => T::WithComplex, |number| Scalar::new(number).value();
}

/// An integer of any type. `ix!` needs one type for them all, to know a result's type before a literal's.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct WeakInteger(pub(crate) i128);

#[doc(hidden)]
impl WeakNumber for WeakInteger {
    type With<T: Number> = T::WithInteger;
    type Alone = i64;

    fn weaken(self) -> Erased {
        Erased(Ok(Term::Weak(Value::Integer(self.0))))
    }
}

impl<F: Float> WeakNumber for F {
    type With<T: Number> = T::Quotient;
    type Alone = f64;

    fn weaken(self) -> Erased {
        self.erase()
    }
}

impl<S: WeakNumber> IntoExpr for WeakScalar<S> {
    type Element = S::Alone;

    fn erase(self) -> Erased {
        self.0.weaken()
    }
}

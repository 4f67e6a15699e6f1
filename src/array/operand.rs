//! What operations accept, and the type that each mixture gives.

use half::{bf16, f16};
use num_complex::Complex;

use super::{Array, Expr};
use crate::dtype::{
    Bits, Element, Float, Number, Promote, Scalar, Seal, Value, number_bytes, with_numbers,
};
use crate::error::Result;
use crate::exec;
use crate::graph::Term;

/// An operand without its Rust type. No other crate can name it, which seals the traits below.
pub struct Erased(pub(crate) Result<Term>);

/// An [`Array`], an [`Expr`], a reference to either, or a scalar, which counts as having no axes.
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
    note = "if it is a `Result`, add `?`; if a `&mut Array`, write `&*a`; if host data, upload it with `cupric::asarray`"
)]
pub trait IntoExpr: Sized {
    /// The type of its elements.
    type Element: Element;

    /// The same values, as an expression.
    fn into_expr(self) -> Expr<Self::Element> {
        let term = self.erase().0;
        Expr::new(term.and_then(|term| term.into_node(Self::Element::DTYPE)))
    }

    #[doc(hidden)]
    fn erase(self) -> Erased;
}

/// What can stand beside an array of `T`: any array or expression, and some scalars.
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
/// So a literal always has just one type to become. Any other scalar goes through [`scalar`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used with an array of `{T}`",
    note = "if it is a number, wrap it as `cupric::scalar(x)`",
    note = "if it is a `Result`, add `?`; if a `&mut Array`, write `&*a`; if host data, upload it with `cupric::asarray`"
)]
pub trait Operand<T: Element>: IntoExpr {
    /// The type that both are promoted to.
    type Out: Element;
    /// The same, for functions that compute in a float type.
    #[doc(hidden)]
    type ForInexact: Element;
    #[doc(hidden)]
    const SEAL: Seal;
}

/// Two things that a free function can take together: an array or expression and its [`Operand`]
/// in either order, or two scalars of one type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used with `{B}`",
    note = "if one is a number, wrap it as `cupric::scalar(x)`"
)]
pub trait Operands<B: IntoExpr>: IntoExpr {
    /// The type that both are promoted to.
    type Out: Element;
    /// The same, for functions that compute in a float type.
    #[doc(hidden)]
    type ForInexact: Element;
    #[doc(hidden)]
    const SEAL: Seal;
}

/// An [`IntoExpr`] that is not a scalar.
pub trait ArrayLike: IntoExpr {}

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
            // A string or a record may be too large for a launch to carry.
            false => exec::host_values(vec![self], &[]).map(Term::Node),
        })
    }
}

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

macro_rules! scalar_first {
    ($($type:ty: $variant:ident),*) => {$(
        scalar_first!(@beside [] $type);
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
with_numbers!(scalar_first);
scalar_first!(@beside [S: WeakNumber] WeakScalar<S>);

#[doc(hidden)]
#[diagnostic::do_not_recommend]
impl<S: WeakNumber> Operands<WeakScalar<S>> for WeakScalar<S> {
    type Out = S::Alone;
    type ForInexact = S::Alone;
    const SEAL: Seal = Seal;
}

/// A scalar that takes on the type of the array beside it. See [`scalar`].
#[derive(Clone, Copy, Debug)]
pub struct WeakScalar<S>(S);

/// Lets a number of any type be an operand, as a Python number is in NumPy: it widens the result
/// only from integer to float or from real to complex. An integer that the array's type cannot
/// hold is an error, except in comparisons and `/`.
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

/// A type that [`scalar`] takes: any element type, `usize` or `isize`.
pub trait WeakNumber: Copy {
    /// The result of mixing it with an array of `T`.
    type With<T: Number>: Number;
    /// Its type where no array decides.
    #[doc(hidden)]
    type Alone: Number;
    #[doc(hidden)]
    fn weaken(self) -> Erased;
}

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

//! The bound for code that is generic over precision, and over real or complex elements.
//!
//! A function gets only a trait's supertraits for free, and those can only be about `Self`. So a fact about
//! another type, such as `Complex<Self::Real>`, is stated as a bound on an associated type that equals it.

use num_complex::Complex;

use crate::array::Operand;
use crate::dtype::{Float, NonBool, Number, Promote};

/// `f32`, `f64`, `Complex<f32>` or `Complex<f64>`: the bound for numerical code that serves all four.
///
/// Arithmetic, sums, transforms and solvers then keep their types with no casts. `T::Real` is the type of a
/// magnitude, and `Complex<T::Real>` that of a spectrum, and both mix with `T`. Add [`Float`] for code that
/// takes only `f32` and `f64`. [The manual](crate::manual::generic) has more.
///
/// ```
/// use cupric::{self as cp, FloatOrComplex, prelude::*};
///
/// fn normalised<T: FloatOrComplex>(x: &Array<T>) -> Expr<T> {
///     x / x.abs().square().sum(..).sqrt()
/// }
/// assert_eq!(normalised(&cp::asarray(&[3.0f32, 4.0])?).to_vec()?, [0.6, 0.8]);
/// assert_eq!(normalised(&cp::asarray(&[Complex::new(0.0, 2.0)])?).item()?, Complex::I);
/// # Ok::<(), cp::Error>(())
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not f32, f64, Complex<f32> or Complex<f64>")]
pub trait FloatOrComplex:
    Closed
    + Number<
        Real: Closed + Float + Number<WithComplex = ComplexOf<Self>>,
        WithComplex = ComplexOf<Self>,
    > + Knows<
        ComplexOf<Self>,
        Same: Closed + Number<Real = RealOf<Self>, WithComplex = ComplexOf<Self>>,
    > + Gives<RealOf<Self>, Self>
    + Gives<ComplexOf<Self>, ComplexOf<Self>>
    + Knows<RealOf<Self>, Same: Gives<Self, Self> + Gives<ComplexOf<Self>, ComplexOf<Self>>>
    + Knows<
        ComplexOf<Self>,
        Same: Gives<Self, ComplexOf<Self>> + Gives<RealOf<Self>, ComplexOf<Self>>,
    >
{
}

// One impl for all four lets generic code pass its `T::Real` and its `Complex<T::Real>` on to other such code.
#[diagnostic::do_not_recommend]
impl<T> FloatOrComplex for T where
    Self: Closed
        + Number<
            Real: Closed + Float + Number<WithComplex = ComplexOf<Self>>,
            WithComplex = ComplexOf<Self>,
        > + Knows<
            ComplexOf<Self>,
            Same: Closed + Number<Real = RealOf<Self>, WithComplex = ComplexOf<Self>>,
        > + Gives<RealOf<Self>, Self>
        + Gives<ComplexOf<Self>, ComplexOf<Self>>
        + Knows<RealOf<Self>, Same: Gives<Self, Self> + Gives<ComplexOf<Self>, ComplexOf<Self>>>
        + Knows<
            ComplexOf<Self>,
            Same: Gives<Self, ComplexOf<Self>> + Gives<RealOf<Self>, ComplexOf<Self>>,
        >
{
}

type RealOf<T> = <T as Number>::Real;
type ComplexOf<T> = Complex<RealOf<T>>;

/// Makes bounds on `Same` facts about `T`.
pub trait Knows<T>: Names<T, Same = T> {}
impl<S, T> Knows<T> for S {}

pub trait Names<T> {
    type Same;
}

impl<S, T> Names<T> for S {
    type Same = T;
}

/// Arrays of `Self` and of `Other` promote to `Out`.
pub trait Gives<Other: Number, Out>: Promote<Other, Out = Out, ForInexact = Out> {}
impl<T: Promote<Other, Out = Out, ForInexact = Out>, Other: Number, Out> Gives<Other, Out> for T {}

/// A type that its own arithmetic keeps, and that an integer literal takes on.
pub trait Closed:
    NonBool
    + Number<Inexact = Self, Quotient = Self, Counted = Self, Total = Self, WithInteger = Self>
    + Knows<i32, Same: Operand<Self, Out = Self, ForInexact = Self>>
    + num_traits::NumAssign
    + std::ops::Neg<Output = Self>
    + Factorable
{
}

impl Closed for f32 {}
impl Closed for f64 {}
impl Closed for Complex<f32> {}
impl Closed for Complex<f64> {}

#[cfg(feature = "linalg")]
use super::linalg::Solvable as Factorable;
#[cfg(not(feature = "linalg"))]
use Sized as Factorable;

//! What a solver can take as its matrix.

use std::fmt;

use cupric::ext::CallSite;
use cupric::{Array, Device, Expr, FloatOrComplex, IntoExpr, Result};

use crate::scipy_style::{fail, tuple};
use crate::sparse::{Factor, Format, Matrix, products};

/// A linear map: a sparse [`Matrix`], a dense matrix, a [`Factor`], a [`LinearOperator`], or a closure from
/// `&Array<T>` to anything that is [`Applied`].
///
/// A closure gets arrays of the shape of `b`, which may have any number of axes, and must keep that shape. A
/// solver may call it a few more times than it counts steps. See [`Options`](super::Options) for an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a linear operator on `{T}`",
    note = "pass a sparse or dense matrix with the elements of `b`, or a closure such as `|v: &Array<f64>| &d * v`"
)]
pub trait Operator<T: FloatOrComplex>: sealed::Sealed<T> {}

/// What an operator's closure may return: an array, an expression, or a `Result` with either.
#[diagnostic::on_unimplemented(message = "an operator on `{T}` cannot return `{Self}`")]
pub trait Applied<T: FloatOrComplex>: sealed::Returned<T> {}

mod sealed {
    use super::{Expr, FloatOrComplex, LinearOperator, Result};

    pub trait Sealed<T: FloatOrComplex> {
        fn into_operator<'a>(self) -> Result<LinearOperator<'a, T>>
        where
            Self: 'a;
    }

    pub trait Returned<T: FloatOrComplex> {
        fn expr(self) -> Result<Expr<T>>;
    }
}

type Map<'a, T> = Box<dyn FnMut(&Array<T>) -> Result<Expr<T>> + 'a>;

/// A matrix that is known only by its products with vectors. A bare closure is enough for most solvers. This also
/// has the shape that [`eigsh`](super::eigsh) needs, and the adjoint that [`lsqr`](super::lsqr) and
/// [`svds`](super::svds) need.
///
/// ```
/// use cupric::sparse::{self, LinearOperator};
/// use cupric::{self as cp, prelude::*};
///
/// // The constant that best fits three values.
/// let repeat = LinearOperator::new([3, 1], |x: &Array<f64>| x.tile([3])).adjoint(|y| y.sum(Keep(0)));
/// let fit = sparse::lsqr(repeat, cp::asarray(&[1.0, 2.0, 6.0])?)?;
/// assert!((fit.item()? - 3.0).abs() < 1e-12);
/// # Ok::<(), cp::Error>(())
/// ```
#[must_use]
pub struct LinearOperator<'a, T: FloatOrComplex> {
    /// A bare closure has none until it meets `b`.
    pub(super) shape: Option<[usize; 2]>,
    /// That of its matrix, if it has one.
    pub(super) device: Option<Device>,
    forward: Map<'a, T>,
    adjoint: Option<Map<'a, T>>,
}

impl<'a, T: FloatOrComplex> LinearOperator<'a, T> {
    /// The operator whose product with a vector of `shape[1]` elements is `matvec` of it, which has `shape[0]`.
    /// Nothing runs or waits. See [`LinearOperator`] for an example.
    pub fn new<R: Applied<T>>(
        shape: [usize; 2],
        mut matvec: impl FnMut(&Array<T>) -> R + 'a,
    ) -> Self {
        Self {
            shape: Some(shape),
            device: None,
            forward: Box::new(move |x| matvec(x).expr()),
            adjoint: None,
        }
    }

    /// Sets the product with the conjugate transpose, which is SciPy's `rmatvec`. Nothing runs or waits.
    /// See [`LinearOperator`] for an example.
    pub fn adjoint<R: Applied<T>>(self, mut rmatvec: impl FnMut(&Array<T>) -> R + 'a) -> Self {
        Self { adjoint: Some(Box::new(move |y| rmatvec(y).expr())), ..self }
    }

    fn on(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Makes it a square operator on flattened arrays of `shape`. `role` is its name in messages.
    pub(super) fn square_on(self, shape: &[usize], role: &str) -> Result<Self> {
        let len = shape.iter().product();
        match (self.shape, shape) {
            (Some(own @ [height, width]), _) if height != width => {
                fail!(Shape, "{role} must be square, and has shape {}", tuple(&own))
            }
            (Some([height, _]), &[rows, 1]) if rows == height => Ok(self),
            (Some(own), _) if shape != [own[0]] => {
                fail!(
                    Shape,
                    "{role} has shape {}, so `b` must have shape ({},), not {}",
                    tuple(&own),
                    own[0],
                    tuple(shape)
                )
            }
            (_, [_]) => Ok(Self { shape: Some([len; 2]), ..self }),
            _ => {
                let (shape, mut forward) = (shape.to_vec(), self.forward);
                Ok(Self::new([len; 2], move |x| {
                    Ok(with_shape(forward(&x.reshape(&shape).eval()?)?, &shape)?.ravel())
                }))
            }
        }
    }

    /// The shape of an operator that must have an adjoint.
    pub(super) fn shape_with_adjoint(&self) -> Result<[usize; 2]> {
        match self.shape.filter(|_| self.adjoint.is_some()) {
            Some(shape) => Ok(shape),
            None => fail!(
                Value,
                "the operator has no adjoint; pass `LinearOperator::new(shape, f).adjoint(g)`"
            ),
        }
    }

    /// The operator has a shape, and `x` fits it.
    pub(super) fn apply(&mut self, x: &Array<T>) -> Result<Expr<T>> {
        with_shape((self.forward)(x)?, &self.shape.expect("it has a shape")[..1])
    }

    /// The operator has an adjoint, and `y` fits it.
    pub(super) fn apply_adjoint(&mut self, y: &Array<T>) -> Result<Expr<T>> {
        let adjoint = self.adjoint.as_mut().expect("it has an adjoint");
        with_shape(adjoint(y)?, &self.shape.expect("it has a shape")[1..])
    }
}

fn with_shape<T: FloatOrComplex>(result: Expr<T>, shape: &[usize]) -> Result<Expr<T>> {
    if result.shape()? != shape {
        fail!(
            Shape,
            "an operator returned shape {}, and should return {}",
            tuple(result.shape()?),
            tuple(shape)
        );
    }
    Ok(result)
}

impl<T: FloatOrComplex> fmt::Debug for LinearOperator<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("LinearOperator");
        shown
            .field("shape", &self.shape)
            .field("has_adjoint", &self.adjoint.is_some())
            .finish_non_exhaustive()
    }
}

fn of_sparse<'a, T: FloatOrComplex>(a: &Matrix<T, impl Format>) -> LinearOperator<'a, T> {
    let (call, matrix, transpose) = (CallSite::here("matmul"), a.clone(), a.t());
    LinearOperator::new(a.shape(), move |x| {
        products::dense(call, matrix.kept_along(0)?, x.into_expr())
    })
    .adjoint(move |y| Ok(products::dense(call, transpose.kept_along(0)?, y.conj())?.conj()))
    .on(a.device())
}

fn of_dense<'a, T: FloatOrComplex>(a: Array<T>) -> Result<LinearOperator<'a, T>> {
    let &[height, width] = a.shape() else {
        fail!(Shape, "a matrix has two axes, and the array has shape {}", tuple(a.shape()));
    };
    let (device, same) = (a.device(), a.clone());
    let operator = LinearOperator::new([height, width], move |x| a.matmul(x));
    Ok(operator.adjoint(move |y| y.conj().matmul(&same).conj()).on(device))
}

fn of_factor<'a, T: FloatOrComplex>(factor: Factor<T>) -> LinearOperator<'a, T> {
    let device = factor.device;
    LinearOperator::new([factor.side; 2], move |b| factor.apply(b)).on(device)
}

macro_rules! operators {
    ($([$($generics:tt)*] $type:ty, |$this:ident| $operator:expr;)*) => {$(
        impl<T: FloatOrComplex, $($generics)*> Operator<T> for $type {}
        impl<T: FloatOrComplex, $($generics)*> sealed::Sealed<T> for $type {
            fn into_operator<'a>(self) -> Result<LinearOperator<'a, T>>
            where
                Self: 'a,
            {
                let $this = self;
                $operator
            }
        }
    )*};
}

operators! {
    [F: Format] Matrix<T, F>, |a| Ok(of_sparse(&a));
    [F: Format] &Matrix<T, F>, |a| Ok(of_sparse(a));
    [] Array<T>, |a| of_dense(a);
    [] &Array<T>, |a| of_dense(a.clone());
    [] Expr<T>, |a| of_dense(a.eval()?);
    [] &Expr<T>, |a| of_dense(a.eval()?);
    [] Factor<T>, |factor| Ok(of_factor(factor));
    [] &Factor<T>, |factor| Ok(of_factor(factor.clone()));
    [] LinearOperator<'_, T>, |operator| Ok(operator);
    [R: Applied<T>, F: FnMut(&Array<T>) -> R] F, |closure| {
        let mut closure = closure;
        Ok(LinearOperator { shape: None, device: None, forward: Box::new(move |x| closure(x).expr()), adjoint: None })
    };
}

macro_rules! applied {
    ($($type:ty, |$this:ident| $expr:expr;)*) => {$(
        impl<T: FloatOrComplex> Applied<T> for $type {}
        impl<T: FloatOrComplex> sealed::Returned<T> for $type {
            fn expr(self) -> Result<Expr<T>> {
                let $this = self;
                $expr
            }
        }
    )*};
}

applied! {
    Expr<T>, |x| Ok(x);
    Array<T>, |x| Ok(x.into_expr());
    Result<Expr<T>>, |x| x;
    Result<Array<T>>, |x| x.map(IntoExpr::into_expr);
}

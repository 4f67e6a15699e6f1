//! Sums, products, scaling and maps.

use std::ops::{Add, Div, Mul, Neg, Sub};

use cupric::traits::Promote;
use cupric::{self as cp, Array, Complex, Expr, FloatOrComplex, IntoExpr, Number, Operand, Result};

use super::{Format, Matrix, oriented};
use crate::scipy_style::{fail, tuple};
use crate::sparse::products;
use crate::sparse::union::{Operation, union};

/// What a sparse matrix with elements `T` and the format `F` can be multiplied by: an array, an expression, or
/// another sparse matrix.
#[diagnostic::on_unimplemented(
    message = "a sparse matrix cannot be multiplied by `{Self}`",
    note = "pass an array, an expression or a sparse matrix; `cupric::asarray` copies host data to the device"
)]
pub trait Multiplier<T: FloatOrComplex, F: Format>: sealed::Sealed<T> + Sized {
    /// The type that the two element types promote to.
    type Out: Number;
    /// The matrix product: an [`Expr`] for a dense operand, and a `Result` with a matrix for a sparse one.
    type Product;

    #[doc(hidden)]
    #[track_caller]
    fn matmul_after(self, left: &Matrix<T, F>) -> Self::Product;

    #[doc(hidden)]
    #[track_caller]
    fn multiply_after(self, left: &Matrix<T, F>) -> Result<Matrix<Self::Out, F>>;
}

mod sealed {
    pub trait Sealed<T> {}
}

impl<T: FloatOrComplex, X: Operand<T>> sealed::Sealed<T> for X {}
impl<T: FloatOrComplex, F: Format, X> Multiplier<T, F> for X
where
    X: Operand<T, Out: FloatOrComplex, Element: Number>,
{
    type Out = X::Out;
    type Product = Expr<X::Out>;

    fn matmul_after(self, left: &Matrix<T, F>) -> Self::Product {
        left.build("matmul", |call| {
            products::dense(call, left.kept_along(0)?, self.into_expr().cast())
        })
    }

    fn multiply_after(self, left: &Matrix<T, F>) -> Result<Matrix<X::Out, F>> {
        left.derive("multiply", |own| {
            let (dense, shape) = (self.into_expr().cast::<X::Out>(), left.shape());
            let sides = match *dense.shape()? {
                [] => [1, 1],
                [width] => [1, width],
                [height, width] => [height, width],
                _ => [usize::MAX; 2],
            };
            if (0..2).any(|axis| sides[axis] != 1 && sides[axis] != shape[axis]) {
                fail!(
                    Shape,
                    "shape {} does not broadcast to the matrix's, {}",
                    tuple(dense.shape()?),
                    tuple(&shape)
                );
            }
            let coordinates = oriented(F::MAJOR, [own.pattern.rows(), own.pattern.columns()]);
            let [rows, columns] = [0, 1].map(|axis| {
                if sides[axis] == 1 { cp::zeros([]) } else { coordinates[axis].clone() }
            });
            own.with_values(own.values.cast::<X::Out>() * dense.reshape(sides).at((rows, columns)))
        })
    }
}

macro_rules! sparse_multipliers {
    ($($type:ty),*) => {$(
        impl<T, U: Number, G: Format> sealed::Sealed<T> for $type {}
        impl<T, U: FloatOrComplex, F: Format, G: Format> Multiplier<T, F> for $type
        where
            T: FloatOrComplex + Promote<U, Out: FloatOrComplex>,
        {
            type Out = <T as Promote<U>>::Out;
            type Product = Result<Matrix<Self::Out, F>>;

            fn matmul_after(self, left: &Matrix<T, F>) -> Self::Product {
                left.derive("matmul", |own| {
                    products::check_shapes(&left.shape(), &self.shape())?;
                    // Compressed by columns, the product is that of the transposes, in the other order.
                    let [a, b] = oriented(F::MAJOR, [own.cast()?, self.along(F::MAJOR)?.cast()?]);
                    products::sparse(&a, &b)
                })
            }

            fn multiply_after(self, left: &Matrix<T, F>) -> Result<Matrix<Self::Out, F>> {
                left.combine("multiply", Operation::Multiply, &self)
            }
        }
    )*};
}
sparse_multipliers!(Matrix<U, G>, &Matrix<U, G>);

impl<T: FloatOrComplex, F: Format> Matrix<T, F> {
    /// The matrix product, which is SciPy's `a @ x`.
    ///
    /// With a dense vector or matrix it is an [`Expr`], which has the same bits in every run, and does not wait.
    /// But the first product of a [`Csc`](super::Csc) or a [`Coo`](super::Coo) waits to compress it by rows. That
    /// copy is kept, and shared with its clones and transposes.
    ///
    /// With a sparse matrix it is a `Result` with a matrix that stores no zeros, and it waits.
    ///
    /// ```
    /// use cupric::{self as cp, sparse};
    ///
    /// let a = sparse::diags([1.0, 2.0], [0, 1], [2, 2])?;
    /// let x = cp::asarray(&[10.0, 100.0])?;
    /// assert_eq!((a.matmul(&x) + 1.0).to_vec()?, [211.0, 101.0]);
    /// assert_eq!(a.t().matmul(&x).to_vec()?, [10.0, 120.0]); // x @ a
    /// assert_eq!(a.matmul(&a)?.data().to_vec()?, [1.0, 4.0, 1.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// A `Shape` error if `x` does not have one or two axes, with a row for each column of the matrix.
    #[track_caller]
    pub fn matmul<X: Multiplier<T, F>>(&self, x: X) -> X::Product {
        x.matmul_after(self)
    }

    /// The elementwise product with a sparse matrix of the same shape, or with a dense array that broadcasts to
    /// it. A column thus scales the rows, and a vector the columns. It waits, unless `x` is dense and the matrix
    /// is compressed.
    ///
    /// ```
    /// use cupric::{self as cp, sparse};
    ///
    /// let a = sparse::diags([1.0, 3.0], [0, 1], [2, 2])?;
    /// assert_eq!(a.multiply(a.t())?.data().to_vec()?, [1.0, 1.0]);
    /// let shares = a.multiply(1.0 / a.sum(1).reshape([2, 1]))?;
    /// assert_eq!(shares.data().to_vec()?, [0.25, 0.75, 1.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// A `Shape` error if the shapes do not fit.
    #[track_caller]
    pub fn multiply<X: Multiplier<T, F>>(&self, x: X) -> Result<Matrix<X::Out, F>> {
        x.multiply_after(self)
    }

    /// The matrix with the same entries, and with `f` of the stored values as their values. The other elements
    /// stay 0, whatever `f` would make of 0. Only a [`Coo`](super::Coo) waits, to sum its duplicates first.
    ///
    /// ```
    /// use cupric::{self as cp, Complex, sparse};
    ///
    /// let a = sparse::diags([-4.0, 0.5], [0, 1], [2, 2])?;
    /// let large = a.map(|v| cp::where_(v.abs().gt(1.0), v, 0.0))?;
    /// assert_eq!((large.nnz(), large.eliminate_zeros()?.nnz()), (3, 2));
    /// let turned = (a.cast::<Complex<f32>>()? * Complex::I)?;
    /// assert_eq!(turned.conj()?.at(0, 1).item()?, Complex::new(0.0, -0.5));
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the result of `f` holds an error, or does not broadcast to the values' shape.
    #[track_caller]
    pub fn map<R: IntoExpr<Element: FloatOrComplex>>(
        &self,
        f: impl FnOnce(&Array<T>) -> R,
    ) -> Result<Matrix<R::Element, F>> {
        self.derive("map", |own| own.with_values(f(&own.values).into_expr()))
    }

    /// The matrix with another element type. See [`map`](Self::map) for an example, and for whether it waits.
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn cast<U: FloatOrComplex>(&self) -> Result<Matrix<U, F>> {
        self.derive("cast", |own| own.cast())
    }

    /// The complex conjugate of each element. See [`map`](Self::map) for an example, and for whether it waits.
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn conj(&self) -> Result<Self> {
        self.derive("conj", |own| own.with_values(own.values.conj()))
    }

    /// The matrix without the entries whose value is 0. It waits. See [`map`](Self::map) for an example.
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn eliminate_zeros(&self) -> Result<Self> {
        self.derive("eliminate_zeros", |own| own.without_zeros())
    }

    #[track_caller]
    fn combine<U: FloatOrComplex, Out: FloatOrComplex>(
        &self,
        name: &'static str,
        operation: Operation,
        other: &Matrix<U, impl Format>,
    ) -> Result<Matrix<Out, F>> {
        self.derive(name, |own| {
            if self.shape() != other.shape() {
                fail!(
                    Shape,
                    "the shapes {} and {} differ",
                    tuple(&self.shape()),
                    tuple(&other.shape())
                );
            }
            union(operation, &own.cast()?, &other.along(F::MAJOR)?.cast()?)
        })
    }
}

/// Implements the operators for a matrix or a reference to one.
macro_rules! operators {
    ($($type:ty),*) => {$(
        operators!(@sum $type, Add add "add", Matrix<U, G>, &Matrix<U, G>);
        operators!(@sum $type, Sub sub "subtract", Matrix<U, G>, &Matrix<U, G>);
        operators!(@scale $type, Mul mul "multiply");
        operators!(@scale $type, Div div "divide");

        impl<T: FloatOrComplex, F: Format> Neg for $type {
            type Output = Result<Matrix<T, F>>;

            #[track_caller]
            fn neg(self) -> Self::Output {
                self.derive("negative", |own| own.with_values(-&own.values))
            }
        }
    )*};
    (@sum $type:ty, $trait:ident $method:ident $name:literal, $($other:ty),*) => {$(
        impl<T, U: FloatOrComplex, F: Format, G: Format> $trait<$other> for $type
        where
            T: FloatOrComplex + Promote<U, Out: FloatOrComplex>,
        {
            type Output = Result<Matrix<<T as Promote<U>>::Out, F>>;

            #[track_caller]
            fn $method(self, other: $other) -> Self::Output {
                self.combine($name, Operation::$trait, &other)
            }
        }
    )*};
    (@scale $type:ty, $trait:ident $method:ident $name:literal) => {
        impl<T: FloatOrComplex, F: Format> $trait<T> for $type {
            type Output = Result<Matrix<T, F>>;

            #[track_caller]
            fn $method(self, number: T) -> Self::Output {
                self.derive($name, |own| own.with_values((&own.values).$method(number.into_expr())))
            }
        }
    };
}
operators!(Matrix<T, F>, &Matrix<T, F>);

macro_rules! numbers_on_the_left {
    ($($number:ty),*) => {$(
        numbers_on_the_left!(@one $number, Matrix<$number, F>, &Matrix<$number, F>);
    )*};
    (@one $number:ty, $($type:ty),*) => {$(
        impl<F: Format> Mul<$type> for $number {
            type Output = Result<Matrix<$number, F>>;

            #[track_caller]
            fn mul(self, matrix: $type) -> Self::Output {
                matrix * self
            }
        }
    )*};
}
numbers_on_the_left!(f32, f64, Complex<f32>, Complex<f64>);

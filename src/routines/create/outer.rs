//! Matrices that pair each element of one array with each element, or each power, of another.

use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, Number, Promote};
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::ir::{Op, Reducer};
use crate::routines::order::searching::vector_len;

operations! {
    //! Outer products

    /// Applies a function of two arrays to every pair of their elements: `a.outer_with(&b, cp::subtract)`
    /// is NumPy's `subtract.outer(a, b)`.
    ///
    /// The function gets `x` with an axis of length 1 added for each axis of `y`, and `y`. So an
    /// elementwise one gives the axes of `x`, and then those of `y`. It does not wait for the device.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let (a, b) = (cp::asarray(&[1, 5])?, cp::asarray(&[0, 2, 9])?);
    /// assert_eq!(a.outer_with(&b, cp::maximum).to_string(), "[[1 2 9]\n [5 5 9]]");
    /// assert_eq!(a.outer_with(&b, |a, b| (a - b).abs()).to_vec()?, [1, 1, 8, 5, 3, 4]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    fn outer_with<U, R>(x, y: impl IntoExpr<Element = U>, function: impl FnOnce(Expr<T>, Expr<U>) -> R) -> R
    where [U: Element] {
        let y = y.into_expr();
        let x = Expr::build("outer_with", || {
            let shape = [x.shape()?, &vec![1; y.shape()?.len()]].concat();
            graph::reshape(x.root()?, &shape)
        });
        function(x, y)
    }

    /// The Vandermonde matrix of a vector: row `k` has the powers of `x[k]`, from `columns - 1` down to
    /// 0. For NumPy's `increasing`, flip the last axis.
    ///
    /// As in NumPy, the element type is that to which `T` and `i64` promote.
    #[doc = page!(lazy)]
    /// ```
    /// let x = cupric::asarray(&[2, 3])?;
    /// assert_eq!(x.vander(3).to_string(), "[[4 2 1]\n [9 3 1]]");
    /// # Ok::<(), cupric::Error>(())
    /// ```
    #[doc = page!(errors, too_large)]
    /// It holds a `Shape` error unless the array is a vector.
    fn vander(x, columns: usize) -> Expr<T::Out> where [T: Promote<i64, Out: Number>] {
        Expr::build("vander", || {
            let x = x.node?;
            let column = graph::reshape(&x, &[vector_len(&x, "the array")?, 1])?;
            falling_powers(column, columns, T::Out::DTYPE)
        })
    }

    /// The outer product: the matrix whose element `(i, j)` is `x[i] * y[j]`.
    ///
    /// Both arrays are flattened first, so the result has a row for each element of `x` and a
    /// column for each element of `y`. Its element type is that to which the two promote.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let (x, y) = (cp::asarray(&[1, 2])?, cp::asarray(&[1, 10, 100])?);
    /// assert_eq!(x.outer(&y).to_vec()?, [1, 10, 100, 2, 20, 200]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, too_large)]
    fn outer<U>(x, y: impl IntoExpr<Element = U>) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("outer", || {
            let (x, y) = (x.node?, y.into_expr().node?);
            let column = graph::reshape(&x, &[x.layout.len(), 1])?;
            let dtype = <T as Promote<U>>::Out::DTYPE;
            graph::binary_in(dtype, Op::Multiply, column, graph::ravel(&y))
        })
    }
}

/// Up to this many columns, each element multiplies its own power out, which needs no temporary.
const MAX_FUSED_POWERS: usize = 16;

/// The powers of a column, from `count - 1` down to 0. Like NumPy's, they are running products.
fn falling_powers(column: NodeRef, count: usize, dtype: DType) -> Result<NodeRef> {
    let place = graph::iota(&[count])?;
    if count > MAX_FUSED_POWERS {
        let factors = graph::select(graph::binary(Op::Equal, place, 0)?, 1, column, dtype)?;
        return graph::view(&graph::scan(Reducer::Product, factors, 1), |all| {
            Ok(all.clone().flipped(1))
        });
    }
    let ones =
        graph::broadcast_to(&graph::cast(graph::integer(1), dtype), &[column.shape()[0], count])?;
    (1..count).try_fold(ones, |power, exponent| {
        // A complex 1 would turn an infinity into NaN.
        let next = match exponent {
            1 => graph::cast(column.clone(), dtype),
            _ => graph::binary_in(dtype, Op::Multiply, &power, &column)?,
        };
        graph::select(graph::binary(Op::Lt, &place, (count - exponent) as i64)?, next, power, dtype)
    })
}

//! Products of vectors, matrices and tensors.

mod cpu;
mod gemm;
mod gpu;
mod heuristics;
mod labelled;
mod matmul;
mod network;
mod padding;
mod pair;
mod shapes;
#[cfg(feature = "distributed")]
mod split;
mod stack;
mod subscripts;
mod unsummed;

use super::shape::array_list::ArrayList;
use crate::array::{Array, Expr, IntoExpr, operations};
use crate::dtype::{Element, NonBool, Number, Promote};
use crate::layout::{Axis, AxisList};

pub(crate) use shapes::{conjugated, matrix_product};

/// How much accuracy a matrix product may give up for speed.
///
/// ```
/// use cupric::{self as cp, Precision};
///
/// let a = cp::ones::<f32>([64, 64]).eval()?;
/// assert_eq!(a.matmul_with(&a, Precision::Tf32).max(..).item()?, 64.0);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// The operands are used at their full precision.
    #[default]
    Full,
    /// A GPU may round `f32` and `Complex<f32>` operands to 11 significant bits, so as to use its
    /// tensor cores. Sums stay in `f32`. Other types and the CPU device are not affected.
    Tf32,
}

operations! {
    //! Matrix and tensor products

    /// The matrix product, which is NumPy's `x @ y`.
    ///
    /// The last two axes hold the matrices, and the other axes broadcast, so shapes `(.., m, k)`
    /// and `(.., k, n)` give `(.., m, n)`. A vector counts as a row on the left and as a column on
    /// the right, and the result lacks that axis. The result has the type of `x * y`. Integers
    /// wrap, and `f16` and `bf16` are summed in `f32`.
    ///
    /// It does not wait for the device.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::asarray(&ndarray::array![[1.0f32, 2.0], [3.0, 4.0]])?;
    /// assert_eq!(a.t().matmul(&a).to_vec()?, [10.0, 14.0, 14.0, 20.0]);
    /// assert_eq!(a.matmul(cp::ones::<f32>([2])).to_vec()?, [3.0, 7.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression fails if an operand has no axes, if the two lengths `k` differ, or if the
    /// other axes do not broadcast.
    fn matmul<U>(x, y: impl IntoExpr<Element = U>) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("matmul", || matrix_product(&x.node?, &y.into_expr().node?, Precision::Full))
    }

    /// The matrix product, as [`matmul`](fn@matmul) gives it, at a [`Precision`] that may trade
    /// accuracy for speed.
    ///
    /// It does not wait for the device. See [`Precision`] for an example.
    ///
    /// # Errors
    /// The errors are those of `matmul`.
    fn matmul_with<U>(x, y: impl IntoExpr<Element = U>, precision: Precision)
        -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("matmul_with", || matrix_product(&x.node?, &y.into_expr().node?, precision))
    }

    /// NumPy's dot product: the sum of products over the last axis of `x` and the second to last
    /// axis of `y`, or the only axis of `y` if it is a vector.
    ///
    /// The result has the other axes of `x`, followed by those of `y`, and the type of `x * y`. If
    /// either operand has no axes, the result is `x * y`. It does not wait for the device.
    ///
    /// ```
    /// use cupric::{self as cp, Complex};
    ///
    /// let a = cp::asarray(&ndarray::array![[1, 2], [3, 4]])?;
    /// assert_eq!(a.dot(&a).to_vec()?, [7, 10, 15, 22]);
    /// assert_eq!(a.inner(&a).to_vec()?, [5, 11, 11, 25]);
    /// assert_eq!(a.vecdot(&a).to_vec()?, [5, 25]);
    /// let z = cp::asarray(&[Complex::new(3.0, 4.0)])?;
    /// assert_eq!(z.vdot(&z).item()?, Complex::new(25.0, 0.0));
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression fails if the two summed axes differ in length.
    fn dot<U>(x, y: impl IntoExpr<Element = U>) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("dot", || shapes::contract_last_axis(x.node?, y.into_expr().node?, 2))
    }

    /// The inner product: the sum of products over the last axis of both operands, with no
    /// conjugation.
    ///
    /// The result has the other axes of `x`, followed by those of `y`, and the type of `x * y`. If
    /// either operand has no axes, the result is `x * y`. It does not wait for the device. See
    /// [`dot`](fn@dot) for an example.
    ///
    /// # Errors
    /// The expression fails if the last axes differ in length.
    fn inner<U>(x, y: impl IntoExpr<Element = U>) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("inner", || shapes::contract_last_axis(x.node?, y.into_expr().node?, 1))
    }

    /// The dot product of two arrays as flat vectors: the sum of `conj(x) * y` over all the
    /// elements, which are paired in row-major order.
    ///
    /// The result has no axes, and the type of `x * y`. It does not wait for the device. See
    /// [`dot`](fn@dot) for an example.
    ///
    /// # Errors
    /// The expression fails if the operands have different numbers of elements.
    fn vdot<U>(x, y: impl IntoExpr<Element = U>) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("vdot", || shapes::flat_dot(x.node?, y.into_expr().node?))
    }

    /// The dot products of the vectors along the last axis: the sums of `conj(x) * y` over that
    /// axis.
    ///
    /// The other axes broadcast, and are the result's. The result has the type of `x * y`. It does
    /// not wait for the device. See [`dot`](fn@dot) for an example.
    ///
    /// # Errors
    /// The expression fails if an operand has no axes, if the vectors differ in length, or if the
    /// other axes do not broadcast.
    fn vecdot<U>(x, y: impl IntoExpr<Element = U>) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("vecdot", || shapes::vector_dots(x.node?, y.into_expr().node?, -1))
    }

    /// The dot products of the vectors along `axis` of each operand, which is NumPy's
    /// `vecdot(x, y, axis=axis)`.
    ///
    /// It is otherwise like [`vecdot`](fn@vecdot). It does not wait for the device. See
    /// [`dot`](fn@dot) for an example of `vecdot`.
    ///
    /// # Errors
    /// The expression fails if an operand lacks the axis, and wherever that of `vecdot` does.
    fn vecdot_along<U>(x, y: impl IntoExpr<Element = U>, axis: impl Axis)
        -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("vecdot_along", || shapes::vector_dots(x.node?, y.into_expr().node?, axis))
    }

    /// A tensor contraction: the sum of products over the last `count` axes of `x` and the first
    /// `count` axes of `y`.
    ///
    /// The result has the other axes of `x`, followed by those of `y`, and the type of `x * y`. It
    /// does not wait for the device.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let (a, b) = (cp::ones::<f32>([2, 3, 4]).eval()?, cp::ones::<f32>([3, 4, 5]).eval()?);
    /// assert_eq!(a.tensordot(&b, 2).shape()?, [2, 5]);
    /// assert_eq!(a.tensordot_axes(&b, [-1], [1]).shape()?, [2, 3, 3, 5]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression fails if an operand has fewer than `count` axes, or if two paired axes differ
    /// in length.
    fn tensordot<U>(x, y: impl IntoExpr<Element = U>, count: usize) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("tensordot", || shapes::contract_count(&x.node?, &y.into_expr().node?, count))
    }

    /// A tensor contraction that pairs axis `x_axes[k]` of `x` with axis `y_axes[k]` of `y`, for
    /// each `k`. It is NumPy's `tensordot(x, y, (x_axes, y_axes))`.
    ///
    /// It does not wait for the device. See [`tensordot`](fn@tensordot) for the result's shape and
    /// type, and for an example.
    ///
    /// # Errors
    /// The expression fails if an axis is out of range or repeated, or if the two lists, or two
    /// paired axes, differ in length.
    fn tensordot_axes<U>(
        x, y: impl IntoExpr<Element = U>, x_axes: impl AxisList, y_axes: impl AxisList
    ) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("tensordot_axes", || {
            let x = x.node?;
            let y = y.into_expr().node?;
            let x_axes = x_axes.distinct_among(x.shape().len(), x.shape())?;
            shapes::contract_axes(&x, &x_axes, &y, &y_axes.distinct_among(y.shape().len(), y.shape())?)
        })
    }

    /// The Kronecker product, which has a block for each element of `x`: `y` times that element.
    ///
    /// Each of the result's lengths is the product of the operands' lengths, where the shorter
    /// shape gets leading 1s. The result has the type of `x * y`. It does not wait for the device.
    ///
    /// ```
    /// let (a, b) = (cupric::asarray(&[1, 10])?, cupric::asarray(&[1, 2, 3])?);
    /// assert_eq!(a.kron(&b).to_vec()?, [1, 2, 3, 10, 20, 30]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression fails if the result would have too many elements or axes.
    fn kron<U>(x, y: impl IntoExpr<Element = U>) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("kron", || unsummed::kronecker(x.node?, y.into_expr().node?))
    }

    /// The cross products of the vectors of length 3 along the last axis.
    ///
    /// The other axes broadcast. The result has the type of `x * y`. It does not wait for the
    /// device.
    ///
    /// ```
    /// let (x, y) = (cupric::asarray(&[1, 0, 0])?, cupric::asarray(&[0, 1, 0])?);
    /// assert_eq!(x.cross(&y).to_vec()?, [0, 0, 1]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression fails unless both last axes have length 3, and the other axes broadcast.
    fn cross<U>(x, y: impl IntoExpr<Element = U>) -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: NonBool>, U: Number] {
        Expr::build("cross", || unsummed::cross_product(x.node?, y.into_expr().node?, -1))
    }

    /// The cross products of the vectors along `axis` of each operand, which is NumPy's
    /// `cross(x, y, axis=axis)`. The result's vectors lie along that axis too.
    ///
    /// It does not wait for the device. See [`cross`](fn@cross) for an example.
    ///
    /// # Errors
    /// The expression fails unless both operands have the axis, with length 3, and the other axes
    /// broadcast.
    fn cross_along<U>(x, y: impl IntoExpr<Element = U>, axis: impl Axis)
        -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: NonBool>, U: Number] {
        Expr::build("cross_along", || unsummed::cross_product(x.node?, y.into_expr().node?, axis))
    }
}

/// A sum of products in Einstein notation, where `subscripts` has a letter for each axis of each
/// operand.
///
/// The letters after `->` are the result's axes, and the other letters are summed over. Without
/// `->`, the result has the letters that appear only once, in ASCII order. A letter that is
/// repeated within one operand takes its diagonal, and `...` stands for an operand's unnamed axes.
/// Axes of length 1 broadcast.
///
/// The operands are multiplied a pair at a time, starting with the pair whose product shrinks the
/// data most. It does not wait for the device.
///
/// ```
/// use cupric as cp;
///
/// let a = cp::asarray(&ndarray::array![[1, 2], [3, 4]])?;
/// let v = cp::asarray(&[1, 10])?;
/// assert_eq!(cp::einsum("ii", [&a]).item()?, 5);
/// assert_eq!(cp::einsum("...j,j->...", [&a, &v]).to_vec()?, [21, 43]);
/// assert_eq!(cp::einsum("i,ij,j", (&v, &a * 2, &v)).item()?, 902);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression fails if the subscripts are malformed or do not match the operands' number and
/// ranks, if the lengths of one letter do not broadcast, or if there are more than 64 operands.
#[track_caller]
pub fn einsum<T: Number>(subscripts: &str, operands: impl ArrayList<Element = T>) -> Expr<T> {
    Expr::build("einsum", || {
        shapes::by_subscripts(subscripts, &operands.into_pieces().nodes()?, Precision::Full)
    })
}

/// A sum of products, as [`einsum`] gives it, at a [`Precision`] that may trade accuracy for speed.
///
/// It does not wait for the device. See [`einsum`] for an example.
///
/// # Errors
/// The errors are those of `einsum`.
#[track_caller]
pub fn einsum_with<T: Number>(
    subscripts: &str,
    operands: impl ArrayList<Element = T>,
    precision: Precision,
) -> Expr<T> {
    Expr::build("einsum_with", || {
        shapes::by_subscripts(subscripts, &operands.into_pieces().nodes()?, precision)
    })
}

//! The macro `ix!`, and what its expansion calls. `macros/src/ix` rewrites the tokens.

mod operands;
mod subscripts;
mod targets;

pub use operands::*;
pub use subscripts::*;
pub use targets::*;

/// Array code in NumPy's notation. An expression gives its value, which is usually an [`Expr`](crate::Expr).
/// Assignments give a `Result<()>`, and stop at the first that fails.
///
/// ```
/// use cupric::{self as cp, ix};
///
/// let mut u = cp::arange(0.0f32, 6.0, 1.0).reshape([2, 3]).eval()?;
/// let n: usize = 2;
/// let flux = ix!((u[..., 1..] - u[..., ..-1]) / n);
/// ix! {
///     u[.., ..n] -= flux * flux;
///     u[u > 4] = 0;
/// }?;
/// assert_eq!(u.to_vec()?, [-0.25, 0.75, 2.0, 2.75, 3.75, 0.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// | Within it | Means |
/// |---|---|
/// | `a[i, 1..;2, None]` | a slice, with the items of [`s!`](crate::s); `None` is a new axis, and an item may be an `s![..]` of its own |
/// | `a[..., 0]` | as many whole axes as the other items leave |
/// | `a[rows]`, `a[.., [0, 2]]`, `a[mask]` | NumPy's indexing by arrays, lists and masks; a mask waits for the device |
/// | `a < b`, `a == b` and their kin | a mask, if either side is an array |
/// | a number beside an array | a [weak scalar](crate::scalar), whatever its type |
/// | a variable or a field | the same, borrowed unless it is `Copy`; so an array or an expression is never moved |
/// | `a[..] = b`, `a[..] += b`, `a += b` | a write to an `Array` or a `ViewMut`; `b` is broadcast, and is read before anything is written |
/// | `a = b` | `b`, evaluated, in place of the array `a` |
/// | `let x = b;` | a name for the later statements |
/// | `{ .. }` | ordinary Rust, such as an index into a `Vec`, or a method that changes its receiver |
///
/// Calls, methods and the other operators are Rust's. Write a power as `a.pow(b)`.
///
/// # Errors
/// Those of the functions that it stands for: `slice`, `at`, `extract`, `assign`, `put_at` and `place`. A write
/// through brackets that follow an array of indices is an `Index` error, since it would go to a copy.
#[macro_export]
macro_rules! ix {
    ($($tokens:tt)*) => {
        $crate::__private::expand_ix!($crate $($tokens)*)
    };
}

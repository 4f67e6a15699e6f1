//! The arguments that a ufunc takes, and the types that they give its type parameters.

use ndarray::{ArrayBase, ArrayRef, Data, Dimension};

use crate::array::{Array, Erased, Expr, IntoExpr, Operand, WeakNumber, WeakScalar, asarray};
use crate::dtype::{DType, Element, Lookup, Number};
use crate::error::Result;
use crate::graph::Term;

/// An argument of a `#[vectorize]` function's `map`: an [`Array`], an [`Expr`], a scalar, or host
/// data (an ndarray, a slice, an array or a `Vec`), which is uploaded.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array, an expression, a scalar or host data",
    note = "unwrap a `Result` with `?`, and wrap a `usize` as `cupric::scalar(n)`"
)]
pub trait UfuncInput {
    /// The [`Expr`] or scalar type that this input behaves like in type promotion.
    type Like: IntoExpr;
    #[doc(hidden)]
    fn erase_input(self) -> Erased;
}

macro_rules! inputs {
    ($([$($generics:tt)*] $type:ty => $like:ty, |$this:ident| $erased:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> UfuncInput for $type {
            type Like = $like;

            #[track_caller]
            fn erase_input(self) -> Erased {
                let $this = self;
                $erased
            }
        }
    )*};
}

inputs! {
    [T: Element] T => T, |scalar| scalar.erase();
    [S: WeakNumber] WeakScalar<S> => Self, |scalar| scalar.erase();
    [T: Element] Array<T> => Expr<T>, |array| array.erase();
    [T: Element] &Array<T> => Expr<T>, |array| array.erase();
    [T: Element] Expr<T> => Self, |expr| expr.erase();
    [T: Element] &Expr<T> => Expr<T>, |expr| expr.erase();
    [T: Element, S: Data<Elem = T>, D: Dimension] ArrayBase<S, D> => Expr<T>, |host| uploaded(asarray(&host));
    [T: Element, S: Data<Elem = T>, D: Dimension] &ArrayBase<S, D> => Expr<T>, |host| uploaded(asarray(host));
    [T: Element, D: Dimension] &ArrayRef<T, D> => Expr<T>, |host| uploaded(asarray(host));
    [T: Element] &[T] => Expr<T>, |host| uploaded(asarray(host));
    [T: Element] &Vec<T> => Expr<T>, |host| uploaded(asarray(host));
    [T: Element, const N: usize] &[T; N] => Expr<T>, |host| uploaded(asarray(host));
}

fn uploaded<T: Element>(array: Result<Array<T>>) -> Erased {
    Erased(array.map(|array| Term::Node(array.node)))
}

/// The promotion of the inputs for one type parameter, given as `(A, (B, (C,)))`.
#[diagnostic::on_unimplemented(
    message = "these arguments have no type in common",
    note = "convert an array with `.cast::<T>()`, and wrap a scalar as `cupric::scalar(x)`"
)]
#[doc(hidden)]
pub trait Common {
    type Like: IntoExpr;
}

impl<A: IntoExpr> Common for (A,) {
    type Like = A;
}

#[diagnostic::do_not_recommend]
impl<A: Join<Rest::Like>, Rest: Common> Common for (A, Rest) {
    type Like = A::Like;
}

/// The promotion of two inputs, each an [`Expr`] or a scalar.
#[doc(hidden)]
pub trait Join<B> {
    type Like: IntoExpr;
}

macro_rules! joins {
    ($([$($generics:tt)*] $a:ty, $b:ty => $like:ty $(where [$($bounds:tt)*])?;)*) => {$(
        impl<$($generics)*> Join<$b> for $a $(where $($bounds)*)? {
            type Like = $like;
        }
    )*};
}

joins! {
    [T: Element, B: Operand<T>] Expr<T>, B => Expr<B::Out>;
    [S: Number + Operand<T>, T: Element] S, Expr<T> => Expr<S::Out>;
    [S: WeakNumber, T: Element] WeakScalar<S>, Expr<T> => Expr<<Self as Operand<T>>::Out> where [Self: Operand<T>];
    [S: Number] S, S => S;
    [S: WeakNumber] WeakScalar<S>, WeakScalar<S> => Self;
}

/// Which type from a ufunc's `types(..)` list an input of type `T` is cast to, as an [`At`].
#[doc(hidden)]
pub trait Choose<T> {
    type Choice;
}

/// Stands for the type at an index of `DType::NUMBERS`.
pub struct At<const POSITION: usize>;

/// Turns an [`At`] into its type. It is not implemented where no type in the list fits.
#[diagnostic::on_unimplemented(
    message = "no type in this ufunc's list can hold these arguments",
    note = "convert them with `.cast::<T>()`, or add to its `types(..)`"
)]
#[doc(hidden)]
pub trait Chosen {
    type Number;
}

#[diagnostic::do_not_recommend]
impl<const POSITION: usize> Chosen for At<POSITION>
where
    (): Lookup<POSITION>,
{
    type Number = <() as Lookup<POSITION>>::Number;
}

/// The type from a ufunc's `types(..)` list that an input of type `given` is cast to: `given`
/// itself if it is listed, or else the first that can hold it. The result is an index into
/// `DType::NUMBERS`, or `usize::MAX` if no type fits.
pub const fn choose_type(given: DType, list: &[DType]) -> usize {
    let (mut chosen, mut k) = (usize::MAX, list.len());
    while k > 0 {
        k -= 1;
        if given.casts_safely_to(list[k]) && chosen != given.position() {
            chosen = list[k].position();
        }
    }
    chosen
}

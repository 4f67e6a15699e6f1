//! Lists of arrays, as functions such as `concatenate` take them in one argument.

use crate::array::{Expr, IntoExpr};
use crate::dtype::{Element, for_tuples};
use crate::error::Result;
use crate::graph::NodeRef;

/// A list of arrays, expressions or scalars of one element type. It is an array, slice or `Vec` of
/// them, or a tuple, which can mix the three.
///
/// ```
/// use cupric as cp;
///
/// let a = cp::asarray(&[1, 2])?;
/// assert_eq!(cp::hstack([&a, &a]).to_vec()?, [1, 2, 1, 2]);
/// assert_eq!(cp::hstack((0, &a, &a * 10)).to_vec()?, [0, 1, 2, 10, 20]);
/// # Ok::<(), cp::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of arrays of one element type",
    note = "write `[&a, &b]`, or a tuple such as `(&a, &b * 2)` to mix arrays and expressions",
    note = "convert other element types with `.cast()`, and collect an iterator into a `Vec`"
)]
pub trait ArrayList {
    /// The type of their elements.
    type Element: Element;
    /// An [`Expr`] for each item: in a tuple for a tuple, in an array for an array, and otherwise
    /// in a `Vec`.
    type Exprs;
    #[doc(hidden)]
    fn into_pieces(self) -> Pieces;
    #[doc(hidden)]
    fn rebuild(len: usize, each: impl FnMut(usize) -> Expr<Self::Element>) -> Self::Exprs;
}

/// Like an [`ArrayList`], but the items of a tuple may have different element types.
///
/// See [`lexsort`](fn@crate::lexsort) for an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of arrays",
    note = "write `[&a, &b]`, or a tuple such as `(&a, &b * 2)` to mix types",
    note = "for the rows of a matrix, write `a.unstack(0)?`"
)]
pub trait MixedList {
    /// An [`Expr`] of each item's element type: in a tuple for a tuple, in an array for an array, and
    /// otherwise in a `Vec`.
    type Exprs;
    #[doc(hidden)]
    fn into_mixed_pieces(self) -> Pieces;
    /// Each piece has the element type of its item.
    #[doc(hidden)]
    fn from_pieces(pieces: Pieces) -> Self::Exprs;
}

/// The node of each item of a list, or its error. No other crate can name this type, which seals
/// both traits.
pub struct Pieces(pub(crate) Vec<Result<NodeRef>>);

impl Pieces {
    pub(crate) fn nodes(self) -> Result<Vec<NodeRef>> {
        self.0.into_iter().collect()
    }
}

/// Each row reads `[generics] list type: item type => its Exprs, |len, each| how to build those`.
macro_rules! lists {
    ($(
        [$($generics:tt)*] $type:ty: $item:ty
            => $exprs:ty, |$len:pat_param, $each:ident| $rebuilt:expr;
    )*) => {$(
        impl<$($generics)*, T: Element> ArrayList for $type
        where
            $item: IntoExpr<Element = T>,
        {
            type Element = T;
            type Exprs = $exprs;

            fn into_pieces(self) -> Pieces {
                Pieces(self.into_iter().map(|piece| piece.into_expr().node).collect())
            }

            fn rebuild($len: usize, $each: impl FnMut(usize) -> Expr<T>) -> $exprs {
                $rebuilt
            }
        }

        impl<$($generics)*, T: Element> MixedList for $type
        where
            $item: IntoExpr<Element = T>,
        {
            type Exprs = $exprs;

            fn into_mixed_pieces(self) -> Pieces {
                self.into_pieces()
            }

            fn from_pieces(Pieces(pieces): Pieces) -> $exprs {
                Self::rebuild(pieces.len(), |k| Expr::new(pieces[k].clone()))
            }
        }
    )*};
}

lists! {
    [E, const N: usize] [E; N]: E => [Expr<T>; N], |_, each| std::array::from_fn(each);
    ['a, E, const N: usize] &'a [E; N]: &'a E => [Expr<T>; N], |_, each| std::array::from_fn(each);
    [E] Vec<E>: E => Vec<Expr<T>>, |len, each| (0..len).map(each).collect();
    ['a, E] &'a Vec<E>: &'a E => Vec<Expr<T>>, |len, each| (0..len).map(each).collect();
    ['a, E] &'a [E]: &'a E => Vec<Expr<T>>, |len, each| (0..len).map(each).collect();
}

macro_rules! tuple {
    ($($item:ident)+) => {
        impl<T: Element, $($item: IntoExpr<Element = T>),*> ArrayList for ($($item,)*) {
            type Element = T;
            type Exprs = ($(Expr<$item::Element>,)*);

            fn into_pieces(self) -> Pieces {
                let ($($item,)*) = self;
                Pieces(vec![$($item.into_expr().node),*])
            }

            fn rebuild(_: usize, each: impl FnMut(usize) -> Expr<T>) -> Self::Exprs {
                let [$($item),*] = std::array::from_fn(each);
                ($($item,)*)
            }
        }

        impl<$($item: IntoExpr),*> MixedList for ($($item,)*) {
            type Exprs = ($(Expr<$item::Element>,)*);

            fn into_mixed_pieces(self) -> Pieces {
                let ($($item,)*) = self;
                Pieces(vec![$($item.into_expr().node),*])
            }

            fn from_pieces(Pieces(pieces): Pieces) -> Self::Exprs {
                let [$($item),*] = std::array::from_fn(|k| pieces[k].clone());
                ($(Expr::new($item),)*)
            }
        }
    };
}
for_tuples!(tuple: A B C D E F G H I J K L);

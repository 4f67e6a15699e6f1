//! Arrays and Rust's iterators: going through an array's first axis, and collecting or summing expressions.

use std::iter::{FusedIterator, Product, Sum};
use std::ops::Range;
use std::panic::Location;

use super::join::stack;
use crate::array::{Array, Expr, IntoExpr};
use crate::dtype::{Element, Number, Value};
use crate::error::bail;
use crate::graph;
use crate::ir::Op;
use crate::layout::SliceItem;

/// An iterator over the slices along an array's first axis, which `for row in &array` makes, as it does
/// for an expression. Each is a view. With no axes, there is one item, which holds an error.
///
/// An iterator of arrays or expressions can be collected, which [stacks](fn@crate::stack) them, or be
/// summed or multiplied together. One of elements collects into a vector. All of those give an [`Expr`].
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// let a = cp::asarray(&[[1, 2], [3, 4]])?;
/// let scaled: Expr<i32> = a.into_iter().zip([10, 100]).map(|(row, k)| row * k).collect();
/// assert_eq!(scaled.to_string(), "[[ 10  20]\n [300 400]]");
/// assert_eq!(a.into_iter().sum::<Expr<i32>>().to_vec()?, [4, 6]);
/// assert_eq!((1..4).map(|k| k * k).collect::<Expr<i32>>().to_vec()?, [1, 4, 9]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Subarrays<T: Element> {
    whole: Expr<T>,
    indices: Range<usize>,
}

impl<T: Element> Subarrays<T> {
    #[track_caller]
    fn of(whole: Expr<T>) -> Self {
        let whole = Expr::build("into_iter", || match whole.node? {
            node if node.shape().is_empty() => bail!(Shape, "an array with no axes has no rows"),
            node => Ok(node),
        });
        let indices = 0..whole.shape().map_or(1, |shape| shape[0]);
        Self { whole, indices }
    }

    fn row(&self, index: usize) -> Expr<T> {
        self.whole.clone().slice([SliceItem::from(index)])
    }
}

macro_rules! iterable {
    ($($type:ty),*) => {$(
        impl<T: Element> IntoIterator for $type {
            type Item = Expr<T>;
            type IntoIter = Subarrays<T>;

            #[track_caller]
            fn into_iter(self) -> Subarrays<T> {
                Subarrays::of(self.into_expr())
            }
        }
    )*};
}
iterable!(&Array<T>, Expr<T>, &Expr<T>);

impl<T: Element> Iterator for Subarrays<T> {
    type Item = Expr<T>;

    fn next(&mut self) -> Option<Expr<T>> {
        self.indices.next().map(|index| self.row(index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl<T: Element> DoubleEndedIterator for Subarrays<T> {
    fn next_back(&mut self) -> Option<Expr<T>> {
        self.indices.next_back().map(|index| self.row(index))
    }
}

impl<T: Element> ExactSizeIterator for Subarrays<T> {}

impl<T: Element> FusedIterator for Subarrays<T> {}

/// A vector of the elements, which are uploaded each time that it is evaluated.
impl<T: Element> FromIterator<T> for Expr<T> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        let elements = Vec::from_iter(elements);
        let shape = [elements.len()];
        Self::build("collect", || graph::host_values(elements, &shape))
    }
}

/// The caller of `from_iter` or `sum` is in the standard library. So an error that names that line is left to
/// name the next operation's.
#[track_caller]
fn blamed_later<T: Element>(result: Expr<T>) -> Expr<T> {
    let here = Some(Location::caller());
    Expr::new(
        result.node.map_err(|error| if error.location() == here { error.at(None) } else { error }),
    )
}

/// Combines the items from left to right. With none, the result is `identity`, with no axes.
#[track_caller]
fn folded<T: Number>(op: Op, identity: i128, mut items: impl Iterator<Item = Expr<T>>) -> Expr<T> {
    Expr::build(op.name(), || match items.next() {
        Some(first) => {
            items.try_fold(first.node?, |so_far, item| graph::binary(op, so_far, item.node?))
        }
        None => Value::Integer(identity).to_scalar(T::DTYPE).map(graph::scalar),
    })
}

macro_rules! from_items {
    ($([$($lifetime:tt)*] $item:ty;)*) => {$(
        impl<$($lifetime)* T: Element> FromIterator<$item> for Expr<T> {
            #[track_caller]
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> Self {
                blamed_later(stack(Vec::from_iter(items), 0))
            }
        }

        impl<$($lifetime)* T: Number> Sum<$item> for Expr<T> {
            #[track_caller]
            fn sum<I: Iterator<Item = $item>>(items: I) -> Self {
                blamed_later(folded(Op::Add, 0, items.map(IntoExpr::into_expr)))
            }
        }

        impl<$($lifetime)* T: Number> Product<$item> for Expr<T> {
            #[track_caller]
            fn product<I: Iterator<Item = $item>>(items: I) -> Self {
                blamed_later(folded(Op::Multiply, 1, items.map(IntoExpr::into_expr)))
            }
        }
    )*};
}

from_items! {
    [] Expr<T>;
    ['a,] &'a Expr<T>;
    [] Array<T>;
    ['a,] &'a Array<T>;
}

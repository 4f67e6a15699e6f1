//! The kinds of argument that can be written in several ways.

use std::ops::{Range, RangeInclusive};

use cupric::ndarray::{self, ArrayBase, ArrayD, Data, Dimension};
use cupric::{self as cp, Array, Expr, Integer, IntoExpr, RealNumber, Result};

use super::Mode;
use crate::scipy_style::fail;

/// One value for every axis, or an array, slice or `Vec` with a value for each. For `i64` the values
/// may be of any common integer type, and for `f64` of those or a float type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not one `{T}`, or a list with one for each axis",
    note = "write a value such as `3`, or a list such as `[3, 5]`"
)]
pub trait PerAxis<T>: sealed::PerAxis<T> {}

/// A small array that gives the shape of a neighbourhood: nested Rust arrays of up to three levels, a
/// reference to an `ndarray` array, or a reference to an [`Array`], which is downloaded and so waits.
/// Its elements are `bool`s or numbers.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a structuring element",
    note = "write nested arrays such as `[[0, 1, 0], [1, 1, 1], [0, 1, 0]]`, or borrow an array, after `eval()?` if it is an expression"
)]
pub trait Structure: sealed::Structure {}

/// The window of a filter: SciPy's `size` or its `footprint`. A size is one integer, or a list with one
/// for each axis. A footprint is a [`Structure`] of `bool`s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a size or a footprint",
    note = "write `3`, `[3, 5]`, or an array of `bool`s such as `[[false, true], [true, true]]`"
)]
pub trait Footprint: sealed::Footprint {}

/// The labels to measure, which is SciPy's `index`: one integer, a range, a list, or an array or
/// expression of integers. The results have its shape.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name labels",
    note = "write `3`, `1..=count`, `[2, 5]`, or an array of integers"
)]
pub trait Labels: sealed::Labels {}

#[derive(Clone, Debug)]
pub enum Values<T> {
    One(T),
    Each(Vec<T>),
}

impl<T: Clone> Values<T> {
    /// A value for each of `count` axes.
    pub fn each(&self, name: &str, count: usize) -> Result<Vec<T>> {
        match self {
            Self::One(value) => Ok(vec![value.clone(); count]),
            Self::Each(all) if all.len() == count => Ok(all.clone()),
            Self::Each(all) => {
                fail!(Value, "`{name}` has {} value(s), for {count} axes", all.len())
            }
        }
    }
}

impl Values<f64> {
    /// As [`each`](Self::each), for values that must be finite.
    pub fn finite(&self, name: &str, count: usize) -> Result<Vec<f64>> {
        let all = self.each(name, count)?;
        match all.iter().find(|value| !value.is_finite()) {
            Some(value) => fail!(Value, "`{name}` must be finite, and is {value}"),
            None => Ok(all),
        }
    }
}

impl Values<i64> {
    /// As [`each`](Self::each), for values that must not be below `least`.
    pub fn counts(&self, name: &str, count: usize, least: i64) -> Result<Vec<usize>> {
        let all = self.each(name, count)?;
        match all.iter().find(|&&value| value < least) {
            Some(value) => fail!(Value, "`{name}` must be at least {least}, and is {value}"),
            None => Ok(all.into_iter().map(|value| value as usize).collect()),
        }
    }
}

#[derive(Clone)]
pub enum Neighbourhood {
    Size(Values<i64>),
    Members(ArrayD<bool>),
}

#[derive(Clone, Debug)]
pub enum Index {
    /// Consecutive labels from the first on, and the shape of the results.
    Run(i64, Vec<usize>),
    Listed(Expr<i64>),
}

pub(super) mod sealed {
    use super::{ArrayD, Index, Neighbourhood, Result, Values};

    pub trait PerAxis<T> {
        fn values(self) -> Values<T>;
    }

    pub trait Structure {
        fn elements(self) -> Result<ArrayD<f64>>;
    }

    pub trait Footprint {
        fn neighbourhood(self) -> Result<Neighbourhood>;
    }

    pub trait Labels {
        fn index(self) -> Result<Index>;
    }

    pub trait Real: Copy {
        fn real(self) -> f64;
    }
}
use sealed::Real;

/// Implements a trait and its sealed twin for each type.
macro_rules! implement {
    ($trait:ident$(<$parameter:ty>)?, $method:ident -> $result:ty; [$($generics:tt)*] $type:ty => |$this:ident| $body:expr; $($rest:tt)*) => {
        impl<$($generics)*> $trait$(<$parameter>)? for $type {}
        impl<$($generics)*> sealed::$trait$(<$parameter>)? for $type {
            fn $method(self) -> $result {
                let $this = self;
                $body
            }
        }
        implement!($trait$(<$parameter>)?, $method -> $result; $($rest)*);
    };
    ($trait:ident$(<$parameter:ty>)?, $method:ident -> $result:ty;) => {};
}

/// Implements [`PerAxis`] for each type and its lists.
macro_rules! per_axis {
    ($value:ty, $convert:expr; $($type:ty),*) => {$(
        implement! { PerAxis<$value>, values -> Values<$value>;
            [] $type => |one| Values::One($convert(one));
            [] &[$type] => |all| Values::Each(all.iter().copied().map($convert).collect());
            [] Vec<$type> => |all| all[..].values();
            [] &Vec<$type> => |all| all[..].values();
            [const N: usize] [$type; N] => |all| all[..].values();
        }
    )*};
}

fn saturated(integer: impl TryInto<i64>) -> i64 {
    integer.try_into().unwrap_or(i64::MAX)
}

per_axis!(i64, saturated; i32, u32, i64, isize, usize);
per_axis!(f64, Real::real; i32, usize, f32, f64);
per_axis!(Mode, std::convert::identity; Mode);

macro_rules! reals {
    ($($type:ty),*) => {$(
        impl Real for $type {
            fn real(self) -> f64 {
                self as f64
            }
        }
    )*};
}
reals!(u8, i32, i64, usize, f32, f64);

impl Real for bool {
    fn real(self) -> f64 {
        self.into()
    }
}

implement! { Structure, elements -> Result<ArrayD<f64>>;
    [T: Real, S: Data<Elem = T>, D: Dimension] &ArrayBase<S, D> => |all| Ok(all.mapv(T::real).into_dyn());
    [T: Real, const N: usize] [T; N] => |all| ndarray::aview1(&all).elements();
    [T: Real, const M: usize, const N: usize] [[T; N]; M] => |all| ndarray::aview2(&all).elements();
    [T: Real, const L: usize, const M: usize, const N: usize] [[[T; N]; M]; L] => |all| ndarray::arr3(&all).elements();
    [T: RealNumber] &Array<T> => |all| all.cast::<f64>().to_ndarray();
}

pub(super) fn members(structure: &ArrayD<f64>) -> ArrayD<bool> {
    structure.mapv(|element| element != 0.0)
}

fn footprint(structure: impl Structure) -> Result<Neighbourhood> {
    Ok(Neighbourhood::Members(members(&structure.elements()?)))
}

implement! { Footprint, neighbourhood -> Result<Neighbourhood>;
    [S: Data<Elem = bool>, D: Dimension] &ArrayBase<S, D> => |all| footprint(all);
    [const N: usize] [bool; N] => |all| footprint(all);
    [const M: usize, const N: usize] [[bool; N]; M] => |all| footprint(all);
    [const L: usize, const M: usize, const N: usize] [[[bool; N]; M]; L] => |all| footprint(all);
    [] &Array<bool> => |all| footprint(all);
}

fn size(size: impl PerAxis<i64>) -> Result<Neighbourhood> {
    Ok(Neighbourhood::Size(size.values()))
}

fn listed(labels: impl PerAxis<i64>) -> Result<Index> {
    Ok(match labels.values() {
        Values::One(label) => Index::Run(label, Vec::new()),
        Values::Each(all) => Index::Listed(cp::asarray(&all)?.into_expr()),
    })
}

fn run(first: i64, end: i64) -> Result<Index> {
    Ok(Index::Run(first, vec![end.saturating_sub(first).max(0) as usize]))
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        implement! { Footprint, neighbourhood -> Result<Neighbourhood>;
            [] $type => |one| size(one);
            [] &[$type] => |all| size(all);
            [] Vec<$type> => |all| size(all);
            [const N: usize] [$type; N] => |all| size(all);
        }
        implement! { Labels, index -> Result<Index>;
            [] $type => |one| listed(one);
            [] &[$type] => |all| listed(all);
            [] Vec<$type> => |all| listed(all);
            [const N: usize] [$type; N] => |all| listed(all);
            [] Range<$type> => |range| run(saturated(range.start), saturated(range.end));
            [] RangeInclusive<$type> => |range| run(saturated(*range.start()), saturated(*range.end()).saturating_add(1));
        }
    )*};
}
integers!(i32, i64, usize);

implement! { Labels, index -> Result<Index>;
    [T: Integer] &Array<T> => |all| Ok(Index::Listed(all.cast()));
    [T: Integer] Array<T> => |all| Ok(Index::Listed(all.cast()));
    [T: Integer] &Expr<T> => |all| Ok(Index::Listed(all.clone().cast()));
    [T: Integer] Expr<T> => |all| Ok(Index::Listed(all.cast()));
}

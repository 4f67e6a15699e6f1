//! Shapes as users give them, their limits, and broadcasting.

use std::fmt;

use smallvec::SmallVec;

use crate::error::{Result, bail};

pub(crate) type Dims = SmallVec<[usize; 4]>;

const MAX_AXES: usize = 32;

/// Keeps every byte offset of the widest numeric type inside an `isize`.
const MAX_ELEMENTS: usize = isize::MAX as usize / 16;

/// A shape or a permutation: `[usize; N]`, a slice, a `Vec`, or one `usize` for a single axis.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    note = "write a shape as an array or slice of `usize`, such as `[2, 3]` or `a.shape()`"
)]
pub trait Shape: sealed::Extents {}

mod sealed {
    pub trait Extents {
        fn extents(&self) -> &[usize];
    }
}

macro_rules! shapes {
    ($([$($generics:tt)*] $type:ty => $extents:expr;)*) => {$(
        impl<$($generics)*> Shape for $type {}
        impl<$($generics)*> sealed::Extents for $type {
            fn extents(&self) -> &[usize] {
                $extents(self)
            }
        }
    )*};
}

shapes! {
    [] usize => std::slice::from_ref;
    [] [usize] => std::convert::identity;
    [] Vec<usize> => Vec::as_slice;
    [const N: usize] [usize; N] => <[usize; N]>::as_slice;
    [S: Shape + ?Sized] &S => S::extents;
}

/// Refuses a shape with too many axes or elements, and gives its number of elements.
pub(crate) fn check_shape(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_AXES {
        bail!(Shape, "{} axes are more than the limit of {MAX_AXES}", shape.len());
    }
    // An empty array still has strides, so its other extents must fit too.
    let span = shape.iter().try_fold(1usize, |span, &extent| span.checked_mul(extent.max(1)));
    if span.is_none_or(|span| span > MAX_ELEMENTS) {
        bail!(Shape, "shape {} is too large: the limit is {MAX_ELEMENTS} elements", Tuple(shape));
    }
    Ok(shape.iter().product())
}

/// The shape that all of `shapes` broadcast to.
pub(crate) fn broadcast_shapes<'a>(
    shapes: impl Iterator<Item = &'a [usize]> + Clone,
) -> Result<Dims> {
    let rank = shapes.clone().map(<[usize]>::len).max().unwrap_or(0);
    let mut common = Dims::from_elem(1, rank);
    for shape in shapes.clone() {
        for (common, &extent) in common.iter_mut().rev().zip(shape.iter().rev()) {
            if *common == 1 {
                *common = extent;
            } else if extent != 1 && extent != *common {
                let mut all: Vec<_> = shapes.map(|shape| Tuple(shape).to_string()).collect();
                let last = all.pop().unwrap_or_default();
                bail!(
                    Shape,
                    "shapes {} and {last} cannot be broadcast together: lengths {common} and \
                     {extent} meet on one axis",
                    all.join(", ")
                );
            }
        }
    }
    check_shape(&common)?;
    Ok(common)
}

/// Prints a shape as NumPy does: `()`, `(3,)`, `(2, 3)`.
pub(crate) struct Tuple<'a>(pub &'a [usize]);

impl fmt::Display for Tuple<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents: Vec<_> = self.0.iter().map(usize::to_string).collect();
        let comma = if extents.len() == 1 { "," } else { "" };
        write!(f, "({}{comma})", extents.join(", "))
    }
}

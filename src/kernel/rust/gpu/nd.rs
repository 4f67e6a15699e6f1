//! An array as a kernel sees it.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::dtype::{Description, DeviceValue, Element};

/// A kernel's view of an array with `N` axes and any strides, indexed as `m[[row, column]]`.
///
/// A launch makes one from an array or a view of an array, with no copy. No value of this type
/// exists on the host.
///
/// ```
/// use cupric::{self as cp, gpu::*, prelude::*};
///
/// #[cp::kernel]
/// fn trace_each(stack: &Nd<f32, 3>, traces: &mut [f32]) {
///     let ([count, side, _], k) = (stack.shape(), global_idx().x);
///     if k < count {
///         for i in 0..side {
///             traces[k] += stack[[k, i, i]];
///         }
///     }
/// }
///
/// let mut traces = cp::zeros::<f32>([2]).eval()?;
/// trace_each::launch(Grid::over(2), cp::ones([2, 3, 3]), &mut traces)?;
/// assert_eq!(traces.to_vec()?, [3.0, 3.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Debug)]
pub struct Nd<T, const N: usize>(Infallible, PhantomData<T>);

impl<T, const N: usize> Nd<T, N> {
    /// The length of each axis. See [`Nd`] for an example.
    pub fn shape(&self) -> [usize; N] {
        match self.0 {}
    }

    /// The number of elements. See [`Nd`] for an example.
    pub fn len(&self) -> usize {
        match self.0 {}
    }

    /// Whether there are no elements. See [`Nd`] for an example.
    pub fn is_empty(&self) -> bool {
        match self.0 {}
    }

    /// An element, or `None` if the index is outside the shape. See [`Nd`] for an example.
    pub fn get(&self, _index: [usize; N]) -> Option<&T> {
        match self.0 {}
    }

    /// An element to write, or `None` if the index is outside the shape. See [`Nd`] for an example.
    pub fn get_mut(&mut self, _index: [usize; N]) -> Option<&mut T> {
        match self.0 {}
    }

    /// An element, with no bounds check. See [`Nd`] for an example.
    ///
    /// # Safety
    /// The index is within the shape.
    pub unsafe fn get_unchecked(&self, _index: [usize; N]) -> &T {
        match self.0 {}
    }

    /// An element to write, with no bounds check. See [`Nd`] for an example.
    ///
    /// # Safety
    /// The index is within the shape.
    pub unsafe fn get_unchecked_mut(&mut self, _index: [usize; N]) -> &mut T {
        match self.0 {}
    }
}

macro_rules! indices {
    ($([$($generics:tt)*] $index:ty => $rank:tt;)*) => {$(
        impl<T, $($generics)*> Index<$index> for Nd<T, $rank> {
            type Output = T;

            fn index(&self, _: $index) -> &T {
                match self.0 {}
            }
        }

        impl<T, $($generics)*> IndexMut<$index> for Nd<T, $rank> {
            fn index_mut(&mut self, _: $index) -> &mut T {
                match self.0 {}
            }
        }
    )*};
}

indices! {
    [const N: usize] [usize; N] => N;
    [] usize => 1;
}

// SAFETY: the translator knows this type by its name.
unsafe impl<T: Element, const N: usize> DeviceValue for Nd<T, N> {
    type Argument<'a> = Self;

    fn describe_all(found: &mut Vec<Description>) {
        T::describe_all(found);
    }
}

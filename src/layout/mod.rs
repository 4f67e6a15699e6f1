//! Shapes and signed strides. Everything here is pure arithmetic on indices.

mod axes;
mod compose;
mod nest;
mod overlap;
mod position;
mod rearrange;
#[cfg(feature = "distributed")]
mod region;
mod shape;
mod slice;

use smallvec::{SmallVec, smallvec};

use crate::error::{Result, bail, brief};

pub(crate) use axes::AxisSet;
pub use axes::{Axes, Axis, AxisList, AxisOrAll, Keep};
pub(crate) use nest::LoopNest;
pub use position::{Position, Signed};
#[cfg(feature = "distributed")]
pub(crate) use region::{Parts, Region, Span};
pub(crate) use shape::{
    Dims, Tuple, broadcast_shapes, check_computed_shape, check_shape, infer_shape,
};
pub use shape::{INFER, Shape};
pub use slice::{Selects, SliceItem, SliceRange};

pub(crate) type Strides = SmallVec<[isize; 4]>;

/// Where each element of an array lies in a flat sequence: at `offset + strides · index`.
///
/// The sequence is a buffer, or the row-major order of an expression that is never stored.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub shape: Dims,
    pub strides: Strides,
    pub offset: isize,
}

/// Copies a shape or strides. `SmallVec::clone` would push the items one at a time.
#[inline(always)]
fn copy_of<T: Copy>(items: &SmallVec<[T; 4]>) -> SmallVec<[T; 4]> {
    match items.spilled() {
        true => SmallVec::from_slice(items),
        // SAFETY: the items are inline and `Copy`, so the value owns nothing.
        false => unsafe { std::ptr::read(items) },
    }
}

impl Clone for Layout {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { shape: copy_of(&self.shape), strides: copy_of(&self.strides), offset: self.offset }
    }
}

impl Layout {
    /// The row-major layout of a shape that passed [`check_shape`].
    #[inline(always)]
    pub fn contiguous(shape: &[usize]) -> Self {
        // Every node needs one of these, so the usual ranks are spelled out.
        let inline = |rank, shape, strides| Self {
            shape: Dims::from_buf_and_len(shape, rank),
            strides: Strides::from_buf_and_len(strides, rank),
            offset: 0,
        };
        match *shape {
            [] => inline(0, [0; 4], [0; 4]),
            [len] => inline(1, [len, 0, 0, 0], [1, 0, 0, 0]),
            [rows, len] => inline(2, [rows, len, 0, 0], [len.max(1) as isize, 1, 0, 0]),
            _ => Self::contiguous_of_any_rank(shape),
        }
    }

    fn contiguous_of_any_rank(shape: &[usize]) -> Self {
        let mut strides: Strides = smallvec![1; shape.len()];
        let mut step = 1;
        for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
            *stride = step;
            step = step.wrapping_mul(extent.max(1) as isize);
        }
        Self { shape: Dims::from_slice(shape), strides, offset: 0 }
    }

    /// The layout in which every element of `shape` is at one position.
    pub fn single(position: isize, shape: &[usize]) -> Self {
        Self {
            shape: Dims::from_slice(shape),
            strides: smallvec![0; shape.len()],
            offset: position,
        }
    }

    /// The layout whose positions are each element's index along one axis.
    pub fn coordinate(shape: &[usize], axis: usize) -> Self {
        let mut layout = Self::single(0, shape);
        layout.strides[axis] = 1;
        layout
    }

    /// Whether this view of an array of `shape` changes nothing.
    pub fn is_identity_of(&self, shape: &[usize]) -> bool {
        self.offset == 0 && *self.shape == *shape && self.is_contiguous()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The extent and stride of each axis along which there is more than one element.
    #[inline]
    pub fn non_unit_axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + '_ {
        let axes = self.shape.iter().copied().zip(self.strides.iter().copied());
        axes.filter(|&(extent, _)| extent > 1)
    }

    /// Whether the elements follow each other in row-major order, from any offset.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        let in_order = self.non_unit_axes().rev().all(|(extent, stride)| {
            let step = expected;
            expected *= extent as isize;
            stride == step
        });
        in_order || self.shape.contains(&0)
    }

    /// The lowest and highest position of any element. The layout must not be empty.
    pub fn bounds(&self) -> (isize, isize) {
        self.non_unit_axes().fold((self.offset, self.offset), |(low, high), (extent, stride)| {
            let reach = (extent as isize - 1) * stride;
            (low + reach.min(0), high + reach.max(0))
        })
    }

    /// Reorders the axes, so that axis `k` of the result is axis `axes[k]` of this layout.
    pub fn permuted(&self, axes: &[usize]) -> Result<Self> {
        let rank = self.shape.len();
        if axes.len() != rank || !(0..rank).all(|axis| axes.contains(&axis)) {
            let shape = Tuple(&self.shape);
            let axes = brief::list(axes.iter().map(|&axis| shape::shown(axis)));
            bail!(Index, "[{axes}] does not name each of the {rank} axes of shape {shape} once");
        }
        Ok(Self {
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
            offset: self.offset,
        })
    }

    /// Reverses the order of the axes.
    pub fn transposed(&self) -> Self {
        let mut layout = self.clone();
        layout.shape.reverse();
        layout.strides.reverse();
        layout
    }

    /// Repeats the elements to fill `shape`, by NumPy's broadcasting rule.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        let fits = self.shape.len() <= shape.len()
            && self.shape.iter().rev().zip(shape.iter().rev()).all(|(&a, &b)| a == b || a == 1);
        if !fits {
            bail!(Shape, "cannot broadcast shape {} to {}", Tuple(&self.shape), Tuple(shape));
        }
        let mut strides: Strides = smallvec![0; shape.len()];
        let own_axes = self.shape.iter().zip(&self.strides).rev();
        for (stride, (&extent, &own)) in strides.iter_mut().rev().zip(own_axes) {
            *stride = if extent == 1 { 0 } else { own };
        }
        Ok(Self { shape: Dims::from_slice(shape), strides, offset: self.offset })
    }

    /// Like [`broadcast`](Self::broadcast), but an assigned value may also have spare leading
    /// axes of length 1.
    pub fn broadcast_for_assignment(&self, shape: &[usize]) -> Result<Self> {
        let spare = self.shape.len().saturating_sub(shape.len());
        if self.shape[..spare].iter().any(|&extent| extent != 1) {
            return self.broadcast(shape);
        }
        let own_shape = self.shape[spare..].into();
        let strides = self.strides[spare..].into();
        Self { shape: own_shape, strides, offset: self.offset }.broadcast(shape)
    }

    /// Repeats each element along the axes that `shape` has after this layout's own.
    pub fn extend_to(&mut self, shape: &[usize]) {
        self.shape.extend_from_slice(&shape[self.shape.len()..]);
        self.strides.resize(shape.len(), 0);
    }

    /// Drops the axes from `rank` on, if all their strides are 0.
    pub fn trim_to(&mut self, rank: usize) {
        if self.strides[rank..].iter().all(|&stride| stride == 0) {
            self.shape.truncate(rank);
            self.strides.truncate(rank);
        }
    }

    /// The layout with one element along each axis whose stride is 0.
    pub fn without_broadcasts(&self) -> Self {
        let mut layout = self.clone();
        let axes = layout.shape.iter_mut().zip(&self.strides);
        axes.filter(|(_, stride)| **stride == 0).for_each(|(extent, _)| *extent = (*extent).min(1));
        layout
    }

    /// The same shape and strides, this many positions further on.
    #[inline]
    pub fn shifted(&self, by: isize) -> Self {
        Self { offset: self.offset + by, ..self.clone() }
    }

    /// The elements `start..start + len` along one axis.
    pub fn narrowed(&self, axis: usize, start: usize, len: usize) -> Self {
        let mut layout = self.clone();
        layout.offset += start as isize * layout.strides[axis];
        layout.shape[axis] = len;
        layout
    }

    /// The first and last `edge` elements along each axis that is longer than both together, which
    /// are what is printed of a large array. Each such axis becomes two, of lengths 2 and `edge`.
    pub fn edges(&self, edge: usize) -> Self {
        let mut layout = Self { shape: Dims::new(), strides: Strides::new(), offset: self.offset };
        for (&extent, &stride) in self.shape.iter().zip(&self.strides) {
            if extent > 2 * edge {
                layout.shape.extend([2, edge]);
                layout.strides.extend([(extent - edge) as isize * stride, stride]);
            } else {
                layout.shape.push(extent);
                layout.strides.push(stride);
            }
        }
        layout
    }
}

#[cfg(test)]
mod tests;

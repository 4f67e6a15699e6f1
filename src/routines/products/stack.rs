//! The operands and results of BLAS, which are stacks of matrices in planned arrays.

use super::gemm::{Factor, MAX_EXTENT, MatrixOp};
use crate::error::Result;
use crate::layout::{Layout, LoopNest};
use crate::primitive::{PlanBuilder, PlannedArray};

/// The `op` and the leading dimension with which BLAS can read the matrices in place, or `None` if
/// they need a copy. BLAS is column-major, so what it reads is each matrix's transpose.
pub(super) fn blas_access(layout: &Layout, is_conjugated: bool) -> Option<(MatrixOp, usize)> {
    let rank = layout.shape.len() - 2;
    let (sides, steps) = (&layout.shape[rank..], &layout.strides[rank..]);
    let is_along = |inner: usize| {
        steps[inner] == 1
            && (sides[inner] as isize..=MAX_EXTENT as isize).contains(&steps[1 - inner])
    };
    match is_conjugated {
        _ if layout.strides.iter().any(|&stride| stride < 0) => None,
        false if is_along(1) => Some((MatrixOp::Plain, steps[0] as usize)),
        false if is_along(0) => Some((MatrixOp::Transposed, steps[1] as usize)),
        true if is_along(0) => Some((MatrixOp::Adjoint, steps[1] as usize)),
        _ => None,
    }
}

/// Matrices along the last two axes of an array, or their conjugates.
pub(super) struct Stack {
    pub array: PlannedArray,
    pub is_conjugated: bool,
}

impl Stack {
    pub fn plain(array: &PlannedArray) -> Self {
        Self { array: array.clone(), is_conjugated: false }
    }

    /// Splits the shape into that of the stack and that of one matrix.
    pub fn split_shape(&self) -> (&[usize], &[usize]) {
        self.array.shape().split_at(self.array.shape().len() - 2)
    }

    /// The rows and the columns of one matrix.
    pub fn sides(&self) -> [usize; 2] {
        self.split_shape().1.try_into().expect("a matrix has two axes")
    }

    pub fn transposed(mut self) -> Self {
        let rank = self.array.shape().len();
        self.array.layout = self.array.layout.swapped(rank - 2, rank - 1);
        self
    }

    /// The offset of each matrix from the first, as a layout that is broadcast to the shape
    /// `stack`.
    pub fn starts(&self, stack: &[usize]) -> Result<Layout> {
        let Layout { shape, strides, .. } = &self.array.layout;
        let (shape, strides) = (shape[..stack.len()].into(), strides[..stack.len()].into());
        Layout { shape, strides, offset: 0 }.broadcast(stack)
    }

    /// Whether the matrices, broadcast to `stack`, are evenly spaced, as one batched call needs.
    pub fn has_one_stride(&self, stack: &[usize]) -> Result<bool> {
        let starts = self.starts(stack)?;
        Ok(LoopNest::new(&Layout::contiguous(stack), [&starts].into_iter()).rank() == 1)
    }

    /// Copies a view of the matrices to a row-major temporary, and applies any conjugation.
    pub fn copy_of(&self, builder: &mut PlanBuilder, view: Layout) -> Result<Self> {
        let copy = builder.temporary(self.array.dtype, &view.shape)?;
        match self.is_conjugated {
            true => builder.copy_conjugated(&self.array.with_layout(view), &copy)?,
            false => builder.copy(&self.array.with_layout(view), &copy)?,
        }
        Ok(Self::plain(&copy.read_only()))
    }

    pub fn is_readable(&self) -> bool {
        blas_access(&self.array.layout, self.is_conjugated).is_some()
    }

    /// The layout without the repeats that come from broadcasting the stack.
    pub fn distinct(&self) -> Layout {
        let mut distinct = self.array.layout.clone();
        for axis in (0..distinct.shape.len() - 2).filter(|&axis| distinct.strides[axis] == 0) {
            distinct.shape[axis] = 1;
        }
        distinct
    }

    /// Copies the distinct matrices, unless BLAS can read them as they are.
    pub fn readable(self, builder: &mut PlanBuilder) -> Result<Self> {
        if self.is_readable() { Ok(self) } else { self.copy_of(builder, self.distinct()) }
    }

    /// Describes the matrices, `stride` elements apart, as an operand of a [`Gemm`]. The address is
    /// filled in at each run.
    pub fn factor(&self, stride: isize) -> Factor {
        let (op, leading) = blas_access(&self.array.layout, self.is_conjugated)
            .expect("the stack was made readable");
        Factor { address: 0, op, leading, stride: stride as usize }
    }
}

#[test]
fn rows_too_far_apart_for_blas_are_copied() {
    let rows =
        |apart| Layout { strides: smallvec::smallvec![apart, 1], ..Layout::contiguous(&[9, 9]) };
    assert_eq!(blas_access(&rows(i32::MAX as isize), false), Some((MatrixOp::Plain, MAX_EXTENT)));
    assert_eq!(blas_access(&rows(1 << 31), false), None);
    assert_eq!(blas_access(&rows(1 << 31).transposed(), true), None);
}

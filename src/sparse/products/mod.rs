//! Matrix products of a compressed matrix.

mod dense;
mod sparse;
pub(super) mod tiles;

use cupric::Result;

use crate::scipy_style::{fail, tuple};
pub(super) use dense::{dense, row_sums};
pub(super) use sparse::sparse;

pub(super) fn check_shapes(matrix: &[usize; 2], operand: &[usize]) -> Result<()> {
    if !matches!(*operand, [height] | [height, _] if height == matrix[1]) {
        let (width, matrix, operand) = (matrix[1], tuple(matrix), tuple(operand));
        fail!(
            Shape,
            "a matrix of shape {matrix} needs a vector or matrix of {width} rows, not shape {operand}"
        );
    }
    Ok(())
}

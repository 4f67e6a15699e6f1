//! ILU(0) on the host: Gaussian elimination that drops whatever falls outside the matrix's pattern.

use cupric::{FloatOrComplex, Result};
use faer::traits::ComplexField;
use faer::traits::math_utils::{is_finite, recip};
use sprs::CsMat;

use crate::scipy_style::fail;

/// The factors L, whose diagonal is 1, and U of a square CSR matrix.
pub(super) fn factor<D: FloatOrComplex + ComplexField>(matrix: CsMat<D>) -> Result<[CsMat<D>; 2]> {
    let side = matrix.rows();
    let (indptr, indices, mut values) = matrix.into_raw_storage();
    let mut diagonal = Vec::with_capacity(side);
    // The current row's entry in each column.
    let mut entry_in = vec![None; side];
    for row in 0..side {
        let entries = indptr[row]..indptr[row + 1];
        entries.clone().for_each(|entry| entry_in[indices[entry]] = Some(entry));
        for entry in entries.clone().take_while(|&entry| indices[entry] < row) {
            let (above, pivot): (usize, usize) = (indices[entry], diagonal[indices[entry]]);
            // Complex division would square the pivot, which can overflow.
            let multiplier = values[entry] * recip(&values[pivot]);
            values[entry] = multiplier;
            for other in pivot + 1..indptr[above + 1] {
                if let Some(target) = entry_in[indices[other]] {
                    let update = multiplier * values[other];
                    values[target] -= update;
                }
            }
        }
        let pivot = entry_in[row].map_or(D::zero(), |entry| values[entry]);
        if pivot.is_zero() || !is_finite(&pivot) {
            fail!(
                Value,
                "the pivot of row {row} is {pivot}; reorder the matrix, or add to its diagonal"
            );
        }
        diagonal.extend(entry_in[row]);
        entries.for_each(|entry| entry_in[indices[entry]] = None);
    }

    Ok([true, false].map(|is_lower| {
        let (mut pointers, mut columns, mut data) = (vec![0], Vec::new(), Vec::new());
        for (row, &pivot) in diagonal.iter().enumerate() {
            for entry in if is_lower { indptr[row]..pivot + 1 } else { pivot..indptr[row + 1] } {
                columns.push(indices[entry]);
                data.push(if is_lower && entry == pivot { D::one() } else { values[entry] });
            }
            pointers.push(columns.len());
        }
        CsMat::new((side, side), pointers, columns, data)
    }))
}

//! QR and singular values of matrices that have few columns and any number of rows.

use super::heuristics::{MAX_SLAB_COLUMNS, MAX_SLAB_ROWS};
use super::launch::max_qr_rows;
use super::{Kernel, is_raised};
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::routines::linalg::iteration::Spectrum;
use crate::routines::linalg::lapack::{Vectors, When};
use crate::routines::linalg::matrices::{in_double_precision, joined, last_axes, product, split};
use crate::routines::linalg::scaling::{largest_size, shifted, shifts_for};
use crate::routines::shape::join::join_along;

/// The rows or the columns of each matrix from `start` to `end`, where `axis` counts from the last.
fn range(a: &NodeRef, axis: usize, start: usize, end: usize) -> Result<NodeRef> {
    let axis = a.shape().len() - 1 - axis;
    graph::view(a, |layout| Ok(layout.narrowed(axis, start, end - start)))
}

const ROWS: usize = 1;
const COLUMNS: usize = 0;

fn qr_kernel(a: &NodeRef, vectors: Vectors) -> Result<Kernel> {
    let (_, rows, columns) = split(a.shape())?;
    let inner = if vectors == Vectors::Full { rows } else { rows.min(columns) };
    Ok(Kernel::Qr { inner, wants_q: vectors != Vectors::None })
}

/// Whether [`qr`] takes these matrices.
pub fn takes_qr(a: &NodeRef, vectors: Vectors) -> Result<bool> {
    let (_, rows, columns) = split(a.shape())?;
    let kernel = qr_kernel(a, vectors)?;
    let has_slabs = vectors != Vectors::Full && columns < rows && columns <= MAX_SLAB_COLUMNS;
    kernel.takes_sides(a, [if has_slabs { columns } else { rows }, columns])
}

/// Q and R, as expressions. The elements must have been scaled, so that any R is in range.
///
/// Rows that do not fit in shared memory are cut into slabs, which are factored as a stack. Their
/// Rs then take their place in a shorter matrix with the same R (this is TSQR). The first rows stay
/// out of the slabs, since they decide the signs, which so remain LAPACK's.
pub fn qr(a: &NodeRef, vectors: Vectors) -> Result<[NodeRef; 2]> {
    let kernel = qr_kernel(a, vectors)?;
    if kernel.takes(a)? {
        return kernel.apply(When::Lazily, &[a]);
    }
    let (leading, rows, columns) = split(a.shape())?;
    let max_rows = max_qr_rows(exec::device_of([a])?.profile(), a.dtype, columns);
    let height = (max_rows - columns).min(MAX_SLAB_ROWS);
    let count = (rows - columns) / height;
    let top = rows - count * height;
    let cut = |a: &NodeRef, height| {
        let below = range(a, ROWS, top, top + count * height)?;
        graph::reshape(&below, &joined(leading, &[count, height, columns]))
    };
    let below_top_of = |a: &NodeRef, slabs: &NodeRef| {
        let height = split(slabs.shape())?.1;
        let below = graph::reshape(slabs, &joined(leading, &[count * height, columns]))?;
        join_along(vec![range(a, ROWS, 0, top)?, below], leading.len())
    };

    let [slab_qs, slab_rs] = kernel.apply(When::Lazily, &[&cut(a, height)?])?;
    let [q, r] = qr(&below_top_of(a, &slab_rs)?, vectors)?;
    if vectors == Vectors::None {
        return Ok([q, r]);
    }
    Ok([below_top_of(&q, &product(slab_qs, cut(&q, columns)?)?)?, r])
}

/// Whether [`svd`] takes these matrices, which are not wider than tall.
pub fn takes_svd(a: &NodeRef, vectors: Vectors) -> Result<bool> {
    let (_, rows, columns) = split(a.shape())?;
    let kernel = Kernel::Svd { wants_vectors: vectors != Vectors::None };
    Ok(kernel.takes_sides(a, [columns; 2])? && (rows == columns || takes_qr(a, vectors)?))
}

/// The singular values, with U and the adjoint of V, which are empty if they are not wanted. A tall
/// matrix is first reduced to the R of its QR factorisation. It waits for the device, and returns
/// `None` if a matrix is not finite or does not converge.
pub fn svd(a: &NodeRef, vectors: Vectors) -> Result<Option<(Spectrum, [NodeRef; 2])>> {
    let (leading, rows, columns) = split(a.shape())?;
    let kernel = Kernel::Svd { wants_vectors: vectors != Vectors::None };
    if rows == columns {
        let [scaled, shifts, u, vh, flag] = kernel.apply(When::Now, &[a])?;
        return Ok((!is_raised(&flag)?).then_some((Spectrum { scaled, shifts }, [u, vh])));
    }

    // The CPU device computes in double precision, so it does not round R either.
    let is_widened = !exec::device_of([a])?.profile().has_cheap_barriers;
    let a = if is_widened { in_double_precision(a.clone()) } else { a.clone() };
    let first_shifts = shifts_for(largest_size(&a, last_axes(&a, 2))?, 1)?;
    let [q, r] = qr(&shifted(a, &first_shifts)?, vectors)?;
    let [scaled, shifts, u, vh, flag] =
        kernel.apply(When::Lazily, &[&range(&r, ROWS, 0, columns)?])?;
    let first_shifts = graph::reshape(&first_shifts, &joined(leading, &[1]))?;
    let shifts = graph::binary(Op::Add, first_shifts, shifts)?;
    let u = match vectors {
        Vectors::None => u,
        Vectors::Reduced => product(q, u)?,
        Vectors::Full => {
            let turned = product(range(&q, COLUMNS, 0, columns)?, u)?;
            join_along(vec![turned, range(&q, COLUMNS, columns, rows)?], leading.len() + 1)?
        }
    };
    let [scaled, shifts, u, vh, flag] = When::Now.evaluate([scaled, shifts, u, vh, flag])?;
    Ok((!is_raised(&flag)?).then_some((Spectrum { scaled, shifts }, [u, vh])))
}

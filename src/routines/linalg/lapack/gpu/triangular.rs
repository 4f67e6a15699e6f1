//! Triangular solves, by cuBLAS. The notes of the parent module hold for its `unsafe` blocks.

use std::ffi::{c_int, c_void};

use cudarc::cublas::sys::{
    cublasDiagType_t, cublasFillMode_t, cublasOperation_t, cublasSideMode_t,
};

use super::addresses::list_addresses;
use super::cublas;
use super::limits::{MAX_BATCH, MAX_BATCHED_SIDE, MAX_COLUMNS, chunks, int_sides, is_batched};
use crate::dtype::Value;
use crate::error::Result;
use crate::primitive::PlanBuilder;
use crate::routines::linalg::lapack::stack::{Stack, call};
use crate::routines::linalg::lapack::{Stacks, Triangle};

pub(super) fn plan(builder: &mut PlanBuilder, [a, b]: Stacks<2>, triangle: Triangle) -> Result<()> {
    let stack = Stack::of(a);
    let t = stack.dtype;
    let (n, _) = int_sides(stack.rows, stack.columns)?;
    let side = cublasSideMode_t::CUBLAS_SIDE_LEFT;
    let fill = match triangle.is_lower {
        true => cublasFillMode_t::CUBLAS_FILL_MODE_LOWER,
        false => cublasFillMode_t::CUBLAS_FILL_MODE_UPPER,
    };
    let op =
        if triangle.is_transposed { cublasOperation_t::CUBLAS_OP_T } else { cublas::NO_TRANSPOSE };
    let unit = match triangle.has_unit_diagonal {
        true => cublasDiagType_t::CUBLAS_DIAG_UNIT,
        false => cublasDiagType_t::CUBLAS_DIAG_NON_UNIT,
    };
    // The factor 1, in memory that is aligned for any type.
    let mut one = 0u128;
    bytemuck::bytes_of_mut(&mut one)[..t.size()]
        .copy_from_slice(&Value::Integer(1).to_scalar(t)?.bytes()[..t.size()]);

    if is_batched(&stack, MAX_BATCHED_SIDE) && Stack::of(b).columns <= MAX_COLUMNS {
        let stacks = [a, b, &list_addresses(builder, a)?, &list_addresses(builder, b)?];
        call(builder, "cuBLAS trsmBatched", stacks, move |_, [_, b, a_list, b_list]| {
            let (alpha, width) = ((&raw const one).cast(), b.columns as c_int);
            cublas::with_handle(|h| {
                // SAFETY: see the notes.
                chunks(b.count, MAX_BATCH).try_for_each(|(k, count)| unsafe {
                    let (a, b) = (a_list.pointer(k), b_list.pointer(k));
                    cublas::trsm_batched(
                        t, h, side, fill, op, unit, n, width, alpha, a, n, b, n, count,
                    )
                })
            })
        });
        return Ok(());
    }
    let max_columns = MAX_COLUMNS.min((c_int::MAX / n) as usize);
    call(builder, "cuBLAS trsm", [a, b], move |_, [a, b]| {
        cublas::with_handle(|h| {
            for k in 0..b.count {
                for (column, width) in chunks(b.columns, max_columns) {
                    let b = b.pointer::<c_void>(k).wrapping_byte_add(column * b.rows * t.size());
                    let (alpha, a) = ((&raw const one).cast(), a.pointer(k));
                    // SAFETY: see the notes. The columns lie within the matrix.
                    unsafe {
                        cublas::trsm(t, h, side, fill, op, unit, n, width, alpha, a, n, b, n)?
                    };
                }
            }
            Ok(())
        })
    });
    Ok(())
}

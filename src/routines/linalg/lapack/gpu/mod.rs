//! LAPACK's routines on a GPU, by cuSOLVER and cuBLAS.
//!
//! The `unsafe` blocks rest on the same facts. Each stack holds packed matrices of the sizes that
//! are passed, so its rows are its leading dimension. Only the callee can see those that are
//! written. Workspaces have the length that the library asked for. Memory is freed in the stream's
//! order, so it outlives the work that was queued on it.
//!
//! In the calls, `t` is the element type and `h` the library's handle. `m` and `n` are the rows and
//! the columns, and `k` numbers the matrices.

mod addresses;
mod cublas;
mod cusolver;
mod eig;
mod limits;
mod polar;
mod triangular;
mod typed;

use std::ffi::{c_int, c_schar, c_void};

use addresses::list_addresses;
use cusolver::{Fill, Job};
use limits::{
    JACOBI_ROWS_PER_CALL, MAX_BATCH, MAX_BATCHED_SIDE, MAX_COLUMNS, MAX_JACOBI_EIGH_SIDE,
    MAX_JACOBI_SIDE, Workspace, chunks, int_sides, is_batched,
};

use super::stack::{Stack, call};
use super::{Lapack, Method, Stacks, Triangle, Vectors};
use crate::dtype::DType;
use crate::error::Result;
use crate::primitive::PlanBuilder;

const LOWER: Fill = Fill::CUBLAS_FILL_MODE_LOWER;

/// The implementation of [`Lapack`] for a GPU.
pub(in crate::routines::linalg) struct Gpu;

fn job(wants_vectors: bool) -> Job {
    if wants_vectors { Job::CUSOLVER_EIG_MODE_VECTOR } else { Job::CUSOLVER_EIG_MODE_NOVECTOR }
}

impl Lapack for Gpu {
    fn lu(&self, builder: &mut PlanBuilder, [a, pivots, info]: Stacks<3>) -> Result<()> {
        let stack = Stack::of(a);
        let t = stack.dtype;
        let (n, _) = int_sides(stack.rows, stack.columns)?;
        if is_batched(&stack, MAX_BATCHED_SIDE) {
            let stacks = [a, &list_addresses(builder, a)?, pivots, info];
            call(builder, "cuBLAS getrfBatched", stacks, move |_, [a, addresses, pivots, info]| {
                cublas::with_handle(|h| {
                    // SAFETY: see the module's notes.
                    chunks(a.count, MAX_BATCH).try_for_each(|(k, count)| unsafe {
                        let (pivots, info) = (pivots.pointer(k), info.pointer(k));
                        cublas::getrf_batched(t, h, n, addresses.pointer(k), n, pivots, info, count)
                    })
                })
            });
            return Ok(());
        }
        call(builder, "cuSOLVER getrf", [a, pivots, info], move |context, [a, pivots, info]| {
            // SAFETY: see the module's notes.
            cusolver::with_handle(|h| unsafe {
                let query = |len| cusolver::getrf_buffer_size(t, h, n, n, a.pointer(0), n, len);
                let work = Workspace::new(context, &a, query)?;
                (0..a.count).try_for_each(|k| {
                    let (pivots, info) = (pivots.pointer(k), info.pointer(k));
                    cusolver::getrf(t, h, n, n, a.pointer(k), n, work.pointer, pivots, info)
                })
            })
        });
        Ok(())
    }

    // The `info` of `getrs` tells only of bad arguments, which the status reports too.
    fn lu_solve(&self, builder: &mut PlanBuilder, [lu, pivots, b]: Stacks<3>) -> Result<()> {
        let stack = Stack::of(lu);
        let t = stack.dtype;
        let (n, _) = int_sides(stack.rows, stack.columns)?;
        if is_batched(&stack, MAX_BATCHED_SIDE) && Stack::of(b).columns <= MAX_COLUMNS {
            let (lu_list, b_list) = (list_addresses(builder, lu)?, list_addresses(builder, b)?);
            let stacks = [lu, pivots, b, &lu_list, &b_list];
            call(
                builder,
                "cuBLAS getrsBatched",
                stacks,
                move |_, [_, pivots, b, lu_list, b_list]| {
                    let op = cublas::NO_TRANSPOSE;
                    let width = b.columns as c_int;
                    let mut info = 0;
                    cublas::with_handle(|h| {
                        // SAFETY: see the module's notes. This `info` is the host's.
                        chunks(b.count, MAX_BATCH).try_for_each(|(k, count)| unsafe {
                            let (a, p, b) =
                                (lu_list.pointer(k), pivots.pointer(k), b_list.pointer(k));
                            cublas::getrs_batched(
                                t,
                                h,
                                op,
                                n,
                                width,
                                a,
                                n,
                                p,
                                b,
                                n,
                                &raw mut info,
                                count,
                            )
                        })
                    })
                },
            );
            return Ok(());
        }
        let info = stack.temporary(builder, DType::Int32, [1, 1])?;
        let max_columns = MAX_COLUMNS.min((c_int::MAX / n) as usize);
        call(builder, "cuSOLVER getrs", [lu, pivots, b, &info], move |_, [lu, pivots, b, info]| {
            cusolver::with_handle(|h| {
                for k in 0..b.count {
                    for (column, width) in chunks(b.columns, max_columns) {
                        let b =
                            b.pointer::<c_void>(k).wrapping_byte_add(column * b.rows * t.size());
                        let (a, p, info) = (lu.pointer(k), pivots.pointer(k), info.pointer(k));
                        let op = cusolver::NO_TRANSPOSE;
                        // SAFETY: see the module's notes. The columns lie within the matrix.
                        unsafe { cusolver::getrs(t, h, op, n, width, a, n, p, b, n, info)? };
                    }
                }
                Ok(())
            })
        });
        Ok(())
    }

    fn triangular_solve(
        &self,
        builder: &mut PlanBuilder,
        stacks: Stacks<2>,
        triangle: Triangle,
    ) -> Result<()> {
        triangular::plan(builder, stacks, triangle)
    }

    fn cholesky(&self, builder: &mut PlanBuilder, [a, info]: Stacks<2>) -> Result<()> {
        let stack = Stack::of(a);
        let t = stack.dtype;
        let (n, _) = int_sides(stack.rows, stack.columns)?;
        if is_batched(&stack, MAX_BATCHED_SIDE) {
            let stacks = [a, &list_addresses(builder, a)?, info];
            call(builder, "cuSOLVER potrfBatched", stacks, move |_, [a, addresses, info]| {
                cusolver::with_handle(|h| {
                    // SAFETY: see the module's notes.
                    chunks(a.count, MAX_BATCH).try_for_each(|(k, count)| unsafe {
                        let (addresses, info) = (addresses.pointer(k), info.pointer(k));
                        cusolver::potrf_batched(t, h, LOWER, n, addresses, n, info, count)
                    })
                })
            });
            return Ok(());
        }
        call(builder, "cuSOLVER potrf", [a, info], move |context, [a, info]| {
            // SAFETY: see the module's notes.
            cusolver::with_handle(|h| unsafe {
                let query = |len| cusolver::potrf_buffer_size(t, h, LOWER, n, a.pointer(0), n, len);
                let work = Workspace::new(context, &a, query)?;
                (0..a.count).try_for_each(|k| {
                    let (a, info) = (a.pointer(k), info.pointer(k));
                    cusolver::potrf(t, h, LOWER, n, a, n, work.pointer, work.len, info)
                })
            })
        });
        Ok(())
    }

    // The `info` of these routines tells only of bad arguments, which the status reports too.
    fn qr(&self, builder: &mut PlanBuilder, [a, q]: Stacks<2>) -> Result<()> {
        let stack = Stack::of(a);
        let t = stack.dtype;
        let (m, n) = int_sides(stack.rows, stack.columns)?;
        let (_, width) = int_sides(stack.rows, Stack::of(q).columns)?;
        let steps = m.min(n);
        let tau = stack.temporary(builder, t, [steps as usize, 1])?;
        let info = stack.temporary(builder, DType::Int32, [1, 1])?;
        call(builder, "cuSOLVER geqrf", [a, &tau, &info], move |context, [a, tau, info]| {
            // SAFETY: see the module's notes.
            cusolver::with_handle(|h| unsafe {
                let query = |len| cusolver::geqrf_buffer_size(t, h, m, n, a.pointer(0), m, len);
                let work = Workspace::new(context, &a, query)?;
                (0..a.count).try_for_each(|k| {
                    let (a, tau, info) = (a.pointer(k), tau.pointer(k), info.pointer(k));
                    cusolver::geqrf(t, h, m, n, a, m, tau, work.pointer, work.len, info)
                })
            })
        });
        // `orgqr` turns the reflections, which lie in the first columns, into Q.
        if width > steps {
            builder.zero(q)?;
        }
        let [from, to] = [a, q].map(|each| {
            each.with_layout(each.layout.narrowed(a.shape().len() - 2, 0, steps as usize))
        });
        builder.copy(&from, &to)?;
        call(builder, "cuSOLVER orgqr", [q, &tau, &info], move |context, [q, tau, info]| {
            // SAFETY: see the module's notes.
            cusolver::with_handle(|h| unsafe {
                let work = Workspace::new(context, &q, |len| {
                    cusolver::orgqr_buffer_size(
                        t,
                        h,
                        m,
                        width,
                        steps,
                        q.pointer(0),
                        m,
                        tau.pointer(0),
                        len,
                    )
                })?;
                (0..q.count).try_for_each(|k| {
                    let (q, tau, info) = (q.pointer(k), tau.pointer(k), info.pointer(k));
                    cusolver::orgqr(t, h, m, width, steps, q, m, tau, work.pointer, work.len, info)
                })
            })
        });
        Ok(())
    }

    fn eigh(
        &self,
        builder: &mut PlanBuilder,
        stacks: Stacks<3>,
        wants_vectors: bool,
    ) -> Result<()> {
        let stack = Stack::of(stacks[0]);
        let t = stack.dtype;
        let (n, _) = int_sides(stack.rows, stack.columns)?;
        let job = job(wants_vectors);
        if Self::prefers_jacobi_eigh(stack.count, stack.rows) {
            // The workspace grows with the matrices' area.
            let batch = MAX_BATCH / stack.rows.div_ceil(MAX_JACOBI_SIDE).pow(2);
            call(builder, "cuSOLVER syevjBatched", stacks, move |context, [all, values, info]| {
                chunks(all.count, batch).try_for_each(|(k, count)| {
                    let (a, w, info) = (all.pointer(k), values.pointer(k), info.pointer(k));
                    // SAFETY: see the module's notes.
                    cusolver::with_handle(|h| unsafe {
                        use cusolver::{syevj_batched, syevj_batched_buffer_size};
                        let settings = cusolver::syevj_settings()?;
                        let params = settings.raw;
                        let query = |len| {
                            syevj_batched_buffer_size(
                                t, h, job, LOWER, n, a, n, w, len, params, count,
                            )
                        };
                        let Workspace { pointer, len } = Workspace::new(context, &all, query)?;
                        syevj_batched(
                            t, h, job, LOWER, n, a, n, w, pointer, len, info, params, count,
                        )
                    })?;
                    context.free_scratch();
                    Ok(())
                })
            });
            return Ok(());
        }
        call(builder, "cuSOLVER syevd", stacks, move |context, [a, values, info]| {
            // SAFETY: see the module's notes.
            cusolver::with_handle(|h| unsafe {
                let work = Workspace::new(context, &a, |len| {
                    cusolver::syevd_buffer_size(
                        t,
                        h,
                        job,
                        LOWER,
                        n,
                        a.pointer(0),
                        n,
                        values.pointer(0),
                        len,
                    )
                })?;
                (0..a.count).try_for_each(|k| {
                    let (a, w, info) = (a.pointer(k), values.pointer(k), info.pointer(k));
                    cusolver::syevd(t, h, job, LOWER, n, a, n, w, work.pointer, work.len, info)
                })
            })
        });
        Ok(())
    }

    // `gesvd` is a QR iteration, whichever method is asked for.
    fn svd(
        &self,
        builder: &mut PlanBuilder,
        [a, values, info, u, vh]: Stacks<5>,
        vectors: Vectors,
        _: Method,
    ) -> Result<()> {
        let stack = Stack::of(a);
        let t = stack.dtype;
        let (m, n) = int_sides(stack.rows, stack.columns)?;
        int_sides(stack.rows, Stack::of(u).columns)?;
        let job = match vectors {
            Vectors::None => b'N',
            Vectors::Reduced => b'S',
            Vectors::Full => b'A',
        } as c_schar;
        let unconverged = stack.temporary(builder, t.real(), [stack.columns, 1])?;
        let stacks = [a, values, u, vh, &unconverged, info];
        call(builder, "cuSOLVER gesvd", stacks, move |context, [a, s, u, vh, rest, info]| {
            // SAFETY: see the module's notes. Vectors that are not wanted are null, and not written.
            cusolver::with_handle(|h| unsafe {
                let query = |len| cusolver::gesvd_buffer_size(t, h, m, n, len);
                let Workspace { pointer: work, len } = Workspace::new(context, &a, query)?;
                (0..a.count).try_for_each(|k| {
                    let [a, s, u, vh, rest] = [a, s, u, vh, rest].map(|stack| stack.pointer(k));
                    let info = info.pointer(k);
                    cusolver::gesvd(
                        t, h, job, job, m, n, a, m, s, u, m, vh, n, work, len, rest, info,
                    )
                })
            })
        });
        Ok(())
    }
}

impl Gpu {
    /// Whether Jacobi's method is the fastest for the eigenvalues of `count` matrices of this side.
    pub fn prefers_jacobi_eigh(count: usize, side: usize) -> bool {
        count > side.div_ceil(JACOBI_ROWS_PER_CALL) && side <= MAX_JACOBI_EIGH_SIDE
    }

    /// Whether Jacobi's method is the fastest for `count` matrices whose longer side is `side`.
    pub fn prefers_jacobi_svd(count: usize, side: usize, wants_vectors: bool) -> bool {
        (count > 1 || wants_vectors) && side <= MAX_JACOBI_SIDE
    }

    /// Plans [`Routine::Eig`](super::Routine::Eig) on `[a, values, vectors, info]`.
    pub fn eig(builder: &mut PlanBuilder, stacks: Stacks<4>) -> Result<()> {
        eig::plan(builder, stacks)
    }

    /// Plans [`Routine::JacobiSvd`](super::Routine::JacobiSvd) on `[a, values, info, u, v]`.
    pub fn jacobi_svd(
        builder: &mut PlanBuilder,
        stacks: Stacks<5>,
        wants_vectors: bool,
    ) -> Result<()> {
        use cusolver::{gesvdj_batched, gesvdj_batched_buffer_size};
        let stack = Stack::of(stacks[0]);
        let t = stack.dtype;
        let (m, n) = int_sides(stack.rows, stack.columns)?;
        let job = job(wants_vectors);
        call(
            builder,
            "cuSOLVER gesvdjBatched",
            stacks,
            move |context, [all, values, info, u, v]| {
                chunks(all.count, MAX_BATCH).try_for_each(|(k, count)| {
                    let [a, s, u, v] = [all, values, u, v].map(|stack| stack.pointer(k));
                    let info = info.pointer(k);
                    // SAFETY: see the module's notes.
                    cusolver::with_handle(|h| unsafe {
                        let settings = cusolver::gesvdj_settings()?;
                        let params = settings.raw;
                        let Workspace { pointer: work, len } =
                            Workspace::new(context, &all, |len| {
                                gesvdj_batched_buffer_size(
                                    t, h, job, m, n, a, m, s, u, m, v, n, len, params, count,
                                )
                            })?;
                        gesvdj_batched(
                            t, h, job, m, n, a, m, s, u, m, v, n, work, len, info, params, count,
                        )
                    })?;
                    context.free_scratch();
                    Ok(())
                })
            },
        );
        Ok(())
    }
}

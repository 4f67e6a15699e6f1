//! LAPACK's routines as one primitive, and what each device supplies for it.

mod cpu;
mod gpu;
mod info;
mod stack;

use super::matrices::{in_double_precision, joined, split, transposed};
use crate::dtype::DType;
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::primitive::{ArrayType, PlanBuilder, PlannedArray, Primitive};

pub(super) use gpu::Gpu;
pub(super) use info::{NOT_FINITE, check, name_of};

/// One of LAPACK's routines, on stacks of equally many matrices, none of them empty. Each input
/// and result is a stack of matrices, and a vector is a matrix of one column. `info` is an `i32`
/// for each matrix, which is 0 unless the matrix failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Routine {
    /// `getrf`: from `a` to `[factors, pivots, info]`. Step `k` swaps row `k` with row
    /// `pivots[k] - 1`. `info` is the position, from 1, of the first zero on U's diagonal.
    Lu,
    /// `getrs`: from `[b, factors, pivots]` to the solutions.
    LuSolve,
    /// `trsm`: from `[b, a]` to the solutions.
    TriangularSolve(Triangle),
    /// `geev`, which only a GPU has: from `a` to `[values, vectors, info]`. The values are complex. A real matrix's vectors are
    /// real: a conjugate pair of values, of which the first has the positive imaginary part, has the real
    /// and the imaginary part of that one's vector. Vectors that are not wanted have no columns.
    Eig { wants_vectors: bool },
    /// `potrf`: from `a` to `[transposed factor, info]`. So the factor itself is row-major, and needs
    /// no copy to be returned.
    Cholesky,
    /// `geqrf`, and then `orgqr`: from `a` to `[r, q]`. R is the upper triangle of the first. Q has
    /// `inner` columns, which is from the shorter side of `a` to its number of rows.
    Qr { inner: usize },
    /// `syevd`: from `a` to `[vectors, values, info]`. The values are in ascending order. If the
    /// vectors are not wanted, their contents are unspecified.
    Eigh { wants_vectors: bool },
    /// `gesvd`, for no more columns than rows: from `a` to `[values, info, u, vh]`. Vectors that
    /// are not wanted have no columns.
    Svd { vectors: Vectors, method: Method },
    /// `gesvdjBatched`, which only a GPU has: from `a` to `[values, info, u, v]`, with a square
    /// `u`. If the vectors are not wanted, their contents are unspecified.
    JacobiSvd { wants_vectors: bool },
    /// `gesvdp` in double precision, which only a GPU has: from `a` to `[values, info, u, v]`. `info` is also positive for
    /// a matrix that is so nearly singular that the library has perturbed it.
    PolarSvd { vectors: Vectors },
}

/// Which part of a matrix a triangular solve reads, and whether it then transposes that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Triangle {
    pub is_lower: bool,
    pub is_transposed: bool,
    pub has_unit_diagonal: bool,
}

/// Which left singular vectors of a tall matrix are wanted, along with all the right ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Vectors {
    None,
    Reduced,
    Full,
}

/// How to find eigenvalues or singular values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// The method that is fastest for the size and the number of the matrices.
    Fastest,
    /// QR iteration, which is the most robust against underflow.
    QrIteration,
}

/// When the steps of an algorithm are evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    /// The steps are evaluated at once, so that several later evaluations can use their results.
    Now,
    /// The steps are evaluated with the expression that they become part of. That expression must
    /// read an array, so that its device is known.
    Lazily,
}

/// Describes the one step of a lazy factorisation whose matrices read no array.
pub(super) const AFTER_THE_DEVICE_IS_KNOWN: &str =
    "plans the factorisation as it runs, since its matrices are not yet tied to a device";

impl When {
    /// Evaluates the nodes together if this is `Now`, and otherwise returns them as they are.
    pub fn evaluate<const N: usize>(self, mut nodes: [NodeRef; N]) -> Result<[NodeRef; N]> {
        if self == Self::Now {
            exec::evaluate_together(&mut nodes)?;
        }
        Ok(nodes)
    }
}

impl Routine {
    /// Applies the routine to stacks of shape `[.., rows, columns]`, and gives its `N` results in
    /// the same form.
    pub fn apply<const N: usize>(self, when: When, inputs: &[&NodeRef]) -> Result<[NodeRef; N]> {
        let by_columns = inputs.iter().map(|input| transposed(input)).collect::<Result<_>>()?;
        let results = graph::apply(None, self, by_columns)?.into_vec().try_into().ok();
        let mut results = when.evaluate::<N>(results.expect("the routine has N results"))?;
        for result in &mut results {
            *result = transposed(result)?;
        }
        Ok(results)
    }
}

// SAFETY: each result is a copy of an input, or zeros, or numbers that a library writes, and any
// bits are a valid number. The libraries write only results and temporaries.
unsafe impl Primitive for Routine {
    fn name(&self) -> &'static str {
        match self {
            Self::Lu => "lu",
            Self::LuSolve => "lu_solve",
            Self::TriangularSolve(_) => "solve_triangular",
            Self::Eig { .. } => "eig",
            Self::Cholesky => "cholesky",
            Self::Qr { .. } => "qr",
            Self::Eigh { .. } => "eigh",
            Self::Svd { .. } | Self::JacobiSvd { .. } | Self::PolarSvd { .. } => "svd",
        }
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let a = inputs[0].clone();
        let (leading, columns, rows) = split(inputs[0].shape())?;
        let stack =
            |dtype, rows, columns| ArrayType::new(dtype, &joined(leading, &[columns, rows]));
        let info = stack(DType::Int32, 1, 1);
        let values = stack(a.dtype.real(), columns, 1);
        let svd = |u_columns, v_columns| {
            let dtype = inputs[0].dtype;
            let [u, v] = [stack(dtype, rows, u_columns), stack(dtype, columns, v_columns)];
            vec![values.clone(), info.clone(), u, v]
        };
        Ok(match *self {
            Self::Lu => vec![a, stack(DType::Int32, rows, 1), info],
            Self::LuSolve | Self::TriangularSolve(_) => vec![a],
            Self::Eig { wants_vectors } => {
                let vectors = stack(a.dtype, rows, if wants_vectors { rows } else { 0 });
                vec![stack(a.dtype.promote(DType::Complex64), rows, 1), vectors, info]
            }
            Self::Cholesky => vec![a, info],
            Self::Qr { inner } => vec![a.clone(), stack(a.dtype, rows, inner)],
            Self::Eigh { .. } => vec![a, values, info],
            Self::Svd { vectors: Vectors::None, .. } => svd(0, 0),
            Self::Svd { vectors: Vectors::Reduced, .. } => svd(columns, columns),
            Self::Svd { vectors: Vectors::Full, .. } | Self::JacobiSvd { .. } => svd(rows, columns),
            Self::PolarSvd { vectors: Vectors::Full } => svd(rows, columns),
            Self::PolarSvd { .. } => svd(columns, columns),
        })
    }

    /// The libraries overwrite the first input, so it is copied whatever its layout.
    fn can_read(&self, input: usize, _: &PlannedArray) -> bool {
        input == 0
    }

    fn can_write(&self, _: usize, _: &PlannedArray) -> bool {
        false
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let lapack = if builder.device().is_gpu() { &Gpu } else { cpu::routines(inputs[0].dtype) };
        let a = match self {
            Self::Svd { .. }
            | Self::JacobiSvd { .. }
            | Self::PolarSvd { .. }
            | Self::Eig { .. } => builder.row_major_copy(&inputs[0])?,
            _ => builder.copy(&inputs[0], &results[0]).map(|()| results[0].clone())?,
        };
        match (*self, results) {
            (Self::Lu, [_, pivots, info]) => {
                builder.zero(info)?;
                lapack.lu(builder, [&a, pivots, info])
            }
            (Self::LuSolve, _) => lapack.lu_solve(builder, [&inputs[1], &inputs[2], &a]),
            (Self::TriangularSolve(triangle), _) => {
                lapack.triangular_solve(builder, [&inputs[1], &a], triangle)
            }
            (Self::Eig { .. }, [values, vectors, info]) => {
                assert!(builder.device().is_gpu(), "the matrices' device chose the routine");
                builder.zero(info)?;
                Gpu::eig(builder, [&a, values, vectors, info])
            }
            (Self::Cholesky, [_, info]) => {
                builder.zero(info)?;
                lapack.cholesky(builder, [&a, info])?;
                stack::lower_to_row_major(builder, &a);
                Ok(())
            }
            (Self::Qr { .. }, [_, q]) => lapack.qr(builder, [&a, q]),
            (Self::Eigh { wants_vectors }, [_, values, info]) => {
                builder.zero(info)?;
                lapack.eigh(builder, [&a, values, info], wants_vectors)
            }
            (Self::Svd { vectors, method }, [values, info, u, vh]) => {
                builder.zero(info)?;
                lapack.svd(builder, [&a, values, info, u, vh], vectors, method)
            }
            (Self::JacobiSvd { wants_vectors }, [values, info, u, v]) => {
                assert!(builder.device().is_gpu(), "the matrices' device chose the routine");
                builder.zero(info)?;
                Gpu::jacobi_svd(builder, [&a, values, info, u, v], wants_vectors)
            }
            (Self::PolarSvd { vectors }, [values, info, u, v]) => {
                assert!(builder.device().is_gpu(), "the matrices' device chose the routine");
                builder.zero(info)?;
                Gpu::polar_svd(builder, [&a, values, info, u, v], vectors)
            }
            _ => unreachable!("`results` gave their number"),
        }
    }
}

/// Stacks, as a library call takes them.
pub(super) type Stacks<'a, const N: usize> = [&'a PlannedArray; N];

/// Plans the calls of each [`Routine`] on one kind of device. A stack named `a` or `b` starts as a
/// copy of the first input, and is overwritten. `info` starts as zeros.
pub(super) trait Lapack {
    /// Plans [`Routine::Lu`] on `[a, pivots, info]`.
    fn lu(&self, builder: &mut PlanBuilder, stacks: Stacks<3>) -> Result<()>;

    /// Plans [`Routine::LuSolve`] on `[factors, pivots, b]`.
    fn lu_solve(&self, builder: &mut PlanBuilder, stacks: Stacks<3>) -> Result<()>;

    /// Plans [`Routine::TriangularSolve`] on `[triangles, b]`.
    fn triangular_solve(
        &self,
        builder: &mut PlanBuilder,
        stacks: Stacks<2>,
        triangle: Triangle,
    ) -> Result<()>;

    /// Plans [`Routine::Cholesky`] on `[a, info]`.
    fn cholesky(&self, builder: &mut PlanBuilder, stacks: Stacks<2>) -> Result<()>;

    /// Plans [`Routine::Qr`] on `[a, q]`.
    fn qr(&self, builder: &mut PlanBuilder, stacks: Stacks<2>) -> Result<()>;

    /// Plans [`Routine::Eigh`] on `[a, values, info]`.
    fn eigh(&self, builder: &mut PlanBuilder, stacks: Stacks<3>, wants_vectors: bool)
    -> Result<()>;

    /// Plans [`Routine::Svd`] on `[a, values, info, u, vh]`.
    fn svd(
        &self,
        builder: &mut PlanBuilder,
        stacks: Stacks<5>,
        vectors: Vectors,
        method: Method,
    ) -> Result<()>;
}

/// Whether the matrices will be factored on a GPU.
pub(super) fn is_on_gpu(a: &NodeRef) -> Result<bool> {
    Ok(exec::device_of([a])?.is_gpu())
}

/// The matrices in the type that their device factors them in. The CPU device always uses double
/// precision, as NumPy does. A GPU keeps single precision, which is much faster on most cards.
pub(super) fn in_working_precision(a: NodeRef) -> Result<NodeRef> {
    Ok(if is_on_gpu(&a)? { a } else { in_double_precision(a) })
}

//! LAPACK's routines on the CPU device, by faer. They take only double precision.

mod householder;

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::lu::partial_pivoting::factor as lu;
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::linalg::triangular_solve;
use faer::traits::ComplexField;
use faer::traits::math_utils::{abs, conj, from_f64, imag, mul, mul_real, one, real, zero};
use faer::{Auto, Mat, MatRef, Par, Side, c64};

use super::stack::{Stack, call};
use super::{Lapack, Method, Stacks, Triangle, Vectors};
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::primitive::PlanBuilder;

/// The CPU device's routines for `f64` or for `Complex<f64>`.
pub(super) fn routines(dtype: DType) -> &'static dyn Lapack {
    if dtype.kind() == Kind::Complex { &Faer(c64::ZERO) } else { &Faer(0.0) }
}

/// faer's routines for elements of type `T`. The field's value is not used.
struct Faer<T>(T);

trait Double: ComplexField<Real = f64> + Copy + 'static {}
impl Double for f64 {}
impl Double for c64 {}

/// A matrix's elements. `T` is the stack's element type.
fn elements<T>(stack: &Stack, matrix: usize) -> &[T] {
    assert_eq!(size_of::<T>(), stack.dtype.size());
    // SAFETY: the CPU device's memory is the host's, and its work is finished. The stack holds this
    // many aligned numbers there, for which any bits are valid.
    unsafe { std::slice::from_raw_parts(stack.pointer(matrix), stack.rows * stack.columns) }
}

/// Fills a matrix of a result or a temporary with a function of the row and the column. `T` is the
/// stack's element type.
fn fill<T>(stack: &Stack, matrix: usize, element: impl Fn(usize, usize) -> T) {
    assert_eq!(size_of::<T>(), stack.dtype.size());
    let first = stack.pointer::<T>(matrix);
    for k in 0..stack.rows * stack.columns {
        // SAFETY: this is an aligned place in the stack's host memory, which nobody else can see.
        unsafe { first.add(k).write(element(k % stack.rows, k / stack.rows)) };
    }
}

/// Copies one matrix of the stack into a matrix of faer's.
fn read<T: Double>(stack: &Stack, matrix: usize) -> Mat<T> {
    MatRef::<T>::from_column_major_slice(elements(stack, matrix), stack.rows, stack.columns)
        .to_owned()
}

/// Converts a permutation of the rows to LAPACK's pivots: for each step, the row to swap with,
/// counted from 1.
fn swaps_for(order: &[usize]) -> Vec<i32> {
    let mut rows: Vec<_> = (0..order.len()).collect();
    let swap_in = |(step, wanted): (usize, &usize)| {
        let from = rows.iter().position(|row| row == wanted).expect("the order has each row");
        rows.swap(step, from);
        from as i32 + 1
    };
    order.iter().enumerate().map(swap_in).collect()
}

/// A factor of magnitude 1 that makes a number real.
fn phase_to_real<T: Double>(x: T) -> T {
    if imag(&x) == 0.0 { one() } else { mul_real(&conj(&x), &abs(&x).recip().copysign(real(&x))) }
}

/// Adds a call that cannot fail.
fn add_call<const N: usize>(
    builder: &mut PlanBuilder,
    routine: &str,
    stacks: Stacks<N>,
    work: impl Fn([&Stack; N]) + Send + Sync + 'static,
) -> Result<()> {
    call(builder, routine, stacks, move |_, stacks| {
        work(stacks.each_ref());
        Ok(())
    });
    Ok(())
}

impl<T: Double> Lapack for Faer<T> {
    fn lu(&self, builder: &mut PlanBuilder, stacks: Stacks<3>) -> Result<()> {
        add_call(builder, "faer LU", stacks, Self::run_lu)
    }

    fn lu_solve(&self, builder: &mut PlanBuilder, stacks: Stacks<3>) -> Result<()> {
        add_call(builder, "faer triangular solves", stacks, Self::run_lu_solve)
    }

    fn triangular_solve(
        &self,
        builder: &mut PlanBuilder,
        stacks: Stacks<2>,
        triangle: Triangle,
    ) -> Result<()> {
        add_call(builder, "faer triangular solve", stacks, move |stacks| {
            Self::run_triangular_solve(stacks, triangle)
        })
    }

    fn cholesky(&self, builder: &mut PlanBuilder, stacks: Stacks<2>) -> Result<()> {
        add_call(builder, "faer Cholesky", stacks, Self::run_cholesky)
    }

    fn qr(&self, builder: &mut PlanBuilder, stacks: Stacks<2>) -> Result<()> {
        add_call(builder, "faer QR", stacks, Self::run_qr)
    }

    fn eigh(
        &self,
        builder: &mut PlanBuilder,
        stacks: Stacks<3>,
        wants_vectors: bool,
    ) -> Result<()> {
        add_call(builder, "faer eigh", stacks, move |stacks| Self::run_eigh(stacks, wants_vectors))
    }

    fn svd(
        &self,
        builder: &mut PlanBuilder,
        stacks: Stacks<5>,
        vectors: Vectors,
        method: Method,
    ) -> Result<()> {
        add_call(builder, "faer SVD", stacks, move |stacks| Self::run_svd(stacks, vectors, method))
    }
}

impl<T: Double> Faer<T> {
    fn run_lu([a, pivots, info]: [&Stack; 3]) {
        let side = a.rows;
        let scratch_size =
            lu::lu_in_place_scratch::<usize, T>(side, side, Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(scratch_size);
        let mut order = vec![0usize; side];
        let mut places = vec![0; side];
        for k in 0..a.count {
            let mut factors = read::<T>(a, k);
            let scratch = MemStack::new(&mut scratch);
            lu::lu_in_place(
                factors.as_mut(),
                &mut order,
                &mut places,
                Par::Seq,
                scratch,
                Default::default(),
            );
            let swaps = swaps_for(&order);
            let first_zero = (0..side).position(|step| factors[(step, step)] == zero());
            fill(a, k, |row, column| factors[(row, column)]);
            fill(pivots, k, |step, _| swaps[step]);
            fill(info, k, |_, _| first_zero.map_or(0, |step| step as i32 + 1));
        }
    }

    fn run_lu_solve([lu, pivots, b]: [&Stack; 3]) {
        for k in 0..b.count {
            let (factors, mut x) = (read::<T>(lu, k), read::<T>(b, k));
            for (step, &from) in elements::<i32>(pivots, k).iter().enumerate() {
                faer::perm::swap_rows_idx(x.as_mut(), step, from as usize - 1);
            }
            triangular_solve::solve_unit_lower_triangular_in_place(
                factors.as_ref(),
                x.as_mut(),
                Par::Seq,
            );
            triangular_solve::solve_upper_triangular_in_place(
                factors.as_ref(),
                x.as_mut(),
                Par::Seq,
            );
            fill(b, k, |row, column| x[(row, column)]);
        }
    }

    fn run_triangular_solve([a, b]: [&Stack; 2], triangle: Triangle) {
        use triangular_solve::{
            solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place,
            solve_unit_upper_triangular_in_place, solve_upper_triangular_in_place,
        };
        let Triangle { is_lower, is_transposed, has_unit_diagonal } = triangle;
        for k in 0..b.count {
            let stored = MatRef::<T>::from_column_major_slice(elements(a, k), a.rows, a.columns);
            let (a, mut x) =
                (if is_transposed { stored.transpose() } else { stored }, read::<T>(b, k));
            match (is_lower != is_transposed, has_unit_diagonal) {
                (true, false) => solve_lower_triangular_in_place(a, x.as_mut(), Par::Seq),
                (true, true) => solve_unit_lower_triangular_in_place(a, x.as_mut(), Par::Seq),
                (false, false) => solve_upper_triangular_in_place(a, x.as_mut(), Par::Seq),
                (false, true) => solve_unit_upper_triangular_in_place(a, x.as_mut(), Par::Seq),
            }
            fill(b, k, |row, column| x[(row, column)]);
        }
    }

    fn run_cholesky([a, info]: [&Stack; 2]) {
        for k in 0..a.count {
            match read::<T>(a, k).llt(Side::Lower) {
                Ok(factors) => fill(a, k, |row, column| factors.L()[(row, column)]),
                Err(_) => fill(info, k, |_, _| 1i32),
            }
        }
    }

    fn run_qr([a, all_q]: [&Stack; 2]) {
        let steps = a.rows.min(a.columns);
        for k in 0..a.count {
            let mut r = read::<T>(a, k);
            let q = householder::qr(r.as_mut(), all_q.columns);
            // LAPACK's R has a real diagonal.
            let phases: Vec<T> = (0..steps).map(|step| phase_to_real(r[(step, step)])).collect();
            fill(a, k, |row, column| match phases.get(row) {
                Some(phase) if row == column => from_f64(real(&mul(phase, &r[(row, row)]))),
                Some(phase) => mul(phase, &r[(row, column)]),
                None => r[(row, column)],
            });
            fill(all_q, k, |row, column| {
                mul(&q[(row, column)], &phases.get(column).map_or_else(one, conj))
            });
        }
    }

    fn run_eigh([a, values, info]: [&Stack; 3], vectors: bool) {
        let side = a.rows;
        let wanted = if vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
        let scratch_size =
            evd::self_adjoint_evd_scratch::<T>(side, wanted, Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(scratch_size);
        let mut w = Diag::<T>::zeros(side);
        let mut v = vectors.then(|| Mat::zeros(side, side));
        for k in 0..a.count {
            let outcome = evd::self_adjoint_evd(
                read(a, k).as_ref(),
                w.as_mut(),
                v.as_mut().map(Mat::as_mut),
                Par::Seq,
                MemStack::new(&mut scratch),
                Default::default(),
            );
            fill(info, k, |_, _| i32::from(outcome.is_err()));
            fill(values, k, |row, _| real(&w[row]));
            if let Some(v) = &v {
                fill(a, k, |row, column| v[(row, column)]);
            }
        }
    }

    fn run_svd([a, values, info, all_u, all_vh]: [&Stack; 5], vectors: Vectors, method: Method) {
        let (rows, columns) = (a.rows, a.columns);
        let wanted = match vectors {
            Vectors::None => ComputeSvdVectors::No,
            Vectors::Reduced => ComputeSvdVectors::Thin,
            Vectors::Full => ComputeSvdVectors::Full,
        };
        // faer may start with a QR factorisation, which would turn small singular values into
        // zeros.
        let mut tuning = SvdParams { qr_ratio_threshold: f64::INFINITY, ..Auto::<T>::auto() };
        if method == Method::QrIteration {
            tuning.recursion_threshold = usize::MAX;
        }
        let scratch_size =
            svd::svd_scratch::<T>(rows, columns, wanted, wanted, Par::Seq, tuning.into());
        let [mut u, mut v] = [all_u, all_vh]
            .map(|all| (vectors != Vectors::None).then(|| Mat::<T>::zeros(all.rows, all.columns)));
        let mut scratch = MemBuffer::new(scratch_size);
        let mut s = Diag::<T>::zeros(columns);
        for k in 0..a.count {
            let outcome = svd::svd(
                read(a, k).as_ref(),
                s.as_mut(),
                u.as_mut().map(Mat::as_mut),
                v.as_mut().map(Mat::as_mut),
                Par::Seq,
                MemStack::new(&mut scratch),
                tuning.into(),
            );
            // Divide and conquer can leave the values of a singular matrix out of order.
            let is_descending = s.column_vector().iter().map(real).is_sorted_by(|a, b| a >= b);
            fill(info, k, |_, _| i32::from(outcome.is_err() || !is_descending));
            fill(values, k, |row, _| real(&s[row]));
            if let (Some(u), Some(v)) = (&u, &v) {
                fill(all_u, k, |row, column| u[(row, column)]);
                fill(all_vh, k, |row, column| conj(&v[(column, row)]));
            }
        }
    }
}

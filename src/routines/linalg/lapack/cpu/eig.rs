//! `geev` on the CPU device. faer finds the eigenpairs, but does not balance the matrix first, as LAPACK does.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::traits::math_utils::{abs, mul_real};
use faer::{Mat, Par, c64};

use super::{Double, Stack, fill, read};

/// The eigenvalues of a matrix, or `None` if they do not converge. Any vectors get the form that
/// [`Routine::Eig`](super::super::Routine::Eig) describes.
pub(super) trait Eig: Sized {
    fn eig(
        a: &Mat<Self>,
        vectors: Option<&mut Mat<Self>>,
        scratch: &mut MemStack,
    ) -> Option<Vec<c64>>;
}

impl Eig for f64 {
    fn eig(
        a: &Mat<f64>,
        mut vectors: Option<&mut Mat<f64>>,
        scratch: &mut MemStack,
    ) -> Option<Vec<c64>> {
        let side = a.nrows();
        let (mut re, mut im) = (Diag::zeros(side), Diag::zeros(side));
        let right = vectors.as_deref_mut().map(Mat::as_mut);
        evd::evd_real(
            a.as_ref(),
            re.as_mut(),
            im.as_mut(),
            None,
            right,
            Par::Seq,
            scratch,
            Default::default(),
        )
        .ok()?;
        let mut values = Vec::new();
        while values.len() < side {
            let first = values.len();
            let value = c64::new(re[first], im[first].abs());
            values.push(value);
            if value.im != 0.0 {
                values.push(value.conj());
                if let Some(vectors) = vectors.as_deref_mut().filter(|_| im[first] < 0.0) {
                    vectors.col_mut(first + 1).iter_mut().for_each(|part| *part = -*part);
                }
            }
        }
        Some(values)
    }
}

impl Eig for c64 {
    fn eig(
        a: &Mat<c64>,
        vectors: Option<&mut Mat<c64>>,
        scratch: &mut MemStack,
    ) -> Option<Vec<c64>> {
        let (mut values, right) = (Diag::zeros(a.nrows()), vectors.map(Mat::as_mut));
        evd::evd_cplx(
            a.as_ref(),
            values.as_mut(),
            None,
            right,
            Par::Seq,
            scratch,
            Default::default(),
        )
        .ok()?;
        Some(values.column_vector().iter().copied().collect())
    }
}

pub(super) fn run<T: Double>([a, values, vectors, info]: [&Stack; 4]) {
    let (side, wants_vectors) = (a.rows, vectors.columns != 0);
    let wanted = if wants_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let size =
        evd::evd_scratch::<T>(side, ComputeEigenvectors::No, wanted, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(size);
    for k in 0..a.count {
        let mut matrix = read::<T>(a, k);
        let scales = balance(&mut matrix);
        let mut right = Mat::<T>::zeros(side, vectors.columns);
        let found =
            T::eig(&matrix, wants_vectors.then_some(&mut right), MemStack::new(&mut scratch));
        fill(info, k, |_, _| i32::from(found.is_none()));
        fill(values, k, |row, _| found.as_ref().map_or(c64::ZERO, |found| found[row]));
        fill(vectors, k, |row, column| mul_real(&right[(row, column)], &scales[row]));
    }
}

/// Multiplies each column by a power of two and divides its row by the same, until the two have about equal
/// norms, and returns those factors. The eigenvalues stay, and their errors shrink with the matrix's norm.
fn balance<T: Double>(a: &mut Mat<T>) -> Vec<f64> {
    /// A step must shrink the two norms' sum to this share of it.
    const MIN_GAIN: f64 = 0.95;
    /// The factors stay within this ratio of 1, so that the vectors' squares are in range.
    const MAX_SCALE: f64 = 1e150;
    let side = a.nrows();
    let mut scales = vec![1.0; side];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (k, scale) in scales.iter_mut().enumerate() {
            let [column, row]: [f64; 2] =
                [a.col(k), a.row(k).transpose()].map(|line| line.iter().map(abs).sum());
            let factor = ((row.log2() - column.log2()) / 2.0).round().exp2();
            let is_better = column * factor + row / factor < MIN_GAIN * (column + row);
            if is_better && (MAX_SCALE.recip()..MAX_SCALE).contains(&(*scale * factor)) {
                for other in (0..side).filter(|&other| other != k) {
                    a[(other, k)] = mul_real(&a[(other, k)], &factor);
                    a[(k, other)] = mul_real(&a[(k, other)], &factor.recip());
                }
                *scale *= factor;
                has_changed = true;
            }
        }
    }
    scales
}

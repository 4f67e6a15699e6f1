//! Dense linear algebra by the textbook's loops, a vector or a single element at a time.

use cupric::{self as cp, ix};

use super::noise;
use crate::run::{Results, Run};

/// The lower triangle of `c = alpha * a @ a.T + beta * c`.
pub fn syrk(run: &mut Run) -> Results {
    let (n, terms) = run.size((170, 130), (12, 9));
    let (alpha, beta) = (0.75, 1.25);
    let a = noise(&[n, terms], 1).eval()?;
    let mut c = noise(&[n, n], 2).eval()?;

    run.once(|| {
        for i in 0..n {
            ix!(c[i, ..=i] *= beta)?;
            for k in 0..terms {
                ix!(c[i, ..=i] += alpha * a[i, k] * a[..=i, k])?;
            }
        }
        Ok(vec![c])
    })
}

/// The QR factorisation, by the modified Gram-Schmidt process.
pub fn gramschmidt(run: &mut Run) -> Results {
    let (rows, columns) = run.size((220, 180), (14, 9));
    let mut a = noise(&[rows, columns], 1).eval()?;

    run.once(|| {
        let mut q = cp::zeros::<f64>([rows, columns]).eval()?;
        let mut r = cp::zeros::<f64>([columns, columns]).eval()?;
        for k in 0..columns {
            ix! {
                r[k, k] = a[.., k].dot(a[.., k]).sqrt();
                q[.., k] = a[.., k] / r[k, k];
            }?;
            for j in k + 1..columns {
                ix! {
                    r[k, j] = q[.., k].dot(a[.., j]);
                    a[.., j] -= q[.., k] * r[k, j];
                }?;
            }
        }
        Ok(vec![q, r])
    })
}

/// Cholesky's factor, row by row, over the lower triangle of a positive definite matrix.
pub fn cholesky(run: &mut Run) -> Results {
    let n = run.size(170, 11);
    let half = noise(&[n, n], 1).eval()?;
    let mut a = ix!(half + half.t() + 2 * n * cp::eye::<f64>(n)).eval()?;

    run.once(|| {
        for i in 0..n {
            for j in 0..i {
                ix! {
                    a[i, j] -= a[i, ..j].dot(a[j, ..j]);
                    a[i, j] /= a[j, j];
                }?;
            }
            ix! {
                a[i, i] -= a[i, ..i].dot(a[i, ..i]);
                a[i, i] = a[i, i].sqrt();
            }?;
        }
        Ok(vec![a])
    })
}

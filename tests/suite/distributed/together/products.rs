//! Products of split operands.

use cupric::{self as cp, prelude::*};

use crate::support::ranks::{assert_same, every_split, on_ranks, sample};

#[test]
fn matrices_multiply_however_they_are_split() {
    on_ranks(&[1, 2, 3], |comm| {
        let (a, b) = (sample::<f64>(&[30, 41], 1), sample::<f64>(&[41, 29], 2));
        let expected = a.matmul(&b).to_vec()?;
        for left in every_split(comm, &a).iter().chain([&a]) {
            for right in every_split(comm, &b).iter().chain([&b]) {
                let axes = [left, right].map(Array::split_axis);
                assert_eq!(
                    left.matmul(right).gather()?.to_vec()?,
                    expected,
                    "split along {axes:?}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn other_products_match_the_whole_arrays() {
    on_ranks(&[1, 3], |comm| {
        let (x, stack) = (sample::<f32>(&[11, 6], 1), sample::<f32>(&[4, 10, 10], 2));
        assert_same(comm, &x, |x| x.t().matmul(x));
        assert_same(comm, &x, |x| x.matmul(x.slice(s![3])));
        assert_same(comm, &x, |x| x.vdot(x));
        assert_same(comm, &x, |x| x.slice(s![.., 0]).dot(x.slice(s![.., 1])));
        assert_same(comm, &x, |x| x.cast::<i32>().matmul(x.cast::<i32>().t()));
        assert_same(comm, &x, |x| x.cast::<f16>().t().matmul(x.cast::<f16>()));
        assert_same(comm, &stack, |x| x.matmul(x));
        assert_same(comm, &stack, |x| cp::einsum("bij,bjk->ki", [x, x]));
        Ok(())
    });
}

#[cfg(feature = "linalg")]
#[test]
fn a_reduced_matrix_goes_on_to_linalg() {
    use crate::support::ranks::{assert_close, assert_near};
    on_ranks(&[2], |comm| {
        let x = sample::<f64>(&[20, 3], 1);
        let fit = |x: &Array<f64>| cp::linalg::solve(x.t().matmul(x), x.sum(0));
        assert_close(&fit(&comm.split(&x, 0)?)?, &fit(&x)?, 1e-12);
        assert_near(comm, &x, 1e-14, |x| cp::linalg::norm(x));
        Ok(())
    });
}

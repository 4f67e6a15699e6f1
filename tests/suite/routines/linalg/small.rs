//! Each form of the kernels for small matrices. A stack ends within a warp, or within a block.

use super::*;

fn solve<T: Solvable + Plain>(shape: &[usize]) {
    let &[count, side, _] = shape else { unreachable!("it is the shape of b") };
    solves::<T>(&[count, side, side], shape);
}

/// The factors themselves are NumPy's, signs included, and not just some factors.
fn qr_signs<T: Solvable + Plain>(shape: &[usize]) {
    let (a, code) = made::<T>("conditioned", shape);
    let (q, r) = linalg::qr(&a).unwrap();
    agrees(q, &format!("qr({code})[0]"), side_of(shape).min(100));
    agrees(r, &format!("qr({code})[1]"), side_of(shape).min(100));
}

fn reduced_svd<T: Solvable + Plain>(shape: &[usize]) {
    let (a, code) = made::<T>("normal", shape);
    let (u, s, vh) = linalg::svd_reduced(&a).unwrap();
    holds(format!("la.is_svd({code}, {}, {}, {}, 0)", kept("u", u), kept("s", s), kept("vh", vh)));
    agrees(linalg::svdvals(&a).unwrap(), &format!("svdvals({code})"), side_of(shape).min(100));
}

on_shapes! {
    lu: [3, 19, 19], [131, 3, 3], [33, 8, 8], [5, 9, 9], [2, 32, 32];
    solve: [5, 7, 9], [70, 4, 1], [3, 2, 40], [2, 32, 100], [2, 32, 200];
    cholesky: [3, 19, 19], [131, 2, 2], [5, 9, 9], [2, 32, 32];
    qr: [3, 37, 6], [131, 3, 3], [35, 2, 4], [9, 16, 16], [2, 32, 32], [3, 5, 70], [9, 12, 4];
    qr_signs: [2, 1700, 7], [35, 4, 3], [5, 13, 13], [1100, 32], [13_000, 1];
    eigh: [3, 17, 17], [131, 3, 3], [35, 4, 4], [35, 2, 2], [9, 8, 8], [5, 16, 16];
    svd: [2, 19, 17], [131, 3, 3], [35, 4, 4], [35, 2, 3], [9, 8, 8], [5, 16, 16];
    reduced_svd: [3, 100, 3], [2, 1700, 7], [5, 2000];
    lstsq: [900, 16];
}

/// On the CPU device, the other tests give the libraries only `f64`.
#[test]
fn the_next_side_goes_to_the_libraries() {
    for check in [lu::<C32>, cholesky::<C32>, qr::<C32>, eigh::<C32>, svd::<C32>] {
        check(&[2, 33, 33]);
    }
}

#[test]
fn equal_rows_are_exactly_singular() -> cp::Result<()> {
    for side in [3, 9, 19] {
        let mut a = made::<f32>("normal", &[40, side, side]).0;
        a.assign(s![1.., 2], a.slice(s![1.., 0]))?;
        let determinants = linalg::det(&a)?.to_vec()?;
        assert!(determinants[0] != 0.0 && determinants[1..] == [0.0; 39], "{determinants:?}");
        assert_fails(linalg::inv(&a), ErrorKind::Value, &["matrix [1] in", "singular"]);
    }
    Ok(())
}

#[test]
fn a_matrix_has_the_same_factors_whatever_its_neighbours() -> cp::Result<()> {
    for side in [3, 8] {
        let mut a = made::<f64>("normal", &[9, side, side]).0;
        a.assign(s![4], cp::eye::<f64>(side) + a.slice(s![4]) * 1e-9)?;
        let (all, alone) = (linalg::svd(&a)?, linalg::svd(a.slice(s![4]))?);
        assert_eq!(all.0.slice(s![4]).to_vec()?, alone.0.to_vec()?);
        assert_eq!(all.1.slice(s![4]).to_vec()?, alone.1.to_vec()?);

        a.assign(s![3, 1, 1], f64::NAN)?;
        let (all, alone) = (linalg::qr(&a)?.0, linalg::qr(a.slice(s![4]))?.0);
        assert_eq!(all.slice(s![4]).to_vec()?, alone.to_vec()?);
        assert!(all.slice(s![3]).isnan().all(..).item()?);
    }
    Ok(())
}

#[test]
fn nan_in_a_slab_is_not_lost() -> cp::Result<()> {
    let mut a = made::<f64>("normal", &[2, 1700, 7]).0;
    a.assign(s![1, 1500, 6], f64::NAN)?;
    assert_eq!(linalg::qr(&a)?.0.isnan().mean([1, 2]).to_vec()?, [0.0, 1.0]);
    assert_fails(linalg::svdvals(&a), ErrorKind::Value, &["matrix [1] in", "holds NaN"]);
    Ok(())
}

#[test]
fn a_broadcast_matrix_is_not_copied_for_each_right_hand_side() {
    crate::support::process::alone(|| {
        let a = (cupric::eye::<f64>(16) * 2.0).broadcast_to([2, 1, 16, 16]).eval()?;
        let b = cupric::ones::<f64>([2, 500, 16, 1]).eval()?;
        let work = crate::support::work_of(|| cupric::linalg::solve(&a, &b));
        assert!(work.bytes_allocated < 8 * 8 * b.len() as u64, "{work:?}");
        assert!(cupric::linalg::solve(&a, &b)?.equal(0.5).all(..).item()?);
        Ok(())
    });
}

#[test]
fn any_axes_of_the_matrices_may_be_broadcast() {
    solves::<f64>(&[3, 1, 4, 4], &[2, 3, 5, 4, 2]);
    solves::<f32>(&[1, 2, 1, 5, 5], &[3, 1, 4, 5, 1]);
}

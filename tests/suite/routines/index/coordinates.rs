//! Routines that give indices (`tril_indices`, `argwhere`, `unravel_index`), against NumPy.

use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::assert_equal;
use crate::support::samples::small;

#[track_caller]
fn assert_indices(ours: (Expr<i64>, Expr<i64>), code: &str) {
    let (rows, columns) = cp::eval(ours).unwrap();
    assert_equal(rows, &format!("{code}[0]"));
    assert_equal(columns, &format!("{code}[1]"));
}

#[test]
fn triangles_have_numpys_indices() {
    for side in [0, 1, 70] {
        assert_indices(cp::triu_indices(side), &format!("np.triu_indices({side})"));
        assert_indices(cp::tril_indices(side), &format!("np.tril_indices({side})"));
    }
    for [n, m] in [[0, 3], [3, 0], [1, 4], [4, 1], [3, 6], [6, 3]] {
        for k in -7..=7 {
            let (upper, lower) = (cp::triu_indices_at([n, m], k), cp::tril_indices_at([n, m], k));
            assert_indices(upper, &format!("np.triu_indices({n}, {k}, {m})"));
            assert_indices(lower, &format!("np.tril_indices({n}, {k}, {m})"));
        }
    }
}

#[test]
fn the_ends_of_rows_are_exact_in_a_triangle_beyond_single_precision() -> cp::Result<()> {
    let side = 700_000_000;
    let (rows, columns) = cp::tril_indices(side as usize);
    for row in [4097, 16_777_217, side - 1i64] {
        let start = row * (row + 1) / 2;
        let around = |all: &Expr<i64>| all.clone().slice(s![start - 1..start + 1]).to_vec();
        assert_eq!([around(&rows)?, around(&columns)?], [[row - 1, row], [row - 1, 0]]);
    }
    Ok(())
}

#[test]
fn a_corner_of_a_vast_matrix_costs_only_its_elements() {
    let n = 1usize << 40;
    assert_indices(cp::triu_indices_at([n, 2], 0), "np.triu_indices(2)");
    let corner = cp::tril_indices_at([n, 2], 2 - n as i64);
    assert_indices(corner, "(np.tril_indices(2) + np.array([[2**40 - 2], [0]]))");
    assert_indices(cp::triu_indices_at([2, 3], i64::MIN), "np.triu_indices(2, -9, 3)");
    assert_indices(cp::tril_indices_at([2, 3], u64::MAX), "np.tril_indices(2, 9, 3)");
    let (rows, columns) = cp::tril_indices(n);
    for half in [rows, columns] {
        assert_fails(half.eval(), ErrorKind::Shape, &["tril_indices", "too large", file!()]);
    }
}

#[test]
fn argwhere_lists_true_elements() -> cp::Result<()> {
    for shape in [&[][..], &[1], &[0, 3], &[3, 4, 5]] {
        let (x, code) = small::<f32>(shape, 1);
        assert_equal(x.t().gt(-4).argwhere()?, &format!("np.argwhere({code}.T > -4)"));
    }
    assert_equal(cp::asarray(&[-0.0, f32::NAN, 0.0])?.argwhere()?, "[[1]]");
    assert_equal(cp::zeros::<f32>([2, 2]).argwhere()?, "np.zeros((0, 2), 'i8')");
    assert_equal(cp::argwhere(false)?, "np.argwhere(False)");
    Ok(())
}

#[test]
fn positions_unravel_and_are_checked() -> cp::Result<()> {
    let positions = cp::arange(0i32, 24, 1).reshape([4, 6]).eval()?;
    let indices = cp::eval(positions.t().unravel_index([2, 1, 4, 3]))?;
    assert_eq!(indices.len(), 4);
    for (axis, ours) in indices.iter().enumerate() {
        let all = "np.unravel_index(np.arange(24).reshape(4, 6).T.copy(), (2, 1, 4, 3))";
        assert_equal(ours, &format!("{all}[{axis}]"));
    }
    assert_equal(&cp::unravel_index((1u64 << 45) + 7, [1 << 20, 1 << 30])[0], "2**15");
    assert_equal(&cp::zeros::<i64>([0]).unravel_index([0, 3])[1], "np.zeros(0, 'i8')");

    let last_of =
        |position: i64, shape: [usize; 2]| cp::unravel_index(position, shape).remove(1).item();
    assert_eq!(last_of(5, [2, 3])?, 2);
    assert_fails(last_of(6, [2, 3]), ErrorKind::Index, &["unravel_index", "index 6", file!()]);
    assert_fails(last_of(-1, [2, 3]), ErrorKind::Value, &["unravel_index", "negative"]);
    assert_fails(last_of(0, [2, 0]), ErrorKind::Index, &["unravel_index", "(2, 0)"]);
    Ok(())
}

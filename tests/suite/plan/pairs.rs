//! Reductions over pairs at sizes where the planner picks tiles by itself.

use cupric::{self as cp, Result, prelude::*};

use crate::support::numpy;
use crate::support::samples::small;

#[test]
fn distances_and_integer_products_match_numpy_at_each_shape_of_tile() {
    for (points, centres, features) in [(17_000, 11, 25), (261, 260, 65), (20, 9100, 27)] {
        let ((x, a), (y, b)) =
            (small::<i32>(&[points, features], 1), small::<i32>(&[centres, features], 2));
        numpy::assert_equal(x.matmul(y.t()), &format!("{a} @ {b}.T"));
        let distances = (x.cast::<f32>().slice(s![.., NewAxis]) - y.cast::<f32>()).pow(2).sum(-1);
        numpy::assert_equal(
            distances.argmin(1),
            &format!("(({a}[:, None] - {b}) ** 2).sum(-1).argmin(1)"),
        );
    }
}

#[test]
fn long_sums_over_pairs_keep_their_error_bound() -> Result<()> {
    for len in [2048, 2049] {
        let x = cp::full([256, len], 0.1f32).eval()?;
        let sums = (x.slice(s![.., NewAxis]) + cp::full([len, 448], 0.1f32).eval()?.t()).sum(-1);
        numpy::assert_close(sums, &format!("np.full((256, 448), np.float32(0.2) * {len})"), 80);
    }
    Ok(())
}

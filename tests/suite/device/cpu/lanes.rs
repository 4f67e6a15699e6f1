//! Reductions and scans in the CPU device's own template.

use cupric::{self as cp, Complex, prelude::*};

use crate::support::numpy::{self, assert_close, assert_equal, assert_near, assert_same};
use crate::support::process::on_plain_cpu;
use crate::support::samples::small;

/// Along one axis or the other, these have rows with one lane, with lanes, split, interleaved in one run
/// and in several, and short enough to be interleaved although memory does not.
const SHAPES: [[usize; 2]; 6] =
    [[7, 9], [150, 1027], [2, 140_001], [600, 2100], [4099, 7], [4100, 50]];

#[test]
fn reductions_and_scans_of_every_form_of_row_give_numpys_values() {
    on_plain_cpu(|| {
        for shape in SHAPES {
            let (x, code) = small::<f32>(&shape, 1);
            let (z, complex) = small::<Complex<f64>>(&shape, 2);
            for axis in [0, 1] {
                assert_same(x.sum(axis), &format!("{code}.sum({axis})"));
                assert_same(z.sum(axis), &format!("{complex}.sum({axis})"));
                assert_same(x.cumsum(axis), &format!("{code}.cumsum({axis})"));
                assert_equal(x.argmin(axis), &format!("{code}.argmin({axis})"));
                assert_equal(x.gt(8.0).any(axis), &format!("({code} > 8).any({axis})"));
                assert_close(x.var(axis), &format!("{code}.var({axis}, 'f8').astype('f4')"), 2);

                let powers = (&x - x.max(Keep(axis))).exp();
                let softmax = "(lambda p, k: (p / p.sum(k, keepdims=True)).astype('f4'))";
                let expected = format!("{softmax}(np.exp({code}.astype('f8')), {axis})");
                assert_near(&powers / powers.clone().sum(Keep(axis)), &expected, 1e-6);
            }
            let block = x.slice(s![1.., ..;-2]);
            assert_equal(block.argmax(..), &format!("{code}[1:, ::-2].argmax()"));
        }
        Ok(())
    });
}

#[test]
fn the_first_nan_or_extreme_wins_in_any_lane() {
    on_plain_cpu(|| {
        for values in ["[1, 2]", "[-np.inf, -np.inf]", "[1, np.nan]", "[np.nan, 1]"] {
            let code =
                format!("np.random.default_rng(3).choice({values}, [300, 999], p=[.999, .001])");
            let code = format!("{code}.astype('f8')");
            let x = numpy::array::<f64>(&code);
            for axis in [0, 1] {
                assert_equal(x.argmax(axis), &format!("{code}.argmax({axis})"));
                assert_equal(x.max(axis), &format!("{code}.max({axis})"));
                assert_equal(x.nanmax(axis), &format!("np.fmax.reduce({code}, {axis})"));
            }
            assert_equal(x.argmax(..), &format!("{code}.argmax()"));
        }
        Ok(())
    });
}

#[test]
fn short_rows_under_several_loops_are_reduced_in_lanes() {
    on_plain_cpu(|| {
        let ((a, left), (b, right)) = (small::<f32>(&[5000, 3], 4), small::<f32>(&[3, 3], 5));
        assert_same(a.matmul(&b), &format!("{left} @ {right}"));
        let (x, code) = small::<i32>(&[3, 1500, 2, 30], 6);
        assert_equal(
            x.slice(s![.., 1.., ..;-1]).argmax(3),
            &format!("{code}[:, 1:, ::-1].argmax(3)"),
        );
        // A sum of a million tenths would be far off in one lane of `f32`.
        assert_eq!(cp::full(1 << 20, 0.1f32).eval()?.sum(..).item()?, 0.1 * (1 << 20) as f32);
        Ok(())
    });
}

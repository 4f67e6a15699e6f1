//! `unique` and its forms with indices and counts, against NumPy.

use cupric::{self as cp, prelude::*};

use crate::support::numpy::{self, Plain, assert_equal};
use crate::support::samples::drawn;

fn check_unique<T: Plain>(ours: Expr<T>, code: &str) {
    // Asking for the indices makes NumPy's sort stable, which settles the sign of a zero.
    let expected = |part: usize| format!("np.unique({code}, True, True, True)[{part}]");
    assert_equal(ours.clone().unique().unwrap(), &expected(0));
    let forms = [Expr::unique_index, Expr::unique_inverse, Expr::unique_counts];
    for (form, part) in forms.into_iter().zip(1..) {
        let (values, indices) = form(ours.clone()).unwrap();
        assert_equal(values, &expected(0));
        assert_equal(indices, &expected(part));
    }
}

#[test]
fn unique_collapses_equal_elements_and_nans() {
    macro_rules! check {
        ($type:ty) => {
            let code = drawn::<$type>(&[20, 15]);
            check_unique(numpy::array::<$type>(&code).t(), &format!("{code}.T"));
        };
    }
    for_types!([bool, i16, f32, Complex<f32>], check);
    check_unique(cp::zeros::<f32>([2, 0]), "np.zeros((2, 0), 'f4')");
    check_unique(cp::full([], 2.5f32), "np.float32(2.5)");
    check_unique(cp::full([3], f32::NAN), "np.full(3, np.nan, 'f4')");
}

#[test]
fn many_integers_in_a_narrow_range_are_counted() {
    fn check<T: Plain>(numbers: &str) {
        let code =
            format!("np.random.default_rng(9).choice(np.{}({numbers}), (256, 257))", T::DTYPE);
        let x = numpy::array::<T>(&code).t();
        let expected = |part: usize| format!("np.unique({code}.T, False, True, True)[{part}]");
        assert_equal(x.clone().unique().unwrap(), &expected(0));
        for (form, part) in [Expr::unique_inverse, Expr::unique_counts].into_iter().zip(1..) {
            let (values, indices) = form(x.clone()).unwrap();
            assert_equal(values, &expected(0));
            assert_equal(indices, &expected(part));
        }
    }
    check::<i64>("range(3, 12000, 7)");
    check::<i64>("[-2**63, -2**63 + 9]");
    check::<i8>("[-128, 0, 127]");
    // As `i64`, these would be neighbours.
    check::<u64>("[0, 2**64 - 1]");
}

//! Powers and divisions whose second operand is a scalar, which get cheaper forms.

use cupric::{self as cp, prelude::*};

use crate::support::numpy;

#[test]
fn small_whole_powers_are_within_an_ulp() {
    macro_rules! check {
        ($type:ty) => {{
            let edges = numpy::edges::<$type>();
            let x = numpy::array::<$type>(&edges);
            for exponent in [3, 4, 5, 7, 32, 1, -2, -3, -32] {
                let exact = format!("{edges}.astype('f8').astype(np.longdouble) ** {exponent}");
                let expected =
                    format!("({exact}).astype('f8').astype('{}')", <$type as cp::Element>::DTYPE);
                numpy::assert_passes(x.pow(exponent), &format!("differences(ours, {expected}, 1)"));
            }
        }};
    }
    for_types!(Float, check);
}

#[test]
fn whole_powers_of_whole_numbers_are_exact() {
    let x = cp::arange(-20i64, 21, 1);
    for exponent in 3..12 {
        let expected = format!("(np.arange(-20, 21) ** {exponent}).astype('f8')");
        numpy::assert_equal(x.clone().cast::<f64>().pow(exponent), &expected);
    }
}

#[test]
fn division_by_any_integer_scalar_matches_numpy() {
    macro_rules! check {
        ($type:ty) => {{
            let edges = numpy::edges::<$type>();
            let x = numpy::array::<$type>(&edges);
            let divisors = x.to_vec().unwrap();
            // One cached plan serves most divisors, so this also checks its guard.
            let results = divisors.iter().flat_map(|&divisor| {
                let both = cp::eval([x.floor_divide(divisor), &x % divisor]).unwrap();
                both.into_iter().flat_map(|result| result.to_vec().unwrap())
            });
            let ours = Array::from_vec(results.collect(), [divisors.len(), 2, divisors.len()]);
            numpy::assert_equal(
                ours.unwrap(),
                &format!("np.stack(np.divmod(x := {edges}, x[:, None]), 1)"),
            );
        }};
    }
    for_types!([i8, u8, i16, u16, i32, u32, i64, u64], check);
}

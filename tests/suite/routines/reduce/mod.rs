//! Reductions and scans against NumPy.

mod masked;
mod segments;

use cupric::{self as cp, ErrorKind, prelude::*};
use fastrand::Rng;

use crate::support::assert_fails;
use crate::support::numpy::{self, Plain, assert_close, assert_equal};
use crate::support::samples::whole_numbers;

fn every_reduction<T: Plain>() {
    // NumPy has no bfloat16 of its own, and adds float16 along some axes in 16 bits.
    let (name, edges) = (T::DTYPE.to_string(), numpy::edges::<T>());
    let wide = if name.ends_with("float16") { "float32" } else { &name };
    let code =
        format!("(np.random.default_rng(2).integers(0, 5, (3, 7)) * 0.5 + 0.5).astype('{name}')");
    let code = if name.starts_with('c') { format!("({code} + 1j * {code}[::-1])") } else { code };
    let x = numpy::array::<T>(&code);
    macro_rules! check {
        ($x:ident, $code:ident, $ulps:literal: $($function:ident),*) => {{
            let results = cp::eval(($($x.$function(1),)*)).unwrap();
            let ($($function,)*) = results;
            $(let call = format!("np.{}({}.astype('{wide}'), axis=1)", stringify!($function), $code);
            let is_half = $function.dtype() == T::DTYPE && wide != name;
            let call = if is_half { format!("{call}.astype('{name}')") } else { call };
            assert_close($function.into(), &call, $ulps);)*
        }};
    }
    check!(x, code, 4: sum, prod, mean, var, std, nanmean, nanvar, nanstd);
    check!(x, code, 4: cumsum, cumprod);

    let code = format!("np.random.default_rng(3).choice({edges}, (200, 3))");
    let x = numpy::array::<T>(&code);
    check!(x, code, 0: min, max, argmin, argmax, any, all, count_nonzero);
    if !name.starts_with('c') {
        check!(x, code, 0: nanmin, nanmax);
    }
}

#[test]
fn every_type_has_numpys_result_types_and_edge_cases() {
    macro_rules! check {
        ($type:ty) => {
            every_reduction::<$type>()
        };
    }
    for_types!(Number, check);
}

#[test]
fn any_axes_of_any_layout_match_numpy() {
    let mut random = Rng::with_seed(4);
    for _ in 0..24 {
        let (rank, mut room) = (random.usize(1..5), 120_000);
        let mut shape: Vec<usize> = (0..rank)
            .map(|_| {
                let extent =
                    random.choice([1, 2, 3, 4, 13, 32, 100, 1031, 4096, 50_000]).unwrap().min(room);
                room /= extent;
                extent
            })
            .collect();
        random.shuffle(&mut shape);
        let mut order: Vec<_> = (0..rank).collect();
        random.shuffle(&mut order);
        let step = random.choice([1, 1, -1, 2]).unwrap();
        let axes: Vec<_> = (0..rank).filter(|_| random.bool()).collect();
        let code = whole_numbers(&shape, "float32");
        let x = numpy::array::<f32>(&code).permute(&order[..]).slice(s![..;step]);
        let (code, tuple) =
            (format!("{code}.transpose({order:?})[::{step}]"), format!("tuple({axes:?})"));

        let (sum, max) = cp::eval((x.clone().sum(&axes), x.clone().max(&axes))).unwrap();
        assert_equal(sum, &format!("{code}.sum({tuple})"));
        assert_equal(max, &format!("{code}.max({tuple})"));
        let axis = random.usize(..rank);
        match random.u8(..3) {
            0 => {
                assert_equal(x.argmin(Keep(axis)), &format!("{code}.argmin({axis}, keepdims=True)"))
            }
            1 => assert_equal(x.cumsum(axis), &format!("{code}.cumsum({axis})")),
            _ => assert_equal(
                &x - x.clone().sum(Keep(&axes)),
                &format!("{code} - {code}.sum({tuple}, keepdims=True)"),
            ),
        }
    }
}

#[test]
fn long_short_few_and_many_rows_match_numpy() {
    for shape in [[1, 300_001], [3, 65_536], [65_536, 4], [40_001, 3], [700, 260], [9, 9_000]] {
        let code = whole_numbers(&shape, "int32");
        let x = numpy::array::<i32>(&code);
        for axis in 0..2 {
            let (sum, argmax) = cp::eval((x.sum(axis), x.argmax(axis))).unwrap();
            assert_equal(sum, &format!("{code}.sum({axis})"));
            assert_equal(argmax, &format!("{code}.argmax({axis})"));
            assert_equal(x.cumsum(axis), &format!("{code}.cumsum({axis})"));
        }
        assert_equal(x.t().argmin(..), &format!("{code}.T.argmin()"));
    }
}

#[test]
fn nan_wins_or_is_skipped() -> cp::Result<()> {
    let x = cp::asarray(&[2.0f32, f32::NAN, 9.0, f32::NAN])?;
    assert!(x.max(..).item()?.is_nan());
    assert_eq!((x.argmax(..).item()?, x.argmin(..).item()?), (1, 1));
    assert_eq!((x.nanargmax(..).item()?, x.nanargmin(..).item()?), (2, 0));
    assert_eq!((x.nansum(..).item()?, x.nanprod(..).item()?), (11.0, 18.0));
    assert_eq!((x.nanmean(..).item()?, x.nanvar_ddof(.., 1).item()?), (5.5, 24.5));
    assert_eq!(x.nancumsum(0).to_vec()?, [2.0, 2.0, 11.0, 11.0]);
    assert_eq!(x.nancumprod(0).to_vec()?, [2.0, 2.0, 18.0, 18.0]);
    assert!(x.nanstd_ddof(.., 2).item()?.is_nan());
    assert_fails(x.slice(s![1..;2]).nanargmax(..).item(), ErrorKind::Value, &["nanargmax", "NaN"]);
    Ok(())
}

/// The lengths are chosen so that a row gets one thread, one block, and many blocks.
#[test]
fn spreads_of_huge_values_overflow_as_in_numpy() {
    let rows = [
        "[1.7e308, -1.7e308, 1e308]",
        "[-1.7e308, 1.7e308, 0]",
        "[1.7e308, 1.6e308, 1.5e308]",
        "[1, 2, 1e308]",
        "[1e150, -1e150, 3e150]",
        "[1e-170, -1e-170, 0]",
        "[1e308, np.inf, -1e308]",
        "[np.inf, np.inf, np.inf]",
        "[1e308, -1e308, np.nan]",
    ];
    for repeats in [1, 300, 50_000] {
        let code = format!("np.tile([{}], {repeats})", rows.join(", "));
        let x = numpy::array::<f64>(&code);
        // NumPy's sum of a long row can overflow both ways. In long doubles it cannot.
        let exact = |name| format!("np.{name}({code}.astype(np.longdouble), 1).astype(float)");
        assert_close(x.var(1), &exact("var"), 1000);
        assert_close(x.t().copy().eval().unwrap().var(0), &exact("var"), 1000);
        assert_close(x.std(1), &format!("np.sqrt({})", exact("var")), 1000);
        assert_close(x.nanvar(1), &exact("nanvar"), 1000);
        assert_close(x.cast::<Complex<f64>>().var(1), &exact("var"), 1000);
        assert_close(
            x.cov().diag(),
            &format!("np.var({code}.astype(np.longdouble), 1, ddof=1).astype(float)"),
            100_000,
        );
    }
    let code = format!("np.array([{}])", rows.join(", "));
    let x = numpy::array::<f64>(&code);
    assert_close(x.var(1), &format!("{code}.var(1)"), 4);
    assert_close(x.mean(1).slice(s![1..]), &format!("{code}.mean(1)[1:]"), 4);
    let singles = "np.float32([[3e38, -3e38, 1e38], [3e38, 2e38, 3e38], [1e18, -1e18, 0]])";
    assert_close(numpy::array::<f32>(singles).var(1), &format!("{singles}.var(1)"), 4);
    assert_close(numpy::array::<f32>(singles).nanstd(1), &format!("np.nanstd({singles}, 1)"), 4);
}

#[test]
fn floats_keep_their_precision() -> cp::Result<()> {
    assert_eq!(cp::asarray(&[1e7f32, 1e7 + 1.0, 1e7 + 2.0])?.var(..).item()?, 0.666_666_7);
    let ones = cp::ones::<f16>([5000, 2]).eval()?;
    assert_eq!(ones.sum(0).to_vec()?, [f16::from_f32(5000.0); 2]);
    assert_eq!(ones.t().copy().eval()?.sum(1).to_vec()?, [f16::from_f32(5000.0); 2]);

    let code = "(np.random.default_rng(1).random(1 << 20) + 1000)";
    let (double, exact) = (numpy::array::<f64>(code), format!("{code}.astype(np.longdouble)"));
    assert_close(double.sum(..), &format!("np.float64({exact}.sum())"), 4);
    assert_close(double.var_ddof(.., 1), &format!("np.float64({exact}.var(ddof=1))"), 16);
    assert_close(double.cumsum(0), &format!("{exact}.cumsum().astype(float)"), 2);
    let (single, exact) =
        (double.cast::<f32>().eval()?, format!("{code}.astype('f4').astype(float)"));
    assert_close(single.mean(..), &format!("np.float32({exact}.mean())"), 4);
    assert_close(single.std(..), &format!("np.float32({exact}.std())"), 2);
    assert_close(single.cumsum(0), &format!("{exact}.cumsum().astype('f4')"), 1);

    let zeros = cp::asarray(&[-0.0, -0.0, f64::INFINITY])?;
    assert_equal(zeros.cumsum(0), "np.cumsum([-0.0, -0.0, np.inf])");
    assert_equal(zeros.slice(s![..2]).sum(0), "np.sum([-0.0, -0.0])");
    Ok(())
}

#[test]
fn logsumexp_does_not_overflow() -> cp::Result<()> {
    let rows =
        "np.array([[1000, 1001], [-np.inf, -np.inf], [np.inf, 1], [np.nan, 1], [-np.inf, 3]])";
    for repeats in [1, 20_000] {
        let code = format!("np.tile({rows}, {repeats})");
        let expected = format!("np.logaddexp.reduce({rows}, 1) + np.log({repeats})");
        assert_close(numpy::array::<f64>(&code).logsumexp(1), &expected, 4);
    }
    assert_eq!(cp::zeros::<f32>([0]).logsumexp(..).item()?, f32::NEG_INFINITY);
    Ok(())
}

#[test]
fn empty_and_axisless_arrays_give_identities() -> cp::Result<()> {
    let empty = cp::zeros::<f64>([3, 0, 2]).eval()?;
    assert_eq!((empty.sum(..).item()?, empty.prod(..).item()?), (0.0, 1.0));
    assert_eq!((empty.any(..).item()?, empty.all(..).item()?), (false, true));
    assert!(empty.mean(..).item()?.is_nan() && empty.var(..).item()?.is_nan());
    assert_equal(empty.sum(1), "np.zeros((3, 2))");
    assert_equal(empty.max(0), "np.zeros((0, 2))");
    assert_equal(empty.cumsum(1), "np.zeros((3, 0, 2))");
    assert_equal(empty.diff(1), "np.zeros((3, 0, 2))");
    assert_fails(empty.argmax(1).eval(), ErrorKind::Shape, &["argmax", "[1]", "(3, 0, 2)"]);

    let one = cp::full([], 5i8).eval()?;
    assert_eq!((one.sum(..).item()?, one.argmax(..).item()?, one.var(..).item()?), (5, 0, 0.0));
    assert_eq!(one.cumsum(..).shape()?, [1]);
    assert_fails(empty.sum(3).eval(), ErrorKind::Index, &["sum", "axis 3", "(3, 0, 2)"]);
    assert_fails(empty.sum([0, -3]).eval(), ErrorKind::Index, &["axis 0", "twice"]);
    Ok(())
}

#[test]
fn differences_and_covariances_match_numpy() {
    let code = whole_numbers(&[4, 30], "float64");
    let x = numpy::array::<f64>(&code);
    assert_equal(x.diff(0), &format!("np.diff({code}, axis=0)"));
    assert_equal(x.diff_n(-1, 3), &format!("np.diff({code}, 3)"));
    assert_equal(x.diff_n(0, 9), &format!("np.diff({code}, 9, 0)"));
    assert_equal(x.gt(0.0).diff(1), &format!("np.diff({code} > 0)"));
    assert_equal(x.ptp(1), &format!("np.ptp({code}, 1)"));
    assert_close(x.cov() + 100, &format!("np.cov({code}) + 100"), 2);
    assert_close(x.slice(s![0]).cov_ddof(0), &format!("np.cov({code}[0], ddof=0)"), 8);
    let code = format!("({code} + 1j * {code}[::-1])");
    assert_close(
        numpy::array::<Complex<f64>>(&code).cov() + 100,
        &format!("np.cov({code}) + 100"),
        2,
    );
}

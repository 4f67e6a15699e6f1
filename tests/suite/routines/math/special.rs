//! `special` against SciPy, and `gpu::special` against both that and its own run on the host.

use cupric::{self as cp, Float, gpu, prelude::*, special};

use crate::support::numpy::{self, Plain, Scope};

/// Checks each value within a relative tolerance, or `floor`. SciPy gets the operands as `f64`.
#[track_caller]
fn check<T: Plain + Float>(
    py: &Scope,
    ours: Expr<T>,
    name: &str,
    operands: &str,
    tolerance: f64,
    floor: &str,
) {
    numpy::load_scipy();
    let ulps = (tolerance / T::epsilon().to_f64().unwrap()).max(8.0);
    let expected = format!(
        "sp.special.{name}(*np.float64(np.broadcast_arrays({operands}))).astype(ours.dtype)"
    );
    let room = format!("{floor} + float(np.finfo(ours.dtype).tiny)");
    py.check(ours, &format!("differences(ours, {expected}, {ulps}, True, [{operands}], {room})"));
}

fn of_one_operand<T: Plain + Float>() {
    let mut py = Scope::default();
    let code = format!(
        "np.r_[{}, np.linspace(-20, 40, 1201), 10 ** rng.uniform(-20, 3, 300), 1.4616321]",
        numpy::edges::<T>()
    );
    let x = py.array::<T>("x", &code);
    // The terms of the reflection cancel at the negative zeros.
    check(&py, special::digamma(&x), "digamma", "x", 0.0, "(x < 0) * 32 * np.finfo(x.dtype).eps");
    check(&py, special::expit(&x), "expit", "x", 0.0, "0");
    // SciPy's Bessel functions fail at the least subnormal.
    let w = py.array::<T>("w", "x[x != 5e-324]");
    check(&py, special::k0(&w), "k0", "w", 0.0, "0");
    check(&py, special::k1(&w), "k1", "w", 0.0, "0");
    let p = py.array::<T>("p", "np.r_[x, rng.random(200), 0.5 + rng.normal(size=20) * 1e-5]");
    check(&py, special::logit(&p), "logit", "p", 0.0, "0");
    let y = py.array::<T>("y", "[[0], [-2], [np.nan]]");
    check(&py, special::xlogy(&y, &x), "xlogy", "y, x", 0.0, "0");
}

#[test]
fn functions_of_one_operand_are_within_a_few_ulps() {
    of_one_operand::<f32>();
    of_one_operand::<f64>();
}

fn incomplete<T: Plain + Float>() {
    let mut py = Scope::default();
    let a = py.array::<T>("a", "np.r_[np.nan, -1, 0, np.inf, 1e-20, 1, 2, 11.9, 12, 10 ** rng.uniform(-4, 4, 40)][:, None]");
    let near_a = "abs(a + np.sqrt(abs(a)) * rng.normal(0, 3, 20)), a * rng.uniform(0, 3, 20)";
    let x = py.array::<T>("x", &format!("np.hstack([a, {near_a}, np.tile([np.nan, -1, 0, np.inf, 1e-30, 1e-3, 1.5, 1.6, 50], (len(a), 1))])"));
    // Far out in the tails, most of this tolerance is for SciPy's own error.
    check(&py, special::gammainc(&a, &x), "gammainc", "a, x", 2e-11, "0");
    check(&py, special::gammaincc(&a, &x), "gammaincc", "a, x", 2e-11, "0");

    let b = py.array::<T>("b", "a[:, None]");
    let near_mean = "a / (a + b) + np.sqrt(a * b / (a + b + 1)) / (a + b) * rng.normal(0, 3, 6)";
    let x = py.array::<T>(
        "x",
        &format!(
            "np.dstack([{near_mean}, np.tile([-1, 0, 1, 1e-9, 0.3, 0.999], (len(a), len(a), 1))])"
        ),
    );
    check(&py, special::betainc(&a, &b, &x), "betainc", "a, b, x", 2e-11, "0");

    let a = py.array::<T>(
        "a",
        "np.r_[np.nan, 0, -1, -4, 1, 3, -2.5, -0.3, 1e-20, 10 ** rng.uniform(-3, 2, 30)]",
    );
    // Where two poles meet, SciPy gives the infinity the sign of `(-1)^b`, which means nothing.
    let b = py.array::<T>("b", "np.where(a == -1, -2, a)[1:, None]");
    let (a, b) = (a.slice(s![1..]).eval().unwrap(), b);
    check(&py, special::beta(&a, &b), "beta", "a[1:], b", 1e-12, "0");
    check(&py, special::betaln(&a, &b), "betaln", "a[1:], b", 1e-12, "1e-13");
}

#[test]
fn incomplete_functions_keep_their_digits_in_the_tails() {
    incomplete::<f32>();
    incomplete::<f64>();
}

#[test]
fn huge_parameters_give_the_normal_limit() -> cp::Result<()> {
    let z = cp::linspace(-5.0f64, 5.0, 11).eval()?;
    let error = |found: Expr<f64>| (found / z.ndtr() - 1.0).abs().max(..).item();
    assert!(error(special::gammainc(1e16, &z * 1e8 + 1e16))? < 1e-5);
    for a in [1e10f64, 1e14] {
        assert!(error(special::betainc(a, a, &z / (8.0 * a).sqrt() + 0.5))? < 1e-6);
    }
    assert!((special::beta(1e300f64, 1.0).item()? / 1e-300 - 1.0).abs() < 1e-12);
    Ok(())
}

#[test]
fn softmax_and_the_types_of_results_are_scipys() {
    numpy::load_scipy();
    let mut py = Scope::default();
    let x = py
        .array::<f32>("x", "np.append(rng.normal(size=22) * 40, [1000, -np.inf]).reshape(2, 3, 4)");
    py.near(special::softmax(&x, [0, 2]), "sp.special.softmax(x, (0, 2))", 4);
    py.near(special::log_softmax(&x, -1), "sp.special.log_softmax(x, -1)", 4);
    let unbounded = py.array::<f64>("u", "[0, np.inf, -np.inf]");
    py.same(special::log_softmax(&unbounded, 0), "sp.special.log_softmax(u)");
    let i = py.array::<i32>("i", "[1, 2, 30]");
    py.close(special::gammaincc(&i, 2.5), "sp.special.gammaincc(i, 2.5)", 16);
    py.close(special::digamma(i.cast::<f16>()), "sp.special.digamma(i).astype('f2')", 1);
    let z = py.array::<Complex<f64>>("z", "[0, -1, 2 + 1j]");
    py.close(special::xlogy(&z, &z), "sp.special.xlogy(z, z)", 8);
    assert_eq!(special::softmax(cp::zeros::<f32>([0, 2]), 0).eval().unwrap().shape(), [0, 2]);
}

/// Declares a ufunc that picks a scalar function by number, and lists the array forms in the same order.
macro_rules! scalar_forms {
    ($($name:ident($($operand:tt),*))*) => {
        #[cp::vectorize]
        #[allow(unused_assignments, reason = "the last number has no function")]
        fn scalar_form(case: u32, a: f64, x: f64) -> f64 {
            let (mut number, operands) = (0, [a, x, 2.5]);
            $(
                if case == number {
                    return gpu::special::$name($(operands[$operand]),*);
                }
                number += 1;
            )*
            gpu::special::jn(3, x) + gpu::special::yn(2, a) + gpu::special::expit(f16::ZERO).to_f64()
        }

        fn array_forms(a: &Array<f64>, x: &Array<f64>) -> Vec<(&'static str, Expr<f64>)> {
            let operands = [a.into(), x.into(), cp::full([], 2.5)];
            let last = ("jn and yn", special::jn(3, x) + special::yn(2, a) + 0.5);
            vec![$((stringify!($name), special::$name($(&operands[$operand]),*)),)* last]
        }
    };
}

scalar_forms! {
    erf(1) erfc(1) erfcx(0) erfinv(1) erfcinv(1) ndtr(1) ndtri(1) gamma(0) gammaln(0) digamma(0) expit(1) logit(1)
    sinc(0) j0(0) j1(0) y0(0) y1(0) i0(0) i1(0) k0(0) k1(0)
    gammainc(0, 1) gammaincc(1, 0) beta(0, 1) betaln(0, 1) xlogy(1, 0) betainc(0, 2, 1)
}

#[test]
fn scalar_forms_agree_on_the_host_on_the_device_and_with_arrays() -> cp::Result<()> {
    let host_a = [0.3, 1.7, 4.5, 30.25, 1e-6, 0.0, 2.5, f64::NAN];
    let host_x = [0.9, 0.01, 0.4, 0.75, 1e-12, 0.5, 1.0, f64::NAN];
    let (a, x) = (cp::asarray(&host_a)?, cp::asarray(&host_x)?);
    let (names, forms): (Vec<_>, Vec<_>) = array_forms(&a, &x).into_iter().unzip();
    for ((name, of_arrays), case) in names.into_iter().zip(cp::eval(forms)?).zip(0..) {
        let on_host = std::array::from_fn::<_, 8, _>(|k| scalar_form(case, host_a[k], host_x[k]));
        for found in [scalar_form::map(case, &a, &x).to_vec()?, of_arrays.to_vec()?] {
            let agree = |(x, y): (&f64, f64)| {
                *x == y || x.is_nan() && y.is_nan() || (x - y).abs() <= 1e-11 * y.abs()
            };
            assert!(
                found.iter().zip(on_host).all(agree),
                "{name}: {found:?}, and on the host {on_host:?}"
            );
        }
    }
    Ok(())
}

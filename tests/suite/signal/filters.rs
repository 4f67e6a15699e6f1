use cupric::ErrorKind::{Shape, Type, Value};
use cupric::signal::{self, Options, Window};
use cupric::{self as cp, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, Scope};

fn new_scope() -> Scope {
    numpy::load_scipy();
    Scope::default()
}

fn sections(scope: &mut Scope, design: &str) -> Vec<[f64; 6]> {
    let all = scope.array::<f64>("sos", &format!("sp.signal.{design}")).to_vec().unwrap();
    all.as_chunks().0.to_vec()
}

#[test]
fn transfer_functions_along_any_axis_and_from_a_state() {
    let mut scope = new_scope();
    let x = scope.array::<f64>("x", "rng.normal(size=(5, 40, 3))");
    for (b, a) in [
        (&[0.2, 0.3, -0.1][..], &[2.0, -0.8][..]),
        (&[1.0], &[1.0, 0.1, 0.3]),
        (&[1.0, 2.0, 3.0], &[4.0]),
    ] {
        scope.near(signal::lfilter(b, a, &x), &format!("sp.signal.lfilter({b:?}, {a:?}, x)"), 8);
        let state = scope.array::<f64>("zi", "rng.normal(size=(5, 2, 3))");
        let (y, last) = signal::lfilter_with(b, a, &x, Options::new().axis(1).zi(&state));
        scope.near(y, &format!("sp.signal.lfilter({b:?}, {a:?}, x, 1, zi)[0]"), 8);
        scope.near(last, &format!("sp.signal.lfilter({b:?}, {a:?}, x, 1, zi)[1]"), 8);
        // A signal that is shorter than the state.
        let (_, last) =
            signal::lfilter_with(b, a, x.slice(s![.., ..1]), Options::new().axis(1).zi(&state));
        scope.near(last, &format!("sp.signal.lfilter({b:?}, {a:?}, x[:, :1], 1, zi)[1]"), 8);
        assert_eq!(signal::lfilter(b, a, cp::zeros::<f32>([2, 0])).eval().unwrap().shape(), [2, 0]);
    }
    let z = scope.array::<Complex<f32>>("z", "rng.normal(size=30) + 1j * rng.normal(size=30)");
    scope.near(
        signal::lfilter(&[1.0], &[1.0, -0.5], &z),
        "sp.signal.lfilter([1], [1, -0.5], z)",
        2,
    );
    scope.near(signal::lfilter(&[3.0], &[2.0], cp::iota(4)), "np.arange(4) * 1.5", 0);
}

#[test]
fn long_signals_are_cut_only_where_the_filter_forgets() {
    let mut scope = new_scope();
    let x = scope.array::<f64>("x", "rng.normal(size=(2, 30001))");
    for design in [
        "butter(4, 0.2, output='sos')",
        "ellip(4, 1, 60, 0.1, output='sos')",
        "butter(4, 0.004, output='sos')",
    ] {
        let sos = sections(&mut scope, design);
        let state = scope.array::<f64>("zi", "rng.normal(size=(2, 2, 2))");
        let (y, last) = signal::sosfilt_with(&sos, &x, Options::new().zi(&state));
        // The narrowest filter magnifies each rounding error, in SciPy too.
        scope.near(y, "sp.signal.sosfilt(sos, x, zi=zi)[0]", 1 << 16);
        scope.near(last, "sp.signal.sosfilt(sos, x, zi=zi)[1]", 1 << 16);
    }
    scope.near(signal::lfilter(&[1.0], &[1.0, -1.0], &x), "x.cumsum(1)", 0);
    let spoilt = scope
        .array::<f64>("spoilt", "np.where(np.arange(60002).reshape(2, -1) == 9000, np.nan, x)");
    let (y, last) = signal::lfilter_with(&[1.0], &[1.0, -0.5], &spoilt, Options::new());
    scope.near(y, "sp.signal.lfilter([1], [1, -0.5], spoilt)", 8);
    assert_eq!(last.isnan().to_vec().unwrap(), [true, false]);
}

#[test]
fn forwards_and_backwards() {
    let mut scope = new_scope();
    let x = scope.array::<f32>("x", "rng.normal(size=(90, 3)) + 10");
    for design in ["butter(3, 0.2, output='sos')", "cheby1(2, 1, [0.2, 0.4], 'band', output='sos')"]
    {
        let sos = sections(&mut scope, design);
        scope.near(
            signal::sosfiltfilt(&sos, x.t()),
            "sp.signal.sosfiltfilt(sos, x.T.astype(float))",
            32,
        );
        scope.near(signal::sosfilt(&sos, x.t()), "sp.signal.sosfilt(sos, x.T)", 2);
        let unpadded = signal::sosfiltfilt_with(&sos, &x, Options::new().axis(0).padlen(0));
        scope.near(unpadded, "sp.signal.sosfiltfilt(sos, x.astype(float), 0, padlen=0)", 32);
    }
}

#[test]
fn resampling() {
    let mut scope = new_scope();
    let x = scope.array::<f64>("x", "rng.normal(size=(101, 3))");
    for (up, down) in [(2, 1), (1, 3), (160, 147), (4, 6), (5, 5)] {
        scope.near(
            signal::resample_poly(&x, up, down),
            &format!("sp.signal.resample_poly(x, {up}, {down})"),
            32,
        );
    }
    let along_rows = signal::resample_poly_with(
        x.cast::<f32>(),
        3,
        2,
        Options::new().axis(1).window(Window::Hann),
    );
    scope.near(along_rows, "sp.signal.resample_poly(x, 3, 2, 1, 'hann')", 16);
    assert_eq!(signal::resample_poly(cp::zeros::<f32>([0]), 2, 1).shape().unwrap(), [0]);
}

#[test]
fn bad_coefficients_are_named() {
    let x = &cp::ones::<f64>([9]);
    let sos = [[1.0, 0.0, 0.5, 1.0, 0.0, 0.5]];
    let complex_state = Options::new().zi(cp::ones::<cp::Complex<f64>>([1]));
    assert_fails(
        signal::lfilter_with(&[1.0], &[1.0, 0.5], x, complex_state).0.eval(),
        Type,
        &["`zi` is complex128"],
    );
    assert_fails(signal::lfilter(&[], &[1.0], x).eval(), Value, &["lfilter: `b` is empty"]);
    assert_fails(signal::lfilter(&[1.0], &[0.0, 1.0], x).eval(), Value, &["`a[0]`"]);
    assert_fails(signal::lfilter(&[1.0], &[1.0; 300], x).eval(), Value, &["order is 299"]);
    assert_fails(signal::sosfilt(&[[f64::NAN; 6]], x).eval(), Value, &["`sos` must be finite"]);
    assert_fails(
        signal::sosfilt(&[[2.0; 6]], x).eval(),
        Value,
        &["`sos[0][3]` must be 1, and is 2"],
    );
    assert_fails(
        signal::sosfilt_with(&sos, x, Options::new().zi(x)).0.eval(),
        Shape,
        &["`zi` has shape (9,), and needs (1, 2)"],
    );
    assert_fails(
        signal::sosfilt_with(&sos, x, Options::new().fs(1.0)).0.eval(),
        Value,
        &["no option `fs`"],
    );
    assert_fails(
        signal::sosfiltfilt(&sos, x).eval(),
        Shape,
        &["9 samples", "`padlen`, which is 9"],
    );
    assert_fails(signal::resample_poly(x, 0, 2).eval(), Value, &["are 0 and 2"]);
}

use cupric::ErrorKind::Shape;
use cupric::signal::{self, Method, Options};
use cupric::traits::Promote;
use cupric::{self as cp, ConvolveMode, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, Plain, Scope};

const MODES: [(ConvolveMode, &str); 3] =
    [(ConvolveMode::Full, "full"), (ConvolveMode::Same, "same"), (ConvolveMode::Valid, "valid")];

fn check<T: Plain + Promote<T, Out = T>>(draw: &str, shapes: [&[usize]; 2], methods: &[Method]) {
    numpy::load_scipy();
    let mut scope = Scope::default();
    let x = scope.array::<T>("x", &draw.replace('S', &format!("{:?}", shapes[0])));
    let y = scope.array::<T>("y", &draw.replace('S', &format!("{:?}", shapes[1])));
    for (&method, (mode, name)) in
        methods.iter().flat_map(|method| MODES.map(|mode| (method, mode)))
    {
        let options = || Options::new().mode(mode).method(method);
        for (ours, function) in [
            (signal::convolve_with(&x, &y, options()), "convolve"),
            (signal::correlate_with(&x, &y, options()), "correlate"),
        ] {
            let expected = format!("sp.signal.{function}(x, y, '{name}', 'direct')");
            if draw.contains("integers") {
                scope.same(ours, &expected)
            } else {
                scope.near(ours, &expected, 16)
            }
        }
    }
}

#[test]
fn each_mode_and_method() {
    let both = [Method::Direct, Method::Fft];
    check::<f64>("rng.normal(size=S)", [&[50], &[6]], &both);
    check::<f64>("rng.normal(size=S)", [&[6], &[50]], &both);
    check::<f32>("rng.normal(size=S)", [&[20, 37], &[4, 5]], &both);
    check::<f32>("rng.normal(size=S)", [&[5, 6, 7], &[2, 1, 3]], &both[..1]);
    check::<Complex<f64>>(
        "rng.normal(size=S) + 1j * rng.normal(size=S)",
        [&[3, 4], &[9, 8]],
        &both,
    );
    check::<i32>("rng.integers(-99, 99, S)", [&[50], &[6]], &both);
    check::<u8>("rng.integers(0, 256, S)", [&[20, 37], &[4, 5]], &[Method::Auto]);
    check::<f32>("rng.normal(size=S)", [&[3000], &[1100]], &[Method::Auto]);
}

#[test]
fn transforms_along_some_axes() {
    numpy::load_scipy();
    let mut scope = Scope::default();
    let x = scope.array::<f32>("x", "rng.normal(size=(3, 20, 31))");
    let y = scope.array::<f64>("y", "rng.normal(size=(1, 6, 5))");
    for (mode, name) in MODES {
        let ours = signal::fftconvolve_with(&x, &y, Options::new().mode(mode).axes([2, 1]));
        scope.near(
            ours,
            &format!("sp.signal.fftconvolve(x.astype(float), y, '{name}', (1, 2))"),
            16,
        );
        scope.near(
            signal::fftconvolve_with(&y, &x, mode),
            &format!("sp.signal.fftconvolve(y, x.astype(float), '{name}')"),
            16,
        );
    }
    assert_eq!(signal::fftconvolve(2, 3).item().unwrap(), 6.0);
}

#[test]
fn arrays_that_do_not_suit_each_other_are_named() {
    let ones = |shape: &[usize]| cp::ones::<f32>(shape);
    assert_fails(
        signal::convolve(ones(&[3]), ones(&[2, 2])).eval(),
        Shape,
        &["convolve: ", "(3,) and (2, 2)"],
    );
    assert_fails(signal::correlate(ones(&[3]), ones(&[0])).eval(), Shape, &["empty"]);
    assert_fails(
        signal::convolve_with(ones(&[3, 5]), ones(&[4, 2]), ConvolveMode::Valid).eval(),
        Shape,
        &["within the other"],
    );
    assert_fails(
        signal::fftconvolve_with(ones(&[3, 5]), ones(&[4, 2]), Options::new().axes([1])).eval(),
        Shape,
        &["broadcast along axis 0"],
    );
}

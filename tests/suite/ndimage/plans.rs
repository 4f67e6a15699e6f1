//! What filters fuse with, store and compile.

use cupric::ndimage::{self, Mode, Options};
use cupric::{self as cp, Result, prelude::*};

use super::cases::Image;
use crate::support::{process, work_of};

#[test]
fn what_follows_a_filter_or_a_resampling_fuses() -> Result<()> {
    let x = cp::zeros::<f32>([300, 400]).eval()?;
    let bytes = cp::zeros::<u8>([300, 400]).eval()?;
    for one_launch in [
        (ndimage::median_filter(&x, 3) - &x).abs() * 2.0,
        ndimage::sobel(&x, 0).hypot(ndimage::sobel(&x, 1)),
        ndimage::laplace(&x) * 0.1 + &x,
        ndimage::uniform_filter(bytes.cast::<f32>(), 5).sqrt(),
        ndimage::rotate_with(&x, 17.0, Options::new().order(1).reshape(false)) - &x,
    ] {
        let plan = one_launch.explain()?;
        assert_eq!((plan.launches(), plan.temporary_bytes()), (1, 0), "{plan}");
    }
    Ok(())
}

#[test]
fn no_filter_stores_its_windows() -> Result<()> {
    let volume = cp::zeros::<f32>([40, 50, 60]).eval()?;
    let bytes = 4 * volume.len();
    assert_eq!(ndimage::median_filter(&volume, 3).explain()?.temporary_bytes(), 0);
    assert_eq!(ndimage::median_filter(&volume, 9).explain()?.temporary_bytes(), 0);
    assert_eq!(ndimage::maximum_filter(&volume, 15).explain()?.temporary_bytes(), 2 * bytes);
    let weights = 4 * 17;
    assert_eq!(
        ndimage::gaussian_filter(&volume, 2.0).explain()?.temporary_bytes(),
        2 * bytes + weights
    );
    Ok(())
}

#[test]
fn a_filter_is_right_wherever_it_is_used() -> Result<()> {
    let image = Image::<f32>::random(&[70, 90]);
    let (x, filter) = (&image.x, |x: Expr<f32>| ndimage::maximum_filter(x, 3));
    let check = |ours: Expr<f32>, code: &str| {
        image.scope.near(
            ours,
            &format!("(lambda f: {code})(lambda x: sp.ndimage.maximum_filter(x, 3))"),
            16,
        )
    };
    let doubled = x * 2.0;
    check(filter(doubled.clone()) - doubled, "f(x * 2) - x * 2");
    check(filter(x.copy()).t() + 1.0, "f(x).T + 1");
    check(filter(x.copy()) / x.sum(Keep(1)), "f(x) / x.sum(1, keepdims=True)");
    let peaks = filter(x.copy());
    check(&peaks / peaks.clone().max(..) + filter(peaks), "f(x) / x.max() + f(f(x))");

    // In place, a tile must not read what another has written.
    let mut y = x.copy().eval()?;
    y.assign(s![], filter(cp::IntoExpr::into_expr(&y)))?;
    y.assign(s![1..-1, 1..-1], filter(y.slice(s![..-2, 2..])))?;
    check(y.slice(s![1..-1, 1..-1]), "f(f(x)[:-2, 2:])");
    check(y.slice(s![0]), "f(x)[0]");
    let mut turned = cp::zeros::<f32>([90, 70]).eval()?;
    turned.assign(s![..;-1], filter(x.t()))?;
    check(turned.copy(), "f(x).T[::-1]");
    Ok(())
}

#[test]
fn new_modes_origins_sigmas_and_angles_compile_nothing() {
    process::alone(|| {
        let x = cp::ones::<f32>([30, 40]).eval().unwrap();
        let run = |mode: Mode, origin: i32, value: f64| {
            ndimage::median_filter_with(
                &x,
                3,
                Options::new().mode(mode).origin(origin).cval(value),
            )
            .eval()?;
            ndimage::gaussian_filter_with(&x, value, mode).eval()?;
            ndimage::rotate_with(&x, value, Options::new().mode(mode).reshape(false)).eval()
        };
        run(Mode::Reflect, 0, 1.01).unwrap();
        assert_eq!(work_of(|| run(Mode::Wrap, 1, 1.05)).compiles, 0);
        Ok(())
    });
}

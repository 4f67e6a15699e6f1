//! A window function from another crate.

use cupric::ErrorKind::{Compile, Shape, Value};
use cupric::ext::{Boundary, CallSite, Window, WindowFunction};
use cupric::{self as cp, Result, prelude::*};

use crate::support::assert_fails;

const SOURCE: &str = "
template <int Base, class W> __device__ void digits(const W& windows, long long* results, const int* last) {
  windows.each_window([&](int n) {
    results[n] = 0;
    for (int k = 0; k < W::count; ++k) results[n] = results[n] * Base + windows(n, k);
    results[n] = results[n] * Base + *last;
  });
}";

fn apply(name: &str, window: &Window, x: &Array<u8>) -> Result<Vec<i64>> {
    // SAFETY: the function reads its windows and one number, and writes its results.
    let function = unsafe { WindowFunction::new(SOURCE, name)? };
    CallSite::here("digits").filter::<i64>(function, window, (x, cp::full([], 9)))?.to_vec()
}

#[test]
fn windows_lie_where_they_are_put() -> Result<()> {
    let x = cp::asarray(&[1u8, 2, 3])?;
    let digits = |window: Window| apply("digits<10>", &window, &x);
    assert_eq!(digits(Window::new(&[3]))?, [1129, 1239, 2339]);
    assert_eq!(
        digits(Window::new(&[3]).starts(&[-31]).boundaries(&[Boundary::Wrap]))?,
        [3129, 1239, 2319]
    );
    assert_eq!(digits(Window::new(&[3]).footprint(&[true, false, true]))?, [129, 139, 239]);
    let longer = Window::new(&[3]).boundaries(&[Boundary::Constant]).fill(7.9).result_shape(&[5]);
    assert_eq!(digits(longer)?, [7129, 1239, 2379, 3779, 7779]);
    Ok(())
}

#[test]
fn a_window_that_does_not_suit_its_array_is_refused() -> Result<()> {
    let x = cp::asarray(&[1u8, 2, 3])?;
    let digits = |window: Window| apply("digits<10>", &window, &x);
    assert_fails(
        digits(Window::new(&[3, 3])),
        Shape,
        &["digits: the window has 2 lengths", "(3,)"],
    );
    assert_fails(digits(Window::new(&[0])), Value, &["(0,)"]);
    assert_fails(digits(Window::new(&[3]).starts(&[isize::MIN])), Value, &["starts at"]);
    assert_fails(
        digits(Window::new(&[3]).footprint(&[true])),
        Shape,
        &["footprint has 1 elements"],
    );
    let empty = cp::zeros([0]).eval()?;
    assert_fails(
        apply("digits<10>", &Window::new(&[3]).result_shape(&[2]), &empty),
        Shape,
        &["no windows"],
    );
    assert_fails(
        apply("digits<10>(); //", &Window::new(&[3]), &x),
        Value,
        &["not a function's name"],
    );
    assert_fails(apply("letters", &Window::new(&[3]), &x), Compile, &["letters"]);
    Ok(())
}

#[test]
fn explain_shows_the_reach_that_a_primitive_states() -> Result<()> {
    let text = extension::mode(cp::zeros::<f32>([3, 4]), 1).0.explain()?.to_string();
    assert!(text.ends_with("\nmode reaches 0 back and 0 ahead along axis 0 of input 0"), "{text}");
    Ok(())
}

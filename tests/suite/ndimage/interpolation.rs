use cupric::ndimage::{self, Mode, Options};
use cupric::{self as cp, prelude::*};

use super::cases::{Image, Keywords, modes};
use crate::support::numpy::Plain;

fn orders_and_modes(orders: impl Iterator<Item = usize>) -> impl Iterator<Item = Keywords> {
    orders.flat_map(|order| {
        modes().map(move |each| each.and(|o| o.order(order), &format!("order={order}")))
    })
}

#[test]
fn points_inside_and_outside_at_every_order_and_in_every_mode() {
    // SciPy starts its recursion only approximately in the mode `reflect`, which a long axis hides.
    let mut image = Image::<f64>::random(&[45, 50]);
    let points = image.scope.array::<f64>("p", "np.hstack([rng.uniform(-160, 200, (2, 200)), rng.integers(-220, 220, (2, 300)) / 2, rng.uniform(-2, 1, (2, 50)) % 51 - 1])");
    for Keywords(options, python) in orders_and_modes(0..=5) {
        image.near(
            ndimage::map_coordinates_with(&image.x, &points, options.clone()),
            &format!("map_coordinates(x, p, {python})"),
            1,
        );
        let unfiltered = ndimage::map_coordinates_with(&image.x, &points, options.prefilter(false));
        image.near(unfiltered, &format!("map_coordinates(x, p, prefilter=False, {python})"), 1);
    }
}

#[test]
fn short_axes_and_other_ranks() {
    for shape in [&[6][..], &[1, 2], &[4, 3, 5]] {
        let mut image = Image::<f32>::random(shape);
        let rank = shape.len();
        let points = image.scope.array::<f32>("p", &format!("rng.uniform(-3, 7, ({rank}, 8, 9))"));
        for Keywords(options, python) in orders_and_modes([1, 3].into_iter()) {
            if !(python.contains("order=3")
                && (python.contains("reflect") || python.contains("grid-mirror")))
            {
                image.near(
                    ndimage::map_coordinates_with(&image.x, &points, options),
                    &format!("map_coordinates(x, p, {python})"),
                    1,
                );
            }
        }
        // The spline passes through the samples in that mode too.
        image.scope.near(ndimage::shift_with(&image.x, 0.0, Mode::Reflect), "x", 16);
    }
}

#[test]
fn spline_filters() {
    let image = Image::<f64>::random(&[45, 50]);
    for order in 2..=5 {
        for (mode, name) in super::cases::MODES {
            let options = Options::new().order(order).mode(mode);
            image.near(
                ndimage::spline_filter_with(&image.x, options),
                &format!("spline_filter(x, {order}, mode='{name}')"),
                1,
            );
        }
    }
    image.near(ndimage::spline_filter1d(&image.x, 1), "spline_filter1d(x, axis=1)", 1);
}

#[test]
fn transforms() {
    let image = Image::<f32>::random(&[45, 50]);
    let x = &image.x;
    for Keywords(options, python) in orders_and_modes([1, 3].into_iter()) {
        let with = || options.clone();
        image.near(
            ndimage::shift_with(x, [2.5, -60.25], with()),
            &format!("shift(x, [2.5, -60.25], {python})"),
            1,
        );
        image.near(
            ndimage::zoom_with(x, [0.5, 1.3], with()),
            &format!("zoom(x, [0.5, 1.3], {python})"),
            1,
        );
        image.near(
            ndimage::zoom_with(x, 1.7, with().grid_mode(true)),
            &format!("zoom(x, 1.7, grid_mode=True, {python})"),
            1,
        );
        image.near(ndimage::rotate_with(x, 17.0, with()), &format!("rotate(x, 17, {python})"), 1);
        let sheared = ndimage::affine_transform_with(
            x,
            [[0.9, 0.3], [-0.2, 1.1]],
            with().offset([1.3, -2.1]).output_shape([20, 70]),
        );
        image.near(
            sheared,
            &format!(
                "affine_transform(x, [[0.9, 0.3], [-0.2, 1.1]], [1.3, -2.1], (20, 70), {python})"
            ),
            1,
        );
    }
    for angle in [0.0, 90.0, -90.0, 180.0, 630.0, -133.0] {
        image.near(ndimage::rotate(x, angle), &format!("rotate(x, {angle})"), 1);
        image.near(
            ndimage::rotate_with(x, angle, Options::new().reshape(false)),
            &format!("rotate(x, {angle}, reshape=False)"),
            1,
        );
    }
    image.near(ndimage::affine_transform(x, [0.5, 2.0]), "affine_transform(x, [0.5, 2])", 1);
    let matrix = [[0.9, 0.3, 1.25], [-0.2, 1.1, 2.25], [0.0, 0.0, 1.0]];
    image.near(
        ndimage::affine_transform(x, matrix),
        &format!("affine_transform(x, np.array({matrix:?}))"),
        1,
    );
    image.near(
        ndimage::affine_transform(x, [matrix[0], matrix[1]]),
        &format!("affine_transform(x, np.array({matrix:?}))"),
        1,
    );
    image.near(ndimage::zoom(x, [0.02, 0.0]), "zoom(x, [0.02, 0])", 1);
    image.near(ndimage::zoom(x, [0.02, 1.0]), "zoom(x, [0.02, 1])", 1);
}

#[test]
fn stacks_are_not_blended() {
    let image = Image::<f32>::random(&[14, 3, 20]);
    let planes = || Options::new().axes([2, 0]);
    image.near(ndimage::rotate_with(&image.x, 30.0, planes()), "rotate(x, 30, axes=(2, 0))", 1);
    image.near(ndimage::shift_with(&image.x, [0.5, -1.5], planes()), "shift(x, [-1.5, 0, 0.5])", 1);
    image.near(ndimage::zoom_with(image.x.t(), [2.0, 1.5], planes()), "zoom(x.T, [1.5, 1, 2])", 1);
}

fn check_type<T: Plain>(code: &str) {
    let image = Image::<T>::of(code);
    for order in [0, 1, 3] {
        let options = Options::new().order(order).cval(3.6);
        image.near(
            ndimage::shift_with(&image.x, 1.3, options),
            &format!("shift(x, 1.3, order={order}, cval=3.6)"),
            1,
        );
    }
}

#[test]
fn integers_round_and_saturate() {
    check_type::<u8>("rng.choice([0, 255], 40)");
    check_type::<i16>("rng.choice([-32768, 32767, 5], 40)");
    check_type::<Complex<f32>>("rng.random(40) + 1j * rng.random(40)");
    let nearest = || Options::new().order(0);
    let long = cp::asarray(&[i64::MAX - 1, 3]).unwrap();
    assert_eq!(
        ndimage::zoom_with(&long, 2.0, nearest()).to_vec().unwrap(),
        [i64::MAX - 1, i64::MAX - 1, 3, 3]
    );
    let mask = Image::<bool>::random(&[40]);
    mask.same(ndimage::zoom_with(&mask.x, 1.5, nearest()), "zoom(x, 1.5, order=0)");
}

#[test]
fn a_point_that_is_not_finite_gives_cval() {
    let points = cp::asarray(&[[f64::NAN, f64::INFINITY, -1e300]]).unwrap();
    for (mode, _) in super::cases::MODES {
        let options = Options::new().mode(mode).cval(7.0).order(1);
        let values = ndimage::map_coordinates_with(cp::full([4], 7.0), &points, options);
        assert_eq!(values.to_vec().unwrap(), [7.0; 3], "{mode:?}");
    }
}

#[test]
fn a_zoom_keeps_its_last_row() {
    // 27.0 / 13.0 * 13.0 rounds to more than 27.
    for len in 2..80 {
        let zoomed =
            ndimage::zoom_with(cp::ones::<f32>([28]), len as f64 / 28.0, Options::new().order(1));
        assert!(zoomed.min(..).item().unwrap() > 0.99, "{len}");
    }
}

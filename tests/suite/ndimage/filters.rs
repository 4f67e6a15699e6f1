use cupric::ndimage::{self, Mode, Options};
use cupric::{self as cp, Number, RealNumber, prelude::*};

use super::cases::{Image, Keywords, modes, modes_and_origins};
use crate::support::numpy::Plain;

/// Images and their windows: several tiles, even windows, windows wider than the image, axes of length 1,
/// channels, and an empty image.
const WINDOWS: [(&[usize], &[usize]); 8] = [
    (&[5000], &[6]),
    (&[150, 131], &[3, 4]),
    (&[3, 2], &[8, 7]),
    (&[1, 9], &[3, 2]),
    (&[21, 40, 3], &[1, 5, 1]),
    (&[9, 11, 37], &[3, 2, 3]),
    (&[3, 4, 2, 5, 3], &[2, 1, 3, 2, 2]),
    (&[0, 4], &[3, 3]),
];

/// SciPy's filters of a whole window misread an axis that is over four times as short, in the mode `reflect`.
fn scipy_errs(shape: &[usize], lens: &[usize], keywords: &Keywords) -> bool {
    keywords.1.contains("reflect")
        && shape.iter().zip(lens).any(|(&extent, &len)| extent > 1 && len > 4 * extent)
}

#[test]
fn correlations_in_every_mode_and_at_every_origin() {
    for (shape, lens) in WINDOWS {
        let mut image = Image::<f64>::random(shape);
        let weights = image.scope.array::<f64>("w", &format!("rng.normal(size={lens:?})"));
        for keywords in
            modes_and_origins(lens).into_iter().filter(|each| !scipy_errs(shape, lens, each))
        {
            let Keywords(options, python) = keywords;
            image.near(
                ndimage::correlate_with(&image.x, &weights, options.clone()),
                &format!("correlate(x, w, {python})"),
                1,
            );
            if shape.len() <= 2 {
                image.near(
                    ndimage::convolve_with(&image.x, &weights, options),
                    &format!("convolve(x, w, {python})"),
                    1,
                );
            }
        }
    }
}

#[test]
fn selections_in_every_mode_and_at_every_origin() {
    for (shape, lens) in WINDOWS {
        let image = Image::<f32>::random(shape);
        for Keywords(options, python) in modes_and_origins(lens) {
            let size = format!("{lens:?}, {python}");
            image.same(
                ndimage::median_filter_with(&image.x, lens, options.clone()),
                &format!("median_filter(x, {size})"),
            );
            image.same(
                ndimage::minimum_filter_with(&image.x, lens, options),
                &format!("minimum_filter(x, {size})"),
            );
        }
    }
}

#[test]
fn filters_along_one_axis() {
    let mut image = Image::<f32>::random(&[5, 70]);
    let weights = image.scope.array::<f32>("w", "rng.normal(size=12)");
    for (axis, Keywords(options, python)) in (0..2).cycle().zip(modes_and_origins(&[12])) {
        let (x, python) = (&image.x, python.replace(['[', ']'], ""));
        image.near(
            ndimage::correlate1d_with(x, &weights, axis, options.clone()),
            &format!("correlate1d(x, w, {axis}, {python})"),
            1,
        );
        image.near(
            ndimage::convolve1d_with(x, &weights, axis, options.clone()),
            &format!("convolve1d(x, w, {axis}, {python})"),
            1,
        );
        image.near(
            ndimage::uniform_filter1d_with(x, 12, axis, options.clone()),
            &format!("uniform_filter1d(x, 12, {axis}, {python})"),
            1,
        );
        image.same(
            ndimage::maximum_filter1d_with(x, 12, axis, options),
            &format!("maximum_filter1d(x, 12, {axis}, {python})"),
        );
    }
    image.same(ndimage::minimum_filter1d(&image.x, 3, -1), "minimum_filter1d(x, 3)");
    image.near(ndimage::gaussian_filter1d(&image.x, 1.5, 0), "gaussian_filter1d(x, 1.5, 0)", 1);
}

#[test]
fn gaussians_and_their_derivatives() {
    let image = Image::<f64>::random(&[23, 41]);
    let x = &image.x;
    for Keywords(options, python) in modes() {
        image.near(
            ndimage::gaussian_filter_with(x, [1.0, 2.0], options.clone()),
            &format!("gaussian_filter(x, [1, 2], {python})"),
            2,
        );
        let derived = ndimage::gaussian_filter_with(x, [1.0, 2.0], options.clone().order([1, 3]));
        image.near(derived, &format!("gaussian_filter(x, [1, 2], [1, 3], {python})"), 2);
        image.near(
            ndimage::gaussian_laplace_with(x, 1.0, options.clone()),
            &format!("gaussian_laplace(x, 1, {python})"),
            2,
        );
        let magnitude = ndimage::gaussian_gradient_magnitude_with(x, 1.0, options);
        image.near(magnitude, &format!("gaussian_gradient_magnitude(x, 1, {python})"), 2);
    }
    let mixed = || Options::new().mode([Mode::Wrap, Mode::Nearest]);
    image.near(
        ndimage::gaussian_filter_with(x, 1.0, mixed()),
        "gaussian_filter(x, 1, mode=['wrap', 'nearest'])",
        2,
    );
    image.near(
        ndimage::gaussian_laplace_with(x, 1.0, mixed()),
        "gaussian_laplace(x, 1, mode=['wrap', 'nearest'])",
        2,
    );
    image.near(ndimage::gaussian_filter(x, [0.0, 2.0]), "gaussian_filter(x, [0, 2])", 1);
    image.near(ndimage::gaussian_filter(x, 0), "gaussian_filter(x, 0)", 0);
    image.near(
        ndimage::gaussian_filter_with(x, 2, Options::new().truncate(2.0)),
        "gaussian_filter(x, 2, truncate=2)",
        2,
    );
    image.near(
        ndimage::gaussian_filter_with(x, 5, Options::new().radius([4, 8])),
        "gaussian_filter(x, 5, radius=[4, 8])",
        2,
    );
    // Neither window's tile fits in shared memory.
    image.near(ndimage::gaussian_filter(x, [60.0, 900.0]), "gaussian_filter(x, [60, 900])", 2);
}

#[test]
fn edges_and_means() {
    for shape in [&[9][..], &[12, 35], &[4, 1, 6], &[3, 4, 3, 5]] {
        let image = Image::<f32>::random(shape);
        for Keywords(options, python) in modes().take(if shape.len() == 2 { 5 } else { 1 }) {
            image.near(
                ndimage::sobel_with(&image.x, 0, options.clone()),
                &format!("sobel(x, 0, {python})"),
                1,
            );
            image.near(
                ndimage::prewitt_with(&image.x, -1, options.clone()),
                &format!("prewitt(x, -1, {python})"),
                1,
            );
            image.near(
                ndimage::laplace_with(&image.x, options.clone()),
                &format!("laplace(x, {python})"),
                1,
            );
            image.near(
                ndimage::uniform_filter_with(&image.x, 4, options),
                &format!("uniform_filter(x, 4, {python})"),
                1,
            );
        }
    }
}

fn check_linear<T: Plain>() {
    let mut image = Image::<T>::random(&[12, 35]);
    let weights = image.scope.array::<f64>("w", "rng.random((3, 3)) / 9");
    image.near(ndimage::correlate(&image.x, &weights), "correlate(x, w)", 1);
    image.near(ndimage::gaussian_filter(&image.x, [0.0, 1.0]), "gaussian_filter(x, [0, 1])", 1);
}

fn check_selections<T: Plain + RealNumber>() {
    let image = Image::<T>::of(&format!(
        "rng.choice([v for v in {} if v == v], (12, 35))",
        crate::support::numpy::edges::<T>()
    ));
    let sorted = "np.sort(np.lib.stride_tricks.sliding_window_view(np.pad(x, [(p, p) for p in P], 'symmetric'), \
                  [2 * p + 1 for p in P]).reshape(12, 35, -1).astype(x.dtype if x.dtype.kind in 'biu' else float))";
    // SciPy has no halves, and loses the last bits of a long integer.
    let expected = |reach: &str, rank: i32| {
        format!("{}[..., {rank}].astype(x.dtype)", sorted.replace('P', reach))
    };
    image.scope.same(ndimage::median_filter(&image.x, 3), &expected("(1, 1)", 4));
    image.scope.same(ndimage::maximum_filter(&image.x, 3), &expected("(1, 1)", -1));
    image.scope.same(ndimage::rank_filter(&image.x, 30, [11, 13]), &expected("(5, 6)", 30));
}

#[test]
fn each_type_keeps_its_own() {
    macro_rules! linear {
        ($type:ty) => {
            check_linear::<$type>()
        };
    }
    for_types!([u8, i16, u64, f32, Complex<f32>, Complex<f64>], linear);
    macro_rules! selections {
        ($type:ty) => {
            check_selections::<$type>()
        };
    }
    for_types!([bool, i8, u16, i64, f16, f64], selections);

    let halves = Image::<f16>::random(&[12, 35]);
    halves.scope.near(
        ndimage::gaussian_filter(&halves.x, 1.0),
        "sp.ndimage.gaussian_filter(x.astype(float), 1)",
        1,
    );
    let mut complex = Image::<Complex<f64>>::random(&[12, 35]);
    let weights =
        complex.scope.array::<Complex<f64>>("w", "rng.random((3, 3)) + 1j * rng.random((3, 3))");
    let options = || Options::new().mode(Mode::Constant).cval(Complex::new(1.0, 2.0));
    complex.near(
        ndimage::correlate_with(&complex.x, &weights, options()),
        "correlate(x, w, mode='constant', cval=1+2j)",
        1,
    );
    complex.near(ndimage::convolve(&complex.x, &weights), "convolve(x, w)", 1);
    complex.near(ndimage::sobel(&complex.x, 0), "sobel(x, 0)", 1);
}

#[test]
fn integers_drop_their_fractions_and_wrap() {
    let image = Image::<u8>::of("rng.integers(0, 256, (12, 35))");
    image.same(ndimage::sobel(&image.x, 1), "sobel(x, 1)");
    image.same(ndimage::laplace(&image.x), "laplace(x)");
    image.same(ndimage::uniform_filter(&image.x, 3), "uniform_filter(x, 3)");
    let flat = cp::full([9, 9], 255u8);
    assert_eq!(ndimage::gaussian_filter(flat, 1.3).to_vec().unwrap(), [255; 81]);
}

#[test]
fn footprints_ranks_and_percentiles() {
    let mut image = Image::<i32>::random(&[20, 37]);
    let footprint = image.host::<bool>("f", "rng.random((4, 5)) < 0.6");
    for Keywords(options, python) in modes_and_origins(&[4, 5]) {
        image.same(
            ndimage::maximum_filter_with(&image.x, &footprint, options.clone()),
            &format!("maximum_filter(x, footprint=f, {python})"),
        );
        image.same(
            ndimage::median_filter_with(&image.x, &footprint, options),
            &format!("median_filter(x, footprint=f, {python})"),
        );
    }
    for rank in [0, 1, 4, -2, -1] {
        image.same(
            ndimage::rank_filter(&image.x, rank, [2, 3]),
            &format!("rank_filter(x, {rank}, (2, 3))"),
        );
    }
    for percentile in [0.0, 20.0, -25.0, 100.0] {
        image.same(
            ndimage::percentile_filter(&image.x, percentile, [2, 3]),
            &format!("percentile_filter(x, {percentile}, (2, 3))"),
        );
    }
    let disc = image.host::<bool>("disc", "np.hypot(*np.ogrid[-8:9, -8:9]) <= 8");
    image.same(ndimage::median_filter(&image.x, &disc), "median_filter(x, footprint=disc)");
    image.same(ndimage::minimum_filter(&image.x, 9), "minimum_filter(x, 9)");
    image.same(ndimage::median_filter(&image.x, 1), "median_filter(x, 1)");
}

#[test]
fn nan_is_the_greatest_for_ranks_and_spreads_through_extremes() {
    let image = Image::<f32>::of(
        "rng.choice([np.nan, np.inf, -np.inf, 0, 1, -2], (12, 35), p=[.3, .2, .1, .1, .1, .2])",
    );
    let sorted = |reach: usize| {
        let side = 2 * reach + 1;
        format!(
            "np.sort(np.lib.stride_tricks.sliding_window_view(np.pad(x, {reach}, 'symmetric'), ({side}, {side})).reshape(12, 35, -1))"
        )
    };
    image.scope.same(ndimage::median_filter(&image.x, 3), &format!("{}[..., 4]", sorted(1)));
    image.scope.same(ndimage::rank_filter(&image.x, 0, 3), &format!("{}[..., 0]", sorted(1)));
    image.scope.same(ndimage::minimum_filter(&image.x, 3), &format!("{}.min(-1)", sorted(1)));
    for rank in [17, 118] {
        image
            .scope
            .same(ndimage::rank_filter(&image.x, rank, 13), &format!("{}[..., {rank}]", sorted(6)));
    }
    let mut spotted = Image::<f32>::of("np.where(rng.random((12, 35)) < 0.02, np.nan, 1)");
    let cross = spotted.scope.array::<f32>("w", "[[0, 1, 0], [1, 0, 1], [0, 1, 0]]");
    spotted.near(ndimage::correlate(&spotted.x, &cross), "correlate(x, w)", 1);
    spotted.near(ndimage::sobel(&spotted.x, 0), "sobel(x, 0)", 1);
}

#[test]
fn stacks_and_any_layout() {
    let mut image = Image::<f32>::random(&[6, 9, 20]);
    let weights = image.scope.array::<f32>("w", "rng.normal(size=(2, 3))");
    let (x, ends) = (&image.x, || Options::new().axes([0, -1]));
    image.near(ndimage::correlate_with(x, &weights, ends()), "correlate(x, w, axes=(0, 2))", 1);
    image.near(
        ndimage::correlate_with(x, weights.t(), Options::new().axes([2, 0])),
        "correlate(x, w, axes=(0, 2))",
        1,
    );
    image.same(
        ndimage::median_filter_with(x, [2, 3], ends()),
        "median_filter(x, (2, 3), axes=(0, 2))",
    );
    image.near(
        ndimage::gaussian_filter_with(x, [1.0, 0.5], ends()),
        "gaussian_filter(x, (1, 0.5), axes=(0, 2))",
        2,
    );
    let sobels = "np.stack([sp.ndimage.sobel(plane, 1) for plane in x])";
    image.scope.near(ndimage::sobel_with(x, 2, Options::new().axes([1, 2])), sobels, 16);
    for (view, python) in [
        (x.t(), "x.T"),
        (x.slice(s![..;-1, 1.., ..;2]), "x[::-1, 1:, ::2]"),
        (x.slice(s![.., ..1]).broadcast_to([6, 9, 20]), "np.broadcast_to(x[:, :1], x.shape)"),
        ((x * 2.0).t(), "(x * 2).T"),
    ] {
        image.same(ndimage::maximum_filter(view, 2), &format!("maximum_filter({python}, 2)"));
    }
    assert_eq!(ndimage::median_filter(5, 3).item().unwrap(), 5);
}

#[cp::device]
fn spread(window: &[f32]) -> f64 {
    window.iter().enumerate().map(|(k, &x)| k as f64 * x as f64).sum()
}

#[cp::device]
fn quotient(window: &[i32]) -> i32 {
    window[0] / window[1]
}

#[test]
fn generic_filters_get_each_window_in_order() {
    let mut image = Image::<f32>::random(&[12, 35]);
    let function = "lambda w: (np.arange(len(w)) * w).sum()";
    for Keywords(options, python) in modes_and_origins(&[2, 3]) {
        let ours = ndimage::generic_filter_with(&image.x, spread, [2, 3], options);
        image.near(
            ours,
            &format!("generic_filter(x, {function}, (2, 3), output=float, {python})"),
            1,
        );
    }
    let footprint = image.host::<bool>("f", "rng.random((15, 15)) < 0.7");
    let ours = ndimage::generic_filter(&image.x, spread, &footprint);
    image.near(ours, &format!("generic_filter(x, {function}, footprint=f, output=float)"), 1);

    // The outputs that a partial tile lacks would divide by 0.
    assert_eq!(ndimage::generic_filter(cp::full([7], 3), quotient, 2).to_vec().unwrap(), [1; 7]);
    let error = ndimage::generic_filter(cp::zeros([7]), quotient, 2).to_vec().unwrap_err();
    assert!(error.to_string().contains("divide by zero"), "{error}");
}

fn check_fourier<T: Plain + Number>(shape: &[usize], real_fft: bool) {
    let image = Image::<T>::random(shape);
    let Keywords(options, python) = match real_fft {
        true => Keywords::none().and(|o| o.real_fft(13, 0), "n=13, axis=0"),
        false => Keywords::none(),
    };
    let x = &image.x;
    image.near(
        ndimage::fourier_gaussian_with(x, 0.7, options.clone()),
        &format!("fourier_gaussian(x, 0.7, {python})"),
        1,
    );
    image.near(
        ndimage::fourier_uniform_with(x, 2.5, options.clone()),
        &format!("fourier_uniform(x, 2.5, {python})"),
        1,
    );
    image.near(
        ndimage::fourier_ellipsoid_with(x, 2.5, options.clone()),
        &format!("fourier_ellipsoid(x, 2.5, {python})"),
        1,
    );
    image.scope.near(
        ndimage::fourier_shift_with(x, -1.3, options),
        &format!("sp.ndimage.fourier_shift(x, -1.3, {python})"),
        16,
    );
}

#[test]
fn fourier_filters() {
    check_fourier::<f32>(&[9], false);
    check_fourier::<Complex<f64>>(&[7, 6], true);
    check_fourier::<Complex<f32>>(&[4, 5, 6], false);
}

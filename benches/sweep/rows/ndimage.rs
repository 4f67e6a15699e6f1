//! The functions of `ndimage` that `images.rs` lacks.

use cupric::ndimage::{self, Options};

use super::*;

const IMAGE: Length = side(4096);

#[cp::device]
fn range(window: &[f32]) -> f32 {
    window.iter().fold(f32::MIN, |top, &x| top.max(x))
        - window.iter().fold(f32::MAX, |low, &x| low.min(x))
}

fn each(labels: &Array<i32>) -> Options {
    Options::new().labels(labels).index(1..=labels.shape()[0].min(1000) / 32)
}

rows! { |n, rng|
    nd_convolve(IMAGE; a = d([n, n]), w = d([5, 5])) => ndimage::convolve(&a, &w);
    nd_correlate1d(IMAGE; a = f([n, n]), w = f(9)) => ndimage::correlate1d(&a, &w, 0);
    nd_convolve1d(N; a = f(n), w = f(301)) => ndimage::convolve1d(&a, &w, 0);
    nd_gaussian_colours(IMAGE; a = bytes([n, n, 3])) => ndimage::gaussian_filter(&a, [2.0, 2.0, 0.0]);
    nd_gaussian1d(IMAGE; a = f([n, n])) => ndimage::gaussian_filter1d(a.t(), 3.0, 1);
    nd_gaussian_laplace(IMAGE; a = f([n, n])) => ndimage::gaussian_laplace(&a, 2.0);
    nd_gradient_magnitude(IMAGE; a = f([n, n])) => ndimage::gaussian_gradient_magnitude(&a, 2.0);
    nd_uniform1d(IMAGE; a = f([n, n])) => ndimage::uniform_filter1d(&a, 101, 0);
    nd_prewitt(cube(256); a = f([n, n, n])) => ndimage::prewitt(&a, 1);
    nd_laplace(cube(256); a = f([n, n, n])) => ndimage::laplace(&a);
    nd_minimum(IMAGE; a = bytes([n, n])) => ndimage::minimum_filter(&a, 5);
    nd_minimum1d(IMAGE; a = f([n, n])) => ndimage::minimum_filter1d(&a, 101, 1);
    nd_maximum1d(IMAGE; a = f([n, n])) => ndimage::maximum_filter1d(&a, 9, 0);
    nd_rank(IMAGE; a = f([n, n])) => ndimage::rank_filter(&a, 3, 5);
    nd_percentile(side(1024); a = f([n, n])) => ndimage::percentile_filter(&a, 30.0, 15);
    nd_generic(IMAGE; a = f([n, n])) => ndimage::generic_filter(&a, range, 3);
    nd_fourier_gaussian(IMAGE; a = c([n, n])) => ndimage::fourier_gaussian(&a, 2.0);
    nd_fourier_uniform(IMAGE; a = c([n, n])) => ndimage::fourier_uniform(&a, 5.0);
    nd_fourier_ellipsoid(IMAGE; a = c([n, n])) => ndimage::fourier_ellipsoid(&a, 5.0);
    nd_fourier_shift(IMAGE; a = c([n, n])) => ndimage::fourier_shift(&a, 1.5);
    nd_spline(IMAGE; a = d([n, n])) => ndimage::spline_filter(&a);
    nd_spline1d(IMAGE; a = d([n, n])) => ndimage::spline_filter1d(&a, 0);
    nd_map_coordinates(side(2048); a = f([n, n]), p = uniform::<f32>(0.0..n as f64, [2, n, n]))
        => ndimage::map_coordinates(&a, &p);
    nd_affine(IMAGE; a = f([n, n])) => ndimage::affine_transform(&a, [[0.9, 0.1], [-0.1, 0.9]]);
    nd_shift(IMAGE; a = f([n, n])) => ndimage::shift(&a, 2.5);
    nd_erosion(IMAGE; m = blobs([n, n])) => ndimage::binary_erosion(&m);
    nd_opening(IMAGE; m = blobs([n, n])) => ndimage::binary_opening(&m);
    nd_closing(IMAGE; m = blobs([n, n])) => ndimage::binary_closing(&m);
    nd_propagation(side(2048); s = blobs([n, n]), m = blobs([n, n]))
        => ndimage::binary_propagation_with(&s, Options::new().mask(&m));
    nd_fill_holes(side(2048); m = blobs([n, n])) => ndimage::binary_fill_holes(&m);
    nd_grey_erosion(IMAGE; a = f([n, n])) => ndimage::grey_erosion(&a, 3);
    nd_grey_dilation(IMAGE; a = f([n, n])) => ndimage::grey_dilation(&a, 7);
    nd_grey_opening(IMAGE; a = f([n, n])) => ndimage::grey_opening(&a, 5);
    nd_grey_closing(IMAGE; a = f([n, n])) => ndimage::grey_closing(&a, 9);
    nd_white_tophat(IMAGE; a = f([n, n])) => ndimage::white_tophat(&a, 31);
    nd_black_tophat(IMAGE; a = bytes([n, n])) => ndimage::black_tophat(&a, 9);
    nd_morphological_gradient(IMAGE; a = f([n, n])) => ndimage::morphological_gradient(&a, 3);
    nd_distance_sparse(IMAGE; a = f([n, n])) => ndimage::distance_transform_edt(a.gt(16.0 / (n * n) as f32));
    nd_features(IMAGE; m = blobs([n, n])) => ndimage::feature_transform(&m);
    nd_label_noise(IMAGE; m = mask([n, n])) => ndimage::label(&m).map(|(labels, _)| labels);
    nd_find_objects(side(1024); k = regions([n, n])) => ndimage::find_objects(&k).map(drop);
    nd_sum(IMAGE; a = f([n, n]), k = regions([n, n])) => ndimage::sum_labels_with(&a, each(&k));
    nd_variance(IMAGE; a = f([n, n]), k = regions([n, n])) => ndimage::variance_with(&a, each(&k));
    nd_deviation(IMAGE; a = f([n, n])) => ndimage::standard_deviation(&a);
    nd_least(IMAGE; a = f([n, n]), k = regions([n, n])) => ndimage::minimum_with(&a, each(&k));
    nd_greatest(IMAGE; a = f([n, n])) => ndimage::maximum(&a);
    nd_least_position(IMAGE; a = f([n, n]), k = regions([n, n])) => ndimage::minimum_position_with(&a, each(&k));
    nd_greatest_position(IMAGE; a = f([n, n])) => ndimage::maximum_position(&a);
    nd_center_of_mass(IMAGE; a = f([n, n]), k = regions([n, n])) => ndimage::center_of_mass_with(&a, each(&k));
}

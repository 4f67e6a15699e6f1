//! The commonest calls on large images and volumes. `ndimage.rs` and `signal.rs` have the other functions.

use cupric::ndimage::{self, Options};
use cupric::{ConvolveMode, fft, signal};

use super::*;

const IMAGE: Length = side(8192);
const VOLUME: Length = cube(400);

rows! { |n, rng|
    gaussian_image(IMAGE; a = f([n, n])) => ndimage::gaussian_filter(&a, 2.0);
    gaussian_volume(VOLUME; a = f([n, n, n])) => ndimage::gaussian_filter(&a, 2.0);
    gaussian_wide(IMAGE; a = f([n, n])) => ndimage::gaussian_filter(&a, 10.0);
    uniform_15(IMAGE; a = f([n, n])) => ndimage::uniform_filter(&a, 15);
    correlate_7x7(IMAGE; a = f([n, n]), w = f([7, 7])) => ndimage::correlate(&a, &w);
    sobel_magnitude(IMAGE; a = f([n, n])) => ndimage::sobel(&a, 0).hypot(ndimage::sobel(&a, 1));
    median_3x3(IMAGE; a = f([n, n])) => ndimage::median_filter(&a, 3);
    median_7x7(IMAGE; a = f([n, n])) => ndimage::median_filter(&a, 7);
    median_3x3x3(VOLUME; a = f([n, n, n])) => ndimage::median_filter(&a, 3);
    maximum_15(IMAGE; a = f([n, n])) => ndimage::maximum_filter(&a, 15);
    dilation_3(VOLUME; m = blobs([n, n, n])) => ndimage::binary_dilation_with(&m, Options::new().iterations(3));
    label_volume(VOLUME; m = blobs([n, n, n])) => ndimage::label(&m).map(|(labels, _)| labels);
    mean_by_label(VOLUME; a = f([n, n, n]), k = regions([n, n, n]))
        => ndimage::mean_with(&a, Options::new().labels(&k).index(1..=16 * n));
    distance_volume(VOLUME; m = blobs([n, n, n])) => ndimage::distance_transform_edt(&m);
    rotate_linear(IMAGE; a = f([n, n])) => ndimage::rotate_with(&a, 17.0, Options::new().reshape(false).order(1));
    rotate_cubic(IMAGE; a = f([n, n])) => ndimage::rotate_with(&a, 17.0, Options::new().reshape(false));
    zoom_volume(cube(200); a = f([n, n, n])) => ndimage::zoom_with(&a, 2.0, Options::new().order(1));
    fftconvolve_101(side(4096); a = f([n, n]), w = f([101, 101]))
        => signal::fftconvolve_with(&a, &w, ConvolveMode::Same);
    dctn_image(side(4096); a = f([n, n])) => fft::dctn(&a, ..);
}

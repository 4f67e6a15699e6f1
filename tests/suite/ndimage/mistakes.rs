use cupric::ErrorKind::{Index, Shape, Type, Value};
use cupric::ndimage::{self, Mode, Options};
use cupric::{self as cp, prelude::*};

use crate::support::assert_fails;

#[test]
fn each_bad_argument_is_named() {
    let x = &cp::ones::<f32>([4, 5]);
    let new = Options::new;
    fn on_host(window: &[f32]) -> f32 {
        window[0]
    }
    let cases = [
        (
            ndimage::gaussian_filter(x, -1.0),
            Value,
            "gaussian_filter: `sigma` must not be negative, and is -1",
        ),
        (ndimage::gaussian_filter(x, f64::NAN), Value, "`sigma` must be finite, and is NaN"),
        (ndimage::gaussian_filter(x, 1e300), Value, "`sigma` 1e300 has a radius"),
        (ndimage::gaussian_filter(x, [1.0, 2.0, 3.0]), Value, "`sigma` has 3 value(s), for 2 axes"),
        (
            ndimage::gaussian_filter_with(x, 1.0, new().order(-1)),
            Value,
            "`order` must be at least 0, and is -1",
        ),
        (ndimage::gaussian_filter_with(x, 1.0, new().truncate(-1.0)), Value, "`truncate`"),
        (ndimage::gaussian_filter_with(x, 1.0, new().origin(1)), Value, "no option `origin`"),
        (ndimage::gaussian_filter_with(x, 1.0, new().axes([0, -2])), Index, "named twice"),
        (
            ndimage::gaussian_filter_with(x, 1.0, new().mode([Mode::Wrap])),
            Value,
            "`mode` has 1 value(s)",
        ),
        (ndimage::uniform_filter(x, 0), Value, "`size` must be at least 1, and is 0"),
        (ndimage::uniform_filter(x, usize::MAX), Value, "a window must have from 1 to"),
        (ndimage::median_filter(x, [3, -3]), Value, "`size` must be at least 1, and is -3"),
        (ndimage::median_filter(x, 100_000), Value, "(100000, 100000)"),
        (ndimage::median_filter(x, [[false]]), Value, "`footprint` has no true element"),
        (ndimage::median_filter(x, [true]), Shape, "`footprint` has shape (1,), and needs 2 axes"),
        (
            ndimage::median_filter_with(x, 4, new().origin(2)),
            Value,
            "`origin` is 2 along axis 0, and a window of 4 allows -2 to 1",
        ),
        (ndimage::rank_filter(x, 9, 3), Value, "`rank` is 9, and the window has 9 elements"),
        (ndimage::rank_filter(x, -10, 3), Value, "`rank` is -10"),
        (ndimage::percentile_filter(x, 101.0, 3), Value, "`percentile`"),
        (
            ndimage::generic_filter(x, on_host, 3),
            Type,
            "on_host` is not a function with `#[cupric::device]`",
        ),
        (ndimage::correlate(x, cp::ones::<f32>([3])), Shape, "`weights` has shape (3,)"),
        (ndimage::correlate1d(x, cp::ones::<f32>([0]), 0), Shape, "`weights` has shape (0,)"),
        (ndimage::convolve(x, cp::ones::<Complex<f32>>([3, 3])), Type, "the image must be complex"),
        (ndimage::sobel(x, 2), Index, "axis 2"),
        (ndimage::sobel_with(x, 0, new().axes(1)), Index, "axis 0 is not among"),
        (
            ndimage::grey_erosion_with(x, 3, new().structure([[1.0]])),
            Shape,
            "`structure` has shape (1, 1), and the window (3, 3)",
        ),
        (
            ndimage::binary_erosion_with(x, new().mask(cp::ones::<bool>([5]))).cast(),
            Shape,
            "`mask` has shape (5,)",
        ),
        (ndimage::binary_erosion_with(x, new().iterations(1 << 40)).cast(), Value, "`iterations`"),
        (
            ndimage::distance_transform_edt_with(x, new().sampling(0.0)).cast(),
            Value,
            "`sampling` must be positive",
        ),
        (
            ndimage::shift_with(x, 1.0, new().order(6)),
            Value,
            "`order` must be from 0 to 5, and is 6",
        ),
        (ndimage::shift(x, f64::INFINITY), Value, "`shift` must be finite"),
        (ndimage::zoom(x, -1.0), Value, "`zoom` must not be negative"),
        (ndimage::zoom(x, 1e200), Shape, "zoom"),
        (ndimage::rotate(x, f64::NAN), Value, "`angle`"),
        (ndimage::rotate_with(x, 1.0, new().axes(0)), Value, "a plane needs 2 `axes`"),
        (ndimage::affine_transform(x, [[1.0; 4]; 2]), Shape, "`matrix` has shape (2, 4)"),
        (ndimage::affine_transform(x, [[1.0; 3]; 3]), Value, "the last row of `matrix`"),
        (ndimage::affine_transform(x, [1.0, f64::NAN]), Value, "`matrix` must be finite"),
        (ndimage::map_coordinates(x, cp::zeros::<f64>([3, 7])), Shape, "`points` has shape (3, 7)"),
        (
            ndimage::map_coordinates(cp::ones::<f32>([0]), cp::zeros::<f64>([1, 7])),
            Shape,
            "nothing to interpolate",
        ),
    ];
    for (result, kind, phrase) in cases {
        assert_eq!(result.shape().unwrap_err().location().unwrap().file(), file!());
        assert_fails(result.eval(), kind, &[phrase]);
    }
    assert_fails(
        ndimage::label_with(x, new().structure([[1; 2]; 2])),
        Shape,
        &["label: `structure` has shape (2, 2), and needs (3, 3)"],
    );
    assert_fails(
        ndimage::label_with(x, new().structure([[1, 1, 1], [0; 3], [0; 3]])),
        Value,
        &["symmetric"],
    );
    assert_fails(ndimage::mean_with(x, new().index(1)), Value, &["`index` needs `labels`"]);
    assert_fails(
        ndimage::mean_with(x, new().labels(cp::ones::<i32>([4]))),
        Shape,
        &["`labels` has shape (4,)"],
    );
    assert_fails(ndimage::generate_binary_structure(40, 1), Value, &["rank is 40"]);
    let swinging = new().structure([1, 0, 1]).iterations(0);
    assert_fails(
        ndimage::binary_dilation_with(cp::asarray(&[1, 0]).unwrap(), swinging).eval(),
        Value,
        &["never settles"],
    );
}

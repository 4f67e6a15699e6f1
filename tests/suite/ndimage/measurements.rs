use cupric::ndimage::{self, Options};
use cupric::{self as cp, Array, IntoExpr, Number, Result, prelude::*};

use super::cases::Image;
use crate::support::numpy::Plain;

#[track_caller]
fn check_labels<T: Plain>(image: &Image<T>, ours: Result<(Array<i32>, usize)>, call: &str) {
    let (labels, count) = ours.unwrap();
    image.same(labels.into_expr(), &format!("{call}[0]"));
    image.scope.same(count as i64, &format!("np.int64(sp.ndimage.{call}[1])"));
}

#[test]
fn labels_are_numbered_as_in_scipy() {
    let shapes = [
        &[1][..],
        &[3000],
        &[200, 333],
        &[100, 3],
        &[64, 32],
        &[70, 1],
        &[1, 70],
        &[11, 12, 45],
        &[9, 1, 2],
        &[0, 4],
    ];
    for shape in shapes {
        for share in [0.2, 0.58, 1.0] {
            let mut image = Image::<bool>::of(&format!("rng.random({shape:?}) < {share}"));
            let full = image.host::<bool>("full", "np.ones([3] * x.ndim)");
            check_labels(&image, ndimage::label(&image.x), "label(x)");
            check_labels(
                &image,
                ndimage::label_with(&image.x, Options::new().structure(&full)),
                "label(x, full)",
            );
        }
    }
}

#[test]
fn labels_with_any_structure_type_and_layout() {
    let image = Image::<f32>::of("rng.random((40, 45)).round()");
    for structure in
        [[[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[0, 1, 1], [0, 0, 0], [1, 1, 0]], [[0; 3]; 3]]
    {
        check_labels(
            &image,
            ndimage::label_with(&image.x, Options::new().structure(structure)),
            &format!("label(x, {structure:?})"),
        );
    }
    check_labels(&image, ndimage::label(image.x.t().slice(s![1..])), "label(x.T[1:].copy())");
    check_labels(
        &image,
        ndimage::label_with(&image.x, Options::new().axes(1)),
        "label(x, [[0] * 3, [1] * 3, [0] * 3])",
    );
    let many = Image::<bool>::random(&[3, 4, 5, 3, 2]);
    check_labels(&many, ndimage::label(&many.x), "label(x)");
    assert_eq!(ndimage::label(true).unwrap().1, 1);
}

#[test]
fn a_spiral_is_one_part() {
    let turns = "(lambda y, x: (np.hypot(y, x) + np.arctan2(y, x) * 3 / np.pi) % 6 < 3)(*np.ogrid[-150:150, -150:150])";
    let image = Image::<bool>::of(turns);
    check_labels(&image, ndimage::label(&image.x), "label(x)");
}

fn check_statistics<T: Plain + cp::RealNumber>(
    image: &Image<T>,
    options: &Options,
    arguments: &str,
) {
    let (x, with) = (&image.x, || options.clone());
    fn near<T: Plain, U: Number>(
        image: &Image<T>,
        ours: Result<Array<U>>,
        name: &str,
        arguments: &str,
    ) {
        image.scope.near(
            ours.unwrap(),
            &format!("sp.ndimage.{name}(x.astype(float), {arguments})"),
            64,
        );
    }
    near(image, ndimage::sum_labels_with(x, with()), "sum_labels", arguments);
    near(image, ndimage::mean_with(x, with()), "mean", arguments);
    near(image, ndimage::variance_with(x, with()), "variance", arguments);
    near(image, ndimage::standard_deviation_with(x, with()), "standard_deviation", arguments);
    near(image, ndimage::center_of_mass_with(x, with()), "center_of_mass", arguments);
    let exact = |name: &str| format!("np.array(sp.ndimage.{name}(x, {arguments}))");
    image.scope.same(ndimage::minimum_with(x, with()).unwrap(), &exact("minimum"));
    image.scope.same(ndimage::maximum_with(x, with()).unwrap(), &exact("maximum"));
    image
        .scope
        .same(ndimage::minimum_position_with(x, with()).unwrap(), &exact("minimum_position"));
    image
        .scope
        .same(ndimage::maximum_position_with(x, with()).unwrap(), &exact("maximum_position"));
}

#[test]
fn statistics_of_each_label() {
    let mut image = Image::<f32>::of("rng.normal(size=(20, 31)) + 5");
    let labels =
        image.scope.array::<i32>("labels", "rng.choice([0, 1, 2, 3, 5, 9000000], x.shape)");
    let of = || Options::new().labels(&labels);
    check_statistics(&image, &Options::new(), "");
    check_statistics(&image, &of(), "labels");
    check_statistics(&image, &of().index(2), "labels, 2");
    check_statistics(&image, &of().index(1..=3), "labels, [1, 2, 3]");
    check_statistics(&image, &of().index([5, 0, 5]), "labels, [5, 0, 5]");
    check_statistics(&image, &of().index([9_000_000, 2]), "labels, [9000000, 2]");

    let missing = || of().index([4, 1]);
    assert!(ndimage::mean_with(&image.x, missing()).unwrap().to_vec().unwrap()[0].is_nan());
    assert_eq!(ndimage::minimum_with(&image.x, missing()).unwrap().to_vec().unwrap()[0], 0.0);
    assert_eq!(
        ndimage::maximum_position_with(&image.x, missing()).unwrap().to_vec().unwrap()[..2],
        [0, 0]
    );
    let table = cp::asarray(&[[1, 2], [3, 5]]).unwrap();
    image.scope.near(
        ndimage::mean_with(&image.x, of().index(&table)).unwrap(),
        "sp.ndimage.mean(x, labels, [[1, 2], [3, 5]])",
        64,
    );
    assert_eq!(ndimage::mean_with(&image.x, of().index(1..1)).unwrap().shape(), [0]);
}

#[test]
fn positions_are_those_of_the_first_extreme() -> Result<()> {
    let (x, labels) = (cp::asarray(&[3u8, 9, 9, 0, 0, 255])?, cp::asarray(&[1, 1, 1, 2, 2, 3])?);
    let each = || Options::new().labels(&labels).index(1..=3);
    assert_eq!(ndimage::maximum_position_with(&x, each())?.to_vec()?, [1, 3, 5]);
    assert_eq!(ndimage::minimum_with(&x, each())?.to_vec()?, [3, 0, 255]);
    assert_eq!(ndimage::sum_labels_with(&x, each())?.to_vec()?, [21.0, 0.0, 255.0]);
    assert_eq!(ndimage::minimum_position(cp::asarray(&[1.0, f32::NAN, 0.0])?)?.to_vec()?, [1]);
    assert_eq!(ndimage::center_of_mass(cp::zeros::<f32>([0, 2]))?.shape(), [2]);
    Ok(())
}

#[test]
fn the_cpu_devices_own_scatters_find_the_same_boxes() {
    crate::support::process::on_plain_cpu(|| {
        boxes_around_labels();
        Ok(())
    });
}

#[test]
fn boxes_around_labels() {
    let of_scalar = ndimage::find_objects(cp::full([], 2i32)).unwrap();
    assert_eq!(Vec::from_iter(of_scalar.iter().map(Option::is_some)), [false, true]);
    for shape in [&[30][..], &[6, 7, 8], &[0, 2], &[3, 2, 4, 2, 3]] {
        let image = Image::<i32>::of(&format!(
            "rng.integers(-1, 40, {shape:?}) * (rng.random({shape:?}) < 0.3)"
        ));
        for most in [0, 50, 4] {
            let boxes =
                ndimage::find_objects_with(&image.x, Options::new().max_label(most)).unwrap();
            let ours = format!("{boxes:?}").replace("Some", "").replace(['(', ')'], "");
            let boxes =
                format!("sp.ndimage.find_objects(x, {most}) if x.size else [None] * {most}");
            let theirs = format!(
                "str([b and [f'{{s.start}}..{{s.stop}}' for s in b] for b in ({boxes})]).replace(chr(39), '')"
            );
            image
                .scope
                .check(0, &format!("(lambda text: '' if text == '{ours}' else text)({theirs})"));
        }
    }
}

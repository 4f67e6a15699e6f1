use cupric::ndimage::{self, Options};
use cupric::{self as cp, RealNumber};

use super::cases::{Image, Keywords, modes_and_origins};
use crate::support::numpy::Plain;

#[test]
fn structures() {
    let image = Image::<bool>::random(&[1]);
    for (rank, connectivity) in [(0, 1), (1, 0), (2, 1), (3, 2), (3, 7)] {
        let ours =
            cp::asarray(&ndimage::generate_binary_structure(rank, connectivity).unwrap()).unwrap();
        image.same(ours.copy(), &format!("generate_binary_structure({rank}, {connectivity})"));
    }
}

#[test]
fn masks_with_each_option() {
    let mut image =
        Image::<bool>::of("sp.ndimage.gaussian_filter(rng.random((40, 50)), 1.5) > 0.49");
    let lopsided = image.host::<bool>("s", "[[1, 0, 0, 1], [1, 1, 1, 0], [0, 1, 1, 0]]");
    let mask = image.scope.array::<bool>("m", "rng.random((40, 50)) < 0.8");
    let shaped = || Keywords::none().and(|o| o.structure(&lopsided), "structure=s");
    let all = [
        Keywords::none(),
        Keywords::none()
            .and(|o| o.iterations(3).border_value(true), "iterations=3, border_value=1"),
        Keywords::none().and(|o| o.iterations(0).mask(&mask), "iterations=0, mask=m"),
        shaped(),
        shaped().and(|o| o.origin([1, -2]).mask(&mask), "origin=(1, -2), mask=m"),
        shaped().and(|o| o.iterations(0).mask(&mask), "iterations=0, mask=m, brute_force=True"),
    ];
    for Keywords(options, python) in all {
        image.same(
            ndimage::binary_erosion_with(&image.x, options.clone()),
            &format!("binary_erosion(x, {python})"),
        );
        image.same(
            ndimage::binary_dilation_with(&image.x, options.clone()),
            &format!("binary_dilation(x, {python})"),
        );
        image.same(
            ndimage::binary_opening_with(&image.x, options.clone()),
            &format!("binary_opening(x, {python})"),
        );
        image.same(
            ndimage::binary_closing_with(&image.x, options),
            &format!("binary_closing(x, {python})"),
        );
    }
    image.same(
        ndimage::binary_erosion_with(&image.x, Options::new().structure([[0]])),
        "binary_erosion(x, [[0]])",
    );
}

#[test]
fn holes_and_propagation() {
    for shape in [&[60][..], &[30, 41], &[9, 1, 12], &[8, 9, 10], &[0, 3]] {
        let mut image = Image::<bool>::random(shape);
        let seeds = image.scope.array::<f32>("seeds", "rng.random(x.shape) < 0.03");
        let full = image.host::<bool>("full", "np.ones([3] * x.ndim)");
        image.same(ndimage::binary_fill_holes(&image.x), "binary_fill_holes(x)");
        let within = || Options::new().mask(&image.x);
        image.same(
            ndimage::binary_propagation_with(&seeds, within()),
            "binary_propagation(seeds, mask=x)",
        );
        if shape.len() == 2 {
            image.same(ndimage::binary_propagation(&seeds), "binary_propagation(seeds)");
            image.same(
                ndimage::binary_fill_holes_with(&image.x, Options::new().structure(&full)),
                "binary_fill_holes(x, full)",
            );
            let from_border = ndimage::binary_propagation_with(&seeds, within().border_value(true));
            image.same(from_border, "binary_propagation(seeds, mask=x, border_value=1)");
        }
    }
    let stack = Image::<bool>::random(&[8, 9, 10]);
    stack.same(
        ndimage::binary_fill_holes_with(&stack.x, Options::new().axes([1, 2])),
        "binary_fill_holes(x, axes=(1, 2))",
    );
}

fn check_grey<T: Plain + RealNumber>(has_heights: bool) {
    let mut image = Image::<T>::random(&[14, 37]);
    let footprint = image.host::<bool>("f", "[[1, 0, 0, 1], [1, 1, 1, 0], [0, 1, 1, 0]]");
    let heights = image.host::<f64>("h", "rng.integers(0, 9, (3, 4))");
    let x = &image.x;
    for mut keywords in modes_and_origins(&[3, 4]).into_iter().step_by(2) {
        if has_heights {
            keywords = keywords.and(|o| o.structure(&heights), "structure=h");
        }
        let (with, python) = (|| keywords.0.clone(), format!("(x, footprint=f, {})", keywords.1));
        image.same(
            ndimage::grey_erosion_with(x, &footprint, with()),
            &format!("grey_erosion{python}"),
        );
        image.same(
            ndimage::grey_dilation_with(x, &footprint, with()),
            &format!("grey_dilation{python}"),
        );
        image.same(
            ndimage::white_tophat_with(x, &footprint, with()),
            &format!("white_tophat{python}"),
        );
    }
    if !has_heights {
        image.same(ndimage::grey_opening(x, [2, 3]), "grey_opening(x, (2, 3))");
        image.same(ndimage::grey_closing(x, [2, 3]), "grey_closing(x, (2, 3))");
        image.same(ndimage::black_tophat(x, [2, 3]), "black_tophat(x, (2, 3))");
        image.same(ndimage::morphological_gradient(x, [2, 3]), "morphological_gradient(x, (2, 3))");
    }
}

#[test]
fn grey_images() {
    check_grey::<u8>(false);
    check_grey::<f32>(true);
    check_grey::<i16>(true);
    let mask = Image::<bool>::random(&[14, 37]);
    mask.same(ndimage::white_tophat(&mask.x, [2, 3]), "white_tophat(x, (2, 3))");
}

#[test]
fn distances() {
    for (shape, share) in [
        (&[700][..], 0.004),
        (&[70, 600], 0.0003),
        (&[33, 65], 0.3),
        (&[9, 1, 20], 0.05),
        (&[10, 17, 9], 0.005),
    ] {
        let image = Image::<bool>::of(&format!("rng.random({shape:?}) > {share}"));
        image.same(ndimage::distance_transform_edt(&image.x), "distance_transform_edt(x)");
        let sampling = &[0.3, 2.0, 1.1][..shape.len()];
        let options = || Options::new().sampling(sampling);
        let call = format!("distance_transform_edt(x, {sampling:?})");
        image.near(ndimage::distance_transform_edt_with(&image.x, options()), &call, 1);
        // Ties may go either way, so each index is checked by its distance.
        let distances = format!(
            "np.linalg.norm((ours - np.indices(x.shape)).T * {sampling:?}, axis=-1).T + x[tuple(ours)]"
        );
        let check = format!("differences({distances}, sp.ndimage.{call}, 8)");
        image.scope.check(ndimage::feature_transform_with(&image.x, options()), &check);
    }
    let stack = Image::<bool>::random(&[4, 9, 10]);
    let planes = "np.stack([sp.ndimage.distance_transform_edt(plane) for plane in x])";
    stack
        .scope
        .same(ndimage::distance_transform_edt_with(&stack.x, Options::new().axes([1, 2])), planes);
    assert_eq!(
        ndimage::distance_transform_edt(cp::ones::<u8>([2, 9])).to_vec().unwrap(),
        [f64::INFINITY; 18]
    );
    assert_eq!(ndimage::distance_transform_edt(cp::ones::<u8>([2, 0])).shape().unwrap(), [2, 0]);
}

//! Statistics of an image, or of each of its labelled regions.

use cupric::{self as cp, Array, Bits, Device, Expr, IntoExpr, NoWait, RealNumber, Result, ext};

use super::Bounds;
use super::regions::{Regions, bins_from};
use crate::ndimage::Options;
use crate::ndimage::filters::selection::Extreme::{self, Greatest, Least};
use crate::scipy_style::{index_along, two_forms};

two_forms! {
    /// The sum of the image, or with the options `labels` and `index` that of each region, in `f64`. The
    /// results have the shape of `index`. With several regions it waits for the device, and terms are added
    /// in no fixed order, so the last bits may vary between runs.
    ///
    /// ```
    /// use cupric::ndimage::{self, Options};
    /// use cupric::{self as cp};
    ///
    /// let (x, labels) = (cp::asarray(&[1.0f32, 3.0, 9.0, 5.0])?, cp::asarray(&[1, 1, 0, 2])?);
    /// let each = || Options::new().labels(&labels).index(1..=2);
    /// assert_eq!(ndimage::sum_labels(&x)?.item()?, 18.0);
    /// assert_eq!(ndimage::sum_labels_with(&x, each())?.to_vec()?, [4.0, 5.0]);
    /// assert_eq!(ndimage::mean_with(&x, each())?.to_vec()?, [2.0, 5.0]);
    /// assert_eq!(ndimage::variance_with(&x, each())?.to_vec()?, [1.0, 0.0]);
    /// assert_eq!(ndimage::maximum_with(&x, each())?.to_vec()?, [3.0, 5.0]);
    /// assert_eq!(ndimage::maximum_position_with(&x, each())?.to_vec()?, [1, 3]);
    /// assert_eq!(ndimage::center_of_mass_with(&x, each())?.to_vec()?, [0.75, 3.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// A `Shape` error if the labels do not broadcast with the image, and a `Value` error if there is an
    /// index but no labels.
    #[doc(alias = "sum")]
    fn sum_labels, sum_labels_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Result<Array<f64>>;
    options(labels, index) run |_, options| {
        measure(x, options, |regions, x| regions.sum(x.cast::<f64>()))
    };

    /// The mean of each region, or NaN for an empty one. It waits as [`sum_labels`] does.
    ///
    /// See [`sum_labels`] for an example.
    ///
    /// # Errors
    /// As for [`sum_labels`].
    fn mean, mean_with[T: RealNumber](x: impl IntoExpr<Element = T>) -> Result<Array<f64>>;
    options(labels, index) run |_, options| {
        measure(x, options, |regions, x| Ok(regions.sum(x.cast::<f64>())? / regions.sizes()?))
    };

    /// The mean squared distance of each region's elements from their mean. It waits as [`sum_labels`] does.
    ///
    /// See [`sum_labels`] for an example.
    ///
    /// # Errors
    /// As for [`sum_labels`].
    fn variance, variance_with[T: RealNumber](x: impl IntoExpr<Element = T>) -> Result<Array<f64>>;
    options(labels, index) run |_, options| {
        measure(x, options, |regions, x| variances(regions, x.cast()))
    };

    /// The root of the [`variance`]. It waits as [`sum_labels`] does.
    ///
    /// See [`sum_labels`] for an example.
    ///
    /// # Errors
    /// As for [`sum_labels`].
    fn standard_deviation, standard_deviation_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Result<Array<f64>>;
    options(labels, index) run |_, options| {
        measure(x, options, |regions, x| Ok(variances(regions, x.cast())?.sqrt()))
    };

    /// The least element of each region, NaN if it has one, or 0 if it is empty. It waits as [`sum_labels`]
    /// does.
    ///
    /// See [`sum_labels`] for an example.
    ///
    /// # Errors
    /// As for [`sum_labels`].
    fn minimum, minimum_with[T: RealNumber](x: impl IntoExpr<Element = T>) -> Result<Array<T>>;
    options(labels, index) run |_, options| {
        measure(x, options, |regions, x| extremes(regions, x, Least))
    };

    /// The greatest element of each region, NaN if it has one, or 0 if it is empty. It waits as
    /// [`sum_labels`] does.
    ///
    /// See [`sum_labels`] for an example.
    ///
    /// # Errors
    /// As for [`sum_labels`].
    fn maximum, maximum_with[T: RealNumber](x: impl IntoExpr<Element = T>) -> Result<Array<T>>;
    options(labels, index) run |_, options| {
        measure(x, options, |regions, x| extremes(regions, x, Greatest))
    };

    /// The indices of the first element that is each region's [`minimum`], along a new last axis. Those of
    /// an empty region are 0. It waits as [`sum_labels`] does.
    ///
    /// See [`sum_labels`] for an example.
    ///
    /// # Errors
    /// As for [`sum_labels`].
    fn minimum_position, minimum_position_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Result<Array<i64>>;
    options(labels, index) run |_, options| positions(x.into_expr(), options, Least);

    /// As [`minimum_position`], for the [`maximum`]. It waits as [`sum_labels`] does.
    ///
    /// See [`sum_labels`] for an example.
    ///
    /// # Errors
    /// As for [`sum_labels`].
    fn maximum_position, maximum_position_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Result<Array<i64>>;
    options(labels, index) run |_, options| positions(x.into_expr(), options, Greatest);

    /// The mean of each region's indices, weighted by the image, along a new last axis. It waits as
    /// [`sum_labels`] does.
    ///
    /// See [`sum_labels`] for an example.
    ///
    /// # Errors
    /// As for [`sum_labels`].
    fn center_of_mass, center_of_mass_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Result<Array<f64>>;
    options(labels, index) run |_, options| centres(stored(x)?.cast(), options);

    /// The box around each label from 1 to the greatest, or `None` for one that no element has. It waits
    /// for the device.
    ///
    /// ```
    /// let labels = cupric::asarray(&[[1, 1, 0], [0, 3, 3]])?;
    /// let boxes = cupric::ndimage::find_objects(&labels)?;
    /// let [Some(first), None, Some(third)] = &boxes[..] else { panic!() };
    /// assert_eq!(first[..], [0..1, 0..2]);
    /// assert_eq!(labels.slice(third).to_vec()?, [3, 3]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no memory for so many labels.
    fn find_objects, find_objects_with[T: Bits](
        labels: impl IntoExpr<Element = T>
    ) -> Result<Vec<Option<Bounds>>>;
    options(max_label) run |_, options| boxes(stored(labels)?.cast(), options.max_label);
}

/// An operand that several kernels will read.
fn stored<T: RealNumber>(x: impl IntoExpr<Element = T>) -> Result<Expr<T>> {
    Ok(x.into_expr().eval()?.into_expr())
}

fn measure<T: RealNumber, U: RealNumber>(
    x: impl IntoExpr<Element = T>,
    options: &Options,
    of_bins: impl FnOnce(&Regions, Expr<T>) -> Result<Expr<U>>,
) -> Result<Array<U>> {
    let x = x.into_expr();
    let regions = Regions::new(x.shape()?, options)?;
    regions.results(of_bins(&regions, x)?).eval()
}

fn variances(regions: &Regions, x: Expr<f64>) -> Result<Expr<f64>> {
    let sizes = stored(regions.sizes()?)?;
    let means = stored(regions.sum(&x)? / &sizes)?;
    Ok(regions.sum((x - regions.spread(means)).square())? / sizes)
}

fn extremes<T: RealNumber>(regions: &Regions, x: Expr<T>, extreme: Extreme) -> Result<Expr<T>> {
    let best = regions.extreme(x, extreme)?;
    Ok(match regions.is_whole_image() {
        true => best,
        false => cp::where_(regions.sizes()?.gt(0.0), best, cp::zeros::<T>([])).cast(),
    })
}

fn positions<T: RealNumber>(x: Expr<T>, options: &Options, extreme: Extreme) -> Result<Array<i64>> {
    let (regions, x) = (Regions::new(x.shape()?, options)?, stored(x)?);
    let best = regions.spread(stored(regions.extreme(x.clone(), extreme)?)?);
    let is_best = x.clone().equal(best) | x.clone().not_equal(x);
    let places = cp::where_(is_best, cp::iota(regions.len()).reshape(regions.shape()), i64::MAX);
    let first = regions.results(regions.extreme(places, Least)?);
    let mut rest = stored(cp::where_(first.clone().equal(i64::MAX), 0, first))?;
    let results = rest.shape()?.to_vec();
    let mut indices = Vec::new();
    for &len in regions.shape().iter().rev() {
        indices.insert(0, &rest % len.max(1) as i64);
        rest = rest.floor_divide(len.max(1) as i64);
    }
    along_last_axis(indices, &results)
}

fn centres(x: Expr<f64>, options: &Options) -> Result<Array<f64>> {
    let regions = Regions::new(x.shape()?, options)?;
    let mass = stored(regions.results(regions.sum(&x)?))?;
    let centre =
        |index: Expr<i64>| Ok(regions.results(regions.sum(&x * index.cast::<f64>())?) / &mass);
    along_last_axis(regions.indices().map(centre).collect::<Result<_>>()?, mass.shape()?)
}

/// Stacks a result for each axis of the image, each of this shape.
fn along_last_axis<T: RealNumber>(parts: Vec<Expr<T>>, shape: &[usize]) -> Result<Array<T>> {
    if parts.is_empty() { cp::zeros([shape, &[0]].concat()) } else { cp::stack(parts, -1) }.eval()
}

fn boxes(labels: Expr<i64>, max_label: Option<usize>) -> Result<Vec<Option<Bounds>>> {
    let count = match max_label {
        Some(count @ 1..) => count,
        _ if labels.shape()?.contains(&0) => 0,
        _ => labels.clone().max(..).item()?.max(0) as usize,
    };
    let per_label = 2 * labels.shape()?.len();
    let ends = ends_of_boxes(&labels, count)?.to_vec()?;
    // An image with no axes has no ends that could show whether a label is there.
    let only_label = if per_label == 0 { labels.item()? } else { 0 };
    let bounds = |k: usize| {
        let pairs = ends[k * per_label..][..per_label].chunks(2);
        let ranges = pairs
            .map(|pair| (pair[0] <= -pair[1]).then(|| pair[0] as usize..-pair[1] as usize + 1));
        let is_possible = per_label != 0 || only_label == k as i64 + 1;
        ranges.collect::<Option<_>>().filter(|_| is_possible).map(Bounds::new)
    };
    Ok((0..count).map(bounds).collect())
}

/// A row for each label from 1 to `count`, and a spare one. For each axis it has the least index, and then the least of
/// the indices' negatives.
fn ends_of_boxes(labels: &Expr<i64>, count: usize) -> Result<Array<i64>> {
    let (shape, bins) = (labels.shape()?, bins_from(labels.clone(), 1, count));
    let per_label = 2 * shape.len();
    let least = |row: &[usize], values: Expr<i64>| {
        let mut found = cp::full([&[count.saturating_add(1)], row].concat(), i64::MAX).eval()?;
        found.minimum_at(NoWait(&bins), values).map(|()| found.into_expr())
    };
    // A GPU is spared launches by one scatter of whole rows, which is twice as slow on the CPU device.
    if !ext::prefers_cooperation(Device::current()?) {
        let indices = (0..shape.len()).map(|axis| index_along(shape, axis));
        let ends = indices.flat_map(|index| [least(&[], index.clone()), least(&[], -index)]);
        return along_last_axis(ends.collect::<Result<_>>()?, &[count.saturating_add(1)]);
    }
    let (axes, signs) = (cp::iota(per_label) >> 1, 1 - cp::iota(per_label) % 2 * 2);
    let indices = (0..shape.len()).fold(cp::zeros::<i64>([]), |others, axis| {
        let own = index_along(shape, axis).expand_dims(-1);
        cp::where_(axes.clone().equal(axis as i64), own, others)
    });
    least(&[per_label], indices * signs)?.eval()
}

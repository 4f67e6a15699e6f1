//! The functions that resample an image, each with its own coordinates.

use cupric::ext::{self, CallSite};
use cupric::ndarray::{Array1, Array2, Ix2, s};
use cupric::{self as cp, Expr, IntoExpr, Number, RealNumber, Result};

use super::sample::sample;
use crate::ndimage::arguments::Values;
use crate::ndimage::{Options, PerAxis, Structure};
use crate::scipy_style::{fail, shape_along, tuple, two_forms};

two_forms! {
    /// The image's values at points between its samples. The first axis of `points` has a coordinate for each
    /// of the image's axes, and the result has the shape of the others.
    ///
    /// Like all interpolation, it uses a cubic spline by default, gives `cval` outside the image, and keeps
    /// the image's type, so that integers are rounded to the nearest. Nothing runs or waits yet.
    ///
    /// ```
    /// use cupric::ndimage::{self, Options};
    /// use cupric::{self as cp};
    ///
    /// let x = cp::asarray(&[[0.0, 2.0], [4.0, 6.0]])?;
    /// let points = cp::asarray(&[[0.5, 1.0, 2.0], [0.5, 0.25, 0.0]])?;
    /// let linear = Options::new().order(1).cval(-1.0);
    /// assert_eq!(ndimage::map_coordinates_with(&x, &points, linear).to_vec()?, [3.0, 4.5, -1.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if the points have another number of coordinates, or the image is
    /// empty, and a `Value` error if the order is not from 0 to 5.
    fn map_coordinates, map_coordinates_with[T: Number, C: RealNumber](
        x: impl IntoExpr<Element = T>, points: impl IntoExpr<Element = C>
    ) -> Expr<T>;
    options(order, mode, cval, prefilter) build |call, options| {
        mapped(call, x.into_expr(), points.into_expr().cast(), options)
    };

    /// Gives element `i` of the result the image's value at `matrix · i + offset`. Nothing waits.
    ///
    /// For n axes, `matrix` is n × n, or a vector of its diagonal. It may also have the offset as one more
    /// column, and then also the row `0, …, 0, 1`. It is written as a [`Structure`] is.
    ///
    /// ```
    /// use cupric::ndimage::{self, Options};
    /// use cupric::{self as cp};
    ///
    /// let x = cp::asarray(&[[1, 2], [3, 4]])?;
    /// assert_eq!(ndimage::affine_transform(&x, [[0.0, 1.0], [1.0, 0.0]]).to_vec()?, [1, 3, 2, 4]);
    /// assert_eq!(ndimage::shift(&x, [0.0, 1.0]).to_vec()?, [0, 1, 0, 3]);
    /// assert_eq!(ndimage::rotate(&x, 90.0).to_vec()?, [2, 4, 1, 3]);
    /// assert_eq!(ndimage::zoom_with(&x, [1.0, 2.0], Options::new().order(0)).to_vec()?, [1, 1, 2, 2, 3, 3, 4, 4]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`map_coordinates`], and a `Shape` or a `Value` error if the matrix has none of those forms, or
    /// is not finite.
    fn affine_transform, affine_transform_with[T: Number](
        x: impl IntoExpr<Element = T>, matrix: impl Structure
    ) -> Expr<T>;
    options(offset, output_shape, order, mode, cval, prefilter, axes) build |call, options| {
        transformed(call, x.into_expr(), matrix, options)
    };

    /// Moves an image by `shift` samples along each axis, towards higher indices. Nothing waits.
    ///
    /// See [`affine_transform`] for an example.
    fn shift, shift_with[T: Number](
        x: impl IntoExpr<Element = T>, shift: impl PerAxis<f64>
    ) -> Expr<T>;
    options(order, mode, cval, prefilter, axes) build |call, options| {
        shifted(call, x.into_expr(), shift.values(), options)
    };

    /// Resamples an image so that each axis is `zoom` times as long, rounded to the nearest length. Nothing
    /// waits.
    ///
    /// See [`affine_transform`] for an example.
    fn zoom, zoom_with[T: Number](
        x: impl IntoExpr<Element = T>, zoom: impl PerAxis<f64>
    ) -> Expr<T>;
    options(order, mode, cval, prefilter, grid_mode, axes) build |call, options| {
        zoomed(call, x.into_expr(), zoom.values(), options)
    };

    /// Turns an image about its centre by an angle in degrees, in the plane of two axes, which are the first
    /// two by default. With the first pointing down, the turn is anticlockwise. Nothing waits.
    ///
    /// See [`affine_transform`] for an example.
    fn rotate, rotate_with[T: Number](x: impl IntoExpr<Element = T>, angle: f64) -> Expr<T>;
    options(axes, reshape, order, mode, cval, prefilter) build |call, options| {
        rotated(call, x.into_expr(), angle, options)
    };
}

/// The indices along one axis of a result, which broadcast along the others.
fn ramp(shape: &[usize], axis: usize) -> Expr<f64> {
    cp::iota(shape[axis]).reshape(shape_along(shape.len(), axis, shape[axis])).cast()
}

fn mapped<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    points: Expr<f64>,
    options: &Options,
) -> Result<Expr<T>> {
    let rank = x.shape()?.len();
    let shape = match points.shape()? {
        [first, shape @ ..] if *first == rank => shape,
        other => fail!(
            Shape,
            "`points` has shape {}, and needs a first axis of {rank}, for an image of shape {}",
            tuple(other),
            tuple(x.shape()?)
        ),
    };
    let coordinates = (0..rank).map(|axis| points.clone().slice(cp::s![axis])).collect();
    sample(call, x, &Vec::from_iter(0..rank), coordinates, shape, options)
}

/// The coordinates `matrix · index + offset` along some axes.
fn affine(matrix: &Array2<f64>, offset: &[f64], axes: &[usize], shape: &[usize]) -> Vec<Expr<f64>> {
    let coordinate = |(k, &offset): (usize, &f64)| {
        let terms =
            axes.iter().zip(matrix.row(k)).map(|(&axis, &factor)| ramp(shape, axis) * factor);
        terms.fold(cp::full([], offset), |sum, term| sum + term)
    };
    offset.iter().enumerate().map(coordinate).collect()
}

fn transformed<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    matrix: impl Structure,
    options: &Options,
) -> Result<Expr<T>> {
    let (image, given) = (x.shape()?, matrix.elements()?);
    let axes = options.axes_of(image)?;
    let n = axes.len();
    if let Some(value) = given.iter().find(|value| !value.is_finite()) {
        fail!(Value, "`matrix` must be finite, and has {value}");
    }
    let mut offset = options.offset.as_ref().unwrap_or(&Values::One(0.0)).finite("offset", n)?;
    let matrix = match (given.shape(), given.view().into_dimensionality::<Ix2>()) {
        (&[len], _) if len == n => Array2::from_diag(&Array1::from_iter(given.iter().copied())),
        (&[rows, columns], Ok(square)) if rows == n && columns == n => square.to_owned(),
        (&[rows, columns], Ok(whole)) if (n..=n + 1).contains(&rows) && columns == n + 1 => {
            if rows > n && whole.row(n).indexed_iter().any(|(k, &value)| value != f64::from(k == n))
            {
                fail!(
                    Value,
                    "the last row of `matrix` must be 0, …, 0, 1, and is {}",
                    whole.row(n)
                );
            }
            offset = whole.slice(s![..n, n]).to_vec();
            whole.slice(s![..n, ..n]).to_owned()
        }
        (other, _) => {
            fail!(Shape, "`matrix` has shape {}, which does not suit {n} axes", tuple(other))
        }
    };
    let mut shape = image.to_vec();
    if let Some(wanted) = options.output_shape.clone().transpose()? {
        let lens = Values::Each(wanted).each("output_shape", n)?;
        axes.iter().zip(lens).for_each(|(&axis, len)| shape[axis] = len);
    }
    let shape = ext::shape(shape)?;
    sample(call, x, &axes, affine(&matrix, &offset, &axes, &shape), &shape, options)
}

fn shifted<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    shift: Values<f64>,
    options: &Options,
) -> Result<Expr<T>> {
    let shape = x.shape()?.to_vec();
    let axes = options.axes_of(&shape)?;
    let shifts = axes.iter().zip(shift.finite("shift", axes.len())?);
    let coordinates = shifts.map(|(&axis, shift)| ramp(&shape, axis) - shift).collect();
    sample(call, x, &axes, coordinates, &shape, options)
}

fn zoomed<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    zoom: Values<f64>,
    options: &Options,
) -> Result<Expr<T>> {
    let image = x.shape()?.to_vec();
    let (axes, mut shape) = (options.axes_of(&image)?, image.clone());
    for (&axis, zoom) in axes.iter().zip(zoom.finite("zoom", axes.len())?) {
        if zoom < 0.0 {
            fail!(Value, "`zoom` must not be negative, and is {zoom}");
        }
        shape[axis] = (image[axis] as f64 * zoom).round_ties_even() as usize;
    }
    let shape = ext::shape(shape)?;
    let coordinate = |&axis: &usize| {
        let (from, to, index) = (image[axis] as f64, shape[axis] as f64, ramp(&shape, axis));
        match options.grid_mode {
            Some(true) => (index + 0.5) * (from / to) - 0.5,
            // Rounding must not put the last point outside the image.
            _ => (index * ((from - 1.0) / (to - 1.0).max(1.0))).minimum(from - 1.0),
        }
    };
    sample(call, x, &axes, axes.iter().map(coordinate).collect(), &shape, options)
}

/// The sine and cosine of an angle in degrees, which are exact at right angles.
fn sin_cos(degrees: f64) -> (f64, f64) {
    let turned = degrees % 360.0;
    let quarters = (turned / 90.0).round();
    let (sin, cos) = (turned - 90.0 * quarters).to_radians().sin_cos();
    [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)][quarters.rem_euclid(4.0) as usize]
}

fn rotated<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    angle: f64,
    options: &Options,
) -> Result<Expr<T>> {
    let image = x.shape()?;
    if image.len() < 2 {
        fail!(Shape, "it needs at least 2 axes, and the image has shape {}", tuple(image));
    }
    let mut axes =
        if options.axes.is_some() { options.axes_of(image)? } else { ext::axes([0, 1], image)? };
    axes.sort_unstable();
    let [rows, columns] = axes[..] else { fail!(Value, "a plane needs 2 `axes`, not {axes:?}") };
    if !angle.is_finite() {
        fail!(Value, "`angle` must be finite, and is {angle}");
    }
    let (sin, cos) = sin_cos(angle);
    let (height, width) = (image[rows] as f64, image[columns] as f64);
    let mut shape = image.to_vec();
    if options.reshape.unwrap_or(true) {
        shape[rows] = (cos.abs() * height + sin.abs() * width + 0.5) as usize;
        shape[columns] = (sin.abs() * height + cos.abs() * width + 0.5) as usize;
    }
    let centre = |shape: &[usize]| [rows, columns].map(|axis| (shape[axis] as f64 - 1.0) / 2.0);
    let ([y, z], [from_y, from_z]) = (centre(&shape), centre(image));
    let offset = [from_y - (cos * y + sin * z), from_z - (cos * z - sin * y)];
    let coordinates = affine(&cp::ndarray::array![[cos, sin], [-sin, cos]], &offset, &axes, &shape);
    sample(call, x, &axes, coordinates, &shape, options)
}

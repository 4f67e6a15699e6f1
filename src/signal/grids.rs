//! Interpolation on a grid whose points may be unevenly spaced along each axis.

use cupric::{self as cp, Array, Expr, FloatOrComplex, IntoExpr, Number, RealNumber, Result, s};

use super::{Interpolation, Options, Outside};
use crate::scipy_style::{fail, in_working_type, tuple, two_forms};

/// A cell has 2 to this power corners.
const MAX_AXES: usize = 10;

two_forms! {
    /// The values at points between those of a grid: SciPy's `interpn`, or its `RegularGridInterpolator`.
    ///
    /// `grid` has the coordinates along each of the first axes of `values`, which rise or fall. The last
    /// axis of `points` has a coordinate for each. The result has the other axes of `points`, and then
    /// those of `values`. It waits, to check the grid and the points.
    ///
    /// ```
    /// use cupric::{self as cp, signal};
    ///
    /// let grid = [cp::asarray(&[0.0, 10.0])?, cp::asarray(&[1.0, 2.0, 4.0])?];
    /// let values = cp::asarray(&[[0.0, 1.0, 2.0], [4.0, 5.0, 6.0]])?;
    /// let points = cp::asarray(&[[5.0, 1.0], [0.0, 3.0]])?;
    /// assert_eq!(signal::interpn(&grid, &values, &points).to_vec()?, [2.0, 1.5]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if the arrays do not suit each other, or the grid has over 10
    /// axes, and a `Value` error if its coordinates are not in order, or a point lies outside it.
    #[doc(alias = "RegularGridInterpolator")]
    fn interpn, interpn_with[G: RealNumber, T: Number, P: RealNumber](
        grid: impl IntoIterator<Item: IntoExpr<Element = G>>,
        values: impl IntoExpr<Element = T>,
        points: impl IntoExpr<Element = P>,
    ) -> Expr<T::Quotient>;
    options(interpolation, outside) build |_, options| {
        let grid = grid.into_iter().map(|line| line.into_expr().cast::<f64>().eval()).collect::<Result<Vec<_>>>()?;
        let points = points.into_expr().eval()?.cast::<f64>();
        in_working_type!(T::DTYPE, W => Ok(interpolated::<W>(&grid, values.into_expr().cast(), points, options)?.cast()))
    };
}

/// Where some points lie along one axis of the grid.
struct Place {
    /// The indices of the two sides of each point's cell.
    sides: [Expr<i64>; 2],
    /// How far each point lies from the first side towards the second.
    fraction: Expr<f64>,
    is_outside: Expr<bool>,
}

impl Place {
    fn new(axis: usize, line: &Array<f64>, at: Expr<f64>, outside: Outside) -> Result<Self> {
        let host = line.to_vec()?;
        let falls = host[0] > host[host.len() - 1];
        let is_in_order = |pair: &[f64]| if falls { pair[0] > pair[1] } else { pair[0] < pair[1] };
        if let Some(pair) = host.windows(2).find(|pair| !is_in_order(pair)) {
            fail!(
                Value,
                "axis {axis} of the grid must rise or fall throughout, and has {} before {}",
                pair[0],
                pair[1]
            );
        }
        let (rising, last) =
            (if falls { line.flip(0) } else { line.into_expr() }, host.len() as i64 - 1);
        let (low, high) = (host[0].min(host[last as usize]), host[0].max(host[last as usize]));
        let is_outside = at.clone().lt(low) | at.clone().gt(high);
        if outside == Outside::Error {
            let bad = at.clone().extract(&is_outside | at.clone().isnan())?;
            if !bad.is_empty() {
                let value = bad.slice(s![0]).item()?;
                fail!(
                    Value,
                    "a point has {value} along axis {axis}, where the grid is from {low} to {high}; see the option `outside`"
                );
            }
        }
        let first = (rising.clone().searchsorted_right(&at) - 1).minimum(last - 1).maximum(0);
        let sides = [first.clone(), (first + 1).minimum(last)];
        let [from, to] = sides.clone().map(|side| rising.clone().at(side));
        let fraction = if last == 0 { at * 0.0 } else { (at - &from) / (to - from) };
        Ok(Self {
            sides: sides.map(|side| if falls { last - side } else { side }),
            fraction,
            is_outside,
        })
    }
}

fn interpolated<W: FloatOrComplex>(
    grid: &[Array<f64>],
    values: Expr<W>,
    points: Expr<f64>,
    options: &Options,
) -> Result<Expr<W>> {
    let (shape, rank) = (values.shape()?.to_vec(), grid.len());
    if !(1..=MAX_AXES.min(shape.len())).contains(&rank) {
        fail!(
            Shape,
            "the grid has {rank} axes, and can have 1 to {MAX_AXES} of those of `values`, whose shape is {}",
            tuple(&shape)
        );
    }
    if let Some((axis, line)) = grid
        .iter()
        .enumerate()
        .find(|(axis, line)| line.shape() != [shape[*axis]] || line.is_empty())
    {
        fail!(
            Shape,
            "axis {axis} of the grid has shape {}, and `values` {}",
            tuple(line.shape()),
            tuple(&shape)
        );
    }
    let points =
        if rank == 1 && points.shape()?.len() <= 1 { points.expand_dims(-1) } else { points };
    let results = match points.shape()? {
        [results @ .., last] if *last == rank => results,
        other => {
            fail!(Shape, "`points` has shape {}, and needs a last axis of {rank}", tuple(other))
        }
    };
    let outside = options.outside.unwrap_or(Outside::Error);
    let columns = points.clone().reshape([results.iter().product(), rank]);
    let place = |(axis, line)| Place::new(axis, line, columns.clone().slice(s![.., axis]), outside);
    let places = grid.iter().enumerate().map(place).collect::<Result<Vec<_>>>()?;

    let (cells, rest) = shape.split_at(rank);
    let table = values.reshape([cells.iter().product(), rest.iter().product::<usize>()]);
    let is_nearest = options.interpolation == Some(Interpolation::Nearest);
    let mut found = blended(&table, &places, cells, cp::zeros([]), is_nearest);
    if let Outside::Fill(value) = outside {
        let is_outside =
            places.iter().fold(cp::zeros::<bool>([]), |any, place| any | &place.is_outside);
        found = cp::where_(is_outside.expand_dims(1), cp::full([], value).cast::<W>(), found);
    }
    let has_nan = columns.isnan().any(cp::Keep(1));
    Ok(cp::where_(has_nan, cp::full([], f64::NAN).cast::<W>(), found)
        .reshape([results, rest].concat()))
}

/// Interpolates along the remaining axes. `row` is the row-major index along those that are done.
fn blended<W: FloatOrComplex>(
    table: &Expr<W>,
    places: &[Place],
    lens: &[usize],
    row: Expr<i64>,
    is_nearest: bool,
) -> Expr<W> {
    let [Place { sides: [first, second], fraction, .. }, rest @ ..] = places else {
        return table.clone().at(row);
    };
    let at = |side: &Expr<i64>| {
        blended(table, rest, &lens[1..], &row * lens[0] as i64 + side, is_nearest)
    };
    if is_nearest {
        return at(&cp::where_(fraction.clone().le(0.5), first, second));
    }
    let weight = |weight: Expr<f64>| weight.cast::<W::Real>().expand_dims(1);
    at(first) * weight(1.0 - fraction) + at(second) * weight(fraction.clone())
}

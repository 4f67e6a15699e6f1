//! The exact Euclidean distance transform.
//!
//! It takes one axis at a time. Along a line, each element looks for the one that minimises the squared
//! distance so far, plus the square of the step to it. That choice never moves back as the element moves
//! on. So every 64th element looks first, say, and then every 8th, and each later one looks only between
//! the choices of the two around it.

use std::sync::LazyLock;

use cupric::{self as cp, ElementwiseKernel, Expr, IntoExpr, Number, RealNumber, Result};

use crate::ndimage::Options;
use crate::ndimage::arguments::Values;
use crate::scipy_style::{fail, index_along, two_forms};

/// Each round of a search takes this many times as many elements as the one before.
const REFINEMENT: usize = 8;
/// Squared distances below this are exact in a `u32`, and so is the sum of two. `distance.cuh` takes it for
/// infinity.
const NARROW_LIMIT: usize = 1 << 31;

two_forms! {
    /// The distance from each element to the nearest one that is 0. If there is none, it is infinite.
    /// Nothing waits.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// let mask = cp::asarray(&[0, 1, 1, 1, 1, 0])?;
    /// assert_eq!(ndimage::distance_transform_edt(&mask).to_vec()?, [0.0, 1.0, 2.0, 2.0, 1.0, 0.0]);
    /// assert_eq!(ndimage::feature_transform(&mask).to_vec()?, [0, 0, 0, 5, 5, 5]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Value` error if a sampling is not positive and finite, and a `Shape` error if
    /// an axis has 2³¹ elements or more.
    fn distance_transform_edt, distance_transform_edt_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Expr<f64>;
    options(sampling, axes) build |_, options| {
        Ok(search(x.into_expr().cast(), options)?.squares.sqrt())
    };

    /// The index of a nearest element that is 0, along each axis in turn, which is a new first axis of the
    /// result: SciPy's `distance_transform_edt` with `return_indices`. Of several that are as near, it
    /// may name another than SciPy does. If there is none, the indices are unspecified. Nothing waits.
    ///
    /// See [`distance_transform_edt`] for an example.
    fn feature_transform, feature_transform_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Expr<i32>;
    options(sampling, axes) build |_, options| nearest_indices(x.into_expr().cast(), options);
}

struct Found {
    squares: Expr<f64>,
    /// Each axis that was searched, in order, with the index that each element chose along it.
    choices: Vec<(usize, Expr<i32>)>,
}

fn search(mask: Expr<bool>, options: &Options) -> Result<Found> {
    let shape = mask.shape()?.to_vec();
    let axes = options.axes_of(&shape)?;
    let sampling =
        options.sampling.as_ref().unwrap_or(&Values::One(1.0)).finite("sampling", axes.len())?;
    if let Some(step) = sampling.iter().find(|&&step| step <= 0.0) {
        fail!(Value, "`sampling` must be positive, and is {step}");
    }
    if let Some(&axis) = axes.iter().find(|&&axis| shape[axis] >= NARROW_LIMIT) {
        fail!(
            Shape,
            "axis {axis} has {} elements, and the limit is {}",
            shape[axis],
            NARROW_LIMIT - 1
        );
    }
    let diagonal = axes.iter().map(|&axis| shape[axis].pow(2)).fold(0, usize::saturating_add);
    let lines: Vec<_> = axes.into_iter().zip(sampling).collect();
    if lines.is_empty() || shape.contains(&0) {
        Ok(Found {
            squares: cp::where_(mask, cp::full([], f64::INFINITY), 0.0),
            choices: Vec::new(),
        })
    } else if diagonal < NARROW_LIMIT && lines.iter().all(|&(_, step)| step == 1.0) {
        let Found { squares, choices } = search_in::<u32>(mask, &shape, &lines)?;
        Ok(Found {
            squares: cp::where_(squares.clone().lt(NARROW_LIMIT as f64), squares, f64::INFINITY),
            choices,
        })
    } else {
        search_in::<f64>(mask, &shape, &lines)
    }
}

/// `D` is the type of the squared distances.
fn search_in<D: Number>(
    mask: Expr<bool>,
    shape: &[usize],
    lines: &[(usize, f64)],
) -> Result<Found> {
    let unused = cp::zeros([1, 1, 1]);
    let (choice, mut squares) = along_axis::<bool, D>(mask, shape, lines[0], &unused)?;
    let mut choices = vec![(lines[0].0, choice)];
    for &line in &lines[1..] {
        let (choice, nearer) = along_axis::<D, D>(squares, shape, line, &unused)?;
        choices.push((line.0, choice));
        squares = nearer;
    }
    Ok(Found { squares: squares.cast(), choices })
}

fn round_kernel(is_last: bool) -> Result<ElementwiseKernel> {
    let inputs = "raw G so_far, raw int32 earlier, int64 outer, int64 point, int64 inner, \
                  int32 spacing, bool is_first, float64 step";
    let body = format!(
        "choice = search<D, {is_last}>(so_far, earlier, outer, point, inner, spacing, is_first, step, square)"
    );
    // SAFETY: `search` reads one line of `so_far`, and the choices around its point, which lie in that line.
    unsafe {
        let kernel = ElementwiseKernel::new(inputs, "int32 choice, D square", &body, "distance")?;
        Ok(kernel.with_preamble(include_str!("../../../kernels/ndimage/distance.cuh")))
    }
}

/// `unused` stands for the choices of the round before the first.
fn along_axis<G: Number, D: Number>(
    so_far: Expr<G>,
    shape: &[usize],
    (axis, step): (usize, f64),
    unused: &Expr<i32>,
) -> Result<(Expr<i32>, Expr<D>)> {
    static KERNELS: LazyLock<[Result<ElementwiseKernel>; 2]> =
        LazyLock::new(|| [false, true].map(round_kernel));
    let (outer, len, inner) =
        (shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product());
    let so_far = so_far.reshape([outer, len, inner]);
    let mut earlier: Option<Expr<i32>> = None;
    let mut spacing = REFINEMENT.pow((len - 1).max(1).ilog(REFINEMENT));
    loop {
        let points = [outer, len.div_ceil(spacing), inner];
        let [outer, point, inner] = [0, 1, 2].map(|axis| index_along(&points, axis));
        let is_first = earlier.is_none();
        let bounds = earlier.unwrap_or_else(|| unused.clone());
        let kernel = KERNELS[usize::from(spacing == 1)].as_ref().map_err(Clone::clone)?;
        let (choice, square) = kernel.call::<(i32, D)>((
            &so_far,
            bounds,
            outer,
            point,
            inner,
            spacing as i32,
            is_first,
            step,
        ));
        if spacing == 1 {
            return Ok((choice.reshape(shape), square.reshape(shape)));
        }
        (earlier, spacing) = (Some(choice), spacing / REFINEMENT);
    }
}

fn nearest_indices(mask: Expr<bool>, options: &Options) -> Result<Expr<i32>> {
    let shape = mask.shape()?.to_vec();
    let mut indices: Vec<_> =
        (0..shape.len()).map(|axis| index_along(&shape, axis).cast::<i32>()).collect();
    // The last search chose an element, which had chosen one in the search before, and so on.
    for (axis, choice) in search(mask, options)?.choices.into_iter().rev() {
        let flat = indices
            .iter()
            .zip(&shape)
            .fold(cp::zeros::<i64>([]), |flat, (index, &len)| flat * len as i64 + index);
        // Storing the choices frees what their search held, before the indices take their memory.
        indices[axis] = choice.eval()?.ravel().at(flat).maximum(0);
    }
    Ok(if shape.is_empty() { cp::zeros([0]) } else { cp::stack(indices, 0) })
}

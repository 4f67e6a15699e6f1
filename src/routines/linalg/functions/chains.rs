//! Products of several matrices, in the order that takes the fewest multiplications.

use crate::array::{Expr, page};
use crate::dtype::Number;
use crate::error::{Result, bail};
use crate::graph::NodeRef;
use crate::layout::Tuple;
use crate::routines::linalg::matrices::product;
use crate::routines::shape::array_list::ArrayList;

/// The search takes time in proportion to the cube of their number.
const MAX_MATRICES: usize = 512;

/// The product of two or more matrices, grouped so that it takes the fewest multiplications.
///
/// The first may be a vector, which is a row, and the last may be one, which is a column. The result lacks
/// those axes.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let (a, x) = (cp::asarray(&[[1, 1], [0, 1]])?, cp::asarray(&[1, 2])?);
/// assert_eq!(cp::linalg::multi_dot([&a, &a, &a, &x]).to_vec()?, [7, 2]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression fails unless there are from 2 to 512 arrays, each with as many rows as the one before it
/// has columns.
#[track_caller]
pub fn multi_dot<L: ArrayList<Element: Number>>(arrays: L) -> Expr<L::Element> {
    Expr::build("multi_dot", || {
        let factors = arrays.into_pieces().nodes()?;
        let cuts = best_cuts(&sides_of(&factors)?);
        multiplied(&factors, &cuts, 0, factors.len() - 1)
    })
}

/// Factor `k` has `sides[k]` rows and `sides[k + 1]` columns.
fn sides_of(factors: &[NodeRef]) -> Result<Vec<usize>> {
    if !(2..=MAX_MATRICES).contains(&factors.len()) {
        bail!(Value, "it takes from 2 to {MAX_MATRICES} arrays, not {}", factors.len());
    }
    let mut sides = Vec::new();
    for (k, factor) in factors.iter().enumerate() {
        let shape = Tuple(factor.shape());
        let [rows, columns] = match *factor.shape() {
            [rows, columns] => [rows, columns],
            [len] if k == 0 => [1, len],
            [len] if k == factors.len() - 1 => [len, 1],
            _ => bail!(
                Shape,
                "array {k} has shape {shape}, and only the first and the last may be vectors"
            ),
        };
        if sides.pop().is_some_and(|before| before != rows) {
            let before = Tuple(factors[k - 1].shape());
            bail!(
                Shape,
                "arrays {} and {k} have shapes {before} and {shape}, whose inner lengths differ",
                k - 1
            );
        }
        sides.extend([rows, columns]);
    }
    Ok(sides)
}

/// For the factors from `first` to `last`, `cuts[first][last]` is the last one on the left of their final
/// product.
fn best_cuts(sides: &[usize]) -> Vec<Vec<usize>> {
    let count = sides.len() - 1;
    let (mut costs, mut cuts) = (vec![vec![0.0; count]; count], vec![vec![0; count]; count]);
    for first in (0..count).rev() {
        for last in first + 1..count {
            let outer = sides[first] as f64 * sides[last + 1] as f64;
            let cost = |cut: usize| {
                costs[first][cut] + costs[cut + 1][last] + outer * sides[cut + 1] as f64
            };
            let best =
                (first..last).min_by(|&a, &b| f64::total_cmp(&cost(a), &cost(b))).unwrap_or(first);
            (costs[first][last], cuts[first][last]) = (cost(best), best);
        }
    }
    cuts
}

fn multiplied(
    factors: &[NodeRef],
    cuts: &[Vec<usize>],
    first: usize,
    last: usize,
) -> Result<NodeRef> {
    if first == last {
        return Ok(factors[first].clone());
    }
    let cut = cuts[first][last];
    product(multiplied(factors, cuts, first, cut)?, multiplied(factors, cuts, cut + 1, last)?)
}

//! The matrix exponential, by scaling and squaring a Taylor polynomial, which needs only products.
//!
//! A matrix is halved until the polynomial is exact to its precision. As Al-Mohy and Higham (2009) show, the
//! norms of its third and fourth powers decide that, and its own norm can be far larger.

use crate::array::{Array, IntoExpr};
use crate::dtype::DType;
use crate::error::Result;
use crate::exec::{self, evaluate_one};
use crate::graph::{self, NodeRef, binary};
use crate::ir::{Op, Reducer};
use crate::layout::AxisSet;
use crate::routines::linalg::lapack::in_working_precision;
use crate::routines::linalg::matrices::{
    as_rows, choose, diagonal, identities, is_not_finite, is_single, last_axes, magnitude, number,
    product, replaced, split_square, transposed,
};
use crate::routines::linalg::scaling::{largest_size, shifted, shifts_for, unshifted};
use crate::routines::linalg::{Solvable, array, eagerly};

/// The polynomial is evaluated in steps of this power, by Paterson and Stockmeyer's scheme.
const STEP: usize = 4;

/// What suits one precision.
struct Taylor {
    degree: usize,
    /// The polynomial is exact for a norm up to this.
    reach: f64,
    /// Elements below 2 to this power have a fourth power that does not overflow.
    safe_exponent: i32,
}

const SINGLE: Taylor = Taylor { degree: 12, reach: 1.46, safe_exponent: 16 };
const DOUBLE: Taylor = Taylor { degree: 20, reach: 1.43, safe_exponent: 230 };

/// The largest sum of magnitudes along a row of each matrix.
fn norms(a: &NodeRef) -> Result<NodeRef> {
    let sums = graph::reduce(Reducer::Sum, magnitude(a.clone()), last_axes(a, 1))?;
    graph::reduce(Reducer::Max, sums, AxisSet::from_iter([a.shape().len() - 2]))
}

fn exponential(a: NodeRef) -> Result<NodeRef> {
    split_square(a.shape())?;
    if a.layout.len() == 0 {
        return Ok(a);
    }
    let a = evaluate_one(&in_working_precision(a)?)?;
    let taylor = if is_single(&a) { SINGLE } else { DOUBLE };
    let largest = evaluate_one(&largest_size(&a, last_axes(&a, 2))?)?;
    let first_shifts = binary(Op::Minimum, shifts_for(largest.clone(), taylor.safe_exponent)?, 0)?;
    let is_flawed = is_not_finite(largest)?;

    let x = evaluate_one(&replaced(shifted(a, &first_shifts)?, is_flawed.clone(), 0.0)?)?;
    let square = evaluate_one(&product(x.clone(), x.clone())?)?;
    let mut powers =
        [x.clone(), square.clone(), product(square.clone(), x)?, product(square.clone(), square)?];
    exec::evaluate_together(&mut powers)?;
    let root = |power: usize| {
        binary(Op::Divide, graph::unary(Op::Log2, norms(&powers[power - 1])?), power as f64)
    };
    let excess =
        binary(Op::Subtract, binary(Op::Maximum, root(3)?, root(4)?)?, taylor.reach.log2())?;
    let excess = graph::unary(Op::Ceil, binary(Op::Subtract, excess, &first_shifts)?);
    let halvings = evaluate_one(&graph::cast(binary(Op::Maximum, excess, 0)?, DType::Int32))?;

    let further = binary(Op::Add, &halvings, first_shifts)?;
    let scaled = |power: usize| {
        unshifted(powers[power - 1].clone(), &binary(Op::Multiply, &further, power as i64)?)
    };
    let excess = polynomial(&[scaled(1)?, scaled(2)?, scaled(3)?, scaled(4)?], taylor.degree)?;
    let mut result =
        Split { ones: number(1.0, excess.dtype.real())?, rest: evaluate_one(&excess)? };
    let counts = exec::download::<i32>(&halvings)?;
    for round in 0..counts.iter().copied().max().unwrap_or(0) {
        let is_active = binary(Op::Gt, &halvings, i64::from(round))?;
        result = result.squared_where(is_active)?;
    }
    replaced(plus_diagonal(result.rest, result.ones)?, is_flawed, f64::NAN)
}

/// A matrix, as a diagonal of zeros and ones plus the rest. After many halvings, the exponential's diagonal
/// is so near 1 that a single number would round away what the squarings must magnify.
struct Split {
    /// It broadcasts to a row for each matrix.
    ones: NodeRef,
    rest: NodeRef,
}

impl Split {
    fn squared_where(self, is_active: NodeRef) -> Result<Self> {
        let Self { ones, rest } = self;
        let ones = graph::broadcast_to(&ones, as_rows(&diagonal(&rest)?)?.shape())?;
        let crossed = binary(Op::Multiply, &rest, binary(Op::Add, &ones, transposed(&ones)?)?)?;
        let squared =
            binary(Op::Add, evaluate_one(&product(rest.clone(), rest.clone())?)?, crossed)?;
        let rest = choose(is_active, squared, rest)?;
        // An element that decays towards 0 takes its 1 back, so that it too keeps its digits.
        let has_decayed =
            binary(Op::Lt, graph::unary(Op::Real, as_rows(&diagonal(&rest)?)?), -0.5)?;
        let moved = binary(Op::Multiply, &ones, has_decayed)?;
        let mut parts = [binary(Op::Subtract, ones, &moved)?, plus_diagonal(rest, moved)?];
        exec::evaluate_together(&mut parts)?;
        let [ones, rest] = parts;
        Ok(Self { ones, rest })
    }
}

fn plus_diagonal(a: NodeRef, rows: NodeRef) -> Result<NodeRef> {
    binary(Op::Add, &a, binary(Op::Multiply, identities(rows.dtype, a.shape())?, rows)?)
}

/// Taylor's polynomial without its constant term, given the powers from 1 up to `STEP`, which divides the degree.
fn polynomial(powers: &[NodeRef; STEP], degree: usize) -> Result<NodeRef> {
    let coefficient = |k: usize| (1..=k).fold(1.0, |so_far, factor| so_far / factor as f64);
    let [x, .., highest] = powers;
    let identity = identities(x.dtype, x.shape())?;
    let mut sum = binary(Op::Multiply, highest, coefficient(degree))?;
    for first in (0..degree).step_by(STEP).rev() {
        for k in (usize::from(first == 0)..STEP).rev() {
            let power = if k == 0 { &identity } else { &powers[k - 1] };
            sum = binary(Op::Add, sum, binary(Op::Multiply, power, coefficient(first + k))?)?;
        }
        if first != 0 {
            sum = product(highest.clone(), sum)?;
        }
    }
    Ok(sum)
}

/// The exponential of each square matrix, which solves `x' = a x` over one unit of time.
///
/// The result has the shape of `a`. It is all NaN for a matrix that holds NaN or an infinity. It waits for
/// the device, to find how often to square.
///
/// ```
/// use cupric as cp;
///
/// let shear = cp::asarray(&[[0.0, 3.0], [0.0, 0.0]])?;
/// assert_eq!(cp::linalg::expm(&shear)?.to_vec()?, [1.0, 3.0, 0.0, 1.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the matrices are not square.
#[doc(alias = "matrix_exp")]
#[track_caller]
pub fn expm<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<T>> {
    eagerly("expm", [a.into_expr().node], |[a]| array(exponential(a)?))
}

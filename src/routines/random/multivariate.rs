//! Distributions of vectors. A draw has one more axis than the size that is asked for.

use smallvec::smallvec;

use super::Generator;
use super::continuous::LOG_GAMMA;
use super::discrete::{MULTINOMIAL, TRIALS_RULE};
use super::draw::{Draw, POSITIVE, PROBABILITY, checked};
use crate::array::{Expr, IntoExpr};
use crate::dtype::{DType, Float, Integer};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef, binary};
use crate::ir::{Helper, Op, Reducer};
use crate::layout::{AxisSet, Dims, Shape, Tuple};
use crate::routines::shape::join::join_along;
use crate::routines::special::shares;

/// The draw's shape, followed by the length of a parameter's last axis, which must not be 0.
pub(super) fn with_last_axis(draw: &Draw, parameter: &NodeRef, name: &str) -> Result<Dims> {
    match parameter.shape().last() {
        Some(&len) if len != 0 => Ok(draw.shape.iter().copied().chain([len]).collect()),
        _ => bail!(
            Shape,
            "`{name}` needs a last axis with elements, and has shape {}",
            Tuple(parameter.shape())
        ),
    }
}

impl Draw<'_> {
    fn with_shape<'a>(&self, shape: &'a [usize], working: DType) -> Draw<'a> {
        Draw { call: self.call, subsequence: self.subsequence.clone(), shape, working }
    }
}

/// # Distributions of vectors
impl Generator {
    /// How many of `n` trials fall in each category, where the last axis of `pvals` has the categories'
    /// probabilities. As in NumPy, the last category takes whatever the others leave of 1.
    ///
    /// The result has the shape `size`, and then an axis for the categories. `n`, and the other axes of
    /// `pvals`, broadcast to `size`. It does not wait for the device.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let mut random = cp::random::Generator::new(1);
    /// let faces = random.multinomial(20, cp::full([6], 1.0 / 6.0), 3);
    /// assert_eq!(faces.shape()?, [3, 6]);
    /// assert_eq!(faces.sum(-1).to_vec()?, [20; 3]);
    /// let shares = random.dirichlet(cp::asarray(&[1.0, 5.0])?, 3);
    /// assert_eq!(shares.sum(-1).round_to(9).to_vec()?, [1.0; 3]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// `n` must be from 0 up to 2⁶². There must be a category, each probability must be from 0 to 1,
    /// and those before the last must add up to at most 1.
    #[track_caller]
    pub fn multinomial(
        &mut self,
        n: impl IntoExpr<Element: Integer>,
        pvals: impl IntoExpr<Element: Float>,
        size: impl Shape,
    ) -> Expr<i64> {
        self.draw("multinomial", size, |draw| {
            let pvals = pvals.into_expr().node?;
            let shape = with_last_axis(draw, &pvals, "pvals")?;
            let (&categories, leading) = pvals.shape().split_last().expect("it has an axis");
            let as_column = |x: NodeRef| graph::reshape(&x, &[draw.shape, &[1]].concat());
            let trials = as_column(draw.count(n.into_expr().node?, TRIALS_RULE)?)?;
            let row = as_column(graph::broadcast_to(&graph::iota(leading)?, draw.shape)?)?;
            let totals = graph::address(running_totals(draw, &pvals)?);
            let parameters =
                [trials, graph::iota(&[categories])?, graph::count(categories), totals, row];
            draw.with_shape(&shape, DType::Float64).sample(MULTINOMIAL, DType::Int64, parameters)
        })
    }

    /// Vectors of shares that add up to 1, from the Dirichlet distribution whose concentrations are along
    /// the last axis of `alpha`.
    ///
    /// The result has the shape `size`, and then that axis. Any other axes of `alpha` broadcast to
    /// `size`. It does not wait for the device. See [`multinomial`](Self::multinomial) for an example.
    ///
    /// # Errors
    /// There must be a concentration, and each must be finite and positive.
    #[track_caller]
    pub fn dirichlet<T: Float>(
        &mut self,
        alpha: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("dirichlet", size, |draw| {
            let alpha = alpha.into_expr();
            let shape = with_last_axis(draw, alpha.root()?, "alpha")?;
            // Gamma draws of small shapes underflow, so these are their logarithms, which need `f64`.
            let each = draw.with_shape(&shape, DType::Float64);
            let alpha = each.within(alpha, POSITIVE, "`alpha` must be finite and positive")?;
            // They are read through an address, or each pass of the softmax would draw them again.
            let stored = graph::address(each.floats(LOG_GAMMA, [alpha])?);
            let read = smallvec![stored, graph::iota(&shape)?];
            let logarithms = graph::helper(Helper::GATHER, DType::Float64, read)?;
            shares(logarithms, AxisSet::from_iter([draw.shape.len()]))
        })
    }
}

/// Along the last axis: the sum of the probabilities before each category, and then 1.
fn running_totals(draw: &Draw, pvals: &NodeRef) -> Result<NodeRef> {
    let axis = pvals.shape().len() - 1;
    let slack = match pvals.dtype {
        DType::Float64 => 1e-12,
        DType::Float32 => 1e-6,
        _ => 1e-2,
    };
    let each =
        checked(draw.call, pvals.clone(), PROBABILITY, "each of `pvals` must be from 0 to 1")?;
    let sums = graph::scan(Reducer::Sum, graph::cast(each, DType::Float64), axis);
    let is_last =
        binary(Op::Equal, graph::coordinate(pvals.shape(), axis), pvals.shape()[axis] as i64 - 1)?;
    // The last is at least 1, and reads its sum only so that its probability is checked.
    let sums = graph::select(
        is_last,
        binary(Op::Minimum, binary(Op::Add, &sums, 1.0)?, 1.0)?,
        &sums,
        DType::Float64,
    )?;
    let fits = binary(Op::Le, &sums, 1.0 + slack)?;
    let rule = "`pvals` before the last add up to more than 1";
    let sums = graph::require(draw.call, fits, binary(Op::Minimum, sums, 1.0)?, rule)?;
    let zeros = graph::zeros(DType::Float64, &AxisSet::from_iter([axis]).collapse(pvals.shape()))?;
    join_along(vec![zeros, sums], axis)
}

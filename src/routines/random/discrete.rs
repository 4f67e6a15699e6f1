//! Discrete distributions. They compute in `f64`, whatever their parameters' types.

use super::draw::{Domain, NOT_NEGATIVE, POSITIVE, PROBABILITY, constant_value};
use super::{Generator, PLAIN_EXPONENTIAL};
use crate::array::{Expr, IntoExpr};
use crate::dtype::{DType, Integer, RealNumber};
use crate::error::bail;
use crate::graph::{self, binary, unary};
use crate::ir::{Helper, Op};
use crate::layout::Shape;

const HEADER: &str = "cupric/routines/distributions/discrete.cuh";
const COST: u32 = 800;
const POISSON: &Helper = &Helper::new("random_poisson", HEADER, COST);
const BINOMIAL: &Helper = &Helper::new("random_binomial", HEADER, COST);
pub(super) const MULTINOMIAL: &Helper = &Helper::new("random_multinomial", HEADER, COST);
const HYPERGEOMETRIC: &Helper = &Helper::new("random_hypergeometric", HEADER, COST);
const LOGSERIES: &Helper = &Helper::new("random_logseries", HEADER, 200);

pub(super) const TRIALS_RULE: &str = "`n` must be from 0 up to 2^62";

/// # Discrete distributions
impl Generator {
    /// Counts from the Poisson distribution whose mean is `lam`.
    ///
    /// It does not wait for the device.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let mut random = cp::random::Generator::new(1);
    /// let brightness = cp::asarray(&[0.0f32, 3.0, 50.0])?;
    /// let photons = random.poisson(&brightness, [10_000, 3]);
    /// assert_eq!(photons.mean(0).round().to_vec()?, [0.0, 3.0, 50.0]);
    /// assert_eq!(random.binomial(10, 0.3, 10_000).mean(..).round().item()?, 3.0);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// `lam` must be from 0 to 9.2e18, which keeps the counts within `i64`.
    #[track_caller]
    pub fn poisson(
        &mut self,
        lam: impl IntoExpr<Element: RealNumber>,
        size: impl Shape,
    ) -> Expr<i64> {
        self.draw("poisson", size, |draw| {
            let domain = Domain { high: (Op::Le, 9.2e18), ..NOT_NEGATIVE };
            draw.sample(
                POISSON,
                DType::Int64,
                [draw.within(lam, domain, "`lam` must be from 0 to 9.2e18")?],
            )
        })
    }

    /// The number of successes in `n` trials, each of which succeeds with probability `p`.
    ///
    /// It does not wait for the device. See [`poisson`](Self::poisson) for an example.
    ///
    /// # Errors
    /// `n` must be from 0 up to 2⁶², and `p` from 0 to 1.
    #[track_caller]
    pub fn binomial(
        &mut self,
        n: impl IntoExpr<Element: Integer>,
        p: impl IntoExpr<Element: RealNumber>,
        size: impl Shape,
    ) -> Expr<i64> {
        self.draw("binomial", size, |draw| {
            let p = draw.within(p, PROBABILITY, "`p` must be from 0 to 1")?;
            draw.sample(BINOMIAL, DType::Int64, [draw.count(n.into_expr().node?, TRIALS_RULE)?, p])
        })
    }

    /// The number of trials up to and with the first success, where each succeeds with probability `p`.
    /// A number beyond `i64` becomes its greatest.
    ///
    /// It does not wait for the device. See [`poisson`](Self::poisson) for an example.
    ///
    /// # Errors
    /// `p` must be above 0 and at most 1.
    #[track_caller]
    pub fn geometric(
        &mut self,
        p: impl IntoExpr<Element: RealNumber>,
        size: impl Shape,
    ) -> Expr<i64> {
        self.draw("geometric", size, |draw| {
            let p = draw.within(
                p,
                Domain { low: POSITIVE.low, ..PROBABILITY },
                "`p` must be above 0 and at most 1",
            )?;
            let rate = unary(Op::Negative, unary(Op::Log1p, unary(Op::Negative, p)));
            let trials =
                unary(Op::Ceil, binary(Op::Divide, draw.floats(PLAIN_EXPONENTIAL, [])?, rate)?);
            binary(Op::Maximum, trials, 1.0)
        })
    }

    /// The number of good items in a sample of `nsample`, drawn without replacement from `ngood` good items
    /// and `nbad` bad ones.
    ///
    /// It does not wait for the device. See [`poisson`](Self::poisson) for an example.
    ///
    /// # Errors
    /// Each number must be from 0 up to 2⁶², and the sample no larger than the items.
    #[track_caller]
    pub fn hypergeometric(
        &mut self,
        ngood: impl IntoExpr<Element: Integer>,
        nbad: impl IntoExpr<Element: Integer>,
        nsample: impl IntoExpr<Element: Integer>,
        size: impl Shape,
    ) -> Expr<i64> {
        self.draw("hypergeometric", size, |draw| {
            let given =
                [ngood.into_expr().node?, nbad.into_expr().node?, nsample.into_expr().node?];
            if let [Some(good), Some(bad), Some(sample)] = given.each_ref().map(constant_value)
                && good >= 0.0
                && bad >= 0.0
                && sample > good + bad
            {
                bail!(
                    Value,
                    "a sample of {sample} is more than {good} good items and {bad} bad ones"
                );
            }
            let rule = "each number of items must be from 0 up to 2^62";
            let [good, bad, sample] = given.map(|count| draw.count(count, rule));
            let (good, bad, sample) = (good?, bad?, sample?);
            let all = binary(Op::Add, &good, &bad)?;
            let fits = binary(Op::Le, &sample, &all)?;
            let sample = binary(Op::Minimum, sample, all)?;
            let sample =
                graph::require(draw.call, fits, sample, "`nsample` is more than `ngood + nbad`")?;
            draw.sample(HYPERGEOMETRIC, DType::Int64, [good, bad, sample])
        })
    }

    /// Integers from 1 on, from the logarithmic distribution: the probability of `k` is in proportion to
    /// `p^k / k`.
    ///
    /// It does not wait for the device. See [`poisson`](Self::poisson) for an example.
    ///
    /// # Errors
    /// `p` must be at least 0 and below 1.
    #[track_caller]
    pub fn logseries(
        &mut self,
        p: impl IntoExpr<Element: RealNumber>,
        size: impl Shape,
    ) -> Expr<i64> {
        self.draw("logseries", size, |draw| {
            let domain = Domain { high: (Op::Lt, 1.0), ..PROBABILITY };
            draw.sample(
                LOGSERIES,
                DType::Int64,
                [draw.within(p, domain, "`p` must be at least 0 and below 1")?],
            )
        })
    }
}

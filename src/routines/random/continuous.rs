//! Continuous distributions beyond the uniform, the normal and the exponential.

use super::draw::{NOT_NEGATIVE, POSITIVE};
use super::{EXPONENTIAL, Generator, NORMAL};
use crate::array::{Expr, IntoExpr};
use crate::dtype::Float;
use crate::graph::{self, binary, unary};
use crate::ir::{Helper, Op};
use crate::layout::Shape;

const HEADER: &str = "cupric/routines/distributions/continuous.cuh";
const FINE_EXPONENTIAL: &Helper = &Helper::new("random_fine_exponential", HEADER, 90);
const LAPLACE: &Helper = &Helper::new("random_laplace", HEADER, 80);
const CAUCHY: &Helper = &Helper::new("random_cauchy", HEADER, 90);
const GAMMA: &Helper = &Helper::new("random_gamma", HEADER, 300);
pub(super) const LOG_GAMMA: &Helper = &Helper::new("random_log_gamma", HEADER, 300);
const GAMMA_RATIO: &Helper = &Helper::new("random_gamma_ratio", HEADER, 600);
const STUDENT_T: &Helper = &Helper::new("random_student_t", HEADER, 400);

const SCALE_RULE: &str = "the scale must be finite and not negative";
const DEGREES_RULE: &str = "the degrees of freedom must be finite and positive";

/// # Continuous distributions
impl Generator {
    /// Floats from the gamma distribution, whose mean is `shape * scale`.
    ///
    /// It does not wait for the device.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let mut random = cp::random::Generator::new(1);
    /// let shapes = cp::asarray(&[0.5f64, 20.0])?;
    /// let waits = random.gamma(&shapes, 2.0, [10_000, 2]);
    /// assert_eq!(waits.mean(0).round().to_vec()?, [1.0, 40.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// Both parameters must be finite and not negative.
    #[track_caller]
    pub fn gamma<T: Float>(
        &mut self,
        shape: impl IntoExpr<Element = T>,
        scale: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("gamma", size, |draw| {
            let standard = draw.floats(
                GAMMA,
                [draw.within(shape, NOT_NEGATIVE, "the shape must be finite and not negative")?],
            )?;
            binary(Op::Multiply, standard, draw.within(scale, NOT_NEGATIVE, SCALE_RULE)?)
        })
    }

    /// Floats from the gamma distribution of scale 1.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    ///
    /// # Errors
    /// The shape must be finite and not negative.
    #[track_caller]
    pub fn standard_gamma<T: Float>(
        &mut self,
        shape: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("standard_gamma", size, |draw| {
            draw.floats(
                GAMMA,
                [draw.within(shape, NOT_NEGATIVE, "the shape must be finite and not negative")?],
            )
        })
    }

    /// Floats from the exponential distribution of mean 1.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    #[track_caller]
    pub fn standard_exponential<T: Float>(&mut self, size: impl Shape) -> Expr<T> {
        self.draw("standard_exponential", size, |draw| {
            draw.subsequence.clone().draw(EXPONENTIAL, draw.working, draw.shape)
        })
    }

    /// Floats from the beta distribution on `[0, 1]`, whose mean is `a / (a + b)`.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    ///
    /// # Errors
    /// Both parameters must be finite and positive.
    #[track_caller]
    pub fn beta<T: Float>(
        &mut self,
        a: impl IntoExpr<Element = T>,
        b: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("beta", size, |draw| {
            let a = draw.within(a, POSITIVE, "`a` must be finite and positive")?;
            let b = draw.within(b, POSITIVE, "`b` must be finite and positive")?;
            let odds = draw.floats(GAMMA_RATIO, [a, b])?;
            let total = binary(Op::Add, &odds, 1.0)?;
            let near_zero = binary(Op::Divide, &odds, &total)?;
            // Above a half, this form keeps the distance from 1.
            let near_one =
                graph::binary_in(draw.working, Op::Subtract, 1.0, unary(Op::Reciprocal, total))?;
            graph::select(binary(Op::Lt, odds, 1.0)?, near_zero, near_one, draw.working)
        })
    }

    /// Floats from the chi-squared distribution with `df` degrees of freedom.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    ///
    /// # Errors
    /// `df` must be finite and positive.
    #[track_caller]
    pub fn chisquare<T: Float>(
        &mut self,
        df: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("chisquare", size, |draw| {
            let shape = binary(Op::Multiply, draw.within(df, POSITIVE, DEGREES_RULE)?, 0.5)?;
            binary(Op::Multiply, draw.floats(GAMMA, [shape])?, 2.0)
        })
    }

    /// Floats from Fisher's F distribution, with these degrees of freedom in its numerator and in its
    /// denominator.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    ///
    /// # Errors
    /// Both parameters must be finite and positive.
    #[track_caller]
    pub fn f<T: Float>(
        &mut self,
        dfnum: impl IntoExpr<Element = T>,
        dfden: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("f", size, |draw| {
            let (above, below) = (
                draw.within(dfnum, POSITIVE, DEGREES_RULE)?,
                draw.within(dfden, POSITIVE, DEGREES_RULE)?,
            );
            let shapes = [binary(Op::Multiply, &above, 0.5)?, binary(Op::Multiply, &below, 0.5)?];
            binary(
                Op::Multiply,
                draw.floats(GAMMA_RATIO, shapes)?,
                binary(Op::Divide, below, above)?,
            )
        })
    }

    /// Floats from Student's t distribution with `df` degrees of freedom.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    ///
    /// # Errors
    /// `df` must be finite and positive.
    #[track_caller]
    pub fn standard_t<T: Float>(
        &mut self,
        df: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("standard_t", size, |draw| {
            draw.floats(STUDENT_T, [draw.within(df, POSITIVE, DEGREES_RULE)?])
        })
    }

    /// Floats from the Cauchy distribution, whose quartiles are -1 and 1.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    #[track_caller]
    pub fn standard_cauchy<T: Float>(&mut self, size: impl Shape) -> Expr<T> {
        self.draw("standard_cauchy", size, |draw| draw.floats(CAUCHY, []))
    }

    /// Floats from the Laplace distribution, whose density falls as `exp(-|x - loc| / scale)`.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    ///
    /// # Errors
    /// The scale must be finite and not negative.
    #[track_caller]
    pub fn laplace<T: Float>(
        &mut self,
        loc: impl IntoExpr<Element = T>,
        scale: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("laplace", size, |draw| {
            let offset = binary(
                Op::Multiply,
                draw.floats(LAPLACE, [])?,
                draw.within(scale, NOT_NEGATIVE, SCALE_RULE)?,
            )?;
            binary(Op::Add, offset, draw.any(loc)?)
        })
    }

    /// Floats whose logarithms are normal, with this mean and the standard deviation `sigma`.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    ///
    /// # Errors
    /// `sigma` must be finite and not negative.
    #[track_caller]
    pub fn lognormal<T: Float>(
        &mut self,
        mean: impl IntoExpr<Element = T>,
        sigma: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("lognormal", size, |draw| {
            let sigma =
                draw.within(sigma, NOT_NEGATIVE, "`sigma` must be finite and not negative")?;
            let normal = draw.subsequence.clone().scaled(
                NORMAL,
                Some(draw.any(mean)?),
                sigma,
                draw.working,
                draw.shape,
            )?;
            Ok(unary(Op::Exp, normal))
        })
    }

    /// Floats from the Weibull distribution of shape `a` and scale 1. As in NumPy, they are 0 if `a` is.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    ///
    /// # Errors
    /// `a` must be finite and not negative.
    #[track_caller]
    pub fn weibull<T: Float>(
        &mut self,
        a: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("weibull", size, |draw| {
            let a = draw.within(a, NOT_NEGATIVE, "`a` must be finite and not negative")?;
            let logarithm =
                binary(Op::Divide, unary(Op::Log, draw.floats(FINE_EXPONENTIAL, [])?), &a)?;
            graph::select(binary(Op::Equal, a, 0.0)?, 0.0, unary(Op::Exp, logarithm), draw.working)
        })
    }

    /// Floats from the power distribution on `[0, 1]`, whose density is `a * x^(a - 1)`.
    ///
    /// It does not wait for the device. See [`gamma`](Self::gamma) for an example.
    ///
    /// # Errors
    /// `a` must be finite and positive.
    #[track_caller]
    pub fn power<T: Float>(&mut self, a: impl IntoExpr<Element = T>, size: impl Shape) -> Expr<T> {
        self.draw("power", size, |draw| {
            let a = draw.within(a, POSITIVE, "`a` must be finite and positive")?;
            let exponent = binary(Op::Divide, draw.floats(FINE_EXPONENTIAL, [])?, a)?;
            Ok(unary(Op::Exp, unary(Op::Negative, exponent)))
        })
    }
}

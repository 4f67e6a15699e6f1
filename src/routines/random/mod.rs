//! Random arrays from a seed, as in `numpy.random`. Start with [`Generator`].

mod continuous;
mod discrete;
mod draw;
mod multivariate;
#[cfg(feature = "linalg")]
mod multivariate_normal;
mod recorded;
mod sampling;

use smallvec::smallvec;

use crate::array::{Expr, IntoExpr};
use crate::dtype::{Bits, DType, Float, Integer, Scalar, Value};
use crate::error::{CallSite, Result, bail};
use crate::graph::{self, Inputs, NodeRef};
use crate::ir::{Helper, Op};
use crate::layout::Shape;
use draw::{NOT_NEGATIVE, checked, constant_value};
use recorded::DevicePosition;

const HEADER: &str = "cupric/routines/random.cuh";
const BITS: &Helper = &Helper::new("random_bits", HEADER, 50);
const UNIFORM: &Helper = &Helper::new("random_uniform", HEADER, 54);
const NORMAL: &Helper = &Helper::new("random_normal", HEADER, 110);
const EXPONENTIAL: &Helper = &Helper::new("random_exponential", HEADER, 80);
const INTEGER: &Helper = &Helper::new("random_integer", HEADER, 64);
const PAIRED_NORMAL: &Helper = &Helper::new("random_paired_normal", HEADER, 80);
const PLAIN_EXPONENTIAL: &Helper = &Helper::new("random_plain_exponential", HEADER, 70);
const NARROW_INTEGER: &Helper = &Helper::new("random_narrow_integer", HEADER, 56);

/// [`Generator::fast`] draws from a range of up to this many integers with 64 random bits.
const MAX_NARROW_RANGE: i128 = 1 << 32;

/// A source of random arrays, which uses the counter-based generator Philox4x32-10.
///
/// A random array is an expression: it fuses with other operations, takes no memory, and has the
/// same values each time that it is used. The values depend only on the seed, the number of earlier
/// calls on the generator, and each element's position in row-major order. So they are the same on
/// every device, apart from the last bits of values that take a logarithm, and the rare draw that
/// those bits accept or reject. They are not the values that NumPy gives for the seed.
/// Call number `k`, counting from 0, uses the random bits of
/// [`gpu::Rng::new(seed, k)`](crate::gpu::Rng::new).
///
/// The parameters of a distribution are numbers, or arrays that broadcast to the shape of the draw. A
/// number that is out of range makes the expression hold a `Value` error. An array is checked on the
/// device, so its error comes at the next download or `synchronize`.
///
/// A generator in the state of a [`Graph`](crate::Graph) draws fresh numbers at each replay.
///
/// ```
/// use cupric::random::Generator;
///
/// let mut random = Generator::new(7);
/// let noise = random.normal(0.0f32, 0.1, [2, 3]);
/// assert_eq!((&noise - &noise).to_vec()?, [0.0; 6]);
/// let dice = random.integers(1u8, 7, 100).to_vec()?;
/// assert!(dice.iter().all(|die| (1..=6).contains(die)));
/// # Ok::<(), cupric::Error>(())
/// ```
#[doc(alias("default_rng", "seed", "RandomState"))]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generator {
    origin: Origin,
    /// The number of calls since the origin.
    calls: u64,
    /// Whether it was made by [`Generator::fast`].
    is_fast: bool,
}

/// Where a generator counts its calls from.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Origin {
    /// The first call with this seed.
    Seed(u64),
    /// The start of a step that is being recorded, which differs from one replay to the next.
    Step(DevicePosition),
}

/// The random bits for one call on a [`Generator`]. As in cuRAND, a seed has many independent
/// subsequences, which are numbered.
#[derive(Clone)]
struct Subsequence {
    origin: Origin,
    /// It counts from the origin.
    number: u64,
    is_fast: bool,
}

impl Subsequence {
    fn draw(self, distribution: &'static Helper, dtype: DType, shape: &[usize]) -> Result<NodeRef> {
        let distribution = match self.is_fast {
            true if distribution == NORMAL => PAIRED_NORMAL,
            true if distribution == EXPONENTIAL => PLAIN_EXPONENTIAL,
            _ => distribution,
        };
        graph::helper(distribution, dtype, self.arguments(shape)?)
    }

    /// The arguments that every distribution's C function starts with: the element's position in
    /// row-major order, the seed and the subsequence's number.
    fn arguments(self, shape: &[usize]) -> Result<Inputs> {
        let (seed, number) = match self.origin {
            Origin::Seed(seed) => (u64_constant(seed)?, u64_constant(self.number)?),
            Origin::Step(start) => (start.seed.clone(), start.calls_after(self.number)?),
        };
        Ok(smallvec![graph::iota(shape)?, seed, number])
    }

    /// Uniform integers in `low..high`, which must not be empty.
    fn integers(self, low: i128, high: i128, dtype: DType, shape: &[usize]) -> Result<NodeRef> {
        let is_narrow = self.is_fast && high - low <= MAX_NARROW_RANGE;
        let mut arguments = self.arguments(shape)?;
        arguments.extend([u64_constant(low as u64)?, u64_constant((high - low) as u64)?]);
        graph::helper(if is_narrow { NARROW_INTEGER } else { INTEGER }, dtype, arguments)
    }

    /// Computes `offset + scale * draw`. `f16` and `bf16` are computed in `f32`, and rounded once.
    fn scaled(
        self,
        distribution: &'static Helper,
        offset: Option<NodeRef>,
        scale: NodeRef,
        dtype: DType,
        shape: &[usize],
    ) -> Result<NodeRef> {
        let working = dtype.at_least_single();
        let broadcast = |parameter: NodeRef| graph::broadcast_to(&parameter, shape);
        let mut value = graph::binary_in(
            working,
            Op::Multiply,
            self.draw(distribution, working, shape)?,
            broadcast(scale)?,
        )?;
        if let Some(offset) = offset {
            value = graph::binary_in(working, Op::Add, value, broadcast(offset)?)?;
        }
        Ok(graph::cast(value, dtype))
    }
}

fn u64_constant(value: u64) -> Result<NodeRef> {
    graph::constant(Scalar::new(value), &[])
}

impl Generator {
    /// Creates a generator from a seed, like NumPy's `default_rng(seed)`.
    ///
    /// See [`Generator`] for an example.
    pub fn new(seed: u64) -> Self {
        Self { origin: Origin::Seed(seed), calls: 0, is_fast: false }
    }

    /// Creates a generator that draws normal values and integers in about half the time of
    /// [`new`](Self::new), and gives other values for them.
    ///
    /// It uses half as many random bits. Neighbouring normal values are the two results of one
    /// Box-Muller transform, and have the same bits on every device. An integer from a range of up to
    /// 2³² is scaled from 64 bits, so probabilities differ by at most one part in 2³². That applies to
    /// [`choice`](Self::choice) too. Exponential values differ from those of `new(seed)` only in their
    /// last bits, and all other draws not at all.
    ///
    /// ```
    /// let mut random = cupric::random::Generator::fast(7);
    /// let noise = random.standard_normal::<f32>(100_000);
    /// assert!((noise.std(..).item()? - 1.0).abs() < 0.01);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    pub fn fast(seed: u64) -> Self {
        Self { is_fast: true, ..Self::new(seed) }
    }

    fn next_subsequence(&mut self) -> Subsequence {
        self.calls += 1;
        Subsequence { origin: self.origin.clone(), number: self.calls - 1, is_fast: self.is_fast }
    }

    /// Integers in which every bit is random, or `bool`s that are true half of the time.
    ///
    /// Each element of a type under 32 bits takes the low bits of its own 32-bit word. It does not
    /// wait for the device. See [`integers`](Self::integers) for an example.
    #[doc(alias = "random_raw")]
    #[track_caller]
    pub fn bits<T: Bits>(&mut self, shape: impl Shape) -> Expr<T> {
        Expr::build("bits", || self.next_subsequence().draw(BITS, T::DTYPE, shape.extents()))
    }

    /// Floats from the uniform distribution on `[0, 1)`.
    ///
    /// It does not wait for the device. See [`uniform`](Self::uniform) for an example.
    #[doc(alias("rand", "random_sample"))]
    #[track_caller]
    pub fn random<T: Float>(&mut self, shape: impl Shape) -> Expr<T> {
        Expr::build("random", || self.next_subsequence().draw(UNIFORM, T::DTYPE, shape.extents()))
    }

    /// Floats from the uniform distribution on `[low, high)`. As in NumPy, rounding can give `high`
    /// itself.
    ///
    /// `low` and `high` are numbers, or arrays that broadcast to `shape`. It does not wait for the
    /// device.
    ///
    /// ```
    /// let mut random = cupric::random::Generator::new(1);
    /// let unit = random.random::<f64>(100).to_vec()?;
    /// assert!(unit.iter().all(|x| (0.0..1.0).contains(x)));
    /// let wide = random.uniform(-5.0f64, 5.0, 100).to_vec()?;
    /// assert!(wide.iter().all(|x| (-5.0..=5.0).contains(x)));
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if a bound does not broadcast to `shape`, and a `Value`
    /// error if `high - low` is negative or not finite. Arrays are checked on the device, so their
    /// error comes at the next download or `synchronize`.
    #[track_caller]
    pub fn uniform<T: Float>(
        &mut self,
        low: impl IntoExpr<Element = T>,
        high: impl IntoExpr<Element = T>,
        shape: impl Shape,
    ) -> Expr<T> {
        let call = CallSite::here("uniform");
        let subsequence = self.next_subsequence();
        Expr::new(call.run(|| {
            let (low, high) = (low.into_expr().node?, high.into_expr().node?);
            let working = T::DTYPE.at_least_single();
            let width = match constant_value(&low).zip(constant_value(&high)) {
                Some((from, to)) if low.shape().is_empty() && high.shape().is_empty() => {
                    graph::constant(Value::Float(to - from).to_scalar(working)?, &[])?
                }
                _ => graph::binary_in(working, Op::Subtract, high, low.clone())?,
            };
            let width =
                checked(call, width, NOT_NEGATIVE, "`high - low` must be finite and not negative")?;
            subsequence.scaled(UNIFORM, Some(low), width, T::DTYPE, shape.extents())
        }))
    }

    /// Floats from the normal distribution with mean 0 and variance 1, by the Box-Muller method.
    ///
    /// No value has a magnitude above 8.6 in `f64`, or 5.8 in the other types. It does not wait for
    /// the device. See [`normal`](Self::normal) for an example.
    #[doc(alias = "randn")]
    #[track_caller]
    pub fn standard_normal<T: Float>(&mut self, shape: impl Shape) -> Expr<T> {
        let draw = || self.next_subsequence().draw(NORMAL, T::DTYPE, shape.extents());
        Expr::build("standard_normal", draw)
    }

    /// Floats from the normal distribution with the given mean and standard deviation.
    ///
    /// Each parameter is a number, or an array that broadcasts to `shape`. It does not wait for the
    /// device.
    ///
    /// ```
    /// let mut random = cupric::random::Generator::new(1);
    /// let heights = random.normal(170.0f64, 10.0, 10_000);
    /// assert!((heights.mean(..).item()? - 170.0).abs() < 0.5);
    /// assert!(random.standard_normal::<f64>(10_000).mean(..).item()?.abs() < 0.05);
    /// assert!((random.exponential(2.0f64, 10_000).mean(..).item()? - 2.0).abs() < 0.1);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if a parameter does not broadcast to `shape`, and a
    /// `Value` error if the deviation is negative or not finite. An array is checked on the device,
    /// so its error comes at the next download or `synchronize`.
    #[track_caller]
    pub fn normal<T: Float>(
        &mut self,
        mean: impl IntoExpr<Element = T>,
        deviation: impl IntoExpr<Element = T>,
        shape: impl Shape,
    ) -> Expr<T> {
        let call = CallSite::here("normal");
        let subsequence = self.next_subsequence();
        Expr::new(call.run(|| {
            let rule = "the standard deviation must be finite and not negative";
            let scale = checked(call, deviation.into_expr().node?, NOT_NEGATIVE, rule)?;
            subsequence.scaled(
                NORMAL,
                Some(mean.into_expr().node?),
                scale,
                T::DTYPE,
                shape.extents(),
            )
        }))
    }

    /// Floats from the exponential distribution whose mean is `scale`.
    ///
    /// `scale` is a number, or an array that broadcasts to `shape`. It does not wait for the
    /// device. See [`normal`](Self::normal) for an example.
    ///
    /// # Errors
    /// The expression holds a `Shape` error if `scale` does not broadcast to `shape`, and a `Value`
    /// error if it is negative or not finite. An array is checked on the device, so its error comes
    /// at the next download or `synchronize`.
    #[track_caller]
    pub fn exponential<T: Float>(
        &mut self,
        scale: impl IntoExpr<Element = T>,
        shape: impl Shape,
    ) -> Expr<T> {
        let call = CallSite::here("exponential");
        let subsequence = self.next_subsequence();
        Expr::new(call.run(|| {
            let rule = "the scale must be finite and not negative";
            let scale = checked(call, scale.into_expr().node?, NOT_NEGATIVE, rule)?;
            subsequence.scaled(EXPONENTIAL, None, scale, T::DTYPE, shape.extents())
        }))
    }

    /// Integers from the uniform distribution on `low..high`, which leaves out `high`.
    ///
    /// Each is scaled from 128 random bits, so their probabilities differ by at most one part in
    /// 2⁶⁴, except from [`fast`](Self::fast). For the whole range of a type, use [`bits`](Self::bits). It does not wait for the
    /// device.
    ///
    /// ```
    /// let mut random = cupric::random::Generator::new(1);
    /// let digits = random.integers(0i32, 10, 100).to_vec()?;
    /// assert!(digits.iter().all(|digit| (0..10).contains(digit)));
    /// let coins = random.bits::<bool>(100).to_vec()?;
    /// assert!(coins.contains(&true) && coins.contains(&false));
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Value` error unless `low` is less than `high`.
    #[doc(alias = "randint")]
    #[track_caller]
    pub fn integers<T: Integer>(&mut self, low: T, high: T, shape: impl Shape) -> Expr<T> {
        let subsequence = self.next_subsequence();
        Expr::build("integers", || match [low, high].map(|end| Scalar::new(end).value()) {
            [Value::Integer(low), Value::Integer(high)] if low < high => {
                subsequence.integers(low, high, T::DTYPE, shape.extents())
            }
            _ => bail!(Value, "there are no integers from {low} up to and without {high}"),
        })
    }
}

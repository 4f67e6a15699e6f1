//! A few eigenpairs or singular triplets, from the Lanczos method, judged by their true residuals.

use cupric::ext::CallSite;
use cupric::linalg::{self, Svd};
use cupric::random::Generator;
use cupric::{self as cp, Array, Device, Expr, FloatOrComplex, Result, s};

use super::basis::Basis;
use super::lanczos::{self, RitzPairs, Settings, random_vector, scale_of};
use super::restarts::{guess, step_limit};
use super::vectors::{epsilon, real, safe_norm};
use super::{LinearOperator, Operator, Options, Progress};
use crate::scipy_style::{fail, tuple};

const OPTIONS: &[&str] = &["x0", "rtol", "maxiter", "callback", "which", "ncv"];
const MIN_DEFAULT_NCV: usize = 20;
/// How many epsilons of the operator's norm rounding may add to a true residual, for one restart.
const ROUNDING: f64 = 100.0;

/// What [`eigsh_with`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the solver may not have converged"]
pub struct Eigenpairs<T: FloatOrComplex> {
    /// The eigenvalues, which ascend.
    pub values: Array<T::Real>,
    /// An eigenvector of norm 1 in each column.
    pub vectors: Array<T>,
    /// Whether the method finished, and every true residual is within the tolerance.
    pub converged: bool,
    /// The number of Lanczos steps, each of which is one product.
    pub iterations: usize,
    /// The greatest norm of `a @ vector - value * vector`.
    pub residual: f64,
}

/// What [`svds_with`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the solver may not have converged"]
pub struct SingularTriplets<T: FloatOrComplex> {
    /// A left singular vector in each column.
    pub u: Array<T>,
    /// The singular values, which ascend.
    pub s: Array<T::Real>,
    /// The conjugate of a right singular vector in each row.
    pub vh: Array<T>,
    /// Whether the eigenpairs of `aᴴ @ a` or `a @ aᴴ`, whichever is smaller, have converged.
    pub converged: bool,
    /// The number of Lanczos steps, each of which is a product with `a` and one with its adjoint.
    pub iterations: usize,
    /// The [residual](Eigenpairs::residual) of those eigenpairs, over the greatest singular value.
    pub residual: f64,
}

/// The `k` eigenvalues of the greatest magnitude of a Hermitian operator, in ascending order, and their
/// eigenvectors, as columns. A repeated eigenvalue is found as often as it repeats. It waits for the device at
/// each restart.
///
/// ```
/// use cupric::{self as cp, sparse};
///
/// let a = sparse::diags([cp::arange(-60.0, 40.0, 1.0)], [0], [100, 100])?;
/// let (values, vectors) = sparse::eigsh(&a, 2)?;
/// assert_eq!((values.round_to(9).to_vec()?, vectors.shape()), (vec![-60.0, -59.0], &[100, 2][..]));
/// let (u, s, vh) = sparse::svds(&a, 2)?;
/// assert_eq!(s.round_to(9).to_vec()?, [59.0, 60.0]);
/// assert!(a.matmul(vh.t()).allclose(u * s).item()?);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// A `Value` error if it does not converge, which gives the residual. Also those of [`eigsh_with`].
#[track_caller]
pub fn eigsh<T: FloatOrComplex>(
    a: impl Operator<T>,
    k: usize,
) -> Result<(Array<T::Real>, Array<T>)> {
    CallSite::here("eigsh").run(|| {
        let found = eigenpairs(a.into_operator()?, k, Options::new())?;
        require_convergence(
            found.converged,
            found.iterations,
            found.residual,
            "the operator may not be Hermitian, or its products may be inexact",
        )?;
        Ok((found.values, found.vectors))
    })
}

/// [`eigsh`] with [`Options`]: `x0`, `rtol`, `maxiter`, `callback`, `which`, `ncv`. A bare closure needs `x0`,
/// for its size.
///
/// A pair has converged if its true residual is at most `rtol` times its value, or some hundreds of epsilons of the
/// operator's norm. Without `rtol`, the method goes on to full precision, and accepts a true residual of half as many
/// digits, which allows for an inexact operator. So as with a dense solver, a value's error goes with the greatest
/// eigenvalue. Up to 32 eigenvalues that lie far above all others are set aside, and do not count as that.
///
/// **A failure to converge is no error here.** It waits for the device at each restart.
/// See [`Options`] for an example.
///
/// # Errors
/// If the operator is not square, fails, or gives a value that is not finite; if `k` is not between 1 and its side;
/// or if an option is out of range or is not one of those.
#[track_caller]
pub fn eigsh_with<T: FloatOrComplex>(
    a: impl Operator<T>,
    k: usize,
    options: Options<'_, T>,
) -> Result<Eigenpairs<T>> {
    CallSite::here("eigsh").run(|| eigenpairs(a.into_operator()?, k, options))
}

/// The `k` greatest singular values of an operator that has an adjoint, in ascending order, with their vectors, as
/// `(u, s, vh)`. It waits for the device at each restart. See [`eigsh`] for an example.
///
/// As SciPy's default does, it finds eigenvectors of `aᴴ @ a`. So a singular value below the square root of
/// epsilon times the greatest is not accurate.
///
/// # Errors
/// A `Value` error if it does not converge, which gives the residual. Also those of [`svds_with`].
#[track_caller]
pub fn svds<T: FloatOrComplex>(a: impl Operator<T>, k: usize) -> Result<Svd<T>> {
    CallSite::here("svds").run(|| {
        let found = singular_triplets(a.into_operator()?, k, Options::new())?;
        require_convergence(
            found.converged,
            found.iterations,
            found.residual,
            "the adjoint may be wrong",
        )?;
        Ok((found.u, found.s, found.vh))
    })
}

/// [`svds`] with the [`Options`] of [`eigsh_with`], and `x0` as long as the shorter side. **A failure to converge is
/// no error here.** It waits for the device at each restart. See [`Options`] for an example.
///
/// # Errors
/// Those of that function, or if the operator has no adjoint.
#[track_caller]
pub fn svds_with<T: FloatOrComplex>(
    a: impl Operator<T>,
    k: usize,
    options: Options<'_, T>,
) -> Result<SingularTriplets<T>> {
    CallSite::here("svds").run(|| singular_triplets(a.into_operator()?, k, options))
}

fn require_convergence(
    has_converged: bool,
    steps: usize,
    residual: f64,
    guess: &str,
) -> Result<()> {
    if !has_converged {
        fail!(
            Value,
            "it did not converge, so {guess}. After {steps} steps the residual is {residual:.3e}"
        );
    }
    Ok(())
}

fn eigenpairs<T: FloatOrComplex>(
    a: LinearOperator<T>,
    k: usize,
    mut options: Options<T>,
) -> Result<Eigenpairs<T>> {
    options.check(OPTIONS)?;
    let shape = match (a.shape, &options.x0) {
        (Some([side, _]), _) => vec![side],
        (None, Some(x0)) => x0.shape()?.to_vec(),
        (None, None) => fail!(
            Shape,
            "a closure has no size; pass `LinearOperator::new(shape, f)`, or the option `x0`"
        ),
    };
    let (device, mut a) = (a.device, a.square_on(&shape, "the operator")?);
    let device = device.map_or_else(Device::current, Ok)?;
    let start = device.scope(|| guess(&mut options, &shape))?;
    if let Some(start) = start.as_ref().filter(|start| !start.is_empty())
        && safe_norm(start)? == 0.0
    {
        fail!(Value, "`x0` is 0, which spans no space");
    }
    let side: usize = shape.iter().product();
    if !(1..=side).contains(&k) {
        fail!(Value, "k is {k}, and must be between 1 and {side}");
    }
    let ncv = options.ncv.unwrap_or((2 * k + 1).max(MIN_DEFAULT_NCV)).min(side);
    if ncv < side.min(k + 2) {
        fail!(Value, "`ncv` is {ncv}, and must be at least {} for k = {k}", side.min(k + 2));
    }
    let (which, max_restarts, rtol) =
        (options.which.unwrap_or_default(), step_limit(&options, side), options.rtol);
    // The estimates aim below the tolerance, so that the true residuals are within it.
    let aim = rtol.unwrap_or(0.0) / 2.0;
    let settings = Settings { k, which, ncv, rtol: aim, max_restarts, callback: options.callback };
    start.as_ref().map_or(device, Array::device).scope(|| {
        let pairs = lanczos::run(&mut a, start, settings)?;
        judged(&mut a, pairs, rtol.filter(|&rtol| rtol > 0.0))
    })
}

fn judged<T: FloatOrComplex>(
    a: &mut LinearOperator<T>,
    pairs: RitzPairs<T>,
    rtol: Option<f64>,
) -> Result<Eigenpairs<T>> {
    let rounding = ROUNDING * epsilon::<T>() * (pairs.restarts as f64).sqrt();
    let floor =
        pairs.norm * if rtol.is_some() { rounding } else { rounding.max(epsilon::<T>().sqrt()) };
    let (mut converged, mut residual) = (pairs.has_finished, 0.0f64);
    for (row, &value) in pairs.values.iter().enumerate() {
        let vector = pairs.vectors.slice(s![row]).eval()?;
        let own = safe_norm(&(a.apply(&vector)? - &vector * real::<T>(value)).eval()?)?;
        converged &= own <= floor.max(rtol.unwrap_or(0.0) * value.abs());
        residual = if own.is_nan() { own } else { residual.max(own) };
    }
    let (values, vectors) = cp::eval((cp::asarray(&pairs.values)?.cast(), pairs.vectors.t()))?;
    Ok(Eigenpairs { values, vectors, converged, iterations: pairs.steps, residual })
}

fn singular_triplets<T: FloatOrComplex>(
    mut a: LinearOperator<T>,
    k: usize,
    mut options: Options<T>,
) -> Result<SingularTriplets<T>> {
    let (shape, device) = (a.shape_with_adjoint()?, a.device);
    let (side, is_tall) = (shape[0].min(shape[1]), shape[0] >= shape[1]);
    if !(1..=side).contains(&k) {
        fail!(Value, "k is {k}, and must be between 1 and {side} for shape {}", tuple(&shape));
    }
    // The operator or its adjoint, whichever is tall, or with `back` the other one.
    let mut apply =
        |x: &Array<T>, back: bool| if is_tall != back { a.apply(x) } else { a.apply_adjoint(x) };
    // The product of the two is divided by the square of a scale, which might itself overflow.
    let device = device.map_or_else(Device::current, Ok)?;
    let model = options
        .x0
        .clone()
        .filter(|x0| x0.shape().is_ok_and(|shape| shape == [side]))
        .unwrap_or_else(|| cp::zeros([side]));
    let scale =
        device.scope(|| scale_of(apply(&random_vector(&mut Generator::new(0), model)?, false)?))?;
    let shrink = real::<T>(scale.recip());
    let mut gram = LinearOperator::new([side; 2], |x| -> Result<Expr<T>> {
        let image = (apply(x, false)? * &shrink).eval()?;
        Ok(apply(&image, true)? * &shrink)
    });
    gram.device = Some(device);
    if let Some(mut callback) = options.callback.take() {
        let unscaled =
            move |step: Progress| callback(Progress { residual: step.residual * scale, ..step });
        options.callback = Some(Box::new(unscaled));
    }
    let Eigenpairs { vectors, converged, iterations, residual, .. } = eigenpairs(gram, k, options)?;

    // The decomposition of the vectors' images makes both sets orthonormal, even for a singular value of 0.
    let images = (0..k).map(|column| apply(&vectors.slice(s![.., column]).eval()?, false)?.eval());
    let images = vectors.device().scope(|| images.collect::<Result<Vec<_>>>())?;
    let (long, s, turn) = svd_of_columns(images)?;
    let largest = s.cast::<f64>().max(..).item()?;
    let residual = if largest > 0.0 { residual * scale * (scale / largest) } else { 0.0 };
    let (long, short) = (long.flip(1), turn.flip(0).matmul(vectors.t().conj()));
    let (u, vh) = if is_tall { (long, short) } else { (short.t().conj(), long.t().conj()) };
    let (u, s, vh) = cp::eval((u, s.flip(0), vh))?;
    Ok(SingularTriplets { u, s, vh, converged, iterations, residual })
}

/// The reduced decomposition of the matrix that has these columns. Vectors that are split among ranks are first made
/// orthonormal, so that only their small triangle of inner products is decomposed.
fn svd_of_columns<T: FloatOrComplex>(columns: Vec<Array<T>>) -> Result<Svd<T>> {
    if !cp::ext::is_split(&columns[0]) {
        return linalg::svd_reduced(cp::stack(columns, 1));
    }
    let (mut basis, mut random) = (Basis::new(columns.len(), &columns[0])?, Generator::new(0));
    // The longest come first, so that a column which is only rounding error spoils no other.
    for (row, column) in columns.iter().rev().enumerate() {
        let mut rest = column.clone();
        loop {
            let norm = safe_norm(&rest)?;
            rest = if norm > 0.0 {
                (&rest / real::<T>(norm)).eval()?
            } else {
                random_vector(&mut random, rest.into())?
            };
            if row == 0 {
                break;
            }
            rest = basis.subtract(0..row, basis.project(0..row, &rest)?.slice(s![0]), &rest)?.0;
            if safe_norm(&rest)? > 0.5 {
                break;
            }
        }
        basis.set(row, &rest / real::<T>(safe_norm(&rest)?))?;
    }
    let (turn, s, vh) = linalg::svd_reduced(basis.vectors.conj().matmul(cp::stack(columns, 1)))?;
    Ok((basis.vectors.t().matmul(turn).eval()?, s, vh))
}

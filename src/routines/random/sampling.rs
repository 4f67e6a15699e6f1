//! Random permutations and samples of an array's items, which are its slices along the first axis.

use super::draw::{NOT_NEGATIVE, checked};
use super::{EXPONENTIAL, Generator, Subsequence, UNIFORM};
use crate::array::{Array, Expr, IntoExpr};
use crate::dtype::{DType, Element, RealNumber};
use crate::error::{CallSite, Result, bail};
use crate::graph::{self, IndexRange, NodeRef, Pick};
use crate::ir::Op;
use crate::layout::{Layout, Shape, Tuple, check_shape};
use crate::routines::order::least::indices_of_least;
use crate::routines::order::radix_sort::indices_of_random_keys;

/// Whether an item can be drawn again.
#[derive(Clone, Copy, PartialEq)]
enum Replacement {
    With,
    Without,
}

fn count_items(items: &NodeRef) -> Result<usize> {
    match items.shape().first() {
        Some(&len) => Ok(len),
        None => bail!(Shape, "shape () has no axis to draw from"),
    }
}

/// NumPy's `items[indices]`, for indices that are known to be in range.
fn pick(items: &NodeRef, indices: &NodeRef) -> Result<NodeRef> {
    let (outer, inner) = (indices.shape(), &items.shape()[1..]);
    let shape = [outer, inner].concat();
    let column = [outer, &vec![1; inner.len()]].concat();
    let first = Pick::At(graph::reshape(indices, &column)?);
    let picks = std::iter::once(first).chain((outer.len()..shape.len()).map(Pick::Axis));
    graph::gather(items, &picks.collect::<Vec<_>>(), &shape)
}

fn checked_weights(call: CallSite, weights: NodeRef, len: usize) -> Result<NodeRef> {
    if weights.shape() != [len] {
        bail!(Shape, "{len} items need one weight each, not shape {}", Tuple(weights.shape()));
    }
    checked(
        call,
        graph::cast(weights, DType::Float64),
        NOT_NEGATIVE,
        "a weight must be finite and not negative",
    )
}

impl Subsequence {
    /// A permutation of `0..len`, found by sorting random keys.
    fn permutation(self, len: usize) -> Result<NodeRef> {
        self.permutation_up_to(len, len)
    }

    /// The same, but only its first `wanted` elements may be read.
    fn permutation_up_to(self, len: usize, wanted: usize) -> Result<NodeRef> {
        indices_of_random_keys(self.draw(super::BITS, DType::UInt64, &[len])?, wanted)
    }

    /// The indices of a weighted sample with replacement, found by searching for uniform draws in
    /// the cumulative sum of the weights.
    fn weighted(self, call: CallSite, weights: NodeRef, shape: &[usize]) -> Result<NodeRef> {
        let len = weights.layout.len();
        let totals = Expr::<f64>::new(Ok(weights)).cumsum(0);
        let total = totals.clone().slice(crate::s![-1]);
        let is_usable = total.clone().gt(0.0) & total.clone().isfinite();
        let rule = "the sum of the weights must be finite and above 0";
        let total = graph::require(call, is_usable.node?, total.node?, rule)?;
        let unit = self.draw(UNIFORM, DType::Float64, shape)?;
        let points = Expr::<f64>::new(graph::binary_in(DType::Float64, Op::Multiply, unit, total));
        // Invalid weights are reported later, as a fault. Until then no index may be out of range.
        IndexRange { start: 0, len }.clamp(totals.searchsorted_right(points).node?)
    }

    /// The indices of a weighted sample without replacement, by Efraimidis and Spirakis's method:
    /// each item's key is an exponential draw divided by its weight, and the smallest keys win.
    fn weighted_distinct(
        self,
        call: CallSite,
        weights: NodeRef,
        shape: &[usize],
    ) -> Result<NodeRef> {
        let draws = Expr::<f64>::new(self.draw(EXPONENTIAL, DType::Float64, weights.shape()));
        let weights = Expr::<f64>::new(Ok(weights));
        // The keys are logarithms, since a quotient could overflow and tie with a weight of 0.
        let keys = (draws.log() - weights.clone().log()).node?;
        let order = indices_of_least(keys, shape.iter().product())?;
        let first = graph::part(&order, &Layout::contiguous(shape));
        let has_weight = pick(&weights.gt(0.0).node?, &first)?;
        graph::require(call, has_weight, first, "fewer weights are above 0 than there are draws")
    }
}

impl Generator {
    /// A random permutation of the integers `0..len`.
    ///
    /// It sorts random 64-bit keys. Only ties between keys favour any order, and the expected
    /// number of ties is `len² / 2⁶⁵`. It does not wait for the device.
    ///
    /// ```
    /// let mut random = cupric::random::Generator::new(1);
    /// assert_eq!(random.permutation(4).sort(0).to_vec()?, [0, 1, 2, 3]);
    /// let mut cards = random.permutation_of(cupric::asarray(&[7i64, 8, 9])?).eval()?;
    /// random.shuffle(&mut cards)?;
    /// assert_eq!(cards.sort(0).to_vec()?, [7, 8, 9]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    #[track_caller]
    pub fn permutation(&mut self, len: usize) -> Expr<i64> {
        let subsequence = self.next_subsequence();
        Expr::build("permutation", || {
            check_shape(&[len]).and_then(|_| subsequence.permutation(len))
        })
    }

    /// An array with its first axis in random order, like NumPy's `permutation(items)`.
    ///
    /// It does not wait for the device. See [`permutation`](Self::permutation) for an example.
    ///
    /// # Errors
    /// The expression holds a `Shape` error if `items` has no axes.
    #[track_caller]
    pub fn permutation_of<T: Element>(&mut self, items: impl IntoExpr<Element = T>) -> Expr<T> {
        let subsequence = self.next_subsequence();
        Expr::build("permutation_of", || {
            let items = items.into_expr().node?;
            pick(&items, &subsequence.permutation(count_items(&items)?)?)
        })
    }

    /// Shuffles an array along its first axis, by replacing it with a
    /// [`permutation_of`](Self::permutation_of) it.
    ///
    /// It queues the work, and does not wait for the device. See
    /// [`permutation`](Self::permutation) for an example.
    ///
    /// # Errors
    /// It returns a `Shape` error if the array has no axes, and otherwise fails as
    /// [`eval`](fn@crate::eval) does.
    #[track_caller]
    pub fn shuffle<T: Element>(&mut self, items: &mut Array<T>) -> Result<()> {
        *items = self.permutation_of(&*items).eval()?;
        Ok(())
    }

    /// A random sample with replacement, in which every item is equally likely. The items are the
    /// slices of `items` along its first axis.
    ///
    /// The result's shape is `shape`, followed by the other axes of `items`. It does not wait for
    /// the device.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let mut random = cp::random::Generator::new(1);
    /// let points = cp::zeros::<f32>([100, 3]);
    /// assert_eq!(random.choice(&points, [2, 4]).shape()?, [2, 4, 3]);
    /// assert_eq!(random.choice_distinct(&points, 8).shape()?, [8, 3]);
    /// let weights = cp::asarray(&[0.0, 2.5, 0.0])?;
    /// assert_eq!(random.choice_weighted(cp::arange(0, 3, 1), &weights, 2).to_vec()?, [1, 1]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if `items` has no axes, and a `Value` error if it has
    /// no items and the sample is not empty.
    #[track_caller]
    pub fn choice<T: Element>(
        &mut self,
        items: impl IntoExpr<Element = T>,
        shape: impl Shape,
    ) -> Expr<T> {
        self.choose("choice", items.into_expr(), None, Replacement::With, shape.extents())
    }

    /// A random sample with replacement, in which each item's probability is in proportion to its
    /// weight. It is NumPy's `choice(items, shape, p=weights)`, but the weights need not sum to 1.
    ///
    /// It does not wait for the device. See [`choice`](Self::choice) for the result's shape and an
    /// example.
    ///
    /// # Errors
    /// The expression holds the errors that `choice` gives, and a `Shape` error unless there is one
    /// weight for each item. The weights must be finite and not negative, with a finite sum above
    /// zero. They are checked on the device, so their `Value` error comes at the next download or
    /// `synchronize`.
    #[track_caller]
    pub fn choice_weighted<T: Element>(
        &mut self,
        items: impl IntoExpr<Element = T>,
        weights: impl IntoExpr<Element: RealNumber>,
        shape: impl Shape,
    ) -> Expr<T> {
        let items = items.into_expr();
        let weights = Some(weights.into_expr().node);
        self.choose("choice_weighted", items, weights, Replacement::With, shape.extents())
    }

    /// A random sample without replacement, like NumPy's `choice(items, shape, replace=False)`.
    ///
    /// It sorts a key for every item, however few are drawn. It does not wait for the device. See
    /// [`choice`](Self::choice) for the result's shape and an example.
    ///
    /// # Errors
    /// The expression holds a `Shape` error if `items` has no axes, and a `Value` error if it has
    /// fewer items than the sample.
    #[track_caller]
    pub fn choice_distinct<T: Element>(
        &mut self,
        items: impl IntoExpr<Element = T>,
        shape: impl Shape,
    ) -> Expr<T> {
        self.choose(
            "choice_distinct",
            items.into_expr(),
            None,
            Replacement::Without,
            shape.extents(),
        )
    }

    /// A weighted random sample without replacement. Each draw picks one of the items that are
    /// left, with a probability in proportion to its weight.
    ///
    /// It does not wait for the device. See [`choice`](Self::choice) for the result's shape and an
    /// example.
    ///
    /// # Errors
    /// The expression holds the errors that [`choice_distinct`](Self::choice_distinct) gives, and a
    /// `Shape` error unless there is one weight for each item. The weights must be finite and not
    /// negative, with at least as many above 0 as there are draws. They are checked on the device,
    /// so their `Value` error comes at the next download or `synchronize`.
    #[track_caller]
    pub fn choice_distinct_weighted<T: Element>(
        &mut self,
        items: impl IntoExpr<Element = T>,
        weights: impl IntoExpr<Element: RealNumber>,
        shape: impl Shape,
    ) -> Expr<T> {
        let items = items.into_expr();
        let weights = Some(weights.into_expr().node);
        self.choose(
            "choice_distinct_weighted",
            items,
            weights,
            Replacement::Without,
            shape.extents(),
        )
    }

    /// Builds any of the four kinds of sample. An error gets the operation's `name`.
    #[track_caller]
    fn choose<T: Element>(
        &mut self,
        name: &str,
        items: Expr<T>,
        weights: Option<Result<NodeRef>>,
        replacement: Replacement,
        shape: &[usize],
    ) -> Expr<T> {
        let call = CallSite::here(name);
        let subsequence = self.next_subsequence();
        Expr::new(call.run(|| {
            let items = items.node?;
            let len = count_items(&items)?;
            let draws = check_shape(shape)?;
            if draws > len && (len == 0 || replacement == Replacement::Without) {
                bail!(Value, "cannot draw {draws} from {len} items");
            }
            let weights =
                weights.map(|weights| checked_weights(call, weights?, len)).transpose()?;
            let indices = match (replacement, weights) {
                _ if draws == 0 => graph::zeros(DType::Int64, shape)?,
                (Replacement::With, None) => {
                    subsequence.integers(0, len as i128, DType::Int64, shape)?
                }
                (Replacement::With, Some(weights)) => subsequence.weighted(call, weights, shape)?,
                (Replacement::Without, None) => graph::part(
                    &subsequence.permutation_up_to(len, draws)?,
                    &Layout::contiguous(shape),
                ),
                (Replacement::Without, Some(weights)) => {
                    subsequence.weighted_distinct(call, weights, shape)?
                }
            };
            pick(&items, &indices)
        }))
    }
}

//! The two index arrays of a matrix, which have 32 bits where that is enough.

use std::sync::LazyLock;

use cupric::ext::InputList;
use cupric::{self as cp, Array, DType, Device, Expr, Integer, IntoExpr, Result};

use super::kernels::kernel;

/// Pointers and indices of a compressed matrix, or the rows and columns of triplets.
#[derive(Clone)]
pub(super) enum Indices {
    Narrow([Array<i32>; 2]),
    Wide([Array<i64>; 2]),
}

/// Evaluates an expression with a pattern bound to the two arrays, whichever their type.
macro_rules! typed {
    ($indices:expr, $arrays:pat => $body:expr) => {
        match $indices {
            $crate::sparse::indices::Indices::Narrow($arrays) => $body,
            $crate::sparse::indices::Indices::Wide($arrays) => $body,
        }
    };
}
pub(super) use typed;

/// Whether a matrix of this shape, with this many entries, has 32-bit indices.
pub(super) fn is_narrow(shape: [usize; 2], nnz: usize) -> bool {
    // A matrix that needs 64 bits takes too much memory for most tests.
    static IS_ALWAYS_WIDE: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("CUPRIC_TEST_WIDE_INDICES").is_some());
    !*IS_ALWAYS_WIDE && i32::try_from(shape[0].max(shape[1]).max(nnz)).is_ok()
}

impl Indices {
    /// Evaluates the arrays of a matrix of this shape, which has an entry for each element of the second.
    pub fn new(shape: [usize; 2], [first, second]: [Expr<i64>; 2]) -> Result<Self> {
        Self::converted(shape, first, second)
    }

    /// The same from any integers. A stored array that already has the right type is shared.
    pub fn converted(
        shape: [usize; 2],
        first: Expr<impl Integer>,
        second: Expr<impl Integer>,
    ) -> Result<Self> {
        match is_narrow(shape, second.shape()?[0]) {
            true => {
                cp::eval([first.cast(), second.cast()].map(cp::ascontiguousarray)).map(Self::Narrow)
            }
            false => {
                cp::eval([first.cast(), second.cast()].map(cp::ascontiguousarray)).map(Self::Wide)
            }
        }
    }

    /// The same second array, after another first one.
    pub fn with_first(&self, first: Expr<i64>) -> Result<Self> {
        let mut changed = self.clone();
        typed!(&mut changed, [own, _] => *own = first.cast().eval()?);
        Ok(changed)
    }

    pub fn get(&self, which: usize) -> Expr<i64> {
        typed!(self, arrays => arrays[which].cast())
    }

    pub fn download(&self, which: usize) -> Result<Vec<usize>> {
        typed!(self, arrays => Ok(arrays[which].to_vec()?.into_iter().map(|index| index as usize).collect()))
    }

    pub fn dtype(&self) -> DType {
        if matches!(self, Self::Narrow(_)) { DType::Int32 } else { DType::Int64 }
    }

    pub fn swapped(&self) -> Self {
        let mut swapped = self.clone();
        typed!(&mut swapped, arrays => arrays.reverse());
        swapped
    }

    pub fn to_device(&self, device: Device) -> Result<Self> {
        let mut moved = self.clone();
        typed!(&mut moved, [a, b] => (*a, *b) = (a.to_device(device)?, b.to_device(device)?));
        Ok(moved)
    }

    /// Appends both arrays to a kernel's inputs.
    pub fn after(&self, inputs: InputList) -> InputList {
        typed!(self, [first, second] => inputs.with(first).with(second))
    }
}

/// Downloads several numbers in one wait.
pub(super) fn items<const N: usize>(numbers: [Expr<i64>; N]) -> Result<[i64; N]> {
    Ok(cp::stack(numbers, 0).to_vec()?.try_into().expect("each is one number"))
}

/// The greatest of some lengths, or 0 if there are none.
pub(super) fn longest(lens: impl IntoExpr<Element = i64>) -> Expr<i64> {
    match lens.into_expr() {
        lens if lens.shape().is_ok_and(|shape| shape == [0]) => lens.sum(..),
        lens => lens.max(..),
    }
}

/// For each value, how many elements of an ascending vector are less. Unlike `searchsorted`, it does not convert
/// the vector.
pub(super) fn count_below<I: Integer>(sorted: &Array<I>, values: Expr<i64>) -> Expr<i64> {
    kernel! {
        // SAFETY: the search stays within the vector.
        static SEARCH = unsafe("count_below", "raw I sorted, int64 value", "int64 count",
            "count = lower_bound(sorted, 0, sorted.size(), value)")
    }
    SEARCH.call::<i64>((sorted, values))
}

/// The `hints` of `run_of` in `kernels/sparse/rows.cuh`, for runs of `len` items in all. `starts` rises from 0 to that.
pub(super) fn hints<I: Integer>(starts: &Array<I>, len: usize) -> Expr<i64> {
    count_below(starts, cp::iota(len / 32 + 2) * 32 + 1) - 1
}

/// The run that each item lies in. The arguments are those of [`hints`].
pub(super) fn runs_of<I: Integer>(starts: &Array<I>, len: usize) -> Expr<i64> {
    kernel! {
        // SAFETY: each item has a hint on either side, and those are positions in `starts`.
        static RUNS = unsafe("runs_of", "raw I starts, raw int64 hints, int64 item", "int64 run",
            "run = run_of(starts, hints, item)")
    }
    RUNS.call::<i64>((starts, hints(starts, len), cp::iota(len)))
}

/// The items of consecutive runs, numbered from 0.
pub(super) struct Runs {
    /// Where each run starts, and then where the last one ends.
    pub starts: Array<i64>,
    /// The number of items.
    pub len: usize,
}

impl Runs {
    /// Waits for the number of items.
    pub fn new(lens: impl IntoExpr<Element = i64>) -> Result<Self> {
        let starts = lens.into_expr().pad([(1, 0)], cp::Pad::Constant(0)).cumsum(0).eval()?;
        Ok(Self { len: starts.slice(cp::s![-1]).item()? as usize, starts })
    }

    /// For each item, its run, and `firsts` of that run plus the item's place within it.
    pub fn expand(&self, firsts: Expr<i64>) -> Result<[Expr<i64>; 2]> {
        let runs = runs_of(&self.starts, self.len);
        let shifts = (firsts - self.starts.slice(cp::s![..-1])).eval()?;
        Ok([runs.clone(), cp::iota(self.len) + shifts.take(runs, 0)])
    }
}

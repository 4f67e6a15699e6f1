//! The distinct elements of integers in a narrow range, found by counting each number of the range.

use super::unique::elements_at;
use crate::array::Expr;
use crate::dtype::DType;
use crate::error::Result;
use crate::exec::evaluate_one;
use crate::graph::{self, IndexRange, NodeRef};
use crate::routines::stats::count_bins::{Edges, count_bins};

/// Finding the range is one more wait for the device, which fewer elements than this do not repay.
const MIN_LEN: usize = 1 << 13;
/// Counts that do not stay in a GPU's L2 cache are slower than a sort. Counting
/// still beats the searches that an inverse would need after the sort.
const CACHE_BYTES_PER_BIN: usize = 12;

/// How often each number of a range occurs in an array.
pub(super) struct Tally {
    /// The array, which is stored.
    elements: NodeRef,
    /// The number that has the first bin.
    first: i64,
    counts: Expr<i64>,
    /// The bins that are not empty.
    occupied: Expr<i64>,
}

impl Tally {
    /// Counts a stored array if that gives its distinct elements faster than a sort, and in no more
    /// memory.
    pub fn for_values(elements: &NodeRef) -> Result<Option<Self>> {
        let cache_bytes = elements.devices.device()?.profile().cache_bytes as usize;
        Self::within(elements, (cache_bytes / CACHE_BYTES_PER_BIN).min(elements.layout.len() / 4))
    }

    /// Counts a stored array if that gives its inverse faster than a sort.
    pub fn for_inverse(elements: &NodeRef) -> Result<Option<Self>> {
        Self::within(elements, elements.layout.len())
    }

    /// Waits for the elements' range, and counts them if it has at most `max_bins` numbers.
    fn within(elements: &NodeRef, max_bins: usize) -> Result<Option<Self>> {
        if !elements.dtype.is_integer() || elements.layout.len() < MIN_LEN {
            return Ok(None);
        }
        let numbers = as_numbers(elements);
        let [low, high] = crate::eval([crate::min(&numbers, ..), crate::max(&numbers, ..)])?;
        let (low, high) = (low.item()?, high.item()?);
        let max_bins = max_bins as u64;
        let has_wrapped = elements.dtype == DType::UInt64 && low < 0;
        if has_wrapped || high.abs_diff(low) >= max_bins {
            return Ok(None);
        }

        // Elements that are their own bins are counted where they are.
        let first = if low >= 0 && (high as u64) < max_bins { 0 } else { low };
        let bins = high.abs_diff(first) as usize + 1;
        let own_bins = match first {
            0 => elements.clone(),
            _ => graph::cast((numbers - first).node?, graph::index_type(bins)),
        };
        let counts = evaluate_one(&count_bins(own_bins, Edges::Integers { bins }, None)?);
        let counts = Expr::<i64>::new(counts);
        let occupied = counts.clone().gt(0).flatnonzero()?.into();
        Ok(Some(Self { elements: elements.clone(), first, counts, occupied }))
    }

    /// The distinct elements, in increasing order.
    pub fn values(&self) -> Result<NodeRef> {
        Ok(graph::cast((&self.occupied + self.first).node?, self.elements.dtype))
    }

    /// How often each of them occurs.
    pub fn counts(&self) -> Result<NodeRef> {
        elements_at(self.counts.root()?, self.occupied.root()?.clone())
    }

    /// Each element's index among them.
    pub fn inverse(&self) -> Result<NodeRef> {
        let bins = self.counts.root()?.layout.len();
        let indices = self.counts.clone().gt(0).cumsum(0) - 1;
        let indices = evaluate_one(&graph::cast(indices.node?, graph::index_type(bins)))?;
        // Memory that another library owns may have changed since its range was found.
        let own_bins = (as_numbers(&self.elements) - self.first).node?;
        let own_bins = IndexRange { start: 0, len: bins }.clamp(own_bins)?;
        Ok(graph::cast(elements_at(&indices, own_bins)?, DType::Int64))
    }
}

fn as_numbers(integers: &NodeRef) -> Expr<i64> {
    Expr::new(Ok(graph::cast(integers.clone(), DType::Int64)))
}

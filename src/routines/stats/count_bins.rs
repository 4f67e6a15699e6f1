//! Counts values into bins with the kernels of `kernels/cupric/routines/count_bins.cuh`.

use crate::device::Grid;
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::primitive::{ArrayType, KernelArgument, PlanBuilder, PlannedArray, Primitive, or_null};
use crate::routines::order::serial::is_serial;

const HEADER: &str = "cupric/routines/count_bins.cuh";

const THREADS: usize = 256;
/// The loads that a thread has in flight.
const ITEMS: usize = 8;
/// Bins that fit in this many bytes are privatised: each block first counts in its shared memory.
const MAX_PRIVATE_BYTES: usize = 32 << 10;
/// A block with private bins takes this many values for each bin, so that adding its counts to the
/// totals is a small part of its work.
const VALUES_PER_PRIVATE_BIN: usize = 8;
/// Blocks with private bins take fewer values than that if there would be fewer blocks than the
/// first number. More than the second would only contend more for the totals.
const PRIVATE_BLOCKS: [usize; 2] = [256, 4096];
/// With more bins, each block privatises those that it meets first, in a cache of this many slots.
/// Sums of weights get half as many. It is a power of two, or 0 for no cache.
const CACHE_SLOTS: usize = 4096;
/// Each block empties its cache once, so with fewer blocks the caches absorb more.
const MAX_CACHING_BLOCKS: usize = 512;
/// The most values that one block takes, which keeps its counts within 32 bits.
const MAX_SHARE: usize = 1 << 30;

/// Where bins begin and end.
pub(crate) enum Edges {
    /// Each value is the number of its bin.
    Integers { bins: usize },
    /// A vector of the edges, in a type that holds the values.
    Listed(NodeRef),
    /// Edges of type `dtype` that are computed from `[low, step, high]`, as in `equal_bins.rs`.
    Spaced { bins: usize, spacing: NodeRef, working: DType, dtype: DType },
}

/// Gives each bin's count as `i64`, or its sum of weights as `f64`.
pub(crate) fn count_bins(
    values: NodeRef,
    edges: Edges,
    weights: Option<NodeRef>,
) -> Result<NodeRef> {
    let (bins, rule, edges) = match edges {
        Edges::Integers { bins } => (bins, Rule::OwnBin, None),
        Edges::Listed(edges) => (edges.layout.len() - 1, Rule::Listed(edges.dtype), Some(edges)),
        Edges::Spaced { bins, spacing, working, dtype } => {
            (bins, Rule::Spaced { working, dtype }, Some(spacing))
        }
    };
    let count = CountBins { bins, rule, has_weights: weights.is_some() };
    let inputs: graph::Inputs = [values].into_iter().chain(edges).chain(weights).collect();
    #[cfg(feature = "distributed")]
    if inputs.iter().any(|input| input.reads_split()) {
        return count_in_parts(count, inputs);
    }
    graph::apply_one(count, inputs)
}

/// Each rank counts its own values, and the counts are added.
#[cfg(feature = "distributed")]
fn count_in_parts(count: CountBins, mut inputs: graph::Inputs) -> Result<NodeRef> {
    let last = inputs.len() - 1;
    let is_counted = |input: usize| input == 0 || count.has_weights && input == last;
    if count.has_weights {
        inputs[last] = graph::reshape(&inputs[last], inputs[0].shape())?;
    }
    let mut parts = None;
    for (_, counted) in inputs.iter().enumerate().filter(|&(input, _)| is_counted(input)) {
        parts = parts.or(crate::split::parts_of(counted)?);
    }
    let Some(parts) =
        parts.filter(|_| inputs.iter().all(|input| input.layout.len() != 0) && count.bins != 0)
    else {
        return graph::apply_one(count, inputs);
    };
    let axes = (0..=last).map(|input| is_counted(input).then_some(parts.axis)).collect();
    let result = &count.results(&[])?[0];
    crate::split::sum_of_parts("histogram", result, &parts, inputs, axes, move |own| {
        graph::apply_one(count, own)
    })
}

/// The primitive behind [`count_bins`]. Its inputs are the values, then any edges or their spacing,
/// then any weights.
#[derive(Clone, Copy, Debug, PartialEq)]
struct CountBins {
    bins: usize,
    rule: Rule,
    has_weights: bool,
}

/// The kind of [`Edges`], and their types.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
    OwnBin,
    Listed(DType),
    Spaced { working: DType, dtype: DType },
}

impl Rule {
    /// The C++ type that maps a value to its bin.
    fn c_name(self) -> String {
        let (edges, dtype) = match self {
            Self::OwnBin => return "OwnBin".into(),
            Self::Listed(dtype) => (format!("ListedEdges<{}>", dtype.c_name()), dtype),
            Self::Spaced { working, dtype } => {
                (format!("SpacedEdges<{}, {}>", dtype.c_name(), working.c_name()), dtype)
            }
        };
        format!("BetweenEdges<{edges}, {}>", if dtype.size() == 8 { "double" } else { "float" })
    }
}

// SAFETY: the totals start as zeros, and the kernels only add to them.
unsafe impl Primitive for CountBins {
    fn name(&self) -> &'static str {
        "count_bins"
    }

    fn results(&self, _: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let dtype = if self.has_weights { DType::Float64 } else { DType::Int64 };
        Ok(vec![ArrayType::new(dtype, &[self.bins])])
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let values = &inputs[0];
        let totals = &results[0];
        let bins = self.bins;
        let edges = (self.rule != Rule::OwnBin).then(|| inputs[1].clone());
        let weights = self.has_weights.then(|| inputs[inputs.len() - 1].clone());
        let len = values.len();
        let edges_len = if let Rule::Listed(_) = self.rule { bins + 1 } else { 3 };
        assert!(weights.iter().all(|weights| weights.len() == len), "a weight for each value");
        assert!(edges.iter().all(|edges| edges.len() == edges_len), "the rule has its edges");

        let weight = weights.as_ref().map_or("void".into(), |weights| weights.dtype.c_name());
        let types = format!("{}, {}, {weight}", values.dtype.c_name(), self.rule.c_name());
        let (kernel, grid, share) = match is_serial(builder) {
            true => (format!("count_bins_serially<{types}>"), Grid::new(len.min(1), 1), None),
            false => {
                let (table, shared_bytes, share) = self.share_among_blocks(len);
                let grid = Grid::new(len.div_ceil(share), THREADS).shared_bytes(shared_bytes);
                let kernel = format!("count_bins<{types}, {table}, {THREADS}, {ITEMS}>");
                (kernel, grid, Some(share as u32))
            }
        };
        let [edges, weights] = [&edges, &weights].map(|array| or_null(array, DType::UInt8));
        let mut arguments: Vec<&dyn KernelArgument> =
            vec![values, &edges, &weights, totals, &len, &bins];
        arguments.extend(share.as_ref().map(|share| share as &dyn KernelArgument));
        builder.zero(totals)?;
        // SAFETY: the lengths were checked above, and the kernels check each bin.
        unsafe { builder.launch_from_header(HEADER, &kernel, grid, &arguments) };
        Ok(())
    }
}

impl CountBins {
    /// The C++ type in which a block sums, its bytes of shared memory, and the number of values that
    /// each block takes.
    fn share_among_blocks(&self, len: usize) -> (String, usize, usize) {
        let (partial, size) = if self.has_weights { ("double", 8) } else { ("unsigned", 4) };
        let private_bytes = self.bins.saturating_mul(size);
        let (table, bytes, share) = if private_bytes <= MAX_PRIVATE_BYTES {
            let [fewest, most] = PRIVATE_BLOCKS;
            let share = (self.bins * VALUES_PER_PRIVATE_BIN).clamp(len / most, len / fewest);
            (format!("AllBins<{partial}>"), private_bytes, share)
        } else {
            let slots = CACHE_SLOTS * 4 / size;
            let share = len.div_ceil(MAX_CACHING_BLOCKS);
            (format!("CachedBins<{partial}, {slots}>"), slots * (size + size_of::<u32>()), share)
        };
        (table, bytes, share.clamp(1, MAX_SHARE).next_multiple_of(THREADS * ITEMS))
    }
}

#[cfg(test)]
mod tests {
    use super::DType::*;
    use super::Edges;

    #[test]
    fn every_form_compiles_for_a_gpu_without_local_memory() {
        let zeros = |dtype, len| crate::graph::zeros(dtype, &[len]).unwrap();
        let spaced = |working, dtype| Edges::Spaced {
            bins: 9999,
            spacing: zeros(Float64, 3),
            working,
            dtype,
        };
        for (value, edges, weight) in [
            (Bool, Edges::Integers { bins: 10 }, None),
            (Int64, Edges::Integers { bins: 100_000 }, Some(Float16)),
            (Float32, Edges::Listed(zeros(Float32, 100_000)), None),
            (Float16, Edges::Listed(zeros(Float16, 10)), Some(Float32)),
            (UInt8, Edges::Listed(zeros(Int64, 10)), None),
            (Float32, spaced(Float64, Float32), None),
            (Float16, spaced(Float16, Float16), None),
        ] {
            let weights = weight.map(|dtype| zeros(dtype, 9));
            let counts = super::count_bins(zeros(value, 9), edges, weights).unwrap();
            crate::routines::assert_no_local_memory(counts, 75);
        }
    }
}

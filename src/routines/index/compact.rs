//! Stream compaction, with the kernels of `kernels/cupric/routines/compact.cuh`.
//!
//! The flags are cut into shares, one for each block. The first kernel counts each share's true flags.
//! The host adds those counts to size the result, and each block of the second kernel adds those before
//! its own to find where it writes.

use smallvec::smallvec;

use crate::device::Grid;
use crate::dtype::DType;
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::{MAX_VECTOR_BYTES, Reciprocal};
use crate::layout::Dims;
use crate::primitive::{ArrayType, KernelArgument, PlanBuilder, PlannedArray, Primitive};
use crate::routines::order::serial::is_serial;

const HEADER: &str = "cupric/routines/compact.cuh";

/// A block's threads, and the flags that it takes at a time, as in the header.
const THREADS: usize = 256;
const TILE_LEN: usize = 4096;
/// This many blocks fill a large GPU, and their counts download as quickly as one number.
const MAX_SHARES: usize = 1024;

/// A stored vector of flags that have been counted.
pub(in crate::routines) struct CountedFlags {
    pub flags: NodeRef,
    /// The number of true flags in each share.
    counts: NodeRef,
    pub total: usize,
}

impl CountedFlags {
    /// Stores and counts a vector of `bool`, and waits for the count.
    pub fn new(flags: NodeRef) -> Result<Self> {
        let counts = graph::apply_one(CountFlags, smallvec![flags.clone()])?;
        let stored = exec::evaluate(&[flags, counts])?;
        let total = exec::download::<i64>(&stored[1])?.into_iter().sum::<i64>() as usize;
        Ok(Self { flags: stored[0].clone(), counts: stored[1].clone(), total })
    }

    /// A stored vector of the positions of the true flags.
    pub fn positions(&self) -> Result<NodeRef> {
        Ok(self.indices(self.flags.shape(), Grouped::ByAxis)?.swap_remove(0))
    }

    /// The indices of the true flags along each axis of a shape that has as many elements.
    pub(super) fn indices(&self, shape: &[usize], grouped: Grouped) -> Result<Vec<NodeRef>> {
        let primitive = Indices { total: self.total, shape: shape.into(), grouped };
        let inputs = smallvec![self.flags.clone(), self.counts.clone()];
        Ok(exec::evaluate(&graph::apply(None, primitive, inputs)?)?.into_iter().collect())
    }

    /// A stored vector of those values whose flags are true. The values have the flags' shape.
    pub fn select(&self, values: NodeRef) -> Result<NodeRef> {
        if values.buffer().is_some() && values.dtype.is_number() {
            let inputs = smallvec![self.flags.clone(), self.counts.clone(), values];
            return exec::evaluate_one(&graph::apply_one(Compact { total: self.total }, inputs)?);
        }
        // Only the selected elements of an expression are computed.
        exec::evaluate_one(&graph::gather_along(&values, 0, self.positions()?, &[self.total])?)
    }
}

/// Whether indices come as a vector for each axis, or as one matrix with a column for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Grouped {
    ByAxis,
    ByElement,
}

/// The flags that each block takes, out of `len`.
fn share_of(len: usize) -> usize {
    len.div_ceil(MAX_SHARES).max(1).next_multiple_of(TILE_LEN)
}

/// The end of a kernel's name, and its grid.
fn form_and_grid(builder: &PlanBuilder, len: usize) -> (&'static str, Grid) {
    let share = share_of(len);
    let (form, threads) = if is_serial(builder) { ("_serially", 1) } else { ("", THREADS) };
    let work = if threads == 1 { share } else { share / TILE_LEN };
    (form, Grid::new(len.div_ceil(share), threads).with_thread_work(work))
}

fn are_aligned(flags: &PlannedArray) -> bool {
    flags.is_contiguous() && flags.alignment() == MAX_VECTOR_BYTES
}

#[derive(Debug, PartialEq)]
struct CountFlags;

// SAFETY: there is a block for each count.
unsafe impl Primitive for CountFlags {
    fn name(&self) -> &'static str {
        "count_flags"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let len = inputs[0].shape()[0];
        Ok(vec![ArrayType::new(DType::Int64, &[len.div_ceil(share_of(len))])])
    }

    fn can_read(&self, _: usize, flags: &PlannedArray) -> bool {
        are_aligned(flags)
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let len = inputs[0].len();
        let (form, grid) = form_and_grid(builder, len);
        let kernel = format!("count_flags{form}<long long>");
        // SAFETY: the flags are aligned, and the kernel stops at their end.
        unsafe {
            builder.launch_from_header(
                HEADER,
                &kernel,
                grid,
                &[&inputs[0], &len, &share_of(len), &results[0]],
            );
        }
        Ok(())
    }
}

/// Its inputs are the flags, their counts, and the numbers to select from.
#[derive(Debug, PartialEq)]
struct Compact {
    total: usize,
}

// SAFETY: `CountedFlags` holds the flags, so they are as they were when `total` of them were true.
unsafe impl Primitive for Compact {
    fn name(&self) -> &'static str {
        "compact"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(vec![ArrayType::new(inputs[2].dtype(), &[self.total])])
    }

    fn can_read(&self, input: usize, array: &PlannedArray) -> bool {
        match input {
            0 => are_aligned(array),
            1 => array.is_contiguous(),
            _ => array.alignment() >= array.dtype.size(),
        }
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let (flags, counts, values) = (&inputs[0], &inputs[1], &inputs[2]);
        let len = flags.len();
        let (form, grid) = form_and_grid(builder, len);
        let kernel = format!("compact{form}<{}>", values.dtype.size());
        let stride = values.strides()[0] as i64;
        // SAFETY: the values have the flags' length, there is a count for each block, and the kernels
        // write no more than the counts add up to.
        unsafe {
            builder.launch_from_header(
                HEADER,
                &kernel,
                grid,
                &[flags, &len, &share_of(len), counts, &self.total, values, &stride, &results[0]],
            );
        }
        Ok(())
    }
}

/// Its inputs are the flags and their counts.
#[derive(Debug, PartialEq)]
struct Indices {
    total: usize,
    shape: Dims,
    grouped: Grouped,
}

// SAFETY: as for `Compact`, and each result has a launch.
unsafe impl Primitive for Indices {
    fn name(&self) -> &'static str {
        "true_indices"
    }

    fn results(&self, _: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let (total, rank) = (self.total, self.shape.len());
        Ok(match self.grouped {
            Grouped::ByAxis => vec![ArrayType::new(DType::Int64, &[total]); rank],
            Grouped::ByElement => vec![ArrayType::new(DType::Int64, &[total, rank])],
        })
    }

    fn can_read(&self, input: usize, array: &PlannedArray) -> bool {
        if input == 0 { are_aligned(array) } else { array.is_contiguous() }
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let (flags, counts, len) = (&inputs[0], &inputs[1], inputs[0].len());
        let (form, grid) = form_and_grid(builder, len);
        // The first axis takes what the others leave, so it needs no numbers.
        let numbers = Vec::from_iter(self.shape[1..].iter().flat_map(|&extent| {
            let Reciprocal { multiplier, shift } = Reciprocal::new(extent.max(1), size_of::<u64>());
            [extent as u64, multiplier, shift.into()]
        }));
        let types = ", unsigned long long".repeat(numbers.len());
        let kernel = format!("true_indices{form}<{}{types}>", self.shape.len());
        let share = share_of(len);
        for (axis, result) in (0..).zip(results) {
            let axis: i32 = if self.grouped == Grouped::ByAxis { axis } else { -1 };
            let first: [&dyn KernelArgument; 7] =
                [flags, &len, &share, counts, &self.total, result, &axis];
            let arguments = first.into_iter().chain(numbers.iter().map(|number| number as _));
            // SAFETY: there is a count for each block, and the kernels write indices for no more flags
            // than the counts add up to.
            unsafe {
                builder.launch_from_header(HEADER, &kernel, grid, &Vec::from_iter(arguments))
            };
        }
        Ok(())
    }
}

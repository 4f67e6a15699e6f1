//! A transform of up to three neighbouring axes: the node, and the library calls that compute it.

use smallvec::smallvec;

use super::batch::{Batch, Embedding, Kind};
use super::{cpu, cufft, factored, hermitian};
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::layout::{Dims, Layout};
use crate::primitive::{ArrayType, PlanBuilder, PlannedArray, Primitive};

/// A cuFFT plan has only one batch axis. So if other axes lie on both sides of the transformed
/// ones, it is called once for each index of the outer axes, which is a slab. The alternative is to
/// transpose before and after, which makes this many launches in all.
const FEW_SLABS: usize = 3;
/// Transposing a slab of this many elements takes about as long as a launch.
const LONG_SLAB: usize = 1 << 19;
/// cuFFT takes a length with a larger prime factor as a convolution, which is slow along any axis but the
/// last. Transposing then pays from this length, and this many elements.
const MAX_DIRECT_FACTOR: usize = 127;
const MIN_AWKWARD_LENGTH: usize = 1025;
pub(super) const MIN_AWKWARD_SLAB: usize = 1 << 20;

pub(super) fn is_awkward(mut length: usize) -> bool {
    if length < MIN_AWKWARD_LENGTH {
        return false;
    }
    for factor in 2..=MAX_DIRECT_FACTOR {
        while length > MAX_DIRECT_FACTOR && length.is_multiple_of(factor) {
            length /= factor;
        }
    }
    length > MAX_DIRECT_FACTOR
}

/// The primitive for one pass. It sees an array as `[slabs, count, lengths...]`, or as
/// `[slabs, lengths..., count]` if the transforms are interleaved.
#[derive(Debug, PartialEq)]
struct Pass {
    kind: Kind,
    complex: DType,
    slabs: usize,
    count: usize,
    lengths: Dims,
    is_interleaved: bool,
    result: ArrayType,
}

/// Transforms up to three axes. They are sorted and longer than 1, and only axes of length 1 lie
/// between them. `signal` is the full shape, before a real transform halves an axis.
pub(super) fn pass(node: NodeRef, kind: Kind, axes: &[usize], signal: &[usize]) -> Result<NodeRef> {
    if let &[axis] = axes
        && let Some(sides) = factored::sides(&node, kind, axis, signal)
    {
        return factored::factored_pass(node, kind, axis, sides);
    }
    let first = axes[0];
    let last = axes[axes.len() - 1];
    let complex = match node.dtype.real() {
        DType::Float32 => DType::Complex64,
        _ => DType::Complex128,
    };
    let outer = signal[..first].iter().product();
    let inner = signal[last + 1..].iter().product();
    let (slabs, count) = if inner == 1 { (1, outer) } else { (outer, inner) };
    let lengths = axes.iter().map(|&axis| signal[axis]).collect();
    let mut shape = Dims::from_slice(signal);
    if kind == Kind::FromReal {
        shape[last] = signal[last] / 2 + 1;
    }
    let dtype = if kind == Kind::ToReal { complex.real() } else { complex };
    let result = ArrayType { dtype, shape };
    let pass = Pass { kind, complex, slabs, count, lengths, is_interleaved: inner != 1, result };
    match pass.is_better_transposed() {
        true => transposed_pass(&node, kind, axes, signal),
        false => graph::apply_one(pass, smallvec![node]),
    }
}

/// Moves the axes to the end and back. Both moves are views, which fuse with their neighbours.
fn transposed_pass(
    node: &NodeRef,
    kind: Kind,
    axes: &[usize],
    signal: &[usize],
) -> Result<NodeRef> {
    let rank = signal.len();
    let mut order: Dims = (0..rank).collect();
    order.sort_by_key(|axis| axes.contains(axis));
    let mut back: Dims = (0..rank).collect();
    back.sort_by_key(|&place| order[place]);

    let moved = graph::view(node, |layout| layout.permuted(&order))?;
    let last_axes: Dims = (rank - axes.len()..rank).collect();
    let signal: Dims = order.iter().map(|&axis| signal[axis]).collect();
    graph::view(&pass(moved, kind, &last_axes, &signal)?, |layout| layout.permuted(&back))
}

// SAFETY: the transforms of all the slabs cover the result. The only input that a library
// overwrites is a temporary.
unsafe impl Primitive for Pass {
    fn name(&self) -> &'static str {
        "fft"
    }

    fn results(&self, _: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(vec![self.result.clone()])
    }

    fn can_read(&self, _: usize, array: &PlannedArray) -> bool {
        self.kind == Kind::ToReal || self.embedding_of(array).is_some()
    }

    fn can_write(&self, _: usize, array: &PlannedArray) -> bool {
        array.is_contiguous() && self.embedding_of(array).is_some()
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let mut input = inputs[0].clone();
        let output = &results[0];
        if self.kind == Kind::ToReal {
            input = builder.row_major_copy(&input)?;
            let inner = if self.is_interleaved { self.count } else { 1 };
            // SAFETY: the input holds spectra of these lengths.
            unsafe { hermitian::make_hermitian(builder, &input, &self.lengths, inner) };
        }
        let [(from, from_step), (to, to_step)] = [&input, output]
            .map(|array| self.embedding_of(array).expect("a new array suits a plan"));
        let Self { kind, complex, count, slabs, .. } = *self;
        let lengths = self.lengths.clone();
        let batch = Batch { kind, complex, lengths, count, input: from, output: to };

        let library = if builder.device().is_gpu() { "cuFFT" } else { "RustFFT" };
        let mut description = format!("{library}, {batch}");
        if slabs > 1 {
            description += &format!(", in each of {slabs} calls");
        }
        builder.call(description, [&input, output], move |context, [from, to]| {
            let mut slabs = (0..slabs as i64).map(|slab| {
                (from.wrapping_add_signed(slab * from_step), to.wrapping_add_signed(slab * to_step))
            });
            // SAFETY: the embeddings are those of one slab of each array, and both are aligned.
            // Nothing else uses the output, nor the temporary that is overwritten.
            unsafe {
                match context.device().is_gpu() {
                    true => cufft::run(context, &batch, slabs),
                    false => slabs.try_for_each(|(from, to)| cpu::run(&batch, from, to)),
                }
            }
        });
        Ok(())
    }
}

impl Pass {
    /// Whether to move the axes to the end, rather than call the library for each slab.
    fn is_better_transposed(&self) -> bool {
        let slab = self.count * self.lengths.iter().product::<usize>();
        // cuFFT wants real data aligned as if it were complex.
        let is_misaligned = self.kind.is_real() && slab % 2 == 1;
        let is_slow = self.is_interleaved
            && slab >= MIN_AWKWARD_SLAB
            && self.lengths.len() == 1
            && is_awkward(self.lengths[0]);
        is_slow || self.slabs > 1 && (is_misaligned || self.slabs > FEW_SLABS && slab < LONG_SLAB)
    }

    /// Describes how the transforms lie within one slab of the array, and gives the bytes from one
    /// slab to the next. Returns `None` if cuFFT cannot use the array as it is.
    fn embedding_of(&self, array: &PlannedArray) -> Option<(Embedding, i64)> {
        let is_real = array.dtype != self.complex;
        let mut shape = self.lengths.clone();
        if self.kind.is_real() && !is_real {
            shape[self.lengths.len() - 1] = shape[self.lengths.len() - 1] / 2 + 1;
        }
        let len = shape.iter().product::<usize>() as isize;
        let (distance, stride) = if self.is_interleaved { (1, self.count) } else { (len, 1) };
        let mut slabs = Layout::contiguous(&shape);
        slabs.strides.iter_mut().for_each(|step| *step *= stride as isize);
        slabs.shape.insert_from_slice(0, &[self.slabs, self.count]);
        slabs.strides.insert_from_slice(0, &[len * self.count as isize, distance]);

        let seen = array.layout.through(&slabs)?;
        let slab = seen.without([0].into_iter().collect());
        let alignment = self.complex.size();
        let step = (seen.strides[0] * array.dtype.size() as isize) as i64;
        // Adjacent real numbers may be read in pairs, so a row with a gap must start on a pair.
        let has_odd_rows = is_real
            && !array.layout.is_contiguous()
            && slab.strides.last() == Some(&1)
            && slab.strides.iter().rev().skip(1).any(|stride| stride % 2 != 0);
        let is_aligned = (array.alignment() | step as usize).is_multiple_of(alignment);
        (is_aligned && !has_odd_rows).then_some((Embedding::of(&slab)?, step))
    }
}

//! Scatters: kernels that write to, or atomically update, computed positions in a buffer.

use smallvec::smallvec;

use super::heuristics::{
    caches_hot_elements, caches_whole_target, copies_for_additions, scatters_serially,
};
use super::last_writes;
use super::selection::Selection;
use crate::dtype::{DType, Scalar};
use crate::error::Result;
use crate::exec;
use crate::graph::{self, Node, NodeKind, NodeRef, Pick};
use crate::ir::{Helper, Op, Reducer};
use crate::layout::{AxisSet, Layout, broadcast_shapes};

/// The size of the smallest word that the hardware changes atomically.
const WORD_BYTES: usize = 4;

/// `put(address, position, value, wanted)` writes the value if `wanted` is true.
const PUT: &Helper = &Helper::new("put", "cupric/routines/scatter.cuh", 6);
/// `add_at(address, position, value)` adds the value atomically.
const ADD_AT: &Helper = &Helper::new("add_at", "cupric/routines/scatter.cuh", 12);
/// These two take the same arguments, and atomically keep the greater or the lesser.
const MAXIMUM_AT: &Helper = &Helper::new("maximum_at", "cupric/routines/scatter.cuh", 12);
const MINIMUM_AT: &Helper = &Helper::new("minimum_at", "cupric/routines/scatter.cuh", 12);
/// These two are for one thread of the CPU device, which needs no atomics, and writes the last value last.
const PUT_SERIALLY: &Helper =
    &Helper::new("put_serially", "cupric/routines/scatter.cuh", 6).serial();
const ADD_AT_SERIALLY: &Helper =
    &Helper::new("add_at_serially", "cupric/routines/scatter.cuh", 6).serial();
/// `add_at` through a block's own sums, which keeps a much-named element from serialising the GPU.
const ADD_AT_CACHED: &Helper =
    &Helper::new("add_at_cached", "cupric/routines/scatter.cuh", 24).with_block_cache("BlockSums");

/// The block that computes each element of its argument.
const BLOCK_NUMBER: &Helper = &Helper::new("block_number", "cupric/routines/scatter.cuh", 1);

/// Writes values, of the selection's shape, to the selected elements. Threads run in no fixed
/// order, so if [`order_matters`] and an element is selected twice, only the thread with the last value writes.
///
/// # Safety
/// The selection's indices must be in range for the target, and nothing else may hold its buffer.
pub(super) unsafe fn put(
    target: &NodeRef,
    selection: &Selection,
    values: NodeRef,
    order_matters: bool,
) -> Result<()> {
    if values.layout.len() == 0 {
        return Ok(());
    }
    let positions = selection.positions_in(&target.layout)?;
    let is_on_host = !target.devices.device()?.profile().has_cheap_barriers;
    if order_matters && is_on_host && !selection.has_rows() && scatters_serially(&values) {
        // SAFETY: the caller vouches for the indices and the buffer.
        return unsafe { scatter(PUT_SERIALLY, target, [positions, values]) };
    }
    let is_last = match order_matters {
        // SAFETY: the caller vouches for the indices.
        true => unsafe { is_last_write(target.shape(), selection)? },
        false => always()?,
    };
    // SAFETY: the caller vouches for the indices and the buffer.
    unsafe { scatter(PUT, target, [positions, values, is_last]) }
}

/// Whether an element might be given different values, so that the last must be found.
pub(super) fn order_matters(selection: &Selection, values: &Node) -> bool {
    let has_one_value = matches!(values.kind, NodeKind::Constant(_)) || values.layout.len() == 1;
    !(has_one_value || selection.names_each_once)
}

/// A constant `true`, for a scatter that writes every value.
fn always() -> Result<NodeRef> {
    graph::constant(Scalar::new(true), &[])
}

/// For each tuple of indices in the selection, whether no later tuple names the same element.
///
/// # Safety
/// The selection's indices must be in range for the shape `source`.
unsafe fn is_last_write(source: &[usize], selection: &Selection) -> Result<NodeRef> {
    let shape = broadcast_shapes(selection.indices().map(|indices| indices.shape()))?;
    if shape.iter().product::<usize>() == 1 {
        return always();
    }
    let indexed = source.iter().zip(&selection.picks);
    let indexed: Vec<_> = indexed
        .map(|(&extent, pick)| if matches!(pick, Pick::At(_)) { extent } else { 1 })
        .collect();
    let table = Layout::contiguous(&indexed);
    let cells = match selection.indices().collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        _ => graph::picked_positions(&table, &selection.picks, &shape)?,
    };
    // SAFETY: the table has a cell for each tuple of indices in range, and checked indices are ours.
    unsafe { last_writes::is_last_write(graph::broadcast_to(&cells, &shape)?, table.len()) }
}

/// Atomically adds values, of the selection's shape, to the selected elements.
///
/// # Safety
/// The selection's indices must be in range for the target, and nothing else may hold its buffer.
pub(super) unsafe fn add(
    target: &mut NodeRef,
    selection: &Selection,
    values: NodeRef,
) -> Result<()> {
    let dtype = target.dtype;
    let whole = Layout::contiguous(target.shape());
    let len = whole.len();
    let positions = |layout| selection.positions_in(layout);
    let additions = values.layout.len();
    let is_narrow = dtype.size() < WORD_BYTES;
    let may_cache = target.devices.device()?.profile().has_cheap_barriers;
    let is_wholly_cached = may_cache && caches_whole_target(additions, len);
    let adds_rows = selection.has_rows();
    let is_cached = is_wholly_cached || may_cache && caches_hot_elements(additions, adds_rows);
    let is_serial = !may_cache && scatters_serially(&values);
    let uncached = if is_serial { ADD_AT_SERIALLY } else { ADD_AT };
    let copies = match is_wholly_cached {
        _ if is_serial => {
            copies_for_additions(additions, len, is_narrow, false).filter(|_| is_narrow).map(|_| 1)
        }
        true => is_narrow.then_some(1),
        false => copies_for_additions(additions, len, is_narrow, is_cached),
    };
    let Some(copies) = copies else {
        if is_narrow && additions != 0 {
            keep_in_whole_words(target)?;
        }
        let helper = if is_cached && !is_narrow { ADD_AT_CACHED } else { uncached };
        // SAFETY: the caller vouches for the indices and the buffer.
        return unsafe { scatter(helper, target, [positions(&target.layout)?, values]) };
    };
    // Additions to one address take turns, so they are spread over copies that are then summed.
    let wide = match is_narrow && !dtype.is_half() {
        true => graph::index_type(additions),
        false => dtype.at_least_single(),
    };
    let partial = exec::evaluate_one(&graph::copy(graph::zeros(wide, &[copies, len])?))?;
    // A block keeps to one copy, so that it can still merge its additions to one element.
    let block =
        graph::helper(BLOCK_NUMBER, DType::Int64, smallvec![graph::iota(&selection.shape)?])?;
    let copy = graph::binary(Op::BitwiseAnd, block, copies as i64 - 1)?;
    let copy_start = graph::binary(Op::Multiply, copy, len as i64)?;
    let spread = graph::binary(Op::Add, copy_start, positions(&whole)?)?;
    let helper = if is_cached { ADD_AT_CACHED } else { uncached };
    // SAFETY: the copies are new, and checked indices stay within each.
    unsafe { scatter(helper, &partial, [spread, graph::cast(values, wide)])? };
    let sums = graph::reduce(Reducer::Sum, partial, AxisSet::from_iter([0]))?;
    let sums = graph::reshape(&sums, &whole.shape)?;
    let added = graph::cast(graph::binary_in(wide, Op::Add, &*target, &sums)?, dtype);
    // An element whose sum is zero is left alone, because adding 0.0 would turn -0.0 into 0.0.
    let total = graph::select(graph::cast(sums, DType::Bool), added, &*target, dtype)?;
    exec::assign(target, &whole, total)
}

/// Atomically raises the selected elements to values of the selection's shape, or lowers them.
///
/// # Safety
/// The selection's indices must be in range for the target, and nothing else may hold its buffer.
pub(super) unsafe fn keep_extremes<const IS_MAX: bool>(
    target: &mut NodeRef,
    selection: &Selection,
    values: NodeRef,
) -> Result<()> {
    if values.layout.len() == 0 {
        return Ok(());
    }
    if target.dtype.size() < WORD_BYTES {
        keep_in_whole_words(target)?;
    }
    let extreme = if IS_MAX { MAXIMUM_AT } else { MINIMUM_AT };
    // SAFETY: the caller vouches for the indices and the buffer.
    unsafe { scatter(extreme, target, [selection.positions_in(&target.layout)?, values]) }
}

/// A new array of the values' shape, with each value at the row-major position that is given for it.
///
/// # Safety
/// The positions have the values' shape, and are a permutation of its positions.
pub(in crate::routines) unsafe fn unpermuted(
    values: NodeRef,
    positions: NodeRef,
) -> Result<NodeRef> {
    let target = exec::evaluate_one(&graph::copy(graph::zeros(values.dtype, values.shape())?))?;
    if values.layout.len() != 0 {
        // SAFETY: the target is new, and the caller vouches for the positions.
        unsafe { scatter(PUT, &target, [positions, values, always()?])? };
    }
    Ok(target)
}

/// Moves an array to a longer buffer if its own does not start and end on a word's boundary. An
/// atomic update of a narrower element rewrites the whole word that holds it.
fn keep_in_whole_words(target: &mut NodeRef) -> Result<()> {
    let buffer = target.buffer().expect("a scatter's target is stored");
    if (buffer.address() | buffer.len()).is_multiple_of(WORD_BYTES) {
        return Ok(());
    }
    let dtype = target.dtype;
    let len = target.layout.len();
    let zeros = graph::zeros(dtype, &[len.next_multiple_of(WORD_BYTES)])?;
    let mut padded = exec::evaluate_one(&graph::copy(zeros))?;
    exec::assign(&mut padded, &Layout::contiguous(&[len]), graph::reshape(target, &[len])?)?;
    let buffer = padded.buffer().expect("it has been evaluated").clone();
    *target = Node::stored(dtype, Layout::contiguous(target.shape()), buffer);
    Ok(())
}

/// Runs a helper of `scatter.cuh` on a stored node's buffer, for each element of the arguments.
///
/// # Safety
/// Each position that is written must be in the buffer, which nobody else may be able to see.
unsafe fn scatter<const N: usize>(
    helper: &'static Helper,
    target: &Node,
    arguments: [NodeRef; N],
) -> Result<()> {
    let buffer = target.buffer().expect("a scatter's target is stored").clone();
    let mut inputs: graph::Inputs =
        smallvec![graph::address(Node::stored(target.dtype, Layout::single(0, &[]), buffer))];
    inputs.extend(arguments);
    let effect = graph::helper(helper, DType::Bool, inputs)?;
    // SAFETY: the caller vouches for it.
    unsafe { exec::scatter(&effect) }
}

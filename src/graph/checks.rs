//! Nodes that check values on the device. A failure is reported by the next download.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use smallvec::smallvec;

use super::{IndexRange, Node, NodeKind, NodeRef, binary, cast, helper, integer, scalar};
use crate::codegen::Site;
use crate::device::register_site;
use crate::dtype::{DType, Kind, Scalar};
use crate::error::{CallSite, ErrorKind, Result, bail};
use crate::ir::{Helper, Op, Opcode};

const CHECKED_INDEX: &Helper = &Helper::new("checked_index", "cupric/report.cuh", 6).reporting();
const REQUIRE: &Helper = &Helper::new("require", "cupric/report.cuh", 2).reporting();

/// The number by which a kernel reports this fault. `render` makes the message from the `words`
/// values that come with it. The number is an argument, so all call sites share one kernel.
fn site(
    call: CallSite,
    kind: ErrorKind,
    topic: impl std::hash::Hash,
    words: usize,
    render: impl Fn(&[i64]) -> String + Send + Sync + 'static,
) -> NodeRef {
    let number = FxBuildHasher.hash_one((call.name(), call.location(), topic)) | 1;
    register_site(number, || {
        let render = Arc::new(move |bytes: &[u8]| render(&bytemuck::pod_collect_to_vec(bytes)));
        let (heading, call) = (format!("{}: ", call.name()), Some(call.location()));
        Site { number, kind, call, heading, bytes: 8 * words, render }
    });
    scalar(Scalar::new(number))
}

/// Converts indices of any integer type along an axis to `i64` from 0 up to `extent`. A negative
/// index counts from the end. One that is out of range faults, and becomes 0.
pub(crate) fn checked_index(
    call: CallSite,
    indices: NodeRef,
    axis: usize,
    extent: usize,
) -> Result<NodeRef> {
    if extent == 0 && indices.layout.len() != 0 {
        bail!(Index, "every index is out of range for axis {axis}, of length 0");
    }
    if are_known_within(&indices, extent) {
        // Clamping costs next to nothing, and memory safety then does not rest on the bound.
        return Ok(cast(IndexRange { start: 0, len: extent }.clamp(indices)?, DType::Int64));
    }
    let site = site(call, ErrorKind::Index, axis, 3, move |words| {
        let index = if words[1] != 0 { i128::from(words[0]) } else { (words[0] as u64).into() };
        format!("index {index} is out of range for axis {axis}, of length {}", words[2])
    });
    helper(CHECKED_INDEX, DType::Int64, smallvec![site, indices, integer(extent as i64)])
}

/// [`checked_index`], where a negative index faults too.
pub(crate) fn checked_non_negative_index(
    call: CallSite,
    indices: NodeRef,
    axis: usize,
    extent: usize,
) -> Result<NodeRef> {
    let checked = checked_index(call, indices.clone(), axis, extent)?;
    if indices.dtype.kind() != Kind::Signed {
        return Ok(checked);
    }
    require(call, binary(Op::Ge, indices, integer(0))?, checked, "an index is negative")
}

/// Whether [`checked_index`] needs no check.
pub(crate) fn are_known_within(indices: &Node, extent: usize) -> bool {
    index_bound(indices).is_some_and(|bound| bound <= extent)
}

/// A number that all of a node's values are known to be below, and not negative. Those of `argmin` and
/// `argmax` have one, which stays with their array until it is written.
pub(crate) fn index_bound(mut node: &Node) -> Option<usize> {
    loop {
        match &node.kind {
            NodeKind::Stored(buffer) if node.dtype == DType::Int64 => return buffer.index_bound(),
            NodeKind::Reduce(reducer, _) if reducer.takes_index() => return Some(node.terms),
            NodeKind::Compute(Opcode::Cast) if node.dtype == DType::Int64 => node = &node.inputs[0],
            NodeKind::View => node = &node.inputs[0],
            _ => return None,
        }
    }
}

/// `value`, and a fault with this message wherever `holds` is false.
pub(crate) fn require(
    call: CallSite,
    holds: NodeRef,
    value: NodeRef,
    message: &'static str,
) -> Result<NodeRef> {
    let site = site(call, ErrorKind::Value, message, 0, move |_| message.into());
    helper(REQUIRE, value.dtype, smallvec![site, holds, value])
}

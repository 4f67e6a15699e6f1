//! Where in a kernel a reduction or a scan can run, and which view of its inputs it reads there.
//!
//! With `x` of shape (m, n) and `s = x.sum(1, keepdims=True)`:
//!
//! - `s + 1` is a kernel over (m, 1). A row axis of length n is added after those two.
//! - `x / s` is a kernel over (m, n), whose own last axis is the row: each point reads its row's sum.
//! - `y / s`, with any other shape, can still hold the sum if n is small. It is then a fold: each
//!   thread loads the n terms and adds them itself.

use super::builder::{KernelBuilder, KernelRows};
use super::views::View;
use crate::graph::{Node, NodeKind};
use crate::layout::{AxisSet, Layout};
use crate::plan::heuristics::fusion as heuristics;

pub(super) enum Placement {
    /// Along these rows, with this view of its inputs. They are the kernel's, if it has rows yet.
    Rows(KernelRows, View),
    /// Within each thread, with a view for each of its few terms.
    Fold(Vec<Layout>),
}

/// Places the node along the kernel's rows, if it can be. `feeds_rows` says whether a reduction or
/// scan of the kernel reads the node.
pub(super) fn along_rows(
    node: &Node,
    builder: &KernelBuilder,
    view: &View,
    feeds_rows: bool,
) -> Option<Placement> {
    let (NodeKind::Reduce(reducer, axes) | NodeKind::Scan(reducer, axes)) = &node.kind else {
        return None;
    };
    let shape = node.inputs[0].shape();
    let axes: AxisSet = axes.iter().filter(|&axis| shape[axis] > 1).collect();
    let rows = |are_added| KernelRows { shape: shape.into(), axes, are_added };
    let (rows, terms_view) = if matches!(node.kind, NodeKind::Scan(..)) {
        (view.is_none() && !feeds_rows).then(|| (rows(false), None))?
    } else {
        let mut terms_view = first_terms(node, view)?;
        let mut own_row = Layout::contiguous(shape);
        axes.iter().for_each(|axis| own_row.strides[axis] = 0);
        if terms_view.shape.len() != builder.shape.len() {
            return None;
        } else if *builder.shape == *shape && terms_view.same_positions(&own_row) {
            // Each point reads the result for the row that it lies in.
            (rows(false), None)
        } else if !terms_view.may_repeat() {
            // Each point reads a result of its own.
            let terms = Layout::contiguous(shape);
            terms_view.shape.extend(axes.iter().map(|axis| shape[axis]));
            terms_view.strides.extend(axes.iter().map(|axis| terms.strides[axis]));
            (rows(true), Some(terms_view))
        } else {
            return None;
        }
    };
    let fits = !axes.is_empty()
        && builder.halos().next().is_none()
        && builder.rows.as_ref().is_none_or(|existing| *existing == rows)
        && (!rows.are_added || builder.size.leaves_room_for_terms(1 + axes.iter().count()))
        && builder.size.has_room_for_state(reducer.bytes(node.inputs[0].dtype), rows.axes);
    fits.then_some(Placement::Rows(rows, terms_view))
}

/// Places the node as a fold, if it is short enough. The kernel would hold `times` folds of it.
pub(super) fn within_threads(
    node: &Node,
    builder: &KernelBuilder,
    view: &View,
    times: usize,
) -> Option<Placement> {
    let NodeKind::Reduce(_, axes) = &node.kind else { return None };
    let terms = Layout::contiguous(node.inputs[0].shape());
    if !heuristics::should_fold(&builder.size, node, times) {
        return None;
    }
    let mut views = vec![first_terms(node, view)?];
    for axis in axes.iter() {
        let (extent, stride) = (terms.shape[axis] as isize, terms.strides[axis]);
        let along = |first: Layout| {
            (0..extent).map(move |k| Layout { offset: first.offset + k * stride, ..first.clone() })
        };
        views = views.into_iter().flat_map(along).collect();
    }
    Some(Placement::Fold(views))
}

/// For each point of a kernel that reads a reduction through `view`, the position of the first term
/// in the reduction's input.
fn first_terms(node: &Node, view: &View) -> Option<Layout> {
    let first = Layout { shape: node.shape().into(), ..Layout::contiguous(node.inputs[0].shape()) };
    let Some(view) = view else { return Some(first) };
    // A view that merges axes may be lost on a broadcast term, which would then be stored whole.
    let is_linear = |axis| Layout::coordinate(node.shape(), axis).through(view).is_some();
    (0..node.shape().len()).all(is_linear).then(|| first.through(view))?
}

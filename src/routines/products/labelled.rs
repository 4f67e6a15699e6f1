//! Arrays whose axes are known by labels, as in `einsum`. Every product is put in this form.

use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::ir::Reducer;
use crate::layout::{AxisSet, Dims, Layout, check_shape};

/// An array with a label for each axis. The labels are distinct and below 128. No axis has length
/// 1: such axes are dropped, and the array broadcasts along any label that it lacks.
#[derive(Clone)]
pub(super) struct Labelled {
    pub node: NodeRef,
    pub labels: Dims,
}

impl Labelled {
    /// Labels the axes of `node`. Axes with the same label must have the same length, and are
    /// replaced by their diagonal.
    pub fn new(node: &NodeRef, labels: &[usize]) -> Self {
        let whole = Layout::contiguous(node.shape());
        let mut view = Layout::contiguous(&[]);
        let mut distinct = Dims::new();
        for (axis, label) in labels.iter().enumerate().filter(|&(axis, _)| whole.shape[axis] != 1) {
            match distinct.iter().position(|seen| seen == label) {
                Some(first) => view.strides[first] += whole.strides[axis],
                None => {
                    distinct.push(*label);
                    view.shape.push(whole.shape[axis]);
                    view.strides.push(whole.strides[axis]);
                }
            }
        }
        Self { node: graph::part(node, &view), labels: distinct }
    }

    pub fn axis(&self, label: usize) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    pub fn has(&self, label: usize) -> bool {
        self.labels.contains(&label)
    }

    /// The length of the axis with this label, or 1 if there is none.
    pub fn extent(&self, label: usize) -> usize {
        self.axis(label).map_or(1, |axis| self.node.shape()[axis])
    }

    /// The product of the lengths of the axes with these labels.
    pub fn len_in(&self, labels: &[usize]) -> usize {
        labels.iter().map(|&label| self.extent(label)).product()
    }

    /// The stride of the axis with this label, or 0 if there is none.
    pub fn stride(&self, label: usize) -> isize {
        self.axis(label).map_or(0, |axis| self.node.layout.strides[axis])
    }

    /// A view of the array with one axis for each of `labels`, in that order. They must include all
    /// the array's labels, and any other becomes an axis of length 1.
    pub fn arranged(&self, labels: &[usize]) -> Result<NodeRef> {
        let whole = Layout::contiguous(self.node.shape());
        let stride = |&label: &usize| self.axis(label).map_or(0, |axis| whole.strides[axis]);
        let shape: Dims = labels.iter().map(|&label| self.extent(label)).collect();
        check_shape(&shape)?;
        let view = Layout { shape, strides: labels.iter().map(stride).collect(), offset: 0 };
        Ok(graph::part(&self.node, &view))
    }

    /// Sums over each label that is not kept. The sum has the array's type, so integers wrap and
    /// `bool`s are combined with `or`.
    pub fn summed_to(self, is_kept: impl Fn(usize) -> bool) -> Result<Self> {
        let axes: AxisSet =
            (0..self.labels.len()).filter(|&axis| !is_kept(self.labels[axis])).collect();
        if axes.is_empty() {
            return Ok(self);
        }
        let reducer = if self.node.dtype == DType::Bool { Reducer::Max } else { Reducer::Sum };
        Ok(Self::new(&graph::reduce(reducer, self.node, axes)?, &self.labels))
    }
}

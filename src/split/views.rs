//! The rule for views, and for the slices that are assigned to: which box of its input a box of a view lies in.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::Demand;
use crate::error::Result;
use crate::graph::split::{Cost, Need, Needs, Rule};
use crate::graph::{self, Inputs, Node, NodeRef, no_split_rule};
use crate::layout::{Dims, Layout, Parts, Region, Span};

/// A view, as the indices that it gives its input's axes. A reshape may run across several neighbouring axes, which
/// then count as one.
pub(super) struct ViewMap {
    shape: Dims,
    /// Each run of the input's axes, and the row-major index within it of each of the view's elements.
    runs: SmallVec<[(Range<usize>, Layout); 4]>,
}

impl ViewMap {
    /// `view` has positions in the row-major order of `shape`.
    pub fn new(view: &Layout, shape: &[usize]) -> Self {
        let mut runs = SmallVec::new();
        let mut end = shape.len();
        for start in (0..shape.len()).rev() {
            let mut index = Layout::single(0, shape);
            index.strides[start..end]
                .copy_from_slice(&Layout::contiguous(&shape[start..end]).strides);
            if let Some(indices) = index.through(view) {
                runs.push((start..end, indices));
                end = start;
            }
        }
        // `through` may refuse what is in fact regular, but the positions themselves always serve.
        if end != 0 {
            runs = smallvec![(0..shape.len(), view.clone())];
        }
        Self { shape: shape.into(), runs }
    }

    fn run_of(&self, axis: usize) -> &(Range<usize>, Layout) {
        self.runs.iter().find(|(axes, _)| axes.contains(&axis)).expect("the runs cover the axes")
    }

    fn len_of(&self, axes: Range<usize>) -> usize {
        self.shape[axes].iter().product()
    }

    /// How the view is divided if its elements stay where they are, or as near to that as one axis allows. A view of one
    /// index along the split axis is not divided.
    pub fn parts_of_view(&self, parts: &Parts) -> Option<Parts> {
        let (axes, indices) = self.run_of(parts.axis);
        if indices.len() == 0 {
            return None;
        }
        let (low, high) = indices.bounds();
        let inner = self.len_of(parts.axis + 1..axes.end);
        if low as usize / inner == high as usize / inner {
            return None;
        }
        let moving = (0..indices.shape.len()).filter(|&axis| indices.shape[axis] > 1);
        let axis =
            moving.rev().max_by_key(|&axis| (indices.strides[axis].abs(), indices.shape[axis]))?;
        let (extent, step) = (indices.shape[axis], indices.strides[axis]);
        if step < 0 || self.len_of(axes.start..parts.axis) != 1 {
            return Some(Parts::even(axis, extent, parts.ranks()));
        }
        let bound = |&bound: &usize| match bound == parts.extent() {
            true => extent,
            false => {
                (bound * inner).saturating_sub(low as usize).div_ceil(step as usize).min(extent)
            }
        };
        Some(Parts { axis, bounds: parts.bounds.iter().map(bound).collect() })
    }

    /// A box of the input that holds a region of the view. Within each run of axes it is contiguous.
    fn source_of(&self, region: &Region) -> Region {
        let mut spans: SmallVec<_> =
            self.shape.iter().map(|&extent| Span::from(0..extent)).collect();
        for (axes, indices) in &self.runs {
            let (low, high) = region.cut_from(indices).bounds();
            for axis in axes.clone() {
                let inner = self.len_of(axis + 1..axes.end);
                let [first, last] =
                    [low, high].map(|index| index as usize / inner % self.shape[axis]);
                spans[axis] = Span::from(first..last + 1);
                if first != last {
                    break;
                }
            }
        }
        Region(spans)
    }

    /// The positions of a region of the view in the row-major order of such a box.
    fn positions(&self, region: &Region, source: &Region) -> Layout {
        let steps = Layout::contiguous(&source.shape()).strides;
        let mut layout = Layout::single(0, &region.shape());
        for (axes, indices) in &self.runs {
            let (indices, step) = (region.cut_from(indices), steps[axes.end - 1]);
            let first =
                axes.clone().fold(0, |index, axis| index * self.shape[axis] + source.0[axis].start);
            layout.offset += (indices.offset - first as isize) * step;
            layout
                .strides
                .iter_mut()
                .zip(&indices.strides)
                .for_each(|(sum, stride)| *sum += stride * step);
        }
        layout
    }
}

impl Rule for ViewMap {
    fn needs(&self, _: &Node, region: &Region) -> Needs {
        smallvec![Need { input: 0, region: self.source_of(region) }]
    }

    fn build(&self, _: &Node, region: &Region, needs: &[Need], inputs: Inputs) -> Result<NodeRef> {
        Ok(graph::part(&inputs[0], &self.positions(region, &needs[0].region)))
    }

    fn cost(&self) -> Cost {
        Cost::Free
    }
}

/// A slice of a split array that is being assigned to. Each rank writes what falls in its own part.
pub(crate) struct SliceOfParts {
    map: ViewMap,
    /// The region of the slice that each rank writes.
    pub(super) demand: Demand,
    /// The slice's axis that runs along the split one, if any does.
    pub(super) axis: Option<usize>,
}

impl SliceOfParts {
    /// The slice is not empty.
    pub fn new(slice: &Layout, shape: &[usize], parts: &Parts) -> Result<Self> {
        let map = ViewMap::new(slice, shape);
        let (axes, indices) = map.run_of(parts.axis);
        let mut moving = (0..slice.shape.len())
            .filter(|&axis| slice.shape[axis] > 1 && indices.strides[axis] != 0);
        let axis = moving.next();
        if moving.next().is_some() || map.len_of(axes.clone()) != shape[parts.axis] {
            return Err(no_split_rule("a write to this view", shape));
        }
        let (all, first) =
            (Region::whole(&slice.shape).expect("the slice has elements"), indices.offset as usize);
        let own = |rank| {
            let Span { start, end } = parts.span(rank);
            let Some(axis) = axis else {
                return (start..end).contains(&first).then(|| all.clone());
            };
            let (step, extent) = (indices.strides[axis], slice.shape[axis]);
            let steps = |distance: usize| distance.div_ceil(step.unsigned_abs()).min(extent);
            match step > 0 {
                true => all.with(
                    axis,
                    steps(start.saturating_sub(first))..steps(end.saturating_sub(first)),
                ),
                false => all.with(
                    axis,
                    steps((first + 1).saturating_sub(end))
                        ..steps((first + 1).saturating_sub(start)),
                ),
            }
        };
        let demand = (0..parts.ranks()).map(own).collect();
        Ok(Self { map, demand, axis })
    }

    /// The positions of a region of the slice in the row-major order of a rank's part.
    pub fn positions(&self, region: &Region, part: &Region) -> Layout {
        self.map.positions(region, part)
    }
}

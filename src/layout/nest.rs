//! Turning the axes of a kernel's operands into loops, by reordering and merging them.

use smallvec::SmallVec;

use super::{AxisSet, Dims, Layout};

/// The fewest nested loops that visit several layouts of one shape together.
///
/// Axes of length 1 are dropped, and neighbouring axes are merged where every layout allows it. For
/// example, two row-major arrays of shape (2, 3, 4) need one loop of 24. If one of them is instead
/// a broadcast row, with strides (0, 0, 1), they need two loops, of 6 and 4.
#[derive(Debug)]
pub(crate) struct LoopNest {
    /// The length of each loop, outermost first. There is at least one.
    pub extents: Dims,
    /// For each layout in turn, its stride in each loop.
    strides: SmallVec<[isize; 24]>,
    /// For each layout, the position of the first element visited.
    pub offsets: SmallVec<[isize; 8]>,
}

impl LoopNest {
    /// Builds the loops, in the order and direction that visit `lead` in the order of its memory.
    pub fn new<'a>(lead: &Layout, layouts: impl Iterator<Item = &'a Layout> + Clone) -> Self {
        let mut axes: Dims = (0..lead.shape.len()).filter(|&axis| lead.shape[axis] > 1).collect();
        axes.sort_by_key(|&axis| std::cmp::Reverse(lead.strides[axis].abs()));
        let forward = |layout: &Layout, axis: usize| match lead.strides[axis] {
            ..0 => -layout.strides[axis],
            _ => layout.strides[axis],
        };

        let (mut extents, mut innermost) = (Dims::new(), Dims::new());
        for &axis in &axes {
            let extent = lead.shape[axis];
            let continues = |outer: usize| {
                let mut all = layouts.clone();
                all.all(|layout| forward(layout, outer) == forward(layout, axis) * extent as isize)
            };
            match extents.last_mut().zip(innermost.last_mut()) {
                Some((merged, outer)) if continues(*outer) => {
                    *merged *= extent;
                    *outer = axis;
                }
                _ => {
                    extents.push(extent);
                    innermost.push(axis);
                }
            }
        }

        let (mut strides, mut offsets) = (SmallVec::new(), SmallVec::new());
        for layout in layouts {
            strides.extend(innermost.iter().map(|&axis| forward(layout, axis)));
            if axes.is_empty() {
                strides.push(1);
            }
            let reversed = axes.iter().filter(|&&axis| lead.strides[axis] < 0);
            let to_end =
                reversed.map(|&axis| (lead.shape[axis] as isize - 1) * layout.strides[axis]);
            offsets.push(layout.offset + to_end.sum::<isize>());
        }
        if axes.is_empty() {
            extents.push(1);
        }
        Self { extents, strides, offsets }
    }

    /// Builds loops in the order of the axes, with one of its own for each axis of `kept`. It also
    /// gives that axis for each such loop.
    pub fn in_order<'a>(
        shape: &[usize],
        kept: AxisSet,
        layouts: impl Iterator<Item = &'a Layout> + Clone,
    ) -> (Self, Vec<Option<usize>>) {
        let (mut extents, mut innermost) = (Dims::new(), Dims::new());
        for axis in (0..shape.len()).filter(|&axis| shape[axis] > 1 || kept.contains(axis)) {
            let continues = |outer: usize| {
                let is_next =
                    |strides: &[isize]| strides[outer] == strides[axis] * shape[axis] as isize;
                !kept.contains(outer)
                    && !kept.contains(axis)
                    && layouts.clone().all(|layout| is_next(&layout.strides))
            };
            let outer = innermost.last().is_some_and(|&outer| continues(outer)).then(|| {
                innermost.pop();
                extents.pop()
            });
            extents.push(outer.flatten().unwrap_or(1) * shape[axis]);
            innermost.push(axis);
        }
        if extents.is_empty() {
            return (Self::new(&Layout::contiguous(shape), layouts), vec![None]);
        }
        let strides =
            layouts.clone().flat_map(|layout| innermost.iter().map(|&axis| layout.strides[axis]));
        let nest = Self {
            extents,
            strides: strides.collect(),
            offsets: layouts.map(|layout| layout.offset).collect(),
        };
        (nest, innermost.iter().map(|&axis| kept.contains(axis).then_some(axis)).collect())
    }

    /// The number of loops.
    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    /// The number of elements that the loops visit.
    pub fn len(&self) -> usize {
        self.extents.iter().product()
    }

    /// The stride in each loop of the layout with this index.
    pub fn strides(&self, layout: usize) -> &[isize] {
        &self.strides[layout * self.rank()..][..self.rank()]
    }

    /// The step along the innermost loop, which is 0 if there is just one element.
    pub fn inner_stride(&self, layout: usize) -> isize {
        if self.len() == 1 { 0 } else { self.strides(layout)[self.rank() - 1] }
    }

    /// Nests `inner` inside these loops. Both are over the same layouts, along different axes.
    /// `origins` has each layout's own offset, which both nests include, so that it is counted only
    /// once.
    pub fn around(&self, inner: &Self, origins: impl Iterator<Item = isize>) -> Self {
        let extents = self.extents.iter().chain(&inner.extents).copied().collect();
        let mut both = Self { extents, strides: SmallVec::new(), offsets: SmallVec::new() };
        for (layout, origin) in origins.enumerate() {
            for nest in [self, inner] {
                both.strides.extend_from_slice(&nest.strides(layout)[..nest.rank() - 1]);
                both.strides.push(nest.inner_stride(layout));
            }
            both.offsets.push(self.offsets[layout] + inner.offsets[layout] - origin);
        }
        both
    }

    /// The same loops, inside one more that has a single turn.
    pub fn inside_unit_loop(mut self) -> Self {
        let padded = self.strides.chunks(self.rank()).flat_map(|strides| [0].iter().chain(strides));
        self.strides = padded.copied().collect();
        self.extents.insert(0, 1);
        self
    }

    /// Whether a layout's position advances by one with each element visited.
    pub fn is_flat(&self, layout: usize) -> bool {
        let mut expected = 1;
        self.extents.iter().zip(self.strides(layout)).rev().all(|(&extent, &stride)| {
            stride == std::mem::replace(&mut expected, stride * extent as isize)
        })
    }

    /// The furthest that any layout moves from its first element.
    pub fn reach(&self) -> usize {
        let reach = |strides: &[isize]| -> usize {
            let axes = self.extents.iter().zip(strides);
            axes.map(|(extent, stride)| (extent - 1) * stride.unsigned_abs()).sum()
        };
        self.strides.chunks(self.rank()).map(reach).max().unwrap_or(0)
    }

    /// Makes a loop the innermost one, and keeps the order of the others.
    pub fn move_inwards(&mut self, moved: usize) {
        (moved + 1..self.rank()).for_each(|axis| self.swap_loops(axis - 1, axis));
    }

    /// Interchanges two loops.
    pub fn swap_loops(&mut self, a: usize, b: usize) {
        self.extents.swap(a, b);
        for strides in self.strides.chunks_mut(self.extents.len()) {
            strides.swap(a, b);
        }
    }
}

//! Boxes of indices, and the division of an axis among ranks.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Dims, Layout};

/// Consecutive indices along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl From<Range<usize>> for Span {
    fn from(Range { start, end }: Range<usize>) -> Self {
        Self { start, end }
    }
}

impl Span {
    pub fn len(self) -> usize {
        self.end.saturating_sub(self.start)
    }

    /// The indices that both have, of which there may be none.
    pub fn overlap(self, other: Self) -> Self {
        Self { start: self.start.max(other.start), end: self.end.min(other.end) }
    }
}

/// A box of an array's indices, which is never empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region(pub SmallVec<[Span; 4]>);

impl Region {
    /// All of a shape, unless it has no elements.
    pub fn whole(shape: &[usize]) -> Option<Self> {
        Self::of(shape.iter().map(|&extent| Span::from(0..extent)))
    }

    /// The box with these sides, unless one is empty.
    pub fn of(spans: impl IntoIterator<Item = Span>) -> Option<Self> {
        spans
            .into_iter()
            .map(|span| (span.len() != 0).then_some(span))
            .collect::<Option<_>>()
            .map(Self)
    }

    pub fn shape(&self) -> Dims {
        self.0.iter().map(|span| span.len()).collect()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|span| span.len()).product()
    }

    /// The same box with another side along one axis, unless that is empty.
    pub fn with(&self, axis: usize, span: impl Into<Span>) -> Option<Self> {
        let mut region = self.clone();
        region.0[axis] = span.into();
        (region.0[axis].len() != 0).then_some(region)
    }

    pub fn overlap(&self, other: &Self) -> Option<Self> {
        Self::of(self.0.iter().zip(&other.0).map(|(a, &b)| a.overlap(b)))
    }

    /// The least box around both.
    pub fn hull(&self, other: &Self) -> Self {
        Self(
            self.0
                .iter()
                .zip(&other.0)
                .map(|(a, b)| Span::from(a.start.min(b.start)..a.end.max(b.end)))
                .collect(),
        )
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.start <= b.start && b.end <= a.end)
    }

    /// What this box of a result reads of an operand that broadcasts to it.
    pub fn of_operand(&self, shape: &[usize]) -> Self {
        let spans = self.0[self.0.len() - shape.len()..].iter().zip(shape);
        Self(
            spans
                .map(|(&span, &extent)| if extent == 1 { Span::from(0..1) } else { span })
                .collect(),
        )
    }

    /// The same box, counted from the corner of one that contains it.
    pub fn within(&self, outer: &Self) -> Self {
        Self(
            self.0
                .iter()
                .zip(&outer.0)
                .map(|(own, outer)| Span::from(own.start - outer.start..own.end - outer.start))
                .collect(),
        )
    }

    /// This box of a layout.
    pub fn cut_from(&self, layout: &Layout) -> Layout {
        let skipped: isize = self
            .0
            .iter()
            .zip(&layout.strides)
            .map(|(span, stride)| span.start as isize * stride)
            .sum();
        Layout { shape: self.shape(), ..layout.shifted(skipped) }
    }

    /// The positions of this box in the row-major order of one that contains it.
    pub fn positions_in(&self, outer: &Self) -> Layout {
        self.within(outer).cut_from(&Layout::contiguous(&outer.shape()))
    }
}

/// How an array is divided among ranks: rank `r` has the indices from `bounds[r]` to `bounds[r + 1]` along the axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Parts {
    pub axis: usize,
    pub bounds: Arc<[usize]>,
}

/// Bounds within this share of a part from the even ones are replaced by those, so that repeated padding and slicing
/// cannot make them drift.
const SNAP_SHARE: usize = 8;

impl Parts {
    /// As NumPy's `array_split` divides an axis: the first parts are the longer by one.
    pub fn even(axis: usize, extent: usize, ranks: usize) -> Self {
        let bound = |rank: usize| rank * (extent / ranks) + rank.min(extent % ranks);
        Self { axis, bounds: (0..=ranks).map(bound).collect() }
    }

    pub fn of_lengths(axis: usize, lengths: impl IntoIterator<Item = usize>) -> Self {
        let mut end = 0usize;
        let ends = lengths.into_iter().map(|len| {
            end = end.saturating_add(len);
            end
        });
        Self { axis, bounds: std::iter::once(0).chain(ends).collect() }
    }

    pub fn ranks(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn extent(&self) -> usize {
        self.bounds[self.ranks()]
    }

    pub fn span(&self, rank: usize) -> Span {
        Span::from(self.bounds[rank]..self.bounds[rank + 1])
    }

    /// A rank's part of an array of this shape, unless it is empty.
    pub fn region(&self, shape: &[usize], rank: usize) -> Option<Region> {
        Region::whole(shape)?.with(self.axis, self.span(rank))
    }

    /// The shape of a rank's part.
    pub fn shape(&self, whole: &[usize], rank: usize) -> Dims {
        let mut shape = Dims::from_slice(whole);
        shape[self.axis] = self.span(rank).len();
        shape
    }

    /// The same bounds on another axis.
    pub fn along(&self, axis: usize) -> Self {
        Self { axis, bounds: self.bounds.clone() }
    }

    /// About the same shares of an axis of another length.
    pub fn resized(&self, axis: usize, extent: usize) -> Self {
        if extent == self.extent() {
            return self.along(axis);
        }
        let even = Self::even(axis, extent, self.ranks());
        let scale = |&bound: &usize| {
            (bound as u128 * extent as u128 / self.extent().max(1) as u128) as usize
        };
        let scaled: Arc<[usize]> = self.bounds.iter().map(scale).collect();
        let slack = extent / self.ranks() / SNAP_SHARE + 1;
        let is_near = scaled.iter().zip(&*even.bounds).all(|(a, &b)| a.abs_diff(b) <= slack);
        if is_near || self.extent() == 0 { even } else { Self { axis, bounds: scaled } }
    }
}

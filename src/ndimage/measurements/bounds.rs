//! The box around a label's elements.

use std::fmt;
use std::ops::{Deref, Range};

use cupric::SliceItem;

/// The box around a label's elements. It dereferences to a range of indices for each axis, and
/// [`slice`](cupric::Array::slice) takes it.
///
/// See [`find_objects`](super::find_objects) for an example.
#[derive(Clone, PartialEq, Eq)]
pub struct Bounds {
    ranges: Vec<Range<usize>>,
    items: Vec<SliceItem>,
}

impl Bounds {
    pub(super) fn new(ranges: Vec<Range<usize>>) -> Self {
        Self { items: ranges.iter().cloned().map(SliceItem::from).collect(), ranges }
    }
}

impl Deref for Bounds {
    type Target = [Range<usize>];

    fn deref(&self) -> &Self::Target {
        &self.ranges
    }
}

impl AsRef<[SliceItem]> for Bounds {
    fn as_ref(&self) -> &[SliceItem] {
        &self.items
    }
}

impl fmt::Debug for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ranges.fmt(formatter)
    }
}

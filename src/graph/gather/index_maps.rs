//! Maps from a result's index along an axis to its source's index, for the gathers that only
//! rearrange elements, such as padding and repeating.
//!
//! Each node of indices has the result's whole shape, so that the planner never finds it worth
//! storing. Its values are below its number of elements, or within the range, which decides whether
//! 32 bits hold them. Sizes are passed as scalars, and none of the maps divides on the device.

use smallvec::smallvec;

use super::index_type;
use crate::dtype::{DType, Scalar, Value};
use crate::error::Result;
use crate::graph::{NodeRef, constant, helper, integer, positions};
use crate::ir::{Helper, Reciprocal};
use crate::layout::Layout;

const HEADER: &str = "cupric/routines/gather.cuh";
const WITHIN: &Helper = &Helper::new("index_within", HEADER, 2);
pub(super) const CLAMP: &Helper = &Helper::new("clamp_index", HEADER, 2);
pub(super) const WRAP: &Helper = &Helper::new("wrap_index", HEADER, 2);
pub(super) const MIRROR: &Helper = &Helper::new("mirror_index", HEADER, 2);
pub(super) const DIVIDE: &Helper = &Helper::new("divide_index", HEADER, 6);

/// The part of a result's axis that the source occupies: source index 0 lies at `start`.
#[derive(Clone, Copy)]
pub(crate) struct IndexRange {
    pub start: usize,
    pub len: usize,
}

/// Each element's index along one axis.
pub(crate) fn coordinate(shape: &[usize], axis: usize) -> NodeRef {
    positions(Layout::coordinate(shape, axis))
}

impl IndexRange {
    /// An integer type that is wide enough for the sum of an index and the range's end.
    fn working_type(self, index: &NodeRef) -> DType {
        index_type(index.layout.len() + self.start + self.len)
    }

    /// Calls the device function `map` with the index, `start` and `len`.
    fn apply(self, map: &'static Helper, dtype: DType, index: NodeRef) -> Result<NodeRef> {
        let working = self.working_type(&index);
        let size = |size: usize| constant(Value::Integer(size as i128).to_scalar(working)?, &[]);
        helper(map, dtype, smallvec![index, size(self.start)?, size(self.len)?])
    }

    /// Whether each index lies in the range.
    pub fn holds(self, index: NodeRef) -> Result<NodeRef> {
        self.apply(WITHIN, DType::Bool, index)
    }

    /// The source index that is nearest to each index. The range must not be empty.
    pub fn clamp(self, index: NodeRef) -> Result<NodeRef> {
        self.apply(CLAMP, self.working_type(&index), index)
    }

    /// The source index for each index, if the source repeats periodically in both directions. The
    /// range must not be empty, and the indices are below `end`.
    pub fn wrap(self, index: NodeRef, end: usize) -> Result<NodeRef> {
        let dtype = self.working_type(&index);
        if self.start <= self.len && end <= self.start + 2 * self.len {
            return self.apply(WRAP, dtype, index);
        }
        let advance =
            |from, by, step| helper(Helper::ADVANCE, dtype, smallvec![from, by, integer(step)]);
        let ahead = self.start.next_multiple_of(self.len) - self.start;
        let index = advance(index, integer(ahead as i64), 1)?;
        advance(index.clone(), divide_index(index, self.len)?, -(self.len as i64))
    }

    /// Like [`wrap`](Self::wrap), but every second copy of the source is reversed. With
    /// `doubles_edges` it is NumPy's `symmetric` padding, and otherwise `reflect`.
    pub fn mirror(self, index: NodeRef, end: usize, doubles_edges: bool) -> Result<NodeRef> {
        let turn = 2 * (self.len - 1) + usize::from(doubles_edges);
        let period = Self { start: self.start, len: (turn + usize::from(doubles_edges)).max(1) };
        folded_index(period.wrap(index, end)?, turn)
    }
}

/// The lesser of each index and `turn` minus it. No index is above `turn`.
pub(crate) fn folded_index(index: NodeRef, turn: usize) -> Result<NodeRef> {
    helper(MIRROR, index_type(turn), smallvec![index, integer(turn as i64)])
}

/// Divides indices by a number that is not 0, with a multiplication and a shift. The indices may
/// exceed their number of elements by up to `divisor`.
pub(crate) fn divide_index(index: NodeRef, divisor: usize) -> Result<NodeRef> {
    let dtype = index_type(index.layout.len() + divisor);
    let Reciprocal { multiplier, shift } = Reciprocal::new(divisor, dtype.size());
    let multiplier = constant(Scalar::new(multiplier), &[])?;
    helper(DIVIDE, dtype, smallvec![index, multiplier, integer(shift.into())])
}

//! A [`Generator`] in the state of a `Graph`.
//!
//! A replay's arguments are fixed, so the graph keeps the generator's seed and its count of calls in
//! two arrays. Within a step, call number `k` draws from the subsequence `count + k`, which its kernel
//! works out. One more kernel at the end of the step adds the step's calls to the count.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::{Generator, Origin, u64_constant};
use crate::array::state::{GraphState, Holder, Parts, Supply, Visit};
use crate::dtype::DType;
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::Layout;

/// A generator's seed and its count of calls, as arrays of `u64` with no axes.
#[derive(Clone)]
pub(super) struct DevicePosition {
    pub seed: NodeRef,
    calls: NodeRef,
}

impl DevicePosition {
    /// The count after this many more calls.
    pub fn calls_after(&self, more: u64) -> Result<NodeRef> {
        graph::binary_in(DType::UInt64, Op::Add, self.calls.clone(), u64_constant(more)?)
    }

    /// Adds to the count. It does so in place if it can, which keeps a graph's cycle short.
    fn advance(&mut self, more: u64) -> Result<()> {
        let next = self.calls_after(more)?;
        exec::assign(&mut self.calls, &Layout::contiguous(&[]), next)
    }
}

impl PartialEq for DevicePosition {
    fn eq(&self, other: &Self) -> bool {
        (self.seed.id, self.calls.id) == (other.seed.id, other.calls.id)
    }
}

impl Eq for DevicePosition {}

impl fmt::Debug for DevicePosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DevicePosition")
    }
}

// A shared array never changes, so a panic cannot leave one half written.
impl UnwindSafe for DevicePosition {}
impl RefUnwindSafe for DevicePosition {}

impl GraphState for Generator {}
impl Visit for Generator {
    fn take_apart(self, parts: &mut Parts) -> Result<()> {
        parts.outline.are_fast.push(self.is_fast);
        parts.arrays.extend(match self.origin {
            Origin::Seed(seed) => [u64_constant(seed)?, u64_constant(self.calls)?],
            Origin::Step(mut position) => {
                if self.calls != 0 {
                    position.advance(self.calls)?;
                }
                [position.seed, position.calls]
            }
        });
        Ok(())
    }

    fn refill(&mut self, supply: &mut Supply) -> Result<()> {
        let (seed, calls) = (supply.next_array(), supply.next_array());
        let value = |array| exec::download::<u64>(array).map(|values| values[0]);
        (self.origin, self.calls) = match supply.holder {
            Holder::Step => (Origin::Step(DevicePosition { seed, calls }), 0),
            Holder::Caller => (Origin::Seed(value(&seed)?), value(&calls)?),
        };
        Ok(())
    }
}

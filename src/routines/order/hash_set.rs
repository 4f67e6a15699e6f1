//! Finds integers in a hash table, for `isin` on the CPU device, where each step of a binary search waits
//! for the last. `kernels/cupric/routines/order/hash_set.cuh` describes the table.

use smallvec::smallvec;

use crate::device::Grid;
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::ir::Helper;
use crate::primitive::{ArrayType, PlanBuilder, PlannedArray, Primitive};

const HEADER: &str = "cupric/routines/order/hash_set.cuh";
const IS_IN_SET: &Helper = &Helper::new("is_in_set", HEADER, 40);

/// A search of fewer members takes about as long as one mispredicted probe.
const MIN_MEMBERS: usize = 16;
/// The table has at least this many slots for each member, so that most probes end at the first.
const SLOTS_PER_MEMBER: usize = 4;
/// This bounds memory: the table is still several times as fast as a sort and a search.
const MAX_MEMBERS: usize = 1 << 24;

/// Whether to look values up in a table of these members. An expression without arrays may yet be
/// computed on a GPU.
pub(super) fn is_preferred(values: &NodeRef, members: &NodeRef) -> bool {
    let device = graph::Devices::of([&**values, &**members]).check().ok().flatten();
    device.is_some_and(|device| !device.profile().has_cheap_barriers)
        && values.dtype.is_integer()
        && members.dtype.is_integer()
        && (MIN_MEMBERS..=MAX_MEMBERS).contains(&members.layout.len())
}

/// Whether each value is one of the members, of which there is at least one. Both are integers.
pub(super) fn is_in_set(values: NodeRef, members: &NodeRef) -> Result<NodeRef> {
    let table = graph::apply_one(HashSet, smallvec![graph::ravel(members)])?;
    let bits = graph::count(table.layout.len().ilog2() as usize);
    graph::helper(IS_IN_SET, DType::Bool, smallvec![graph::address(table), bits, values])
}

#[derive(Debug, PartialEq)]
struct HashSet;

// SAFETY: the kernel first fills the whole table.
unsafe impl Primitive for HashSet {
    fn name(&self) -> &'static str {
        "hash_set"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let slots = (inputs[0].shape()[0] * SLOTS_PER_MEMBER).next_power_of_two();
        Ok(vec![ArrayType::new(inputs[0].dtype, &[slots + 1])])
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let (members, table) = (&inputs[0], &results[0]);
        let (len, bits) = (members.len(), table.len().ilog2() as usize);
        let kernel = format!("fill_set_serially<{}>", members.dtype.c_name());
        // SAFETY: there is a member, and the table has `2^bits + 1` elements, which are more than they.
        unsafe {
            builder.launch_from_header(
                HEADER,
                &kernel,
                Grid::new(1, 1),
                &[members, table, &len, &bits],
            )
        };
        Ok(())
    }
}

//! The planner decides which kernels an expression becomes, and how each loops over its arrays. It
//! makes no call to a device.
//!
//! 1. `keeping` adds to the roots any values that are worth keeping. `leaves` then splits the graph
//!    into the plan cache's key and the leaves, which are bound later.
//! 2. On a miss, `rewrite`'s passes run, and `fusion` cuts the graph into stages.
//! 3. `tasks` asks each primitive for its launches and library calls.
//! 4. `schedule` gives each generated kernel its loops and its grid.
//!
//! Every choice here that changes only speed is in `heuristics`.

mod aliasing;
mod base;
mod explain;
mod free_length;
mod fusion;
mod guards;
mod heuristics;
mod keeping;
mod key;
mod leaves;
mod schedule;
mod small_map;
mod tasks;

use std::sync::Arc;

use smallvec::SmallVec;

use crate::dtype::DType;
use crate::error::Result;
use crate::graph::NodeRef;
use crate::ir::{Halo, Tape};
use crate::layout::{AxisSet, Layout};
use crate::primitive::Application;
use crate::rewrite::{rewrite, with_stand_ins};

pub(crate) use aliasing::{Border, BorderCopy, Read};
pub(crate) use base::{ALIGNMENT, Base, lowest_position};
pub use explain::{Explanation, PlannedKernel};
pub(crate) use free_length::Resize;
pub(crate) use guards::{Guards, Scalars};
pub(crate) use heuristics::writes as write_heuristics;
pub(crate) use keeping::{Keeping, should_keep};
pub(crate) use key::{PlanKey, is_checking_hits};
pub(crate) use leaves::{Bases, Leaves, kept_part};
pub(crate) use schedule::Schedule;
pub use schedule::forced::{ChosenSchedule, ForcedSchedule, with_schedule};
pub(crate) use tasks::{Action, Task, Tasks};

/// Stages to run in order. A plan holds nothing of the graph that it came from: it knows the
/// [`Leaves`] by their places, so it serves every graph with the same key.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Plan {
    /// The leaves' arrays come first, in order.
    pub slots: SmallVec<[Slot; 6]>,
    pub scalars: Scalars,
    pub stages: Vec<Stage>,
    /// The slot and the layout of each requested value.
    pub results: SmallVec<[(usize, Layout); 1]>,
    /// The [free length](free_length) that the plan was made for, if its graph has one.
    pub free_length: Option<usize>,
    /// For a write, whether its last primitive may write the target itself, since it reads none of
    /// the elements there.
    may_skip_last_copy: bool,
}

/// What a graph is planned for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Each root gets a place in memory. One that is an array already keeps its own. The last `kept`
    /// of them are there only to be kept.
    Evaluate { kept: usize },
    /// The last stage is a kernel that writes the first root, which is not empty.
    /// [`Plan::redirected`] can then send it elsewhere. Other roots are stored.
    Write,
    /// Each element of the one root is computed for what it writes through an address, and none is
    /// kept. The root is not empty.
    Scatter,
}

impl Plan {
    /// Rewrites and plans a graph. The plan is good for any graph with the same key for which the
    /// guards hold.
    pub fn new(goal: Goal, roots: &[NodeRef], leaves: &Leaves) -> Result<(Self, Guards)> {
        let (graph, constants) = match leaves.stand_ins.is_empty() {
            true => rewrite(roots, leaves.has_parts)?,
            false => rewrite(&with_stand_ins(roots, &leaves.stand_ins), leaves.has_parts)?,
        };
        let plan = fusion::fuse(goal, &graph.roots, leaves, &constants);
        Ok((plan, Guards::new(&constants, leaves)))
    }
}

/// A buffer that the plan uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    /// A place in one that exists already. This power of two, up to [`ALIGNMENT`], divides its address.
    Existing { alignment: usize },
    /// One of this many bytes, which is allocated when it is first needed.
    New(usize),
}

impl Slot {
    /// A power of two that divides the address of the slot's base.
    pub fn alignment(self) -> usize {
        match self {
            Self::Existing { alignment } => alignment,
            Self::New(_) => ALIGNMENT,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stage {
    Kernel(KernelStage),
    Primitive(PrimitiveStage),
    Upload(Upload),
}

/// The work of one generated kernel.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct KernelStage {
    pub tape: Tape,
    /// The tape's inputs and then its outputs, all of one shape.
    pub operands: Vec<Operand>,
    /// The place among the plan's scalars of each one that the tape reads.
    pub scalars: SmallVec<[usize; 4]>,
    /// The axes that the tape reduces or scans along.
    pub rows: AxisSet,
    /// Whether the outputs have one element for each row, and so do not move along those axes.
    pub per_row: bool,
    /// Whether the plan reads or writes a slice, whose shape a loop may change in each turn.
    pub is_sliced: bool,
    pub reason: StoreReason,
    pub border: Option<Box<BorderCopy>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operand {
    /// `None` for an iota, which has positions but no memory.
    pub slot: Option<usize>,
    /// With a halo, it has the array's strides and the kernel's shape, which may reach past the array.
    pub layout: Layout,
    /// Where the windows lie, if the operand is read by windows.
    pub halo: Option<Arc<Halo>>,
}

impl Operand {
    pub fn new(slot: Option<usize>, layout: Layout) -> Self {
        Self { slot, layout, halo: None }
    }
}

/// A primitive, with a buffer for each input and result.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PrimitiveStage {
    application: Arc<Application>,
    inputs: Vec<(DType, usize, Layout)>,
    /// Each is new, and in row-major order.
    result_slots: SmallVec<[usize; 2]>,
}

/// Copies some of the leaves' host values to the device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Upload {
    /// Their place among the leaves.
    pub place: usize,
    pub slot: usize,
}

/// Why a value is stored, rather than computed where it is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum StoreReason {
    /// The user or a primitive asked for it.
    #[default]
    Requested,
    /// Each element would be computed about this many times.
    Repeated(usize),
    /// Strides cannot express the reshape that follows it.
    Reshaped,
    /// Its user needs its address.
    ReadWhole,
    KernelFull,
    /// It is a reduction or a scan, and its user does not run along the same rows.
    OtherRows,
    /// It is a function of windows, and its user has other points, or no room for a halo.
    OtherTiles,
}

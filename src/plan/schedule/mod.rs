//! Turns a stage into a kernel and a grid, by deciding how threads traverse the stage's operands.
//!
//! The files here say which schedules are correct for given operands, and build them. `heuristics`
//! picks the fast one, unless a test has forced another.
//!
//! | Stage | Schedule |
//! |---|---|
//! | elementwise | [`vectors`], or [`tiles`] if an input is transposed |
//! | elementwise, on the CPU device | [`chunks`] |
//! | reads windows, or has loads that [`stencils`] turns into some | [`windows`] |
//! | reduces or scans | [`rows`], which [`rows::partition`] may split over several blocks |
//! | reduces or scans, on the CPU device | [`rows::lanes`] |
//! | reduces a function of every pair of rows from two arrays | [`rows::pairs`] |

mod chunks;
mod describe;
pub(super) mod forced;
pub(super) mod operand;
pub(super) mod rows;
mod stencils;
pub(super) mod tiles;
pub(super) mod vectors;
mod windows;

use smallvec::SmallVec;

use super::heuristics::windows::MIN_STENCIL_ELEMENTS;
use super::heuristics::{elementwise as heuristics, general};
use super::{KernelStage, Slot};
use crate::device::{Grid, Profile};
use crate::ir::{Access, FusedKernel, Halo, Tape, Traversal};
use crate::layout::{Layout, LoopNest};
use forced::ForcedSchedule;
use operand::{loop_operands, offset_inputs};
use tiles::Tiling;
use vectors::Vectorization;

pub(super) use describe::describe;

/// The largest count or offset for a kernel with 32-bit indices. It leaves room below 2^31 for the
/// spare threads of the last block.
pub(super) const NARROW_INDEX_LIMIT: usize = (1 << 31) - (1 << 16);

/// A stage's kernel, with the sizes that its launch needs.
pub(crate) struct Schedule {
    pub kernel: FusedKernel,
    /// The loops that the kernel runs, with each operand's strides along them.
    pub nest: LoopNest,
    pub grid: Grid,
    pub split: Option<Split>,
    /// For a kernel that reads windows: each operand's halo, with an axis for each loop.
    halos: Vec<Option<Halo>>,
}

/// How several blocks share each row.
pub(crate) struct Split {
    /// The number of a row's elements that each block takes.
    pub len: usize,
    /// The number of blocks that share a row.
    pub count: usize,
    /// The number of launches before the one that writes the outputs.
    pub passes: usize,
    /// The size of the buffer in which blocks leave their accumulators for later launches.
    pub partial_bytes: usize,
}

/// The part of a schedule that differs from one kind of traversal to another.
struct Launch {
    traversal: Traversal,
    access: SmallVec<[Access; 16]>,
    grid: Grid,
    split: Option<Split>,
}

impl Schedule {
    /// Schedules a stage for a device. The stage's tape moves into the kernel.
    pub fn new(stage: &mut KernelStage, slots: &[Slot], profile: Profile) -> Self {
        let mut tape = std::mem::take(&mut stage.tape);
        let forced = ForcedSchedule::current();
        let is_large =
            || stage.operands.last().is_some_and(|last| last.layout.len() >= MIN_STENCIL_ELEMENTS);
        if forced
            .map_or_else(|| profile.has_cheap_barriers && is_large(), |forced| forced.finds_windows)
        {
            stencils::find_windows(&mut tape, stage);
        }
        let (mut window_tiles, mut halos) = (None, Vec::new());
        let (nest, Launch { traversal, access, grid, split }) = if !stage.rows.is_empty() {
            rows::schedule(&tape, stage, slots, profile, forced)
        } else if stage.operands.iter().any(|operand| operand.halo.is_some()) {
            let windows = windows::schedule(&tape, stage, slots, profile, forced);
            (window_tiles, halos) = (Some(Box::new(windows.tiles)), windows.halos);
            (windows.nest, windows.launch)
        } else {
            Self::elementwise(&tape, stage, slots, profile, forced)
        };
        let reach = nest.len().max(nest.reach()).max(windows::reach(&halos, &nest));
        let needs_wide_index = reach > NARROW_INDEX_LIMIT;
        let kernel = FusedKernel {
            rank: nest.rank() as u8,
            wide_index: needs_wide_index || forced.is_some_and(|forced| forced.wide_index),
            block_size: grid.threads()[0] as u16,
            traversal,
            window_tiles,
            offset_inputs: offset_inputs(&tape, stage, &nest, &access),
            access,
            border_rank: stage.border.as_ref().map(|copy| copy.border.shape.len() as u8),
            avoids_f64: (profile.has_slow_f64() || forced.is_some_and(|forced| forced.avoids_f64))
                && tape.accumulates_f32_widely(),
            tape,
        };
        if forced.is_some() {
            forced::record(&kernel);
        }
        Self { kernel, nest, grid, split, halos }
    }

    /// The halo of an operand that is read by windows.
    pub fn halo(&self, operand: usize) -> &Halo {
        self.halos[operand].as_ref().expect("the operand has a halo")
    }

    /// How many elements each block takes, if the kernel is elementwise and has more than one.
    pub fn elements_per_block(&self) -> Option<usize> {
        match self.kernel.traversal {
            _ if self.nest.len() == 1 => None,
            Traversal::Chunks(chunk) => chunk.len.map(usize::from),
            Traversal::Vectors { width, unroll, .. } => {
                Some(self.grid.threads()[0] * usize::from(width) * usize::from(unroll))
            }
            Traversal::Tiles(_) | Traversal::Windows | Traversal::Rows(_) => None,
        }
    }

    fn elementwise(
        tape: &Tape,
        stage: &KernelStage,
        slots: &[Slot],
        profile: Profile,
        forced: Option<ForcedSchedule>,
    ) -> (LoopNest, Launch) {
        // The loops follow the last output through memory. A scatter has no output, so it runs in
        // row-major order.
        let last = &stage.operands[stage.operands.len() - 1].layout;
        let row_major = tape.effect.map(|_| Layout::contiguous(&last.shape));
        let layouts = stage.operands.iter().map(|operand| &operand.layout);
        let mut nest = LoopNest::new(row_major.as_ref().unwrap_or(last), layouts);
        let is_serial = tape.helpers().any(|helper| helper.is_serial);
        if is_serial || forced.is_none() && !profile.has_cheap_barriers {
            return chunks::schedule(tape, stage, slots, nest, is_serial);
        }
        // One kernel serves every small stage of a tape: it takes all strides as arguments, and a
        // matrix keeps two loops even when it has one row or no gaps.
        let is_general = forced.is_none() && general::is_small(&nest);
        if is_general && nest.rank() == 1 && last.shape.len() > 1 {
            nest = nest.inside_unit_loop();
        }

        let operands = loop_operands(tape, stage, slots, &nest);
        let cost = tape.cost();
        let tiling = match forced {
            // The cache needs some of the shared memory.
            _ if tape.block_cache().is_some() => None,
            Some(forced) => Tiling::forced(&forced, &operands, &nest),
            None => heuristics::choose_tiling(&operands, &nest, cost, stage.is_sliced),
        };
        let mut launch = match (tiling, forced) {
            (Some(tiling), _) => tiling.launch(&operands, &nest),
            (None, Some(forced)) => {
                Vectorization::forced(&forced, &operands, &nest).launch(&operands, &nest)
            }
            (None, None) => heuristics::choose_vectors(tape, &operands, &nest, stage.is_sliced)
                .launch(&operands, &nest),
        };
        drop(operands);
        if is_general {
            launch.access.fill(Access::Strided);
        }
        if let Some(tiling) = tiling {
            tiling.reorder(&mut nest);
        }
        (nest, launch)
    }
}

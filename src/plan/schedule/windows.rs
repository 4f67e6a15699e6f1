//! The schedule of a kernel that reads windows: each block takes a tile of all the loops, and stages it
//! in shared memory with a halo.
//!
//! Take a filter of 5 x 3 on an image of shape (100, 100). Say that a block has 4 x 32 threads, each
//! with a run of 8 outputs down a column. A tile is then 32 x 32, and there are 4 x 4 blocks. Each
//! stages 36 x 34 elements, and only those of the outer 12 blocks meet the boundary. A thread's 8
//! windows cover 12 x 3 elements, so it makes 36 loads in place of 120.

use super::Launch;
use super::forced::ForcedSchedule;
use super::operand::loop_operands;
use crate::device::{Grid, Profile};
use crate::ir::{Access, Halo, HaloAxis, Tape, Traversal, WindowTiles};
use crate::layout::{AxisSet, LoopNest};
use crate::plan::heuristics::windows::{WindowProblem, choose_tiles};
use crate::plan::{KernelStage, Slot};

pub(super) struct WindowSchedule {
    pub nest: LoopNest,
    pub launch: Launch,
    pub tiles: WindowTiles,
    /// Each operand's halo, with an axis for each loop.
    pub halos: Vec<Option<Halo>>,
}

pub(super) fn schedule(
    tape: &Tape,
    stage: &KernelStage,
    slots: &[Slot],
    profile: Profile,
    forced: Option<ForcedSchedule>,
) -> WindowSchedule {
    let shape = &stage.operands[0].layout.shape;
    let halos = || stage.operands.iter().filter_map(|operand| operand.halo.as_deref());
    let is_windowed = |&axis: &usize| {
        halos()
            .map(|halo| halo.axes[axis])
            .any(|own| (own.extent, own.len, own.start) != (shape[axis], 1, 0))
    };
    let windowed: AxisSet = (0..shape.len()).filter(is_windowed).collect();
    let layouts = stage.operands.iter().map(|operand| &operand.layout);
    let (nest, axes) = LoopNest::in_order(shape, windowed, layouts);
    let along_loops = |halo: &Halo| {
        let along = nest.extents.iter().zip(&axes).map(|(&extent, axis)| match *axis {
            Some(axis) => halo.axes[axis],
            None => HaloAxis::plain(extent),
        });
        Halo { axes: along.collect(), ..*halo }
    };
    let halos: Vec<_> =
        stage.operands.iter().map(|operand| operand.halo.as_deref().map(along_loops)).collect();

    let is_serial = forced.is_none() && !profile.has_cheap_barriers;
    let problem = WindowProblem::new(tape, &nest.extents, halos.iter().flatten(), is_serial);
    let mut tiles = choose_tiles(&problem);
    tiles.has_span = halos.iter().flatten().any(|halo| halo.span.is_some());
    if let Some(forced) = forced {
        tiles.is_staged &= !forced.reads_windows_directly;
    }

    let operands = loop_operands(tape, stage, slots, &nest);
    let access =
        operands.iter().zip(&halos).map(|(operand, halo)| match operand.access(1, false) {
            // The windows of one element are not all alike.
            Access::Uniform if halo.is_some() => Access::Strided,
            // A tile is not a range of consecutive elements, so even this one needs strides.
            Access::Flat if operand.inner_stride() == 1 => Access::Row,
            Access::Flat => Access::Strided,
            access => access,
        });
    let access = access.collect();
    drop(operands);

    let blocks: usize = tiles.counts(&nest.extents).iter().product();
    let (runs, outputs): (usize, usize) =
        (tiles.runs.iter().product(), tiles.tile().iter().product());
    let threads = if is_serial { 1 } else { runs };
    let grid = Grid::new(blocks, threads)
        .shared_bytes(tiles.shared_bytes(problem.result_size))
        .with_thread_work(outputs / threads * problem.cost.div_ceil(8));
    let launch = Launch { traversal: Traversal::Windows, access, grid, split: None };
    WindowSchedule { nest, launch, tiles, halos }
}

/// The largest index or offset that reading the halos computes.
pub(super) fn reach(halos: &[Option<Halo>], nest: &LoopNest) -> usize {
    let of_operand = |(operand, halo): (usize, &Option<Halo>)| {
        let axes = &halo.as_ref()?.axes;
        let strides = axes.iter().zip(nest.strides(operand));
        let offset = strides.map(|(axis, stride)| (axis.extent - 1) * stride.unsigned_abs()).sum();
        // Reflecting compares an index with two periods, each of twice the extent.
        let index = |axis: &HaloAxis| {
            (axis.extent + axis.len + axis.start.unsigned_abs()).saturating_mul(4)
        };
        Some(axes.iter().map(index).fold(offset, usize::max))
    };
    halos.iter().enumerate().filter_map(of_operand).max().unwrap_or(0)
}

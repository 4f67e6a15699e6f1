//! Picks the fastest schedule for an elementwise kernel on the CPU device. A row, in this file, is one
//! sweep of the innermost loop.

use crate::ir::{Access, Course, Helper, Opcode, Tape};
use crate::layout::LoopNest;

/// The number of consecutive elements that one block takes.
pub(in crate::plan) const CHUNK_LEN: u16 = 4096;
/// The columns and rows that a block takes once a loop has been moved inwards. Those rows share their
/// cache lines.
pub(in crate::plan) const TILE: (u16, u16) = (512, 16);

/// A shorter row takes longer to start than to compute.
const MIN_FAST_ROW: usize = 16;
/// Each gather may cut a row once more, and a shorter piece takes longer to find than to compute.
const MIN_PIECE_LEN: usize = 4;
/// A moved loop reads and writes with strides, which pays only if it is this long. It is another kernel to
/// compile, which pays from the second number of elements.
const MIN_MOVED_LOOP: usize = 16;
const MIN_ELEMENTS_TO_MOVE_A_LOOP: usize = 1 << 16;
/// From this cost, a kernel gains more by vectorising than its gathers lose by becoming calls.
const MIN_COST_TO_HIDE_GATHERS: u32 = 48;

/// A long loop that should become the innermost one, because those within it are short.
pub(in crate::plan) fn loop_to_move_inwards(nest: &LoopNest) -> Option<usize> {
    let long = nest.extents.iter().rposition(|&extent| extent >= MIN_MOVED_LOOP)?;
    let within = nest.extents[long + 1..].iter().product::<usize>();
    ((2..MIN_FAST_ROW).contains(&within) && nest.len() >= MIN_ELEMENTS_TO_MOVE_A_LOOP)
        .then_some(long)
}

/// Whether a kernel has index arithmetic that is worth doing once for each piece of a row.
pub(in crate::plan) fn prefers_pieces(tape: &Tape, access: &[Access], nest: &LoopNest) -> bool {
    let gains = |course: &Course| matches!(course, Course::Gathered | Course::Test);
    let courses = Course::of_each(tape, access);
    let writes_rows = Course::scattered_ramp(tape, &courses).is_some();
    let steps = tape.instructions.iter();
    let gathers = steps.filter(|step| step.opcode == Opcode::Helper(Helper::GATHER)).count();
    nest.extents[nest.rank() - 1] >= MIN_FAST_ROW.max(gathers * MIN_PIECE_LEN)
        && (writes_rows || courses.iter().any(gains))
}

/// Whether a tape has enough arithmetic to be worth vectorising, though its gathers get no faster.
pub(in crate::plan) fn hides_gathers(tape: &Tape) -> bool {
    tape.cost() >= MIN_COST_TO_HIDE_GATHERS
}

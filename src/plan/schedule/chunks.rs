//! The schedule of an elementwise kernel on the CPU device. Each block is one thread, which runs plain
//! loops that the host's compiler can vectorise.

use smallvec::SmallVec;

use super::Launch;
use super::operand::loop_operands;
use crate::device::Grid;
use crate::dtype::Kind;
use crate::ir::{Chunk, Helper, Instruction, Opcode, Register, Tape, Traversal};
use crate::layout::LoopNest;
use crate::plan::heuristics::chunks as heuristics;
use crate::plan::{KernelStage, Slot};

/// If `is_serial`, one block takes all the elements, in the order of `nest`.
pub(super) fn schedule(
    tape: &Tape,
    stage: &KernelStage,
    slots: &[Slot],
    mut nest: LoopNest,
    is_serial: bool,
) -> (LoopNest, Launch) {
    // A scatter keeps its order.
    let moved = heuristics::loop_to_move_inwards(&nest).filter(|_| tape.effect.is_none());
    if let Some(moved) = moved {
        nest.move_inwards(moved);
    }
    let operands = loop_operands(tape, stage, slots, &nest);
    let access: SmallVec<_> = operands.iter().map(|operand| operand.access(1, false)).collect();
    drop(operands);

    let in_pieces = heuristics::prefers_pieces(tape, &access, &nest);
    let (len, rows) = if moved.is_some() { heuristics::TILE } else { (heuristics::CHUNK_LEN, 1) };
    let width = if rows == 1 { nest.len() } else { nest.extents[nest.rank() - 1] };
    let blocks = match is_serial {
        true => 1,
        false => width.div_ceil(len.into()) * (nest.len() / width).div_ceil(rows.into()),
    };
    let gathers_in_vectors = !in_pieces && only_gathers(tape) && heuristics::hides_gathers(tape);
    let chunk = Chunk { len: (!is_serial).then_some(len), rows, in_pieces, gathers_in_vectors };
    let launch = Launch {
        traversal: Traversal::Chunks(chunk),
        access,
        grid: Grid::new(blocks, 1).with_thread_work(nest.len().div_ceil(blocks).max(len.into())),
        split: None,
    };
    (nest, launch)
}

/// Whether a tape has addresses, but only gathers words through them. No output overlaps an array that
/// is read so.
fn only_gathers(tape: &Tape) -> bool {
    let is_address =
        |&register: &Register| tape.instructions[usize::from(register)].opcode == Opcode::Address;
    let gathers_a_word = |step: &Instruction| {
        step.opcode == Opcode::Helper(Helper::GATHER)
            && matches!(step.dtype.kind(), Kind::Signed | Kind::Unsigned | Kind::Floating)
            && matches!(step.dtype.size(), 4 | 8)
    };
    let mut users = tape.instructions.iter().filter(|step| step.arguments.iter().any(is_address));
    !tape.is_pure() && !tape.reports() && users.all(gathers_a_word)
}

//! The usual schedule of an elementwise kernel: each thread takes a few vectors of consecutive
//! elements. A row, in this file, is one sweep of the innermost loop.
//!
//! Take `a + b` in `f32`, where `a` has shape (4, 1024) and `b` (1024,). The loops are (4, 1024), and
//! the strides are (1024, 1) for `a` and the result, and (0, 1) for `b`. Say that blocks have 256
//! threads, each with 2 vectors of 4 elements. A block then takes 2048 elements, so there are 2
//! blocks, and thread 1 of block 0 takes elements 4..8 and 1028..1032. If the kernel is warp-striped,
//! that thread takes 4..8 and 132..136 instead, which are in the same row.
//!
//! `a` and the result are `Flat`, and `b` is a `Row`. If the rows had 1023 elements, some vectors
//! would cross into the next row. `a` and the result would still be `Flat`, but `b` would be
//! `Strided`, since its part of a vector would no longer be aligned.

use super::Launch;
use super::forced::{ForcedSchedule, power_of_two_within};
use super::operand::{LoopOperand, max_vector_width};
use crate::codegen::WARP_SIZE;
use crate::device::Grid;
use crate::ir::{Access, RowCrossing, Traversal};
use crate::layout::LoopNest;

/// The choices of this schedule. See [`Traversal::Vectors`].
#[derive(Clone, Copy)]
pub(in crate::plan) struct Vectorization {
    /// A whole number of warps.
    pub block_size: usize,
    /// A width that [`allows_width`] accepts.
    pub width: usize,
    pub unroll: usize,
    /// It may be true only if there is more than one loop.
    pub warp_striped: bool,
    /// Whether the kernel serves every length, and inputs of every alignment. It may be true only if
    /// [`allows_any_length`], and without warp striping.
    pub is_general: bool,
}

impl Vectorization {
    /// The correct choices that are nearest to what a test asks for.
    pub(super) fn forced(
        forced: &ForcedSchedule,
        operands: &[LoopOperand],
        nest: &LoopNest,
    ) -> Self {
        let mut width = power_of_two_within(forced.vector_width, 1, max_vector_width(operands));
        while !allows_width(operands, nest, width) {
            width /= 2;
        }
        Self {
            block_size: forced.legal_block_size(),
            width,
            unroll: forced.legal_unroll(),
            warp_striped: forced.warp_striped && nest.rank() > 1,
            is_general: false,
        }
    }

    pub(super) fn launch(self, operands: &[LoopOperand], nest: &LoopNest) -> Launch {
        let Self { block_size, width, unroll, warp_striped, is_general } = self;
        debug_assert!(allows_width(operands, nest, width) && (nest.rank() > 1 || !warp_striped));
        debug_assert!(!is_general || allows_any_length(operands, width) && !warp_striped);
        let row_crossing = match is_general {
            true if nest.rank() == 1 => RowCrossing::Tail,
            true => RowCrossing::Often,
            false => row_crossing(nest, width, warp_striped),
        };
        let access = |operand: &LoopOperand| match is_general {
            true => operand.unaligned_access(width, row_crossing.crosses_rows()),
            false => operand.access(width, row_crossing.crosses_rows()),
        };
        // `run_block_striped` may shift such a kernel's threads by up to a warp.
        let shift = if width == 1 && unroll > 1 && nest.rank() == 1 { WARP_SIZE - 1 } else { 0 };
        Launch {
            traversal: Traversal::Vectors {
                width: width as u8,
                unroll: unroll as u8,
                row_crossing,
                warp_striped,
            },
            access: operands.iter().map(access).collect(),
            grid: Grid::new((nest.len() + shift).div_ceil(block_size * width * unroll), block_size),
            split: None,
        }
    }
}

/// How a kernel must treat the ends of its rows.
pub(in crate::plan) fn row_crossing(
    nest: &LoopNest,
    width: usize,
    warp_striped: bool,
) -> RowCrossing {
    match nest.extents[nest.rank() - 1].is_multiple_of(width) {
        true => RowCrossing::Never,
        false if nest.rank() == 1 => RowCrossing::Tail,
        false if warp_striped => RowCrossing::Seldom,
        false => RowCrossing::Often,
    }
}

/// Whether vectors of `width` elements, a power of two, are correct. Every output must take a vector
/// in one store, since the template does not divide a store that crosses a row.
pub(in crate::plan) fn allows_width(
    operands: &[LoopOperand],
    nest: &LoopNest,
    width: usize,
) -> bool {
    stores_whole_vectors(operands, width, row_crossing(nest, width, false).crosses_rows())
}

/// Whether such vectors would be correct with rows of any length.
pub(in crate::plan) fn allows_any_length(operands: &[LoopOperand], width: usize) -> bool {
    stores_whole_vectors(operands, width, true)
}

fn stores_whole_vectors(operands: &[LoopOperand], width: usize, crosses_rows: bool) -> bool {
    let mut outputs = operands.iter().filter(|operand| operand.is_output && operand.moves_memory());
    let takes_one_store = |output: &LoopOperand| {
        matches!(output.access(width, crosses_rows), Access::Flat | Access::Row)
    };
    width == 1 || width <= max_vector_width(operands) && outputs.all(takes_one_store)
}

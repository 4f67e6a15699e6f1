//! A kernel's schedule, in words for `explain`.

use crate::codegen::join;
use crate::ir::{FusedKernel, RowTraversal, Tape, Traversal};

/// How a kernel traverses its operands, as a phrase such as "in vectors of 4".
pub(in crate::plan) fn describe(kernel: &FusedKernel, is_split: bool) -> String {
    match kernel.traversal {
        Traversal::Vectors { width: 1, .. } | Traversal::Chunks(_) => "element by element".into(),
        Traversal::Vectors { width, .. } => format!("in vectors of {width}"),
        Traversal::Tiles(tile) => format!("in tiles of {} x {}", tile.rows, tile.columns),
        Traversal::Windows => {
            let tiles = kernel.window_tiles.as_ref().expect("windows have tiles");
            let how =
                if tiles.is_staged { "with halos" } else { "whose windows are read directly" };
            format!("in tiles of {} {how}", join(tiles.tile(), " x "))
        }
        Traversal::Rows(RowTraversal { pair_tile: Some(tile), .. }) => {
            format!("in tiles of {} x {} rows, which share their inputs", tile.left, tile.right)
        }
        Traversal::Rows(rows) => {
            let rows = RowTraversal { split: is_split, ..rows };
            let threads = counted(rows.group_size.into(), "thread");
            let times = counted(reads_of_a_row(&kernel.tape, rows), "time");
            let mut text = format!("with {threads} for each row, which is read {times}");
            if rows.split {
                let launches = kernel.tape.passes().len() + 1;
                text += &format!(", in parts that several blocks share, over {launches} launches");
            }
            text
        }
    }
}

fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A row that is not resident is read in each pass, and again to write an output as long as itself.
/// A scan writes during its own pass, unless the row is split.
fn reads_of_a_row(tape: &Tape, rows: RowTraversal) -> usize {
    let reads_to_write = !rows.per_row && (rows.split || !tape.scans());
    if rows.resident { 1 } else { tape.passes().len() + usize::from(reads_to_write) }
}

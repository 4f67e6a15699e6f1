//! The primitive that concatenates stored pieces, with the kernel of
//! `kernels/cupric/routines/concatenate.cuh` or with a copy for each.

use super::heuristics::prefers_one_launch;
use crate::device::Grid;
use crate::error::Result;
use crate::ir::MAX_VECTOR_BYTES;
use crate::layout::Layout;
use crate::primitive::{ArrayTable, ArrayType, PlanBuilder, PlannedArray, Primitive};

const HEADER: &str = "cupric/routines/concatenate.cuh";

const THREADS: usize = 256;
/// The words that each thread copies along a row, or down a column, where they share a search.
const ITEMS: usize = 8;
const ITEMS_DOWN: usize = 16;
/// The lengths of the kernel's table. The longer nearly fills a launch's arguments.
const TABLE_LENS: [usize; 2] = [16, 160];

/// Copies each input to its place in the result. The inputs' shapes agree but along the axis, and none
/// is empty.
#[derive(Debug, PartialEq)]
pub(super) struct Concatenate {
    pub axis: usize,
}

// SAFETY: the inputs' places cover the result.
unsafe impl Primitive for Concatenate {
    fn name(&self) -> &'static str {
        "concatenate"
    }

    fn results(&self, pieces: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let mut joined = pieces[0].clone();
        joined.shape[self.axis] = pieces.iter().map(|piece| piece.shape[self.axis]).sum();
        Ok(vec![joined])
    }

    fn can_read(&self, _: usize, _: &PlannedArray) -> bool {
        true
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        pieces: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let (joined, mut start) = (&results[0], 0);
        let mut places = pieces.iter().map(|piece| {
            let len = piece.shape()[self.axis];
            start += len;
            joined.with_layout(joined.layout.narrowed(self.axis, start - len, len))
        });
        let rows = joined.shape()[..self.axis].iter().product();
        for group in pieces.chunks(TABLE_LENS[1]) {
            let places: Vec<_> = places.by_ref().take(group.len()).collect();
            // A size that overflows is refused when the result is allocated.
            let elements: usize = group.iter().map(PlannedArray::len).sum();
            let fits = joined.len().checked_mul(joined.dtype.size()).is_some();
            let profile = builder.device().profile();
            let pays = fits
                && prefers_one_launch(group.len(), rows, elements * joined.dtype.size(), profile);
            let matrix = |piece| if pays { Matrix::of(piece, self.axis) } else { None };
            match group.iter().map(matrix).collect::<Option<Vec<_>>>() {
                Some(matrices) => {
                    let pitch = joined.len() / rows * joined.dtype.size();
                    copy_together(builder, &matrices, &places[0], rows, pitch);
                }
                None => {
                    group.iter().zip(&places).try_for_each(|(from, to)| builder.copy(from, to))?
                }
            }
        }
        Ok(())
    }
}

/// A piece as rows of consecutive bytes, which are evenly spaced.
struct Matrix<'a> {
    array: &'a PlannedArray,
    width: usize,
    pitch: isize,
}

impl<'a> Matrix<'a> {
    /// Each row holds the axes from `axis` on, if the piece's strides allow that.
    fn of(array: &'a PlannedArray, axis: usize) -> Option<Self> {
        let (outer, inner) = array.shape().split_at(axis);
        let shape = [outer, inner].map(|extents| extents.iter().product::<usize>());
        let strides = array.layout.through(&Layout::contiguous(&shape))?.strides;
        let size = array.dtype.size();
        let pitch = if shape[0] == 1 { 0 } else { strides[0] * size as isize };
        (shape[1] == 1 || strides[1] == 1).then_some(Self { array, width: shape[1] * size, pitch })
    }
}

/// Copies pieces side by side into rows that are `pitch` bytes apart, starting at `first_place`.
fn copy_together(
    builder: &mut PlanBuilder,
    pieces: &[Matrix],
    first_place: &PlannedArray,
    rows: usize,
    pitch: usize,
) {
    let of_pieces =
        pieces.iter().map(|piece| piece.width | piece.pitch as usize | piece.array.alignment());
    let of_result = first_place.alignment() | if rows == 1 { 0 } else { pitch };
    let word =
        1 << of_pieces.fold(MAX_VECTOR_BYTES | of_result, |all, one| all | one).trailing_zeros();

    let mut width = 0;
    let entry = |piece: &Matrix<'_>| {
        width += piece.width / word;
        [width, (piece.pitch / word as isize) as usize]
    };
    let entries: Vec<_> =
        pieces.iter().map(|piece| piece.array).zip(pieces.iter().map(entry)).collect();
    let len = TABLE_LENS[usize::from(pieces.len() > TABLE_LENS[0])];
    let goes_down = rows >= ITEMS;
    let (items, blocks) = match goes_down {
        true => (ITEMS_DOWN, (rows.div_ceil(ITEMS_DOWN) * width).div_ceil(THREADS)),
        false => (ITEMS, rows * width.div_ceil(THREADS * ITEMS)),
    };
    let kernel = format!("copy_pieces<{word}, {len}, {THREADS}, {items}, {goes_down}>");
    let (table, count) = (ArrayTable { entries: &entries, len }, pieces.len() as i32);
    // SAFETY: each piece has `rows` rows of its width, the result has room for all the widths in each
    // row, and a word divides every address and distance.
    unsafe {
        builder.launch_from_header(
            HEADER,
            &kernel,
            Grid::new(blocks, THREADS),
            &[&table, &count, first_place, &rows, &(pitch / word)],
        );
    }
}

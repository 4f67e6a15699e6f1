//! The product with a dense operand along the merge path, which `kernels/sparse/product.cuh` describes.

use cupric::ext::{self, ArrayType, CallSite, PlanBuilder, PlannedArray, Primitive};
use cupric::{self as cp, Array, Expr, FloatOrComplex, Grid, Result};

use crate::sparse::compressed::Compressed;
use crate::sparse::indices::{Indices, typed};
use crate::sparse::kernels::kernel;

const SOURCE: &str = include_str!("../../../kernels/sparse/product.cuh");
/// The items of the path that one block takes.
const TILE: usize = 1024;
const THREADS: usize = 256;
/// A slot has at most a warp.
const MAX_SLOT_WIDTH: usize = 32;
/// Up to this length, a thread for each row is about as fast as tiles, and its kernel fuses with what follows.
const MAX_UNTILED_ROW: usize = 12;

/// For each tile, and for the end of the path, how many rows end before it. It is `None` if tiles would not help.
pub(in crate::sparse) fn first_rows(
    arrays: &Indices,
    longest_row: usize,
) -> Result<Option<Array<i64>>> {
    let (height, nnz, device) =
        typed!(arrays, [indptr, indices] => (indptr.len() - 1, indices.len(), indptr.device()));
    if longest_row <= MAX_UNTILED_ROW || !ext::prefers_cooperation(device) {
        return Ok(None);
    }
    kernel! {
        // SAFETY: the search stays within the pointers. The ends of the rows are not stored, which saves memory.
        static ROWS_BEFORE = unsafe("rows_before", "raw I indptr, int64 item", "int64 rows",
            "for (long long most = indptr.size() - 1; rows < most;) {
               const long long middle = (rows + most) / 2;
               if (indptr[middle + 1] + middle < item) rows = middle + 1;
               else most = middle;
             }")
    }
    let starts = cp::iota((height + nnz).div_ceil(TILE) + 1) * TILE as i64;
    typed!(arrays, [indptr, _] => ROWS_BEFORE.call::<i64>((indptr, starts))).eval().map(Some)
}

/// `x` has a row for each column of `a`.
pub(super) fn product<V: FloatOrComplex, T: FloatOrComplex>(
    call: CallSite<'static>,
    a: &Compressed<V>,
    first_rows: &Array<i64>,
    x: Expr<T>,
) -> Result<Expr<T>> {
    typed!(&a.pattern.arrays, [indptr, indices] => call.apply(Tiles { is_ones: false }, (indptr, indices, &a.values, first_rows, x)))
}

/// The product with a vector of ones. The values take that vector's place, and are not read there.
pub(super) fn row_sums<T: FloatOrComplex>(
    call: CallSite<'static>,
    a: &Compressed<T>,
    first_rows: &Array<i64>,
) -> Result<Expr<T>> {
    typed!(&a.pattern.arrays, [indptr, indices] => call.apply(Tiles { is_ones: true }, (indptr, indices, &a.values, first_rows, &a.values)))
}

/// Takes `indptr`, `indices`, the values, `first_rows` and the operand.
#[derive(Debug, PartialEq)]
struct Tiles {
    is_ones: bool,
}

// SAFETY: each row ends in one tile, whose block writes it, and each block writes its row of carries.
unsafe impl Primitive for Tiles {
    fn name(&self) -> &'static str {
        "sparse matmul"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let shape = [&[inputs[0].shape()[0] - 1], &inputs[4].shape()[1..]].concat();
        Ok(vec![ArrayType::new(inputs[4].dtype(), &shape)])
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let ([indptr, indices, values, first_rows, x], [y]) = (inputs, results) else {
            unreachable!("they are counted")
        };
        let (path_len, tiles) = (y.shape()[0] + indices.shape()[0], first_rows.shape()[0] - 1);
        let width = x.shape().get(1).copied().unwrap_or(1);
        let slot_width = width.next_power_of_two().min(MAX_SLOT_WIDTH);
        let groups = width.div_ceil(slot_width);
        let is_ones = self.is_ones;
        let carries = builder.temporary(y.dtype(), &[tiles, width])?;
        let [index, value, result] =
            [indices, values, y].map(|array| array.c_type().expect("it holds numbers"));
        // SAFETY: the pattern's indices are within the operand, and `first_rows` was made for this pattern.
        unsafe {
            if width == 1 {
                builder.launch(
                    SOURCE,
                    &format!(
                        "multiply_vector<{TILE}, {THREADS}, {is_ones}, {index}, {value}, {result}>"
                    ),
                    Grid::new(tiles, THREADS),
                    &[indptr, indices, values, first_rows, x, y, &carries, &path_len],
                )?;
            } else {
                builder.launch(
                    SOURCE,
                    &format!("multiply_matrix<{TILE}, {THREADS}, {slot_width}, {index}, {value}, {result}>"),
                    Grid::new(tiles * groups, THREADS),
                    &[indptr, indices, values, first_rows, x, y, &carries, &path_len, &width],
                )?;
            }
            builder.launch(
                SOURCE,
                &format!("add_carries<{TILE}, {THREADS}, {slot_width}, {index}, {result}>"),
                Grid::new(tiles.div_ceil(THREADS / slot_width) * groups, THREADS),
                &[indptr, first_rows, &carries, y, &tiles, &width],
            )
        }
    }
}

//! Matrices that are put together from others.

use cupric::ext::CallSite;
use cupric::{FloatOrComplex, NewAxis, Result, s};

use super::{Csr, Format, Matrix, check_shape};
use crate::scipy_style::fail;
use crate::sparse::compressed::Compressed;
use crate::sparse::rowwise;
use crate::sparse::triplets::Triplets;

/// The Kronecker product, whose blocks are `b` times each element of `a`. It waits for the device.
///
/// ```
/// use cupric::sparse;
///
/// // The five-point Laplacian of a grid of 3 x 3.
/// let (line, identity) = (sparse::diags([-1.0, 2.0, -1.0], [-1, 0, 1], [3, 3])?, sparse::eye(3)?);
/// let grid = (sparse::kron(&line, &identity)? + sparse::kron(&identity, &line)?)?;
/// assert_eq!((grid.shape(), grid.nnz()), ([9, 9], 33));
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// If the product is too large.
#[track_caller]
pub fn kron<T: FloatOrComplex>(
    a: &Matrix<T, impl Format>,
    b: &Matrix<T, impl Format>,
) -> Result<Csr<T>> {
    a.run("kron", || {
        let shape =
            check_shape([0, 1].map(|axis| a.shape()[axis].saturating_mul(b.shape()[axis])))?;
        let (left, right) = (a.along(0)?, b.along(0)?);
        let longest_row = left.pattern.longest_row.saturating_mul(right.pattern.longest_row);
        if rowwise::suits(a.device(), longest_row) && shape[0] != 0 {
            return Csr::from_compressed(rowwise::kron(shape, &left, &right)?, 0);
        }
        let (a, b) = (left.to_triplets()?, right.to_triplets()?);
        let arrays = [0, 1].map(|axis| {
            let corners = a.arrays.get(axis).slice(s![.., NewAxis]) * b.shape[axis] as i64;
            (corners + b.arrays.get(axis)).ravel()
        });
        let values = (a.values.slice(s![.., NewAxis]) * &b.values).ravel();
        Csr::from_compressed(Triplets::new(shape, arrays, values)?.compress()?, 0)
    })
}

/// A matrix from rows of blocks, in which `None` is a block of zeros. It waits for the device.
///
/// ```
/// use cupric::sparse;
///
/// let (a, b) = (sparse::eye::<f64>(2)?, sparse::diags([3.0], [1], [1, 2])?);
/// let saddle = sparse::block_array([[Some(&a), Some(&b.t().to_csr()?)], [Some(&b), None]])?;
/// assert_eq!(saddle.to_dense().to_vec()?, [1.0, 0.0, 0.0, 0.0, 1.0, 3.0, 0.0, 3.0, 0.0]);
/// assert_eq!(sparse::vstack([&a, &b])?.shape(), [3, 2]);
/// assert_eq!(sparse::hstack([&b, &b])?.shape(), [1, 4]);
/// assert_eq!(sparse::block_diag([&a, &b])?.shape(), [3, 4]);
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// A `Shape` error if there is no block, the rows have different numbers of them, or two do not line up.
#[track_caller]
pub fn block_array<'a, T: FloatOrComplex, F: Format>(
    blocks: impl IntoIterator<Item: IntoIterator<Item = Option<&'a Matrix<T, F>>>>,
) -> Result<Csr<T>> {
    CallSite::here("block_array").run(|| {
        let rows = Vec::from_iter(blocks.into_iter().map(Vec::from_iter));
        if let Some(k) = rows.iter().position(|row| row.len() != rows[0].len()) {
            fail!(Shape, "row {k} has {} blocks, and row 0 has {}", rows[k].len(), rows[0].len());
        }
        let placed = rows.iter().enumerate().flat_map(|(i, row)| {
            row.iter().enumerate().filter_map(move |(j, block)| Some(([i, j], (*block)?)))
        });
        join(placed.collect())
    })
}

macro_rules! stacks {
    ($($(#[$doc:meta])* $name:ident |$k:ident| $place:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// It waits for the device. See [`block_array`] for an example.
        ///
        /// # Errors
        /// Those of that function.
        #[track_caller]
        pub fn $name<'a, T: FloatOrComplex, F: Format>(
            blocks: impl IntoIterator<Item = &'a Matrix<T, F>>,
        ) -> Result<Csr<T>> {
            let placed = blocks.into_iter().enumerate().map(|($k, block)| ($place, block));
            CallSite::here(stringify!($name)).run(|| join(placed.collect()))
        }
    )*};
}

stacks! {
    /// Matrices of one width, each below the one before.
    vstack |k| [k, 0];
    /// Matrices of one height, side by side.
    hstack |k| [0, k];
    /// Matrices along the diagonal, with zeros elsewhere.
    block_diag |k| [k, k];
}

/// Joins blocks, each of which has its row and column in a grid.
fn join<T: FloatOrComplex, F: Format>(blocks: Vec<([usize; 2], &Matrix<T, F>)>) -> Result<Csr<T>> {
    let Some((_, first)) = blocks.first() else { fail!(Shape, "there are no matrices to join") };
    let [tops, lefts] = [0, 1].map(|axis| {
        let mut sides =
            vec![None; blocks.iter().fold(0, |len, (place, _)| len.max(place[axis] + 1))];
        for (place, block) in &blocks {
            let (own, name) = (block.shape()[axis], ["rows", "columns"][axis]);
            let side = *sides[place[axis]].get_or_insert(own);
            if side != own {
                fail!(
                    Shape,
                    "the block at {place:?} has {own} {name}, and one in line with it has {side}"
                );
            }
        }
        let mut edges = vec![0usize];
        sides
            .iter()
            .for_each(|side| edges.push(edges[edges.len() - 1].saturating_add(side.unwrap_or(0))));
        Ok(edges)
    });
    let (tops, lefts) = (tops?, lefts?);
    let shape = check_shape([tops[tops.len() - 1], lefts[lefts.len() - 1]])?;
    first.device().scope(|| {
        // With one block in each row, nothing needs sorting.
        if blocks.is_sorted_by(|(above, _), (below, _)| above[0] < below[0]) {
            let parts = blocks.iter().map(|([_, j], block)| Ok((lefts[*j], block.along(0)?)));
            return Csr::from_compressed(
                Compressed::stack(shape, &parts.collect::<Result<Vec<_>>>()?)?,
                0,
            );
        }
        // Compressing many narrow blocks by rows would take far more memory than they hold.
        if F::IS_COMPRESSED
            && F::MAJOR == 0
            && blocks.iter().all(|(_, block)| block.own().suits_rowwise())
        {
            let parts =
                blocks.iter().map(|([i, j], block)| ([tops[*i], lefts[*j]], block.own().clone()));
            return Csr::from_compressed(rowwise::blocks(shape, &Vec::from_iter(parts))?, 0);
        }
        let parts =
            blocks.iter().map(|([i, j], block)| Ok(([tops[*i], lefts[*j]], block.triplets()?)));
        let parts: Vec<_> = parts.collect::<Result<_>>()?;
        Csr::from_compressed(Triplets::assemble(shape, &parts)?.compress()?, 0)
    })
}

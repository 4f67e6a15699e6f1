//! Matrices that are made from a description: diagonals, and random ones.

use cupric::ext::CallSite;
use cupric::random::Generator;
use cupric::{self as cp, Array, Complex, Device, FloatOrComplex, IntoExpr, Result, s};

use super::{Csr, check_shape};
use crate::scipy_style::{fail, is_complex, tuple};
use crate::sparse::compressed::Compressed;
use crate::sparse::rowwise;
use crate::sparse::triplets::Triplets;

/// The identity matrix with `side` rows. It waits for the device.
///
/// See [`kron`](super::kron) for an example.
///
/// # Errors
/// If the device has no room.
#[track_caller]
pub fn eye<T: FloatOrComplex>(side: usize) -> Result<Csr<T>> {
    CallSite::here("eye").run(|| {
        let shape = check_shape([side; 2])?;
        Csr::from_compressed(
            Compressed::new(shape, [cp::iota(side + 1), cp::iota(side)], cp::ones([side]))?,
            0,
        )
    })
}

/// A matrix from its diagonals, as SciPy's `diags_array`. An offset above 0 is above the main diagonal. A
/// diagonal is one number, or a vector of which any surplus is left out. Zeros are not stored. It waits for
/// the device.
///
/// ```
/// use cupric::{self as cp, sparse};
///
/// let second_difference = sparse::diags([1.0, -2.0, 1.0], [0, 1, 2], [2, 4])?;
/// assert_eq!(second_difference.to_dense().to_vec()?, [1.0, -2.0, 1.0, 0.0, 0.0, 1.0, -2.0, 1.0]);
/// let weights = sparse::diags([cp::asarray(&[3.0, 4.0])?], [0], [2, 2])?;
/// assert_eq!(weights.data().to_vec()?, [3.0, 4.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// If there is not one offset for each diagonal, an offset repeats or is outside the matrix, or a diagonal is
/// too short.
#[track_caller]
pub fn diags<T: FloatOrComplex>(
    diagonals: impl IntoIterator<Item: IntoExpr<Element = T>>,
    offsets: impl AsRef<[isize]>,
    shape: [usize; 2],
) -> Result<Csr<T>> {
    CallSite::here("diags").run(|| {
        let (diagonals, offsets) = (Vec::from_iter(diagonals), offsets.as_ref());
        check_shape(shape)?;
        if diagonals.len() != offsets.len() {
            fail!(Shape, "there are {} diagonals and {} offsets", diagonals.len(), offsets.len());
        }
        let mut parts = Vec::new();
        for (k, (diagonal, &offset)) in diagonals.into_iter().zip(offsets).enumerate() {
            if offsets[..k].contains(&offset) {
                fail!(Value, "the offset {offset} is given twice");
            }
            let Some((_, len)) = diagonal_of(shape, offset) else {
                fail!(Index, "the offset {offset} is out of range for shape {}", tuple(&shape));
            };
            let diagonal = diagonal.into_expr();
            let values = match diagonal.shape()? {
                [] | [1] => diagonal.broadcast_to([len]),
                [own] if *own >= len => diagonal.slice(s![..len]),
                other => fail!(
                    Shape,
                    "diagonal {offset} has {len} elements, and is given shape {}",
                    tuple(other)
                ),
            };
            parts.push((offset as i64, values.eval()?));
        }
        let device =
            parts.first().map_or_else(Device::current, |(_, values)| Ok(values.device()))?;
        Csr::from_compressed(device.scope(|| from_diagonals(shape, parts))?, 0)
    })
}

/// Each diagonal has its offset, and its full length.
fn from_diagonals<T: FloatOrComplex>(
    shape: [usize; 2],
    diagonals: Vec<(i64, Array<T>)>,
) -> Result<Compressed<T>> {
    if rowwise::suits(Device::current()?, diagonals.len()) && !diagonals.is_empty() {
        return rowwise::diagonals(shape, diagonals);
    }
    let parts = diagonals.into_iter().map(|(offset, values)| {
        let (corner, len) = ([-offset, offset].map(|start| start.max(0) as usize), values.len());
        Ok((corner, Triplets::new([len; 2], [cp::iota(len), cp::iota(len)], values.into_expr())?))
    });
    Triplets::assemble(shape, &parts.collect::<Result<Vec<_>>>()?)?.compress()?.without_zeros()
}

/// A diagonal's first element and its length, unless it starts past the matrix's edge.
pub(super) fn diagonal_of(shape: [usize; 2], offset: isize) -> Option<([usize; 2], usize)> {
    let corner = [offset.min(0), offset.max(0)].map(isize::unsigned_abs);
    Some((corner, shape[0].checked_sub(corner[0])?.min(shape[1].checked_sub(corner[1])?)))
}

/// A matrix with entries at a share `density` of its elements, chosen at random, as SciPy's `random_array`.
/// Their values, and each part of a complex one, are uniform on `[0, 1)`. It waits for the device.
///
/// ```
/// use cupric::{random::Generator, sparse};
///
/// let a = sparse::random::<f32>([100, 50], 0.01, &mut Generator::new(7))?;
/// assert_eq!(a.nnz(), 50);
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// If the density is not between 0 and 1, or the matrix would have 2^63 elements or more.
#[track_caller]
pub fn random<T: FloatOrComplex>(
    shape: [usize; 2],
    density: f64,
    generator: &mut Generator,
) -> Result<Csr<T>> {
    CallSite::here("random").run(|| {
        if !(0.0..=1.0).contains(&density) {
            fail!(Value, "the density is {density}, and must be between 0 and 1");
        }
        let [height, width] = check_shape(shape)?.map(|side| side as i64);
        let Some(size) = height.checked_mul(width) else {
            fail!(Shape, "shape {} has 2^63 elements or more", tuple(&shape));
        };
        let nnz = (density * size as f64).round_ties_even() as usize;
        let found = distinct_below(size, nnz, generator)?;
        let mut values = generator.random::<T::Real>([nnz]).cast::<T>();
        if is_complex(T::DTYPE) {
            let i = cp::full([], Complex::<f64>::I).cast::<T>();
            values = values + generator.random::<T::Real>([nnz]) * i;
        }
        let arrays = [found.floor_divide(width.max(1)), found.remainder(width.max(1))];
        Csr::from_compressed(Triplets::new(shape, arrays, values)?.compress_sorted()?, 0)
    })
}

/// A sorted sample of `count` integers below `size`, without replacement.
fn distinct_below(size: i64, count: usize, generator: &mut Generator) -> Result<Array<i64>> {
    // Draws would repeat too often.
    if count > size as usize / 16 {
        return generator.permutation(size as usize).slice(s![..count]).sort(0).eval();
    }
    if count == 0 {
        return cp::iota(0).eval();
    }
    // It keeps the first `count` that differ. About 1 draw in 32 repeats at most, so one round nearly always has enough.
    loop {
        let (found, firsts) =
            generator.integers(0, size, [count + count / 8 + 64]).unique_index()?;
        if found.len() >= count {
            return found.extract(firsts.le(firsts.sort(0).slice(s![count - 1])));
        }
    }
}

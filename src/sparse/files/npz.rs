//! SciPy's sparse `.npz` files, which name their format and hold its arrays.

use std::path::Path;

use cupric::traits::Savable;
use cupric::{self as cp, Array, Bytes, DType, Expr, FloatOrComplex, Npz, Result, ext, s};

use super::check_type;
use crate::scipy_style::{fail, is_complex, is_whole, tuple};
use crate::sparse::indices::typed;
use crate::sparse::{Coo, Csc, Csr, Format, Matrix};

pub(super) fn write<T: FloatOrComplex, F: Format>(path: &Path, a: &Matrix<T, F>) -> Result<()> {
    let (names, arrays) = match F::IS_COMPRESSED {
        true => (["indptr", "indices"], a.along(F::MAJOR)?.pattern.arrays.clone()),
        false => (["row", "col"], a.triplets()?.arrays),
    };
    let [first, second] =
        typed!(&arrays, pair => pair.each_ref().map(|array| array as &dyn Savable));
    let format = Array::from_slice(&[Bytes::<3>::try_from(F::NAME.as_bytes())?], [])?;
    let (shape, is_array) = (cp::asarray(&a.shape().map(|side| side as i64))?, cp::full([], true));
    let members: [(&str, &dyn Savable); 6] = [
        (names[0], first),
        (names[1], second),
        ("format", &format),
        ("shape", &shape),
        ("data", a.data()),
        ("_is_array", &is_array),
    ];
    cp::savez_compressed(path, &members)
}

pub(super) fn read<T: FloatOrComplex>(path: &Path) -> Result<Csr<T>> {
    let archive = Npz::open(path)?;
    let in_file = |error| ext::error_about(path.display(), error);
    let has = |name: &str| archive.names().iter().any(|own| own == name);
    if !has("format") {
        let message = format!(
            "it holds no sparse matrix, only the arrays {:?}; use `cupric::Npz`",
            archive.names()
        );
        return Err(in_file(ext::error(cp::ErrorKind::Format, message)));
    }
    let format = archive.load_any("format")?;
    let format = match format.dtype() {
        Some(DType::Bytes(_)) => {
            format.to_array::<Bytes<8>>()?.item()?.as_bytes().escape_ascii().to_string()
        }
        _ => format.to_array::<cp::Str<8>>()?.item()?.to_string(),
    };
    let integers = |name: &str| {
        let member = archive.load_any(name)?;
        if !member.dtype().is_some_and(is_whole) {
            return Err(in_file(ext::error(
                cp::ErrorKind::Format,
                format!("`{name}` is {member:?}, not integers"),
            )));
        }
        member.cast::<i64>()
    };
    let data = archive.load_any("data")?;
    check_type(data.dtype().is_some_and(is_complex), T::DTYPE).map_err(in_file)?;
    let indices = match &*format {
        "coo" if has("coords") => Vec::from([integers("coords")?]),
        "coo" => vec![integers("row")?, integers("col")?],
        "dia" => vec![integers("offsets")?],
        _ => vec![integers("indptr")?, integers("indices")?],
    };
    let (sides, data) = (integers("shape")?.to_vec()?, data.cast::<T>()?);
    assemble(&format, &sides, &indices, &data).map_err(in_file)
}

fn assemble<T: FloatOrComplex>(
    format: &str,
    sides: &[i64],
    indices: &[Array<i64>],
    data: &Array<T>,
) -> Result<Csr<T>> {
    let &[height @ (0..), width @ (0..)] = sides else {
        fail!(Format, "its shape is {sides:?}, which is not a matrix's")
    };
    let shape = [height as usize, width as usize];
    match (format, indices) {
        ("csr", [indptr, indices]) => Csr::from_parts(indptr, indices, data, shape),
        ("csc", [indptr, indices]) => Csc::from_parts(indptr, indices, data, shape)?.to_csr(),
        ("coo", [rows, columns]) => Coo::new(rows, columns, data, shape)?.to_csr(),
        ("coo", [both]) => Coo::new(both.slice(s![0]), both.slice(s![1]), data, shape)?.to_csr(),
        ("dia", [offsets]) => from_diagonals(offsets, data, shape),
        ("bsr", [indptr, indices]) => from_blocks(indptr, indices, data, shape),
        _ => fail!(Format, "its format is {format:?}, which is not csr, csc, coo, dia or bsr"),
    }
}

/// Element (k, j) of `data` lies in column j, on diagonal `offsets[k]`, unless that is outside the matrix.
fn from_diagonals<T: FloatOrComplex>(
    offsets: &Array<i64>,
    data: &Array<T>,
    shape: [usize; 2],
) -> Result<Csr<T>> {
    let (&[count, len], true) =
        (data.shape(), offsets.len() == data.shape().first().copied().unwrap_or(0))
    else {
        fail!(
            Format,
            "it has {} offsets, and data of shape {}",
            offsets.len(),
            tuple(data.shape())
        );
    };
    let columns = cp::iota(len).broadcast_to([count, len]);
    let rows = &columns - offsets.reshape([count, 1]);
    let is_inside =
        rows.clone().ge(0) & rows.clone().lt(shape[0] as i64) & columns.clone().lt(shape[1] as i64);
    let kept = (is_inside & data.cast::<bool>()).flatnonzero()?;
    Coo::new(rows.take(&kept, ..), columns.take(&kept, ..), data.take(&kept, ..), shape)?.to_csr()
}

/// The pointers and indices are those of a CSR matrix of dense blocks, which `data` stacks.
fn from_blocks<T: FloatOrComplex>(
    indptr: &Array<i64>,
    indices: &Array<i64>,
    data: &Array<T>,
    shape: [usize; 2],
) -> Result<Csr<T>> {
    let block = match *data.shape() {
        [count, height @ (1..), width @ (1..)] if count == indices.len() => [height, width],
        _ => fail!(
            Format,
            "it has {} blocks, and data of shape {}",
            indices.len(),
            tuple(data.shape())
        ),
    };
    if (0..2).any(|axis| !shape[axis].is_multiple_of(block[axis])) {
        fail!(Format, "blocks of shape {} do not tile shape {}", tuple(&block), tuple(&shape));
    }
    // This checks the pointers and the indices.
    Csr::from_parts(indptr, indices, 1.0f32, [shape[0] / block[0], shape[1] / block[1]])?;
    let spread = |corners: Expr<i64>, axis: usize, within: [usize; 2]| {
        (corners.reshape([indices.len(), 1, 1]) * block[axis] as i64 + cp::iota(within))
            .broadcast_to(data.shape())
            .ravel()
    };
    let rows =
        spread(indptr.slice(s![1..]).searchsorted_right(cp::iota(indices.len())), 0, [block[0], 1]);
    Coo::new(rows, spread(indices.cast(), 1, [1, block[1]]), data.ravel(), shape)?.to_csr()
}

//! Loads and saves matrices.

mod matrix_market;
mod npz;

use std::fs;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use cupric::ext::{self, CallSite};
use cupric::{DType, FloatOrComplex, Result};

use super::{Csr, Format, Matrix};
use crate::scipy_style::{fail, is_complex};

const ZIP_MAGIC: &[u8] = b"PK";
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// Reads a matrix from one of SciPy's sparse `.npz` files, or from a Matrix Market file, which may be gzipped. The
/// contents tell which it is, not the name. The values are converted to `T`. It waits for the device.
///
/// [The manual](cupric::manual::sparse#files) lists what each format may hold.
///
/// ```
/// use cupric::sparse;
///
/// # let folder = tempfile::tempdir().unwrap();
/// let (npz, mtx) = (folder.path().join("a.npz"), folder.path().join("a.mtx"));
/// let a = sparse::diags([0.1, 2.0], [0, 1], [2, 2])?;
/// sparse::save_npz(&npz, &a)?;
/// sparse::save_matrix_market(&mtx, &a)?;
/// assert_eq!(sparse::load::<f64>(&npz)?.data().to_vec()?, [0.1, 2.0, 0.1]);
/// assert_eq!(sparse::load::<f32>(&mtx)?.data().to_vec()?, [0.1, 2.0, 0.1]);
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// An `Io` error if the file cannot be read. A `Format` error if it is damaged or is neither of those, which for
/// Matrix Market names the line. A `Type` error if it is complex and `T` is not.
#[doc(alias = "load_npz", alias = "mmread")]
#[track_caller]
pub fn load<T: FloatOrComplex>(path: impl AsRef<Path>) -> Result<Csr<T>> {
    let path = path.as_ref();
    CallSite::here("load").run(|| {
        let in_file = |error| ext::error_about(path.display(), error);
        match contents(path).map_err(in_file)? {
            Some(text) => matrix_market::read(text).map_err(in_file),
            None => npz::read(path),
        }
    })
}

/// The file's bytes, unpacked if they were gzipped, or `None` for an archive.
fn contents(path: &Path) -> Result<Option<Vec<u8>>> {
    let (mut file, mut bytes) = (fs::File::open(path).map_err(ext::io_error)?, Vec::new());
    Read::by_ref(&mut file).take(2).read_to_end(&mut bytes).map_err(ext::io_error)?;
    match &*bytes {
        ZIP_MAGIC => return Ok(None),
        GZIP_MAGIC => {
            bytes.clear();
            flate2::read::MultiGzDecoder::new(GZIP_MAGIC.chain(file)).read_to_end(&mut bytes)
        }
        _ => file.read_to_end(&mut bytes),
    }
    .map_err(ext::io_error)?;
    Ok(Some(bytes))
}

fn check_type(is_file_complex: bool, wanted: DType) -> Result<()> {
    if is_file_complex && !is_complex(wanted) {
        fail!(
            Type,
            "it holds complex numbers, which {wanted} cannot hold; load it with a `Complex` type"
        );
    }
    Ok(())
}

/// Writes a matrix, in its own format, as SciPy's `save_npz` does. If that fails, any file of that name is left as
/// it was. It waits for the device. See [`load`] for an example.
///
/// # Errors
/// An `Io` error if the file cannot be written.
#[track_caller]
pub fn save_npz<T: FloatOrComplex>(
    path: impl AsRef<Path>,
    a: &Matrix<T, impl Format>,
) -> Result<()> {
    a.run("save_npz", || npz::write(path.as_ref(), a))
}

/// Writes a matrix as a general coordinate file of Matrix Market, with digits enough to load the same values. A name
/// that ends in `.gz` gets a gzipped file. If that fails, any file of that name is left as it was. It waits for the
/// device. See [`load`] for an example.
///
/// # Errors
/// An `Io` error if the file cannot be written.
#[doc(alias = "mmwrite")]
#[track_caller]
pub fn save_matrix_market<T: FloatOrComplex>(
    path: impl AsRef<Path>,
    a: &Matrix<T, impl Format>,
) -> Result<()> {
    let path = path.as_ref();
    a.run("save_matrix_market", || {
        let triplets = a.triplets()?;
        let write = |sink: &mut dyn Write| {
            let mut buffered = BufWriter::new(sink);
            matrix_market::write(&mut buffered, &triplets)?;
            buffered.flush().map_err(ext::io_error)
        };
        ext::replace_file(path, |file| {
            if path.extension().is_none_or(|extension| extension != "gz") {
                return write(file);
            }
            let mut packed = flate2::write::GzEncoder::new(file, flate2::Compression::default());
            write(&mut packed)?;
            packed.try_finish().map_err(ext::io_error)
        })
    })
}

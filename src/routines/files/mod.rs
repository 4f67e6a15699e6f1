//! Loads and saves NumPy's .npy and .npz files.

mod any_array;
mod archive;
mod conversion;
mod descr;
mod header;
mod literal;
mod other_formats;
#[cfg(feature = "distributed")]
mod parts;
mod read;
pub(crate) mod replace;
mod savez;
mod temporary;
mod write;

use std::fs::File;
use std::io;
use std::path::Path;

use crate::array::{Array, IntoExpr};
use crate::device::prefer_huge_pages;
use crate::dtype::Element;
use crate::error::{CallSite, Error, Result, error};
use read::{Length, NpyReader};
use write::Evaluated;

pub use any_array::AnyArray;
pub use archive::Npz;
#[cfg(feature = "distributed")]
pub(crate) use parts::load_in_parts;
pub use savez::{Savable, savez, savez_compressed};

/// What messages call a reader, which has no path.
const INPUT: &str = "the input";

/// Reads a .npy file of `T` onto the current device, like `cupy.load`. For a file whose element
/// type you do not know, see [`load_any`].
///
/// The file may have either byte order, and be in C or Fortran order. Numbers must have the type
/// `T`, and are never converted. Strings may have another width, if every value fits. Records must
/// have the same fields as `T`, with any padding and in any order.
///
/// It waits for the upload, as [`asarray`](crate::asarray) does.
///
/// ```
/// use cupric as cp;
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("squares.npy");
/// cp::save(&path, cp::arange(0, 4, 1).square())?;
/// assert_eq!(cp::load::<i32>(&path)?.to_vec()?, [0, 1, 4, 9]);
/// assert!(cp::load::<f32>(&path).is_err());
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The kind is `Io` if the system cannot read the file, `Format` if the file is damaged or is not
/// a .npy file, `Type` if it holds another type, and `Value` if a string does not fit.
#[track_caller]
pub fn load<T: Element>(path: impl AsRef<Path>) -> Result<Array<T>> {
    let call = CallSite::here("load");
    read_file(call, path.as_ref(), |npy| npy.load(T::DTYPE)).map(Array::new)
}

/// Reads a .npy file whose element type is known only at run time.
///
/// The data stays in host memory, so this does not wait for the device. See [`AnyArray`] for an
/// example.
///
/// # Errors
/// The errors are those of [`load`], but the kind is `Type` only for elements that no array can
/// hold, such as Python objects.
#[track_caller]
pub fn load_any(path: impl AsRef<Path>) -> Result<AnyArray> {
    let path = path.as_ref();
    let origin = path.display().to_string();
    read_file(CallSite::here("load_any"), path, |npy| AnyArray::read(npy, origin))
}

/// Writes an array or an expression to a .npy file. Unlike NumPy, it adds no extension to the path.
///
/// It evaluates `x` and waits for the device. See [`load`] for an example. Every rank saves a split array
/// together, and each writes its own part of the one file.
///
/// # Errors
/// It returns an `Io` error if the file cannot be written, and any error or fault from evaluating
/// `x`. An existing file then keeps its contents.
#[track_caller]
pub fn save(path: impl AsRef<Path>, x: impl IntoExpr) -> Result<()> {
    let path = path.as_ref();
    let x = x.into_expr();
    CallSite::here("save").run(|| {
        #[cfg(feature = "distributed")]
        if let Some(parts) = crate::split::parts_of(x.root()?)? {
            return parts::save_in_parts(path, &x, &parts);
        }
        let array = Evaluated::new(x.root()?)?;
        replace::file(path, &mut |file| array.write(file))
    })
}

/// Reads an array in the .npy format from bytes, or from any other reader. It is otherwise as [`load`].
///
/// It stops at the array's end, so several can be read in turn. It waits for the upload.
///
/// ```
/// use cupric as cp;
///
/// let mut bytes = Vec::new();
/// cp::save_to(&mut bytes, cp::arange(0, 3, 1))?;
/// assert_eq!(cp::load_from::<i32>(&bytes[..])?.to_vec()?, [0, 1, 2]);
/// assert_eq!(cp::load_any_from(&bytes[..])?.shape(), [3]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The errors are those of [`load`].
#[track_caller]
pub fn load_from<T: Element>(mut reader: impl io::Read) -> Result<Array<T>> {
    let npy = NpyReader { reader: &mut reader, length: Length::Unknown };
    CallSite::here("load_from")
        .run(|| npy.load(T::DTYPE).map_err(|error| error.about(INPUT)))
        .map(Array::new)
}

/// Reads an array in the .npy format, whose element type is known only at run time, from any reader. It is
/// otherwise as [`load_any`].
///
/// It does not wait for the device. See [`load_from`] for an example.
///
/// # Errors
/// The errors are those of [`load_any`].
#[track_caller]
pub fn load_any_from(mut reader: impl io::Read) -> Result<AnyArray> {
    let npy = NpyReader { reader: &mut reader, length: Length::Unknown };
    CallSite::here("load_any_from")
        .run(|| AnyArray::read(npy, INPUT.into()).map_err(|error| error.about(INPUT)))
}

/// Writes an array or an expression in the .npy format to a `Vec` of bytes, or to any other writer, and
/// flushes that.
///
/// It evaluates `x` and waits for the device. See [`load_from`] for an example.
///
/// # Errors
/// It returns an `Io` error if the writer fails, and any error or fault from evaluating `x`, in which case
/// it has written nothing.
#[track_caller]
pub fn save_to(mut writer: impl io::Write, x: impl IntoExpr) -> Result<()> {
    let x = x.into_expr();
    CallSite::here("save_to").run(|| {
        Evaluated::new(x.root()?)?.write(&mut writer)?;
        writer.flush().map_err(io_error)
    })
}

/// Opens a .npy file and passes it to `read`. An error names the path and the call site.
fn read_file<T>(
    call: CallSite,
    path: &Path,
    read: impl FnOnce(NpyReader) -> Result<T>,
) -> Result<T> {
    let opened = open(path, "npy").and_then(|(mut file, length)| {
        read(NpyReader { reader: &mut file, length: length.map_or(Length::Unknown, Length::Exact) })
    });
    call.run(|| opened.map_err(|error| error.about(path.display())))
}

/// Opens a file to read, and gives its length if it is a regular file. `extension` is for a hint.
fn open(path: &Path, extension: &str) -> Result<(File, Option<u64>)> {
    let file = File::open(path).map_err(|cause| {
        // NumPy adds the extension when it saves, so users often leave it out.
        let mut longer = path.as_os_str().to_owned();
        longer.push(format!(".{extension}"));
        match cause.kind() == io::ErrorKind::NotFound && Path::new(&longer).is_file() {
            true => error!(Io, "{cause}, but there is {}", longer.display()),
            false => io_error(cause),
        }
    })?;
    match file.metadata().map_err(io_error)? {
        metadata if metadata.is_dir() => Err(folder_error()),
        metadata => Ok((file, metadata.is_file().then_some(metadata.len()))),
    }
}

fn folder_error() -> Error {
    error!(Io, "it is a folder, not a file")
}

/// Converts an I/O error, which is a `Format` error if the file's contents caused it.
pub(crate) fn io_error(cause: io::Error) -> Error {
    match cause.kind() {
        _ if cause.raw_os_error().is_some() => error!(Io, "{cause}"),
        io::ErrorKind::OutOfMemory => error!(OutOfMemory, "the host has no room for the data"),
        io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput | io::ErrorKind::UnexpectedEof => {
            error!(Format, "it is damaged: {cause}")
        }
        // The zip crate reports an unsupported compression method at the first read.
        io::ErrorKind::Unsupported => {
            cause.downcast().map_or_else(|cause| error!(Format, "{cause}"), archive::zip_error)
        }
        _ => error!(Io, "{cause}"),
    }
}

/// An empty vector with this capacity. Running out of memory is an error here, and not an abort.
fn host_memory(bytes: usize) -> Result<Vec<u8>> {
    let mut memory = Vec::new();
    let no_room = |_| error!(OutOfMemory, "the host has no room for {bytes} bytes");
    memory.try_reserve_exact(bytes).map_err(no_room)?;
    prefer_huge_pages(memory.spare_capacity_mut());
    Ok(memory)
}

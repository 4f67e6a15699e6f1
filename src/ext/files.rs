//! Writes files, and reports their errors, as cupric's own functions do.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::Path;

use crate::error::{Error, Result};
use crate::routines::files;

/// Has `write` fill a new file, which then takes the place of any at `path`. So a save that fails or is killed
/// leaves the old file whole. It waits only if `write` does.
///
/// ```
/// use std::io::Write;
///
/// use cupric::ext;
///
/// # let folder = tempfile::tempdir().unwrap();
/// let path = folder.path().join("notes.txt");
/// ext::replace_file(&path, |file| file.write_all(b"kept").map_err(ext::io_error))?;
/// let full = |_: &mut _| Err(ext::error_about("page 2", ext::io_error(std::io::Error::other("no ink"))));
/// assert!(ext::replace_file(&path, full).unwrap_err().to_string().ends_with("notes.txt: page 2: no ink"));
/// assert_eq!(std::fs::read(&path).unwrap(), b"kept");
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// The error of `write`, or an `Io` error if the file cannot be made. Either names the path.
pub fn replace_file(
    path: impl AsRef<Path>,
    mut write: impl FnMut(&mut File) -> Result<()>,
) -> Result<()> {
    files::replace::file(path.as_ref(), &mut write)
}

/// The error for a failed read or write: `Format` if the data was damaged, and otherwise `Io`.
///
/// See [`replace_file`] for an example.
pub fn io_error(cause: io::Error) -> Error {
    files::io_error(cause)
}

/// The error, with a message that starts by naming what it is about, such as a file.
///
/// See [`replace_file`] for an example.
pub fn error_about(subject: impl Display, error: Error) -> Error {
    error.about(subject)
}

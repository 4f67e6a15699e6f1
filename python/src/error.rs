//! cupric's errors as Python's exceptions.

use cupric::ErrorKind;
use pyo3::PyErr;
use pyo3::exceptions::{
    PyIndexError, PyMemoryError, PyOSError, PyRuntimeError, PyTypeError, PyValueError,
};

/// An exception, which `?` makes from an error of cupric's or of PyO3's.
///
/// | cupric's kind | Exception |
/// |---|---|
/// | `Shape`, `Value`, `Format` | `ValueError` |
/// | `Index` | `IndexError` |
/// | `Type` | `TypeError` |
/// | `OutOfMemory` | `MemoryError` |
/// | `Io` | `OSError` |
/// | any other | `RuntimeError` |
#[derive(Debug)]
pub struct Error(PyErr);

/// What a function that Python calls returns.
pub type Result<T> = std::result::Result<T, Error>;

impl From<cupric::Error> for Error {
    fn from(error: cupric::Error) -> Self {
        let message = error.to_string();
        Self(match error.kind() {
            ErrorKind::Shape | ErrorKind::Value | ErrorKind::Format => {
                PyValueError::new_err(message)
            }
            ErrorKind::Index => PyIndexError::new_err(message),
            ErrorKind::Type => PyTypeError::new_err(message),
            ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
            ErrorKind::Io => PyOSError::new_err(message),
            _ => PyRuntimeError::new_err(message),
        })
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

//! A Python module whose functions take and return tensors of any library.

use cupric::{self as cp, special};
use cupric_python::{Input, Output, Result};
use pyo3::prelude::*;

/// The softmax of each row.
#[pyfunction]
fn softmax(x: Input<f32>) -> Result<Output> {
    Output::new(special::softmax(&*x, -1))
}

/// Some rows of a matrix, and its first column.
#[pyfunction]
fn parts(x: Input<f32>, rows: Input<i32>) -> Result<(Output, Output)> {
    Ok((Output::new(x.take(&*rows, 0))?, Output::new(x.slice(cp::s![.., 0]))?))
}

/// The bytes that cupric has allocated, uploaded and downloaded so far.
#[pyfunction]
fn bytes_moved() -> u64 {
    let stats = cp::stats();
    stats.bytes_allocated + stats.bytes_uploaded + stats.bytes_downloaded
}

#[pymodule]
fn scores(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // SAFETY: these functions keep no input, and their callers do not write one from another thread.
    unsafe { cupric_python::promise_inputs_stay_unchanged() };
    module.add_function(wrap_pyfunction!(softmax, module)?)?;
    module.add_function(wrap_pyfunction!(parts, module)?)?;
    module.add_function(wrap_pyfunction!(bytes_moved, module)?)
}

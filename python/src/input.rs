//! Borrowing a Python library's tensor.

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use cupric::{Array, Element, Stream};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{ffi, intern};

use crate::{CUDA, CUDA_MANAGED, LEGACY_STREAM, Result, UNVERSIONED, VERSIONED, legacy_stream};

static IS_PROMISED: AtomicBool = AtomicBool::new(false);

/// Lets functions take an [`Input`]. Call it once, as the module starts.
///
/// # Safety
/// Nothing writes a tensor's elements while an [`Input`], or an array or expression made from one, borrows
/// them. That holds by itself if no other Python thread writes a tensor during a call that was given it, and
/// if a function that keeps an input past its return keeps only `x.copy().eval()?`. The tensors' libraries
/// must also follow DLPack.
pub unsafe fn promise_inputs_stay_unchanged() {
    IS_PROMISED.store(true, Ordering::Relaxed);
}

/// A parameter that takes any object with a `__dlpack__` method, and borrows its elements as an array.
///
/// The tensor may have any strides, and its element type must be `T`. The array is on the tensor's own
/// device, which for NumPy is the CPU device. cupric's work on it waits for the stream that the tensor's
/// library is using, and never writes it.
///
/// To take several element types, put an `Input` of each in an enum with PyO3's `derive(FromPyObject)`.
#[derive(Debug)]
pub struct Input<T: Element>(pub Array<T>);

impl<T: Element> Deref for Input<T> {
    type Target = Array<T>;

    fn deref(&self) -> &Array<T> {
        &self.0
    }
}

impl<T: Element> FromPyObject<'_, '_> for Input<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if !IS_PROMISED.load(Ordering::Relaxed) {
            let message =
                "the module must first call `cupric_python::promise_inputs_stay_unchanged`";
            return Err(PyRuntimeError::new_err(message));
        }
        // SAFETY: the promise has been made.
        Ok(Self(unsafe { borrow(&capsule_of(&object)?)? }))
    }
}

/// Asks an object for its tensor, ready for the legacy stream.
fn capsule_of<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = object.py();
    let Some(export) = object.getattr_opt(intern!(py, "__dlpack__"))? else {
        let name = object.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "a {name} is not a tensor: it has no `__dlpack__`"
        )));
    };
    let (kind, _): (i32, i32) = object.call_method0(intern!(py, "__dlpack_device__"))?.extract()?;
    let options = PyDict::new(py);
    options.set_item("stream", [CUDA, CUDA_MANAGED].contains(&kind).then_some(LEGACY_STREAM))?;
    options.set_item("max_version", (1, 0))?;
    match export.call((), Some(&options)) {
        // A library from before DLPack 1 does not know that argument.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            options.del_item("max_version")?;
            export.call((), Some(&options))
        }
        outcome => outcome,
    }
}

/// Takes the tensor out of a capsule. One that is refused stays there, and the capsule frees it.
///
/// # Safety
/// [`promise_inputs_stay_unchanged`] holds, and the tensor is ready for the legacy stream.
unsafe fn borrow<T: Element>(capsule: &Bound<'_, PyAny>) -> Result<Array<T>> {
    let raw = capsule.as_ptr();
    // SAFETY: the object is alive, and CPython checks that it is a capsule of this name. The name says which
    // struct it holds, and the new one tells its destructor that the array now frees that.
    let array = unsafe {
        let is_versioned = ffi::PyCapsule_IsValid(raw, VERSIONED.as_ptr()) != 0;
        let name = if is_versioned { VERSIONED } else { UNVERSIONED };
        let tensor = NonNull::new(ffi::PyCapsule_GetPointer(raw, name.as_ptr()));
        let tensor = tensor.ok_or_else(|| PyErr::fetch(capsule.py()))?;
        let (array, used) = match is_versioned {
            true => (Array::from_dlpack(tensor.cast())?, c"used_dltensor_versioned"),
            false => (Array::from_legacy_dlpack(tensor.cast())?, c"used_dltensor"),
        };
        ffi::PyCapsule_SetName(raw, used.as_ptr());
        array
    };
    // Only now is the GPU known, since a managed tensor does not name its own.
    let device = array.device();
    device.scope(Stream::current)?.wait(&legacy_stream(device)?.record()?)?;
    Ok(array)
}

//! Handing a result to Python's libraries. It is exported once, and each consumer gets a struct of its own
//! that shares the elements.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cupric::interop::DLManagedTensorVersioned;
use cupric::{Device, IntoExpr, Stream};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::{CPU, CUDA, LEGACY_STREAM, Result, UNVERSIONED, VERSIONED, legacy_stream};

/// DLPack's number for CUDA's per-thread stream, which CUDA keeps in order with the legacy one.
const PER_THREAD_STREAM: isize = 2;

/// A result, which any library's `from_dlpack` turns into a tensor of its own, with no copy. Tensors that
/// are made from one result share its elements.
#[pyclass(frozen, module = "cupric")]
#[derive(Debug)]
pub struct Output(Arc<Exported>);

impl Output {
    /// Evaluates an array or an expression of numbers. It is copied only if it shares its elements, as a
    /// view of an input does.
    ///
    /// It waits for the device, so the result is ready for any stream.
    ///
    /// # Errors
    /// It fails if the evaluation does, or if a kernel has found a fault, such as an index out of range.
    #[track_caller]
    pub fn new(x: impl IntoExpr) -> Result<Self> {
        let array = x.into_expr().eval()?;
        let device = array.device();
        let tensor = array.into_dlpack(&legacy_stream(device)?)?;
        let exported = Exported { tensor, device, has_other_streams: AtomicBool::new(false) };
        device.scope(Stream::current)?.synchronize()?;
        Ok(Self(Arc::new(exported)))
    }
}

#[pymethods]
impl Output {
    fn __dlpack_device__(&self) -> (i32, usize) {
        self.0.device.ordinal().map_or((CPU, 0), |ordinal| (CUDA, ordinal))
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, usize)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let own = self.__dlpack_device__();
        if let Some(stream) = stream.filter(|&stream| own.0 == CPU || stream == 0 || stream < -1) {
            return Err(PyValueError::new_err(format!(
                "DLPack has no stream {stream} on the device {own:?}"
            )));
        }
        if let Some(wanted) = dl_device.filter(|&wanted| wanted != own) {
            return Err(PyBufferError::new_err(format!(
                "the result is on the device {own:?}, not {wanted:?}"
            )));
        }
        if copy == Some(true) {
            return Err(PyBufferError::new_err(
                "the result makes no copies; copy the tensor that it gives",
            ));
        }
        if !matches!(stream, None | Some(LEGACY_STREAM | PER_THREAD_STREAM)) {
            self.0.has_other_streams.store(true, Ordering::Relaxed);
        }
        // SAFETY: the export is alive, and has the layout of dlpack.h.
        let tensor = unsafe { self.0.tensor.cast::<Versioned>().as_ref().tensor };
        let owner = Arc::into_raw(self.0.clone());
        match max_version {
            Some((1.., _)) => {
                capsule(py, Versioned { version: [1, 0], owner, deleter: delete, flags: 0, tensor })
            }
            _ => capsule(py, Unversioned { tensor, owner, deleter: delete }),
        }
    }
}

/// cupric's export, which frees its memory in the order of the legacy stream.
#[derive(Debug)]
struct Exported {
    tensor: NonNull<DLManagedTensorVersioned>,
    device: Device,
    has_other_streams: AtomicBool,
}

// SAFETY: the struct is never changed, and any thread may delete one of cupric's tensors.
unsafe impl Send for Exported {}
// SAFETY: as above.
unsafe impl Sync for Exported {}

impl Drop for Exported {
    fn drop(&mut self) {
        // Another stream may still be using the elements, or be destroyed already, so it cannot be asked.
        // If the wait fails, the memory is leaked.
        if !*self.has_other_streams.get_mut() || self.device.synchronize().is_ok() {
            // SAFETY: every consumer has let go of the tensor.
            unsafe { DLManagedTensorVersioned::delete(self.tensor) };
        }
    }
}

/// `DLTensor`, which is only copied.
#[derive(Clone, Copy)]
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_axes_and_type: [i32; 4],
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    owner: *const Exported,
    deleter: unsafe extern "C" fn(*mut Self),
    flags: u64,
    tensor: Tensor,
}

/// `DLManagedTensor`.
#[repr(C)]
struct Unversioned {
    tensor: Tensor,
    owner: *const Exported,
    deleter: unsafe extern "C" fn(*mut Self),
}

/// One of those two. Its `owner` is a counted reference.
trait Managed {
    const CAPSULE_NAME: &CStr;

    fn owner(&self) -> *const Exported;
}

impl Managed for Versioned {
    const CAPSULE_NAME: &CStr = VERSIONED;

    fn owner(&self) -> *const Exported {
        self.owner
    }
}

impl Managed for Unversioned {
    const CAPSULE_NAME: &CStr = UNVERSIONED;

    fn owner(&self) -> *const Exported {
        self.owner
    }
}

/// # Safety
/// [`capsule`] boxed the struct, and nobody uses it again.
unsafe extern "C" fn delete<M: Managed>(managed: *mut M) {
    // SAFETY: the caller vouches for the box, which holds one count of its owner.
    unsafe { Arc::decrement_strong_count(Box::from_raw(managed).owner()) };
}

fn capsule<M: Managed>(py: Python<'_>, managed: M) -> PyResult<Bound<'_, PyAny>> {
    /// A consumer renames the capsule whose tensor it takes.
    unsafe extern "C" fn delete_unless_taken<M: Managed>(capsule: *mut ffi::PyObject) {
        let name = M::CAPSULE_NAME.as_ptr();
        // SAFETY: CPython passes the capsule, which under this name still owns its struct.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, name) != 0 {
                delete(ffi::PyCapsule_GetPointer(capsule, name).cast::<M>());
            }
        }
    }
    let managed = Box::into_raw(Box::new(managed));
    // SAFETY: the name is static, and the new capsule owns the box. If there is none, nothing does.
    unsafe {
        let capsule = ffi::PyCapsule_New(
            managed.cast(),
            M::CAPSULE_NAME.as_ptr(),
            Some(delete_unless_taken::<M>),
        );
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| delete(managed))
    }
}

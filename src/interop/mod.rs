//! Sharing memory and streams with other libraries, without copies.
//!
//! | With | In | Out |
//! |---|---|---|
//! | cudarc, and so candle | [`Array::from_cuda_slice`], [`Array::from_cuda_view`] | [`Array::into_cuda_slice`], [`Array::with_cuda_view`], [`Array::with_cuda_view_mut`], [`Expr::write_to_cuda_slice`] |
//! | PyTorch, CuPy, JAX, NumPy | [`Array::from_dlpack`] | [`Array::into_dlpack`] |
//! | anything else | [`Array::from_device_ptr`] | [`Array::device_ptr`], [`Array::device_ptr_mut`] |
//! | their streams | [`Stream::from_cudarc`], [`Stream::from_raw`] | [`Stream::to_cudarc`], [`Stream::as_raw`] |
//! | their contexts | [`Device::from_cudarc`] | [`Device::to_cudarc`] |
//!
//! An array is a value, so no safe function lets another library write memory that an array or an
//! expression can see. Memory that goes out for writing is first copied if anything shares it.
//! Memory that is borrowed is never written: the first write to its array makes a copy. Borrowing
//! is `unsafe`, because only you can promise that the lender leaves it alone.
//!
//! Handing memory out does not wait for the device. So it reports only a *known fault*: it fails if
//! the elements are already known to come from a kernel that faulted, unless this thread has been
//! given that error before.
//!
//! [`Array::from_cuda_slice`]: crate::Array::from_cuda_slice
//! [`Array::from_cuda_view`]: crate::Array::from_cuda_view
//! [`Array::into_cuda_slice`]: crate::Array::into_cuda_slice
//! [`Array::with_cuda_view`]: crate::Array::with_cuda_view
//! [`Array::with_cuda_view_mut`]: crate::Array::with_cuda_view_mut
//! [`Expr::write_to_cuda_slice`]: crate::Expr::write_to_cuda_slice
//! [`Array::from_dlpack`]: crate::Array::from_dlpack
//! [`Array::into_dlpack`]: crate::Array::into_dlpack
//! [`Array::from_device_ptr`]: crate::Array::from_device_ptr
//! [`Array::device_ptr`]: crate::Array::device_ptr
//! [`Array::device_ptr_mut`]: crate::Array::device_ptr_mut
//! [`Stream::from_cudarc`]: crate::Stream::from_cudarc
//! [`Stream::from_raw`]: crate::Stream::from_raw
//! [`Stream::to_cudarc`]: crate::Stream::to_cudarc
//! [`Stream::as_raw`]: crate::Stream::as_raw
//! [`Device::from_cudarc`]: crate::Device::from_cudarc
//! [`Device::to_cudarc`]: crate::Device::to_cudarc

mod dlpack;
mod pointers;
#[cfg(feature = "serde")]
mod serialization;
mod slices;
mod streams;

use crate::error::Result;
use crate::graph::NodeRef;

pub use dlpack::{DLManagedTensor, DLManagedTensorVersioned};

/// The part of cudarc 0.19 whose types cupric takes and gives.
///
/// These types are part of cupric's API, so moving to a cudarc that is not compatible with 0.19 is
/// a breaking release of cupric. For the rest of cudarc, depend on it yourself, and turn on the
/// features that you use: those that cupric turns on may change. To share memory with another
/// version, use DLPack or bare pointers.
pub mod cudarc {
    pub use ::cudarc::driver;
}

/// Fails if an array that is about to be handed to another library holds a known fault.
fn refuse_known_fault(stored: &NodeRef) -> Result<()> {
    stored.refuse_split()?;
    crate::exec::taint_of([stored]).check_without_waiting()
}

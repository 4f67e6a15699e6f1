//! Call cupric from Python. A PyO3 function takes an [`Input`] and returns an [`Output`], and Python passes
//! it a tensor of NumPy, CuPy, PyTorch, JAX or any other library that speaks DLPack. Nothing is copied.
//!
//! ```text
//! #[pyfunction]
//! fn softmax(x: Input<f32>) -> Result<Output> {
//!     Output::new(cupric::special::softmax(&*x, -1))
//! }
//! ```
//!
//! ```python
//! y = torch.from_dlpack(scores.softmax(x))
//! ```
//!
//! The module must call [`promise_inputs_stay_unchanged`] as it starts. `examples/scores.rs` is a whole one.

mod error;
mod input;
mod output;

use std::ffi::CStr;

pub use error::{Error, Result};
pub use input::{Input, promise_inputs_stay_unchanged};
pub use output::Output;

/// The names of capsules that hold a tensor of DLPack 1, and one from before it.
const VERSIONED: &CStr = c"dltensor_versioned";
const UNVERSIONED: &CStr = c"dltensor";

// The values of `DLDeviceType` that decide which streams apply.
const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_MANAGED: i32 = 13;

/// DLPack's number for CUDA's legacy default stream.
const LEGACY_STREAM: isize = 1;

/// CUDA's legacy default stream, through which cupric's stream and the other library's are ordered. Lending
/// cupric's own would stop its launches from being batched.
fn legacy_stream(device: cupric::Device) -> cupric::Result<cupric::Stream> {
    match device.is_gpu() {
        // SAFETY: null is that stream's handle, and it is never destroyed.
        true => unsafe { cupric::Stream::from_raw(device, std::ptr::null_mut()) },
        false => Ok(device.default_stream()),
    }
}

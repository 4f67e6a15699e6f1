//! What a primitive's library call can use while it runs.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::device::{Buffer, Device, refuse_while_recording};
use crate::error::Result;

/// The stream, scratch memory and library handles of one [call](super::PlanBuilder::call).
///
/// While a [`Graph`](crate::Graph) is being recorded on a GPU, the call's work is captured from the
/// stream, so it must not wait for the device or allocate but through [`scratch`](Self::scratch).
/// The step first runs once without capture, and handles are made then. On the CPU device each
/// replay makes the call again.
pub struct Context {
    device: Device,
    /// Freed in the stream's order when the call returns.
    scratch: SmallVec<[Arc<Buffer>; 1]>,
}

impl Context {
    /// The device must be the current one.
    pub(crate) fn new(device: Device) -> Self {
        Self { device, scratch: SmallVec::new() }
    }

    /// Makes a library call now, outside any plan. It is for a call whose results have a size that only the library
    /// knows, or that keeps a state between calls; any other belongs in a [`Primitive`](super::Primitive). `work` gets
    /// its addresses from [`device_ptr`](crate::Array::device_ptr), and `what` names it in an error. The device is
    /// the current one meanwhile. It waits only if `work` does.
    ///
    /// ```
    /// use cupric::{Device, ext::Context};
    ///
    /// let address = Context::run(Device::current()?, "a test", |context| context.scratch(64))?;
    /// assert_eq!(address % 16, 0);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The error of `work`. It also fails while a [`Graph`](crate::Graph) is being recorded.
    pub fn run<R>(
        device: Device,
        what: &str,
        work: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        refuse_while_recording(what)?;
        device.scope(|| work(&mut Self::new(device)))
    }

    /// The device that holds the arrays.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The address of device memory with unspecified contents, aligned to 16 bytes, for the work
    /// that this call queues. It is for a workspace whose size only the library knows;
    /// [`explain`](crate::explain) counts only the [temporaries](super::PlanBuilder::temporary) that
    /// were planned. It does not wait for the device.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn scratch(&mut self, bytes: usize) -> Result<u64> {
        let buffer = Arc::new(Buffer::new(self.device, bytes)?);
        let address = buffer.acquire_for_reading()?;
        self.scratch.push(buffer);
        Ok(address)
    }

    /// Frees the scratch memory so far, after the work that has been queued on it.
    #[cfg(feature = "linalg")]
    pub(crate) fn free_scratch(&mut self) {
        self.scratch.clear();
    }

    /// Lends `work` the current stream's value of type `H`, such as a library's handle. `make`
    /// creates it the first time, from the stream's `cudaStream_t`, which is null on the CPU device.
    /// The GPU's context is current while both run, and neither should wait for the device.
    ///
    /// The value is dropped after the stream's work has finished. Give each library a type of its
    /// own, and use the stream only within `work`, which must not ask for the same type again.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// The error of either closure, or the device's if it has failed.
    pub fn with_handle<H: Send + 'static, R>(
        &mut self,
        mut make: impl FnMut(*mut c_void) -> Result<H>,
        work: impl FnOnce(&mut Self, &mut H) -> Result<R>,
    ) -> Result<R> {
        let device = self.device;
        device.with_stream_state(|stream| make(stream.cast()), |handle| work(self, handle))
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("device", &self.device).finish_non_exhaustive()
    }
}

//! Device memory that cupric keeps for itself.

use crate::device::sync::current;
use crate::device::{Device, capture};
use crate::error::{Result, error};

/// Memory such as a fault report or a library's workspace. Unlike a `Buffer`, it is not counted as
/// arrays' memory, and it does not track the streams that use it, so it keeps none alive.
pub(crate) struct UntrackedBuffer {
    device: Device,
    address: u64,
    bytes: usize,
}

impl UntrackedBuffer {
    /// Allocates memory that is ready for the current stream. `bytes` must not be 0.
    ///
    /// # Safety
    /// When the buffer is dropped, all work that uses it has finished, or is ordered before the
    /// default stream's next work.
    pub unsafe fn new(device: Device, bytes: usize) -> Result<Self> {
        let stream = &current::segment(device).stream;
        let address = device.backend().allocate(stream.raw_stream()?, bytes)?;
        if capture::is_active() {
            stream.block_until_idle()?;
        }
        let no_room =
            || error!(OutOfMemory, "{device} has no room for a workspace of {bytes} bytes");
        Ok(Self { device, address: address.ok_or_else(no_room)?, bytes })
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Device {
    /// Writes bytes to an address that a library call was given, in the current stream's order.
    ///
    /// # Safety
    /// The device has that many bytes there, which the stream may write.
    #[cfg(feature = "linalg")]
    pub(crate) unsafe fn upload_to(self, address: u64, bytes: &[u8]) -> Result<()> {
        let bytes = crate::dtype::raw_bytes(bytes);
        // SAFETY: the caller vouches for the address.
        unsafe { self.backend().upload(current::raw_stream(self)?, address, bytes) }
    }
}

impl Drop for UntrackedBuffer {
    fn drop(&mut self) {
        let raw_stream = self.device.default_stream().handle();
        // SAFETY: `new` allocated this address with this size, and its caller vouched for the order.
        unsafe { self.device.backend().free(raw_stream, self.address, Some(self.bytes)) };
    }
}

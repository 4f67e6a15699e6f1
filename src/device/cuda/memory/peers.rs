//! Copies between two GPUs.

use cudarc::driver::sys;

use crate::device::backend::{Backend, RawStream};
use crate::device::cuda::Cuda;
use crate::device::lock;
use crate::error::Result;

impl Cuda {
    /// Queues a copy from a GPU, which may be this one. It goes over NVLink or PCIe where the two can reach each
    /// other's memory, and otherwise the driver stages it.
    ///
    /// # Safety
    ///
    /// Each GPU has that many bytes at its address until the copy is over, and nothing else writes them.
    pub unsafe fn copy_from_peer(
        &self,
        stream: RawStream,
        to: u64,
        peer: &Self,
        from: u64,
        bytes: usize,
    ) -> Result<()> {
        if std::ptr::eq(self, peer) {
            // SAFETY: the caller vouches for both sides.
            return unsafe { self.copy(stream, to, from, bytes) };
        }
        self.ask_for_access_to(peer);
        let (own, other) = (self.context.cu_ctx(), peer.context.cu_ctx());
        // SAFETY: the caller vouches for both sides, and the contexts live as long as the process.
        let copy =
            || unsafe { sys::cuMemcpyPeerAsync(to, own, from, other, bytes, stream) }.result();
        self.call("copying between GPUs", copy)
    }

    /// Lets this GPU reach a peer's memory, the first time. A refusal only makes copies slower.
    fn ask_for_access_to(&self, peer: &Self) {
        const CU_MEM_LOCATION_TYPE_DEVICE: i32 = 1;
        const CU_MEM_ACCESS_FLAGS_PROT_READWRITE: i32 = 3;
        let ordinal = self.context.ordinal();
        let mut asked = lock(&peer.allocator.peers);
        if asked.contains(&ordinal) {
            return;
        }
        asked.push(ordinal);
        // As words, since cudarc's names for the struct's fields differ between CUDA versions.
        let access =
            [CU_MEM_LOCATION_TYPE_DEVICE, ordinal as i32, CU_MEM_ACCESS_FLAGS_PROT_READWRITE];
        // SAFETY: the words are one `CUmemAccessDesc`, and the pool and the contexts live as long as the process.
        let enable = || unsafe {
            match peer.allocator.pool {
                Some(pool) => sys::cuMemPoolSetAccess(pool, access.as_ptr().cast(), 1),
                None => sys::cuCtxEnablePeerAccess(peer.context.cu_ctx(), 0),
            }
            .result()
        };
        self.enter(enable).ok();
    }
}

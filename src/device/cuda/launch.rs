//! One launch of a kernel, in the driver's terms.

use std::ffi::c_void;

use cudarc::driver::{result, sys};

use super::context::DriverResult;
use crate::device::backend::RawStream;

const CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION: u64 = 6;
/// The attribute that lets a kernel start before the one ahead of it has ended.
static DEPENDENT_LAUNCH: LaunchAttribute = LaunchAttribute {
    id: CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
    value: [1, 0, 0, 0, 0, 0, 0, 0],
};

/// The type of `cuLaunchKernelEx`.
pub(super) type LaunchEx = unsafe extern "C" fn(
    &LaunchConfig,
    sys::CUfunction,
    *mut *mut c_void,
    *mut c_void,
) -> sys::CUresult;

/// The sizes of a launch, in the order that both `CUlaunchConfig` and `CUDA_KERNEL_NODE_PARAMS` have
/// them.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub(super) struct Dimensions {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
}

/// `CUlaunchConfig`, with one attribute. cudarc's spelling of it changes with CUDA's version.
#[repr(C)]
pub(super) struct LaunchConfig {
    dimensions: Dimensions,
    stream: RawStream,
    attribute: *const LaunchAttribute,
    attribute_count: u32,
}

/// `CUlaunchAttribute`: an id that is padded to 8 bytes, and a union of 64 bytes.
#[repr(C)]
struct LaunchAttribute {
    id: u64,
    value: [u64; 8],
}

/// All of a launch but its stream and its arguments.
#[derive(Clone, Copy)]
pub(super) struct KernelCall {
    pub function: sys::CUfunction,
    pub dimensions: Dimensions,
    /// `cuLaunchKernelEx`, if the kernel may start before earlier ones have ended.
    pub launch_early: Option<LaunchEx>,
    /// Whether the kernel may well be over before the host has launched the next.
    pub is_short: bool,
}

// SAFETY: a function's handle may be used from any thread on which its context is current.
unsafe impl Send for KernelCall {}

impl KernelCall {
    /// # Safety
    /// The context is current, the function's module is loaded, the stream is alive, and the kernel
    /// is sound to run with these arguments.
    pub unsafe fn launch(&self, stream: RawStream, arguments: &mut [*mut c_void]) -> DriverResult {
        let Self { function, dimensions, launch_early, .. } = *self;
        let Some(launch_early) = launch_early else {
            let (blocks, threads) = (dimensions.blocks.into(), dimensions.threads.into());
            let shared_bytes = dimensions.shared_bytes;
            // SAFETY: the caller vouches for the launch.
            return unsafe {
                result::launch_kernel(function, blocks, threads, shared_bytes, stream, arguments)
            };
        };
        let config =
            LaunchConfig { dimensions, stream, attribute: &DEPENDENT_LAUNCH, attribute_count: 1 };
        // SAFETY: as above.
        unsafe { launch_early(&config, function, arguments.as_mut_ptr(), std::ptr::null_mut()) }
            .result()
    }

    /// Like [`launch`](Self::launch), with all the blocks running at once.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_cooperative(
        &self,
        stream: RawStream,
        arguments: &mut [*mut c_void],
    ) -> DriverResult {
        let Dimensions { blocks, threads, shared_bytes } = self.dimensions;
        let (function, blocks, threads) = (self.function, blocks.into(), threads.into());
        // SAFETY: the caller vouches for the launch.
        unsafe {
            result::launch_cooperative_kernel(
                function,
                blocks,
                threads,
                shared_bytes,
                stream,
                arguments,
            )
        }
    }
}

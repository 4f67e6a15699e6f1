//! A GPU's name, architecture and profile, and which versions of CUDA still support it.

use cudarc::driver::CudaContext;
use cudarc::driver::result::device;
use cudarc::driver::sys::CUdevice_attribute as Attribute;

use super::driver::DriverResultExt;
use crate::device::Profile;
use crate::error::{Result, bail};

/// Maxwell. CUDA 12 dropped Kepler.
const OLDEST_IN_CUDA_12: u32 = 50;
/// Turing. CUDA 13 dropped Maxwell, Pascal and Volta, though its first driver, 580, runs them.
const OLDEST_IN_CUDA_13: u32 = 75;

/// What the driver tells about a GPU without making a context on it.
pub(in crate::device) struct Card {
    /// Such as `cuda:0 (NVIDIA H200)`.
    pub name: String,
    /// The compute capability, such as 90.
    pub architecture: u32,
}

impl Card {
    /// The driver must have been started.
    pub fn new(ordinal: usize) -> Result<Self> {
        let examine = || {
            let handle = device::get(ordinal as i32)?;
            // SAFETY: the driver has just given out the handle.
            let get = |which| unsafe { device::get_attribute(handle, which) };
            let major = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            let name = format!("cuda:{ordinal} ({})", device::get_name(handle)?);
            Ok(Self { name, architecture: (10 * major + minor) as u32 })
        };
        examine().doing("examining the GPU")
    }

    /// Every GPU that the driver shows, sorted by architecture, oldest first.
    pub fn all() -> Result<Vec<Self>> {
        let count = device::get_count().doing("counting GPUs")? as usize;
        let mut cards = (0..count).map(Self::new).collect::<Result<Vec<_>>>()?;
        cards.sort_by_key(|card| card.architecture);
        Ok(cards)
    }

    pub fn refuse_if_too_old(&self) -> Result<()> {
        let Self { name, architecture } = self;
        if *architecture < OLDEST_IN_CUDA_12 {
            bail!(
                Setup,
                "{name} is too old: it is sm_{architecture}, and cupric needs \
                 sm_{OLDEST_IN_CUDA_12} (Maxwell) or later. Use another GPU, or set CUPRIC_DEVICE=cpu"
            );
        }
        Ok(())
    }
}

/// What the planner needs to know about a context's GPU.
pub(super) fn profile_of(context: &CudaContext) -> Result<Profile> {
    let get = |which| context.attribute(which).map(|value| value as u32).doing("examining the GPU");
    Ok(Profile {
        has_cheap_barriers: true,
        multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        threads_per_multiprocessor: get(
            Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        )?,
        cache_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
        f64_ratio: get(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?,
    })
}

/// Whether only CUDA 12's libraries have code for an architecture.
pub(in crate::device) fn needs_cuda_12(architecture: u32) -> bool {
    (OLDEST_IN_CUDA_12..OLDEST_IN_CUDA_13).contains(&architecture)
}

//! What functions written in Rust can call on the device. [The manual](crate::manual::kernels)
//! describes the language.
//!
//! The functions about threads, shared memory and warps are for kernels. On the host they panic,
//! and in a `#[vectorize]` function they are an error.
//!
//! ```
//! use cupric::{self as cp, gpu::*, prelude::*};
//!
//! #[cp::kernel]
//! fn total(values: &[u32], sum: &mut [u32]) {
//!     let mut own = 0;
//!     for i in (global_idx().x..values.len()).step_by(global_dim().x) {
//!         own += values[i];
//!     }
//!     for gap in [16, 8, 4, 2, 1] {
//!         own += shuffle_down(own, gap);
//!     }
//!     if lane_idx() == 0 {
//!         atomic_add(&mut sum[0], own);
//!     }
//! }
//!
//! let mut sum = cp::zeros::<u32>([1]).eval()?;
//! total::launch(Grid::new(4, 64), cp::arange(0, 1000, 1), &mut sum)?;
//! assert_eq!(sum.item()?, 499_500);
//! # Ok::<(), cp::Error>(())
//! ```

mod atomics;
mod nd;
mod random;
pub mod special;

use cupric_macros::{Record, intrinsic};

use super::facts::device_only;
use crate::dtype::{Float, Storable};
use special::{narrowed, widened};

pub use atomics::*;
pub use nd::Nd;
pub use random::Rng;

/// The number of threads in a warp, which is 32.
pub const WARP_SIZE: usize = crate::codegen::WARP_SIZE;

/// A position or a size in three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Record)]
#[repr(C)]
pub struct Dim3 {
    /// The dimension along which neighbouring threads differ.
    pub x: usize,
    /// The second dimension.
    pub y: usize,
    /// The third dimension.
    pub z: usize,
}

macro_rules! for_kernels {
    ($($(#[$doc:meta])* fn $name:ident $(<$generic:ident>)? ($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// See [the module](crate::gpu) for an example of a kernel.
        #[intrinsic]
        #[allow(clippy::unused_unit, reason = "each row has a result")]
        pub fn $name $(<$generic: Storable>)? ($($parameter: $type),*) -> $result {
            let _ = ($($parameter,)*);
            device_only(concat!("`", stringify!($name), "`"))
        }
    )*};
}

for_kernels! {
    /// This thread's position in its block: CUDA's `threadIdx`.
    fn thread_idx() -> Dim3;
    /// This block's position in the grid: CUDA's `blockIdx`.
    fn block_idx() -> Dim3;
    /// The number of threads in a block along each dimension: CUDA's `blockDim`.
    fn block_dim() -> Dim3;
    /// The number of blocks in the grid along each dimension: CUDA's `gridDim`.
    fn grid_dim() -> Dim3;
    /// This thread's position among all the grid's threads: `blockIdx * blockDim + threadIdx`.
    fn global_idx() -> Dim3;
    /// The number of threads in the grid along each dimension: `gridDim * blockDim`.
    fn global_dim() -> Dim3;
    /// This thread's position in its warp, from 0 to 31.
    fn lane_idx() -> usize;

    /// Memory that the block's threads share, such as `shared::<[[f32; 16]; 16]>()`. Each call in
    /// the source has its own, which starts with unspecified values.
    ///
    /// ```
    /// use cupric::{self as cp, gpu::*, prelude::*};
    ///
    /// #[cp::kernel]
    /// fn reverse(values: &mut [i32]) {
    ///     let (all, own) = (shared::<[i32; 4]>(), thread_idx().x);
    ///     all[own] = values[own];
    ///     sync_threads();
    ///     values[own] = all[3 - own];
    /// }
    ///
    /// let mut values = cp::asarray(&[1, 2, 3, 4])?;
    /// reverse::launch(Grid::new(1, 4), &mut values)?;
    /// assert_eq!(values.to_vec()?, [4, 3, 2, 1]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    fn shared<T>() -> &'static mut T;
    /// The dynamic shared memory that [`Grid::shared_bytes`](crate::Grid::shared_bytes) asked for.
    /// Every call returns the same memory, so divide it with `split_at_mut`.
    fn dynamic_shared<T>() -> &'static mut [T];

    /// Waits for the block's other threads, after which their writes are visible: CUDA's
    /// `__syncthreads`. A thread that has returned counts as arrived, and all others must reach
    /// this same call.
    fn sync_threads() -> ();
    /// Like [`sync_threads`](fn@sync_threads), and returns the number of threads whose `vote` is
    /// true.
    fn sync_threads_count(vote: bool) -> usize;
    /// Like [`sync_threads`](fn@sync_threads), for the threads of one warp: CUDA's `__syncwarp`.
    fn sync_warp() -> ();
    /// Keeps every other thread from seeing this thread's later writes before its earlier ones:
    /// CUDA's `__threadfence`.
    fn thread_fence() -> ();

    /// The `value` that another lane of the warp passed. Lane numbers count modulo 32.
    ///
    /// As with every warp function, each lane that has not returned must reach the call. The value
    /// from a lane that has returned, or is past the end of the block, is unspecified, so make
    /// blocks of whole warps.
    fn shuffle<T>(value: T, lane: usize) -> T;
    /// The `value` of the lane whose number is `lanes` lower, or this lane's own if there is none.
    fn shuffle_up<T>(value: T, lanes: usize) -> T;
    /// The `value` of the lane whose number is `lanes` higher, or this lane's own if there is none.
    fn shuffle_down<T>(value: T, lanes: usize) -> T;
    /// The `value` of the lane whose number is this lane's XOR `bits`.
    fn shuffle_xor<T>(value: T, bits: usize) -> T;
    /// A mask with a bit set for each lane of the warp whose `vote` is true.
    fn warp_ballot(vote: bool) -> u32;
    /// Whether the `vote` of any lane of the warp is true.
    fn warp_any(vote: bool) -> bool;
    /// Whether the `vote` of every lane of the warp is true.
    fn warp_all(vote: bool) -> bool;
}

/// The error function. The host can call it too.
///
/// ```
/// use cupric::gpu::{erf, erfc};
///
/// assert!((erf(1.0f64) - 0.8427).abs() < 1e-4);
/// assert!(erfc(10.0f64) > 0.0 && 1.0 - erf(10.0f64) == 0.0);
/// ```
#[intrinsic]
pub fn erf<T: Float>(x: T) -> T {
    narrowed(libm::erf(widened(x)))
}

/// The complementary error function, `1 - erf(x)`, which stays accurate for large `x`. The host can
/// call it too. See [`erf`](fn@erf) for an example.
#[intrinsic]
pub fn erfc<T: Float>(x: T) -> T {
    narrowed(libm::erfc(widened(x)))
}

//! The helpers that tests share.
//!
//! A test gets its expected values from one of three references: NumPy ([`numpy`]), a model on the
//! host ([`model`]), or the same Rust function run on the host ([`differential`]). A test that
//! needs its own counters, environment or driver starts a rerun of itself ([`process`]), which may
//! load mocks of NVIDIA's libraries ([`mock`]).

pub mod batching;
pub mod crowd;
#[macro_use]
pub mod differential;
pub mod families;
pub mod kernels;
pub mod mock;
pub mod model;
pub mod numpy;
pub mod nvrtc;
pub mod process;
#[cfg(feature = "distributed")]
pub mod ranks;
pub mod samples;

use std::fmt::Debug;

use cupric::{self as cp, ErrorKind};

/// Calls a macro once for each element type of a family, such as `Float`, or of a list. The macro
/// gets the type, and then the optional last argument.
macro_rules! for_types {
    (Bits, $($call:tt)*) => { for_types!([bool, i8, u8, i16, u16, i32, u32, i64, u64], $($call)*) };
    (Float, $($call:tt)*) => { for_types!([f16, bf16, f32, f64], $($call)*) };
    (Complex, $($call:tt)*) => { for_types!([Complex<f32>, Complex<f64>], $($call)*) };
    (RealNumber, $($call:tt)*) => {{ for_types!(Bits, $($call)*); for_types!(Float, $($call)*) }};
    (Number, $($call:tt)*) => {{ for_types!(RealNumber, $($call)*); for_types!(Complex, $($call)*) }};
    (NonBool, $($call:tt)*) => {{
        for_types!([i8, u8, i16, u16, i32, u32, i64, u64], $($call)*);
        for_types!(Float, $($call)*);
        for_types!(Complex, $($call)*)
    }};
    ([$($type:ty),*], $callback:ident) => {{ $($callback!($type);)* }};
    ([$($type:ty),*], $callback:ident, $argument:tt) => {{ $($callback!($type, $argument);)* }};
}

/// Whether the current device is a GPU. The mock driver's device counts as one.
pub fn on_gpu() -> bool {
    cp::Device::current().unwrap().is_gpu()
}

/// Whether kernels are scheduled as for a GPU. The CPU device does so when it shuffles its threads.
pub fn has_gpu_schedules() -> bool {
    on_gpu() || std::env::var_os("CUPRIC_CPU_SHUFFLE").is_some_and(|value| value == "1")
}

/// Checks that a result is an error of a kind, whose message has each of the phrases.
#[track_caller]
pub fn assert_fails<T: Debug>(result: cp::Result<T>, kind: ErrorKind, phrases: &[&str]) {
    let error = result.expect_err("it should fail");
    assert_eq!(error.kind(), kind, "{error}");
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "{phrase:?} is not in: {error}");
    }
}

/// The launches, compiles and allocations that a closure causes. The counters belong to the whole
/// process, so call this inside [`process::alone`].
pub fn work_of<T>(action: impl FnOnce() -> cp::Result<T>) -> cp::Stats {
    let before = cp::stats();
    let _kept = action().unwrap();
    cp::stats().since(&before)
}

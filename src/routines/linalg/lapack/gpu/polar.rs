//! Singular values by way of the polar decomposition, which is mostly matrix products. The notes of the
//! parent module hold for its `unsafe` blocks.

use cudarc::cusolver::sys::{self, cudaDataType};

use super::cusolver::{self, Handle, Job, data_type};
use super::limits::{MIN_POLAR_SIDE, int_sides};
use super::{Gpu, job};
use crate::device::library::nvidia_functions;
use crate::device::{Profile, Stream};
use crate::error::Result;
use crate::primitive::PlanBuilder;
use crate::routines::linalg::lapack::stack::{Stack, call};
use crate::routines::linalg::lapack::{Stacks, Vectors};

type Settings = sys::cusolverDnParams_t;
type Memory = std::ffi::c_void;

nvidia_functions! {
    struct Polar in CUSOLVER, cudarc::cusolver::sys;
    fn cusolverDnXgesvdp_bufferSize(
        handle: Handle, settings: Settings, job: Job, is_reduced: i32, m: i64, n: i64,
        a_type: cudaDataType, a: *const Memory, lda: i64, s_type: cudaDataType, s: *const Memory,
        u_type: cudaDataType, u: *const Memory, ldu: i64,
        v_type: cudaDataType, v: *const Memory, ldv: i64,
        compute_type: cudaDataType, device_bytes: *mut usize, host_bytes: *mut usize,
    );
    fn cusolverDnXgesvdp(
        handle: Handle, settings: Settings, job: Job, is_reduced: i32, m: i64, n: i64,
        a_type: cudaDataType, a: *mut Memory, lda: i64, s_type: cudaDataType, s: *mut Memory,
        u_type: cudaDataType, u: *mut Memory, ldu: i64,
        v_type: cudaDataType, v: *mut Memory, ldv: i64,
        compute_type: cudaDataType, on_device: *mut Memory, device_bytes: usize,
        on_host: *mut Memory, host_bytes: usize, info: *mut i32, perturbation: *mut f64,
    );
}

impl Gpu {
    /// Whether this is the fastest method for matrices whose shorter side is `side`. It does far
    /// more arithmetic than the others, and in double precision.
    pub fn prefers_polar_svd(side: usize, profile: Profile) -> bool {
        side >= MIN_POLAR_SIDE && !profile.has_slow_f64()
    }

    /// Plans [`Routine::PolarSvd`](super::super::Routine::PolarSvd) on `[a, values, info, u, v]`.
    pub fn polar_svd(builder: &mut PlanBuilder, stacks: Stacks<5>, vectors: Vectors) -> Result<()> {
        let stack = Stack::of(stacks[0]);
        int_sides(stack.rows, Stack::of(stacks[3]).columns)?;
        let (m, n) = (stack.rows as i64, stack.columns as i64);
        let (t, real) = (data_type(stack.dtype), data_type(stack.dtype.real()));
        let (job, reduced) = (job(vectors != Vectors::None), i32::from(vectors != Vectors::Full));
        call(builder, "cuSOLVER gesvdp", stacks, move |context, [all, values, info, u, v]| {
            let polar = Polar::get()?;
            let pointers = |k| [all, values, u, v].map(|stack| stack.pointer::<Memory>(k));
            // SAFETY: see the notes. The host's workspace is aligned for any number.
            cusolver::with_handle(|h| unsafe {
                let settings = cusolver::generic_settings()?;
                let ([a, s, u, v], p) = (pointers(0), settings.raw);
                let (mut bytes, mut host_bytes) = (0, 0);
                polar.cusolverDnXgesvdp_bufferSize(
                    h,
                    p,
                    job,
                    reduced,
                    m,
                    n,
                    t,
                    a,
                    m,
                    real,
                    s,
                    t,
                    u,
                    m,
                    t,
                    v,
                    n,
                    t,
                    &raw mut bytes,
                    &raw mut host_bytes,
                )?;
                let work = context.scratch(bytes.max(1))? as *mut Memory;
                let mut on_host = vec![0u128; host_bytes.div_ceil(size_of::<u128>())];
                let outcome = (0..all.count).try_for_each(|k| {
                    let ([a, s, u, v], info) = (pointers(k), info.pointer(k));
                    let (host, mut perturbation) = (on_host.as_mut_ptr().cast(), 0.0);
                    polar.cusolverDnXgesvdp(
                        h,
                        p,
                        job,
                        reduced,
                        m,
                        n,
                        t,
                        a,
                        m,
                        real,
                        s,
                        t,
                        u,
                        m,
                        t,
                        v,
                        n,
                        t,
                        work,
                        bytes,
                        host,
                        host_bytes,
                        info,
                        &raw mut perturbation,
                    )?;
                    if perturbation != 0.0 {
                        context.device().upload_to(info as u64, &1i32.to_ne_bytes())?;
                    }
                    Ok(())
                });
                // Queued work may still read the host's workspace, even after an error.
                outcome.and(Stream::current_on(context.device()).block_until_idle())
            })
        });
        Ok(())
    }
}

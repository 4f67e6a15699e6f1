//! Eigenpairs of general matrices, by cuSOLVER's `geev`, which came with CUDA 12.6.2. It has a table of its
//! own, so that an older library still serves the rest. The notes of the parent module hold for its
//! `unsafe` blocks.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::cusolver::sys::{cudaDataType, cusolverDnParams_t as Settings};

use super::cusolver::{self, Handle, Job, data_type};
use super::job;
use super::limits::int_sides;
use crate::device::Stream;
use crate::device::library::nvidia_functions;
use crate::error::Result;
use crate::primitive::PlanBuilder;
use crate::routines::linalg::lapack::Stacks;
use crate::routines::linalg::lapack::stack::{Stack, call};

nvidia_functions! {
    struct Geev in CUSOLVER, cudarc::cusolver::sys;
    fn cusolverDnXgeev_bufferSize(
        handle: Handle, settings: Settings, left: Job, right: Job, n: i64,
        a_type: cudaDataType, a: *const c_void, lda: i64, w_type: cudaDataType, w: *const c_void,
        vl_type: cudaDataType, vl: *const c_void, ldvl: i64,
        vr_type: cudaDataType, vr: *const c_void, ldvr: i64,
        compute_type: cudaDataType, device_bytes: *mut usize, host_bytes: *mut usize,
    );
    fn cusolverDnXgeev(
        handle: Handle, settings: Settings, left: Job, right: Job, n: i64,
        a_type: cudaDataType, a: *mut c_void, lda: i64, w_type: cudaDataType, w: *mut c_void,
        vl_type: cudaDataType, vl: *mut c_void, ldvl: i64,
        vr_type: cudaDataType, vr: *mut c_void, ldvr: i64,
        compute_type: cudaDataType, on_device: *mut c_void, device_bytes: usize,
        on_host: *mut c_void, host_bytes: usize, info: *mut i32,
    );
}

pub(super) fn plan(builder: &mut PlanBuilder, stacks: Stacks<4>) -> Result<()> {
    let stack = Stack::of(stacks[0]);
    let n = i64::from(int_sides(stack.rows, stack.columns)?.0);
    let (t, complex) = (data_type(stack.dtype), data_type(stacks[1].dtype));
    let (left, right) = (job(false), job(Stack::of(stacks[2]).columns != 0));
    call(builder, "cuSOLVER geev", stacks, move |context, [all, values, vectors, info]| {
        let geev = Geev::get()
            .map_err(|error| error.about("`eig` needs the cuSOLVER of CUDA 12.6.2 or later"))?;
        let pointers = |k| [all, values, vectors].map(|stack| stack.pointer::<c_void>(k));
        // SAFETY: see the notes. Vectors that are not wanted are null, and not written. The host's workspace
        // is aligned for any number.
        cusolver::with_handle(|h| unsafe {
            let settings = cusolver::generic_settings()?;
            let ([a, w, v], p, none) = (pointers(0), settings.raw, null_mut());
            let (mut bytes, mut host_bytes) = (0, 0);
            let (size, host_size) = (&raw mut bytes, &raw mut host_bytes);
            geev.cusolverDnXgeev_bufferSize(
                h, p, left, right, n, t, a, n, complex, w, t, none, n, t, v, n, t, size, host_size,
            )?;
            let work = context.scratch(bytes.max(1))? as *mut c_void;
            let mut on_host = vec![0u128; host_bytes.div_ceil(size_of::<u128>())];
            (0..all.count).try_for_each(|k| {
                let ([a, w, v], info, host) =
                    (pointers(k), info.pointer(k), on_host.as_mut_ptr().cast());
                let outcome = geev.cusolverDnXgeev(
                    h, p, left, right, n, t, a, n, complex, w, t, none, n, t, v, n, t, work, bytes,
                    host, host_bytes, info,
                );
                // Queued work may still read the host's workspace, even after an error.
                outcome.and(Stream::current_on(context.device()).block_until_idle())
            })
        })
    });
    Ok(())
}

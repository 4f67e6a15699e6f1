//! Runs the work that primitives have planned: their kernels, library calls and work on the host.

use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::program::Addresses;
use crate::codegen::Source;
use crate::device::{
    CachedKernel, Device, LaunchArguments, Taint, fingerprint_call, queue_library_call,
    report_parameter,
};
use crate::error::Result;
use crate::plan::Bases;
use crate::primitive::{Application, Context, HostWork, Launch, LibraryCall, PlannedArray};

/// The module for each source in a program, by the source's address. Its launches keep it alive.
pub(super) type Sources = FxHashMap<*const Source, Rc<CachedKernel>>;

pub(super) struct PrimitiveKernel {
    pub cached: Rc<CachedKernel>,
    number: usize,
    launch: Launch,
}

impl PrimitiveKernel {
    pub fn new(launch: Launch, device: Device, sources: &mut Sources) -> Self {
        let new = || Rc::new(CachedKernel::from_source(device, Source::clone(&launch.source)));
        let cached = sources.entry(Arc::as_ptr(&launch.source)).or_insert_with(new).clone();
        Self { cached, number: launch.kernel_number(), launch }
    }

    /// # Safety
    /// The addresses are those of buffers that fit the planned arrays. Nobody else can see those
    /// that are writable.
    pub unsafe fn launch(
        &self,
        device: Device,
        addresses: &Addresses,
        taint: &mut Taint,
    ) -> Result<()> {
        let mut arguments = LaunchArguments::default();
        for argument in &self.launch.arguments {
            let mut bytes = SmallVec::<[u8; 128]>::from_slice(&argument.bytes);
            for (word, &slot) in bytes.chunks_exact_mut(size_of::<u64>()).zip(&argument.slots) {
                let offset: u64 = bytemuck::pod_read_unaligned(word);
                word.copy_from_slice(&addresses.of(slot).wrapping_add(offset).to_le_bytes());
            }
            arguments.push_bytes(&bytes);
        }
        if self.launch.reports {
            arguments.set_first(report_parameter(device, taint)?);
        }
        // SAFETY: the compiler has checked the arguments against the parameters, the primitive
        // vouched for the kernel, and the caller vouches for the memory.
        self.cached.with_module(|module| unsafe {
            module.launch(self.number, &self.launch.grid, &arguments, taint)
        })
    }
}

/// # Safety
/// As for [`PrimitiveKernel::launch`].
pub(super) unsafe fn run_library_call(
    call: &LibraryCall,
    owner: &Application,
    device: Device,
    addresses: &Addresses,
) -> Result<()> {
    let address = |array: &PlannedArray| {
        addresses.of(array.slot).wrapping_add_signed(array.byte_offset() as i64)
    };
    let addresses: SmallVec<[u64; 4]> = call.arrays.iter().map(address).collect();
    fingerprint_call((CallIdentity(call, owner), &addresses[..]));
    // A graph on the CPU device keeps this closure for its replays, and keeps the buffers alive.
    let work = call.work.clone();
    queue_library_call(device, move || work(&mut Context::new(device), &addresses))
}

/// All that decides what a call does, but for its addresses. It is hashed only while a graph is
/// being recorded, so going through text costs other runs nothing.
struct CallIdentity<'a>(&'a LibraryCall, &'a Application);

impl Hash for CallIdentity<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        format!("{:?} {:?}", self.0, self.1.primitive).hash(state);
    }
}

pub(super) fn run_on_host(host: &HostWork, bases: &mut Bases) -> Result<()> {
    let in_buffer = |input: &PlannedArray| {
        let base = bases[input.slot].as_ref().expect("it has been computed");
        (input.dtype, base.buffer.clone(), base.resolve(&input.layout, input.dtype.size()))
    };
    let inputs: Vec<_> = host.inputs.iter().map(in_buffer).collect();
    let result = (host.work)(&inputs)?;
    let mut taint = Taint::default();
    inputs.iter().for_each(|(_, buffer, _)| buffer.taint.pass_to(&mut taint));
    result.taint.add(&taint);
    bases[host.result.slot] = Some(result.into());
    Ok(())
}

//! One kernel of an explanation: its source, its PTX, and a line that describes it.

use std::fmt;
use std::sync::Arc;

use crate::codegen::{Source, kernel_name, kernel_source};
use crate::device::{self, Profile};
use crate::error::{Result, counted};
use crate::ir::{FusedKernel, Opcode};
use crate::layout::Tuple;
use crate::plan::schedule::describe;
use crate::plan::{KernelStage, Schedule, Slot, StoreReason};
use crate::primitive::Launch;

/// One kernel of an [`Explanation`](crate::Explanation).
#[derive(Clone, Debug)]
pub struct PlannedKernel {
    origin: Origin,
    /// The name of the primitive that asked for it, if one did.
    owner: Option<&'static str>,
}

#[derive(Clone, Debug)]
enum Origin {
    Fused(Box<Fused>),
    Primitive(Box<Launch>),
}

/// A kernel that was generated from a tape.
#[derive(Clone, Debug)]
struct Fused {
    kernel: FusedKernel,
    /// What it was scheduled from, but for the tape. The CPU device's kernel is scheduled again, as a
    /// GPU's, when its PTX is asked for.
    stage: KernelStage,
    slots: Arc<[Slot]>,
    profile: Profile,
    /// If its rows are split among blocks: its launches, and the bytes of its partial results.
    split: Option<(usize, usize)>,
}

impl PlannedKernel {
    pub(super) fn fused(
        mut stage: KernelStage,
        slots: &Arc<[Slot]>,
        profile: Profile,
        owner: Option<&'static str>,
    ) -> Self {
        let Schedule { kernel, split, .. } = Schedule::new(&mut stage, slots, profile);
        let split = split.map(|split| (split.passes + 1, split.partial_bytes));
        let fused = Fused { kernel, stage, slots: slots.clone(), profile, split };
        Self { origin: Origin::Fused(Box::new(fused)), owner }
    }

    pub(super) fn of_primitive(launch: Launch, owner: Option<&'static str>) -> Self {
        Self { origin: Origin::Primitive(Box::new(launch)), owner }
    }

    fn split(&self) -> Option<(usize, usize)> {
        match &self.origin {
            Origin::Fused(fused) => fused.split,
            Origin::Primitive(_) => None,
        }
    }

    pub(super) fn launches(&self) -> usize {
        self.split().map_or(1, |(launches, _)| launches)
    }

    pub(super) fn partial_bytes(&self) -> Option<usize> {
        self.split().map(|(_, bytes)| bytes)
    }

    /// The name that a profiler shows. Nothing waits.
    ///
    /// See [`Explanation`](crate::Explanation) for an example.
    pub fn name(&self) -> String {
        match &self.origin {
            Origin::Fused(fused) => kernel_name(&fused.kernel.tape),
            Origin::Primitive(launch) => launch.kernel.clone(),
        }
    }

    /// The CUDA C that the device would compile. It includes the headers in the crate's `kernels`
    /// folder. Nothing waits.
    ///
    /// See [`Explanation`](crate::Explanation) for an example.
    pub fn source(&self) -> String {
        match &self.origin {
            Origin::Fused(fused) => kernel_source(&fused.kernel).text,
            Origin::Primitive(launch) => launch.source.text.clone(),
        }
    }

    /// The PTX for the current GPU, or for `sm_80` where there is none. For an expression on the CPU
    /// device, it is that of the kernel that a GPU would run. It does not wait for the device.
    ///
    /// See [`Explanation`](crate::Explanation) for an example.
    ///
    /// # Errors
    /// If NVRTC cannot be loaded, or the kernel does not compile.
    pub fn ptx(&self) -> Result<String> {
        device::ptx(&self.source_for_gpu(None), None)
    }

    /// The PTX for a compute capability, such as 90, whose cards' speed in `f64` the kernel is then
    /// planned for. It needs no GPU, and waits for none.
    ///
    /// See [`Explanation`](crate::Explanation) for an example.
    ///
    /// # Errors
    /// If NVRTC cannot be loaded or lacks that architecture, or the kernel does not compile.
    pub fn ptx_for(&self, architecture: u32) -> Result<String> {
        device::ptx(&self.source_for_gpu(Some(architecture)), Some(architecture))
    }

    fn source_for_gpu(&self, architecture: Option<u32>) -> Source {
        match &self.origin {
            Origin::Fused(fused) => {
                let profile = fused.profile.on_gpu(architecture);
                if profile == fused.profile {
                    return kernel_source(&fused.kernel);
                }
                let mut stage =
                    KernelStage { tape: fused.kernel.tape.clone(), ..fused.stage.clone() };
                kernel_source(&Schedule::new(&mut stage, &fused.slots, profile).kernel)
            }
            Origin::Primitive(launch) => Source::clone(&launch.source),
        }
    }
}

impl fmt::Display for PlannedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let for_owner = self.owner.map_or_else(String::new, |name| format!(", for {name}"));
        let fused = match &self.origin {
            Origin::Fused(fused) => fused,
            Origin::Primitive(launch) => {
                let Launch { kernel, grid, .. } = &**launch;
                let blocks = counted(grid.blocks().iter().product(), "block");
                let threads = counted(grid.threads().iter().product(), "thread");
                return write!(f, "{kernel}{for_owner}: {blocks} of {threads}");
            }
        };
        let tape = &fused.kernel.tape;
        let opcodes = tape.instructions.iter().map(|instruction| &instruction.opcode);
        let operations =
            opcodes.filter(|opcode| !opcode.takes_input() && **opcode != Opcode::Scalar);
        let reads = tape.inputs().filter(|input| input.opcode != Opcode::Iota);
        write!(
            f,
            "{} over {}{for_owner}: {}, reads {}, writes {}, {}",
            self.name(),
            Tuple(&fused.stage.operands[0].layout.shape),
            counted(operations.count(), "operation"),
            counted(reads.count(), "array"),
            tape.results.len(),
            describe(&fused.kernel, self.split().is_some())
        )?;
        if let Some(bytes) = self.partial_bytes() {
            write!(f, "\n   with {} of partial results", counted(bytes, "byte"))?;
        }
        let reason = match fused.stage.reason {
            StoreReason::Requested => return Ok(()),
            StoreReason::Repeated(times) => {
                &format!("it is costly, and each element would be computed {times} times")
            }
            StoreReason::Reshaped => "strides cannot express the reshape that follows",
            StoreReason::ReadWhole => "a gather or a `raw` parameter reads it whole",
            StoreReason::OtherRows => "what uses it does not run along the same rows",
            StoreReason::OtherTiles => "what uses it does not run over the same tiles",
            StoreReason::KernelFull => "the kernel that uses it has reached its size limit",
        };
        write!(f, "\n   split off because {reason}")
    }
}

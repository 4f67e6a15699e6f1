//! A plan that is ready to run, for any leaves that fit its key and guards.

use std::sync::Arc;

use smallvec::SmallVec;

use super::generated::GeneratedKernel;
use super::primitives::{PrimitiveKernel, Sources, run_library_call, run_on_host};
use crate::device::{Buffer, CachedKernel, Device, Taint};
use crate::dtype::{DType, Scalar};
use crate::error::Result;
use crate::graph::{Node, NodeRef};
use crate::layout::Layout;
use crate::plan::{Action, Base, Bases, Leaves, Plan, Resize, Scalars, Slot, Task, Tasks, Upload};
use crate::primitive::{Application, HostWork, LibraryCall};

pub(super) struct Program {
    device: Device,
    slots: Vec<Slot>,
    scalars: Scalars,
    commands: Vec<Command>,
    results: SmallVec<[(usize, Layout); 1]>,
    /// The free length that all of this was planned for.
    free_length: Option<usize>,
}

/// A task that is ready to run.
struct Command {
    work: Work,
    /// The slots whose addresses the work gets, in rising order.
    uses: SmallVec<[usize; 8]>,
    /// The slots that the work may write. They get the taint of all that it uses.
    writes: SmallVec<[usize; 2]>,
    /// The slots that no later command needs.
    frees: SmallVec<[usize; 4]>,
    owner: Option<Arc<Application>>,
}

#[allow(clippy::large_enum_variant, reason = "the largest is the usual one, and a box takes time")]
enum Work {
    Generated(GeneratedKernel),
    Launch(PrimitiveKernel),
    Call(LibraryCall),
    OnHost(HostWork),
    Upload(Upload),
    Move { from: usize, to: usize },
}

/// The addresses of the buffers that one command uses.
pub(super) struct Addresses<'a> {
    pub slots: &'a [usize],
    pub addresses: &'a [u64],
}

impl Addresses<'_> {
    pub fn of(&self, slot: usize) -> u64 {
        self.addresses[self.slots.binary_search(&slot).expect("a command lists its slots")]
    }
}

impl Program {
    pub fn new(plan: Plan, device: Device) -> Result<Self> {
        let free_length = plan.free_length;
        let Tasks { mut slots, scalars, tasks, results } = plan.into_tasks(device)?;
        let mut sources = Sources::default();
        let prepare = |task| Command::new(task, &mut slots, free_length, device, &mut sources);
        let mut commands: Vec<_> = tasks.into_iter().map(prepare).collect();

        let mut is_needed_later: SmallVec<[bool; 32]> = SmallVec::from_elem(false, slots.len());
        results.iter().for_each(|&(slot, _)| is_needed_later[slot] = true);
        for command in commands.iter_mut().rev() {
            let is_last_use = |&slot: &usize| !std::mem::replace(&mut is_needed_later[slot], true);
            command.frees = command.uses.iter().copied().filter(is_last_use).collect();
        }
        if commands.len() > 1 {
            let kernels = commands.iter().filter_map(|command| match &command.work {
                Work::Generated(kernel) => Some(&kernel.cached),
                Work::Launch(kernel) => Some(&*kernel.cached),
                _ => None,
            });
            // Hashing a primitive's source takes time, and its launches mostly follow each other.
            let mut kernels = Vec::from_iter(kernels);
            kernels.dedup_by(|a, b| std::ptr::eq(*a, *b));
            if kernels.len() > 1 {
                CachedKernel::compile_together(kernels.into_iter());
            }
        }
        Ok(Self { device, slots, scalars, commands, results, free_length })
    }

    /// Queues each command on the program's device, which must be the current one. It lets go of each
    /// of the leaves' buffers after the last command that needs it. `others` fill the plan's other
    /// existing slots, in order.
    #[inline]
    pub fn run<const N: usize>(&self, leaves: &mut Leaves, others: [Base; N]) -> Result<()> {
        let mut others = others.into_iter();
        for slot in &self.slots[leaves.bases.len()..] {
            leaves.bases.push(if let Slot::Existing { .. } = slot { others.next() } else { None });
        }
        self.run_commands(leaves)
    }

    fn run_commands(&self, leaves: &mut Leaves) -> Result<()> {
        let resize = Resize::between(self.free_length, leaves.free_length);
        let Leaves { bases, scalars, host_values, .. } = leaves;
        self.scalars.append_to(scalars);
        for command in &self.commands {
            match &command.work {
                Work::Upload(Upload { place, slot }) => {
                    bases[*slot] = Some(host_values[*place].upload(self.device)?.into());
                }
                Work::Move { from, to } => bases[*to] = bases[*from].take(),
                Work::OnHost(host) => {
                    // An empty input has no writer, so nothing has allocated it.
                    for input in &host.inputs {
                        self.allocated(bases, input.slot, resize)?;
                    }
                    command.blamed(run_on_host(host, bases))?;
                }
                _ => self.queue(command, bases, scalars, resize)?,
            }
            command.frees.iter().for_each(|&slot| bases[slot] = None);
        }
        Ok(())
    }

    /// Allocates a command's new buffers, queues its work, and passes the taint on.
    #[inline]
    fn queue(
        &self,
        command: &Command,
        bases: &mut Bases,
        scalars: &[Scalar],
        resize: Option<Resize>,
    ) -> Result<()> {
        let mut addresses = SmallVec::<[u64; 8]>::new();
        let mut taint = Taint::default();
        let mut previous = std::ptr::null();
        for &slot in &command.uses {
            let base = self.allocated(bases, slot, resize)?;
            // The views of one buffer mostly have neighbouring slots.
            if std::mem::replace(&mut previous, Arc::as_ptr(&base.buffer)) != previous {
                base.buffer.acquire_for_reading()?;
                base.buffer.taint.pass_to(&mut taint);
            }
            addresses.push(base.address() as u64);
        }
        let by_slot = Addresses { slots: &command.uses, addresses: &addresses };
        // SAFETY: each layout lies within its buffer, since the leaves fit the plan's key. Nobody
        // else can see the elements that are written: they are new, or `assign` has made sure of that.
        unsafe {
            match &command.work {
                Work::Generated(kernel) => {
                    kernel.launch(self.device, &addresses, scalars, resize, &mut taint)?;
                }
                Work::Launch(kernel) => {
                    command.blamed(kernel.launch(self.device, &by_slot, &mut taint))?
                }
                Work::Call(call) => {
                    let owner = command.owner.as_deref().expect("a primitive asked for the call");
                    owner.blamed(run_library_call(call, owner, self.device, &by_slot))?;
                }
                _ => unreachable!("other work is not queued on a stream"),
            }
        }
        let written = command.writes.iter().filter_map(|&slot| bases[slot].as_ref());
        written.for_each(|base| base.buffer.taint.add(&taint));
        Ok(())
    }

    /// One of the results of a run, as a stored node.
    #[inline]
    pub fn result(&self, leaves: &mut Leaves, number: usize, dtype: DType) -> Result<NodeRef> {
        let (slot, layout) = &self.results[number];
        let resize = Resize::between(self.free_length, leaves.free_length);
        let base = self.allocated(&mut leaves.bases, *slot, resize)?;
        let mut layout = layout.clone();
        resize.inspect(|resize| resize.layout(&mut layout));
        layout.offset += base.position(dtype.size());
        Ok(Node::stored(dtype, layout, base.buffer.clone()))
    }

    /// The base of a slot, whose buffer is allocated if this is its first use.
    #[inline(always)]
    fn allocated<'a>(
        &self,
        bases: &'a mut Bases,
        slot: usize,
        resize: Option<Resize>,
    ) -> Result<&'a Base> {
        Ok(match (&mut bases[slot], self.slots[slot]) {
            (Some(base), _) => base,
            (empty, Slot::New(bytes)) => {
                empty.insert(self.new_base(resize.map_or(bytes, |resize| resize.bytes(bytes)))?)
            }
            (None, Slot::Existing { .. }) => unreachable!("a slot is freed after its last use"),
        })
    }

    fn new_base(&self, bytes: usize) -> Result<Base> {
        Ok(Arc::new(Buffer::new(self.device, bytes)?).into())
    }
}

impl Command {
    fn new(
        task: Task,
        slots: &mut Vec<Slot>,
        free_length: Option<usize>,
        device: Device,
        sources: &mut Sources,
    ) -> Self {
        // A buffer that is read at several places is looked up once.
        let mut uses = task.slots();
        let Task { action, owner, .. } = task;
        uses.sort_unstable();
        uses.dedup();
        let writes = action.written_slots();
        let work = match action {
            Action::Kernel(stage) => {
                Work::Generated(GeneratedKernel::new(stage, &mut uses, slots, free_length, device))
            }
            Action::Launch(launch) => Work::Launch(PrimitiveKernel::new(launch, device, sources)),
            Action::Call(call) => Work::Call(call),
            Action::OnHost(host) => Work::OnHost(host),
            Action::Upload(upload) => Work::Upload(upload),
            Action::Move { from, to } => Work::Move { from, to },
        };
        Self { work, uses, writes, frees: SmallVec::new(), owner }
    }

    fn blamed(&self, outcome: Result<()>) -> Result<()> {
        match &self.owner {
            Some(owner) => owner.blamed(outcome),
            None => outcome,
        }
    }
}

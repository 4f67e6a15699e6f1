//! A plan, for people to read. It is made from the same tasks that evaluating would run.

mod kernel;
#[cfg(feature = "distributed")]
mod split;

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{
    Action, Goal, Keeping, Leaves, Plan, PlanKey, PrimitiveStage, Slot, Stage, Task, Tasks,
};
use crate::device::Device;
use crate::error::{Result, counted};
use crate::graph::{Devices, NodeRef};

pub use kernel::PlannedKernel;

/// Every kernel, library call and temporary that evaluating or writing would take, on the device that it
/// would run on. Print it to read it.
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// let x = cp::linspace(0.0f32, 1.0, 4096).eval()?;
/// assert_eq!((&x * 2.0).sin().explain()?.kernels().len(), 1);
///
/// // Storing 4,096 sines is cheaper than computing each of them 4,096 times.
/// let table = x.sin().slice(s![.., NewAxis]) * &x;
/// let explanation = table.explain()?;
/// assert_eq!((explanation.launches(), explanation.temporary_bytes()), (2, 4 * 4096));
/// assert!(explanation.to_string().contains("4096 times"));
/// assert!(explanation.kernels()[0].source().contains("sin_of(a)"));
///
/// let m = x.reshape([256, 16]).eval()?;
/// assert!(m.matmul(m.t()).explain()?.library_calls()[0].contains("gemm"));
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Explanation {
    device: Device,
    kernels: Vec<PlannedKernel>,
    library_calls: Vec<String>,
    steps: Vec<Step>,
    /// A line for each reach that a primitive states.
    reaches: Vec<String>,
    /// For a write, how it is done, and the bytes that it copies.
    write: Option<(String, usize)>,
    /// The bytes that would go to other ranks, and come from them.
    traffic: [usize; 2],
    /// The bytes of the arrays that exchanges would pack and fetch, and of the values that they would wait for.
    exchanged_temporaries: usize,
}

type Temporaries = SmallVec<[usize; 2]>;

/// One numbered entry of the text.
#[derive(Clone, Debug)]
struct Step {
    /// `None` stands for the next kernel, which is described only if the text is asked for.
    text: Option<String>,
    /// The bytes of each temporary that is allocated for it.
    temporaries: Temporaries,
}

impl Explanation {
    pub(crate) fn new(roots: &[NodeRef]) -> Result<Self> {
        let mut explanation = Self::empty(Devices::of(roots.iter().map(|root| &**root)).device()?);
        explanation.add_evaluation(roots).map(|()| explanation)
    }

    pub(crate) fn empty(device: Device) -> Self {
        let (kernels, library_calls, steps, reaches) = Default::default();
        Self {
            device,
            kernels,
            library_calls,
            steps,
            reaches,
            write: None,
            traffic: [0; 2],
            exchanged_temporaries: 0,
        }
    }

    pub(crate) fn of_write(self, summary: String, copied_bytes: usize) -> Self {
        Self { write: Some((summary, copied_bytes)), ..self }
    }

    /// Adds the steps that evaluating some roots would take.
    pub(crate) fn add_evaluation(&mut self, roots: &[NodeRef]) -> Result<()> {
        let kept = Keeping::beneath(roots, true, self.device).now;
        let all = Vec::from_iter(roots.iter().chain(&kept).cloned());
        let mut leaves = Leaves::default();
        leaves.collect(&all, self.device, &mut PlanKey::default())?;
        let (plan, _) = Plan::new(Goal::Evaluate { kept: kept.len() }, &all, &leaves)?;
        self.add_plan(plan, false)
    }

    /// Adds a plan's steps. Its first result counts as a temporary if `is_temporary`.
    pub(crate) fn add_plan(&mut self, plan: Plan, is_temporary: bool) -> Result<()> {
        self.reaches.extend(plan.stages.iter().flat_map(reaches));
        let tasks = plan.into_tasks(self.device)?;
        let mut unallocated = temporaries(&tasks, usize::from(is_temporary));
        let slots = Arc::from(tasks.slots);
        for task in tasks.tasks {
            let used = task.slots();
            let temporaries = used.iter().filter_map(|&slot| unallocated[slot].take()).collect();
            self.add(task, &slots, temporaries);
        }
        Ok(())
    }

    fn add(
        &mut self,
        Task { action, owner, .. }: Task,
        slots: &Arc<[Slot]>,
        temporaries: Temporaries,
    ) {
        let owner = owner.map(|owner| owner.primitive.name());
        let for_owner = || owner.map_or_else(String::new, |name| format!(", for {name}"));
        let text = match action {
            Action::Kernel(stage) => {
                self.kernels.push(PlannedKernel::fused(stage, slots, self.device.profile(), owner));
                None
            }
            Action::Launch(launch) => {
                self.kernels.push(PlannedKernel::of_primitive(launch, owner));
                None
            }
            Action::Call(call) => {
                let text = format!("library call{}: {}", for_owner(), call.description);
                self.library_calls.push(call.description);
                Some(text)
            }
            Action::OnHost(host) => {
                Some(format!("the host waits{}: it {}", for_owner(), host.description))
            }
            Action::Upload(_) => Some("an upload of values from the host".into()),
            Action::Move { .. } => return,
        };
        self.steps.push(Step { text, temporaries });
    }

    /// The kernels, in the order that they run. A bare view has none, and those that a library
    /// launches are not among them. Nothing waits.
    ///
    /// See [`Explanation`] for an example.
    pub fn kernels(&self) -> &[PlannedKernel] {
        &self.kernels
    }

    /// The number of launches of those kernels. A reduction or a scan whose rows are split among
    /// blocks launches its kernel more than once. Nothing waits.
    ///
    /// See [`Explanation`] for an example.
    pub fn launches(&self) -> usize {
        self.kernels.iter().map(PlannedKernel::launches).sum()
    }

    /// A description of each use of a library such as cuBLAS, in the order that they run. Nothing
    /// waits.
    ///
    /// See [`Explanation`] for an example.
    pub fn library_calls(&self) -> &[String] {
        &self.library_calls
    }

    /// The bytes of all the arrays that would be allocated besides the results. That leaves out
    /// the [partial results](Self::partial_result_bytes) of reductions, and any workspace whose size
    /// only a library knows. Nothing waits.
    ///
    /// See [`Explanation`] for an example.
    pub fn temporary_bytes(&self) -> usize {
        let temporaries = self.steps.iter().flat_map(|step| &step.temporaries);
        temporaries.fold(self.exchanged_temporaries, |sum, &bytes| sum.saturating_add(bytes))
    }

    /// The bytes that would be allocated for partial results, where several blocks share each row
    /// of a reduction or a scan. Nothing waits.
    ///
    /// See [`Explanation`] for an example.
    pub fn partial_result_bytes(&self) -> usize {
        self.kernels.iter().filter_map(PlannedKernel::partial_bytes).sum()
    }

    /// The bytes that a write would copy besides the value that it writes, as
    /// [`Stats`](crate::Stats) counts them. It is 0 for an expression. Nothing waits.
    ///
    /// See [`Array::explain_assign`](crate::Array::explain_assign) for an example.
    pub fn copied_bytes(&self) -> usize {
        self.write.as_ref().map_or(0, |&(_, bytes)| bytes)
    }

    /// The bytes that this rank would send to others, as [`Stats`](crate::Stats) counts them. It is 0 without split
    /// arrays. Nothing waits.
    ///
    /// See [`Explanation`] for an example.
    pub fn sent_bytes(&self) -> usize {
        self.traffic[0]
    }

    /// The bytes that this rank would receive from others. Nothing waits.
    ///
    /// See [`Explanation`] for an example.
    pub fn received_bytes(&self) -> usize {
        self.traffic[1]
    }
}

/// For each slot, its bytes if a temporary is allocated there. The results before
/// `first_result` are temporaries too.
fn temporaries(tasks: &Tasks, first_result: usize) -> Vec<Option<usize>> {
    let new_bytes = |slot: &Slot| match *slot {
        Slot::New(bytes @ 1..) => Some(bytes),
        _ => None,
    };
    let mut bytes: Vec<_> = tasks.slots.iter().map(new_bytes).collect();
    tasks.results[first_result..].iter().for_each(|&(slot, _)| bytes[slot] = None);
    // A buffer that moves is allocated in its first slot, and is a result if its last slot is.
    for task in tasks.tasks.iter().rev() {
        if let Action::Move { from, to } = task.action {
            bytes[from] = bytes[to].take();
        }
    }
    bytes
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kernels, calls) = (self.kernels.len(), self.library_calls.len());
        if kernels != 0 || calls == 0 {
            write!(f, "{}", counted(kernels, "kernel"))?;
            if self.launches() != kernels {
                write!(f, " in {}", counted(self.launches(), "launch"))?;
            }
            write!(f, ", ")?;
        }
        if calls != 0 {
            write!(f, "{}, ", counted(calls, "library call"))?;
        }
        write!(
            f,
            "{} of temporaries, on {}",
            counted(self.temporary_bytes(), "byte"),
            self.device
        )?;
        match &self.write {
            Some((summary, 0)) => write!(f, "\n{summary}")?,
            Some((summary, bytes)) => write!(f, "\n{summary}: {} copied", counted(*bytes, "byte"))?,
            None => {}
        }
        let mut kernels = self.kernels.iter();
        for (number, Step { text, temporaries }) in (1..).zip(&self.steps) {
            match text {
                Some(text) => write!(f, "\n{number}. {text}")?,
                None => {
                    write!(f, "\n{number}. {}", kernels.next().expect("the step has a kernel"))?
                }
            }
            for &bytes in temporaries {
                write!(f, "\n   with a new temporary of {}", counted(bytes, "byte"))?;
            }
        }
        self.reaches.iter().try_for_each(|line| write!(f, "\n{line}"))
    }
}

fn reaches(stage: &Stage) -> Vec<String> {
    let Stage::Primitive(PrimitiveStage { application, inputs, .. }) = stage else {
        return Vec::new();
    };
    let mut lines = Vec::new();
    for (input, (_, _, layout)) in inputs.iter().enumerate() {
        for axis in 0..layout.shape.len() {
            lines.extend(application.primitive.reach(input, axis).map(|[before, after]| {
                let name = application.primitive.name();
                format!("{name} reaches {before} back and {after} ahead along axis {axis} of input {input}")
            }));
        }
    }
    lines
}

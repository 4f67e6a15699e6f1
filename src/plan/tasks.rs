//! Turns a plan's stages into a flat list of tasks, by asking each primitive for its work. Both
//! running and explaining start from this list.
//!
//! Two kinds of copy are removed here. A primitive writes straight into the destination of an
//! `assign` if it can, and it takes over the buffer of an input that nothing else needs.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::{KernelStage, Operand, Plan, PrimitiveStage, Scalars, Slot, Stage, Upload};
use crate::device::Device;
use crate::dtype::Value;
use crate::error::{Result, error};
use crate::ir::{Op, Opcode};
use crate::layout::Layout;
use crate::primitive::{
    Application, HostWork, Launch, LibraryCall, PlanBuilder, PlannedArray, Request,
};

/// All that a plan does on one device, in order.
pub(crate) struct Tasks {
    pub slots: Vec<Slot>,
    pub scalars: Scalars,
    pub tasks: Vec<Task>,
    pub results: SmallVec<[(usize, Layout); 1]>,
}

pub(crate) struct Task {
    pub action: Action,
    /// The primitive that asked for it, if one did.
    pub owner: Option<Arc<Application>>,
    /// That primitive's inputs which none of its work touches, as when a launch has no blocks. A
    /// fault in them must still reach its results.
    pub unread_inputs: Vec<usize>,
}

impl Task {
    /// The slots that it needs, possibly with repeats.
    pub fn slots(&self) -> SmallVec<[usize; 8]> {
        let mut slots = self.action.slots();
        slots.extend_from_slice(&self.unread_inputs);
        slots
    }
}

#[allow(clippy::large_enum_variant, reason = "the largest is the usual one, and a box takes time")]
pub(crate) enum Action {
    /// A generated kernel.
    Kernel(KernelStage),
    /// A kernel of a primitive's own.
    Launch(Launch),
    Call(LibraryCall),
    OnHost(HostWork),
    Upload(Upload),
    /// Hands a buffer from one slot to another, in place of a copy.
    Move {
        from: usize,
        to: usize,
    },
}

impl Action {
    /// The slots that it reads or writes, possibly with repeats.
    fn slots(&self) -> SmallVec<[usize; 8]> {
        match self {
            Self::Kernel(stage) => {
                let border = stage.border.as_ref().map(|copy| copy.from);
                stage.operands.iter().filter_map(|operand| operand.slot).chain(border).collect()
            }
            Self::Launch(launch) => {
                launch.arguments.iter().flat_map(|each| &each.slots).copied().collect()
            }
            Self::Call(call) => call.arrays.iter().map(|array| array.slot).collect(),
            Self::OnHost(host) => {
                host.inputs.iter().chain([&host.result]).map(|array| array.slot).collect()
            }
            Self::Upload(upload) => smallvec![upload.slot],
            Self::Move { from, to } => smallvec![*from, *to],
        }
    }

    /// The slots that a kernel or a library call may write.
    pub fn written_slots(&self) -> SmallVec<[usize; 2]> {
        match self {
            Self::Kernel(KernelStage { tape, operands, .. }) => {
                let outputs = operands.len() - tape.results.len()..operands.len();
                let written = outputs.chain(tape.effect_target());
                written.filter_map(|operand| operands[operand].slot).collect()
            }
            Self::Launch(launch) => {
                let writable = launch.arguments.iter().filter(|argument| argument.is_writable);
                writable.flat_map(|argument| &argument.slots).copied().collect()
            }
            Self::Call(call) => call
                .arrays
                .iter()
                .filter(|array| array.is_writable)
                .map(|array| array.slot)
                .collect(),
            Self::OnHost(_) | Self::Upload(_) | Self::Move { .. } => SmallVec::new(),
        }
    }
}

/// A result of a primitive, and where in an existing array it could be written.
struct Destination {
    result: usize,
    slot: usize,
    layout: Layout,
}

impl Plan {
    pub fn into_tasks(self, device: Device) -> Result<Tasks> {
        let mut destination = self.destination_of_last_primitive();
        let Self { slots, scalars, stages, results, .. } = self;
        let count = stages.len();
        let tasks = Vec::with_capacity(count);
        let mut all = Tasks { slots: slots.into_vec(), scalars, tasks, results };
        let mut has_primitives = false;
        for (number, stage) in stages.into_iter().enumerate() {
            let action = match stage {
                Stage::Kernel(kernel) => Action::Kernel(kernel),
                Stage::Upload(upload) => Action::Upload(upload),
                Stage::Primitive(primitive) => {
                    has_primitives = true;
                    if let Some(destination) = destination.take_if(|_| number + 2 == count)
                        && all.add_primitive(&primitive, Some(&destination), device)?
                    {
                        // The last stage only copied the result there.
                        break;
                    }
                    all.add_primitive(&primitive, None, device)?;
                    continue;
                }
            };
            all.tasks.push(Task { action, owner: None, unread_inputs: Vec::new() });
        }
        if has_primitives {
            all.move_instead_of_copying();
        }
        Ok(all)
    }

    /// Finds whether the plan ends with a primitive, and then a copy of one of its results to an
    /// existing array that the primitive does not read.
    fn destination_of_last_primitive(&self) -> Option<Destination> {
        let [.., Stage::Primitive(primitive), Stage::Kernel(copy)] = &self.stages[..] else {
            return None;
        };
        let ((from, read), (to, written)) = copy.as_plain_copy()?;
        let result = primitive.result_slots.iter().position(|&slot| slot == from)?;
        let result_type = &primitive.application.results[result];
        let is_kept = self.results.iter().any(|&(slot, _)| slot == from);
        if !self.may_skip_last_copy || is_kept || !self.exists(to) {
            return None;
        }
        let layout = unviewed(read, written, &result_type.shape)?;
        Some(Destination { result, slot: to, layout })
    }
}

/// For a copy that reads a row-major array of `shape` through `view` and writes at `written`: where
/// each element of that array ends up. `None` unless the view has each element just once, as a
/// transpose or a reshape does, and strides can express the answer.
fn unviewed(view: &Layout, written: &Layout, shape: &[usize]) -> Option<Layout> {
    let mut order: Vec<_> = (0..view.shape.len()).collect();
    order.sort_by_key(|&axis| std::cmp::Reverse(view.strides[axis].abs()));
    let mut view = view.permuted(&order).ok()?;
    let mut written = written.permuted(&order).ok()?;
    for axis in 0..order.len() {
        if view.strides[axis] < 0 {
            view = view.flipped(axis);
            written = written.flipped(axis);
        }
    }
    let whole = Layout::contiguous(shape);
    let is_whole = view.offset == 0 && view.is_contiguous() && view.len() == whole.len();
    match written.shape == whole.shape {
        _ if !is_whole => None,
        true => Some(written),
        false => written.through(&whole),
    }
}

impl Tasks {
    /// Adds a primitive's tasks, and says whether it did. It adds none if it was offered a
    /// destination that it cannot use.
    fn add_primitive(
        &mut self,
        stage: &PrimitiveStage,
        destination: Option<&Destination>,
        device: Device,
    ) -> Result<bool> {
        let application = &stage.application;
        let primitive = &application.primitive;
        let array = |dtype, slot: usize, layout, is_writable| {
            let base_alignment = self.slots[slot].alignment();
            PlannedArray { slot, dtype, layout, base_alignment, is_writable }
        };
        let results = application.results.iter().zip(&stage.result_slots);
        let mut results: Vec<_> = results
            .map(|(result, &slot)| {
                array(result.dtype, slot, Layout::contiguous(&result.shape), true)
            })
            .collect();
        if let Some(&Destination { result, slot, ref layout }) = destination {
            results[result] = array(results[result].dtype, slot, layout.clone(), true);
            if !primitive.can_write(result, &results[result]) {
                return Ok(false);
            }
        }

        let mut builder = PlanBuilder::new(device, self.slots.len());
        let mut inputs = Vec::new();
        for (number, (dtype, slot, layout)) in stage.inputs.iter().enumerate() {
            let input = array(*dtype, *slot, layout.clone(), false);
            let is_as_good_as_a_copy =
                input.is_contiguous() && input.alignment() == super::ALIGNMENT;
            inputs.push(match is_as_good_as_a_copy || primitive.can_read(number, &input) {
                true => input,
                false => builder.row_major_copy(&input)?.read_only(),
            });
        }
        application.blamed(primitive.plan(&mut builder, &inputs, &results))?;
        let (temporaries, requests) = builder.finish();

        // A failure before the last task, such as a lack of memory, must find the target unchanged.
        let before_last = &requests[..requests.len().saturating_sub(1)];
        let is_touched_early =
            |to: &Destination| before_last.iter().any(|each| each.touches(to.slot));
        if destination.is_some_and(is_touched_early) {
            return Ok(false);
        }
        self.slots.extend(temporaries.into_iter().map(Slot::New));
        let first = self.tasks.len();
        let mut is_touched = FxHashSet::default();
        self.tasks.reserve(requests.len());
        for request in requests {
            let action = self.action_for(request)?;
            is_touched.extend(action.slots());
            let owner = Some(application.clone());
            self.tasks.push(Task { action, owner, unread_inputs: Vec::new() });
        }
        let is_left_out = |each: &PlannedArray| each.len() != 0 && !is_touched.contains(&each.slot);
        if let Some(number) = results.iter().position(is_left_out) {
            let name = primitive.name();
            let cause = "no launch or call is given it, or the grid has no blocks";
            return application
                .blamed(Err(error!(Value, "{name} never writes result {number}: {cause}")));
        }
        for (_, slot, _) in stage.inputs.iter().filter(|(_, slot, _)| !is_touched.contains(slot)) {
            self.tasks[first..].iter_mut().for_each(|task| task.unread_inputs.push(*slot));
        }
        Ok(true)
    }

    fn action_for(&mut self, request: Request) -> Result<Action> {
        let operand = |array: PlannedArray| Operand::new(Some(array.slot), array.layout);
        let mut stage = KernelStage::default();
        let (result, output) = match request {
            Request::Launch(launch) => return Ok(Action::Launch(launch)),
            Request::Call(call) => return Ok(Action::Call(call)),
            Request::OnHost(host) => return Ok(Action::OnHost(host)),
            Request::Copy { from, to, conjugates } => {
                let mut value = stage.tape.push(Opcode::Load, to.dtype, smallvec![]);
                if conjugates {
                    value = stage.tape.push(Opcode::Op(Op::Conj), to.dtype, smallvec![value]);
                }
                stage.operands.push(operand(from));
                (value, to)
            }
            Request::Zero(array) => {
                stage
                    .scalars
                    .push(self.scalars.add_fixed(Value::Integer(0).to_scalar(array.dtype)?));
                (stage.tape.push(Opcode::Scalar, array.dtype, smallvec![]), array)
            }
        };
        stage.tape.results.push(result);
        stage.operands.push(operand(output));
        Ok(Action::Kernel(stage))
    }

    /// Replaces a primitive's copy of a whole temporary with a move, if no later task needs the
    /// source, and no earlier one has touched the destination.
    fn move_instead_of_copying(&mut self) {
        let mut first_use = vec![usize::MAX; self.slots.len()];
        let mut last_use = vec![0; self.slots.len()];
        for (number, task) in self.tasks.iter().enumerate() {
            for slot in task.slots() {
                first_use[slot] = first_use[slot].min(number);
                last_use[slot] = last_use[slot].max(number);
            }
        }
        // These buffers may have other owners: a graph's recording keeps what was uploaded for its
        // replays, and work on the host may give one of its inputs as its result.
        for Task { action, .. } in &self.tasks {
            if let Action::Upload(_) | Action::OnHost(_) = action {
                action.slots().into_iter().for_each(|slot| last_use[slot] = usize::MAX);
            }
        }
        self.results.iter().for_each(|&(slot, _)| last_use[slot] = usize::MAX);

        for (number, task) in self.tasks.iter_mut().enumerate() {
            let (Action::Kernel(stage), Some(_)) = (&task.action, &task.owner) else { continue };
            let Some(((from, read), (to, written))) = stage.as_plain_copy() else { continue };
            let size = stage.tape.dtype(0).size();
            let fills = |slot: usize, layout: &Layout| {
                layout.is_identity_of(&layout.shape)
                    && self.slots[slot] == Slot::New(layout.len().saturating_mul(size))
            };
            let is_free = last_use[from] == number && first_use[to] == number;
            if is_free && task.unread_inputs.is_empty() && fills(from, read) && fills(to, written) {
                task.action = Action::Move { from, to };
            }
        }
    }
}

/// A slot, and a layout within it.
type Place<'a> = (usize, &'a Layout);

impl KernelStage {
    /// The source and the destination, if the kernel does nothing but copy one array.
    fn as_plain_copy(&self) -> Option<(Place<'_>, Place<'_>)> {
        let [from, to] = &self.operands[..] else { return None };
        let [load, rest @ ..] = &self.tape.instructions[..] else { return None };
        let is_copy = load.opcode == Opcode::Load
            && rest.iter().all(|each| each.opcode == Opcode::Cast && each.dtype == load.dtype)
            && self.border.is_none();
        is_copy.then_some(((from.slot?, &from.layout), (to.slot?, &to.layout)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_destination_is_found_through_any_view_that_has_each_element_once() {
        let whole = Layout::contiguous(&[2, 3]);
        let within = |shape: &[usize]| {
            Layout::contiguous(&[9, 10]).narrowed(0, 1, shape[0]).narrowed(1, 0, shape[1])
        };
        let found = |view: &Layout| {
            unviewed(view, &within(&view.shape), &whole.shape)
                .map(|layout| (layout.offset, layout.strides.to_vec()))
        };
        assert_eq!(found(&whole), Some((10, vec![10, 1])));
        assert_eq!(found(&whole.transposed()), Some((10, vec![1, 10])));
        assert_eq!(found(&whole.clone().flipped(1)), Some((12, vec![10, -1])));
        assert_eq!(found(&Layout::contiguous(&[1, 6])), Some((10, vec![3, 1])));
        // Rows of 2 that are 10 apart cannot be read as rows of 3.
        assert_eq!(found(&Layout::contiguous(&[3, 2])), None);
        assert_eq!(found(&whole.narrowed(0, 0, 1)), None);
        assert_eq!(found(&whole.narrowed(0, 0, 1).broadcast(&[2, 3]).unwrap()), None);
    }
}

//! Runs plans: finds them in the plan cache, allocates, binds arguments, launches, and frees.

mod arguments;
mod cache;
mod generated;
mod hints;
mod primitives;
mod program;
mod replay;
#[cfg(feature = "distributed")]
pub(crate) mod split;
mod transfer;
mod write;

use std::slice;

use smallvec::SmallVec;

use crate::device::{Device, Taint};
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{Contents, Devices, Node, NodeRef, index_bound};
use crate::plan::{Goal, Keeping, Leaves, Plan, should_keep};
use cache::{Planned, Prepared, find_or_plan, new_key};
use program::Program;

pub(crate) use replay::Replay;
pub(crate) use transfer::{allocate, download, move_to, place_of, upload};
pub(crate) use write::{assign, explain_assign, is_writable, make_unshared, make_writable};

/// Runs a closure with the device of these nodes' arrays as the current one.
pub(crate) fn on_device_of<'a, R>(
    nodes: impl IntoIterator<Item = &'a NodeRef>,
    work: impl FnOnce() -> Result<R>,
) -> Result<R> {
    device_of(nodes)?.scope(work)
}

/// The device of these nodes' arrays, or the current one if they read none.
pub(crate) fn device_of<'a>(nodes: impl IntoIterator<Item = &'a NodeRef>) -> Result<Device> {
    Devices::of(nodes.into_iter().map(|node| &**node)).device()
}

/// Gives an anchored array for each root. They are planned together, so they share their work.
pub(crate) fn evaluate(roots: &[NodeRef]) -> Result<SmallVec<[NodeRef; 2]>> {
    #[cfg(feature = "distributed")]
    if roots.iter().any(|root| root.reads_split()) {
        return split::evaluate_whole(roots);
    }
    let device = device_of(roots)?;
    hints::note_work(roots, device);
    let keeping = Keeping::beneath(roots, true, device);
    keeping.mark_passed_over();
    let with_kept: Vec<_>;
    let all = match keeping.now.is_empty() {
        true => roots,
        false => {
            with_kept = roots.iter().chain(&keeping.now).cloned().collect();
            &with_kept
        }
    };
    run(Goal::Evaluate { kept: keeping.now.len() }, all, device, |program, leaves| {
        let mut results = SmallVec::<[NodeRef; 2]>::new();
        for (number, root) in all.iter().enumerate() {
            results.push(program.result(leaves, number, root.dtype)?);
            if root.buffer().is_none() && should_keep(root) {
                root.keep(&results[number]);
            }
            if root.buffer().is_none()
                && root.dtype == DType::Int64
                && let Some((bound, buffer)) = index_bound(root).zip(results[number].buffer())
            {
                buffer.note_index_bound(bound);
            }
        }
        results.truncate(roots.len());
        Ok(results)
    })
}

/// Gives an anchored array of the root's values.
pub(crate) fn evaluate_one(root: &NodeRef) -> Result<NodeRef> {
    let roots = slice::from_ref(root);
    if root.buffer().is_some() {
        return Ok(root.anchored());
    }
    if root.contents.has(Contents::COSTLY) || root.reads_split() {
        return Ok(evaluate(roots)?.swap_remove(0));
    }
    let device = root.devices.device()?;
    hints::note_work(roots, device);
    run(Goal::Evaluate { kept: 0 }, roots, device, |program, leaves| {
        program.result(leaves, 0, root.dtype)
    })
}

/// Replaces each expression by its stored result. Those on one device are evaluated in one plan, so
/// the work that they share is done once.
pub(crate) fn evaluate_together<'a>(
    nodes: impl IntoIterator<Item = &'a mut NodeRef>,
) -> Result<()> {
    let mut pending = Vec::new();
    for node in nodes.into_iter().filter(|node| node.buffer().is_none()) {
        pending.push((device_of([&*node])?, node));
    }
    while let Some(&(first, _)) = pending.first() {
        let group: Vec<_> = pending.extract_if(.., |(device, _)| *device == first).collect();
        let roots: Vec<NodeRef> = group.iter().map(|(_, node)| (**node).clone()).collect();
        for ((_, node), stored) in group.into_iter().zip(evaluate(&roots)?) {
            *node = stored;
        }
    }
    Ok(())
}

/// Gives a stored node whose elements follow each other in row-major order.
pub(crate) fn evaluate_contiguous(root: &NodeRef) -> Result<NodeRef> {
    match evaluate_one(root)? {
        stored if stored.layout.is_contiguous() => Ok(stored),
        stored => evaluate_one(&crate::graph::copy(stored)),
    }
}

/// Runs the program for some roots on their device. It is planned only if the cache lacks it.
#[inline]
fn run<R>(
    goal: Goal,
    roots: &[NodeRef],
    device: Device,
    finish: impl FnOnce(&Program, &mut Leaves) -> Result<R>,
) -> Result<R> {
    let mut key = new_key(goal, roots, device);
    let mut leaves = Leaves::default();
    leaves.collect(roots, device, &mut key)?;
    let entry = find_or_plan(&key, &leaves, device, || {
        Plan::new(goal, roots, &leaves).map(|(plan, guards)| (Planned::Run(plan), guards))
    })?;
    let Prepared::Run(program) = &entry.prepared else { unreachable!("a key has its goal") };
    device.scope(|| program.run(&mut leaves, []).and_then(|()| finish(program, &mut leaves)))
}

/// Computes each element of a node whose last operation writes through an address.
///
/// # Safety
/// That operation stays within the array at that address, and nobody else can see the array.
pub(crate) unsafe fn scatter(effect: &NodeRef) -> Result<()> {
    if effect.layout.len() == 0 {
        return Ok(());
    }
    #[cfg(feature = "distributed")]
    if effect.reads_split() {
        // SAFETY: the lowered node has the same values and addresses.
        return unsafe { scatter(&split::lowered(effect)?) };
    }
    let (roots, device) = (slice::from_ref(effect), effect.devices.device()?);
    // A scatter's kernel has no outputs, so the values to keep get a plan of their own.
    let keeping = Keeping::beneath(roots, true, device);
    if !keeping.now.is_empty() {
        device.scope(|| evaluate(&keeping.now))?;
    }
    run(Goal::Scatter, roots, device, |_, _| Ok(()))
}

/// Puts the current stream after the last write to an anchored array, and gives the address of its first
/// element.
pub(crate) fn acquire_for_reading(stored: &Node) -> Result<u64> {
    if let Some(buffer) = stored.buffer() {
        let is_here = Device::current().is_ok_and(|current| current == buffer.device());
        assert!(is_here, "an address was taken for work on another device");
        buffer.acquire_for_reading()?;
    }
    Ok(address_of(stored))
}

/// The address of an anchored array's first element. No stream is put in order.
pub(crate) fn address_of(stored: &Node) -> u64 {
    assert!(stored.is_anchored(), "a tracked view may have been evicted");
    let base = stored.buffer().map_or(0, |buffer| buffer.address() as u64);
    base.wrapping_add_signed((stored.layout.offset * stored.dtype.size() as isize) as i64)
}

/// The taint of some stored nodes together.
pub(crate) fn taint_of<'a>(stored: impl IntoIterator<Item = &'a NodeRef>) -> Taint {
    let mut taint = Taint::default();
    stored.into_iter().for_each(|node| place_of(&node.anchored()).0.taint.pass_to(&mut taint));
    taint
}

//! Evaluates, assigns and explains graphs over split arrays, by running the schedules that `split` makes.

mod fetching;
mod runner;

use smallvec::{SmallVec, smallvec};

use crate::device::refuse_while_recording;
use crate::error::Result;
use crate::graph::{self, Devices, Node, NodeRef, no_split_rule};
use crate::layout::{Layout, Parts, Region};
use crate::plan::Explanation;
use crate::ranks::Group;
use crate::split::{
    self, Fetches, Goal, Placement, Schedule, SliceOfParts, Source, cut, group_of, history_of,
    over_parts, parts_of, placement_of,
};
use fetching::{Held, fetch};
use runner::Runner;

pub(crate) use runner::exchange;

/// A `Graph` refuses it even where nothing would be sent, so that a program that runs alone also runs on many ranks.
const WORK: &str = "work on split arrays";

type Arrays = SmallVec<[NodeRef; 2]>;
/// Ordinary expressions for regions of a goal. The last is the largest.
type Pieces = SmallVec<[(Region, NodeRef); 1]>;

/// Gives an array for each root: a split one, or an ordinary one if its value is the same on every rank.
pub(crate) fn evaluate(roots: &[NodeRef]) -> Result<Arrays> {
    refuse_while_recording(WORK)?;
    super::device_of(roots)?.scope(|| evaluate_with(&mut Runner::Run, roots))
}

/// Gives an anchored array for each root, none of which may be split.
pub(super) fn evaluate_whole(roots: &[NodeRef]) -> Result<Arrays> {
    roots.iter().try_for_each(refuse_parts)?;
    Ok(evaluate(roots)?.iter().map(NodeRef::anchored).collect())
}

pub(crate) fn explain(roots: &[NodeRef]) -> Result<Explanation> {
    let device = super::device_of(roots)?;
    let mut explanation = Explanation::empty(device);
    device.scope(|| evaluate_with(&mut Runner::Explain(&mut explanation), roots))?;
    Ok(explanation)
}

/// [`assign`](super::assign), where the target or the value reads a split array.
pub(super) fn assign(target: &mut NodeRef, slice: &Layout, value: NodeRef) -> Result<()> {
    refuse_while_recording(WORK)?;
    Devices::of([&**target, &*value])
        .device()?
        .scope(|| assign_with(&mut Runner::Run, target, slice, value))
}

pub(super) fn explain_assign(
    target: &mut NodeRef,
    slice: &Layout,
    value: NodeRef,
) -> Result<Explanation> {
    let device = Devices::of([&**target, &*value]).device()?;
    let mut explanation = Explanation::empty(device);
    device.scope(|| assign_with(&mut Runner::Explain(&mut explanation), target, slice, value))?;
    Ok(explanation)
}

/// An ordinary expression for a node that has elements, and is the same on every rank.
pub(super) fn lowered(node: &NodeRef) -> Result<NodeRef> {
    refuse_while_recording(WORK)?;
    node.devices.device()?.scope(|| lowered_with(&mut Runner::Run, node))
}

fn lowered_with(runner: &mut Runner, node: &NodeRef) -> Result<NodeRef> {
    refuse_parts(node)?;
    let schedule = Schedule::of_write(&placement_of(node)?.0, node, None)?;
    Ok(Progress::new(&schedule).run(runner, true)?.swap_remove(0).1)
}

fn refuse_parts(node: &NodeRef) -> Result<()> {
    match parts_of(node)?.is_some() {
        true => Err(no_split_rule("this", node.shape())),
        false => Ok(()),
    }
}

fn evaluate_with(runner: &mut Runner, roots: &[NodeRef]) -> Result<Arrays> {
    if let [root] = roots
        && let Some(mut whole) = over_parts(group_of(root), root)
    {
        let (group, placement) = placement_of(root)?;
        runner.evaluate([&mut whole])?;
        return Ok(smallvec![placed(&group, root, &placement, whole)]);
    }
    let schedule = Schedule::new(roots)?;
    let mut progress = Progress::new(&schedule);
    progress.run(runner, false)?;
    let result = |&number: &usize| {
        let Goal { node, placement, .. } = &schedule.goals[number];
        let value = progress.values[number].clone().expect("a root's value is kept");
        placed(&schedule.group, node, placement, value)
    };
    Ok(schedule.roots.iter().map(result).collect())
}

/// The array for a node, given this rank's region of its values.
fn placed(group: &Group, node: &NodeRef, placement: &Placement, value: NodeRef) -> NodeRef {
    match &placement.parts {
        _ if node.as_split_array().is_some() => node.clone(),
        Some(parts) => split::array(group, parts.clone(), node.shape(), placement.history, value),
        None => value,
    }
}

/// The target is its part while it is written. The write would copy that if anything still held the split array, so the
/// value and its schedule are dropped first.
fn assign_with(
    runner: &mut Runner,
    target: &mut NodeRef,
    slice: &Layout,
    value: NodeRef,
) -> Result<()> {
    if slice.len() == 0 {
        return Ok(());
    }
    let Some((split, part)) = target.as_split_array() else {
        if let Some(parts) = parts_of(&value)? {
            if target.buffer().is_some_and(|buffer| buffer.is_foreign()) {
                return Err(no_split_rule("a write to another library's memory", value.shape()));
            }
            let mut divided = divided_for(runner, target, slice, &value, &parts)?;
            // An explanation leaves the target as it is.
            let target = if let Runner::Run = runner {
                *target = divided;
                target
            } else {
                &mut divided
            };
            return assign_with(runner, target, slice, value);
        }
        let lowered = lowered_with(runner, &value)?;
        drop(value);
        return runner.assign(target, slice, lowered);
    };
    let (group, parts) =
        (split.group.clone(), split.parts.clone().expect("a split array has parts"));
    let (shape, mut history) = (target.layout.shape.clone(), split.history);
    let slices = SliceOfParts::new(slice, &shape, &parts)?;
    if let Some(whole) = over_parts(&group, &value) {
        drop(value);
        *target = part.clone();
        let written = runner.assign(target, slice, whole);
        *target = split::array(&group, parts, &shape, history, target.clone());
        return written;
    }
    let schedule = Schedule::of_write(&group, &value, Some(&slices))?;
    let mut pieces = Progress::new(&schedule).run(runner, true)?;
    let of_value = schedule.goals[0].placement.history;
    drop((schedule, value));
    *target = part.clone();
    let written = parts.region(&shape, group.rank()).map_or(Ok(()), |own| {
        // The edges read the target too, so they are stored before the interior is written.
        let edges = pieces.len().saturating_sub(1);
        pieces[..edges].iter_mut().for_each(|(_, edge)| *edge = graph::copy(edge.clone()));
        pieces[..edges].iter().for_each(|(_, edge)| runner.note_temporary(edge));
        runner.evaluate(pieces[..edges].iter_mut().map(|(_, edge)| edge))?;
        pieces.into_iter().rev().try_for_each(|(region, value)| {
            runner.assign(target, &slices.positions(&region, &own), value)
        })
    });
    if let Runner::Run = runner {
        // After a failure on one rank, the histories differ, and so the next exchange fails on all.
        history = history_of(
            target.dtype,
            &slice.shape,
            (history, slice.offset, &slice.strides, of_value, written.is_ok()),
        );
    }
    *target = split::array(&group, parts, &shape, history, target.clone());
    written
}

/// An ordinary array as a split one, so that a slice of it lies about where a split value does. Nothing is sent.
fn divided_for(
    runner: &mut Runner,
    target: &NodeRef,
    slice: &Layout,
    value: &NodeRef,
    parts: &Parts,
) -> Result<NodeRef> {
    let (shape, step) = (target.shape(), slice.strides[parts.axis].unsigned_abs());
    let strides = Layout::contiguous(shape).strides;
    let is_stepped = |&axis: &usize| shape[axis] > 1 && strides[axis].unsigned_abs() <= step;
    let axis = (0..shape.len()).find(is_stepped).unwrap_or(0);
    let own = graph::copy(target.clone());
    let moved = split::moved(&placement_of(value)?.0, own, Some(parts.resized(axis, shape[axis])))?;
    Ok(evaluate_with(runner, &[moved])?.swap_remove(0))
}

/// A schedule as it runs.
struct Progress<'a> {
    schedule: &'a Schedule,
    /// This rank's region of each goal, from when it is stored until its last use.
    values: SmallVec<[Option<NodeRef>; 2]>,
    uses: SmallVec<[usize; 2]>,
}

impl<'a> Progress<'a> {
    fn new(schedule: &'a Schedule) -> Self {
        let mut uses = SmallVec::from_elem(0, schedule.goals.len());
        let read = schedule.goals.iter().flat_map(Goal::sources).filter_map(|source| source.goal);
        read.chain(schedule.roots.iter().copied()).for_each(|goal| uses[goal] += 1);
        Self { schedule, values: SmallVec::from_elem(None, uses.len()), uses }
    }

    fn sources(&self, batch: &'a [usize]) -> impl Iterator<Item = &'a Source> + use<'a> {
        let goals = &self.schedule.goals;
        batch.iter().flat_map(|&goal| goals[goal].sources())
    }

    /// Runs every batch. With `is_write`, the first goal is not stored, and its pieces are returned.
    fn run(&mut self, runner: &mut Runner, is_write: bool) -> Result<Pieces> {
        let Schedule { group, batches, .. } = self.schedule;
        let fetches = Vec::from_iter(batches.iter().map(|batch| Fetches::of(self.sources(batch))));
        let mut unstored = Pieces::new();
        for (number, batch) in batches.iter().enumerate() {
            // Other ranks would wait for this one in any exchange that is still to come.
            let fail_from = |first: usize, runner: &Runner, error: &_| {
                if matches!(runner, Runner::Run)
                    && fetches[first..].iter().any(|each| !each.is_empty())
                {
                    group.fail(error);
                }
            };
            let fetched = match &fetches[number][..] {
                [] => Vec::new(),
                all => fetch(runner, group, all, |source| self.part_of(source))
                    .inspect_err(|error| fail_from(number, runner, error))?,
            };
            let stored = self.build(batch, fetched).and_then(|mut built| {
                if is_write && let Some(place) = batch.iter().position(|&goal| goal == 0) {
                    unstored = built.remove(place).1;
                }
                self.store(runner, built)
            });
            stored.inspect_err(|error| fail_from(number + 1, runner, error))?;
        }
        Ok(unstored)
    }

    fn part_of(&self, source: &Source) -> NodeRef {
        match source.goal {
            Some(goal) => self.values[goal].clone().expect("an earlier batch has stored it"),
            None => source.node.as_split_array().expect("a source is a goal or an array").1.clone(),
        }
    }

    /// The expressions for each goal of a batch. From here on only they hold what the batch was the last to read.
    fn build(
        &mut self,
        batch: &'a [usize],
        fetched: Vec<Held>,
    ) -> Result<SmallVec<[(usize, Pieces); 2]>> {
        let rank = self.schedule.group.rank();
        let of_goal = |&goal: &usize| {
            let pieces = self.schedule.goals[goal].pieces.iter().filter_map(|piece| {
                let read = |node: &Node, wanted: &Region| {
                    let source = piece
                        .sources
                        .iter()
                        .find(|source| source.node.id == node.id)
                        .expect("it is a source");
                    let own = match &source.placement.parts {
                        Some(parts) => parts.region(node.shape(), rank),
                        None => Region::whole(node.shape()),
                    };
                    if let Some(own) = own.filter(|own| own.contains(wanted)) {
                        return cut(&self.part_of(source), &own, wanted);
                    }
                    let held = fetched
                        .iter()
                        .find(|held| held.source == node.id && held.region.contains(wanted));
                    held.map(|held| cut(&held.array, &held.region, wanted))
                        .expect("it has been fetched")
                };
                piece.build(read).transpose()
            });
            Ok((goal, pieces.collect::<Result<_>>()?))
        };
        let built = batch.iter().map(of_goal).collect();
        for goal in self.sources(batch).filter_map(|source| source.goal) {
            self.uses[goal] -= 1;
            self.values[goal].take_if(|_| self.uses[goal] == 0);
        }
        built
    }

    fn store(
        &mut self,
        runner: &mut Runner,
        mut built: SmallVec<[(usize, Pieces); 2]>,
    ) -> Result<()> {
        let Schedule { group, goals, roots, .. } = self.schedule;
        for (_, pieces) in built.iter().filter(|(goal, _)| !roots.contains(goal)) {
            pieces
                .iter()
                .filter(|(_, value)| value.buffer().is_none())
                .for_each(|(_, value)| runner.note_temporary(value));
        }
        let singles = built.iter_mut().filter(|(_, pieces)| pieces.len() == 1);
        runner.evaluate(singles.map(|(_, pieces)| &mut pieces[0].1))?;
        for (goal, mut pieces) in built {
            let Goal { node, placement, .. } = &goals[goal];
            let shape = placement.parts.as_ref().map_or_else(
                || node.shape().into(),
                |parts| parts.shape(node.shape(), group.rank()),
            );
            self.values[goal] = Some(if pieces.len() == 1 {
                pieces.swap_remove(0).1
            } else {
                let mut array = runner.allocate(node.dtype, &shape)?;
                let own = pieces
                    .iter()
                    .map(|(region, _)| region.clone())
                    .reduce(|all, region| all.hull(&region));
                for ((region, value), own) in pieces.into_iter().zip(own.iter().cycle()) {
                    runner.assign(&mut array, &region.positions_in(own), value)?;
                }
                array
            });
        }
        Ok(())
    }
}

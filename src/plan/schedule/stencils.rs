//! Finds the windows in a stage that was written without any: slices of one array at small offsets, or a
//! reduction of sliding windows. Their loads become window functions, so the stage gets tiles with halos.
//!
//! In `u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2]`, the loads are (0, 0), (2, 0) and (1, -1) steps from the
//! first. So they lie in a box of 3 x 2, at its places 1, 5 and 2.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::dtype::{DType, Scalar};
use crate::ir::{
    Boundary, Halo, HaloAxis, Opcode, Reducer, Register, Tape, WindowBody, WindowFunction,
};
use crate::layout::{AxisSet, Dims, Layout};
use crate::plan::heuristics::windows as heuristics;
use crate::plan::{KernelStage, Operand};

/// An array's windows, and the instructions that turn into functions of them.
struct Found {
    dtype: DType,
    operand: Operand,
    functions: Vec<(Register, WindowFunction)>,
    /// The instructions that are no longer needed.
    dropped: Vec<Register>,
}

pub(super) fn find_windows(tape: &mut Tape, stage: &mut KernelStage) {
    if tape.effect.is_some() || tape.halos().next().is_some() {
        return;
    }
    let found =
        if stage.rows.is_empty() { slices(tape, stage) } else { sliding_reduction(tape, stage) };
    let Some(found) = found else { return };
    let rank = found.operand.layout.shape.len();
    found.rewrite(tape, &mut stage.operands);
    stage.operands.iter_mut().for_each(|operand| operand.layout.trim_to(rank));
    (stage.rows, stage.per_row) = (AxisSet::default(), false);
}

/// Each load of numbers, with its operand.
fn loads<'a>(
    tape: &'a Tape,
    stage: &'a KernelStage,
) -> impl Iterator<Item = (Register, &'a Operand)> {
    let inputs = (0..).zip(&tape.instructions).filter(|(_, step)| step.opcode.takes_input());
    let loads = inputs
        .zip(&stage.operands)
        .filter(|((_, step), _)| step.opcode == Opcode::Load && step.dtype.is_number());
    loads.map(|((register, _), operand)| (register, operand))
}

/// An operand that is read by windows of these lengths, none of which crosses its boundary.
fn windowed(
    slot: Option<usize>,
    layout: Layout,
    lens: &[usize],
    read_as: DType,
    span: Option<[isize; 2]>,
) -> Operand {
    let axis = |(&outputs, &len): (&usize, &usize)| HaloAxis {
        extent: outputs + len - 1,
        len,
        start: 0,
        boundary: Boundary::Constant,
    };
    let axes = layout.shape.iter().zip(lens).map(axis).collect();
    Operand {
        slot,
        layout,
        halo: Some(Arc::new(Halo { axes, fill: Scalar::from_bytes(read_as, &[]), span })),
    }
}

/// The few steps along each axis that add up to a distance, if there are such.
fn steps(layout: &Layout, mut distance: isize) -> Option<SmallVec<[isize; 4]>> {
    let mut steps = SmallVec::<[isize; 4]>::new();
    for (&extent, &stride) in layout.shape.iter().zip(&layout.strides) {
        let step = if extent > 1 { (distance + stride / 2).div_euclid(stride) } else { 0 };
        distance -= step * stride;
        steps.push(step);
    }
    (distance == 0 && steps.iter().all(|step| step.unsigned_abs() <= heuristics::MAX_SLICE_STEPS))
        .then_some(steps)
}

/// The largest set of loads that are slices of one array.
fn slices(tape: &Tape, stage: &KernelStage) -> Option<Found> {
    let neighbours = |(register, first): (Register, &Operand)| {
        let is_alike = |&(other, operand): &(Register, &Operand)| {
            (operand.slot, tape.dtype(other)) == (first.slot, tape.dtype(register))
                && operand.layout.non_unit_axes().eq(first.layout.non_unit_axes())
        };
        let placed = |(other, operand): (Register, &Operand)| {
            Some((
                other,
                operand.layout.offset,
                steps(&first.layout, operand.layout.offset - first.layout.offset)?,
            ))
        };
        (first.clone(), Vec::from_iter(loads(tape, stage).filter(is_alike).filter_map(placed)))
    };
    let candidates = loads(tape, stage).filter(|(_, operand)| runs_forwards(&operand.layout));
    let (first, members) = candidates.map(neighbours).max_by_key(|(_, members)| members.len())?;

    let along = |axis: usize| members.iter().map(move |(_, _, steps)| steps[axis]);
    let rank = first.layout.shape.len();
    let lows: Vec<_> = (0..rank).map(|axis| along(axis).min().unwrap_or(0)).collect();
    let lens: Dims =
        (0..rank).map(|axis| (along(axis).max().unwrap_or(0) - lows[axis]) as usize + 1).collect();
    if !heuristics::pays_for_slices(members.len(), &lens) {
        return None;
    }
    let element = |(register, _, steps): &(Register, isize, SmallVec<[isize; 4]>)| {
        let place = (0..rank)
            .fold(0, |place, axis| place * lens[axis] + (steps[axis] - lows[axis]) as usize);
        (
            *register,
            WindowFunction {
                body: WindowBody::Element,
                footprint: Some(vec![place as u32]),
                cost: 0,
            },
        )
    };
    let corner = first
        .layout
        .shifted(lows.iter().zip(&first.layout.strides).map(|(low, stride)| low * stride).sum());
    let offsets = || members.iter().map(|(_, offset, _)| offset - corner.offset);
    let (start, end) = corner.bounds();
    let span = [offsets().min()?, offsets().max()? + end - start];
    let dtype = tape.dtype(members[0].0);
    let operand = windowed(first.slot, corner.clone(), &lens, dtype, Some(span));
    Some(Found {
        dtype,
        operand,
        functions: members.iter().map(element).collect(),
        dropped: Vec::new(),
    })
}

/// Whether a layout has rows that lie one after another, so that its tiles are staged in whole sectors.
fn runs_forwards(layout: &Layout) -> bool {
    layout.non_unit_axes().map(|(_, stride)| stride).is_sorted_by(|outer, inner| outer > inner)
        && layout.non_unit_axes().next_back().is_some_and(|(_, stride)| stride == 1)
}

/// The stage's one reduction, if its terms are an array whose rows step along the result's own axes.
fn sliding_reduction(tape: &Tape, stage: &KernelStage) -> Option<Found> {
    use Reducer::*;
    let [pass] = &tape.passes()[..] else { return None };
    let (&[register], true) = (&pass[..], stage.per_row) else { return None };
    let reduction = &tape.instructions[usize::from(register)];
    let Opcode::Reduce(reducer @ (Sum | Product | Min | Max | NanMin | NanMax)) = &reduction.opcode
    else {
        return None;
    };
    let term = reduction.arguments[0];
    let converted = &tape.instructions[usize::from(term)];
    let load = if converted.opcode == Opcode::Cast { converted.arguments[0] } else { term };
    let (_, terms) = loads(tape, stage).find(|&(other, _)| other == load)?;

    let needed = tape.needed_for(tape.results.iter().copied());
    if needed[usize::from(load)] {
        return None;
    }
    let rank = stage.rows.iter().next()?;
    let (mut layout, mut lens) = (terms.layout.clone(), Dims::from_elem(1, rank));
    layout.shape.truncate(rank);
    layout.strides.truncate(rank);
    for row in stage.rows.iter() {
        let is_its_axis = |&axis: &usize| {
            layout.shape[axis] > 1
                && lens[axis] == 1
                && layout.strides[axis] == terms.layout.strides[row]
        };
        let axis = (0..rank).find(is_its_axis)?;
        lens[axis] = terms.layout.shape[row];
    }
    let count = lens.iter().product();
    if !runs_forwards(&layout) || !heuristics::pays_for_reduction(layout.len(), count) {
        return None;
    }
    let body = WindowBody::Reduce(reducer.clone());
    let function = WindowFunction { body, footprint: None, cost: count as u32 * reducer.cost() };
    let operand = windowed(terms.slot, layout, &lens, tape.dtype(term), None);
    Some(Found {
        dtype: tape.dtype(load),
        operand,
        functions: vec![(register, function)],
        dropped: vec![load, term],
    })
}

impl Found {
    /// The halo becomes the tape's first input.
    fn rewrite(self, tape: &mut Tape, operands: &mut Vec<Operand>) {
        let mut old_operands = std::mem::replace(operands, vec![self.operand]).into_iter();
        let mut new = Tape::default();
        let halo = new.push(Opcode::Halo, self.dtype, smallvec![]);
        let mut renamed = Vec::with_capacity(tape.instructions.len());
        for (register, step) in (0..).zip(&tape.instructions) {
            let operand = step.opcode.takes_input().then(|| old_operands.next()).flatten();
            renamed.push(match self.functions.iter().find(|(own, _)| *own == register) {
                Some((_, function)) => new.push(
                    Opcode::Window(Arc::new(function.clone())),
                    step.dtype,
                    smallvec![halo],
                ),
                None if self.dropped.contains(&register) => halo,
                None => {
                    operands.extend(operand);
                    let arguments =
                        step.arguments.iter().map(|&old| renamed[usize::from(old)]).collect();
                    new.push(step.opcode.clone(), step.dtype, arguments)
                }
            });
        }
        new.results = tape.results.iter().map(|&old| renamed[usize::from(old)]).collect();
        operands.extend(old_operands);
        *tape = new;
    }
}

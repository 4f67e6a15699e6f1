//! Operations whose results depend only on the elements near their own index along the split axis. Each rank applies one
//! to its part and a halo.

use std::sync::Arc;

use smallvec::smallvec;

use super::operations::operation;
use super::placement::{Placement, parts_of, placement_of};
use super::rules::with_empty_inputs;
use super::{cut, whole};
use crate::error::Result;
use crate::graph::split::{Cost, Need, Needs, Rule};
use crate::graph::{self, Inputs, Node, NodeKind, NodeRef, no_split_rule};
use crate::layout::{Parts, Region, Span};
use crate::primitive::{Application, ArrayType};
use crate::ranks::Group;

/// How a primitive's results are divided. It must state its [reach](crate::primitive::Primitive::reach) along the split
/// axis of each split input, and keep that axis in each result.
pub(super) fn parts_by_reach(
    application: &Application,
    inputs: &[NodeRef],
    placements: &[Placement],
) -> Result<Parts> {
    let mut split =
        (0..inputs.len()).filter_map(|input| Some((input, placements[input].parts.as_ref()?)));
    let (first, parts) = split.clone().next().expect("an input is split");
    let has_axis = |shape: &[usize]| shape.get(parts.axis) == Some(&parts.extent());
    let reaches = |input: usize| {
        has_axis(inputs[input].shape()) && application.primitive.reach(input, parts.axis).is_some()
    };
    if split.all(|(input, _)| reaches(input))
        && application.results.iter().all(|result| has_axis(&result.shape))
    {
        return Ok(parts.clone());
    }
    application.blamed(Err(no_split_rule(
        &format!("`{}`", application.primitive.name()),
        inputs[first].shape(),
    )))
}

/// One result of a primitive that states its reach.
struct Reach {
    application: Arc<Application>,
    result: usize,
    axis: usize,
    /// The inputs that are cut, and the furthest that any of them is reached into.
    is_cut: Vec<bool>,
    halo: [usize; 2],
}

impl Reach {
    fn covered(&self, node: &Node, region: &Region) -> Span {
        let Span { start, end } = region.0[self.axis];
        Span::from(
            start.saturating_sub(self.halo[0])
                ..end.saturating_add(self.halo[1]).min(node.shape()[self.axis]),
        )
    }
}

impl Rule for Reach {
    fn needs(&self, node: &Node, region: &Region) -> Needs {
        let need = |(input, own): (usize, &NodeRef)| {
            let all = Region::whole(own.shape())?;
            let region = if self.is_cut[input] {
                all.with(self.axis, self.covered(node, region))?
            } else {
                all
            };
            Some(Need { input, region })
        };
        node.inputs.iter().enumerate().filter_map(need).collect()
    }

    fn build(
        &self,
        node: &Node,
        region: &Region,
        needs: &[Need],
        inputs: Inputs,
    ) -> Result<NodeRef> {
        let result = graph::reapply(&self.application, with_empty_inputs(node, needs, inputs)?)?
            .into_iter()
            .nth(self.result);
        let held =
            whole(node).with(self.axis, self.covered(node, region)).expect("it holds the region");
        match result.filter(|result| (result.dtype, result.shape()) == (node.dtype, &held.shape()))
        {
            Some(result) => cut(&result, &held, region),
            None => Err(no_split_rule(
                &format!("`{}`", self.application.primitive.name()),
                node.shape(),
            )),
        }
    }

    fn cost(&self) -> Cost {
        Cost::High
    }
}

/// An operation with the values of a primitive's result, which [`parts_by_reach`] has placed.
pub(super) fn by_reach(group: &Group, node: &Node, parts: &Parts) -> Result<NodeRef> {
    let primitive = &node.inputs[0];
    let (&NodeKind::Result(result), NodeKind::Primitive(application)) =
        (&node.kind, &primitive.kind)
    else {
        unreachable!("a result reads its primitive")
    };
    let reach = |(input, own): (usize, &NodeRef)| {
        let has_axis = own.shape().get(parts.axis) == Some(&parts.extent());
        has_axis.then(|| application.primitive.reach(input, parts.axis)).flatten()
    };
    let reaches = Vec::from_iter(primitive.inputs.iter().enumerate().map(reach));
    let halo =
        [0, 1].map(|side| reaches.iter().flatten().map(|reach| reach[side]).max().unwrap_or(0));
    let is_cut = reaches.iter().map(Option::is_some).collect();
    let rule = Reach { application: application.clone(), result, axis: parts.axis, is_cut, halo };
    let details = (application.primitive.name(), result);
    operation(
        group,
        &application.results[result],
        Some(parts.clone()),
        details,
        rule,
        primitive.inputs.clone(),
    )
}

/// Gives a sum for each position of some taps along a signal, from how far they slide past its start and its end.
type SlidingSums = fn(NodeRef, NodeRef, [usize; 2]) -> Result<NodeRef>;

struct Sliding {
    /// How far the taps start before the signal.
    before: usize,
    sums: SlidingSums,
}

impl Sliding {
    /// What the taps cover of the signal for some results, and how far they pass each end of that.
    fn covered(&self, node: &Node, region: &Region) -> (Span, [usize; 2]) {
        let [signal, taps] = [0, 1].map(|input| node.inputs[input].layout.len());
        let (start, end) = (region.0[0].start, region.0[0].end - 1 + taps - self.before);
        let overhang = [self.before.saturating_sub(start), end.saturating_sub(signal)];
        (Span::from(start.saturating_sub(self.before)..end.min(signal)), overhang)
    }
}

impl Rule for Sliding {
    fn needs(&self, node: &Node, region: &Region) -> Needs {
        let signal = Region(smallvec![self.covered(node, region).0]);
        smallvec![
            Need { input: 0, region: signal },
            Need { input: 1, region: whole(&node.inputs[1]) }
        ]
    }

    fn build(&self, node: &Node, region: &Region, _: &[Need], inputs: Inputs) -> Result<NodeRef> {
        (self.sums)(inputs[0].clone(), inputs[1].clone(), self.covered(node, region).1)
    }

    fn cost(&self) -> Cost {
        Cost::High
    }
}

/// The sums of a convolution, of whose vectors one reads a split array. The taps overlap the signal at each position.
pub(crate) fn sliding(
    signal: NodeRef,
    taps: NodeRef,
    [before, after]: [usize; 2],
    sums: SlidingSums,
) -> Result<NodeRef> {
    if parts_of(&taps)?.is_some() {
        return Err(no_split_rule(
            "a convolution with two split vectors, or a split shorter one,",
            taps.shape(),
        ));
    }
    let outputs = before + signal.layout.len() + after + 1 - taps.layout.len();
    let group = placement_of(if signal.reads_split() { &signal } else { &taps })?.0;
    let parts = parts_of(&signal)?.map(|parts| parts.resized(0, outputs));
    let result = ArrayType::new(signal.dtype, &[outputs]);
    operation(
        &group,
        &result,
        parts,
        ("sliding", before),
        Sliding { before, sums },
        smallvec![signal, taps],
    )
}

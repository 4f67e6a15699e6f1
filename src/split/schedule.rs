//! Goes from the roots down, and finds what each rank needs of each node, and which nodes are stored on the way.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::heuristics::{self, Wanted};
use super::placement::{Placement, Placements};
use super::rules::NodeRule;
use super::views::SliceOfParts;
use super::{Demand, Fetches, cut, merges, reach, whole};
use crate::error::Result;
use crate::graph::split::{Cost, Needs};
use crate::graph::{Contents, Inputs, Node, NodeKind, NodeRef};
use crate::layout::{Parts, Region, Span};
use crate::ranks::Group;

/// The goals that give some roots, and the batches in which to compute them.
pub(crate) struct Schedule {
    pub group: Group,
    pub goals: Vec<Goal>,
    /// The number of each root's goal.
    pub roots: SmallVec<[usize; 2]>,
    /// The goals of a batch share one exchange, and then one plan.
    pub batches: Vec<Vec<usize>>,
}

/// A value of which each rank computes a region.
pub(crate) struct Goal {
    pub node: NodeRef,
    pub placement: Placement,
    /// One for the whole region, or else its two edges and then its interior, which needs no halo.
    pub pieces: SmallVec<[Piece; 1]>,
}

/// A split array or a stored goal, and what the ranks read of it.
#[derive(Clone)]
pub(crate) struct Source {
    pub node: NodeRef,
    pub placement: Placement,
    pub goal: Option<usize>,
    pub(super) demands: Demands,
}

/// How this rank computes a region of a goal.
pub(crate) struct Piece {
    root: NodeRef,
    pub region: Option<Region>,
    /// The nodes between the root and the sources, from the top down.
    steps: Vec<Step>,
    pub sources: SmallVec<[Source; 2]>,
}

struct Step {
    node: NodeRef,
    rule: NodeRule,
    regions: SmallVec<[(Region, Needs); 1]>,
}

type Demands = SmallVec<[Demand; 1]>;

struct Scheduler {
    placements: Placements,
    /// The node of each goal, and the same values in the form that is computed.
    nodes: Vec<(NodeRef, NodeRef)>,
    goal_of: FxHashMap<u64, usize>,
    /// The nodes that are read from their goals' values.
    stored: FxHashSet<u64>,
}

impl Schedule {
    /// For roots of which some read split arrays.
    pub fn new(roots: &[NodeRef]) -> Result<Self> {
        let mut scheduler =
            Scheduler::around(roots.iter().find(|root| root.reads_split()).expect("one is split"));
        let goals = roots.iter().map(|root| scheduler.goal(root)).collect::<Result<_>>()?;
        scheduler.finish(Vec::new(), goals)
    }

    /// For a value that is assigned to a slice of a split array, or without one to an ordinary array. Its goal is the
    /// first, and is computed last.
    pub fn of_write(group: &Group, value: &NodeRef, slice: Option<&SliceOfParts>) -> Result<Self> {
        let mut scheduler = Scheduler::of(group);
        let placement = scheduler.placements.find(value)?;
        scheduler.nodes.push((value.clone(), value.clone()));
        let demand =
            slice.map_or_else(|| scheduler.own_regions(value, None), |slice| slice.demand.clone());
        let pieces = scheduler.pieces(value, false, demand, slice.and_then(|slice| slice.axis))?;
        scheduler.finish(
            vec![Goal { node: value.clone(), placement, pieces }],
            SmallVec::from_slice(&[0]),
        )
    }
}

impl Scheduler {
    fn of(group: &Group) -> Self {
        let (nodes, goal_of, stored) = Default::default();
        Self { placements: Placements::of(group), nodes, goal_of, stored }
    }

    fn around(node: &Node) -> Self {
        Self::of(&Placements::around(node).group)
    }

    fn group(&self) -> &Group {
        &self.placements.group
    }

    fn own_regions(&self, node: &Node, parts: Option<&Parts>) -> Demand {
        let own = |rank| {
            parts.map_or_else(
                || Region::whole(node.shape()),
                |parts| parts.region(node.shape(), rank),
            )
        };
        (0..self.group().size()).map(own).collect()
    }

    /// The number of the goal that stores a node where it lies. It is added if it is new.
    fn goal(&mut self, node: &NodeRef) -> Result<usize> {
        if let Some(&goal) = self.goal_of.get(&node.id) {
            return Ok(goal);
        }
        self.placements.find(node)?;
        let group = self.group();
        let computed = match (&node.kind, self.crossed_parts(node)) {
            (NodeKind::Reduce(reducer, axes), Some(parts)) => {
                merges::reduction(group, node, reducer, *axes, parts)?
            }
            (NodeKind::Scan(reducer, axes), Some(parts)) => {
                merges::scan(group, node, reducer, *axes, parts)?
            }
            (_, Some(parts)) => reach::by_reach(group, node, parts)?,
            (_, None) => node.clone(),
        };
        self.goal_of.insert(node.id, self.nodes.len());
        self.nodes.push((node.clone(), computed));
        Ok(self.nodes.len() - 1)
    }

    /// The parts of a node's input, if the node's own rule would read across them.
    fn crossed_parts(&self, node: &Node) -> Option<&Parts> {
        let parts = || self.placements.parts(&node.inputs[0]).filter(|parts| parts.ranks() > 1);
        match &node.kind {
            NodeKind::Reduce(_, axes) | NodeKind::Scan(_, axes) => {
                parts().filter(|parts| axes.contains(parts.axis))
            }
            NodeKind::Result(_) => parts(),
            _ => None,
        }
    }

    /// Plans each goal that `goals` lacks, and those that they turn out to need.
    fn finish(mut self, mut goals: Vec<Goal>, roots: SmallVec<[usize; 2]>) -> Result<Schedule> {
        while let Some((node, computed)) = self.nodes.get(goals.len()).cloned() {
            let placement = self.placements.find(&node)?;
            self.placements.find(&computed)?;
            let demand = self.own_regions(&node, placement.parts.as_ref());
            let pieces = self.pieces(
                &computed,
                true,
                demand,
                placement.parts.as_ref().map(|parts| parts.axis),
            )?;
            // A sum of a stencil that is wanted too reads the stored stencil, and so needs no halo.
            if pieces.len() > 1 {
                self.stored.insert(node.id);
            }
            goals.push(Goal { node, placement, pieces });
        }
        Ok(Schedule { batches: batches(&goals), group: self.placements.group, goals, roots })
    }

    /// Plans the regions of a root. `is_own` says that they are where it lies, and `axis` is the one that divides them.
    fn pieces(
        &mut self,
        root: &NodeRef,
        is_own: bool,
        demand: Demand,
        axis: Option<usize>,
    ) -> Result<SmallVec<[Piece; 1]>> {
        let all = self.piece(root, is_own, demand.clone())?;
        let is_divisible =
            all.steps.first().is_none_or(|step| step.rule.get(&step.node).cost() != Cost::Stored);
        let Some((axis, width)) = axis
            .filter(|_| is_divisible)
            .and_then(|axis| Some((axis, all.edge_width(root.shape()[axis])?)))
        else {
            return Ok(SmallVec::from_buf([all]));
        };
        let of_piece = |number: usize, region: &Option<Region>| {
            let Span { start, end } = region.as_ref()?.0[axis];
            let inner_start = (start + width).min(end);
            let inner_end = end.saturating_sub(width).max(inner_start);
            region.as_ref()?.with(
                axis,
                [start..inner_start, inner_end..end, inner_start..inner_end][number].clone(),
            )
        };
        (0..3)
            .map(|number| {
                self.piece(
                    root,
                    is_own,
                    demand.iter().map(|region| of_piece(number, region)).collect(),
                )
            })
            .collect()
    }

    fn piece(&mut self, root: &NodeRef, is_own: bool, demand: Demand) -> Result<Piece> {
        let rank = self.group().rank();
        let mut piece = Piece {
            root: root.clone(),
            region: demand[rank].clone(),
            steps: Vec::new(),
            sources: SmallVec::new(),
        };
        // Ids rise from inputs to users, so a node comes up only once all its users have stated their needs.
        let mut pending = BTreeMap::<u64, (NodeRef, Demands)>::new();
        if is_lowered(root) {
            pending.insert(root.id, (root.clone(), SmallVec::from_buf([demand])));
        }
        while let Some((_, (node, demands))) = pending.pop_last() {
            let placement = self.placements.find(&node)?;
            if node.as_split_array().is_some() {
                piece.sources.push(Source { node, placement, goal: None, demands });
                continue;
            }
            node.inputs.iter().try_for_each(|input| self.placements.find(input).map(drop))?;
            let rule = NodeRule::of(&node, &self.placements);
            let is_goal_itself = is_own && node.id == root.id;
            if !is_goal_itself && self.should_store(&node, &rule, &demands) {
                self.stored.insert(node.id);
                piece.sources.push(Source {
                    goal: Some(self.goal(&node)?),
                    node,
                    placement,
                    demands,
                });
                continue;
            }
            let mut regions = SmallVec::new();
            for demand in merged(demands) {
                let wanted = |region: Option<Region>| {
                    let region = rule.get(&node).widened(&node, region?);
                    Some((rule.get(&node).needs(&node, &region), region))
                };
                let mut each: SmallVec<[_; 1]> = demand.into_iter().map(wanted).collect();
                pass_down(&node, &each, &mut pending);
                regions.extend(each.swap_remove(rank).map(|(needs, region)| (region, needs)));
            }
            piece.steps.push(Step { node, rule, regions });
        }
        Ok(piece)
    }

    fn should_store(&self, node: &Node, rule: &NodeRule, demands: &Demands) -> bool {
        let rule = rule.get(node);
        if self.stored.contains(&node.id)
            || self.crossed_parts(node).is_some()
            || rule.cost() == Cost::Stored
        {
            return true;
        }
        let Some(parts) = self.placements.parts(node).filter(|parts| parts.ranks() > 1) else {
            return false;
        };
        demands.iter().any(|demand| {
            let regions = || {
                demand
                    .iter()
                    .enumerate()
                    .filter_map(|(rank, region)| Some((rank, region.as_ref()?)))
            };
            let remote = |(rank, region): (usize, &Region)| {
                let side = region.0[parts.axis];
                region.len() / side.len() * (side.len() - side.overlap(parts.span(rank)).len())
            };
            let remote = regions().map(remote).fold(0, usize::saturating_add);
            let read = |region: &Region| {
                let needs = rule.needs(node, &rule.widened(node, region.clone()));
                let split = needs
                    .iter()
                    .filter(|need| self.placements.parts(&node.inputs[need.input]).is_some());
                split.map(|need| need.region.len()).fold(0, usize::saturating_add)
            };
            remote != 0 && {
                let elements =
                    regions().map(|(_, region)| region.len()).fold(0, usize::saturating_add);
                let read = regions().map(|(_, region)| read(region)).fold(0, usize::saturating_add);
                heuristics::should_store(
                    rule.cost(),
                    node.layout.len(),
                    Wanted { elements, remote, read },
                )
            }
        })
    }
}

/// Whether a node is built anew for a region. Any other is the same on every rank, and is sliced. Ordinary elementwise
/// nodes are built anew too, so that the planner can never choose to store the whole of one.
fn is_lowered(node: &Node) -> bool {
    let is_elementwise = matches!(node.kind, NodeKind::Compute(_) | NodeKind::View)
        && !node.contents.has(Contents::COSTLY);
    node.reads_split() || is_elementwise && node.layout.len() > 1
}

/// Adds what each rank needs of a node's inputs to their demands. A rank may need an input twice, as a roll does at
/// the ends, and the second needs of all the ranks then make a demand of their own.
fn pass_down(
    node: &Node,
    each: &[Option<(Needs, Region)>],
    pending: &mut BTreeMap<u64, (NodeRef, Demands)>,
) {
    let mut by_input = SmallVec::<[Demands; 3]>::from_elem(Demands::new(), node.inputs.len());
    for (rank, (needs, _)) in
        each.iter().enumerate().filter_map(|(rank, own)| Some((rank, own.as_ref()?)))
    {
        for need in needs.iter().filter(|need| is_lowered(&node.inputs[need.input])) {
            let demands = &mut by_input[need.input];
            let place =
                demands.iter().position(|demand| demand[rank].is_none()).unwrap_or_else(|| {
                    demands.push(Demand::from_elem(None, each.len()));
                    demands.len() - 1
                });
            demands[place][rank] = Some(need.region.clone());
        }
    }
    for (input, demands) in
        node.inputs.iter().zip(by_input).filter(|(_, demands)| !demands.is_empty())
    {
        pending
            .entry(input.id)
            .or_insert_with(|| (input.clone(), Demands::new()))
            .1
            .extend(demands);
    }
}

/// Replaces demands that lie close together by the boxes around them, so that a stencil's operand stays one node.
fn merged(demands: Demands) -> Demands {
    let len =
        |demand: &Demand| demand.iter().flatten().map(Region::len).fold(0, usize::saturating_add);
    let mut kept = Demands::new();
    for demand in demands {
        let hull_with = |other: &Demand| {
            let of_rank = |pair: (&Option<Region>, &Option<Region>)| match pair {
                (Some(a), Some(b)) => Some(a.hull(b)),
                (a, b) => a.clone().or_else(|| b.clone()),
            };
            let hull: Demand = demand.iter().zip(other).map(of_rank).collect();
            heuristics::should_merge(len(&demand), len(other), len(&hull)).then_some(hull)
        };
        match kept.iter().enumerate().find_map(|(place, other)| Some((place, hull_with(other)?))) {
            Some((place, hull)) => kept[place] = hull,
            None => kept.push(demand),
        }
    }
    kept
}

/// Puts each goal in the earliest batch that has its sources, unless that would fetch too much at once.
fn batches(goals: &[Goal]) -> Vec<Vec<usize>> {
    if goals.len() == 1 {
        return vec![vec![0]];
    }
    let mut levels: Vec<Option<usize>> = vec![None; goals.len()];
    let mut pending = Vec::from_iter(0..goals.len());
    while let Some(&goal) = pending.last() {
        let before = pending.len();
        let earlier = || goals[goal].sources().filter_map(|source| source.goal);
        pending.extend(earlier().filter(|&other| levels[other].is_none()));
        if pending.len() == before {
            levels[goal] = Some(
                earlier().filter_map(|other| levels[other]).max().map_or(0, |level| level + 1),
            );
            pending.pop();
        }
    }
    let mut order = Vec::from_iter(0..goals.len());
    order.sort_by_key(|&goal| levels[goal]);
    let (mut batches, mut bytes) = (Vec::<Vec<usize>>::new(), 0usize);
    for goal in order {
        let own = Fetches::of(goals[goal].sources())
            .iter()
            .map(Fetches::most_bytes)
            .fold(0, usize::saturating_add);
        bytes = bytes.saturating_add(own);
        match batches.last_mut() {
            Some(batch)
                if levels[batch[0]] == levels[goal]
                    && (own == 0 || bytes <= heuristics::MAX_SHARED_EXCHANGE) =>
            {
                batch.push(goal)
            }
            _ => {
                batches.push(vec![goal]);
                bytes = own;
            }
        }
    }
    batches
}

impl Goal {
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.pieces.iter().flat_map(|piece| &piece.sources)
    }
}

impl Piece {
    /// How many indices at each end of the regions may read a halo, if the parts are too large to copy for its sake.
    /// `extent` is the root's length along the axis that divides the regions.
    fn edge_width(&self, extent: usize) -> Option<usize> {
        let (mut width, mut is_worth_it) = (0, false);
        for source in &self.sources {
            let Some(parts) = source.placement.parts.as_ref().filter(|parts| parts.ranks() > 1)
            else {
                continue;
            };
            let regions = source.demands.iter().flat_map(|demand| demand.iter().enumerate());
            for (rank, region) in
                regions.filter_map(|(rank, region)| Some((rank, region.as_ref()?)))
            {
                let side = region.0[parts.axis];
                let own = side.overlap(parts.span(rank)).len();
                if own != side.len()
                    && heuristics::is_halo(side.len() - own, parts.span(rank).len())
                {
                    // A root that is much longer than its source spreads each index over several.
                    width = width.max(
                        (side.len() - own)
                            * ((extent + parts.extent() / 2) / parts.extent()).max(1),
                    );
                }
                is_worth_it |= own != side.len()
                    && heuristics::should_compute_edges_apart(region.len() / side.len() * own);
            }
        }
        Some(width).filter(|&width| width != 0 && is_worth_it)
    }

    /// An ordinary expression for this rank's region, if it has one. `read` gives a region of a source.
    pub fn build(
        &self,
        read: impl Fn(&Node, &Region) -> Result<NodeRef>,
    ) -> Result<Option<(Region, NodeRef)>> {
        let Some(region) = &self.region else { return Ok(None) };
        let mut built = FxHashMap::<u64, SmallVec<[(&Region, NodeRef); 1]>>::default();
        let get = |built: &FxHashMap<u64, SmallVec<[(&Region, NodeRef); 1]>>,
                   node: &NodeRef,
                   wanted: &Region| {
            match built.get(&node.id) {
                _ if !is_lowered(node) => cut(node, &whole(node), wanted),
                None => read(node, wanted),
                Some(regions) => {
                    let (held, value) = regions
                        .iter()
                        .find(|(held, _)| held.contains(wanted))
                        .expect("it was demanded");
                    cut(value, held, wanted)
                }
            }
        };
        for Step { node, rule, regions } in self.steps.iter().rev() {
            for (region, needs) in regions {
                let inputs =
                    needs.iter().map(|need| get(&built, &node.inputs[need.input], &need.region));
                let value = rule.get(node).build(
                    node,
                    region,
                    needs,
                    inputs.collect::<Result<Inputs>>()?,
                )?;
                debug_assert_eq!((value.dtype, value.shape()), (node.dtype, &region.shape()[..]));
                built.entry(node.id).or_default().push((region, value));
            }
        }
        get(&built, &self.root, region).map(|value| Some((region.clone(), value)))
    }
}

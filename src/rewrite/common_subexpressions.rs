//! Merges nodes that compute the same values, so that the work is done once.
//!
//! This is value numbering. In `(x * 2).sum() + (x * 2).sum()`, both products get one number, since
//! they apply the same operation to inputs with the same numbers. So do both sums, and the later
//! sum is replaced by the earlier.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Constants, ExprGraph, heuristics};
use crate::error::Result;
use crate::graph::{self, Constant, Node, NodeKind, NodeRef};
use crate::ir::{Function, Opcode, WindowBody};

/// When two constants get the same number.
#[derive(Clone, Copy)]
enum Sameness {
    /// When they are views of one constant. Nodes are then equal whatever the values are.
    Identity,
    /// When they have the same type and bits.
    Value,
    /// When they have the same type. Nodes are then equal for some values.
    Type,
}

pub(super) fn merge(graph: &mut ExprGraph, constants: &mut Constants) -> Result<()> {
    if !may_have_twins(graph.nodes()) {
        return Ok(());
    }
    let mut twins = first_equals(graph, Sameness::Identity);
    let could_be_equal = first_equals(graph, Sameness::Type);
    let nodes = graph.nodes();
    let depends_on_values = |index: usize| {
        could_be_equal[index] != twins[index]
            && heuristics::is_worth_merging_by_value(&nodes[index])
    };
    let undecided: Vec<_> = (0..nodes.len()).filter(|&index| depends_on_values(index)).collect();
    if !undecided.is_empty() {
        constants.were_compared = true;
        let equal_now = first_equals(graph, Sameness::Value);
        undecided.into_iter().for_each(|index| twins[index] = equal_now[index]);
    }

    let old_roots = graph.roots.clone();
    graph.replace_each_after(|node, done| {
        let twin = twins[done.len()];
        // The planner merges repeated reads of a leaf by itself.
        let merges =
            twin != done.len() && !node.inputs.is_empty() && heuristics::is_safe_to_merge(node);
        Ok(merges.then(|| done[twin].clone()))
    })?;
    separate_roots(graph, &old_roots);
    Ok(())
}

/// A quick test that spares most graphs the numbering. Equal nodes have equal estimates.
fn may_have_twins(nodes: &[NodeRef]) -> bool {
    let summary = |node: &NodeRef| {
        let op =
            if let NodeKind::Compute(Opcode::Op(op)) = node.kind { op as usize + 1 } else { 0 };
        (node.depth, node.cost, op, node.layout.len())
    };
    let computed = nodes.iter().filter(|node| !node.inputs.is_empty());
    let mut summaries: SmallVec<[_; 16]> = computed.map(summary).collect();
    summaries.sort_unstable();
    summaries.windows(2).any(|pair| pair[0] == pair[1])
}

/// For each node of the graph, the index of the first node that is equal to it.
fn first_equals(graph: &ExprGraph, sameness: Sameness) -> Vec<usize> {
    let nodes = graph.nodes();
    let mut numbers = Vec::with_capacity(nodes.len());
    // Primitives with the same signature may still differ in their parameters, so each has a list.
    let mut known = FxHashMap::<SmallVec<[usize; 12]>, SmallVec<[usize; 2]>>::default();
    for (index, node) in nodes.iter().enumerate() {
        if may_have_side_effects(node) {
            numbers.push(index);
            continue;
        }
        let mut signature = SmallVec::new();
        node.write_signature(&mut signature);
        signature.extend(leaf_words(node, sameness));
        signature.extend(node.inputs.iter().map(|input| numbers[graph.index_of(input)]));
        let candidates = known.entry(signature).or_default();
        let is_equal = |&other: &usize| match (&node.kind, &nodes[other].kind) {
            (NodeKind::Primitive(own), NodeKind::Primitive(other)) => own == other,
            _ => true,
        };
        numbers.push(candidates.iter().copied().find(is_equal).unwrap_or_else(|| {
            candidates.push(index);
            index
        }));
    }
    numbers
}

/// The words that tell a leaf's data from another's.
fn leaf_words(node: &Node, sameness: Sameness) -> [usize; 2] {
    match (&node.kind, sameness) {
        (NodeKind::Stored(buffer), _) => [Arc::as_ptr(buffer).addr(), 0],
        (NodeKind::Host(values), _) => [Arc::as_ptr(values).addr(), 0],
        (NodeKind::Constant(Constant { id, .. }), Sameness::Identity) => [*id as usize, 0],
        (NodeKind::Constant(Constant { value, .. }), Sameness::Value) => {
            let mut words = [0; 2];
            bytemuck::bytes_of_mut(&mut words)[..value.bytes().len()]
                .copy_from_slice(value.bytes());
            words
        }
        _ => [0, 0],
    }
}

/// A user's function may print, and one in CUDA C may do anything, so each call of one is kept.
fn may_have_side_effects(node: &Node) -> bool {
    let function = match &node.kind {
        NodeKind::Compute(Opcode::Call(function, _)) => Some(&**function),
        NodeKind::Reduce(reducer, _) | NodeKind::Scan(reducer, _) => reducer.function(),
        NodeKind::Window(window) => match &window.function.body {
            WindowBody::Rust(function) => Some(&**function),
            _ => None,
        },
        NodeKind::Primitive(application) => return application.primitive.reports(),
        _ => None,
    };
    function.is_some_and(|function| matches!(function, Function::C(_)) || function.reports())
}

/// Gives roots that were merged a copy each. Arrays that shared a buffer would be right too, but
/// the first write to either would then have to copy it.
fn separate_roots(graph: &mut ExprGraph, old_roots: &[NodeRef]) {
    let mut owners = FxHashMap::default();
    let mut copies = FxHashMap::default();
    let mut roots = graph.roots.clone();
    for (root, old) in roots.iter_mut().zip(old_roots) {
        if *owners.entry(root.id).or_insert(old.id) != old.id {
            *root = copies.entry(old.id).or_insert_with(|| graph::copy(root.clone())).clone();
        }
    }
    if !copies.is_empty() {
        graph.set_roots(&roots);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Op, Reducer};
    use crate::layout::AxisSet;
    use crate::rewrite::testing::{Stub, array, count_nodes, is_op, run, show};

    fn sum(terms: NodeRef) -> Result<NodeRef> {
        let axes = (0..terms.shape().len()).collect();
        graph::reduce(Reducer::Sum, terms, axes)
    }

    fn is_reduction(node: &Node) -> bool {
        matches!(node.kind, NodeKind::Reduce(..))
    }

    #[test]
    fn the_same_operation_on_the_same_view_is_merged_without_a_guard() -> Result<()> {
        let x = array(&[8]);
        let part = |start| graph::view(&x, |layout| Ok(layout.narrowed(0, start, 4)));
        let sine = |start| part(start).map(|part| graph::unary(Op::Sin, part));
        let both = graph::binary(Op::Add, sine(1)?, sine(1)?)?;
        let (graph, constants) = run(merge, &[graph::binary(Op::Add, both, sine(2)?)?]);
        assert_eq!(count_nodes(&graph, |node| is_op(node, Op::Sin)), 2);
        assert!(!constants.were_compared);
        Ok(())
    }

    #[test]
    fn equal_constants_merge_costly_work_under_a_guard() -> Result<()> {
        let x = array(&[100]);
        let total = |factor: f64| sum(graph::binary(Op::Multiply, &x, factor)?);
        for (other, sums) in [(2.0, 1), (3.0, 2)] {
            let (graph, constants) =
                run(merge, &[graph::binary(Op::Add, total(2.0)?, total(other)?)?]);
            assert_eq!(count_nodes(&graph, is_reduction), sums);
            assert!(constants.were_compared);
        }
        Ok(())
    }

    #[test]
    fn a_coincidence_of_constants_leaves_a_cheap_kernel_as_it_is() -> Result<()> {
        let x = array(&[100]);
        let doubled = || graph::binary(Op::Multiply, &x, 2.0);
        let (graph, constants) = run(merge, &[graph::binary(Op::Add, doubled()?, doubled()?)?]);
        assert_eq!(graph.edits(), 0);
        assert!(!constants.were_compared);
        Ok(())
    }

    #[test]
    fn other_arrays_axes_and_reducers_are_told_apart() -> Result<()> {
        let [x, y] = [array(&[4, 4]), array(&[4, 4])];
        let along = |reducer, x: &NodeRef, axis| {
            graph::reduce(reducer, x.clone(), AxisSet::from_iter([axis]))
        };
        let roots = [
            along(Reducer::Sum, &x, 0)?,
            along(Reducer::Sum, &y, 0)?,
            along(Reducer::Sum, &x, 1)?,
            along(Reducer::Max, &x, 0)?,
        ];
        assert_eq!(run(merge, &roots).0.edits(), 0);
        Ok(())
    }

    #[test]
    fn primitives_merge_only_with_equal_parameters() -> Result<()> {
        let x = array(&[4]);
        let result = |parameter, number: usize| {
            let stub = Stub { parameter, ..Stub::default() };
            graph::apply(None, stub, [x.clone()].into_iter().collect())
                .map(|all| all[number].clone())
        };
        let (graph, _) = run(merge, &[result(1, 0)?, result(1, 1)?, result(2, 0)?]);
        assert_eq!(count_nodes(&graph, |node| matches!(node.kind, NodeKind::Primitive(_))), 2);
        assert_eq!(graph.roots[0].inputs[0].id, graph.roots[1].inputs[0].id);
        Ok(())
    }

    #[test]
    fn equal_roots_keep_buffers_of_their_own() {
        let x = array(&[4]);
        let [first, second] = [(); 2].map(|()| graph::unary(Op::Sin, &x));
        let (graph, _) = run(merge, &[first, second.clone(), second]);
        assert_eq!(
            Vec::from_iter(graph.roots.iter().map(|root| show(root))),
            ["sin(x)", "cast(sin(x))", "cast(sin(x))"]
        );
        assert_eq!(graph.roots[1].id, graph.roots[2].id);
    }

    #[test]
    fn a_value_that_may_not_fit_in_memory_gets_no_second_use() -> Result<()> {
        let (column, row) = (array(&[4096, 1]), array(&[4096]));
        let table = || graph::binary(Op::Hypot, &column, &row);
        let along = |axis| graph::reduce(Reducer::Sum, table()?, AxisSet::from_iter([axis]));
        let (graph, _) = run(merge, &[along(0)?, along(1)?, graph::unary(Op::Exp, along(1)?)]);
        assert_eq!(count_nodes(&graph, |node| is_op(node, Op::Hypot)), 2);
        assert_eq!(count_nodes(&graph, is_reduction), 2);
        Ok(())
    }
}

//! Passes that turn a graph into one with the same meaning that runs faster.
//!
//! They run between the graph and the plan, and only when the plan cache misses. So a pass may
//! depend only on what the cache's key holds: kinds of nodes, types, shapes and strides. To learn anything
//! of a constant's value it must ask [`Constants`], which records the answer as a guard.

mod common_subexpressions;
mod constants;
mod gathers;
mod heuristics;
pub(crate) mod narrow_slices;
mod operands;
mod reductions;
mod scalars;
mod stand_ins;
#[cfg(test)]
mod testing;
mod traversal;

use crate::error::Result;
use crate::graph::NodeRef;

pub(crate) use constants::{Constants, Derivation, Predicate, equality_pattern};
pub(crate) use heuristics::{HIDDEN_COST, is_too_large_to_store, row_stays_in_registers};
pub(crate) use stand_ins::with_stand_ins;
pub(crate) use traversal::ExprGraph;
use traversal::Feature;

/// A named pass. It changes the graph in place, and nothing that it does not recognise.
struct Pass {
    name: &'static str,
    /// The pass is skipped for a graph that has no such node.
    needs: Feature,
    run: Run,
}

type Run = fn(&mut ExprGraph, &mut Constants) -> Result<()>;

const fn pass(name: &'static str, needs: Feature, run: Run) -> Pass {
    Pass { name, needs, run }
}

/// The passes, in the order that they run.
const PASSES: [Pass; 8] = [
    // First, so that the later patterns find equal operands to be the same node.
    pass("merge common subexpressions", Feature::Computed, common_subexpressions::merge),
    pass("simplify powers", Feature::Power, scalars::simplify_powers),
    pass("multiply by exact reciprocals", Feature::Division, scalars::multiply_by_reciprocals),
    pass("divide integers", Feature::FloorDivision, scalars::divide_integers_by_multiplying),
    pass("lower gathers", Feature::Gather, gathers::lower),
    pass("reduce before flattening", Feature::Reduction, reductions::reduce_before_flattening),
    pass("reduce long rows in one pass", Feature::Reduction, reductions::reduce_in_one_pass),
    pass("fold operands into primitives", Feature::Primitive, operands::fold_into_primitives),
];

/// Runs every pass over the graph beneath some roots. The roots keep their order.
pub(crate) fn rewrite(roots: &[NodeRef], is_sliced: bool) -> Result<(ExprGraph, Constants)> {
    let mut graph = ExprGraph::new(roots);
    graph.is_sliced = is_sliced;
    let mut constants = Constants::default();
    for &Pass { name, needs, run } in &PASSES {
        if !graph.has(needs) {
            continue;
        }
        let edits = graph.edits();
        run(&mut graph, &mut constants)?;
        if graph.edits() != edits {
            tracing::trace!(pass = name, nodes = graph.edits() - edits, "rewrote");
        }
    }
    Ok((graph, constants))
}

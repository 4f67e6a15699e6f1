//! Turns a graph over split arrays into ordinary graphs over one rank's parts, and the exchanges between them. It makes
//! no call to a device or to another rank, and every rank works out the same exchanges.
//!
//! 1. `placement` finds how each node is divided, from the arrays up. A node stays where its inputs are.
//! 2. `schedule` goes from the roots down, and asks each node's rule what every rank needs of its inputs. A node that
//!    is wanted far from where it lies becomes a *goal* of its own, which is stored first.
//! 3. `fetches` finds what those needs take from other ranks' parts.
//! 4. `exec/split` moves that, and has the rules build this rank's expressions, which are planned as any other.
//!
//! Take `u[1:-1] = u[2:] + u[:-2]`, where each of two ranks has 4 of 8 elements. Rank 0 writes `1..4`, which is `0..3` of
//! the value. So it needs `2..5` and `0..3` of `u`, and fetches element 4. Rank 1 fetches element 3 in the same exchange.
//!
//! In a world of one, `alone` takes the place of steps 2 to 4 where it can.
//!
//! | Rules | For |
//! |---|---|
//! | `rules`, `views`, `gathers` | the kinds of node that `graph` has |
//! | `merges` | reductions and scans along the split axis, which become partial results and a merge |
//! | `reach` | primitives and convolutions, which need a halo |
//! | `operations` | what routines build where a kind of node says too little: transforms, products and joins |

mod alone;
mod fetches;
mod gathers;
mod heuristics;
mod merges;
mod operations;
mod placement;
mod reach;
mod rules;
mod schedule;
mod views;

use smallvec::SmallVec;

use crate::error::Result;
use crate::graph::split::SplitContents;
use crate::graph::split::SplitNode;
use crate::graph::{self, Node, NodeRef};
use crate::layout::{Parts, Region};
use crate::ranks::Group;

pub(crate) use alone::over_parts;
pub(crate) use fetches::Fetches;
pub(crate) use merges::sum_of_parts;
#[cfg(feature = "fft")]
pub(crate) use operations::axis_to_cut;
pub(crate) use operations::{blockwise, join, like, moved, rowwise, stored};
pub(crate) use placement::{Placement, group_of, history_of, parts_of, placement_of};
pub(crate) use reach::sliding;
pub(crate) use schedule::{Goal, Schedule, Source};
pub(crate) use views::SliceOfParts;

/// The region of a node that each rank wants.
type Demand = SmallVec<[Option<Region>; 1]>;

/// A split array of this shape, given this rank's part as an ordinary array.
pub(crate) fn array(
    group: &Group,
    parts: Parts,
    shape: &[usize],
    history: u64,
    part: NodeRef,
) -> NodeRef {
    assert_eq!(
        *part.shape(),
        *parts.shape(shape, group.rank()),
        "a part has its share of the shape"
    );
    let dtype = part.dtype;
    let split = SplitNode {
        group: group.clone(),
        parts: Some(parts),
        history,
        contents: SplitContents::Part(part),
    };
    Node::split(dtype, shape, split, Default::default())
}

/// A region of a value, given an ordinary node for a region that contains it.
pub(crate) fn cut(node: &NodeRef, held: &Region, wanted: &Region) -> Result<NodeRef> {
    if held == wanted {
        Ok(node.clone())
    } else {
        graph::view(node, |layout| Ok(wanted.within(held).cut_from(layout)))
    }
}

/// All of a node that has elements.
fn whole(node: &Node) -> Region {
    Region::whole(node.shape()).expect("a node that is wanted has elements")
}

//! The expression graph: arrays and expressions as untyped nodes, whose values never change.
//!
//! The constructors here check shapes and convert operands to their NumPy types. They never look
//! into their inputs for a faster form: that is the job of the passes in `rewrite`.

mod checks;
mod comparison;
mod creation;
mod devices;
mod elementwise;
mod gather;
mod kept;
mod node;
mod node_ref;
mod primitive;
mod reduction;
mod signature;
#[cfg(feature = "distributed")]
pub(crate) mod split;
mod stored;
mod views;
mod window;

pub(crate) use checks::{
    are_known_within, checked_index, checked_non_negative_index, index_bound, require,
};
pub(crate) use creation::{
    arange, constant, count, host_values, integer, iota, linspace, positions, scalar, zeros,
};
pub(crate) use devices::Devices;
pub(crate) use elementwise::{
    Term, binary, binary_in, call, cast, compute, copy, field, helper, select, unary, with_field,
};
#[cfg(feature = "fft")]
pub(crate) use gather::index_maps::folded_index;
pub(crate) use gather::index_maps::{IndexRange, coordinate, divide_index};
#[cfg(feature = "distributed")]
pub(crate) use gather::index_spans::{index_spans, leading_axis};
pub(crate) use gather::{Pick, gather, gather_along, index_type, picked_positions, picks_of};
pub(crate) use kept::Mark;
#[cfg(feature = "distributed")]
pub(crate) use node::no_split_rule;
pub(crate) use node::{Constant, Contents, HostValues, Inputs, Node, NodeKind};
pub(crate) use node_ref::NodeRef;
#[cfg(feature = "distributed")]
pub(crate) use primitive::reapply;
pub(crate) use primitive::{apply, apply_one, primitive_node};
pub(crate) use reduction::{index_in_row, reduce, reduction_node, scan};
pub(crate) use signature::{Identity, write_array_signature};
pub(crate) use views::{
    address, broadcast_for_assignment, broadcast_to, part, ravel, reshape, row_major, view,
};
pub(crate) use window::{WindowNode, window};

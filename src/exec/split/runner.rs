//! What a schedule's work is given to: the device and the other ranks, or an explanation.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::device::{Buffer, Device};
use crate::dtype::DType;
use crate::error::Result;
use crate::exec;
use crate::graph::{Node, NodeRef};
use crate::layout::Layout;
use crate::plan::Explanation;
use crate::ranks::{Call, Group, Transfer};

pub(super) enum Runner<'a> {
    Run,
    /// Its arrays have no memory, and are only planned.
    Explain(&'a mut Explanation),
}

/// A contiguous array, and the rank that it goes to or comes from.
pub(super) type Message = (usize, NodeRef);

fn transfer((peer, array): &Message) -> Transfer {
    let (buffer, start) = exec::place_of(array);
    Transfer { peer: *peer, buffer: buffer.clone(), start, len: bytes_of(array) }
}

fn bytes_of(array: &Node) -> usize {
    array.layout.len().saturating_mul(array.dtype.size())
}

/// Sends and receives anchored arrays, none of them empty.
///
/// # Safety
///
/// Nobody else can see those that are received, and ranks whose calls agree list matching messages.
pub(crate) unsafe fn exchange(
    group: &Group,
    call: &Call,
    sends: &[Message],
    receives: &[Message],
) -> Result<()> {
    let [sends, receives] = [sends, receives].map(|all| Vec::from_iter(all.iter().map(transfer)));
    // SAFETY: the caller vouches for both.
    unsafe { group.exchange(call, &sends, &receives) }
}

impl Runner<'_> {
    /// A new row-major array on the current device.
    pub fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<NodeRef> {
        match self {
            Self::Run => exec::allocate(dtype, shape),
            Self::Explain(_) => Ok(Node::stored(
                dtype,
                Layout::contiguous(shape),
                Arc::new(Buffer::new(Device::current()?, 0)?),
            )),
        }
    }

    /// Counts an array that is not a result.
    pub fn note_temporary(&mut self, array: &Node) {
        if let Self::Explain(explanation) = self {
            explanation.add_temporary(bytes_of(array));
        }
    }

    /// Replaces each expression by an array, in one plan.
    pub fn evaluate<'a>(&mut self, nodes: impl IntoIterator<Item = &'a mut NodeRef>) -> Result<()> {
        let mut nodes: SmallVec<[_; 2]> =
            nodes.into_iter().filter(|node| node.buffer().is_none()).collect();
        match (&mut *self, &mut nodes[..]) {
            (_, []) => Ok(()),
            (Self::Run, [node]) => exec::evaluate_one(node).map(|array| **node = array),
            (Self::Run, _) => exec::evaluate_together(nodes),
            (Self::Explain(explanation), _) => {
                explanation
                    .add_evaluation(&Vec::from_iter(nodes.iter().map(|node| (**node).clone())))?;
                nodes.into_iter().try_for_each(|node| {
                    self.allocate(node.dtype, node.shape()).map(|array| *node = array)
                })
            }
        }
    }

    pub fn assign(&mut self, target: &mut NodeRef, slice: &Layout, value: NodeRef) -> Result<()> {
        match self {
            Self::Run => exec::assign(target, slice, value),
            Self::Explain(explanation) => {
                exec::explain_assign(target, slice, value).map(|write| explanation.append(write))
            }
        }
    }

    /// # Safety
    ///
    /// As for [`exchange`].
    pub unsafe fn exchange(
        &mut self,
        group: &Group,
        call: &Call,
        sends: &[Message],
        receives: &[Message],
    ) -> Result<()> {
        let Self::Explain(explanation) = self else {
            // SAFETY: the caller vouches for the messages.
            return unsafe { exchange(group, call, sends, receives) };
        };
        let [sent, received] =
            [sends, receives].map(|all| all.iter().map(|(_, array)| bytes_of(array)).sum());
        let mut peers = Vec::from_iter(sends.iter().chain(receives).map(|&(peer, _)| peer));
        peers.sort_unstable();
        peers.dedup();
        explanation.add_exchange(sent, received, &peers);
        Ok(())
    }
}

//! Explains a write, from the same plan and the same choice of a way that running it would use.

use std::slice;
use std::sync::Arc;

use super::programs::{Route, Written};
use super::{Way, Write, buffer_of, plan_copy, with_write};
use crate::error::{Result, counted};
use crate::graph::{self, Devices, Node, NodeRef};
use crate::layout::Layout;
use crate::plan::{Explanation, Leaves};

/// What [`assign`](super::assign) would do with these arguments.
pub(crate) fn explain_assign(
    target: &mut NodeRef,
    slice: &Layout,
    value: NodeRef,
) -> Result<Explanation> {
    #[cfg(feature = "distributed")]
    if target.reads_split() || value.reads_split() {
        return crate::exec::split::explain_assign(target, slice, value);
    }
    let device = Devices::of([&**target, &*value]).device()?;
    // Planning anchors the target. That must not outlast this call if others share the buffer, since
    // their writes would then copy it.
    let is_alone = target.reference_count() == 1 && Arc::strong_count(buffer_of(target)) == 1;
    let target = if target.is_anchored() || is_alone { target } else { &mut target.anchored() };
    match slice.len() {
        0 => Ok(Explanation::empty(device)),
        _ => device.scope(|| with_write(device, target, slice, value, |write, _| write.explain())),
    }
}

impl Write<'_> {
    fn explain(self) -> Result<Explanation> {
        let mut explanation = Explanation::empty(self.device);
        let claim = self.claim();
        let way = self.choose(claim.is_some());
        let reason = match (&claim, self.place) {
            (Some(_), _) => "the value may read elements that other threads write",
            (None, None) => "strides cannot express the slice in its buffer",
            (None, _) if self.target.layout.may_repeat() => "it is a broadcast",
            (None, _) if !buffer_of(self.target).is_writable() => "its buffer cannot be written",
            (None, _) => "a clone, a large view or an expression still holds it",
        };
        let stays = matches!(way, Way::InPlace | Way::ThroughTemporary);
        let evictions =
            Vec::from_iter(claim.iter().filter(|_| stays).flat_map(|it| it.evictions()));
        let mut copied = 0;
        for part in &evictions {
            copied += part.len();
            explanation.add_evaluation(slice::from_ref(&graph::copy(self.elements(part))))?;
        }

        let plan = |route| self.programs.plan(route, self.written());
        let moves = format!("the array moves to a new buffer, because {reason}");
        let mut summary = match way {
            Way::InPlace => {
                explanation.add_plan(plan(self.route_in_place()), false)?;
                "the array is written in place".into()
            }
            Way::ThroughTemporary => {
                copied += self.slice.len();
                explanation.add_plan(plan(Route::ToTemporary), true)?;
                // Any row-major array of this shape has the same plan as the temporary.
                let temporary = self.elements(&Layout::contiguous(&self.slice.shape));
                let place = self.place.expect("strides express the slice");
                self.explain_copy(&temporary, place, &mut explanation)?;
                format!("the value goes through a temporary, because {reason}")
            }
            Way::WithBorder => {
                copied += self.target.layout.len() - self.slice.len();
                explanation.add_plan(plan(Route::WithBorder), false)?;
                moves
            }
            Way::ToNewBuffer(kept_parts) => {
                for part in &kept_parts {
                    copied += part.len();
                    self.explain_copy(&graph::part(self.target, part), part, &mut explanation)?;
                }
                explanation.add_plan(plan(Route::ToNewBuffer), false)?;
                moves
            }
        };
        if !evictions.is_empty() {
            let views = counted(evictions.len(), "view");
            summary += &format!(", after a copy of {views} that it would change");
        }
        Ok(explanation.of_write(summary, self.bytes(copied)))
    }

    /// An array over the target's buffer, only to be planned.
    fn elements(&self, layout: &Layout) -> NodeRef {
        Node::stored(self.target.dtype, layout.clone(), buffer_of(self.target).clone())
    }

    fn explain_copy(
        &self,
        from: &NodeRef,
        to: &Layout,
        explanation: &mut Explanation,
    ) -> Result<()> {
        let buffer = buffer_of(self.target);
        let (mut leaves, slice) = (Leaves::default(), &Layout::contiguous(&to.shape));
        let entry = plan_copy(self.device, from, buffer, to, &mut leaves)?;
        let route = Route::InPlace { may_skip_copy: false };
        let written = Written { shape: &to.shape, slice, free_length: leaves.free_length };
        explanation.add_plan(entry.write_programs().plan(route, written), false)
    }
}

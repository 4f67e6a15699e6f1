//! Writes into an array, with the result that a program would get if the value were computed first
//! and nobody else could see the buffer. [`Way`] lists the ways to do that.

mod explain;
mod programs;
mod sharing;

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::cache::Entry;
use crate::device::{Buffer, Device, Taint, count_write_copy};
use crate::error::Result;
use crate::graph::{self, Devices, Node, NodeRef};
use crate::layout::Layout;
use crate::plan::write_heuristics::{prefers_fused_border, prefers_new_buffer};
use crate::plan::{Base, Border, Keeping, Leaves, Read, Resize};
use programs::{Destination, Route, Written, find_write_plan};
use sharing::Claim;

pub(crate) use explain::explain_assign;
pub(super) use programs::{WritePlan, WritePrograms};
pub(crate) use sharing::{is_writable, make_unshared, make_writable};

/// How a write is done, from the cheapest. The first and the third keep the array in its buffer, so
/// they need it to be shared with nothing but tracked views. Those that would change are evicted.
enum Way {
    /// The kernel's reads do not race with its writes. So `a[1:] = b[1:] * 2` is one kernel.
    InPlace,
    /// The array moves to a new buffer, and the kernel's last blocks copy the elements around the
    /// slice. A stencil such as `u[1:-1] = u[2:] + u[:-2]` is done so.
    WithBorder,
    /// The value goes to a temporary, which is then copied in place. The slice is a small part.
    ThroughTemporary,
    /// The array moves to a new buffer, after separate copies of these parts of it.
    ToNewBuffer(Vec<Layout>),
}

/// A write that has been planned.
struct Write<'a> {
    device: Device,
    /// An anchored array.
    target: &'a NodeRef,
    /// Positions in the target's row-major order.
    slice: &'a Layout,
    /// The slice within the target's buffer, if strides can express it.
    place: Option<&'a Layout>,
    programs: &'a WritePrograms,
    leaves: &'a mut Leaves,
    /// The values that the write's plan stores for keeping.
    kept: &'a [NodeRef],
}

/// Writes `value` to a slice of the stored node `target`. The slice counts positions in row-major
/// order and has the value's shape. The target changes only in the last launch, or after it.
pub(crate) fn assign(target: &mut NodeRef, slice: &Layout, value: NodeRef) -> Result<()> {
    #[cfg(feature = "distributed")]
    if target.reads_split() || value.reads_split() {
        return super::split::assign(target, slice, value);
    }
    let device = Devices::of([&**target, &*value]).device()?;
    if slice.len() == 0 {
        return Ok(());
    }
    super::hints::note_work(std::slice::from_ref(&value), device);
    let run = |write: Write, keeping: &Keeping| {
        keeping.mark_passed_over();
        write.run()
    };
    if let Some(moved) = device.scope(|| with_write(device, target, slice, value, run))? {
        *target = moved;
    }
    Ok(())
}

/// Plans a write, and hands it to `finish`.
#[inline]
fn with_write<R>(
    device: Device,
    target: &mut NodeRef,
    slice: &Layout,
    value: NodeRef,
    finish: impl FnOnce(Write, &Keeping) -> Result<R>,
) -> Result<R> {
    target.anchor();
    let mut roots = SmallVec::<[NodeRef; 2]>::new();
    roots.push(value);
    let keeping = Keeping::beneath(&roots, false, device);
    keeping.now.iter().for_each(|kept| roots.push(kept.clone()));
    let place = target.layout.through(slice);
    let destination = Destination {
        buffer: buffer_of(target),
        shape: target.shape(),
        slice,
        place: place.as_ref(),
    };
    let mut leaves = Leaves::default();
    let entry: Rc<Entry> = find_write_plan(device, &roots, destination, &mut leaves)?;
    // The value's graph may be all that still shares the target.
    drop(roots);
    leaves.forget_stand_ins();
    let programs = entry.write_programs();
    let (place, leaves, kept) = (place.as_ref(), &mut leaves, &keeping.now[..]);
    finish(Write { device, target, slice, place, programs, leaves, kept }, &keeping)
}

impl<'a> Write<'a> {
    /// Queues the write, and gives the target's new node if it has moved.
    #[inline]
    fn run(mut self) -> Result<Option<NodeRef>> {
        let claim = self.claim();
        let mut way = self.choose(claim.is_some());
        if let (Some(claim), Way::InPlace | Way::ThroughTemporary) = (claim, &way)
            && !claim.take()?
        {
            way = self.choose(false);
        }
        match way {
            Way::InPlace => self.in_place().map(|()| None),
            Way::ThroughTemporary => self.through_temporary().map(|()| None),
            Way::WithBorder => self.with_border().map(Some),
            Way::ToNewBuffer(kept_parts) => self.move_to_new_buffer(&kept_parts).map(Some),
        }
    }

    /// The leaves that are in the target's buffer.
    fn aliases(&self) -> usize {
        let bases = self.leaves.bases.iter().flatten();
        bases.filter(|base| Arc::ptr_eq(&base.buffer, buffer_of(self.target))).count()
    }

    /// What it would take to stay in the target's buffer, if that is possible and worth it.
    #[inline]
    fn claim(&self) -> Option<Claim<'a>> {
        let unwritten = self.target.layout.len() - self.slice.len();
        Claim::new(self.target, self.place?, self.aliases(), unwritten, || self.may_taint())
    }

    /// Whether the value may carry a fault that the target does not.
    fn may_taint(&self) -> bool {
        let is_tainted = |base: &Base| {
            !Arc::ptr_eq(&base.buffer, buffer_of(self.target)) && base.buffer.taint.may_have_fault()
        };
        self.programs.write.may_fault || self.leaves.bases.iter().flatten().any(is_tainted)
    }

    /// Whether a stage with these reads might see what it writes in the target's buffer.
    #[inline]
    fn races(&self, reads: &[Read]) -> bool {
        let size = self.target.dtype.size();
        let resize = Resize::between(self.programs.write.free_length, self.leaves.free_length);
        reads.iter().any(|read| {
            let base = self.leaves.base(read.slot);
            Arc::ptr_eq(&base.buffer, buffer_of(self.target))
                && self
                    .place
                    .is_none_or(|place| read.races_with(base.position(size), place, resize))
        })
    }

    #[inline]
    fn choose(&self, could_stay: bool) -> Way {
        if could_stay && !self.races(&self.programs.write.kernel_reads) {
            return Way::InPlace;
        }
        let size = self.target.dtype.size();
        let moving = self.programs.moving(self.written());
        if let Some(border) = &moving.border
            && self.target.layout.is_contiguous()
            && prefers_fused_border(border, size, could_stay)
        {
            return Way::WithBorder;
        }
        let whole = || vec![Layout::contiguous(self.target.shape())];
        let kept_parts = moving.border.as_ref().map_or_else(whole, Border::slabs);
        let kept = kept_parts.iter().map(Layout::len).sum::<usize>();
        if prefers_new_buffer(self.bytes(self.slice.len()), self.bytes(kept), kept_parts.len()) {
            Way::ToNewBuffer(kept_parts)
        } else if could_stay {
            Way::ThroughTemporary
        } else {
            Way::ToNewBuffer(whole())
        }
    }

    #[inline]
    fn written(&self) -> Written<'a> {
        let free_length = self.leaves.free_length;
        Written { shape: self.target.shape(), slice: self.slice, free_length }
    }

    fn bytes(&self, elements: usize) -> usize {
        elements.saturating_mul(self.target.dtype.size())
    }

    #[inline]
    fn route_in_place(&self) -> Route {
        Route::InPlace { may_skip_copy: !self.races(&self.programs.write.primitive_reads) }
    }

    /// Runs the value's program, and keeps the values that it was to keep. `others` are the
    /// destination, and then the old array if a border is copied from it.
    #[inline]
    fn compute<const N: usize>(
        &mut self,
        route: Route,
        others: [Base; N],
    ) -> Result<Option<NodeRef>> {
        self.programs.with_program(route, self.device, self.written(), |program| {
            program.run(self.leaves, others)?;
            for (number, node) in (1..).zip(self.kept) {
                node.keep(&*program.result(self.leaves, number, node.dtype)?);
            }
            let is_wanted = matches!(route, Route::ToTemporary);
            is_wanted.then(|| program.result(self.leaves, 0, self.target.dtype)).transpose()
        })
    }

    #[inline]
    fn in_place(&mut self) -> Result<()> {
        let buffer = buffer_of(self.target);
        let place = self.place.expect("strides express the slice");
        let replaces_all =
            self.slice.len() == self.target.layout.len() && Arc::strong_count(buffer) == 1;
        let old_taint = if replaces_all { buffer.taint.take() } else { Taint::default() };
        let base = Base::of(buffer.clone(), place, self.target.dtype.size());
        let written = self.compute(self.route_in_place(), [base]).map(drop);
        written.inspect_err(|_| buffer.taint.add(&old_taint))
    }

    fn through_temporary(&mut self) -> Result<()> {
        let temporary = self.compute(Route::ToTemporary, [])?.expect("the value has been stored");
        let place = self.place.expect("strides express the slice");
        copy_into(self.device, &temporary, buffer_of(self.target), place)?;
        self.note_copy(self.slice.len());
        Ok(())
    }

    fn with_border(&mut self) -> Result<NodeRef> {
        let new = self.new_array()?;
        let old = buffer_of(self.target).clone();
        let old = Base::at(old, self.target.layout.offset, self.target.dtype.size());
        self.compute(Route::WithBorder, [buffer_of(&new).clone().into(), old])?;
        self.note_copy(self.target.layout.len() - self.slice.len());
        Ok(new)
    }

    fn move_to_new_buffer(&mut self, kept_parts: &[Layout]) -> Result<NodeRef> {
        let new = self.new_array()?;
        for part in kept_parts {
            copy_into(self.device, &graph::part(self.target, part), buffer_of(&new), part)?;
        }
        self.compute(Route::ToNewBuffer, [buffer_of(&new).clone().into()])?;
        self.note_copy(kept_parts.iter().map(Layout::len).sum());
        Ok(new)
    }

    fn new_array(&self) -> Result<NodeRef> {
        super::allocate(self.target.dtype, self.target.shape())
    }

    fn note_copy(&self, elements: usize) {
        note_copy(self.bytes(elements), self.bytes(self.slice.len()));
    }
}

/// Counts a copy that a write of `written_bytes` has made.
fn note_copy(bytes: usize, written_bytes: usize) {
    if bytes != 0 {
        count_write_copy(bytes);
        crate::hints::note_write_copy(bytes, written_bytes);
    }
}

/// Writes a value at `place` in a buffer. The value does not read the buffer, and the buffer is
/// ready to be written on the current stream.
pub(super) fn copy_into(
    device: Device,
    value: &NodeRef,
    buffer: &Arc<Buffer>,
    place: &Layout,
) -> Result<()> {
    let mut leaves = Leaves::default();
    let slice = &Layout::contiguous(&place.shape);
    let entry = plan_copy(device, value, buffer, place, &mut leaves)?;
    let base = Base::of(buffer.clone(), place, value.dtype.size());
    let route = Route::InPlace { may_skip_copy: false };
    let written = Written { shape: &place.shape, slice, free_length: leaves.free_length };
    let run = |program: &super::program::Program| program.run(&mut leaves, [base]);
    entry.write_programs().with_program(route, device, written, run)
}

fn plan_copy(
    device: Device,
    value: &NodeRef,
    buffer: &Arc<Buffer>,
    place: &Layout,
    leaves: &mut Leaves,
) -> Result<Rc<Entry>> {
    let slice = &Layout::contiguous(&place.shape);
    let destination = Destination { buffer, shape: &place.shape, slice, place: Some(place) };
    find_write_plan(device, std::slice::from_ref(value), destination, leaves)
}

#[inline]
fn buffer_of(array: &Node) -> &Arc<Buffer> {
    array.buffer().expect("an array is stored")
}

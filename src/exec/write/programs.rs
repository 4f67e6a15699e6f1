//! The cached plan of a write, and the programs that are made from it.
//!
//! Where the value goes depends on who else holds the target, and on where the slices lie. Both are
//! known only when the write runs, so one plan serves each [`Route`].

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use crate::device::{Buffer, Device};
use crate::error::Result;
use crate::exec::cache::{Entry, Planned, Prepared, find_or_plan, new_key};
use crate::exec::program::Program;
use crate::graph::NodeRef;
use crate::layout::Layout;
use crate::plan::{ALIGNMENT, Border, Goal, Leaves, Plan, Read, Resize, lowest_position};

/// All that planning finds out about a write.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::exec) struct WritePlan {
    /// It is taken, and not cloned, if the write is not cached.
    plan: RefCell<Plan>,
    /// If strides express the slice within the target's buffer: its base's alignment, and its layout
    /// from there.
    place: Option<(usize, Layout)>,
    /// What the last kernel reads, and what a primitive just before it does.
    pub(super) kernel_reads: Vec<Read>,
    pub(super) primitive_reads: Vec<Read>,
    pub(super) may_fault: bool,
    /// The free length that all of this was planned for.
    pub(super) free_length: Option<usize>,
}

impl WritePlan {
    /// The same plan for another free length, without what only `explain` shows.
    pub fn comparable(mut self, length: Option<usize>) -> Self {
        if let Some(resize) = Resize::between(self.free_length, length) {
            let reads = self.kernel_reads.iter_mut().filter_map(|read| read.layout.as_mut());
            let place = self.place.iter_mut().map(|(_, place)| place);
            reads.chain(place).for_each(|layout| resize.layout(layout));
        }
        self.free_length = length;
        self.plan.get_mut().resize(length);
        self.plan.get_mut().forget_reasons();
        self
    }
}

/// Where the plan's last kernel writes.
#[derive(Clone, Copy)]
pub(super) enum Route {
    InPlace { may_skip_copy: bool },
    ToTemporary,
    WithBorder,
    ToNewBuffer,
}

/// A program for each route, made when it is first needed.
pub(in crate::exec) struct WritePrograms {
    pub(super) write: WritePlan,
    /// Whether it may serve again. If not, only one of its programs will be made.
    is_cached: bool,
    in_place: [OnceCell<Program>; 2],
    to_temporary: OnceCell<Program>,
    moving: RefCell<Option<Rc<Moving>>>,
}

/// The routes to a new buffer, which depend on where the slice starts and ends. Only the latest are kept: a
/// write that copies the whole array gains little from a cached program.
pub(super) struct Moving {
    offset: isize,
    free_length: Option<usize>,
    pub border: Option<Border>,
    with_border: OnceCell<Program>,
    to_new_buffer: OnceCell<Program>,
}

/// What one run of a write's plan is for.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    /// The array's shape, and the slice's positions in its row-major order.
    pub shape: &'a [usize],
    pub slice: &'a Layout,
    pub free_length: Option<usize>,
}

/// A slice of an array of some shape.
#[derive(Clone, Copy)]
pub(super) struct Destination<'a> {
    pub buffer: &'a Arc<Buffer>,
    pub shape: &'a [usize],
    /// Positions in the array's row-major order.
    pub slice: &'a Layout,
    /// Positions in the buffer, if strides can express them.
    pub place: Option<&'a Layout>,
}

/// Finds the plan that writes the first root, and stores any others.
#[inline]
pub(super) fn find_write_plan(
    device: Device,
    roots: &[NodeRef],
    Destination { buffer, shape, slice, place }: Destination,
    leaves: &mut Leaves,
) -> Result<Rc<Entry>> {
    let size = roots[0].dtype.size();
    let mut key = new_key(Goal::Write, roots, device);
    leaves.collect(roots, device, &mut key)?;
    leaves.add_target(buffer, shape, size, &mut key);
    key.add_list(slice.strides.iter().map(|&stride| stride as usize));
    let is_part = slice.len() < shape.iter().product();
    let place = place.map(|place| {
        let base = lowest_position(place);
        let address = buffer.address().wrapping_add_signed(base.wrapping_mul(size as isize));
        let alignment = leaves.claimed_alignment(address, place, size, is_part);
        key.add([alignment]);
        key.add_list(place.strides.iter().map(|&stride| stride as usize));
        (alignment, base, place)
    });
    find_or_plan(&key, leaves, device, || {
        let (mut plan, guards) = Plan::new(Goal::Write, roots, leaves)?;
        plan.last_kernel().is_sliced |= is_part;
        let kernel_reads = place.map(|(_, _, place)| plan.reads_of_last_kernel(place, size));
        let write = WritePlan {
            place: place.map(|(alignment, base, place)| (alignment, place.shifted(-base))),
            kernel_reads: kernel_reads.unwrap_or_default(),
            primitive_reads: plan.reads_of_last_primitive(size),
            may_fault: plan.may_fault(),
            free_length: plan.free_length,
            plan: RefCell::new(plan),
        };
        Ok((Planned::Write(Box::new(write)), guards))
    })
}

impl Entry {
    pub(super) fn write_programs(&self) -> &WritePrograms {
        let Prepared::Write(programs) = &self.prepared else { unreachable!("a key has its goal") };
        programs
    }
}

impl WritePrograms {
    pub fn new(write: WritePlan, is_cached: bool) -> Self {
        let (in_place, to_temporary, moving) = Default::default();
        Self { write, is_cached, in_place, to_temporary, moving }
    }

    /// The routes to a new buffer.
    pub(super) fn moving(&self, Written { shape, slice, free_length }: Written) -> Rc<Moving> {
        let (mut latest, offset) = (self.moving.borrow_mut(), slice.offset);
        latest.take_if(|moving| (moving.offset, moving.free_length) != (offset, free_length));
        let new = || {
            let (with_border, to_new_buffer) = Default::default();
            let border = Border::around(shape, slice);
            Rc::new(Moving { offset, free_length, border, with_border, to_new_buffer })
        };
        latest.get_or_insert_with(new).clone()
    }

    /// The plan for a route.
    pub(super) fn plan(&self, route: Route, written: Written) -> Plan {
        let (plan, slice) = (&self.write.plan, written.slice);
        let mut plan = if self.is_cached { plan.borrow().clone() } else { plan.take() };
        plan.resize(written.free_length);
        // A program for a new buffer knows where the slice ends, and so serves one length.
        plan.free_length.take_if(|_| matches!(route, Route::WithBorder | Route::ToNewBuffer));
        match route {
            Route::InPlace { may_skip_copy } => {
                let (alignment, mut place) =
                    self.write.place.clone().expect("strides express the slice");
                let resize = Resize::between(self.write.free_length, written.free_length);
                resize.inspect(|resize| resize.layout(&mut place));
                plan.redirected(alignment, place, may_skip_copy)
            }
            Route::ToTemporary => plan,
            Route::WithBorder => {
                let border = self.moving(written).border.clone().expect("the slice is a box");
                plan.redirected(ALIGNMENT, slice.clone(), true).with_border(border)
            }
            Route::ToNewBuffer => plan.redirected(ALIGNMENT, slice.clone(), true),
        }
    }

    /// Calls `work` with the program for a route.
    #[inline]
    pub(super) fn with_program<R>(
        &self,
        route: Route,
        device: Device,
        written: Written,
        work: impl FnOnce(&Program) -> Result<R>,
    ) -> Result<R> {
        let moving;
        let cell = match route {
            Route::InPlace { may_skip_copy } => &self.in_place[usize::from(may_skip_copy)],
            Route::ToTemporary => &self.to_temporary,
            Route::WithBorder | Route::ToNewBuffer => {
                moving = self.moving(written);
                let has_border = matches!(route, Route::WithBorder);
                if has_border { &moving.with_border } else { &moving.to_new_buffer }
            }
        };
        work(match cell.get() {
            Some(program) => program,
            None => {
                let new = Program::new(self.plan(route, written), device)?;
                cell.get_or_init(|| new)
            }
        })
    }
}

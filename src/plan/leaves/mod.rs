//! Splits a graph into the plan cache's key and its leaves: the arrays, scalars and host values,
//! which a plan knows only by number.

mod arrays;

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::free_length::{LengthFinder, may_need_wide_index};
use super::heuristics::general::has_little_work;
use super::heuristics::windows::MIN_STENCIL_ELEMENTS;
use super::small_map::SmallMap;
use super::{Base, ForcedSchedule, PlanKey};
use crate::device::{Buffer, Device, Profile};
use crate::dtype::{DType, Scalar};
use crate::error::{Result, bail};
use crate::graph::{Contents, HostValues, Node, NodeKind, NodeRef};
use crate::primitive::Application;
use crate::rewrite::narrow_slices;
use arrays::SlotKey;

/// A generated kernel copies whole elements into each thread's own memory.
const MAX_ELEMENT_BYTES: usize = 64 << 10;

/// Words of the key that go before a stand-in. No signature starts with 0, and no node that is met
/// again has such a place.
const STAND_IN: [usize; 2] = [0, usize::MAX];
const EVICTED: [usize; 2] = [0, usize::MAX - 1];

/// The base of each slot of a plan, for as long as the slot has one.
pub(crate) type Bases = SmallVec<[Option<Base>; 8]>;

/// What a graph reads. Each list is in the order of a walk, so it is the same for the same key, and
/// has no repeats.
#[derive(Default)]
pub(crate) struct Leaves {
    /// The arrays' slots. Running the plan adds its other slots, and empties each after its last use.
    pub bases: Bases,
    pub scalars: SmallVec<[Scalar; 6]>,
    pub host_values: Vec<Arc<dyn HostValues>>,
    /// A key cannot hold their parameters, so a guard compares them.
    pub(super) primitives: Vec<Arc<Application>>,
    /// The id of each node that another stands in for, and that other: a kept result, the copy of an
    /// evicted view, or a narrow slice of the arrays. The key describes the graph with these in place.
    pub(super) stand_ins: Vec<(u64, NodeRef)>,
    /// The alignment that each of the arrays' slots claims.
    alignments: SmallVec<[u8; 16]>,
    slots: SmallMap<SlotKey>,
    /// Each other leaf's place in its list. Host values are filed under their addresses, which are
    /// even, and constants under an odd number made from their ids.
    places: SmallMap<usize>,
    contents: Contents,
    /// Whether the work is so small that slices gain nothing from their alignment.
    is_small: bool,
    /// Whether some array is only a part of its buffer, and so may have another shape in each turn of
    /// a loop.
    pub(super) has_parts: bool,
    /// The device that the work is for, once it has been collected.
    device: Option<Device>,
    /// The graph's [free length](super::free_length), if it has one.
    pub free_length: Option<usize>,
    length_finder: LengthFinder,
    /// A type whose elements are past the limit.
    oversized: Option<DType>,
}

impl Leaves {
    /// Walks the graph beneath some roots, without recursion, and adds it to the key. It refuses a
    /// graph that is past a limit.
    pub fn collect(&mut self, roots: &[NodeRef], device: Device, key: &mut PlanKey) -> Result<()> {
        self.contents = Contents::of(roots);
        // A test that forces a schedule wants vectors, however small its arrays are.
        let forced = ForcedSchedule::current();
        let is_forced = forced.is_some();
        self.is_small = !is_forced;
        for root in roots {
            root.check_depth(0)?;
            root.refuse_split()?;
            self.is_small &= has_little_work(root);
        }
        let start = key.words.len();
        let may_get_halos = || match forced {
            Some(forced) => forced.finds_windows,
            None => {
                device.profile().has_cheap_barriers
                    && roots.iter().any(|root| root.layout.len() >= MIN_STENCIL_ELEMENTS)
            }
        };
        if !self.walk(roots, device, &mut SmallMap::default(), key)
            || self.has_many_slices() && may_get_halos()
        {
            // A view that was expected to have a stand-in has none, and so is a shift after all. Or else
            // the schedule must know how far apart some slices are.
            let (contents, is_small) = (self.contents.with(Contents::SHIFT), self.is_small);
            *self = Self { contents, is_small, ..Self::default() };
            key.words.truncate(start);
            key.ids.clear();
            self.walk(roots, device, &mut SmallMap::default(), key);
        }
        self.device = Some(device);
        key.add_creation_order();
        if is_forced || self.shares_slots() {
            self.length_finder.fix();
        }
        let length_word;
        (self.free_length, length_word) = self.length_finder.finish(self.has_parts);
        key.add([usize::from(self.shares_slots()) << 1 | usize::from(self.has_parts), length_word]);
        if let Some(dtype) = self.oversized {
            let bytes = dtype.size();
            bail!(
                Type,
                "an element of {dtype} has {bytes} bytes, and the limit in an expression is \
                 {MAX_ELEMENT_BYTES}"
            );
        }
        Ok(())
    }

    /// Adds each node once, and says whether it could. `visited` has the place in the key of each node
    /// that may be met again.
    fn walk(
        &mut self,
        roots: &[NodeRef],
        device: Device,
        visited: &mut SmallMap<u64>,
        key: &mut PlanKey,
    ) -> bool {
        let mut pending: SmallVec<[&NodeRef; 16]> = SmallVec::new();
        let mut inputs = roots;
        loop {
            // Last inputs first, so that the nodes of most expressions are met from newest to oldest.
            let node = match inputs {
                [others @ .., last] => {
                    others.iter().for_each(|input| pending.push(input));
                    last
                }
                [] => match pending.pop() {
                    Some(node) => node,
                    None => return true,
                },
            };
            let Some(to_follow) = self.add(node, device, visited, key) else { return false };
            inputs = to_follow;
        }
    }

    /// Adds one node, and gives the inputs that must follow. It is `None` for a shift, unless views
    /// share their slots.
    #[inline(always)]
    fn add<'a>(
        &mut self,
        node: &'a NodeRef,
        device: Device,
        visited: &mut SmallMap<u64>,
        key: &mut PlanKey,
    ) -> Option<&'a [NodeRef]> {
        if !node.dtype.is_number() {
            self.length_finder.fix();
            if node.dtype.size() > MAX_ELEMENT_BYTES {
                self.oversized = Some(node.dtype);
            }
        }
        if node.reference_count() > 1 {
            let earlier = visited.get_or_insert(node.id, || key.words.len());
            if earlier != key.words.len() {
                key.add([0, earlier]);
                return Some(&[]);
            }
        }
        // Two nodes with the same slot and layout are one array to the planner.
        if let Some((buffer, layout)) = node.elements() {
            if let Cow::Owned(layout) = &layout {
                key.add(EVICTED);
                self.stand_ins
                    .push((node.id, Node::stored(node.dtype, layout.clone(), buffer.clone())));
            }
            self.add_array(node.dtype, buffer, &layout, key);
            return Some(&[]);
        }
        if node.contents.has(Contents::COSTLY)
            && let Some(value) = kept_part(node, device)
        {
            let buffer = value.buffer().expect("a kept value is an array").clone();
            key.add(STAND_IN);
            self.add_array(node.dtype, buffer, &value.layout, key);
            self.stand_ins.push((node.id, value));
            return Some(&[]);
        }
        if let NodeKind::View = node.kind {
            if node.is_narrow_slice()
                && let Some(sliced) = narrow_slices::of_arrays(node)
            {
                key.add(STAND_IN);
                self.walk(std::slice::from_ref(&sliced), device, visited, key);
                self.stand_ins.push((node.id, sliced));
                return Some(&[]);
            }
            if node.layout.offset != 0 && !self.shares_slots() {
                return None;
            }
        }
        if node.is_planned_in_order() {
            key.ids.push(node.id);
        }
        self.add_other(node, key);
        Some(&node.inputs)
    }

    /// Adds the shape of a write's target to the key, after [`collect`](Self::collect).
    #[inline]
    pub fn add_target(&mut self, buffer: &Buffer, shape: &[usize], size: usize, key: &mut PlanKey) {
        let fixed_length = self.free_length.take_if(|_| may_need_wide_index(buffer, size));
        key.add([fixed_length.unwrap_or(0)]);
        // A target of just the free length grows with it, and is left out. No other has rank `MAX`.
        match *shape {
            [extent] if Some(extent) == self.free_length => key.add([usize::MAX]),
            _ => key.add_list(shape.iter().copied()),
        }
    }

    /// Lets go of the nodes that only planning needs.
    pub fn forget_stand_ins(&mut self) {
        self.stand_ins.clear();
    }

    #[inline(always)]
    fn add_other(&mut self, node: &Node, key: &mut PlanKey) {
        self.length_finder.note(node);
        node.write_signature_with(&mut key.words, |extent| self.length_finder.word_for(extent));
        match &node.kind {
            NodeKind::Constant(constant) => {
                key.add([self.places.get_or_insert(odd(constant.id), || {
                    self.scalars.push(constant.value);
                    self.scalars.len() - 1
                })]);
            }
            NodeKind::Host(values) => {
                self.places.insert(Arc::as_ptr(values).addr(), self.host_values.len());
                self.host_values.push(values.clone());
            }
            NodeKind::Primitive(application) => {
                let line = application.call_site.map(|site| std::ptr::from_ref(site.location()));
                key.add([line.map_or(0, |line| line.addr())]);
                self.primitives.push(application.clone());
            }
            _ => {}
        }
    }

    /// `None` for a constant that a rewrite pass made.
    pub(super) fn profile(&self) -> Profile {
        self.device.map_or(Profile::H200, |device| device.profile())
    }

    pub(super) fn place_of_constant(&self, id: u64) -> Option<usize> {
        self.places.get(odd(id))
    }

    pub(super) fn place_of_host_values(&self, values: &Arc<dyn HostValues>) -> usize {
        self.places.get(Arc::as_ptr(values).addr()).expect("the passes add no host values")
    }
}

/// The node's kept value, or its part of the one that it views.
#[inline]
pub(crate) fn kept_part(node: &Node, device: Device) -> Option<NodeRef> {
    if let Some(value) = node.kept_value(device) {
        return Some(value.clone());
    }
    let (NodeKind::View, [whole]) = (&node.kind, &node.inputs[..]) else { return None };
    // A kept value is in row-major order, so the view's layout applies to its buffer as it is.
    let buffer = whole.kept_value(device)?.buffer()?.clone();
    Some(Node::stored(node.dtype, node.layout.clone(), buffer))
}

fn odd(id: u64) -> usize {
    2 * id as usize + 1
}

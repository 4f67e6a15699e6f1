//! A node of the expression graph, and the estimates that it carries for the planner.

use std::cell::Cell;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::{Devices, NodeRef, WindowNode, part};
use crate::device::{Buffer, Device, ViewId};
use crate::dtype::{DType, Scalar};
use crate::error::{Error, Result, error};
use crate::ir::{Helper, Opcode, Reducer};
use crate::layout::{AxisSet, Layout, Tuple};
use crate::primitive::Application;

/// A deeper expression comes from a loop that never evaluates, and would go on to fill the host.
const MAX_DEPTH: usize = 1_000_000;
/// A narrow slice has at most this share of its expression's elements, so that computing several
/// slices apart is no worse than storing the whole.
const MIN_NARROWING: usize = 8;
/// Slicing a costlier expression on each evaluation would take the host as long as planning it.
const MAX_COST_OF_NARROWLY_SLICED: u32 = 256;

pub(crate) struct Node {
    /// Greater than the id of each input, so sorting nodes by id gives a topological order.
    pub id: u64,
    pub dtype: DType,
    /// The node's shape. Each [`NodeKind`] says what the strides and the offset mean; for a kind
    /// that does not, the layout is row-major.
    pub layout: Layout,
    pub kind: NodeKind,
    pub inputs: Inputs,
    pub devices: Devices,
    /// Roughly the GPU instructions that one element takes, its fused inputs included.
    pub cost: u32,
    /// An upper bound on the number of arrays that one element reads.
    pub reads: u32,
    /// For a reduction, or an elementwise function of one, the number of terms that are reduced to
    /// each element. For any other node, 0.
    pub terms: usize,
    /// The number of distinct elements in the largest array beneath the node.
    pub largest_source: usize,
    /// The length of the longest path down to a leaf.
    pub depth: u32,
    pub contents: Contents,
    /// For an array that is a tracked view, its entry in its buffer's table. Its elements may then
    /// have moved, so read them through [`elements`](Self::elements).
    pub(super) view_id: Option<ViewId>,
    /// An array with the same values: an expression's kept result, or an evicted view's copy.
    pub(super) stand_in: OnceLock<NodeRef>,
    /// A bit for each [`Mark`](super::Mark) that evaluations have left on the node.
    pub(super) marks: AtomicU8,
}

/// The kinds of node that an expression contains, at its top or anywhere beneath.
#[derive(Clone, Copy, Default)]
pub(crate) struct Contents(u8);

impl Contents {
    /// A reduction, a scan, a function of windows or a primitive.
    pub const COSTLY: Self = Self(1);
    pub const PRIMITIVE: Self = Self(2);
    /// A gather, or a view of an expression that does not start at its first element. Planning these
    /// makes new views of the arrays beneath them. A [narrow slice](Node::is_narrow_slice) does not
    /// count, nor does a view of a kept value, since neither reaches the planner.
    pub const SHIFT: Self = Self(4);
    /// An array whose memory is not cupric's own, and so may change without a write.
    pub const FOREIGN: Self = Self(8);
    /// Anything but arrays, constants and elementwise operations.
    pub const NOT_ELEMENTWISE: Self = Self(16);
    /// An array or an operation that is divided among ranks. `split` lowers such a graph before it is planned.
    #[cfg(feature = "distributed")]
    const SPLIT: Self = Self(32);

    pub fn of<'a>(nodes: impl IntoIterator<Item = &'a NodeRef>) -> Self {
        Self(nodes.into_iter().fold(0, |all, node| all | node.contents.0))
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, kind: Self) -> bool {
        self.0 & kind.0 != 0
    }
}

pub(crate) type Inputs = SmallVec<[NodeRef; 3]>;

/// A new node's inputs. Where they are an array, the loops over them are unrolled.
pub(super) trait InputList: AsRef<[NodeRef]> {
    fn into_inputs(self) -> Inputs;
}

impl InputList for Inputs {
    #[inline(always)]
    fn into_inputs(self) -> Inputs {
        self
    }
}

impl<const N: usize> InputList for [NodeRef; N] {
    #[inline(always)]
    fn into_inputs(self) -> Inputs {
        let mut inputs = Inputs::new();
        for input in self {
            inputs.push(input);
        }
        inputs
    }
}

#[derive(Clone)]
pub(crate) enum NodeKind {
    /// An array: the elements at the layout's positions in a buffer.
    Stored(Arc<Buffer>),
    /// One value everywhere.
    Constant(Constant),
    /// The layout's positions themselves, as `i64`.
    Iota,
    /// Elements in the host's memory, which are uploaded when the node is evaluated.
    Host(Arc<dyn HostValues>),
    /// The elements at the layout's positions in the input's row-major order.
    View,
    /// The address of the input, once it is stored in row-major order. The shape is `()`.
    Address,
    /// An elementwise function of the inputs, which broadcast to the shape.
    Compute(Opcode),
    /// The first input, read at computed indices. For each of its axes, the list has the axis of
    /// the result that runs along it, or `None` if the next further input has its indices. The pass
    /// in `rewrite/gathers.rs` replaces every such node, so the planner meets none.
    Gather(SmallVec<[Option<u8>; 8]>),
    /// The first input reduced along some axes, which stay with length 1. For `argmin` and `argmax`,
    /// a second input gives each element's index.
    Reduce(Reducer, AxisSet),
    /// The input reduced along one axis, up to each element.
    Scan(Reducer, AxisSet),
    /// A function of the first input's windows. Any other inputs are addresses, which it gets too.
    Window(WindowNode),
    /// A primitive applied to the inputs. It has no value of its own: only `Result` nodes read it.
    Primitive(Arc<Application>),
    /// One result of the `Primitive` that is its input, by number.
    Result(usize),
    /// A split array, or an operation on such arrays that comes with its own rule.
    #[cfg(feature = "distributed")]
    Split(Arc<super::split::SplitNode>),
}

/// A scalar in the graph. It becomes a kernel's argument, so plans do not depend on its value.
#[derive(Clone, Copy)]
pub(crate) struct Constant {
    pub value: Scalar,
    /// Shared by the views of one constant, and by no other. A cached plan finds the value by it.
    pub id: u64,
    /// Whether it is an exponent or a divisor that was given as a weak scalar, as in `x ** 2`.
    pub is_weak: bool,
}

impl Constant {
    #[inline]
    pub(super) fn new(value: Scalar) -> Self {
        Self { value, id: id_after(0), is_weak: false }
    }
}

/// The elements of a [`NodeKind::Host`], with their Rust type erased.
pub(crate) trait HostValues: Send + Sync {
    fn upload(&self, device: Device) -> Result<Arc<Buffer>>;
}

impl Node {
    // Inlined, so that the matches on `kind` fold away in each constructor.
    #[inline(always)]
    pub(super) fn create(
        dtype: DType,
        layout: Layout,
        kind: NodeKind,
        inputs: impl InputList,
    ) -> NodeRef {
        Self::create_with(dtype, layout, kind, inputs, None)
    }

    #[inline(always)]
    pub(super) fn create_with(
        dtype: DType,
        layout: Layout,
        kind: NodeKind,
        list: impl InputList,
        view_id: Option<ViewId>,
    ) -> NodeRef {
        let inputs = list.as_ref();
        let mut devices = Devices::None;
        let mut contents = 0;
        let mut input_cost = 0u32;
        let mut input_reads = 0u32;
        let mut depth = 0u32;
        let mut largest_source = 0;
        let mut reads_a_reduction = false;
        let mut newest_input = 0;
        for input in inputs {
            devices = devices.and(input.devices);
            contents |= input.contents.0;
            input_cost = input_cost.saturating_add(input.cost);
            input_reads = input_reads.saturating_add(input.reads);
            depth = depth.max(input.depth.saturating_add(1));
            largest_source = largest_source.max(input.largest_source);
            reads_a_reduction |= input.terms != 0;
            newest_input = newest_input.max(input.id);
        }
        let cost = match &kind {
            NodeKind::Constant(_) | NodeKind::Address | NodeKind::Primitive(_) => 0,
            NodeKind::Iota => Opcode::Iota.cost(dtype),
            #[cfg(feature = "distributed")]
            NodeKind::Split(split) => {
                devices = devices.and(Devices::One(split.group.device()));
                contents |= Contents::SPLIT.0;
                Opcode::Load.cost(dtype)
            }
            NodeKind::View => input_cost,
            NodeKind::Compute(opcode) => input_cost.saturating_add(opcode.cost(inputs[0].dtype)),
            NodeKind::Gather(_) => input_cost.saturating_add(Helper::ADVANCE.cost),
            NodeKind::Stored(_) | NodeKind::Host(_) | NodeKind::Result(_) => {
                Opcode::Load.cost(dtype)
            }
            // A reduction that would be repeated is stored instead, so its users pay for one load.
            NodeKind::Reduce(..) | NodeKind::Scan(..) | NodeKind::Window(_) => {
                Opcode::Load.cost(dtype)
            }
        };
        let reads = match &kind {
            NodeKind::Constant(_) => 0,
            NodeKind::View | NodeKind::Compute(_) | NodeKind::Gather(_) => input_reads,
            _ => 1,
        };
        let terms = match &kind {
            NodeKind::Reduce(_, axes) => axes.len_in(inputs[0].shape()),
            NodeKind::View | NodeKind::Compute(_) if reads_a_reduction => {
                let unbroadcast = inputs.iter().filter(|input| input.layout.len() == layout.len());
                unbroadcast.map(|input| input.terms).max().unwrap_or(0)
            }
            _ => 0,
        };
        if let NodeKind::Stored(buffer) = &kind {
            let distinct = layout.non_unit_axes().filter(|&(_, stride)| stride != 0);
            largest_source = distinct.map(|(extent, _)| extent).product();
            devices = Devices::One(buffer.device());
        }
        let special = |own: Contents| own.with(Contents::NOT_ELEMENTWISE);
        let own_contents = match &kind {
            NodeKind::Stored(buffer) if buffer.is_foreign() => Contents::FOREIGN,
            NodeKind::Stored(_) | NodeKind::Constant(_) | NodeKind::Compute(_) => Contents(0),
            NodeKind::View if layout.offset != 0 && !will_have_stand_in(&layout, &inputs[0]) => {
                special(Contents::SHIFT)
            }
            NodeKind::Gather(_) => special(Contents::SHIFT),
            NodeKind::Reduce(..) | NodeKind::Scan(..) | NodeKind::Window(_) => {
                special(Contents::COSTLY)
            }
            NodeKind::Primitive(_) => special(Contents::COSTLY.with(Contents::PRIMITIVE)),
            _ => Contents::NOT_ELEMENTWISE,
        };
        let contents = own_contents.with(Contents(contents));
        let id = id_after(newest_input);
        NodeRef::new(|| Self {
            id,
            dtype,
            layout,
            kind,
            inputs: list.into_inputs(),
            devices,
            cost,
            reads,
            terms,
            largest_source,
            depth,
            contents,
            view_id,
            stand_in: OnceLock::new(),
            marks: AtomicU8::new(0),
        })
    }

    /// A new node that does the same to other inputs, which have the same types and shapes.
    pub fn with_inputs(&self, inputs: Inputs) -> NodeRef {
        match self.kind {
            NodeKind::View => part(&inputs[0], &self.layout),
            _ => Self::create(self.dtype, self.layout.clone(), self.kind.clone(), inputs),
        }
    }

    /// Refuses an expression that is too deep, or would be with `more` nodes on top of this one.
    #[inline(always)]
    pub fn check_depth(&self, more: usize) -> Result<()> {
        let depth = more.saturating_add(self.depth as usize);
        if depth > MAX_DEPTH { Err(too_deep(depth)) } else { Ok(()) }
    }

    /// Whether the node is computed from a split array, or is one.
    #[inline(always)]
    pub fn reads_split(&self) -> bool {
        #[cfg(feature = "distributed")]
        return self.contents.has(Contents::SPLIT);
        #[cfg(not(feature = "distributed"))]
        false
    }

    /// Refuses a node that [reads a split array](Self::reads_split), for work that needs the whole of it.
    #[inline(always)]
    pub fn refuse_split(&self) -> Result<()> {
        if self.reads_split() { Err(no_split_rule("this", self.shape())) } else { Ok(()) }
    }

    /// Whether the node is a small part of a short elementwise expression, such as one column.
    #[inline]
    pub fn is_narrow_slice(&self) -> bool {
        matches!(self.kind, NodeKind::View) && is_narrow(&self.layout, &self.inputs[0])
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }
}

fn will_have_stand_in(slice: &Layout, whole: &Node) -> bool {
    whole.buffer().is_none() && whole.stand_in.get().is_some() || is_narrow(slice, whole)
}

fn is_narrow(slice: &Layout, whole: &Node) -> bool {
    matches!(whole.kind, NodeKind::Compute(_))
        && !whole.contents.has(Contents::NOT_ELEMENTWISE)
        && whole.cost <= MAX_COST_OF_NARROWLY_SLICED
        && (1..=whole.layout.len() / MIN_NARROWING).contains(&slice.len())
}

/// The error for work that would need all of a split array on one rank.
#[cold]
pub(crate) fn no_split_rule(what: &str, shape: &[usize]) -> Error {
    error!(
        Value,
        "{what} needs all of an array of shape {}, which is split among ranks; call `gather` for the whole on every \
         rank, or `local` for this rank's part",
        Tuple(shape)
    )
}

#[cold]
fn too_deep(depth: usize) -> Error {
    error!(
        Value,
        "the expression is {depth} operations deep, and the limit is {MAX_DEPTH}; evaluate it along \
         the way"
    )
}

/// A new id that is greater than `other`. Threads take ids in blocks, which spares each node an
/// atomic update.
#[inline]
fn id_after(other: u64) -> u64 {
    const BLOCK: u64 = 1024;
    static NEXT_BLOCK: AtomicU64 = AtomicU64::new(BLOCK);
    thread_local! {
        static NEXT: Cell<u64> = const { Cell::new(0) };
    }
    let mut id = NEXT.get();
    if id.is_multiple_of(BLOCK) || id <= other {
        id = NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed);
    }
    NEXT.set(id + 1);
    id
}

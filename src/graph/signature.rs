//! What a node does, as a few words that can be hashed and compared. The plan cache's key and the
//! search for common subexpressions are both built from them.

use std::hash::BuildHasher;
use std::ptr;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Constant, Node, NodeKind};
use crate::dtype::DType;
use crate::ir::{Opcode, Reducer};
use crate::layout::Layout;

/// Equal for two nodes that the plan key takes for one.
pub(crate) type Identity = SmallVec<[usize; 8]>;

/// The numbers of two kinds of node: an array, and the first row of the op table.
const ARRAY: usize = 1;
const FIRST_OP: usize = 15;

impl Node {
    /// What tells the node from all others. Planning must compare this and not ids: each call of
    /// `a.slice(..)` makes a new node, but the plan key knows an array only by its buffer and layout.
    pub fn identity(&self) -> Identity {
        let mut words = Identity::new();
        match self.buffer() {
            Some(buffer) => {
                words.push(Arc::as_ptr(buffer).addr());
                self.write_signature(&mut words);
            }
            None => words.push(self.id as usize),
        }
        words
    }

    /// Whether the time at which the node was made can change a plan. The plan key holds the order
    /// of such nodes. It leaves out arrays and scalars, which a loop may well keep from earlier turns.
    #[inline]
    pub fn is_planned_in_order(&self) -> bool {
        match self.kind {
            NodeKind::Stored(_) => false,
            NodeKind::Constant(_) => !self.shape().is_empty(),
            _ => true,
        }
    }

    /// Appends the node's signature. Two nodes with the same signature and the same inputs have
    /// the same values, provided that their buffers, constants, host values and primitives are equal
    /// too: the caller tells those apart.
    ///
    /// Users' functions are named by their addresses, so a signature means something only while
    /// its node, or a plan that was made from it, keeps them alive.
    #[inline(always)]
    pub fn write_signature(&self, words: &mut impl Extend<usize>) {
        self.write_signature_with(words, |extent| extent);
    }

    /// The same, with a word of the caller's choice for each extent.
    #[inline(always)]
    pub fn write_signature_with(
        &self,
        words: &mut impl Extend<usize>,
        mut word_for: impl FnMut(usize) -> usize,
    ) {
        // Most nodes are these, and their shapes follow from their inputs.
        if let NodeKind::Compute(Opcode::Op(op)) = self.kind {
            return write_header(FIRST_OP + op as usize, self.dtype, 0, self.inputs.len(), words);
        }
        // Never 0, which is left for the caller.
        let kind = match &self.kind {
            NodeKind::Stored(_) => ARRAY,
            NodeKind::Constant(Constant { is_weak, .. }) => 2 + usize::from(*is_weak),
            NodeKind::Iota => 4,
            NodeKind::Host(_) => 5,
            NodeKind::View => 6,
            NodeKind::Address => 7,
            NodeKind::Gather(_) => 8,
            NodeKind::Reduce(..) => 9,
            NodeKind::Scan(..) => 10,
            NodeKind::Primitive(_) => 11,
            NodeKind::Result(_) => 12,
            NodeKind::Compute(_) => 13,
            NodeKind::Window(_) => 14,
            #[cfg(feature = "distributed")]
            NodeKind::Split(_) => unreachable!("a split graph is lowered before it is planned"),
        };
        write_header(kind, self.dtype, self.shape().len(), self.inputs.len(), words);
        match &self.kind {
            // The shapes of these follow from their inputs.
            NodeKind::Address | NodeKind::Primitive(_) => return,
            NodeKind::Compute(opcode) => return words.extend(opcode_words(opcode)),
            NodeKind::Gather(axes) => {
                words.extend([axes.len()]);
                words.extend(axes.iter().map(|axis| axis.map_or(usize::MAX, usize::from)));
            }
            NodeKind::Reduce(reducer, axes) | NodeKind::Scan(reducer, axes) => {
                words.extend([axes.iter().map(|axis| 1 << axis).sum()]);
                words.extend(reducer_words(reducer));
            }
            NodeKind::Window(window) => words.extend(window.words()),
            NodeKind::Result(number) => words.extend([*number]),
            // These are row-major, so the shape says all.
            NodeKind::Constant(_) | NodeKind::Host(_) => {
                return self.shape().iter().for_each(|&extent| words.extend([word_for(extent)]));
            }
            NodeKind::Stored(_) | NodeKind::Iota | NodeKind::View => {}
            #[cfg(feature = "distributed")]
            NodeKind::Split(_) => {}
        }
        words.extend([self.layout.offset as usize]);
        write_axes(&self.layout, words, word_for);
    }
}

/// Appends the signature of an array, but for its offset, with a word of the caller's choice for each
/// extent.
#[inline(always)]
pub(crate) fn write_array_signature(
    dtype: DType,
    layout: &Layout,
    words: &mut impl Extend<usize>,
    word_for: impl FnMut(usize) -> usize,
) {
    write_header(ARRAY, dtype, layout.shape.len(), 0, words);
    write_axes(layout, words, word_for);
}

/// Appends a layout's extents and strides.
#[inline(always)]
fn write_axes(
    layout: &Layout,
    words: &mut impl Extend<usize>,
    mut word_for: impl FnMut(usize) -> usize,
) {
    for (&extent, &stride) in layout.shape.iter().zip(&layout.strides) {
        words.extend([word_for(extent), stride as usize]);
    }
}

#[inline(always)]
fn write_header(
    kind: usize,
    dtype: DType,
    rank: usize,
    inputs: usize,
    words: &mut impl Extend<usize>,
) {
    words.extend([kind | dtype.position() << 16 | rank << 24 | inputs << 32]);
    if !dtype.is_number() {
        words.extend(opaque_type_words(dtype));
    }
}

#[cold]
fn opaque_type_words(dtype: DType) -> [usize; 2] {
    match dtype {
        DType::Record(record) => [0, ptr::from_ref(record).addr()],
        DType::Str(len) => [1, len],
        DType::Bytes(len) => [2, len],
        _ => unreachable!("any other type is a number"),
    }
}

fn opcode_words(opcode: &Opcode) -> [usize; 2] {
    match opcode {
        Opcode::Cast => [0, 0],
        Opcode::Select => [1, 0],
        Opcode::Field(offset) => [2, *offset as usize],
        Opcode::Helper(helper) => [3, ptr::from_ref(*helper).addr()],
        Opcode::Call(function, output) => [4 + usize::from(*output), Arc::as_ptr(function).addr()],
        _ => unreachable!("only a tape has such an opcode, and an op needs no more words"),
    }
}

fn reducer_words(reducer: &Reducer) -> [usize; 2] {
    match reducer {
        Reducer::User { function, reorderable } => {
            [usize::from(*reorderable), Arc::as_ptr(function).addr()]
        }
        // Fx maps each single word to a word of its own, so no two reducers collide.
        built_in => [2, FxBuildHasher.hash_one(std::mem::discriminant(built_in)) as usize],
    }
}

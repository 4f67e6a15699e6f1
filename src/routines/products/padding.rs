//! Pads the matrices of a product with zeros, so that cuBLAS can use its fastest kernels on tensor cores. Those
//! need each row's start and length to be a multiple of 16 bytes, and the others take up to 6 times as long.

use super::heuristics::{self, TENSOR_CORE_ALIGNMENT};
use super::stack::Stack;
use crate::error::Result;
use crate::primitive::{PlanBuilder, PlannedArray};

/// A padded row starts on a cache line, which is a little faster still.
const ROW_ALIGNMENT: usize = 128;

/// The sides that the matrices of `c = a @ b` should have, for each that needs a padded copy.
pub(super) struct Padding {
    pub a: Option<[usize; 2]>,
    pub b: Option<[usize; 2]>,
    pub c: Option<[usize; 2]>,
}

impl Padding {
    /// It is `None` if no copy is needed, or if the copies would cost more than they save.
    pub fn new(a: &Stack, b: &Stack, c: &Stack) -> Option<Self> {
        let size = c.array.dtype.size();
        let ([rows, terms], [_, columns]) = (a.sides(), b.sides());
        let [terms, columns] =
            [terms, columns].map(|len| len.next_multiple_of(TENSOR_CORE_ALIGNMENT / size));
        let mut copied = 0usize;
        let wanted = [(a, [rows, terms]), (b, [terms, columns]), (c, [rows, columns])];
        let [a, b, padded_c] = wanted.map(|(stack, sides)| {
            (stack.sides() != sides || !is_aligned(stack)).then(|| {
                copied = copied.saturating_add(stack.distinct().len());
                sides
            })
        });
        let multiplications = c.array.len().saturating_mul(terms);
        heuristics::prefers_padding(multiplications, copied.saturating_mul(size)).then_some(Self {
            a,
            b,
            c: padded_c,
        })
    }
}

/// Whether BLAS can read the matrices in place, along aligned rows or aligned columns.
fn is_aligned(stack: &Stack) -> bool {
    let is_multiple = |elements: usize| {
        (elements * stack.array.dtype.size()).is_multiple_of(TENSOR_CORE_ALIGNMENT)
    };
    let mut axes = stack.array.layout.non_unit_axes();
    stack.is_readable()
        && stack.array.alignment() >= TENSOR_CORE_ALIGNMENT
        && axes
            .all(|(len, stride)| is_multiple(if stride == 1 { len } else { stride.unsigned_abs() }))
}

/// New matrices with these sides, one for each distinct matrix of the stack. They are not yet written.
pub(super) fn room_for(
    builder: &mut PlanBuilder,
    stack: &Stack,
    [rows, columns]: [usize; 2],
) -> Result<Stack> {
    let dtype = stack.array.dtype;
    let mut shape = stack.distinct().shape;
    let last = shape.len() - 1;
    shape[last - 1..]
        .copy_from_slice(&[rows, columns.next_multiple_of(ROW_ALIGNMENT / dtype.size())]);
    let whole = builder.temporary(dtype, &shape)?;
    Ok(Stack::plain(&whole.with_layout(whole.layout.narrowed(last, 0, columns))))
}

/// A copy of real matrices, with zeros below them and to their right.
pub(super) fn padded(builder: &mut PlanBuilder, stack: &Stack, sides: [usize; 2]) -> Result<Stack> {
    let (copy, [rows, columns]) = (room_for(builder, stack, sides)?, stack.sides());
    builder.zero(&block(&copy, [rows, 0], [sides[0] - rows, sides[1]]))?;
    builder.zero(&block(&copy, [0, columns], [rows, sides[1] - columns]))?;
    builder
        .copy(&stack.array.with_layout(stack.distinct()), &block(&copy, [0, 0], [rows, columns]))?;
    Ok(Stack::plain(&copy.array.read_only()))
}

/// The part of each matrix that has this first element and these sides.
pub(super) fn block(stack: &Stack, corner: [usize; 2], sides: [usize; 2]) -> PlannedArray {
    let last = stack.array.shape().len() - 1;
    let rows = stack.array.layout.narrowed(last - 1, corner[0], sides[0]);
    stack.array.with_layout(rows.narrowed(last, corner[1], sides[1]))
}

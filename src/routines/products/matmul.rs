//! Stacks of matrix products, as calls to BLAS that copy as little as they can.

use smallvec::smallvec;

use super::gemm::{Factor, Gemm, MAX_COUNT, MatrixOp};
use super::padding::{self, Padding};
use super::stack::{Stack, blas_access};
use super::{Precision, heuristics};
use crate::dtype::{DType, Kind};
use crate::error::{Result, counted};
use crate::graph::{self, NodeRef};
use crate::layout::{Layout, LoopNest, broadcast_shapes, check_shape};
use crate::primitive::{Absorbed, ArrayType, InputOperation, PlanBuilder, PlannedArray, Primitive};

/// Computes `a @ b`. Both are float or complex stacks of one type and rank, and `a` has as many
/// columns as `b` has rows.
pub(super) fn product(a: NodeRef, b: NodeRef, precision: Precision) -> Result<NodeRef> {
    let matmul = Matmul { dtype: a.dtype, precision, absorbed: Default::default() };
    graph::apply_one(matmul, smallvec![a, b])
}

/// The primitive for a stack of matrix products.
#[derive(Clone, Debug, PartialEq)]
struct Matmul {
    dtype: DType,
    precision: Precision,
    absorbed: [AbsorbedSteps; 2],
}

/// The last steps of an operand's expression, which need no kernel because BLAS applies them as it
/// reads the operand.
#[derive(Clone, Debug, Default, PartialEq)]
struct AbsorbedSteps {
    view: Option<Layout>,
    is_conjugated: bool,
}

// SAFETY: the calls cover each matrix of the result, and write nothing else.
unsafe impl Primitive for Matmul {
    fn name(&self) -> &'static str {
        "matmul"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let (a, b) = (inputs[0].shape(), inputs[1].shape());
        let rank = a.len() - 2;
        let mut shape = broadcast_shapes([&a[..rank], &b[..rank]].into_iter())?;
        shape.extend([a[rank], b[rank + 1]]);
        Ok(vec![ArrayType { dtype: self.dtype, shape }])
    }

    /// Any layout will do, since `plan` makes its own copies, which leave out repeated matrices.
    fn can_read(&self, _: usize, _: &PlannedArray) -> bool {
        true
    }

    fn can_write(&self, _: usize, array: &PlannedArray) -> bool {
        let size = self.dtype.size();
        let calls = || {
            let c = Stack::plain(array);
            let starts = c.starts(c.split_shape().0).expect("the stack is the array's own");
            call_count(&LoopNest::new(&starts, [&starts].into_iter()))
        };
        // A slower kernel, or a call for each matrix, would cost more than the copy that is saved.
        blas_access(&array.layout, false).is_some()
            && array.alignment() >= size
            && (!self.uses_tensor_cores() || heuristics::suits_tensor_cores(array))
            && heuristics::prefers_calls(calls(), array.len() * size)
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let [mut a, mut b] = [0, 1].map(|k| self.absorbed[k].apply(&inputs[k]));
        let mut c = Stack::plain(&results[0]);
        // BLAS cannot transpose as it writes, so for such a destination it computes b^T a^T.
        if let Some((MatrixOp::Transposed, _)) = blas_access(&c.array.layout, false) {
            (a, b, c) = (b.transposed(), a.transposed(), c.transposed());
        }
        let may_pad = self.uses_tensor_cores()
            && self.dtype.kind() != Kind::Complex
            && builder.device().profile().has_cheap_barriers;
        match may_pad.then(|| Padding::new(&a, &b, &c)).flatten() {
            Some(padding) => self.multiply_padded(builder, [a, b], &c, padding),
            None => self.multiply(builder, [a, b], &c),
        }
    }

    fn absorb(&self, input: usize, Absorbed(operation): &Absorbed) -> Option<Self> {
        let mut matmul = self.clone();
        let steps = &mut matmul.absorbed[input];
        match operation {
            InputOperation::Conjugate => steps.is_conjugated ^= self.dtype.kind() == Kind::Complex,
            InputOperation::View(view)
                if steps.view.is_none() && blas_access(view, false).is_some() =>
            {
                steps.view = Some(view.clone());
            }
            InputOperation::View(_) => return None,
        }
        Some(matmul)
    }
}

impl AbsorbedSteps {
    /// The operand that results from applying these steps to the primitive's input.
    fn apply(&self, input: &PlannedArray) -> Stack {
        let array = match &self.view {
            Some(view) => {
                assert!(input.layout.is_identity_of(input.shape()), "a view's input is computed");
                input.with_layout(view.clone())
            }
            None => input.clone(),
        };
        Stack { array, is_conjugated: self.is_conjugated }
    }
}

/// The loops over the matrices of the operands `a` and `b`, and of the result `c`.
fn loops(a: &Stack, b: &Stack, c: &Stack) -> Result<LoopNest> {
    let stack = c.split_shape().0;
    let results = c.starts(stack)?;
    Ok(LoopNest::new(&results, [&a.starts(stack)?, &b.starts(stack)?, &results].into_iter()))
}

/// The loop that becomes the batch of each call to BLAS, which is the longest one.
fn batched_loop(nest: &LoopNest) -> usize {
    (0..nest.rank()).max_by_key(|&axis| nest.extents[axis]).unwrap_or(0)
}

/// The number of calls to BLAS: one for each iteration of the loops that are not batched.
fn call_count(nest: &LoopNest) -> usize {
    nest.len() / nest.extents[batched_loop(nest)]
}

/// Copies each operand whose matrices are not evenly spaced, if that is cheaper than the calls that
/// it saves.
fn copy_to_save_calls(
    builder: &mut PlanBuilder,
    mut operands: [Stack; 2],
    c: &Stack,
) -> Result<[Stack; 2]> {
    let calls = call_count(&loops(&operands[0], &operands[1], c)?);
    let stack = c.split_shape().0;
    let mut copies = Vec::new();
    let mut bytes = 0usize;
    for operand in &mut operands {
        if !operand.has_one_stride(stack)? {
            let shape = [stack, operand.split_shape().1].concat();
            check_shape(&shape)?;
            let view = operand.array.layout.broadcast(&shape)?;
            bytes = bytes.saturating_add(view.len().saturating_mul(operand.array.dtype.size()));
            copies.push((operand, view));
        }
    }
    if !heuristics::prefers_calls(calls, bytes) {
        for (operand, view) in copies {
            *operand = operand.copy_of(builder, view)?;
        }
    }
    Ok(operands)
}

impl Matmul {
    fn uses_tensor_cores(&self) -> bool {
        self.dtype.is_half()
            || self.precision == Precision::Tf32 && self.dtype.real() == DType::Float32
    }

    /// Plans `c = a @ b`, where the rows of `c` are dense.
    fn multiply(&self, builder: &mut PlanBuilder, [a, b]: [Stack; 2], c: &Stack) -> Result<()> {
        let operands = [a.readable(builder)?, b.readable(builder)?];
        let [a, b] = copy_to_save_calls(builder, operands, c)?;
        self.add_calls(builder, &a, &b, c)
    }

    /// The same through padded copies.
    fn multiply_padded(
        &self,
        builder: &mut PlanBuilder,
        [a, b]: [Stack; 2],
        c: &Stack,
        padding: Padding,
    ) -> Result<()> {
        let [a, b] = [(a, padding.a), (b, padding.b)].map(|(stack, sides)| match sides {
            Some(sides) => padding::padded(builder, &stack, sides),
            None => Ok(stack),
        });
        let Some(sides) = padding.c else { return self.multiply(builder, [a?, b?], c) };
        let wide = padding::room_for(builder, c, sides)?;
        self.multiply(builder, [a?, b?], &wide)?;
        builder.copy(&padding::block(&wide, [0, 0], c.sides()), &c.array)
    }

    /// Adds the calls for `c = a @ b`. BLAS can read `a` and `b`, and the rows of `c` are dense.
    fn add_calls(&self, builder: &mut PlanBuilder, a: &Stack, b: &Stack, c: &Stack) -> Result<()> {
        let nest = loops(a, b, c)?;
        let along = batched_loop(&nest);
        let [a_stride, b_stride, c_stride] = [0, 1, 2].map(|array| nest.strides(array)[along]);
        let ([rows, terms], [_, columns]) = (a.sides(), b.sides());
        // BLAS is column-major, so it is asked for the transpose of the result: b^T a^T.
        let first = Gemm {
            dtype: self.dtype,
            precision: self.precision,
            m: columns,
            n: rows,
            k: terms,
            count: 0,
            a: b.factor(b_stride),
            b: a.factor(a_stride),
            c: 0,
            c_leading: c.factor(c_stride).leading,
            c_stride: c_stride as usize,
        };
        let mut calls = nest.extents.clone();
        calls[along] = calls[along].div_ceil(MAX_COUNT);

        let library = if builder.device().is_gpu() { "cuBLAS" } else { "matrixmultiply" };
        let mut description =
            format!("{library} gemm of {}, ({rows}, {terms}) @ ({terms}, {columns})", self.dtype);
        if nest.len() > 1 {
            let calls = counted(calls.iter().product(), "call");
            description += &format!(", {} times in {calls}", nest.len());
        }
        builder.call(description, [&a.array, &b.array, &c.array], move |context, addresses| {
            for call in ndarray::indices(&calls[..]) {
                let index = |axis: usize| call[axis] * if axis == along { MAX_COUNT } else { 1 };
                let address_of = |array: usize| {
                    let strides = nest.strides(array).iter().enumerate();
                    let position: isize =
                        strides.map(|(axis, stride)| index(axis) as isize * stride).sum();
                    addresses[array] + position as u64 * first.dtype.size() as u64
                };
                let gemm = Gemm {
                    count: MAX_COUNT.min(nest.extents[along] - index(along)),
                    a: Factor { address: address_of(1), ..first.a },
                    b: Factor { address: address_of(0), ..first.b },
                    c: address_of(2),
                    ..first
                };
                // SAFETY: the loops follow the three arrays' layouts, and only the result is written.
                unsafe { gemm.run(context.device())? };
            }
            Ok(())
        });
        Ok(())
    }
}

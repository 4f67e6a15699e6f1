//! Cheaper operations for certain scalars, as in `x ** 2`, `x / 4` and `n % 7`.

use smallvec::smallvec;

use super::{Constants, Derivation, ExprGraph, Predicate};
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::graph::{self, Constant, Node, NodeKind, NodeRef};
use crate::ir::{Helper, Op, Opcode};

const CUBE: &Helper = &Helper::new("cube", "cupric/math/powers.cuh", 8);
const WHOLE_POWER: &Helper = &Helper::new("whole_power", "cupric/math/powers.cuh", 32);
/// It takes `(dividend, divisor, reciprocal)`.
const DIVIDE: &Helper = &Helper::new("divide_by_scalar", "cupric/math/division.cuh", 8);
/// These two take `(dividend, divisor, multiplier, shift)`.
const FLOOR_DIVIDE: &Helper = &Helper::new("floor_divide_by_scalar", "cupric/math/integers.cuh", 8);
const REMAINDER: &Helper = &Helper::new("remainder_by_scalar", "cupric/math/integers.cuh", 10);

/// Replaces the powers that NumPy too computes without `pow`: 2, and for floats 0.5 and -1. Other small
/// whole powers of floats become products.
pub(super) fn simplify_powers(graph: &mut ExprGraph, constants: &mut Constants) -> Result<()> {
    const SHORTCUTS: [(f64, Op); 3] = [(2.0, Op::Square), (0.5, Op::Sqrt), (-1.0, Op::Reciprocal)];
    graph.replace_each(|node| {
        let Some((base, exponent)) = with_weak_scalar(node, Op::Pow) else { return Ok(None) };
        let mut is = |predicate| constants.ask(exponent, predicate);
        let is_float = node.dtype.kind() == Kind::Floating;
        let shortcuts =
            if is_float && !node.dtype.is_half() { &SHORTCUTS[..] } else { &SHORTCUTS[..1] };
        if let Some(&(_, op)) = shortcuts.iter().find(|(by, _)| is(Predicate::Equals(*by))) {
            Ok(Some(graph::unary(op, base)))
        } else if is_float && is(Predicate::Equals(3.0)) {
            graph::helper(CUBE, node.dtype, smallvec![base.clone()]).map(Some)
        } else if is_float && is(Predicate::IsSmallExponent) {
            graph::helper(WHOLE_POWER, node.dtype, node.inputs.iter().cloned().collect()).map(Some)
        } else {
            Ok(None)
        }
    })
}

/// Replaces a division by a power of two with a product, which gives the same bits much sooner.
///
/// A loop over slices often divides by their length. Its kernel chooses as it runs, or each power of two
/// would need kernels of its own.
pub(super) fn multiply_by_reciprocals(
    graph: &mut ExprGraph,
    constants: &mut Constants,
) -> Result<()> {
    let is_sliced = graph.is_sliced;
    graph.replace_each(|node| {
        let Some((dividend, divisor)) = with_weak_scalar(node, Op::Divide) else { return Ok(None) };
        if is_sliced && matches!(node.dtype, DType::Float32 | DType::Float64) {
            let reciprocal = constants.derive(divisor, Derivation::Reciprocal);
            let inputs = node.inputs.iter().cloned().chain([reciprocal]);
            graph::helper(DIVIDE, node.dtype, inputs.collect()).map(Some)
        } else if constants.ask(divisor, Predicate::HasExactReciprocal) {
            let reciprocal = constants.derive(divisor, Derivation::Reciprocal);
            graph::binary(Op::Multiply, dividend, reciprocal).map(Some)
        } else {
            Ok(None)
        }
    })
}

/// Replaces the floor division of integers by a positive scalar, and its remainder, with products.
pub(super) fn divide_integers_by_multiplying(
    graph: &mut ExprGraph,
    constants: &mut Constants,
) -> Result<()> {
    graph.replace_each(|node| {
        let helper = match node.kind {
            _ if !node.dtype.is_integer() => return Ok(None),
            NodeKind::Compute(Opcode::Op(Op::FloorDivide)) => FLOOR_DIVIDE,
            NodeKind::Compute(Opcode::Op(Op::Remainder)) => REMAINDER,
            _ => return Ok(None),
        };
        let NodeKind::Constant(divisor) = &node.inputs[1].kind else { return Ok(None) };
        if !constants.ask(divisor, Predicate::HasIntegerReciprocal) {
            return Ok(None);
        }
        let derived =
            [Derivation::Multiplier, Derivation::Shift].map(|how| constants.derive(divisor, how));
        graph::helper(helper, node.dtype, node.inputs.iter().cloned().chain(derived).collect())
            .map(Some)
    })
}

/// The operands of a binary operation whose second is a weak scalar.
fn with_weak_scalar(node: &Node, wanted: Op) -> Option<(&NodeRef, &Constant)> {
    match (&node.kind, &node.inputs[..]) {
        (NodeKind::Compute(Opcode::Op(op)), [first, second]) if *op == wanted => match &second.kind
        {
            NodeKind::Constant(constant) if constant.is_weak => Some((first, constant)),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::Scalar;
    use crate::rewrite::testing::{array, run, show};

    #[test]
    fn powers_take_numpys_shortcuts() -> Result<()> {
        for (dtype, exponent, expected) in [
            (DType::Float32, 2.0, "square(x)"),
            (DType::Float32, 0.5, "sqrt(x)"),
            (DType::Float64, -1.0, "reciprocal(cast(x))"),
            (DType::Float32, 3.0, "cube(x)"),
            (DType::Float32, -7.0, "whole_power(x, -7.0)"),
            (DType::Float32, 3.5, "pow(x, 3.5)"),
            (DType::Float32, 0.0, "pow(x, 0.0)"),
            (DType::Float16, 0.5, "pow(cast(x), 0.5)"),
            (DType::Complex64, 2.0, "square(cast(x))"),
        ] {
            let power = graph::binary_in(dtype, Op::Pow, array(&[4]), exponent)?;
            let (graph, constants) = run(simplify_powers, &[power]);
            assert_eq!(show(&graph.roots[0]), expected);
            assert!(!constants.answers.is_empty(), "a cached plan must check the exponent");
        }
        Ok(())
    }

    #[test]
    fn a_typed_exponent_is_not_looked_at() -> Result<()> {
        let power = graph::binary(Op::Pow, array(&[4]), graph::scalar(Scalar::new(0.5f32)))?;
        let (graph, constants) = run(simplify_powers, &[power]);
        assert_eq!((graph.edits(), constants.answers.len()), (0, 0));
        Ok(())
    }

    #[test]
    fn only_a_power_of_two_becomes_its_reciprocal() -> Result<()> {
        for (divisor, expected, derived) in
            [(-4.0, "multiply(x, -0.25)", 1), (3.0, "divide(x, 3.0)", 0)]
        {
            let quotient = graph::binary(Op::Divide, array(&[4]), divisor)?;
            let (graph, constants) = run(multiply_by_reciprocals, &[quotient]);
            assert_eq!(show(&graph.roots[0]), expected);
            assert_eq!((constants.answers.len(), constants.derived.len()), (1, derived));
        }
        Ok(())
    }

    #[test]
    fn a_graph_of_slices_does_not_look_at_its_divisor() -> Result<()> {
        for (divisor, reciprocal) in [("4.0", "0.25"), ("3.0", "0.0")] {
            let quotient = graph::binary(Op::Divide, array(&[4]), divisor.parse::<f64>().unwrap())?;
            let (graph, constants) = crate::rewrite::rewrite(&[quotient], true)?;
            let expected = format!("divide_by_scalar(x, {divisor}, {reciprocal})");
            assert_eq!((show(&graph.roots[0]), constants.answers.len()), (expected, 0));
        }
        Ok(())
    }

    #[test]
    fn only_a_positive_integer_divisor_becomes_a_multiplier() -> Result<()> {
        for (divisor, derived) in [(7, 2), (1, 2), (0, 0), (-7, 0)] {
            let rest = graph::binary_in(DType::Int32, Op::Remainder, array(&[4]), divisor)?;
            let (graph, constants) = run(divide_integers_by_multiplying, &[rest]);
            assert_eq!(show(&graph.roots[0]).starts_with("remainder_by_scalar"), derived != 0);
            assert_eq!((constants.answers.len(), constants.derived.len()), (1, derived));
        }
        Ok(())
    }
}

//! The product of two labelled arrays of which one or both are split among ranks. One label is divided, and each rank
//! multiplies its blocks as any two arrays are.
//!
//! | The label is | Each rank computes | And the result is |
//! |---|---|---|
//! | kept | its own block of the result | split along that label |
//! | summed | a partial sum | added up, and the same on every rank |
//!
//! An operand that lacks the label is needed whole by every rank. If it is split too, and is large, it passes by in
//! blocks, so that no rank holds all of it.

use smallvec::smallvec;

use super::Precision;
use super::labelled::Labelled;
use super::pair::contract;
use crate::error::Result;
use crate::graph::{self, Inputs, NodeRef};
use crate::ir::Op;
use crate::layout::{Dims, Parts, check_shape};
use crate::primitive::ArrayType;
use crate::split;

/// Every label is in both operands, or is kept.
pub(super) fn contract_in_parts(
    a: Labelled,
    b: Labelled,
    kept: &[usize],
    precision: Precision,
) -> Result<Labelled> {
    let shape: Dims = kept.iter().map(|&label| a.extent(label).max(b.extent(label))).collect();
    let (len, dtype) = (check_shape(&shape)?, a.node.dtype);
    let [of_a, of_b] = [&a, &b].map(|operand| split::parts_of(&operand.node));
    // The divided label is that of the larger split operand, which then stays where it is.
    let (lead, parts, other, is_other_split) = match (of_a?, of_b?) {
        (Some(_), Some(parts)) if b.node.layout.len() > a.node.layout.len() => {
            (b, Some(parts), a, true)
        }
        (None, Some(parts)) => (b, Some(parts), a, false),
        (parts, of_b) => (a, parts, b, of_b.is_some()),
    };
    let product = Product { kept: kept.into(), result: ArrayType::new(dtype, &shape), precision };
    let summed = lead
        .labels
        .iter()
        .copied()
        .filter(|label| !kept.contains(label))
        .max_by_key(|&label| lead.extent(label));
    let node = match (parts.map(|parts| (lead.labels[parts.axis], parts)), summed) {
        (Some((label, parts)), _) if !kept.contains(&label) => {
            product.of_partial_sums(&lead, &other, label, &parts)?
        }
        (Some((label, parts)), Some(summed))
            if is_other_split
                && !other.has(label)
                && parts.ranks() > 1
                && other.node.layout.len() > len.max(lead.node.layout.len()) / parts.ranks() =>
        {
            product.in_rounds(&lead, &other, summed, parts.ranks())?
        }
        _ => product.of_blocks(&lead, &other)?,
    };
    Ok(Labelled { node: graph::cast(node, dtype), labels: kept.into() })
}

#[derive(Clone)]
struct Product {
    kept: Dims,
    result: ArrayType,
    precision: Precision,
}

impl Product {
    /// The product of two ordinary blocks, with an axis for each kept label.
    fn on_part(&self, a: &Labelled, b: &Labelled) -> impl Fn(Inputs) -> Result<NodeRef> + use<> {
        let (labels, kept, precision) =
            ([a.labels.clone(), b.labels.clone()], self.kept.clone(), self.precision);
        move |blocks| {
            let [a, b] = [0, 1].map(|number| Labelled::new(&blocks[number], &labels[number]));
            contract(a, b, &kept, precision)?.arranged(&kept)
        }
    }

    /// Halves are added up in `f32`, as they are within one product.
    fn widened(&self, a: &Labelled, b: &Labelled) -> (Self, [Labelled; 2]) {
        let dtype = self.result.dtype.at_least_single();
        let widened = |operand: &Labelled| Labelled {
            node: graph::cast(operand.node.clone(), dtype),
            ..operand.clone()
        };
        (
            Self { result: ArrayType::new(dtype, &self.result.shape), ..self.clone() },
            [a, b].map(widened),
        )
    }

    fn of_blocks(&self, a: &Labelled, b: &Labelled) -> Result<NodeRef> {
        let axis_of = |label: &usize| self.kept.iter().position(|kept| kept == label);
        let axes = [a, b].map(|operand| operand.labels.iter().map(axis_of).collect()).into();
        // `blockwise` follows the largest split input, and of equals the first.
        split::blockwise(
            "a product",
            &self.result,
            smallvec![a.node.clone(), b.node.clone()],
            axes,
            self.on_part(a, b),
        )
    }

    fn of_partial_sums(
        &self,
        a: &Labelled,
        b: &Labelled,
        label: usize,
        parts: &Parts,
    ) -> Result<NodeRef> {
        let (wide, [a, b]) = self.widened(a, b);
        let axes = [&a, &b].map(|operand| operand.axis(label)).into();
        split::sum_of_parts(
            "matmul",
            &wide.result,
            parts,
            smallvec![a.node.clone(), b.node.clone()],
            axes,
            wide.on_part(&a, &b),
        )
    }

    /// Adds up the products of blocks along a summed label. Each sum is stored before the next block is fetched.
    fn in_rounds(
        &self,
        a: &Labelled,
        b: &Labelled,
        summed: usize,
        rounds: usize,
    ) -> Result<NodeRef> {
        let (wide, [a, b]) = self.widened(a, b);
        let blocks = Parts::even(0, a.extent(summed), rounds);
        let mut total = None;
        for span in (0..rounds).map(|round| blocks.span(round)).filter(|span| span.len() != 0) {
            let block = |operand: &Labelled| {
                let axis = operand.axis(summed).expect("both have a summed label");
                let node = graph::view(&operand.node, |layout| {
                    Ok(layout.narrowed(axis, span.start, span.len()))
                })?;
                Ok(Labelled { node, labels: operand.labels.clone() })
            };
            let [a, b]: [Result<_>; 2] = [&a, &b].map(block);
            let term = wide.of_blocks(&a?, &b?)?;
            total = Some(split::stored(match total {
                Some(total) => graph::binary(Op::Add, total, term)?,
                None => term,
            })?);
        }
        Ok(total.expect("the label has indices"))
    }
}

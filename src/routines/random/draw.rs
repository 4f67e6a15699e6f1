//! One call of a distribution, and the checks of its parameters.

use super::{Generator, Subsequence};
use crate::array::{Expr, IntoExpr};
use crate::dtype::{DType, Element};
use crate::error::{CallSite, Result, bail};
use crate::graph::{self, NodeKind, NodeRef};
use crate::ir::{Helper, Op};
use crate::layout::Shape;

/// The values that a parameter may have. Each bound is a comparison that they pass.
#[derive(Clone, Copy)]
pub(super) struct Domain {
    pub low: (Op, f64),
    pub high: (Op, f64),
}

pub(super) const NOT_NEGATIVE: Domain =
    Domain { low: (Op::Ge, 0.0), high: (Op::Lt, f64::INFINITY) };
pub(super) const POSITIVE: Domain = Domain { low: (Op::Gt, 0.0), ..NOT_NEGATIVE };
pub(super) const PROBABILITY: Domain = Domain { high: (Op::Le, 1.0), ..NOT_NEGATIVE };

pub(super) fn constant_value(node: &NodeRef) -> Option<f64> {
    match node.kind {
        NodeKind::Constant(constant) => Some(constant.value.value().to_f64()),
        _ => None,
    }
}

/// Checks a constant at once, and an array on the device. `rule` is the error's message. A value that
/// faults is replaced by one that does not, since a sampler might never accept a draw for it.
pub(super) fn checked(
    call: CallSite,
    values: NodeRef,
    domain: Domain,
    rule: &'static str,
) -> Result<NodeRef> {
    let Domain { low: (above, low), high: (below, high) } = domain;
    if let Some(value) = constant_value(&values) {
        let is_above = value > low || above == Op::Ge && value == low;
        if !(is_above && (value < high || below == Op::Le && value == high)) {
            bail!(Value, "{rule}, and is {value}");
        }
        return Ok(values);
    }
    let working = if values.dtype.is_integer() { DType::Float64 } else { values.dtype };
    let passes = |op, bound| graph::binary_in(working, op, &values, bound);
    let holds = graph::binary(Op::BitwiseAnd, passes(above, low)?, passes(below, high)?)?;
    let harmless = graph::select(holds.clone(), &values, i64::from(above == Op::Gt), values.dtype)?;
    graph::require(call, holds, harmless, rule)
}

/// What a distribution's expression is built from.
pub(super) struct Draw<'a> {
    pub call: CallSite<'static>,
    pub subsequence: Subsequence,
    pub shape: &'a [usize],
    /// The float type that is computed in, which has at least 32 bits.
    pub working: DType,
}

impl Generator {
    /// Takes the next subsequence for a distribution, whose node is then converted to `T`.
    #[track_caller]
    pub(super) fn draw<T: Element>(
        &mut self,
        name: &'static str,
        shape: impl Shape,
        build: impl FnOnce(&Draw) -> Result<NodeRef>,
    ) -> Expr<T> {
        let working =
            if T::DTYPE.is_integer() { DType::Float64 } else { T::DTYPE.at_least_single() };
        let (call, subsequence) = (CallSite::here(name), self.next_subsequence());
        let draw = Draw { call, subsequence, shape: shape.extents(), working };
        Expr::build(name, || Ok(graph::cast(build(&draw)?, T::DTYPE)))
    }
}

impl Draw<'_> {
    /// A parameter that may have any value, in the working type and the draw's shape.
    pub fn any(&self, values: impl IntoExpr) -> Result<NodeRef> {
        graph::broadcast_to(&graph::cast(values.into_expr().node?, self.working), self.shape)
    }

    /// The same, for a parameter that must be [`checked`].
    pub fn within(
        &self,
        values: impl IntoExpr,
        domain: Domain,
        rule: &'static str,
    ) -> Result<NodeRef> {
        self.checked_as(self.working, values.into_expr().node?, domain, rule)
    }

    /// A parameter that counts something, as `i64`. The sum of two does not overflow.
    pub fn count(&self, values: NodeRef, rule: &'static str) -> Result<NodeRef> {
        let domain = Domain { high: (Op::Lt, (1u64 << 62) as f64), ..NOT_NEGATIVE };
        self.checked_as(DType::Int64, values, domain, rule)
    }

    fn checked_as(
        &self,
        dtype: DType,
        values: NodeRef,
        domain: Domain,
        rule: &'static str,
    ) -> Result<NodeRef> {
        graph::broadcast_to(
            &graph::cast(checked(self.call, values, domain, rule)?, dtype),
            self.shape,
        )
    }

    /// Calls a sampler, which gives `dtype`, with the element's place and then its parameters.
    pub fn sample<const N: usize>(
        &self,
        sampler: &'static Helper,
        dtype: DType,
        parameters: [NodeRef; N],
    ) -> Result<NodeRef> {
        let mut arguments = self.subsequence.clone().arguments(self.shape)?;
        arguments.extend(parameters);
        graph::helper(sampler, dtype, arguments)
    }

    /// [`sample`](Self::sample), in the working type.
    pub fn floats<const N: usize>(
        &self,
        sampler: &'static Helper,
        parameters: [NodeRef; N],
    ) -> Result<NodeRef> {
        self.sample(sampler, self.working, parameters)
    }
}

//! What the passes' unit tests share: small graphs, and a way to print them.

use std::sync::Arc;

use super::{Constants, ExprGraph};
use crate::device::{Buffer, Device};
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{Node, NodeKind, NodeRef};
use crate::ir::{Op, Opcode};
use crate::layout::Layout;
use crate::primitive::{Absorbed, ArrayType, InputOperation, PlanBuilder, PlannedArray, Primitive};

/// A new `f32` array on the CPU device, whose values are never read.
pub(super) fn array(shape: &[usize]) -> NodeRef {
    let layout = Layout::contiguous(shape);
    let buffer = Buffer::new(Device::cpu().unwrap(), 4 * layout.len()).unwrap();
    Node::stored(DType::Float32, layout, Arc::new(buffer))
}

/// Runs one pass by itself.
pub(super) fn run(
    pass: fn(&mut ExprGraph, &mut Constants) -> Result<()>,
    roots: &[NodeRef],
) -> (ExprGraph, Constants) {
    let mut graph = ExprGraph::new(roots);
    let mut constants = Constants::default();
    pass(&mut graph, &mut constants).unwrap();
    for (new, old) in graph.roots.iter().zip(roots) {
        assert_eq!((new.dtype, new.shape()), (old.dtype, old.shape()));
    }
    (graph, constants)
}

pub(super) fn count_nodes(graph: &ExprGraph, test: impl Fn(&Node) -> bool) -> usize {
    graph.nodes().iter().filter(|node| test(node)).count()
}

pub(super) fn is_op(node: &Node, wanted: Op) -> bool {
    matches!(node.kind, NodeKind::Compute(Opcode::Op(op)) if op == wanted)
}

/// An expression as nested calls, in which every array is `x`.
pub(super) fn show(node: &Node) -> String {
    let name = match &node.kind {
        NodeKind::Stored(_) | NodeKind::Host(_) => return "x".into(),
        NodeKind::Constant(constant) => return constant.value.value().to_string(),
        NodeKind::Iota => return "iota".into(),
        NodeKind::View => "view",
        NodeKind::Address => "address",
        NodeKind::Gather(_) => "unlowered_gather",
        NodeKind::Compute(Opcode::Op(op)) => op.name(),
        NodeKind::Compute(Opcode::Helper(helper)) => helper.name,
        NodeKind::Compute(Opcode::Cast) => "cast",
        NodeKind::Compute(_) => "compute",
        NodeKind::Reduce(reducer, _) => reducer.name(),
        NodeKind::Scan(..) => "scan",
        NodeKind::Primitive(application) => application.primitive.name(),
        NodeKind::Window(_) => "window",
        NodeKind::Result(_) => "result",
        #[cfg(feature = "distributed")]
        NodeKind::Split(_) => "split",
    };
    let inputs: Vec<_> = node.inputs.iter().map(|input| show(input)).collect();
    format!("{name}({})", inputs.join(", "))
}

/// A primitive with two results like its input, which is never planned.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Stub {
    pub parameter: usize,
    pub absorbs: bool,
    pub absorbed: Vec<&'static str>,
}

// SAFETY: planning fails, so there are never any results.
unsafe impl Primitive for Stub {
    fn name(&self) -> &'static str {
        "stub"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(vec![inputs[0].clone(); 2])
    }

    fn plan(&self, _: &mut PlanBuilder, _: &[PlannedArray], _: &[PlannedArray]) -> Result<()> {
        unreachable!("the passes plan nothing")
    }

    fn absorb(&self, _: usize, Absorbed(operation): &Absorbed) -> Option<Self> {
        let mut folded = self.clone();
        folded.absorbed.push(match operation {
            InputOperation::Conjugate => "conjugate",
            InputOperation::View(_) => "view",
        });
        self.absorbs.then_some(folded)
    }
}

//! Nodes that a primitive computes, such as a sort.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Inputs, Node, NodeKind, NodeRef, zeros};
use crate::dtype::DType;
use crate::error::{CallSite, Result};
use crate::layout::{Layout, check_shape};
use crate::primitive::{Application, ArrayType, Primitive};

type Results = SmallVec<[NodeRef; 2]>;

/// The node of a primitive's only result.
pub(crate) fn apply_one(primitive: impl Primitive, inputs: Inputs) -> Result<NodeRef> {
    Ok(apply(None, primitive, inputs)?.swap_remove(0))
}

/// A node for each of the primitive's results. `call_site` is blamed if its work fails, or without
/// one, the call that evaluates.
pub(crate) fn apply(
    call_site: Option<CallSite<'static>>,
    primitive: impl Primitive,
    inputs: Inputs,
) -> Result<Results> {
    let types = inputs.iter().map(|input| ArrayType::new(input.dtype, input.shape()));
    let results = primitive.results(&types.collect::<SmallVec<[_; 3]>>())?;
    result_nodes(Application { primitive: Arc::new(primitive), results, call_site }, inputs)
}

/// The results of the same primitive for other inputs, which may have other shapes.
#[cfg(feature = "distributed")]
pub(crate) fn reapply(application: &Application, inputs: Inputs) -> Result<Results> {
    let Application { primitive, call_site, .. } = application;
    let types =
        Vec::from_iter(inputs.iter().map(|input| ArrayType::new(input.dtype, input.shape())));
    let results = application.blamed(primitive.results(&types))?;
    result_nodes(
        Application { primitive: primitive.clone(), results, call_site: *call_site },
        inputs,
    )
}

fn result_nodes(application: Application, inputs: Inputs) -> Result<Results> {
    let mut is_empty = true;
    for result in &application.results {
        is_empty &= check_shape(&result.shape)? == 0;
    }
    if is_empty {
        return application.results.iter().map(|each| zeros(each.dtype, &each.shape)).collect();
    }
    let application = Arc::new(application);
    let primitive = primitive_node(application.clone(), inputs);
    primitive.check_depth(1)?;
    let node = |(number, result): (usize, &ArrayType)| {
        let layout = Layout::contiguous(&result.shape);
        Node::create(result.dtype, layout, NodeKind::Result(number), [primitive.clone()])
    };
    Ok(application.results.iter().enumerate().map(node).collect())
}

/// The node that the results share. Its type and shape are placeholders.
pub(crate) fn primitive_node(application: Arc<Application>, inputs: Inputs) -> NodeRef {
    Node::create(DType::Bool, Layout::contiguous(&[]), NodeKind::Primitive(application), inputs)
}

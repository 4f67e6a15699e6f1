//! Applying a `#[guvectorize]` function to arrays.
//!
//! An operand's last axes are its *core*, which the function sees whole. Its other axes are *loops*, which
//! broadcast. One thread makes each *call* of the function.

mod heuristics;
mod primitive;

use std::sync::Arc;

use super::translations::{Root, Translations};
use super::ufunc::Given;
use crate::codegen::Source;
use crate::dtype::DType;
use crate::error::{CallSite, Result, bail};
use crate::graph::{self, NodeRef};
use crate::kernel::tuples::{OutputNodes, Outputs};
use crate::lang::{TranslatedGufunc, translate_gufunc};
use crate::layout::{Tuple, broadcast_shapes};
use crate::primitive::ArrayType;
use primitive::Gufunc;

/// One axis of a core.
#[derive(Clone, Copy, PartialEq)]
#[doc(hidden)]
pub enum Dimension {
    Named(&'static str),
    Fixed(usize),
}

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Signature {
    pub text: &'static str,
    /// Each input's name and core.
    pub inputs: &'static [(&'static str, &'static [Dimension])],
    pub outputs: &'static [&'static [Dimension]],
}

/// A translated function, as the cache of translations keeps it.
struct Translation {
    source: Source,
    /// Whether it can fault or print.
    reports: bool,
}

/// The body of a generalised ufunc's `map`. `lengths` has those that no input gives.
///
/// # Safety
/// The signature and the arguments are for the root's parameters, and `O` is for its outputs. If it is an
/// `unsafe fn`, its terms are met for each call.
#[track_caller]
pub unsafe fn gufunc<O: Outputs>(
    name: &'static str,
    root: Root,
    signature: &Signature,
    arguments: Vec<Given>,
    lengths: &[(&'static str, usize)],
) -> O::Exprs {
    static GUFUNCS: Translations<Translation> = Translations::new();
    let call_site = CallSite::here(name);
    let outputs = || {
        let translation = GUFUNCS.get(root, Vec::new(), |entry| {
            let TranslatedGufunc { source, sites } = translate_gufunc(entry)?;
            Ok((Translation { source, reports: !sites.is_empty() }, sites))
        })?;
        let inputs = arguments.into_iter().map(Given::into_node).collect::<Result<_>>()?;
        apply(call_site, name, translation, signature, inputs, lengths, O::DTYPES)
    };
    O::wrap(OutputNodes(call_site.run(outputs)))
}

/// The length of each named axis, with the input that gave it first.
fn core_lengths(
    signature: &Signature,
    inputs: &[NodeRef],
) -> Result<Vec<(&'static str, usize, &'static str)>> {
    let text = signature.text;
    let mut lengths = Vec::<(&str, usize, &str)>::new();
    for (&(input, core), node) in signature.inputs.iter().zip(inputs) {
        let shape = Tuple(node.shape());
        let Some(loops) = node.shape().len().checked_sub(core.len()) else {
            bail!(
                Shape,
                "`{input}` has shape {shape}, and \"{text}\" needs at least {} axes",
                core.len()
            );
        };
        for (&dimension, &len) in core.iter().zip(&node.shape()[loops..]) {
            match dimension {
                Dimension::Fixed(wanted) if wanted == len => {}
                Dimension::Fixed(wanted) => {
                    bail!(
                        Shape,
                        "`{input}` has shape {shape}, where \"{text}\" needs an axis of {wanted}"
                    );
                }
                Dimension::Named(name) => match lengths.iter().find(|(own, ..)| *own == name) {
                    None => lengths.push((name, len, input)),
                    Some(&(_, known, _)) if known == len => {}
                    Some((_, known, first)) => bail!(
                        Shape,
                        "in \"{text}\", `{name}` is {known} in `{first}`, but {len} in `{input}` of shape {shape}"
                    ),
                },
            }
        }
    }
    Ok(lengths)
}

/// Whether an input is stored with its cores side by side, as the columns of a matrix are.
fn has_interleaved_cores(input: &NodeRef, core_rank: usize) -> bool {
    let axes = || (0..).zip(input.shape().iter().zip(&input.layout.strides));
    let moving = axes().filter(|(_, (extent, stride))| **extent > 1 && **stride != 0);
    let fastest = moving.min_by_key(|(_, (_, stride))| stride.unsigned_abs());
    input.buffer().is_some()
        && fastest.is_some_and(|(axis, _)| axis + core_rank < input.shape().len())
}

fn apply(
    call_site: CallSite<'static>,
    name: &'static str,
    translation: Arc<Translation>,
    signature: &Signature,
    inputs: graph::Inputs,
    given_lengths: &[(&'static str, usize)],
    dtypes: &[DType],
) -> Result<Vec<NodeRef>> {
    let mut lengths =
        Vec::from_iter(core_lengths(signature, &inputs)?.iter().map(|own| (own.0, own.1)));
    lengths.extend(given_lengths);
    let cores = signature.inputs.iter().map(|(_, core)| core).chain(signature.outputs);
    let cores = Vec::from_iter(cores.copied());
    let each = || inputs.iter().zip(cores.iter().map(|core| core.len()));
    let loops =
        broadcast_shapes(each().map(|(input, rank)| &input.shape()[..input.shape().len() - rank]))?;
    // The results follow the largest input, so that the cores of both are walked in the same way.
    let largest =
        each().filter(|(_, rank)| *rank > 0).rev().max_by_key(|(input, _)| input.layout.len());
    let are_cores_first = largest.is_some_and(|(input, rank)| has_interleaved_cores(input, rank))
        && !inputs.iter().any(|input| input.reads_split());

    let length = |dimension: &Dimension| match *dimension {
        Dimension::Fixed(len) => len,
        Dimension::Named(name) => {
            lengths.iter().find(|own| own.0 == name).expect("the macro asks for it").1
        }
    };
    let results = signature.outputs.iter().zip(dtypes).map(|(core, &dtype)| {
        let core = Vec::from_iter(core.iter().map(length));
        let shape = if are_cores_first { [&core[..], &loops] } else { [&loops[..], &core] };
        ArrayType::new(dtype, &shape.concat())
    });
    let results: Vec<_> = results.collect();
    #[cfg(feature = "distributed")]
    if inputs.iter().any(|input| input.reads_split()) {
        let loop_axes = |(input, core): (&NodeRef, usize)| {
            let own = input.shape().len() - core;
            (loops.len() - own..loops.len())
                .map(Some)
                .chain(std::iter::repeat_n(None, core))
                .collect()
        };
        let (axes, given): (Vec<_>, _) = (
            each().map(loop_axes).collect(),
            (*signature, given_lengths.to_vec(), dtypes.to_vec()),
        );
        let of_result = |(number, result): (usize, &ArrayType)| {
            let (translation, (signature, lengths, dtypes)) = (translation.clone(), given.clone());
            let on_part = move |own| {
                Ok(apply(call_site, name, translation.clone(), &signature, own, &lengths, &dtypes)?
                    .swap_remove(number))
            };
            crate::split::blockwise(
                &format!("`{name}`"),
                result,
                inputs.clone(),
                axes.clone(),
                on_part,
            )
        };
        return results.iter().enumerate().map(of_result).collect();
    }
    let primitive =
        Gufunc { name, translation, loops: loops.clone(), cores, results, are_cores_first };
    let stored = graph::apply(Some(call_site), primitive, inputs)?.into_iter();
    let loops_first = |node: NodeRef| match are_cores_first {
        true => graph::view(&node, |layout| Ok(primitive::with_loops_first(layout, loops.len()))),
        false => Ok(node),
    };
    stored.map(loops_first).collect()
}

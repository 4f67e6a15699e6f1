//! The nodes of one call of a `ReductionKernel`.

use smallvec::smallvec;

use super::call::{FusedInputs, Lists, convert, interned};
use super::parameter_list::TypeName;
use super::reduce_type::{ReduceType, STRUCT_CARRIER};
use super::strings::Strings;
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef, Term};
use crate::ir::{CFunction, Op, Parameter, Passing, Reducer};
use crate::layout::{Axes, AxisSet, Dims, Tuple, broadcast_shapes};

/// A function for each string of a reduction. All but `post` set `cupric_value`.
#[derive(Clone, Debug)]
pub(super) struct Steps {
    pub map: Strings,
    pub reduce: Strings,
    pub post: Strings,
    pub identity: Option<Strings>,
}

pub(super) struct ReductionCall<'a> {
    steps: &'a Steps,
    placeholders: Vec<(String, DType)>,
    inputs: Vec<(Parameter, NodeRef)>,
    outputs: Vec<Parameter>,
    /// The total, under the name by which a step gives it.
    total: Parameter,
    /// The shape that the inputs broadcast to.
    shape: Dims,
    axes: AxisSet,
    keeps_axes: bool,
}

impl<'a> ReductionCall<'a> {
    pub fn new(
        lists: &Lists,
        steps: &'a Steps,
        reduce_type: Option<&ReduceType>,
        terms: Vec<(Term, DType)>,
        axes: impl Axes,
        results: &[DType],
    ) -> Result<Self> {
        let CFunction { mut placeholders, inputs, outputs, .. } =
            lists.specialise(&steps.map, &terms, results)?;
        let (dtype, passing) = match reduce_type {
            None => (results[0], Passing::Value),
            Some(ReduceType::Number(TypeName::Fixed(dtype))) => (*dtype, Passing::Value),
            Some(ReduceType::Number(TypeName::Placeholder(letter))) => {
                let found = placeholders.iter().find(|(name, _)| name.starts_with(*letter));
                (found.expect("a parameter has the placeholder").1, Passing::Value)
            }
            Some(ReduceType::Struct(_)) => (STRUCT_CARRIER, Passing::Total),
        };
        if passing == Passing::Value {
            placeholders.push(("_type_reduce".into(), dtype));
        }
        let total = Parameter::new("cupric_value", dtype, passing);

        let given = inputs.into_iter().zip(terms);
        let inputs = given.map(|(input, (term, _))| convert(&input, term).map(|it| (input, it)));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let looped = inputs.iter().filter(|(input, _)| input.passing == Passing::Value);
        let shape = broadcast_shapes(looped.map(|(_, node)| node.shape()))?;
        let (axes, keeps_axes) = axes.set_of(&shape)?;
        Ok(Self { steps, placeholders, inputs, outputs, total, shape, axes, keeps_axes })
    }

    pub fn results(&self) -> Result<Vec<NodeRef>> {
        let post = &self.steps.post;
        let mut inputs = self.inputs_for_each_output(post)?;
        inputs.push(self.total_named("a"), self.total()?);
        let outputs = inputs.call(self.function(post, self.outputs.clone()))?;
        let shape = if self.keeps_axes { self.kept() } else { self.axes.remove(&self.shape) };
        outputs.iter().map(|output| graph::reshape(output, &shape)).collect()
    }

    /// The total for each output, with the reduced axes kept.
    fn total(&self) -> Result<NodeRef> {
        let start = self.steps.identity.as_ref().map(|identity| {
            let mut inputs = self.inputs_for_each_output(identity)?;
            // A call takes its shape from its arguments, so the identity is given one to ignore.
            inputs.push_value("cupric_shape", graph::zeros(DType::Bool, &self.kept())?);
            self.value(identity, inputs)
        });
        let start = start.transpose()?;
        if self.axes.len_in(&self.shape) == 0 {
            let Some(start) = start else {
                let shape = Tuple(&self.shape);
                bail!(Shape, "it has no identity, and shape {shape} has nothing to reduce");
            };
            return Ok(start);
        }
        let combine = interned(CFunction {
            inputs: vec![self.total_named("a"), self.total_named("b")],
            ..self.function(&self.steps.reduce, vec![self.total.clone()])
        });
        let reducer = Reducer::User { function: combine.clone(), reorderable: true };
        let total = graph::reduce(reducer, self.mapped()?, self.axes)?;
        let Some(start) = start else { return Ok(total) };
        Ok(graph::call(&combine, smallvec![start, total], &[self.total.dtype])?.remove(0))
    }

    /// The value of `map` for each element.
    fn mapped(&self) -> Result<NodeRef> {
        let map = &self.steps.map;
        let mut inputs = FusedInputs::default();
        self.inputs.iter().for_each(|(input, node)| inputs.push(input.clone(), node.clone()));

        let in_row = || graph::cast(graph::index_in_row(&self.shape, self.axes), DType::Int64);
        // The elements are numbered with the reduced axes first.
        let in_all = || {
            let outputs = graph::count(self.kept().iter().product());
            let before = graph::binary(Op::Multiply, in_row(), outputs)?;
            graph::binary(Op::Add, before, graph::iota(&self.kept())?)
        };
        if self.wants(map, "_J") {
            inputs.push_value("_J", in_row());
        }
        if self.wants(map, "_j") {
            inputs.push_value("_j", in_all()?);
        }
        self.push_indices(map, &mut inputs, in_all)?;
        self.value(map, inputs)
    }

    /// What a step that runs once for each output mentions: the indices, and the inputs that are the
    /// same for all elements.
    fn inputs_for_each_output(&self, step: &Strings) -> Result<FusedInputs> {
        let mut inputs = FusedInputs::default();
        for (input, node) in &self.inputs {
            let is_uniform = input.passing != Passing::Value || node.shape().is_empty();
            if is_uniform && input.name != "a" && step.mentions(&input.name) {
                inputs.push(input.clone(), node.clone());
            }
        }
        self.push_indices(step, &mut inputs, || graph::iota(&self.kept()))?;
        Ok(inputs)
    }

    /// Adds those of `_i`, `_in_ind` and `_out_ind` that a step mentions. `in_all` gives the position
    /// of `_in_ind`.
    fn push_indices(
        &self,
        step: &Strings,
        inputs: &mut FusedInputs,
        in_all: impl FnOnce() -> Result<NodeRef>,
    ) -> Result<()> {
        let in_outputs = || graph::iota(&self.kept());
        if self.wants(step, "_i") {
            inputs.push_value("_i", in_outputs()?);
        }
        let others = self.axes.remove(&self.shape);
        let reduced = self.axes.iter().map(|axis| self.shape[axis]);
        let reduced_first: Dims = reduced.chain(others.iter().copied()).collect();
        inputs.push_indexer(step, "_in_ind", &reduced_first, in_all)?;
        let outputs = if self.keeps_axes { self.kept() } else { others };
        inputs.push_indexer(step, "_out_ind", &outputs, in_outputs)
    }

    /// Whether a step mentions one of CuPy's names, which no parameter has taken.
    fn wants(&self, step: &Strings, name: &str) -> bool {
        let mut parameters = self.inputs.iter().map(|(input, _)| input).chain(&self.outputs);
        step.mentions(name) && parameters.all(|parameter| parameter.name != name)
    }

    /// The shape with the reduced axes at length 1.
    fn kept(&self) -> Dims {
        self.axes.collapse(&self.shape)
    }

    fn total_named(&self, name: &str) -> Parameter {
        Parameter { name: name.into(), ..self.total.clone() }
    }

    /// A step's function, with no inputs yet.
    fn function(&self, step: &Strings, outputs: Vec<Parameter>) -> CFunction {
        let (text, placeholders) = (step.text.clone(), self.placeholders.clone());
        CFunction { text, placeholders, inputs: Vec::new(), outputs, updates: false }
    }

    /// Calls a step that gives a total.
    fn value(&self, step: &Strings, inputs: FusedInputs) -> Result<NodeRef> {
        Ok(inputs.call(self.function(step, vec![self.total.clone()]))?.remove(0))
    }
}

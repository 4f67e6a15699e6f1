//! Matching a call's arguments to a kernel's parameter lists: their number, their types, and the
//! nodes that a fused kernel takes for each.

use std::cell::RefCell;
use std::num::NonZero;
use std::sync::Arc;

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use super::parameter_list::{self, Declared, TypeName};
use super::strings::Strings;
use crate::array::Erased;
use crate::codegen::is_identifier;
use crate::dtype::DType;
use crate::error::{Error, Result, bail, error};
use crate::exec;
use crate::graph::{self, NodeRef, Term};
use crate::ir::{CFunction, Function, Parameter, Passing};

/// The most values that a fused kernel passes to one function, which keeps its parameters well
/// within CUDA's limit. An array that the code sees whole takes one, and one for each axis.
const MAX_PASSED_VALUES: usize = 256;

/// A kernel's inputs and outputs.
#[derive(Clone, Debug)]
pub(super) struct Lists {
    pub inputs: Vec<Declared>,
    pub outputs: Vec<Declared>,
}

impl Lists {
    /// Parses and checks the lists of the kernel `name`.
    pub fn parse(inputs: &str, outputs: &str, name: &str) -> Result<Self> {
        if !is_identifier(name) {
            bail!(Value, "the kernel name {name:?} is not a C identifier");
        }
        let inputs = parameter_list::parse(inputs)?;
        let outputs = parameter_list::parse(outputs)?;
        if outputs.is_empty() {
            bail!(Value, "`{name}` has no outputs");
        }
        let names: Vec<_> = inputs.iter().chain(&outputs).map(|declared| &declared.name).collect();
        if let Some(twice) = (1..names.len()).find(|&k| names[..k].contains(&names[k])) {
            bail!(Value, "two parameters are named `{}`", names[twice]);
        }
        Ok(Self { inputs, outputs })
    }

    pub fn all(&self) -> impl Iterator<Item = &Declared> {
        self.inputs.iter().chain(&self.outputs)
    }

    /// Checks the number and the types of a call's arguments and results. With `may_update`, the
    /// outputs' starting values may follow the inputs.
    pub fn check_call(
        &self,
        arguments: Vec<(Erased, DType)>,
        results: &[DType],
        may_update: bool,
    ) -> Result<Vec<(Term, DType)>> {
        let terms = arguments.into_iter().map(|(argument, dtype)| Ok((argument.0?, dtype)));
        let terms = terms.collect::<Result<Vec<_>>>()?;
        if let Some(dtype) =
            terms.iter().map(|(_, dtype)| dtype).chain(results).find(|dtype| !dtype.is_number())
        {
            bail!(Type, "{dtype} is not a number; use a `#[vectorize]` function");
        }
        let updates = may_update && terms.len() == self.inputs.len() + self.outputs.len();
        let inputs = if updates { self.inputs.len() } else { terms.len() };
        for (what, declared, given) in
            [("input", &self.inputs, inputs), ("output", &self.outputs, results.len())]
        {
            if declared.len() != given {
                let names: Vec<_> = declared.iter().map(|declared| &*declared.name).collect();
                bail!(
                    Launch,
                    "it has {} {what}(s) ({}), and the call has {given}",
                    names.len(),
                    names.join(", ")
                );
            }
        }
        Ok(terms)
    }

    /// Resolves the type placeholders for one call, and decides how each argument is passed. The
    /// rank of a `raw` output is left as 0.
    pub fn specialise(
        &self,
        strings: &Strings,
        terms: &[(Term, DType)],
        results: &[DType],
    ) -> Result<CFunction> {
        strings.check.clone()?;
        let mut placeholders: Vec<(String, DType)> = Vec::new();
        let mut resolve = |declared: &Declared, term: Option<&Term>| {
            let dtype = match declared.type_name {
                TypeName::Fixed(dtype) => dtype,
                TypeName::Placeholder(letter) => {
                    let is_same = |other: &Declared| other.type_name == declared.type_name;
                    let given = self.inputs.iter().zip(terms).filter(|(input, _)| is_same(input));
                    let requested = self.outputs.iter().position(is_same).map(|k| results[k]);
                    let dtype =
                        requested.unwrap_or_else(|| common_type(given.map(|(_, term)| term)));
                    let entry = (letter.to_string(), dtype);
                    if !placeholders.contains(&entry) {
                        placeholders.push(entry);
                    }
                    dtype
                }
            };
            let passing = match term {
                _ if !declared.raw => Passing::Value,
                Some(Term::Node(node)) => Passing::Raw { rank: node.shape().len() },
                Some(Term::Weak(_)) if !strings.uses_as_array(&declared.name) => Passing::Value,
                _ => Passing::Raw { rank: 0 },
            };
            Parameter::new(&declared.name, dtype, passing)
        };
        let given = self.inputs.iter().zip(terms);
        let inputs = given.map(|(input, (term, _))| resolve(input, Some(term))).collect();
        let outputs: Vec<_> = self.outputs.iter().map(|output| resolve(output, None)).collect();
        if let Some((output, asked)) =
            outputs.iter().zip(results).find(|(output, asked)| output.dtype != **asked)
        {
            bail!(
                Type,
                "the output `{}` is {}, and the call asks for {asked}",
                output.name,
                output.dtype
            );
        }
        let updates = terms.len() > self.inputs.len();
        Ok(CFunction { text: strings.text.clone(), placeholders, inputs, outputs, updates })
    }
}

/// NumPy's `result_type`. Scalars are weak, and keep their own types where there is no array.
fn common_type<'a>(terms: impl Iterator<Item = &'a (Term, DType)> + Clone) -> DType {
    let is_array = |(term, _): &&(Term, DType)| matches!(term, Term::Node(_));
    let has_array = terms.clone().any(|term| is_array(&term));
    let deciding = terms.clone().filter(|term| is_array(term) || !has_array);
    let common = deciding.map(|&(_, dtype)| dtype).reduce(DType::promote).unwrap_or(DType::Bool);
    terms.fold(common, |dtype, (term, _)| match term {
        Term::Node(_) => dtype,
        Term::Weak(value) => value.widen(dtype),
    })
}

/// Casts an argument to its parameter's type, which must hold its values.
pub(super) fn convert(parameter: &Parameter, term: Term) -> Result<NodeRef> {
    let Parameter { name, dtype, .. } = parameter;
    if let Term::Node(node) = &term
        && node.dtype != *dtype
        && !node.dtype.casts_safely_to(*dtype)
    {
        let (given, rust) = (node.dtype, dtype.rust_name());
        bail!(
            Type,
            "the input `{name}` is {dtype}, which cannot hold {given}; use `.cast::<{rust}>()`"
        );
    }
    term.into_node(*dtype).map_err(|cause| misfit(parameter, cause))
}

/// The error for a scalar that its parameter cannot hold.
pub(super) fn misfit(parameter: &Parameter, cause: Error) -> Error {
    error!(Type, "the input `{}`: {cause}", parameter.name)
}

/// Runs `build`, which makes a call's results from its arguments. If the call must not fuse, its
/// arguments are evaluated before it and its results right after.
pub(super) fn isolating(
    strings: &Strings,
    mut terms: Vec<(Term, DType)>,
    build: impl FnOnce(Vec<(Term, DType)>) -> Result<Vec<NodeRef>>,
) -> Result<Vec<NodeRef>> {
    if !strings.must_not_fuse() {
        return build(terms);
    }
    exec::evaluate_together(terms.iter_mut().filter_map(|(term, _)| match term {
        Term::Node(node) => Some(node),
        Term::Weak(_) => None,
    }))?;
    let mut results = build(terms)?;
    exec::evaluate_together(&mut results)?;
    Ok(results)
}

/// The inputs of a function in a fused kernel, with the nodes that are passed for them.
#[derive(Default)]
pub(super) struct FusedInputs {
    parameters: Vec<Parameter>,
    pub nodes: graph::Inputs,
}

impl FusedInputs {
    /// Adds an input whose node has its type.
    pub fn push(&mut self, parameter: Parameter, node: NodeRef) {
        if let Passing::Raw { .. } = parameter.passing {
            self.nodes.push(graph::address(node.clone()));
            self.nodes.extend(node.shape().iter().copied().map(graph::count));
        } else {
            self.nodes.push(node);
        }
        self.parameters.push(parameter);
    }

    pub fn push_value(&mut self, name: &str, node: NodeRef) {
        self.push(Parameter::new(name, node.dtype, Passing::Value), node);
    }

    /// Adds an indexer over `shape`, if the code mentions it. `position` gives each element's
    /// row-major position there. Code that needs only the size gets one axis, so that it is compiled
    /// once for all ranks.
    pub fn push_indexer(
        &mut self,
        strings: &Strings,
        name: &str,
        shape: &[usize],
        position: impl FnOnce() -> Result<NodeRef>,
    ) -> Result<()> {
        if !strings.mentions(name) {
            return Ok(());
        }
        let flat = [shape.iter().product()];
        let (position, shape) = match strings.uses_shape_of(name) {
            true => (position()?, shape),
            false => (graph::count(0), &flat[..]),
        };
        let passing = Passing::Indexer { rank: shape.len() };
        self.push(Parameter::new(name, DType::Int64, passing), position);
        self.nodes.extend(shape.iter().copied().map(graph::count));
        Ok(())
    }

    /// Calls a function with these as its inputs, and returns a node for each of its outputs.
    pub fn call(self, function: CFunction) -> Result<Vec<NodeRef>> {
        if self.nodes.len() > MAX_PASSED_VALUES {
            bail!(
                Launch,
                "its arguments and the axes of its `raw` arrays and indexers are {} values, and the \
                 limit is {MAX_PASSED_VALUES}; flatten the `raw` arrays",
                self.nodes.len()
            );
        }
        let results: Vec<_> = function.outputs.iter().map(|output| output.dtype).collect();
        let function = CFunction { inputs: self.parameters, ..function };
        graph::call(&interned(function), self.nodes, &results)
    }
}

/// The shared copy of a function. The plan cache knows a function by its address, so without this every call
/// would be planned again.
pub(super) fn interned(function: CFunction) -> Arc<Function> {
    const KEPT: NonZero<usize> = NonZero::new(256).unwrap();
    thread_local! {
        static RECENT: RefCell<LruCache<Arc<Function>, Arc<Function>, FxBuildHasher>> =
            RefCell::new(LruCache::with_hasher(KEPT, FxBuildHasher));
    }
    let own = Arc::new(Function::C(function));
    // A thread-local's destructor may call a kernel after the cache is gone.
    RECENT
        .try_with(|recent| recent.borrow_mut().get_or_insert(own.clone(), || own.clone()).clone())
        .unwrap_or(own)
}

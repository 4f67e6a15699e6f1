//! Ufuncs whose body is CUDA C.

use super::call::{FusedInputs, Lists, convert, isolating};
use super::direct::Modules;
use super::strings::Strings;
use crate::array::Erased;
use crate::dtype::DType;
use crate::error::{CallSite, Result, bail};
use crate::graph::{self, NodeRef, Term};
use crate::ir::{FunctionText, Parameter, Passing};
use crate::kernel::tuples::{Inputs, OutputNodes, Outputs};
use crate::layout::{Shape, broadcast_shapes};

/// A ufunc (elementwise function) from CuPy-style parameter lists and a body in CUDA C. Its calls
/// broadcast, and fuse with the expression around them.
///
/// A parameter is a type and then a name. The type is one of NumPy's names, or a one-letter
/// placeholder that stands for one type throughout a call. A `raw` array does not broadcast: the
/// body indexes it itself, and a kernel with a `raw` output is run with
/// [`call_into`](Self::call_into). The body also sees `i`, which is the element's row-major index,
/// and the indexer `_ind`. [The manual](crate::manual::cuda_c) lists their methods.
///
/// ```
/// use cupric::{self as cp, ElementwiseKernel};
///
/// // SAFETY: the body touches only its parameters.
/// let order = unsafe {
///     ElementwiseKernel::new("T a, T b", "T low, T high", "low = min(a, b); high = max(a, b)", "order")?
/// };
/// let a = cp::asarray(&[1.0f32, 5.0])?;
/// let (low, high) = order.call::<(f32, f32)>((&a, 3.0));
/// assert_eq!((high - low).to_vec()?, [2.0, 2.0]); // one kernel
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ElementwiseKernel {
    pub(super) lists: Lists,
    pub(super) strings: Strings,
    pub(super) modules: Modules,
}

impl ElementwiseKernel {
    /// Declares a ufunc from its parameter lists, its body in CUDA C and its name.
    ///
    /// It only checks the lists, and does not wait for the device. The body is compiled when a call
    /// is first evaluated. See [`ElementwiseKernel`] for an example.
    ///
    /// # Errors
    /// [`Value`](crate::ErrorKind::Value) or [`Type`](crate::ErrorKind::Type) if a list or the name
    /// is malformed, a name is used twice, or there is no output. It also fails if the body is
    /// past the [limits](crate::manual::limits) on source.
    ///
    /// # Safety
    /// For every call that is evaluated, the body must be sound C++: it stays within its `raw`
    /// arrays, writes only to its outputs, and has no data race. In an expression it may run any
    /// number of times for an element, in any order, so it cannot use barriers or warp functions.
    #[track_caller]
    pub unsafe fn new(inputs: &str, outputs: &str, body: &str, name: &str) -> Result<Self> {
        CallSite::here("ElementwiseKernel::new").run(|| {
            let lists = Lists::parse(inputs, outputs, name)?;
            let text = FunctionText { name: name.into(), body: body.into(), ..Default::default() };
            let strings = Strings::new(text);
            strings.check.clone()?;
            Ok(Self { lists, strings, modules: Modules::default() })
        })
    }

    /// Sets the preamble, which is code that stands before the body: `#include`s, macros and
    /// `__device__` functions. It can use the type placeholders, and no other kernel sees it.
    ///
    /// ```
    /// // SAFETY: the body touches only its parameters.
    /// let squares = unsafe {
    ///     cupric::ElementwiseKernel::new("", "T y", "y = square(i)", "squares")?
    ///         .with_preamble("__device__ T square(T x) { return x * x; }")
    /// };
    /// assert_eq!(squares.call_over::<i32>([4], ()).to_vec()?, [0, 1, 4, 9]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Safety
    /// With this preamble, the body must meet the terms of [`new`](Self::new).
    #[must_use]
    pub unsafe fn with_preamble(self, preamble: &str) -> Self {
        self.edited(|text| text.preamble = preamble.into())
    }

    /// Sets statements that each thread runs before its elements. They see the scalars, the `raw`
    /// arrays and `_ind`, and the body sees what they declare.
    ///
    /// ```
    /// // SAFETY: the strings touch only their parameters.
    /// let ramp = unsafe {
    ///     cupric::ElementwiseKernel::new("T top", "T y", "y = i * step", "ramp")?
    ///         .with_loop_prep("const T step = top / (_ind.size() - 1)")
    /// };
    /// assert_eq!(ramp.call_over::<f64>([3], 1.0).to_vec()?, [0.0, 0.5, 1.0]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Safety
    /// Together with these statements, the body must meet the terms of [`new`](Self::new).
    #[must_use]
    pub unsafe fn with_loop_prep(self, statements: &str) -> Self {
        self.edited(|text| text.loop_prep = statements.into())
    }

    /// Sets statements that each thread runs after its elements. They see what those of
    /// [`with_loop_prep`](Self::with_loop_prep) see and declare. In [`call_into`](Self::call_into),
    /// all 128 threads of each block run both, even those that have no element, so both may use
    /// barriers and warp functions.
    ///
    /// ```
    /// // SAFETY: the total has one element, and each thread adds to it atomically.
    /// let total = unsafe {
    ///     cupric::ElementwiseKernel::new("T x", "raw T total", "own += x", "total")?
    ///         .with_loop_prep("T own = 0")
    ///         .with_after_loop("atomicAdd(&total[0], own)")
    /// };
    /// let mut sum = cupric::zeros::<i32>([1]).eval()?;
    /// total.call_into(cupric::arange(0, 5, 1), &mut sum)?;
    /// assert_eq!(sum.item()?, 10);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Safety
    /// Together with these statements, the body must meet the terms of [`new`](Self::new).
    #[must_use]
    pub unsafe fn with_after_loop(self, statements: &str) -> Self {
        self.edited(|text| text.after_loop = statements.into())
    }

    /// Sets NVRTC's options. `-D`, `-U`, `-include` and a `-std` up to C++17 affect only this
    /// kernel's strings. Any other, such as `--use_fast_math`, would also change what the kernel is
    /// fused with, so each call is then launched at once, as a kernel of its own.
    ///
    /// ```
    /// // SAFETY: the body touches only its parameters.
    /// let scale = unsafe {
    ///     cupric::ElementwiseKernel::new("T x", "T y", "y = GAIN * x", "scale")?.with_options(&["-DGAIN=3"])
    /// };
    /// assert_eq!(scale.call::<i32>(2).item()?, 6);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Safety
    /// With these options, the body must meet the terms of [`new`](Self::new).
    #[must_use]
    pub unsafe fn with_options(self, options: &[&str]) -> Self {
        self.edited(|text| text.options = options.iter().map(|&option| option.into()).collect())
    }

    fn edited(self, edit: impl FnOnce(&mut FunctionText)) -> Self {
        Self { strings: self.strings.edited(edit), modules: Modules::default(), ..self }
    }

    /// Applies the kernel to one argument or a tuple of them, which broadcast together. `O` is the
    /// output's element type, or a tuple of the outputs' types, and the result is an expression for
    /// each output.
    ///
    /// A placeholder that an output uses is that output's type. Any other is the promotion of the
    /// inputs that use it. Scalars are weak, so they do not widen the arrays' types.
    ///
    /// Outputs start as 0. For a body that reads them, such as `y += x`, pass their starting values
    /// after the inputs. `y.assign(s![], kernel.call::<f32>((&x, &y)))` then works in place.
    ///
    /// It does not wait for the device. See [`ElementwiseKernel`] for an example.
    ///
    /// # Errors
    /// The expressions fail if the number of arguments or outputs is wrong, the shapes do not
    /// broadcast, an array does not cast safely to its parameter's type, an output is `raw`, or the
    /// body does not compile.
    #[track_caller]
    pub fn call<O: Outputs>(&self, arguments: impl Inputs) -> O::Exprs {
        let outputs = || self.apply(None, arguments.erase_all(), O::DTYPES);
        O::wrap(OutputNodes(CallSite::here(&self.strings.text.name).run(outputs)))
    }

    /// Like [`call`](Self::call), with a shape that the arguments broadcast with. Use it to give
    /// the outputs a shape when the kernel has no inputs, or only `raw` ones.
    ///
    /// It does not wait for the device. See [`with_preamble`](Self::with_preamble) for an example.
    #[track_caller]
    pub fn call_over<O: Outputs>(&self, shape: impl Shape, arguments: impl Inputs) -> O::Exprs {
        let outputs = || self.apply(Some(shape.extents()), arguments.erase_all(), O::DTYPES);
        O::wrap(OutputNodes(CallSite::here(&self.strings.text.name).run(outputs)))
    }

    pub(super) fn apply(
        &self,
        extra_shape: Option<&[usize]>,
        arguments: Vec<(Erased, DType)>,
        results: &[DType],
    ) -> Result<Vec<NodeRef>> {
        let Lists { inputs, outputs } = &self.lists;
        if let Some(output) = outputs.iter().find(|output| output.raw) {
            let name = &output.name;
            bail!(Value, "the output `{name}` is `raw`, so it needs an array; use `call_into`");
        }
        let terms = self.lists.check_call(arguments, results, true)?;
        let updates = terms.len() > inputs.len();
        if extra_shape.is_none() && !updates && inputs.iter().all(|input| input.raw) {
            bail!(Shape, "no input gives the outputs a shape; pass one with `call_over`");
        }
        isolating(&self.strings, terms, |terms| self.build(extra_shape, terms, results))
    }

    /// The nodes of a checked call.
    fn build(
        &self,
        extra_shape: Option<&[usize]>,
        terms: Vec<(Term, DType)>,
        results: &[DType],
    ) -> Result<Vec<NodeRef>> {
        let strings = &self.strings;
        let function = self.lists.specialise(strings, &terms, results)?;
        let given = function.inputs.iter().chain(&function.outputs).zip(terms);
        let given = given.map(|(parameter, (term, _))| Ok((parameter, convert(parameter, term)?)));
        let given = given.collect::<Result<Vec<_>>>()?;
        let looped = given.iter().filter(|(parameter, _)| parameter.passing == Passing::Value);
        let shape = broadcast_shapes(looped.map(|(_, node)| node.shape()).chain(extra_shape))?;
        let (arguments, first_values) = given.split_at(function.inputs.len());

        let mut inputs = FusedInputs::default();
        for (parameter, node) in arguments {
            inputs.push(Parameter::clone(parameter), node.clone());
            let whole = strings.whole_array_name(&parameter.name);
            if let Some(whole) = whole.filter(|_| parameter.passing == Passing::Value) {
                let passing = Passing::Raw { rank: shape.len() };
                let array = graph::broadcast_to(node, &shape)?;
                inputs.push(Parameter::new(whole, parameter.dtype, passing), array);
            }
        }
        // The index is also what gives the outputs a shape that no argument has.
        if extra_shape.is_some() || strings.mentions("i") {
            inputs.push_value("i", graph::iota(&shape)?);
        }
        // An output may never be stored, so its `_raw_` name has only its shape.
        let shapes_of_outputs =
            function.outputs.iter().filter_map(|it| strings.whole_array_name(&it.name));
        for name in shapes_of_outputs.chain(["_ind"]) {
            inputs.push_indexer(strings, name, &shape, || graph::iota(&shape))?;
        }
        inputs.nodes.extend(first_values.iter().map(|(_, node)| node.clone()));
        inputs.call(function)
    }
}

//! Reductions whose steps are CUDA C.

#[cfg(doc)]
use super::ElementwiseKernel;
use super::call::{Lists, isolating};
use super::reduce_type::{ReduceType, STRUCT_CARRIER};
use super::reduction_call::{ReductionCall, Steps};
use super::strings::Strings;
use crate::array::Erased;
use crate::codegen::check_source;
use crate::dtype::DType;
use crate::error::{CallSite, Result, bail};
use crate::graph::NodeRef;
use crate::ir::FunctionText;
use crate::kernel::tuples::{Inputs, OutputNodes, Outputs};
use crate::layout::Axes;

/// A reduction from CuPy-style strings. Its calls broadcast, and fuse as the built-in ones do.
///
/// The parameter lists are those of an [`ElementwiseKernel`]. The three steps are strings of CUDA
/// C:
///
/// - `map` is an expression in the inputs. It may also use `_J`, the element's index among those
///   that are reduced with it.
/// - `reduce` is an expression that combines `a` and `b`. It is applied in any order.
/// - `post` is a statement that sets the outputs from the total, `a`.
///
/// `map` and `post` also see `_i`, the output's index, and the indexers `_in_ind` and `_out_ind`.
/// `post` and the identity see the inputs that are scalars or `raw`.
/// [The manual](crate::manual::cuda_c) has the rest.
///
/// ```
/// use cupric::{self as cp, ReductionKernel};
///
/// // SAFETY: the strings touch only their parameters.
/// let length = unsafe {
///     ReductionKernel::new("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "length")?
///         .with_reduce_type("float64")?
/// };
/// let x = cp::asarray(&ndarray::array![[3.0f32, 4.0], [5.0, 12.0]])?;
/// assert_eq!(length.call::<f32>(&x, 1).to_vec()?, [5.0, 13.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ReductionKernel {
    lists: Lists,
    written: Written,
    steps: Steps,
}

/// The kernel as the user gave it.
#[derive(Clone, Debug)]
struct Written {
    /// The name, the preamble and the options, which all the steps share.
    shared: FunctionText,
    map: String,
    reduce: String,
    post: String,
    identity: String,
    reduce_type: Option<ReduceType>,
}

impl Written {
    fn steps(&self) -> Steps {
        let mut shared = self.shared.clone();
        if let Some(ReduceType::Struct(name)) = &self.reduce_type {
            shared.preamble += &format!("\n\ntypedef {name} _type_reduce;");
        }
        let step = |part: &str, body: String| {
            let name = format!("{}_{part}", shared.name);
            Strings::new(FunctionText { name, body, ..shared.clone() })
        };
        let value = |part, expression: &str| match self.reduce_type {
            Some(ReduceType::Struct(_)) => {
                let pack = format!("cupric::pack_total<cupric::{}>", STRUCT_CARRIER.c_name());
                let expression = expression.trim_end().trim_end_matches(';');
                step(part, format!("cupric_value = {pack}((_type_reduce({expression}\n)))"))
            }
            _ => step(part, format!("cupric_value = {expression}")),
        };
        Steps {
            map: value("map", &self.map),
            reduce: value("reduce", &self.reduce),
            post: step("post", self.post.clone()),
            identity: (!self.identity.trim().is_empty()).then(|| value("identity", &self.identity)),
        }
    }
}

impl ReductionKernel {
    /// Declares a reduction from its parameter lists, its steps in CUDA C and its name.
    ///
    /// `identity` is an expression that the total starts from. If that string is empty, reducing no
    /// elements is an error.
    ///
    /// It only checks the lists, and does not wait for the device. The steps are compiled when a
    /// call is first evaluated. See [`ReductionKernel`] for an example.
    ///
    /// # Errors
    /// As for [`ElementwiseKernel::new`], and [`Value`](crate::ErrorKind::Value) if every input is
    /// `raw`, or an output is `raw` or is named `a`.
    ///
    /// # Safety
    /// Each string must meet the terms for the body of [`ElementwiseKernel::new`].
    #[track_caller]
    pub unsafe fn new(
        inputs: &str,
        outputs: &str,
        map: &str,
        reduce: &str,
        post: &str,
        identity: &str,
        name: &str,
    ) -> Result<Self> {
        CallSite::here("ReductionKernel::new").run(|| {
            let lists = Lists::parse(inputs, outputs, name)?;
            if lists.inputs.iter().all(|input| input.raw) {
                bail!(Value, "`{name}` has no input that is not `raw`, so nothing to reduce");
            }
            if let Some(output) = lists.outputs.iter().find(|output| output.raw) {
                bail!(Value, "the output `{}` of a reduction cannot be `raw`", output.name);
            }
            if lists.outputs.iter().any(|output| output.name == "a") {
                bail!(Value, "an output cannot be named `a`, which is the total");
            }
            let parts =
                [("`map`", map), ("`reduce`", reduce), ("`post`", post), ("`identity`", identity)];
            parts.into_iter().try_for_each(|(part, text)| check_source(part, text))?;
            let [map, reduce, post, identity] = parts.map(|(_, text)| text.into());
            let shared = FunctionText { name: name.into(), ..FunctionText::default() };
            let written = Written { shared, map, reduce, post, identity, reduce_type: None };
            Ok(Self { lists, steps: written.steps(), written })
        })
    }

    /// Sets the preamble, which is code that all the steps can use. See
    /// [`ElementwiseKernel::with_preamble`] for an example.
    ///
    /// # Safety
    /// With this preamble, the strings must meet the terms of [`new`](Self::new).
    #[must_use]
    pub unsafe fn with_preamble(self, preamble: &str) -> Self {
        self.edited(|written| written.shared.preamble = preamble.into())
    }

    /// Sets NVRTC's options. See [`ElementwiseKernel::with_options`] for their effect on fusion,
    /// and for an example.
    ///
    /// # Safety
    /// With these options, the strings must meet the terms of [`new`](Self::new).
    #[must_use]
    pub unsafe fn with_options(self, options: &[&str]) -> Self {
        let options = options.iter().map(|&option| option.into()).collect();
        self.edited(|written| written.shared.options = options)
    }

    /// Sets the type in which the total is accumulated, which is that of `a` and `b`. By default it
    /// is the first output's type.
    ///
    /// The name is a placeholder, one of NumPy's, or one of C's, so `float` and `int` have 32 bits.
    /// It may also be a vector such as `float2`, or a plain struct of up to 32 bytes from the
    /// preamble, which must be set first.
    ///
    /// It does not wait for the device. See [`ReductionKernel`] for an example.
    ///
    /// # Errors
    /// [`Type`](crate::ErrorKind::Type) if the name is none of those.
    #[track_caller]
    pub fn with_reduce_type(self, type_name: &str) -> Result<Self> {
        let parse = || ReduceType::parse(type_name, &self.lists, &self.written.shared.preamble);
        let reduce_type = CallSite::here("with_reduce_type").run(parse)?;
        Ok(self.edited(|written| written.reduce_type = Some(reduce_type)))
    }

    fn edited(mut self, edit: impl FnOnce(&mut Written)) -> Self {
        edit(&mut self.written);
        Self { steps: self.written.steps(), ..self }
    }

    /// Reduces one argument, or a tuple of them, over `axes` of their broadcast shape. `O`, the
    /// placeholders and the result are as for [`ElementwiseKernel::call`].
    ///
    /// It does not wait for the device. See [`ReductionKernel`] for an example.
    ///
    /// # Errors
    /// The expressions fail as those of `ElementwiseKernel::call` do, if an axis is out of range,
    /// and if there is nothing to reduce and no identity.
    #[track_caller]
    pub fn call<O: Outputs>(&self, arguments: impl Inputs, axes: impl Axes) -> O::Exprs {
        let outputs = || self.apply(arguments.erase_all(), axes, O::DTYPES);
        O::wrap(OutputNodes(CallSite::here(&self.written.shared.name).run(outputs)))
    }

    pub(super) fn apply(
        &self,
        arguments: Vec<(Erased, DType)>,
        axes: impl Axes,
        results: &[DType],
    ) -> Result<Vec<NodeRef>> {
        let terms = self.lists.check_call(arguments, results, false)?;
        isolating(&self.steps.map, terms, |terms| {
            let reduce_type = self.written.reduce_type.as_ref();
            ReductionCall::new(&self.lists, &self.steps, reduce_type, terms, axes, results)?
                .results()
        })
    }
}

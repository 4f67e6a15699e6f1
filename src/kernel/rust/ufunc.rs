//! Applying a `#[vectorize]` function to arrays.

use std::hint::black_box;
use std::sync::Arc;

use super::facts::{Slot, slot};
use super::promotion::UfuncInput;
use super::translations::{Root, Translations};
use crate::array::{Erased, Expr, IntoExpr, Operand};
use crate::dtype::{DType, Element, Scalar, TypeName, for_tuples};
use crate::error::{CallSite, Result, bail, error};
use crate::graph::{self, NodeRef};
use crate::ir::{Function, Hashed, Op, Reducer};
use crate::kernel::tuples::{OutputNodes, Outputs};
use crate::lang::definition::Evaluated;
use crate::lang::{
    ArrayParameter, TranslatedUfunc, Type, UfuncParameter, is_device_function, translate_ufunc,
};
use crate::layout::{Axes, Axis, Layout, Tuple};

/// The most bytes that a closure can capture. Each 8 are one scalar of a fused kernel.
const MAX_CAPTURED_BYTES: usize = 512;

/// What a ufunc can take or give for each position: an element, or a fixed array of them, which lies along
/// an array's last axes.
#[diagnostic::on_unimplemented(
    message = "an array cannot hold `{Self}`",
    note = "use a number, a string, a `Copy` struct or enum of those with `#[device]`, or a fixed array",
    note = "for a `usize`, write `as i64`"
)]
pub trait Fixed: sealed::Fixed {
    /// The type of the innermost items.
    type Element: Element;
}

/// What a ufunc can return: a [`Fixed`] type, or a tuple of up to 24.
#[diagnostic::on_unimplemented(
    message = "an array cannot hold `{Self}`",
    note = "use a number, a string, a `Copy` struct or enum of those with `#[device]`, or a fixed array",
    note = "for a `usize`, write `as i64`"
)]
pub trait Returned: sealed::Returned {
    /// The element types of the arrays that hold the results.
    type Elements: Outputs;
}

mod sealed {
    pub trait Fixed {}
    pub trait Returned {}
}

impl<T: Element> sealed::Fixed for T {}
#[diagnostic::do_not_recommend]
impl<T: Element> Fixed for T {
    type Element = T;
}

impl<T: Fixed, const N: usize> sealed::Fixed for [T; N] {}
impl<T: Fixed, const N: usize> Fixed for [T; N] {
    type Element = T::Element;
}

impl<T: Fixed> sealed::Returned for T {}
#[diagnostic::do_not_recommend]
impl<T: Fixed> Returned for T {
    type Elements = T::Element;
}

macro_rules! tuple {
    ($($item:ident)*) => {
        impl<$($item: Fixed),*> sealed::Returned for ($($item,)*) {}
        impl<$($item: Fixed),*> Returned for ($($item,)*) {
            type Elements = ($($item::Element,)*);
        }
    };
}
for_tuples!(tuple: A B C D E F G H I J K L M N O P Q R S T U V W X);

/// An argument of a ufunc, with the type of its parameter's elements.
pub struct Given(Erased, DType);

#[doc(hidden)]
impl Given {
    #[track_caller]
    pub fn new<T: Element>(input: impl UfuncInput) -> Self {
        Self(input.erase_input(), T::DTYPE)
    }

    /// The same, for a closure's parameter of a type that the input must cast to safely.
    #[track_caller]
    pub fn cast<T: Element>(input: impl UfuncInput<Like: Operand<T, Out = T>>) -> Self {
        Self::new::<T>(input)
    }

    /// The same, for one that has no type of its own.
    #[track_caller]
    pub fn as_it_is<I: UfuncInput>(input: I) -> Self {
        Self::new::<<I::Like as IntoExpr>::Element>(input)
    }

    pub fn element_of<I: UfuncInput>(_: &I) -> Slot<<I::Like as IntoExpr>::Element> {
        slot()
    }

    pub(super) fn into_node(self) -> Result<NodeRef> {
        self.0.0?.into_node(self.1)
    }
}

/// A translated ufunc, as the cache of translations keeps it.
struct Ufunc {
    function: Arc<Function>,
    parameters: Vec<(&'static str, UfuncParameter)>,
    results: Vec<Vec<usize>>,
}

/// The function's last `captured` parameters are values of the host.
fn translated(root: Root, captured: usize) -> Result<Arc<Ufunc>> {
    static UFUNCS: Translations<Ufunc> = Translations::new();
    UFUNCS.get(root, Vec::new(), |entry| {
        let TranslatedUfunc { function, parameters, results, sites } =
            translate_ufunc(entry, captured)?;
        let function = Arc::new(Function::Rust(Hashed::new(function)));
        Ok((Ufunc { function, parameters, results }, sites))
    })
}

/// The body of a ufunc's `map` and `outer`. With `outer`, the first argument's axes stand before
/// the second's.
///
/// # Safety
/// The arguments, and then the captured values, are for the root's parameters, and `O` is for its result. If
/// it is an `unsafe fn`, its terms are met for each element.
#[track_caller]
pub unsafe fn map<O: Outputs>(
    name: &str,
    root: Root,
    arguments: Vec<Given>,
    captured: Vec<Evaluated>,
    outer: bool,
) -> O::Exprs {
    let outputs = || translated(root, captured.len())?.apply(arguments, captured, outer, O::DTYPES);
    O::wrap(OutputNodes(CallSite::here(name).run(outputs)))
}

/// The body of `map!`, whose closure returns an `R`.
///
/// # Safety
/// As for [`map`].
#[track_caller]
pub unsafe fn map_closure<R: Returned>(
    _: Slot<R>,
    root: Root,
    arguments: Vec<Given>,
    captured: Vec<Evaluated>,
) -> <R::Elements as Outputs>::Exprs {
    // SAFETY: the caller vouches for the arguments.
    unsafe { map::<R::Elements>("map!", root, arguments, captured, false) }
}

/// A device function of one slice, as a ufunc that reads a whole array.
pub(crate) fn slice_function<T, U, F: Fn(&[T]) -> U>(function: F) -> Result<Arc<Function>> {
    // A device function is enrolled only if the compiler emits it.
    black_box(&function as &dyn Fn(&[T]) -> U);
    let root = Root { function: TypeName::of::<F>(), describe: |_| {} };
    if !is_device_function(root.function) {
        bail!(Type, "`{}` is not a function with `#[cupric::device]`", root.function.name);
    }
    Ok(translated(root, 0)?.function.clone())
}

/// The function of a reduction or a scan, which must be of two elements.
fn combiner(root: Root, reorderable: bool) -> Result<Reducer> {
    Ok(Reducer::User { function: translated(root, 0)?.function.clone(), reorderable })
}

/// # Safety
/// The root takes two `T` and gives one. If it is an `unsafe fn`, its terms are met for each call.
#[track_caller]
pub unsafe fn reduce<T: Element>(
    name: &str,
    root: Root,
    x: Erased,
    axes: impl Axes,
    reorderable: bool,
) -> Expr<T> {
    Expr::build(name, || {
        let x = x.0?.into_node(T::DTYPE)?;
        let (axes, keeps) = axes.set_of(x.shape())?;
        if !reorderable && axes.iter().count() > 1 {
            let (axes, shape) = (Vec::from_iter(axes.iter()), Tuple(x.shape()));
            bail!(
                Value,
                "axes {axes:?} of shape {shape} have no one order; name one axis, or write `#[vectorize(reorderable)]`"
            );
        }
        let total = graph::reduce(combiner(root, reorderable)?, x, axes)?;
        if keeps { Ok(total) } else { graph::reshape(&total, &axes.remove(total.shape())) }
    })
}

/// # Safety
/// As for [`reduce`].
#[track_caller]
pub unsafe fn accumulate<T: Element>(
    name: &str,
    root: Root,
    x: Erased,
    axis: impl Axis,
    reorderable: bool,
) -> Expr<T> {
    Expr::build(name, || {
        let x = x.0?.into_node(T::DTYPE)?;
        let axis = axis.of(x.shape())?;
        Ok(graph::scan(combiner(root, reorderable)?, x, axis))
    })
}

impl Ufunc {
    fn apply(
        &self,
        arguments: Vec<Given>,
        captured: Vec<Evaluated>,
        outer: bool,
        dtypes: &[DType],
    ) -> Result<Vec<NodeRef>> {
        let mut arguments =
            arguments.into_iter().map(Given::into_node).collect::<Result<graph::Inputs>>()?;
        if outer {
            self.set_apart(&mut arguments)?;
        }
        let (mut arguments, mut captured) = (arguments.into_iter(), captured.into_iter());
        let mut inputs = graph::Inputs::new();
        for (name, parameter) in &self.parameters {
            let mut argument = || arguments.next().expect("each parameter has an argument");
            match parameter {
                UfuncParameter::Elements(shape) if shape.is_empty() => inputs.push(argument()),
                UfuncParameter::Elements(shape) => {
                    inputs.extend(items_of(name, &argument(), shape)?)
                }
                UfuncParameter::Whole(array) => inputs.extend(whole(name, argument(), array)?),
                UfuncParameter::Captured(ty) => {
                    inputs.extend(words_of(name, captured.next().expect("each was captured"), ty)?);
                }
            }
        }
        if self.results.iter().all(Vec::is_empty) {
            return graph::call(&self.function, inputs, dtypes);
        }
        let counts = || self.results.iter().map(|shape| shape.iter().product::<usize>());
        let each = dtypes.iter().zip(counts()).flat_map(|(&dtype, count)| vec![dtype; count]);
        let mut items = graph::call(&self.function, inputs, &Vec::from_iter(each))?.into_iter();
        let results = self.results.iter().zip(counts());
        results.map(|(shape, count)| stacked(items.by_ref().take(count), shape)).collect()
    }

    /// Gives the first of two arguments an axis of length 1 for each that the second broadcasts along.
    fn set_apart(&self, arguments: &mut [NodeRef]) -> Result<()> {
        let ([first, second], [(_, UfuncParameter::Elements(a)), (_, UfuncParameter::Elements(b))]) =
            (arguments, &self.parameters[..])
        else {
            bail!(Type, "`outer` needs two parameters that broadcast, and a whole array does not");
        };
        let (leading, fixed) = first.shape().split_at(first.shape().len().saturating_sub(a.len()));
        let ones = vec![1; second.shape().len().saturating_sub(b.len())];
        *first = graph::reshape(first, &[leading, &ones, fixed].concat())?;
        Ok(())
    }
}

/// A view for each item of a fixed array, which lies along the argument's last axes.
fn items_of(name: &str, argument: &NodeRef, shape: &[usize]) -> Result<Vec<NodeRef>> {
    let Some(leading) = argument.shape().strip_suffix(shape) else {
        let (wanted, given) = (Tuple(shape), Tuple(argument.shape()));
        bail!(
            Shape,
            "`{name}` needs an array whose shape ends in {wanted}, and was given shape {given}"
        );
    };
    let item = |mut position: usize, layout: &Layout| {
        let mut item = layout.clone();
        for &extent in shape.iter().rev() {
            item.offset += (position % extent) as isize * item.strides.pop().unwrap_or(0);
            position /= extent;
        }
        item.shape.truncate(leading.len());
        Ok(item)
    };
    (0..shape.iter().product()).map(|k| graph::view(argument, |layout| item(k, layout))).collect()
}

/// The array that has these items along new last axes of this shape. It fuses with what reads it.
fn stacked(items: impl Iterator<Item = NodeRef>, shape: &[usize]) -> Result<NodeRef> {
    let (positions, mut chosen) = (graph::iota(shape)?, None);
    for (position, item) in (0i64..).zip(items) {
        let item = graph::reshape(&item, &[item.shape(), &vec![1; shape.len()]].concat())?;
        chosen = Some(match chosen {
            None => item,
            Some(others) => {
                let (is_its, dtype) =
                    (graph::binary(Op::Equal, positions.clone(), position)?, item.dtype);
                graph::select(is_its, item, others, dtype)?
            }
        });
    }
    Ok(chosen.expect("a result has an item"))
}

/// The inputs through which a ufunc reads a whole array.
fn whole(name: &str, array: NodeRef, parameter: &ArrayParameter) -> Result<Vec<NodeRef>> {
    let extents = match parameter.rank {
        None => vec![array.layout.len()],
        Some(rank) if rank == array.shape().len() => array.shape().into(),
        Some(rank) => {
            bail!(Shape, "`{name}` needs {rank} axes, and was given shape {}", Tuple(array.shape()))
        }
    };
    Ok([graph::address(array)].into_iter().chain(extents.into_iter().map(graph::count)).collect())
}

/// The scalars that carry a captured value.
fn words_of(name: &str, value: Evaluated, ty: &Type) -> Result<Vec<NodeRef>> {
    let size = ty.size();
    if ty.is_unsized() {
        bail!(
            Type,
            "`{name}` is a slice of the host's memory; pass it as an argument, for a `&[T]`"
        );
    }
    if size > MAX_CAPTURED_BYTES {
        bail!(
            Type,
            "`{name}` is a `{ty}`, and only {MAX_CAPTURED_BYTES} bytes can be captured; pass an array"
        );
    }
    let mut bytes = match ty {
        Type::Function(_) => Vec::new(),
        _ => value.map_err(|cause| error!(Type, "`{name}`: {cause}"))?.packed(ty)?,
    };
    bytes.resize(size.next_multiple_of(8), 0);
    Ok(bytes.chunks(8).map(|word| graph::scalar(Scalar::from_bytes(DType::UInt64, word))).collect())
}

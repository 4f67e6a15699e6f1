//! Launching and inspecting a `#[kernel]`.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use smallvec::SmallVec;

use super::gpu::Nd;
use super::translations::{Constants, Root, Translations};
use crate::array::{Array, Expr, ViewMut};
use crate::codegen::Source;
use crate::device::{self, Device, Grid, LaunchArguments, Module, Resources, report_parameter};
use crate::dtype::{DeviceValue, Element, TypeName};
use crate::error::{CallSite, Result, bail, error};
use crate::ir::Hashed;
use crate::kernel::argument::{Argument, ArgumentList, ErasedArgument};
use crate::kernel::binding::{BoundArray, device_of, evaluate_reads};
use crate::lang::definition::Evaluated;
use crate::lang::syntax::Syntax;
use crate::lang::{
    ArrayParameter, Constant, KernelParameter, TranslatedKernel, Type, translate_kernel,
};
use crate::layout::Tuple;

/// The types through which a kernel sees an array: `[T]` and `Nd<T, N>`.
#[diagnostic::on_unimplemented(
    message = "device code cannot be given a reference to `{Self}`",
    note = "take arrays as `&[T]` or `&Nd<T, N>`, or their `&mut` forms, and anything else by value"
)]
#[doc(hidden)]
pub trait View {
    type Element: Element;
}

impl<T: Element> View for [T] {
    type Element = T;
}

impl<T: Element, const N: usize> View for Nd<T, N> {
    type Element = T;
}

/// What a `#[kernel]` takes for a `&[T]` or `&Nd<T, N>`: an [`Array`], an [`Expr`], or a reference
/// to either.
#[diagnostic::on_unimplemented(
    message = "the kernel reads an array of `{T}` here, and `{Self}` is not one",
    note = "pass `&array` or an expression, and convert its type with `.cast::<{T}>()`"
)]
pub trait Readable<'a, T>: Argument<'a> + sealed::Sealed<T> {}

/// What a `#[kernel]` takes for a `&mut [T]` or `&mut Nd<T, N>`: a `&mut` [`Array`] or a [`ViewMut`].
#[diagnostic::on_unimplemented(
    message = "the kernel writes an array of `{T}` here, and `{Self}` is not one",
    note = "pass `&mut array` or `array.slice_mut(..)`; an `Expr` needs `.eval()?` first"
)]
pub trait Writable<'a, T>: Argument<'a> + sealed::Sealed<T> {}

mod sealed {
    #[diagnostic::on_unimplemented(message = "the kernel takes an array of `{T}` here")]
    pub trait Sealed<T> {}
}

macro_rules! arrays {
    ($($trait:ident $type:ty;)*) => {$(
        impl<T: Element> sealed::Sealed<T> for $type {}
        #[diagnostic::do_not_recommend]
        impl<'a, T: Element> $trait<'a, T> for $type where Self: Argument<'a> {}
    )*};
}

arrays! {
    Readable Array<T>;
    Readable &Array<T>;
    Readable Expr<T>;
    Readable &Expr<T>;
    Writable &mut Array<T>;
    Writable ViewMut<'_, T>;
    Writable &mut ViewMut<'_, T>;
}

/// A translated kernel, as the cache of translations keeps it.
struct Kernel {
    source: Arc<Hashed<Source>>,
    syntax: &'static Syntax,
    parameters: Vec<KernelParameter>,
    /// Whether the kernel can fault or print, and so needs a fault report.
    reports: bool,
}

/// Translates a kernel for some values of its `#[constant]` parameters, or finds it in the cache.
fn kernel(root: Root, constants: Constants) -> Result<Arc<Kernel>> {
    static KERNELS: Translations<Kernel> = Translations::new();
    KERNELS.get(root, constants, |entry| {
        let TranslatedKernel { source, syntax, parameters, sites } = translate_kernel(entry)?;
        let source = Arc::new(Hashed::new(source));
        Ok((Kernel { source, syntax, parameters, reports: !sites.is_empty() }, sites))
    })
}

#[track_caller]
#[doc(hidden)]
pub fn source(name: &str, root: Root, constants: Constants) -> Result<String> {
    CallSite::here(name).run(|| Ok(kernel(root, constants)?.source.text.clone()))
}

#[track_caller]
#[doc(hidden)]
pub fn ptx(
    name: &str,
    root: Root,
    constants: Constants,
    architecture: Option<u32>,
) -> Result<String> {
    CallSite::here(name).run(|| device::ptx(&kernel(root, constants)?.source, architecture))
}

#[track_caller]
#[doc(hidden)]
pub fn resources(name: &str, root: Root, constants: Constants) -> Result<Resources> {
    CallSite::here(name).run(|| {
        Module::for_translated(Device::current()?, kernel(root, constants)?.source.clone())?
            .resources(0)
    })
}

/// The argument for a kernel's parameter that is a struct of arrays, `S`. The attribute `#[device]` gives
/// such a struct the function `argument`, which makes this from one argument for each field.
///
/// ```
/// use cupric::{self as cp, gpu::*, prelude::*};
///
/// #[cp::device]
/// struct Particles<'a> {
///     positions: &'a mut [f32],
///     speeds: &'a [f32],
///     step: f32,
/// }
///
/// #[cp::kernel]
/// fn drift(all: Particles) {
///     all.positions[global_idx().x] += all.step * all.speeds[global_idx().x];
/// }
///
/// let (mut x, v) = (cp::zeros::<f32>([2]).eval()?, cp::asarray(&[2.0f32, 4.0])?);
/// drift::launch(Grid::new(1, 2), Particles::argument(&mut x, &v, 0.5))?;
/// assert_eq!(x.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), cp::Error>(())
/// ```
pub struct StructArgument<'a, S> {
    value: Evaluated,
    arrays: SmallVec<[ErasedArgument<'a>; 6]>,
    of: PhantomData<fn() -> S>,
}

impl<S> fmt::Debug for StructArgument<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StructArgument<{}>", std::any::type_name::<S>())
    }
}

/// What a launch takes for a parameter that is passed by value.
#[doc(hidden)]
pub trait ByValue<'a> {
    fn push_to(&mut self, launch: &mut Launch<'a>);
}

impl<'a, T: DeviceValue> ByValue<'a> for T {
    fn push_to(&mut self, launch: &mut Launch<'a>) {
        launch.value(self);
    }
}

impl<'a, S> ByValue<'a> for StructArgument<'a, S> {
    fn push_to(&mut self, launch: &mut Launch<'a>) {
        launch.values.push(Passed::Read(self.value.clone()));
        launch.arrays.0.append(&mut self.arrays);
    }
}

/// One argument of a launch.
enum Passed {
    /// A value that is still where the caller has it.
    At(*const u8, TypeName),
    Read(Evaluated),
}

impl Passed {
    /// # Safety
    /// The value is still there.
    unsafe fn read(&self) -> Evaluated {
        match self {
            // SAFETY: the caller vouches for the value.
            Self::At(address, ty) => unsafe { Constant::at(*address, *ty) },
            Self::Read(value) => value.clone(),
        }
    }
}

/// Binds the next array of a launch, and gives its address and then its layout words.
fn bind<'a>(
    array: Option<ErasedArgument<'a>>,
    ArrayParameter { rank, words, .. }: &ArrayParameter,
    name: &str,
    mut push: impl FnMut(u64),
) -> Result<BoundArray<'a>> {
    let array = BoundArray::new(array.expect("each array was pushed"), 1, rank.is_some())?;
    let layout = array.layout();
    if let Some(rank) = rank.filter(|&rank| rank != layout.shape.len()) {
        bail!(Launch, "`{name}` needs {rank} axes, and was given shape {}", Tuple(&layout.shape));
    }
    push(array.address()?);
    words.iter().for_each(|word| push(word.value_in(layout)));
    Ok(array)
}

/// The arguments of a launch, gathered in order.
#[doc(hidden)]
pub struct Launch<'a> {
    values: SmallVec<[Passed; 8]>,
    arrays: ArgumentList<'a>,
}

impl Default for Launch<'_> {
    fn default() -> Self {
        Self { values: SmallVec::new(), arrays: ArgumentList(SmallVec::new()) }
    }
}

#[doc(hidden)]
impl<'a> Launch<'a> {
    /// `V` is the type that the kernel's parameter refers to. It is named only for rustc to check
    /// it.
    pub fn array<V: View + ?Sized>(&mut self, array: impl Argument<'a>) {
        self.values.push(Passed::Read(Ok(Constant::Array)));
        array.push_to(&mut self.arrays);
    }

    pub fn optional_array<V: View + ?Sized>(&mut self, array: Option<impl Argument<'a>>) {
        let parts = Vec::from_iter(array.is_some().then_some(Constant::Array));
        self.values.push(Passed::Read(Ok(Constant::Variant(parts.len(), parts))));
        array.into_iter().for_each(|array| array.push_to(&mut self.arrays));
    }

    /// The value must stay where it is until the launch has run.
    pub fn value<T>(&mut self, value: &T) {
        self.values.push(Passed::At(std::ptr::from_ref(value).cast(), TypeName::of::<T>()));
    }

    pub fn value_or_struct(&mut self, value: &mut impl ByValue<'a>) {
        value.push_to(self);
    }

    /// # Safety
    /// The arguments are for the fields of `S`, as they are for parameters in `run`.
    pub unsafe fn into_struct<S>(self) -> StructArgument<'a, S> {
        // SAFETY: the caller vouches for the values.
        let fields = self.values.iter().map(|value| unsafe { value.read() });
        let value = fields
            .collect::<std::result::Result<_, _>>()
            .map(|fields| Constant::Variant(0, fields));
        StructArgument { value, arrays: self.arrays.0, of: PhantomData }
    }

    /// # Safety
    /// The arguments are of the types of the root's parameters, with writable arrays for `&mut` ones, and
    /// each value is still there. If the root is an `unsafe fn`, its terms are met.
    #[track_caller]
    pub unsafe fn run(
        &mut self,
        name: &str,
        root: Root,
        grid: Grid,
        constants: Constants,
    ) -> Result<()> {
        CallSite::here(name).run(|| {
            let device = device_of(&self.arrays.0)?;
            // SAFETY: the caller vouches for the arguments.
            device.scope(|| unsafe { self.run_kernel(&*kernel(root, constants)?, &grid) })
        })
    }

    /// # Safety
    /// As for `run`.
    unsafe fn run_kernel(&mut self, kernel: &Kernel, grid: &Grid) -> Result<()> {
        let Self { values, arrays: ArgumentList(arrays) } = self;
        let (device, threads) = (Device::current()?, grid.threads());
        let count = threads.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent));
        if let Some(most) =
            kernel.syntax.options.launch_bounds.first().filter(|&&most| count > most)
        {
            bail!(
                Launch,
                "a block of {threads:?} has {count} threads; its launch bounds allow {most}"
            );
        }
        let module = Module::for_translated(device, kernel.source.clone())?;
        evaluate_reads(arrays)?;

        let mut arguments = LaunchArguments::default();
        let mut bound = SmallVec::<[BoundArray; 6]>::new();
        // The report's parameter is filled in below, since it numbers this launch, and binding an
        // array may first launch a copy.
        arguments.push(0);
        let mut arrays = arrays.drain(..);
        let parameters = kernel.parameters.iter().zip(kernel.syntax.parameters);
        for ((parameter, written), value) in parameters.zip(values.iter()) {
            let name = written.name;
            match (parameter, value) {
                (KernelParameter::Array(array), _) => {
                    bound.push(bind(arrays.next(), array, name, |word| arguments.push(word))?);
                }
                (KernelParameter::Value { size, is_dense: true, .. }, Passed::At(address, _)) => {
                    // SAFETY: the value is there, and has that many bytes with no padding.
                    arguments.push_bytes(unsafe { std::slice::from_raw_parts(*address, *size) });
                }
                (KernelParameter::Value { ty: Type::Function(_), .. }, _) => {
                    arguments.push_bytes(&[0])
                }
                (KernelParameter::Value { ty, size, .. }, _) => {
                    // SAFETY: the value is there.
                    let value = unsafe { value.read() }
                        .map_err(|cause| error!(Type, "`{name}`: {cause}"))?;
                    let mut bytes = vec![0; *size];
                    value.pack(ty, &mut bytes, &mut |ty, place| {
                        let array =
                            ArrayParameter::of(ty).expect("only a reference is given an array");
                        let mut words = place.chunks_exact_mut(size_of::<u64>());
                        let push = |word: u64| {
                            words
                                .next()
                                .into_iter()
                                .for_each(|own| own.copy_from_slice(&word.to_le_bytes()))
                        };
                        bind(arrays.next(), &array, name, push).map(|array| bound.push(array))
                    })?;
                    arguments.push_bytes(&bytes);
                }
            }
        }
        let mut taint = BoundArray::taint_of(&bound);
        if kernel.reports {
            arguments.set_first(report_parameter(device, &mut taint)?);
        }
        // SAFETY: the arguments follow the list that the kernel's signature was written from. The
        // translation checks each access that Rust would, and nobody else can see an array that the
        // kernel writes.
        unsafe { module.launch(0, grid, &arguments, &mut taint)? };
        BoundArray::release(bound.drain(..), &taint)
    }
}

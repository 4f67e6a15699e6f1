//! Running an `ElementwiseKernel` at once, as a kernel of its own that writes into arrays.

use std::fmt;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::call::{convert, misfit};
use super::elementwise::ElementwiseKernel;
use crate::array::Erased;
use crate::codegen::{LOOP_BLOCK_SIZE, MAX_PARAMETER_BYTES, Source, loop_source};
use crate::device::{self, Device, Grid, LaunchArguments, Module};
use crate::dtype::DType;
use crate::error::{CallSite, Result, bail};
use crate::graph::Term;
use crate::ir::{CFunction, Passing};
use crate::kernel::argument::{ArgumentList, ErasedArgument, Targets};
use crate::kernel::binding::{BoundArray, device_of, evaluate_reads};
use crate::kernel::tuples::Inputs;
use crate::layout::{Dims, Layout, Shape, Tuple, broadcast_shapes, check_shape};

/// CUDA's limit on `gridDim.x`. Past it, a thread takes several elements.
const MAX_BLOCKS: usize = i32::MAX as usize;

impl ElementwiseKernel {
    /// Applies the kernel now, and writes its outputs into arrays: `&mut array`, a
    /// [`ViewMut`](crate::ViewMut), or a tuple of those. This is how a kernel with `raw` outputs is
    /// called. The outputs keep whatever the body does not write, and their clones and earlier
    /// expressions keep all their values.
    ///
    /// The body runs exactly once for each element of the shape that the inputs and outputs
    /// broadcast to, leaving out the `raw` ones. Placeholders are as for [`call`](Self::call). The
    /// call is a kernel of its own, and fuses with nothing. It does not wait for the device.
    ///
    /// ```
    /// use cupric::{self as cp, ElementwiseKernel};
    ///
    /// // SAFETY: each `j` is an index of `y`.
    /// let deposit =
    ///     unsafe { ElementwiseKernel::new("int64 j, T x", "raw T y", "atomicAdd(&y[j], x)", "deposit")? };
    /// let (j, x) = (cp::asarray(&[2i64, 0, 2])?, cp::asarray(&[1.0, 2.0, 4.0])?);
    /// let mut y = cp::zeros::<f64>([3]).eval()?;
    /// deposit.call_into((&j, &x), &mut y)?;
    /// assert_eq!(y.to_vec()?, [2.0, 0.0, 5.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of the expressions of `call`, and [`Shape`](crate::ErrorKind::Shape) if an output that
    /// is not `raw` lacks the broadcast shape, or if every array is `raw`. The outputs then keep
    /// their values.
    #[track_caller]
    pub fn call_into<'a>(&self, inputs: impl Inputs, outputs: impl Targets<'a>) -> Result<()> {
        self.write(None, inputs.erase_all(), outputs)
    }

    /// Like [`call_into`](Self::call_into), with a shape that the arguments broadcast with. It is
    /// CuPy's `size=`, for a kernel whose arrays are all `raw`. It does not wait for the device.
    ///
    /// ```
    /// use cupric::{self as cp, ElementwiseKernel};
    ///
    /// // SAFETY: the loop is no longer than the matrix's diagonal.
    /// let diagonal = unsafe { ElementwiseKernel::new("T x", "raw T m", "m[{i, i}] = x", "diagonal")? };
    /// let mut m = cp::zeros::<i32>([2, 3]).eval()?;
    /// diagonal.call_over_into([2], 7, &mut m)?;
    /// assert_eq!(m.to_vec()?, [7, 0, 0, 0, 7, 0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `call_into`.
    #[doc(alias = "size")]
    #[track_caller]
    pub fn call_over_into<'a>(
        &self,
        shape: impl Shape,
        inputs: impl Inputs,
        outputs: impl Targets<'a>,
    ) -> Result<()> {
        self.write(Some(shape.extents()), inputs.erase_all(), outputs)
    }

    #[track_caller]
    fn write<'a>(
        &self,
        extra_shape: Option<&[usize]>,
        inputs: Vec<(Erased, DType)>,
        outputs: impl Targets<'a>,
    ) -> Result<()> {
        let mut targets = ArgumentList(SmallVec::new());
        outputs.push_all_to(&mut targets);
        CallSite::here(&self.strings.text.name).run(|| {
            let call = DirectCall::new(self, extra_shape, inputs, targets)?;
            device_of(&call.given)?.scope(|| call.bind()?.launch(&self.modules))
        })
    }
}

/// A call whose types and shapes have been checked.
pub(super) struct DirectCall<'a> {
    function: CFunction,
    /// The shape that the loop runs over.
    shape: Dims,
    /// The inputs, and then the outputs.
    given: Vec<ErasedArgument<'a>>,
}

impl<'a> DirectCall<'a> {
    pub fn new(
        kernel: &ElementwiseKernel,
        extra_shape: Option<&[usize]>,
        inputs: Vec<(Erased, DType)>,
        ArgumentList(targets): ArgumentList<'a>,
    ) -> Result<Self> {
        let describe = |target: &ErasedArgument| match target {
            ErasedArgument::Write(array, None) => Ok((array.dtype, array.layout.shape.clone())),
            ErasedArgument::Write(array, Some(slice)) => {
                slice.clone().map(|slice| (array.dtype, slice.shape))
            }
            _ => unreachable!("a target is an array to write"),
        };
        let described = targets.iter().map(describe).collect::<Result<Vec<_>>>()?;
        let (results, output_shapes): (Vec<_>, Vec<_>) = described.into_iter().unzip();
        let terms = kernel.lists.check_call(inputs, &results, false)?;
        let function = kernel.lists.specialise(&kernel.strings, &terms, &results)?;

        let mut shapes: Vec<Dims> = extra_shape.into_iter().map(Dims::from_slice).collect();
        let mut given = Vec::new();
        for (parameter, (term, _)) in function.inputs.iter().zip(terms) {
            given.push(match (term, parameter.passing) {
                (Term::Weak(value), Passing::Value) => ErasedArgument::Number(
                    value.to_scalar(parameter.dtype).map_err(|cause| misfit(parameter, cause))?,
                ),
                (term, passing) => {
                    let node = convert(parameter, term)?;
                    shapes.extend((passing == Passing::Value).then(|| node.layout.shape.clone()));
                    ErasedArgument::Read(parameter.dtype, Ok(node))
                }
            });
        }
        given.extend(targets);

        let outputs = function.outputs.iter().zip(&output_shapes);
        let mut looped = outputs.filter(|(output, _)| output.passing == Passing::Value);
        shapes.extend(looped.clone().map(|(_, shape)| shape.clone()));
        if shapes.is_empty() {
            bail!(Shape, "every array is `raw`, so the loop has no shape; use `call_over_into`");
        }
        let shape = broadcast_shapes(shapes.iter().map(|shape| &shape[..]))?;
        check_shape(&shape)?;
        if let Some((output, own)) = looped.find(|(_, own)| **own != shape) {
            let (name, own, shape) = (&output.name, Tuple(own), Tuple(&shape));
            bail!(Shape, "the output `{name}` has shape {own}, and the call broadcasts to {shape}");
        }
        Ok(Self { function, shape, given })
    }

    /// Evaluates the inputs, makes the outputs writable, and packs the kernel's arguments.
    pub fn bind(self) -> Result<BoundCall<'a>> {
        let Self { mut function, shape, mut given } = self;
        evaluate_reads(&mut given)?;
        let mut arguments = LaunchArguments::default();
        let mut arrays = Vec::new();
        let mut bytes = 0;
        let mut push = |argument: &[u8]| {
            bytes += argument.len().next_multiple_of(size_of::<u128>());
            arguments.push_bytes(argument);
        };
        for (parameter, given) in function.inputs.iter_mut().chain(&mut function.outputs).zip(given)
        {
            if let ErasedArgument::Number(scalar) = given {
                push(scalar.bytes());
                continue;
            }
            let is_raw = parameter.passing != Passing::Value;
            let array = BoundArray::new(given, 1, !is_raw)?;
            let own = array.layout();
            let layout = if is_raw { own.clone() } else { own.broadcast(&shape)? };
            let (rank, is_row_major) = (layout.shape.len(), layout.is_contiguous());
            parameter.passing = match is_raw {
                true => Passing::Raw { rank },
                false => Passing::Element { rank, is_row_major },
            };
            let mut words = vec![array.address()? as i64];
            words.extend(per_axis(layout.shape.iter().map(|&extent| extent as i64)));
            words.extend(per_axis(byte_strides(&layout, parameter.dtype)));
            push(bytemuck::cast_slice(&words));
            arrays.push(array);
        }
        let mut indexer = per_axis(shape.iter().map(|&extent| extent as i64));
        indexer.resize(2 * indexer.len(), 0);
        push(bytemuck::cast_slice(&indexer));
        if bytes > MAX_PARAMETER_BYTES {
            bail!(
                Launch,
                "the arguments take {bytes} bytes, 16 for each axis of each array, and the limit \
                 is {MAX_PARAMETER_BYTES}; flatten the arrays"
            );
        }
        Ok(BoundCall { function, shape, arguments, arrays })
    }
}

/// The contents of a `PerAxis` of `kernels/cupric/c_function.cuh`, which is never empty.
fn per_axis(values: impl IntoIterator<Item = i64>) -> Vec<i64> {
    let mut values = Vec::from_iter(values);
    values.resize(values.len().max(1), 0);
    values
}

/// The strides that the body sees. Those of a row-major array are NumPy's, even along an axis of
/// length 1, where a layout may have any.
fn byte_strides(layout: &Layout, dtype: DType) -> impl Iterator<Item = i64> {
    let is_row_major = layout.is_contiguous();
    (0..layout.shape.len()).map(move |axis| {
        let row_major = || layout.shape[axis + 1..].iter().product::<usize>() as i64;
        dtype.size() as i64 * if is_row_major { row_major() } else { layout.strides[axis] as i64 }
    })
}

/// A call that is ready to launch on the current device.
pub(super) struct BoundCall<'a> {
    function: CFunction,
    shape: Dims,
    arguments: LaunchArguments,
    arrays: Vec<BoundArray<'a>>,
}

impl BoundCall<'_> {
    pub fn source(&self) -> Source {
        loop_source(&self.function, self.shape.len())
    }

    fn launch(self, modules: &Modules) -> Result<()> {
        let Self { function, shape, arguments, arrays } = self;
        let module = modules.get(function, shape.len())?;
        let blocks = shape.iter().product::<usize>().div_ceil(LOOP_BLOCK_SIZE).min(MAX_BLOCKS);
        let mut taint = BoundArray::taint_of(&arrays);
        // SAFETY: the arguments follow the parameters that the source was written from, and nobody
        // else can see an output. The kernel's constructor vouches for its strings.
        unsafe { module.launch(0, &Grid::new(blocks, LOOP_BLOCK_SIZE), &arguments, &mut taint)? };
        BoundArray::release(arrays.into_iter(), &taint)
    }
}

/// A device, a function, and the rank of its loop.
type ModuleKey = (Device, CFunction, usize);

/// The modules that a kernel's direct calls have used, so that a repeated call writes no source.
#[derive(Clone, Default)]
pub(super) struct Modules(Arc<Mutex<FxHashMap<ModuleKey, Arc<Module>>>>);

impl Modules {
    fn get(&self, function: CFunction, rank: usize) -> Result<Arc<Module>> {
        let key = (Device::current()?, function, rank);
        if let Some(known) = device::lock(&self.0).get(&key) {
            return Ok(known.clone());
        }
        let module = Module::shared(key.0, loop_source(&key.1, rank))?;
        Ok(device::lock(&self.0).entry(key).or_insert(module).clone())
    }
}

impl fmt::Debug for Modules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Modules").finish_non_exhaustive()
    }
}

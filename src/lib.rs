//! N-dimensional GPU arrays that behave as NumPy's do. Array expressions and your own kernels
//! become CUDA C, which is compiled at run time and cached. Without a GPU, the same kernels run on
//! the CPU.
//!
//! ```
//! use cupric::{self as cp, prelude::*};
//!
//! let a = cp::asarray(&ndarray::array![[1.0f32, 2.0], [3.0, 4.0], [5.0, 6.0]])?;
//! let b = Array::from_slice(&[1.0f32, 2.0, 3.0], [3, 1])?;
//! let y = ((&a - &b) * 2.0 + 1).sqrt().eval()?; // broadcasts; one kernel
//! assert_eq!(y.slice(s![0, 0]).item()?, 1.0);
//! # Ok::<(), cp::Error>(())
//! ```
//!
//! An [`Array`] holds values on a device. An operation on arrays gives an expression, an [`Expr`],
//! which runs when it is evaluated, assigned or downloaded, so that many operations can fuse into
//! one kernel. Start with [the guide](manual::guide).
//!
//! # Coming from NumPy
//!
//! Most operations have NumPy's names, as methods and as free functions. This table has the most
//! common exceptions, and [the manual](manual::numpy) has the rest.
//!
//! | NumPy | cupric |
//! |---|---|
//! | `u = u + dt * f` in a loop | `u = (&u + dt * &f).eval()?`, or `u += dt * &f` |
//! | `a / n`, for a number of another type | `&a / cp::scalar(n)` |
//! | `a < b`, `a == b`, `if a.any():` | `a.lt(&b)`, `a.equal(&b)`, `if a.any(..).item()?` |
//! | `a[1:-1, None]`, `a[i, j]` | `a.slice(s![1..-1, NewAxis])`, `a.slice(s![i, j]).item()?` |
//! | `a[indices]`, `a[mask]` | `a.at(&indices)`, `a.extract(&mask)?` |
//! | `a[1:] = b`, `a[mask] = values` | `a.assign(s![1..], &b)?`, `a.place(&mask, &values)?` |
//! | `a.sum()`, `a.sum(1, keepdims=True)` | `a.sum(..)`, `a.sum(Keep(1))` |
//! | `a.reshape(-1, 3)`, `a.astype('f4')` | `a.reshape([cp::INFER, 3])`, `a.cast::<f32>()` |
//! | `np.arange(n)` | `cp::iota(n)` |
//!
//! # Finding things
//!
//! | To | See |
//! |---|---|
//! | make arrays | [`asarray`], [`Array::from_slice`], [`zeros`], [`arange`], [`linspace`], [`mgrid`] |
//! | compute | operators, and the methods of [`Array`] and [`Expr`], each also a free function |
//! | take views | [`ix!`], [`s!`], [`Array::slice`], [`Array::t`], [`Array::reshape`] |
//! | reshape and join | [`concatenate`], [`stack`], [`Array::roll`], [`Array::pad`], [`Array::tile`] |
//! | reduce and scan | [`Array::sum`], [`Array::argmax`], [`Array::var`], [`Array::cumsum`], [`Keep`], [`Masked`], [`Array::add_reduceat`] |
//! | index | [`Array::take`], [`Array::at`], [`Array::extract`], [`Array::put_at`], [`Array::add_at`] |
//! | smooth, fit and integrate | [`Array::convolve`], [`Array::gradient`], [`Array::trapezoid`], [`Array::interp`], [`hanning`] |
//! | order and count | [`Array::sort`], [`Array::top_k`], [`Array::unique`], [`intersect1d`], [`Array::median`], [`Array::histogram`] |
//! | use special functions and distances | [`special`], [`spatial`] |
//! | write code for several element types | [`FloatOrComplex`], [`Float`] |
//! | draw random numbers | [`random::Generator`] |
//! | get results | [`Expr::eval`], [`eval`], [`Expr::to_vec`], [`Expr::to_ndarray`], [`Expr::item`] |
//! | load and save files | [`load`], [`load_any`], [`save`], [`Npz`], [`savez`] |
//! | write to arrays | [`Array::assign`], [`Array::assign_where`], [`Array::place`], operators such as `+=` |
//! | write ufuncs and kernels in Rust | [`macro@vectorize`], [`macro@kernel`], [`macro@device`], [`gpu`], [`Record`](trait@Record) |
//! | run CUDA C | [`ElementwiseKernel`], [`ReductionKernel`], [`RawKernel`], [`RawModule`], [`texture`] |
//! | multiply, solve and transform | [`Array::matmul`], [`einsum`], and the modules of the features `linalg` and `fft` |
//! | filter and measure images and signals | the modules of the features `ndimage` and `signal` |
//! | use sparse matrices and iterative solvers | the module of the feature `sparse` |
//! | use several GPUs or machines | the module of the feature `distributed` |
//! | control the device | [`Device`], [`Stream`], [`PinnedArray`], [`Graph`], [`interop`] |
//! | add an operation with kernels or library calls of its own | [`ext`] |
//! | inspect kernels and the set-up | [`Expr::explain`], [`stats`], [`doctor`] |

// The macros' output names `cupric`, and this lets it compile inside the crate too.
extern crate self as cupric;

// Each module uses only those above it.
mod hints;

mod error;

mod registry;

mod dtype;

mod layout;

mod ir;

mod codegen;

mod lang;

mod device;

#[cfg(feature = "distributed")]
mod ranks;

mod primitive;

mod graph;

#[cfg(feature = "distributed")]
mod split;

mod rewrite;

mod plan;

mod exec;

mod array;

mod kernel;

mod routines;

pub mod interop;

pub mod ext;

#[cfg(feature = "distributed")]
pub mod distributed;

// These use only the public API, as another crate would. `tests/outside` builds them as one.
#[cfg(any(feature = "ndimage", feature = "signal", feature = "sparse"))]
#[cfg_attr(
    not(all(feature = "ndimage", feature = "signal")),
    allow(unused, reason = "each module uses a part")
)]
mod scipy_style;

#[cfg(feature = "ndimage")]
pub mod ndimage;

#[cfg(feature = "signal")]
pub mod signal;

#[cfg(feature = "sparse")]
pub mod sparse;

pub use cupric_macros::{GraphState, Record, device, guvectorize, kernel, map, vectorize};
#[doc(no_inline)]
pub use half::{bf16, f16};
#[doc(no_inline)]
pub use ndarray::{self, NewAxis};
#[doc(no_inline)]
pub use num_complex::Complex;

pub use array::ufuncs::irregular::{divmod, float_power, frexp, jn, ldexp, modf, yn};
pub use array::ufuncs::{cast, field, where_};
pub use array::views::{
    ascontiguousarray, asfortranarray, broadcast_to, copy, flatten, permute, ravel, reshape, slice,
    slice_axis, t, transpose,
};
pub use array::{
    Array, Expr, Graph, INFER, IntoExpr, Operand, PinnedArray, ViewMut, WeakScalar, asarray, eval,
    explain, scalar,
};

pub use device::{
    Device, Diagnosis, Event, Grid, Memory, Resources, Stats, Stream, doctor,
    set_kernel_cache_size, stats, synchronize,
};
pub use dtype::{
    Bits, Bytes, DType, Element, Float, Integer, NonBool, Number, RealNumber, Record, RecordType,
    Str,
};
pub use error::{Error, ErrorKind, Result};
pub use kernel::texture;
pub use kernel::{
    ByValue, ElementwiseKernel, Nd, RawKernel, RawModule, RawModuleBuilder, ReductionKernel, gpu,
};
pub use layout::{Keep, SliceItem};
pub use plan::{Explanation, PlannedKernel};
pub use routines::create::{
    arange, bartlett, blackman, empty, empty_like, full, full_like, hamming, hanning, indices,
    iota, ix_, kaiser, linspace, logspace, meshgrid, meshgrid_ij, mgrid, ogrid, ones, ones_like,
    outer, outer_with, vander, zeros, zeros_like,
};
#[cfg(feature = "fft")]
pub use routines::fft;
pub use routines::files::{
    AnyArray, Npz, load, load_any, load_any_from, load_from, save, save_to, savez, savez_compressed,
};
pub use routines::generic::FloatOrComplex;
pub use routines::index::{
    NoWait, argwhere, at, choose, compress, delete, extract, flatnonzero, insert, nonzero,
    ravel_multi_index, select, take, take_along_axis, tril_indices, tril_indices_at, triu_indices,
    triu_indices_at, unravel_index,
};
#[cfg(feature = "linalg")]
pub use routines::linalg::{
    self,
    fitting::{polyfit, roots},
};
pub use routines::math::{
    ConvolveMode, UnwrapOptions, allclose, allclose_within, array_equal, clip, convolve, correlate,
    gradient, isclose, isclose_within, nan_to_num, nan_to_num_with, polyval, round_to, trapezoid,
    trapezoid_at, unwrap, unwrap_with,
};
pub use routines::order::{
    Unique, argpartition, argsort, bottom_k, interp, interp_or, intersect1d, isin, lexsort,
    partition, searchsorted, searchsorted_right, setdiff1d, setxor1d, sort, top_k, union1d, unique,
    unique_all, unique_counts, unique_index, unique_inverse,
};
pub use routines::products::{
    Precision, cross, cross_along, dot, einsum, einsum_with, inner, kron, matmul, matmul_with,
    tensordot, tensordot_axes, vdot, vecdot, vecdot_along,
};
pub use routines::reduce::{
    Masked, add_reduceat, all, any, argmax, argmin, count_nonzero, cumprod, cumsum, diff, diff_n,
    logsumexp, max, maximum_reduceat, mean, min, minimum_reduceat, multiply_reduceat, nanargmax,
    nanargmin, nancumprod, nancumsum, nanmax, nanmean, nanmin, nanprod, nanstd, nanstd_ddof,
    nansum, nanvar, nanvar_ddof, prod, ptp, std, std_ddof, sum, var, var_ddof,
};
pub use routines::shape::{
    BitOrder, Pad, Subarrays, append, array_split, atleast_1d, atleast_2d, atleast_3d,
    broadcast_arrays, broadcast_shapes, column_stack, concatenate, diag, diag_at, diagonal,
    diagonal_at, dstack, expand_dims, eye, eye_at, fill_diagonal, flip, fliplr, flipud, hstack,
    identity, matrix_transpose, moveaxis, packbits, packbits_with, pad, repeat, repeat_each, roll,
    roll_axes, rot90, rot90_axes, sliding_window_view, split, split_at, squeeze, squeeze_axes,
    stack, swapaxes, tile, trace, trace_at, tri, tril, tril_at, triu, triu_at, unpackbits,
    unpackbits_with, unstack, view, vstack,
};
pub use routines::stats::{
    HistogramOptions, average, bincount, bincount_minlength, bincount_weighted, corrcoef, cov,
    cov_ddof, digitize, digitize_right, histogram, histogram_between, histogram_range,
    histogram_weighted, histogram_with, histogram2d, histogram2d_with, histogramdd,
    histogramdd_with, median, nanmedian, nanpercentile, nanpercentiles, nanquantile, nanquantiles,
    percentile, percentiles, quantile, quantiles,
};
pub use routines::{random, spatial, special};

/// Exports the free function of each elementwise operation in the table of `ir`.
macro_rules! export_ufuncs {
    ($($arity:ident {$($(#[$doc:meta])* $op:ident $name:ident $types:tt $cost:tt $numpy:tt $c:tt)*})*) => {
        pub use array::ufuncs::{$($($name,)*)*};
    };
}
crate::__op_table!(export_ufuncs);

/// The names that nearly every program needs.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{Array, Complex, Expr, Grid, Keep, Nd, NewAxis, bf16, f16, s};
}

/// The traits that say which types can be passed as shapes, axes, indices, lists of arrays and
/// kernel arguments.
///
/// You need none of these names to call cupric's functions. They are for your own functions that
/// pass such an argument on. Only cupric can implement them, and it may do so for more types.
///
/// ```
/// use cupric::{self as cp, prelude::*, traits::AxisList};
///
/// fn centred(x: &Array<f64>, axes: impl AxisList) -> Expr<f64> {
///     x - x.mean(Keep(axes))
/// }
/// assert_eq!(centred(&cp::asarray(&[1.0, 3.0])?, 0).to_vec()?, [-1.0, 1.0]);
/// # Ok::<(), cp::Error>(())
/// ```
pub mod traits {
    pub use crate::array::{Evaluate, GraphState, HostArray, Operands, WeakNumber};
    pub use crate::device::Extent3;
    pub use crate::dtype::{DeviceValue, Fits, Mask, Promote, Storable};
    pub use crate::kernel::{
        Argument, Arguments, Fixed, Inputs, Outputs, Readable, Returned, StructArgument, Targets,
        UfuncInput, Writable,
    };
    pub use crate::layout::{Axes, Axis, AxisList, AxisOrAll, Position, Shape, SliceRange};
    pub use crate::routines::traits::{
        ArrayList, AxisIndex, Bins, GridRange, IndexArray, Indices, MixedList, PadWidths, Savable,
    };
}

/// Items that the macros' output and the crate's own tests use. They are not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use cupric_macros::{
        a_function_called_here_needs_the_device_attribute, expand_ix, slice_item, slice_items,
    };

    pub use crate::array::state::{Parts, Supply, Visit};
    pub use crate::device::{LoadedSource, loaded_sources};
    pub use crate::dtype::{
        Derives, Described, Description, Field, Outline, Repr, Stored, StoredVariant, TypeName,
        VariantOutline, address_of, describe, describe_once, field_offset, is_of_ord, record_type,
        tag_type,
    };
    pub use crate::ir::{Access, RowCrossing};
    pub use crate::kernel::SampleCall;
    pub use crate::kernel::rust::gufunc::{Dimension, Signature, gufunc};
    pub use crate::kernel::rust::launch::{Launch, View, ptx, resources, source};
    pub use crate::kernel::rust::promotion::{At, Choose, Chosen, Common, choose_type};
    pub use crate::kernel::rust::translations::{Root, host_constant};
    pub use crate::kernel::rust::ufunc::{Given, accumulate, map, map_closure, reduce};
    pub use crate::kernel::rust::{facts, resolution};
    pub use crate::lang::{definition, syntax};
    pub use crate::layout::{Selects, Signed};
    pub use crate::plan::{ChosenSchedule, ForcedSchedule, with_schedule};
    pub use crate::routines::ix;
}

/// The manual. Its pages on other file formats, performance and architecture are in the package's `docs` folder.
#[cfg(doc)]
pub mod manual {
    macro_rules! pages {
        ($($(#[$condition:meta])? $name:ident $file:literal)*) => {$(
            $(#[$condition])?
            // Markdown uses a link's first definition, so these override the page's links to files.
            /// [accuracy]: crate::manual::accuracy
            /// [devices]: crate::manual::devices
            /// [distributed]: crate::manual#modules
            /// [extending]: crate::manual::extending
            /// [files]: crate::manual::files
            /// [generic]: crate::manual::generic
            /// [guide]: crate::manual::guide
            /// [images]: crate::manual#modules
            /// [interop]: crate::manual::interop
            /// [kernels]: crate::manual::kernels
            /// [language]: crate::manual::language
            /// [limits]: crate::manual::limits
            /// [numpy]: crate::manual::numpy
            /// [products]: crate::manual::products
            /// [setup]: crate::manual::setup
            /// [troubleshooting]: crate::manual::troubleshooting
            /// [performance]: crate::manual
            /// [formats]: crate::manual
            /// [fft]: crate::manual#modules
            /// [linalg]: crate::manual#modules
            /// [sparse]: crate::manual#modules
            ///
            #[doc = include_str!(concat!("../docs/", $file))]
            pub mod $name {}
        )*};
    }

    pages! {
        accuracy "accuracy.md"
        cuda_c "cuda-c.md"
        devices "devices.md"
        #[cfg(feature = "distributed")] distributed "distributed.md"
        extending "extending.md"
        #[cfg(feature = "fft")] fft "fft.md"
        files "files.md"
        generic "generic.md"
        guide "guide.md"
        #[cfg(feature = "ndimage")] images "images.md"
        interop "interop.md"
        kernels "rust-kernels.md"
        language "rust-language.md"
        limits "limits.md"
        #[cfg(feature = "linalg")] linalg "linalg.md"
        numpy "numpy.md"
        products "products.md"
        setup "setup.md"
        #[cfg(feature = "sparse")] sparse "sparse.md"
        troubleshooting "troubleshooting.md"
    }
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

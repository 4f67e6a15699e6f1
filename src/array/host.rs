//! Uploads from the host's slices, vectors and ndarrays, and downloads to them.

use ndarray::{ArrayBase, ArrayD, ArrayRef, ArrayViewD, Data, Dimension, aview1, aview2};

use super::{Array, Expr, methods, page};
use crate::device::Device;
use crate::dtype::Element;
use crate::error::{CallSite, Result, bail, error};
use crate::layout::{Layout, Shape, Tuple, check_shape, infer_shape};
use crate::{exec, graph::NodeRef};

/// Host data that [`asarray`] can upload: an ndarray; a slice, an array or a `Vec` of elements or
/// of rows `[T; M]`; or a reference to one of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be uploaded as an array",
    note = "pass an ndarray, slice, array or `Vec` of bool, integers, floats or complex numbers",
    note = "convert each `usize` with `as i64`, and give nested data a shape with `Array::from_slice`"
)]
pub trait HostArray: sealed::Viewed {}

mod sealed {
    pub trait Viewed {
        type Element: super::Element;
        fn host_view(&self) -> super::ArrayViewD<'_, Self::Element>;
    }
}

/// Implements [`HostArray`] for each type, given how to see it as an ndarray view.
macro_rules! host_arrays {
    ($([$($generics:tt)*] $type:ty => |$this:ident| $view:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element, $($generics)*> HostArray for $type {}
        impl<T: Element, $($generics)*> sealed::Viewed for $type {
            type Element = T;

            fn host_view(&self) -> ArrayViewD<'_, T> {
                let $this = self;
                $view.into_dyn()
            }
        }
    )*};
}

host_arrays! {
    [S: Data<Elem = T>, D: Dimension] ArrayBase<S, D> => |array| array.view();
    [D: Dimension] ArrayRef<T, D> => |array| array.view();
    [] [T] => |slice| aview1(slice);
    [] Vec<T> => |vector| aview1(vector);
    [const N: usize] [T; N] => |array| aview1(array);
    [const M: usize] [[T; M]] => |rows| aview2(rows);
    [const M: usize] Vec<[T; M]> => |rows| aview2(rows);
    [const M: usize, const N: usize] [[T; M]; N] => |rows| aview2(rows);
    [H: HostArray<Element = T> + ?Sized] &H => |host| H::host_view(host);
}

/// Uploads host data, in any layout, to a new array on the current device.
///
/// The array has the data's shape and element type.
///
/// It waits for the copy, and so for earlier work on the current stream. To upload without waiting,
/// use a [`PinnedArray`](crate::PinnedArray).
///
/// ```
/// use cupric as cp;
///
/// let host = ndarray::array![[1, 2, 3], [4, 5, 6]];
/// assert_eq!(cp::asarray(&host.t())?.to_vec()?, [1, 4, 2, 5, 3, 6]);
/// assert_eq!(cp::asarray(&host)?.to_ndarray()?, host.into_dyn());
/// assert_eq!(cp::asarray(&[[0.5f32, 1.5, 2.5], [0.0, 1.0, 2.0]])?.shape(), [2, 3]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It returns a `Shape` error if the data has too many axes or elements, an `OutOfMemory` error if
/// the device has no room, and a `Setup` error if the current device cannot be used.
#[track_caller]
pub fn asarray<H: HostArray + ?Sized>(host: &H) -> Result<Array<H::Element>> {
    CallSite::here("asarray").run(|| upload_view(host.host_view()).map(Array::new))
}

/// Uploads an ndarray view with any strides. It is copied on the host only if it has gaps.
fn upload_view<T: Element>(mut view: ArrayViewD<'_, T>) -> Result<NodeRef> {
    let shape = view.shape().to_vec();
    if check_shape(&shape)? == 0 {
        return exec::upload::<T>(&[], Layout::contiguous(&shape));
    }
    // An axis of stride 0 is uploaded with length 1, and broadcast again on the device.
    for axis in (0..view.ndim()).map(ndarray::Axis) {
        if view.stride_of(axis) == 0 {
            view.collapse_axis(axis, 0);
        }
    }
    let mut layout = Layout::contiguous(view.shape());
    let Some(dense) = view.as_slice_memory_order() else {
        let gathered: Vec<T> = view.iter().copied().collect();
        return exec::upload(&gathered, layout.broadcast(&shape)?);
    };
    // The elements fill one block of memory, so the device can use the same strides.
    layout.strides = view.strides().into();
    layout.offset = -layout.bounds().0;
    exec::upload(dense, layout.broadcast(&shape)?)
}

/// # Uploading
impl<T: Element> Array<T> {
    /// Uploads elements, given in row-major order, to a new array of this shape on the current
    /// device. One length may be [`INFER`](crate::INFER).
    ///
    /// It waits for the copy, as [`asarray`] does.
    ///
    /// ```
    /// let column = cupric::Array::from_slice(&[1.0f32, 2.0, 3.0], [3, 1])?;
    /// assert_eq!(column.shape(), [3, 1]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns a `Shape` error if the shape does not have exactly that many elements, and
    /// otherwise fails as [`asarray`] does.
    #[track_caller]
    pub fn from_slice(elements: &[T], shape: impl Shape) -> Result<Self> {
        Self::upload(CallSite::here("from_slice"), elements, shape.extents())
    }

    fn upload(call: CallSite, elements: &[T], shape: &[usize]) -> Result<Self> {
        call.run(|| {
            let shape = &infer_shape(shape, &[elements.len()])?;
            let given = elements.len();
            let wanted = check_shape(shape)?;
            if given != wanted {
                bail!(
                    Shape,
                    "shape {} needs {wanted} elements, and {given} were given",
                    Tuple(shape)
                );
            }
            exec::upload(elements, Layout::contiguous(shape)).map(Self::new)
        })
    }

    /// Uploads the elements of a `Vec`, in row-major order, to a new array of this shape on the
    /// current device. One length may be [`INFER`](crate::INFER).
    ///
    /// It waits for the copy, as [`asarray`] does, and then drops the `Vec`.
    ///
    /// See [`from_slice`](Self::from_slice) for an example.
    ///
    /// # Errors
    /// It returns a `Shape` error if the shape does not have exactly that many elements, and
    /// otherwise fails as [`asarray`] does.
    #[track_caller]
    pub fn from_vec(elements: Vec<T>, shape: impl Shape) -> Result<Self> {
        Self::upload(CallSite::here("from_vec"), &elements, shape.extents())
    }
}

/// Declares the downloads, which borrow an `Expr` where its other methods consume it.
macro_rules! downloads {
    ($($type:ident: |$this:ident| $node:expr;)*) => {$(
        /// # Downloading
        impl<T: Element> $type<T> {
            /// Downloads the elements to a `Vec`, in row-major order. An expression is evaluated
            /// first.
            #[doc = page!(downloads, see(asarray))]
            /// # Errors
            /// It returns an `OutOfMemory` error if the host has no room.
            #[doc = page!(evaluates, reports_faults)]
            #[track_caller]
            pub fn to_vec(&self) -> Result<Vec<T>> {
                let $this = self;
                CallSite::here("to_vec").run(|| exec::download($node))
            }

            /// Downloads the elements to an ndarray of the same shape, in row-major layout: CuPy's
            /// `get`. An expression is evaluated first.
            #[doc = page!(downloads, see(asarray))]
            /// # Errors
            /// It returns an `OutOfMemory` error if the host has no room.
            #[doc = page!(evaluates, reports_faults)]
            #[track_caller]
            pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
                let $this = self;
                CallSite::here("to_ndarray").run(|| to_ndarray($node))
            }
        }
    )*};
}

downloads! {
    Array: |array| &array.node;
    Expr: |expr| expr.root()?;
}

fn to_ndarray<T: Element>(node: &NodeRef) -> Result<ArrayD<T>> {
    let array = ArrayD::from_shape_vec(node.shape(), exec::download(node)?);
    array.map_err(|cause| {
        error!(Shape, "ndarray cannot hold shape {}: {cause}", Tuple(node.shape()))
    })
}

methods! {
    /// The same elements, as an array on the given device. An expression is evaluated first.
    ///
    /// The elements are copied only if they are on another device. Between two GPUs the copy is direct, where
    /// the hardware allows. A copy waits for the current stream of each GPU that takes part. With nothing to
    /// copy, it waits only where [`eval`](fn@crate::eval) would.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let cpu = cp::Device::cpu()?;
    /// let a = cp::asarray(&[1, 2, 3])?.to_device(cpu)?;
    /// assert_eq!((a.device(), a.to_vec()?), (cpu, vec![1, 2, 3]));
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    #[doc = page!(evaluates)]
    /// A copy from a GPU is a download, and so reports faults too.
    fn to_device(x, device: Device) -> Result<Array<T>> {
        CallSite::here("to_device").run(|| exec::move_to(x.root()?, device).map(Array::new))
    }

    /// Downloads the only element, whatever the number of axes. An expression is evaluated first.
    #[doc = page!(downloads, see(sum))]
    /// # Errors
    /// It returns a `Shape` error unless there is exactly one element.
    #[doc = page!(evaluates, reports_faults)]
    fn item(x) -> Result<T> {
        CallSite::here("item").run(|| match x.root()? {
            node if node.layout.len() == 1 => Ok(exec::download(node)?[0]),
            node => {
                let shape = Tuple(node.shape());
                bail!(Shape, "shape {shape} has {} elements, not 1", node.layout.len())
            }
        })
    }
}

//! Arrays in pinned host memory, for asynchronous copies to and from a GPU.

use std::fmt;
use std::marker::PhantomData;

use super::{Array, IntoExpr, page};
use crate::device::{Device, PinnedBuffer};
use crate::dtype::Element;
use crate::error::{CallSite, Result, bail, error};
use crate::exec;
use crate::graph::Node;
use crate::layout::{Layout, Shape, Tuple, check_shape};

/// A row-major array in pinned (page-locked) host memory.
///
/// Its copies run at the bus's full speed, and are asynchronous, so that on a
/// [`Stream`](crate::Stream) of their own they overlap with kernels. Borrowing its elements waits
/// for the copies that are in the way.
///
/// Pinning is slow and takes memory from the whole machine, so make a few and reuse them.
///
/// ```
/// use cupric::{self as cp, PinnedArray, Stream};
///
/// let copies = Stream::new(cp::Device::current()?)?;
/// let mut host = PinnedArray::<f32>::zeros([3])?;
/// host.as_mut_slice()?.copy_from_slice(&[1.0, 4.0, 9.0]);
/// let x = copies.scope(|| host.upload())?;
/// let roots = x.sqrt().eval()?;
/// copies.scope(|| host.download(&roots))?;
/// assert_eq!((host.shape(), host.as_slice()?), (&[3][..], &[1.0, 2.0, 3.0][..]));
/// # Ok::<(), cp::Error>(())
/// ```
pub struct PinnedArray<T: Element> {
    memory: PinnedBuffer,
    layout: Layout,
    element: PhantomData<T>,
}

impl<T: Element> PinnedArray<T> {
    /// Allocates a pinned array of this shape, filled with zeros. If the current device is the CPU,
    /// the memory is ordinary.
    ///
    /// It queues no work, but CUDA may wait for the GPU while it pins memory.
    ///
    /// See [`PinnedArray`] for an example.
    ///
    /// # Errors
    /// It returns a `Shape` error if the shape has too many axes or elements, an `OutOfMemory`
    /// error if the host cannot pin that much, and a `Setup` error if the current device cannot be
    /// used.
    #[track_caller]
    pub fn zeros(shape: impl Shape) -> Result<Self> {
        CallSite::here("PinnedArray::zeros").run(|| {
            let shape = shape.extents();
            let too_large = || error!(Shape, "shape {} of {} is too large", Tuple(shape), T::DTYPE);
            let bytes = check_shape(shape)?.checked_mul(size_of::<T>()).ok_or_else(too_large)?;
            let memory = PinnedBuffer::zeroed(Device::current()?, bytes)?;
            Ok(Self { memory, layout: Layout::contiguous(shape), element: PhantomData })
        })
    }

    /// The length of each axis.
    ///
    /// See [`PinnedArray`] for an example.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// Borrows the elements, in row-major order.
    ///
    /// It waits for the last [`download`](Self::download) into this array to arrive, and not for
    /// kernels that were launched after it.
    ///
    /// See [`PinnedArray`] for an example.
    ///
    /// # Errors
    /// It reports a fault in the downloaded data, or in a kernel that this thread launched before
    /// the download.
    pub fn as_slice(&self) -> Result<&[T]> {
        // SAFETY: the memory holds valid elements: zeros, the user's own, or a download with its
        // bools repaired. Only a method that takes `&mut self` can change them.
        Ok(unsafe { std::slice::from_raw_parts(self.settled()?, self.layout.len()) })
    }

    /// Borrows the elements for writing, in row-major order.
    ///
    /// It waits for every copy to or from this array to finish.
    ///
    /// See [`PinnedArray`] for an example.
    ///
    /// # Errors
    /// It reports the faults that [`as_slice`](Self::as_slice) does.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.memory.finish_uploads()?;
        let elements = self.settled()?;
        self.memory.forget_taint();
        // SAFETY: the elements are valid, as in `as_slice`, and no copy is reading them.
        Ok(unsafe { std::slice::from_raw_parts_mut(elements, self.layout.len()) })
    }

    /// Uploads the elements to a new array, of the same shape and type, on the current device.
    ///
    /// It queues the copy on the current stream, and does not wait for it.
    ///
    /// See [`PinnedArray`] for an example.
    ///
    /// # Errors
    /// It returns an `OutOfMemory` error if the device has no room, a `Setup` error if the current
    /// device cannot be used, and a `Value` error in the step of a [`Graph`](crate::Graph).
    #[track_caller]
    pub fn upload(&self) -> Result<Array<T>> {
        CallSite::here("PinnedArray::upload").run(|| {
            let buffer = self.memory.upload(Device::current()?)?;
            Ok(Array::new(Node::stored(T::DTYPE, self.layout.clone(), buffer)))
        })
    }

    /// Evaluates a value of this array's shape, and downloads it into this array.
    ///
    /// It queues the copy on the current stream, and does not wait for it. Evaluating the value
    /// waits only where [`eval`](fn@crate::eval) would.
    ///
    /// See [`PinnedArray`] for an example.
    ///
    /// # Errors
    /// It returns a `Shape` error if the value has another shape, and a `Value` error in the step
    /// of a [`Graph`](crate::Graph). A fault in the data is reported when the elements are next
    /// borrowed.
    #[doc = page!(evaluates)]
    #[track_caller]
    pub fn download(&mut self, value: impl IntoExpr<Element = T>) -> Result<()> {
        CallSite::here("PinnedArray::download").run(|| {
            let value = value.into_expr().node?;
            if value.shape() != self.shape() {
                let (given, own) = (Tuple(value.shape()), Tuple(self.shape()));
                bail!(Shape, "the value has shape {given}, and the pinned array has {own}");
            }
            let stored = exec::evaluate_contiguous(&value)?;
            let (buffer, start) = exec::place_of(&stored);
            self.memory.download(buffer, start)
        })
    }

    /// Waits for the last download, and gives the address of the elements.
    fn settled(&self) -> Result<*mut T> {
        // SAFETY: a download has filled the bytes with whole elements.
        Ok(self.memory.settled(|bytes| unsafe { T::STORED.repair(bytes) })?.cast())
    }
}

impl<T: Element> fmt::Debug for PinnedArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PinnedArray")
            .field("dtype", &T::DTYPE)
            .field("shape", &self.shape())
            .finish()
    }
}

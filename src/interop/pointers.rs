//! Sharing arrays through raw device pointers.

use std::sync::Arc;

use super::refuse_known_fault;
use crate::array::Array;
use crate::device::{Buffer, Device, Release, Stream};
use crate::dtype::{DType, Element, Stored};
use crate::error::{CallSite, Result, bail, error};
use crate::exec;
use crate::graph::{Node, NodeRef};
use crate::layout::{Layout, Shape, Tuple, check_shape};

impl<T: Element> Array<T> {
    /// Makes an array that borrows row-major elements on a device, starting at `first`. A write to
    /// the array makes a copy first.
    ///
    /// It does not wait for the device. `owner` is dropped along with the last array or expression
    /// that holds the elements, and that drop first waits for the kernels that read them.
    ///
    /// ```
    /// use cupric::{self as cp, Array, Device};
    ///
    /// let host = vec![1.0f32, 2.0, 3.0, 4.0];
    /// // SAFETY: the CPU device's memory is the host's, and the array takes the vector along.
    /// let x = unsafe { Array::from_device_ptr(Device::cpu()?, host.as_ptr(), [2, 2], host)? };
    /// assert_eq!(x.sum(0).to_vec()?, [4.0, 6.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shape is too large, or the address is null or misaligned. A number is aligned to its
    /// size, a complex one too. `owner` is then dropped at once.
    ///
    /// # Safety
    /// The elements are on that device, and ready for the thread's current stream there. Until
    /// `owner` is dropped they stay there, and nobody writes them.
    #[track_caller]
    pub unsafe fn from_device_ptr(
        device: Device,
        first: *const T,
        shape: impl Shape,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        CallSite::here("from_device_ptr").run(|| {
            let elements = ForeignLayout::new(T::DTYPE, first as u64, shape.extents(), None)?;
            // SAFETY: the caller vouches for the memory.
            Ok(Self::new(unsafe { elements.into_node(device, false, release_after_wait(owner)) }))
        })
    }

    /// Like [`from_device_ptr`](Self::from_device_ptr), with a stride for each axis. Strides count
    /// elements, and may be 0 or negative.
    ///
    /// It does not wait for the device. See [`from_device_ptr`](Self::from_device_ptr) for an
    /// example.
    ///
    /// # Errors
    /// As for `from_device_ptr`, and if the strides do not match the shape.
    ///
    /// # Safety
    /// As for `from_device_ptr`.
    #[track_caller]
    pub unsafe fn from_strided_device_ptr(
        device: Device,
        first: *const T,
        shape: impl Shape,
        strides: &[isize],
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        CallSite::here("from_strided_device_ptr").run(|| {
            let elements =
                ForeignLayout::new(T::DTYPE, first as u64, shape.extents(), Some(strides))?;
            // SAFETY: the caller vouches for the memory.
            Ok(Self::new(unsafe { elements.into_node(device, false, release_after_wait(owner)) }))
        })
    }

    /// The address of the first element. Work that is queued next on the current stream may read
    /// the elements, for as long as the array lives and is not written. [`strides`](Self::strides)
    /// says where the other elements are.
    ///
    /// It does not wait for the device.
    ///
    /// ```
    /// let mut x = cupric::zeros::<f32>([2, 3]).eval()?;
    /// assert_eq!(x.strides(), [3, 1]);
    /// let shared = x.clone();
    /// assert_eq!(x.device_ptr(), shared.device_ptr());
    /// assert_ne!(x.device_ptr_mut()?.cast_const(), shared.device_ptr()); // `x` is now a copy
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the array is split among ranks, and so has no one address.
    #[track_caller]
    pub fn device_ptr(&self) -> *const T {
        self.assert_not_split("device_ptr");
        self.node.exposed_layout();
        let node = self.node.anchored();
        // Ordering fails only if the context is lost, or during the caller's own stream capture. In
        // a capture, the caller must order the work.
        let ordered = self.device().scope(|| exec::acquire_for_reading(&node));
        Stream::current_on(self.device()).flush();
        ordered.unwrap_or_else(|_| exec::address_of(&node)) as *const T
    }

    /// The address of the elements, which are in row-major order. Work that is queued next on the
    /// current stream, before the array is used again, may write them. They are first copied,
    /// unless they are already in that order and belong to this array alone.
    ///
    /// It does not wait for the device. See [`device_ptr`](Self::device_ptr) for an example.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if there is no room for a copy. It also fails
    /// with a [known fault](crate::interop) in the elements.
    #[track_caller]
    pub fn device_ptr_mut(&mut self) -> Result<*mut T> {
        let make_ours = || {
            refuse_known_fault(&self.node)?;
            exec::make_unshared(&mut self.node, Layout::is_contiguous)
        };
        CallSite::here("device_ptr_mut").run(make_ours).map(|()| self.device_ptr().cast_mut())
    }

    /// The distance in memory from one element to the next along each axis. Unlike NumPy's strides,
    /// these count elements and not bytes. A stride may be 0 or negative. See
    /// [`device_ptr`](Self::device_ptr) for an example.
    ///
    /// # Panics
    ///
    /// If the array is split among ranks.
    #[track_caller]
    pub fn strides(&self) -> &[isize] {
        self.assert_not_split("strides");
        &self.node.exposed_layout().strides
    }

    #[track_caller]
    fn assert_not_split(&self, name: &str) {
        if let Err(error) = self.node.refuse_split() {
            panic!("{name}: {error}");
        }
    }
}

/// Releases borrowed memory whose owner knows nothing of streams: it waits for the last user's
/// stream, and then drops `owner`.
pub(super) fn release_after_wait(owner: impl Send + Sync + 'static) -> Release {
    Box::new(move |stream: &Stream| {
        // A wait fails only when the context is lost, and its kernels with it.
        stream.block_until_idle().ok();
        drop(owner);
    })
}

/// The address and layout that another library gives for its elements, checked for alignment and
/// overflow.
pub(super) struct ForeignLayout {
    dtype: DType,
    layout: Layout,
    /// The lowest address, and the bytes from there to the end of the highest element.
    span: (u64, usize),
}

impl ForeignLayout {
    pub fn new(
        dtype: DType,
        first: u64,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let (len, size) = (check_shape(shape)?, dtype.size());
        let mut layout = Layout::contiguous(shape);
        if let Some(strides) = strides.filter(|strides| strides.len() != shape.len()) {
            bail!(Shape, "the strides {strides:?} do not match shape {}", Tuple(shape));
        }
        if len == 0 {
            return Ok(Self { dtype, layout, span: (0, 0) });
        }
        // Kernels read a complex number in one access.
        let alignment = if dtype.is_number() { size } else { Stored::Element(dtype).alignment() };
        if first == 0 || !first.is_multiple_of(alignment as u64) {
            bail!(
                Value,
                "{dtype} needs a non-null multiple of {alignment}, not address {first:#x}"
            );
        }
        // The stride of an axis of length 1 may be anything.
        for (axis, &stride) in strides.into_iter().flatten().enumerate() {
            layout.strides[axis] = if shape[axis] == 1 { 0 } else { stride };
        }
        let reach = |sum: isize, (extent, stride): (usize, isize)| {
            sum.checked_add((extent as isize - 1).checked_mul(stride.checked_abs()?)?)
        };
        let bytes = layout.non_unit_axes().try_fold(1, reach);
        let span = bytes.and_then(|len| len.checked_mul(size as isize)).and_then(|bytes| {
            let lowest = first.checked_add_signed((layout.bounds().0 * size as isize) as i64)?;
            lowest.checked_add(bytes as u64).map(|_| (lowest, bytes as usize))
        });
        let span = span.ok_or_else(|| {
            let (shape, strides) = (Tuple(shape), &layout.strides);
            error!(Shape, "shape {shape} with strides {strides:?} runs out of the address space")
        })?;
        layout.offset = -layout.bounds().0;
        Ok(Self { dtype, layout, span })
    }

    /// # Safety
    /// As for [`Buffer::foreign`].
    pub unsafe fn into_node(self, device: Device, is_writable: bool, release: Release) -> NodeRef {
        // SAFETY: the caller vouches for the memory.
        let buffer = unsafe { Buffer::foreign(device, self.span, is_writable, release) };
        Node::stored(self.dtype, self.layout, Arc::new(buffer))
    }
}

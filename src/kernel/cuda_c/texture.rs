//! Texture objects, which kernels in CUDA C read with `tex1D`, `tex2D`, `tex3D` and `tex1Dfetch`.
//!
//! See [`Texture`] for an example.

use std::fmt;

use crate::array::{Array, IntoExpr};
use crate::device::{self, TextureContents};
use crate::dtype::DType;
use crate::error::{CallSite, Result};
use crate::exec;
use crate::graph::Node;
use crate::kernel::argument::{Argument, ArgumentList, ErasedArgument};
use crate::layout::Layout;

pub use crate::device::texture::{Address, Filter, Options};

/// A read-only copy of an array, which a kernel samples at coordinates that need not be whole.
///
/// Pass `&texture` to a [`RawKernel`](crate::RawKernel) for a `cudaTextureObject_t`, and
/// [`texture.handle()`](Self::handle) to an [`ElementwiseKernel`](crate::ElementwiseKernel). The
/// coordinate `x` runs along the array's last axis, and a texel's centre is at its index plus 0.5.
///
/// ```
/// use cupric::texture::{Filter, Options, Texture};
/// use cupric::{self as cp, ElementwiseKernel};
///
/// let image = cp::asarray(&ndarray::array![[0.0f32, 2.0], [4.0, 6.0]])?;
/// let texture = Texture::new(&image, Options::new().filter(Filter::Linear))?;
/// // SAFETY: the texture has two axes, and is read as floats.
/// let sample = unsafe {
///     ElementwiseKernel::new("uint64 image, float32 x", "float32 y", "y = tex2D<float>(image, x, 1)", "sample")?
/// };
/// let y = sample.call::<f32>((texture.handle(), cp::asarray(&[0.5f32, 1.0])?));
/// assert_eq!(y.to_vec()?, [2.0, 3.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// Clones share the texture. Dropping the last one waits for the GPU.
#[derive(Clone)]
#[doc(alias = "TextureObject")]
pub struct Texture {
    /// Its buffer owns the texture, so whatever keeps an array alive keeps the texture too.
    handle: Array<u64>,
    /// The value in `handle`.
    object: u64,
}

impl Texture {
    /// Copies an array or an expression with one to three axes into a texture on its device. The
    /// elements are `f32`, `f16`, or integers of up to 32 bits.
    ///
    /// It waits for the current stream. See [`Texture`] for an example.
    ///
    /// # Errors
    /// [`Type`](crate::ErrorKind::Type) for other elements, [`Shape`](crate::ErrorKind::Shape) if
    /// the array is empty or past the [limits](crate::manual::limits), and
    /// [`Value`](crate::ErrorKind::Value) if the options do not suit it or each other, or inside the
    /// step of a [`Graph`](crate::Graph). An expression gives its own errors.
    #[track_caller]
    pub fn new(texels: impl IntoExpr, options: Options) -> Result<Self> {
        let texels = texels.into_expr().node;
        CallSite::here("Texture::new").run(|| {
            let texels = texels?;
            device::refuse_while_recording("making a texture")?;
            let contents = TextureContents::new(texels.dtype, texels.shape(), options)?;
            exec::device_of([&texels])?.scope(|| {
                let stored = exec::evaluate_contiguous(&texels)?.anchored();
                let address = exec::acquire_for_reading(&stored)?;
                // SAFETY: the array has the shape and the type of `contents`, in row-major order,
                // and the current stream is ordered after its last write.
                let (object, buffer) = unsafe { contents.create(address)? };
                exec::taint_of([&stored]).check()?;
                let handle = Node::stored(DType::UInt64, Layout::contiguous(&[]), buffer);
                Ok(Self { handle: Array::new(handle), object })
            })
        })
    }

    /// The `cudaTextureObject_t`, as an array with no axes. An expression that reads this array
    /// keeps the texture alive, but a copy of its value does not. See [`Texture`] for an example.
    pub fn handle(&self) -> &Array<u64> {
        &self.handle
    }
}

impl<'a> Argument<'a> for &Texture {
    fn push_to(self, list: &mut ArgumentList<'a>) {
        list.0.push(ErasedArgument::Texture(self.handle.node.clone(), self.object));
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Texture").field("device", &self.handle.device()).finish_non_exhaustive()
    }
}

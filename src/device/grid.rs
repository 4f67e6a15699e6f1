//! The shape of a launch, and its limits.

use super::backend::BlockLimits;
use crate::codegen::MAX_BLOCK_SIZE;
use crate::error::{Result, bail};
use crate::layout::Shape;

/// CUDA's limits on `gridDim`, and below on `blockDim`, along x, y and z.
const MAX_BLOCKS: [usize; 3] = [i32::MAX as usize, 65535, 65535];
const MAX_THREADS: [usize; 3] = [MAX_BLOCK_SIZE, MAX_BLOCK_SIZE, 64];

/// How many blocks of how many threads a kernel runs on, each as `x`, `(x, y)` or `(x, y, z)`.
///
/// ```
/// use cupric::Grid;
///
/// assert_eq!(Grid::over(1000), Grid::new(4, 256));
/// let tiled = Grid::new((40, 30), (16, 16)).shared_bytes(64 << 10);
/// assert_eq!((tiled.blocks(), tiled.threads()), ([40, 30, 1], [16, 16, 1]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(super) blocks: [usize; 3],
    pub(super) threads: [usize; 3],
    pub(super) shared: usize,
    /// About how many elements each thread handles. It tells the CPU device how many cores to use.
    pub(super) thread_work: usize,
    /// Whether all the blocks must run at once, so that they can wait for each other.
    pub(super) is_cooperative: bool,
}

/// One to three lengths, `x` first: a `usize`, or a tuple or an array of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the size of a grid or block",
    note = "use a `usize`, or a tuple or array of up to three, with `x` first",
    note = "for an array's shape, which has `x` last, use `Grid::over_shape`"
)]
pub trait Extent3: sealed::Lengths {}

mod sealed {
    pub trait Lengths {
        fn xyz(self) -> [usize; 3];
    }
}

macro_rules! extents {
    ($($type:ty: $pattern:pat => $xyz:expr;)*) => {$(
        impl Extent3 for $type {}
        impl sealed::Lengths for $type {
            fn xyz(self) -> [usize; 3] {
                let $pattern = self;
                $xyz
            }
        }
    )*};
}

extents! {
    usize: x => [x, 1, 1];
    (usize,): (x,) => [x, 1, 1];
    (usize, usize): (x, y) => [x, y, 1];
    (usize, usize, usize): (x, y, z) => [x, y, z];
    [usize; 1]: [x] => [x, 1, 1];
    [usize; 2]: [x, y] => [x, y, 1];
    [usize; 3]: xyz => xyz;
}

impl Grid {
    /// A grid of `blocks` blocks, each with `threads` threads, like CUDA's `<<<blocks, threads>>>`.
    /// A grid of no blocks launches nothing. See [`Grid`] for an example.
    pub fn new(blocks: impl Extent3, threads: impl Extent3) -> Self {
        let (blocks, threads) = (blocks.xyz(), threads.xyz());
        Self { blocks, threads, shared: 0, thread_work: 1, is_cooperative: false }
    }

    /// A grid with at least one thread for each point of `size`, in blocks of 256 threads. The
    /// kernel must skip the threads that lie outside `size`. See [`Grid`] for an example.
    ///
    /// `size` is `(x, y, z)`, which is the reverse of an array's shape. For one of those, use
    /// [`over_shape`](Self::over_shape).
    pub fn over(size: impl Extent3) -> Self {
        let size = size.xyz();
        let threads = match size {
            [_, 1, 1] => [256, 1, 1],
            [_, _, 1] => [32, 8, 1],
            _ => [32, 4, 2],
        };
        Self::new([0, 1, 2].map(|axis| size[axis].div_ceil(threads[axis])), threads)
    }

    /// A grid with at least one thread for each element of an array of this shape. `x` runs along the
    /// last axis, `y` along the one before it, and `z` along all the others together.
    ///
    /// ```
    /// use cupric::Grid;
    ///
    /// let [height, width] = [480, 640];
    /// assert_eq!(Grid::over_shape([height, width]), Grid::over((width, height)));
    /// ```
    pub fn over_shape(shape: impl Shape) -> Self {
        let mut axes = shape.extents().iter().rev().copied();
        let (x, y) = (axes.next().unwrap_or(1), axes.next().unwrap_or(1));
        Self::over((x, y, axes.fold(1, usize::saturating_mul)))
    }

    /// Gives each block this much dynamic shared memory, for its `extern __shared__` arrays. See
    /// [`Grid`] for an example.
    #[must_use]
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { shared: bytes, ..self }
    }

    /// The number of blocks along `x`, `y` and `z`. See [`Grid`] for an example.
    pub fn blocks(&self) -> [usize; 3] {
        self.blocks
    }

    /// The number of threads in a block along `x`, `y` and `z`. See [`Grid`] for an example.
    pub fn threads(&self) -> [usize; 3] {
        self.threads
    }

    pub(crate) fn with_blocks(self, blocks: impl Extent3) -> Self {
        Self { blocks: blocks.xyz(), ..self }
    }

    pub(crate) fn with_thread_work(self, thread_work: usize) -> Self {
        Self { thread_work, ..self }
    }

    pub(crate) fn cooperative(self) -> Self {
        Self { is_cooperative: true, ..self }
    }

    /// Checks the grid against CUDA's limits, and against those of one kernel.
    pub(super) fn check(&self, limits: BlockLimits) -> Result<()> {
        let Self { blocks, threads, shared, .. } = *self;
        if (0..3).any(|axis| blocks[axis] > MAX_BLOCKS[axis]) {
            bail!(Launch, "a grid of {blocks:?} blocks is past the limit of {MAX_BLOCKS:?}");
        }
        if (0..3).any(|axis| !(1..=MAX_THREADS[axis]).contains(&threads[axis])) {
            bail!(Launch, "a block of {threads:?} threads is outside [1, 1, 1] to {MAX_THREADS:?}");
        }
        let (count, most) = (threads.iter().product::<usize>(), limits.threads);
        if count > most {
            bail!(Launch, "a block of {threads:?} has {count} threads; this kernel allows {most}");
        }
        if shared > limits.shared_bytes {
            let most = limits.shared_bytes;
            bail!(Launch, "{shared} bytes of dynamic shared memory are past the limit of {most}");
        }
        Ok(())
    }
}

//! Operations that compute each element from a window of an array, as filters and stencils do.
//!
//! On a tape, an [`Opcode::Halo`](super::Opcode::Halo) names the array, and each
//! [`Opcode::Window`](super::Opcode::Window) applies a function to its windows.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Function, MAX_VECTOR_BYTES, Reducer};
use crate::dtype::{DType, Scalar};
use crate::layout::Dims;

/// How an array goes on past its ends, for a window that reaches there. The names are SciPy's.
///
/// See [the manual](crate::manual::extending) for an example.
// `kernels/cupric/loops/halo.cuh` has the same list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Boundary {
    /// `c b a | a b c | c b a`
    Reflect,
    /// `k k k | a b c | k k k`
    Constant,
    /// `a a a | a b c | c c c`
    Nearest,
    /// `b c b | a b c | b a b`
    Mirror,
    /// `a b c | a b c | a b c`
    Wrap,
}

/// Where the windows of an array lie. Only their lengths are compiled into a kernel.
#[derive(Clone, Debug)]
pub(crate) struct Halo {
    pub axes: SmallVec<[HaloAxis; 3]>,
    /// The value beyond a constant boundary. The array's elements are converted to its type.
    pub fill: Scalar,
    /// For an array that is only the box around some slices: the first and the last position that they
    /// have. The box's corners may lie outside the buffer, so nothing beyond these is read.
    pub span: Option<[isize; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HaloAxis {
    /// The array's length, which may differ from the result's.
    pub extent: usize,
    /// The window of output `i` has the `len` elements from `i + start` on.
    pub len: usize,
    pub start: isize,
    pub boundary: Boundary,
}

impl HaloAxis {
    /// An axis along which each output reads only its own index.
    pub fn plain(extent: usize) -> Self {
        Self { extent, len: 1, start: 0, boundary: Boundary::Nearest }
    }
}

impl Halo {
    /// The number of elements in a window's box.
    pub fn box_len(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }
}

impl PartialEq for Halo {
    fn eq(&self, other: &Self) -> bool {
        (&self.axes, self.span) == (&other.axes, other.span)
            && self.fill.dtype() == other.fill.dtype()
            && self.fill.bytes() == other.fill.bytes()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WindowFunction {
    pub body: WindowBody,
    /// The places in the box, in row-major order, that belong to the window. `None` means all.
    pub footprint: Option<Vec<u32>>,
    /// Roughly the instructions that one output takes.
    pub cost: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum WindowBody {
    /// A function template of some CUDA C. `name` may have template arguments.
    C {
        source: &'static str,
        name: String,
    },
    /// A ufunc whose one parameter is a slice.
    Rust(Arc<Function>),
    Reduce(Reducer),
    /// The footprint's only element.
    Element,
}

impl WindowFunction {
    pub fn name(&self) -> &str {
        match &self.body {
            WindowBody::C { name, .. } => {
                let path = name.split('<').next().unwrap_or(name);
                path.rsplit("::").next().unwrap_or(path).trim()
            }
            WindowBody::Rust(function) => function.name(),
            WindowBody::Reduce(reducer) => reducer.name(),
            WindowBody::Element => "stencil",
        }
    }
}

/// The compile-time settings of `kernels/cupric/loops/windows.cuh`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WindowTiles {
    /// The number of runs in a tile along each loop. On a GPU, each has a thread.
    pub runs: Dims,
    /// A run has this many consecutive outputs, along the loop `run_axis`.
    pub run: usize,
    pub run_axis: usize,
    /// Whether the arrays' tiles are copied to shared memory.
    pub is_staged: bool,
    /// Whether a block is one thread, which takes all the runs, as on the CPU device.
    pub is_serial: bool,
    /// Whether the halo has a [span](Halo::span).
    pub has_span: bool,
    /// For each halo on the tape: the type that it is read as, and the window's length along each loop.
    pub halos: Vec<(DType, Dims)>,
}

impl WindowTiles {
    /// The outputs of a tile along each loop.
    pub fn tile(&self) -> Dims {
        let mut tile = self.runs.clone();
        tile[self.run_axis] *= self.run;
        tile
    }

    /// The number of tiles along each loop.
    pub fn counts(&self, extents: &[usize]) -> Dims {
        extents.iter().zip(self.tile()).map(|(extent, side)| extent.div_ceil(side)).collect()
    }

    /// The elements of each halo that a tile's windows cover.
    pub fn staged_lens(&self) -> impl Iterator<Item = usize> {
        let tile = self.tile();
        self.halos.iter().map(move |(_, lens)| {
            tile.iter().zip(lens).map(|(side, len)| side + len - 1).fold(1, usize::saturating_mul)
        })
    }

    /// The shared memory that each halo takes.
    pub fn staged_bytes(&self) -> impl Iterator<Item = usize> {
        self.staged_lens().zip(&self.halos).map(|(len, (dtype, _))| match self.is_staged {
            true => (len.min(1 << 40) * dtype.size()).next_multiple_of(MAX_VECTOR_BYTES),
            false => 0,
        })
    }

    /// A block's shared memory, if the largest result of a window function has this size. Results
    /// pass through the same memory when runs lie along the innermost loop.
    pub fn shared_bytes(&self, result_size: usize) -> usize {
        let deals = !self.is_serial && self.run > 1 && self.run_axis + 1 == self.runs.len();
        let dealt = if deals { self.tile().iter().product::<usize>() * result_size } else { 0 };
        self.staged_bytes().sum::<usize>().max(dealt)
    }
}

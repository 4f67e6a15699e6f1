//! NumPy's optional arguments.

use crate::layout::{Dims, Shape};

/// Which direction divides by `n`, the product of the transformed lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse transform.
    #[default]
    Backward,
    /// Both divide by `√n`, which keeps the sum of squares.
    Ortho,
    /// The forward transform.
    Forward,
}

/// NumPy's `n`, `s` and `norm`, for [`fft_with`](super::fft_with) and its kin.
///
/// ```
/// use cupric as cp;
/// use cupric::fft::{self, Norm, Options};
///
/// let image = cp::ones::<f32>([3, 5]);
/// let padded = fft::fft_with(&image, .., Options::new().lengths([8, 8]).norm(Norm::Ortho));
/// assert_eq!(padded.shape()?, [8, 8]);
/// let means = fft::rfft_with(&image, 1, Norm::Forward).slice(cp::s![.., 0]);
/// assert_eq!(means.real().round().to_vec()?, [1.0; 3]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Options {
    pub(super) lengths: Option<Dims>,
    pub(super) norm: Norm,
}

impl Options {
    /// The array's own lengths, and [`Norm::Backward`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The signal's length along each listed axis. The input is cropped, or padded with zeros, at
    /// its end.
    pub fn lengths(self, lengths: impl Shape) -> Self {
        Self { lengths: Some(lengths.extents().into()), ..self }
    }

    /// How the result is scaled.
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }
}

impl From<Norm> for Options {
    fn from(norm: Norm) -> Self {
        Self::new().norm(norm)
    }
}

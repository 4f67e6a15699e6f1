//! The common tapers. Those of this module are symmetric, for designing filters, and
//! [`get_window`] gives their periodic forms, for spectra.

use std::f64::consts::{PI, TAU};

use cupric::ext::CallSite;
use cupric::{self as cp, Expr, Result};

use crate::scipy_style::fail;

/// Declares each window's variant and its function.
macro_rules! windows {
    ($(#[doc = $doc:literal] $variant:ident $name:ident $(($parameter:ident: $type:ty))?;)*) => {
        /// A kind of window, with its parameter.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Window {
            $(#[doc = $doc] $variant $(($type))?,)*
        }
        $(
            #[doc = $doc]
            ///
            /// It has `len` points, and nothing waits. See [`get_window`] for an example.
            #[track_caller]
            pub fn $name(len: usize $(, $parameter: $type)?) -> Expr<f64> {
                CallSite::here(stringify!($name)).build(|_| Window::$variant$(($parameter))?.symmetric(len))
            }
        )*
    };
}

windows! {
    /// All ones.
    Boxcar boxcar;
    /// A triangle whose ends are not 0.
    Triang triang;
    /// A triangle whose ends are 0.
    Bartlett bartlett;
    /// A raised cosine whose ends are 0.
    Hann hann;
    /// A raised cosine that cancels its first side lobe.
    Hamming hamming;
    /// Blackman's sum of three cosines.
    Blackman blackman;
    /// The sum of four cosines with the lowest side lobes, by Harris.
    BlackmanHarris blackmanharris;
    /// The sum of four cosines with the lowest side lobes, by Nuttall.
    Nuttall nuttall;
    /// A sum of five cosines whose main lobe is flat, for reading amplitudes.
    Flattop flattop;
    /// Half a period of a sine.
    Cosine cosine;
    /// Ones, with a share `alpha` of the points tapered by a raised cosine.
    Tukey tukey(alpha: f64);
    /// Kaiser's window, which narrows as `beta` grows.
    Kaiser kaiser(beta: f64);
    /// A Gaussian whose standard deviation is `std` points.
    Gaussian gaussian(std: f64);
}

/// The periodic form of a window: the symmetric one of `len + 1` points, without its last. Nothing waits.
///
/// ```
/// use cupric::signal::{self, Window, windows};
///
/// assert_eq!(signal::get_window(Window::Bartlett, 4).to_vec()?, [0.0, 0.5, 1.0, 0.5]);
/// assert_eq!(windows::bartlett(5).to_vec()?, [0.0, 0.5, 1.0, 0.5, 0.0]);
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// The expression holds a `Value` error if the window's parameter is not finite, or a deviation is 0.
#[track_caller]
pub fn get_window(window: Window, len: usize) -> Expr<f64> {
    CallSite::here("get_window").build(|_| window.periodic(len))
}

impl Window {
    pub(super) fn symmetric(self, len: usize) -> Result<Expr<f64>> {
        self.first_points(len, len)
    }

    pub(super) fn periodic(self, len: usize) -> Result<Expr<f64>> {
        self.first_points(len, len.saturating_add(1))
    }

    /// The first `count` points of the symmetric window of `len`.
    fn first_points(self, count: usize, len: usize) -> Result<Expr<f64>> {
        if let Self::Tukey(parameter) | Self::Kaiser(parameter) | Self::Gaussian(parameter) = self
            && (!parameter.is_finite() || self == Self::Gaussian(0.0))
        {
            fail!(Value, "there is no window {self:?}");
        }
        let (len, last) = (len as f64, len as f64 - 1.0);
        // Each point's distance from the middle, which makes the window exactly symmetric.
        let distance = (cp::iota(count).cast::<f64>() - last / 2.0).abs();
        let cosines = |factors: &[f64]| {
            let term =
                |(k, &factor): (usize, &f64)| (&distance * (k as f64 * TAU / last)).cos() * factor;
            factors
                .iter()
                .enumerate()
                .skip(1)
                .map(term)
                .fold(cp::full([], factors[0]), |sum, term| sum + term)
        };
        Ok(match self {
            _ if count <= 1 => cp::ones([count]),
            Self::Boxcar | Self::Tukey(..=0.0) => cp::ones([count]),
            Self::Triang => 1.0 - distance / (len / 2.0).ceil(),
            Self::Bartlett => 1.0 - distance / (last / 2.0),
            Self::Hann => cosines(&[0.5, 0.5]),
            Self::Hamming => cosines(&[0.54, 0.46]),
            Self::Blackman => cosines(&[0.42, 0.5, 0.08]),
            Self::BlackmanHarris => cosines(&[0.35875, 0.48829, 0.14128, 0.01168]),
            Self::Nuttall => cosines(&[0.3635819, 0.4891775, 0.1365995, 0.0106411]),
            Self::Flattop => {
                cosines(&[0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368])
            }
            Self::Cosine => (distance * (PI / len)).cos(),
            Self::Tukey(alpha) => {
                let taper = alpha.min(1.0) * last / 2.0;
                ((distance - (last / 2.0 - taper)).maximum(0.0) * (PI / taper)).cos() * 0.5 + 0.5
            }
            Self::Kaiser(beta) => {
                ((1.0 - (distance / (last / 2.0)).square()).sqrt() * beta).i0()
                    / cp::gpu::special::i0(beta)
            }
            Self::Gaussian(std) => ((distance / std).square() * -0.5).exp(),
        })
    }
}

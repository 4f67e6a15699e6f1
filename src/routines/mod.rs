//! NumPy's functions that are not elementwise operations or views.

mod array_list;
mod axes;
mod binning;
mod calculus;
mod convolution;
mod coordinates;
mod counting;
mod covariance;
mod creation;
mod curves;
mod diagonals;
#[cfg(feature = "fft")]
pub mod fft;
mod files;
mod grids;
mod join;
#[cfg(feature = "linalg")]
pub mod linalg;
mod masks;
mod nan_reductions;
mod nodes;
mod nvidia;
mod pad;
mod pointwise;
mod polynomials;
mod products;
mod put;
mod quantiles;
mod radix;
pub mod random;
mod reductions;
mod reinterpret;
mod repeat;
mod scans;
mod searching;
mod selection;
mod sorting;
mod split;
mod statistics;
mod take;
mod tally;
mod template;
mod unique;

use array_list::ArrayList;
pub use axes::*;
pub use binning::*;
pub use calculus::*;
pub use convolution::*;
pub use coordinates::*;
pub use counting::*;
pub use covariance::*;
pub use creation::*;
pub use curves::*;
pub use diagonals::*;
pub use files::{AnyArray, Npz, load, load_any, save, savez, savez_compressed};
pub use grids::*;
pub use join::*;
#[cfg(feature = "linalg")]
pub use linalg::fitting::polyfit;
pub use masks::*;
pub use nan_reductions::*;
pub use pad::{Pad, pad};
pub use pointwise::*;
pub use polynomials::*;
pub use products::*;
pub use quantiles::*;
pub use reductions::*;
pub use reinterpret::*;
pub use repeat::*;
pub use scans::*;
pub use searching::*;
pub use sorting::*;
pub use split::*;
pub use statistics::*;
pub use take::*;
pub use unique::*;

pub(crate) mod traits {
    pub use super::array_list::ArrayList;
    pub use super::files::Savable;
    pub use super::pad::PadWidths;
    pub use super::selection::{AxisIndex, IndexArray, Indices};
}

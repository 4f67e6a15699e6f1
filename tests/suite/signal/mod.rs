//! Compares `cupric::signal` with SciPy's.

mod convolution;
mod filters;
mod grids;
mod spectra;

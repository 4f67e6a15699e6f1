//! Compares `cupric::ndimage` with SciPy's.

mod cases;
mod filters;
mod interpolation;
mod measurements;
mod mistakes;
mod morphology;
mod plans;

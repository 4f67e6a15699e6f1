//! Compares `cupric::sparse` with SciPy's.

mod eigen;
mod factors;
mod files;
mod matrices;
mod products;
mod samples;
mod solvers;

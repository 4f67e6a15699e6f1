//! Kernels and ufuncs that are written in Rust. The same function on the host is the oracle.

mod bools;
mod faults;
mod gufuncs;
mod inspection;
mod kernels;
mod records;
mod reductions;
mod structs_and_enums;
mod threads;
mod ufunc_shapes;
mod ufuncs;

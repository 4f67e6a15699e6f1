//! The subset of Rust that device code may use. The same function on the host is the oracle.

mod calls;
mod closures;
mod enums;
mod iterators;
mod names;
mod numbers;
mod statements;
mod structs;
mod traits;

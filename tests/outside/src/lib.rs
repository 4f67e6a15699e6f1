//! The sources of `cupric::ndimage`, `cupric::signal` and `cupric::sparse`, built outside cupric. If they use
//! anything that is not public, this does not compile.

#[path = "../../../src/ndimage/mod.rs"]
pub mod ndimage;
#[path = "../../../src/scipy_style.rs"]
mod scipy_style;
#[path = "../../../src/signal/mod.rs"]
pub mod signal;
#[path = "../../../src/sparse/mod.rs"]
pub mod sparse;

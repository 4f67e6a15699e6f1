//! Reading and writing at index arrays and masks.

pub(super) mod compact;
mod coordinates;
mod editing;
mod heuristics;
mod last_writes;
mod masks;
mod put;
pub(super) mod scatter;
pub(super) mod selection;
mod take;

pub use coordinates::*;
pub use editing::*;
pub use masks::*;
pub use selection::NoWait;
pub use take::*;

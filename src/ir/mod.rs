//! What a kernel computes and how it traverses its operands, without any sizes or values.
//!
//! These types are also the keys of the kernel cache, so no source is generated on a hit.

mod function;
mod hashed;
mod helper;
mod kernel;
mod op;
mod ramps;
mod reciprocal;
mod reducer;
mod table;
mod tape;
mod window;

pub(crate) use function::{
    CFunction, Function, FunctionText, MAX_FUNCTION_COST, Parameter, Passing, RustFunction,
};
pub(crate) use hashed::Hashed;
pub(crate) use helper::Helper;
pub use kernel::{Access, RowCrossing};
pub(crate) use kernel::{
    Chunk, FusedKernel, MAX_RESIDENT_ROW, MAX_STATE_BYTES, MAX_VECTOR_BYTES, OffsetInput, PairTile,
    RowTraversal, Tile, Traversal,
};
pub(crate) use op::Op;
pub(crate) use ramps::Course;
pub(crate) use reciprocal::Reciprocal;
pub(crate) use reducer::Reducer;
pub(crate) use tape::{Instruction, Opcode, Register, Tape};
pub use window::Boundary;
pub(crate) use window::{Halo, HaloAxis, WindowBody, WindowFunction, WindowTiles};

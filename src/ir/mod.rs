//! What a kernel computes and how it walks its operands, free of sizes and values.
//!
//! These types are also the keys of the kernel cache, so a hit builds no source.

mod function;
mod map;
mod op;
mod table;
mod tape;

pub(crate) use function::{Function, FunctionText, Parameter};
pub(crate) use map::{Access, MapKernel, Tile, Walk};
pub(crate) use op::Op;
pub(crate) use tape::{Instruction, Register, Step, Tape};

//! Routines that make arrays from nothing.

mod constructors;
mod grids;
mod windows;

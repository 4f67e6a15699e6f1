//! Indexing by arrays and masks, and routines that give indices.

mod brackets;
mod coordinates;
mod index_arrays;
mod large_scatters;
mod no_wait;

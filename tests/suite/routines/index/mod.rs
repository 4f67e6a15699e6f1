//! Indexing by arrays and masks, and routines that give indices.

mod brackets;
mod choosing;
mod coordinates;
mod editing;
mod extremes_at;
mod index_arrays;
mod large_scatters;
mod no_wait;

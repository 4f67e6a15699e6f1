//! The rows, by family. `peers.txt` has the other libraries' spelling of each.
//!
//! `tests/surface/sweep.rs` reads these files, and fails if no row calls a public function.

mod create;
mod elementwise;
mod fft;
mod host;
mod images;
mod index;
mod linalg;
mod ndimage;
mod order;
mod products;
mod random;
mod reduce;
mod shape;
mod signal;
mod sparse;
mod special;
mod stats;
mod typed_ufuncs;
mod ufuncs;
mod writes;

use cupric::{self as cp, prelude::*};

use crate::inputs::*;
use crate::results::Finish;
use crate::row::*;

pub const FAMILIES: &[(&str, &[Row])] = &[
    ("ufuncs", ufuncs::ROWS),
    ("ufuncs", typed_ufuncs::ROWS),
    ("elementwise", elementwise::ROWS),
    ("special", special::ROWS),
    ("create", create::ROWS),
    ("shape", shape::ROWS),
    ("writes", writes::ROWS),
    ("index", index::ROWS),
    ("reduce", reduce::ROWS),
    ("stats", stats::ROWS),
    ("order", order::ROWS),
    ("products", products::ROWS),
    ("linalg", linalg::ROWS),
    ("fft", fft::ROWS),
    ("random", random::ROWS),
    ("host", host::ROWS),
    ("images", images::ROWS),
    ("ndimage", ndimage::ROWS),
    ("signal", signal::ROWS),
    ("sparse", sparse::ROWS),
];

/// Every row, with its family.
pub fn all() -> impl Iterator<Item = (&'static str, &'static Row)> {
    FAMILIES.iter().flat_map(|&(family, rows)| rows.iter().map(move |row| (family, row)))
}

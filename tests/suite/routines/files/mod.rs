//! .npy and .npz files, and the folders and records that their tests share.

mod compatibility;
mod readers;
mod refused;
mod round_trips;
mod saving;

use std::path::PathBuf;

use cupric::{Record, Str, prelude::*};
use serde_json::json;

use crate::support::numpy;

/// A temporary folder that Python works in too.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs statements, in which `at(name)` is a path in the folder.
    #[track_caller]
    fn python(&self, script: &str) {
        let at = format!("lambda name: {} + '/' + name", json!(self.0.path()));
        numpy::text(&format!("str(exec({}, dict(globals(), at={at})))", json!(script)));
    }

    /// A file that `np.save` wrote from the value of an expression.
    #[track_caller]
    fn saved(&self, code: &str) -> PathBuf {
        self.python(&format!("np.save(at('saved.npy'), {code})"));
        self.at("saved.npy")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Record)]
#[repr(C)]
struct Inner {
    flag: bool,
    z: Complex<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Record)]
#[repr(C)]
struct Outer {
    größe: u8,
    grid: [[f64; 3]; 2],
    inner: [Inner; 2],
    名: Str<3>,
}

/// Python that defines `filled(dtype)`, the array that `outers` in `round_trips.rs` gives.
const FILLED: &str = "
inner = [('flag', '?'), ('z', 'c8')]
outer = [('größe', 'u1'), ('grid', 'f8', (2, 3)), ('inner', inner, (2,)), ('名', 'U3')]
def filled(dtype):
    x = np.full(2 * np.dtype(dtype).itemsize, 0xAB, 'u1').view(dtype)
    x['größe'], x['grid'], x['名'] = [7, 8], np.arange(6).reshape(2, 3), ['ab', 'ü']
    x['inner']['flag'], x['inner']['z'] = [True, False], [1 + 2j, 3j]
    return x
";

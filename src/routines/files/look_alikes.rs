//! Files that are often taken for NumPy's, known by how they start.

use crate::error::{Error, error};

/// Enough to know each of them by.
pub(super) const START_BYTES: usize = 24;

/// What the file is instead, and what to do about it.
pub(super) fn refusal(start: &[u8]) -> Option<Error> {
    let cause = match start {
        [] => "empty",
        _ if start.starts_with(b"version https://git-lfs") => {
            "a Git LFS pointer: fetch the data with `git lfs pull`"
        }
        [0x1f, 0x8b, ..] => "compressed with gzip: unpack it first",
        [0x80, 2..=5, ..] => {
            "a Python pickle, which is never loaded: save its arrays with `np.save` or `np.savez`"
        }
        _ => return None,
    };
    Some(error!(Format, "it is {cause}"))
}

//! Checks of the public API as rustdoc sees it: that it is recorded, documented and timed.
//!
//! They read rustdoc's JSON, whose format changes with Rust's version, so only `.ci/run` runs them.

mod pages;
mod record;
mod sweep;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use public_api::PublicApi;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The path of rustdoc's JSON for the crate, which the first test to ask for it builds.
static RUSTDOC_JSON: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("surface");
    let mut rustdoc = Command::new(env!("CARGO"));
    rustdoc.args(["rustdoc", "--quiet", "--lib", "--all-features", "--target-dir"]).arg(&target);
    rustdoc.args(["--", "-Zunstable-options", "--output-format=json"]);
    assert!(rustdoc.env("RUSTC_BOOTSTRAP", "1").current_dir(ROOT).status().unwrap().success());
    target.join("doc/cupric.json")
});

/// Every item that a user can name, apart from hidden ones.
fn public_api() -> PublicApi {
    public_api::Builder::from_rustdoc_json(&*RUSTDOC_JSON).omit_blanket_impls(true).build().unwrap()
}

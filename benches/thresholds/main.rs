//! Times both sides of the thresholds that change only speed, in microseconds. Arguments pick groups
//! by name.

mod general;
mod gufuncs;
mod keeping;
mod routines;
#[cfg(feature = "sparse")]
mod sparse;
mod stencils;
#[path = "../support/mod.rs"]
mod support;
mod windows;
mod writes;

use std::fmt::Display;

use cupric::{self as cp, Result};
use support::{is_wanted, microseconds};

type Group = fn() -> Result<()>;

const GROUPS: &[(&str, Group)] = &[
    ("general", general::run),
    ("gufuncs", gufuncs::run),
    ("keeping", keeping::run),
    ("stencils", stencils::run),
    ("windows", windows::run),
    ("writes", writes::run),
    ("elementwise", routines::elementwise),
    ("reductions", routines::reductions),
    ("scatters", routines::joins_and_scatters),
    ("order", routines::order),
    ("cpu", routines::on_the_cpu_device),
    #[cfg(feature = "linalg")]
    ("matrices", routines::matrices),
    #[cfg(feature = "fft")]
    ("transforms", routines::transforms),
    #[cfg(feature = "sparse")]
    ("sparse", sparse::run),
];

/// Times two calls with nearly the same work, so that a step in the time is the price of a threshold.
fn both_sides(
    name: &str,
    [first, second]: [impl Display; 2],
    calls: [&mut dyn FnMut() -> Result<()>; 2],
) -> Result<()> {
    let [under, over] = microseconds(calls, cp::synchronize)?;
    println!("{name:<36} {under:>9.1} on {first}, and {over:>9.1} on {second}");
    Ok(())
}

fn main() -> Result<()> {
    for (name, run) in GROUPS.iter().filter(|(name, _)| is_wanted(name)) {
        println!("\n{name}");
        run()?;
    }
    Ok(())
}

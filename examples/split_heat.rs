//! The heat equation on a plate whose rows are split among ranks. It runs alone or under a launcher:
//!
//! ```sh
//! cargo build --release --features distributed --example split_heat
//! mpiexec -n 4 target/release/examples/split_heat [out.npy]
//! ```

use std::f64::consts::PI;
use std::time::Instant;

use cupric::{self as cp, distributed::Comm, prelude::*};

const SIDE: usize = 1024;
const STEPS: i32 = 200;
/// Diffusivity times the time step, over the squared spacing. The scheme is stable up to 0.25.
const RATE: f64 = 0.2;

/// One step, written as it would be for one GPU.
fn step(u: &mut Array<f64>) -> cp::Result<()> {
    let neighbours = cp::ix!(u[..-2, 1..-1] + u[2.., 1..-1] + u[1..-1, ..-2] + u[1..-1, 2..]);
    cp::ix!(u[1..-1, 1..-1] = u[1..-1, 1..-1] * { 1.0 - 4.0 * RATE } + neighbours * RATE)
}

fn main() -> cp::Result<()> {
    let comm = Comm::world()?;
    // This mode keeps its shape as it decays, so the exact result is known.
    let wave = (cp::linspace(0.0, 1.0, SIDE) * (20.0 * PI)).sin();
    let mode = cp::ix!(wave[.., NewAxis] * wave);
    let decay = (1.0 - 8.0 * RATE * (10.0 * PI / (SIDE - 1) as f64).sin().powi(2)).powi(STEPS);

    let mut u = comm.split(&mode, 0)?;
    let (start, before) = (Instant::now(), cp::stats());
    for _ in 0..STEPS {
        step(&mut u)?;
    }
    let sent = cp::stats().since(&before).bytes_sent / STEPS as u64;
    // Every rank takes part in a reduction, though only one prints it.
    let error = (&u - mode * decay).abs().max(..).item()?;
    if comm.rank() == 0 {
        println!(
            "{STEPS} steps of {SIDE} x {SIDE} on {} rank(s) in {:.2?}",
            comm.size(),
            start.elapsed()
        );
        println!("rank 0 has {} and sends {sent} bytes a step", comm.device());
        println!("the mode has decayed to {decay:.6}, with an error of {error:.1e}");
    }
    assert!(error < 1e-12);
    std::env::args_os().nth(1).map_or(Ok(()), |path| cp::save(path, &u))
}

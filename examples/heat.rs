//! Heat spreading through a plate with a hot edge and a heated ring:
//! `cargo run --release --example heat [out.png]`.

mod picture;

use std::time::Instant;

use cupric::{self as cp, prelude::*};

const SIDE: usize = 512;
const STEPS: usize = 2000;
/// Diffusivity times the time step, over the squared spacing. The scheme is stable up to 0.25.
const RATE: f32 = 0.2;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let x = cp::linspace(-1.0f32, 1.0, SIDE);
    let radius = cp::hypot(&x - 0.2, x.slice(s![.., NewAxis]));
    let ring = (radius - 0.4).abs().lt(0.02).eval()?;

    let mut u = cp::zeros::<f32>([SIDE, SIDE]).eval()?;
    u.assign(s![.., 0], 1.0)?;

    let start = Instant::now();
    for _ in 0..STEPS {
        u.assign_where(&ring, 0.9)?;
        let neighbours = u.slice(s![..-2, 1..-1])
            + u.slice(s![2.., 1..-1])
            + u.slice(s![1..-1, ..-2])
            + u.slice(s![1..-1, 2..]);
        u.assign(
            s![1..-1, 1..-1],
            u.slice(s![1..-1, 1..-1]) * (1.0 - 4.0 * RATE) + neighbours * RATE,
        )?;
    }
    cp::synchronize()?;
    println!(
        "{STEPS} steps of {SIDE} x {SIDE} on {} in {:.2?}",
        cp::Device::current()?,
        start.elapsed()
    );
    picture::save(u.into(), "heat.png")
}

//! Gravity between all pairs of bodies, with records and shared memory:
//! `cargo run --release --example nbody`.

use std::time::Instant;

use cupric::gpu::*;
use cupric::{self as cp, Record, prelude::*};

/// In each block.
pub const THREADS: usize = 256;
/// Added to each squared distance, so that close pairs stay finite.
const SOFTENING: f32 = 0.01;

/// A point mass.
#[derive(Clone, Copy, Debug, Default, Record)]
#[repr(C)]
pub struct Body {
    position: [f32; 3],
    mass: f32,
}

/// Adds the acceleration that `other` causes at a position.
#[cp::device]
fn pull(position: [f32; 3], other: Body, sum: &mut [f32; 3]) {
    let ([x, y, z], [ox, oy, oz]) = (position, other.position);
    let gap = [ox - x, oy - y, oz - z];
    let squared = gap[0].mul_add(gap[0], gap[1].mul_add(gap[1], gap[2].mul_add(gap[2], SOFTENING)));
    let strength = other.mass / (squared * squared.sqrt());
    for axis in 0..3 {
        sum[axis] = gap[axis].mul_add(strength, sum[axis]);
    }
}

/// One step of time. `velocities` has three numbers for each body.
#[cp::kernel]
pub fn step(dt: f32, bodies: &[Body], velocities: &mut [f32], moved: &mut [Body]) {
    let (i, tile) = (global_idx().x, shared::<[Body; THREADS]>());
    // The spare threads of the last block still help to fill the tile, with massless bodies.
    let mut own = bodies.get(i).copied().unwrap_or(Body::default());
    let mut acceleration = [0.0; 3];
    for start in (0..bodies.len()).step_by(THREADS) {
        tile[thread_idx().x] =
            bodies.get(start + thread_idx().x).copied().unwrap_or(Body::default());
        sync_threads();
        for other in tile.iter() {
            pull(own.position, *other, &mut acceleration);
        }
        sync_threads();
    }
    if i < bodies.len() {
        for axis in 0..3 {
            velocities[3 * i + axis] += dt * acceleration[axis];
            own.position[axis] += dt * velocities[3 * i + axis];
        }
        moved[i] = own;
    }
}

/// Bodies spread normally about the origin.
pub fn cloud(count: usize) -> Vec<Body> {
    let mut random = Rng::new(1, 0);
    let body =
        |_| Body { position: [(); 3].map(|()| random.normal_f32()), mass: 1.0 / count as f32 };
    (0..count).map(body).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (host, dt, steps) = (cloud(3000), 0.01, 20);
    let grid = Grid::new(host.len().div_ceil(THREADS), THREADS);
    let (mut bodies, mut moved) = (cp::asarray(&host)?, cp::zeros([host.len()]).eval()?);
    let mut velocities = cp::zeros([host.len(), 3]).eval()?;

    step::launch(grid, dt, &bodies, &mut velocities, &mut moved)?;
    let mut expected = [0.0; 3];
    host.iter().for_each(|other| pull(host[0].position, *other, &mut expected));
    if velocities.slice(s![0]).to_vec()? != expected.map(|acceleration| dt * acceleration) {
        return Err("the device and the host disagree".into());
    }

    let start = Instant::now();
    for _ in 0..steps {
        std::mem::swap(&mut bodies, &mut moved);
        step::launch(grid, dt, &bodies, &mut velocities, &mut moved)?;
    }
    cp::synchronize()?;
    println!(
        "{steps} steps of {} bodies on {} in {:.2?}",
        host.len(),
        cp::Device::current()?,
        start.elapsed()
    );
    println!("x = {:.3}", moved.field::<f32>("position.0"));
    Ok(())
}

//! Takes X-ray projections of a made-up slice, and reconstructs it by filtered back-projection:
//! `cargo run --release --features ndimage,signal --example back_projection [out.png]`.
//!
//! The PNG shows the slice, its projections and the reconstruction side by side.

mod picture;

use std::f64::consts::PI;

use cupric::ndimage::{self, Options};
use cupric::{self as cp, ConvolveMode, prelude::*, signal};

const SIDE: usize = 256;
/// As many as the side, so that the projections make a square picture too.
const ANGLES: usize = SIDE;
/// Each ellipse's centre and half-axes, as shares of the slice's radius, and the density that it adds.
const ELLIPSES: [[f64; 5]; 5] = [
    [0.0, 0.0, 0.9, 0.7, 0.9],
    [0.0, 0.0, 0.82, 0.63, -0.5],
    [-0.3, 0.2, 0.25, 0.12, 0.3],
    [0.1, -0.25, 0.3, 0.15, -0.3],
    [0.55, 0.1, 0.06, 0.06, 0.5],
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let centre = (SIDE - 1) as f64 / 2.0;
    let x = cp::iota(SIDE) - centre;
    let y = x.clone().expand_dims(1);
    let ellipse = |[row, column, height, width, density]: [f64; 5]| {
        cp::hypot((&y / centre - row) / height, (&x / centre - column) / width).lt(1.0) * density
    };
    let slice = ELLIPSES.map(ellipse).into_iter().sum::<Expr<f64>>().cast::<f32>().eval()?;

    // Each projection is a sum down the columns of the turned slice.
    let linear = || Options::new().order(1);
    let degrees = |k: usize| 180.0 * k as f64 / ANGLES as f64;
    let project =
        |k| ndimage::rotate_with(&slice, degrees(k), linear().reshape(false)).sum(0).eval();
    let projections =
        cp::stack((0..ANGLES).map(project).collect::<cp::Result<Vec<_>>>()?, 0).eval()?;

    // The ramp filter, as a convolution along the detector.
    let distance = (cp::iota(2 * SIDE - 1) - (SIDE as i64 - 1)).abs();
    let odd_taps = (&distance % 2) * -1.0 / (&distance * PI).square();
    let ramp = cp::where_(distance.equal(0), 0.25, odd_taps).cast::<f32>().expand_dims(0);
    let filtered = signal::fftconvolve_with(&projections, ramp, ConvolveMode::Same);

    // Each pixel reads each projection where it fell on the detector. The reads fuse with their sum.
    let row = cp::iota(ANGLES).reshape([ANGLES, 1, 1]).cast::<f64>();
    let angle = &row * (PI / ANGLES as f64);
    let place = &x * angle.clone().cos() + &y * angle.sin() + centre;
    let points = cp::stack([row.broadcast_to([ANGLES, SIDE, SIDE]), place], 0);
    let summed = ndimage::map_coordinates_with(filtered, points, linear()).sum(0);
    let is_seen = cp::hypot(&x, &y).le(centre);
    let restored = (summed * is_seen * cp::scalar(PI / ANGLES as f64)).eval()?;

    let error = (&restored - &slice).square().mean(..).sqrt().item()?;
    println!("root-mean-square error: {error:.3}");
    assert!(error < 0.05, "the reconstruction should be close to the slice");
    let projections = &projections / projections.max(..);
    picture::save(
        cp::concatenate([slice.copy(), projections, restored.copy()], 1),
        "back_projection.png",
    )
}

//! Draws the Mandelbrot set: `cargo run --release --example mandelbrot [out.png]`.
//!
//! The grid of points, the iteration and the colouring are one kernel, which writes only the pixels.

mod picture;

use cupric::{self as cp, prelude::*};

const WIDTH: usize = 1500;
const HEIGHT: usize = 1200;
const MOST_STEPS: i32 = 200;

/// The steps that a point takes to escape, smoothed by how far it overshoots; 0 if it stays.
const ESCAPE_TIME: &str = "
    complex<double> z = 0;
    int step = 0;
    for (; step < most && norm(z) < 256; ++step) z = z * z + c;
    time = step < most ? step + 1 - log2(log2(abs(z))) : 0;";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: the body touches only its parameters.
    let escape_time = unsafe {
        cp::ElementwiseKernel::new(
            "complex128 c, int32 most",
            "float32 time",
            ESCAPE_TIME,
            "escape",
        )?
    };

    let real = cp::linspace(-2.2, 0.8, WIDTH);
    let imaginary = cp::linspace(1.2, -1.2, HEIGHT).slice(s![.., NewAxis]);
    let points = real + imaginary * cp::scalar(Complex::new(0.0, 1.0));
    let time = escape_time.call::<f32>((points, MOST_STEPS));
    picture::save((time / 80.0).pow(0.8), "mandelbrot.png")
}

//! The Taylor-Green vortex: the Navier-Stokes equations in a periodic cube, by a spectral method. It runs alone or under a
//! launcher, and each three-dimensional transform takes one transpose:
//!
//! ```sh
//! cargo build --release --features distributed,fft --example turbulence
//! mpiexec -n 4 target/release/examples/turbulence
//! ```

use std::f64::consts::TAU;
use std::time::Instant;

use cupric::{self as cp, distributed::Comm, fft, prelude::*};

const SIDE: usize = 64;
const STEPS: usize = 10;
const TIME_STEP: f64 = 0.01;
const VISCOSITY: f64 = 1.0 / 1600.0;
/// A field's first axis has its three components.
const SPACE: [usize; 3] = [1, 2, 3];

type Spectrum = Array<Complex<f64>>;

/// The wave numbers along each axis of a spectrum. They are short, so every rank has them whole.
struct Waves([Array<f64>; 3]);

fn cross<T: cp::FloatOrComplex>(a: [Expr<T>; 3], b: [Expr<T>; 3]) -> Expr<T> {
    cp::stack([(1, 2), (2, 0), (0, 1)].map(|(i, j)| &a[i] * &b[j] - &a[j] * &b[i]), 0)
}

fn components<T: cp::Element>(field: &Array<T>) -> [Expr<T>; 3] {
    [0, 1, 2].map(|k| field.slice(s![k]))
}

impl Waves {
    fn new() -> cp::Result<Self> {
        let all = fft::fftfreq(SIDE, 1.0 / SIDE as f64);
        let half = fft::rfftfreq(SIDE, 1.0 / SIDE as f64);
        cp::eval([all.clone().reshape([SIDE, 1, 1]), all.reshape([SIDE, 1]), half]).map(Self)
    }

    /// The rate of change of the velocity's spectrum.
    fn slope(&self, u: &Spectrum) -> cp::Result<Spectrum> {
        let [kx, ky, kz] = &self.0;
        let gradient = self.0.each_ref().map(|k| k * cp::scalar(Complex::<f64>::I));
        let velocity = fft::irfftn(u, SPACE).eval()?;
        let vorticity = fft::irfftn(cross(gradient, components(u)), SPACE).eval()?;
        let force =
            fft::rfftn(cross(components(&velocity), components(&vorticity)), SPACE).eval()?;

        // The top third of the wave numbers is dropped against aliasing, and the pressure takes out any divergence.
        let is_resolved = kx.abs().maximum(ky.abs()).maximum(kz).lt(SIDE as f64 / 3.0);
        let squared = kx * kx + ky * ky + kz * kz;
        let [fx, fy, fz] = components(&force);
        let pressure = (kx * &fx + ky * &fy + kz * &fz) / cp::maximum(&squared, 1.0);
        let projected =
            cp::stack([fx - kx * &pressure, fy - ky * &pressure, fz - kz * pressure], 0);
        (projected * is_resolved - squared * VISCOSITY * u).eval()
    }

    /// One step of the classical Runge-Kutta method.
    fn step(&self, u: &Spectrum) -> cp::Result<Spectrum> {
        let (mut next, mut stage) = (u.clone(), u.clone());
        for (weight, ahead) in [(1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0)] {
            let slope = self.slope(&stage)?;
            (next, stage) = cp::eval((
                next + &slope * (weight * TIME_STEP / 6.0),
                u + slope * (ahead * TIME_STEP),
            ))?;
        }
        Ok(next)
    }
}

fn main() -> cp::Result<()> {
    let comm = Comm::world()?;
    let angles = cp::iota(SIDE) * (TAU / SIDE as f64);
    let [x, y, z] =
        [&[SIDE, 1, 1][..], &[SIDE, 1], &[SIDE]].map(|shape| cp::reshape(&angles, shape));
    let along_x = cp::sin(&x) * cp::cos(&y) * cp::cos(&z);
    let along_y = -x.cos() * y.sin() * z.cos();
    let [u, v] = [along_x, along_y].map(|component| comm.split(component, 0));
    let (u, v) = (u?, v?);
    let mut spectrum = fft::rfftn(cp::stack((&u, v, cp::zeros_like(&u)), 0), SPACE).eval()?;

    let (waves, start, before) = (Waves::new()?, Instant::now(), cp::stats());
    for _ in 0..STEPS {
        spectrum = waves.step(&spectrum)?;
    }
    let sent = cp::stats().since(&before).bytes_sent / STEPS as u64;
    let energy = fft::irfftn(&spectrum, SPACE).square().mean(..).item()? * 1.5;
    if comm.rank() == 0 {
        println!("{STEPS} steps of {SIDE}³ on {} rank(s) in {:.2?}", comm.size(), start.elapsed());
        println!("rank 0 has {} and sends {sent} bytes a step", comm.device());
        println!("the kinetic energy has fallen from 0.125 to {energy:.12}");
    }
    // At first it decays as exp(-6 viscosity t), before the vortex has stretched.
    assert!((energy - 0.125 * (-6.0 * VISCOSITY * TIME_STEP * STEPS as f64).exp()).abs() < 1e-7);
    Ok(())
}

//! One generic solver of differential equations, run from a million initial values at once:
//! `cargo run --release --example ode`.

use cupric::{self as cp, prelude::*};

/// The right-hand side of `y' = f(y)`, for `N` unknowns. The solver could be in a library crate.
#[cp::device]
pub(crate) trait System<const N: usize> {
    fn slope(&self, y: [f64; N]) -> [f64; N];

    /// One step of the classical Runge-Kutta method.
    fn step(&self, y: [f64; N], h: f64) -> [f64; N] {
        let ahead = |slope: [f64; N], by: f64| std::array::from_fn(|i| y[i] + by * slope[i]);
        let k1 = self.slope(y);
        let k2 = self.slope(ahead(k1, h / 2.0));
        let k3 = self.slope(ahead(k2, h / 2.0));
        let k4 = self.slope(ahead(k3, h));
        ahead(std::array::from_fn(|i| k1[i] + 2.0 * (k2[i] + k3[i]) + k4[i]), h / 6.0)
    }

    fn solve(&self, start: [f64; N], time: f64, steps: u32) -> [f64; N] {
        (0..steps).fold(start, |y, _| self.step(y, time / f64::from(steps)))
    }
}

#[cp::device]
impl<const N: usize, F: Fn([f64; N]) -> [f64; N]> System<N> for F {
    fn slope(&self, y: [f64; N]) -> [f64; N] {
        self(y)
    }
}

#[cp::device]
#[derive(Clone, Copy)]
pub(crate) struct Lorenz {
    pub sigma: f64,
    pub rho: f64,
    pub beta: f64,
}

#[cp::device]
impl System<3> for Lorenz {
    fn slope(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        [self.sigma * (y - x), x * (self.rho - z) - y, x * y - self.beta * z]
    }
}

pub(crate) const CHAOTIC: Lorenz = Lorenz { sigma: 10.0, rho: 28.0, beta: 8.0 / 3.0 };
pub(crate) const COUNT: usize = 1_000_000;

#[cp::vectorize]
pub(crate) fn lorenz(system: Lorenz, start: [f64; 3], steps: u32) -> [f64; 3] {
    system.solve(start, 10.0, steps)
}

fn main() -> cp::Result<()> {
    let steps = if cp::Device::current()?.is_gpu() { 2000u32 } else { 200 };
    let mut rng = cp::random::Generator::new(1);

    let starts = (rng.standard_normal::<f64>([COUNT, 3]) * 1e-3 + cp::asarray(&[-8.0, 8.0, 27.0])?)
        .eval()?;
    let ends = lorenz::map(CHAOTIC, &starts, steps).eval()?;
    println!("Lorenz: a cloud of spread 0.001 grows to {}", ends.std(0).eval()?);
    let first = starts.slice(s![0]).to_vec()?.try_into().expect("a state has three parts");
    assert_eq!(ends.slice(s![0]).to_vec()?, lorenz(CHAOTIC, first, steps), "the host agrees");

    // A closure is a system too, and a ufunc can be written in place.
    let (starts, damping) = (rng.standard_normal::<f64>([COUNT, 2]), 1.5);
    let ends = cp::map!(
        |start: [f64; 2]| {
            let van_der_pol = |[x, v]: [f64; 2]| [v, damping * (1.0 - x * x) * v - x];
            van_der_pol.solve(start, 15.0, steps)[0]
        },
        starts
    );
    println!("Van der Pol: the cycle's amplitude is {:.3}", ends.abs().max(..).item()?);
    Ok(())
}

//! The price of a European call by Monte Carlo, beside Black and Scholes's closed form:
//! `cargo run --release --example option_price`.

use std::f64::consts::SQRT_2;
use std::time::Instant;

use cupric as cp;
use cupric::random::Generator;

const SPOT: f64 = 100.0;
const STRIKE: f64 = 105.0;
const RATE: f64 = 0.03;
const VOLATILITY: f64 = 0.2;
const YEARS: f64 = 1.5;

fn closed_form() -> f64 {
    let normal_below = |x: f64| libm::erfc(-x / SQRT_2) / 2.0;
    let spread = VOLATILITY * YEARS.sqrt();
    let upper = ((SPOT / STRIKE).ln() + RATE * YEARS) / spread + spread / 2.0;
    SPOT * normal_below(upper) - STRIKE * (-RATE * YEARS).exp() * normal_below(upper - spread)
}

fn main() -> cp::Result<()> {
    let device = cp::Device::current()?;
    let paths: usize = if device.is_gpu() { 1 << 32 } else { 1 << 22 };

    let drift = (RATE - VOLATILITY * VOLATILITY / 2.0) * YEARS;
    let growth = Generator::new(2).normal(drift, VOLATILITY * YEARS.sqrt(), paths).exp();
    let payoff = (growth * SPOT - STRIKE).maximum(0.0) * (-RATE * YEARS).exp();

    // The draws fuse into the means, so no path is ever stored.
    let (before, start) = (cp::stats(), Instant::now());
    let (mean, mean_square) = cp::eval((payoff.clone().mean(..), payoff.square().mean(..)))?;
    let price = mean.item()?;
    let error = ((mean_square.item()? - price * price) / paths as f64).sqrt();
    let (elapsed, bytes) = (start.elapsed(), cp::stats().since(&before).bytes_allocated);

    println!("{paths} paths on {device} in {elapsed:.2?}, compiling included, with {bytes} bytes");
    println!("Monte Carlo {price:.4} ± {error:.4}, closed form {:.4}", closed_form());
    Ok(())
}

//! The timing method of docs/performance.md, and what else the benchmarks share.

#![allow(dead_code, reason = "each benchmark uses a part")]

pub mod bare;
pub mod inputs;

use std::time::{Duration, Instant};

use cupric::{self as cp, Result, prelude::*};

const ROUNDS: usize = 5;
const ROUND_TIME: Duration = Duration::from_millis(20);
/// A busy GPU is slower for a while, which would count against whatever is timed next.
const REST: Duration = Duration::from_millis(250);

pub const RATE: f32 = 0.02;
pub const VOLATILITY: f32 = 0.3;

pub type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn has_option(option: &str) -> bool {
    std::env::args().any(|argument| argument == option)
}

/// The arguments that are not options.
pub fn words() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect()
}

/// Whether the arguments name a workload, or name none.
pub fn is_wanted(name: &str) -> bool {
    words().is_empty() || words().iter().any(|word| word == name)
}

/// The median microseconds of each call. Their rounds take turns, so that drift affects all alike.
pub fn microseconds<const N: usize>(
    mut calls: [&mut dyn FnMut() -> Result<()>; N],
    wait: impl Fn() -> Result<()>,
) -> Result<[f64; N]> {
    let round = |call: &mut dyn FnMut() -> Result<()>, count: u32| -> Result<Duration> {
        let start = Instant::now();
        (0..count).try_for_each(|_| call())?;
        wait()?;
        Ok(start.elapsed() / count)
    };
    let mut counts = [1; N];
    for (call, count) in calls.iter_mut().zip(&mut counts) {
        round(call, 2)?;
        std::thread::sleep(REST);
        let mut each = round(call, *count)?;
        while each * *count < ROUND_TIME / 5 {
            *count *= 4;
            each = round(call, *count)?;
        }
        *count = ROUND_TIME.div_duration_f64(each).ceil() as u32;
    }
    let mut times = [[Duration::ZERO; ROUNDS]; N];
    for number in 0..ROUNDS {
        for ((call, count), times) in calls.iter_mut().zip(counts).zip(&mut times) {
            times[number] = round(call, count)?;
        }
    }
    Ok(times.map(|mut times| {
        times.sort();
        times[ROUNDS / 2].as_secs_f64() * 1e6
    }))
}

pub fn black_scholes([spot, strike, time]: &[Array<f32>; 3]) -> (Expr<f32>, Expr<f32>) {
    let normal = |x: &Expr<f32>| 0.5 * (1.0 + cp::erf(x * std::f32::consts::FRAC_1_SQRT_2));
    let spread = VOLATILITY * time.sqrt();
    let d1 = ((spot / strike).log() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * time) / &spread;
    let d2 = &d1 - spread;
    let discounted = strike * (-RATE * time).exp();
    let (n1, n2) = (normal(&d1), normal(&d2));
    (spot * &n1 - &discounted * &n2, discounted * (1.0 - n2) - spot * (1.0 - n1))
}

/// An exponential moving average.
#[cp::guvectorize("(n),()->(n)")]
pub fn smooth(x: &[f32], keep: f32, out: &mut [f32]) {
    let mut level = 0.0;
    for (out, x) in out.iter_mut().zip(x) {
        level = keep * level + (1.0 - keep) * x;
        *out = level;
    }
}

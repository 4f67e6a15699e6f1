//! Loops on both sides of each threshold of batching. Run it with and without `CUPRIC_BATCH=0`: no
//! row should be slower with batching.

mod support;

use std::time::{Duration, Instant};

use cupric::{self as cp, Result, prelude::*};
use support::microseconds;

/// How many loops the delay of a last launch is the median of.
const TRIALS: usize = 101;

/// Prints the time of a call, and the shares of its launches that were queued and batched.
fn row(name: &str, mut call: impl FnMut() -> Result<()>) -> Result<()> {
    let before = cp::stats();
    let [time] = microseconds([&mut call], cp::synchronize)?;
    let work = cp::stats().since(&before);
    let [queued, batched] =
        [work.queued_launches, work.batched_launches].map(|count| 100 * count / work.launches);
    println!("| {name} | {time:.2} | {queued}% | {batched}% |");
    Ok(())
}

fn keep_busy(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}

/// The median time from a loop's last call until the driver has its last launch, when the program
/// makes no further call.
fn delay_of_last_launch(mut launch: impl FnMut() -> Result<()>) -> Result<Duration> {
    let mut delays = Vec::new();
    for trial in 0..TRIALS {
        (0..500 + trial).try_for_each(|_| launch())?;
        let end = Instant::now();
        // The count of queued launches grows as they are sent.
        let (mut count, mut last_sent) = (cp::stats().queued_launches, end);
        while last_sent.elapsed() < Duration::from_millis(2) {
            if std::mem::replace(&mut count, cp::stats().queued_launches) != count {
                last_sent = Instant::now();
            }
        }
        cp::synchronize()?;
        let needed_the_wait = cp::stats().queued_launches != count;
        delays.push(if needed_the_wait { end.elapsed() } else { last_sent - end });
    }
    delays.sort();
    Ok(delays[TRIALS / 2])
}

fn main() -> Result<()> {
    let x = cp::ones::<f32>([1024]).eval()?;
    // Three kernels, in an order whose period is that of `turn`.
    let statement = |turn: usize| match turn * turn / 7 % 3 {
        0 => (&x + &x).eval(),
        1 => (&x * &x).eval(),
        _ => x.maximum(&x).eval(),
    };
    (0..5).try_for_each(|turn| statement(turn).map(drop))?;
    println!("| loop | microseconds | queued | batched |\n|---|--:|--:|--:|");
    for period in [1, 5, 20, 139] {
        let mut turns = (0..period).cycle();
        let name = format!("a launch, with a period of {period}");
        row(&name, || statement(turns.next().unwrap_or(0)).map(drop))?;
    }
    for len in [1, 4, 12, 17, 24, 40, 100] {
        row(&format!("{len} launches and item()"), || {
            (1..len).try_for_each(|turn| statement(turn).map(drop))?;
            statement(0)?.slice(s![0]).item().map(drop)
        })?;
    }
    for pause in [1, 3, 10, 40, 100, 150] {
        row(&format!("a launch and {pause} µs on the host"), || {
            keep_busy(Duration::from_micros(pause));
            statement(0).map(drop)
        })?;
    }
    for power in [18, 20, 21, 22, 23] {
        let large = cp::ones::<f32>([1 << power]).eval()?;
        row(&format!("a launch over 2^{power} elements"), || (&large + &large).eval().map(drop))?;
    }
    for power in [19, 20, 21, 22] {
        let large = cp::ones::<f32>([1 << power]).eval()?;
        row(&format!("24 launches over 2^{power} elements and item()"), || {
            (1..24).try_for_each(|_| (&large + &large).eval().map(drop))?;
            (&large + &large).eval()?.slice(s![0]).item().map(drop)
        })?;
        for len in [3, 8] {
            row(&format!("{len} launches and one over 2^{power} elements"), || {
                (0..len).try_for_each(|turn| statement(turn).map(drop))?;
                (&large + &large).eval().map(drop)
            })?;
        }
    }
    let matrix = cp::ones::<f32>([128, 128]).eval()?;
    for len in [2, 20] {
        row(&format!("{len} launches and a product"), || {
            (0..len).try_for_each(|turn| statement(turn).map(drop))?;
            matrix.matmul(&matrix).eval().map(drop)
        })?;
    }
    let mut lengths = (1..1024usize).cycle();
    row("a launch whose result grows", || {
        (x.slice(s![..lengths.next().unwrap_or(1)]) * 2.0).eval().map(drop)
    })?;
    let delay = delay_of_last_launch(|| statement(0).map(drop))?;
    println!("\nThe driver gets a loop's last launch {delay:.0?} after its call.");
    Ok(())
}

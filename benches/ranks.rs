//! What split arrays cost on one device, and the bytes that they would send among many.
//!
//! `cargo bench --features distributed,fft --bench ranks [alone | threads | bytes]`

use std::time::{Duration, Instant};

use cupric::distributed::{Comm, Reduction};
use cupric::random::Generator;
use cupric::{self as cp, Device, Result, fft, prelude::*};

const ROUNDS: usize = 9;
const ROUND_TIME: Duration = Duration::from_millis(100);

type Table = fn() -> Result<()>;
type Step = fn(&mut Array<f32>) -> Result<()>;

fn heat(u: &mut Array<f32>) -> Result<()> {
    cp::ix!(u[1..-1, 1..-1] = (u[..-2, 1..-1] + u[2.., 1..-1] + u[1..-1, ..-2] + u[1..-1, 2..]) * 0.25)
}

fn normalise(u: &mut Array<f32>) -> Result<()> {
    (&*u / u.max(..)).eval().map(|next| *u = next)
}

fn round_trip(u: &mut Array<f32>) -> Result<()> {
    fft::irfftn(fft::rfftn(&*u, ..), ..).eval().map(|next| *u = next)
}

/// The microseconds that each of some calls takes.
fn time_of(calls: usize, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    cp::Stream::current()?.synchronize()?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / calls as f64)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// A world of one beside the plain program, in rounds that take turns.
fn alone() -> Result<()> {
    let comm = Comm::world()?;
    let rows: [(&str, Step, &[usize]); 9] = [
        ("heat", heat, &[64, 64]),
        ("heat", heat, &[512, 512]),
        ("heat", heat, &[2048, 2048]),
        ("heat", heat, &[8192, 8192]),
        ("normalise", normalise, &[64, 64]),
        ("normalise", normalise, &[4096, 4096]),
        ("round_trip", round_trip, &[16, 16, 16]),
        ("round_trip", round_trip, &[64, 64, 64]),
        ("round_trip", round_trip, &[256, 256, 256]),
    ];
    println!(
        "| microseconds on {} | plain | a world of one | ratio |\n|---|--:|--:|--:|",
        comm.device()
    );
    for (name, step, shape) in rows {
        let values = Generator::new(1).random::<f32>(shape);
        let (mut arrays, mut times) =
            ([values.eval()?, comm.split(values, 0)?], [Vec::new(), Vec::new()]);
        arrays.iter_mut().try_for_each(|u| time_of(3, || step(u)).map(drop))?;
        let calls =
            (ROUND_TIME.as_secs_f64() * 1e6 / time_of(3, || step(&mut arrays[0]))?).ceil() as usize;
        for turn in 0..2 * ROUNDS {
            times[turn % 2].push(time_of(calls, || step(&mut arrays[turn % 2]))?);
        }
        let [plain, split] = times.map(median);
        println!("| {name} {shape:?} | {plain:.1} | {split:.1} | {:.2} |", split / plain);
    }
    Ok(())
}

/// Threads that share the device, on both sides of the sizes at which a halo and a merge change their forms.
/// `CUPRIC_TEST_EDGES` forces either form of the first.
fn threads() -> Result<()> {
    let on = |ranks: usize,
              name: String,
              shape: &[usize],
              step: &(dyn Fn(&Comm, &mut Array<f32>) -> Result<()> + Sync)| {
        let times = Comm::threads(&vec![Device::current()?; ranks], |comm| {
            let mut u = comm.split(Generator::new(1).random::<f32>(shape), 0)?;
            (0..ROUNDS)
                .map(|_| time_of(50, || step(comm, &mut u)))
                .collect::<Result<_>>()
                .map(median)
        })?;
        println!("| {name} | {ranks} | {:.1} |", times[0]);
        Result::Ok(())
    };
    println!("| microseconds | ranks | a call |\n|---|--:|--:|");
    on(2, "barrier".into(), &[2], &|comm, _| comm.barrier())?;
    for side in [64, 512, 1440, 1456, 4096, 8192, 16_384] {
        on(2, format!("heat of side {side}"), &[side, side], &|_, u| heat(u))?;
    }
    for len in [1, 1 << 12, (1 << 16) - 1, 1 << 16, 1 << 20] {
        on(4, format!("all_reduce of {len}"), &[4 * len], &|comm, u| {
            comm.all_reduce(u.local()?, Reduction::Sum).map(drop)
        })?;
    }
    Ok(())
}

/// What an inner rank would send, from `explain`. The parts are broadcasts of one element, so they take no memory.
fn bytes() -> Result<()> {
    println!(
        "| bytes that a rank sends | ranks | heat of 65,536² f32 | fftn of 2048³ complex64 |\n|---|--:|--:|--:|"
    );
    for ranks in [8, 64] {
        let sent = Comm::threads(&vec![Device::cpu()?; ranks], |comm| {
            let mut u =
                comm.join(cp::asarray(&[0.0f32])?.broadcast_to([65_536 / ranks, 65_536]), 0)?;
            let cube = comm.join(
                cp::asarray(&[Complex::<f32>::ZERO])?.broadcast_to([2048 / ranks, 2048, 2048]),
                0,
            )?;
            let neighbours =
                cp::ix!(u[..-2, 1..-1] + u[2.., 1..-1] + u[1..-1, ..-2] + u[1..-1, 2..]);
            Ok([u.explain_assign(s![1..-1, 1..-1], neighbours)?, fft::fftn(cube, ..).explain()?]
                .map(|plan| plan.sent_bytes()))
        })?;
        println!("| | {ranks} | {} | {} |", sent[1][0], sent[1][1]);
    }
    Ok(())
}

fn main() -> Result<()> {
    let wanted =
        Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    let tables: [(&str, Table); 3] = [("alone", alone), ("threads", threads), ("bytes", bytes)];
    for (_, table) in tables
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        table()?;
        println!();
    }
    Ok(())
}

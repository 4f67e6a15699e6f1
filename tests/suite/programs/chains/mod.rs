//! Seeded programs that chain views, casts, ufuncs, reductions, gathers, clones and overlapping
//! writes. After each step, its result and everything live are compared with a host model.
//!
//! `CUPRIC_TEST_OPERATIONS` sets the number of steps, and `CUPRIC_TEST_SEED` the first program.
//! Compiling takes most of the time, so each program is run again with other sizes, offsets,
//! scalars and data, `CUPRIC_TEST_RUNS` times in all.

mod exact;
mod expressions;
mod host;
mod paired;
mod program;
mod splitting;
mod windows;

use std::sync::Mutex;
use std::thread;

use cupric::prelude::*;
use fastrand::Rng;

use exact::Exact;
use program::Program;

use crate::support::batching;

/// The default of `CUPRIC_TEST_OPERATIONS`.
const QUICK_STEPS: u64 = 560;
/// The default of `CUPRIC_TEST_RUNS`.
const QUICK_RUNS: u64 = 2;
/// In each round of this many programs, one has over 2^20 elements, one is empty, and one is 0-d.
const ROUND: u64 = 16;
/// Later runs do not grow a shape past this many elements, since the model would take too long.
const MAX_GROWN_LEN: usize = 50_000;

/// The settings of one program: its arrays' shape, how many forms of step it has, how often it
/// repeats each, and how often the whole program is run.
struct Script {
    seed: u64,
    shape: Vec<usize>,
    forms: usize,
    repeats: usize,
    runs: u64,
}

impl Script {
    fn new(seed: u64, runs: u64) -> Self {
        const EXTENTS: [usize; 16] =
            [1, 2, 3, 4, 5, 7, 8, 13, 16, 32, 33, 64, 100, 257, 1031, 4099];
        const LARGE: [&[usize]; 8] = [
            &[1031, 1027],
            &[67, 16_411],
            &[1_100_003],
            &[11_003, 100],
            &[1056, 1056],
            &[103, 101, 107],
            &[370_001, 3],
            &[5, 220_001],
        ];
        let mut random = Rng::with_seed(!seed);
        let script = |shape| Self { seed, shape, forms: 4, repeats: 5, runs };
        match seed % ROUND {
            1 => {
                return Self {
                    forms: 2,
                    repeats: 4,
                    runs: 1,
                    ..script(random.choice(LARGE).unwrap().into())
                };
            }
            // A 0-d program has little to vary between runs.
            2 => return Self { runs: runs.min(2), ..script(Vec::new()) },
            _ => {}
        }
        let most = [32, 2000, 10_000, 40_000][random.usize(..4)];
        loop {
            let rank = [1, 2, 2, 2, 3, 3, 4][random.usize(..7)];
            let mut shape: Vec<_> = (0..rank).map(|_| random.choice(EXTENTS).unwrap()).collect();
            // With equal sides, an array's transpose can be written over it.
            if random.u8(..4) == 0 {
                shape[0] = shape[rank - 1];
            }
            if (most / 10..=most).contains(&host::len_of(&shape)) {
                if seed % ROUND == 3 {
                    shape[random.usize(..rank)] = 0;
                    return Self { runs: runs.min(2), ..script(shape) };
                }
                return script(shape);
            }
        }
    }

    /// The shape in one of the runs. Long axes grow by whole vectors, which keeps most kernels the
    /// same.
    fn shape_in(&self, run: u64) -> Vec<usize> {
        let grown = |&extent: &usize| extent + if extent >= 32 { run as usize % 4 * 16 } else { 0 };
        let shape: Vec<_> = self.shape.iter().map(grown).collect();
        if host::len_of(&shape) <= MAX_GROWN_LEN { shape } else { self.shape.clone() }
    }

    /// Runs the program, and returns the number of expression nodes that it made.
    fn run<T: Exact>(&self) -> usize {
        let run = |number| {
            let mut program = Program::<T>::new(self.seed, number, &self.shape_in(number));
            (0..self.forms).for_each(|_| program.repeat_a_step(self.repeats));
            program.nodes
        };
        (0..self.runs).map(run).sum()
    }
}

#[test]
fn generated_programs_do_the_same_when_they_are_batched() {
    batching::is_the_same_as_unbatched(|| {
        let first = setting("CUPRIC_TEST_SEED", 0);
        let programs = setting("CUPRIC_TEST_OPERATIONS", QUICK_STEPS) / 40;
        // The programs with over 2^20 elements are slow to model, and no different to batch.
        for seed in (first..first + programs).filter(|seed| seed % ROUND != 1) {
            let script = Script { repeats: 12, ..Script::new(seed, 1) };
            [Script::run::<i32>, Script::run::<f32>][seed as usize % 2](&script);
        }
        Ok(())
    });
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[test]
fn generated_programs_match_the_model() {
    let (wanted, first) =
        (setting("CUPRIC_TEST_OPERATIONS", QUICK_STEPS), setting("CUPRIC_TEST_SEED", 0));
    let runs = setting("CUPRIC_TEST_RUNS", QUICK_RUNS).max(1);
    let (mut scripts, mut steps) = (Vec::new(), 0);
    while steps < wanted as usize {
        let script = Script::new(first + scripts.len() as u64, runs);
        steps += script.forms * script.repeats * script.runs as usize;
        scripts.push(script);
    }
    let queue = Mutex::new(scripts.iter());
    let next = || queue.lock().unwrap().next();
    let work = || -> usize {
        type Run = fn(&Script) -> usize;
        let runs: [Run; 11] = [
            Script::run::<i32>,
            Script::run::<f32>,
            Script::run::<u8>,
            Script::run::<i64>,
            Script::run::<i16>,
            Script::run::<f32>,
            Script::run::<f64>,
            Script::run::<f16>,
            Script::run::<Complex<f32>>,
            Script::run::<bf16>,
            Script::run::<Complex<f64>>,
        ];
        std::iter::from_fn(next).map(|script| runs[script.seed as usize % runs.len()](script)).sum()
    };
    let nodes: usize = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().expect("a program failed")).sum()
    });
    let cupric::Stats { launches, compiles, disk_cache_hits, .. } = cupric::stats();
    println!(
        "{} programs, {steps} steps, {nodes} expressions, {launches} launches, \
         {compiles} kernels compiled and {disk_cache_hits} loaded from disk",
        scripts.len()
    );
}

/// Each program runs on its own number of ranks, from 1 to 5, or on a launcher's processes.
#[cfg(feature = "distributed")]
#[test]
fn generated_programs_match_the_model_on_split_arrays() {
    let first = setting("CUPRIC_TEST_SEED", 0);
    let programs = setting("CUPRIC_TEST_OPERATIONS", QUICK_STEPS) / 56;
    // Each rank would model a program of over 2^20 elements for itself.
    for seed in (first..first + programs).filter(|seed| seed % ROUND != 1) {
        let script = Script { repeats: 3, ..Script::new(seed, 1) };
        crate::support::ranks::on_ranks(&[1 + (seed as usize + 1) % 5], |comm| {
            splitting::as_rank(comm, seed, || {
                [Script::run::<i32>, Script::run::<f32>][seed as usize % 2](&script)
            });
            Ok(())
        });
    }
}

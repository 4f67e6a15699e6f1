//! Many threads at once, with all that they share made as scarce as can be.

use std::thread;

use cupric::{self as cp, Device, ErrorKind, PinnedArray, Result, Stream, gpu::*, prelude::*};

use crate::support::mock::{assert_computed, on_mock_and_device};
use crate::support::{assert_fails, process};

const LEN: i64 = 300;
const SUM: i64 = LEN * (LEN - 1) / 2;
const TASKS: usize = 10;

#[cp::kernel]
fn scale(x: &[i64], by: i64, out: &mut [i64]) {
    out[global_idx().x] = x[global_idx().x] * by;
}

/// Each reads `shared`, which counts from 0, and checks what it makes of it and of `k`.
fn task(number: usize, shared: &Array<i64>, k: i64) -> Result<()> {
    let each = |f: &dyn Fn(i64) -> i64| (0..LEN).map(f).collect::<Vec<_>>();
    match number {
        0 => assert_computed((shared * k).to_vec()?, each(&|x| x * k)),
        1 => assert_computed((shared + k).sum(..).item()?, SUM + LEN * k),
        2 => {
            let mut own = shared.clone();
            scale::launch(Grid::new(3, 100), shared, k, &mut own)?;
            assert_computed(own.to_vec()?, each(&|x| x * k));
        }
        3 => {
            let mut own = shared.clone();
            own.assign(s![..], own.slice(s![..;-1]) + k)?;
            let there = thread::spawn(move || own.to_vec()).join().unwrap()?;
            assert_computed(there, each(&|x| LEN - 1 - x + k));
        }
        4 => {
            let mut graph = cp::Graph::record(shared, |x| x.assign(s![..], &*x + shared * k))?;
            graph.replay(3)?;
            assert_computed(graph.state()?.to_vec()?, each(&|x| x + 3 * x * k));
        }
        5 => {
            let mut host = PinnedArray::zeros([LEN as usize])?;
            host.download(shared)?;
            assert_eq!(host.upload()?.to_vec()?, each(&|x| x));
        }
        6 => Stream::new(shared.device())?.scope(|| task(0, shared, k))?,
        7 => cp::set_kernel_cache_size(1 + k as usize % 2)?,
        8 => shared.device().release_memory()?,
        _ => cp::synchronize()?,
    }
    Ok(())
}

/// `CUPRIC_TEST_ROUNDS` sets how many tasks each thread does.
pub fn crowd() -> Result<()> {
    let shared = cp::asarray(&Vec::from_iter(0..LEN))?;
    // The disk cache then spares the threads from compiling.
    (0..TASKS).try_for_each(|number| task(number, &shared, 3))?;
    let streams =
        [Stream::current()?, Stream::new(shared.device())?, Stream::new(shared.device())?];
    let work = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for round in 0..process::count("CUPRIC_TEST_ROUNDS", 40) {
            let (number, k) = (random.usize(..TASKS), random.i64(3..1000));
            let done = streams[random.usize(..3)].scope(|| task(number, &shared, k));
            done.unwrap_or_else(|error| panic!("task {number} of round {round}: {error:?}"));
        }
    };
    thread::scope(|scope| (0..16).for_each(|seed| drop(scope.spawn(move || work(seed)))));
    assert_eq!(shared.to_vec()?, Vec::from_iter(0..LEN));
    assert_eq!(shared.device().memory()?.used, 8 * LEN as usize);
    Ok(())
}

#[test]
fn sixteen_threads_share_streams_arrays_and_a_tiny_cache() {
    on_mock_and_device(crowd);
}

#[test]
fn a_step_may_name_its_own_stream() {
    on_mock_and_device(|| {
        let step =
            |x: &mut Array<i64>| Stream::current()?.scope(|| (&*x * 3).eval().map(|y| *x = y));
        let mut graph = cp::Graph::record(&cp::asarray(&[1, 2])?, step)?;
        graph.replay(2)?;
        assert_computed(graph.state()?.to_vec()?, vec![9, 18]);
        Ok(())
    });
}

#[test]
fn a_fault_stays_with_its_thread_even_if_that_ends_without_asking() -> Result<()> {
    let (x, side) = (cp::asarray(&[1i64, 2, 3])?, Stream::new(Device::current()?)?);
    let pick = |index: i64| x.take(cp::asarray(&[index])?, 0).eval();
    let work = |k: i64| -> Result<()> {
        assert_eq!(pick(1)?.item()?, 2);
        assert_fails(pick(1000 + k)?.item(), ErrorKind::Index, &[&(1000 + k).to_string()]);
        assert_eq!(pick(2)?.item()?, 3);
        pick(-7).map(drop)
    };
    for _ in 0..8 {
        thread::scope(|scope| {
            let (side, work) = (&side, &work);
            let start =
                |k| scope.spawn(move || if k % 2 == 0 { work(k) } else { side.scope(|| work(k)) });
            let threads: Vec<_> = (0..8).map(start).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
    }
    cp::synchronize()
}

#[test]
fn an_expression_may_be_built_by_threads_in_turn() -> cp::Result<()> {
    let mut sum = Expr::from(cp::asarray(&[1i64, 2])?);
    for _ in 0..5 {
        let doubled = thread::spawn(move || &sum + &sum).join().unwrap();
        sum = &doubled * 2 - &doubled;
    }
    assert_eq!(sum.explain()?.kernels().len(), 1);
    assert_eq!(sum.to_vec()?, [32, 64]);
    Ok(())
}

//! A process or a thread may end at any time, without a crash or a message.

use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cupric::{self as cp, Device, ErrorKind, PinnedArray, Result, Stream, gpu::*, prelude::*};

use crate::support::kernels::fill;
use crate::support::mock::{assert_computed, is_mock, machine_with_kernels};
use crate::support::process::at_thread_end;
use crate::support::{assert_fails, on_gpu, process};

#[cp::kernel]
fn mark(place: usize, out: &mut [i64]) {
    out[place + global_idx().x] = 7;
}

/// Queues work of each kind without waiting, and returns the objects that the work uses.
fn one_of_each() -> Result<impl Sized + use<>> {
    let (stream, mut x) = (Stream::new(Device::current()?)?, cp::asarray(&[1i64, 2, 3])?);
    let raw = cp::RawKernel::new(r#"extern "C" __global__ void run() {}"#, "run")?;
    let mut graph = cp::Graph::record(&x, |x| x.assign(s![..], &*x * 3))?;
    let mut host = PinnedArray::zeros([3])?;
    stream.scope(|| mark::launch(Grid::new(1, 1), 0, &mut x))?;
    graph.replay(100)?;
    stream.scope(|| host.download(&x))?;
    Ok((&x * 3, x, stream.record()?, stream, graph, host, raw))
}

#[track_caller]
fn assert_quiet(command: &mut Command, case: &str) {
    let output = command.env("CUPRIC_TEST_ROLE", case).output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let is_quiet = output.status.success() && err.is_empty() && out.contains("leaving");
    assert!(is_quiet, "{case} with {command:?}: {}\n{out}{err}", output.status);
}

/// Runs the body for each case in reruns, on the mock and on the current device. One rerun then
/// returns from `main` and another calls `exit`. All must succeed with nothing on stderr.
fn ends_quietly(cases: &[&str], body: impl FnOnce(&str) -> Result<()>) {
    let is_rerun = process::is_rerun_of(|| {
        let role = process::role().unwrap();
        let (ending, case) = role.split_once(' ').unwrap();
        body(case)?;
        println!("leaving");
        if ending == "exit" { std::process::exit(0) } else { Ok(()) }
    });
    if !is_rerun {
        let (_root, mock) = machine_with_kernels();
        let mut real = process::rerun("");
        // Falling back to the CPU would print a notice.
        real.env("CUPRIC_DEVICE", if on_gpu() { "cuda" } else { "cpu" });
        for mut command in [mock, real] {
            for case in cases {
                assert_quiet(&mut command, &format!("return {case}"));
                assert_quiet(&mut command, &format!("exit {case}"));
            }
        }
    }
}

#[test]
fn a_thread_locals_destructor_may_drop_or_use_anything() {
    ends_quietly(&["first", "last"], |order| {
        if order == "first" {
            at_thread_end(|| Ok(()));
        }
        let held = one_of_each()?;
        at_thread_end(move || {
            drop((held, one_of_each()?));
            let (side, mut x) = (Stream::new(Device::current()?)?, cp::asarray(&[1i64, 2, 3])?);
            assert_eq!(side.scope(Stream::current)?, side);
            assert_computed(side.scope(|| (&x * 3).to_vec())?, vec![3, 6, 9]);
            if !is_mock() {
                mark::launch(Grid::new(1, 1), 5, &mut x)?;
                assert_fails(x.to_vec(), ErrorKind::Fault, &["index is 5"]);
            }
            if !on_gpu() {
                let failing = cp::RawKernel::new("__global__ void run() { assert(0); }", "run")?;
                // SAFETY: the kernel touches no memory.
                unsafe { failing.launch(Grid::new(1, 1), ())? };
                assert_fails(cp::synchronize(), ErrorKind::Fault, &["assert"]);
            }
            Ok(())
        });
        Ok(())
    });
}

/// Starts threads that never end, and returns once each has been through some rounds.
fn leave_running(rounds: usize, work: fn(usize) -> Result<()>) {
    let (sender, reached) = mpsc::channel();
    for thread in 0..3 {
        let mut sender = Some(sender.clone());
        thread::spawn(move || {
            for round in 0..usize::MAX {
                sender.take_if(|_| round == rounds).map(|sender| sender.send(()));
                work(3 * round + thread).unwrap();
            }
        });
    }
    drop(sender);
    assert_eq!(reached.iter().take(3).count(), 3);
}

#[test]
fn the_process_may_end_while_threads_copy() {
    ends_quietly(&["busy"], |_| {
        leave_running(3, |_| cp::asarray(&[1, 2, 3]).map(drop));
        Ok(())
    });
}

#[test]
fn the_process_may_end_while_threads_launch() {
    ends_quietly(&["busy"], |_| {
        std::mem::forget(one_of_each()?);
        leave_running(3, |_| one_of_each().map(drop));
        Ok(())
    });
}

#[test]
#[cfg(all(feature = "linalg", feature = "fft"))]
#[ignore = "needs a GPU; scripts/test runs it where there is one"]
fn the_process_may_end_while_threads_call_nvidias_libraries() {
    let is_rerun = process::is_rerun_of(|| {
        let role = process::role().unwrap();
        // Only the main thread can wait for the libraries to load.
        leave_running(usize::from(role != "return loading"), |round| {
            let size = 50 + round % 30;
            let matrix = cp::eye::<f64>(size).eval()?;
            match round % 3 {
                0 => matrix.matmul(&matrix).eval().map(drop),
                1 => cp::linalg::solve(&matrix, &matrix).map(drop),
                _ => cp::fft::rfft2(&matrix).eval().map(drop),
            }
        });
        thread::sleep(Duration::from_millis(700));
        println!("leaving");
        if role == "exit" { std::process::exit(0) } else { Ok(()) }
    });
    if !is_rerun {
        for case in ["return loading", "return", "exit"] {
            assert_quiet(&mut process::rerun(""), case);
        }
    }
}

#[test]
fn the_process_may_end_while_threads_compile() {
    // The process ends during NVRTC's first compile, a later one, or one for the current device.
    ends_quietly(&["0 25", "0 60", "1 10", "device 30"], |case| {
        let (rounds, milliseconds) = case.split_once(' ').unwrap();
        // Only the main thread can wait for NVRTC to load. A unit test has the other threads.
        let least = usize::from(process::role().unwrap().starts_with("exit"));
        Device::current()?;
        match rounds.parse::<usize>() {
            Ok(rounds) => leave_running(rounds.max(least), |k| fill::ptx(k as u64).map(drop)),
            Err(_) => leave_running(least, |_| {
                let mut out = cp::asarray(&[0])?;
                fill::launch(Grid::new(1, 1), fastrand::u64(..), &mut out)
            }),
        }
        thread::sleep(Duration::from_millis(milliseconds.parse().unwrap()));
        Ok(())
    });
}

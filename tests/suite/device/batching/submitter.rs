//! The thread that sends queued launches, and the threads that queue them.

use std::thread;
use std::time::Duration;

use cupric::{self as cp, Device, Result, Stream};

use crate::support::batching::{self, Folder, submitters, unsent, wait_until};
use crate::support::{mock, process};

#[test]
fn queued_launches_are_sent_with_no_further_call_and_then_no_thread_is_left() {
    batching::on_mock(|| {
        let mut folder = Folder::new()?;
        for _ in 0..2 {
            // The submitter is new for the first burst, and asleep before the second.
            for _ in 0..2 {
                folder.leave_queued()?;
                wait_until(|| unsent() == 0);
                thread::sleep(Duration::from_millis(200));
            }
            wait_until(|| submitters() == 0);
        }
        folder.check()
    });
}

#[test]
fn no_launch_waits_while_a_graph_is_built() {
    let is_rerun = process::is_rerun_of(|| {
        let mut folder = Folder::new()?;
        folder.repeat(100, 1)?;
        wait_until(|| mock::totals().nodes_built > 0);
        assert_eq!(unsent(), 0);
        folder.repeat(99, 1).and_then(|()| folder.check())?;
        assert_eq!((unsent(), cp::stats().batched_launches), (0, 0));
        while cp::stats().batched_launches == 0 {
            folder.repeat(100, 1)?;
        }
        folder.check()
    });
    if !is_rerun {
        let (_root, mut mock) = batching::eager_machine();
        mock.env(batching::EAGER, "overlapped");
        process::run(mock.env("MOCK_KERNELS_BEFORE_BUILD", "200"));
    }
}

#[test]
fn a_loop_runs_only_so_far_ahead_of_the_driver() {
    batching::on_mock(|| {
        let mut folder = Folder::new()?;
        for _ in 0..100 {
            folder.repeat(100, 1)?;
            assert!(unsent() < 600, "{}", unsent());
        }
        folder.check()
    });
}

#[test]
fn a_thread_that_is_pinned_to_one_core_launches_by_itself() {
    batching::on_mock(|| {
        let mut folder = Folder::new()?;
        // SAFETY: all zeros are an empty set, and the size is the set's.
        unsafe {
            let mut cores: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
        }
        folder.repeat(200, 1).and_then(|()| folder.check())?;
        assert_eq!((cp::stats().queued_launches, submitters()), (0, 0));
        Ok(())
    });
}

#[test]
fn threads_that_share_streams_and_hand_over_arrays_keep_their_order() {
    batching::on_mock_and_gpu(|| {
        let device = Device::current()?;
        let streams = [Stream::current()?, Stream::new(device)?, Stream::new(device)?];
        let work = |seed: u64| -> Result<()> {
            let (mut random, mut folder) = (fastrand::Rng::with_seed(seed), Folder::new()?);
            for turn in 0..30 {
                let stream = &streams[random.usize(..3)];
                let (count, period) = (random.u64(..400), random.u64(1..3));
                let mut burst = || stream.scope(|| folder.repeat(count, period));
                match random.u8(..4) {
                    0 => thread::scope(|scope| scope.spawn(burst).join().unwrap())?,
                    1 => burst().and_then(|()| folder.set_input(turn, 1))?,
                    2 => burst().and_then(|()| folder.check())?,
                    _ => folder.repeat(count, period)?,
                }
            }
            folder.check()
        };
        thread::scope(|scope| {
            let threads = Vec::from_iter((0..6).map(|seed| scope.spawn(move || work(seed))));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        assert!(cp::stats().batched_launches > 0 || !batching::is_eager());
        Ok(())
    });
}

//! Which loops are batched, and that the driver does the same work for them.

use cupric::{self as cp, Device, ErrorKind, PinnedArray, Result, Stream, prelude::*};

use crate::support::batching::{self, Folder, eager_machine, is_the_same_as_unbatched};
use crate::support::mock::{self, assert_computed, is_mock};
use crate::support::{assert_fails, kernels, process};

/// Runs a loop, and on the mock checks that most of its launches are sent in graphs.
#[track_caller]
fn assert_mostly_batched(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let before = cp::stats();
    work()?;
    cp::synchronize()?;
    let cp::Stats { launches, batched_launches, .. } = cp::stats().since(&before);
    let is_on = is_mock() && std::env::var("CUPRIC_BATCH").as_deref() != Ok("0");
    assert!(!is_on || 2 * batched_launches > launches, "{batched_launches} of {launches}");
    Ok(())
}

#[test]
fn loops_of_any_period_and_nested_loops_are_batched() {
    is_the_same_as_unbatched(|| {
        let mut folder = Folder::new()?;
        for period in [1, 2, 3, 17, 45] {
            assert_mostly_batched(|| folder.repeat(1000, period))?;
        }
        assert_mostly_batched(|| {
            (0..40).try_for_each(|turn| folder.repeat(6 * turn, 2).and_then(|()| folder.launch(9)))
        })?;
        folder.check()
    });
}

#[test]
fn a_moving_column_is_batched() {
    is_the_same_as_unbatched(|| {
        let x = cp::ones::<f64>([64, 1000]).eval()?;
        let mut y = cp::zeros::<f64>([64, 1000]).eval()?;
        assert_mostly_batched(|| {
            (1..1000usize).try_for_each(|j| {
                y.assign(s![.., j], x.slice(s![.., j]) * j as f64 + y.slice(s![.., j - 1]))
            })
        })?;
        let sums = Vec::from_iter((0..1000).map(|j| f64::from(j * (j + 1) / 2)));
        assert_computed(y.slice(s![63]).to_vec()?, sums);
        Ok(())
    });
}

#[test]
fn a_loop_whose_temporaries_and_grids_grow_is_batched() {
    is_the_same_as_unbatched(|| {
        let x = cp::arange(0i64, 4000, 1).eval()?;
        let mut total = cp::zeros::<i64>([]).eval()?;
        assert_mostly_batched(|| {
            for len in (4..4000usize).step_by(4) {
                let doubled = (x.slice(s![..len]) * 2).eval()?;
                total = (&total + doubled.slice(s![-1])).eval()?;
            }
            Ok(())
        })?;
        assert_computed(total.item()?, (1..1000).map(|k| 2 * (4 * k - 1)).sum());
        Ok(())
    });
}

#[test]
fn a_loop_in_which_only_the_grid_changes_is_batched() {
    is_the_same_as_unbatched(|| {
        let kernel = cp::RawKernel::new(r#"extern "C" __global__ void run() {}"#, "run")?;
        let grid = |k: usize| Grid::new((1 + k % 3, 1 + k % 5), 1 + k % 7).shared_bytes(k % 11 * 8);
        assert_mostly_batched(|| (0..2000).try_for_each(|k| kernels::launch(&kernel, grid(k), ())))
    });
}

#[test]
fn copies_frees_events_and_other_streams_keep_their_place_among_batches() {
    is_the_same_as_unbatched(|| {
        let device = Device::current()?;
        let streams = [Stream::current()?, Stream::new(device)?, Stream::new(device)?];
        let mut folders = [Folder::new()?, Folder::new()?];
        let mut host = PinnedArray::<u64>::zeros([2])?;
        let mut graph = cp::Graph::record(&cp::asarray(&[1])?, |x| x.assign(s![..], &*x + 1))?;
        let mut random = fastrand::Rng::with_seed(16);
        for turn in 0..150 {
            let (stream, folder) = (&streams[random.usize(..3)], &mut folders[random.usize(..2)]);
            stream.scope(|| {
                for _ in 0..2 {
                    folder.repeat(random.u64(..80), random.u64(1..3))?;
                    match random.u8(..8) {
                        0 => folder.set_input(turn, 1)?,
                        1 => folder.set_input(turn, random.usize(1..300_000))?,
                        2 => folder.check()?,
                        3 => {
                            host.download(&folder.state)?;
                            let expected = folder.expected;
                            folder.repeat(5, 1)?;
                            assert_eq!(host.as_slice()?[0], expected);
                        }
                        4 => streams[0].wait(&stream.record()?)?,
                        5 => graph.replay(1)?,
                        // This block is too large for the free list.
                        6 => drop(cp::zeros::<u8>([33 << 20]).eval()?),
                        _ => {}
                    }
                }
                Ok::<_, cp::Error>(())
            })?;
        }
        folders.iter().try_for_each(Folder::check)
    });
}

#[test]
fn a_fault_in_a_batch_is_reported_and_follows_its_data() {
    is_the_same_as_unbatched(|| {
        let (x, indices) = (cp::asarray(&[1i64, 2, 3])?, cp::asarray(&[1i64, 77])?);
        let mut picked = Vec::new();
        assert_mostly_batched(|| {
            for turn in 0..500usize {
                let index = indices.slice(s![..1]);
                picked.push((x.take(index, 0) + turn as i64).eval()?);
            }
            Ok(())
        })?;
        let mut pick = |place: usize| {
            (x.take(indices.slice(s![place..place + 1]), 0) + 0).eval().map(|y| picked.push(y))
        };
        (0..500).try_for_each(|turn| pick(usize::from(turn == 400)))?;
        if !is_mock() {
            std::thread::scope(|scope| {
                let read = scope.spawn(|| picked[900].to_vec()).join().unwrap();
                assert_fails(read, ErrorKind::Index, &["77"]);
            });
            assert_eq!((picked[499].to_vec()?, picked[901].to_vec()?), (vec![501], vec![2]));
        }
        Ok(())
    });
}

#[test]
fn a_steady_loop_builds_few_graphs_and_updates_only_the_nodes_that_change() {
    batching::on_mock(|| {
        let (a, mut folder) = (cp::asarray(&[1.0f32; 8])?, Folder::new()?);
        let mut turns = |count| {
            (0..count).try_for_each(|_| (&a + &a).eval().and_then(|_| folder.launch(0)))?;
            cp::synchronize().map(|()| (mock::totals(), cp::stats()))
        };
        let (warm, before) = turns(1600)?;
        let (end, after) = turns(1600)?;
        // Each graph has an executable, and four take turns. On a busy machine a few launches miss
        // their graph, and may get a short one of their own.
        assert!(warm.graphs >= 2 * 4 && end.nodes_built <= 8 * 32, "{warm:?} and then {end:?}");
        let (batched, updated) =
            (after.since(&before).batched_launches, end.nodes_updated - warm.nodes_updated);
        assert!(batched > 1600 && updated.abs_diff(batched / 2) < 100, "{updated} of {batched}");
        Ok(())
    });
}

#[test]
fn a_loop_that_waits_in_each_turn_builds_one_graph() {
    batching::on_mock(|| {
        let mut folder = Folder::new()?;
        for turn in 0..120 {
            folder.repeat(20, 1)?;
            match turn / 40 {
                0 => folder.check()?,
                1 => Stream::current()?.synchronize()?,
                _ => cp::synchronize()?,
            }
        }
        batching::wait_until(|| mock::totals().nodes_built >= 20);
        assert_eq!(mock::totals().nodes_built, 20);
        Ok(())
    });
}

#[test]
fn a_long_kernel_stays_out_of_graphs_and_the_short_ones_around_it_are_batched() {
    batching::on_mock(|| {
        let mut folder = Folder::new()?;
        let mut turn =
            || folder.repeat(6, 2).and_then(|()| folder.launch_on(Grid::over(1 << 21), 0));
        // Launches are sent plainly while a graph is built, and a run gets up to four.
        while mock::totals().nodes_built < 4 * 6 {
            turn()?;
        }
        cp::synchronize()?;
        let before = cp::stats();
        (0..100).try_for_each(|_| turn())?;
        folder.check()?;
        let batched = cp::stats().since(&before).batched_launches;
        assert!((500..=600).contains(&batched) && batched.is_multiple_of(6), "{batched}");
        Ok(())
    });
}

#[test]
fn a_few_launches_between_waits_or_uploads_are_never_queued() {
    let is_rerun = process::is_rerun_of(|| {
        let mut folder = Folder::new()?;
        for turn in 0..300 {
            folder.repeat(1 + turn % 8, 2)?;
            if turn % 2 == 0 { folder.check()? } else { folder.set_input(turn, 1)? }
        }
        cp::synchronize().map(|()| assert_eq!(cp::stats().queued_launches, 0))
    });
    if !is_rerun {
        let (_root, mut mock) = batching::usual_machine();
        process::run(&mut mock);
    }
}

#[test]
fn long_kernels_and_launches_that_the_driver_may_refuse_are_not_queued() {
    let is_rerun = process::is_rerun_of(|| {
        let grid = match &*process::role().unwrap() {
            "long" => Grid::over(1 << 24),
            "shared" => Grid::new(1, 1).shared_bytes(60 << 10),
            _ => Grid::new(2, 1),
        };
        let mut folder = Folder::new()?;
        (0..100).try_for_each(|_| folder.launch_on(grid, 0))?;
        folder.check().map(|()| assert_eq!(cp::stats().queued_launches, 0))
    });
    if !is_rerun {
        for (role, cluster_width) in [("long", "0"), ("shared", "0"), ("clusters", "2")] {
            let (_root, mut mock) = eager_machine();
            process::run(
                mock.env("CUPRIC_TEST_ROLE", role).env("MOCK_CLUSTER_WIDTH", cluster_width),
            );
        }
    }
}

#[test]
fn a_variable_or_a_sanitizer_turns_batching_off() {
    let is_rerun = process::is_rerun_of(|| {
        match Folder::new() {
            Ok(mut folder) => {
                // So few launches make no run, whose graph would stop the queueing while it is built.
                folder.repeat(4, 1).and_then(|()| folder.check())?;
                eprint!("{} queued", cp::stats().queued_launches);
            }
            Err(error) => eprint!("{:?}: {error}", error.kind()),
        }
        Ok(())
    });
    if is_rerun {
        return;
    }
    for (variable, value, start, end) in [
        ("CUPRIC_BATCH", "", "3 queued", ""),
        ("CUPRIC_BATCH", "0", "0 queued", ""),
        ("NV_SANITIZER_INJECTION_TRANSPORT_TYPE", "any", "0 queued", ""),
        ("CUPRIC_BATCH", "off", "Setup", r#"CUPRIC_BATCH is "off", but must be 0 or 1"#),
    ] {
        let (_root, mut mock) = eager_machine();
        let report = process::run(mock.env(variable, value));
        assert!(report.starts_with(start) && report.contains(end), "{variable}={value}: {report}");
    }
}

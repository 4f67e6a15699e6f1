//! Ranks that are threads, of which one fails or disagrees. `processes.rs` has the same for processes.

use std::sync::Mutex;
use std::time::Duration;

use cupric::distributed::{Comm, Reduction};
use cupric::{self as cp, ErrorKind, Result, ext, prelude::*};

use crate::support::assert_fails;
use crate::support::process::without_hanging;
use crate::support::ranks::on_threads;

/// What `Comm::threads` returns for three ranks, and what each of them did.
fn outcomes(body: impl Fn(&Comm) -> Result<()> + Sync) -> (Result<Vec<()>>, Vec<Result<()>>) {
    let each = Mutex::new(vec![Ok(()); 3]);
    let all = on_threads(3, |comm| {
        body(comm).inspect_err(|error| each.lock().unwrap()[comm.rank()] = Err(error.clone()))
    });
    (all, each.into_inner().unwrap())
}

fn total(comm: &Comm) -> Result<()> {
    comm.split(cp::iota(9), 0)?.sum(..).item().map(drop)
}

#[test]
fn the_first_failing_ranks_own_error_is_returned() {
    without_hanging(|| {
        let (all, each) = outcomes(|comm| {
            if comm.rank() == 2 { Err(ext::error(ErrorKind::Io, "no input")) } else { total(comm) }
        });
        assert_eq!(
            (all.as_ref().unwrap_err().kind(), all.unwrap_err().to_string()),
            (ErrorKind::Io, "no input".into())
        );
        assert_fails(
            each[0].clone(),
            ErrorKind::Communication,
            &["rank 2 has failed: no input", file!()],
        );
    });
}

#[test]
fn a_panic_is_an_error_that_names_its_rank() {
    without_hanging(|| {
        let (all, each) =
            outcomes(|comm| if comm.rank() == 1 { panic!("bad {}", 7) } else { total(comm) });
        assert_fails(all, ErrorKind::Communication, &["rank 1 panicked: bad 7"]);
        assert_fails(each[2].clone(), ErrorKind::Communication, &["rank 1"]);
    });
}

#[test]
fn a_rank_that_returns_early_is_not_waited_for() {
    without_hanging(|| {
        let (all, _) = outcomes(|comm| if comm.rank() == 0 { Ok(()) } else { comm.barrier() });
        assert_fails(all, ErrorKind::Communication, &["rank 0 has returned", "`barrier`"]);
        let outlived = on_threads(2, |comm| comm.split(cp::iota(4), 0)).unwrap();
        assert_eq!(outlived[1].local().unwrap().to_vec().unwrap(), [2, 3]);
        assert_fails(outlived[1].gather(), ErrorKind::Communication, &["rank 1 has returned"]);
        assert_fails(Comm::threads(&[], |_| Ok(())), ErrorKind::Value, &["at least one device"]);
    });
}

#[test]
fn a_rank_that_is_stuck_is_named_after_the_timeout() {
    without_hanging(|| {
        let gate = std::sync::Barrier::new(2);
        let all = on_threads(2, |comm| {
            comm.set_timeout(Duration::from_millis(50));
            let outcome = if comm.rank() == 0 { comm.barrier() } else { Ok(()) };
            gate.wait();
            outcome.inspect_err(|_| {
                assert_fails(
                    comm.barrier(),
                    ErrorKind::Communication,
                    &["broken by an earlier error"],
                )
            })
        });
        assert_fails(all, ErrorKind::Communication, &["50ms for rank 1", "CUPRIC_TIMEOUT"]);
    });
}

#[test]
fn ranks_that_disagree_get_an_error() {
    type Program = fn(&Comm, bool) -> Result<()>;
    let programs: [(Program, &[&str]); 11] = [
        (|comm, odd| comm.split(cp::iota(8 + usize::from(odd)), 0).map(drop), &["(8,)", "(9,)"]),
        (
            |comm, odd| comm.split(cp::zeros::<u8>([4, 4]), usize::from(odd)).map(drop),
            &["axis 0", "axis 1"],
        ),
        (
            |comm, odd| if odd { comm.barrier() } else { comm.broadcast(1, 0).map(drop) },
            &["`barrier`", "`broadcast`"],
        ),
        (
            |comm, odd| {
                comm.all_reduce(1, if odd { Reduction::Max } else { Reduction::Sum }).map(drop)
            },
            &["Max", "Sum"],
        ),
        (
            |comm, odd| {
                if odd {
                    comm.all_reduce(1.0f32, Reduction::Sum).map(drop)
                } else {
                    comm.all_reduce(1i32, Reduction::Sum).map(drop)
                }
            },
            &["float32", "int32"],
        ),
        (
            |comm, odd| {
                comm.split(cp::iota(9), 0)
                    .and_then(|x| if odd { x.max(..) } else { x.sum(..) }.item())
                    .map(drop)
            },
            &["different operations"],
        ),
        (
            |comm, odd| {
                (comm.split(cp::iota(9), 0)? * (2 + i64::from(odd))).sum(..).item().map(drop)
            },
            &["different operations"],
        ),
        (
            |comm, odd| {
                let split = |values| comm.split(cp::asarray(values)?, 0);
                [split(&[1, 2, 3])?, split(&[4, 5, 6])?][usize::from(odd)].sum(..).item().map(drop)
            },
            &["different operations"],
        ),
        // The first difference needs no exchange, and shows at the next.
        (
            |comm, odd| {
                let x = comm.split(cp::iota(9), 0)?;
                if odd { &x + 1 } else { &x * 2 }.eval()?.gather().map(drop)
            },
            &["different operations"],
        ),
        (
            |comm, odd| {
                comm.split(cp::iota(9), 0)?
                    .roll(if odd { 1 } else { -1 }, 0)
                    .sum(..)
                    .item()
                    .map(drop)
            },
            &[],
        ),
        (
            |comm, odd| if comm.rank() < 2 { comm.send(1, usize::from(!odd)) } else { Ok(()) },
            &["sends, and rank", "sends"],
        ),
    ];
    without_hanging(move || {
        for (program, phrases) in programs {
            let (all, each) = outcomes(|comm| program(comm, comm.rank() == 1));
            assert_fails(
                all,
                ErrorKind::Communication,
                &[&["the ranks disagree"], phrases].concat(),
            );
            assert!(each[0].is_err() && each[1].is_err());
        }
    });
}

#[test]
fn running_out_of_memory_on_one_rank_stops_them_all() {
    without_hanging(|| {
        let (all, each) = outcomes(|comm| {
            // Rank 0 would hold it all, and goes on as if nothing had happened.
            let row = comm.split(cp::zeros::<u8>([3]), 0)?;
            let outcome = comm.split_with(
                row.broadcast_to([1 << 50, 3]).copy().slice(s![.., ..]),
                0,
                &[1 << 50, 0, 0],
            );
            assert!(comm.rank() != 0 || outcome.is_err());
            outcome.and(comm.barrier())
        });
        assert_fails(all, ErrorKind::OutOfMemory, &["out of memory"]);
        assert!(each.iter().all(Result::is_err));
    });
}

#[test]
fn data_with_a_fault_is_not_sent() {
    without_hanging(|| {
        let (all, each) = outcomes(|comm| {
            cp::asarray(&[5; 8])?.take(comm.split(cp::iota(9), 0)?, 0).sum(..).item().map(drop)
        });
        assert_fails(all, ErrorKind::Index, &["index 8"]);
        assert_fails(each[0].clone(), ErrorKind::Communication, &["rank 2 has failed", "index 8"]);
    });
}

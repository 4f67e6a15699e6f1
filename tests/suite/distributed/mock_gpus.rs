//! Two mock GPUs and a mock NCCL, which check the calls that only several real GPUs would get. The mock's kernels compute
//! nothing, so these tests move only arrays that need none.

use std::ffi::{c_int, c_void};
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use cupric::distributed::Comm;
use cupric::{self as cp, Device, ErrorKind, Result};
use tempfile::TempDir;

use crate::support::process::{self, is_rerun_of};
use crate::support::ranks::{ON_LOOPBACK, with_variable};
use crate::support::{assert_fails, mock, work_of};

const ID: [u8; 128] = [7; 128];

fn machine() -> (TempDir, Command) {
    let (root, mut command) = mock::machine_with_kernels();
    mock::build(
        include_str!("../support/mock/nccl.cpp"),
        "-std=c++17 -ldl",
        &root.path().join("libnccl.so.2"),
    );
    command.env("MOCK_SECOND_ARCHITECTURE", "90").env("MOCK_NCCL_FOLDER", root.path());
    (root, command)
}

fn on_two_gpus(body: impl FnOnce() -> Result<()>) {
    if !is_rerun_of(body) {
        process::run(&mut machine().1);
    }
}

fn pass_round(comm: &Comm) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    let of_rank = |rank: usize| vec![rank as u16; 3 + rank];
    let (own, previous) = (cp::asarray(&of_rank(rank))?, (rank + size - 1) % size);
    assert_eq!(own.device(), comm.device());
    let received = comm.send_receive(&own, (rank + 1) % size, previous)?;
    assert_eq!((received.device(), received.to_vec()?), (comm.device(), of_rank(previous)));
    assert_eq!(comm.broadcast(&own, 1)?.to_vec()?, of_rank(1));
    assert_eq!(comm.join(&own, 0)?.len(), (0..size).map(|rank| 3 + rank).sum::<usize>());
    comm.barrier()
}

#[test]
fn a_move_between_gpus_does_not_pass_through_the_host() {
    on_two_gpus(|| {
        let (here, mut there) = (cp::asarray(&[1, 2, 3])?, None);
        let work = work_of(|| {
            here.slice(cp::s![1..]).to_device(Device::cuda(1)?).map(|moved| there = Some(moved))
        });
        assert_eq!((work.bytes_downloaded, work.bytes_uploaded, work.bytes_allocated), (0, 0, 8));
        assert_eq!(
            there.map(|there| (there.device().ordinal(), there.to_vec().unwrap())),
            Some((Some(1), vec![2, 3]))
        );
        Ok(())
    });
}

#[test]
fn threads_copy_between_any_devices() {
    on_two_gpus(|| {
        Comm::threads(
            &[Device::cuda(0)?, Device::cuda(1)?, Device::cuda(1)?, Device::cpu()?],
            pass_round,
        )
        .map(drop)
    });
}

/// Runs a rank on each of three threads that share nothing but NCCL.
fn on_nccl(
    join: impl Fn(usize) -> Result<Comm> + Sync,
    body: impl Fn(&Comm) -> Result<()> + Sync,
) -> Result<()> {
    thread::scope(|scope| {
        let (join, body) = (&join, &body);
        let threads = [0, 1, 2].map(|rank| {
            scope.spawn(move || cp::Stream::new(Device::cuda(0)?)?.scope(|| body(&join(rank)?)))
        });
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn an_nccl_id_is_enough() {
    on_two_gpus(|| {
        assert_fails(Comm::from_nccl_id(ID, 3, 3), ErrorKind::Value, &["no rank 3 among 3"]);
        assert_fails(
            Comm::from_nccl_id([0; 128], 0, 3),
            ErrorKind::Communication,
            &["ncclCommInitRank", "status 4"],
        );
        assert!(
            cp::doctor()
                .to_string()
                .lines()
                .any(|line| line.starts_with("NCCL") && line.contains("libnccl.so.2"))
        );
        on_nccl(|rank| Comm::from_nccl_id(ID, rank, 3), pass_round)
    });
}

#[test]
fn a_program_can_hand_over_its_nccl_communicator() {
    #[repr(C)]
    struct Id([u8; 128]);
    on_two_gpus(|| {
        // SAFETY: this is the function's type, and neither the library nor a communicator is ever freed.
        let join = |rank: usize| unsafe {
            let nccl = Box::leak(Box::new(libloading::Library::new("libnccl.so.2").unwrap()));
            let mut handle = std::ptr::null_mut();
            let start = nccl
                .get::<unsafe extern "C" fn(&mut *mut c_void, c_int, Id, c_int) -> c_int>(
                    "ncclCommInitRank",
                )
                .unwrap();
            start(&mut handle, 3, Id(ID), rank as c_int);
            Comm::from_nccl(handle)
        };
        on_nccl(join, pass_round)
    });
}

#[test]
fn without_mpi_a_rank_that_has_gone_shows_as_a_timeout() {
    on_two_gpus(|| {
        let body = |comm: &Comm| {
            comm.set_timeout(Duration::from_millis(200));
            if comm.rank() == 2 { Ok(()) } else { comm.barrier() }
        };
        assert_fails(
            on_nccl(|rank| Comm::from_nccl_id(ID, rank, 3), body),
            ErrorKind::Communication,
            &["200ms", "`barrier`"],
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs MPI"]
fn processes_take_the_gpus_in_turn_and_use_nccl() {
    let is_rerun = is_rerun_of(|| {
        let comm = Comm::world()?;
        assert_eq!((comm.size(), comm.device().ordinal()), (3, Some(comm.rank() % 2)));
        pass_round(&comm)
    });
    if !is_rerun {
        let (root, rerun) = machine();
        let launcher =
            env::split_paths(&env::var_os("CUPRIC_TEST_MPIEXEC").unwrap()).next().unwrap();
        let mut command = Command::new(launcher);
        command.env_clear().envs(rerun.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.envs(ON_LOOPBACK).env("PATH", env::var_os("PATH").unwrap());
        let output = command
            .args(["-n", "3"])
            .args(with_variable("LD_LIBRARY_PATH", root.path()))
            .arg(rerun.get_program())
            .args(rerun.get_args())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(root.path().join("2-0-0").exists(), "NCCL has carried the data");
    }
}

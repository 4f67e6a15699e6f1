//! Real processes on loopback, under each `mpiexec` that `CUPRIC_TEST_MPIEXEC` lists. `scripts/test` installs MPICH and
//! Open MPI for it. On a GPU their data goes through NCCL.

use std::env;
use std::ffi::{c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use cupric::distributed::{Comm, Reduction};
use cupric::{self as cp, ErrorKind, Result};

use crate::support::assert_fails;
use crate::support::process::{self, role};
use crate::support::ranks::{ON_LOOPBACK, with_variable};

/// An `mpiexec`, and the library to use if not the one that cupric finds for it.
struct Launcher(PathBuf, Option<PathBuf>);

fn launchers() -> Vec<Launcher> {
    let listed =
        env::var_os("CUPRIC_TEST_MPIEXEC").expect("CUPRIC_TEST_MPIEXEC lists the launchers");
    let with_each_abi = |program: PathBuf| {
        let standard = Some(program.with_file_name("../lib/libmpi_abi.so.1"))
            .filter(|library| library.exists());
        [Launcher(program.clone(), None)]
            .into_iter()
            .chain(standard.map(|library| Launcher(program, Some(library))))
    };
    env::split_paths(&listed).flat_map(with_each_abi).collect()
}

impl Launcher {
    /// Runs this binary's tests on some ranks.
    fn command(&self, ranks: usize, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.0);
        // NCCL lets processes share a GPU only if it takes them for different machines.
        command.args([
            "-n",
            &ranks.to_string(),
            "sh",
            "-c",
            r#"NCCL_HOSTID=host$$ exec "$0" "$@""#,
        ]);
        command
            .args(with_variable("PATH", env::var_os("PATH").unwrap()))
            .arg(env::current_exe().unwrap())
            .args(arguments)
            .args(["--test-threads=1", "--nocapture"]);
        command.envs(ON_LOOPBACK);
        command.envs(self.1.iter().map(|library| ("CUPRIC_MPI", library)));
        command
    }

    /// Runs the calling test on three ranks, with this role.
    fn rerun(&self, role: &str) -> Command {
        let test = std::thread::current().name().unwrap().to_owned();
        let mut command = self.command(3, &[&test, "--exact", "--include-ignored"]);
        command.env("CUPRIC_TEST_ROLE", role);
        command
    }
}

/// Whether the launcher succeeded, and all that it printed.
fn outcome(command: &mut Command) -> (bool, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (
        status.success(),
        format!(
            "{command:?}\n{}{}",
            String::from_utf8_lossy(&stdout),
            String::from_utf8_lossy(&stderr)
        ),
    )
}

#[track_caller]
fn assert_passes(command: &mut Command) -> String {
    let (has_succeeded, text) = outcome(command);
    assert!(
        has_succeeded && text.contains("test result: ok") && !text.contains(" 0 passed"),
        "{text}"
    );
    text
}

#[test]
#[ignore = "needs MPI"]
fn the_same_tests_pass_on_processes() {
    for (number, launcher) in launchers().iter().enumerate() {
        // Another ABI of the same MPI changes only how its functions are called.
        let tests: &[&str] = match launcher.1 {
            None => &["distributed::together::", "on_split_arrays"],
            Some(_) => &["distributed::together::collectives"],
        };
        let sizes =
            env::var("CUPRIC_TEST_RANKS").unwrap_or_else(|_| ["3", "4", "2"][number % 3].into());
        for size in sizes.split(',') {
            assert_passes(
                launcher.command(size.parse().unwrap(), tests).env("CUPRIC_TEST_WORLD", "1"),
            );
        }
    }
}

#[test]
#[ignore = "needs MPI, and 5 GB"]
fn large_messages_pass_between_processes() {
    for launcher in launchers() {
        assert_passes(
            launcher
                .command(2, &["together::collectives::large_", "--ignored"])
                .env("CUPRIC_TEST_WORLD", "1"),
        );
    }
}

fn fail_in_one_way(way: &str) -> Result<()> {
    let comm = Comm::world()?;
    let x = comm.split(cp::iota(9), 0)?;
    x.sum(..).item()?;
    comm.barrier()?;
    match (way, comm.rank()) {
        ("error", 1) => std::process::exit(3),
        ("panic", 1) => panic!("on purpose"),
        // SAFETY: it has no preconditions.
        ("killed", 1) => _ = unsafe { libc::raise(libc::SIGKILL) },
        ("stuck", 1) => std::thread::sleep(Duration::from_secs(600)),
        ("stuck", _) => comm.set_timeout(Duration::from_secs(1)),
        ("disagree", 1) => _ = x.max(..).item()?,
        _ => {}
    }
    x.sum(..).item().map(drop)
}

#[test]
#[ignore = "needs MPI"]
fn a_failure_of_one_process_ends_them_all() {
    if let Some(way) = role() {
        return fail_in_one_way(&way).unwrap();
    }
    let ways = [
        ("error", "rank 1 has exited with status 3"),
        ("panic", "rank 1 has exited with status 101"),
        // The launcher stops the others, with a message of its own.
        ("killed", ""),
        ("stuck", "for rank 1 in an exchange"),
        ("disagree", "the ranks disagree"),
    ];
    for launcher in launchers() {
        for (way, phrase) in ways {
            let start = Instant::now();
            let (has_succeeded, text) = outcome(&mut launcher.rerun(way));
            assert!(
                !has_succeeded && text.contains(phrase) && start.elapsed().as_secs() < 100,
                "{way}: {text}"
            );
        }
    }
}

#[test]
#[ignore = "needs MPI"]
fn a_launcher_without_its_mpi_is_an_error() {
    if let Some(phrase) = role() {
        return assert_fails(Comm::world(), ErrorKind::Setup, &["launcher", &phrase]);
    }
    let launchers = launchers();
    assert_passes(launchers[0].rerun("no usable").env("CUPRIC_MPI", "/nowhere"));
    // An MPI that does not know this launcher starts each process as a world of its own.
    let mut stranger = process::rerun("has joined 1");
    let prefix = launchers[0].0.parent().and_then(Path::parent).unwrap();
    process::run(
        stranger
            .env("SLURM_STEP_NUM_TASKS", "4")
            .env("CUPRIC_MPI", prefix)
            .env("UCX_TLS", "self,sm"),
    );
}

#[test]
#[ignore = "needs MPI"]
fn doctor_reports_the_launchers_mpi() {
    if role().is_some() {
        return println!("{}", cp::doctor());
    }
    for launcher in launchers() {
        let report = assert_passes(&mut launcher.rerun("doctor"));
        assert!(
            report.lines().any(|line| line.starts_with("MPI") && line.contains("libmpi")),
            "{report}"
        );
    }
}

/// Does what a program with an MPI of its own would: MPICH, in this case.
fn hand_over(library: &str) -> Result<()> {
    const WORLD: c_int = 0x4400_0000;
    // SAFETY: each type is its function's, and the calls are in MPI's order.
    unsafe {
        let mpi = libloading::Library::new(library).unwrap();
        assert_fails(
            Comm::from_mpi(WORLD as usize),
            ErrorKind::Setup,
            &["has not initialised MPI"],
        );
        mpi.get::<unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int>("MPI_Init").unwrap()(
            null_mut(),
            null_mut(),
        );
        let (mut rank, mut half) = (0, 0);
        mpi.get::<unsafe extern "C" fn(c_int, &mut c_int) -> c_int>("MPI_Comm_rank").unwrap()(
            WORLD, &mut rank,
        );
        mpi.get::<unsafe extern "C" fn(c_int, c_int, c_int, &mut c_int) -> c_int>("MPI_Comm_split")
            .unwrap()(WORLD, rank % 2, 0, &mut half);
        let comm = Comm::from_mpi(half as usize)?;
        assert_eq!(comm.all_reduce(rank, Reduction::Sum)?.item()?, [2, 1][rank as usize % 2]);
        assert_eq!(Comm::world()?.all_reduce(rank, Reduction::Sum)?.item()?, 3);
        drop(comm);
        mpi.get::<unsafe extern "C" fn() -> c_int>("MPI_Finalize").unwrap()();
        assert_fails(Comm::world()?.barrier(), ErrorKind::Communication, &["finalised"]);
        std::mem::forget(mpi);
    }
    Ok(())
}

#[test]
#[ignore = "needs MPI"]
fn a_program_with_mpich_can_hand_over_its_communicator() {
    if let Some(library) = role() {
        return hand_over(&library).unwrap();
    }
    let with_mpich = |launcher: Launcher| {
        Some((launcher.0.with_file_name("../lib/libmpi.so.12"), launcher))
            .filter(|(path, _)| path.exists())
    };
    let (library, launcher) =
        launchers().into_iter().find_map(with_mpich).expect("one launcher is MPICH's");
    assert_passes(&mut launcher.rerun(library.to_str().unwrap()));
}

/// Does what a program with an NCCL of its own would. The world only carries the ids.
fn hand_over_nccl() -> Result<()> {
    #[repr(C)]
    struct UniqueId([u8; 128]);
    type GetId = unsafe extern "C" fn(&mut UniqueId) -> c_int;
    type Start = unsafe extern "C" fn(&mut *mut c_void, c_int, UniqueId, c_int) -> c_int;

    let world = Comm::world()?;
    let (rank, size) = (world.rank(), world.size());
    let check = |comm: Comm| {
        assert_eq!((comm.rank(), comm.size()), (rank, size));
        let x = comm.split(cp::iota(1000), 0)?;
        assert_eq!(
            (x.roll(1, 0) * &x).sum(..).item()?,
            (1..1000).map(|k| k * (k - 1)).sum::<i64>()
        );
        comm.barrier()
    };
    // SAFETY: the world has loaded this library, each type is its function's, and the communicator is never freed.
    unsafe {
        let nccl = libloading::Library::new("libnccl.so.2").unwrap();
        let shared_id = || {
            let mut id = UniqueId([0; 128]);
            assert_eq!(nccl.get::<GetId>("ncclGetUniqueId").unwrap()(&mut id), 0);
            let bytes = world.broadcast(cp::asarray(&id.0)?, 0)?.to_vec()?;
            Result::Ok(UniqueId(bytes.try_into().unwrap()))
        };
        check(Comm::from_nccl_id(shared_id()?.0, rank, size)?)?;
        let (mut handle, start) = (null_mut(), nccl.get::<Start>("ncclCommInitRank").unwrap());
        assert_eq!(start(&mut handle, size as c_int, shared_id()?, rank as c_int), 0);
        check(Comm::from_nccl(handle)?)
    }
}

#[test]
#[ignore = "needs a GPU, NCCL and MPI"]
fn a_program_with_real_nccl_can_hand_over_its_id_or_its_communicator() {
    if role().is_some() {
        return hand_over_nccl().unwrap();
    }
    assert_passes(&mut launchers()[0].rerun("nccl"));
}

#[test]
fn a_process_that_is_started_alone_needs_no_library() {
    let is_rerun = process::is_rerun_of(|| {
        let comm = Comm::world()?;
        assert_eq!((comm.rank(), comm.size(), comm.device()), (0, 1, cp::Device::current()?));
        assert_eq!(
            (comm.split(cp::iota(4), 0)? + Comm::world()?.split(cp::iota(4), 0)?).sum(..).item()?,
            12
        );
        Ok(())
    });
    if !is_rerun {
        process::run(
            process::rerun("alone").env("CUPRIC_MPI", "/nowhere").env("CUPRIC_NCCL", "/nowhere"),
        );
    }
}

#[test]
fn a_bad_timeout_is_refused() {
    if role().is_some() {
        return assert_fails(Comm::world(), ErrorKind::Setup, &["CUPRIC_TIMEOUT", "\"soon\""]);
    }
    process::run(process::rerun("alone").env("CUPRIC_TIMEOUT", "soon"));
}

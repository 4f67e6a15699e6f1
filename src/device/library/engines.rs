//! NCCL and MPI: their declarations, and the choice of the MPI that belongs to the program's launcher.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Library;
use crate::device::non_empty_variable;
use crate::error::Result;

pub(crate) static NCCL: Library =
    Library::new("NCCL", "libnccl", &[2], "CUPRIC_NCCL").purpose(NCCL_PURPOSE);
const NCCL_PURPOSE: &str = "moves data between the GPUs of several processes (pip's `nvidia-nccl-cu13` or `nvidia-nccl-cu12`)";

static OPEN_MPI: Library = mpi_library("Open MPI", "libmpi", &[40]);
static MPICH: Library = mpi_library("MPICH", "libmpi", &[12]);
/// Debian's name for it.
static RENAMED_MPICH: Library = mpi_library("MPICH", "libmpich", &[12]);
static STANDARD_MPI: Library = mpi_library("MPI with the standard ABI", "libmpi_abi", &[1, 0]);

/// The variables in which launchers give the number of ranks: Open MPI's, MPICH's and Slurm's.
const OPEN_MPI_SIZE: &str = "OMPI_COMM_WORLD_SIZE";
const MPICH_SIZE: &str = "PMI_SIZE";
const SLURM_SIZE: &str = "SLURM_STEP_NUM_TASKS";

const fn mpi_library(
    name: &'static str,
    stem: &'static str,
    major_versions: &'static [u32],
) -> Library {
    let mut library = Library::new(name, stem, major_versions, "CUPRIC_MPI");
    library.search.first_roots = launchers_prefixes;
    library
}

/// Where the program that started this process is installed, and then the `mpiexec` on the path.
fn launchers_prefixes() -> Vec<PathBuf> {
    let parent = fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id())).ok();
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path =
        env::split_paths(&path).find_map(|folder| folder.join("mpiexec").canonicalize().ok());
    let prefix = |program: PathBuf| program.parent().and_then(Path::parent).map(Path::to_owned);
    parent.into_iter().chain(on_path).filter_map(prefix).collect()
}

/// What shows that a launcher started this process.
pub(crate) struct Launch {
    pub variable: &'static str,
    /// The number of ranks, if the launcher gives it.
    pub size: Option<usize>,
}

impl Launch {
    pub fn detect() -> Option<Self> {
        let with_size = |variable| {
            let size = non_empty_variable(variable)?.to_str()?.parse().ok();
            Some(Self { variable, size })
        };
        let without_size =
            |variable| non_empty_variable(variable).map(|_| Self { variable, size: None });
        let mut launches =
            [OPEN_MPI_SIZE, MPICH_SIZE, SLURM_SIZE].into_iter().filter_map(with_size);
        launches.next().or_else(|| {
            ["PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID"].into_iter().find_map(without_size)
        })
    }
}

/// The MPI that the program has loaded, if it has.
pub(crate) fn loaded_mpi() -> Option<&'static Library> {
    let all = [&STANDARD_MPI, &OPEN_MPI, &MPICH, &RENAMED_MPICH];
    all.into_iter().find(|library| !library.search.already_loaded().is_empty())
}

/// Loads an MPI that can speak to the launcher, unless the program has one.
pub(crate) fn mpi() -> Result<&'static Library> {
    let candidates = match (loaded_mpi(), Launch::detect().map(|launch| launch.variable)) {
        (Some(loaded), _) => vec![loaded],
        (None, Some(OPEN_MPI_SIZE)) => vec![&OPEN_MPI, &STANDARD_MPI],
        (None, Some(MPICH_SIZE)) => vec![&MPICH, &RENAMED_MPICH, &STANDARD_MPI],
        (None, _) => vec![&OPEN_MPI, &MPICH, &RENAMED_MPICH, &STANDARD_MPI],
    };
    let usable = candidates.iter().find(|library| library.open().is_ok());
    usable.copied().ok_or_else(|| candidates[0].describe().expect_err("it has failed to load"))
}

/// The line for `doctor` on one of the two. A program that runs alone needs neither, so it is a problem only under a
/// launcher.
pub(in crate::device) fn describe(library: Result<&Library>, variable: &str) -> Result<String> {
    match library.and_then(Library::describe) {
        Err(_) if Launch::detect().is_none() && non_empty_variable(variable).is_none() => {
            Ok("none, which matters only to a program of several processes".into())
        }
        found => found,
    }
}

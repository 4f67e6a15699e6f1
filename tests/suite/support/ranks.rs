//! Runs a test on several ranks: threads, or the processes that a launcher has started.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt::Debug;

use cupric::distributed::Comm;
use cupric::{self as cp, Device, Number, Result, prelude::*};

/// The settings with which MPICH, Open MPI and NCCL run any number of ranks on this machine alone, for any user.
pub const ON_LOOPBACK: [(&str, &str); 14] = [
    ("UCX_TLS", "self,sm"),
    ("FI_PROVIDER", "shm"),
    ("HYDRA_IFACE", "lo"),
    // Open MPI 4 looks for ssh even if it needs none.
    ("OMPI_MCA_plm_rsh_agent", "false"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("PRTE_MCA_hwloc_default_binding_policy", "none"),
    ("NCCL_NET", "Socket"),
    ("NCCL_SOCKET_IFNAME", "lo"),
    ("NCCL_IB_DISABLE", "1"),
];

/// Words that go before a rank's program, to give it a variable. Open MPI 4 puts its own folders first in `PATH` and
/// `LD_LIBRARY_PATH`, which would hide the tests' Python and their mocks.
pub fn with_variable(name: &str, value: impl AsRef<OsStr>) -> [OsString; 2] {
    let mut setting = OsString::from(format!("{name}="));
    setting.push(value);
    ["env".into(), setting]
}

/// Whether a launcher has started this process as one rank of the tests.
pub fn is_launched() -> bool {
    env::var_os("CUPRIC_TEST_WORLD").is_some()
}

/// Runs the body on this many threads.
pub fn on_threads<R: Send>(
    ranks: usize,
    body: impl Fn(&Comm) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    Comm::threads(&vec![Device::current()?; ranks], body)
}

/// Runs the body on each of these numbers of threads, or once on the launcher's ranks.
#[track_caller]
pub fn on_ranks(sizes: &[usize], body: impl Fn(&Comm) -> Result<()> + Sync) {
    if is_launched() {
        return body(&Comm::world().unwrap()).unwrap();
    }
    for &size in sizes {
        if let Err(error) = on_threads(size, &body) {
            panic!("on {size} ranks: {error:?}");
        }
    }
}

/// Small whole numbers with no pattern, which are the same on every rank.
pub fn sample<T: Number>(shape: &[usize], seed: u64) -> Array<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    let values = Vec::from_iter((0..shape.iter().product()).map(|_| random.i32(-40..60)));
    Array::from_vec(values, shape).unwrap().cast().eval().unwrap()
}

/// Lengths that add up to `extent`, of which the first is 0 if there are over two, and the last is the longest.
pub fn uneven(extent: usize, ranks: usize) -> Vec<usize> {
    let mut lengths = Vec::from_iter(
        (0..ranks).map(|rank| if rank == 0 && ranks > 2 { 0 } else { extent / (2 * ranks) }),
    );
    lengths[ranks - 1] += extent - lengths.iter().sum::<usize>();
    lengths
}

/// The array split evenly along each axis, and unevenly along the first.
pub fn every_split<T: cp::Element>(comm: &Comm, x: &Array<T>) -> Vec<Array<T>> {
    let even = (0..x.ndim()).map(|axis| comm.split(x, axis).unwrap());
    even.chain([comm.split_with(x, 0, &uneven(x.shape()[0], comm.size())).unwrap()]).collect()
}

/// Checks that a function gives the same for each split of an array as for the whole.
#[track_caller]
pub fn assert_same<T: cp::Element, U: cp::Element + Debug>(
    comm: &Comm,
    x: &Array<T>,
    f: impl Fn(&Array<T>) -> Expr<U>,
) {
    // As text, NaN equals NaN, and -0 differs from 0.
    let shown = |array: Array<U>| format!("{:?} {:?}", array.shape(), array.to_vec().unwrap());
    let expected = shown(f(x).eval().unwrap());
    for split in every_split(comm, x) {
        let found = shown(f(&split).eval().unwrap().gather().unwrap());
        assert_eq!(found, expected, "{:?} of axis {:?}", split.local_range(), split.split_axis());
    }
}

/// The same, to within a share of the largest magnitude.
#[track_caller]
pub fn assert_near<T: cp::Element, U: Number>(
    comm: &Comm,
    x: &Array<T>,
    tolerance: f64,
    f: impl Fn(&Array<T>) -> Expr<U>,
) {
    let expected = f(x).eval().unwrap();
    for split in every_split(comm, x) {
        assert_close(&f(&split).eval().unwrap().gather().unwrap(), &expected, tolerance);
    }
}

#[track_caller]
pub fn assert_close<T: Number>(found: &Array<T>, expected: &Array<T>, tolerance: f64) {
    assert_eq!(found.shape(), expected.shape());
    let [found, expected] =
        [found, expected].map(|array| array.cast::<Complex<f64>>().to_vec().unwrap());
    let largest = expected.iter().fold(0.0, |most: f64, x| most.max(x.norm()));
    for (place, (found, expected)) in found.iter().zip(&expected).enumerate() {
        assert!(
            (found - expected).norm() <= tolerance * largest,
            "element {place} is {found}, not {expected}"
        );
    }
}

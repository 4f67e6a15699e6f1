//! Small, awkward cases that between them run every template of `kernels/`, in each of its forms.
//! `scripts/sanitize` runs them under compute-sanitizer, and `nvrtc.rs` compiles what they load.
//!
//! The arrays end in the middle of a word, so that the sanitizer sees any access past their ends.

mod coverage;
mod generated;
mod nvrtc;
mod routines;
mod users;

use cupric::__private::{LoadedSource, loaded_sources};
use cupric::{Array, IntoExpr, Number, Result};

use crate::support::numpy::{self, Plain};
use crate::support::process;

/// Declares a test for each case, and lists all the cases in `CASES`.
macro_rules! cases {
    ($($module:ident::$case:ident),* $(,)?) => {
        const CASES: &[fn() -> Result<()>] = &[$($module::$case),*];
        $(
            #[test]
            fn $case() -> Result<()> {
                $module::$case()
            }
        )*
    };
}

cases![
    generated::vectors,
    generated::warp_striped,
    generated::shifted_vectors,
    generated::tiles_and_borders,
    generated::windows,
    generated::mathematics,
    generated::whole_rows,
    generated::shifted_rows,
    generated::interleaved_rows,
    generated::split_rows,
    generated::fitted_rows,
    generated::rows_with_tails,
    generated::pairs,
    generated::float_pairs,
    routines::gathers,
    routines::joins,
    routines::convolutions,
    routines::scatters,
    routines::searches,
    routines::counts,
    routines::sorts,
    routines::selections,
    routines::partitions,
    routines::packed_bits,
    routines::segments,
    routines::special_functions,
    routines::transforms,
    routines::images,
    routines::signals,
    routines::sparse_matrices,
    routines::small_matrices,
    routines::random_numbers,
    routines::distributions,
    routines::graphs,
    users::threads_in_rust,
    users::reports,
    users::ufuncs_and_records,
    users::generalised_ufuncs,
    users::strings_of_cuda_c,
];

/// Whole numbers from 0 to 100, and the Python that makes them.
struct Sample<T: Plain> {
    x: Array<T>,
    code: String,
}

fn sample<T: Plain>(shape: &[usize]) -> Sample<T> {
    let (len, dtype) = (shape.iter().product::<usize>(), T::DTYPE);
    let code = format!("(np.arange({len}) ** 2 // 3 % 101).reshape({shape:?}).astype('{dtype}')");
    Sample { x: numpy::array(&code), code }
}

impl<T: Plain> Sample<T> {
    /// Compares `ours` with a Python expression in which `x` is this sample.
    #[track_caller]
    fn check<U: Number>(&self, ours: impl IntoExpr<Element = U>, expected: &str) {
        self.check_within(0, ours, expected);
    }

    #[track_caller]
    fn check_within<U: Number>(&self, ulps: u32, ours: impl IntoExpr<Element = U>, expected: &str) {
        let check = format!("differences(ours, (lambda x: {expected})({}), {ulps})", self.code);
        numpy::assert_passes(ours, &check);
    }
}

/// Runs all the cases in one rerun, planned as for a GPU, and passes the sources that they loaded
/// to `inspect`.
fn with_all_sources(inspect: impl FnOnce(&[LoadedSource])) {
    if process::role().is_none() {
        // Some cases force the forms for slow `f64`, so the others must get those for fast.
        let mut command = process::rerun("all");
        command.env("CUPRIC_CPU_SHUFFLE", "1").env_remove("CUPRIC_TEST_PROFILE");
        return eprint!("{}", process::run(&mut command));
    }
    CASES.iter().for_each(|case| case().unwrap());
    inspect(&loaded_sources());
}

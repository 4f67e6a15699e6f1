//! The CPU device's own kernels for sorting, selecting and counting. `scripts/test` also runs all the
//! other tests of these routines with them.

use cupric as cp;

use crate::support::numpy::{self, assert_equal, assert_same};
use crate::support::process;
use crate::support::samples::drawn;

/// Runs the body in a rerun, on the CPU device without a GPU's schedules.
fn on_plain_cpu(body: impl FnOnce() -> cp::Result<()>) {
    if !process::is_rerun_of(body) {
        let mut rerun = process::rerun("serial");
        process::run(rerun.env("CUPRIC_DEVICE", "cpu").env_remove("CUPRIC_CPU_SHUFFLE"));
    }
}

#[test]
fn rows_of_any_length_and_spread_sort_and_select() {
    on_plain_cpu(|| {
        for shape in [[70, 1], [40, 8], [40, 17], [999, 33], [5, 4000], [1, 30_000]] {
            let random = "np.random.default_rng(8)";
            for code in [
                drawn::<f64>(&shape),
                format!("{random}.normal(size={shape:?})"),
                // These keys are close together at every scale, so buckets are split many times.
                format!("(1 + 2.0 ** {random}.integers(-52, 0, {shape:?}))"),
            ] {
                let a = numpy::array::<f64>(&code);
                assert_equal(a.sort(1), &format!("np.sort({code}, stable=True)"));
                assert_equal(a.argsort(1), &format!("np.argsort({code}, stable=True)"));
                assert_same(a.median(1), &format!("np.median({code}, 1)"));
                let qs = [0.0, 0.37, 1.0];
                assert_same(a.quantiles(&qs, 1), &format!("np.quantile({code}, {qs:?}, 1)"));
            }
        }
        Ok(())
    });
}

/// `ptx_for` works for any planned kernel, so these must be CUDA C too.
#[test]
fn the_serial_kernels_are_planned_and_compile_for_a_gpu() {
    on_plain_cpu(|| {
        let a = cp::zeros::<f32>([100]).eval()?;
        let counts = a.histogram_range(5, 0.0..=1.0).0;
        let explanation = cp::explain((a.sort(0), a.argsort(0), a.median(0), counts))?;
        let serial = explanation.kernels().iter().filter(|each| each.name().contains("_serially"));
        assert_eq!(serial.clone().count(), 4, "{explanation}");
        for kernel in serial {
            assert!(kernel.ptx_for(75)?.contains(".entry"));
        }
        Ok(())
    });
}

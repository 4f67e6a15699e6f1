//! The CPU device's own kernels for sorting, selecting and counting. `scripts/test` also runs all the
//! other tests of these routines with them.

use cupric as cp;
use cupric::random::Generator;

use crate::support::numpy::{self, assert_equal, assert_same};
use crate::support::process::on_plain_cpu;
use crate::support::samples::drawn;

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
        let found = a.cast::<i32>().isin(a.cast::<i32>());
        let few = Generator::new(1).choice_distinct(&a, 2);
        let explanation = cp::explain((a.sort(0), a.argsort(0), a.median(0), counts, found, few))?;
        let serial = explanation.kernels().iter().filter(|each| each.name().contains("_serially"));
        assert_eq!(serial.clone().count(), 6, "{explanation}");
        for kernel in serial {
            assert!(kernel.ptx_for(75)?.contains(".entry"));
        }
        Ok(())
    });
}

#[test]
fn a_few_distinct_draws_start_a_longer_sample() {
    on_plain_cpu(|| {
        let items = cp::arange(0i64, 20_000, 1).eval()?;
        // Half of the weights are 0, so their keys tie.
        let weights = (&items % 2 * &items).eval()?;
        let draw = |count| -> cp::Result<_> {
            let mut random = Generator::new(3);
            let plain = random.choice_distinct(&items, count).to_vec()?;
            Ok([plain, random.choice_distinct_weighted(&items, &weights, count).to_vec()?])
        };
        let long = draw(9000)?;
        for count in [1, 40, 1250] {
            assert!(draw(count)?.iter().zip(&long).all(|(few, long)| *few == long[..count]));
        }
        Ok(())
    });
}

#[test]
fn a_hash_table_finds_the_members_of_any_set() {
    on_plain_cpu(|| {
        let values = "np.random.default_rng(1).integers(-300, 300, 5000)";
        for members in ["np.arange(-100, 100, 3)", "np.arange(99) << 56", "np.full(70, 7)"] {
            let (x, among) = (numpy::array::<i64>(values), numpy::array::<i64>(members));
            assert_equal(x.isin(&among), &format!("np.isin({values}, {members})"));
            assert_equal(among.isin(&among), &format!("np.isin({members}, {members})"));
            let expected = format!("np.isin({values}, ({members}).astype('u1'))");
            assert_equal(x.isin(among.cast::<u8>()), &expected);
        }
        Ok(())
    });
}

#[test]
fn values_fall_between_edges_of_any_spacing() {
    on_plain_cpu(|| {
        for edges in [
            "np.sort(np.random.default_rng(2).normal(size=5000))",
            "np.geomspace(1e-30, 3, 200)",
            "np.array([-np.inf, -1, 0, 0, 1])",
            "np.array([-1e308, -1, 0.5, 1e308, np.inf])",
            "np.zeros(3)",
        ] {
            let values = format!("np.append(np.random.default_rng(3).normal(size=9000), {edges})");
            let x = numpy::array::<f64>(&values);
            let counts = x.histogram_between(numpy::array::<f64>(edges));
            assert_equal(counts, &format!("np.histogram({values}, {edges})[0]"));
        }
        Ok(())
    });
}

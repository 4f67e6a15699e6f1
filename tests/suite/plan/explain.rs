//! `explain` lists what evaluating then does.

use cupric::{self as cp, Element, Result, prelude::*};

use crate::support::{process, work_of};

/// Checks the launches and the memory against the counters, and gives the explanation.
#[track_caller]
fn check<T: Element>(build: impl Fn() -> Expr<T>) -> Result<cp::Explanation> {
    // A library's handle has memory of its own, which is allocated once.
    let result = build().eval()?;
    let expression = build();
    let explanation = expression.explain()?;
    let work = work_of(|| expression.eval());
    assert_eq!(explanation.launches() as u64, work.launches, "{explanation}");
    let planned = explanation.temporary_bytes()
        + explanation.partial_result_bytes()
        + result.len() * size_of::<T>();
    match result.device().is_gpu() && !explanation.library_calls().is_empty() {
        true => assert!(planned as u64 <= work.bytes_allocated, "{explanation}"),
        false => assert_eq!(planned as u64, work.bytes_allocated, "{explanation}"),
    }
    Ok(explanation)
}

fn matrix(rows: usize, columns: usize) -> Result<Array<f64>> {
    cp::arange(0.0, (rows * columns) as f64, 1.0).sin().reshape([rows, columns]).eval()
}

#[test]
fn launches_and_temporaries_are_those_that_run() {
    process::alone(|| {
        let (x, long) = (matrix(40, 30)?, matrix(1, 300_000)?);
        check(|| (&x * 2.0).exp().sum(0))?;
        check(|| long.sum(..))?;
        check(|| long.cumsum(1))?;
        check(|| &long - long.mean(..))?;
        check(|| x.sort(0) + 1.0)?;
        check(|| x.cast::<Complex<f32>>().argsort(1))?;
        check(|| x.histogram_between(cp::linspace(-1.0, 1.0, 9)))?;
        check(|| cp::concatenate(Vec::from_iter((0..12).map(|k| &x * f64::from(k))), 1))?;

        let sort = check(|| long.cast::<i16>().argsort(1))?;
        let passes =
            sort.kernels().iter().filter(|kernel| kernel.name().starts_with("sort_scatter"));
        assert_eq!(passes.count(), 2, "one for each byte of a key: {sort}");

        // The buffer of the sum becomes that of the result.
        assert_eq!(check(|| (&x + 1.0).view::<u8>())?.launches(), 1);
        Ok(())
    });
}

#[test]
fn a_product_shows_its_call_and_its_copies() {
    process::alone(|| {
        let x = matrix(40, 30)?;
        let plain = check(|| x.matmul(x.t()))?;
        assert_eq!((plain.launches(), plain.temporary_bytes()), (0, 0));
        assert!(plain.to_string().starts_with("1 library call, 0 bytes"), "{plain}");
        assert!(plain.library_calls()[0].contains("float64, (40, 30) @ (30, 40)"), "{plain}");

        let with_gaps = check(|| x.slice(s![.., ..;2]).matmul(x.slice(s![..15, ..])))?;
        assert_eq!((with_gaps.launches(), with_gaps.temporary_bytes()), (1, 40 * 15 * 8));
        assert!(with_gaps.to_string().contains("for matmul"), "{with_gaps}");

        // The exponential is stored once, and BLAS transposes and conjugates it.
        let z = x.cast::<Complex<f64>>().exp();
        assert_eq!(check(|| cp::t(&z).conj().matmul(&z))?.launches(), 1);
        Ok(())
    });
}

#[test]
#[cfg(feature = "fft")]
fn a_transform_shows_its_calls() {
    process::alone(|| {
        let x = matrix(40, 30)?;
        let filtered = check(|| cp::fft::irfft(cp::fft::rfft(&x, -1) * 0.5, -1))?;
        let [forward, back] = filtered.library_calls() else { panic!("{filtered}") };
        assert!(forward.ends_with("from real") && back.ends_with("to real"), "{filtered}");
        // The product, its symmetry and the scaling. Nothing is copied to be overwritten.
        assert_eq!(filtered.launches(), 3, "{filtered}");
        Ok(())
    });
}

#[test]
#[cfg(feature = "linalg")]
fn a_lazy_factorisation_shows_its_calls_and_its_wait() -> Result<()> {
    use cp::linalg::{self, MatrixOrder};
    let a = (matrix(40, 40)? + cp::eye::<f64>(40) * 9.0).eval()?;
    let inverse = linalg::matrix_power(&a, -1).explain()?;
    assert_eq!(inverse.library_calls().len(), 2, "{inverse}");
    let norm = linalg::matrix_norm(&a, MatrixOrder::Nuclear).explain()?;
    assert_eq!(norm.library_calls().len(), 1, "{norm}");
    let small = linalg::matrix_power(a.slice(s![..3, ..3]), -1).explain()?;
    for explanation in [inverse, norm, small, a.histogram(4).0.explain()?] {
        assert!(explanation.to_string().contains("the host waits"), "{explanation}");
    }
    Ok(())
}

#[test]
fn the_device_is_that_of_the_arrays() -> Result<()> {
    let cpu = cp::Device::cpu()?;
    let explanation = (matrix(40, 30)?.to_device(cpu)? * 2.0).explain()?;
    assert!(explanation.to_string().contains(&format!("on {cpu}")), "{explanation}");
    Ok(())
}

#[test]
fn equal_subexpressions_are_computed_once() -> Result<()> {
    let x = matrix(40, 30)?;
    let gram = || x.t().matmul(&x);
    assert_eq!((gram() + gram()).explain()?.library_calls().len(), 1);
    let sorts = cp::explain((x.sort(1), x.sort(1) * 2.0, x.sort(0)))?;
    let sorts = sorts.kernels().iter().filter(|kernel| kernel.name().starts_with("sort_"));
    assert_eq!(sorts.count(), 2);
    let twice = ((&x * 3.0).sin() + (&x * 3.0).sin()).explain()?;
    assert!(twice.to_string().contains(": 3 operations"), "{twice}");
    Ok(())
}

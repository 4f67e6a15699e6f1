//! `ReductionKernel`, and `reduce` and `accumulate` of ufuncs written in Rust.

use cupric::{self as cp, ErrorKind, ReductionKernel, prelude::*};

use crate::reductions::whole;
use crate::support::assert_fails;
use crate::support::numpy::{self, assert_equal};

fn kernel(
    [inputs, outputs, map, reduce, post, identity]: [&str; 6],
) -> cp::Result<ReductionKernel> {
    // SAFETY: the strings of these tests touch only their parameters.
    unsafe { ReductionKernel::new(inputs, outputs, map, reduce, post, identity, "ours") }
}

#[test]
fn a_reduction_kernel_broadcasts_and_fuses() -> cp::Result<()> {
    let dot = kernel(["T x, T w", "T y", "x * w", "a + b", "y = a", "0"])?;
    for shape in [[5, 7], [3, 50_000]] {
        let code = whole(&shape, "float64");
        let x = numpy::array::<f64>(&code);
        let ours = dot.call::<f64>((&x + 1, x.slice(s![0])), Keep(1)) * 2;
        assert_eq!(ours.explain()?.kernels().len(), 1);
        assert_equal(ours, &format!("(({code} + 1) * {code}[0]).sum(1, keepdims=True) * 2"));
        assert_equal(dot.call::<f64>((&x, 3.0), 0), &format!("{code}.sum(0) * 3"));
    }
    assert_equal(dot.call::<f32>((cp::ones::<f32>([2, 0]), 1.0f32), 1), "np.zeros(2, 'f4')");
    Ok(())
}

#[test]
fn its_strings_see_sizes_indices_and_a_preamble() -> cp::Result<()> {
    let post = "total = a; mean = a / double(_in_ind.size() / _out_ind.size())";
    let moment = kernel(["T x", "int8 total, float64 mean", "TWICE(x) * _J", "a + b", post, ""])?;
    // SAFETY: it is only a macro.
    let moment =
        unsafe { moment.with_preamble("#define TWICE(x) (2 * x)") }.with_reduce_type("int64")?;
    let code = whole(&[6, 100], "int16");
    let (total, mean) = moment.call::<(i8, f64)>(numpy::array::<i16>(&code), -1);
    assert_equal(total, &format!("(2 * {code} * np.arange(100)).sum(1).astype('i1')"));
    assert_equal(mean, &format!("(2 * {code} * np.arange(100)).mean(1)"));
    let (none, _) = moment.call::<(i8, f64)>(cp::ones::<i16>([0]), 0);
    assert_fails(none.eval(), ErrorKind::Shape, &["no identity", "(0,)"]);
    Ok(())
}

#[test]
fn mistakes_in_a_reduction_kernel_are_named() -> cp::Result<()> {
    let x = cp::ones::<f32>([40]);
    let broken = kernel(["T x", "T y", "x", "a + c", "y = a", "0"])?;
    assert_fails(broken.call::<f32>(&x, 0).eval(), ErrorKind::Compile, &["ours_reduce", "a + c"]);
    let log = broken.call::<f32>(&x, 0).explain()?.kernels()[0].ptx().unwrap_err().to_string();
    assert!(!log.contains("warning"), "{log}");
    assert_fails(broken.call::<f32>((&x, &x), 0).eval(), ErrorKind::Launch, &["1 input", "has 2"]);
    assert_fails(broken.with_reduce_type("Q"), ErrorKind::Type, &["`Q`"]);
    assert_fails(kernel(["T x", "T a", "x", "a + b", "", "0"]), ErrorKind::Value, &["`a`"]);
    Ok(())
}

#[cp::vectorize]
fn horner(so_far: i64, digit: i64) -> i64 {
    so_far.wrapping_mul(3).wrapping_sub(digit)
}

#[cp::vectorize(reorderable, types(i32, f64))]
fn larger<T: PartialOrd + Copy>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

#[test]
fn a_ufunc_reduces_from_left_to_right() -> cp::Result<()> {
    let x = numpy::array::<i32>(&whole(&[3, 5000], "int32")).slice(s![.., ..;-1]);
    let mut expected = x.to_ndarray()?.mapv(i64::from);
    for axis in [1, 0] {
        let mut running = expected.clone();
        running.accumulate_axis_inplace(ndarray::Axis(axis), |&a, b| *b = horner(a, *b));
        assert_eq!(horner::accumulate(&x, axis).to_ndarray()?, running);
        let last = running.index_axis(ndarray::Axis(axis), running.shape()[axis] - 1);
        assert_eq!(horner::reduce(&x, axis).to_ndarray()?, last);
    }
    expected.fill(1);
    assert_eq!(horner::reduce(&expected, 0).slice(s![0]).item()?, 5);
    assert_fails(
        horner::reduce(&x, ..).eval(),
        ErrorKind::Value,
        &["horner::reduce", "reorderable"],
    );
    assert_fails(horner::reduce(x.slice(s![..0]), 0).eval(), ErrorKind::Shape, &["no elements"]);
    Ok(())
}

#[test]
fn a_reorderable_ufunc_reduces_in_parallel() -> cp::Result<()> {
    let code = "(np.random.default_rng(1).normal(size=(2, 60_000)) * 999).astype('i2')";
    let x = numpy::array::<i16>(code);
    assert!(larger::reduce(&x, ..).explain()?.to_string().contains("in parts"));
    assert_equal(larger::reduce(&x, ..), &format!("{code}.astype('i4').max()"));
    assert_equal(
        larger::accumulate(&x, 1),
        &format!("np.maximum.accumulate({code}.astype('i4'), 1)"),
    );
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, cp::Record)]
#[repr(C)]
struct Span {
    low: f32,
    high: f32,
    count: u16,
}

#[cp::vectorize]
fn point(x: f32) -> Span {
    Span { low: x, high: x, count: 1 }
}

#[cp::vectorize(reorderable)]
fn hull(a: Span, b: Span) -> Span {
    Span { low: a.low.min(b.low), high: a.high.max(b.high), count: a.count + b.count }
}

#[test]
fn records_reduce_too() -> cp::Result<()> {
    let spans = point::map(cp::linspace(-1.0f32, 3.0, 60_000));
    assert_eq!(hull::reduce(&spans, ..).item()?, Span { low: -1.0, high: 3.0, count: 60_000 });
    assert_equal(
        hull::accumulate(spans, 0).field::<u16>("count"),
        "np.arange(1, 60_001, dtype='u2')",
    );
    Ok(())
}

//! `ReductionKernel`: its results, what its strings can see, and its errors.

use cupric::{self as cp, ErrorKind, ReductionKernel, prelude::*};

use crate::support::assert_fails;
use crate::support::kernels::compile_for_gpu;
use crate::support::numpy::{self, assert_equal};
use crate::support::samples::whole_numbers;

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
        let code = whole_numbers(&shape, "float64");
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
    let code = whole_numbers(&[6, 100], "int16");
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

#[test]
fn its_strings_see_cupys_indices_and_the_scalars() -> cp::Result<()> {
    let first = kernel(["T x, int64 n", "int64 y", "x == 0 ? n : _j", "min(a, b)", "y = a", "n"])?;
    let x = cp::asarray(&[0, 0, 5, 0, 7])?;
    assert_eq!(first.call::<i64>((&x, 5), 0).item()?, 2);
    assert_eq!(first.call::<i64>((x.slice(s![..0]), 9), 0).item()?, 9);

    // CuPy numbers the elements with the reduced axes first.
    let map = "_j + 100 * (_in_ind.get()[0] == _J && _in_ind.get()[2] == _out_ind.get()[1])";
    let post = "y = a * gain + table[_i]";
    let last = kernel(["T x, T gain, raw T table", "T y", map, "max(a, b)", post, "0"])?;
    let arguments = (cp::zeros::<i64>([2, 4, 3]), 10, cp::arange(0i64, 6, 1));
    assert_equal(last.call::<i64>(arguments, 1), "(1180 + 11 * np.arange(6)).reshape(2, 3)");
    Ok(())
}

#[test]
fn the_reduce_type_may_have_its_name_in_c() -> cp::Result<()> {
    let size = kernel(["T x", "int32 y", "x", "a + b", "y = 10 * sizeof(_type_reduce) + a", "0"])?;
    let x = cp::full([2], 1.5f32);
    for (name, expected) in [("float", 43), ("int", 42), ("long  long", 82), ("uint8_t", 12)] {
        assert_eq!(size.clone().with_reduce_type(name)?.call::<i32>(&x, 0).item()?, expected);
    }
    assert_fails(size.with_reduce_type("Span<T>"), ErrorKind::Type, &["`Span<T>`", "preamble"]);
    Ok(())
}

#[test]
fn the_reduce_type_may_be_a_struct() -> cp::Result<()> {
    let preamble = "template <class V> struct Span {
            V low, high;
            __device__ Span(V low, V high) : low(low), high(high) {}
        };
        struct Wide { double all[5]; };";
    let [map, start] = ["Span<T>(x, x)", "Span<T>(MOST, -MOST)"];
    let reduce = "Span<T>(min(a.low, b.low), max(a.high, b.high))";
    let range = kernel(["T x", "T y", map, reduce, "y = a.high - a.low", start])?;
    let wide = kernel(["T x", "T y", "Wide{}", "a", "y = a.all[0]", ""])?;
    // SAFETY: the preamble only declares types, and the option a number.
    let (range, wide) = unsafe {
        (range.with_preamble(preamble).with_options(&["-DMOST=1e30"]), wide.with_preamble(preamble))
    };
    let range = range.with_reduce_type("Span<T>")?;
    for (shape, axis) in [([5, 7], 1), ([3, 50_000], 1), ([900, 40], 0)] {
        let code = whole_numbers(&shape, "float64");
        let ours = range.call::<f64>(numpy::array::<f64>(&code), axis);
        compile_for_gpu(&ours);
        assert_equal(ours, &format!("np.ptp({code}, {axis})"));
    }
    let too_wide = wide.with_reduce_type("Wide")?.call::<f64>(cp::ones::<f64>([3]), 0);
    assert_fails(too_wide.eval(), ErrorKind::Compile, &["32 bytes"]);

    let sums = "make_float2(a.x + b.x, a.y + b.y)";
    let mean = kernel(["T x", "T y", "make_float2(x, 1)", sums, "y = a.x / a.y", ""])?;
    let mean = mean.with_reduce_type("float2")?.call::<f32>(cp::arange(0.0f32, 100.0, 1.0), 0);
    assert_eq!(mean.item()?, 49.5);
    Ok(())
}

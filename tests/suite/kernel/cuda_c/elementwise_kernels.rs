//! `ElementwiseKernel`: its results, how it fuses, and its errors.

use cupric::{self as cp, ElementwiseKernel, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, edges};

fn try_kernel(inputs: &str, outputs: &str, body: &str) -> cp::Result<ElementwiseKernel> {
    // SAFETY: every body in this file stays within its parameters.
    unsafe { ElementwiseKernel::new(inputs, outputs, body, "mine") }
}

fn kernel(inputs: &str, outputs: &str, body: &str) -> ElementwiseKernel {
    try_kernel(inputs, outputs, body).unwrap()
}

fn with_preamble(preamble: &str, body: &str) -> ElementwiseKernel {
    // SAFETY: as above.
    unsafe { kernel("T x", "T y", body).with_preamble(preamble) }
}

/// Checks that an expression is one kernel, whose PTX has the user's name, and returns its values.
#[track_caller]
fn fused<T: cp::Element>(expression: Expr<T>) -> Vec<T> {
    let explanation = expression.explain().unwrap();
    let [only] = explanation.kernels() else { panic!("{explanation}") };
    assert!(only.ptx().unwrap().contains("mine"));
    expression.to_vec().unwrap()
}

#[test]
fn a_placeholder_takes_every_type() {
    let choose = kernel("bool m, T a, T b", "T c", "c = m ? a : b");
    macro_rules! check {
        ($type:ty) => {
            let (x, a) = (edges::<$type>(), numpy::array::<$type>(&edges::<$type>()));
            let ours = choose.call::<$type>((a.isfinite(), &a, a.slice(s![1])));
            numpy::assert_equal(&ours, &format!("np.where(np.isfinite({x}), {x}, {x}[1])"));
            fused(ours);
        };
    }
    for_types!(Number, check);
}

#[test]
fn calls_broadcast_and_fuse() -> cp::Result<()> {
    let squared_gap = kernel("float32 x, float32 y", "float32 z", "z = (x - y) * (x - y)");
    let (row, column) = (cp::asarray(&[1u8, 2, 3])?, Array::from_slice(&[0.0f32, 10.0], [2, 1])?);
    let gaps = squared_gap.call::<f32>((&row * 2, &column));
    assert_eq!(fused(gaps.clone().t() + 1), [5.0, 65.0, 17.0, 37.0, 37.0, 17.0]);
    assert_eq!(fused(squared_gap.call::<f32>((gaps, 4)).slice(s![0])), [0.0, 144.0, 1024.0]);
    Ok(())
}

#[test]
fn several_outputs_come_from_one_call() -> cp::Result<()> {
    let split = kernel("X x", "int32 whole, X rest", "whole = floor(x); rest = x - whole;");
    let (whole, rest) = split.call::<(i32, f64)>(cp::asarray(&[2.25, -0.5])?);
    let source = cp::explain((&whole, &rest))?.kernels()[0].source();
    let calls = |source: &str| source.matches("::cupric_call(").count();
    assert_eq!(calls(&source), calls(&rest.explain()?.kernels()[0].source()), "{source}");
    let (whole, rest) = cp::eval((whole, rest))?;
    assert_eq!((whole.to_vec()?, rest.to_vec()?), (vec![2, -1], vec![0.25, 0.5]));
    Ok(())
}

#[test]
fn halves_and_complex_numbers_do_arithmetic() -> cp::Result<()> {
    let polynomial = kernel("T x", "T y", "y = x * x + 2 * x; y -= 1");
    let half = cp::asarray(&[f16::from_f32(1.5)])?;
    assert_eq!(fused(polynomial.call::<f16>(half)), [f16::from_f32(4.25)]);
    let z = cp::asarray(&[Complex::new(1.0f32, 2.0)])?;
    assert_eq!(fused(polynomial.call::<Complex<f32>>(&z)), [Complex::new(-2.0, 8.0)]);
    let power = kernel("complex64 z", "float32 p", "p = (z * conj(z)).real() + imag(z)");
    assert_eq!(fused(power.call::<f32>(z)), [7.0]);
    Ok(())
}

#[test]
fn raw_inputs_and_the_index_see_row_major_order() -> cp::Result<()> {
    let a = cp::arange(0, 6, 1).reshape([2, 3]).eval()?;
    let mirror = kernel("T x, raw T all", "T z", "z = 10 * x + all[_ind.size() - i - 1]");
    assert_eq!(fused(mirror.call::<i32>((&a, &a)).t()), [5, 32, 14, 41, 23, 50]);
    assert_eq!(mirror.call::<i32>((&a, a.t() + 1)).to_vec()?, [6, 13, 25, 32, 44, 51]);
    let cycle = kernel("raw T table", "T z", "z = table[i % table.size()]");
    assert_eq!(fused(cycle.call_over::<i32>([5], a.slice(s![1]))), [3, 4, 5, 3, 4]);

    let mut b = cp::arange(0, 100_000, 1).eval()?;
    b.assign(s![], mirror.call::<i32>((cp::zeros_like(&b), &b)))?;
    assert!(b.to_vec()?.into_iter().eq((0..100_000).rev()));
    Ok(())
}

#[test]
fn preambles_do_not_meet() -> cp::Result<()> {
    let scaled = |gain: i32| {
        let helper = "__device__ T helper(T x) { return x * uint8_t(GAIN); }";
        with_preamble(
            &format!("#include <stdint.h>\n#define GAIN {gain}\n{helper}"),
            "y = helper(x)",
        )
    };
    let x = cp::asarray(&[1.0f64, 2.0])?;
    assert_eq!(fused(scaled(3).call::<f64>(scaled(5).call::<f64>(&x) + 1)), [18.0, 33.0]);
    Ok(())
}

#[test]
fn users_names_do_not_meet_ours() -> cp::Result<()> {
    let awkward = kernel(
        "T v, T lane, T in0, T kernel",
        "T outputs",
        "outputs = v + lane + in0 + kernel // end",
    );
    assert_eq!(fused(awkward.call::<i32>((cp::asarray(&[1])?, 2, 3, 4))), [10]);
    let early = kernel("T x", "T y", "y = 1; if (x < 0) continue; if (x > 5) return; y = 2");
    assert_eq!(fused(early.call::<i32>(cp::asarray(&[-1, 3, 9])?)), [1, 2, 1]);
    Ok(())
}

#[test]
fn a_compile_error_points_at_the_users_line() -> cp::Result<()> {
    let broken = with_preamble("// nothing", "T a = x;\n\ny = a + missing;");
    let call = broken.call::<f32>(cp::asarray(&[1.0f32])?);
    assert_fails(call.eval(), ErrorKind::Compile, &["mine.body", "y = a + missing;"]);
    assert_fails(call.explain()?.kernels()[0].ptx(), ErrorKind::Compile, &["mine.body(3)"]);
    Ok(())
}

#[test]
fn bad_declarations_and_calls_are_errors() -> cp::Result<()> {
    assert_fails(try_kernel("int33 x", "T y", ""), ErrorKind::Type, &["int33"]);
    assert_fails(try_kernel("float x", "T y", ""), ErrorKind::Type, &["float32", "float64"]);
    assert_fails(try_kernel("T x y", "T z", ""), ErrorKind::Value, &["T x y"]);
    assert_fails(try_kernel("T x)", "T z", ""), ErrorKind::Value, &["x)"]);
    assert_fails(try_kernel("T x", "T x", ""), ErrorKind::Value, &["two", "`x`"]);
    assert_fails(try_kernel("T x", "", ""), ErrorKind::Value, &["no outputs"]);

    let (add, wide) = (kernel("float32 a, T b", "float32 c", "c = a + b"), cp::ones::<f64>([2]));
    assert_fails(add.call::<f32>(1.0).eval(), ErrorKind::Launch, &["2 input(s) (a, b)"]);
    assert_fails(add.call::<f32>((&wide, 1)).eval(), ErrorKind::Type, &["`a`", "float64"]);
    assert_fails(add.call::<i32>((1.0, 1)).eval(), ErrorKind::Type, &["`c`", "int32"]);
    assert_fails(add.call::<f32>((cp::ones::<u8>([3]), wide)).eval(), ErrorKind::Shape, &["mine"]);
    Ok(())
}

#[test]
fn an_output_can_start_from_an_array() -> cp::Result<()> {
    let step = kernel("T gradient, T rate", "T weight", "weight -= rate * gradient");
    let (gradient, mut weights) = (cp::asarray(&[2.0f32, 4.0])?, cp::ones::<f32>([2]).eval()?);
    weights.assign(s![], step.call::<f32>((&gradient, 0.5, &weights)))?;
    assert_eq!(fused(step.call::<f32>((&gradient, 1, weights))), [-2.0, -5.0]);
    Ok(())
}

#[test]
fn a_scalar_alone_in_its_placeholder_keeps_its_type() -> cp::Result<()> {
    let (size, x) = (kernel("T x, U k", "T y", "y = sizeof(U)"), cp::asarray(&[0])?);
    assert_eq!(
        (size.call::<i32>((&x, 0.5f32)).item()?, size.call::<i32>((&x, 1u8)).item()?),
        (4, 1)
    );
    Ok(())
}

#[test]
fn a_preamble_adds_to_the_built_in_names() -> cp::Result<()> {
    let overload = "__device__ float abs(float2 v) { return abs(v.x) + abs(v.y); }";
    let size = with_preamble(overload, "y = abs(make_float2(x, 1)) + abs(x)");
    assert_eq!(fused(size.call::<f32>(cp::asarray(&[-2.5f32])?)), [6.0]);
    let square = with_preamble("#include <cuda_fp16.h>", "half h = x; y = __hmul(h, x)");
    assert_eq!(fused(square.call::<f16>(cp::full([1], f16::from_f32(3.0)))), [f16::from_f32(9.0)]);
    Ok(())
}

#[test]
fn the_indexer_and_raw_arrays_see_every_axis() -> cp::Result<()> {
    let body = "const ptrdiff_t* at = _ind.get(); y = 100 * at[0] + 10 * at[1] + at[_ind.ndim - 1]";
    let places = kernel("T x", "T y", body).call::<i32>(cp::zeros::<i32>([2, 1, 3]));
    assert_eq!(fused(places.clone()), [0, 1, 2, 100, 101, 102]);
    assert_eq!(fused(places.slice(s![1, 0, ..;-2])), [102, 100]);

    let a = cp::arange(0i16, 6, 1).reshape([2, 3]).eval()?;
    let body = "y = a[{_ind.get()[1], _ind.get()[0]}] + 10 * a.shape()[1] + 100 * a.strides()[0]";
    let turn = kernel("raw T a", "T y", body);
    assert_eq!(fused(turn.call_over::<i16>([3, 2], &a)), [630, 633, 631, 634, 632, 635]);
    assert_eq!(turn.call_over::<i16>([2, 3], a.t()).to_vec()?, [420, 421, 422, 423, 424, 425]);

    let body =
        "ptrdiff_t last = _raw_y.size() - 1; y = _raw_x[min(i + 1, last)] + 10 * _raw_y.shape()[0]";
    assert_eq!(fused(kernel("T x", "T y", body).call::<i16>(&a)), [21, 22, 23, 24, 25, 25]);
    Ok(())
}

#[test]
fn a_scalar_for_a_raw_input_is_an_array_only_if_the_body_indexes_it() -> cp::Result<()> {
    let x = cp::asarray(&[1, 2])?;
    let as_scalar = kernel("T x, raw int32 n", "T y", "y = x * n");
    let as_array = kernel("T x, raw int32 n", "T y", "y = x * n[0] * n.size()");
    for kernel in [as_scalar, as_array] {
        let mut y = cp::zeros::<i32>([2]).eval()?;
        kernel.call_into((&x, 3), &mut y)?;
        assert_eq!((kernel.call::<i32>((&x, 3)).to_vec()?, y.to_vec()?), (vec![3, 6], vec![3, 6]));
    }
    Ok(())
}

#[test]
fn the_strings_around_the_loop_fuse_too() -> cp::Result<()> {
    let window = kernel("T top", "T y", "if (i == 0) continue; y = i * step");
    // SAFETY: the strings touch only their parameters.
    let (window, broken) = unsafe {
        let window = window.with_loop_prep("const T step { top / (_ind.size() - 1) };");
        (window.clone(), window.with_after_loop("\nnope"))
    };
    assert_eq!(fused(window.call_over::<f64>([5], 2.0) + 1), [1.0, 1.5, 2.0, 2.5, 3.0]);
    assert_fails(broken.call::<f64>(1.0).eval(), ErrorKind::Compile, &["mine.after_loop", "nope"]);
    Ok(())
}

#[test]
fn thrusts_complex_numbers_need_no_include() -> cp::Result<()> {
    let turn =
        kernel("float64 x", "complex128 z", "z = thrust::conj(thrust::complex<double>(1, x))");
    assert_eq!(fused(turn.call::<Complex<f64>>(cp::asarray(&[2.0])?)), [Complex::new(1.0, -2.0)]);
    let body = "typename cupy::type_traits::conditional<cupy::type_traits::is_same<T, int>::value, \
                char, T>::type one = 1; y = min(x, one) + 10.0f * max(x, one)";
    let z = cp::asarray(&[Complex::new(1.0f32, -1.0), Complex::new(2.0, 0.0)])?;
    let ordered = kernel("T x", "T y", body).call::<Complex<f32>>(z);
    assert_eq!(fused(ordered), [Complex::new(11.0, -1.0), Complex::new(21.0, 0.0)]);
    Ok(())
}

#[test]
fn options_affect_only_their_own_kernel() -> cp::Result<()> {
    // SAFETY: as for `kernel`.
    let with = |body, options: &[&str]| unsafe { kernel("T x", "T y", body).with_options(options) };
    let (double, triple) =
        (with("y = x * K", &["-DK=2", "-std=c++11"]), with("y = x * K", &["-DK=3"]));
    let x = cp::asarray(&[1.0f32, 1e-40])?;
    assert_eq!(fused(double.call::<f32>(triple.call::<f32>(&x))), [6.0, 1e-40 * 6.0]);

    // Fast math flushes subnormal numbers on a GPU, and must not reach the operations around it.
    let fast = with("y = x > 0.5f", &["--use_fast_math"]).call::<f32>(&x * 1e30 * 1e10);
    let around = fast * &x;
    assert!(!around.explain()?.kernels().iter().any(|it| it.source().contains("mine")));
    assert_eq!(around.to_vec()?, [1.0, 1e-40]);
    Ok(())
}

#[test]
fn a_repeated_call_is_not_planned_again() {
    crate::support::process::alone(|| {
        // SAFETY: the strings touch only their parameters.
        let (twice, total) = unsafe {
            let total = cp::ReductionKernel::new("T x", "T y", "x", "a + b", "y = a", "0", "total");
            (ElementwiseKernel::new("T x", "T y", "y = x + x", "twice")?, total?)
        };
        let x = cp::ones::<f32>([100]).eval()?;
        let call = |_| total.call::<f32>(twice.call::<f32>(&x), ..).eval().map(drop);
        assert!(crate::support::work_of(|| (0..20).try_for_each(call)).plans <= 2);
        Ok(())
    });
}

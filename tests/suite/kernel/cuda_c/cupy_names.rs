//! The headers and functions that sources written for CuPy or a GPU expect, on either device.

use std::process::Command;

use cupric::{self as cp, ErrorKind, RawKernel, RawModule, prelude::*};

use crate::support::kernels::{compile, launch};
use crate::support::{assert_fails, on_gpu};

/// Runs statements in one thread, and returns the first `len` elements of `out`. The statements
/// also get `in`, whose values the compiler cannot know.
#[track_caller]
fn computed(preamble: &str, statements: &str, given: &[f64], len: usize) -> Vec<f64> {
    let signature = r#"extern "C" __global__ void run(const double* in, double* out)"#;
    let kernel = compile(&format!("{preamble}\n{signature} {{ {statements} }}"));
    let mut out = cp::zeros::<f64>([len]).eval().unwrap();
    launch(&kernel, Grid::new(1, 1), (cp::asarray(given).unwrap(), &mut out)).unwrap();
    out.to_vec().unwrap()
}

#[test]
fn floor_divide_rounds_down() {
    let statements = "out[0] = _floor_divide(int(in[0]), 2); out[1] = _floor_divide(in[0], 0.4);";
    assert_eq!(computed("#include <cupy/carray.cuh>", statements, &[-7.0], 2), [-4.0, -18.0]);
}

#[test]
fn cupys_headers_are_there() {
    let preamble = "#include <cupy/float16.cuh>\n#include <cupy/bfloat16.cuh>
        #include <cupy/atomics.cuh>\n#include <cupy/cuda_workaround.h>
        #include <type_traits>\n#include <limits>\n#include <cuComplex.h>
        template <class T> __device__ std::enable_if_t<std::is_floating_point<T>::value, int> kind(T) { return 1; }
        template <class T> __device__ std::enable_if_t<std::is_integral_v<T>, int> kind(T) { return 2 + std::is_signed<T>::value; }";
    let statements = "out[0] = float16(in[0]) + float(half(1.0f)) + bfloat16(2);
        out[1] = 100 * kind(1.0f) + 10 * kind(1u) + kind(1);
        out[2] = std::numeric_limits<short>::min() + cuda::std::is_same_v<int, int>;
        out[3] = std::numeric_limits<float>::epsilon();
        out[4] = -std::numeric_limits<double>::infinity();
        cuDoubleComplex z = make_cuDoubleComplex(in[0], 2);
        out[5] = cuCimag(cuCfma(z, z, z));
        atomicMax(out + 6, 9.0);";
    assert_eq!(
        computed(preamble, statements, &[1.5], 7),
        [4.5, 123.0, -32767.0, f32::EPSILON.into(), f64::NEG_INFINITY, 8.0, 9.0]
    );
}

#[test]
fn rarer_functions_are_there() {
    let statements = "float whole; int quotient; __builtin_assume(in[0] > 0);
        out[0] = modf(float(in[0]), &whole); out[1] = whole;
        out[2] = remquo(in[0], 1.0, &quotient) + quotient; out[3] = ilogb(in[0]) + norm4d(1, 1, 1, 1);
        out[4] = __byte_perm(0x03020100, 0x07060504, 0x0527); out[5] = __funnelshift_l(1u << 31, 1, 1);";
    let expected = [0.25, 2.0, 2.25, 3.0, f64::from(0x0005_0207), 3.0];
    assert_eq!(computed("", statements, &[2.25], 6), expected);
}

#[test]
fn directed_roundings_bracket_the_exact_result() {
    let calls = [
        "__fadd_?(one, 1e-10f)",
        "__fsub_?(1e-10f, one)",
        "__fmul_?(one / 3, -one / 7)",
        "__fdiv_?(-one, 3)",
        "__frcp_?(3 * one)",
        "__fsqrt_?(2 * one)",
        "__fmaf_?(one, one, 1e-10f)",
        "__double2float_?(in[0] / -3)",
        "__int2float_?(int(one) + (1 << 24))",
        "__ull2float_?(~0ull - int(one))",
        "__dadd_?(in[0], 1e-30)",
        "__ddiv_?(-in[0], 3)",
        "__dsqrt_?(2 * in[0])",
        "__fma_?(in[0], in[0], 1e-30)",
        "__ll2double_?(-(1ll << 53) - int(one))",
    ];
    let each = calls.iter().flat_map(|call| ["rd", "ru", "rz"].map(|mode| call.replace('?', mode)));
    let statements: Vec<_> = each.map(|call| format!("*out++ = {call};")).collect();
    let statements = format!("float one = in[0]; {} *out = one / 3;", statements.join("\n"));
    let results = computed("", &statements, &[1.0], 3 * calls.len() + 1);
    for (k, (call, rounded)) in calls.iter().zip(results.chunks(3)).enumerate() {
        let &[down, up, inward] = rounded else { unreachable!() };
        let next = if k < 10 { (down as f32).next_up().into() } else { down.next_up() };
        assert_eq!((up, inward), (next, if down < 0.0 { up } else { down }), "{call}");
    }
    assert_eq!(results[3 * calls.len()], f64::from(1.0f32 / 3.0), "the usual mode is back");
}

/// Whether the CPU device has a compiler whose casts saturate.
fn cpu_saturates() -> bool {
    let compiler = std::env::var("CUPRIC_CXX").unwrap_or("clang++".into());
    let answer = Command::new(compiler).args(["-dM", "-E", "-x", "c++", "/dev/null"]).output();
    let macros = answer.map(|it| String::from_utf8(it.stdout).unwrap()).unwrap_or_default();
    let major = |line: &str| line.strip_prefix("#define __clang_major__ ")?.parse::<u32>().ok();
    cfg!(target_arch = "aarch64") || macros.lines().find_map(major).is_some_and(|major| major >= 14)
}

#[test]
fn conversions_from_floats_saturate() {
    let given = [1e30, -1e30, f64::NAN, -1.0];
    let expected = [i32::MAX.into(), i32::MIN.into(), 0.0, 0.0, u32::MAX.into(), i64::MAX as f64];
    let intrinsics = "out[0] = __float2int_rz(in[0]); out[1] = __double2int_rz(in[1]);
        out[2] = __float2int_rz(in[2]); out[3] = __float2uint_rz(in[3]);
        out[4] = __double2uint_rz(in[0]); out[5] = llrint(in[0]);";
    assert_eq!(computed("", intrinsics, &given, 6), expected);
    if on_gpu() || cpu_saturates() {
        let casts = "int implicit = float(in[0]); out[0] = implicit; out[1] = (int)in[1];
            out[2] = int(float(in[2])); out[3] = unsigned(float(in[3]));
            out[4] = static_cast<unsigned>(in[0]); out[5] = (long long)in[0];";
        assert_eq!(computed("", casts, &given, 6), expected);
    }
}

#[test]
fn a_source_that_only_nvrtc_compiles_has_ptx() -> cp::Result<()> {
    let source = r#"template <int K> __global__ void lane(int* to) {
        asm("mov.u32 %0, %%laneid;" : "=r"(to[K + OFFSET]));
    }"#;
    let builder = RawModule::builder(source).name_expression("lane<2>");
    assert_fails(builder.ptx_for(90), ErrorKind::Compile, &["kernel.cu(2)", "OFFSET"]);
    let ptx = builder.option("-DOFFSET=1").ptx_for(90)?;
    assert!(
        ptx.contains("%laneid") && ptx.contains(".target sm_90") && ptx.contains("+12]"),
        "{ptx}"
    );
    Ok(())
}

#[test]
#[ignore = "needs a toolkit's headers; scripts/test installs pip's, and runs it"]
fn the_toolkits_own_headers_give_ptx() -> cp::Result<()> {
    let source = r#"#include <cooperative_groups.h>
        #include <cub/block/block_reduce.cuh>
        extern "C" __global__ void run(int* x) {
            *x = cub::BlockReduce<int, 64>().Sum(int(cooperative_groups::this_grid().thread_rank()));
        }"#;
    assert!(RawModule::builder(source).ptx_for(90)?.contains(".entry run"));

    // CUB brings parts of the real Thrust, beside the names that a body has without it.
    let body = "y = thrust::abs(thrust::complex<T>(x, 1)) + cuda::std::numeric_limits<T>::min()";
    // SAFETY: the body touches only its parameters.
    let kernel = unsafe {
        cp::ElementwiseKernel::new("T x", "T y", body, "size")?
            .with_preamble("#include <cub/block/block_reduce.cuh>")
    };
    let explanation = kernel.call::<f32>(cp::ones::<f32>([2])).explain()?;
    assert!(explanation.kernels()[0].ptx_for(90)?.contains(".entry"));
    Ok(())
}

#[test]
fn a_raw_kernel_has_resources_on_a_gpu() -> cp::Result<()> {
    let source = r#"extern "C" __global__ void run(int* x) {
        __shared__ int tile[100];
        tile[threadIdx.x] = x[threadIdx.x]; __syncthreads(); x[threadIdx.x] = tile[99 - threadIdx.x];
    }"#;
    let resources = RawKernel::new(source, "run")?.resources();
    if on_gpu() {
        let resources = resources?;
        assert!(resources.registers > 0 && resources.shared_bytes >= 400, "{resources:?}");
    } else {
        assert_fails(resources, ErrorKind::Device, &["only a GPU"]);
    }
    Ok(())
}

//! What a raw kernel may be given, and what it then sees.

use cupric::{self as cp, ByValue, ErrorKind, prelude::*};

use crate::support::kernels::{compile, launch};
use crate::support::{assert_fails, process, work_of};

const SCALE: &str = r#"
    typedef float real;
    extern "C" __global__ void run(const real* from, /* may be `from`, too */ float* to, real gain) {
        to[threadIdx.x] = from[threadIdx.x] * gain;
    }"#;

#[test]
fn a_misfit_names_its_parameter_and_launches_nothing() -> cp::Result<()> {
    let (scale, grid) = (compile(SCALE), Grid::new(1, 2));
    let (x, mut y) = (cp::ones::<f32>([2]), cp::zeros::<f32>([2]).eval()?);
    let refuses = |result, phrases: &[&str]| assert_fails(result, ErrorKind::Launch, phrases);
    refuses(launch(&scale, grid, (&x, &mut y)), &["3 parameter", "real gain", "given 2"]);
    refuses(launch(&scale, grid, (&x, &mut y, 1f32, 1)), &["given 4"]);
    refuses(launch(&scale, grid, (&x, &mut y, 2)), &["`real gain`", "f32", "the i32 2"]);
    refuses(launch(&scale, grid, (&x, &mut y, 2.5)), &["`real gain`", "the f64 2.5"]);
    refuses(launch(&scale, grid, (&x, &mut y, &x)), &["`real gain`", "an array of f32"]);
    refuses(launch(&scale, grid, (0u64, &mut y, 1f32)), &["`const real* from`", "the u64 0"]);
    refuses(launch(&scale, grid, (x.clone().cast::<i32>(), &mut y, 1f32)), &["from`", "of i32"]);
    refuses(launch(&scale, grid, (&x, &mut y, ByValue(1u32))), &["gain`", "4 bytes"]);
    assert_eq!(y.to_vec()?, [0.0; 2]);
    Ok(())
}

#[test]
fn a_grid_past_the_limits_is_refused() {
    let nothing = compile(r#"extern "C" __global__ void run() {}"#);
    let refuses =
        |grid, phrase| assert_fails(launch(&nothing, grid, ()), ErrorKind::Launch, &[phrase]);
    refuses(Grid::new(1, (64, 32)), "2048 threads");
    refuses(Grid::new(1, 0), "[0, 1, 1]");
    refuses(Grid::new((1, 65_536), 1), "65535");
    refuses(Grid::new(1 << 32, 1), "4294967296");
    refuses(Grid::new(1, 1).shared_bytes(1 << 20), "1048576");
    launch(&nothing, Grid::over(0), ()).unwrap();
}

#[test]
fn views_arrive_in_row_major_order_and_are_written_back() -> cp::Result<()> {
    let scale = compile(SCALE);
    let mut m = cp::arange(0.0f32, 6.0, 1.0).reshape([3, 2]).eval()?;
    let before = m.clone();
    launch(&scale, Grid::new(1, 3), (m.slice(s![..;-1, 0]), m.slice_mut(s![.., 1]), 10f32))?;
    assert_eq!(m.to_vec()?, [0.0, 40.0, 2.0, 20.0, 4.0, 0.0]);
    launch(&scale, Grid::new(1, 2), (before.slice(s![2]), m.slice_mut(s![1]), -1f32))?;
    assert_eq!(m.to_vec()?, [0.0, 40.0, -4.0, -5.0, 4.0, 0.0]);

    let mut transposed = before.t().eval()?;
    launch(&scale, Grid::new(1, 2), (cp::ones::<f32>([2]), &mut transposed, 9f32))?;
    assert_eq!(transposed.to_vec()?, [9.0, 9.0, 4.0, 1.0, 3.0, 5.0]);
    assert_eq!(before.to_vec()?, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    Ok(())
}

#[test]
fn untyped_pointers_take_any_array() -> cp::Result<()> {
    let kernel = compile(
        r#"struct Pair { float a, b; };
        extern "C" __global__ void run(void* out, const char* bytes, const float4* quad, const Pair* pair,
                                       const double* absent) {
            *(float*)out = bytes[1] + quad->w + pair->b + (absent ? 1000 : 0);
        }"#,
    );
    let (mut out, floats) = (cp::zeros::<f32>([1]).eval()?, cp::arange(0.0f32, 8.0, 1.0).eval()?);
    let (bytes, misaligned) = (cp::asarray(&[0x2000u16])?, floats.slice(s![1..5]));
    let arguments = (&mut out, bytes, misaligned, &floats, None::<&Array<f64>>);
    launch(&kernel, Grid::new(1, 1), arguments)?;
    assert_eq!(out.item()?, 32.0 + 4.0 + 1.0);
    Ok(())
}

#[test]
fn scalars_and_structs_pass_by_value() -> cp::Result<()> {
    let kernel = compile(
        r#"#include <cupy/carray.cuh>
        struct Settings { int values[5]; };
        extern "C" __global__ void run(double* out, bool a, signed char b, unsigned c, size_t d, float16 e,
                                       complex<double> f, float2 g, Settings h) {
            double all[] = {double(a), double(b), double(c), double(d), float(e), f.imag(), g.y, double(h.values[4])};
            out[threadIdx.x] = all[threadIdx.x];
        }"#,
    );
    let mut out = cp::zeros::<f64>([8]).eval()?;
    let mut run = |unsigned: i32| {
        let (z, pair, settings) = (Complex::new(0.0, 6.0), ByValue([0f32, 7.0]), ByValue([8; 5]));
        let all = (&mut out, true, -2i8, unsigned, 4usize, f16::from_f32(5.0), z, pair, settings);
        launch(&kernel, Grid::new(1, 8), all)
    };
    run(3)?;
    assert_fails(run(-3), ErrorKind::Launch, &["`unsigned c`", "the i32 -3"]);
    assert_eq!(out.to_vec()?, [1.0, -2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    Ok(())
}

#[test]
fn enums_structs_and_rows_are_checked_too() -> cp::Result<()> {
    let kernel = compile(
        r#"enum Mode { Off, On };
        struct Pair { float a; int b; };
        extern "C" __global__ void run(float rows[][3], Mode mode, Pair pair) { rows[1][0] = mode + pair.b; }"#,
    );
    let (grid, pair, mut m) = (Grid::new(1, 1), ByValue([0, 5]), cp::zeros::<f32>([2, 3]).eval()?);
    let refuses = |result, phrase| assert_fails(result, ErrorKind::Launch, &[phrase]);
    refuses(launch(&kernel, grid, (m.cast::<i32>(), 1, pair)), "rows[][3]");
    refuses(launch(&kernel, grid, (&mut m, 1f32, pair)), "Mode mode");
    refuses(launch(&kernel, grid, (&mut m, 1, 1f64)), "ByValue");
    launch(&kernel, grid, (&mut m, 1, pair))?;
    assert_eq!(m.slice(s![1, 0]).item()?, 6.0);
    Ok(())
}

#[test]
fn reading_one_row_and_writing_another_costs_a_row() {
    process::alone(|| {
        let (scale, mut m) = (compile(SCALE), cp::ones::<f32>([100, 64]).eval()?);
        let work = work_of(|| {
            launch(&scale, Grid::new(1, 64), (m.slice(s![0]), m.slice_mut(s![1]), 2f32))
        });
        assert_eq!(
            (work.bytes_allocated, m.slice(s![..3, 9]).to_vec()?),
            (256, vec![1.0, 2.0, 1.0])
        );
        Ok(())
    });
}

#[test]
fn a_size_suits_any_integer_that_can_hold_it() -> cp::Result<()> {
    let kernel = compile(
        r#"extern "C" __global__ void run(long long* out, int n, signed char step, float x) { *out = 1ll * n * step; }"#,
    );
    let mut out = cp::zeros::<i64>([1]).eval()?;
    let mut run =
        |n: usize, step: isize| launch(&kernel, Grid::new(1, 1), (&mut out, n, step, 0f32));
    run(i32::MAX as usize, -128)?;
    assert_fails(run(1 << 31, 1), ErrorKind::Launch, &["`int n`", "the usize 2147483648"]);
    assert_fails(run(1, 128), ErrorKind::Launch, &["step`", "the isize 128"]);
    let misfit = launch(&kernel, Grid::new(1, 1), (&mut out, 1, 1i8, 1usize));
    assert_fails(misfit, ErrorKind::Launch, &["`float x`", "the usize 1"]);
    assert_eq!(out.item()?, -128 * i64::from(i32::MAX));
    Ok(())
}

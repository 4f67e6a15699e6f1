//! Times code written in Rust beside the same work done another way, once their results agree.
//! `numba_peer.py` runs this beside Numba.

#[allow(dead_code, reason = "its `main` is the example's")]
#[path = "../examples/histogram.rs"]
mod histogram;
#[allow(dead_code, reason = "its `main` is the example's")]
#[path = "../examples/matmul.rs"]
mod matmul;
#[allow(dead_code, reason = "its `main` is the example's")]
#[path = "../examples/nbody.rs"]
mod nbody;
mod support;

use cudarc::driver::{CudaContext, result};
use cupric::gpu::{erf, global_idx};
use cupric::{self as cp, Number, RawModule, Result, prelude::*};
use nbody::Body;
use support::{RATE, VOLATILITY, black_scholes, is_wanted, microseconds};

#[cp::kernel(unchecked)]
unsafe fn multiply(a: &Nd<f32, 2>, b: &Nd<f32, 2>, c: &mut Nd<f32, 2>) {
    matmul::multiply(a, b, c);
}

#[cp::kernel(unchecked)]
unsafe fn step(dt: f32, bodies: &[Body], velocities: &mut [f32], moved: &mut [Body]) {
    nbody::step(dt, bodies, velocities, moved);
}

#[cp::kernel(unchecked)]
unsafe fn count_bytes(bytes: &[u8], counts: &mut [u64]) {
    histogram::count_bytes(bytes, counts);
}

#[cp::device]
fn normal(x: f32) -> f32 {
    0.5 * (1.0 + erf(x * std::f32::consts::FRAC_1_SQRT_2))
}

#[cp::vectorize]
fn prices(spot: f32, strike: f32, time: f32) -> (f32, f32) {
    let spread = VOLATILITY * time.sqrt();
    let d1 = ((spot / strike).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * time) / spread;
    let (n1, n2, discounted) = (normal(d1), normal(d1 - spread), strike * (-RATE * time).exp());
    (spot * n1 - discounted * n2, discounted * (1.0 - n2) - spot * (1.0 - n1))
}

#[cp::kernel]
fn add(a: &[f32], b: &[f32], sum: &mut [f32]) {
    let i = global_idx().x;
    if i < sum.len() {
        sum[i] = a[i] + b[i];
    }
}

fn random<T: Number>(shape: &[usize], draw: impl Fn(f32) -> T) -> Result<Array<T>> {
    Array::from_vec((0..shape.iter().product()).map(|_| draw(fastrand::f32())).collect(), shape)
}

fn print_row(name: &str, [checked, unchecked, other]: [f64; 3]) {
    println!("{name:<14} {checked:>10.2} {unchecked:>10.2} {other:>10.2}");
}

type Variant<'a, T> = &'a mut dyn FnMut(&mut Array<T>) -> Result<()>;

/// Times the checked, unchecked and CUDA C forms of a kernel, each of which writes to its own zeros.
fn compare<T: Number>(name: &str, shape: &[usize], variants: [Variant<T>; 3]) -> Result<()> {
    let (mut calls, mut results) = (Vec::new(), Vec::new());
    for variant in variants {
        let mut out = cp::zeros(shape).eval()?;
        variant(&mut out)?;
        results.push(out.to_vec()?);
        calls.push(move || variant(&mut out));
    }
    assert!(results.iter().all(|result| *result == results[0]), "the forms of {name} disagree");
    let [checked, unchecked, in_c] = &mut calls[..] else { unreachable!() };
    print_row(name, microseconds([checked, unchecked, in_c], cp::synchronize)?);
    Ok(())
}

/// The other way is the driver's own launch of the same code.
fn time_launches() -> std::result::Result<(), Box<dyn std::error::Error>> {
    const LEN: usize = 1024;
    let (a, b, mut sum) =
        (random(&[LEN], |x| x)?, random(&[LEN], |x| x)?, cp::zeros([LEN]).eval()?);
    let context = CudaContext::new(0)?;
    let stream = result::stream::create(result::stream::StreamKind::NonBlocking)?;
    let ptx = std::ffi::CString::new(add::ptx()?)?;
    // SAFETY: the PTX is whole, and has this kernel.
    let (function, memory) = unsafe {
        let module = result::module::load_data(ptx.as_ptr().cast())?;
        (
            result::module::get_function(module, c"cupric_kernel_add".into())?,
            result::malloc_sync(12 * LEN)?,
        )
    };
    let len = LEN as u64;
    let mut words = [0, memory, len, memory + 4 * len, len, memory + 8 * len, len];
    let mut arguments = words.each_mut().map(|word| std::ptr::from_mut(word).cast());
    let mut bare = || {
        // SAFETY: the arguments are three arrays of `LEN`, with which the kernel cannot fault.
        unsafe {
            result::launch_kernel(function, (4, 1, 1), (256, 1, 1), 0, stream, &mut arguments)
        }
        .expect("a launch");
        Ok(())
    };
    let wait = || {
        context.synchronize().expect("the kernels to end");
        Ok(())
    };
    let [ours, bare] =
        microseconds([&mut || add::launch(Grid::over(LEN), &a, &b, &mut sum), &mut bare], wait)?;
    print_row("launch", [ours, ours, bare]);
    Ok(())
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    fastrand::seed(1);
    let (device, twins) = (cp::Device::current()?, RawModule::new(include_str!("twins.cu"))?);
    let shrink = if device.is_gpu() { 1 } else { 16 };
    println!("{device}, sizes divided by {shrink}");
    println!("{:<14} {:>10} {:>10} {:>10}", "microseconds", "checked", "unchecked", "other way");

    if is_wanted("matmul") {
        let (side, in_c) = (4096 / shrink, twins.kernel("multiply")?);
        let (a, b, grid, n) = (
            random(&[side, side], |x| x)?,
            random(&[side, side], |x| x)?,
            matmul::grid(side, side),
            side as i32,
        );
        // SAFETY: the checked form runs first, with the same arguments.
        unsafe {
            compare(
                "matmul",
                &[side, side],
                [
                    &mut |c| matmul::multiply::launch(grid, &a, &b, c),
                    &mut |c| multiply::launch(grid, &a, &b, c),
                    &mut |c| in_c.launch(grid, (&a, &b, c, n, n, n)),
                ],
            )?;
        }
    }
    if is_wanted("nbody") {
        let (count, in_c) = ((1 << 16) / shrink, twins.kernel("step")?);
        let (bodies, grid) =
            (cp::asarray(&nbody::cloud(count))?, Grid::new(count / nbody::THREADS, nbody::THREADS));
        let [first, second, third] =
            &mut cp::eval([(); 3].map(|()| cp::zeros_like(&bodies).copy()))?;
        // SAFETY: as above.
        unsafe {
            compare(
                "nbody",
                &[count, 3],
                [
                    &mut |velocities| {
                        nbody::step::launch(grid, 0.01, &bodies, velocities, &mut *first)
                    },
                    &mut |velocities| step::launch(grid, 0.01, &bodies, velocities, &mut *second),
                    &mut |velocities| {
                        in_c.launch(grid, (0.01f32, &bodies, velocities, &mut *third, count as i32))
                    },
                ],
            )?;
        }
    }
    if is_wanted("histogram") {
        let (bytes, in_c) =
            (random(&[(1 << 28) / shrink], |x| (256.0 * x) as u8)?, twins.kernel("count_bytes")?);
        // SAFETY: as above.
        unsafe {
            compare(
                "histogram",
                &[256],
                [
                    &mut |counts| histogram::count_bytes::launch(histogram::grid(), &bytes, counts),
                    &mut |counts| count_bytes::launch(histogram::grid(), &bytes, counts),
                    &mut |counts| {
                        in_c.launch(histogram::grid(), (&bytes, counts, bytes.len() as i32))
                    },
                ],
            )?;
        }
    }
    if is_wanted("black_scholes") {
        let draw = || random(&[(1 << 26) / shrink], |x| x + 0.5);
        let inputs = [draw()?, draw()?, draw()?];
        let as_ufunc = || prices::map(&inputs[0], &inputs[1], &inputs[2]);
        assert!(
            as_ufunc().1.to_vec()? == black_scholes(&inputs).1.to_vec()?,
            "the prices disagree"
        );
        let [ufunc, expression] = microseconds(
            [&mut || cp::eval(as_ufunc()).map(drop), &mut || {
                cp::eval(black_scholes(&inputs)).map(drop)
            }],
            cp::synchronize,
        )?;
        print_row("black_scholes", [ufunc, ufunc, expression]);
    }
    if is_wanted("launch") && device.is_gpu() {
        time_launches()?;
    }
    Ok(())
}

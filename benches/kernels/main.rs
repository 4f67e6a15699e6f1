//! Times code written in Rust beside the same work done another way, once their results agree.
//! `compare.py` runs this beside Numba.

mod flat;
#[allow(dead_code, reason = "its `main` is the example's")]
#[path = "../../examples/histogram.rs"]
mod histogram;
#[allow(dead_code, reason = "its `main` is the example's")]
#[path = "../../examples/matmul.rs"]
mod matmul;
#[allow(dead_code, reason = "its `main` is the example's")]
#[path = "../../examples/nbody.rs"]
mod nbody;
#[allow(dead_code, reason = "its `main` is the example's")]
#[path = "../../examples/ode.rs"]
mod ode;
#[allow(dead_code, reason = "its `main` is the example's")]
#[path = "../../examples/path_tracer.rs"]
mod path_tracer;
#[path = "../support/mod.rs"]
mod support;

use cupric::gpu::erf;
use cupric::{self as cp, Number, RawModule, Result, prelude::*};
use nbody::Body;
use serde_json::json;
use support::inputs::Inputs;
use support::{
    Outcome, RATE, VOLATILITY, bare, black_scholes, has_option, is_wanted, microseconds, smooth,
};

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

fn print_row(name: &str, [checked, unchecked, other]: [f64; 3]) {
    if has_option("--json") {
        let row =
            json!({ "name": name, "cupric": checked, "unchecked": unchecked, "other way": other });
        println!("{row}");
    } else {
        println!("{name:<14} {checked:>10.2} {unchecked:>10.2} {other:>10.2}");
    }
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

/// Times two forms of an expression, of which the first has no unchecked form.
fn compare_expressions<T: Number>(name: &str, forms: [&dyn Fn() -> Expr<T>; 2]) -> Result<()> {
    let [ours, other] = forms;
    assert!(ours().to_vec()? == other().to_vec()?, "the forms of {name} disagree");
    let [ours, other] = microseconds(
        [&mut || ours().eval().map(drop), &mut || other().eval().map(drop)],
        cp::synchronize,
    )?;
    print_row(name, [ours, ours, other]);
    Ok(())
}

/// The other way is the same code written flat.
fn time_abstractions(shrink: usize) -> Result<()> {
    if is_wanted("path_tracer") {
        let (scene, flat_scene) =
            (cp::asarray(&path_tracer::scene())?, cp::asarray(&flat::scene())?);
        let ((rows, columns), samples) = (path_tracer::positions(), 32 / shrink as u32);
        compare_expressions(
            "path_tracer",
            [&|| path_tracer::pixel::map(&rows, &columns, samples, &scene), &|| {
                flat::pixel::map(&rows, &columns, samples, &flat_scene)
            }],
        )?;
    }
    if is_wanted("ode") {
        let [starts] = Inputs::new(vec![vec![ode::COUNT / shrink, 3]]).next::<f64, 1>(0.5..1.5)?;
        let ode::Lorenz { sigma, rho, beta } = ode::CHAOTIC;
        compare_expressions(
            "ode",
            [&|| ode::lorenz::map(ode::CHAOTIC, &starts, 1000), &|| {
                flat::lorenz::map(sigma, rho, beta, &starts, 1000)
            }],
        )?;
    }
    Ok(())
}

/// The other way is a thread for each row in CUDA C.
fn time_row_filter(twins: &RawModule, shrink: usize) -> Result<()> {
    let (rows, columns, in_c) = ((1 << 15) / shrink, 1024, twins.kernel("smooth")?);
    let [x] = Inputs::new(vec![vec![rows, columns]]).floats()?;
    let out = std::cell::RefCell::new(cp::zeros_like(&x).copy().eval()?);
    let by_threads = || {
        let mut out = out.borrow_mut();
        let arguments = (&x, 0.5f32, &mut *out, columns as i32);
        // SAFETY: each thread has one row of both arrays.
        unsafe { in_c.launch(Grid::new(rows / 64, 64), arguments) }.expect("the launch is valid");
        Expr::from(out.clone())
    };
    compare_expressions("row_filter", [&|| smooth::map(&x, 0.5), &by_threads])
}

/// The other way is the driver's own launch of the same code.
fn time_launches() -> Outcome<()> {
    let [a, b, mut sum] = Inputs::new(vec![vec![bare::LEN]]).floats()?;
    let mut launch = || bare::add::launch(Grid::over(bare::LEN), &a, &b, &mut sum);
    let [ours, bare] = bare::microseconds_beside(&mut launch, bare::Then::GoOn)?;
    print_row("launch", [ours, ours, bare]);
    Ok(())
}

fn main() -> Outcome<()> {
    fastrand::seed(1);
    let (device, twins) = (cp::Device::current()?, RawModule::new(include_str!("twins.cu"))?);
    let shrink = if device.is_gpu() { 1 } else { 16 };
    if !has_option("--json") {
        println!("{device}, sizes divided by {shrink}");
        println!(
            "{:<14} {:>10} {:>10} {:>10}",
            "microseconds", "checked", "unchecked", "other way"
        );
    }

    if is_wanted("matmul") {
        let (side, in_c) = (4096 / shrink, twins.kernel("multiply")?);
        let [a, b] = Inputs::new(vec![vec![side, side]]).floats()?;
        let (grid, n) = (matmul::grid(side, side), side as i32);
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
        let [bytes] = Inputs::new(vec![vec![(1 << 28) / shrink]]).next::<u8, 1>(0.0..256.0)?;
        let in_c = twins.kernel("count_bytes")?;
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
        let inputs = Inputs::new(vec![vec![(1 << 26) / shrink]]).next(0.5..1.5)?;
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
    time_abstractions(shrink)?;
    if is_wanted("row_filter") {
        time_row_filter(&twins, shrink)?;
    }
    if is_wanted("launch") && device.is_gpu() {
        time_launches()?;
    }
    Ok(())
}

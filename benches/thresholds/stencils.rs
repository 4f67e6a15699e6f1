//! Chains of stencils that are left to the planner, against the same with each stencil stored.

use cupric::{self as cp, Float, Result, prelude::*, random::Generator};

use crate::support::microseconds;

/// What becomes of each stencil of a chain.
type Finish<T> = fn(Expr<T>) -> Expr<T>;
type Chain<T> = fn(&Expr<T>, Finish<T>) -> Expr<T>;

fn stored<T: Float>(x: Expr<T>) -> Expr<T> {
    x.eval().expect("the device has room").into()
}

fn laplacian<T: Float>(x: &Expr<T>) -> Expr<T> {
    let at = |slice| x.clone().slice(slice);
    let around =
        at(s![2.., 1..-1]) + at(s![..-2, 1..-1]) + at(s![1..-1, 2..]) + at(s![1..-1, ..-2]);
    at(s![1..-1, 1..-1]) * 4 - around
}

/// A Laplacian that feeds two limited fluxes, which feed one update.
fn limited_diffusion<T: Float>(x: &Expr<T>, finish: Finish<T>) -> Expr<T> {
    let (curvature, inner) = (finish(laplacian(x)), x.clone().slice(s![1..-1, 1..-1]));
    let flux = |ahead, behind| {
        let change = |x: &Expr<T>| x.clone().slice(ahead) - x.clone().slice(behind);
        let flux = change(&curvature);
        finish(cp::where_((&flux * change(&inner)).gt(0), 0, flux))
    };
    let (down, across) =
        (flux(s![1.., 1..-1], s![..-1, 1..-1]), flux(s![1..-1, 1..], s![1..-1, ..-1]));
    let outflow = down.clone().slice(s![1..]) - down.slice(s![..-1])
        + across.clone().slice(s![.., 1..])
        - across.slice(s![.., ..-1]);
    inner.slice(s![1..-1, 1..-1]) - outflow / 8
}

fn time_chains<T: Float>(shape: &[usize]) -> Result<()> {
    let chains: [(&str, Chain<T>); 4] = [
        ("limited diffusion", limited_diffusion),
        ("two Laplacians", |x, finish| laplacian(&finish(laplacian(x)))),
        // The planner cuts the next two, so their two times should be close.
        ("two Laplacians around tanh", |x, finish| laplacian(&finish(laplacian(x).tanh()))),
        ("three Laplacians", |x, finish| laplacian(&finish(laplacian(&finish(laplacian(x)))))),
    ];
    let x = stored(Generator::new(1).standard_normal::<T>(shape));
    for (name, chain) in chains {
        let kernels = chain(&x, |x| x).explain()?.kernels().len();
        let run = |finish| chain(&x, finish).eval().map(drop);
        let [planned, apart] =
            microseconds([&mut || run(|x| x), &mut || run(stored)], cp::synchronize)?;
        let name = format!("{name}, {} {shape:?}", T::DTYPE);
        println!("{name:<56} {planned:>9.1} in {kernels} kernels, and {apart:>9.1} stored");
    }
    Ok(())
}

pub fn run() -> Result<()> {
    for shape in [&[256, 256][..], &[4096, 4096], &[260, 260, 160]] {
        time_chains::<f32>(shape)?;
        time_chains::<f64>(shape)?;
    }
    Ok(())
}

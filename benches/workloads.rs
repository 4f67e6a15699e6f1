//! Times cupric on the workloads of docs/performance.md. `peers.py` runs this beside other libraries.
//!
//! Arguments other than options pick workloads by part of their name.

mod support;

use cupric::{self as cp, Element, Evaluate, Result, prelude::*};
use support::{black_scholes, is_wanted, microseconds};

struct Bench {
    random: fastrand::Rng,
}

impl Bench {
    fn array<T: Element>(&mut self, shape: &[usize], draw: impl Fn(f64) -> T) -> Result<Array<T>> {
        let elements = (0..shape.iter().product()).map(|_| draw(self.random.f64()));
        Array::from_vec(elements.collect(), shape)
    }

    fn floats(&mut self, shape: &[usize]) -> Result<Array<f32>> {
        self.array(shape, |x| x as f32)
    }

    /// Prints the median time of a call, which builds the expression and allocates its result.
    fn time<I, E: Evaluate>(
        &mut self,
        name: &str,
        inputs: impl FnOnce(&mut Self) -> Result<I>,
        formula: impl Fn(&I) -> E,
    ) -> Result<()> {
        self.time_call(name, inputs, |inputs| cp::eval(formula(inputs)))
    }

    fn time_call<I, R>(
        &mut self,
        name: &str,
        inputs: impl FnOnce(&mut Self) -> Result<I>,
        call: impl Fn(&I) -> Result<R>,
    ) -> Result<()> {
        if !is_wanted(name) {
            return Ok(());
        }
        let inputs = inputs(self)?;
        let before = cp::stats();
        let results = call(&inputs)?;
        let work = cp::stats().since(&before);
        drop(results);

        let [microseconds] = microseconds([&mut || call(&inputs).map(drop)], cp::synchronize)?;
        println!("{name:<16} {microseconds:>12.1} {:>8} {:>16}", work.launches, work.bytes_freed);
        Ok(())
    }
}

fn haversine([lat1, lon1, lat2, lon2]: &[Array<f64>; 4]) -> Expr<f64> {
    let north = ((lat2 - lat1) / 2).sin().pow(2);
    let east = ((lon2 - lon1) / 2).sin().pow(2);
    2.0 * 6371.0 * (north + lat1.cos() * lat2.cos() * east).sqrt().arcsin()
}

fn stencil(m: &Array<f32>) -> Expr<f32> {
    let vertical = m.slice(s![1..-1, 1..-1]) + m.slice(s![..-2, 1..-1]) + m.slice(s![2.., 1..-1]);
    (vertical + m.slice(s![1..-1, ..-2]) + m.slice(s![1..-1, 2..])) * 0.2
}

fn softmax(x: &Array<f32>) -> Expr<f32> {
    let e = (x - x.max(Keep(-1))).exp();
    &e / e.clone().sum(Keep(-1))
}

fn layernorm((x, [gain, bias]): &(Array<f32>, [Array<f32>; 2])) -> Expr<f32> {
    let centred = x - x.mean(Keep(-1));
    let variance = centred.clone().pow(2).mean(Keep(-1));
    centred / (variance + 1e-5).sqrt() * gain + bias
}

fn several<T, const N: usize>(mut make: impl FnMut() -> Result<T>) -> Result<[T; N]> {
    let made = (0..N).map(|_| make()).collect::<Result<Vec<T>>>()?;
    Ok(made.try_into().ok().expect("N were made"))
}

fn main() -> Result<()> {
    let bench = &mut Bench { random: fastrand::Rng::with_seed(1) };
    let device = cp::Device::current()?;
    let side = if device.is_gpu() { 8192 } else { 2048 };
    let (n, matrix) = (side * side, [side, side]);
    println!("{device}, N = {n}");
    println!(
        "{:<16} {:>12} {:>8} {:>16}",
        "workload", "microseconds", "kernels", "temporary bytes"
    );

    let byte = |x: f64| (x * 256.0) as u8;
    let complex = |x: f64| Complex::new(x as f32, (x * 1e6).fract() as f32);
    bench.time("add_f32", |b| several(|| b.floats(&[n])), |[a, b]| a + b)?;
    bench.time("add_f16", |b| several(|| b.array(&[2 * n], f16::from_f64)), |[a, b]| a + b)?;
    bench.time("add_u8", |b| several(|| b.array(&[4 * n], byte)), |[a, b]| a + b)?;
    bench.time(
        "add_shifted",
        |b| several(|| b.floats(&[n])),
        |[a, b]| a.slice(s![1..]) + b.slice(s![..-1]),
    )?;
    bench.time("add_row", |b| Ok((b.floats(&matrix)?, b.floats(&[side])?)), |(m, row)| m + row)?;
    bench.time("outer", |b| Ok((b.floats(&[side, 1])?, b.floats(&[1, side])?)), |(a, b)| a * b)?;
    bench.time("sub_3d", |b| b.array(&[side / 2, 3, 1], |x| x), |a| a - a.t())?;
    bench.time("add_transposed", |b| several(|| b.floats(&matrix)), |[a, b]| a + b.t())?;
    bench.time(
        "image_to_planar",
        |b| {
            Ok((
                b.array(&[32, side / 8, side / 8, 3], byte)?,
                b.floats(&[3])?,
                b.array(&[3], |x| x as f32 + 0.2)?,
            ))
        },
        |(x, mean, std)| ((x.cast::<f32>() / 255 - mean) / std).permute([0, 3, 1, 2]),
    )?;
    bench.time("complex_mul", |b| several(|| b.array(&[n / 2], complex)), |[a, b]| a * b.conj())?;
    bench.time(
        "black_scholes",
        |b| several(|| b.array(&[n], |x| x as f32 + 0.5)),
        black_scholes,
    )?;
    bench.time("haversine", |b| several(|| b.array(&[n / 2], |x| x)), haversine)?;
    bench.time("stencil", |b| b.floats(&matrix), stencil)?;

    let (narrow, rows) = ([n / 4, 4], [2 * side, side / 2]);
    bench.time("sum_all", |b| b.floats(&[n]), |a| a.sum(..))?;
    bench.time("sum_axis0", |b| b.floats(&matrix), |m| m.sum(0))?;
    bench.time("sum_axis1", |b| b.floats(&matrix), |m| m.sum(1))?;
    bench.time("sum_narrow0", |b| b.floats(&narrow), |m| m.sum(0))?;
    bench.time("sum_narrow1", |b| b.floats(&narrow), |m| m.sum(1))?;
    bench.time("argmax_all", |b| b.floats(&[n]), |a| a.argmax(..))?;
    bench.time("var_axis1", |b| b.floats(&matrix), |m| m.var(1))?;
    bench.time("mse", |b| several(|| b.floats(&[n])), |[a, b]| (a - b).pow(2).mean(..))?;
    bench.time("softmax", |b| b.floats(&rows), softmax)?;
    bench.time(
        "layernorm",
        |b| Ok((b.floats(&rows)?, several(|| b.floats(&rows[1..]))?)),
        layernorm,
    )?;
    bench.time(
        "nearest_centre",
        |b| Ok((b.floats(&[n / 64, 16])?, b.floats(&[64, 16])?)),
        |(x, centres)| (x.slice(s![.., NewAxis]) - centres).pow(2).sum(-1).argmin(1),
    )?;
    bench.time("cumsum", |b| b.floats(&[n]), |a| a.cumsum(0))?;
    bench.time_call("mask_select", |b| b.floats(&[n]), |a| a.extract(a.gt(0.5)))?;
    bench.time(
        "gather",
        |b| Ok((b.floats(&[n])?, b.array(&[n / 4], |x| (x * n as f64) as i64)?)),
        |(a, indices)| a.take(indices, 0),
    )?;
    bench.time("sort", |b| b.floats(&[n]), |a| a.sort(0))?;

    bench.time("small_add", |b| several(|| b.floats(&[1024])), |[a, b]| a + b)?;
    bench.time(
        "small_chain",
        |b| several(|| b.floats(&[1024])),
        |[a, b]| (a * b + 1).tanh() * a - (b * b + 2).sqrt() / (a + 3),
    )
}

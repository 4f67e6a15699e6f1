//! Times the first results of kernels that this process has not met, as lines of JSON.
//! `compare.py` runs it with an empty disk cache, and again with the cache that it filled.

mod support;

use std::time::Instant;

use cupric::{self as cp, Result, prelude::*, traits::Evaluate};
use serde_json::json;

const LEN: usize = 1 << 20;

type Formula = fn(&Array<f32>, &Array<f32>) -> Expr<f32>;

/// Each with its text in C, which CuPy is given.
const FORMULAS: [(&str, Formula); 7] = [
    ("a * b + a", |a, b| a * b + a),
    ("(a - b) / (a + b)", |a, b| (a - b) / (a + b)),
    ("sqrt(a * a + b * b)", |a, b| (a * a + b * b).sqrt()),
    ("a * exp(-b)", |a, b| a * (-b).exp()),
    ("log(a + b) - b", |a, b| (a + b).log() - b),
    ("sin(a) * cos(b)", |a, b| a.sin() * b.cos()),
    ("tanh(a * b + 1) * a", |a, b| (a * b + 1).tanh() * a),
];

fn time<E: Evaluate>(name: &str, build: impl FnOnce() -> E) -> Result<()> {
    cp::synchronize()?;
    let (before, start) = (cp::stats(), Instant::now());
    let _results = cp::eval(build())?;
    cp::synchronize()?;
    let time = start.elapsed().as_secs_f64() * 1e6;
    let compiles = cp::stats().since(&before).compiles;
    println!("{}", json!({ "name": name, "cupric": time, "compiles": compiles, "len": LEN }));
    Ok(())
}

fn main() -> Result<()> {
    let halves = |len: usize| Array::from_vec(vec![0.5f32; len], [len]);
    let (a, b) = (halves(LEN)?, halves(LEN)?);
    // This pays for loading the compiler.
    (&a - &b).eval()?;
    for (text, formula) in FORMULAS {
        time(text, || formula(&a, &b))?;
    }

    // Their lengths differ, so no two can share a kernel.
    let x = (1..=8).map(|part| halves(LEN / 64 * part)).collect::<Result<Vec<_>>>()?;
    time("8 kernels at once", || {
        [
            &x[0] * &x[0] - &x[0],
            (&x[1] + 1) / &x[1],
            x[2].sqrt() + &x[2],
            x[3].exp() - &x[3],
            x[4].log() * &x[4],
            x[5].sin() + &x[5],
            x[6].cos() * &x[6],
            x[7].tanh() - &x[7],
        ]
    })
}

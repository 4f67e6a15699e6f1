//! Ranks the pages of a random web, in which a few pages get most links:
//! `cargo run --release --features sparse --example pagerank`.
//!
//! It finds the ranks twice, by the power method and as the solution of a linear system.

use cupric::random::Generator;
use cupric::sparse::{self, Coo, Options};
use cupric::{self as cp, Result, prelude::*};

const PAGES: usize = 200_000;
const LINKS: usize = 5 * PAGES;
/// The chance that a reader follows a link, and does not jump to any page.
const DAMPING: f64 = 0.85;
const TOLERANCE: f64 = 1e-10;
/// The power method looks at its progress, which waits for the device, after this many steps.
const STEPS_BETWEEN_CHECKS: usize = 10;

fn main() -> Result<()> {
    let mut rng = Generator::new(1);
    let from = rng.integers(0, PAGES as i32, [LINKS]);
    let to = (rng.random::<f64>([LINKS]).pow(3) * PAGES as f64).cast::<i32>();
    let links = Coo::new(to, from, 1.0, [PAGES, PAGES])?.to_csr()?;
    // Column j has the chances of going from page j to each other page.
    let follow = links.multiply(DAMPING / links.sum(0))?;

    // What is not passed along links, from a jump or from a page that has none, goes to all pages alike.
    let step = |ranks: &Array<f64>| {
        let passed = follow.matmul(ranks);
        ((1.0 - passed.clone().sum(..)) / PAGES as f64 + passed).eval()
    };
    let (mut ranks, mut steps) = (cp::full([PAGES], 1.0 / PAGES as f64).eval()?, 0);
    loop {
        let before = ranks.clone();
        for _ in 0..STEPS_BETWEEN_CHECKS {
            ranks = step(&ranks)?;
        }
        steps += STEPS_BETWEEN_CHECKS;
        if (&ranks - before).abs().sum(..).item()? < TOLERANCE {
            break;
        }
    }
    println!("{PAGES} pages and {} links, on {}", links.nnz(), links.device());
    println!("the power method took {steps} steps");

    let operator = |x: &Array<f64>| x - follow.matmul(x);
    let found = sparse::gmres_with(operator, cp::ones([PAGES]), Options::new().rtol(TOLERANCE))?;
    let difference = (&found.x / found.x.sum(..) - &ranks).abs().sum(..).item()?;
    println!(
        "gmres took {} steps, and its ranks differ by {difference:.1e} in all",
        found.iterations
    );
    assert!(found.converged && difference < 1e-7, "the two methods disagree");

    let (best, pages) = cp::eval(ranks.top_k(5, 0))?;
    for (page, rank) in pages.to_vec()?.into_iter().zip(best.to_vec()?) {
        println!("page {page:>6}: {rank:.6}");
    }
    Ok(())
}

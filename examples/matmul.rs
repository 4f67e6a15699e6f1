//! A tiled matrix product, as a kernel written in Rust: `cargo run --release --example matmul`.

use std::time::Instant;

use cupric::gpu::*;
use cupric::{self as cp, prelude::*};
use ndarray::Array2;

const TILE: usize = 32;

/// `c = a b`. Each block of `TILE` by `TILE` threads makes one tile of `c`.
#[cp::kernel]
pub fn multiply(a: &Nd<f32, 2>, b: &Nd<f32, 2>, c: &mut Nd<f32, 2>) {
    let ([rows, inner], columns) = (a.shape(), b.shape()[1]);
    let (Dim3 { x, y, .. }, Dim3 { x: column, y: row, .. }) = (thread_idx(), global_idx());
    let (left, right) = (shared::<[[f32; TILE]; TILE]>(), shared::<[[f32; TILE]; TILE]>());

    let mut sum = 0.0;
    for tile in 0..inner.div_ceil(TILE) {
        let start = tile * TILE;
        left[y][x] = if row < rows && start + x < inner { a[[row, start + x]] } else { 0.0 };
        right[y][x] =
            if start + y < inner && column < columns { b[[start + y, column]] } else { 0.0 };
        sync_threads();
        for k in 0..TILE {
            sum = left[y][k].mul_add(right[k][x], sum);
        }
        sync_threads();
    }
    if row < rows && column < columns {
        c[[row, column]] = sum;
    }
}

/// A block for each tile of the result.
pub fn grid(rows: usize, columns: usize) -> Grid {
    Grid::new((columns.div_ceil(TILE), rows.div_ceil(TILE)), (TILE, TILE))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (rows, inner) = (500, 700);
    let mut random = fastrand::Rng::with_seed(1);
    let host = Array2::from_shape_simple_fn((rows, inner), || random.f32());
    let (a, mut c) = (cp::asarray(&host)?, cp::zeros([rows, rows]).eval()?);

    for call in ["first", "second"] {
        let start = Instant::now();
        // The transpose is a view, which the kernel reads through its strides.
        multiply::launch(grid(rows, rows), &a, a.t(), &mut c)?;
        cp::synchronize()?;
        println!("{call} call on {}: {:.2?}", cp::Device::current()?, start.elapsed());
    }
    let errors = c.to_ndarray()? / host.dot(&host.t()) - 1.0;
    let worst = errors.fold(0.0f32, |worst, error| worst.max(error.abs()));
    println!("largest relative difference from ndarray: {worst:.1e}");
    if worst < 1e-4 { Ok(()) } else { Err("the product is wrong".into()) }
}

//! An expression, a ufunc and a raw kernel on 16 million elements, each checked against the host.

use std::error::Error;
use std::time::Instant;

use cupric::{self as cp, prelude::*};
use ndarray::{Array1, Array2, Zip};

const SIDE: usize = 4096;

/// Runs on the device through `gap::map`, and on the host as it is.
#[cp::vectorize]
fn gap(x: f32, y: f32) -> f32 {
    if x > y { x - y } else { y - x }
}

/// Sums each row, with one block per row.
const ROW_SUMS: &str = r#"
extern "C" __global__ void row_sums(const float* matrix, double* sums, size_t columns) {
    __shared__ double of_warp[8];
    double sum = 0;
    for (size_t k = threadIdx.x; k < columns; k += blockDim.x) sum += matrix[blockIdx.x * columns + k];
    for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < 8; ++warp) sum += of_warp[warp];
        sums[blockIdx.x] = sum;
    }
}"#;

fn main() -> Result<(), Box<dyn Error>> {
    println!("device: {}", cp::Device::current()?);
    let mut random = fastrand::Rng::with_seed(1);
    let host_a = Array2::from_shape_simple_fn((SIDE, SIDE), || random.f32());
    let host_b = Array1::from_shape_simple_fn(SIDE, || random.f32());
    let (a, b) = (cp::asarray(&host_a)?, cp::asarray(&host_b)?);

    // The row `b` broadcasts down the matrix, and the five operations are one kernel.
    let distance = ((&a - &b).square() * 2.0 + 1).sqrt();
    let expected = (&host_a - &host_b).mapv(|d| (d * d * 2.0 + 1.0).sqrt());
    check("expression", expected.into_iter().collect(), || distance.eval())?;

    let expected = Zip::from(&host_a).and(host_a.t()).map_collect(|&x, &y| gap(x, y) * 0.5);
    check("ufunc", expected.into_iter().collect(), || (gap::map(&a, a.t()) * 0.5).eval())?;

    // These sums are exact in f64, so their order does not matter.
    let expected = host_a.rows().into_iter().map(|row| row.mapv(f64::from).sum());
    let row_sums = cp::RawKernel::new(ROW_SUMS, "row_sums")?;
    check("raw kernel", expected.collect(), || {
        let mut sums = cp::zeros::<f64>([SIDE]).eval()?;
        // SAFETY: there is a block of 8 warps for each row of `a` and element of `sums`.
        unsafe { row_sums.launch(Grid::new(SIDE, 256), (&a, &mut sums, SIDE))? };
        Ok(sums)
    })?;

    println!("\n{}\n{:.3}", distance.explain()?, distance);
    Ok(())
}

/// Times the first call, which may compile, and a later one, then compares every element.
fn check<T: cp::Number>(
    name: &str,
    expected: Vec<T>,
    run: impl Fn() -> cp::Result<Array<T>>,
) -> Result<(), Box<dyn Error>> {
    let timed = || -> cp::Result<f64> {
        let start = Instant::now();
        run()?;
        cp::synchronize()?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    let (first, again) = (timed()?, timed()?);
    if run()?.to_vec()? != expected {
        return Err(format!("the {name} differs from the host's result").into());
    }
    println!("{name:>10}: equals the host's result; first call {first:.1} ms, then {again:.3} ms");
    Ok(())
}

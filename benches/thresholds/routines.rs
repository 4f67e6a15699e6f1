//! Routines that change their method at a size. Each line runs one at that size and at the next.

use cupric::ConvolveMode::{Same, Valid};
use cupric::random::Generator;
use cupric::traits::Shape;
use cupric::{self as cp, Result, prelude::*};

use crate::both_sides;

const K: usize = 1 << 10;
const M: usize = 1 << 20;

fn floats(shape: impl Shape) -> Result<Array<f32>> {
    Generator::new(1).random(shape).eval()
}

fn halves(shape: impl Shape) -> Result<Array<f16>> {
    floats(shape)?.cast().eval()
}

fn integers(high: usize, len: usize) -> Result<Array<i64>> {
    Generator::new(1).integers(0, high as i64, len).eval()
}

fn pieces(count: usize, shape: [usize; 2]) -> Result<Vec<Array<f32>>> {
    (0..count).map(|_| floats(shape)).collect()
}

fn distances(x: &Array<f32>, y: &Array<f32>) -> Result<Array<f32>> {
    (x.slice(s![.., NewAxis]) - y).pow(2).sum(-1).eval()
}

/// The values of `n` on each side of a threshold: two of them, or the last one before it.
trait Sides {
    fn both(self) -> [usize; 2];
}

impl Sides for usize {
    fn both(self) -> [usize; 2] {
        [self, self + 1]
    }
}

impl Sides for [usize; 2] {
    fn both(self) -> [usize; 2] {
        self
    }
}

/// Elementwise work that costs `steps` instructions more than `x` does.
fn chain(x: impl cp::IntoExpr<Element = f32>, steps: usize) -> Expr<f32> {
    (0..steps).fold(x.into_expr(), |x, step| if step % 2 == 0 { x * 0.5 } else { x + 0.25 })
}

/// Each line has a name, its [`Sides`], the inputs, and the call.
macro_rules! thresholds {
    (|$n:ident| $($name:literal, $sides:expr, {$($input:ident = $make:expr),*} => $call:expr;)*) => {$({
        #[allow(unused_mut)]
        let prepare = |$n: usize| -> Result<_> {
            $(let mut $input = $make?;)*
            Ok(move || $call.map(drop))
        };
        let sides = Sides::both($sides);
        both_sides($name, sides, [&mut prepare(sides[0])?, &mut prepare(sides[1])?])?;
    })*};
}

pub fn elementwise() -> Result<()> {
    let bases = cp::linspace(0.0, 1.0, 1 << 20).eval()?;
    let powers = |count| bases.vander(count).copy().eval().map(drop);
    both_sides("vander: columns", [16, 17], [&mut || powers(16), &mut || powers(17)])?;

    thresholds! { |n|
        "unroll: fewest steps", 43, {x = floats(64 * M)} => chain(&x, n).eval();
        "unroll: most steps", 75, {x = floats(64 * M)} => chain(&x, n).eval();
        "unroll: elements", [4 * M - K, 4 * M], {x = floats(n)} => chain(&x, 60).eval();
    }
    Ok(())
}

pub fn reductions() -> Result<()> {
    thresholds! { |n|
        "pairs: terms in all", 63, {x = floats([256, n])} => distances(&x, &x);
        "pairs: rows of a product", 415, {x = integers(9, n * K), y = integers(9, 128 * K)}
            => x.reshape([n, K]).matmul(y.reshape([K, 128])).eval();
        "pairs: rows of distances", 351, {x = floats([n, K]), y = floats([512, K])} => distances(&x, &y);
        "pairs: shorter side", 7, {x = floats([256 * K, 64]), y = floats([n, 64])} => distances(&x, &y);
        "pairs: half tiles", K, {x = floats([n, K])} => distances(&x, &x);
        "pairs: wide sums", 2 * K, {x = floats([K, n])} => distances(&x, &x);
        "padding: multiplications", [1287, 1291], {x = halves([n, n])} => x.matmul(&x).eval();
        "padding: rows for each copy", [131, 133], {x = halves([n, 8191]), y = halves([8191, 8191])} => x.matmul(&y).eval();
        "padding: bytes", [13_375, 13_379], {x = halves([n, n])} => x.matmul(&x).eval();
        "tails: row length", 255, {x = floats([64 * K, 2 * n + 1])?.cast::<f16>().eval()} => x.sum(1).eval();
        "tails: last tile", 2 * K + 135, {x = floats([4 * K, 2 * n + 1])} => x.max(1).eval();
        "segments: top level", 64, {x = floats([256 * K, n]), i = integers(1, 1)} => x.add_reduceat(&i, 1).eval();
        "convolve: products", 32 * K - 1, {x = floats(n), w = floats(64)} => x.convolve(&w, Same).eval();
        "convolve: taps", 4, {x = floats(16 * M), w = floats(n)} => x.convolve(&w, Same).eval();
        "convolve: long runs", 4095, {x = floats(M), w = floats(n)} => x.convolve(&w, Same).eval();
        "convolve: outputs", 255, {x = floats(M + n - 1), w = floats(M)} => x.convolve(&w, Valid).eval();
    }
    Ok(())
}

/// Run these with `CUPRIC_DEVICE=cpu`.
pub fn on_the_cpu_device() -> Result<()> {
    thresholds! { |n|
        "lanes: elements", 4 * K, {x = floats(n)} => x.sum(..).eval();
        "lanes: innermost loop", 15, {x = floats([31, 400, 100])} => x.slice(s![.., .., ..n]).sum([1, 2]).eval();
        "lanes: rows to split", 15, {x = floats([n, 256 * K])} => x.sum(1).eval();
        "interleave: length of a sum", 64, {x = floats([64 * K, n]), y = floats(n)} => x.matmul(&y).eval();
        "interleave: length of an argmax", 128, {x = floats([16 * K, n])} => x.argmax(1).eval();
        "interleave: rows", 136, {x = floats([n, 30])} => x.argmax(1).eval();
        "interleave: passes", 16, {x = floats([64 * K, 4]), y = floats([4, n])} => x.matmul(&y).eval();
        "moved loop: short loop", 15, {x = floats([64 * K, n]), y = floats(n)} => (&x + &y).eval();
        "moved loop: long loop", 15, {x = floats([2 * K, n, 3]), y = floats([2 * K, 1, 3])} => (&x + &y).eval();
        "moved loop: elements", 16 * K - 1, {x = floats([n, 4]), y = floats(4)} => (&x + &y).eval();
        "stored: repeats", [32, 48], {x = floats([n, K]), y = floats(K)} => (&x * y.sin()).eval();
        "pieces: row length", 15, {x = floats([4 * K, n])} => x.roll(1, 1).eval();
        "pieces: width of a join", 3, {p = pieces(8, [4 * K, n])} => cp::hstack(&p).eval();
        "pieces: divisor", 64, {x = floats(32 * K)} => x.repeat(n, 0).eval();
        "gathers: steps to hide", [30, 44], {x = floats(K), i = integers(K, M)} => chain(x.take(&i, 0), n).eval();
        "add_at: serial steps", 60, {x = floats(64 * K), i = integers(64 * K, M), v = floats(M)} => x.add_at(&i, chain(&v, n));
        "isin: fewest members", 15, {x = integers(M, M), y = integers(M, n)} => x.isin(&y).eval();
        "isin: most members", 16 * M, {x = integers(M << 8, M), y = integers(M << 8, n)} => x.isin(&y).eval();
        "distinct draws: sifted", 64 * K, {x = floats(256 * K)} => Generator::new(1).choice_distinct(&x, n).eval();
    }
    Ok(())
}

pub fn joins_and_scatters() -> Result<()> {
    thresholds! { |n|
        "join: stored pieces", 3, {p = pieces(n, [24 * M / n, 1])} => cp::vstack(&p).eval();
        "join: elements", M - 1, {p = pieces(4, [n, 1])} => cp::vstack(&p).eval();
        "join: bytes of a piece", 8 * K - 1, {p = pieces(9, [n, K])} => cp::vstack(&p).eval();
        "join: bytes of a row", 63, {p = pieces(9, [256 * K, n])} => cp::hstack(&p).eval();
        "put: compared writes", 256, {x = floats(K), i = integers(K, n), v = floats(n)} => x.put(&i, &v);
        "put: hashed filter", 16 * M, {x = floats(n), i = integers(n, M), v = floats(M)} => x.put(&i, &v);
        "put: bits on a CPU", 16 * M + 255, {x = floats(n), i = integers(n, 64 * K), v = floats(64 * K)} => x.put(&i, &v);
        "add_at: block sums", 128 * K - 1, {x = floats(M), i = integers(M, n)} => x.add_at(&i, 1.0);
        "add_at: whole target", 256, {x = floats(n), i = integers(n, M / 2)} => x.add_at(&i, 1.0);
        "add_at: two checks", 4 * M - 1, {x = floats(M), i = integers(M, n)} => x.add_at(&i, 1.0);
        "add_at: widened halves", 16 * K - 1, {x = cp::zeros::<f16>(K).eval(), i = integers(K, n)} => x.add_at(&i, 0.5);
        "add_at: widened target", 4 * M + 3, {x = cp::zeros::<f16>(n).eval(), i = integers(n, M)} => x.add_at(&i, 0.5);
    }
    Ok(())
}

pub fn order() -> Result<()> {
    thresholds! { |n|
        "sort: short rows", 32, {x = floats([256 * K, n])} => x.sort(1).eval();
        "sort: a tile for each row", 910, {x = floats([4 * K, n])} => x.sort(1).eval();
        "sort: fitted tiles", 511, {x = floats([n, 2049])} => x.sort(1).eval();
        "sort: skipped bytes", 64 * K - 1, {x = integers(1000, n)} => x.sort(0).eval();
        "distinct draws: rounds", 256, {w = floats(M)} => cp::random::Generator::fast(1).choice_distinct_weighted(&w, &w, n).eval();
        "median: network length", 27, {x = floats([256 * K, n])} => x.median(1).eval();
        "median: network rows", 16 * K - 1, {x = floats([n, 9])} => x.median(1).eval();
        "median: fitted items", 4864, {x = floats([4 * K, n])} => x.median(1).eval();
        "median: bisected length", 16 * K, {x = floats([K, n])} => x.median(1).eval();
        "quantiles: positions", 5, {x = floats(4 * M), q = cp::linspace(0.1, 0.9, n).to_vec()} => x.quantiles(&q, 0).eval();
        "partition: sorted rows", 64, {x = floats([256 * K, n])} => x.partition(n / 2, 1).eval();
        "partition: sorted arrays", 4 * K, {x = floats(n)} => x.partition(n / 2, 0).eval();
        "partition: one share", 2 * K, {x = floats([4 * K, n])} => x.partition(n / 2, 1).eval();
        "top_k: sorted rows", 64, {x = floats([256 * K, n])} => cp::eval(x.top_k(4, 1));
        "unique: separate keys", 8, {x = integers(3, n * 256 * K)} => x.reshape([256 * K, n]).unique_all(0);
        "unique: counted length", 8 * K - 1, {x = integers(1000, n)} => x.unique();
        "unique: counted range", 4 * M, {x = integers(n, 16 * M)} => x.unique();
        "bincount: private bins", 8 * K, {x = integers(n, 16 * M)} => x.bincount();
        "histogram: computed edges", 2 * K - 1, {x = floats(16 * M)} => x.histogram_range(n, 0.0..=1.0).0.eval();
    }
    Ok(())
}

#[cfg(feature = "linalg")]
pub fn matrices() -> Result<()> {
    use cp::linalg;

    fn positive(count: usize, side: usize) -> Result<Array<f32>> {
        let x = floats([count, side, side])?;
        (x.matmul(x.swapaxes(1, 2)) + cp::eye::<f32>(side)).eval()
    }
    thresholds! { |n|
        "cuBLAS: side", 80, {a = floats([n, n])} => a.matmul(&a).eval();
        "cuBLAS: terms", 8192, {a = floats([8, n])} => a.matmul(a.t()).eval();
        "cuBLAS: rows", 2048, {a = floats([n, 16]), b = floats([16, 16])} => a.matmul(&b).eval();
        "inv: registers", 6, {a = positive(16 * K, n)} => linalg::inv(&a);
        "inv: double precision", 16, {a = positive(4 * K, n)} => linalg::inv(&a);
        "inv: own kernel", 32, {a = positive(4 * K, n)} => linalg::inv(&a);
        "inv: own kernel, one matrix", 32, {a = positive(1, n)} => linalg::inv(&a);
        "cholesky: own kernel", 32, {a = positive(4 * K, n)} => linalg::cholesky(&a);
        "qr: own kernel", 32, {a = positive(64, n)} => linalg::qr(&a);
        "eigh: registers", 4, {a = positive(16 * K, n)} => linalg::eigh(&a);
        "eigh: own kernel", 32, {a = positive(64, n)} => linalg::eigh(&a);
        "eigh: batched, side 64", 1, {a = positive(n, 64)} => linalg::eigh(&a);
        "eigh: batched, side 128", 2, {a = positive(n, 128)} => linalg::eigh(&a);
        "eig: a thread each", 4, {a = floats([64 * K, n, n])} => linalg::eig(&a);
        "eig: own kernel", 32, {a = floats([16, n, n])} => linalg::eig(&a);
        "eig: own kernel, one matrix", 32, {a = floats([n, n])} => linalg::eig(&a);
        "svdvals: own kernel, one matrix", 24, {a = positive(1, n)} => linalg::svdvals(&a);
        "svd: own kernel, one matrix", 24, {a = positive(1, n)} => linalg::svd(&a);
        "svd: polar", 64, {a = floats([n, n])} => linalg::svd(&a);
        "svdvals: polar", 64, {a = floats([n, n])} => linalg::svdvals(&a);
        "svd: own kernel", 32, {a = positive(16, n)} => linalg::svd(&a);
    }
    Ok(())
}

/// The first two lengths are primes. The last line is for the CPU device.
#[cfg(feature = "fft")]
pub fn transforms() -> Result<()> {
    use cp::fft::{fft, rfft2};

    let complex = |shape: [usize; 2]| floats(shape)?.cast::<cp::Complex<f32>>().eval();
    let down = |x: &Array<cp::Complex<f32>>| fft(x, 0).eval();
    thresholds! { |n|
        "awkward: length", [1021, 1031], {x = complex([n, 2 * K])} => down(&x);
        "awkward: largest factor", [16 * 127, 16 * 131], {x = complex([n, 2 * K])} => down(&x);
        "awkward: columns", 1017, {x = complex([1031, n])} => down(&x);
        "awkward: real columns", [2025, 2048], {x = floats([1031, n])} => rfft2(&x).eval();
        "factored: length", [131 * 61, 131 * 63], {x = complex([512, n])} => fft(&x, 1).eval();
        "factored: elements", [131 * 499, 131 * 501], {x = complex([1, n])} => fft(&x, 1).eval();
        "factored: side", [1009 * 4093, 1009 * 4099], {x = complex([1, n])} => fft(&x, 1).eval();
        "packed: length", [64 * K, 72 * K], {x = complex([16, n])} => fft(&x, 1).eval();
    }
    Ok(())
}

//! Arrays whose elements' positions pass 2^31 and 2^32.

use cupric::{self as cp, prelude::*};

use crate::support::process::alone;
use crate::support::work_of;

#[test]
fn views_of_a_huge_expression_reach_its_far_end() -> cp::Result<()> {
    let huge = cp::arange(0i64, 1 << 36, 1).reshape([1 << 18, 1 << 18]) * 3;
    let corner = huge.t().slice(s![-2.., ..;-(1 << 17)]).to_vec()?;
    let (last, middle) = ((1i64 << 36) - 1, (1i64 << 35) - 1);
    assert_eq!(corner, [last - 1, middle - 1, last, middle].map(|n| 3 * n));
    Ok(())
}

/// Checks every element that a prime stride meets, and the last thousand.
fn assert_sampled(array: &Array<u8>, expected: impl Fn(usize) -> usize) -> cp::Result<()> {
    let (flat, len) = (array.reshape([array.len()]), array.len());
    for (start, step) in [(0, 100_003), (len - 1000, 1)] {
        let wanted = (start..len).step_by(step).map(|n| expected(n) as u8);
        assert!(flat.clone().slice(s![start..;step]).to_vec()?.into_iter().eq(wanted));
    }
    Ok(())
}

#[test]
#[ignore = "needs 16 GiB of device memory; scripts/test runs it where there is a GPU"]
fn every_template_covers_more_than_2_to_the_32_elements() -> cp::Result<()> {
    const SIDE: usize = 65_599;
    let len = SIDE * SIDE;
    let mut a = (cp::arange(0, len as i64, 1) % 251).cast::<u8>().eval()?;
    assert_sampled(&a, |n| n % 251)?;
    assert_sampled(&(a.slice(s![1..]) + a.slice(s![..-1])).eval()?, |n| n % 251 + (n + 1) % 251)?;
    let square = a.reshape([SIDE, SIDE]);
    let transposed = |n: usize| (n % SIDE * SIDE + n / SIDE) % 251;
    assert_sampled(&(&square + square.clone().t()).eval()?, |n| n % 251 + transposed(n))?;
    assert_sampled(&(&square - square.clone().slice(s![0])).eval()?, |n| {
        256 + n % 251 - n % SIDE % 251
    })?;
    drop(square);
    a.assign(s![-2], 255)?;
    a += 1;
    assert_sampled(&a, |n| if n == len - 2 { 0 } else { n % 251 + 1 })
}

#[test]
#[ignore = "needs 16 GiB of device memory; scripts/test runs it where there is a GPU"]
fn sizes_around_2_to_the_31_are_whole() -> cp::Result<()> {
    let fill = cp::RawKernel::new(
        r#"extern "C" __global__ void fill(unsigned char* x, size_t n) {
            size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
            if (i < n) x[i] = i % 251;
        }"#,
        "fill",
    )?;
    for len in [(1 << 31) - (1 << 16), (1 << 31) - 1, (1 << 31) + 9] {
        let mut a = cp::zeros::<u8>([len]).eval()?;
        // SAFETY: the kernel stays within `len`.
        unsafe { fill.launch(Grid::over(len), (&mut a, len))? };
        assert_sampled(&(&a + a.slice(s![..;-1])).eval()?, |n| n % 251 + (len - 1 - n) % 251)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs 16 GiB of device memory; scripts/test runs it where there is a GPU"]
fn reductions_scans_and_indices_pass_2_to_the_31() -> cp::Result<()> {
    let len = (1i64 << 31) + 9;
    let mut a = cp::zeros::<u8>([len as usize]).eval()?;
    a.put(len - 2, 1)?;
    assert_eq!(a.argmax(..).item()?, 2_147_483_655);
    assert_eq!(a.flatnonzero()?.to_vec()?, [len - 2]);
    assert_eq!(a.take(cp::asarray(&[len - 2, 5])?, 0).to_vec()?, [1, 0]);
    assert_eq!(a.equal(0).count_nonzero(..).item()?, len - 1);
    assert_sampled(&(&a + 1).cumsum(0).cast::<u8>().eval()?, |n| {
        n + 1 + usize::from(n as i64 >= len - 2)
    })?;

    let side = 65_599i64;
    let square = cp::arange(0, side * side, 1).reshape([side as usize; 2]);
    assert_eq!(
        square.clone().sum(1).slice(s![-1]).item()?,
        side * side * (side - 1) + side * (side - 1) / 2
    );
    assert_eq!(square.max(0).slice(s![-1]).item()?, side * side - 1);
    Ok(())
}

#[test]
#[ignore = "too slow for the CPU device; scripts/test runs it where there is a GPU"]
fn pi_from_2_to_the_32_points_allocates_next_to_nothing() {
    alone(|| {
        let mut random = cp::random::Generator::new(1);
        let [x, y] = [(); 2].map(|()| random.random::<f32>([1 << 32]));
        let pi = (x.pow(2) + y.pow(2)).lt(1.0).mean(..) * 4;
        let work =
            work_of(|| pi.item().inspect(|pi| assert!((pi - std::f64::consts::PI).abs() < 1e-4)));
        assert!(work.bytes_allocated < 1 << 20, "{work:?}");
        Ok(())
    });
}

#[test]
#[ignore = "needs 16 GiB of device memory; scripts/test runs it where there is a GPU"]
fn a_rust_kernels_global_index_passes_2_to_the_31_and_32() -> cp::Result<()> {
    #[cp::kernel]
    fn number(out: &mut [u8]) {
        let i = cp::gpu::global_idx().x;
        if i < out.len() {
            out[i] = (i % 251) as u8;
        }
    }
    for len in [(1 << 31) + 9, (1 << 32) + 9] {
        let mut a = cp::zeros::<u8>([len]).eval()?;
        number::launch(Grid::over(len), &mut a)?;
        assert_sampled(&a, |n| n % 251)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs 16 GiB of device memory; scripts/test runs it where there is a GPU"]
fn sorts_and_counts_pass_2_to_the_31() -> cp::Result<()> {
    let len = (1usize << 31) + 9;
    let mut a = cp::ones::<u8>([len]).eval()?;
    a.assign(s![5], 2)?;
    a.assign(s![-2], 0)?;
    assert_eq!(a.bincount()?.to_vec()?, [1, len as i64 - 2, 1]);
    let sorted = a.sort(0).eval()?;
    assert_sampled(&sorted, |n| usize::from(n > 0) + usize::from(n == len - 1))?;
    assert_eq!(sorted.searchsorted(cp::asarray(&[2u8])?).to_vec()?, [len as i64 - 1]);
    Ok(())
}

#[test]
#[cfg(feature = "ndimage")]
#[ignore = "needs 20 GiB of device memory; scripts/test runs it where there is a GPU"]
fn images_of_more_than_2_to_the_31_elements() -> cp::Result<()> {
    use cupric::ndimage::{self, Mode, Options};

    const SIDE: usize = 46_351;
    let at = |row: usize, column: usize| (row.min(SIDE - 1) * SIDE + column.min(SIDE - 1)) % 251;
    let image = (cp::iota(SIDE * SIDE) % 251).cast::<u8>().reshape([SIDE, SIDE]).eval()?;
    let ahead = Options::new().mode(Mode::Nearest).origin(-1);
    let greatest = |n: usize| (0..4).map(|k| at(n / SIDE + k / 2, n % SIDE + k % 2)).max().unwrap();
    assert_sampled(&ndimage::maximum_filter_with(&image, 2, ahead).eval()?, greatest)?;
    let shifted = ndimage::shift_with(&image, -1.0, Options::new().mode(Mode::Nearest).order(1));
    assert_sampled(&shifted.eval()?, |n| at(n / SIDE + 1, n % SIDE + 1))?;
    drop((image, shifted));

    // Every thousandth row is a part.
    let rows = (cp::iota(SIDE) % 1000).equal(350).expand_dims(1).broadcast_to([SIDE, SIDE]);
    let (labels, count) = ndimage::label(rows)?;
    assert_eq!((count, labels.slice(s![-2.., -1]).to_vec()?), (47, vec![0, 47]));
    Ok(())
}

//! Slices of one array, and reductions of sliding windows, in tiles with halos.

use cupric::__private::{ForcedSchedule, with_schedule};
use cupric::{self as cp, Number, Result, prelude::*};

use crate::support::has_gpu_schedules;
use crate::support::numpy::Scope;

const STAGED: ForcedSchedule = ForcedSchedule { finds_windows: true, ..ForcedSchedule::PLAIN };
const DIRECT: ForcedSchedule =
    ForcedSchedule { reads_windows_directly: true, wide_index: true, ..STAGED };

/// The sum of the slices of a matrix at the offsets of a cross, each with a weight of its own.
fn cross(x: &Array<f32>) -> Expr<f32> {
    let (height, width) = (x.shape()[0] - 4, x.shape()[1] - 4);
    let offsets = [(2, 2), (0, 2), (1, 2), (3, 2), (4, 2), (2, 0), (2, 1), (2, 3), (2, 4)];
    let term = |(k, (i, j)): (i32, (usize, usize))| x.slice(s![i..i + height, j..j + width]) * k;
    (1..).zip(offsets).map(term).reduce(|sum, term| sum + term).unwrap()
}

/// Evaluates with halos in both their forms, each of which must give what it does without.
fn with_halos<T: Number>(expression: impl Fn() -> Expr<T> + Sync) -> Result<Array<T>> {
    let (staged, chosen) = with_schedule(STAGED, || expression().eval())?;
    assert_eq!(chosen.last().unwrap().stages_windows, Some(true));
    let (direct, chosen) = with_schedule(DIRECT, || expression().eval())?;
    assert_eq!(chosen.last().unwrap().stages_windows, Some(false));
    assert_eq!(staged.to_vec()?, direct.to_vec()?);
    Ok(staged)
}

#[test]
fn slices_give_the_same_bits_with_halos() -> Result<()> {
    let x = Scope::default().array::<f32>("x", "rng.normal(size=(150, 203))");
    assert_eq!(with_halos(|| cross(&x).abs())?.to_vec()?, cross(&x).abs().to_vec()?);

    // The corners of this box lie outside the buffer.
    let flat = x.ravel().eval()?;
    let slice = |start: usize| {
        flat.slice(s![start..start + 147 * 203]).reshape([147, 203]).slice(s![.., ..200])
    };
    let skewed = || {
        [0, 1, 2, 202, 203, 204, 405, 406]
            .map(slice)
            .into_iter()
            .reduce(|a, b| a * 0.5 + b)
            .unwrap()
    };
    assert_eq!(with_halos(skewed)?.to_vec()?, skewed().to_vec()?);

    let expected = cross(&x).to_vec()?;
    let mut x = x;
    with_schedule(STAGED, || x.assign(s![2..-2, 2..-2], cross(&x)))?;
    assert_eq!(x.slice(s![2..-2, 2..-2]).to_vec()?, expected);
    Ok(())
}

#[test]
fn sliding_windows_are_reduced_in_tiles() -> Result<()> {
    let mut scope = Scope::default();
    let x = scope.array::<f32>("x", "rng.normal(size=(70, 131))");
    let bytes = scope.array::<u8>("bytes", "rng.integers(0, 256, 9000)");
    let windows = "np.lib.stride_tricks.sliding_window_view";
    let means = with_halos(|| x.sliding_window_view([9, 8], [0, 1]).mean([2, 3]))?;
    scope.near(means, &format!("{windows}(x.astype(float), (9, 8)).mean((2, 3))"), 4);
    scope.same(
        with_halos(|| x.sliding_window_view([3, 3], [0, 1]).max([2, 3]))?,
        &format!("{windows}(x, (3, 3)).max((2, 3))"),
    );
    scope.same(
        with_halos(|| bytes.sliding_window_view(100, 0).sum(1) + 1)?,
        &format!("{windows}(bytes, 100).sum(1) + 1"),
    );
    Ok(())
}

#[test]
fn large_stencils_get_halos_unasked() -> Result<()> {
    let x = cp::empty::<f32>([2100, 2100]).eval()?;
    for stencil in [cross(&x), x.sliding_window_view([7, 7], [0, 1]).sum([2, 3])] {
        let plan = stencil.explain()?;
        assert_eq!(plan.to_string().contains("with halos"), has_gpu_schedules(), "{plan}");
    }
    Ok(())
}

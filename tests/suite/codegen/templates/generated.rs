//! The templates in `kernels/cupric/loops/`. Each case forces the schedule that it is meant to reach.

use cupric::__private::{ForcedSchedule, with_schedule};
use cupric::{self as cp, IntoExpr, Number, Result, prelude::*};

use super::sample;

/// The widest vectors that the operands allow, one for each thread.
const VECTORS: ForcedSchedule =
    ForcedSchedule { block_size: 256, vector_width: 16, ..ForcedSchedule::PLAIN };
const UNROLLED: ForcedSchedule = ForcedSchedule { unroll: 2, ..VECTORS };

/// A whole block, and then a few threads, for each row.
const BLOCK: ForcedSchedule = ForcedSchedule { group_size: 256, unroll: 4, ..VECTORS };
const SMALL_GROUP: ForcedSchedule = ForcedSchedule { group_size: 4, ..BLOCK };

fn under<T: Number>(forced: ForcedSchedule, ours: impl IntoExpr<Element = T>) -> Array<T> {
    let ours = ours.into_expr();
    with_schedule(forced, || ours.eval()).unwrap().0
}

pub fn vectors() -> Result<()> {
    let a = sample::<f32>(&[5, 8]);
    let (row, column) = (a.x.slice(s![1]), a.x.slice(s![.., 7..]) + 1);
    let broadcast = (&a.x + row - a.x.slice(s![1, 1])) / column;
    a.check(under(VECTORS, broadcast), "(x + x[1] - x[1, 1]) / (x[:, 7:] + 1)");
    let a = sample::<f64>(&[1031]);
    a.check(under(VECTORS, &a.x - a.x.slice(s![..;-1])), "x - x[::-1]");
    // Vectors cross from row to row. A warp-striped kernel has a slow path for those that do.
    for (shape, warp_striped) in [([9, 37], false), ([3, 16_411], true)] {
        let a = sample::<u8>(&shape);
        let forced = ForcedSchedule { warp_striped, ..VECTORS };
        a.check(under(forced, &a.x + a.x.slice(s![-1])), "x + x[-1]");
    }
    let a = sample::<f32>(&[16_411, 3]);
    a.check(a.x.sum(1), "x.sum(1)");
    let far = cp::arange(0i64, 1 << 36, 1).slice(s![..;1isize << 33]);
    assert!(far.to_vec()?.into_iter().eq((0..8).map(|n| n << 33)));
    Ok(())
}

pub fn warp_striped() -> Result<()> {
    // The first rows are whole vectors and the second are not. Both end within a warp's elements.
    for len in [1028, 1029] {
        let a = sample::<u8>(&[4, len, 3]);
        let scaled = a.x.cast::<f32>() / cp::asarray(&[3.0f32, 255.0, -7.0])?;
        let planes = scaled.permute([0, 2, 1]).ascontiguousarray();
        let forced = ForcedSchedule { warp_striped: true, ..UNROLLED };
        a.check(under(forced, planes), "(x / np.array([3, 255, -7], 'f4')).mT");
    }
    Ok(())
}

pub fn shifted_vectors() -> Result<()> {
    for len in [1025, 1026, 1027, 17] {
        let a = sample::<u8>(&[len]);
        a.check(under(VECTORS, a.x.slice(s![1..]) + a.x.slice(s![..-1])), "x[1:] + x[:-1]");
    }
    let a = sample::<i16>(&[7, 33]);
    let difference = a.x.slice(s![..;-1, 1..]) - a.x.slice(s![.., ..-1]);
    a.check(under(VECTORS, difference), "x[::-1, 1:] - x[:, :-1]");
    let a = sample::<u8>(&[5003]);
    a.check(under(UNROLLED, a.x.slice(s![1..]).cast::<f32>()), "x[1:].astype('f4')");
    Ok(())
}

pub fn tiles_and_borders() -> Result<()> {
    let tiles = |tile| ForcedSchedule { tile: Some(tile), ..VECTORS };
    let a = sample::<f64>(&[2, 47, 47]);
    let narrow = a.x.cast::<i16>().eval()?;
    let turned = a.x.permute([0, 2, 1]) * narrow.slice(s![.., ..;-1]).permute([0, 2, 1]);
    a.check(under(tiles([32, 64]), turned + &a.x), "x.mT * x[:, ::-1].mT + x");

    // A tile takes the whole of a short side.
    for (shape, tile) in [([1031, 5], [5, 256]), ([3, 1543], [512, 3])] {
        let a = sample::<f32>(&shape);
        a.check(under(tiles(tile), a.x.t().ascontiguousarray()), "x.T");
    }

    let a = sample::<i32>(&[39, 41]);
    let mut u = a.x.copy().eval()?;
    u.assign(s![1..-1, 1..-1], u.slice(s![2.., 1..-1]) + u.slice(s![1..-1, ..-2]))?;
    a.check(u, "x + np.pad(x[2:, 1:-1] + x[1:-1, :-2] - x[1:-1, 1:-1], 1)");
    Ok(())
}

pub fn windows() -> Result<()> {
    const STAGED: ForcedSchedule = ForcedSchedule { finds_windows: true, ..ForcedSchedule::PLAIN };
    const DIRECT: ForcedSchedule = ForcedSchedule { reads_windows_directly: true, ..STAGED };
    let (a, windows) = (sample::<u8>(&[141, 131]), "np.lib.stride_tricks.sliding_window_view");
    let boxes = a.x.sliding_window_view([3, 3], [0, 1]);
    a.check(under(STAGED, boxes.max([2, 3])), &format!("{windows}(x, (3, 3)).max((2, 3))"));
    let slice = |k: usize| a.x.slice(s![k / 3..k / 3 + 139, k % 3..k % 3 + 129]);
    let slices = (1..9).map(slice).fold(slice(0), |most, next| most.maximum(next));
    a.check(under(STAGED, slices), &format!("{windows}(x, (3, 3)).max((2, 3))"));
    for forced in [STAGED, DIRECT] {
        a.check(
            under(forced, a.x.sliding_window_view(31, 1).sum(2)),
            &format!("{windows}(x, 31, 1).sum(2)"),
        );
    }
    Ok(())
}

pub fn mathematics() -> Result<()> {
    let a = sample::<f16>(&[77]);
    let wide = (&a.x * 3).cast::<bf16>().cast::<f32>();
    a.check(wide.spacing(), "np.spacing((x * 3).astype('bfloat16').astype('f4'))");
    let a = sample::<i32>(&[77]);
    a.check(a.x.gcd(60).floor_divide(&a.x - 7), "np.gcd(x, 60) // (x - 7)");
    a.check(a.x.floor_divide(7) + &a.x % 9, "x // 7 + x % 9");
    let a = sample::<f32>(&[77]);
    a.check(a.x.pow(3) - (&a.x % 8).pow(5), "x ** 3 - (x % 8) ** 5");
    a.check_within(4, (&a.x * 4096).sin(), "np.sin(x.astype('f8') * 4096).astype('f4')");
    let a = sample::<f64>(&[77]);
    a.check_within(64, (&a.x / 128).erfinv().erf(), "x / 128");
    let a = sample::<Complex<f32>>(&[77]);
    let z = &a.x * Complex::new(0.01f32, 0.02);
    a.check_within(32, z.arcsin().exp(), "np.exp(np.arcsin(x * (0.01 + 0.02j)))");
    Ok(())
}

pub fn whole_rows() -> Result<()> {
    let a = sample::<f32>(&[3, 1031]);
    let any_length = ForcedSchedule { any_length: true, ..BLOCK };
    a.check(under(any_length, a.x.sum(1)), "x.sum(1)");
    a.check(under(any_length, a.x.cumsum(1)), "x.cumsum(1)");
    let a = sample::<f32>(&[37, 52]);
    a.check(under(SMALL_GROUP, a.x.argmax(1)), "x.argmax(1)");
    let a = sample::<f32>(&[5, 4096]);
    a.check(under(BLOCK, &a.x - a.x.max(Keep(1))), "x - x.max(1, keepdims=True)");
    let a = sample::<f64>(&[7, 5001]);
    a.check_within(64, under(BLOCK, a.x.var(1)), "x.var(1)");
    let a = sample::<Complex<f64>>(&[9, 27]);
    a.check_within(64, under(SMALL_GROUP, (&a.x + 1).prod(1)), "(x + 1).prod(1)");

    // Checked indices make spare threads skip their work, and these positions need 64 bits.
    let a = sample::<i64>(&[5, 101]);
    let far = cp::arange(0i64, 505 << 33, 1).slice(s![..;1isize << 33]);
    let terms = a.x.take_along_axis(&a.x, 1) + far.reshape([5, 101]);
    let expected = "np.take_along_axis(x, x, 1) + (np.arange(505) << 33).reshape(5, 101)";
    a.check(under(SMALL_GROUP, terms.cumsum(1)), &format!("({expected}).cumsum(1)"));
    Ok(())
}

pub fn shifted_rows() -> Result<()> {
    let forced = ForcedSchedule { group_size: 32, ..VECTORS };
    let a = sample::<u8>(&[5, 401]);
    let (x, last) = (a.x.slice(s![.., 1..]), a.x.slice(s![-1, 1..]));
    let ours = under(forced, x.clone().max(Keep(1)) - &x + last);
    a.check(ours, "x[:, 1:].max(1)[:, None] - x[:, 1:] + x[-1, 1:]");
    let a = sample::<i16>(&[65, 33]);
    a.check(under(forced, a.x.slice(s![..;-1, 1..]).max(0)), "x[::-1, 1:].max(0)");
    Ok(())
}

pub fn interleaved_rows() -> Result<()> {
    let whole = ForcedSchedule { group_size: 16, ..BLOCK };
    let a = sample::<f32>(&[67, 36]);
    a.check(under(whole, a.x.sum(0)), "x.sum(0)");
    let a = sample::<i32>(&[70, 5]);
    a.check(under(ForcedSchedule { group_size: 1, ..whole }, a.x.cumsum(0)), "x.cumsum(0)");
    let split = ForcedSchedule { splits: 5, ..whole };
    let a = sample::<f32>(&[1003, 7]);
    a.check(under(split, a.x.argmin(0)), "x.argmin(0)");
    a.check(under(whole, a.x.cumsum(0)), "x.cumsum(0)");
    a.check(under(split, a.x.cumsum(0)), "x.cumsum(0)");
    Ok(())
}

pub fn split_rows() -> Result<()> {
    let split = ForcedSchedule { splits: 7, ..BLOCK };
    let a = sample::<f32>(&[40_001]);
    a.check_within(8, under(split, a.x.var(..)), "x.astype('f8').var().astype('f4')");
    let expected = "np.log(np.exp(x.astype('f8')).sum()).astype('f4')";
    a.check_within(8, under(split, a.x.logsumexp(..)), expected);
    a.check(under(split, &a.x - a.x.nanmax(Keep(0))), "x - x.max()");
    let a = sample::<f64>(&[2, 20_001]);
    a.check(under(split, a.x.cumsum(1)), "x.cumsum(1)");
    Ok(())
}

/// A tile is barely longer than a row, and blocks write short rows through shared memory.
pub fn fitted_rows() -> Result<()> {
    let fitted = ForcedSchedule { skips_bounds_checks: true, stages_output: true, ..SMALL_GROUP };
    let a = sample::<f32>(&[263, 13]);
    a.check(under(fitted, &a.x - a.x.max(Keep(1))), "x - x.max(1, keepdims=True)");
    let a = sample::<f32>(&[83, 101]);
    a.check(under(ForcedSchedule { group_size: 16, unroll: 7, ..fitted }, a.x.sum(1)), "x.sum(1)");
    Ok(())
}

pub fn rows_with_tails() -> Result<()> {
    let tails = ForcedSchedule { allows_tail: true, splits: 3, ..SMALL_GROUP };
    let a = sample::<u8>(&[3, 1031]);
    a.check(under(tails, a.x.max(1)), "x.max(1)");
    let a = sample::<f32>(&[1031]);
    a.check(under(tails, a.x.cumsum(0)), "x.cumsum(0)");
    Ok(())
}

pub fn pairs() -> Result<()> {
    let a = sample::<i16>(&[35, 33]);
    let tiles = ForcedSchedule { pair_tile: Some([32, 32]), ..BLOCK };
    a.check(under(tiles, a.x.slice(s![..33]).matmul(a.x.t())), "x[:33] @ x.T");
    a.check(under(tiles, a.x.t().matmul(&a.x)), "x.T @ x");
    Ok(())
}

pub fn float_pairs() -> Result<()> {
    let forced = ForcedSchedule { avoids_f64: true, splits: 7, ..BLOCK };
    let a = sample::<f32>(&[40_001]);
    a.check(under(forced, a.x.cumsum(0)), "x.cumsum(0)");
    a.check_within(8, under(forced, a.x.var(..)), "x.astype('f8').var().astype('f4')");
    let expected = "np.log(np.exp(x.astype('f8')).sum()).astype('f4')";
    a.check_within(8, under(forced, a.x.logsumexp(..)), expected);
    Ok(())
}

//! Reductions and scans.

use super::*;

/// Factors whose product neither overflows nor becomes subnormal, which a CPU is slow at.
fn near_one(shape: impl cp::traits::Shape) -> Input<Array<f32>> {
    uniform(0.999..1.001, shape)
}

fn softmax(a: &Array<f32>) -> Expr<f32> {
    let powers = (a - a.max(Keep(1))).exp();
    &powers / powers.clone().sum(Keep(1))
}

rows! { |n, rng|
    sum(B; a = f(n)) => a.sum(..);
    sum_f16(B; a = uniform::<f16>(-1.0..1.0, n)) => a.sum(..);
    sum_f64(N; a = d(n)) => a.sum(..);
    sum_i32(B; a = words(K, n)) => a.sum(..);
    sum_complex(N; a = c(n)) => a.sum(..);
    sum_axis0(side(8192); a = f([n, n])) => a.sum(0);
    sum_axis1(side(8192); a = f([n, n])) => a.sum(1);
    sum_narrow0(Q; a = f([n, 3])) => a.sum(0);
    sum_narrow1(N; a = f([n, 3])) => a.sum(1);
    sum_middle(side(1024); a = f([n, 64, n])) => a.sum(1);
    prod(B; a = near_one(n)) => a.prod(..);
    mean(B; a = f(n)) => a.mean(..);
    max(B; a = f(n)) => a.max(..);
    max_u8(B; a = bytes(n)) => a.max(..);
    max_axis0(side(8192); a = f([n, n])) => a.max(0);
    min(side(8192); a = f([n, n])) => a.min(1);
    ptp(B; a = f(n)) => a.ptp(..);
    argmax(B; a = f(n)) => a.argmax(..);
    argmax_axis0(side(8192); a = f([n, n])) => a.argmax(0);
    argmin(count(K * K); a = f([n, 50])) => a.argmin(1);
    all(B; m = uniform::<bool>(1.0..2.0, n)) => m.all(..);
    any(B; m = uniform::<bool>(0.0..1.0, n)) => m.any(..);
    count_nonzero(B; m = mask(n)) => m.count_nonzero(..);
    var(N; a = f(n)) => a.var(..);
    std(side(8192); a = f([n, n])) => a.std(1);
    var_ddof(side(8192); a = f([n, n])) => a.var_ddof(0, 1);
    std_ddof(count(K * K); a = f([n, 50])) => a.std_ddof(1, 1);
    logsumexp(side(8192); a = f([n, n])) => a.logsumexp(1);
    softmax(side(8192); a = f([n, n])) => softmax(&a);
    window_max_2d(side(2048); a = f([n, n])) => a.sliding_window_view([7, 7], [0, 1]).max([2, 3]);
    window_mean(N; a = f(n)) => a.sliding_window_view([32], 0).mean(1);
    nansum(N; a = f(n)) => a.nansum(..);
    nanprod(side(4096); a = near_one([n, n])) => a.nanprod(1);
    nanmean(side(4096); a = f([n, n])) => a.nanmean(0);
    nanmax(N; a = f(n)) => a.nanmax(..);
    nanmin(side(4096); a = f([n, n])) => a.nanmin(1);
    nanargmax(N; a = f(n)) => a.nanargmax(..);
    nanargmin(side(4096); a = f([n, n])) => a.nanargmin(1);
    nanvar(side(4096); a = f([n, n])) => a.nanvar(1);
    nanstd(side(4096); a = f([n, n])) => a.nanstd(0);
    nanvar_ddof(N; a = f(n)) => a.nanvar_ddof(.., 1);
    nanstd_ddof(side(4096); a = f([n, n])) => a.nanstd_ddof(1, 1);
    cumsum(B; a = f(n)) => a.cumsum(0);
    cumsum_i64(N; a = ints(K, n)) => a.cumsum(0);
    cumsum_axis0(side(4096); a = f([n, n])) => a.cumsum(0);
    cumsum_axis1(side(4096); a = f([n, n])) => a.cumsum(1);
    cumsum_rows16(count(K * K); a = f([n, 16])) => a.cumsum(1);
    cumprod(N; a = near_one(n)) => a.cumprod(0);
    nancumsum(N; a = f(n)) => a.nancumsum(0);
    nancumprod(N; a = near_one(n)) => a.nancumprod(0);
    masked_sum(B; a = f(n), m = mask(n)) => a.masked(&m).sum(..);
    masked_var(side(8192); a = f([n, n]), m = mask([n, n])) => a.masked(&m).var(1, 0);
    add_reduceat(N; a = f(n), i = starts(n, n / 16)) => a.add_reduceat(&i, 0);
    multiply_reduceat(count(256 * K); a = f([n, 64]), i = starts(n, n / 4))
        => a.multiply_reduceat(&i, 0);
    maximum_reduceat(N; a = f(n), i = starts(n, n / 256)) => a.maximum_reduceat(&i, 0);
    minimum_reduceat(N; a = f(n), i = starts(n, 8)) => a.minimum_reduceat(&i, 0);
}

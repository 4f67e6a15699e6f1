//! Products of vectors and matrices, and sums of broadcast products.

use cupric::Precision;

use cupric::spatial::{self, Metric};

use super::*;

fn squared_distances(x: &Array<f32>, y: &Array<f32>) -> Expr<f32> {
    (x.slice(s![.., NewAxis]) - y).pow(2).sum(-1)
}

/// The index of the nearest centre to each point.
fn nearest(points: &Array<f32>, centres: &Array<f32>) -> Expr<i64> {
    squared_distances(points, centres).argmin(1)
}

rows! { |n, rng|
    matmul(side(2048); a = f([n, n]), b = f([n, n])) => a.matmul(&b);
    matmul_f16(side(1024); a = h([n, n]), b = h([n, n])) => a.matmul(&b);
    matmul_f64(side(2048); a = d([n, n]), b = d([n, n])) => a.matmul(&b);
    matmul_complex(side(1024); a = c([n, n]), b = c([n, n])) => a.matmul(&b);
    matmul_i32(side(1024); a = words(100, [n, n])) => a.matmul(&a);
    matmul_with(side(2048); a = f([n, n]), b = f([n, n])) => a.matmul_with(&b, Precision::Full);
    matmul_vector(side(8192); a = f([n, n]), b = f(n)) => a.matmul(&b);
    matmul_tall(Q; a = f([n, 3]), b = f([3, 3])) => a.matmul(&b);
    matmul_gram(count(K * K); a = f([n, 16])) => a.t().matmul(&a);
    matmul_stack3(count(K * K); a = f([n, 3, 3]), b = f([n, 3, 3])) => a.matmul(&b);
    matmul_stack32(count(16 * K); a = f([n, 32, 32]), b = f([n, 32, 32])) => a.matmul(&b);
    dot(B; a = f(n), b = f(n)) => a.dot(&b);
    vdot(N; a = c(n), b = c(n)) => a.vdot(&b);
    vecdot(count(256 * K); a = f([n, 128]), b = f([n, 128])) => a.vecdot(&b);
    vecdot_along(side(4096); a = f([n, n]), b = f([n, n])) => a.vecdot_along(&b, 0);
    inner(side(2048); a = f([n, 256]), b = f([n, 256])) => a.inner(&b);
    outer(side(8192); a = f(n), b = f(n)) => a.outer(&b);
    kron(side(1024); a = f([n, n]), b = f([8, 8])) => a.kron(&b);
    cross(Q; a = f([n, 3]), b = f([n, 3])) => a.cross(&b);
    cross_along(Q; a = f([3, n]), b = f([3, n])) => a.cross_along(&b, 0);
    tensordot(side(1024); a = f([n, 32, 32]), b = f([32, 32, n])) => a.tensordot(&b, 2);
    tensordot_axes(side(1024); a = f([n, 32, n]), b = f([32, 16])) => a.tensordot_axes(&b, 1, 0);
    einsum(count(K); a = f([n, 128, 64]), b = f([n, 128, 64]))
        => cp::einsum("bik,bjk->bij", [&a, &b]);
    einsum_with(side(2048); a = f([n, 64]), b = f([64, 64]))
        => cp::einsum_with("ij,jk,ik->i", [&a, &b, &a], Precision::Full);
    pairwise_3(side(4096); x = f([n, 3])) => squared_distances(&x, &x).sqrt();
    pairwise_64(side(2048); x = f([n, 64])) => squared_distances(&x, &x).sqrt();
    nearest_2(count(128 * K); x = f([n, 2]), y = f([64, 2])) => nearest(&x, &y);
    nearest_4(count(128 * K); x = f([n, 4]), y = f([64, 4])) => nearest(&x, &y);
    nearest_8(count(128 * K); x = f([n, 8]), y = f([64, 8])) => nearest(&x, &y);
    nearest_12(count(128 * K); x = f([n, 12]), y = f([64, 12])) => nearest(&x, &y);
    nearest_16(count(128 * K); x = f([n, 16]), y = f([64, 16])) => nearest(&x, &y);
    nearest_20(count(128 * K); x = f([n, 20]), y = f([64, 20])) => nearest(&x, &y);
    nearest_24(count(128 * K); x = f([n, 24]), y = f([64, 24])) => nearest(&x, &y);
    nearest_32(count(128 * K); x = f([n, 32]), y = f([64, 32])) => nearest(&x, &y);
    nearest_48(count(128 * K); x = f([n, 48]), y = f([64, 48])) => nearest(&x, &y);
    nearest_64(count(128 * K); x = f([n, 64]), y = f([64, 64])) => nearest(&x, &y);
    nearest_128(count(128 * K); x = f([n, 128]), y = f([64, 128])) => nearest(&x, &y);
    nearest_256(count(128 * K); x = f([n, 256]), y = f([64, 256])) => nearest(&x, &y);
    nearest_centre_20(count(K * K); x = f([n, 20]), y = f([64, 20])) => nearest(&x, &y);
    nearest_centre_24(count(K * K); x = f([n, 24]), y = f([64, 24])) => nearest(&x, &y);
    cdist(side(4096); a = f([n, 16]), b = f([n, 16])) => spatial::cdist(&a, &b, Metric::Euclidean);
    cdist_cityblock(side(2048); a = f([n, 64]), b = f([n, 64]))
        => spatial::cdist(&a, &b, Metric::Cityblock);
    cdist_cosine(side(4096); a = f([n, 256]), b = f([n, 256]))
        => spatial::cdist(&a, &b, Metric::Cosine);
}

//! Functions that make an array from a shape or a formula.

use super::*;

rows! { |n, rng|
    zeros(B) => cp::zeros::<f32>(n);
    ones(B) => cp::ones::<f32>(n);
    full(B) => cp::full(n, 2.5f32);
    empty(B) => cp::empty::<f32>(n);
    zeros_like(B; a = f(n).partly_used()) => cp::zeros_like(&a);
    ones_like(B; a = f(n).partly_used()) => cp::ones_like(&a);
    full_like(B; a = f(n).partly_used()) => cp::full_like(&a, 2.5);
    empty_like(B; a = f(n).partly_used()) => cp::empty_like(&a);
    arange(N) => cp::arange(0, n as i64, 1);
    linspace(N) => cp::linspace(0.0f64, 1.0, n);
    logspace(N) => cp::logspace(0.0f64, 3.0, n);
    eye(side(8192)) => cp::eye::<f32>(n);
    eye_at(side(8192)) => cp::eye_at::<f32>([n, n], 1);
    identity(side(8192)) => cp::identity::<f32>(n);
    meshgrid(side(4096); x = f(n), y = f(n)) => cp::meshgrid([&x, &y]).map(Expr::copy);
    meshgrid_ij(side(4096); x = f(n), y = f(n)) => cp::meshgrid_ij([&x, &y]).map(Expr::copy);
    bartlett(N) => cp::bartlett::<f64>(n);
    blackman(N) => cp::blackman::<f64>(n);
    hamming(N) => cp::hamming::<f64>(n);
    hanning(N) => cp::hanning::<f64>(n);
    tril_indices(side(4096)) => cp::tril_indices(n);
    triu_indices(side(4096)) => cp::triu_indices(n);
    tril_indices_at(side(4096)) => cp::tril_indices_at([n, n], -1);
    triu_indices_at(side(4096)) => cp::triu_indices_at([n, n], 1);
    iota(N) => cp::iota(n);
    indices(side(4096)) => cp::indices([n, n]);
    mgrid(side(4096)) => cp::stack(cp::mgrid([0..n, 0..n]), 0);
    ogrid(side(4096)) => cp::ogrid([0..n, 0..n]).into_iter().sum::<Expr<i64>>();
    tri(side(8192)) => cp::tri::<f32>([n, n], 0);
    vander(M; a = d(n)) => a.vander(8).copy();
    kaiser(N) => cp::kaiser::<f64>(n, 8.0);
    outer_with(side(8192); a = f(n), b = f(n)) => a.outer_with(&b, cp::subtract);
}

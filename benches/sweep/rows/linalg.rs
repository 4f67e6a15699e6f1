//! Solvers, factorisations and norms, of one matrix and of stacks.

use cupric::linalg::{self, MatrixOrder, TriangularOptions};

use super::*;

rows! { |n, rng|
    solve(side(1024); a = spd_f64(n), b = d(n)) => linalg::solve(&a, &b);
    solve_stack4(count(256 * K); a = spd(n, 4), b = f([n, 4, 1])) => linalg::solve(&a, &b);
    solve_stack32(count(4 * K); a = spd(n, 32), b = f([n, 32, 1])) => linalg::solve(&a, &b);
    inv(side(1024); a = spd_f64(n)) => linalg::inv(&a);
    inv_stack3(count(256 * K); a = spd(n, 3)) => linalg::inv(&a);
    inv_stack16(count(16 * K); a = spd(n, 16)) => linalg::inv(&a);
    det(side(1024); a = spd_f64(n)) => linalg::det(&a);
    det_stack3(count(K * K); a = spd(n, 3)) => linalg::det(&a);
    slogdet(count(64 * K); a = spd(n, 8)) => linalg::slogdet(&a);
    cholesky(side(2048); a = spd_f64(n)) => linalg::cholesky(&a);
    cholesky_stack8(count(64 * K); a = spd(n, 8)) => linalg::cholesky(&a);
    qr(side(1024); a = d([n, n])) => linalg::qr(&a);
    qr_stack16(count(512); a = f([n, 16, 16])) => linalg::qr(&a);
    qr_complete(side(1024); a = d([n, n / 2])) => linalg::qr_complete(&a);
    eigh(side(512); a = spd_f64(n)) => linalg::eigh(&a);
    eigh_stack3(count(16 * K); a = spd(n, 3)) => linalg::eigh(&a);
    eigh_stack64(count(32); a = spd(n, 64)) => linalg::eigh(&a);
    eigvalsh(count(K); a = spd(n, 16)) => linalg::eigvalsh(&a);
    svd(side(256); a = d([n, n])) => linalg::svd(&a);
    svd_stack3(count(16 * K); a = f([n, 3, 3])) => linalg::svd_reduced(&a);
    svd_stack_tall(count(64); a = f([n, 100, 3])) => linalg::svd_reduced(&a);
    svdvals(side(256); a = d([n, n])) => linalg::svdvals(&a);
    lstsq_tall(elements(256 * K); a = f([n, 16]), b = f(n)) => linalg::lstsq(&a, &b);
    lstsq_rcond(side(256); a = d([2 * n, n]), b = d(2 * n)) => linalg::lstsq_rcond(&a, &b, 1e-9);
    polyfit(M; x = d(n), y = d(n)) => x.polyfit(&y, 3);
    pinv(side(256); a = d([2 * n, n])) => linalg::pinv(&a);
    pinv_rcond(count(4 * K); a = spd(n, 4)) => linalg::pinv_rcond(&a, 1e-5);
    matrix_rank(side(256); a = d([n, n])) => linalg::matrix_rank(&a);
    matrix_rank_tol(side(256); a = d([n, n])) => linalg::matrix_rank_tol(&a, 0.5);
    cond(side(256); a = spd_f64(n)) => linalg::cond(&a);
    cond_order(side(1024); a = spd_f64(n)) => linalg::cond_order(&a, MatrixOrder::One);
    matrix_power(side(1024); a = d([n, n])) => linalg::matrix_power(&a, 5);
    norm(B; a = f(n)) => linalg::norm(&a);
    norm_axes(N; a = f([n, 3])) => linalg::norm_axes(&a, 1);
    vector_norm(side(8192); a = f([n, n])) => linalg::vector_norm(&a, 1, 1.0);
    matrix_norm(side(8192); a = f([n, n])) => linalg::matrix_norm(&a, MatrixOrder::One);
    solve_triangular(side(2048); a = spd_f64(n), b = d(n)) => linalg::solve_triangular(&a, &b);
    solve_triangular_with(count(16 * K); a = spd(n, 8), b = f([n, 8, 1]))
        => linalg::solve_triangular_with(&a, &b, TriangularOptions::new().lower(true));
    cho_solve(side(2048); l = spd_f64(n), b = d([n, 16])) => linalg::cho_solve(&l, &b);
    lu_solve(side(1024); a = spd_f64(n), b = d([n, 16]))
        => linalg::lu_solve(&linalg::lu_factor(&a)?, &b);
    eig(side(256); a = d([n, n])) => linalg::eig(&a);
    eigvals(count(64); a = d([n, 8, 8])) => linalg::eigvals(&a);
    roots(side(256); p = d(n)) => p.roots();
    eigh_with(side(512); a = spd_f64(n), b = spd_f64(n)) => linalg::eigh_with(&a, &b);
    eigvalsh_with(side(512); a = spd_f64(n), b = spd_f64(n)) => linalg::eigvalsh_with(&a, &b);
    expm(side(1024); a = uniform::<f64>(-0.1..0.1, [n, n])) => linalg::expm(&a);
    expm_stack4(count(64 * K); a = f([n, 4, 4])) => linalg::expm(&a);
    block_diag(side(256); a = many(16, [n, n])) => linalg::block_diag(&a);
    multi_dot(side(4096); a = f([n, 64]), b = f([64, n]), c = f([n, 256]))
        => linalg::multi_dot([&a, &b, &c]);
    tensorsolve(side(1024); a = spd_f64(n), b = d(n))
        => linalg::tensorsolve(a.reshape([n, 1, n]), &b);
    tensorinv(side(1024); a = spd_f64(n)) => linalg::tensorinv(a.reshape([n, 1, n]), 2);
}

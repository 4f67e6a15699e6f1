//! Sparse matrices and their solvers. A row's matrix is named `sp`, by which the check of coverage knows its methods.

use cupric::sparse::{self, Coo, Csr, Options};

use super::*;

const GRID: Length = side(2048);
const SMALL_GRID: Length = side(256);

/// Has a solver take this many steps, or restarts, whatever its residual.
fn steps<'a>(count: usize) -> Options<'a, f64> {
    Options::new().rtol(0.0).maxiter(count)
}

rows! { |n, rng|
    spmv_small_grid(SMALL_GRID; sp = laplacian(n), x = d(n * n)) => sp.matmul(&x);
    spmv_grid(GRID; sp = laplacian(n), x = d(n * n)) => sp.matmul(&x);
    spmv_uneven(Q; sp = uneven_rows(n), x = d(n)) => sp.matmul(&x);
    spmv_transposed(Q; sp = uneven_rows(n), x = d(n)) => sp.t().matmul(&x);
    spmm_uneven(Q; sp = uneven_rows(n), x = d([n, 16])) => sp.matmul(&x);
    spmm_grid(GRID; sp = laplacian(n), x = d([n * n, 16])) => sp.matmul(&x);
    spgemm_grid(GRID; sp = laplacian(n)) => sp.matmul(&sp);
    spgemm_uneven(elements(64 * K); sp = uneven_rows(n)) => sp.matmul(&sp);
    sp_triplets(Q; i = quartic(n, 8 * n), j = words(n, 8 * n), v = d(8 * n)) => Coo::new(&i, &j, &v, [n, n])?.to_csr();
    cg_small_grid(SMALL_GRID; sp = laplacian(n), b = d(n * n)) => sparse::cg_with(&sp, &b, steps(200));
    cg_grid(GRID; sp = laplacian(n), b = d(n * n)) => sparse::cg_with(&sp, &b, steps(200));
    gmres_grid(GRID; sp = laplacian(n), b = d(n * n)) => sparse::gmres_with(&sp, &b, steps(5));

    minres(side(1024); sp = laplacian(n), b = d(n * n)) => sparse::minres_with(&sp, &b, steps(50));
    bicgstab(side(1024); sp = laplacian(n), b = d(n * n)) => sparse::bicgstab_with(&sp, &b, steps(50));
    lsqr(side(1024); sp = laplacian(n), b = d(n * n)) => sparse::lsqr_with(&sp, &b, steps(50));
    eigsh(side(128); sp = laplacian(n)) => sparse::eigsh(&sp, 4)?.0;
    svds(elements(256 * K); sp = uneven_rows(n)) => sparse::svds(&sp, 4)?.1;
    sp_jacobi(GRID; sp = laplacian(n), b = d(n * n)) => sparse::jacobi(&sp)?.solve(&b);
    sp_ilu0(SMALL_GRID; sp = laplacian(n), b = d(n * n)) => sparse::ilu0(&sp)?.solve(&b);
    splu(side(128); sp = laplacian(n), b = d(n * n)) => sparse::splu(&sp)?.solve(&b);
    spsolve(side(128); sp = laplacian(n), b = d(n * n)) => sparse::spsolve(&sp, &b);
    sp_triangular(SMALL_GRID; sp = laplacian(n), b = d(n * n)) => sparse::triangular(&sp.triu()?)?.solve(&b);
    spsolve_triangular(SMALL_GRID; sp = laplacian(n), b = d(n * n)) => sparse::spsolve_triangular(&sp.tril()?, &b);

    sp_parts(GRID; sp = laplacian(n))
        => Csr::from_parts(sp.indptr().cast::<i32>(), sp.indices().cast::<i32>(), sp.data(), sp.shape());
    sp_from_dense(side(4096); a = d([n, n])) => Csr::from_dense(cp::where_(a.lt(0.1), &a, 0.0));
    sp_to_dense(side(64); sp = laplacian(n)) => sp.to_dense();
    sp_to_csr(Q; sp = uneven_rows(n)) => { let sp = sp.t(); sp.to_csr() };
    sp_to_csc(GRID; sp = laplacian(n)) => sp.to_csc();
    sp_to_coo(GRID; sp = laplacian(n)) => sp.to_coo();
    sp_to_device(GRID; sp = laplacian(n)) => sp.to_device(sp.device());
    sp_eye(Q) => sparse::eye::<f64>(n);
    sp_diags(Q; a = d(n)) => sparse::diags([&a, &a, &a], [-1, 0, 1], [n, n]);
    sp_kron(elements(16 * K); sp = uneven_rows(n), b = laplacian(4)) => sparse::kron(&sp, &b);
    sp_random(count(16 * K)) => sparse::random::<f64>([n, n], 0.01, &mut rng);
    sp_vstack(GRID; sp = laplacian(n)) => sparse::vstack([&sp, &sp]);
    sp_hstack(GRID; sp = laplacian(n)) => sparse::hstack([&sp, &sp]);
    sp_block_diag(GRID; sp = laplacian(n)) => sparse::block_diag([&sp, &sp]);
    sp_block_array(GRID; sp = laplacian(n)) => sparse::block_array([[Some(&sp), Some(&sp)], [Some(&sp), None]]);
    sp_add(GRID; sp = laplacian(n), b = laplacian(n)) => &sp + &b;
    sp_subtract(GRID; sp = laplacian(n), b = uneven_rows(n * n)) => &sp - &b;
    sp_multiply(GRID; sp = laplacian(n), b = laplacian(n)) => sp.multiply(&b);
    sp_scale_rows(Q; sp = uneven_rows(n), w = d([n, 1])) => sp.multiply(&w);
    sp_scale(GRID; sp = laplacian(n)) => &sp * 2.0;
    sp_map(Q; sp = uneven_rows(n)) => sp.map(|v| v.sqrt());
    sp_cast(GRID; sp = laplacian(n)) => sp.cast::<f32>();
    sp_conj(GRID; sp = laplacian(n)) => sp.conj();
    sp_eliminate_zeros(Q; sp = uneven_rows(n)) => sp.map(|v| v.round()).and_then(|sp| sp.eliminate_zeros());
    sp_sum(Q; sp = uneven_rows(n)) => sp.sum(1);
    sp_mean(Q; sp = uneven_rows(n)) => sp.mean(0);
    sp_max(Q; sp = uneven_rows(n)) => sp.max(1);
    sp_min(GRID; sp = laplacian(n)) => sp.min(1);
    sp_count_nonzero(Q; sp = uneven_rows(n)) => sp.count_nonzero(..);
    sp_at(Q; sp = uneven_rows(n), i = ints(n, n), j = ints(n, n)) => sp.at(&i, &j);
    sp_diagonal(GRID; sp = laplacian(n)) => sp.diagonal();
    sp_diagonal_at(Q; sp = uneven_rows(n)) => sp.diagonal_at(3);
    sp_tril(GRID; sp = laplacian(n)) => sp.tril_at(-1);
    sp_triu(Q; sp = uneven_rows(n)) => sp.triu_at(1);
    sp_slice(GRID; sp = laplacian(n)) => sp.slice(s![n..-1, n..-1]);
    sp_take(Q; sp = uneven_rows(n), i = shuffled(n)) => sp.take(&i, 0);
    sp_compress(Q; sp = uneven_rows(n), m = mask(n)) => sp.compress(&m, 1);
    sp_npz(side(128); sp = laplacian(n), p = file(1)) => sparse::save_npz(&p, &sp).and_then(|()| sparse::load::<f64>(&p));
    sp_matrix_market(side(128); sp = laplacian(n), p = file(1))
        => sparse::save_matrix_market(&p, &sp).and_then(|()| sparse::load::<f64>(&p));
}

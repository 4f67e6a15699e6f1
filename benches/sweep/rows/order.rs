//! Sorting and searching.

use super::*;

rows! { |n, rng|
    sort(N; a = f(n)) => a.sort(-1);
    small_sort(small(64); a = f(n)) => a.sort(-1);
    sort_f64(N; a = d(n)) => a.sort(-1);
    sort_i64(N; a = ints(1000, n)) => a.sort(-1);
    sort_u8(N; a = bytes(n)) => a.sort(-1);
    sort_rows(side(4096); a = f([n, n])) => a.sort(-1);
    sort_rows16(count(K * K); a = f([n, 16])) => a.sort(-1);
    sort_axis0(side(2048); a = f([n, n])) => a.sort(0);
    argsort(N; a = f(n)) => a.argsort(-1);
    topk_rows(side(4096); a = f([n, n])) => a.top_k(10, -1);
    searchsorted(N; a = ascending(n / 4), v = f(n)) => a.searchsorted(&v);
    searchsorted_right(N; a = ascending(K), v = f(n)) => a.searchsorted_right(&v);
    interp(N; x = d(n), p = ascending(K), y = d(K)) => x.interp(&p, &y);
    interp_or(N; x = d(n), p = ascending(n / 16), y = d(n / 16)) => x.interp_or(&p, &y, 0.0, 1.0);
    isin(N; a = ints(n, n), b = ints(n, n / 16)) => a.isin(&b);
    isin_few(N; a = ints(100, n), b = ints(100, 8)) => a.isin(&b);
    unique(N; a = f(n)) => a.unique();
    unique_counts(N; a = ints(1000, n)) => a.unique_counts();
    unique_index(N; a = ints(n / 4, n)) => a.unique_index();
    unique_inverse(N; a = ints(n / 4, n)) => a.unique_inverse();
    top_k(N; a = f(n)) => a.top_k(100, -1);
    bottom_k_rows64(count(256 * K); a = f([n, 64])) => a.bottom_k(4, -1);
    partition(N; a = f(n)) => a.partition(n / 2, -1);
    argpartition(side(4096); a = f([n, n])) => a.argpartition(10, -1);
    lexsort(Q; a = ints(K, [2, n])) => cp::lexsort(a.unstack(0)?);
    unique_rows(elements(64 * K); a = ints(16, [n, 3])) => a.unique_all(0)?.values;
    intersect1d(Q; a = ints(n, n), b = ints(n, n)) => a.intersect1d(&b);
    union1d(Q; a = ints(n, n), b = ints(n, n)) => a.union1d(&b);
    setdiff1d(Q; a = ints(n, n), b = ints(n, n)) => a.setdiff1d(&b);
    setxor1d(Q; a = ints(n, n), b = ints(n, n)) => a.setxor1d(&b);
}

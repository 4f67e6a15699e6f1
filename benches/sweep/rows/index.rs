//! Gathers, masks and scatters.

use super::*;

/// A new vector of zeros, after `scatter` has added to it.
fn sums_at<T: cp::Number>(
    len: usize,
    scatter: impl Fn(&mut Array<T>) -> cp::Result<()>,
) -> cp::Result<Array<T>> {
    let mut sums = cp::zeros(len).eval()?;
    scatter(&mut sums).map(|()| sums)
}

rows! { |n, rng|
    take(N; a = f(n), i = ints(n, n)) => a.take(&i, 0);
    take_rows(count(256 * K); a = f([n, 128]), i = ints(n, n)) => a.take(&i, 0);
    take_columns(side(4096); a = f([n, n]), i = ints(n, n)) => a.take(&i, 1);
    take_table(N; a = f(256), i = ints(256, n)) => a.take(&i, 0);
    take_along_axis(side(4096); a = f([n, n]), i = ints(n, [n, n])) => a.take_along_axis(&i, 1);
    at(side(4096); a = f([n, n]), i = ints(n, n * n), j = ints(n, n * n)) => a.at((&i, &j));
    extract(B; a = f(n), m = mask(n)) => a.extract(&m);
    compress(count(256 * K); a = f([n, 64]), m = mask(n)) => a.compress(&m, 0);
    flatnonzero(B; m = mask(n)) => m.flatnonzero();
    nonzero(side(4096); m = mask([n, n])) => m.nonzero();
    argwhere(side(4096); m = mask([n, n])) => m.argwhere();
    unravel_index(N; i = ints(999_000, n)) => i.unravel_index([1000, 999]);
    put_sparse(B; a = f(n).partly_used(), i = ints(n, n / 64), v = f(n / 64)) => a.put(&i, &v);
    put_dense(N; a = f(n), i = shuffled(n), v = f(n)) => a.put(&i, &v);
    put_scalar(N; a = f(n), i = ints(n, n / 4)) => a.put(&i, 0.0);
    small_put(small(K); a = f(n), i = ints(n, 100), v = f(100)) => a.put(&i, &v);
    put_rows(count(256 * K); a = f([n, 64]), i = shuffled(n), v = f([n, 64])) => a.put_at(&i, &v);
    put_along_axis(count(256 * K); a = f([n, 100]).partly_used(), i = ints(100, [n, 1]), v = f([n, 1]))
        => a.put_along_axis(&i, &v, 1);
    place(B; a = f(n), m = mask(n)) => a.place(&m, 0.0);
    add_at(N; a = f(n / 16).updated(), i = ints(n / 16, n), v = f(n)) => a.add_at(&i, &v);
    add_at_rows(count(256 * K); a = f([K, 64]), i = ints(K, n), v = f([n, 64])) => a.add_at(&i, &v);
    add_at_f16(M; i = ints(K, n), v = h(n)) => sums_at::<f16>(K, |sums| sums.add_at(&i, &v));
    add_at_skewed(N; i = skewed(n / 16, n), v = f(n))
        => sums_at::<f32>(n / 16, |sums| sums.add_at(&i, &v));
    small_add_at(small(K); a = f(n), i = ints(n, 100), v = f(100)) => a.add_at(&i, &v);
    maximum_at(N; a = f(n / 16).updated(), i = ints(n / 16, n), v = f(n)) => a.maximum_at(&i, &v);
    minimum_at_skewed(N; a = f(K).updated(), i = skewed(K, n), v = f(n)) => a.minimum_at(&i, &v);
    delete(side(8192); a = f([n, n])) => a.delete(5, 1);
    delete_many(N; a = f(n), i = ints(n, n / 16)) => a.delete(&i, 0);
    insert(side(8192); a = f([n, n]), b = f(n)) => a.insert(5, &b, 0);
    insert_many(N; a = f(n), i = ints(n, n / 16)) => a.insert(&i, 0.5, 0);
    choose(N; i = ints(4, n), a = many(4, n)) => cp::choose(&i, &a);
    select(N; a = f(n), b = f(n)) => cp::select([a.lt(0.3), b.lt(0.3)], [&a, &b], 0.0);
    ravel_multi_index(N; i = ints(K, n), j = ints(K, n)) => cp::ravel_multi_index([&i, &j], [K, K]);
    ix_(side(4096); a = f([n, n]), i = shuffled(n)) => a.at(cp::ix_((&i, &i)));
}

//! Iterators, and the methods of slices that search and sort.

use cupric as cp;

/// Seven values with repeats.
#[cp::device]
fn items(a: i8, b: i8) -> [i64; 7] {
    let (a, b) = (a as i64, b as i64);
    [a, b, 3, a - b, -1, b, a * b % 5]
}

/// A number that depends on each item and on their order.
#[cp::device]
fn hash(all: impl IntoIterator<Item = i64>) -> i64 {
    all.into_iter().fold(1, |hash, item| hash.wrapping_mul(31).wrapping_add(item))
}

#[cp::device]
fn evens(all: &[i64]) -> impl Iterator<Item = i64> + '_ {
    all.iter().copied().filter(|x| x % 2 == 0)
}

agree!(adapters, |a: i8, b: i8| -> i64, 0, [
    hash(items(a, b).iter().map(|x| x * 2).filter(|&x| x > 0)),
    hash(items(a, b).iter().zip(&items(b, a)[2..]).enumerate().map(|(k, (x, y))| k as i64 * x - y)),
    hash(items(a, b).into_iter().enumerate().rev().map(|(k, x)| k as i64 * x)),
    hash(items(a, b).into_iter().zip(0..b).rev().map(|(x, k)| x * k as i64)),
    hash(items(a, b).into_iter().skip(a as usize % 9).step_by(b as usize % 3 + 1).take(3)),
    hash(items(a, b).into_iter().step_by(3).rev().chain([5, 6]).skip(1)),
    hash(evens(&items(a, b)).skip(1).step_by(2)),
    hash(items(a, b).into_iter().filter_map(|x| 100i64.checked_div(x)).take_while(|&x| x != 33)),
    hash(items(a, b).into_iter().skip_while(|&x| x < 0).map_while(|x| (x != -1).then_some(x + 1))),
    hash(items(a, b).into_iter().scan(0, |sum, x| { *sum += x; (*sum < 100).then_some(*sum) })),
    hash((0..a as i64 % 5).flat_map(|i| (0..i).map(move |j| i * j + b as i64))),
    hash([[1, a as i64], [b as i64, 4]].into_iter().flatten()),
    hash((a..=b).rev().step_by(50).map(i64::from)),
    hash((a as i64..).step_by(7).zip(std::iter::repeat(b as i64)).map(|(x, y)| x * y).take(4).chain(std::iter::once(9))),
    hash(items(a, b).chunks_exact(3).map(|part| part[0] * part[2])) + items(a, b).chunks_exact(3).remainder()[0],
    hash(items(a, b).chunks(b as usize % 4 + 1).map(|part| part.iter().sum::<i64>() * part.len() as i64)),
    hash(items(a, b).windows(a as usize % 9 + 1).rev().map(|part| part[0] - part[part.len() - 1])),
    { let mut all = items(a, b); all.iter_mut().zip(1..).for_each(|(x, k)| *x *= k); for part in all.chunks_exact_mut(2) { part.swap(0, 1); } hash(all) },
    { let mut calls = 0; let found = items(a, b).iter().map(|x| { calls += 1; x }).skip(1).any(|&x| x == 3); calls + found as i64 },
]);

agree!(ends_and_side_effects, |a: i8, b: i8| -> i64, 0, [
    hash(items(a, b).into_iter().take_while(|&x| x != 3).skip(a as usize % 5)),
    hash(items(a, b).into_iter().map_while(|x| (x != b as i64).then_some(x)).enumerate().step_by(2).map(|(k, x)| k as i64 + x)),
    items(a, b).into_iter().take_while(|&x| x > 0).nth(b as usize % 4).unwrap_or(-9),
    { let mut rest = items(a, b).into_iter().map_while(|x| (x != 3).then_some(x)).skip(4); rest.next(); rest.next().unwrap_or(9) },
    { let mut calls = 0; for _ in (0..a as u8).inspect(|_| calls += 1).step_by(4) {} calls },
    { let mut seen = 0; hash(items(a, b).into_iter().map(|x| { seen += x; x }).skip(b as usize % 9)) ^ seen },
    hash(evens(&items(a, b)).zip([a, b].into_iter().filter(|&x| x > 0).cycle()).map(|(x, y)| x * y as i64)),
    { let (mut rest, mut runs) = (items(a, b).into_iter().peekable(), 0); while let Some(x) = rest.next() { runs += rest.peek().is_none_or(|&y| y < x) as i64; } runs },
    a.checked_add(b).map(|end| 0..end as i64).map_or(0, hash),
    { let ranges = [0..a as i64, b as i64..3]; ranges.into_iter().map(hash).fold(0, i64::wrapping_add) },
]);

agree!(consumers, |a: i8, b: i8| -> i64, 0, [
    items(a, b).iter().sum::<i64>() + items(a, b).into_iter().take(4).product::<i64>(),
    evens(&items(a, b)).min().unwrap_or(99) * 1000 + items(a, b).iter().max().unwrap(),
    items(a, b).iter().enumerate().min_by_key(|(_, x)| x.abs()).unwrap().0 as i64,
    items(a, b).iter().enumerate().max_by(|x, y| x.1.cmp(y.1)).unwrap().0 as i64,
    items(a, b).iter().any(|&x| x > 50) as i64 + 2 * items(a, b).iter().all(|&x| x > -2) as i64,
    items(a, b).iter().position(|&x| x < 0).unwrap() as i64 + 10 * evens(&items(a, b)).count() as i64,
    items(a, b).iter().rposition(|&x| x > 3).map_or(-1, |k| k as i64),
    items(a, b).into_iter().find(|x| x % 2 != 0).unwrap() + items(a, b).iter().find_map(|x| x.checked_pow(20)).unwrap(),
    evens(&items(a, b)).reduce(|x, y| x * 3 - y).unwrap_or(0) + evens(&items(a, b)).last().unwrap_or(1),
    { let all = items(a, b); let mut rest = all.iter(); rest.position(|&x| x == b as i64); rest.len() as i64 + rest.next_back().unwrap_or(&0) },
    { let mut rest = 0..b as i64; let head: i64 = rest.by_ref().take(3).sum(); head * 1000 + rest.nth(2).unwrap_or(-1) },
    { let mut rest = items(a, b).into_iter(); let mut total = 0; while let Some(x) = rest.next() { total += x * rest.next().unwrap_or(2); } total },
    hash(std::array::from_fn::<_, 5, _>(|k| k as i64 * a as i64).map(|x| x - b as i64)),
    items(a, b).chunks(3).map(|part| <[i64; 3]>::try_from(part).map_or(7, hash)).sum(),
    { let mut all = items(a, b); let pair: &mut [i64; 2] = (&mut all[3..5]).try_into().unwrap(); pair[1] = 9; hash(all) },
]);

agree!(floats_are_folded_in_order, |a: f32, b: f32| -> f32, 0, [
    [a, b, 1e8, -1e8].iter().sum(),
    [a, b].iter().take(0).sum::<f32>() * [a, b, 3.0].into_iter().product::<f32>(),
    [a.abs(), b.abs(), 1.0].into_iter().fold(f32::NEG_INFINITY, f32::max),
    [a, b, 0.0].into_iter().min_by(f32::total_cmp).unwrap(),
    { let mut all = [a, 1.0, b, -0.0]; all.sort_unstable_by(|x, y| y.total_cmp(x)); all[1] },
    { let mut all = [a, 1.0, b]; all.sort_unstable_by(|x, y| x.partial_cmp(y).unwrap()); all[2] + 0.0 },
]);

agree!(sorts_and_searches, |a: i8, b: i8| -> i64, 0, [
    { let mut all = items(a, b); all.sort_unstable(); hash(all) },
    { let mut all = items(a, b); all[1..b as usize % 7 + 1].sort_unstable_by_key(|x| x.abs()); hash(all) },
    { let mut all: [i64; 70] = std::array::from_fn(|k| (k as i64 * a as i64 + 5) * b as i64 % 37); all.sort_unstable_by(|x, y| y.cmp(x)); hash(all) },
    { let mut all = items(a, b).map(|x| (x % 2, x)); all.sort_unstable(); hash(all.map(|x| x.1)) },
    { let mut all = items(a, b); all.sort_unstable(); match all.binary_search(&(b as i64 % 5)) { Ok(k) => k as i64, Err(k) => -1 - k as i64 } },
    { let mut all = items(a, b); all.sort_unstable(); all[..a as usize % 8].partition_point(|&x| x < 3) as i64 },
    [(1, 5), (4, 6), (9, 7)].binary_search_by_key(&a, |pair| pair.0).unwrap_or_else(|k| k + 10) as i64,
    [-5i8, 0, 0, 0, 7].binary_search_by(|x| x.cmp(&b)).map_or(-1, |k| k as i64),
    { let mut all: [_; 30] = std::array::from_fn(|k| k as i64 * a as i64 + b as i64); all.sort_by_key(|x| x % 3); hash(all) },
    *items(a, b).select_nth_unstable(b as usize % 8).1,
    { let mut all = items(a, b); all.sort_unstable_by_key(|&x| std::cmp::Reverse(x)); all.rotate_left(a as usize % 9); all[1..].rotate_right(2); hash(all) },
    { let pair: [i64; 2] = items(a, b)[1..a as usize % 4].try_into().unwrap(); hash(pair) },
    { let [first, middle @ .., _] = items(a, b); first ^ hash(middle) },
    { let mut all = items(a, b); if let [0..=127, rest @ .., last] = &mut all[..b as usize % 8] { rest.fill(*last); } hash(all) },
    items(a, b).is_sorted() as i64 + 2 * [a, b].is_sorted() as i64,
    { let all = items(a, b); let (first, rest) = all.split_first().unwrap(); first * rest.split_last().unwrap().0 },
]);

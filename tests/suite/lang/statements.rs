//! Statements, patterns, loops and data, with Rust's meaning.

use cupric::{self as cp, Record};

const LIMIT: i32 = 40;
const PRIMES: [i32; 6] = [2, 3, 5, 7, 11, 13];
const GRID: [[i8; 2]; 3] = [[1, -2], [3, 4], [-5, 6]];
const WEIGHTS: &[f32] = &[0.25, 0.5, f32::INFINITY];
const PAIRS: [(u8, i32); 2] = [(1, -1), (200, 9)];
static OFFSET: Point = Point { x: 4, y: -4 };

#[derive(Clone, Copy, Default, Record)]
#[repr(C)]
struct Point {
    x: i32,
    y: i64,
}

#[derive(Clone, Copy, Record)]
#[repr(C)]
struct Both<T>(T, [T; 2]);

#[cp::device]
fn bump(counter: &mut i32) -> i32 {
    *counter = counter.wrapping_mul(3).wrapping_add(1);
    *counter
}

#[cp::device]
fn mix(hash: i32, value: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(value)
}

#[cp::device]
fn hash_of(values: &[i32]) -> i32 {
    let mut hash = 1;
    for value in values {
        hash = mix(hash, *value);
    }
    hash
}

/// In generic code, Rust evaluates the left side first.
#[cp::device]
fn add_generically<T: std::ops::AddAssign + Copy>(all: &mut [T; 3], others: [T; 3]) {
    let mut k = 0;
    all[{
        k += 1;
        k
    }] += others[k];
}

agree!(bindings_and_order_of_evaluation, |a: i32, b: i32| -> i32, 0, [
    { let v = 2; let v = v + 1; let w = { let v = v * a; v - 1 }; w ^ v },
    { let (mut x, (y, _), [z, .., w]) = (a, (b, 3), [1, 2, 3, a]); x ^= y; (x, _) = (x ^ z, 0); x ^ w },
    { let (mut x, mut y) = (a, b); (x, y) = (y, x); [x, y] = [x ^ 1, x]; mix(x, y) },
    { let mut x = a; x ^ { x = b; x >> 1 } ^ x },
    { let mut n = a; mix(bump(&mut n), bump(&mut n)) ^ n },
    { let (mut n, mut all) = (b, [0; 4]); all[bump(&mut n) as usize % 4] ^= bump(&mut n); hash_of(&all) },
    { let (mut n, mut all) = (b, [0; 4]); all[bump(&mut n) as usize % 4] = bump(&mut n); hash_of(&all) },
    { let mut n = a; let _ = b > 0 && bump(&mut n) > 0 || bump(&mut n) < 0; n },
    { let mut all = [0; 3]; add_generically(&mut all, [a, b, 1]); hash_of(&all) },
    { let late; if a > b { late = 1 } else { late = b } late },
    { let (new, threadIdx, float, r#fn, größe, M_PI_2) = (a, b, 1, 2, 3, 4); new ^ threadIdx ^ float ^ r#fn ^ größe ^ M_PI_2 },
    { let mut x = a; let r = &mut x; let rr = &r; let seen = **rr; *r ^= b; mix(seen, x) + &1 },
    { let (mut x, mut y) = (a, b); std::mem::swap(&mut x, &mut y); std::mem::replace(&mut x, 5) ^ mix(x, y) },
    { let r = if a > b { &[1, 2] } else { &[b, 4] }; r[0] ^ r[1] },
    { let mut acc = 0.0; acc += a as f32; acc += 1.0; acc as i32 },
    { let mut small = 200; let step: u8 = b as u8; small ^= step; (small as i32) << 1 },
    (3_000_000_000 as u64 >> 20) as i32 + (-1i8 as u8) as i32 + (1 << 4 + 1) + b'a' as i32 + size_of::<Point>() as i32,
]);

agree!(branches_and_patterns, |a: i32, b: i32| -> i32, 0, [
    if a < 0 { -1 } else if a == b { 0 } else { 1 },
    match a { i32::MIN..=-9 => 1, -8 | -7 | 7 => 2, n @ 0..4 => n * 10, LIMIT => 4, n if n > b => 5, 100.. => 6, _ => 7 },
    match (a.signum(), b > 0) { (1, true) => 1, (_, false) if a == b => 2, (0 | -1, flag) => 3 + flag as i32, _ => 5 },
    match a as f32 / 2.0 { 0.5 => 1, -2.0..=0.0 => 2, _ => 3 },
    match a.checked_add(b) { Some(0) => 1, Some(sum) => sum, None => 2 },
    match &(a, [b, 1]) { (0, _) => 0, (x, [y, ..]) => x ^ y },
    match &PRIMES[..a as usize % 4] { [] => 0, [only] => *only, [first, .., last] => first * last },
    { let mut pair = (a, b); match pair { (ref mut x, y) if y > 0 => *x = y, _ => {} } pair.0 },
    if let Some(prime) = PRIMES.get(a as usize) && *prime > b && let (2, _) | (5, true) = (*prime, b < 0) { *prime } else { -1 },
    { let Some(quotient) = a.checked_div(b) else { return 77 }; quotient },
    { let found: Option<i32> = if a > b { Some(a) } else { None }; found.or(Some(3)).unwrap() ^ (found == Some(9)) as i32 ^ found.is_none() as i32 },
    matches!(a, 1..=9 | 30 if b != 0) as i32 + 2 * (-4..b).contains(&a) as i32 + 4 * (..=b).contains(&a) as i32,
    ((a, b) < (b, 3)) as i32 + 2 * ((a & 1, b) >= (1, 7)) as i32 + 4 * ([a, 1] == [b, 1]) as i32 + 8 * ((a, 1) != (b, 1)) as i32,
            (a, 1).max((b, 2)).1 + std::cmp::min((b, a), (3, 4)).0 % 9 + (a > 0).max(b > 0) as i32,
        *(&a).max(&b) ^ *std::cmp::min(&a, &3) ^ (PRIMES.get(b as usize) == Some(&7)) as i32,
        hash_of(match a { 0 => &[1, 2], 1 => &PRIMES, 2 => &[3], _ => &PRIMES[4..] }),
        ((if a > 0 { "ab" } else { "ab\0" }) == "ab") as i32 + PRIMES.contains(&b) as i32 * 2,
        ([a, b] < [b, 3]) as i32 + 2 * (PRIMES[..a as usize % 4] >= [2, b][..]) as i32 + 4 * (a.checked_mul(b) > b.checked_add(a)) as i32,
        'early: { if a > 0 { break 'early 1; } if b > 0 { return 2; } 3 },
]);

agree!(loops, |a: i8, b: u8| -> i32, 0, [
    { let mut h = 0; for k in a..b as i8 { h = mix(h, k.into()) } h },
    { let mut h = 0; for k in a..=i8::MAX { h = mix(h, k as i32) } h },
    { let mut h = 0; for k in (a..i8::MAX).step_by(b as usize + 1) { h = mix(h, k as i32) } h },
    { let mut h = 0; for k in (b..=255).rev().step_by(7) { h = mix(h, k as i32) } h },
    { let mut h = 0; for k in (a..100).step_by(9).rev().skip(b as usize % 5).take(4) { h = mix(h, k as i32) } h },
    { let mut h = 0; for k in (0..=u64::MAX).rev().take(b as usize) { h = mix(h, k as i32) } h },
    { let mut h = 0; for k in (5..usize::MAX).step_by(usize::MAX / (b as usize + 1)) { h = mix(h, k as i32) } h },
    { let mut h = 0; for (k, (prime, n)) in PRIMES.iter().zip(a as i32..).enumerate() { h = mix(h, k as i32 * prime + n) } h },
    { let mut all = PRIMES; for (x, &y) in all.iter_mut().zip(&PRIMES[1..]) { *x += y * a as i32 } for x in &mut all { *x ^= 1 } hash_of(&all) },
    { let (mut h, mut all) = (0, PRIMES); for x in all { all[5] = a as i32; h = mix(h, x) } for x in all.iter().copied().rev() { h = mix(h, x) } h },
    { let (mut h, mut end) = (0, b); for mut k in 0..end { end = 0; k /= 2; h = mix(h, k as i32) } h },
    { let (mut n, mut steps) = (b as u32 + 1, 0); while n != 1 { n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 }; steps += 1 } steps },
    { let mut n = b; while let Some(less) = n.checked_sub(7) { n = less } n.into() },
    { let mut n = a as i32; 1 + loop { n += 13; if n % 5 == 0 { break n * 2 } } },
    { let mut h = 0; 'rows: for i in 0..9 { for j in 0..=9u8 { if j == b % 11 { continue 'rows } if i == a { break 'rows } if j % 2 == 0 { continue } h = mix(h, j as i32) } h += 1 } h },
    { for k in 0.. { if k * k > b as i32 { return k } } -1 },
]);

agree!(arrays_slices_and_structs, |a: i32, b: u8| -> i32, 0, [
    PRIMES[b as usize % PRIMES.len()] + GRID[b as usize % 3][1] as i32 + PAIRS[b as usize % 2].1 + OFFSET.y as i32,
    (WEIGHTS[b as usize % WEIGHTS.len()] * 8.0) as i32,
    { let first = [a; 40]; let mut second = first; second[b as usize % 40] = 1; mix(hash_of(&first), hash_of(&second)) },
    { let mut grid = [[0; 3]; 2]; grid[1][b as usize % 3] = a; grid[0] = grid[1]; grid[0].reverse(); mix(hash_of(&grid[0]), hash_of(&grid[1])) },
    { let mut all = PRIMES; all.swap(0, b as usize % 6); all[2..4].fill(a); all[..=1].copy_from_slice(&[b as i32, 9]); hash_of(&all[1..]) },
    { let mut all = PRIMES; let (left, right) = all.split_at_mut(b as usize % 5 + 1); left[0] = right[0]; right[0] = a; hash_of(&all) },
    { let part: &[i32] = &PRIMES[b as usize % 7..]; part.first().copied().unwrap_or(a) ^ *part.last().unwrap_or(&0) ^ part.is_empty() as i32 },
    { let mut all = [1, 2]; if let Some(x) = all.get_mut(b as usize) { *x = a } (all[..] == [1, 2]) as i32 ^ all[0] },
    { PRIMES[0] = a; (&mut PRIMES)[1] = a; PRIMES[0] + PRIMES[1] },
    { let x = a; let mut p = Point { y: 5, x }; let q = Point { x: 1, ..p }; p.y += q.x as i64; let Point { x: left, y } = p; left ^ y as i32 ^ q.y as i32 },
    { let mut all = [Point::default(); 3]; all[b as usize % 3].x = a; let chosen = &mut all[1]; chosen.y = 2; all[1].clone().x ^ all[1].y as i32 },
    { let mut both = Both(a, [1, 2]); both.1[b as usize % 2] = both.0; let Both(first, [x, y]) = both; mix(first, mix(x, y)) },
    { let mut nested = ((a, [b; 2]), 1.5); nested.0.1[1] ^= 3; nested.0.1[1] as i32 + nested.1 as i32 },
]);

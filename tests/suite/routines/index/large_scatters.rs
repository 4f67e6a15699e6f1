//! Scatters that are large enough to find repeats by hashing, and to sum their additions in blocks.

use cupric::{self as cp, ErrorKind, Result, prelude::*};

use crate::support::numpy::{self, Plain, Scope};
use crate::support::{assert_fails, process, work_of};

/// Python for `count` indices below `len`, which crowd towards 0 as `skew` grows.
fn indices(len: usize, count: usize, skew: u32) -> String {
    format!("(np.random.default_rng(3).random({count}) ** {skew} * {len}).astype('i8')")
}

#[test]
fn the_last_write_wins_however_indices_repeat() -> Result<()> {
    let cases = [
        (1000, indices(1000, 256, 2)),
        (1000, indices(1000, 257, 2)),
        (5000, "np.random.default_rng(3).permutation(5000)".into()),
        (5000, "np.tile(np.arange(5000), 2)".into()),
        (7, "np.repeat(np.arange(3000) % 7, 3)".into()),
        // Elements share the filter's buckets.
        (300_000, indices(300_000, 4000, 1)),
        (300_000, indices(300_000, 4000, 8)),
    ];
    for (len, code) in cases {
        let i = numpy::array::<i64>(&code);
        let mut x = cp::zeros::<i32>([len]).eval()?;
        x.put(&i, cp::arange(1, i.shape()[0] as i32 + 1, 1))?;
        let put = format!("np.put(x := np.zeros({len}, 'i4'), i := {code}, np.arange(len(i)) + 1)");
        numpy::assert_equal(x, &format!("({put}, x)[1]"));
    }
    Ok(())
}

#[test]
fn the_last_pair_of_indices_wins() -> Result<()> {
    let (rows, columns) = (indices(40, 30, 1), indices(50, 60, 2));
    let (i, j) = (numpy::array::<i64>(&rows), numpy::array::<i64>(&columns));
    let mut x = cp::zeros::<i64>([40, 50, 2]).eval()?;
    x.put_at((i.slice(s![.., NewAxis]), &j), cp::arange(0i64, 3600, 1).reshape([30, 60, 2]))?;
    let put = format!(
        "(x := np.zeros((40, 50, 2), 'i8')).__setitem__(({rows}[:, None], {columns}), \
         np.arange(3600).reshape(30, 60, 2))"
    );
    numpy::assert_equal(x, &format!("({put}, x)[1]"));
    Ok(())
}

#[test]
fn one_index_for_each_row_needs_no_search() {
    process::alone(|| {
        let code = indices(9, 500, 1);
        let i = numpy::array::<i64>(&code).reshape([500, 1]).eval()?;
        let (mut x, values) = (cp::zeros::<i64>([500, 9]).eval()?, (&i + 1).eval()?);
        assert_eq!(work_of(|| x.put_along_axis(&i, &values, 1)).launches, 2);
        numpy::assert_equal(x, &format!("(np.arange(9) == {code}[:, None]) * np.arange(1, 10)"));
        Ok(())
    });
}

#[test]
fn skewed_additions_all_count() -> Result<()> {
    fn check<T: Plain + cp::traits::Promote<T, Out = T>>(len: usize, count: usize) -> Result<()> {
        let code = indices(len, count, 4);
        let mut sums = cp::ones::<T>([len]).eval()?;
        sums.add_at(numpy::array::<i64>(&code), cp::ones::<T>([]))?;
        let expected = format!("(np.bincount({code}, minlength={len}) + 1).astype('{}')", T::DTYPE);
        numpy::assert_equal(sums, &expected);
        Ok(())
    }
    // Blocks sum these first.
    check::<f32>(5000, 140_001)?;
    check::<u64>(5000, 140_001)?;
    check::<Complex<f64>>(5000, 140_001)?;
    // These get one wider copy, and then several.
    for (len, count) in [(3000, 17_000), (7, 40_000)] {
        check::<f16>(len, count)?;
        check::<bf16>(len, count)?;
        check::<i8>(len, count)?;
        check::<bool>(len, count)?;
    }
    // These go straight to the array.
    check::<f16>(3001, 500)?;
    check::<bf16>(3001, 500)
}

#[test]
fn a_bad_index_among_many_leaves_the_sums_unchanged() -> Result<()> {
    let count = 1 << 22;
    let mut i = (cp::arange(0, count, 1) % 4096).eval()?;
    let mut sums = cp::zeros::<i32>([4096]).eval()?;
    sums.add_at(&i, 1)?;
    i.assign(s![-2], 4096)?;
    assert_fails(sums.add_at(&i, 1), ErrorKind::Index, &["index 4096 is out of range"]);
    assert_eq!(sums.to_vec()?, [count / 4096; 4096]);
    Ok(())
}

#[test]
fn additions_to_runs_of_one_position() {
    let mut py = Scope::default();
    // Whole numbers add up exactly in any order. Some warps see one run, and some more than they merge.
    for longest in [3, 40, 700] {
        let runs = format!(
            "np.repeat(rng.integers(0, 50, 400000 // {longest}), rng.integers(1, {longest}, 400000 // {longest}))"
        );
        let positions = py.array::<i64>("positions", &format!("np.resize({runs}, 150001)"));
        let terms = py.array::<f64>("terms", "rng.integers(-9, 9, 150001)");
        let mut doubles = cp::zeros::<f64>([50]).eval().unwrap();
        let mut singles = cp::zeros::<f32>([5000]).eval().unwrap();
        doubles.add_at(&positions, &terms).unwrap();
        singles.add_at(&positions, terms.cast::<f32>()).unwrap();
        py.same(doubles, "np.bincount(positions, terms, 50)");
        py.same(singles, "np.float32(np.bincount(positions, terms, 5000))");
    }
}

//! Writes at indices that do not wait for the check of those indices.

use cupric::{self as cp, ErrorKind, NoWait, Result, prelude::*};

use crate::support::mock::{self, Launch};
use crate::support::numpy::assert_equal;
use crate::support::{assert_fails, process, work_of};

type Write = fn(&mut Array<i64>, &Array<i64>) -> Result<()>;

/// Each write to a matrix `x` at a vector of indices `i`, with its name and its twin in NumPy.
const WRITES: [(&str, Write, &str); 7] = [
    ("put", |x, i| x.put(NoWait(i), order(i)), "x.put(i, k)"),
    ("put", |x, i| x.put(NoWait(i), 9), "x.put(i, 9)"),
    ("put_at", |x, i| x.put_at(NoWait((i, 0)), order(i)), "x[i, 0] = k"),
    ("put_at", |x, i| x.put_at((.., NoWait(i)), order(i)), "x[:, i] = k"),
    (
        "put_along_axis",
        |x, i| x.put_along_axis(NoWait(i.slice(s![NewAxis])), order(i), 1),
        "np.put_along_axis(x, i[None], k, 1)",
    ),
    ("add_at", |x, i| x.add_at(NoWait(i), 2), "np.add.at(x, i, 2)"),
    ("add_at", |x, i| x.add_at(NoWait((i, i)), order(i)), "np.add.at(x, (i, i), k)"),
];

/// A different value for each index, which shows which write came last.
fn order(indices: &Array<i64>) -> Expr<i64> {
    cp::arange(0, indices.len() as i64, 1)
}

#[test]
fn the_values_are_numpys_and_the_last_write_wins() -> Result<()> {
    // With the most indices, additions are spread over copies of the array.
    for len in [11i64, 40_000] {
        let i = (cp::arange(0, len, 1).pow(2) % 7 - 3).eval()?;
        let names = format!("x=np.ones((4, 4), int), k=np.arange({len}), np=np");
        for (_, write, python) in WRITES {
            let mut x = cp::ones::<i64>([4, 4]).eval()?;
            write(&mut x, &i)?;
            let run = format!("exec('i = k**2 % 7 - 3; {python}', names)");
            assert_equal(&x, &format!("(lambda names: ({run}, names['x'])[1])(dict({names}))"));
        }
    }
    Ok(())
}

#[test]
fn a_bad_index_is_a_fault_that_follows_the_array() -> Result<()> {
    // Along an axis of length 1, a position does not depend on the index.
    for (side, bad) in [(4, 1 << 40), (4, -17), (1, 1)] {
        for (name, write, python) in WRITES {
            let whole = cp::full([3, side, side], 7i64).eval()?;
            let mut x = whole.slice(s![1]).eval()?;
            let i = cp::asarray(&[0, bad, -1])?;
            // Another thread writes, so only the array can tell this one of the fault.
            std::thread::scope(|scope| scope.spawn(|| write(&mut x, &i)).join().expect(python))?;
            assert_fails(x.to_vec(), ErrorKind::Index, &[name, &format!("index {bad} is out")]);
            assert!(whole.to_vec()?.iter().all(|&value| value == 7), "{python}");
        }
    }
    Ok(())
}

#[test]
fn the_next_wait_reports_a_bad_index_even_if_nothing_is_written() -> Result<()> {
    let mut x = cp::zeros::<i64>([3, 0]).eval()?;
    x.add_at(NoWait(cp::asarray(&[3])?), 1)?;
    assert_fails(cp::synchronize(), ErrorKind::Index, &["add_at", "index 3 is out of range"]);
    Ok(())
}

#[test]
fn nothing_waits() {
    mock::on_mock(|| {
        let (mut x, i) = (cp::ones::<i64>([4, 4]).eval()?, cp::arange(0, 3, 1).eval()?);
        for (_, write, python) in WRITES {
            // The first write makes the thread's report of faults, which waits.
            write(&mut x, &i)?;
            cp::synchronize()?;
            drop((&x + 1).eval()?);
            let before = cp::Stream::current()?.record()?;
            write(&mut x, &i)?;
            assert!(!before.is_done()?, "{python}");
            assert_eq!(mock::take_last_launch(), Some(Launch::Queued), "{python}");
        }
        Ok(())
    });
}

#[test]
fn indices_that_have_passed_and_a_mask_with_one_value_need_no_wait() {
    mock::on_mock(|| {
        let writes: [Write; 4] = [
            |x, i| x.put(i, order(i)),
            |x, i| x.put_at((i, i), 9),
            |x, i| x.add_at(i, 2),
            |x, _| x.place(x.gt(3), 0),
        ];
        for write in writes {
            let (mut x, i) = (cp::ones::<i64>([4, 4]).eval()?, cp::arange(0, 3, 1).eval()?);
            write(&mut x, &i)?;
            let before = cp::Stream::current()?.record()?;
            let work = work_of(|| (0..3).try_for_each(|_| write(&mut x, &i)));
            assert!(!before.is_done()?);
            assert_eq!(work.compiles + work.disk_cache_hits, 0);
        }
        Ok(())
    });
}

#[test]
fn indices_that_have_passed_are_checked_again_if_anything_differs() -> Result<()> {
    let bad = |result: Result<()>| assert_fails(result, ErrorKind::Index, &["out of range"]);
    let (mut x, mut i) = (cp::zeros::<i64>([200]).eval()?, cp::asarray(&[1i8, -100, 5])?);
    x.add_at(i.slice(s![..1]), 1)?;
    let mut short = cp::zeros::<i64>([99]).eval()?;
    short.add_at(i.slice(s![..1]), 1)?;
    bad(short.add_at(&i, 1));
    x.add_at(&i, 1)?;
    x.add_at(&i, 1)?;
    bad(short.add_at(&i, 1));

    // A fault in earlier work is reported before anything is written.
    drop(x.take(cp::asarray(&[200])?, 0).eval()?);
    bad(x.add_at(&i, 1));
    let mut middling = cp::zeros::<i64>([100]).eval()?;
    middling.add_at(&i, 1)?;
    bad(middling.add_at(i.view::<u8>(), 1));
    i -= 1;
    bad(middling.add_at(&i, 1));
    assert_eq!([&x, &short, &middling].map(|each| each.sum(..).item().unwrap()), [7, 1, 3]);
    Ok(())
}

#[test]
fn an_old_view_of_indices_is_checked_though_the_new_ones_have_passed() -> Result<()> {
    let (mut x, mut i) = (cp::zeros::<i32>([10]).eval()?, cp::full([1000], 3i64).eval()?);
    i.assign(s![0], 99)?;
    let old = i.slice(s![..2]).eval()?;
    i.assign(s![0], 1)?;
    x.add_at(&i, 0)?;
    assert_fails(x.put_at(&old, 7), ErrorKind::Index, &["index 99"]);
    assert_eq!(x.to_vec()?, [0; 10]);
    Ok(())
}

#[test]
fn a_mask_that_faulted_on_another_thread_places_nothing() -> Result<()> {
    let (mut x, flags) = (cp::asarray(&[0, 1, 2])?, cp::asarray(&[true, false, true])?);
    let pick = || flags.take(cp::asarray(&[1, 1, 7])?, 0).eval();
    let mask = std::thread::scope(|scope| scope.spawn(pick).join().unwrap())?;
    assert_fails(x.place(&mask, 5), ErrorKind::Index, &["index 7"]);
    assert_eq!(x.to_vec()?, [0, 1, 2]);
    Ok(())
}

#[test]
fn adding_takes_one_launch_and_never_copies_the_array() {
    process::alone(|| {
        let (mut x, i) = (cp::arange(0i64, 1000, 1).eval()?, cp::asarray(&[1, 1, 5])?);
        x.add_at(NoWait(&i), 1)?;
        let work = work_of(|| x.add_at(NoWait(&i * 2), 1));
        assert_eq!((work.launches, work.bytes_allocated), (1, 0));
        // These indices are read from the array itself, before it changes.
        assert!(work_of(|| x.add_at(NoWait(x.slice(s![..3])), 10)).bytes_allocated < 8000);
        assert_eq!(x.slice(s![..6]).to_vec()?, [10, 3, 4, 13, 14, 6]);
        Ok(())
    });
}

#[test]
fn a_short_list_on_the_host_is_not_uploaded() {
    process::alone(|| {
        let x = cp::arange(100i64, 120, 1).eval()?;
        for len in 1..=9 {
            let list = Vec::from_iter((0..len).map(|k: i64| k * 7 % 20));
            let work = work_of(|| x.take(&list, 0).eval());
            assert_eq!(work.bytes_uploaded, if len <= 8 { 0 } else { 8 * len as u64 });
            assert_eq!((x.take(&list, 0) - 100).to_vec()?, list);
        }
        assert_eq!(work_of(|| x.percentiles(&[25.0, 50.0], 0).eval()).bytes_uploaded, 0);
        let mut y = x.copy().eval()?;
        assert_eq!(work_of(|| y.put(NoWait([1, -1]), 0)).bytes_uploaded, 0);
        assert_eq!(y.equal(0).flatnonzero()?.to_vec()?, [1, 19]);
        crate::support::kernels::compile_for_gpu(x.take([3, 1], 0));
        Ok(())
    });
}

#[test]
fn indices_from_argmin_need_no_check_until_they_are_written() {
    crate::support::process::alone(|| {
        let scores = cp::asarray(&[[3, 1, 2], [0, 5, 5], [9, 9, 4], [7, 6, 8]])?;
        let mut best = scores.argmin(1).eval()?;
        let mut counts = cp::zeros::<i32>([3]).eval()?;
        assert_eq!(crate::support::work_of(|| counts.add_at(&best, 1)).launches, 1);
        counts.add_at(scores.argmax(1), 10)?;
        assert_eq!(counts.to_vec()?, [21, 12, 11]);

        // An axis that is too short is checked, and so are the indices after any kind of write.
        let bad =
            |result: cp::Result<()>| assert_fails(result, ErrorKind::Index, &["out of range"]);
        bad(cp::zeros::<i32>([2]).eval()?.add_at(&best, 1));
        best += 1;
        bad(counts.add_at(&best, 1));
        let mut best = scores.argmin(1).eval()?;
        best.put([0], 3)?;
        bad(counts.add_at(&best, 1));
        bad(counts.take(&best, 0).to_vec().map(drop));

        // An earlier launch's fault is still reported, before anything is written.
        let (_faulted, best) = (counts.take([7], 0).eval()?, scores.argmin(1).eval()?);
        bad(counts.add_at(&best, 1));
        assert_eq!(counts.to_vec()?, [21, 12, 11]);
        Ok(())
    });
}

//! A one-dimensional statement whose slices grow is planned once for each doubling of their length, and
//! is right at each length that reuses a plan.

use cupric::{self as cp, Result, prelude::*};

use crate::support::{mock, numpy, process, work_of};

const LEN: usize = 9000;

type Statement = fn(&mut Array<f64>, &Array<f64>, usize) -> Result<()>;

/// Each statement in Python and in Rust. Their values stay whole, so sums are exact in any order.
#[rustfmt::skip]
const STATEMENTS: [(&str, Statement); 13] = [
    ("u[:k] += 2 * v[1:k+1]", |u, v, k| u.assign_add(s![..k], 2 * v.slice(s![1..k + 1]))),
    ("u[-k:] = k", |u, _, k| u.assign(s![-k..], k as f64)),
    ("u[:k] = v[:k] + v[:k][::-1] * v[k]", |u, v, k| {
        let value = v.slice(s![..k]) + v.slice(s![..k]).flip(0) * v.slice(s![k]);
        u.assign(s![..k], value.eval()?.flip(0).eval()?.flip(0))
    }),
    ("u[:k] = (u[:k] - u[:k][::-1] + 1) % 7", |u, _, k| {
        u.assign(s![..k], (u.slice(s![..k]) - u.slice(s![..k]).flip(0) + 1) % 7)
    }),
    // The two slices overlap only from a length of 50.
    ("u[50:k+50] = (u[:k] + 1) % 5", |u, _, k| u.assign(s![50..k + 50], (u.slice(s![..k]) + 1) % 5)),
    ("u[k] -= v[:k] @ v[1:k+1][::-1]", |u, v, k| {
        u.assign_sub(s![k], v.slice(s![..k]).dot(v.slice(s![1..k + 1]).flip(0)))
    }),
    ("u[k] = v[:k][::-1].argmax()", |u, v, k| {
        u.assign(s![k], v.slice(s![..k]).flip(0).argmax(..).cast::<f64>())
    }),
    ("u[k] = v[k::-1][:k].mean()", |u, v, k| u.assign(s![k], v.slice(s![1..k + 1]).flip(0).mean(..))),
    ("u[:k] += v[:k][::-1].cumsum()", |u, v, k| {
        u.assign_add(s![..k], v.slice(s![..k]).flip(0).cumsum(0))
    }),
    ("u[:k] += v[:k] - v[:k].sum()", |u, v, k| {
        u.assign_add(s![..k], v.slice(s![..k]) - v.slice(s![..k]).sum(..))
    }),
    ("u[:k] += (v[:k] * np.arange(k)).astype('int32')", |u, v, k| {
        let terms = (v.slice(s![..k]) * cp::arange(0.0, k as f64, 1.0)).cast::<i32>().eval()?;
        u.assign_add(s![..k], terms.cast::<f64>())
    }),
    ("u[:k] += v[:k] * 3; u[k] = (v[:k] * 3).max()", |u, v, k| {
        let tripled = v.slice(s![..k]) * 3;
        let (all, largest) = cp::eval((&tripled, cp::max(&tripled, ..)))?;
        u.assign_add(s![..k], all)?;
        u.assign(s![k], largest)
    }),
    // The clone makes the array move to a new buffer.
    ("u[1:k+1] += v[:k]", |u, v, k| {
        let _held = u.clone();
        u.assign_add(s![1..k + 1], v.slice(s![..k]))
    }),
];

fn arrays() -> Result<(Array<f64>, Array<f64>)> {
    let count = cp::arange(0.0, LEN as f64, 1.0);
    cp::eval((&count % 3, (&count * &count) % 11 - 4))
}

#[test]
fn lengths_that_share_a_plan_give_numpys_values() -> Result<()> {
    let lengths =
        [40, 41, 33, 64, 32, 49, 51, 65, 300, 301, 257, 512, 5000, 5001, 4097, 8192, 8193];
    let (start, v) = arrays()?;
    for (python, statement) in STATEMENTS {
        let mut u = start.copy().eval()?;
        lengths.iter().try_for_each(|&k| statement(&mut u, &v, k))?;
        let count = format!("np.arange({LEN}.)");
        let names = format!("dict(np=np, u={count} % 3, v={count} ** 2 % 11 - 4)");
        let code = format!("for k in {lengths:?}: {python}");
        let after = format!("(lambda names: (exec({code:?}, names), names['u'])[1])({names})");
        numpy::assert_equal(&u, &after);
    }
    Ok(())
}

fn plans_are_few() -> Result<()> {
    let (mut u, v) = arrays()?;
    for (python, statement) in STATEMENTS {
        let work = work_of(|| (129..=512).try_for_each(|k| statement(&mut u, &v, k)));
        // Each of two statements is planned twice in each of two ranges, and a divisor may be special.
        assert!(work.plans <= 12, "{} plans for {python}", work.plans);
    }
    Ok(())
}

#[test]
fn growing_vectors_are_seldom_planned() {
    mock::on_mock_and_device(plans_are_few);
}

#[test]
fn a_sum_does_not_depend_on_the_lengths_before_it() {
    process::alone(|| {
        let v = cp::arange(0.0f32, LEN as f32, 1.0).sin().eval()?;
        let sum = |k: usize| v.slice(s![..k]).sum(..).item().map(f32::to_bits);
        let lengths = [2049, 2500, 3000, 4096];
        let in_turn = lengths.map(sum);
        for (k, found) in lengths.into_iter().zip(in_turn) {
            // A new thread has no plans.
            let alone = std::thread::scope(|scope| scope.spawn(|| sum(k)).join().unwrap());
            assert_eq!(found?, alone?, "{k}");
        }
        Ok(())
    });
}

/// Longer slices with this stride would need 64-bit indices, and a larger buffer.
#[test]
fn a_sparse_slice_of_the_largest_narrow_buffer_has_a_free_length() -> cp::Result<()> {
    let len = (1 << 31) - (1 << 16);
    let bytes = cp::full([len], 7u8).eval()?;
    assert_eq!(bytes.slice(s![..;100_003]).to_vec()?, vec![7; len.div_ceil(100_003)]);
    Ok(())
}

//! `ix!`, against the same text in NumPy.

use cupric::{self as cp, ErrorKind, ix, prelude::*};

use crate::support::numpy::assert_equal;
use crate::support::{assert_fails, process, work_of};

const SETUP: &str = "a = np.arange(120).reshape(4, 5, 6); i = np.array([2, 0, -1]); \
    m = np.array([True, False, True, True, False]); k = 2";

type Inputs = (Array<i64>, Array<i32>, Array<bool>, usize);

fn inputs() -> cp::Result<Inputs> {
    let a = cp::arange(0i64, 120, 1).reshape([4, 5, 6]).eval()?;
    Ok((a, cp::asarray(&[2, 0, -1])?, cp::asarray(&[true, false, true, true, false])?, 2))
}

/// NumPy's `result` after some statements.
fn after(statements: &str, result: &str) -> String {
    format!(
        "(lambda names: exec({:?}, names) or eval({result:?}, names))({{'np': np}})",
        format!("{SETUP}; {statements}")
    )
}

#[test]
fn brackets_read_as_numpys_do() -> cp::Result<()> {
    let (a, i, m, k) = inputs()?;
    let (inner, span, list) = (s![1..-1, k..], 1..k + 1, vec![3usize, 1]);
    macro_rules! cases {
        ($(($($ours:tt)*) $theirs:literal)*) => { $(assert_equal(ix!($($ours)*), &after("pass", $theirs));)* };
    }
    cases! {
        (a) "a"
        (a[1, k..-k, ..;-2]) "a[1, k:-k, ::-2]"
        (a[..., -k]) "a[..., -k]"
        (a[None, k + 1, ..., NewAxis, 1..;2]) "a[None, k + 1, ..., None, 1::2]"
        (a[0, 1, 2, ...]) "a[0, 1, 2, ...]"
        (a[1..][..;2][..., 0]) "a[1:][::2][..., 0]"
        (a[inner, 0] + a[span, span.start + 1..span.end + 2, 1]) "a[1:-1, k:, 0] + a[1:3, 2:5, 1]"
        (a[i]) "a[i]"
        (a[1..;2, i, 1..]) "a[1::2, i, 1:]"
        (a[i, .., i[..;-1]]) "a[i, :, i[::-1]]"
        (a[1, .., i]) "a[1, :, i]"
        (a[..., i[.., None], [0, 5]]) "a[..., i[:, None], [0, 5]]"
        (a[.., i, ..., i]) "a[:, i, ..., i]"
        (a[..3, 0, ..., i]) "a[:3, 0, ..., i]"
        (a[None, list, k]) "a[None, [3, 1], k]"
        (a[a % 7 == k]) "a[a % 7 == k]"
        (a[a[..., 0] > 50, 1..3]) "a[a[..., 0] > 50, 1:3]"
        (a[.., m]) "a[:, m]"
        (a[k, m, i]) "a[k, m, i]"
        (a[..., a[0] < 9]) "a[..., a[0] < 9]"
        (a[{ list[1] }, a[0, 0].argmax(..) - 1]) "a[1, 4]"
        ((a + 1).sum(0)[1] * { list[0] }) "(a + 1).sum(0)[1] * 3"
    }
    Ok(())
}

#[test]
fn assignments_write_as_numpys_do() -> cp::Result<()> {
    let (mut a, i, m, k) = inputs()?;
    macro_rules! cases {
        ($(($($ours:tt)*) $theirs:literal)*) => {$(
            a = inputs()?.0;
            let before = ix!(a[..]);
            ix!($($ours)*)?;
            assert_equal(&a, &after($theirs, "a"));
            assert_equal(before, &after("pass", "a"));
        )*};
    }
    assert_eq!(a.len(), 120);
    cases! {
        (a[1, ..k] = k) "a[1, :k] = k"
        (a[k, ..k] -= a[..., 0][0, ..k, None] * 2) "a[k, :k] -= a[..., 0][0, :k, None] * 2"
        (a[1..][..;2][..., -1] %= 7) "a[1:][::2][..., -1] %= 7"
        (a[..;-1] = a) "a[::-1] = a"
        (a <<= k) "a <<= k"
        (a = a[0] * a[1]) "a = a[0] * a[1]"
        (a[a > 100] = -1) "a[a > 100] = -1"
        (a[a % 2 == 0] *= 3) "a[a % 2 == 0] *= 3"
        (a[1..][a[1..] > 100] = 0) "a[1:][a[1:] > 100] = 0"
        (a[i] = a[..3] + 1) "a[i] = a[:3] + 1"
        (a[1..3, m, i] += i) "a[1:3, m, i] += i"
        (a[0, .., i] = i[.., None]) "a[0, :, i] = i[:, None]"
        (a[..3, 0, ..., i] = i) "a[:3, 0, ..., i] = i"
        (let old = a[0]; a[0] = a[1]; a[1] = old;) "a[[0, 1]] = a[[1, 0]]"
    }
    Ok(())
}

#[test]
fn numbers_are_weak_and_comparisons_give_masks() -> cp::Result<()> {
    let (x, n, step, open) = (cp::asarray(&[1.0f32, 4.0])?, 2usize, 0.1f64, 3.0);
    let scaled: Expr<f32> = ix!((open * step * x / n - 1).abs());
    assert_equal(scaled, "abs(3.0 * 0.1 * np.float32([1, 4]) / 2 - 1)");
    let chosen: Expr<f32> = ix!(cp::where_((n < x) & !(x == 1), -x, 2 * x));
    assert_eq!(chosen.to_vec()?, [2.0, -4.0]);
    assert_equal(ix!(x * Complex::new(0.0, step)), "np.float32([1, 4]) * 0.1j");
    assert!(ix!(n + 1 > 2 && x[-1].item()? == 4.0));

    fn halved<T: cp::Float>(x: &Array<T>, by: T) -> Expr<T> {
        ix!(x[1..] * by)
    }
    assert_eq!(halved(&x, 0.5).to_vec()?, [2.0]);
    Ok(())
}

#[test]
fn no_name_is_moved() -> cp::Result<()> {
    struct State {
        u: Array<f64>,
        old: Expr<f64>,
    }
    fn step(state: &mut State, out: &mut Array<f64>) -> cp::Result<()> {
        ix! {
            state.u[1..] += state.old[..-1] * state.old.sum(..);
            out[0] = state.u.max(..);
            out += 1;
        }
    }
    let u = cp::asarray(&[1.0, 2.0])?;
    let mut state = State { old: u.copy(), u };
    let mut outs = [cp::zeros([2]).eval()?];
    step(&mut state, &mut outs[0])?;
    let mut view = state.u.slice_mut(s![1..]);
    ix!(view[0] = view * 2)?;
    ix!({ outs[0] }[1] = cp::concatenate([state.old, state.old], 0).sum(..))?;
    assert_eq!((state.u.to_vec()?, outs[0].to_vec()?), (vec![1.0, 10.0], vec![6.0, 6.0]));
    assert_eq!(state.old.to_vec()?, [1.0, 2.0]);
    Ok(())
}

#[test]
fn errors_name_the_values_and_the_line() -> cp::Result<()> {
    let (mut a, i, m, _) = inputs()?;
    let line = format!("brackets.rs:{}", line!() + 3);
    let failure = ix! {
        a[0] = 1;
        a[..., 6] = 2;
        a[1] = 3;
    };
    assert_fails(failure, ErrorKind::Index, &["index 6", "axis 2", &line]);
    assert_eq!(ix!(a[..2, 0, 0]).to_vec()?, [1, 30]);
    assert_fails(ix!(a[..., 0, ...]).eval(), ErrorKind::Index, &["one `...`"]);
    assert_fails(ix!(a[0, 0, ..., 0, 0]).eval(), ErrorKind::Index, &["too many indices: 4"]);
    assert_fails(ix!(a[9, i]).eval(), ErrorKind::Index, &["index 9"]);
    assert_fails(ix!(a[..., m]).eval(), ErrorKind::Shape, &["(5,)", "from axis 2"]);
    assert_fails(ix!(a[i][0] = 1), ErrorKind::Index, &["gives a copy"]);
    assert_fails(ix!(a[1.., i + 9] = 1), ErrorKind::Index, &["index 11"]);
    let (sum, line) = (ix!(a[0] + i), format!("brackets.rs:{}", line!()));
    assert_fails(sum.eval(), ErrorKind::Shape, &["(5, 6)", &line]);
    Ok(())
}

#[test]
fn a_statement_does_the_work_of_the_plain_one() {
    process::alone(|| {
        let mut u = cp::ones::<f32>([300, 300]).copy().eval()?;
        let plain = work_of(|| u.assign_add(s![.., 5], u.slice(s![.., 4]) * 2.0));
        let ours = work_of(|| ix!(u[..., 5] += u[.., 4] * 2.0));
        assert_eq!((ours.launches, ours.bytes_allocated, ours.compiles), (plain.launches, 0, 0));
        assert_eq!(work_of(|| ix!(u *= u)).bytes_allocated, 0);
        Ok(())
    });
}

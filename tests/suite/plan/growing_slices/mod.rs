//! A statement whose slices grow or shrink in a loop compiles only a few kernels, which are right at
//! every length.

mod oblongs;

use std::process::Command;

use cupric::{self as cp, Float, Result, prelude::*};

use crate::support::{mock, numpy, process, work_of};

const MAX_KERNELS: u64 = 4;

/// The arrays of a statement: square matrices `a` and `x`, and vectors `u` and `v` of their side.
struct Arrays<T: Float> {
    a: Array<T>,
    x: Array<T>,
    u: Array<T>,
    v: Array<T>,
}

impl<T: Float> Arrays<T> {
    /// Small whole numbers, whose sums are exact in any order.
    fn new(side: usize) -> Result<Self> {
        let count = |len: usize| cp::arange(0, len as i64, 1);
        let matrix = |period: i64| (count(side * side) % period - 2).reshape([side, side]);
        let (a, x) = (matrix(5).cast().eval()?, matrix(7).cast().eval()?);
        let (u, v) = ((count(side) % 3).cast().eval()?, (count(side) % 4 - 1).cast().eval()?);
        Ok(Self { a, x, u, v })
    }

    /// The same in Python.
    fn code(side: usize) -> String {
        format!(
            "n={side}, np=np, a=(np.arange({side}**2) % 5 - 2.).reshape({side}, -1), \
             x=(np.arange({side}**2) % 7 - 2.).reshape({side}, -1), \
             u=np.arange({side}) % 3., v=np.arange({side}) % 4 - 1."
        )
    }
}

type Statement<T> = fn(&mut Arrays<T>, usize) -> Result<()>;

/// Each statement in Python and in Rust, for an `i` from 1 to the side less 2.
#[rustfmt::skip]
fn statements<T: Float>() -> Vec<(&'static str, Statement<T>)> {
    fn outer<T: Float>(column: Expr<T>, row: Expr<T>) -> Expr<T> {
        column.slice(s![.., NewAxis]) * row
    }
    macro_rules! all {
        (|$a:ident, $x:ident, $u:ident, $v:ident, $i:ident| $($python:literal => $rust:expr;)*) => {
            vec![$(($python, |arrays, $i| {
                #[allow(unused_variables, reason = "each statement uses some of the arrays")]
                let Arrays { a: $a, x: $x, u: $u, v: $v } = arrays;
                $rust
            }),)*]
        };
    }
    all! { |a, x, u, v, i|
        "a[i, i+1:] = x[:, i] @ x[:, i+1:]"
            => a.assign(s![i, i + 1..], x.slice(s![.., i]).matmul(x.slice(s![.., i + 1..])));
        "a[i, i] -= a[i, :i] @ a[i - 1, :i]"
            => a.assign_sub(s![i, i], a.slice(s![i, ..i]).dot(a.slice(s![i - 1, ..i])));
        "a[i, :i+1] += 2 * x[i, 3] * x[:i+1, 3]"
            => a.assign_add(s![i, ..i + 1], x.slice(s![i, 3]) * 2 * x.slice(s![..i + 1, 3]));
        "a[i+1:, i+1:] -= np.outer(a[i+1:, i], a[i, i+1:])" => a.assign_sub(
            s![i + 1.., i + 1..],
            outer(a.slice(s![i + 1.., i]), a.slice(s![i, i + 1..])),
        );
        "a[i-1:, i-1:] += x[i-1:, i-1:]"
            => a.assign_add(s![i - 1.., i - 1..], x.slice(s![i - 1.., i - 1..]));
        "a[i:] = x[i:] * 3" => a.assign(s![i..], x.slice(s![i..]) * 3);
        "a[:i] = x[:i] * v" => a.assign(s![..i], x.slice(s![..i]) * &*v);
        "a[:, 1:i+1] = abs(x[:, :i])" => a.assign(s![.., 1..i + 1], x.slice(s![.., ..i]).abs());
        "a[:i, :i] = x[:i, :i].T" => a.assign(s![..i, ..i], x.slice(s![..i, ..i]).t());
        "a = np.outer(u[:i], v[1:i+1])"
            => outer(u.slice(s![..i]), v.slice(s![1..i + 1])).eval().map(|new| *a = new);
        "u[:i] += 2 * u[:i][::-1]"
            => u.assign_add(s![..i], u.slice(s![..i]).slice(s![..;-1]) * 2);
        "u[i] = v[1:i+1].sum()" => u.assign(s![i], v.slice(s![1..i + 1]).sum(..));
        "u[i] = x[i:, i].max()" => u.assign(s![i], x.slice(s![i.., i]).max(..));
        "u[i] = x[:i, 1:i+1].sum()" => u.assign(s![i], x.slice(s![..i, 1..i + 1]).sum(..));
        "u[i] = x[i:].min()" => u.assign(s![i], x.slice(s![i..]).min(..));
        "u[:] = v - v[:i].sum()" => u.assign(s![..], &*v - v.slice(s![..i]).sum(..));
        "u[:i] = v[:i] - v[:i].max()"
            => u.assign(s![..i], v.slice(s![..i]) - v.slice(s![..i]).max(..));
        "u[:] = x[:, 1:i+1].sum(1)" => u.assign(s![..], x.slice(s![.., 1..i + 1]).sum(1));
        "u[:] = x[:i].sum(0)" => u.assign(s![..], x.slice(s![..i]).sum(0));
        "u[:i] = x[:i].max(1)" => u.assign(s![..i], x.slice(s![..i]).max(1));
        "u[i:] = x[i:, i:].max(0)" => u.assign(s![i..], x.slice(s![i.., i..]).max(0));
        "u[:i] = x[:i, :i] @ v[:i]"
            => u.assign(s![..i], x.slice(s![..i, ..i]).matmul(v.slice(s![..i])));
        "u[i:] = x[i:, :i] @ v[:i]"
            => u.assign(s![i..], x.slice(s![i.., ..i]).matmul(v.slice(s![..i])));
        "u[i:] = v[:i] @ x[:i, i:]"
            => u.assign(s![i..], v.slice(s![..i]).matmul(x.slice(s![..i, i..])));
        "u[:i] = x[:i, :i].mean(1)" => u.assign(s![..i], x.slice(s![..i, ..i]).mean(1));
        "u[i:] = x[:i, i:].mean(0)" => u.assign(s![i..], x.slice(s![..i, i..]).mean(0));
        "a[:i, :i] = x[:i, :i] / i" => a.assign(s![..i, ..i], x.slice(s![..i, ..i]) / T::from(i).unwrap());
        "u[:] = x[:i].sum(0) / i" => u.assign(s![..], x.slice(s![..i]).sum(0) / T::from(i).unwrap());
        "u[:i] = x[:i, :i].var(1)" => u.assign(s![..i], x.slice(s![..i, ..i]).var(1).cast::<T>());
        "u[i:] = x[:i, i:].var(0)" => u.assign(s![i..], x.slice(s![..i, i..]).var(0).cast::<T>());
        "u[i] = x[i:, i].argmax()" => u.assign(s![i], x.slice(s![i.., i]).argmax(..).cast::<T>());
        "u[:i] = v[1:i+1].cumsum()" => u.assign(s![..i], v.slice(s![1..i + 1]).cumsum(0));
        "a[:, :i] = x[:, 1:i+1].cumsum(1)"
            => a.assign(s![.., ..i], x.slice(s![.., 1..i + 1]).cumsum(1));
        "a[i:, i:] = x[i:, i:].cumsum(0)"
            => a.assign(s![i.., i..], x.slice(s![i.., i..]).cumsum(0));
        "a[:i] = x[:i].cumsum(0)" => a.assign(s![..i], x.slice(s![..i]).cumsum(0));
        "a[:i] = x[:i].cumsum(1)" => a.assign(s![..i], x.slice(s![..i]).cumsum(1));
        "a[:i, :i] = x[:i, :i] - x[:i, :i].max(1)[:, None]"
            => a.assign(s![..i, ..i], x.slice(s![..i, ..i]) - x.slice(s![..i, ..i]).max(Keep(1)));
    }
}

/// Every `i` near either end, and between them enough to meet each alignment at each scale.
fn turns(side: usize, ends: usize, step: usize) -> impl Iterator<Item = usize> {
    (1..side - 1).filter(move |i| *i <= ends || *i >= side - 1 - ends || i % step == 0)
}

/// Gives each statement a process of its own, so that none finds the kernels of another.
fn run_each_statement(command: &mut Command) {
    for number in 0..statements::<f32>().len() {
        process::run(command.env("CUPRIC_TEST_STATEMENT", number.to_string()));
    }
}

fn own_statement<T: Float>() -> (&'static str, Statement<T>) {
    statements()[std::env::var("CUPRIC_TEST_STATEMENT").unwrap().parse::<usize>().unwrap()]
}

/// The kernels that this process's statement loads over its turns.
fn kernels<T: Float>(side: usize, turns: impl Iterator<Item = usize>) -> u64 {
    let (mut arrays, mut turns) = (Arrays::<T>::new(side).unwrap(), turns);
    let statement = own_statement::<T>().1;
    let work = work_of(|| turns.try_for_each(|i| statement(&mut arrays, i)));
    work.compiles + work.disk_cache_hits
}

#[test]
fn a_gpu_compiles_few_kernels_for_growing_slices() {
    if process::role().is_none() {
        let (_root, mut mock) = mock::machine_with_kernels();
        mock.env("MOCK_FILLS", "0");
        for side in ["2400", "3001"] {
            run_each_statement(mock.env("CUPRIC_TEST_SIDE", side));
        }
        return;
    }
    let side = std::env::var("CUPRIC_TEST_SIDE").unwrap().parse().unwrap();
    let all = || turns(side, 30, 61);
    for count in [kernels::<f32>(side, all()), kernels::<f64>(side, all())] {
        let name = own_statement::<f32>().0;
        assert!((1..=MAX_KERNELS).contains(&count), "{count} kernels for {name}, side {side}");
    }
}

#[test]
fn the_cpu_device_compiles_few_kernels_for_growing_slices() {
    if process::role().is_none() {
        let mut command = process::rerun("alone");
        command.env("CUPRIC_DEVICE", "cpu").env_remove("CUPRIC_CPU_SHUFFLE");
        return run_each_statement(&mut command);
    }
    let count = kernels::<f32>(2000, turns(2000, 9, 151));
    assert!((1..=MAX_KERNELS).contains(&count), "{count} kernels for {}", own_statement::<f32>().0);
}

#[test]
fn growing_slices_give_numpys_values() -> Result<()> {
    // The side is enough for rows to be split, and for a warp to take each.
    const SIDE: usize = 601;
    let start = Arrays::<f64>::new(SIDE)?;
    for (python, statement) in statements::<f64>() {
        for i in [1, 2, 200, 550, SIDE - 2] {
            let Arrays { a, x, u, v } = &start;
            let mut arrays = Arrays { a: a.clone(), x: x.clone(), u: u.clone(), v: v.clone() };
            statement(&mut arrays, i)?;
            let name = &python[..1];
            let names = format!("dict(i={i}, {})", Arrays::<f64>::code(SIDE));
            let after = format!("(exec({python:?}, names), names['{name}'])[1]");
            let found = if name == "a" { &arrays.a } else { &arrays.u };
            let ulps = if python.contains("var") { 64 } else { 0 };
            numpy::assert_close(found.into(), &format!("(lambda names: {after})({names})"), ulps);
        }
    }
    Ok(())
}

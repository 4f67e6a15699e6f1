//! Growing slices of tall and wide matrices, and of narrow types, which have general kernels of their own.

use cupric::{self as cp, Result, f16, prelude::*};

use super::{MAX_KERNELS, turns};
use crate::support::{mock, numpy, process, work_of};

type Statement<T> = fn(&Array<T>, usize) -> Result<Expr<f32>>;

/// Each statement on a matrix `x`, in Python and in Rust, for an `i` from 1 to the shorter side less 2.
/// Those with `write` give `x` after an assignment to a slice of it.
macro_rules! statements {
    ($T:ty) => {{
        fn write(x: &Array<$T>, slice: impl AsRef<[cp::SliceItem]>, value: Expr<$T>) -> Result<Expr<$T>> {
            let mut copy = x.copy().eval()?;
            copy.assign(slice, value).map(|()| copy.into())
        }
        statements! { $T, |x, i|
            "x[:, :i] + x[:, 1:i+1]" => x.slice(s![.., ..i]) + x.slice(s![.., 1..i + 1]);
            "x[i:] + x[:-i]" => x.slice(s![i..]) + x.slice(s![..x.shape()[0] - i]);
            "x[:, :i] * x[0, :i]" => x.slice(s![.., ..i]) * x.slice(s![0, ..i]);
            "write(x, np.s_[i:], x[i:] * x[i:])"
                => write(x, s![i..], x.slice(s![i..]) * x.slice(s![i..]))?;
            "write(x, np.s_[i:, i:], x[i:, i:] + x[1, i:])"
                => write(x, s![i.., i..], x.slice(s![i.., i..]) + x.slice(s![1, i..]))?;
            "x[:i].T * x[0, :i]" => x.slice(s![..i]).t() * x.slice(s![0, ..i]);
            "x[:, :i].T + x[:, 0]" => x.slice(s![.., ..i]).t() + x.slice(s![.., 0]);
            "x[:, :i].max(1)" => x.slice(s![.., ..i]).max(1);
            "(x[:, i:] * x[0, i:]).sum(1)" => (x.slice(s![.., i..]) * x.slice(s![0, i..])).sum(1);
            "x[:, :i].cumsum(1)" => x.slice(s![.., ..i]).cumsum(1);
            "x[:, :i] - x[:, :i].min(1)[:, None]"
                => x.slice(s![.., ..i]) - x.slice(s![.., ..i]).min(Keep(1));
            "x[:, :i].argmax(0)" => x.slice(s![.., ..i]).argmax(0);
            "x[:i].sum(0)" => x.slice(s![..i]).sum(0);
            "x[:i].cumsum(0)" => x.slice(s![..i]).cumsum(0);
            "x[:i].max(1)" => x.slice(s![..i]).max(1);
            "x[i:].argmax()" => x.slice(s![i..]).argmax(..);
            "x[i:] - x[i:].min()" => x.slice(s![i..]) - x.slice(s![i..]).min(..);
            "x[i:].cumsum()" => x.slice(s![i..]).cumsum(..);
        }
    }};
    ($T:ty, |$x:ident, $i:ident| $($python:literal => $rust:expr;)*) => {
        [$(($python, (|$x, $i| Ok($rust.eval()?.cast())) as Statement<$T>),)*]
    };
}

fn assert_few_kernels<T: cp::Element>(
    (name, statement): (&str, Statement<T>),
    shape: [usize; 2],
) -> Result<()> {
    // `write` also needs the kernel of a copy, which is loaded here.
    let x = cp::zeros::<T>(shape).eval()?;
    x.copy().eval()?;
    let mut new_at = Vec::new();
    for i in turns(shape[0].min(shape[1]), 34, 29) {
        let work = work_of(|| statement(&x, i));
        new_at.extend((0..work.compiles + work.disk_cache_hits).map(|_| i));
    }
    let is_few = (1..=MAX_KERNELS).contains(&(new_at.len() as u64));
    assert!(is_few, "{name}, of {} {shape:?}, has new kernels at {new_at:?}", T::DTYPE);
    Ok(())
}

#[test]
fn a_gpu_compiles_few_kernels_for_tall_wide_and_narrow_slices() -> Result<()> {
    const SHAPES: [[usize; 2]; 7] = [
        [2400, 2400],
        [3001, 3001],
        [9999, 9999],
        [20_000, 1600],
        [1600, 20_000],
        [100_001, 300],
        [300, 100_000],
    ];
    let Some(role) = process::role() else {
        let (_root, mut mock) = mock::machine_with_kernels();
        mock.env("MOCK_FILLS", "0").env("MOCK_MEMORY", (1u64 << 32).to_string());
        // Each statement has a process of its own, so that none finds the kernels of another.
        for number in 0..SHAPES.len() * statements!(u8).len() {
            process::run(mock.env("CUPRIC_TEST_ROLE", number.to_string()));
        }
        return Ok(());
    };
    let number = role.parse::<usize>().unwrap();
    let (shape, statement) = (SHAPES[number % SHAPES.len()], number / SHAPES.len());
    assert_few_kernels(statements!(f32)[statement], shape)?;
    assert_few_kernels(statements!(f16)[statement], shape)?;
    assert_few_kernels(statements!(u8)[statement], shape)
}

#[test]
fn tall_wide_and_narrow_slices_give_numpys_values() -> Result<()> {
    // The matrices have just over 2^20 elements, from which one long row gets vectors.
    for (shape @ [rows, columns], i) in [([16_400, 67], 9), ([67, 16_400], 19)] {
        let whole = cp::arange(0, (rows * columns) as i64, 1).reshape(shape);
        let x = (&whole * &whole % 1009 % 11).cast::<u8>().eval()?;
        let code = format!("(np.arange({rows} * {columns}) ** 2 % 1009 % 11).astype('u1')");
        let write = "lambda x, at, value: (x.__setitem__(at, value), x)[1]";
        for (python, statement) in statements!(u8) {
            let function = format!("lambda x, i, write: np.asarray({python}).astype('f4')");
            let expected = format!("({function})({code}.reshape({rows}, -1), {i}, {write})");
            numpy::assert_close(statement(&x, i)?, &expected, 0);
        }
    }
    Ok(())
}

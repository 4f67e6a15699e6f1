//! Products with dense and with sparse operands. The values are whole, so every result is exact.

use cupric::random::Generator;
use cupric::sparse;
use cupric::{self as cp, DType, ErrorKind, Graph, Result, prelude::*};

use super::samples::{Value, assert_matches, dense, matrix, python, triplets};
use crate::support::numpy::assert_same;
use crate::support::{assert_fails, process, work_of};

const SHORT_ROWS: &str = "so.with_rows([3, 0, 8, 1, 0, 5] * 9, 40, DTYPE)";
/// Rows that end at and beside the ends of tiles, tiles of only empty rows, and rows of many tiles.
const UNEVEN_ROWS: &str = "so.with_rows([1023, 1024, 1022, 0, 9, 70] + [0] * 2100 + [3500, 1, 2, 130] + [7] * 300, 3500, DTYPE)";

fn check_dense<T: Value>(code: &str, widths: &[&str]) {
    let a = matrix::<T>(code);
    for width in widths {
        let x = format!("so.whole(({}, {width}), DTYPE)", a.shape()[1]);
        assert_same(a.matmul(dense::<T>(&x)), &python::<T>(&format!("{code} @ {x}")));
    }
}

#[test]
fn dense_products_are_scipys() {
    check_dense::<f64>(SHORT_ROWS, &["", "1", "5", "0"]);
    check_dense::<f64>(UNEVEN_ROWS, &["", "1", "3", "33", "0"]);
    check_dense::<Complex<f32>>(SHORT_ROWS, &["", "5"]);
    check_dense::<Complex<f64>>(UNEVEN_ROWS, &["", "2"]);
}

#[test]
fn a_row_of_more_tiles_than_a_thread_adds_is_summed() {
    check_dense::<f32>("so.with_rows([2, 67000, 5, 66000], 67000, DTYPE)", &["", "3"]);
}

#[test]
fn operands_promote_and_may_be_views_or_expressions() -> Result<()> {
    for code in [SHORT_ROWS, UNEVEN_ROWS] {
        let (a, expected) = (triplets::<f32>(code), python::<f32>(code));
        let ramp = format!("(np.arange({}) % 5)", a.shape()[0]);
        let x = (cp::iota(a.shape()[0]) % 5).eval()?;
        assert_same(a.t().matmul(x.flip(0)), &format!("{expected}.T @ {ramp}[::-1]"));
        let turned = x.cast::<Complex<f32>>() * Complex::<f32>::I;
        assert_same(
            a.matmul(a.t().matmul(turned)),
            &format!("{expected} @ ({expected}.T @ ({ramp} * 1j).astype('F'))"),
        );
    }
    let a = matrix::<f64>(SHORT_ROWS);
    assert_fails(
        a.matmul(cp::ones::<f64>([54])).eval(),
        ErrorKind::Shape,
        &["(54, 40)", "(54,)", "products.rs"],
    );
    assert_fails(a.matmul(cp::ones::<f64>([40, 1, 1])).eval(), ErrorKind::Shape, &["(40, 1, 1)"]);
    assert_fails(a.matmul(&a), ErrorKind::Shape, &["matmul", "40 rows"]);
    Ok(())
}

#[test]
fn a_nan_reaches_only_the_rows_that_read_it() -> Result<()> {
    let (a, x) = (matrix::<f64>(UNEVEN_ROWS), "np.where(np.arange(3500) % 900 == 0, np.nan, 1)");
    assert_same(a.matmul(dense::<f64>(x)), &python::<f64>(&format!("{UNEVEN_ROWS} @ {x}")));
    Ok(())
}

#[test]
fn a_product_has_the_same_bits_in_every_run() -> Result<()> {
    let mut random = Generator::new(1);
    let a = matrix::<f32>(UNEVEN_ROWS).map(|v| random.standard_normal::<f32>(v.shape()))?;
    let x = random.standard_normal::<f32>([3500]).eval()?;
    let first = a.matmul(&x).to_vec()?;
    for _ in 0..5 {
        assert_eq!(a.matmul(&x).to_vec()?, first);
    }
    Ok(())
}

#[test]
fn short_rows_fuse_and_a_transpose_is_converted_once() {
    process::alone(|| {
        let (a, x) = (matrix::<f64>(SHORT_ROWS), cp::ones::<f64>([54]).eval()?);
        let y = a.t().matmul(&x).eval()?;
        assert_eq!((a.matmul(&y) * 2.0 - &x).square().sum(..).explain()?.launches(), 1);
        assert_eq!(work_of(|| a.clone().t().matmul(&x).eval()).launches, 1);
        Ok(())
    });
}

#[test]
fn products_are_recorded_in_a_graph() -> Result<()> {
    let code = "so.messy((300, 300), 3000, DTYPE, 0, 4)";
    let (a, x) = (matrix::<f64>(code), dense::<f64>("so.whole(300, DTYPE)"));
    let mut graph = Graph::record(&x, |x| a.matmul(&*x).eval().map(|next| *x = next))?;
    graph.replay(3)?;
    let expected = format!("(lambda a: a @ (a @ (a @ so.whole(300, DTYPE))))({code})");
    assert_same(graph.state()?.copy(), &python::<f64>(&expected));
    Ok(())
}

fn check_sparse<T: Value>() -> Result<()> {
    let (short, long) =
        ("so.with_rows([2, 0, 64, 7] * 10, 90, DTYPE)", "so.messy((40, 900), 2000, DTYPE, 1, 3)");
    let tall = "so.messy((70, 40), 700, DTYPE, 2, 2)";
    for (left, right) in [
        (SHORT_ROWS, short),
        (SHORT_ROWS, long),
        (tall, long),
        (tall, "so.messy((40, 5), 0, DTYPE)"),
    ] {
        let (a, b, expected) =
            (matrix::<T>(left), triplets::<T>(right), format!("({left}.tocsr() @ {right})"));
        assert_matches(&a.matmul(&b)?, &expected);
        assert_matches(&b.to_csc()?.t().matmul(a.t())?.t(), &expected);
        assert_matches(&a.to_csc()?.matmul(b)?, &expected);
    }
    Ok(())
}

#[test]
fn sparse_products_are_scipys() -> Result<()> {
    check_sparse::<f64>()?;
    check_sparse::<Complex<f32>>()
}

#[test]
fn wide_indices_give_the_same_results() {
    let body = || {
        assert_eq!(sparse::eye::<f64>(2)?.index_type(), DType::Int64);
        check_dense::<f64>(SHORT_ROWS, &[""]);
        check_dense::<f64>(UNEVEN_ROWS, &["", "3"]);
        let lower = sparse::diags([1.0, 2.0], [-1, 0], [2, 2])?;
        assert_eq!(
            sparse::spsolve_triangular(&lower, cp::asarray(&[2.0, 5.0])?)?.to_vec()?,
            [1.0, 2.0]
        );
        check_sparse::<f64>()
    };
    if !process::is_rerun_of(body) {
        process::run(process::rerun("wide").env("CUPRIC_TEST_WIDE_INDICES", "1"));
    }
}

#[test]
fn the_cpu_devices_own_kernels_give_the_same_results() {
    process::on_plain_cpu(|| {
        check_dense::<f64>(UNEVEN_ROWS, &["", "3"]);
        let a = matrix::<f64>("so.system('unsymmetric', DTYPE)");
        let b = matrix::<f64>("so.system('definite', DTYPE)");
        for x in [sparse::gmres(&a, a.sum(1))?, sparse::cg(&b, b.sum(1))?] {
            assert!((x - 1.0).abs().max(..).item()? < 1e-3);
        }
        Ok(())
    });
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn a_product_of_very_many_terms_is_done_in_parts() -> Result<()> {
    let ones = sparse::Csr::from_dense(cp::tri::<f64>([900, 900], 0))?;
    let product = ones.matmul(ones.t())?;
    let expected = cp::iota([900, 1]).minimum(cp::iota(900)) + 1;
    assert!(product.to_dense().equal(expected).all(..).item()?);
    Ok(())
}

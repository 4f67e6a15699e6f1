//! Making matrices, converting them, and everything but products.

use cupric::random::Generator;
use cupric::sparse::{self, Coo, Csc, Csr, Format, Matrix};
use cupric::{self as cp, DType, ErrorKind, Result, prelude::*};

use super::samples::{Value, assert_matches, dense, matrix, python, triplets};
use crate::support::numpy::{assert_close, assert_equal, assert_same};
use crate::support::{assert_fails, process, work_of};

const A: &str = "so.messy((23, 17), 150, DTYPE)";
const B: &str = "so.messy((23, 17), 90, DTYPE, 1, 3)";

fn check_conversions<T: Value>(code: &str) -> Result<()> {
    let (coo, expected) = (triplets::<T>(code), python::<T>(code));
    let (csr, csc) = (coo.to_csr()?, coo.to_csc()?);
    assert_matches(&csr, code);
    assert_matches(&csc, code);
    assert_matches(&csc.to_coo()?.t(), &format!("{code}.T"));
    assert_equal(csr.to_csc()?.indptr(), &format!("{expected}.tocsc().indptr.astype(int)"));
    assert_equal(csr.to_coo()?.row(), &format!("{expected}.tocsr().tocoo().row.astype(int)"));
    for all in [coo.to_dense(), csc.to_dense(), csr.t().to_dense().t()] {
        assert_same(all, &format!("{expected}.toarray()"));
    }
    let nonzero = format!("so.sparse.csr_array({code}.toarray())");
    assert_matches(&Csc::from_dense(csr.to_dense())?, &nonzero);
    assert_matches(&Coo::from_dense(csr.to_dense())?, &nonzero);
    assert_matches(&coo.eliminate_zeros()?, &nonzero);
    Ok(())
}

#[test]
fn conversions_sum_duplicates_and_keep_explicit_zeros() -> Result<()> {
    check_conversions::<f64>(A)?;
    check_conversions::<Complex<f32>>(A)
}

#[test]
fn matrices_without_entries_or_without_rows_work() -> Result<()> {
    for shape in ["(4, 3)", "(0, 3)", "(3, 0)"] {
        let code = format!("so.messy({shape}, 0, DTYPE)");
        check_conversions::<f64>(&code)?;
        let a = matrix::<f64>(&code);
        assert_matches(&(&a + a.t().to_csr()?.t())?, &code);
        assert_matches(&a.matmul(a.t())?, &format!("({code} @ {code}.T)"));
        assert_matches(&a.tril()?.slice(s![..;-1, ..;-1])?, &code);
        assert_matches(&sparse::kron(&a, &a)?, &format!("so.sparse.kron({code}, {code})"));
        assert_eq!(a.sum(1).to_vec()?, vec![0.0; a.shape()[0]]);
        assert_eq!(
            a.matmul(cp::ones::<f64>([a.shape()[1], 2])).to_vec()?,
            vec![0.0; 2 * a.shape()[0]]
        );
    }
    Ok(())
}

#[test]
fn a_transpose_copies_nothing() {
    process::alone(|| {
        let (coo, csr) = (triplets::<f64>(A), matrix::<f64>(A));
        let work = work_of(|| Ok((coo.t(), csr.t().to_csc()?)));
        assert_eq!((work.launches, work.bytes_allocated), (0, 0));
        assert_eq!(csr.t().data().device_ptr(), csr.data().device_ptr());
        Ok(())
    });
}

#[test]
fn raw_parts_are_sorted_and_summed() -> Result<()> {
    let (indptr, indices) = (cp::asarray(&[0u8, 3, 3, 5])?, cp::asarray(&[2u64, 0, 2, 1, 0])?);
    let data = cp::asarray(&[1.0, 2.0, 3.0, 0.0, 5.0])?;
    let parts = "([1., 2, 3, 0, 5], [2, 0, 2, 1, 0], [0, 3, 3, 5])";
    assert_matches(
        &Csr::from_parts(&indptr, &indices, &data, [3, 4])?,
        &format!("so.sparse.csr_array({parts}, (3, 4))"),
    );
    assert_matches(
        &Csc::from_parts(&indptr, &indices, &data, [4, 3])?,
        &format!("so.sparse.csc_array({parts}, (4, 3))"),
    );
    for indices in [[0, 1, 3, 0, 2], [0, 1, 1, 0, 2], [0, 1, 2, 3, 3], [1, 2, 3, 2, 0]] {
        assert_matches(
            &Csr::from_parts(&indptr, cp::asarray(&indices)?, &data, [3, 4])?,
            &format!("so.sparse.csr_array(([1., 2, 3, 0, 5], {indices:?}, [0, 3, 3, 5]), (3, 4))"),
        );
    }
    Ok(())
}

#[test]
fn bad_parts_are_refused_with_their_values() -> Result<()> {
    let parts = |indptr: &[i64], indices: &[i64]| {
        Csr::from_parts(cp::asarray(indptr)?, cp::asarray(indices)?, 1.0, [2, 3])
    };
    assert_fails(
        parts(&[0, 900, 2], &[0, 1]),
        ErrorKind::Value,
        &["fall from 900 to 2 at row 1", "matrices.rs"],
    );
    assert_fails(parts(&[0, 1, 3], &[0, 1]), ErrorKind::Value, &["from 0 to 3", "2 entries"]);
    assert_fails(parts(&[-1, 1, 2], &[0, 1]), ErrorKind::Value, &["from -1 to 2"]);
    assert_fails(parts(&[0, 2], &[0, 1]), ErrorKind::Shape, &["need 3 pointers", "there are 2"]);
    assert_fails(parts(&[0, 1, 2], &[0, 3]), ErrorKind::Index, &["entry 1 has column 3", "(2, 3)"]);

    let pair = cp::asarray(&[0i64, 1])?;
    assert_fails(Coo::new(-&pair, &pair, 1.0, [2, 2]), ErrorKind::Index, &["Coo::new", "row -1"]);
    assert_fails(
        Coo::new(&pair, &pair << 32, 1.0, [2, 2]),
        ErrorKind::Index,
        &["column 4294967296"],
    );
    assert_fails(
        Coo::new(&pair, cp::full([2], u64::MAX), 1.0, [2, 2]),
        ErrorKind::Index,
        &["18446744073709551615"],
    );
    assert_fails(
        Coo::new(&pair, cp::iota(3), 1.0, [3, 3]),
        ErrorKind::Shape,
        &["2 row indices and 3"],
    );
    assert_fails(Coo::new(&pair, &pair, cp::ones::<f64>([3]), [2, 2]), ErrorKind::Shape, &["(3,)"]);
    assert_fails(Coo::new(&pair, &pair, 1.0, [usize::MAX, 2]), ErrorKind::Shape, &["2^58"]);
    assert_fails(Csr::from_dense(cp::ones::<f64>([3])), ErrorKind::Shape, &["two axes"]);
    Ok(())
}

#[test]
fn indices_have_64_bits_where_32_do_not_fit() -> Result<()> {
    // A row and a column together do not fit one key either.
    let (rows, columns) =
        (cp::asarray(&[2i64, 0, 2, 2])?, cp::asarray(&[1i64 << 57, 7, 5, 1 << 57])?);
    let a = Coo::new(rows, columns, 1.0, [100, 1 << 58])?.to_csr()?;
    assert_eq!((a.index_type(), a.indices().to_vec()?), (DType::Int64, vec![7, 5, 1 << 57]));
    assert_eq!((&a + (&a * 2.0)?.tril_at(1 << 40)?)?.sum(1).to_vec()?[..3], [3.0, 0.0, 5.0]);
    assert_eq!(a.at(2, 1i64 << 57).item()?, 2.0);
    assert_eq!(sparse::eye::<f64>(100)?.matmul(&a)?.indices().to_vec()?, [7, 5, 1 << 57]);
    let part = a.take([5, 1i64 << 57], 1)?;
    assert_eq!((part.index_type(), part.data().to_vec()?), (DType::Int32, vec![1.0, 2.0]));
    Ok(())
}

fn check_arithmetic<T: Value, F: Format>(a: Matrix<T, F>) -> Result<()> {
    let b = matrix::<T>(B);
    assert_matches(&(&a + &b)?, &format!("({A}.tocsr() + {B})"));
    assert_matches(&(&a - b.to_csc()?)?, &format!("({A}.tocsr() - {B})"));
    assert_matches(&(&a - a.clone())?, &format!("({A}.tocsr() - {A})"));
    assert_matches(&a.multiply(&b)?, &format!("{A}.tocsr().multiply({B}.tocsr())"));
    assert_matches(&((-&a)? / (T::one() + T::one()))?, &format!("(-{A}.tocsr() / 2)"));
    assert_matches(&a.conj()?.map(|v| v * v)?, &format!("{A}.tocsr().conj().power(2)"));
    for shape in ["(23, 1)", "17", "(23, 17)"] {
        let weights = format!("so.whole({shape}, DTYPE)");
        let expected = python::<T>(&format!("{A}.toarray() * {weights}"));
        assert_same(a.multiply(dense::<T>(&weights))?.to_dense(), &expected);
    }
    Ok(())
}

#[test]
fn arithmetic_is_scipys() -> Result<()> {
    check_arithmetic(triplets::<f64>(A))?;
    check_arithmetic(matrix::<f64>(A).to_csc()?)?;
    check_arithmetic(matrix::<Complex<f32>>(A))?;

    let a = matrix::<f64>(A);
    assert_matches(&(2.0 * (a.cast::<f32>()? + &a)?)?, &format!("(2 * ({A}.tocsr() + {A}))"));
    // An element that is not stored is a 0, which an infinity turns into NaN.
    let infinite = sparse::diags([f64::INFINITY], [1], [2, 2])?;
    assert!(infinite.multiply(sparse::eye::<f64>(2)?)?.data().item()?.is_nan());
    assert_fails(&a + a.t(), ErrorKind::Shape, &["add", "(23, 17) and (17, 23)", "matrices.rs"]);
    assert_fails(a.multiply(cp::ones::<f64>([23])), ErrorKind::Shape, &["(23,)", "(23, 17)"]);
    assert_fails(a.map(|v| v.slice(s![..3])), ErrorKind::Shape, &["(3,)"]);
    Ok(())
}

#[test]
fn reductions_count_the_elements_that_are_not_stored() -> Result<()> {
    // The second has full rows and columns, whose extremes need not be 0.
    for code in [A, "so.sparse.csr_array(np.triu(np.arange(-9., 3).reshape(3, 4)))"] {
        let (a, all) = (triplets::<f64>(code), python::<f64>(&format!("{code}.toarray()")));
        for axis in [0, -1] {
            assert_same(a.sum(axis), &format!("{all}.sum({axis})"));
            assert_close(a.to_csc()?.mean(axis), &format!("{all}.mean({axis})"), 1);
            assert_same(a.max(axis), &format!("{all}.max({axis})"));
            assert_same(a.min(axis), &format!("{all}.min({axis})"));
            assert_equal(a.count_nonzero(axis), &format!("np.count_nonzero({all}, {axis})"));
        }
        assert_same(
            cp::stack([a.sum(..), a.max(..), a.min(..)], 0),
            &format!("[f({all}) for f in (np.sum, np.max, np.min)]"),
        );
        assert_equal(a.count_nonzero(..), &format!("np.count_nonzero({all})"));
    }
    assert_same(matrix::<Complex<f32>>(A).sum(1), &python::<Complex<f32>>(&format!("{A}.sum(1)")));
    assert_fails(matrix::<f64>(A).sum(2).eval(), ErrorKind::Index, &["sum", "axis 2"]);
    assert_fails(sparse::eye::<f64>(0)?.max(..).eval(), ErrorKind::Shape, &["no elements"]);
    Ok(())
}

fn check_selection<F: Format>(a: Matrix<f64, F>) -> Result<()> {
    let (csr, all) = (format!("{A}.tocsr()"), python::<f64>(&format!("{A}.toarray()")));
    for offset in [-30, -2, 0, 5, 17] {
        assert_same(a.diagonal_at(offset), &format!("{all}.diagonal({offset})"));
        assert_matches(&a.tril_at(offset)?, &format!("so.sparse.tril({csr}, {offset})"));
        assert_matches(&a.triu_at(offset)?, &format!("so.sparse.triu({csr}, {offset})"));
    }
    assert_same(a.at([0, 22, -2], [-1, 3, 3]), &format!("{all}[[0, 22, -2], [-1, 3, 3]]"));
    assert_matches(&a.slice(s![2..-3, 4..])?, &format!("{csr}[2:-3, 4:]"));
    assert_matches(&a.slice(s![-1, ..;-3])?, &format!("{csr}[-1:, ::-3]"));
    assert_matches(&a.slice(s![3..;2, 16])?, &format!("{csr}[3::2, 16:]"));
    assert_matches(&a.slice(s![5..5])?, &format!("{csr}[5:5]"));
    assert_matches(&a.take([7, -1, 7, 3, 0], 0)?, &format!("{csr}[[7, -1, 7, 3, 0]]"));
    assert_matches(&a.take([7, -1, 7, 3, 0], 1)?, &format!("{csr}[:, [7, -1, 7, 3, 0]]"));
    assert_matches(&a.compress(a.sum(0).gt(0.0), 1)?, &format!("{csr}[:, {csr}.sum(0) > 0]"));

    assert_fails(a.take(cp::asarray(&[0, 23])?, 0), ErrorKind::Index, &["23"]);
    let error = a.take(cp::asarray(&[17])?, 1).unwrap_err().to_string();
    assert!(error.starts_with("take: index 17 is out of range for axis 1"), "{error}");
    assert_fails(a.at(0, cp::asarray(&[1 << 30])?).to_vec(), ErrorKind::Index, &["1073741824"]);
    assert_fails(a.slice(s![.., 17]), ErrorKind::Index, &["axis 1 of shape (23, 17)"]);
    assert_fails(a.slice(s![NewAxis]), ErrorKind::Index, &["two axes"]);
    assert_fails(a.compress(a.sum(0).gt(0.0), 0), ErrorKind::Shape, &["length 23", "(17,)"]);
    Ok(())
}

#[test]
fn parts_are_scipys() -> Result<()> {
    check_selection(triplets::<f64>(A))?;
    check_selection(matrix::<f64>(A).to_csc()?)
}

#[test]
fn matrices_are_built_from_diagonals_and_blocks() -> Result<()> {
    assert_matches(&sparse::eye::<f32>(4)?, "so.sparse.eye_array(4, dtype=DTYPE)");
    let diagonals = [cp::arange(0.0, 9.0, 1.0), cp::full([], 7.0), cp::ones([1])];
    assert_matches(
        &sparse::diags(diagonals, [1, -2, 5], [4, 6])?,
        "so.sparse.diags_array([np.arange(4.), 7., 1.], offsets=[1, -2, 5], shape=(4, 6))",
    );
    assert_fails(
        sparse::diags([1.0, 2.0], [1, 1], [3, 3]),
        ErrorKind::Value,
        &["offset 1", "twice"],
    );
    assert_fails(sparse::diags([1.0], [-4], [3, 3]), ErrorKind::Index, &["-4", "(3, 3)"]);
    assert_fails(
        sparse::diags([cp::ones::<f64>([2])], [0], [3, 3]),
        ErrorKind::Shape,
        &["3 elements", "(2,)"],
    );

    let (a, b, small) = (matrix::<f64>(A), matrix::<f64>(B), "so.messy((3, 9), 5, DTYPE)");
    let (in_a, in_b) = (format!("{A}.tocsr()"), format!("{B}.tocsr()"));
    assert_matches(
        &sparse::kron(&a.to_csc()?, &triplets(small))?,
        &format!("so.sparse.kron({in_a}, {small}, 'csr')"),
    );
    assert_matches(&sparse::vstack([&a, &b])?, &format!("so.sparse.vstack([{in_a}, {in_b}])"));
    assert_matches(
        &sparse::hstack([&a.t(), &b.t()])?,
        &format!("so.sparse.hstack([{in_a}.T, {in_b}.T])"),
    );
    assert_matches(
        &sparse::block_diag([&a, &b])?,
        &format!("so.sparse.block_diag([{in_a}, {in_b}])"),
    );
    let blocks =
        sparse::block_array([[None, Some(&a)], [Some(&b.t().to_csr()?), Some(&sparse::eye(17)?)]])?;
    assert_matches(
        &blocks,
        &format!("so.sparse.block_array([[None, {in_a}], [{in_b}.T, so.sparse.eye_array(17)]])"),
    );
    assert_fails(sparse::vstack([&a, &blocks]), ErrorKind::Shape, &["[1, 0] has 40 columns", "17"]);
    assert_fails(sparse::hstack(&Vec::<Csr<f64>>::new()), ErrorKind::Shape, &["no matrices"]);
    Ok(())
}

/// A GPU gives a short row or column to one thread, and has other kernels for these.
#[test]
fn long_rows_and_columns_give_scipys_results() -> Result<()> {
    let [in_a, in_b] = [0, 1].map(|seed| format!("so.messy((150, 140), 4000, DTYPE, {seed}, 3)"));
    check_conversions::<f64>(&in_a)?;
    check_conversions::<f64>(&format!("{in_a}.T"))?;
    let (a, b) = (matrix::<f64>(&in_a), matrix::<f64>(&in_b));
    let [in_a, in_b] = [in_a, in_b].map(|code| format!("{code}.tocsr()"));
    let small = "so.messy((3, 4), 5, DTYPE)";
    let offsets = Vec::from_iter(-70..70);
    let results = [
        (&a - &b, format!("({in_a} - {in_b})")),
        (a.multiply(&b), format!("{in_a}.multiply({in_b})")),
        (Csr::from_parts(a.indptr(), a.indices(), a.data(), a.shape()), in_a.clone()),
        (a.tril_at(3), format!("so.sparse.tril({in_a}, 3)")),
        (a.slice(s![1..-3, 4..90]), format!("{in_a}[1:-3, 4:90]")),
        (a.take([7, -1, 7, 3, 0], 0), format!("{in_a}[[7, -1, 7, 3, 0]]")),
        (a.take([7, -1, 7, 3, 0], 1), format!("{in_a}[:, [7, -1, 7, 3, 0]]")),
        (a.compress(a.sum(0).gt(0.0), 1), format!("{in_a}[:, {in_a}.sum(0) > 0]")),
        (sparse::kron(&a, &triplets(small)), format!("so.sparse.kron({in_a}, {small}.tocsr(), 'csr')")),
        (sparse::hstack([&a, &b]), format!("so.sparse.hstack([{in_a}, {in_b}])")),
        (
            sparse::diags(offsets.iter().map(|&offset| offset as f64 + 0.5), &offsets, [80, 90]),
            "so.sparse.diags_array(list(np.arange(-70, 70) + 0.5), offsets=range(-70, 70), shape=(80, 90))".into(),
        ),
    ];
    for (ours, code) in results {
        println!("{code}");
        assert_matches(&ours?, &code);
    }
    Ok(())
}

#[test]
fn the_cpu_devices_own_kernels_give_the_same_results() {
    process::on_plain_cpu(|| {
        conversions_sum_duplicates_and_keep_explicit_zeros()?;
        matrices_without_entries_or_without_rows_work()?;
        raw_parts_are_sorted_and_summed()?;
        indices_have_64_bits_where_32_do_not_fit()?;
        arithmetic_is_scipys()?;
        parts_are_scipys()?;
        matrices_are_built_from_diagonals_and_blocks()
    });
}

#[test]
fn random_matrices_are_uniform_and_repeat_for_a_seed() -> Result<()> {
    let draw = |density, seed| {
        sparse::random::<Complex<f32>>([200, 100], density, &mut Generator::new(seed))
    };
    for density in [0.0, 0.06, 0.7, 1.0] {
        let a = draw(density, 1)?;
        assert_eq!(a.nnz(), (density * 20_000.0).round() as usize);
        assert_eq!(a.to_dense().count_nonzero(..).item()?, a.nnz() as i64);
        assert_eq!(a.data().to_vec()?, draw(density, 1)?.data().to_vec()?);
        // The mean of a quarter of the elements has a standard deviation below 0.006.
        for quarter in a.to_dense().reshape([2, 100, 2, 50]).mean([1, 3]).to_vec()? {
            assert!(
                (quarter - Complex::new(0.5, 0.5) * density as f32).norm() < 0.03,
                "{quarter} at {density}"
            );
        }
    }
    assert_ne!(draw(0.2, 1)?.indices().to_vec()?, draw(0.2, 2)?.indices().to_vec()?);
    assert_fails(draw(1.5, 1), ErrorKind::Value, &["1.5"]);
    Ok(())
}

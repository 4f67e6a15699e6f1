//! SciPy's `.npz` files, and Matrix Market.

use std::fs;

use cupric::sparse::{self, Csr};
use cupric::{ErrorKind, Result, prelude::*};
use tempfile::TempDir;

use super::samples::{Value, assert_matches, matrix, python, triplets};
use crate::support::assert_fails;
use crate::support::numpy;

const A: &str = "(so.messy((12, 12), 60, DTYPE).tocsr() / 7)";

/// Runs Python code in which `path` names a new file, and loads that.
fn load_from<T: Value>(name: &str, code: &str) -> Result<Csr<T>> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(name);
    numpy::text(&python::<T>(&format!("(lambda path: str({code}))({path:?})")));
    sparse::load(path)
}

fn load_text(text: &[u8]) -> Result<Csr<f64>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    sparse::load(file.path())
}

#[test]
fn scipys_archives_load_in_every_format() -> Result<()> {
    for form in ["tocsr()", "tocsc()", "tocoo()", "todia()", "tobsr((2, 3))"] {
        let saved = format!("{A}.{form}");
        assert_matches(
            &load_from::<f64>("a.npz", &format!("so.sparse.save_npz(path, {saved})"))?,
            &saved,
        );
    }
    let whole = "so.sparse.coo_matrix(so.messy((5, 4), 30, 'int16'))";
    let loaded = load_from::<Complex<f32>>(
        "a.npz",
        &format!("so.sparse.save_npz(path, {whole}, compressed=False)"),
    )?;
    assert_matches(&loaded, &format!("{whole}.astype(DTYPE)"));
    Ok(())
}

#[test]
fn scipy_loads_what_is_saved() -> Result<()> {
    let folder = TempDir::new().unwrap();
    let (a, messy) = (matrix::<f64>(A), triplets::<Complex<f32>>("so.messy((3, 9), 20, DTYPE)"));
    let path = folder.path().join("a.npz");
    let format = || numpy::text(&format!("type(so.sparse.load_npz({path:?})).__name__"));
    sparse::save_npz(&path, &a.t())?;
    assert_matches(&a.t(), &format!("so.sparse.load_npz({path:?})"));
    assert_eq!(format(), "csc_array");
    sparse::save_npz(&path, &messy)?;
    assert_matches(&messy, &format!("so.sparse.load_npz({path:?})"));
    assert_eq!(format(), "coo_array");

    for path in ["a.mtx", "a.mtx.gz"].map(|name| folder.path().join(name)) {
        let extreme = a.map(|v| v * (v * 1200.0).clip(-700.0, 700.0).exp())?;
        sparse::save_matrix_market(&path, &extreme)?;
        assert_matches(&extreme, &format!("so.io.mmread({path:?})"));
        assert_eq!(sparse::load::<f64>(&path)?.data().to_vec()?, extreme.data().to_vec()?);
        sparse::save_matrix_market(&path, &messy)?;
        assert_matches(&messy, &format!("so.io.mmread({path:?}).astype(DTYPE)"));
    }
    assert_fails(
        sparse::save_matrix_market(folder.path().join("no/a.mtx"), &a),
        ErrorKind::Io,
        &["no/a.mtx"],
    );
    Ok(())
}

#[test]
fn damaged_archives_are_refused() {
    let archive = |changes: &str| {
        let parts = "format=b'csr', shape=[2, 2], data=[1., 2], indices=[0, 1], indptr=[0, 1, 2]";
        load_from::<f64>("a.npz", &format!("np.savez(path, **dict({parts}) | dict({changes}))"))
    };
    assert!(archive("format='csr'").is_ok());
    assert_fails(
        archive("indices=[0, 70]"),
        ErrorKind::Index,
        &["load: ", "a.npz", "column 70", "files.rs"],
    );
    assert_fails(archive("indptr=[0, 9, 2]"), ErrorKind::Value, &["fall from 9 to 2"]);
    assert_fails(archive("shape=[10**15, 2]"), ErrorKind::Shape, &["pointers"]);
    assert_fails(archive("shape=[-2, 2]"), ErrorKind::Format, &["[-2, 2]"]);
    assert_fails(archive("indices=[0.5, 1]"), ErrorKind::Format, &["`indices`", "not integers"]);
    assert_fails(archive("data=[1j, 2]"), ErrorKind::Type, &["complex"]);
    assert_fails(archive("format=b'lil'"), ErrorKind::Format, &["lil"]);
    assert_fails(
        load_from::<f64>("a.npz", "np.savez(path, x=1)"),
        ErrorKind::Format,
        &["no sparse matrix", "\"x\""],
    );
    assert_fails(sparse::load::<f64>("no such file"), ErrorKind::Io, &["no such file"]);
}

#[test]
fn matrix_market_loads_with_each_layout_field_and_symmetry() -> Result<()> {
    for (field, dtype) in
        [("real", "float"), ("integer", "int"), ("complex", "complex"), ("pattern", "float")]
    {
        for (symmetry, mirror) in [
            ("general", "0 * a"),
            ("symmetric", "a.T"),
            ("skew-symmetric", "-a.T"),
            ("hermitian", "a.T.conj()"),
        ] {
            let dense = format!("(lambda a: a + {mirror})(so.whole((5, 5), '{dtype}'))");
            let sparse = format!("so.sparse.coo_array({dense})");
            let (is_pattern, options) =
                (field == "pattern", format!("field='{field}', symmetry='{symmetry}'"));
            if is_pattern && symmetry == "skew-symmetric" {
                continue;
            }
            let expected =
                format!("{sparse}{}.astype(DTYPE)", if is_pattern { ".astype(bool)" } else { "" });
            for saved in if is_pattern { vec![&sparse] } else { vec![&sparse, &dense] } {
                let loaded = load_from::<Complex<f32>>(
                    "a.mtx",
                    &format!("so.io.mmwrite(path, {saved}, {options})"),
                )?;
                assert_matches(&loaded, &expected);
            }
        }
    }
    assert_matches(
        &load_from::<f64>("a.mtx", "so.io.mmwrite(path, np.arange(6.).reshape(2, 3))")?,
        "so.sparse.csr_array(np.arange(6.).reshape(2, 3))",
    );
    Ok(())
}

#[test]
fn files_as_people_have_them_load_the_same() -> Result<()> {
    let clean =
        "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 150\n2 3 -0.25\n1 2 1e-120\n";
    let untidy: [&[u8]; 5] = [
        b"%%MatrixMarket matrix coordinate real general\r\n% caf\xe9\r\n\r\n2 3 3\r\n1 1 150\r\n2 3 -.25\r\n1 2 1e-120",
        b"\xef\xbb\xbf%%MATRIXMARKET  Matrix\tCOORDINATE Real General \n  2  3  3\n\n 1\t1 +150.\n% note\n2 3 -0.25\n1 2 1E-120\n\n\n",
        b"%%MatrixMarket matrix coordinate double general\n2 3 3\n1 1 0.15D+03\n2 3 -2.5d-1\n1 2 1.0-120\n",
        b"\n%MatrixMarket matrix coordinate real general\n%\n2 3 3\n1 2 1e-120\n2 3 -0.25\n01 1 150\n",
        b"%%MatrixMarket matrix array real general\n2 3\n150\n0\n1e-120\n0\n0\n-0.25\n",
    ];
    let expected = "so.sparse.csr_array([[150, 1e-120, 0], [0, 0, -0.25]])";
    for text in untidy {
        assert_matches(&load_text(text)?, expected);
    }
    let gzipped =
        format!("open(path, 'wb').write(__import__('gzip').compress({clean:?}.encode())[:END])");
    assert_matches(&load_from::<f64>("a", &gzipped.replace("END", ""))?, expected);
    assert_fails(
        load_from::<f64>("a.gz", &gzipped.replace("END", "-12")),
        ErrorKind::Format,
        &["a.gz", "damaged"],
    );
    Ok(())
}

#[test]
fn a_bad_file_gives_its_line_and_the_cause() {
    for (kind, rest, phrases) in [
        (
            "coordinate real general",
            "% note\n2 2 900000000000\n1 1 1",
            &["line 3", "claims 900000000000", "has 1"][..],
        ),
        ("array real general", "4000000000 4000000000\n1", &["line 2", "has 1"]),
        ("coordinate real general", "2 2 1\n1 1 1\n2 2 1", &["claims 1 entries", "has 2"]),
        ("coordinate real general", "2 2 2\n1 1 1\n\n3 1 1", &["line 5", "row 3", "1 to 2"]),
        ("coordinate real general", "2 2 1\n1 0 1", &["line 3", "column 0"]),
        ("coordinate real general", "2 2 1\n1.0 1 1", &["line 3", "a row and a column"]),
        (
            "coordinate real general",
            "2 2 3\n1 1 1\n%\n1 2 1,5\n2 2 1",
            &["line 5", "1,5", "one number"],
        ),
        ("coordinate real general", "2 2 1\n1 1", &["line 3", "one number"]),
        ("coordinate pattern general", "2 2 1\n1 1 5", &["line 3", "no value"]),
        ("coordinate real skew-symmetric", "2 2 1\n1 1 5", &["line 3", "diagonal"]),
        ("coordinate real symmetric", "2 3 0", &["line 2", "not square"]),
        ("coordinate real general", "2 -2 0", &["line 2", "rows, columns and entries"]),
        ("coordinate real general", "% nothing", &["ends before"]),
        ("coordinate quaternion general", "1 1 0", &["line 1", "field"]),
        ("array pattern general", "1 1", &["line 1", "field"]),
    ] {
        let text = format!("%%MatrixMarket matrix {kind}\n{rest}\n");
        assert_fails(load_text(text.as_bytes()), ErrorKind::Format, phrases);
    }
    assert_fails(load_text(b"BZh91AY&SY\xc1\x00"), ErrorKind::Format, &["bzip2", "unpack"]);
    assert_fails(load_text(b""), ErrorKind::Format, &["line 1", "banner"]);
    assert_fails(load_text(b"1,2\n3,4\n"), ErrorKind::Format, &["\"1,2\"", "banner"]);
    let complex = b"%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 0 1\n";
    assert_fails(load_text(complex), ErrorKind::Type, &["complex", "float64"]);
    let tall = b"%%MatrixMarket matrix coordinate real general\n1000000000000000 1 0\n";
    assert_fails(load_text(tall), ErrorKind::OutOfMemory, &[]);
}

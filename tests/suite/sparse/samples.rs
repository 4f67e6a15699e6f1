//! Matrices that SciPy and cupric both have, and their comparison.

use cupric::sparse::{Coo, Csr, Format, Matrix};
use cupric::{Array, FloatOrComplex};

use crate::support::numpy::{self, Plain};

pub trait Value: FloatOrComplex + Plain {}
impl<T: FloatOrComplex + Plain> Value for T {}

/// Python code, in which `so` is `oracle.py` and `DTYPE` stands for the name of `T`.
pub fn python<T: Value>(code: &str) -> String {
    numpy::load("so", include_str!("oracle.py"));
    code.replace("DTYPE", &format!("'{}'", T::DTYPE))
}

pub fn dense<T: Value>(code: &str) -> Array<T> {
    numpy::array(&python::<T>(&format!("np.asarray({code}).astype(DTYPE)")))
}

/// The triplets of a SciPy matrix, as it stores them.
pub fn triplets<T: Value>(code: &str) -> Coo<T> {
    let part = |name: &str| python::<T>(&format!("np.array(({code}).tocoo().{name}, int)"));
    let [rows, columns, shape] =
        ["row", "col", "shape"].map(|name| numpy::array::<i64>(&part(name)));
    let shape = shape.to_vec().unwrap();
    let values = dense::<T>(&format!("({code}).tocoo().data"));
    Coo::new(rows, columns, values, [shape[0] as usize, shape[1] as usize]).unwrap()
}

pub fn matrix<T: Value>(code: &str) -> Csr<T> {
    triplets(code).to_csr().unwrap()
}

/// Checks the shape, the type and every stored entry, explicit zeros too.
#[track_caller]
pub fn assert_matches<T: Value>(ours: &Matrix<T, impl Format>, code: &str) {
    let (ours, expected) =
        (ours.to_csr().unwrap(), python::<T>(&format!("so.canonical({code}, 'csr')")));
    let shape = cupric::asarray(&ours.shape().map(|side| side as i64)).unwrap();
    numpy::assert_equal(shape, &format!("{expected}.shape"));
    numpy::assert_equal(ours.indptr(), &format!("{expected}.indptr.astype(int)"));
    numpy::assert_equal(ours.indices(), &format!("{expected}.indices.astype(int)"));
    numpy::assert_same(ours.data().copy(), &format!("{expected}.data"));
}

/// The value of Python code that gives a number.
pub fn number<T: Value>(code: &str) -> f64 {
    dense::<f64>(&python::<T>(code)).item().unwrap()
}

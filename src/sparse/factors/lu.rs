//! The complete LU factorisation, by faer on the host.

use cupric::{Complex, FloatOrComplex, Result, s};
use faer::MatMut;
use faer::linalg::solvers::Solve as _;
use faer::sparse::linalg::LuError;
use faer::sparse::{SparseRowMatRef, SymbolicSparseRowMatRef};
use sprs::CsMat;

use super::{Solve, on_host};
use crate::scipy_style::fail;
use crate::sparse::compressed::Compressed;
use crate::sparse::host::in_double;

/// The matrix is square and not empty.
pub(super) fn stage<T: FloatOrComplex>(a: &Compressed<T>) -> Result<Solve<T>> {
    if !a.values.isfinite().all(..).item()? {
        let entry = s![a.values.isfinite().argmin(..).item()?];
        let (row, column) =
            (a.pattern.rows().slice(entry).item()?, a.pattern.columns().slice(entry).item()?);
        fail!(Value, "the element at ({row}, {column}) is {}", a.values.slice(entry).item()?);
    }
    in_double!(T, D => Ok(on_host(D::factor(&a.download()?)?)))
}

type InPlace<D> = Box<dyn Fn(&mut Vec<D>) + Send + Sync>;

/// Not a generic function, so that users' crates need not compile faer's routines again.
trait HostLu: Sized {
    fn factor(matrix: &CsMat<Self>) -> Result<InPlace<Self>>;
}

macro_rules! host_lu {
    ($($type:ty),*) => {$(
        impl HostLu for $type {
            fn factor(matrix: &CsMat<Self>) -> Result<InPlace<Self>> {
                let (side, indptr) = (matrix.rows(), matrix.proper_indptr());
                let pattern = SymbolicSparseRowMatRef::new_checked(side, side, &indptr, None, matrix.indices());
                let lu = match SparseRowMatRef::new(pattern, matrix.data()).sp_lu() {
                    Ok(lu) => lu,
                    Err(LuError::SymbolicSingular { index }) => {
                        fail!(Value, "the matrix is singular: step {index} of the elimination has no pivot")
                    }
                    Err(LuError::Generic(cause)) => fail!(OutOfMemory, "the host has no room for the factors: {cause}"),
                };
                let solve = move |b: &mut Vec<Self>| {
                    lu.solve_in_place(MatMut::from_column_major_slice_mut(b, side, 1))
                };
                // faer does not report a pivot of 0, but any solve divides by it.
                let mut probe = vec![Self::default(); side];
                solve(&mut probe);
                if !probe.iter().all(|element| element.is_finite()) {
                    fail!(Value, "the matrix is singular: the elimination meets a pivot of 0");
                }
                Ok(Box::new(solve))
            }
        }
    )*};
}
host_lu!(f64, Complex<f64>);

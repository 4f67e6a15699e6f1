//! A matrix in the host's memory, in double precision, for the crates and loops that work there.

use cupric::{self as cp, FloatOrComplex, IntoExpr, Result};
use sprs::CsMat;

use super::compressed::Compressed;

/// Evaluates an expression in which `$double` is `f64` or `Complex<f64>`, whichever holds a type's values.
macro_rules! in_double {
    ($type:ty, $double:ident => $body:expr) => {
        if $crate::scipy_style::is_complex(<$type as cupric::Element>::DTYPE) {
            type $double = cupric::Complex<f64>;
            $body
        } else {
            type $double = f64;
            $body
        }
    };
}
pub(super) use in_double;

impl<T: FloatOrComplex> Compressed<T> {
    pub fn download<D: FloatOrComplex>(&self) -> Result<CsMat<D>> {
        let [indptr, indices] = [0, 1].map(|which| self.pattern.arrays.download(which));
        Ok(CsMat::new(self.shape().into(), indptr?, indices?, self.values.cast::<D>().to_vec()?))
    }

    /// Copies a CSR matrix to the current device.
    pub fn upload<D: FloatOrComplex>(matrix: &CsMat<D>) -> Result<Self> {
        let wide = |indices: &[usize]| {
            cp::asarray(&Vec::from_iter(indices.iter().map(|&index| index as i64)))
                .map(IntoExpr::into_expr)
        };
        let arrays = [wide(&matrix.proper_indptr())?, wide(matrix.indices())?];
        Self::new(matrix.shape().into(), arrays, cp::asarray(matrix.data())?.cast())
    }
}

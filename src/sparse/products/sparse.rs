//! The product of two compressed matrices.
//!
//! Short rows are merged by a thread each. Other products go to cuSPARSE, or on the CPU device to `sprs`.
//! What cuSPARSE refuses is computed by listing every term as a triplet, and compressing those.

use cupric::ext::InputList;
use cupric::{Complex, FloatOrComplex, Result};
use sprs::CsMat;

use crate::sparse::compressed::Compressed;
use crate::sparse::cusparse;
use crate::sparse::host::in_double;
use crate::sparse::indices::{Runs, is_narrow};
use crate::sparse::kernels::kernel;
use crate::sparse::rowwise;
use crate::sparse::triplets::Triplets;

/// The longest rows of the two operands that a thread merges. The first is the `Ways` of the kernels below.
const MAX_MERGED_ROWS: [usize; 2] = [8, 256];
/// Temporaries take tens of bytes for each term, so a product of more is done in parts.
const MAX_TERMS: usize = 1 << 27;

const OPERANDS: &str = "raw I a_indptr, raw I a_indices, raw T a_values, raw J b_indptr, raw J b_indices, raw T b_values";

kernel! {
    // SAFETY: `row` is one of `a`'s, which has at most 8 entries, and `b` has a row for each column of `a`.
    static COUNT = unsafe("sparse_product_lens", &format!("{OPERANDS}, int64 row"), "int64 len",
        "merge_rows<8, J, T>(row, a_indptr, a_indices, a_values, b_indptr, b_indices, b_values, [&](J, T) { ++len; })")
}

kernel! {
    // SAFETY: as for `COUNT`, whose results for the same operands gave each row its part of the outputs.
    static FILL = unsafe("sparse_product", &format!("{OPERANDS}, K start"), "raw K indices, raw T values",
        "long long at = start;
         merge_rows<8, J, T>(i, a_indptr, a_indices, a_values, b_indptr, b_indices, b_values, [&](J column, T sum) {
           indices[at] = column;
           values[at++] = sum;
         })")
}

/// `b` has a row for each column of `a`. As in SciPy, the result stores no zeros.
pub(in crate::sparse) fn sparse<T: FloatOrComplex>(
    a: &Compressed<T>,
    b: &Compressed<T>,
) -> Result<Compressed<T>> {
    let shape = [a.shape()[0], b.shape()[1]];
    if a.pattern.longest_row <= MAX_MERGED_ROWS[0] && b.pattern.longest_row <= MAX_MERGED_ROWS[1] {
        return rowwise::build([&COUNT, &FILL], shape, || b.after(a.after(InputList::new())));
    }
    let term_lens = b.pattern.row_lens().take(a.pattern.columns(), 0);
    let terms = term_lens.clone().sum(..).item()? as usize;
    if terms > MAX_TERMS && shape[0] > 1 {
        let middle = shape[0] / 2;
        let half = |start, end| Ok((0, sparse(&a.row_range(start, end)?, b)?));
        return Compressed::stack(shape, &[half(0, middle)?, half(middle, shape[0])?]);
    }
    // Both libraries need 32-bit indices, or memory in proportion to the width.
    let suits_library = is_narrow(shape, terms) && (1..=MAX_TERMS).contains(&terms);
    let product = match (suits_library, a.device().is_gpu()) {
        (false, _) => None,
        (true, true) => cusparse::product(a, b)?,
        (true, false) if shape[1] > MAX_TERMS => None,
        (true, false) => {
            in_double!(T, D => Some(Compressed::upload(&D::product(&a.download()?, &b.download()?))?))
        }
    };
    product.map_or_else(|| expanded(a, b, &Runs::new(term_lens)?), Ok)?.without_zeros()
}

/// `terms` has a run for each entry of `a`, as long as the row of `b` that it names.
fn expanded<T: FloatOrComplex>(
    a: &Compressed<T>,
    b: &Compressed<T>,
    terms: &Runs,
) -> Result<Compressed<T>> {
    let [of_a, of_b] = terms.expand(b.pattern.indptr().take(a.pattern.columns(), 0))?;
    let rows = a.pattern.rows().take(of_a.clone(), 0);
    let columns = b.pattern.columns().take(of_b.clone(), 0);
    let values = a.values.take(of_a, 0) * b.values.take(of_b, 0);
    Triplets::new([a.shape()[0], b.shape()[1]], [rows, columns], values)?.compress()
}

/// Not a generic function, so that users' crates need not compile the product again.
trait HostProduct: Sized {
    fn product(a: &CsMat<Self>, b: &CsMat<Self>) -> CsMat<Self>;
}

impl HostProduct for f64 {
    fn product(a: &CsMat<Self>, b: &CsMat<Self>) -> CsMat<Self> {
        a * b
    }
}

impl HostProduct for Complex<f64> {
    fn product(a: &CsMat<Self>, b: &CsMat<Self>) -> CsMat<Self> {
        a * b
    }
}

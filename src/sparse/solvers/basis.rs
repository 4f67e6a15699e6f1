//! An orthonormal basis of a Krylov space, whose vectors are the rows of one array.

use std::ops::Range;

use cupric::ext::{self, ArrayType, CallSite, PlanBuilder, PlannedArray, Primitive};
use cupric::{self as cp, Array, Expr, FloatOrComplex, Grid, Result, s};

use super::vectors::{Real, squared_norm};
use crate::sparse::kernels::kernel;

const SOURCE: &str = include_str!("../../../kernels/sparse/basis.cuh");
/// A block takes this many vectors, and a chunk of their elements.
const ROWS: usize = 4;
const THREADS: usize = 128;
const MIN_CHUNK: usize = 512;
const MAX_CHUNKS: usize = 1024;

pub(super) struct Basis<T: FloatOrComplex> {
    pub vectors: Array<T>,
}

impl<T: FloatOrComplex> Basis<T> {
    /// The vectors are as long as `model`, and are split among ranks as it is.
    pub fn new(capacity: usize, model: &Array<T>) -> Result<Self> {
        Ok(Self { vectors: cp::empty_like(model.broadcast_to([capacity, model.len()])).eval()? })
    }

    pub fn get(&self, row: usize) -> Result<Array<T>> {
        self.vectors.slice(s![row]).eval()
    }

    pub fn set(&mut self, row: usize, vector: Expr<T>) -> Result<()> {
        self.vectors.assign(s![row], vector)
    }

    /// An operator that holds split arrays gives a split vector for an ordinary one.
    fn is_split_with(&self, w: &Array<T>) -> bool {
        ext::is_split(&self.vectors) || ext::is_split(w)
    }

    /// The inner products of some vectors with `w`, and below them those with the last of those vectors.
    pub fn project(&self, rows: Range<usize>, w: &Array<T>) -> Result<Array<T>> {
        let vectors = self.vectors.slice(s![rows.clone()]);
        if !ext::prefers_cooperation(w.device()) || self.is_split_with(w) {
            let products =
                [w, &self.get(rows.end - 1)?].map(|x| vectors.clone().matmul(x.conj()).conj());
            return cp::stack(products, 0).eval();
        }
        CallSite::here("project").apply::<Expr<T>>(Projection, (vectors, w))?.sum(0).eval()
    }

    /// `w` less some vectors, each times its weight, and the norm of that.
    pub fn subtract(
        &self,
        rows: Range<usize>,
        weights: Expr<T>,
        w: &Array<T>,
    ) -> Result<(Array<T>, Real<T>)> {
        kernel! {
            // SAFETY: `vectors` is flat, with `len` elements for each weight, and `k` is below `len`.
            static SUBTRACT = unsafe("subtract_projection",
                "raw T vectors, raw T weights, int64 len, int64 k, T w", "T y",
                "y = w;\n#pragma unroll 4\nfor (int row = 0; row < (int)weights.size(); ++row) y -= weights[row] * vectors[row * len + k]")
        }
        let (vectors, len) = (self.vectors.slice(s![rows]), w.len());
        let rest = match self.is_split_with(w) {
            true => w - weights.matmul(vectors),
            false => SUBTRACT.call::<T>((vectors.ravel(), weights, len as i64, cp::iota(len), w)),
        };
        cp::eval((&rest, squared_norm(&rest).sqrt()))
    }
}

/// Takes the vectors and `w`, and gives the two rows of [`Basis::project`] for each chunk of their elements.
#[derive(Debug, PartialEq)]
struct Projection;

fn chunk_len(len: usize) -> usize {
    len.div_ceil(MAX_CHUNKS).next_multiple_of(MIN_CHUNK)
}

// SAFETY: each element of the result has one block, and one thread in it, that writes it.
unsafe impl Primitive for Projection {
    fn name(&self) -> &'static str {
        "projection"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let &[rows, len] = inputs[0].shape() else { unreachable!("a basis has two axes") };
        Ok(vec![ArrayType::new(inputs[0].dtype(), &[len.div_ceil(chunk_len(len)), 2, rows])])
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let ([vectors, w], [partials]) = (inputs, results) else {
            unreachable!("they are counted")
        };
        let (rows, len) = (vectors.shape()[0], w.shape()[0]);
        let kernel =
            format!("project<{ROWS}, {THREADS}, {}>", w.c_type().expect("it holds numbers"));
        let grid = Grid::new(partials.shape()[0] * rows.div_ceil(ROWS), THREADS);
        // SAFETY: the vectors are as long as `w`, and the chunks cover that length.
        unsafe {
            builder.launch(
                SOURCE,
                &kernel,
                grid,
                &[vectors, w, partials, &rows, &len, &chunk_len(len)],
            )
        }
    }
}

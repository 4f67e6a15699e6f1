//! An operation of two results, added from outside cupric through `cupric::ext`.

#![deny(missing_docs, missing_debug_implementations)]

use cupric::ext::{self, ArrayType, CallSite, PlanBuilder, PlannedArray, Primitive};
use cupric::traits::Axis;
use cupric::{DType, ErrorKind, Expr, Grid, IntoExpr, RealNumber, Result};

const SOURCE: &str = include_str!("mode.cu");
const THREADS: usize = 128;

/// The most frequent value along an axis, and how often it occurs, as `scipy.stats.mode` gives them
/// with `keepdims=True`. Of equally frequent values, the smallest wins. NaN occurs 0 times.
///
/// The work is quadratic in the length of the axis. It does not wait for the device.
#[track_caller]
pub fn mode<T: RealNumber>(x: impl IntoExpr<Element = T>, axis: impl Axis) -> (Expr<T>, Expr<i64>) {
    let x = x.into_expr();
    CallSite::here("mode").build(|call| {
        let axis = ext::axis(axis, x.shape()?)?;
        call.apply(Mode { axis }, &x)
    })
}

#[derive(Debug, PartialEq)]
struct Mode {
    axis: usize,
}

// SAFETY: `pick_most_frequent` writes each element of both results, and the work follows from the
// axis and the arrays alone.
unsafe impl Primitive for Mode {
    fn name(&self) -> &'static str {
        "mode"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let mut shape = inputs[0].shape().to_vec();
        if shape[self.axis] == 0 {
            let message = format!("axis {} of shape {shape:?} has no values", self.axis);
            return Err(ext::error(ErrorKind::Value, message));
        }
        shape[self.axis] = 1;
        Ok(vec![ArrayType::new(inputs[0].dtype(), &shape), ArrayType::new(DType::Int64, &shape)])
    }

    // The kernels follow any strides, so cupric need copy neither an input nor a result.
    fn can_read(&self, _: usize, _: &PlannedArray) -> bool {
        true
    }

    fn can_write(&self, _: usize, _: &PlannedArray) -> bool {
        true
    }

    // Each row's mode comes from that row alone.
    fn reach(&self, _: usize, axis: usize) -> Option<[usize; 2]> {
        (axis != self.axis).then_some([0, 0])
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let (x, modes, counts) = (&inputs[0], &results[0], &results[1]);
        let shape = x.shape();
        let repeats = builder.temporary(DType::Int64, shape)?;
        let len = shape[self.axis];
        let inner: usize = shape[self.axis + 1..].iter().product();
        let types = format!("{}, {}", x.c_type().expect("it is a number"), shape.len());
        let grid_for = |array: &PlannedArray| {
            Grid::new(array.shape().iter().product::<usize>().div_ceil(THREADS), THREADS)
        };
        // SAFETY: each thread writes only its own element, and reads within its row of `len`.
        unsafe {
            builder.launch(
                SOURCE,
                &format!("count_repeats<{types}>"),
                grid_for(x),
                &[&x.strided(), &repeats, &len, &inner],
            )?;
            builder.launch(
                SOURCE,
                &format!("pick_most_frequent<{types}>"),
                grid_for(modes),
                &[&x.strided(), &repeats, &modes.strided(), &counts.strided(), &len, &inner],
            )
        }
    }
}

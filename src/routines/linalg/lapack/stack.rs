//! Matrices in the form that LAPACK takes: column-major, one after another, with no gaps. As a
//! row-major array, a stack of them has the shape `[.., columns, rows]`.

use std::ptr::null_mut;

use crate::device::{Grid, refuse_while_recording};
use crate::dtype::DType;
use crate::error::Result;
use crate::primitive::{Context, PlanBuilder, PlannedArray};

/// A stack's sizes, and within a library call also its address.
#[derive(Clone, Copy)]
pub(super) struct Stack {
    address: u64,
    pub dtype: DType,
    pub count: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Stack {
    /// The sizes of a contiguous array's matrices. [`call`] fills in the address.
    pub fn of(array: &PlannedArray) -> Self {
        assert!(array.is_contiguous(), "a stack has no gaps");
        let [leading @ .., columns, rows] = array.shape() else { unreachable!("it has matrices") };
        let count = leading.iter().product();
        Self { address: 0, dtype: array.dtype, count, rows: *rows, columns: *columns }
    }

    /// A temporary with one matrix for each of this stack's.
    pub fn temporary(
        &self,
        builder: &mut PlanBuilder,
        dtype: DType,
        [rows, columns]: [usize; 2],
    ) -> Result<PlannedArray> {
        builder.temporary(dtype, &[self.count, columns, rows])
    }

    pub fn bytes_each(&self) -> usize {
        self.rows * self.columns * self.dtype.size()
    }

    /// Where a matrix starts on the device, or null if the matrices have no elements.
    pub fn pointer<T>(&self, matrix: usize) -> *mut T {
        assert!(matrix < self.count, "matrix {matrix} is not among {}", self.count);
        match self.bytes_each() {
            0 => null_mut(),
            bytes => (self.address as usize + matrix * bytes) as *mut T,
        }
    }
}

/// Adds a launch that makes the lower triangles of square matrices row-major, with zeros above them.
pub(super) fn lower_to_row_major(builder: &mut PlanBuilder, matrices: &PlannedArray) {
    const THREADS: usize = 256;
    let (side, len) = (Stack::of(matrices).rows, matrices.len());
    // SAFETY: the matrices have no gaps, and only one thread touches each element.
    unsafe {
        builder.launch_from_header(
            "cupric/routines/linalg.cuh",
            &format!("lower_to_row_major<{}>", matrices.dtype.size()),
            Grid::new(len.div_ceil(THREADS), THREADS),
            &[matrices, &side, &len],
        );
    }
}

/// Adds a library call on some stacks to the plan. The call is described by the routine's name and
/// the first stack's sizes.
pub(super) fn call<const N: usize>(
    builder: &mut PlanBuilder,
    routine: &str,
    arrays: [&PlannedArray; N],
    work: impl Fn(&mut Context, [Stack; N]) -> Result<()> + Send + Sync + 'static,
) {
    let stacks = arrays.map(Stack::of);
    let Stack { dtype, count, rows, columns, .. } = stacks[0];
    let mut description = format!("{routine} of {dtype}, ({rows}, {columns})");
    if count > 1 {
        description += &format!(", for {count} matrices");
    }
    builder.call(description, arrays, move |context, addresses| {
        // Some of cuSOLVER's routines wait for the device.
        refuse_while_recording("a factorisation")?;
        work(context, std::array::from_fn(|k| Stack { address: addresses[k], ..stacks[k] }))
    });
}

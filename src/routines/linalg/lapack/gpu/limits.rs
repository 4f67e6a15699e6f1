//! What one call to cuSOLVER or cuBLAS can take. They count in 32 bits.

use std::ffi::{c_int, c_void};

use crate::error::{ErrorKind, Result, bail};
use crate::primitive::Context;
use crate::routines::linalg::lapack::stack::Stack;

/// Beyond this side, one matrix fills the GPU, and LU and Cholesky take one at a time.
pub const MAX_BATCHED_SIDE: usize = 256;
/// The limit of cuSOLVER's batched Jacobi method for singular values.
pub const MAX_JACOBI_SIDE: usize = 32;
/// From this shorter side, `gesvdp` is faster than `gesvd`.
pub const MIN_POLAR_SIDE: usize = 65;
/// The batched Jacobi method for eigenvalues takes any side, but its rounding errors grow faster
/// than those of `syevd`. With 32, longer sides take a call each.
pub const MAX_JACOBI_EIGH_SIDE: usize = 128;
/// That method takes about as long as one call of `syevd` for each this many rows, so it pays only
/// for more matrices than that.
pub const JACOBI_ROWS_PER_CALL: usize = 96;
/// The most matrices in one call, which keeps the libraries' grids within 16 bits and their
/// workspaces within 32.
pub const MAX_BATCH: usize = 1 << 15;
/// The most right-hand sides in one call. CUDA 12.0's triangular solves go wrong near twice as
/// many.
pub const MAX_COLUMNS: usize = 1 << 18;

/// Converts the rows and columns to `int`, or fails if the matrix has too many elements for that.
pub fn int_sides(rows: usize, columns: usize) -> Result<(c_int, c_int)> {
    let limit = c_int::MAX;
    if rows.saturating_mul(columns) > limit as usize {
        bail!(Shape, "a matrix of {rows} by {columns} is beyond cuSOLVER's {limit} elements");
    }
    Ok((rows as c_int, columns as c_int))
}

/// Whether a stack goes to a batched routine, which takes matrices up to `max_side`.
pub fn is_batched(a: &Stack, max_side: usize) -> bool {
    a.count > 1 && a.rows.max(a.columns) <= max_side
}

/// Splits `0..len` into chunks of at most `limit`, and gives the start and the length of each.
pub fn chunks(len: usize, limit: usize) -> impl Iterator<Item = (usize, c_int)> {
    (0..len).step_by(limit).map(move |start| (start, limit.min(len - start) as c_int))
}

/// Scratch memory for one library call, with its length in elements.
pub struct Workspace {
    pub pointer: *mut c_void,
    pub len: c_int,
}

impl Workspace {
    /// Allocates a workspace for a call on `a`. `query` is the routine's `bufferSize` function,
    /// which writes the number of elements.
    pub fn new(
        context: &mut Context,
        a: &Stack,
        query: impl FnOnce(*mut c_int) -> Result<()>,
    ) -> Result<Self> {
        let Stack { rows, columns, .. } = a;
        let limit = c_int::MAX;
        let mut len = 0;
        // A count that overflows comes back negative, or is refused as an invalid value.
        match query(&raw mut len) {
            Err(error) if error.kind() == ErrorKind::Device => bail!(
                Device,
                "{error}; a matrix of {rows} by {columns} may need a workspace beyond its {limit} \
                 elements"
            ),
            Ok(()) if len < 0 => bail!(
                Shape,
                "a matrix of {rows} by {columns} needs a workspace beyond cuSOLVER's {limit} elements"
            ),
            outcome => outcome?,
        }
        Ok(Self { pointer: context.scratch(len.max(1) as usize * a.dtype.size())? as _, len })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Device;
    use crate::dtype::DType;
    use crate::error::error;
    use crate::primitive::PlanBuilder;

    #[test]
    fn what_overflows_32_bits_is_refused_with_the_sides() {
        assert_eq!(int_sides(46_340, 46_340).unwrap(), (46_340, 46_340));
        assert!(int_sides(46_341, 46_341).unwrap_err().to_string().contains("46341 by 46341"));
        assert!(int_sides(1 << 32, 1 << 32).is_err());

        let device = Device::cpu().unwrap();
        let array = PlanBuilder::new(device, 0).temporary(DType::Complex64, &[2, 3, 5, 4]);
        let a = Stack::of(&array.unwrap());
        let context = &mut Context::new(device);
        let wrapped = Workspace::new(context, &a, |len| {
            // SAFETY: the pointer is to the count.
            unsafe { len.write(c_int::MIN) };
            Ok(())
        });
        for outcome in
            [wrapped, Workspace::new(context, &a, |_| Err(error!(Device, "INVALID_VALUE")))]
        {
            let message = outcome.err().unwrap().to_string();
            assert!(message.contains("4 by 5") && message.contains("workspace"), "{message}");
        }
    }
}

//! Operations that are not NumPy's ufuncs: index arithmetic, gathers, scatters and the like.

/// A function template in a header of `kernels/`, called as `name<Result>(arguments...)`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Helper {
    pub name: &'static str,
    pub header: &'static str,
    /// Roughly the instructions that a call takes.
    pub cost: u32,
    /// Whether the function can fault. If so, its first argument is the kernel's report.
    pub reports: bool,
    /// For a scatter that first collects its writes in shared memory, the class template that holds
    /// them, given the array's pointer type. All of a block's threads call its `clear()` before the loops, and `flush(array)` after.
    pub block_cache: Option<&'static str>,
    /// Whether one thread must make all the calls. Only the CPU device has such helpers.
    pub is_serial: bool,
}

impl Helper {
    pub const fn new(name: &'static str, header: &'static str, cost: u32) -> Self {
        Self { name, header, cost, reports: false, block_cache: None, is_serial: false }
    }

    pub const fn reporting(self) -> Self {
        Self { reports: true, ..self }
    }

    pub const fn serial(self) -> Self {
        Self { is_serial: true, ..self }
    }

    pub const fn with_block_cache(self, cache: &'static str) -> Self {
        Self { block_cache: Some(cache), ..self }
    }

    /// `(address, position)`: the element there.
    pub const GATHER: &Self = &Self::new("gather", "cupric/routines/gather.cuh", 6);
    /// `(position, index, stride)`: `position + index * stride`.
    pub const ADVANCE: &Self = &Self::new("advance", "cupric/routines/gather.cuh", 2);
    /// `(first, second)`: `second`, once `first` has been computed.
    pub const AFTER: &Self = &Self::new("after", "cupric/routines/gather.cuh", 0);
}

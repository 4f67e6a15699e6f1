//! Lets a test pick a schedule in place of the heuristics, so that small arrays can reach every
//! template, whatever the tuning constants are.

use std::cell::{Cell, RefCell};

use crate::codegen::{WARP_SIZE, on_deep_stack};
use crate::device::Device;
use crate::error::Result;
use crate::ir::{Access, FusedKernel, RowCrossing, Traversal};

/// The largest block that a test can force. Even the largest accumulators then fit in shared memory.
const MAX_FORCED_BLOCK_SIZE: usize = 256;
/// The most vectors for each thread that a test can force. The spare threads of a block then stay
/// within the room that 32-bit indices leave for them.
const MAX_FORCED_UNROLL: usize = 16;

/// A whole schedule, for [`with_schedule`]. A setting that would be wrong for a kernel's operands is
/// lowered or ignored, and [`ChosenSchedule`] shows what became of it.
#[derive(Clone, Copy, Debug)]
pub struct ForcedSchedule {
    /// The number of threads in a block, from 32 to 256.
    pub block_size: usize,
    /// The number of elements in a vector.
    pub vector_width: usize,
    /// The number of vectors that a thread takes at a time, up to 16.
    pub unroll: usize,
    /// Whether indices have 64 bits, even if 32 would do.
    pub wide_index: bool,
    /// Whether accumulators are those of a card whose `f64` is slow.
    pub avoids_f64: bool,

    /// For elementwise kernels: whether a thread's vectors are a warp apart, and not a block.
    pub warp_striped: bool,
    /// For elementwise kernels with a transposed input: the rows and columns of a tile.
    pub tile: Option<[u16; 2]>,

    /// Whether slices of one array, and reductions of sliding windows, get tiles with halos.
    pub finds_windows: bool,
    /// For kernels that read windows: whether they do without shared memory.
    pub reads_windows_directly: bool,

    /// For reductions and scans, as are all the settings below: the threads that share a row.
    pub group_size: usize,
    /// The most blocks that share a row.
    pub splits: usize,
    /// Whether vectors may leave a tail at the end of each row, rather than get narrower.
    pub allows_tail: bool,
    /// Whether the tail also takes what would be a partial tile.
    pub has_whole_tiles: bool,
    /// The left and right sides of a tile, each from 32 to 64, if the kernel reduces over pairs.
    pub pair_tile: Option<[u16; 2]>,
    /// Whether the kernel serves rows of any length.
    pub any_length: bool,
    /// Whether the vectors that must lie within a resident row skip their bounds checks.
    pub skips_bounds_checks: bool,
    /// Whether the output of resident rows is written through shared memory.
    pub stages_output: bool,
    /// Whether sums of floats are accumulated in higher precision.
    pub wide_sums: bool,
}

thread_local! {
    /// It is set only on the threads that [`with_schedule`] starts.
    static FORCED: Cell<Option<ForcedSchedule>> = const { Cell::new(None) };
    /// What became of the forced schedule in each kernel so far.
    static CHOSEN: RefCell<Vec<ChosenSchedule>> = const { RefCell::new(Vec::new()) };
}

/// Runs `work` on the current device, and gives every kernel that it plans the correct schedule that
/// is nearest to `forced`. Returns the result of `work`, and those schedules in order.
///
/// `work` runs on a new thread, and so on the default stream. A plan key does not include the
/// schedule, but each thread has its own plan cache, so forced plans never mix with others.
pub fn with_schedule<R: Send>(
    forced: ForcedSchedule,
    work: impl FnOnce() -> Result<R> + Send,
) -> Result<(R, Vec<ChosenSchedule>)> {
    let device = Device::current()?;
    on_deep_stack(|| {
        FORCED.set(Some(forced));
        Ok((device.scope(work)?, CHOSEN.take()))
    })
}

/// Notes a kernel that was planned under a forced schedule.
#[cold]
pub(super) fn record(kernel: &FusedKernel) {
    // A thread-local's destructor may plan a kernel after the list is gone.
    CHOSEN.try_with(|chosen| chosen.borrow_mut().push(ChosenSchedule::of(kernel))).ok();
}

impl ForcedSchedule {
    /// The plainest schedule: one element for each thread, and one thread for each row.
    pub const PLAIN: Self = Self {
        block_size: 64,
        vector_width: 1,
        unroll: 1,
        wide_index: false,
        avoids_f64: false,
        warp_striped: false,
        tile: None,
        finds_windows: false,
        reads_windows_directly: false,
        group_size: 1,
        splits: 1,
        allows_tail: false,
        has_whole_tiles: false,
        pair_tile: None,
        any_length: false,
        skips_bounds_checks: false,
        stages_output: false,
        wide_sums: false,
    };

    /// The schedule that is forced on this thread.
    pub(in crate::plan) fn current() -> Option<Self> {
        FORCED.get()
    }

    pub(super) fn legal_block_size(&self) -> usize {
        power_of_two_within(self.block_size, WARP_SIZE, MAX_FORCED_BLOCK_SIZE)
    }

    pub(super) fn legal_unroll(&self) -> usize {
        self.unroll.clamp(1, MAX_FORCED_UNROLL)
    }
}

/// Clamps a number between two powers of two, and rounds it down to a power of two.
pub(super) fn power_of_two_within(wanted: usize, least: usize, most: usize) -> usize {
    1 << wanted.clamp(least, most).ilog2()
}

/// The schedule that a kernel was given. A setting that its kind of kernel lacks is 0, false or `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChosenSchedule {
    /// The number of threads in a block.
    pub block_size: usize,
    /// The number of elements in a vector.
    pub vector_width: usize,
    /// The number of vectors that a thread takes at a time.
    pub unroll: usize,
    /// Whether indices have 64 bits.
    pub wide_index: bool,
    /// How each input, and then each output, is read or written.
    pub access: Vec<Access>,

    /// How an elementwise kernel's vectors meet the ends of rows.
    pub row_crossing: Option<RowCrossing>,
    /// Whether a thread's vectors are a warp apart, and not a block.
    pub warp_striped: bool,
    /// The rows and columns of a tile.
    pub tile: Option<[u16; 2]>,

    /// For a kernel that reads windows, whether it stages them in shared memory.
    pub stages_windows: Option<bool>,

    /// The number of threads that share a row of a reduction or scan.
    pub group_size: usize,
    /// Whether neighbours in memory belong to different rows.
    pub interleaved: bool,
    /// Whether a row stays in registers, and so is read once.
    pub resident: bool,
    /// Whether several blocks share each row.
    pub split: bool,
    /// Whether a row may end within a tile.
    pub partial_tile: bool,
    /// Whether a row ends with elements that are taken one by one.
    pub has_tail: bool,
    /// The left and right sides of a tile of pairs.
    pub pair_tile: Option<[u16; 2]>,
    /// How many of each thread's vectors skip the bounds check of a partial tile.
    pub unchecked_vectors: usize,
    /// Whether the output is written through shared memory.
    pub stages_output: bool,
    /// Whether sums of floats are accumulated in higher precision.
    pub wide_sums: bool,
}

impl ChosenSchedule {
    fn of(kernel: &FusedKernel) -> Self {
        let common = Self {
            block_size: kernel.block_size.into(),
            wide_index: kernel.wide_index,
            access: kernel.access.to_vec(),
            ..Self::default()
        };
        match kernel.traversal {
            Traversal::Chunks(_) => common,
            Traversal::Windows => Self {
                stages_windows: kernel.window_tiles.as_ref().map(|tiles| tiles.is_staged),
                ..common
            },
            Traversal::Vectors { width, unroll, row_crossing, warp_striped } => Self {
                vector_width: width.into(),
                unroll: unroll.into(),
                row_crossing: Some(row_crossing),
                warp_striped,
                ..common
            },
            Traversal::Tiles(tile) => Self { tile: Some([tile.rows, tile.columns]), ..common },
            Traversal::Rows(rows) => Self {
                vector_width: rows.width.into(),
                unroll: rows.unroll.into(),
                group_size: rows.group_size.into(),
                interleaved: rows.interleaved,
                resident: rows.resident,
                split: rows.split,
                partial_tile: rows.partial_tile,
                has_tail: rows.has_tail,
                pair_tile: rows.pair_tile.map(|tile| [tile.left, tile.right]),
                unchecked_vectors: rows.unchecked_vectors.into(),
                stages_output: rows.staged_size != 0,
                wide_sums: rows.wide_sums,
                ..common
            },
        }
    }
}

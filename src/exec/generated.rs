//! Prepares and launches a kernel that fusion generated.

use smallvec::SmallVec;

use super::arguments::{Bindings, PreparedArgument, SplitPass};
use crate::device::{CachedKernel, Device, Grid, LaunchArguments, Taint, report_parameter};
use crate::dtype::Scalar;
use crate::error::Result;
use crate::ir::FusedKernel;
use crate::plan::{KernelStage, Resize, Schedule, Slot, is_checking_hits};

pub(super) struct GeneratedKernel {
    pub cached: CachedKernel,
    /// The kernel is launched once for each. There are several only if blocks share a row.
    launches: Vec<(Grid, PreparedArgument)>,
    /// `None` if the number of blocks does not follow a free length.
    elements_per_block: Option<usize>,
}

impl GeneratedKernel {
    /// `uses` are the slots whose addresses each launch will get. A reduction whose rows are split
    /// among blocks adds a new one, for the partial results.
    pub fn new(
        mut stage: KernelStage,
        uses: &mut SmallVec<[usize; 8]>,
        slots: &mut Vec<Slot>,
        free_length: Option<usize>,
        device: Device,
    ) -> Self {
        let to_check = free_length.filter(|_| is_checking_hits()).map(|_| stage.clone());
        let schedule = Schedule::new(&mut stage, slots, device.profile());
        assert!(
            free_length.is_none() || schedule.split.is_none(),
            "split rows have a fixed length"
        );
        if let Some(split) = &schedule.split {
            uses.push(slots.len());
            slots.push(Slot::New(split.partial_bytes));
        }
        let last = schedule.split.as_ref().map_or(0, |split| split.passes);
        let launch = |number| {
            let [mut blocks, splits, _] = schedule.grid.blocks();
            if let (Some(copy), true) = (&stage.border, number == last) {
                blocks += copy.border.elements().div_ceil(schedule.grid.threads()[0]);
            }
            let splits = if number == last && stage.per_row { 1 } else { splits };
            let grid = schedule.grid.with_blocks((blocks, splits));
            let split = SplitPass { number, partials: uses.len().saturating_sub(1) };
            (grid, PreparedArgument::new(&schedule, &stage, uses, split, free_length))
        };
        let launches = (0..=last).map(launch).collect();
        let elements_per_block = schedule.elements_per_block();
        let reference = to_check.map(|stage| (stage, schedule.kernel.clone()));
        let cached = CachedKernel::new(device, schedule.kernel);
        let kernel = Self { cached, launches, elements_per_block };
        if let Some(((stage, code), length)) = reference.zip(free_length) {
            for resize in Resize::to_limits(length) {
                kernel.check_resized(&code, stage.clone(), (uses, slots), resize, device);
            }
        }
        kernel
    }

    /// For tests: panics unless the launch for another free length is just what planning would give.
    #[cold]
    fn check_resized(
        &self,
        code: &FusedKernel,
        mut stage: KernelStage,
        (uses, slots): (&[usize], &[Slot]),
        resize: Resize,
        device: Device,
    ) {
        resize.stage(&mut stage);
        let planned = Schedule::new(&mut stage, slots, device.profile());
        // Slices so long would not fit in any buffer that has this key.
        if planned.kernel.wide_index && !code.wide_index {
            return;
        }
        let pass = SplitPass { number: 0, partials: 0 };
        let expected = PreparedArgument::new(&planned, &stage, uses, pass, None);
        let (grid, argument) = &self.launches[0];
        assert_eq!(*code, planned.kernel, "a kernel changes with a free length");
        assert_eq!(self.resized(grid, resize).blocks(), planned.grid.blocks());
        assert_eq!(argument.fixed_words(Some(resize)), expected.fixed_words(None));
    }

    #[inline]
    fn resized(&self, grid: &Grid, resize: Resize) -> Grid {
        self.elements_per_block.map_or(*grid, |each| grid.with_blocks(resize.to.div_ceil(each)))
    }

    /// `taint` is that of the buffers, and gains the launch itself if it can fault.
    ///
    /// # Safety
    /// The addresses are those of buffers that fit the stage's layouts once they are resized, in the order of `uses`.
    /// Nobody else can see those that are written.
    #[inline]
    pub unsafe fn launch(
        &self,
        device: Device,
        addresses: &[u64],
        scalars: &[Scalar],
        resize: Option<Resize>,
        taint: &mut Taint,
    ) -> Result<()> {
        let reports = self.launches[0].1.reports();
        let report = if reports { report_parameter(device, taint)? } else { 0 };
        let bindings = Bindings { addresses, scalars, report, resize };
        self.cached.with_module(|module| {
            self.launches.iter().try_for_each(|(grid, argument)| {
                let mut arguments = LaunchArguments::default();
                argument.bind(&bindings, &mut arguments);
                let grid = &resize.map_or(*grid, |resize| self.resized(grid, resize));
                // SAFETY: the arguments are laid out as the kernel declares them, and the caller
                // vouches for the memory.
                unsafe { module.launch(0, grid, &arguments, taint) }
            })
        })
    }
}

//! The primitive for long convolutions, with the kernels of `kernels/cupric/routines/window_sums.cuh`.
//! The longer vector is called the signal, and the elements of the shorter one are its taps.

use smallvec::smallvec;

use crate::device::Grid;
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::primitive::{ArrayType, PlanBuilder, PlannedArray, Primitive};
use crate::routines::order::serial::is_serial;

const HEADER: &str = "cupric/routines/window_sums.cuh";

/// With fewer products, taps or outputs, a generated reduction is as fast, and it fuses.
const MIN_PRODUCTS: usize = 1 << 21;
const MIN_TAPS: usize = 5;
const MIN_OUTPUTS: usize = 256;

const THREADS: usize = 128;
/// The bytes of a thread's consecutive outputs. As three vectors, they avoid bank conflicts.
const RUN_BYTES: usize = 48;
/// From this many taps, a run is twice as long, and so needs fewer loads for each product.
const MIN_TAPS_FOR_LONG_RUNS: usize = 4096;
/// The taps that a block stages at a time.
const CHUNK: usize = 384;
/// With fewer blocks than this for each multiprocessor, several blocks share the taps.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;
/// The outputs of a block on the CPU device, whose sums stay in the first-level cache.
const SERIAL_TILE: usize = 512;
/// There, the taps are shared only if there would be fewer blocks than this in all.
const SERIAL_BLOCKS: usize = 32;

/// Whether [`window_sums`] is faster than a generated kernel.
pub(super) fn pays(dtype: DType, outputs: usize, taps: usize) -> bool {
    dtype != DType::Bool
        && outputs >= MIN_OUTPUTS
        && taps >= MIN_TAPS
        && outputs.saturating_mul(taps) >= MIN_PRODUCTS
}

/// The sums that the header defines, for vectors of one type other than `bool`.
pub(super) fn window_sums(
    signal: NodeRef,
    taps: NodeRef,
    before: usize,
    outputs: usize,
) -> Result<NodeRef> {
    // Narrow integers wrap alike if they are summed in 32 bits.
    let dtype = signal.dtype;
    let working = if dtype.size() < size_of::<i32>() { DType::Int32 } else { dtype };
    let inputs = smallvec![graph::cast(signal, working), graph::cast(taps, working)];
    Ok(graph::cast(graph::apply_one(WindowSums { before, outputs }, inputs)?, dtype))
}

#[derive(Debug, PartialEq)]
struct WindowSums {
    before: usize,
    outputs: usize,
}

// SAFETY: the last launch has a thread for each output.
unsafe impl Primitive for WindowSums {
    fn name(&self) -> &'static str {
        "convolve"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(vec![ArrayType::new(inputs[0].dtype(), &[self.outputs])])
    }

    fn can_read(&self, _: usize, _: &PlannedArray) -> bool {
        true
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let Self { before, outputs } = *self;
        let (signal, taps, result) = (&inputs[0], &inputs[1], &results[0]);
        let (element, profile) = (signal.dtype.c_name(), builder.device().profile());
        let (kernel, threads, run, wanted) = if is_serial(builder) {
            (
                format!("window_sums_serially<{element}, {SERIAL_TILE}>"),
                1,
                SERIAL_TILE,
                SERIAL_BLOCKS,
            )
        } else {
            let runs = if taps.len() >= MIN_TAPS_FOR_LONG_RUNS { 2 } else { 1 };
            let run = runs * RUN_BYTES / signal.dtype.size();
            let blocks = BLOCKS_PER_MULTIPROCESSOR * profile.multiprocessors as usize;
            (format!("window_sums<{element}, {THREADS}, {run}, {CHUNK}>"), THREADS, run, blocks)
        };
        let tiles = outputs.div_ceil(threads * run);
        let share = taps.len().div_ceil((wanted / tiles).max(1)).next_multiple_of(CHUNK);
        let count = taps.len().div_ceil(share);
        let shares =
            (count > 1).then(|| builder.temporary(signal.dtype, &[count, outputs])).transpose()?;
        let sums = shares.as_ref().unwrap_or(result);
        // SAFETY: the kernels check each index against the lengths, and `sums` has a row for each share.
        unsafe {
            builder.launch_from_header(
                HEADER,
                &kernel,
                Grid::new((tiles, count), threads).with_thread_work(share.min(taps.len()) * run),
                &[&signal.strided(), &taps.strided(), &before, &share, sums, &outputs],
            );
            if let Some(shares) = &shares {
                builder.launch_from_header(
                    HEADER,
                    &format!("add_shares<{element}>"),
                    Grid::over(outputs),
                    &[shares, &(count as i32), result, &outputs],
                );
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_compiles_for_a_gpu_without_local_memory() {
        for dtype in
            [DType::Int32, DType::UInt64, DType::Float32, DType::Float64, DType::Complex128]
        {
            for taps in [1000, MIN_TAPS_FOR_LONG_RUNS] {
                let [signal, taps] = [9000, taps].map(|len| graph::zeros(dtype, &[len]).unwrap());
                let sums = window_sums(signal, taps, 5, 9000).unwrap();
                crate::routines::assert_no_local_memory(sums, 75);
            }
        }
    }
}

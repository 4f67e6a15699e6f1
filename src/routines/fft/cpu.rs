//! A batch on the CPU device: RustFFT and RealFFT along one axis after another.

mod packs;

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;

use lru::LruCache;
use num_complex::Complex;
use realfft::RealFftPlanner;
use rustfft::{FftDirection, FftNum, FftPlanner, FftPlannerAvx, FftPlannerNeon, FftPlannerSse};

use super::batch::{Batch, Kind, PLANS_KEPT};
use crate::device::{ForkSafeMutex, Workers};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;
use packs::{Floats, Pack};

/// Fewer elements than this do not repay waking another core.
const ELEMENTS_PER_THREAD: usize = 1 << 15;
/// Several longer lines at a time, with their plan's tables, would not fit in the second cache.
const MAX_PACKED_LEN: usize = 1 << 16;

/// Transforms a range of the first array's lines into those of the second.
type Plan = dyn Fn(&Lines, &Lines, Range<usize>) + Send + Sync;
type Plans = LruCache<(Kind, DType, usize, bool), Arc<Plan>>;

/// Computes the batch from the array at the address `from` into that at `to`.
///
/// # Safety
/// The addresses are aligned, and are those of separate host arrays that are laid out as the batch
/// says. Nothing else uses the output, nor the input of [`Kind::ToReal`].
pub(super) unsafe fn run(batch: &Batch, from: u64, to: u64) -> Result<()> {
    let workers = Workers::get()?;
    let [input, output] = batch.layouts();
    let input = (from, &input);
    let output = (to, &output);
    let last = batch.lengths.len();
    let along = |kind, axis: usize, from, to| {
        let (from, to) = (Lines::new(from, axis), Lines::new(to, axis));
        let plan = plan(kind, batch.complex, batch.lengths[axis - 1], from.starts.len());
        spread(&workers, &*plan, &from, &to);
    };
    let others_in_place =
        |array| (1..last).for_each(|axis| along(batch.kind.between_complex(), axis, array, array));
    if batch.kind == Kind::ToReal {
        others_in_place(input);
        along(batch.kind, last, input, output);
    } else {
        along(batch.kind, last, input, output);
        others_in_place(output);
    }
    Ok(())
}

/// Divides the lines among the worker threads, and transforms them.
fn spread(workers: &Workers, plan: &Plan, from: &Lines, to: &Lines) {
    let lines = from.starts.len();
    let share = lines.div_ceil((lines * from.len / ELEMENTS_PER_THREAD).clamp(1, workers.count()));
    let piece = |number: usize| plan(from, to, number * share..lines.min((number + 1) * share));
    workers.for_each(lines.div_ceil(share), piece);
}

/// The cached plan for this many lines of length `len`. RustFFT's own planner never evicts a plan, so it is
/// not kept.
fn plan(kind: Kind, complex: DType, len: usize, lines: usize) -> Arc<Plan> {
    static PLANS: ForkSafeMutex<Plans> = ForkSafeMutex::new(|| Plans::new(PLANS_KEPT));
    let is_packed = complex == DType::Complex64
        && lines >= Floats::LINES
        && len <= MAX_PACKED_LEN
        && !rustfft_has_vectors();
    let make = || match complex {
        _ if is_packed => new_plan::<Floats>(kind, len),
        DType::Complex64 => new_plan::<f32>(kind, len),
        _ => new_plan::<f64>(kind, len),
    };
    PLANS.lock().get_or_insert((kind, complex, len, is_packed), make).clone()
}

/// Whether the program has turned on RustFFT's own vector code, which is faster than packs.
fn rustfft_has_vectors() -> bool {
    FftPlannerAvx::<f32>::new().is_ok()
        || FftPlannerSse::<f32>::new().is_ok()
        || FftPlannerNeon::<f32>::new().is_ok()
}

fn new_plan<T: FftNum + Pack>(kind: Kind, len: usize) -> Arc<Plan> {
    let zeros = |len| vec![Complex::new(T::zero(), T::zero()); len];
    let between_complex = |direction| -> Arc<Plan> {
        let fft = FftPlanner::<T>::new().plan_fft(len, direction);
        Arc::new(move |from, to, lines| {
            let mut values = zeros(len);
            let mut scratch = zeros(fft.get_inplace_scratch_len());
            for line in lines.clone().step_by(T::LINES) {
                from.read(line, lines.end, &mut values);
                fft.process_with_scratch(&mut values, &mut scratch);
                to.write(line, lines.end, &values);
            }
        })
    };
    match kind {
        Kind::Forward => between_complex(FftDirection::Forward),
        Kind::Inverse => between_complex(FftDirection::Inverse),
        Kind::FromReal => {
            let fft = RealFftPlanner::<T>::new().plan_fft_forward(len);
            Arc::new(move |from, to, lines| {
                let (mut signal, mut terms) = (fft.make_input_vec(), fft.make_output_vec());
                let mut scratch = fft.make_scratch_vec();
                for line in lines.clone().step_by(T::LINES) {
                    from.read(line, lines.end, &mut signal);
                    let done = fft.process_with_scratch(&mut signal, &mut terms, &mut scratch);
                    done.expect("the plan made the buffers");
                    to.write(line, lines.end, &terms);
                }
            })
        }
        Kind::ToReal => {
            let fft = RealFftPlanner::<T>::new().plan_fft_inverse(len);
            Arc::new(move |from, to, lines| {
                let (mut terms, mut signal) = (fft.make_input_vec(), fft.make_output_vec());
                let mut scratch = fft.make_scratch_vec();
                for line in lines.clone().step_by(T::LINES) {
                    from.read(line, lines.end, &mut terms);
                    // Transforms along other axes leave rounding errors here, which RealFFT refuses.
                    terms[0].im = T::zero();
                    if len.is_multiple_of(2) {
                        terms[len / 2].im = T::zero();
                    }
                    let done = fft.process_with_scratch(&mut terms, &mut signal, &mut scratch);
                    done.expect("the plan made the buffers");
                    to.write(line, lines.end, &signal);
                }
            })
        }
    }
}

/// An array that [`run`] was given, as lines along one axis.
struct Lines {
    address: u64,
    /// The position of each line's first element.
    starts: Layout,
    len: usize,
    stride: isize,
}

impl Lines {
    fn new((address, layout): (u64, &Layout), axis: usize) -> Self {
        let starts = layout.without([axis].into_iter().collect());
        Self { address, starts, len: layout.shape[axis], stride: layout.strides[axis] }
    }

    /// A pointer to the first element of each line of a pack. A line from `end` on is the last again.
    fn firsts<P: Pack>(&self, first_line: usize, end: usize) -> [*mut P::Element; Floats::LINES] {
        let first = |mut line: usize| {
            let mut start = self.address as *mut P::Element;
            for (extent, stride) in self.starts.non_unit_axes().rev() {
                start = start.wrapping_offset((line % extent) as isize * stride);
                line /= extent;
            }
            start
        };
        let own =
            |k: usize| if k < P::LINES { first((first_line + k).min(end - 1)) } else { null_mut() };
        std::array::from_fn(own)
    }

    fn read<P: Pack>(&self, first_line: usize, end: usize, values: &mut [P]) {
        let firsts = self.firsts::<P>(first_line, end);
        for (value, k) in values.iter_mut().zip(0..self.len as isize) {
            // SAFETY: the element is in the array, and no other thread writes to its line.
            *value = P::from_lines(|line| unsafe { *firsts[line].offset(k * self.stride) });
        }
    }

    fn write<P: Pack>(&self, first_line: usize, end: usize, values: &[P]) {
        let firsts = self.firsts::<P>(first_line, end);
        for (value, k) in values.iter().zip(0..self.len as isize) {
            for (line, first) in firsts.iter().enumerate().take(P::LINES) {
                // SAFETY: the element is in an array that `run` may write, whose lines do not overlap,
                // and each line belongs to one thread.
                unsafe { *first.offset(k * self.stride) = value.of_line(line) };
            }
        }
    }
}

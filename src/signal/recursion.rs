//! Runs a cascade of recursive filters along many lines, in the transposed direct form II.
//!
//! A stable filter forgets its state. So a long line is cut into chunks, each with a thread that starts from
//! a state of 0 far enough back for the difference to die away. A filter that does not forget gets one thread
//! for each line.

use cupric::ext::{ArrayType, PlanBuilder, PlannedArray, Primitive};
use cupric::{DType, Grid, Result};

const SOURCE: &str = include_str!("../../kernels/signal/recursion.cuh");
/// Lines are cut until there are this many threads, but into no shorter chunks than these.
const THREADS_TO_FILL_A_GPU: usize = 1 << 16;
const MIN_CHUNK: usize = 256;
/// A state of about 1 counts as forgotten once it is below this, which leaves room for a mode that it
/// barely has.
const FORGOTTEN: f64 = 1e-24;
/// The host follows a state for at most this many samples.
const MAX_WARM_UP: usize = 1 << 20;

/// The sections of a filter, which have one order.
#[derive(Clone)]
pub(super) struct Cascade {
    pub order: usize,
    /// For each section, `order + 1` of `b` and then as many of `a`, the first of which is 1.
    pub coefficients: Vec<f64>,
}

impl Cascade {
    /// The `b` and the `a` of each section.
    pub fn sections(&self) -> impl ExactSizeIterator<Item = (&[f64], &[f64])> {
        self.coefficients
            .chunks(2 * (self.order + 1))
            .map(|section| section.split_at(self.order + 1))
    }

    /// After how many samples of 0 a state has died away, if that is at most `limit`.
    fn memory(&self, limit: usize) -> Option<usize> {
        // A state with no pattern has some of every mode.
        let mut state: Vec<_> =
            (1..=self.order * self.sections().len()).map(|k| (k as f64).exp2().sin()).collect();
        (0..=limit).find(|_| {
            let is_forgotten = state.iter().all(|delay| delay.abs() < FORGOTTEN);
            self.sections().zip(state.chunks_mut(self.order)).fold(0.0, |x, ((b, a), delays)| {
                let y = delays[0] + b[0] * x;
                for k in 0..self.order {
                    delays[k] = delays.get(k + 1).unwrap_or(&0.0) + x * b[k + 1] - y * a[k + 1];
                }
                y
            });
            is_forgotten
        })
    }

    /// The primitive for `lines` signals of `len` samples, whose results have type `result`.
    pub fn recursion(&self, lines: usize, len: usize, result: DType) -> Recursion {
        let shortest = (len * lines).div_ceil(THREADS_TO_FILL_A_GPU).max(MIN_CHUNK);
        let warm_up =
            (2 * shortest <= len).then(|| self.memory(MAX_WARM_UP.min(len / 4))).flatten();
        let chunk =
            warm_up.map_or(len.max(1), |warm_up| shortest.max(warm_up).next_multiple_of(32));
        Recursion { chunk, warm_up: warm_up.unwrap_or(0), result }
    }
}

/// Takes signals of shape (outer, len, inner), the coefficients, and a first state of shape (sections, outer,
/// order, inner). It gives the filtered signals and the last state.
#[derive(Debug, PartialEq)]
pub(super) struct Recursion {
    chunk: usize,
    /// It is at most `chunk`.
    warm_up: usize,
    result: DType,
}

// SAFETY: each sample lies in one chunk, whose thread writes it, and each line's last thread writes its state.
unsafe impl Primitive for Recursion {
    fn name(&self) -> &'static str {
        "recursive filter"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(vec![ArrayType::new(self.result, inputs[0].shape()), inputs[2].clone()])
    }

    fn can_read(&self, input: usize, array: &PlannedArray) -> bool {
        input != 1 || array.is_contiguous()
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let ([x, coefficients, first], [y, last]) = (inputs, results) else {
            unreachable!("they are counted")
        };
        let &[sections, outer, order, inner] = first.shape() else {
            unreachable!("a state has four axes")
        };
        let chunks = x.shape()[1].div_ceil(self.chunk).max(1);
        let grid = Grid::new((outer * inner * chunks).div_ceil(64), 64);
        // For each line, how many chunks lie at or after the first whose state is no longer finite.
        let spoilt = builder.temporary(DType::UInt32, &[outer, inner])?;
        builder.zero(&spoilt)?;
        let [x_type, y_type, state_type] =
            [x, y, last].map(|array| array.c_type().expect("it holds numbers"));
        let kernel = format!("filter<{sections}, {order}, {x_type}, {y_type}, {state_type}>");
        let (x, first, y, last) = (x.strided(), first.strided(), y.strided(), last.strided());
        // SAFETY: the arrays have the shapes above, and a warm-up reaches back by no more than a chunk.
        unsafe {
            builder.launch(
                SOURCE,
                &kernel,
                grid,
                &[&x, coefficients, &first, &y, &last, &self.chunk, &self.warm_up, &spoilt],
            )?;
            if chunks > 1 {
                let kernel = format!("spread_nan<{y_type}, {state_type}>");
                builder.launch(SOURCE, &kernel, grid, &[&y, &last, &self.chunk, &spoilt])?;
            }
        }
        Ok(())
    }
}

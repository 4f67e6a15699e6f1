//! [`Graph`], the typed wrapper around `exec`'s `Replay`, which sees a state as a flat list of
//! nodes.

use std::fmt;

use super::state::{GraphState, Holder, Outline, arrays_of, flatten, with_arrays};
use crate::device;
use crate::error::{CallSite, Result};
use crate::exec::{self, Replay};

/// A time step, recorded as a CUDA graph. A replay launches its kernels with no work on the host,
/// which pays when they are small.
///
/// The graph owns its state: the arrays that change from step to step. The step may write, replace
/// and swap them, make temporaries, launch kernels, multiply matrices, take Fourier transforms, and
/// read any other array.
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// let gain = cp::asarray(&[1, 10])?;
/// let start = (cp::zeros::<i32>([2]).eval()?, cp::ones::<i32>([2]).eval()?);
/// let mut fibonacci = cp::Graph::record(&start, |(a, b)| {
///     *a += &*b * &gain;
///     std::mem::swap(a, b);
///     Ok(())
/// })?;
/// fibonacci.replay(5)?;
/// assert_eq!(fibonacci.state()?.1.to_vec()?, [8, 104_030]);
///
/// fibonacci.set_state(&start)?;
/// fibonacci.replay(1)?;
/// assert_eq!(fibonacci.state()?.1.to_vec()?, [1, 10]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// Anything in a step that needs the host is an error: a download, a wait, a shape that depends on
/// data, and the solvers of `linalg`, which check their results. A counter or a time must be an
/// array of the state. A bad index in a step, even one of a `put`, is reported by the next
/// download.
///
/// To draw fresh random numbers at each replay, put the [`Generator`](crate::random::Generator) in
/// the state. The replays get the very numbers that plain calls of the step would, and the generator
/// that [`state`](Self::state) gives goes on from there.
///
/// ```
/// use cupric::{self as cp, prelude::*, random::Generator};
///
/// let step = |(x, random): &mut (Array<f32>, Generator)| {
///     *x += random.standard_normal::<f32>(100);
///     Ok(())
/// };
/// let mut plain = (cp::zeros::<f32>([100]).eval()?, Generator::new(7));
/// let mut walk = cp::Graph::record(&plain, step)?;
/// walk.replay(3)?;
/// (0..3).try_for_each(|_| step(&mut plain))?;
///
/// let (x, random) = walk.state()?;
/// assert_eq!((x.to_vec()?, random), (plain.0.to_vec()?, plain.1));
/// # Ok::<(), cp::Error>(())
/// ```
///
/// The CPU device refuses the same steps, and also replays what it has recorded.
pub struct Graph<'a, S: GraphState> {
    /// A state with the nesting and the list lengths of the user's. Its values are never read.
    structure: S,
    outline: Outline,
    replay: Replay,
    /// The closure is never called again. Holding it keeps what it has captured alive, and makes
    /// the graph `!Send`, since a replay's faults are reported to the thread that recorded it.
    _step: Box<Step<'a, S>>,
}

type Step<'a, S> = dyn Fn(&mut S) -> Result<()> + 'a;

impl<'a, S: GraphState> Graph<'a, S> {
    /// Records a step, and gives a graph whose state is a copy of `state`. The state does not
    /// advance until a [`replay`](Self::replay).
    ///
    /// The closure is called several times, and never after this returns. The first call is a
    /// warm-up run, whose kernels really run, on a spare copy of the state. It waits for the device
    /// to finish that run.
    ///
    /// See [`Graph`] for an example.
    ///
    /// # Errors
    /// It returns any error of the step's own, and a fault of an earlier kernel. Besides those:
    ///
    /// - a `Value` error if the step needs the host, if it keeps one of its arrays outside the
    ///   state, if two of its calls differ in any launch or argument, or if another graph is being
    ///   recorded;
    /// - a `Shape` error if the step changes the shape of an array or the length of a list;
    /// - a `Device` error if the state and the step's work are not all on one device;
    /// - an `OutOfMemory` error if the device has no room.
    #[track_caller]
    pub fn record(state: &S, step: impl Fn(&mut S) -> Result<()> + 'a) -> Result<Self> {
        CallSite::here("Graph::record").run(|| {
            let (arrays, outline) = flatten(state.clone())?;
            let untyped = |arrays| {
                let mut now = with_arrays(state, arrays, Holder::Step)?;
                step(&mut now)?;
                let mut arrays = arrays_of(now, &outline)?;
                // A generator that the step has made anew is still on the host.
                exec::evaluate_together(&mut arrays).map(|()| arrays)
            };
            let replay = Replay::record(exec::device_of(&arrays)?, &arrays, &untyped)?;
            // If the graph shared the caller's arrays, the next write to one would have to copy it.
            let structure = with_arrays(state, replay.start(), Holder::Step)?;
            Ok(Self { structure, outline, replay, _step: Box::new(step) })
        })
    }

    /// Advances the state by this many steps.
    ///
    /// It queues them on the current stream, and does not wait for them.
    ///
    /// See [`Graph`] for an example.
    ///
    /// # Errors
    /// It returns a `Value` error in the step of another graph. If a kernel of the step faults, the
    /// next download or [`synchronize`](crate::synchronize) reports that.
    #[track_caller]
    pub fn replay(&mut self, steps: usize) -> Result<()> {
        CallSite::here("Graph::replay").run(|| {
            device::refuse_while_recording("another graph")?;
            self.replay.run(steps)
        })
    }

    /// A copy of the state, as it is after the steps so far. Later replays do not change the copy.
    ///
    /// It queues the copy on the current stream. It waits for the device only if the state has a
    /// generator, whose position it downloads.
    ///
    /// See [`Graph`] for an example.
    ///
    /// # Errors
    /// It returns an `OutOfMemory` error if the device has no room for the copy. If it waits, it
    /// also returns the fault of an earlier kernel.
    #[track_caller]
    pub fn state(&self) -> Result<S> {
        CallSite::here("Graph::state")
            .run(|| with_arrays(&self.structure, self.replay.state()?, Holder::Caller))
    }

    /// Replaces the state with a copy of another, from which the next replay starts.
    ///
    /// It queues the copy on the current stream, and does not wait for the device.
    ///
    /// See [`Graph`] for an example.
    ///
    /// # Errors
    /// It returns a `Shape` error if an array's shape or a list's length differs from the recorded
    /// state's, a `Device` error if an array is on another device, and a `Value` error in the step
    /// of another graph.
    #[track_caller]
    pub fn set_state(&mut self, state: &S) -> Result<()> {
        CallSite::here("Graph::set_state").run(|| {
            device::refuse_while_recording("another graph")?;
            self.replay.set_state(&arrays_of(state.clone(), &self.outline)?)
        })
    }
}

impl<S: GraphState> fmt::Debug for Graph<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph(on {})", self.replay.device())
    }
}

//! Recording and replaying a `Graph`. A replayed step must give what calling the step gives.

use std::cell::{Cell, RefCell};

use cupric::{self as cp, ErrorKind, Graph, PinnedArray, Result, Stream, gpu::*, prelude::*};

use crate::support::{assert_fails, process, work_of};

type State = Vec<Array<i64>>;

fn values(state: &State) -> Result<Vec<Vec<i64>>> {
    state.iter().map(Array::to_vec).collect()
}

fn start(arrays: i64, shape: &[usize]) -> Result<State> {
    let len = shape.iter().product::<usize>() as i64;
    (1..=arrays).map(|k| (cp::arange(0, len, 1) * k % 17).reshape(shape).eval()).collect()
}

/// Records a step, and compares its replays with plain calls. The numbers of steps are chosen to
/// stop at every point of a cycle of buffers, and to use the graphs that hold many steps.
fn check(start: State, step: impl Fn(&mut State) -> Result<()>) -> Result<()> {
    let (mut graph, mut plain, first) =
        (Graph::record(&start, &step)?, start.clone(), values(&start)?);
    let mut snapshots = Vec::new();
    for steps in [0, 1, 1, 1, 2, 7, 150, 3] {
        graph.replay(steps)?;
        (0..steps).try_for_each(|_| step(&mut plain))?;
        snapshots.push((steps, graph.state()?, values(&plain)?));
    }
    graph.set_state(&snapshots[2].1)?;
    graph.replay(3)?;
    assert_eq!(values(&graph.state()?)?, snapshots[4].2, "after set_state");
    for (steps, replayed, expected) in snapshots {
        assert_eq!(values(&replayed)?, expected, "after {steps} more steps");
    }
    assert_eq!(values(&start)?, first);
    Ok(())
}

#[test]
fn updates_in_place_and_through_temporaries() -> Result<()> {
    let weights = cp::arange(1i64, 9, 1).eval()?;
    check(start(2, &[8, 8])?, |state| {
        let [u, v] = &mut state[..] else { unreachable!() };
        *u += &*v * &weights;
        v.assign(s![1..-1], (v.slice(s![..-2]) + v.slice(s![2..]) + u.sum(..)) % 1009)?;
        let turned = (u.t() % 1013).eval()?;
        u.assign(s![..], turned.sort(0) + cp::asarray(&[3i64])?)
    })
}

#[test]
fn swaps_rotations_views_and_clones() -> Result<()> {
    // Nine arrays need more steps to return to their places than a recording runs.
    for arrays in [2, 3, 9] {
        check(start(arrays, &[5])?, |state| {
            let next = &state[1] + 1;
            state[0] += next;
            state.rotate_left(1);
            Ok(())
        })?;
    }
    let constant = cp::full([4, 4], 5i64).eval()?;
    check(start(4, &[4, 4])?, |state| {
        state[2] = state[0].clone();
        state[0] = state[0].t().slice(s![..;-1]).eval()?;
        state[1] = ((&state[1] * 3 + &state[2] + &state[3]) % 1009).eval()?;
        state[3] = constant.clone();
        Ok(())
    })?;
    check(start(2, &[0, 3])?, |state| (&state[0] + 1).eval().map(|next| state[1] = next))
}

#[cp::kernel]
fn stir(x: &mut [i64]) {
    x[global_idx().x] = (x[global_idx().x] * 31 + 7) % 1009;
}

#[test]
fn kernels_gathers_and_scatters() -> Result<()> {
    check(start(2, &[6])?, |state| {
        let [x, tally] = &mut state[..] else { unreachable!() };
        stir::launch(Grid::new(1, 6), &mut *x)?;
        tally.add_at((&*x % 6,), x.take(&*tally % 6, 0))
    })
}

#[test]
#[cfg(feature = "fft")]
fn products_and_transforms() -> Result<()> {
    check(start(1, &[24, 24])?, |state| {
        let x = state[0].cast::<f64>().eval()?;
        let same = cp::fft::irfft2(cp::fft::rfft2(x.matmul(x.t()))).rint();
        (same.cast::<i64>() % 17).eval().map(|next| state[0] = next)
    })
}

#[test]
fn replays_keep_their_order_with_other_streams() -> Result<()> {
    let (device, gain) = (cp::Device::current()?, cp::ones::<i64>([1 << 16]).eval()?);
    let step = |x: &mut Array<i64>| x.assign(s![..], &*x + &gain);
    let mut graph = Graph::record(&gain, step)?;
    let (first, second) = (Stream::new(device)?, Stream::new(device)?);
    first.scope(|| graph.replay(300))?;
    let halfway = second.scope(|| graph.state())?;
    graph.replay(300)?;
    let end = first.scope(|| graph.state())?;
    drop(graph);
    assert_eq!(
        [halfway.min(..).item()?, halfway.max(..).item()?, end.min(..).item()?],
        [301, 301, 601]
    );
    Ok(())
}

#[test]
fn what_needs_the_host_is_refused_and_costs_nothing() -> Result<()> {
    let x = cp::asarray(&[1i64, 2, 3])?;
    let refuses = |step: &dyn Fn(&mut Array<i64>) -> Result<()>, kind, phrases: &[&str]| {
        assert_fails(
            Graph::record(&x, |x| x.assign(s![0], 9).and_then(|()| step(x))),
            kind,
            phrases,
        );
        assert_eq!((&x + 1).to_vec().unwrap(), [2, 3, 4]);
    };
    let value = ErrorKind::Value;
    refuses(&|x| x.sum(..).item().map(drop), value, &["item: a download", file!()]);
    refuses(&|x| x.extract(x.gt(1)).map(drop), value, &["download", "recorded"]);
    refuses(&|_| cp::synchronize(), value, &["a wait"]);
    refuses(&|_| Stream::current()?.record().map(drop), value, &["an event"]);
    refuses(&|x| PinnedArray::zeros([3])?.download(&*x), value, &["download"]);
    refuses(&|x| Graph::record(x, |_| Ok(())).map(drop), value, &["another graph"]);
    let shrink = |x: &mut Array<i64>| x.slice(s![1..]).eval().map(|rest| *x = rest);
    refuses(&shrink, ErrorKind::Shape, &["(2,)", "(3,)"]);

    let kept = RefCell::new(Vec::new());
    refuses(
        &|x| (&*x + 1).eval().map(|y| kept.borrow_mut().push(y)),
        value,
        &["outside its state"],
    );
    refuses(
        &|x| x.slice(s![..]).eval().map(|y| kept.borrow_mut().push(y)),
        value,
        &["outside its state"],
    );
    let panics =
        std::panic::AssertUnwindSafe(|| Graph::record(&x, |_| panic!("on purpose")).map(drop));
    assert!(std::panic::catch_unwind(panics).is_err());

    let mut graph = Graph::record(&x, |x| x.assign(s![..], &*x * 2))?;
    assert_fails(graph.set_state(&cp::asarray(&[1i64])?), ErrorKind::Shape, &["(1,)", "(3,)"]);
    graph.replay(2)?;
    assert_eq!(graph.state()?.to_vec()?, [4, 8, 12]);
    Ok(())
}

#[test]
fn a_fault_is_reported_by_the_download_after_its_replay() -> Result<()> {
    let table = cp::asarray(&[1i64, 2, 7])?;
    let follow = |at: &mut Array<i64>| table.take(&*at, 0).eval().map(|next| *at = next);
    let mut graph = Graph::record(&cp::asarray(&[0i64])?, follow)?;
    graph.replay(3)?;
    let outside = graph.state()?;
    assert_eq!(outside.item()?, 7);
    graph.replay(1)?;
    assert_fails(graph.state()?.item(), ErrorKind::Index, &["7"]);
    Graph::record(&outside, follow).and_then(|_| cp::synchronize())
}

#[test]
fn a_replay_outlives_the_kernel_cache_and_allocates_nothing() {
    process::alone(|| {
        cp::set_kernel_cache_size(1)?;
        let step = |x: &mut Array<i64>| x.assign(s![..], (&*x * 3).eval()?.slice(s![..;-1]) % 7);
        let mut graph = Graph::record(&cp::asarray(&[1i64, 2])?, step)?;
        cp::ones::<f32>([3]).sum(..).item()?;
        let work = work_of(|| graph.replay(5));
        assert_eq!((work.launches, work.bytes_allocated), (10, 0));
        assert_eq!(graph.state()?.to_vec()?, [3, 5]);
        drop(graph);
        assert_eq!(cp::Device::current()?.memory()?.used, 0);
        Ok(())
    });
}

#[test]
fn a_state_keeps_the_lengths_of_its_lists() -> Result<()> {
    type Lists = (Vec<Array<u8>>, Vec<Array<f64>>);
    let bytes: Lists = (vec![cp::zeros([4096]).eval()?], vec![]);
    let doubles: Lists = (vec![], vec![cp::ones([4096]).eval()?]);
    let phrases = ["list 1 of the state has 0 items, and had 1"];
    let mut graph = Graph::record(&bytes, |_| Ok(()))?;
    assert_fails(graph.set_state(&doubles), ErrorKind::Shape, &phrases);
    assert_eq!(graph.state()?.0[0].max(..).item()?, 0);
    let replace = |state: &mut Lists| {
        *state = doubles.clone();
        Ok(())
    };
    assert_fails(Graph::record(&bytes, replace), ErrorKind::Shape, &phrases);

    // Both states hold the same array, but in different lists.
    let x = cp::asarray(&[1i64])?;
    let mut graph = Graph::record(&vec![vec![x.clone()], vec![]], |_| Ok(()))?;
    assert_fails(graph.set_state(&vec![vec![], vec![x]]), ErrorKind::Shape, &["list 2"]);
    Ok(())
}

#[test]
fn a_step_that_changes_from_call_to_call_is_refused() -> Result<()> {
    let x = cp::ones::<f64>([4, 4]).eval()?;
    let refuses = |step: &dyn Fn(&Array<f64>) -> Result<Expr<f64>>| {
        let graph = Graph::record(&x, |x| step(x)?.eval().map(|next| *x = next));
        assert_fails(graph, ErrorKind::Value, &["two recordings of the step differ"]);
    };
    let random = RefCell::new(cp::random::Generator::new(1));
    refuses(&|x| Ok(x + random.borrow_mut().random::<f64>([4, 4])));

    let calls = Cell::new(0);
    let count = || calls.replace(calls.get() + 1);
    let matrices = [x.clone(), (&x * 2.0).eval()?];
    refuses(&|x| Ok(x + count() as f64));
    refuses(&|x| Ok(x + cp::asarray(&[count() as f64])?));
    refuses(&|x| Ok(x.matmul(&matrices[count() % 2])));
    refuses(&|x| Ok(if count() % 2 == 0 { x.sin() } else { x.cos() }));
    calls.set(0);
    refuses(&|x| Ok(x + (count() / 10) as f64));
    Ok(())
}

#[test]
fn a_replay_does_not_call_the_step() -> Result<()> {
    let (calls, gain) = (Cell::new(0), Cell::new(2));
    let mut graph = Graph::record(&cp::asarray(&[1i64])?, |x| {
        calls.set(calls.get() + 1);
        x.assign(s![..], &*x * gain.get())
    })?;
    let recorded = calls.get();
    gain.set(100);
    graph.replay(3)?;
    assert_eq!((graph.state()?.item()?, calls.get()), (8, recorded));
    Ok(())
}

#[test]
fn another_thread_cannot_take_a_part_of_a_step() -> Result<()> {
    let step = |x: &mut Array<i64>| {
        *x = std::thread::scope(|scope| scope.spawn(|| (&*x + 1).eval()).join().unwrap())?;
        Ok(())
    };
    assert_fails(Graph::record(&cp::asarray(&[1i64])?, step), ErrorKind::Value, &["on its thread"]);
    Ok(())
}

#[test]
fn an_array_that_a_step_keeps_is_readable_only_if_it_was_computed() -> Result<()> {
    let (x, outer) = (cp::asarray(&[1i64, 2])?, RefCell::new(cp::asarray(&[10i64, 20])?));
    let add_to_outer = |x: &mut Array<i64>| outer.borrow_mut().assign_add(s![..], &*x);
    assert_fails(Graph::record(&x, add_to_outer), ErrorKind::Value, &["outside its state"]);
    outer.borrow_mut().assign(s![0], 5)?;
    assert_eq!(outer.borrow().to_vec()?, [5, 22]);

    // Only the first call of the step, the warm-up run, executes its kernels.
    let (calls, kept) = (Cell::new(0), RefCell::new(None));
    let keep_later = |x: &mut Array<i64>| {
        let mask = x.gt(1).eval()?;
        *kept.borrow_mut() = Some(mask).filter(|_| calls.replace(1) == 1);
        Ok(())
    };
    assert_fails(Graph::record(&x, keep_later), ErrorKind::Value, &["outside its state"]);
    assert_fails(kept.take().unwrap().flatnonzero(), ErrorKind::Value, &["a graph's step"]);
    Ok(())
}

#[test]
fn a_struct_of_arrays_and_generators_is_a_state() -> cp::Result<()> {
    #[derive(Clone, cp::GraphState)]
    struct Counts(Vec<Array<i64>>);

    #[derive(Clone, cp::GraphState)]
    struct Decay<T: cp::Float> {
        rate: Array<T>,
        counts: Counts,
        random: cp::random::Generator,
    }

    let step = |state: &mut Decay<f32>| {
        state.counts.0[0] += state.random.poisson(&state.rate, 5);
        Ok(())
    };
    let (rate, counts) = (cp::full([], 20.0).eval()?, Counts(vec![cp::zeros([5]).eval()?]));
    let mut plain = Decay { rate, counts, random: cp::random::Generator::new(2) };
    let mut graph = Graph::record(&plain, step)?;
    graph.replay(3)?;
    (0..3).try_for_each(|_| step(&mut plain))?;
    assert_eq!(graph.state()?.counts.0[0].to_vec()?, plain.counts.0[0].to_vec()?);
    Ok(())
}

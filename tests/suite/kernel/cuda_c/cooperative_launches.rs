//! Cooperative launches, and the groups that their kernels use.

use cupric::{self as cp, ErrorKind, Graph, RawKernel, prelude::*};

use crate::support::kernels::launch;
use crate::support::{assert_fails, mock, on_gpu};

/// Each thread adds 1 to its element, and after the barrier reads the element at the other end.
const MIRROR: &str = r#"
    #include <cooperative_groups.h>
    extern "C" __global__ void run(int* x, int* y) {
        auto grid = cooperative_groups::this_grid();
        x[grid.thread_rank()] += 1;
        grid.sync();
        y[grid.thread_rank()] = x[grid.size() - 1 - grid.thread_rank()];
    }"#;

#[test]
fn a_grid_wide_barrier_holds_as_many_blocks_as_the_device_runs() -> cp::Result<()> {
    let kernel = RawKernel::new(MIRROR, "run")?;
    let blocks = kernel.max_cooperative_blocks(64, 0)?;
    assert_eq!(blocks > 1, on_gpu());
    let len = 64 * blocks as i32;
    let mut state = (cp::arange(0, len, 1).eval()?, cp::zeros::<i32>([len as usize]).eval()?);
    let step = |blocks, (x, y): &mut (Array<i32>, Array<i32>)| {
        // SAFETY: a grid that is accepted has one thread for each element.
        unsafe { kernel.launch_cooperative(Grid::new(blocks, 64), (x, y)) }
    };
    (0..200).try_for_each(|_| step(blocks, &mut state))?;
    assert!(state.1.to_vec()?.into_iter().eq((200..len + 200).rev()));

    let mut graph = Graph::record(&state, |state| step(blocks, state))?;
    graph.replay(3)?;
    assert!(graph.state()?.1.to_vec()?.into_iter().eq((203..len + 203).rev()));

    let phrases = ["cooperative launch", "grid-wide", &format!("{} blocks", blocks + 1)];
    assert_fails(step(blocks + 1, &mut state), ErrorKind::Launch, &phrases);
    assert_fails(kernel.max_cooperative_blocks(2048, 0), ErrorKind::Launch, &["2048"]);
    assert!((1..=blocks).contains(&kernel.max_cooperative_blocks(64, 60 << 10)?));
    Ok(())
}

#[test]
fn the_cpu_device_names_a_grid_wide_barrier_in_an_ordinary_launch() -> cp::Result<()> {
    cp::Device::cpu()?.scope(|| {
        let (mut x, mut y) = (cp::zeros::<i32>([8]).eval()?, cp::zeros::<i32>([8]).eval()?);
        launch(&RawKernel::new(MIRROR, "run")?, Grid::new(2, 4), (&mut x, &mut y))?;
        assert_fails(y.to_vec(), ErrorKind::Fault, &["grid-wide barrier"]);
        Ok(())
    })
}

#[test]
fn tiles_shuffle_vote_and_reduce() -> cp::Result<()> {
    let kernel = RawKernel::new(
        r#"#include <cooperative_groups.h>
        #include <cooperative_groups/reduce.h>
        namespace cg = cooperative_groups;
        extern "C" __global__ void run(int* out) {
            cg::thread_block block = cg::this_thread_block();
            cg::thread_block_tile<4> tile = cg::tiled_partition<4>(block);
            int t = block.thread_rank(), sum = cg::reduce(tile, t, cg::plus<int>());
            cg::sync(block);
            out[t] = 1000 * sum + 10 * tile.ballot(t % 4 == 1) + 100 * tile.shfl(t, 3) + tile.meta_group_rank();
        }"#,
        "run",
    )?;
    let mut out = cp::zeros::<i32>([40]).eval()?;
    launch(&kernel, Grid::new(1, 40), &mut out)?;
    let expected = (0..40).map(|t| 1000 * (16 * (t / 4) + 6) + 20 + (t | 3) * 100 + t / 4);
    assert_eq!(out.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

#[test]
fn the_driver_is_asked_for_a_cooperative_launch() {
    mock::on_mock(|| {
        let kernel = RawKernel::new(r#"extern "C" __global__ void run() {}"#, "run")?;
        // The mock has 132 multiprocessors of 2,048 threads.
        assert_eq!(kernel.max_cooperative_blocks((16, 16), 0)?, 132 * 8);
        // SAFETY: the kernel touches no memory.
        let run = |blocks| unsafe { kernel.launch_cooperative(Grid::new(blocks, 256), ()) };
        assert_fails(run(132 * 8 + 1), ErrorKind::Launch, &["1057", "1056"]);
        assert_eq!(mock::take_last_launch(), None);
        run(132 * 8)?;
        assert!(mock::take_last_launch().is_some());
        cp::synchronize()
    });
}

//! Each rank's traffic and memory are what the algorithm needs, and `explain` and `Stats` say so.

use cupric::distributed::{Comm, Reduction};
use cupric::{self as cp, Device, Pad, Result, prelude::*};

use crate::support::process::alone;
use crate::support::ranks::on_threads;

const RANKS: usize = 4;
/// Parts of this square are large enough to have their edges computed apart.
const SIDE: usize = 2100;
const ROW: usize = SIDE * size_of::<f32>();
const PART: usize = ROW * SIDE / RANKS;

/// The bytes that all the ranks send in some work, and the most that they hold besides
/// what they started with.
fn cost_of<S>(
    start: impl Fn(&Comm) -> Result<S> + Sync,
    work: impl Fn(&Comm, &mut S) -> Result<()> + Sync,
) -> Result<[usize; 2]> {
    let each = on_threads(RANKS, |comm| {
        let (mut state, device) = (start(comm)?, Device::current()?);
        comm.barrier()?;
        let (before, held) = (cp::stats(), device.memory()?.used);
        device.reset_peak_memory();
        comm.barrier()?;
        work(comm, &mut state)?;
        comm.barrier()?;
        let (done, peak) = (cp::stats().since(&before), device.memory()?.peak);
        assert_eq!(done.bytes_sent, done.bytes_received);
        comm.barrier().map(|()| [done.bytes_sent as usize, peak - held])
    })?;
    Ok(each[0])
}

fn square(comm: &Comm) -> Result<Array<f32>> {
    comm.split(cp::random::Generator::new(1).random::<f32>([SIDE, SIDE]), 0)
}

fn neighbours(u: &Array<f32>) -> Expr<f32> {
    cp::ix!(u[2.., 1..-1] + u[..-2, 1..-1] + u[1..-1, 2..] + u[1..-1, ..-2])
}

#[test]
fn work_on_each_part_sends_nothing() {
    alone(|| {
        assert_eq!(
            cost_of(|_| Ok(None), |comm, u| square(comm).map(|new| *u = Some(new)))?,
            [0, RANKS * PART]
        );
        assert_eq!(
            cost_of(square, |_, u| u.assign(s![], u.sin() * cp::linspace(0.0f32, 1.0, SIDE)))?,
            [0, 0]
        );
        assert_eq!(cost_of(square, |_, u| u.slice(s![3..;2]).t().eval().map(drop))?, [0, 0]);
        assert_eq!(
            cost_of(square, |_, u| u.ravel().reshape([SIDE * 2, SIDE / 2]).eval().map(drop))?,
            [0, 0]
        );
        assert_eq!(cost_of(square, |_, u| u.sum(1).eval().map(drop))?[0], 0);
        Ok(())
    });
}

#[test]
fn a_stencil_sends_its_halo() {
    alone(|| {
        let is_one_copy = |held: usize| held <= RANKS * (PART + 20 * ROW);
        let [sent, held] = cost_of(square, |_, u| u.assign(s![1..-1, 1..-1], neighbours(u)))?;
        assert!(
            sent <= 2 * (RANKS - 1) * ROW
                && sent > 2 * (RANKS - 1) * (ROW - 9)
                && is_one_copy(held),
            "{sent} {held}"
        );
        let [sent, held] =
            cost_of(square, |_, u| (u.roll(1, 0) + u.roll(-2, 0) + u.roll(1, 1)).eval().map(drop))?;
        assert!(sent == 3 * RANKS * ROW && is_one_copy(held), "{sent} {held}");
        let [sent, held] = cost_of(square, |_, u| {
            (neighbours(&u.pad(1, Pad::Edge).eval()?) + &*u).eval().map(drop)
        })?;
        assert!(sent <= 4 * RANKS * ROW && is_one_copy(held / 2), "{sent} {held}");
        assert_eq!(cost_of(square, |_, u| u.assign(s![0], u.slice(s![-2])))?[0], ROW);
        assert_eq!(
            cost_of(square, |_, u| u.slice(s![700, 3]).item().map(drop))?[0],
            (RANKS - 1) * 4
        );
        #[cfg(feature = "ndimage")]
        {
            let [sent, held] =
                cost_of(square, |_, u| cp::ndimage::median_filter(&*u, [5, 1]).eval().map(drop))?;
            assert!(sent == 4 * (RANKS - 1) * ROW && is_one_copy(held), "{sent} {held}");
        }
        Ok(())
    });
}

#[test]
fn a_reduction_sends_its_partial_results() {
    alone(|| {
        assert_eq!(cost_of(square, |_, u| u.sum(..).item().map(drop))?[0], RANKS * (RANKS - 1) * 8);
        // Each rank merges a quarter, and sends that on.
        let [sent, _] = cost_of(
            |_| cp::ones::<f64>([1 << 16]).eval(),
            |comm, x| comm.all_reduce(&*x, Reduction::Sum).map(drop),
        )?;
        assert_eq!(sent, 2 * (RANKS - 1) * (8 << 16));
        Ok(())
    });
}

#[test]
fn a_transpose_sends_each_element_once() {
    alone(|| {
        let moved = (RANKS - 1) * PART;
        let [sent, held] = cost_of(square, |comm, u| comm.split(&*u, 1).map(drop))?;
        assert!(sent == moved && held <= 2 * RANKS * PART, "{sent} {held}");
        assert_eq!(
            cost_of(square, |_, u| (&*u + (u.sin() + u.cos()).t()).eval().map(drop))?[0],
            moved
        );
        // No rank holds all of the second factor.
        let [sent, held] =
            cost_of(square, |_, u| u.slice(s![..;100]).t().t().matmul(&*u).eval().map(drop))?;
        assert!(sent <= moved && held < RANKS * PART, "{sent} {held}");
        #[cfg(feature = "fft")]
        {
            let (cube, bytes) = (
                |comm: &Comm| comm.split(cp::ones::<Complex<f32>>([16, 16, 14]), 0),
                16 * 16 * 14 * 8,
            );
            assert_eq!(
                cost_of(cube, |_, u| cp::fft::fftn(&*u, ..).eval().map(drop))?[0],
                bytes / RANKS * (RANKS - 1)
            );
            let there_and_back = |_: &Comm, u: &mut Array<Complex<f32>>| {
                let back = cp::fft::irfftn(cp::fft::rfftn(u.real(), ..) * 2.0, ..).eval()?;
                assert_eq!(
                    (back.split_axis(), back.local_range()),
                    (u.split_axis(), u.local_range())
                );
                Ok(())
            };
            assert_eq!(
                cost_of(cube, there_and_back)?[0],
                2 * (bytes / 14 * 8) / RANKS * (RANKS - 1)
            );
        }
        Ok(())
    });
}

#[test]
fn explain_shows_what_moves_and_moves_nothing() {
    alone(|| {
        let work = |comm: &Comm, u: &mut Array<f32>| {
            // No other rank need take part.
            if comm.rank() == 1 {
                let plan =
                    u.explain_assign(s![1..-1, 1..-1], cp::ix!(u[2.., 1..-1] + u[..-2, 1..-1]))?;
                assert_eq!([plan.sent_bytes(), plan.received_bytes()], [2 * (ROW - 8); 2]);
                assert!(plan.to_string().contains("an exchange with ranks 0, 2"), "{plan}");
                assert!(plan.temporary_bytes() < 20 * ROW, "{plan}");
                let plan = (&*u + u.t()).explain()?;
                assert_eq!(plan.sent_bytes(), PART / RANKS * (RANKS - 1));
                assert_eq!(u.sin().explain()?.sent_bytes(), 0);
            }
            Ok(())
        };
        assert_eq!(cost_of(square, work)?, [0, 0]);
        Ok(())
    });
}

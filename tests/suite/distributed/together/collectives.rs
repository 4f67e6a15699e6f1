//! Collectives and messages, on each rank's own array.

use cupric::distributed::{Comm, Reduction};
use cupric::{self as cp, Number, Result, prelude::*};

use crate::support::ranks::{on_ranks, sample};

fn check_collectives<T: Number>(comm: &Comm) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    let values = |rank: usize| Vec::from_iter((0..2 * size).map(|k| ((rank + k) % 3) as i32));
    let typed = |values: Vec<i32>| cp::asarray(&values)?.cast::<T>().eval();
    let assert_is = |found: Array<T>, expected: Vec<i32>| {
        assert_eq!(found.to_vec()?, typed(expected)?.to_vec()?, "{}", T::DTYPE);
        Result::Ok(())
    };
    let own = typed(values(rank))?;
    let sums = Vec::from_iter((0..2 * size).map(|k| (0..size).map(|rank| values(rank)[k]).sum()));
    assert_is(comm.all_reduce(&own, Reduction::Sum)?, sums.clone())?;
    assert_is(comm.reduce_scatter(&own, Reduction::Sum, 0)?, sums[2 * rank..][..2].into())?;
    assert_is(comm.all_gather(&own, 0)?, (0..size).flat_map(values).collect())?;
    assert_is(
        comm.all_to_all(&own, 0, 0)?,
        (0..size).flat_map(|from| values(from)[2 * rank..][..2].to_vec()).collect(),
    )?;
    assert_is(comm.broadcast(&own, size - 1)?, values(size - 1))?;
    let previous = (rank + size - 1) % size;
    assert_is(comm.send_receive(&own, (rank + 1) % size, previous)?, values(previous))
}

#[test]
fn collectives_take_every_number_type() {
    on_ranks(&[3], |comm| {
        macro_rules! check {
            ($type:ty) => {
                check_collectives::<$type>(comm)?
            };
        }
        for_types!(Number, check);
        Ok(())
    });
    on_ranks(&[1, 2, 5], check_collectives::<i32>);
}

#[test]
fn collectives_take_any_shape_and_layout() {
    on_ranks(&[1, 4], |comm| {
        let (rank, size) = (comm.rank(), comm.size());
        let of_rank = |rank: usize| sample::<f64>(&[5, 3], rank as u64).t();
        let all = cp::stack((0..size).map(of_rank).collect::<Vec<_>>(), 0).eval()?;
        let same = |found: Array<f64>, expected: Expr<f64>| {
            assert_eq!(found.to_ndarray().unwrap(), expected.to_ndarray().unwrap())
        };
        same(comm.all_reduce(of_rank(rank), Reduction::Product)?, all.prod(0));
        same(comm.all_reduce(of_rank(rank), Reduction::Min)?, all.min(0));
        same(
            comm.reduce_scatter(of_rank(rank), Reduction::Max, 0)?,
            all.max(0).array_split(size, 0)?.swap_remove(rank),
        );
        let pieces =
            (0..size).map(|from| of_rank(from).array_split(size, 0).unwrap().swap_remove(rank));
        same(comm.all_to_all(of_rank(rank), 0, 1)?, cp::concatenate(pieces.collect::<Vec<_>>(), 1));
        assert_eq!(comm.all_reduce(rank as u8 + 1, Reduction::Max)?.item()?, size as u8);
        assert_eq!(comm.all_reduce(cp::zeros::<f32>([0, 2]), Reduction::Sum)?.shape(), [0, 2]);
        assert_eq!(
            comm.all_gather(cp::iota(rank), 0)?.to_vec()?,
            Vec::from_iter((0..size as i64).flat_map(|len| 0..len))
        );
        assert_eq!(comm.broadcast(cp::zeros::<u8>([rank, 2]), 0)?.shape(), [0, 2]);
        Ok(())
    });
}

#[test]
fn messages_arrive_in_order_with_their_shapes() {
    on_ranks(&[2, 3], |comm| {
        for shape in [&[2, 3][..], &[], &[0, 4], &[70_000]] {
            match comm.rank() {
                0 => comm.send(sample::<i16>(shape, 1), 1)?,
                1 => assert_eq!(
                    comm.receive::<i16>(0)?.to_ndarray()?,
                    sample::<i16>(shape, 1).to_ndarray()?
                ),
                _ => {}
            }
        }
        comm.barrier()
    });
}

#[test]
fn subgroups_work_side_by_side() {
    on_ranks(&[1, 5], |comm| {
        let group = comm.subgroup(comm.rank() % 2)?;
        let members = Vec::from_iter(
            (0..comm.size() as i64).filter(|rank| rank % 2 == comm.rank() as i64 % 2),
        );
        assert_eq!((group.rank(), group.size()), (comm.rank() / 2, members.len()));
        // One group makes more calls than the other.
        for _ in 0..=comm.rank() % 2 {
            assert_eq!(group.all_gather(comm.rank() as i64, 0)?.to_vec()?, members);
            assert_eq!(group.split(cp::iota(9), 0)?.roll(1, 0).cumsum(0).max(..).item()?, 36);
        }
        assert_eq!(group.subgroup(0)?.size(), group.size());
        comm.barrier()
    });
}

#[test]
fn a_collective_follows_work_on_another_stream() {
    on_ranks(&[2], |comm| {
        let own = cp::Stream::new(comm.device())?.scope(|| (cp::iota(1 << 20) + 1).eval())?;
        let total = comm.all_reduce(&own, Reduction::Sum)?;
        let size = comm.size() as i64;
        assert_eq!(
            cp::Stream::new(comm.device())?.scope(|| total.slice(s![-1]).item())?,
            size << 20
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs 5 GB"]
fn large_messages_pass_two_gibibytes() {
    const LEN: usize = (1 << 31) + 5;
    on_ranks(&[2], |comm| {
        match comm.rank() {
            0 => comm.send((cp::iota(LEN) % 251).cast::<u8>(), 1)?,
            1 => assert!(
                comm.receive::<u8>(0)?.equal((cp::iota(LEN) % 251).cast::<u8>()).all(..).item()?
            ),
            _ => {}
        }
        comm.barrier()
    });
}

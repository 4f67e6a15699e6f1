//! Nothing is gathered unasked. Each refusal comes on every rank, and leaves the communicator working.

use cupric::{self as cp, ErrorKind, Result, prelude::*};

use crate::support::assert_fails;
use crate::support::kernels::add_to;
use crate::support::ranks::{on_ranks, sample};

#[cp::vectorize]
fn horner(a: i32, b: i32) -> i32 {
    a.wrapping_mul(3).wrapping_add(b)
}

#[test]
fn work_without_a_rule_names_gather_and_local() {
    type Work = fn(&mut Array<i32>) -> Result<()>;
    let refused: &[Work] = &[
        |x| x.to_vec().map(drop),
        |x| (&*x + 1).to_ndarray().map(drop),
        |x| x.to_device(x.device()).map(drop),
        |x| x.device_ptr_mut().map(drop),
        |x| x.clone().into_dlpack(&cp::Stream::current()?).map(drop),
        |x| cp::PinnedArray::zeros([12])?.download(&*x),
        |x| add_to::launch(Grid::new(1, 12), &*x, &mut cp::zeros([12]).eval()?),
        |x| add_to::launch(Grid::new(1, 12), cp::zeros::<i32>([12]), x),
        |x| x.sort(0).eval().map(drop),
        |x| x.median(0).eval().map(drop),
        |x| x.unique().map(drop),
        |x| x.take(cp::asarray(&[0, 5])?, 0).eval().map(drop),
        |x| x.extract(x.gt(0)).map(drop),
        |x| x.gt(0).nonzero().map(drop),
        |x| x.searchsorted(3).eval().map(drop),
        |x| x.put([1], 0),
        |x| x.add_at(&cp::asarray(&[1])?, 1),
        |x| x.place(x.gt(0), cp::asarray(&[0])?),
        |x| x.convolve(&*x, cp::ConvolveMode::Same).eval().map(drop),
        |x| cp::zeros::<i32>([100]).eval()?.add_at(x.abs(), 1),
        |x| horner::reduce(&*x, 0).eval().map(drop),
        |x| cp::save_to(Vec::new(), &*x),
        |x| cp::Graph::record(x, |_| Ok(())).map(drop),
        #[cfg(feature = "linalg")]
        |x| cp::linalg::svd(x.cast::<f64>().reshape([4, 3])).map(drop),
        #[cfg(feature = "sparse")]
        |x| cp::sparse::eye::<f64>(12)?.matmul(&*x).shape().map(drop),
        #[cfg(feature = "sparse")]
        |x| cp::sparse::Csr::from_dense(x.cast::<f64>().reshape([4, 3])).map(drop),
    ];
    on_ranks(&[1, 3], |comm| {
        let whole = sample::<i32>(&[12], 1);
        let mut x = comm.split(&whole, 0)?;
        for (number, work) in refused.iter().enumerate() {
            let outcome = work(&mut x).map(|()| number);
            assert_fails(outcome, ErrorKind::Value, &["`gather`", "`local`", "split"]);
        }
        let recorded = cp::Graph::record(&whole, |state| state.assign(s![], x.max(..)));
        assert!(recorded.err().unwrap().to_string().contains("split arrays cannot be recorded"));
        assert!(x.to_string().contains("`gather`"));
        let pointer = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| x.device_ptr()));
        assert!(pointer.unwrap_err().downcast_ref::<String>().unwrap().contains("`local`"));
        assert_eq!(x.gather()?.to_vec()?, whole.to_vec()?);
        Ok(())
    });
}

#[test]
fn bad_arguments_name_their_values() {
    on_ranks(&[2], |comm| {
        let x = comm.split(cp::iota(6), 0)?;
        assert_fails(comm.split(&x, 1), ErrorKind::Index, &["split: ", "axis 1", "(6,)", file!()]);
        assert_fails(comm.split(3.0, 0), ErrorKind::Index, &["axis 0", "()"]);
        assert_fails(comm.split_with(&x, 0, &[1, 1]), ErrorKind::Shape, &["(1, 1)", "(6,)"]);
        assert_fails(
            comm.join(cp::zeros::<u8>([1, comm.rank()]), 0),
            ErrorKind::Shape,
            &["ranks 0 and 1", "(1, 0)", "(1, 1)"],
        );
        assert_fails(comm.broadcast(1, 99), ErrorKind::Value, &["no rank 99"]);
        assert_fails(comm.send(1, comm.rank()), ErrorKind::Value, &["itself"]);
        let other = comm.subgroup(0)?.split(cp::iota(6), 0)?;
        assert_fails((&x + other).eval(), ErrorKind::Value, &["different communicators"]);
        assert_eq!(x.sum(..).item()?, 15);
        Ok(())
    });
}

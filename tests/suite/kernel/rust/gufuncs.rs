//! Generalised ufuncs. The function itself, called on the host for each core, is the oracle.

use cupric::gpu::Nd;
use cupric::{self as cp, ErrorKind, prelude::*};
use ndarray::{Array2, ArrayD, Axis, IxDyn};

use crate::support::{assert_fails, process, work_of};

#[cp::guvectorize("(n),()->(n)")]
fn smooth(x: &[f32], keep: f32, out: &mut [f32]) {
    let mut level = 0.0;
    for (out, x) in out.iter_mut().zip(x) {
        level = keep * level + x;
        *out += level;
    }
}

fn sample(shape: &[usize]) -> ArrayD<f32> {
    let mut random = fastrand::Rng::with_seed(7);
    ArrayD::from_shape_simple_fn(IxDyn(shape), || random.f32() - 0.5)
}

/// `smooth` along the last axis, on the host.
fn smoothed(x: &ArrayD<f32>, keep: f32) -> Vec<f32> {
    let rows = x.lanes(Axis(x.ndim() - 1)).into_iter().map(|row| {
        let mut out = vec![0.0; row.len()];
        smooth(&row.to_vec(), keep, &mut out);
        out
    });
    rows.flatten().collect()
}

#[test]
fn cores_of_any_length_are_read_along_any_axis() -> cp::Result<()> {
    let shapes: [&[usize]; 9] = [
        &[5],
        &[0, 3],
        &[3, 0],
        &[700, 1],
        &[300, 7],
        &[3, 41, 64],
        &[70, 1500],
        &[40, 9001],
        &[2, 20_000],
    ];
    for shape in shapes {
        let host = sample(shape);
        let (x, expected) = (cp::asarray(&host)?, smoothed(&host, 0.5));
        assert_eq!(smooth::map(&x, 0.5).shape()?, shape);
        assert_eq!(smooth::map(&x, 0.5).to_vec()?, expected, "rows of {shape:?}");
        let columns = cp::asarray(&host.t().as_standard_layout())?;
        assert_eq!(smooth::map(columns.t(), 0.5).to_vec()?, expected, "columns of {shape:?}");
    }
    let host = sample(&[90, 50]);
    let view = cp::asarray(&host)?.slice(s![..;-2, 1..;3]) * 2.0;
    let expected = smoothed(&(&host.slice(ndarray::s![..;-2, 1..;3]) * 2.0).into_dyn(), 0.25);
    assert_eq!(smooth::map(view, 0.25).to_vec()?, expected);
    Ok(())
}

#[test]
fn the_loops_broadcast() -> cp::Result<()> {
    let host = sample(&[3, 6]);
    let keeps = cp::asarray(&[[0.5f32], [0.125]])?;
    let both = smooth::map(&host, keeps);
    assert_eq!(both.shape()?, [2, 3, 6]);
    assert_eq!(both.to_vec()?, [smoothed(&host, 0.5), smoothed(&host, 0.125)].concat());
    Ok(())
}

#[cp::guvectorize("(m,n),(n)->(m),(),()")]
fn apply<T: cp::Float>(matrix: &Nd<T, 2>, x: &[T], out: &mut [T], count: &mut u32) -> bool {
    for (i, out) in out.iter_mut().enumerate() {
        *out = (0..x.len()).fold(T::zero(), |sum, j| sum + matrix[[i, j]] * x[j]);
        *count += u32::from(*out > T::zero());
    }
    *count > 1
}

#[cp::guvectorize("(m,n)->(n,m)")]
fn flipped(matrix: &Nd<i32, 2>, out: &mut Nd<i32, 2>) {
    let [m, n] = matrix.shape();
    for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
        out[[j, i]] = matrix[[i, j]];
    }
}

#[test]
fn cores_have_several_axes_and_a_function_several_results() -> cp::Result<()> {
    let matrices = cp::arange(-600i32, 600, 1).reshape([100, 3, 4]).eval()?;
    let x = cp::asarray(&[1.0f64, -2.0, 0.0, 3.0])?;
    let (products, counts, are_many) = apply::map(matrices.cast::<f64>(), &x);
    let expected = (matrices.cast::<f64>() * &x).sum(-1).eval()?;
    assert_eq!(products.to_vec()?, expected.to_vec()?);
    assert_eq!(counts.clone().cast::<i64>().to_vec()?, expected.gt(0.0).sum(-1).to_vec()?);
    assert_eq!(are_many.to_vec()?, counts.gt(1).to_vec()?);
    for stack in [matrices.copy(), matrices.t().copy(), matrices.swapaxes(0, 1).copy()] {
        assert_eq!(flipped::map(&stack).to_vec()?, stack.swapaxes(1, 2).to_vec()?);
    }
    Ok(())
}

#[cp::guvectorize("(n)->(bins)")]
fn tally(codes: &[u8], counts: &mut [u16]) {
    for &code in codes {
        counts[code as usize] += 1;
    }
}

#[cp::guvectorize("(3),(3)->()")]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn the_caller_gives_the_lengths_that_only_outputs_have() -> cp::Result<()> {
    let codes = cp::asarray(&[[0u8, 2, 2], [1, 1, 1]])?;
    assert_eq!(tally::map(&codes, 4).to_vec()?, [1, 0, 2, 0, 0, 3, 0, 0]);
    assert_fails(tally::map(&codes, 2).to_vec(), ErrorKind::Fault, &["`tally`", "the length is 2"]);
    assert_eq!(dot::map(&codes, &[1.0f32, 10.0, 100.0]).to_vec()?, [220.0, 111.0]);
    Ok(())
}

#[test]
fn it_can_be_assigned_to_its_own_input_and_recorded() -> cp::Result<()> {
    let host = sample(&[50, 9]);
    let once = ArrayD::from_shape_vec(host.shape(), smoothed(&host, 0.5)).unwrap();
    let step = |x: &mut Array<f32>| x.assign(s![..], smooth::map(&*x, 0.5));
    let mut graph = cp::Graph::record(&cp::asarray(&host)?, step)?;
    graph.replay(2)?;
    assert_eq!(graph.state()?.to_vec()?, smoothed(&once, 0.5));
    Ok(())
}

#[test]
fn core_lengths_are_checked_by_name() {
    let (matrix, short) = (Array2::<f32>::zeros((2, 3)), [0f32; 2]);
    let fails =
        |result: cp::Result<Vec<f32>>, phrase| assert_fails(result, ErrorKind::Shape, &[phrase]);
    fails(apply::map(&matrix, &short).0.to_vec(), "`n` is 3 in `matrix`, but 2 in `x`");
    fails(apply::map(&short, &short).0.to_vec(), "`matrix` has shape (2,)");
    fails(dot::map(&matrix, &short).to_vec(), "needs an axis of 3");
    fails(smooth::map(&matrix, &[0f32; 3]).to_vec(), "(2,)");
}

#[test]
fn it_is_lazy_and_runs_once_for_all_its_results() {
    process::alone(|| {
        let (matrices, x) = (cp::asarray(&sample(&[9, 3, 4]))?, cp::asarray(&sample(&[4]))?);
        assert_eq!(work_of(|| Ok(apply::map(&matrices, &x))).launches, 0);
        let (products, counts, _) = apply::map(&matrices, &x);
        let one = work_of(|| apply::map(&matrices, &x).0.eval()).launches;
        assert_eq!(work_of(|| cp::eval((&products, &counts))).launches, one);
        Ok(())
    });
}

//! `ElementwiseKernel::call_into`: `raw` outputs, the loop's other strings, and value semantics.

use cupric::__private::loaded_sources;
use cupric::{self as cp, ElementwiseKernel, ErrorKind, Graph, prelude::*};

use crate::support::nvrtc::tested_architectures;
use crate::support::{assert_fails, on_gpu, process, work_of};

fn kernel(inputs: &str, outputs: &str, body: &str) -> ElementwiseKernel {
    // SAFETY: every body in this file stays within the arrays that its test gives it.
    unsafe { ElementwiseKernel::new(inputs, outputs, body, "mine") }.unwrap()
}

fn deposit() -> ElementwiseKernel {
    kernel("int64 j, T x", "raw T y", "atomicAdd(&y[j], x)")
}

#[test]
fn atomics_take_every_type_that_cupys_do() {
    process::alone(|| {
        let j = (cp::arange(0i64, 300, 1) % 3).eval()?;
        macro_rules! check {
            ($type:ty) => {
                let mut y = cp::ones::<$type>([4]).eval()?;
                deposit().call_into((&j, cp::ones::<$type>([1])), &mut y)?;
                assert_eq!(y.cast::<i32>().to_vec()?, [101, 101, 101, 1]);
            };
        }
        for_types!([i32, u32, i64, u64, f16, bf16, f32, f64], check);
        let range = kernel("T x", "raw T r", "atomicMin(&r[0], x); atomicMax(&r[1], x)");
        macro_rules! check_range {
            ($type:ty) => {
                let mut r = cp::zeros::<$type>([2]).eval()?;
                range.call_into(cp::arange(-7, 200, 1).cast::<$type>(), &mut r)?;
                assert_eq!(r.cast::<i32>().to_vec()?, [-7, 199]);
            };
        }
        for_types!([i64, f32, f64], check_range);
        let architectures = tested_architectures();
        for source in loaded_sources().iter().filter(|it| it.text().contains("mine_loop")) {
            for architecture in [architectures[0], architectures[architectures.len() - 1]] {
                assert!(source.ptx_for(architecture)?.contains("atom"));
            }
        }
        Ok(())
    });
}

#[test]
fn a_write_changes_no_other_array_or_earlier_expression() -> cp::Result<()> {
    let mut y = cp::asarray(&[1, 2, 3, 4])?;
    let (clone, view, doubled) = (y.clone(), y.slice(s![1..]).eval()?, &y * 2);
    deposit().call_into((cp::asarray(&[1i64, 1])?, 10), &mut y)?;
    assert_eq!(y.to_vec()?, [1, 22, 3, 4]);
    assert_eq!((clone.to_vec()?, view.to_vec()?), (vec![1, 2, 3, 4], vec![2, 3, 4]));
    assert_eq!(doubled.to_vec()?, [2, 4, 6, 8]);

    let reverse = kernel("raw T x", "raw T y", "y[i] = x[x.size() - 1 - i]");
    let mut long = cp::arange(0, 50_000, 1).eval()?;
    reverse.call_over_into([50_000], long.clone(), &mut long)?;
    assert!(long.to_vec()?.into_iter().eq((0..50_000).rev()));
    Ok(())
}

#[test]
fn outputs_may_be_several_views_of_any_layout() -> cp::Result<()> {
    let split =
        kernel("T x, T k", "T sum, raw int64 seen", "sum += x * k; seen[i] = _ind.get()[0]");
    let mut m = cp::ones::<i32>([3, 4]).eval()?;
    let mut seen = cp::full([12], -1i64).eval()?;
    let (column, row) = (Array::from_slice(&[1, 2, 3], [3, 1])?, cp::asarray(&[10u8, 20])?);
    split.call_into((&column, &row), (m.slice_mut(s![..;-1, 1..3]), seen.slice_mut(s![..;2])))?;
    assert_eq!(m.to_vec()?, [1, 31, 61, 1, 1, 21, 41, 1, 1, 11, 21, 1]);
    assert_eq!(seen.to_vec()?, [0, -1, 0, -1, 1, -1, 1, -1, 2, -1, 2, -1]);

    let mut single = Array::from_slice(&[5], [])?;
    kernel("T x", "T y", "y += x").call_into(2, &mut single)?;
    assert_eq!(single.item()?, 7);
    let mut none = cp::zeros::<i32>([0, 3]).eval()?;
    kernel("T x", "T y", "y = x").call_into(cp::ones::<i32>([3]), &mut none)?;
    assert_eq!(none.shape(), [0, 3]);
    Ok(())
}

#[test]
fn arrays_and_the_indexer_have_their_own_shapes() -> cp::Result<()> {
    let body = "const int at[] = {int(_ind.get()[1]), int(_ind.get()[0])};
        out[at] = x + 100 * (out.shape()[0] + out.strides()[0] + _raw_x.shape()[1] + out.ndim)
            + (_raw_x[i] - x)";
    let x = cp::arange(0, 6, 1).reshape([3, 2]).eval()?;
    let mut out = cp::zeros::<i32>([3, 2]).eval()?;
    kernel("T x", "raw T out", body).call_into(x.t(), &mut out)?;
    assert_eq!(out.to_vec()?, [1600, 1601, 1602, 1603, 1604, 1605]);
    Ok(())
}

#[test]
fn every_thread_of_a_block_runs_the_strings_around_the_loop() -> cp::Result<()> {
    let after = "for (int step = 16; step > 0; step /= 2) own += __shfl_down_sync(~0u, own, step);
        if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = own;
        __syncthreads();
        if (threadIdx.x == 0) atomicAdd(&total[0], warps[0] + warps[1] + warps[2] + warps[3]);";
    let sum = kernel("T x, T gain", "raw T total", "if (x == 0) continue; own += x * twice");
    // SAFETY: a block has four warps, and the total has one element.
    let sum = unsafe {
        sum.with_loop_prep("__shared__ T warps[4]; T own = 0; const T twice = 2 * gain")
            .with_after_loop(after)
    };
    let mut total = cp::zeros::<i32>([1]).eval()?;
    sum.call_into((cp::arange(0, 1000, 1), 3), &mut total)?;
    assert_eq!(total.item()?, 6 * 499_500);
    Ok(())
}

#[test]
fn a_refused_call_leaves_the_outputs_as_they_were() -> cp::Result<()> {
    let (j, mut y) = (cp::asarray(&[0i64, 1])?, cp::ones::<f32>([2]).eval()?);
    assert_fails(deposit().call::<f32>((&j, 1.0)).eval(), ErrorKind::Value, &["`y`", "call_into"]);
    let mut refuses = |kernel: ElementwiseKernel, x: Expr<f32>, kind, phrases: &[&str]| {
        assert_fails(kernel.call_into((&j, x), &mut y), kind, phrases);
    };
    let two = || cp::ones::<f32>([2]);
    refuses(deposit(), cp::ones([3]), ErrorKind::Shape, &["mine", "(2,)", "(3,)", file!()]);
    refuses(
        kernel("raw I j, raw T x", "raw T y", ""),
        two(),
        ErrorKind::Shape,
        &["call_over_into"],
    );
    refuses(kernel("I j, T x", "T y", ""), cp::ones([3, 2]), ErrorKind::Shape, &["`y`", "(3, 2)"]);
    refuses(kernel("I j, T x", "raw int32 y", ""), two(), ErrorKind::Type, &["`y`", "float32"]);
    refuses(kernel("T j, T x", "raw T y", ""), two(), ErrorKind::Type, &["`j`", "int64"]);
    refuses(kernel("I j, T x", "T y, T z", ""), two(), ErrorKind::Launch, &["2 output(s)"]);
    refuses(
        kernel("I j, T x", "raw T y", "y[j] = nope"),
        two(),
        ErrorKind::Compile,
        &["mine.body"],
    );
    assert_fails(deposit().call_into((&j, 1), y.slice_mut(s![5])), ErrorKind::Index, &["5"]);
    assert_eq!(y.to_vec()?, [1.0; 2]);
    Ok(())
}

#[test]
fn a_fault_reaches_the_outputs() {
    process::alone(|| {
        let table = cp::asarray(&[0i64, 1])?;
        let mut y = cp::zeros::<i32>([2]).eval()?;
        let before = y.clone();
        let body = kernel("int64 j", "raw T y", "y[i] = j");
        body.call_into(table.take(cp::asarray(&[0, 99])?, 0), &mut y)?;
        assert_fails(y.to_vec(), ErrorKind::Index, &["99"]);
        assert_eq!(before.to_vec()?, [0, 0]);
        // On a GPU, a failed assertion would end the context.
        if !on_gpu() {
            let mut z = before.clone();
            kernel("T x", "raw T y", "assert(x > 0)").call_into(&before, &mut z)?;
            assert_fails(z.to_vec(), ErrorKind::Fault, &["x > 0"]);
        }
        Ok(())
    });
}

#[test]
fn a_repeated_call_is_one_launch_in_place() {
    process::alone(|| {
        let (deposit, mut y) = (deposit(), cp::zeros::<f32>([1000]).eval()?);
        let (few, many) = (cp::asarray(&[1i64])?, cp::zeros::<i64>([500]).eval()?);
        deposit.call_into((&few, 1.0), &mut y)?;
        let work = work_of(|| deposit.call_into((&many, 2.0), &mut y));
        assert_eq!((work.launches, work.compiles, work.bytes_allocated), (1, 0, 0));
        assert_eq!(y.slice(s![..3]).to_vec()?, [1000.0, 1.0, 0.0]);
        Ok(())
    });
}

#[test]
fn a_graph_replays_a_call() -> cp::Result<()> {
    let (deposit, j) = (deposit(), cp::asarray(&[2i64, 0, 2])?);
    let start = cp::zeros::<i32>([3]).eval()?;
    let mut graph = Graph::record(&start, |y: &mut Array<i32>| deposit.call_into((&j, 1), y))?;
    graph.replay(5)?;
    assert_eq!((graph.state()?.to_vec()?, start.to_vec()?), (vec![5, 0, 10], vec![0; 3]));
    Ok(())
}

#[test]
fn too_many_axes_for_a_kernels_parameters_are_an_error() -> cp::Result<()> {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"].map(|name| format!("raw T {name}"));
    let many = kernel(&names.join(", "), "T y", "y = a[0] + h[0]");
    let deep = cp::ones::<i32>([1; 32]).eval()?;
    let (x, mut y) = (&deep, cp::zeros::<i32>([1]).eval()?);
    let all = (x, x, x, x, x, x, x, x);
    assert_fails(many.call_into(all, &mut y), ErrorKind::Launch, &["4096"]);
    assert_fails(many.call_over::<i32>([1], all).eval(), ErrorKind::Launch, &["256"]);
    let x = &cp::ones::<i32>([1; 29]).eval()?;
    let all = (x, x, x, x, x, x, x, x);
    many.call_into(all, &mut y)?;
    assert_eq!((y.item()?, many.call_over::<i32>([1], all).item()?), (2, 2));
    Ok(())
}

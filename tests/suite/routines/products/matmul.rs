//! `matmul`, against NumPy. Most operands are small whole numbers, so every order of summing agrees.

use cupric::{self as cp, Float, Precision, SliceItem, prelude::*};

use super::{C32, drawn, pair};
use crate::support::numpy::{self, Plain, assert_equal, assert_same};
use crate::support::process::alone;
use crate::support::{has_gpu_schedules, on_gpu, work_of};

type C64 = Complex<f64>;

#[track_caller]
fn check_matmul<T: Plain>(a: &[usize], b: &[usize]) {
    let (a, b, both) = pair::<T>(a, b);
    assert_same(a.matmul(&b), &format!("np.matmul({both}).astype('{}')", T::DTYPE));
}

#[test]
fn each_inexact_type_goes_through_blas() {
    macro_rules! check {
        ($type:ty) => {
            check_matmul::<$type>(&[9, 21], &[21, 14]);
            check_matmul::<$type>(&[3, 9, 21], &[3, 21, 14]);
        };
    }
    for_types!(Float, check);
    for_types!(Complex, check);
}

#[test]
fn vectors_stacks_and_empty_axes_follow_numpy() {
    let shapes: [(&[usize], &[usize]); 17] = [
        (&[30], &[30]),
        (&[30], &[30, 7]),
        (&[7, 30], &[30]),
        (&[10], &[6, 10, 9]),
        (&[5, 3, 3], &[5, 3, 3]),
        (&[7, 1], &[1, 9]),
        (&[1, 1], &[1, 1]),
        (&[4, 3, 10], &[10, 9]),
        (&[9, 10], &[4, 10, 3]),
        (&[9, 10], &[4, 10, 20]),
        (&[9, 10], &[12, 10, 1]),
        (&[2, 1, 17, 10], &[3, 10, 18]),
        (&[6, 1, 5, 9, 10], &[7, 5, 10, 8]),
        (&[3, 0], &[0, 4]),
        (&[0], &[0]),
        (&[0, 3], &[3, 4]),
        (&[0, 2, 3], &[1, 3, 4]),
    ];
    shapes.into_iter().for_each(|(a, b)| check_matmul::<f32>(a, b));
}

#[test]
fn stacks_may_be_longer_than_one_call_takes() -> cp::Result<()> {
    let count = 70_000;
    let scales = cp::arange(0.0f32, count as f32, 1.0).reshape([count, 1, 1]);
    let a = scales.clone().broadcast_to([count, 9, 5]).copy().eval()?;
    let b = cp::ones::<f32>([5, 2]).eval()?.broadcast_to([count, 5, 2]);
    assert_eq!((a.matmul(b) - scales * 5).abs().max(..).item()?, 0.0);
    Ok(())
}

#[test]
fn integers_wrap_and_masks_take_any() {
    fn check<T: Plain>() {
        let code = format!("np.resize({}, (9, 40))", numpy::edges::<T>());
        let a = numpy::array::<T>(&code);
        assert_equal(a.matmul(a.t()), &format!("{code} @ {code}.T"));
    }
    check::<i8>();
    check::<u16>();
    check::<i64>();
    let code = "(np.arange(4)[:, None] > np.arange(256) % 2 * 2)";
    let mask = numpy::array::<bool>(code);
    assert_equal(mask.matmul(mask.t()), &format!("{code} @ {code}.T"));
}

#[test]
fn types_are_promoted() {
    let ((a, of_a), (b, of_b)) = (drawn::<i32>(&[9, 10], 1), drawn::<f32>(&[10, 11], 3));
    let product: Expr<f64> = a.matmul(&b);
    assert_same(product, &format!("{of_a} @ {of_b}"));
    let (z, of_z) = drawn::<C32>(&[11, 9], 5);
    assert_same(cp::dot(&b, &z), &format!("{of_b} @ {of_z}"));
}

#[test]
fn halves_are_summed_in_f32() -> cp::Result<()> {
    // A total in `bf16` would stop at 256, and one in `f16` at 2048.
    let a = cp::ones::<bf16>([16, 8192]).eval()?;
    assert_equal(a.matmul(a.t()), "np.full((16, 16), 8192, 'bfloat16')");
    // Each term is too large for `f16`, and so is the sum of either half.
    let code = "np.repeat(np.full((16, 2), [300, -300], 'f2'), 4096, 1)";
    let (a, b) = (numpy::array::<f16>(code), cp::full([8192, 16], f16::from_f32(256.0)).eval()?);
    assert_equal(a.matmul(&b), "np.zeros((16, 16), 'f2')");
    assert_equal(a.matmul(b.slice(s![.., 0])), "np.zeros(16, 'f2')");
    // The intermediate results of these contractions are also too large for `f16`.
    let (large, small) = (b.slice(s![..1024, ..]), cp::full([16, 16], f16::from_f32(1.0 / 4096.0)));
    assert_equal(cp::einsum("ni,ij->j", [&large, &small]), "np.full(16, 1024, 'f2')");
    assert_equal(cp::einsum("ij,ni->i", [&small, &large]), "np.full(16, 1024, 'f2')");
    let square = cp::slice(&large, s![..16]);
    let chain = cp::einsum("ij,jk,kl", [&square, &square, &small]);
    assert_equal(chain, "np.full((16, 16), 4096, 'f2')");
    Ok(())
}

/// An array of this shape whose axes are in any order, with gaps, reversed or repeated.
fn laid_out(shape: &[usize], random: &mut fastrand::Rng) -> (Expr<C64>, String) {
    let mut order: Vec<_> = (0..shape.len()).collect();
    random.shuffle(&mut order);
    let larger: Vec<_> = order.iter().map(|&axis| shape[axis] + random.usize(..2) * 3).collect();
    let (array, code) = drawn::<C64>(&larger, random.u64(..100));
    let back: Vec<_> =
        (0..shape.len()).map(|k| order.iter().position(|&a| a == k).unwrap()).collect();
    let (mut ours, mut code) = (array.permute(&back), format!("{code}.transpose({back:?})"));
    let kept = shape.iter().map(|&len| if random.u8(..10) == 0 { 1 } else { len });
    let (items, texts): (Vec<_>, Vec<_>) =
        kept.map(|len| (SliceItem::from(-(len as isize)..), format!("-{len}:"))).unzip();
    ours = ours.slice(&items[..]).broadcast_to(shape);
    code = format!("np.broadcast_to({code}[{}], {shape:?})", texts.join(", "));
    if random.u8(..6) == 0 {
        let axis = random.usize(..shape.len());
        (ours, code) = (ours.flip(axis), format!("np.flip({code}, {axis})"));
    }
    if random.u8(..3) == 0 { (ours.conj(), format!("{code}.conj()")) } else { (ours, code) }
}

#[test]
fn operands_may_have_any_layout() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..60 {
        let [m, k, n] = [(); 3].map(|()| random.usize(9..20));
        let stack: Vec<_> = (0..random.usize(..3)).map(|_| random.usize(2..8)).collect();
        let [(a, of_a), (b, of_b)] = [[m, k], [k, n]].map(|sides| {
            let own = &stack[random.usize(..=stack.len()).min(random.usize(..=stack.len()))..];
            laid_out(&[own, &sides].concat(), &mut random)
        });
        assert_same(a.matmul(b), &format!("{of_a} @ {of_b}"));
    }
}

#[test]
fn overlapping_windows_and_unaligned_halves_are_read_rightly() {
    let ((a, of_a), (b, of_b)) = (drawn::<f16>(&[40], 1), drawn::<f16>(&[3, 17, 17], 3));
    let windows = format!("np.lib.stride_tricks.sliding_window_view({of_a}, 16)");
    let (b, of_b) = (b.slice(s![.., 1.., 1..]), format!("{of_b}[:, 1:, 1:]"));
    assert_same(a.sliding_window_view(16, 0).matmul(&b), &format!("{windows} @ {of_b}"));
    assert_same(cp::matmul(&b, &b), &format!("{of_b} @ {of_b}"));
}

fn signs<T: Float>(shape: &[usize]) -> Expr<T> {
    cp::random::Generator::new(1).integers(-1i32, 2, shape).cast::<T>().eval().unwrap().into()
}

/// Sums of [`signs`] are whole numbers below 256, which each type holds.
#[track_caller]
fn check_padded<T: Float>(a: Expr<T>, b: Expr<T>, precision: Precision, is_padded: bool) {
    let product = a.clone().matmul_with(&b, precision);
    assert_eq!(!product.explain().unwrap().kernels().is_empty(), is_padded && has_gpu_schedules());
    let exact = a.cast::<f32>().matmul(b.cast::<f32>());
    assert!(product.cast::<f32>().equal(exact).all(..).item().unwrap());
}

#[test]
fn a_large_product_for_tensor_cores_is_padded() {
    check_padded::<f32>(signs(&[1301, 1299]), signs(&[1299, 1303]), Precision::Tf32, true);
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn padding_serves_any_layout_and_spares_aligned_matrices() {
    fn check<T: Float>(precision: Precision) {
        let check = |a, b, is_padded| check_padded::<T>(a, b, precision, is_padded);
        check(signs(&[1301, 1299]), signs(&[1299, 1303]), true);
        check(signs(&[1301, 1296]), signs(&[1296, 1312]), false);
        check(signs(&[1296, 1301]).t(), signs(&[1303, 1296]).t(), true);
        check(signs(&[2, 1, 801, 803]), signs(&[3, 803, 809]).slice(s![.., .., 1..]), true);
    }
    check::<f16>(Precision::Full);
    check::<cp::bf16>(Precision::Full);
    check::<f32>(Precision::Tf32);
}

#[test]
fn what_blas_can_read_is_not_copied() {
    alone(|| {
        let (a, stack, _) = pair::<C32>(&[32, 32], &[4, 6, 32, 32]);
        // The first product sets the library up.
        a.matmul(&a).eval()?;
        let products = [
            a.t().matmul(a.t()),
            a.slice(s![1..20, 3..]).matmul(a.slice(s![3.., 2..30])),
            a.slice(s![..;2]).matmul(&a),
            a.conj().t().matmul(a.t().conj()),
            stack.matmul(&a),
            a.matmul(&stack),
            stack.swapaxes(2, 3).matmul(&a),
            stack.slice(s![.., .., 0]).matmul(&a),
            stack.matmul(a.broadcast_to([4, 6, 32, 32])),
            stack.matmul(stack.slice(s![0])),
            stack.slice(s![.., ..5]).matmul(stack.slice(s![.., 1..])),
            stack.tensordot_axes(&stack, [3, 2], [3, 2]),
            cp::einsum("abij,abkj->abki", [&stack, &stack]),
        ];
        for (case, product) in products.into_iter().enumerate() {
            let bytes = product.shape()?.iter().product::<usize>() * size_of::<C32>();
            let work = work_of(|| product.eval());
            assert_eq!((work.launches, work.bytes_allocated), (0, bytes as u64), "case {case}");
        }
        let (twice, bytes) = (&a * 2, 32 * 32 * 8);
        let work = work_of(|| twice.clone().t().conj().matmul(&twice).eval());
        assert_eq!((work.launches, work.bytes_allocated), (1, 2 * bytes));
        let work = work_of(|| a.matmul(&a).t().matmul(&a).eval());
        assert_eq!((work.launches, work.bytes_allocated), (0, 2 * bytes));
        Ok(())
    });
}

#[test]
fn small_products_fuse_with_their_neighbours() {
    alone(|| {
        let (a, v, _) = pair::<f32>(&[500, 3, 3], &[500, 3]);
        let whole = cp::ones::<i32>([40, 40]).eval()?;
        let fused = [
            (&a * 2).matmul(a.swapaxes(1, 2)) + 1,
            (&v + 1).vecdot(&v).sqrt(),
            v.cross(&v * 2) + 1,
            cp::einsum("nii->n", [&a]),
            whole.matmul(&whole).cast(),
            v.kron(a.slice(s![0])),
        ];
        for (case, product) in fused.into_iter().enumerate() {
            let bytes = 4 * product.shape()?.iter().product::<usize>() as u64;
            let work = work_of(|| product.eval());
            assert_eq!((work.launches, work.bytes_allocated), (1, bytes), "case {case}");
        }
        Ok(())
    });
}

#[test]
fn the_terms_of_a_reduction_are_never_stored() {
    alone(|| {
        let (a, b, _) = pair::<i32>(&[60, 60], &[60, 60]);
        let product = a.t().matmul(&b);
        let uses = [
            product.clone().ravel() + 1,
            product.clone().t().reshape([30, 120]).sum(0).cast(),
            &product - product.clone().max(Keep(0)),
            product.clone().matmul(&product),
            a.t().reshape([30, 120]).matmul(b.sort(0).reshape([120, 30])),
        ];
        for (case, used) in uses.into_iter().enumerate() {
            let work = work_of(|| used.eval());
            assert!(work.bytes_allocated < 60 * 60 * 4 * 8, "case {case}: {work:?}");
        }
        Ok(())
    });
}

#[test]
fn long_chains_of_small_products_stay_cheap() {
    let (a, code) = drawn::<i64>(&[3, 3], 1);
    let squared = (0..12).fold(Expr::from(&a), |x, _| x.clone().matmul(x));
    assert_equal(squared, &format!("np.linalg.matrix_power({code}, 4096)"));
    let chain = (1..60).fold(Expr::from(&a), |x, _| x.matmul(&a));
    assert_equal(chain, &format!("np.linalg.matrix_power({code}, 60)"));
}

#[test]
fn sides_that_blas_cannot_take_are_reduced() -> cp::Result<()> {
    let kernels = |len: usize| {
        let rows = cp::ones::<f32>([9, 1]).eval()?.broadcast_to([9, len]);
        rows.clone().matmul(rows.t()).explain().map(|plan| plan.to_string())
    };
    let (longest, too_long) = (kernels((1 << 31) - 1)?, kernels(1 << 31)?);
    assert!(longest.contains("matmul") && !too_long.contains("matmul"), "{longest}{too_long}");
    Ok(())
}

#[test]
fn covariances_of_many_variables_match_numpy() {
    let (x, code) = drawn::<C64>(&[12, 50], 1);
    let check = format!("differences(ours, np.cov({code}), 0, True, room=1e-13)");
    assert_eq!(numpy::objection(&x.cov(), &check), "");
}

#[test]
fn nan_and_infinity_spread_and_old_memory_does_not() -> cp::Result<()> {
    let a = "np.where(np.eye(12) > 0, [np.nan, np.inf, -np.inf, 1] * 3, -1).astype('f4')";
    let b = "np.triu(np.ones((12, 12), 'f4'), 1)";
    let (ours, other) = (numpy::array::<f32>(a), numpy::array::<f32>(b));
    assert_equal(ours.matmul(&other), &format!("np.einsum('ij,jk', {a}, {b})"));
    assert_equal(
        ours.matmul(other.slice(s![.., 0])),
        &format!("np.einsum('ij,j', {a}, {b}[:, 0])"),
    );
    drop(cp::full([12, 12], f32::NAN).eval()?);
    assert_equal(other.matmul(&other), &format!("{b} @ {b}"));
    Ok(())
}

#[test]
fn tf32_is_used_only_on_request() -> cp::Result<()> {
    // TF32 rounds this to 1.
    let fine = 1.0 + 2f32.powi(-20);
    let (a, one) = (cp::full([512, 512], fine).eval()?, cp::eye::<f32>(512).eval()?);
    let coarse = a.matmul_with(&one, Precision::Tf32).min(..).item()?;
    assert!(coarse == fine || on_gpu() && coarse == 1.0, "{coarse}");
    assert_eq!(cp::einsum_with("ij,jk", [&a, &one], Precision::Tf32).min(..).item()?, coarse);
    assert_eq!(a.matmul(&one).min(..).item()?, fine);
    Ok(())
}

#[test]
fn rounding_is_within_the_stated_bound() {
    let [a, b] = [(1, "(20, 300)"), (2, "(300, 30)")]
        .map(|(seed, shape)| format!("np.random.default_rng({seed}).normal(size={shape})"));
    let [a, b] = [a, b].map(|code| format!("{code}.astype('f4')"));
    let ours = numpy::array::<f32>(&a).matmul(numpy::array::<f32>(&b));
    let exact = format!("({a}.astype('f8') @ {b}).astype('f4')");
    let check = format!("differences(ours, {exact}, room=300 * 2**-23 * abs({a}) @ abs({b}))");
    assert_eq!(numpy::objection(&ours, &check), "");
}

#[test]
#[ignore = "needs a GPU; scripts/test runs it where there is one"]
fn small_products_on_a_gpu_need_no_library() {
    use crate::support::{numpy, process};

    fn check<T: numpy::Plain + cp::traits::Promote<T, Out = T>>(
        a: &[usize],
        b: &[usize],
        calls: usize,
    ) {
        let (a, b, both) = pair::<T>(a, b);
        assert_eq!(a.matmul(&b).explain().unwrap().library_calls().len(), calls);
        numpy::assert_same(a.matmul(&b), &format!("np.matmul({both})"));
    }
    let body = || {
        check::<f64>(&[33, 17], &[17, 40], 0);
        check::<f16>(&[3, 20, 30], &[30, 20], 0);
        check::<C32>(&[5, 1, 9, 16], &[4, 16, 9], 0);
        check::<f32>(&[81, 81], &[81, 81], 1);
        check::<f32>(&[17, 32, 32], &[17, 32, 32], 1);
        Ok(())
    };
    if !process::is_rerun_of(body) {
        process::run(process::rerun("default").env_remove("CUPRIC_TEST_SMALL_GEMM"));
    }
}

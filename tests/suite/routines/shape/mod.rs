//! Shape operations: their values against NumPy, which of them fuse, and what they refuse.

mod bits;
mod collections;

use cupric::{self as cp, ErrorKind, INFER, Pad, Str, prelude::*};

use crate::support::{assert_fails, numpy};

const NAMES: &str =
    "v=np.arange(5), m=np.arange(12).reshape(3, 4), c=np.arange(24).reshape(2, 3, 4)";

/// The arrays that [`NAMES`] gives Python.
fn arrays() -> [Array<i64>; 3] {
    let counting = |len, shape: &[usize]| cp::arange(0, len, 1).reshape(shape).eval().unwrap();
    [counting(5, &[5]), counting(12, &[3, 4]), counting(24, &[2, 3, 4])]
}

#[track_caller]
fn check<T: cp::Number>(ours: impl cp::IntoExpr<Element = T>, code: &str) {
    numpy::assert_equal(ours, &format!("(lambda {NAMES}: {code})()"));
}

#[track_caller]
fn assert_kernels<T: cp::Element>(expression: &Expr<T>, kernels: usize) {
    let plan = expression.explain().unwrap();
    assert_eq!((plan.kernels().len(), plan.temporary_bytes()), (kernels, 0), "{plan}");
}

#[test]
fn changes_of_axes_are_views() {
    let [v, m, c] = arrays();
    let (x, y, z) = cp::meshgrid((&v, m.slice(s![0]), m.slice(s![.., 0])));
    let [_, j] = cp::meshgrid_ij([&v, &m]);
    for (ours, code) in [
        (c.transpose(), "c.T"),
        (c.reshape([4, INFER]), "c.reshape(4, -1)"),
        (c.slice(s![..0]).reshape([INFER, 2]), "c[:0].reshape(-1, 2)"),
        (c.swapaxes(0, -1), "c.swapaxes(0, -1)"),
        (c.moveaxis([0, 1], [-1, 0]), "np.moveaxis(c, [0, 1], [-1, 0])"),
        (m.expand_dims(0).expand_dims(-1).squeeze_axes(-1), "m[None]"),
        (cp::atleast_1d(v.slice(s![2])), "v[2:3]"),
        (v.atleast_2d(), "np.atleast_2d(v)"),
        (v.atleast_3d(), "np.atleast_3d(v)"),
        (m.atleast_3d(), "np.atleast_3d(m)"),
        (m.flipud(), "np.flipud(m)"),
        (m.fliplr(), "np.fliplr(m)"),
        (c.rot90(-1), "np.rot90(c, -1)"),
        (c.diagonal(), "c.diagonal()"),
        (m.diag(), "np.diag(m)"),
        (m.diag_at(isize::MIN), "np.diag(m, -9)"),
        (m.sliding_window_view([2, 3], ..), "np.lib.stride_tricks.sliding_window_view(m, (2, 3))"),
        (m.ascontiguousarray(), "m"),
        (v.tile([3, 1]), "np.tile(v, (3, 1))"),
        (m.split(2, -1).unwrap().remove(1), "np.split(m, 2, -1)[1]"),
        (v.split_at([4, -3, 99], 0).unwrap().remove(1), "np.split(v, [4, -3, 99])[1]"),
        (v.split_at([4, -3, 99], 0).unwrap().remove(2), "np.split(v, [4, -3, 99])[2]"),
        (x, "np.meshgrid(v, m[0], m[:, 0])[0]"),
        (y, "np.meshgrid(v, m[0], m[:, 0])[1]"),
        (z, "np.meshgrid(v, m[0], m[:, 0])[2]"),
        (j, "np.meshgrid(v, m, indexing='ij')[1]"),
    ] {
        assert_kernels(&ours, 0);
        check(ours, code);
    }
}

#[test]
fn index_arithmetic_fuses() {
    let [v, m, c] = arrays();
    for (ours, code) in [
        (cp::vstack((&v, -&v)), "np.vstack((v, -v))"),
        (cp::hstack((7, &v)), "np.hstack((7, v))"),
        (cp::hstack([&m, &m]), "np.hstack((m, m))"),
        (cp::dstack([&m, &m]), "np.dstack((m, m))"),
        (cp::column_stack((&m, v.slice(s![2..]))), "np.column_stack((m, v[2:]))"),
        (m.append(&v, ..), "np.append(m, v)"),
        (cp::concatenate([&c; 8], 1), "np.concatenate([c] * 8, 1)"),
        ((&c * 2).roll(7, ..), "np.roll(c * 2, 7)"),
        (m.roll(isize::MIN, 0), "np.roll(m, -2**63 % 3, 0)"),
        (m.tile([2, 5]), "np.tile(m, (2, 5))"),
        (m.t().repeat(7, 0), "m.T.repeat(7, 0)"),
        (m.pad((1, 2), Pad::Constant(9)), "np.pad(m, (1, 2), constant_values=9)"),
        (v.diag(), "np.diag(v)"),
        (v.triu(), "np.triu(v)"),
        (c.tril(), "np.tril(c)"),
        (m.triu_at(-1), "np.triu(m, -1)"),
        (cp::eye::<i64>(3) + cp::identity::<i64>(3), "2 * np.eye(3, dtype=int)"),
        (cp::eye_at([3, 4], -1), "np.eye(3, 4, -1, dtype=int)"),
        (v.outer(m.cast::<i8>()), "np.outer(v, m)"),
    ] {
        let ours = ours + 1;
        assert_kernels(&ours, 1);
        check(ours, &format!("{code} + 1"));
    }
    assert_eq!(cp::empty_like(cp::empty::<f32>([2, 3]).t()).eval().unwrap().shape(), [3, 2]);
}

#[test]
fn large_stencils_are_one_kernel_that_does_not_divide() {
    let u = cp::zeros::<f32>([1024, 1024]).eval().unwrap();
    let periodic = u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1) - &u * 4;
    let border = u.pad(1, Pad::Reflect);
    let parts = [s![..-2, 1..-1], s![2.., 1..-1], s![1..-1, ..-2], s![1..-1, 2..]];
    let reflected = parts.map(|part| border.clone().slice(part)).into_iter().reduce(|a, b| a + b);
    let repeated = u.slice(s![..8, ..4]).tile([128, 1]).repeat(256, 1) + &u;
    for stencil in [periodic, reflected.unwrap(), repeated] {
        assert_kernels(&stencil, 1);
        let ptx = stencil.explain().unwrap().kernels()[0].ptx().unwrap();
        assert!(!ptx.contains("div.") && !ptx.contains("rem."), "{ptx}");
    }
}

#[test]
fn rearranged_arrays_feed_reductions_unstored() {
    let u = cp::arange(0i64, 60_000, 1).reshape([200, 300]).eval().unwrap();
    let code = "(u := np.arange(60_000).reshape(200, 300))";
    let window = u.pad([(0, 0), (1, 1)], Pad::Edge).sliding_window_view(3, 1);
    let windows = "np.lib.stride_tricks.sliding_window_view";
    for (ours, code) in [
        ((u.roll(1, 1) - &u).abs().sum(..), format!("abs(np.roll({code}, 1, 1) - u).sum()")),
        (cp::vstack((&u, -&u)).max(1), format!("np.vstack(({code}, -u)).max(1)")),
        (
            window.sum(-1),
            format!("{windows}(np.pad({code}, [(0, 0), (1, 1)], 'edge'), 3, 1).sum(-1)"),
        ),
    ] {
        let plan = ours.explain().unwrap();
        assert!(plan.temporary_bytes() < 4800, "{plan}");
        numpy::assert_equal(ours, &code);
    }
}

#[test]
fn long_lazy_chains_evaluate() {
    let [v, ..] = arrays();
    check((0..3001).fold(Expr::from(&v), |x, _| x.roll(1, 0)), "np.roll(v, 3001)");
    check((5..300).fold(Expr::from(&v), |x, k| x.append(k, ..)), "np.arange(300)");
}

#[test]
fn a_roll_can_be_assigned_to_its_own_array() {
    let mut u = cp::arange(0i64, 10_000, 1).reshape([100, 100]).eval().unwrap();
    let mut w = u.clone();
    u += u.roll(1, 0);
    w.assign(s![..], w.roll(-3, ..)).unwrap();
    check(u, "(u := np.arange(10_000).reshape(100, 100)) + np.roll(u, 1, 0)");
    check(w, "np.roll(np.arange(10_000).reshape(100, 100), -3)");
}

#[test]
fn borders_of_any_width_match_numpy() {
    let [v, ..] = arrays();
    let modes = [(Pad::Reflect, "reflect"), (Pad::Symmetric, "symmetric"), (Pad::Wrap, "wrap")];
    for ((mode, name), len) in modes.into_iter().flat_map(|mode| [1, 2, 5].map(|len| (mode, len))) {
        for widths in [(0, 4), (4, 5), (5, 6), (6, 0), (8, 8), (9, 12), (11, 16), (23, 1)] {
            let code = format!("np.pad(v[:{len}], {widths:?}, '{name}')");
            check(v.slice(s![..len]).pad(widths, mode), &code);
        }
    }
}

#[test]
fn indices_past_32_bits_are_mapped_exactly() {
    const LIMIT: i64 = 1 << 31;
    let near = [(LIMIT - 99, 7), (LIMIT - 2, 7), (LIMIT + 99, 7), (LIMIT / 2, LIMIT / 8 + 1)];
    for (len, period) in near.into_iter().chain([(3 << 40, 3), (3 << 40, (1 << 33) + 1)]) {
        let tail = |x: Expr<i64>| x.slice(s![len - 4..len]).to_vec().unwrap();
        let expected = |map: &dyn Fn(i64) -> i64| (len - 4..len).map(map).collect::<Vec<_>>();
        assert_eq!(tail(cp::arange(0, len, 1).roll(-2, 0)), expected(&|k| (k + 2) % len));
        let (ramp, count) = (cp::arange(0, period, 1), (len / period + 1) as usize);
        assert_eq!(tail(ramp.clone().tile(count)), expected(&|k| k % period));
        assert_eq!(tail(ramp.repeat(count, 0)), expected(&|k| k / count as i64));
    }
}

#[test]
fn joins_take_many_pieces_and_large_slabs() {
    let [v, ..] = arrays();
    let pieces: Vec<_> = (0..1000).map(|k| v.slice(s![k % 5..])).collect();
    check(cp::concatenate(pieces, 0), "np.concatenate([v[k % 5:] for k in range(1000)])");
    let slab = cp::arange(0i64, 5000, 1).reshape([50, 100]).eval().unwrap();
    let ours = cp::stack((&slab, -&slab, slab.flip(0)), 0);
    assert_kernels(&ours, 1);
    check(ours, "np.stack([s := np.arange(5000).reshape(50, 100), -s, s[::-1]])");
}

#[test]
fn many_small_pieces_of_any_width_are_copied_together() {
    macro_rules! check {
        ($type:ty) => {
            for rows in [1, 3, 19] {
                let (x, code) = crate::support::samples::small::<$type>(&[rows, 12, 4], 1);
                // The pieces have gaps between their rows, and run backwards from row to row.
                let pieces: Vec<_> = (0..170).map(|k| x.slice(s![..;-1, k % 5..k % 7 + 5])).collect();
                let ours = cp::concatenate(pieces, 1);
                if rows == 1 {
                    assert_kernels(&ours, 2);
                }
                let pieces = "[x[::-1, k % 5:k % 7 + 5] for k in range(170)]";
                numpy::assert_equal(ours, &format!("(lambda x: np.concatenate({pieces}, 1))({code})"));

                let columns: Vec<_> = (0..12).map(|k| x.slice(s![.., .., k % 4])).collect();
                let expected = format!("{code}[..., np.arange(12) % 4]");
                numpy::assert_equal(cp::stack(columns, -1), &expected);
            }
        };
    }
    for_types!([u8, f32, Complex<f64>], check);
}

#[test]
fn strings_are_rearranged_too() {
    let word = |text: &str| text.parse::<Str<3>>().unwrap();
    let words = cp::asarray(&["a", "bcd"].map(word)).unwrap();
    let ours = cp::hstack((words.roll(1, 0), word("e"))).pad((0, 1), Pad::Constant(word("f")));
    assert_eq!(ours.to_vec().unwrap(), ["bcd", "a", "e", "f"].map(word));
    assert_eq!(words.diag().to_vec().unwrap(), ["a", "", "", "bcd"].map(word));
}

#[test]
fn fill_diagonal_writes_only_the_diagonal() {
    let [v, m, _] = arrays();
    let (mut tall, mut cube) = (m.t().eval().unwrap(), cp::zeros::<i64>([2; 3]).eval().unwrap());
    tall.fill_diagonal(-v.slice(s![2..])).unwrap();
    cp::fill_diagonal(&mut cube, 7).unwrap();
    check(tall, "(np.fill_diagonal(m.T, -v[2:]), m.T)[1]");
    check(m, "m");
    assert_eq!(cube.to_vec().unwrap(), [7, 0, 0, 0, 0, 0, 0, 7]);
}

#[test]
fn trace_sums_a_diagonal() {
    let [_, m, c] = arrays();
    check(m.cast::<i8>().trace(), "m.astype('i1').trace()");
    check(c.trace_at(1, [-1, 0]), "c.trace(1, -1, 0)");
    check(m.trace_at(9, [0, 1]), "m.trace(9)");
}

#[test]
fn each_element_can_have_its_own_count() {
    let [v, m, c] = arrays();
    let counts = cp::asarray(&[2u8, 0, 3]).unwrap();
    check(c.repeat_each(&counts, 1).unwrap(), "c.repeat([2, 0, 3], 1)");
    check(m.t().repeat_each(m.ravel() % 3, ..).unwrap(), "m.T.repeat(m.ravel() % 3)");
    check(v.repeat_each(0, 0).unwrap(), "v.repeat(0)");
    check(v.slice(s![..0]).repeat_each(2, 0).unwrap(), "v[:0].repeat(2)");
    assert_fails(v.repeat_each(&counts, 0), ErrorKind::Shape, &["5 counts, not shape (3,)"]);
    for counts in [&v - 1, &v + (i64::MAX - 4)] {
        assert_fails(v.repeat_each(counts, 0), ErrorKind::Value, &["repeat_each: a count is"]);
    }
}

#[test]
fn view_keeps_the_bits() {
    let [_, m, _] = arrays();
    let bytes = cp::arange(0u8, 48, 1).reshape([3, 16]).eval().unwrap();
    let code = "np.arange(48, dtype='u1').reshape(3, 16)";
    assert_kernels(&bytes.slice(s![..;-1, 4..12]).view::<u32>(), 0);
    check(bytes.slice(s![..;-1, 4..12]).view::<u32>(), &format!("{code}[::-1, 4:12].view('u4')"));
    check(bytes.slice(s![.., 1..9]).view::<u32>(), &format!("{code}[:, 1:9].view('u4')"));
    check(bytes.slice(s![0, ..3]).view::<bool>(), "np.array([False, True, True])");
    check(m.t().view::<f64>(), "m.T.view('f8')");
    check(m.t().view::<i16>(), "m.T.copy().view('i2')");
    check(m.view::<Complex<f64>>(), "m.view('c16')");
    let fused = (m.cast::<f16>().view::<u16>() | 0x8000).view::<f16>();
    assert_kernels(&fused, 1);
    check(fused, "-m.astype('f2')");
    check(m.cast::<Complex<f32>>().view::<u64>(), "m.astype('c8').view('u8')");

    let mut a = cp::arange(0u32, 5000, 1).eval().unwrap();
    a.assign(s![..], a.view::<u8>().flip(0).view::<u32>()).unwrap();
    check(a, "np.arange(5000, dtype='u4')[::-1].byteswap()");
}

#[test]
fn a_length_is_inferred_where_the_elements_are_known() -> cp::Result<()> {
    let elements = Vec::from_iter(0..10i64);
    check(Array::from_vec(elements.clone(), [5, INFER])?, "np.arange(10).reshape(5, -1)");
    check(Array::from_slice(&elements, [INFER, 1, 5])?, "np.arange(10).reshape(-1, 1, 5)");
    check(Array::from_slice(&elements[..0], [3, INFER])?, "np.arange(0).reshape(3, -1)");
    let phrases = ["from_vec: cannot infer axis 1 of (4, INFER)", "10 elements"];
    assert_fails(Array::from_vec(elements, [4, INFER]), ErrorKind::Shape, &phrases);

    let [v, m, _] = arrays();
    let mut generator = cp::random::Generator::new(1);
    for outcome in [
        cp::zeros::<i64>([2, INFER]).eval().map(drop),
        cp::eye::<f32>(INFER).eval().map(drop),
        cp::PinnedArray::<f32>::zeros([INFER]).map(drop),
        generator.random::<f32>([INFER, 2]).eval().map(drop),
        v.broadcast_to([2, INFER]).eval().map(drop),
        m.tile([INFER, 2]).eval().map(drop),
        m.permute([INFER, 0]).eval().map(drop),
        v.sliding_window_view(INFER, 0).eval().map(drop),
        cp::eval(v.unravel_index([3, INFER])).map(drop),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains("INFER") && !message.contains(&INFER.to_string()), "{message}");
    }
    Ok(())
}

#[test]
fn mistakes_name_their_cause() {
    use ErrorKind::{Index, Shape, Value};
    let [v, mut m, mut c] = arrays();
    for (ours, kind, phrase) in [
        (cp::concatenate([&m, &c], 0), Shape, "concatenate: arrays 0 and 1 have shapes (3, 4) and"),
        (cp::vstack([&m, &m, &v]), Shape, "0 and 2 have shapes (3, 4) and (1, 5)"),
        (cp::stack([&m, &v], 0), Shape, "different shapes, (3, 4) and (5,)"),
        (cp::stack([&m], 3), Index, "axis 3"),
        (cp::concatenate([1, 2], 0), Index, "axis 0 is out of range for shape ()"),
        (cp::hstack(Vec::<Expr<i64>>::new()), Value, "no arrays"),
        (m.reshape([5, INFER]), Shape, "12 elements, and the other axes have 5"),
        (m.reshape([0, INFER]), Shape, "cannot infer axis 1"),
        (m.reshape([INFER, INFER]), Shape, "only one axis"),
        (m.squeeze_axes(1), Shape, "axis 1 of shape (3, 4) is not of length 1"),
        (c.moveaxis([0, 1], 2), Index, "one destination each"),
        (m.flip([1, -1]), Index, "named twice"),
        (v.rot90(1), Index, "rot90: axis 1"),
        (m.diagonal_at(0, [0, -2]), Index, "named twice"),
        (c.diag(), Shape, "(2, 3, 4) is not a vector or a matrix"),
        (v.diag_at(isize::MAX), Shape, "too large"),
        (cp::tril(1), Shape, "no triangle"),
        (v.sliding_window_view(6, 0), Shape, "a window of 6"),
        (m.sliding_window_view(2, ..), Shape, "each of axes [0, 1]"),
        (m.roll_axes([1], ..), Value, "one shift each"),
        (m.tile(usize::MAX), Shape, "too large"),
        (m.repeat(usize::MAX, 0), Shape, "too large"),
        (m.pad(usize::MAX, Pad::Edge), Shape, "too large"),
        (m.pad([(1, 1)], Pad::Edge), Shape, "a pair of widths for each axis"),
        (v.slice(s![..0]).pad(1, Pad::Wrap), Value, "axis 0 of shape (0,) is empty"),
        (v.cast::<u8>().view(), Shape, "uint8 of shape (5,)"),
        (cp::meshgrid((&v, &v + &m)).0, Shape, "add:"),
    ] {
        assert_fails(ours.eval(), kind, &[phrase, file!()]);
    }
    assert_fails(v.split(2, 0), Shape, &["(5,)", "2 equal parts"]);
    assert_fails(v.array_split(0, 0), Value, &["0 parts"]);
    assert_fails(c.fill_diagonal(0), Shape, &["fill_diagonal", "(2, 3, 4)"]);
    assert_fails(m.fill_diagonal(&v), Shape, &["(5,)", "(3,)"]);
}

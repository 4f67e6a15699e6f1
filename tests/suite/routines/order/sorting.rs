//! `sort` and `argsort`, against NumPy's stable sort.

use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, Plain, assert_equal};
use crate::support::samples::{drawn, orderable};

fn check<T: Plain>(ours: Expr<T>, code: &str, axis: i32) {
    let order = format!("np.argsort({}, {axis}, kind='stable')", orderable::<T>(code));
    assert_equal(ours.clone().argsort(axis), &order);
    assert_equal(ours.sort(axis), &format!("np.take_along_axis({code}, {order}, {axis})"));
}

fn check_rows<T: Plain>(shape: &[usize]) {
    let code = drawn::<T>(shape);
    check(numpy::array::<T>(&code).into(), &code, -1);
}

#[test]
fn every_type_sorts_stably_in_a_tile() {
    macro_rules! check {
        ($type:ty) => {
            check_rows::<$type>(&[3, 150])
        };
    }
    for_types!(Number, check);
}

#[test]
fn rows_sort_on_both_sides_of_each_change_of_kernel() {
    for shape in [[5, 1], [300, 3], [20, 32], [260, 33], [9, 1025], [1, 8192], [1, 8193]] {
        check_rows::<f16>(&shape);
    }
    check_rows::<f16>(&[3, 2731]);
    check_rows::<f64>(&[7, 31]);
    check_rows::<i8>(&[129, 16]);
    check_rows::<f32>(&[130, 7]);
    check_rows::<f64>(&[1, 4097]);
    check_rows::<f32>(&[2, 9000]);
}

#[test]
fn bytes_that_are_the_same_in_a_tile_need_no_pass() {
    for numbers in ["-300, 300", "5, 6", "0, 200"] {
        let code = format!("(np.random.default_rng(3).integers({numbers}, (5, 1100)) << 8)");
        check(numpy::array::<i64>(&code).into(), &code, -1);
        let code = format!("{code}.astype('f8')");
        check(numpy::array::<f64>(&code).into(), &code, -1);
    }
}

/// The same recording sorts keys of one byte, and then of two.
#[test]
fn a_graph_skips_the_passes_that_each_replay_can() -> cp::Result<()> {
    let len = 1 << 18;
    let mut expected: Vec<_> = (0..len).map(|k| (k * 7919 % 251) as i32).collect();
    let state = Array::from_slice(&expected, len)?;
    let mut graph = cp::Graph::record(&state, |x: &mut Array<i32>| {
        *x = (x.sort(0) * -3).eval()?;
        Ok(())
    })?;
    for _ in 0..2 {
        graph.replay(1)?;
        expected.sort_unstable();
        expected.iter_mut().for_each(|key| *key *= -3);
        assert!(graph.state()?.to_vec()? == expected);
    }
    Ok(())
}

#[test]
fn long_rows_scan_their_counts() {
    check_rows::<i8>(&[2, 66_000]);
}

#[test]
#[ignore = "too slow for the CPU device; scripts/test runs it where there is a GPU"]
fn large_arrays_sort() {
    check_rows::<f64>(&[3, 200_001]);
    // So many rows get tiles that just hold one.
    for len in [2049, 2730, 4097, 6001] {
        check_rows::<f32>(&[520, len]);
        check_rows::<i64>(&[1040, len.div_ceil(2)]);
    }
    for numbers in ["0, 1000", "-70000, 70000", "-2**62, 2**62"] {
        let code = format!("np.random.default_rng(3).integers({numbers}, (2, 300_001))");
        check(numpy::array::<i64>(&code).into(), &code, -1);
    }
    // The keys are a permutation, since the factor is odd. They fill enough tiles for several
    // rounds of the scan.
    let len = 1 << 26;
    let ramp = cp::arange(0u32, len, 1);
    let keys = ((&ramp * 2_654_435_761) & (len - 1)).eval().unwrap();
    let restored = (keys.argsort(0).cast::<u32>() * 2_654_435_761) & (len - 1);
    for sorted in [keys.sort(0), restored] {
        assert!(sorted.to_vec().unwrap().into_iter().eq(0..len));
    }
}

#[test]
fn any_axis_of_any_layout_sorts() {
    let code = drawn::<f32>(&[4, 35, 3]);
    let a = numpy::array::<f32>(&code);
    for axis in [0, 1, -1] {
        check(a.clone().into(), &code, axis);
    }
    check(a.t().slice(s![1.., ..;-2]), &format!("{code}.T[1:, ::-2]"), 1);
    check(a.slice(s![2]), &format!("{code}[2]"), 1);
    check(-a.slice(s![0, 0]).broadcast_to([2, 3]), &format!("-{code}[[0, 0], 0]"), 0);
    assert_equal(a.t().sort(..), &format!("np.sort({code}.T, None, kind='stable')"));
    let code = drawn::<Complex<f32>>(&[20, 3]);
    check(numpy::array::<Complex<f32>>(&code).into(), &code, 0);
}

#[test]
fn sorting_keeps_the_bits_of_nans_and_zeros() -> cp::Result<()> {
    let bits = [0xffc0_0001, 0, 0x7f80_0002, 0x8000_0000, 0xff80_0000, 0, 0x7fff_ffff];
    for repeats in [1, 10] {
        let values = bits.map(f32::from_bits).repeat(repeats);
        let mut expected = values.clone();
        expected.sort_by(|a, b| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())));
        let sorted = Array::from_slice(&values, values.len())?.sort(0).to_vec()?;
        assert!(sorted.iter().map(|x| x.to_bits()).eq(expected.iter().map(|x| x.to_bits())));
    }
    Ok(())
}

#[test]
fn empty_and_zero_dimensional_arrays_sort_as_in_numpy() {
    for axis in 0..3 {
        check(cp::zeros::<f32>([3, 0, 2]), "np.zeros((3, 0, 2), 'f4')", axis);
    }
    assert_equal(cp::sort(2.5f32, ..), "np.sort(np.float32(2.5), None)");
    assert_fails(cp::sort(2.5f32, -1).eval(), ErrorKind::Index, &["sort", "axis -1", "()"]);
    assert_fails(cp::ones::<u8>([2]).argsort(1).eval(), ErrorKind::Index, &["argsort", "axis 1"]);
}

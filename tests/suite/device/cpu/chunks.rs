//! Elementwise kernels and scatters in the CPU device's own templates.

use cupric::random::Generator;
use cupric::{self as cp, ErrorKind, Pad, f16, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, assert_equal, assert_same};
use crate::support::process::on_plain_cpu;
use crate::support::samples::small;

#[test]
fn index_maps_give_numpys_values_in_pieces_of_any_length() {
    on_plain_cpu(|| {
        for shape in [[3, 16], [70, 71], [2, 9001]] {
            let (x, code) = small::<f32>(&shape, 1);
            for (x, code) in
                [(x.slice(s![..]), code.clone()), (x.flip(1), format!("{code}[:, ::-1]"))]
            {
                assert_equal(x.clone().roll(-5, 1) * 2.0, &format!("np.roll({code}, -5, 1) * 2"));
                assert_equal(
                    x.clone().roll(7, 1).flip(1),
                    &format!("np.roll({code}, 7, 1)[:, ::-1]"),
                );
                for (mode, name) in [
                    (Pad::Constant(0.0), "constant"),
                    (Pad::Edge, "edge"),
                    (Pad::Reflect, "reflect"),
                    (Pad::Symmetric, "symmetric"),
                    (Pad::Wrap, "wrap"),
                ] {
                    let padded = x.clone().pad([(1, 0), (3, 150)], mode);
                    let expected = format!("np.pad({code}, [(1, 0), (3, 150)], '{name}')");
                    assert_equal(padded.clone(), &expected);
                    assert_equal(padded.slice(s![.., ..;-3]), &format!("{expected}[:, ::-3]"));
                }
                assert_equal(x.clone().tile([2, 3]), &format!("np.tile({code}, [2, 3])"));
                for count in [3, 33] {
                    assert_equal(x.clone().repeat(count, 1), &format!("{code}.repeat({count}, 1)"));
                }
                let joined =
                    cp::concatenate([x.clone(), -x.clone(), x.clone().slice(s![.., ..1])], 1);
                assert_equal(joined, &format!("np.hstack([{code}, -{code}, {code}[:, :1]])"));
                assert_equal(x.clone().triu_at(2), &format!("np.triu({code}, 2)"));
                assert_equal(
                    x.gt(0.0).roll(1, 1).tril(),
                    &format!("np.tril(np.roll({code} > 0, 1, 1))"),
                );
            }
        }
        Ok(())
    });
}

#[test]
fn comparisons_and_searches_of_positions_cut_rows_in_the_right_places() {
    on_plain_cpu(|| {
        assert_equal(cp::eye_at::<f32>([40, 5000], 4090), "np.eye(40, 5000, 4090, 'f4')");
        assert_equal(cp::eye_at::<f32>([40, 50], 3).flip(1), "np.eye(40, 50, 3, 'f4')[:, ::-1]");
        let ones = cp::ones::<i8>([20, 20]).eval()?;
        for (offset, below, above) in [(i64::MAX, 400, 0), (i64::MIN, 0, 400)] {
            assert_eq!(ones.tril_at(offset).eval()?.sum(..).item()?, below);
            assert_eq!(ones.triu_at(offset).eval()?.sum(..).item()?, above);
        }
        let (rows, columns) = cp::tril_indices_at([150, 120], -2);
        assert_equal(rows.clone().flip(0), "np.tril_indices(150, -2, 120)[0][::-1]");
        assert_equal(
            cp::stack([rows.eval()?, columns.eval()?], 0),
            "np.array(np.tril_indices(150, -2, 120))",
        );

        let (rows, columns) = cp::triu_indices_at([90, 200], -30);
        assert_equal(rows * 1000 + columns, "[1000, 1] @ np.array(np.triu_indices(90, -30, 200))");
        let wrapping = (i64::MIN + 20 - cp::arange(0i64, 50, 1)).le(0);
        assert_equal(wrapping, "np.arange(50) <= 20");

        let counts = "np.random.default_rng(2).choice([0, 0, 1, 3, 700], 300)";
        let repeated = cp::arange(0i64, 300, 1).repeat_each(numpy::array::<i64>(counts), 0)?;
        assert_equal(repeated, &format!("np.arange(300).repeat({counts})"));
        Ok(())
    });
}

#[test]
fn a_long_loop_may_move_inside_short_ones() {
    on_plain_cpu(|| {
        let ((a, first), (b, second)) = (small::<i16>(&[9, 3001], 3), small::<i16>(&[9, 3001], 4));
        let (a, first) = (a.slice(s![.., 1..]), format!("{first}[:, 1:]"));
        let (b, second) = (b.slice(s![.., ..-1]), format!("{second}[:, :-1]"));
        let stacked = cp::stack([a.clone(), b, a], -1);
        assert_equal(stacked, &format!("np.stack([{first}, {second}, {first}], -1)"));

        let ((mut x, code), (y, row)) = (small::<f32>(&[20_001, 6], 5), small::<f32>(&[5], 6));
        let old = x.clone();
        x.assign_add(s![1.., 1..], &y)?;
        assert_equal(
            &x - &old,
            &format!("np.pad(np.tile({row}, [20000, 1]), (1, 0)) + 0 * {code}**2"),
        );
        Ok(())
    });
}

#[test]
fn gathers_and_scatters_of_rows_and_elements_give_numpys_values() {
    on_plain_cpu(|| {
        let indices = "np.random.default_rng(4).integers(-50, 50, 3000)";
        let i = numpy::array::<i64>(indices);
        let after = |call: &str, x: &str, values: &str| {
            format!("(lambda x: ({call}(x, {indices}, {values}), x)[1])({x})")
        };
        for inner in [&[][..], &[37]] {
            let (mut x, code) = small::<f32>(&[&[50], inner].concat(), 7);
            let (v, values) = small::<f32>(&[&[3000], inner].concat(), 8);
            assert_equal(x.take(&i, 0), &format!("{code}[{indices}]"));
            let mut sums = x.clone();
            sums.add_at(&i, &v)?;
            assert_same((&sums).into(), &after("np.add.at", &code, &values));
            x.put_at(&i, &v)?;
            assert_equal(&x, &after("np.ndarray.__setitem__", &code, &values));
            if !inner.is_empty() {
                let columns = numpy::array::<i64>("np.array([[3], [5]])");
                x.put_at((cp::arange(0i64, 50, 1), &columns), 0.5)?;
                assert_equal(x.equal(0.5).sum(0), "np.isin(np.arange(37), [3, 5]) * 50");
            }
            assert_fails(x.take(&i + 1, 0).to_vec(), ErrorKind::Index, &["50"]);
        }

        let items = cp::arange(0.0f32, 1000.0, 1.0).eval()?;
        let drawn = Generator::fast(1).choice(&items, 5001).to_vec()?;
        assert!(drawn == Generator::fast(1).integers(0i64, 1000, 5001).cast::<f32>().to_vec()?);
        Ok(())
    });
}

#[test]
fn a_check_is_made_although_its_loop_is_vectorised() {
    on_plain_cpu(|| {
        let mut weights = cp::ones::<f64>(5000).eval()?;
        weights.assign(s![4500], -1.0)?;
        let drawn = Generator::new(1).choice_distinct_weighted(&weights, &weights, 3);
        assert_fails(drawn.to_vec(), ErrorKind::Value, &["not negative"]);
        Ok(())
    });
}

#[test]
fn every_half_is_widened_and_narrowed_as_on_the_host() {
    on_plain_cpu(|| {
        let halves = Vec::from_iter((0..=u16::MAX).map(f16::from_bits).filter(|x| !x.is_nan()));
        let wide = cp::asarray(&halves)?.cast::<f32>().to_vec()?;
        assert!(wide.iter().zip(&halves).all(|(x, half)| x.to_bits() == half.to_f32().to_bits()));
        // These are each half, the tie above it, and the floats beside both.
        let near =
            |x: &f32| [0, 1, 0xfff, 0x1000, 0x1001].map(|more| f32::from_bits(x.to_bits() + more));
        let floats = Vec::from_iter(wide.iter().flat_map(near).chain([1e-9, -1e9]));
        let narrow = cp::asarray(&floats)?.cast::<f16>().to_vec()?;
        assert!(
            narrow.iter().zip(floats).all(|(half, x)| half.to_bits() == f16::from_f32(x).to_bits())
        );
        Ok(())
    });
}

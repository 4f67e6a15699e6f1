//! The CPU device's own math functions, beside the same functions in higher precision.

use cupric::__private::{ForcedSchedule, with_schedule};
use cupric::gpu::Rng;
use cupric::random::Generator;
use cupric::{self as cp, Device, prelude::*};

use crate::support::numpy;

/// Floats of every size and sign, with the zeros, ones and infinities, and the angle that is nearest
/// to a multiple of π/2.
fn floats() -> Vec<f32> {
    let bits = (0..=u32::MAX).step_by(65_521).chain((0..=u32::MAX).step_by(1 << 20));
    let near_one = (0..64).flat_map(|step| [0x3f80_0000 - step, 0x3f80_0000 + step]);
    bits.chain(near_one).chain([0x6f79_be45]).map(f32::from_bits).collect()
}

#[track_caller]
fn assert_nearly_rounded(name: &str, inputs: &[f32], found: Expr<f32>, exact: Expr<f64>) {
    let pairs = found.to_vec().unwrap().into_iter().zip(exact.to_vec().unwrap());
    for (x, (found, exact)) in inputs.iter().zip(pairs) {
        let rounded = exact as f32;
        let ulp = f64::from(rounded.abs().next_up() - rounded.abs());
        let is_right = found.to_bits() == rounded.to_bits()
            || found.is_nan() && exact.is_nan()
            || exact != 0.0 && (f64::from(found) - exact).abs() < 0.6 * ulp;
        assert!(is_right, "{name}({x:e}) is {found:e}, not {exact:e}");
    }
}

#[test]
fn functions_of_floats_of_every_size_are_nearly_rounded() -> cp::Result<()> {
    Device::cpu()?.scope(|| {
        let inputs = floats();
        let x = cp::asarray(&inputs)?;
        macro_rules! check {
            ($($f:ident)*) => {$(
                assert_nearly_rounded(stringify!($f), &inputs, x.$f(), x.cast::<f64>().$f());
            )*};
        }
        check!(exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan arcsin arccos arctan);
        check!(sinh cosh tanh arcsinh arccosh arctanh erfcx erfinv erfcinv ndtri ndtr i0 i1);

        for other in [x.roll(1, 0), x.roll(1000, 0), x.flip(0), -&x] {
            let other = other.eval()?;
            let exact = x.cast::<f64>().arctan2(other.cast::<f64>());
            assert_nearly_rounded("arctan2", &inputs, x.arctan2(&other), exact);
        }
        Ok(())
    })
}

#[test]
fn a_rounding_between_two_casts_is_kept_in_a_vector() -> cp::Result<()> {
    Device::cpu()?.scope(|| {
        let x = cp::linspace(0.1f64, 0.9, 4096).eval()?;
        let expected =
            Vec::from_iter(x.to_vec()?.iter().map(|x| f64::from((x * 3.0) as f32) + 1.0));
        let vectors = ForcedSchedule { vector_width: 4, ..ForcedSchedule::PLAIN };
        let values = || ((&x * 3.0).cast::<f32>().cast::<f64>() + 1.0).to_vec();
        assert!(with_schedule(vectors, values)?.0 == expected);
        Ok(())
    })
}

/// The host's `ln` is the C library's, as the logarithm of these draws has always been.
#[test]
fn a_seed_keeps_the_last_bits_of_its_logarithms() -> cp::Result<()> {
    let draws = Device::cpu()?.scope(|| Generator::new(5).exponential(1.0f32, 20_000).to_vec())?;
    let mut host = Rng::new(5, 0);
    assert!(draws.into_iter().all(|x| x == -(1.0 - host.uniform_f32()).ln()));
    Ok(())
}

#[test]
fn powers_and_parts_of_floats_are_the_hosts() -> cp::Result<()> {
    Device::cpu()?.scope(|| {
        let special = [
            0.0,
            1.0,
            2.0,
            3.0,
            0.5,
            2.5,
            127.0,
            1e-45,
            16_777_215.0,
            3e38,
            f32::INFINITY,
            f32::NAN,
        ];
        let special = Vec::from_iter(special.into_iter().flat_map(|x| [x, -x]));
        let mut pairs =
            Vec::from_iter(special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y))));
        // These powers cover the whole range of floats.
        pairs.extend(
            floats().into_iter().zip(0..).map(|(x, k)| (x, (k % 211 - 105) as f32 / x.abs().ln())),
        );
        let (inputs, others): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let (x, y) = (cp::asarray(&inputs)?, cp::asarray(&others)?);
        assert_nearly_rounded("pow", &inputs, x.pow(&y), x.cast::<f64>().pow(y.cast::<f64>()));
        assert_nearly_rounded(
            "hypot",
            &inputs,
            x.hypot(&y),
            x.cast::<f64>().hypot(y.cast::<f64>()),
        );

        let (mantissas, exponents) = x.frexp();
        let (exact, exact_exponents) = x.cast::<f64>().frexp();
        assert_nearly_rounded("frexp", &inputs, mantissas, exact);
        assert!(exponents.to_vec()? == exact_exponents.to_vec()?);
        Ok(())
    })
}

#[test]
fn doubles_of_every_size_are_close_to_numpys() -> cp::Result<()> {
    Device::cpu()?.scope(|| {
        let bits = "np.random.default_rng(1).integers(0, 2**64, 30_000, 'u8')";
        let parts =
            format!("{bits}.view('f8'), ({bits} >> 13).view('f8'), np.linspace(-750, 750, 9999)");
        let code = format!(
            "np.concatenate([{parts}, np.linspace(-2, 2, 9999), {}])",
            numpy::edges::<f64>()
        );
        let x = numpy::array::<f64>(&code);
        let exactly = |name: &str| format!("np.{name}({code}.astype('g')).astype('f8')");
        numpy::assert_close(x.exp(), &exactly("exp"), 1);
        numpy::assert_close(x.log(), &exactly("log"), 1);
        numpy::assert_close(x.tanh(), &exactly("tanh"), 3);

        numpy::assert_equal(x.floor(), &format!("np.floor({code})"));
        numpy::assert_equal(x.ceil(), &format!("np.ceil({code})"));
        numpy::assert_equal(x.cast::<f32>().trunc(), &format!("np.trunc({code}.astype('f4'))"));

        let powers = format!("np.random.default_rng(2).integers(-2200, 2200, {}, 'i4')", x.len());
        let e = numpy::array::<i32>(&powers);
        numpy::assert_equal(x.ldexp(&e), &format!("np.ldexp({code}, {powers})"));
        let expected = format!("np.ldexp({code}.astype('f4'), {powers} >> 3)");
        numpy::assert_equal(x.cast::<f32>().ldexp(&e >> 3), &expected);
        Ok(())
    })
}

/// The cosine of these draws has always been the correctly rounded one.
#[test]
fn a_seed_keeps_the_last_bits_of_its_normal_draws() -> cp::Result<()> {
    let draws =
        Device::cpu()?.scope(|| Generator::new(5).standard_normal::<f32>(50_000).to_vec())?;
    let mut host = Rng::new(5, 0);
    for draw in draws {
        let radius = (-2.0 * (1.0 - host.uniform_f32()).ln()).sqrt();
        let angle = std::f64::consts::TAU * f64::from(host.uniform_f32());
        assert_eq!(draw, radius * angle.cos() as f32);
    }
    Ok(())
}

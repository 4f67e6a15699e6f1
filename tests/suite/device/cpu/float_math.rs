//! The CPU device's own functions of an `f32`, beside the same functions of an `f64`.

use cupric::__private::{ForcedSchedule, with_schedule};
use cupric::gpu::Rng;
use cupric::random::Generator;
use cupric::{self as cp, Device, prelude::*};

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
        check!(sinh cosh tanh arcsinh arccosh arctanh erfcx erfinv erfcinv ndtri);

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

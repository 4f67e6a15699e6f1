//! Cosine, sine and Hermitian transforms, against SciPy.

use cupric::fft::{self, Norm, Options, Type};
use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, Scope};

#[test]
fn each_type_direction_and_scaling_is_scipys() {
    numpy::load_scipy();
    let mut py = Scope::default();
    for len in [1, 7, 12] {
        let x = py.array::<f64>("x", &format!("rng.normal(size=(3, {len}))"));
        for (kind, number) in [(Type::II, 2), (Type::III, 3)] {
            for norm in [Norm::Backward, Norm::Ortho, Norm::Forward] {
                let arguments = format!("(x, {number}, norm='{norm:?}'.lower())");
                py.near(fft::dct_with(&x, -1, kind, norm), &format!("sp.fft.dct{arguments}"), 16);
                py.near(fft::idct_with(&x, -1, kind, norm), &format!("sp.fft.idct{arguments}"), 16);
                py.near(fft::dst_with(&x, -1, kind, norm), &format!("sp.fft.dst{arguments}"), 16);
                py.near(fft::idst_with(&x, -1, kind, norm), &format!("sp.fft.idst{arguments}"), 16);
            }
        }
    }
}

#[test]
fn several_axes_other_lengths_and_other_types_are_transformed() {
    numpy::load_scipy();
    let mut py = Scope::default();
    let x = py.array::<f32>("x", "rng.normal(size=(4, 5, 6))");
    py.near(fft::dctn(x.t(), ..), "sp.fft.dctn(x.T)", 16);
    py.near(fft::idstn(&x, [2, 0]), "sp.fft.idstn(x, axes=(2, 0))", 16);
    let lengths = Options::new().lengths([9, 3]);
    py.near(fft::dst_with(&x, [0, 1], Type::III, lengths), "sp.fft.dstn(x, 3, (9, 3), (0, 1))", 16);
    let z = py.array::<Complex<f32>>("z", "x[0] + 1j * x[1]");
    py.near(fft::idct(&z, 0), "sp.fft.idct(z, axis=0)", 16);
    let long = py.array::<i16>("long", "rng.integers(-99, 99, 4099)");
    py.near(fft::dct(&long, 0), "sp.fft.dct(long)", 16);
    assert_fails(
        fft::dct(cp::zeros::<f32>([2, 0]), 1).eval(),
        ErrorKind::Value,
        &["dct", "at least 1 point"],
    );
}

#[test]
fn hermitian_signals_have_real_spectra() {
    numpy::load_scipy();
    let mut py = Scope::default();
    let z = py.array::<Complex<f64>>("z", "rng.normal(size=(3, 5)) + 1j * rng.normal(size=(3, 5))");
    py.near(fft::hfft(&z, -1), "np.fft.hfft(z)", 16);
    py.near(fft::ihfft(z.real(), 0), "np.fft.ihfft(z.real, axis=0)", 16);
    let options = Options::new().lengths([3, 9]).norm(Norm::Forward);
    py.near(fft::hfft_with(&z, .., options), "sp.fft.hfftn(z, (3, 9), norm='forward')", 16);
    py.near(fft::ihfft_with(z.imag(), .., Norm::Ortho), "sp.fft.ihfftn(z.imag, norm='ortho')", 16);
}

#[test]
fn a_fast_length_is_the_next_with_small_factors() {
    let is_fast = |len: &usize| {
        [2, 3, 5, 7].iter().fold(*len, |mut rest, prime| {
            while rest.is_multiple_of(*prime) {
                rest /= prime;
            }
            rest
        }) == 1
    };
    for target in (1..3000).chain([1_000_003]) {
        assert_eq!(Some(fft::next_fast_len(target)), (target..).find(is_fast));
    }
    assert_eq!([0, usize::MAX].map(fft::next_fast_len), [0, usize::MAX]);
}

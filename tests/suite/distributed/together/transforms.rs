//! Fourier transforms of split arrays.

use cupric::fft::{self, Norm, Options};
use cupric::prelude::*;

use crate::support::ranks::{assert_near, on_ranks, sample};

#[test]
fn transforms_along_any_axes_match_the_whole_arrays() {
    on_ranks(&[1, 2, 3], |comm| {
        let x = sample::<f64>(&[7, 6, 5], 1);
        for axes in [&[0][..], &[2], &[2, 0], &[0, 1, 2]] {
            assert_near(comm, &x, 1e-13, |x| fft::fftn(x, axes));
            assert_near(comm, &x, 1e-13, |x| fft::rfftn(x, axes));
            assert_near(comm, &x, 1e-13, |x| {
                fft::irfftn(x * cupric::scalar(Complex::new(1.0, 0.5)), axes)
            });
        }
        let components = comm.split(sample::<f32>(&[3, 4, 5, 6], 2), 1)?;
        assert_eq!(fft::rfftn(components, [1, 2, 3]).eval()?.split_axis(), Some(2));
        let options = Options::new().lengths([9, 3]).norm(Norm::Ortho);
        assert_near(comm, &x, 1e-13, |x| fft::ifft_with(x, [0, 1], options.clone()));
        assert_near(comm, &x, 1e-13, |x| fft::fftshift(x, ..));
        assert_near(comm, &sample::<f32>(&[6, 8], 2), 1e-5, |x| fft::irfft2(fft::rfft2(x) * 2.0));
        Ok(())
    });
}

#[test]
fn a_split_vector_of_any_length_is_transformed() {
    on_ranks(&[1, 3], |comm| {
        for len in [1, 2, 60, 53] {
            let x = sample::<f64>(&[len], 1);
            assert_near(comm, &x, 1e-13, |x| fft::fft(x, 0));
            assert_near(comm, &x, 1e-13, |x| fft::rfft(x, 0));
            assert_near(comm, &x, 1e-13, |x| {
                fft::irfft_with(
                    x * cupric::scalar(Complex::new(1.0, 0.5)),
                    0,
                    Options::new().lengths([len]),
                )
            });
        }
        Ok(())
    });
}

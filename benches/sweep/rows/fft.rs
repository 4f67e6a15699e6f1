//! Fourier transforms.

use cupric::fft::{self, Norm, Options, Type};

use super::*;

rows! { |n, rng|
    fft(Q; a = c(n)) => fft::fft(&a, -1);
    fft_rows(count(16 * K); a = c([n, 256])) => fft::fft(&a, -1);
    ifft(side(2048); a = c([n, n])) => fft::ifft(&a, 0);
    fft2(side(2048); a = c([n, n])) => fft::fft2(&a);
    ifft2(side(2048); a = c([n, n])) => fft::ifft2(&a);
    fftn(count(256); a = c([n, 128, 128])) => fft::fftn(&a, [0, 1, 2]);
    ifftn(count(256); a = c([n, 128, 128])) => fft::ifftn(&a, [0, 1, 2]);
    rfft(Q; a = f(n)) => fft::rfft(&a, -1);
    irfft(count(16 * K); a = c([n, 257])) => fft::irfft(&a, -1);
    rfft2(side(2048); a = f([n, n])) => fft::rfft2(&a);
    irfft2(count(4 * K); a = c([n, 1025])) => fft::irfft2(&a);
    rfftn(count(256); a = f([n, 128, 128])) => fft::rfftn(&a, [0, 1, 2]);
    irfftn(count(256); a = c([n, 128, 65])) => fft::irfftn(&a, [0, 1, 2]);
    fft_with(count(4 * K); a = c([n, 1000])) => fft::fft_with(&a, -1, Options::new().lengths(K));
    ifft_with(count(4 * K); a = c([n, K])) => fft::ifft_with(&a, -1, Norm::Ortho);
    rfft_with(count(4 * K); a = f([n, 1000])) => fft::rfft_with(&a, -1, Options::new().lengths(K));
    irfft_with(count(4 * K); a = c([n, 513])) => fft::irfft_with(&a, -1, Norm::Ortho);
    fftshift(side(4096); a = c([n, n])) => fft::fftshift(&a, [0, 1]);
    ifftshift(B; a = f(n)) => fft::ifftshift(&a, 0);
    fftfreq(N) => fft::fftfreq(n, 0.5f64);
    rfftfreq(N) => fft::rfftfreq(n, 0.5f64);
    hfft(count(16 * K); a = c([n, 257])) => fft::hfft(&a, -1);
    ihfft(Q; a = f(n)) => fft::ihfft(&a, -1);
    hfft_with(count(4 * K); a = c([n, 513])) => fft::hfft_with(&a, -1, Norm::Ortho);
    ihfft_with(count(4 * K); a = f([n, K])) => fft::ihfft_with(&a, -1, Norm::Ortho);
    dct(Q; a = f(n)) => fft::dct(&a, -1);
    dctn(side(2048); a = f([n, n])) => fft::dctn(&a, ..);
    dct_with(count(4 * K); a = d([n, K])) => fft::dct_with(&a, -1, Type::III, Norm::Ortho);
    idct(Q; a = f(n)) => fft::idct(&a, -1);
    idctn(side(2048); a = f([n, n])) => fft::idctn(&a, ..);
    idct_with(count(4 * K); a = d([n, K])) => fft::idct_with(&a, -1, Type::III, Norm::Ortho);
    dst(count(16 * K); a = f([n, 256])) => fft::dst(&a, -1);
    dstn(side(2048); a = f([n, n])) => fft::dstn(&a, ..);
    dst_with(count(4 * K); a = d([n, K])) => fft::dst_with(&a, -1, Type::III, Norm::Ortho);
    idst(count(16 * K); a = f([n, 256])) => fft::idst(&a, -1);
    idstn(side(2048); a = f([n, n])) => fft::idstn(&a, ..);
    idst_with(count(4 * K); a = d([n, K])) => fft::idst_with(&a, -1, Type::III, Norm::Ortho);
}

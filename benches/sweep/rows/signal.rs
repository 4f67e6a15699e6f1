//! The functions of `signal` that `images.rs` lacks.

use cupric::signal::{self, Window, windows};

use super::*;

const SOS: &[[f64; 6]] = &[[0.1, 0.2, 0.1, 1.0, -1.0, 0.3], [1.0, 2.0, 1.0, 1.0, -1.3, 0.6]];

rows! { |n, rng|
    signal_convolve(side(4096); a = f([n, n]), w = f([9, 9])) => signal::convolve(&a, &w);
    signal_correlate(N; a = f(n), w = f(5000)) => signal::correlate(&a, &w);
    lfilter(N; a = d(n)) => signal::lfilter(&[0.2, 0.3], &[1.0, -0.5], &a);
    sosfilt(count(4 * K); a = d([n, 4096])) => signal::sosfilt(SOS, &a);
    sosfiltfilt(N; a = d(n)) => signal::sosfiltfilt(SOS, &a);
    resample_poly(N; a = f(n)) => signal::resample_poly(&a, 2, 3);
    stft(N; a = f(n)) => signal::stft(&a).2;
    welch(N; a = f(n)) => signal::welch(&a).1;
    hilbert(count(4 * K); a = f([n, 4096])) => signal::hilbert(&a);
    interpn(M; u = ascending(500), a = d([500, 500]), p = uniform::<f64>(0.01..0.99, [n, 2]))
        => signal::interpn([&u, &u], &a, &p);
    get_window(Q) => signal::get_window(Window::Blackman, n);
    window_tukey(Q) => windows::tukey(n, 0.5);
}

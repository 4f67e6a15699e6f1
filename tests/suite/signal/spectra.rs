use cupric::ErrorKind::{Shape, Value};
use cupric::signal::{self, Detrend, Options, Scaling, Window, windows};
use cupric::{self as cp, prelude::*};

use crate::support::assert_fails;
use crate::support::numpy::{self, Scope};

#[test]
fn windows_in_both_forms() {
    use Window::*;
    numpy::load_scipy();
    let plain = [
        Boxcar,
        Triang,
        Bartlett,
        Hann,
        Hamming,
        Blackman,
        BlackmanHarris,
        Nuttall,
        Flattop,
        Cosine,
    ];
    for window in
        plain.into_iter().chain([Tukey(0.0), Tukey(0.4), Tukey(2.0), Kaiser(8.5), Gaussian(2.5)])
    {
        let name = format!("{window:?}").to_lowercase();
        let python = name
            .split_once('(')
            .map_or(format!("'{name}'"), |(name, rest)| format!("('{name}', {rest}"));
        for len in [0, 1, 2, 9, 12] {
            let expected =
                format!("sp.signal.get_window({python}, {len}) if {len} else np.zeros(0)");
            numpy::assert_near(signal::get_window(window, len), &format!("({expected})"), 1e-14);
        }
    }
    numpy::assert_near(windows::hann(9), "sp.signal.windows.hann(9)", 1e-15);
    numpy::assert_near(windows::triang(8), "sp.signal.windows.triang(8)", 1e-15);
    numpy::assert_near(windows::tukey(11, 0.5), "sp.signal.windows.tukey(11, 0.5)", 1e-15);
}

#[test]
fn short_time_transforms_and_power_spectra() {
    numpy::load_scipy();
    let mut scope = Scope::default();
    let x = scope.array::<f64>("x", "rng.normal(size=(700, 2)) + np.arange(700)[:, None] / 99");
    let down = || Options::new().axis(0);
    let cases = [
        (down(), ""),
        (
            down().fs(8.0).nperseg(33).noverlap(7).nfft(40).window(Window::Hamming),
            "fs=8, nperseg=33, noverlap=7, nfft=40, window='hamming'",
        ),
        (
            down().nperseg(51).detrend(Detrend::Linear).return_onesided(false),
            "nperseg=51, detrend='linear', return_onesided=False",
        ),
        (down().nperseg(999).detrend(Detrend::None), "nperseg=999, detrend=False"),
    ];
    for (options, python) in cases {
        let (f, t, z) = signal::stft_with(&x, options.clone());
        let expected = format!("sp.signal.stft(x, axis=0, {python})");
        scope.near(f, &format!("{expected}[0]"), 4);
        scope.near(t, &format!("{expected}[1]"), 4);
        scope.near(z, &format!("{expected}[2]"), 64);
        let (f, power) = signal::welch_with(&x, options);
        scope.near(f, &format!("sp.signal.welch(x, axis=0, {python})[0]"), 4);
        scope.near(power, &format!("sp.signal.welch(x, axis=0, {python})[1]"), 64);
    }
    let bare = down().nperseg(33).boundary(false).padded(false).scaling(Scaling::Density);
    let ((_, t, z), expected) = (
        signal::stft_with(&x, bare),
        "sp.signal.stft(x, axis=0, nperseg=33, boundary=None, padded=False, scaling='psd')",
    );
    scope.near(t, &format!("{expected}[1]"), 4);
    scope.near(z, &format!("{expected}[2]"), 64);
    let z = scope.array::<Complex<f32>>("z", "rng.normal(size=600) + 1j * rng.normal(size=600)");
    scope.near(signal::stft(&z).2, "sp.signal.stft(z)[2]", 16);
    scope.near(
        signal::welch_with(&z, Options::new().scaling(Scaling::Spectrum)).1,
        "sp.signal.welch(z, scaling='spectrum')[1]",
        16,
    );
}

#[test]
fn analytic_signals() {
    numpy::load_scipy();
    let mut scope = Scope::default();
    let x = scope.array::<f32>("x", "rng.normal(size=(9, 12))");
    scope.near(signal::hilbert(&x), "sp.signal.hilbert(x)", 8);
    for len in [1, 9, 16] {
        scope.near(
            signal::hilbert_with(&x, Options::new().axis(0).nfft(len)),
            &format!("sp.signal.hilbert(x, {len}, 0)"),
            8,
        );
    }
}

#[test]
fn bad_segments_are_named() {
    let x = &cp::ones::<f32>([9]);
    assert_fails(
        signal::welch_with(x, Options::new().noverlap(9)).1.eval(),
        Value,
        &["welch: ", "`noverlap` is 9", "the signals' length, which is 9"],
    );
    assert_fails(signal::stft_with(x, Options::new().fs(0.0)).2.eval(), Value, &["`fs`"]);
    assert_fails(signal::welch(cp::ones::<f32>([0])).1.eval(), Shape, &["no samples"]);
    assert_fails(signal::hilbert(cp::ones::<f32>([0])).eval(), Shape, &["hilbert: ", "no points"]);
    assert_fails(windows::gaussian(5, 0.0).eval(), Value, &["Gaussian(0.0)"]);
}

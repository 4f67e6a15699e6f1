//! Fourier transforms, against NumPy's in extended precision.

mod cosine;

use cupric::fft::{self, Norm, Options};
use cupric::{self as cp, ErrorKind, IntoExpr, Number, RealNumber, prelude::*};

use crate::support::numpy::{self, Plain, assert_equal};
use crate::support::{assert_fails, has_gpu_schedules, process, work_of};

type C32 = Complex<f32>;
type C64 = Complex<f64>;

/// An array of seeded noise, and the Python that makes it.
fn signal<T: Plain>(shape: &[usize]) -> (Array<T>, String) {
    numpy::load("spectra", include_str!("../../support/numpy/spectra.py"));
    let code = format!("spectra.signal('{}', {shape:?})", T::DTYPE);
    (numpy::array(&code), code)
}

/// Compares `ours` with the function `name` of `np.fft`. `arguments` is Python for the input, and
/// then for any keyword arguments.
#[track_caller]
fn assert_close<T: Number>(ours: Expr<T>, name: &str, arguments: &str) {
    let ours = ours.eval().unwrap_or_else(|error| panic!("{name}({arguments}): {error}"));
    let check = format!("spectra.objection(ours, '{name}', {arguments})");
    let objection = numpy::objection(&ours.into(), &check);
    assert!(objection.is_empty(), "{name}({arguments}): {objection}");
}

#[track_caller]
fn check_complex<T: Number>(x: impl IntoExpr<Element = T>, code: &str, axes: &[usize]) {
    let (x, arguments) = (x.into_expr(), format!("{code}, axes={axes:?}"));
    assert_close(fft::fftn(&x, axes), "fftn", &arguments);
    assert_close(fft::ifftn(&x, axes), "ifftn", &arguments);
}

#[track_caller]
fn check_from_real<T: RealNumber>(x: impl IntoExpr<Element = T>, code: &str, axes: &[usize]) {
    assert_close(fft::rfftn(x, axes), "rfftn", &format!("{code}, axes={axes:?}"));
}

/// Checks the inverse real transform, for an even and for an odd length of output.
#[track_caller]
fn check_to_real<T: Number>(x: impl IntoExpr<Element = T>, code: &str, axes: &[usize]) {
    let x = x.into_expr();
    let mut lengths: Vec<_> = axes.iter().map(|&axis| x.shape().unwrap()[axis]).collect();
    let terms = lengths.pop().unwrap();
    if terms > 1 {
        assert_close(fft::irfftn(&x, axes), "irfftn", &format!("{code}, axes={axes:?}"));
    }
    lengths.push(2 * terms - 1);
    let ours = fft::irfft_with(&x, axes, Options::new().lengths(&lengths));
    assert_close(ours, "irfftn", &format!("{code}, s={lengths:?}, axes={axes:?}"));
}

const LENGTHS: [usize; 9] = [1, 2, 3, 8, 30, 97, 131, 1024, 4099];

/// Shapes, and the axes to transform. The cases have leading, trailing and middle axes, in few
/// batches and in many, of odd and even size. They also have axes that are not adjacent, out of
/// order or of length 1, and more axes than one cuFFT plan takes.
const AXES: [(&[usize], &[usize]); 14] = [
    (&[6, 5], &[0]),
    (&[6, 5], &[0, 1]),
    (&[6, 5], &[1, 0]),
    (&[2, 6, 5], &[1]),
    (&[3, 7, 5], &[1]),
    (&[5, 6, 3], &[1]),
    (&[5, 6, 3], &[0, 1]),
    (&[5, 6, 3], &[1, 2]),
    (&[5, 6, 3], &[0, 2]),
    (&[5, 6, 3], &[0, 1, 2]),
    (&[2, 4, 3, 5], &[1, 2]),
    (&[5, 1, 4, 1], &[0, 2]),
    (&[5, 1, 4, 1], &[0, 2, 3]),
    (&[2, 3, 4, 3, 5], &[0, 1, 2, 3, 4]),
];

/// Declares the same module of tests for each family of transforms.
macro_rules! families {
    ($($family:ident: $check:ident for $single:ty, $double:ty;)*) => {$(
        mod $family {
            use super::*;

            #[test]
            fn takes_any_length() {
                for n in LENGTHS {
                    let (x, code) = signal::<$single>(&[3, n]);
                    $check(x, &code, &[1]);
                    let (x, code) = signal::<$double>(&[n]);
                    $check(x, &code, &[0]);
                }
            }

            #[test]
            fn takes_any_axes() {
                for (shape, axes) in AXES {
                    let (x, code) = signal::<$single>(shape);
                    $check(x, &code, axes);
                }
            }

            #[test]
            fn takes_any_layout_and_leaves_it_unchanged() {
                let (x, code) = signal::<$double>(&[6, 12]);
                for (view, python) in views(&x, &code) {
                    for axes in [&[0][..], &[1], &[0, 1]] {
                        $check(&view, &python, axes);
                    }
                }
                assert_equal(x, &code);
            }

            #[test]
            fn takes_a_large_array() {
                let (x, code) = signal::<$single>(&[256, 270]);
                $check(x, &code, &[0, 1]);
            }
        }
    )*};
}

families! {
    complex: check_complex for C32, C64;
    from_real: check_from_real for f32, f64;
    to_real: check_to_real for C32, C64;
}

fn views<T: Number>(x: &Array<T>, code: &str) -> [(Expr<T>, String); 9] {
    [
        (x.into(), code.into()),
        (x.t(), format!("{code}.T")),
        (x.slice(s![1.., 2..10]), format!("{code}[1:, 2:10]")),
        (x.slice(s![.., 1..9]), format!("{code}[:, 1:9]")),
        (x.slice(s![..;2, ..;3]), format!("{code}[::2, ::3]")),
        (x.slice(s![..;-1]), format!("{code}[::-1]")),
        (x.reshape([8, 9]).slice(s![.., ..6]), format!("{code}.reshape(8, 9)[:, :6]")),
        (x.slice(s![0]).broadcast_to([4, 12]), format!("np.broadcast_to({code}[0], (4, 12))")),
        (
            x.slice(s![0]).sliding_window_view(8, 0).slice(s![..;2]),
            format!("np.lib.stride_tricks.sliding_window_view({code}[0], 8)[::2]"),
        ),
    ]
}

#[test]
fn seeded_shapes_axes_and_lengths_agree_with_numpy() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..12 {
        let shape = [(); 3].map(|()| random.usize(2..8));
        let mut axes = vec![0usize, 1, 2];
        random.shuffle(&mut axes);
        axes.truncate(random.usize(1..=3));
        let lengths: Vec<_> = axes.iter().map(|&axis| random.usize(1..=shape[axis])).collect();
        let options = Options::new().lengths(&lengths);
        let keywords = format!("s={lengths:?}, axes={axes:?}");
        let ((x, real), (z, complex)) = (signal::<f64>(&shape), signal::<C64>(&shape));
        let (real, complex) = (format!("{real}, {keywords}"), format!("{complex}, {keywords}"));
        assert_close(fft::rfft_with(&x, &axes, options.clone()), "rfftn", &real);
        assert_close(fft::fft_with(&z, &axes, options.clone()), "fftn", &complex);
        assert_close(fft::irfft_with(&z, &axes, options), "irfftn", &complex);
    }
}

#[test]
fn the_short_forms_take_the_last_axes() {
    let ((x, real), (z, complex)) = (signal::<f32>(&[2, 3, 4]), signal::<C32>(&[2, 3, 4]));
    assert_close(fft::fft(&z, -1), "fft", &complex);
    assert_close(fft::ifft(&z, -1), "ifft", &complex);
    assert_close(fft::rfft(&x, -1), "rfft", &real);
    assert_close(fft::irfft(&z, -1), "irfft", &complex);
    assert_close(fft::fft2(&z), "fft2", &complex);
    assert_close(fft::ifft2(&z), "ifft2", &complex);
    assert_close(fft::rfft2(&x), "rfft2", &real);
    assert_close(fft::irfft2(&z), "irfft2", &complex);
    assert_close(fft::fftn(&z, ..), "fftn", &complex);
}

#[test]
fn results_have_numpys_types() {
    macro_rules! check {
        ($type:ty) => {
            let (x, code) = signal::<$type>(&[2, 4]);
            assert_close(fft::fft(&x, -1), "fft", &code);
            assert_close(fft::rfft(&x, -1), "rfft", &code);
            assert_close(fft::irfft(&x, -1), "irfft", &code);
            assert_close(fft::irfft2(&x), "irfft2", &code);
        };
    }
    for_types!([bool, i8, f16, f32], check);
    let brain: Expr<C32> = fft::rfft(cp::ones::<bf16>([2]), 0);
    assert_eq!(brain.to_vec().unwrap(), [C32::new(2.0, 0.0), C32::new(0.0, 0.0)]);
}

#[test]
fn each_norm_scales_each_direction() {
    let ((x, real), (z, complex)) = (signal::<f64>(&[3, 4]), signal::<C64>(&[3, 4]));
    for norm in [Norm::Backward, Norm::Ortho, Norm::Forward] {
        let keyword = format!("norm='{norm:?}'").to_lowercase();
        let (real, complex) = (format!("{real}, {keyword}"), format!("{complex}, {keyword}"));
        assert_close(fft::fft_with(&z, .., norm), "fftn", &complex);
        assert_close(fft::ifft_with(&z, -1, norm), "ifft", &complex);
        assert_close(fft::rfft_with(&x, -1, norm), "rfft", &real);
        assert_close(fft::irfft_with(&z, .., norm), "irfftn", &complex);
    }
}

#[test]
fn lengths_pad_and_crop() {
    let ((x, real), (z, complex)) = (signal::<f32>(&[5, 4]), signal::<C32>(&[5, 4]));
    for lengths in [[3, 11], [9, 2]] {
        let options = Options::new().lengths(lengths).norm(Norm::Ortho);
        let keywords = format!("s={lengths:?}, norm='ortho'");
        let (real, complex) = (format!("{real}, {keywords}"), format!("{complex}, {keywords}"));
        assert_close(fft::ifft_with(&z, .., options.clone()), "ifft2", &complex);
        assert_close(fft::rfft_with(&x, .., options.clone()), "rfft2", &real);
        assert_close(fft::irfft_with(&z, .., options), "irfft2", &complex);
    }
}

#[test]
fn even_a_nan_is_ignored_where_a_real_signal_has_no_imaginary_part() -> cp::Result<()> {
    let terms = [C64::new(4.0, f64::NAN), C64::new(0.0, 0.0), C64::new(8.0, f64::INFINITY)];
    assert_eq!(fft::irfft(cp::asarray(&terms)?, 0).to_vec()?, [3.0, -1.0, 3.0, -1.0]);
    Ok(())
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn large_transforms_of_lengths_with_a_large_prime_factor_match() {
    let shape = [131 * 8, 2018];
    let ((x, real), (z, complex)) = (signal::<f32>(&shape), signal::<C32>(&shape));
    check_complex(&z, &complex, &[0]);
    check_from_real(&x, &real, &[0, 1]);
    check_from_real(&x, &real, &[1, 0]);
    check_to_real(&z, &complex, &[0, 1]);
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn long_transforms_of_such_lengths_are_factored() -> cp::Result<()> {
    fn check<R: Plain + RealNumber, C: Plain>(shape: [usize; 2], axis: usize) {
        let ((x, real), (z, complex)) = (signal::<R>(&shape), signal::<C>(&shape));
        check_complex(&z, &complex, &[axis]);
        check_from_real(&x, &real, &[axis]);
        let mut half = shape;
        half[axis] = shape[axis] / 2 + 1;
        let (z, complex) = signal::<C>(&half);
        check_to_real(&z, &complex, &[axis]);
    }
    check::<f32, C32>([1, 1009 * 1051], 1);
    check::<f64, C64>([131 * 503, 1], 0);
    check::<f32, C32>([131 * 64, 9], 0);

    let spectra = fft::fft(cp::ones::<f32>([1, 1009 * 1051]).eval()?, 1);
    assert_eq!(spectra.explain()?.to_string().contains("1009"), has_gpu_schedules());
    Ok(())
}

#[test]
fn a_spectrum_with_other_uses_is_not_overwritten() -> cp::Result<()> {
    let (z, code) = signal::<C32>(&[4, 5]);
    let doubled = &z + &z;
    let (signal, again, kept) = cp::eval((fft::irfft2(&doubled), fft::irfft2(&doubled), &doubled))?;
    assert_close(signal.into(), "irfft2", &format!("2 * {code}"));
    assert_close(again.into(), "irfft2", &format!("2 * {code}"));
    assert_equal(kept, &format!("2 * {code}"));
    Ok(())
}

#[test]
fn scaling_and_transposing_fuse_with_their_neighbours() {
    fn kernels<T: Number>(expression: Expr<T>) -> usize {
        expression.explain().unwrap().kernels().len()
    }
    let ((x, _), (z, _)) = (signal::<f32>(&[8, 6, 4]), signal::<C32>(&[8, 6, 4]));
    assert_eq!(kernels(fft::fftn(&z, ..)), 0);
    assert_eq!(kernels(fft::rfftn(&x, [0, 1])), 0);
    assert_eq!(kernels(fft::ifft2(&z).abs() + 1.0), 1);
    // The third kernel makes the half spectrum Hermitian.
    assert_eq!(kernels(fft::irfft2(&z * &z).abs()), 3);
    assert_eq!(kernels(fft::ifft(&x * 2.0, 1).real()), 2);
    assert_eq!(kernels(fft::fft_with(&x * 2.0, 2, Options::new().lengths(9))), 1);
}

#[test]
fn what_strides_can_express_needs_no_kernel() {
    process::alone(|| {
        let (z, _) = signal::<C32>(&[16, 32]);
        let (inner, slabs) = (z.slice(s![1.., 2..]), z.reshape([2, 8, 32]));
        let all = [fft::fft(&z, 0), fft::fft(z.t(), 1), fft::fft2(inner), fft::fft(slabs, 1)];
        for (case, ours) in all.into_iter().enumerate() {
            assert_eq!(work_of(|| ours.eval()).launches, 0, "case {case}");
        }
        Ok(())
    });
}

#[test]
fn more_shapes_than_cached_plans_can_take_turns() -> cp::Result<()> {
    for n in (2..40).chain(2..5) {
        let terms = fft::fft(Array::from_vec(vec![C64::new(1.0, 0.0); n], [n])?, 0).to_vec()?;
        assert!((terms[0] - n as f64).norm() + terms[1].norm() < 1e-12, "{n}: {terms:?}");
    }
    Ok(())
}

#[test]
fn threads_can_share_a_plan() {
    let (z, _) = signal::<C32>(&[64, 131]);
    let expected = fft::fft2(&z).to_vec().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(fft::fft2(&z).to_vec().unwrap() == expected));
        }
    });
}

#[test]
fn empty_batches_and_no_axes() {
    let empty = cp::zeros::<f32>([0, 4, 3]);
    assert_equal(fft::fft(&empty, 1), "np.zeros((0, 4, 3), 'c8')");
    assert_equal(fft::rfft2(&empty), "np.zeros((0, 4, 2), 'c8')");
    assert_equal(fft::irfft(empty.clone().t(), 1), "np.zeros((3, 6, 0), 'f4')");
    assert_equal(fft::fft_with(&empty, 0, Options::new().lengths(1)), "np.zeros((1, 4, 3), 'c8')");
    assert_equal(fft::fftn(2.5, ..), "np.complex128(2.5)");
}

#[test]
fn mistakes_name_their_cause() {
    let x = cp::zeros::<f32>([0, 1, 4]);
    let with = |lengths: &[usize]| fft::fft_with(&x, 2, Options::new().lengths(lengths)).eval();
    assert_fails(
        fft::fft(&x, 0).eval(),
        ErrorKind::Value,
        &["fft:", "axis 0", "(0, 1, 4)", file!()],
    );
    assert_fails(fft::irfft(&x, 1).eval(), ErrorKind::Value, &["irfft:", "at least 1 point"]);
    assert_fails(with(&[0]), ErrorKind::Value, &["axis 2", "would have 0"]);
    assert_fails(with(&[2, 3]), ErrorKind::Shape, &["[2]", "(2, 3)"]);
    assert_fails(with(&[usize::MAX]), ErrorKind::Shape, &["too large"]);
    assert_fails(fft::ifft(&x, 3).eval(), ErrorKind::Index, &["axis 3"]);
    assert_fails(fft::fft2(cp::zeros::<f32>([4])).eval(), ErrorKind::Index, &["axis -2", "(4,)"]);
    assert_fails(fft::fftn(&x, [2, -1]).eval(), ErrorKind::Index, &["twice"]);
    assert_fails(fft::rfftn(1.0, ..).eval(), ErrorKind::Index, &["needs an axis"]);
    assert_fails(fft::fftfreq(0, 1.0).eval(), ErrorKind::Value, &["0 samples"]);
    assert_fails(fft::rfftfreq(4, 0.0).eval(), ErrorKind::Value, &["spacing of 0"]);
}

#[test]
fn frequencies_equal_numpys() {
    for n in [1, 2, 7, 10] {
        assert_equal(fft::fftfreq(n, 0.3), &format!("np.fft.fftfreq({n}, 0.3)"));
        assert_equal(fft::rfftfreq(n, -0.3), &format!("np.fft.rfftfreq({n}, -0.3)"));
    }
    assert_equal(fft::fftfreq(7, 0.5f32), "np.fft.fftfreq(7, 0.5).astype('f4')");
}

#[test]
fn shifts_equal_numpys() {
    let (x, code) = signal::<i32>(&[5, 4]);
    assert_equal(fft::fftshift(&x, ..), &format!("np.fft.fftshift({code})"));
    assert_equal(fft::ifftshift(&x, ..), &format!("np.fft.ifftshift({code})"));
    assert_equal(fft::fftshift(x.t(), -1), &format!("np.fft.fftshift({code}.T, -1)"));
    assert_equal(fft::fftshift(cp::zeros::<i32>([0, 3]), ..), "np.zeros((0, 3), 'i4')");
    assert_equal(fft::ifftshift(3, ..), "np.int32(3)");
}

//! Routines of several families, called from functions that are generic over their element type.

use cupric::{self as cp, ConvolveMode, prelude::*};

#[test]
fn generic_code_keeps_its_float_type_and_compiles_for_a_gpu() -> cp::Result<()> {
    fn summary<T: cp::Float>(x: &Array<T>) -> Expr<T> {
        let slopes = x.convolve(cp::hanning::<T>(5), ConvolveMode::Same).gradient(0.5, 0);
        x.slice(s![..3]).polyval(slopes).average(x, 0) + x.trapezoid_at(x, 0)
    }
    let x = cp::arange(0f32, 100.0, 1.0).eval()?;
    let plan = cp::explain((summary(&x), x.digitize(&x), cp::triu_indices(100)))?;
    assert!(!plan.kernels().is_empty(), "{plan}");
    for kernel in plan.kernels() {
        assert!(kernel.ptx_for(90)?.contains(".entry"), "{}", kernel.source());
    }
    Ok(())
}

/// Nearly all of this test is that it compiles, with no casts and no other bounds.
#[cfg(all(feature = "fft", feature = "linalg"))]
#[test]
fn one_bound_serves_real_and_complex_code() -> cp::Result<()> {
    use cupric::{FloatOrComplex, fft, linalg};

    fn filtered<T: FloatOrComplex + cp::Float>(x: &Array<T>, gains: &Array<Complex<T>>) -> Expr<T> {
        fft::irfft(fft::rfft(x, -1) * gains, -1)
    }

    fn errors<T: FloatOrComplex>(scale: T) -> cp::Result<T::Real> {
        let mut x: Array<T> = (cp::iota(4).cast::<T>() * scale + 1).eval()?;
        x /= x.abs() * 2;
        let unit: Expr<T> = cp::ix!(x[..] * 2.0) * x.abs() * 2;
        let a: Array<T> = (cp::eye::<T>(4) + cp::outer(&x, x.conj())).eval()?;
        let solved: Expr<T> = a.matmul(linalg::solve(&a, &x)?) / &x;
        let (w, v) = linalg::eigh(&a)?;
        let rebuilt: Expr<T> = (&v * &w).matmul(v.t().conj());
        let round_trip: Expr<Complex<T::Real>> = fft::ifft(fft::fft(&x, 0), 0) - &x;
        let sizes: Array<T::Real> = unit.abs().eval()?;
        let same = filtered(&sizes, &cp::ones([3]).eval()?) - 1;
        let total =
            linalg::norm(solved.sum(..) - 4) + linalg::norm(rebuilt - a) + linalg::norm(round_trip);
        (total + linalg::norm(same)).item()
    }

    assert!(errors(0.5f32)? < 1e-4 && errors(Complex::new(0.5f64, 2.0))? < 1e-13);
    Ok(())
}

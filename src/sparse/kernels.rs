//! Declares the module's elementwise kernels, which read matrices through `raw` arrays.

/// Declares a static `ElementwiseKernel` from its inputs, its outputs and its body, which can use
/// `kernels/sparse/rows.cuh`. A comment on each says why its calls are sound.
macro_rules! kernel {
    (static $name:ident = unsafe($label:literal, $inputs:expr, $outputs:expr, $body:expr $(,)?)) => {
        static $name: std::sync::LazyLock<cupric::ElementwiseKernel> =
            // SAFETY: the declaration's comment says why.
            std::sync::LazyLock::new(|| unsafe {
                    cupric::ElementwiseKernel::new($inputs, $outputs, $body, $label)
                        .expect("the parameter lists are well formed")
                        .with_preamble($crate::sparse::kernels::ROWS)
                });
    };
}
pub(super) use kernel;

pub(super) const ROWS: &str = include_str!("../../kernels/sparse/rows.cuh");

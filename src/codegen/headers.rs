//! The files of `kernels/`, built into the library.

/// A file that sources can include.
pub(crate) struct Header {
    /// The name by which sources include it.
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! headers {
    ($($name:literal $(= $file:literal)?),* $(,)?) => {
        &[$(Header { name: $name, text: headers!(@text $($file)? $name) }),*]
    };
    (@text $file:literal $($name:literal)?) => { include_str!(concat!("../../kernels/", $file)) };
}

/// The headers that both devices have.
pub(crate) const HEADERS: &[Header] = headers![
    "compat/small_float.h",
    "compat/type_traits.h",
    "cupric/atomics.cuh",
    "cupric/base.cuh",
    "cupric/c_function.cuh",
    "cupric/complex.cuh",
    "cupric/half.cuh",
    "cupric/loops/accumulators.cuh",
    "cupric/loops/arguments.cuh",
    "cupric/loops/border.cuh",
    "cupric/loops/elementwise.cuh",
    "cupric/loops/float_pairs.cuh",
    "cupric/loops/index_space.cuh",
    "cupric/loops/operand.cuh",
    "cupric/loops/pairs.cuh",
    "cupric/loops/rows.cuh",
    "cupric/loops/shifted.cuh",
    "cupric/loops/thread_group.cuh",
    "cupric/math/arithmetic.cuh",
    "cupric/math/complex_inverse.cuh",
    "cupric/math/complex_math.cuh",
    "cupric/math/constants.cuh",
    "cupric/math/division.cuh",
    "cupric/math/float_parts.cuh",
    "cupric/math/integers.cuh",
    "cupric/math/magnitude.cuh",
    "cupric/math/powers.cuh",
    "cupric/math/special.cuh",
    "cupric/math/trigonometry.cuh",
    "cupric/primitive.cuh",
    "cupric/report.cuh",
    "cupric/routines/compact.cuh",
    "cupric/routines/concatenate.cuh",
    "cupric/routines/count_bins.cuh",
    "cupric/routines/distributions/continuous.cuh",
    "cupric/routines/distributions/discrete.cuh",
    "cupric/routines/distributions/draws.cuh",
    "cupric/routines/fft.cuh",
    "cupric/routines/gather.cuh",
    "cupric/routines/last_writes.cuh",
    "cupric/routines/linalg.cuh",
    "cupric/routines/matrices/cholesky.cuh",
    "cupric/routines/matrices/jacobi.cuh",
    "cupric/routines/matrices/lu.cuh",
    "cupric/routines/matrices/numbers.cuh",
    "cupric/routines/matrices/qr.cuh",
    "cupric/routines/matrices/rotations.cuh",
    "cupric/routines/matrices/team.cuh",
    "cupric/routines/order/hash_set.cuh",
    "cupric/routines/order/keys.cuh",
    "cupric/routines/order/network.cuh",
    "cupric/routines/order/partition.cuh",
    "cupric/routines/order/select.cuh",
    "cupric/routines/order/serial.cuh",
    "cupric/routines/order/sort.cuh",
    "cupric/routines/order/sort_passes.cuh",
    "cupric/routines/order/sort_tile.cuh",
    "cupric/routines/order/warp.cuh",
    "cupric/routines/random.cuh",
    "cupric/routines/scatter.cuh",
    "cupric/routines/search.cuh",
    "cupric/routines/segments.cuh",
    "cupric/routines/window_sums.cuh",
    "cupric/routines/words.cuh",
    "cupric/signature.cuh",
    "cupric/special/elementary.cuh",
    "cupric/special/incomplete.cuh",
    "cupric/special/stirling.cuh",
    "cupy/atomics.cuh",
    "cupy/bfloat16.cuh",
    "cupy/carray.cuh",
    "cupy/complex.cuh",
    "cupy/cuda_workaround.h",
    "cupy/float16.cuh",
    "cupy/floor_divide.cuh",
    "cupy/math_constants.h" = "compat/math_constants.h",
    "cupy/thrust_names.cuh",
    "cupy/type_traits.cuh",
    "rust/complex.cuh",
    "rust/gufunc.cuh",
    "rust/numbers.cuh",
    "rust/random.cuh",
    "rust/report.cuh",
    "rust/special.cuh",
    "rust/threads.cuh",
    "rust/values.cuh",
];

/// Substitutes for standard and toolkit headers that kernels often include. They are used where no
/// toolkit is installed.
pub(crate) const STAND_INS: &[Header] = headers![
    "cuda_bf16.h" = "compat/cuda_bf16.h",
    "cuda_fp16.h" = "compat/cuda_fp16.h",
    "math_constants.h" = "compat/math_constants.h",
    "stdint.h" = "compat/stdint.h",
    "cstdint" = "compat/stdint.h",
    "limits.h" = "compat/limits.h",
    "climits" = "compat/limits.h",
    "float.h" = "compat/limits.h",
    "cfloat" = "compat/limits.h",
    "math.h" = "cupric/math/constants.cuh",
    "cmath" = "compat/cmath.h",
    "assert.h" = "compat/built_in.h",
    "cassert" = "compat/built_in.h",
    "stddef.h" = "compat/built_in.h",
    "stdio.h" = "compat/built_in.h",
    "cstdio" = "compat/built_in.h",
    "cuda_runtime.h" = "compat/built_in.h",
    "device_launch_parameters.h" = "compat/built_in.h",
    "cuComplex.h" = "compat/cuComplex.h",
    "type_traits" = "cupy/cuda_workaround.h",
    "limits" = "cupy/cuda_workaround.h",
];

/// The headers that only the CPU device has.
pub(crate) const CPU_HEADERS: &[Header] = headers![
    "cpu/chunks.h",
    "cpu/cooperation.h",
    "cpu/double_math.h",
    "cpu/float_math.h",
    "cpu/grid.h",
    "cpu/groups.h",
    "cpu/intrinsics.h",
    "cpu/lanes.h",
    "cpu/math.h",
    "cpu/ramps.h",
    "cpu/rounding.h",
    "cpu/special.h",
    "cpu/textures.h",
];

/// The CPU device's substitutes for headers that a GPU gets only from a toolkit. Each includes the
/// header that has the contents, so that two names for one of them can be used together.
pub(crate) const CPU_STAND_INS: &[Header] = &[
    Header { name: "cooperative_groups.h", text: "#include <cpu/groups.h>" },
    Header { name: "cooperative_groups/reduce.h", text: "#include <cpu/groups.h>" },
    Header { name: "cuda/std/limits", text: "#include <compat/type_traits.h>" },
    Header { name: "cuda/std/type_traits", text: "#include <compat/type_traits.h>" },
];

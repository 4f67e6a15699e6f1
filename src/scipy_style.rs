//! What the modules that follow SciPy share: their two forms of each function, and their errors.

use cupric::{DType, Result};

/// Returns early with an error of a kind, such as `Value`.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err(cupric::ext::error(cupric::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use fail;

/// Declares each function `f`, and `f_with`, which also takes the calling module's `Options`. After the
/// signature come the options that apply, the method of `CallSite` that runs the body, and the body.
macro_rules! two_forms {
    ($(
        $(#[$doc:meta])*
        fn $name:ident, $with:ident [$($generics:tt)*] ($($argument:ident: $type:ty),* $(,)?) -> $result:ty;
        options($first:ident $(, $option:ident)*) $run:ident |$call:pat_param, $options:ident| $body:expr;
    )*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<$($generics)*>($($argument: $type),*) -> $result {
            $with($($argument,)* Options::new())
        }

        #[doc = concat!(
            "[`", stringify!($name), "`] with [`Options`]: `", stringify!($first), "`",
            $(", `", stringify!($option), "`",)* "."
        )]
        ///
        #[doc = concat!("See [`Options`] for an example, and [`", stringify!($name), "`] for whether it waits.")]
        ///
        /// # Errors
        /// Those of that function, and a `Value` error for any other option.
        #[track_caller]
        pub fn $with<$($generics)*>($($argument: $type,)* options: impl Into<Options>) -> $result {
            let (call, $options): (_, &Options) = (cupric::ext::CallSite::here(stringify!($name)), &options.into());
            let work = |$call: cupric::ext::CallSite<'static>| {
                $options.given.check(&[stringify!($first) $(, stringify!($option))*])?;
                $body
            };
            $crate::scipy_style::two_forms!(@$run call work)
        }
    )*};
    (@build $call:ident $work:ident) => { $call.build($work) };
    (@run $call:ident $work:ident) => { $call.run(|| $work($call)) };
}
pub(crate) use two_forms;

/// Declares the method of `Options` that sets each of its fields.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident[$($generics:tt)*]($($argument:ident: $type:ty),*) => $value:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// See [`Options`] for an example.
        pub fn $name<$($generics)*>(self, $($argument: $type),*) -> Self {
            Self { $name: Some($value), given: self.given.and(stringify!($name)), ..self }
        }
    )*};
}
pub(crate) use setters;

/// The names of the options that have been set.
#[derive(Clone, Debug, Default)]
pub(crate) struct Given(Vec<&'static str>);

impl Given {
    pub fn and(mut self, name: &'static str) -> Self {
        self.0.push(name);
        self
    }

    pub fn check(&self, allowed: &[&str]) -> Result<()> {
        match self.0.iter().find(|name| !allowed.contains(name)) {
            Some(name) => fail!(Value, "it has no option `{name}`, only {}", allowed.join(", ")),
            None => Ok(()),
        }
    }
}

/// Evaluates an expression in which `$working` is the float or complex type that a type's values are
/// computed in: `f32` for halves, `f64` for integers, and otherwise the type itself.
macro_rules! in_working_type {
    ($dtype:expr, $working:ident => $body:expr) => {
        match $dtype {
            cupric::DType::Complex128 => in_working_type!(@as cupric::Complex<f64>, $working, $body),
            cupric::DType::Complex64 => in_working_type!(@as cupric::Complex<f32>, $working, $body),
            cupric::DType::Float32 | cupric::DType::Float16 | cupric::DType::BFloat16 => {
                in_working_type!(@as f32, $working, $body)
            }
            _ => in_working_type!(@as f64, $working, $body),
        }
    };
    (@as $type:ty, $working:ident, $body:expr) => {{
        type $working = $type;
        $body
    }};
}
pub(crate) use in_working_type;

pub(crate) fn is_complex(dtype: DType) -> bool {
    matches!(dtype, DType::Complex64 | DType::Complex128)
}

/// Whether a type is `bool` or an integer type.
pub(crate) fn is_whole(dtype: DType) -> bool {
    !is_complex(dtype)
        && !matches!(dtype, DType::Float16 | DType::BFloat16 | DType::Float32 | DType::Float64)
}

/// A shape as NumPy prints it.
pub(crate) fn tuple(shape: &[usize]) -> String {
    let lens: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lens.join(", "), if lens.len() == 1 { "," } else { "" })
}

/// The shape of `rank` axes that has `len` along one of them, and 1 along the others.
pub(crate) fn shape_along(rank: usize, axis: usize, len: usize) -> Vec<usize> {
    (0..rank).map(|other| if other == axis { len } else { 1 }).collect()
}

/// Each element's index along one axis of a shape. It fuses, since it has no memory.
pub(crate) fn index_along(shape: &[usize], axis: usize) -> cupric::Expr<i64> {
    cupric::iota(shape[axis])
        .reshape(shape_along(shape.len(), axis, shape[axis]))
        .broadcast_to(shape)
}

//! The images and options that the tests go through, each with its spelling in Python.

use cupric::ndarray::ArrayD;
use cupric::ndimage::{Mode, Options};
use cupric::{Array, DType, Expr, Number};

use crate::support::numpy::{self, Plain, Scope};

pub const MODES: [(Mode, &str); 8] = [
    (Mode::Reflect, "reflect"),
    (Mode::Constant, "constant"),
    (Mode::Nearest, "nearest"),
    (Mode::Mirror, "mirror"),
    (Mode::Wrap, "wrap"),
    (Mode::GridMirror, "grid-mirror"),
    (Mode::GridConstant, "grid-constant"),
    (Mode::GridWrap, "grid-wrap"),
];

/// Options, and SciPy's keywords for them.
#[derive(Clone)]
pub struct Keywords(pub Options, pub String);

impl Keywords {
    pub fn none() -> Self {
        Self(Options::new(), String::new())
    }

    pub fn and(self, set: impl FnOnce(Options) -> Options, python: &str) -> Self {
        Self(set(self.0), format!("{}{python}, ", self.1))
    }
}

/// Each mode, with a `cval` of 7.
pub fn modes() -> impl Iterator<Item = Keywords> {
    let each = |(mode, name)| {
        Keywords(Options::new().mode(mode).cval(7.0), format!("mode='{name}', cval=7, "))
    };
    MODES.into_iter().map(each)
}

/// Each mode of a filter, with the origins at both limits of a window, and in its middle.
pub fn modes_and_origins(lens: &[usize]) -> Vec<Keywords> {
    let limit = |end: fn(i64) -> i64| Vec::from_iter(lens.iter().map(|&len| end(len as i64)));
    let origins = [limit(|_| 0), limit(|len| -(len / 2)), limit(|len| (len - 1) / 2)];
    let with = |keywords: Keywords| {
        origins.iter().map(move |origin| {
            keywords.clone().and(|o| o.origin(origin), &format!("origin={origin:?}"))
        })
    };
    modes().take(5).flat_map(with).collect()
}

/// An image that Python knows as `x`.
pub struct Image<T: Plain> {
    pub x: Array<T>,
    pub scope: Scope,
}

impl<T: Plain> Image<T> {
    /// Values from 0 to 100.
    pub fn random(shape: &[usize]) -> Self {
        let draw = format!("100 * rng.random({shape:?})");
        Self::of(&match T::DTYPE {
            DType::Bool => format!("{draw} < 60"),
            DType::Complex64 | DType::Complex128 => format!("{draw} + 1j * {draw}"),
            _ => draw,
        })
    }

    pub fn of(code: &str) -> Self {
        numpy::load_scipy();
        let mut scope = Scope::default();
        Self { x: scope.array("x", code), scope }
    }

    /// A host array that Python knows by a name.
    pub fn host<U: Plain>(&mut self, name: &'static str, code: &str) -> ArrayD<U> {
        self.scope.array::<U>(name, code).to_ndarray().unwrap()
    }

    /// `call` is a call of a function of `scipy.ndimage`.
    #[track_caller]
    pub fn same<U: Number>(&self, ours: Expr<U>, call: &str) {
        self.scope.same(ours, &format!("sp.ndimage.{call}"));
    }

    /// Floats may differ by a few roundings of the largest value, and integers by 1 for each pass.
    #[track_caller]
    pub fn near<U: Number>(&self, ours: Expr<U>, call: &str, passes: usize) {
        let room = match U::DTYPE {
            DType::Float32 | DType::Complex64 => "2e-6 * max(abs(e).max(initial=0), 100)".into(),
            DType::Float64 | DType::Complex128 => "1e-14 * max(abs(e).max(initial=0), 100)".into(),
            DType::Bool => "0".into(),
            _ => passes.to_string(),
        };
        let check = format!(
            "(lambda e: differences(ours, e) if ours.dtype != e.dtype else differences(ours + 0.0, e + 0.0, \
             either_zero=True, room={}))(sp.ndimage.{call})",
            room.replace("abs(e)", "np.nan_to_num(abs(e))")
        );
        self.scope.check(ours, &check);
    }
}

//! Compares results with NumPy, in one Python process that runs `oracle.py`.
//!
//! Tests send Python expressions as text, which can use `np` and the functions of `oracle.py`. A
//! *check* is such an expression in which `ours` names cupric's result. Its value is an
//! *objection*: a string that says what is wrong, or is empty if nothing is.

mod scope;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use bytemuck::checked::{CheckedBitPattern, pod_read_unaligned};
use cupric::{Array, Expr, IntoExpr, Number};
use serde_json::{Value, json};

pub use scope::Scope;

/// An element type whose values can be read from NumPy's bytes.
pub trait Plain: Number + CheckedBitPattern {}
impl<T: Number + CheckedBitPattern> Plain for T {}

static PYTHON: LazyLock<Mutex<(Child, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    let mut command = Command::new("python3");
    command.args(["-c", include_str!("oracle.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("these tests need python3");
    let answers = BufReader::new(child.stdout.take().unwrap());
    Mutex::new((child, answers))
});

/// Has Python evaluate `code` with the variable `ours`, and returns the answer.
fn ask(code: &str, ours: Value) -> Value {
    let mut line = String::new();
    {
        let (child, answers) = &mut *PYTHON.lock().unwrap_or_else(PoisonError::into_inner);
        let question = format!("{}\n", json!({ "code": code, "ours": ours }));
        child.stdin.as_ref().unwrap().write_all(question.as_bytes()).ok();
        answers.read_line(&mut line).unwrap();
    }
    assert!(
        !line.is_empty(),
        "Python needs numpy, scipy and ml_dtypes; scripts/test installs them"
    );
    let answer: Value = serde_json::from_str(&line).unwrap();
    assert!(answer["failure"].is_null(), "{code}: {}", answer["failure"]);
    answer
}

/// The value of a Python expression that gives a string.
pub fn text(code: &str) -> String {
    ask(code, Value::Null).as_str().unwrap().into()
}

/// The value of a Python expression that gives an array, on the device.
pub fn array<T: Plain>(code: &str) -> Array<T> {
    let answer = ask(code, Value::Null);
    assert_eq!(answer["dtype"], T::DTYPE.to_string(), "{code}");
    let bytes = hex::decode(answer["hex"].as_str().unwrap()).unwrap();
    let shape: Vec<usize> = serde_json::from_value(answer["shape"].clone()).unwrap();
    Array::from_vec(bytes.chunks(size_of::<T>()).map(pod_read_unaligned).collect(), shape).unwrap()
}

/// Python code for a type's edge values: its limits, ties and special values, then seeded ones.
pub fn edges<T: Number>() -> String {
    format!("edges('{}')", T::DTYPE)
}

/// Evaluates `ours`, runs a check on it, and returns the objection.
pub fn objection<T: Number>(ours: &Expr<T>, check: &str) -> String {
    let hex = hex::encode(bytemuck::cast_slice::<T, u8>(&ours.to_vec().unwrap()));
    let ours = json!({ "dtype": T::DTYPE.to_string(), "shape": ours.shape().unwrap(), "hex": hex });
    ask(check, ours).as_str().unwrap().into()
}

/// Fails the test if the check objects to `ours`. See [`objection`].
#[track_caller]
pub fn assert_passes<T: Number>(ours: impl IntoExpr<Element = T>, check: &str) {
    let objection = objection(&ours.into_expr(), check);
    assert!(objection.is_empty(), "{check}: {objection}");
}

/// Checks that `ours` has the type, the shape and the values of a Python expression. Any NaN matches
/// any other, and zeros must have the same sign.
#[track_caller]
pub fn assert_equal<T: Number>(ours: impl IntoExpr<Element = T>, code: &str) {
    assert_passes(ours, &format!("differences(ours, {code})"));
}

/// As [`assert_equal`], but zeros may differ in sign.
#[track_caller]
pub fn assert_same<T: Number>(ours: Expr<T>, code: &str) {
    assert_close(ours, code, 0);
}

/// As [`assert_same`], but values may differ by `ulps` units in the last place.
#[track_caller]
pub fn assert_close<T: Number>(ours: Expr<T>, code: &str, ulps: u32) {
    assert_passes(ours, &format!("differences(ours, {code}, {ulps}, either_zero=True)"));
}

/// As [`assert_same`], but values may differ by an absolute `tolerance`.
#[track_caller]
pub fn assert_near<T: Number>(ours: impl IntoExpr<Element = T>, code: &str, tolerance: f64) {
    assert_passes(
        ours,
        &format!("differences(ours, {code}, either_zero=True, room={tolerance:e})"),
    );
}

/// Makes Python source a module that later code can name, unless one of that name is loaded already.
pub fn load(name: &str, source: &str) {
    static LOADED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if !loaded.contains(name) {
        text(&format!("load('{name}', {})", json!(source)));
        loaded.insert(name.into());
    }
}

/// Loads `ufuncs.py`, which says what each elementwise operation should give.
pub fn load_ufunc_oracle() {
    load("special", include_str!("special.py"));
    load("ufuncs", include_str!("ufuncs.py"));
}

/// Loads SciPy's modules, as `sp.special` and so on.
pub fn load_scipy() {
    load(
        "sp",
        "from scipy import fft, interpolate, linalg, ndimage, signal, special, stats\nfrom scipy.spatial import distance",
    );
}

//! Compiles the kernels of an installed CuPy, which `cupy_kernels.py` reads from its files.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Mutex;
use std::{env, thread};

use cupric::__private::SampleCall;
use cupric::{self as cp, DType, ElementwiseKernel, RawModule, ReductionKernel};
use serde_json::Value;

use crate::support::nvrtc::HOPPER;

/// The types that are tried for each placeholder, since only CuPy's calls say which it takes.
const TYPES: [DType; 4] = [DType::Float64, DType::Int32, DType::Complex128, DType::Float32];
/// A kernel has failed after this many choices of types.
const MAX_ATTEMPTS: usize = 24;

/// The arguments of one of CuPy's constructors, by their names.
struct Strings<'a>(&'a Value);

impl Strings<'_> {
    fn text(&self, name: &str) -> &str {
        self.0[name].as_str().unwrap_or_default()
    }

    fn list(&self, name: &str) -> Vec<&str> {
        self.0[name].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or("kernel")
    }

    /// The words of each parameter of a list.
    fn parameters(&self, list: &str) -> Vec<Vec<&str>> {
        let all = self.text(list).split(',').map(|one| Vec::from_iter(one.split_whitespace()));
        all.filter(|words| !words.is_empty()).collect()
    }

    /// Whether the strings use an input as only a scalar can be used.
    fn is_scalar(&self, words: &[&str]) -> bool {
        let name = words[words.len() - 1];
        let mentions = |part| {
            self.text(part).split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == name)
        };
        let is_indexed = self.text("operation").contains(&format!("{name}["));
        if words[0] == "raw" { !is_indexed } else { mentions("loop_prep") || mentions("identity") }
    }

    /// Calls with each choice of types for the placeholders, the likeliest first.
    fn calls(&self) -> impl Iterator<Item = SampleCall> {
        let (inputs, outputs) = (self.parameters("in_params"), self.parameters("out_params"));
        let type_names = inputs.iter().chain(&outputs).map(|words| words[words.len() - 2]);
        let letters = Vec::from_iter(BTreeSet::from_iter(type_names.filter(|it| it.len() == 1)));
        let digits = |number: usize| -> Vec<usize> {
            (0..letters.len() as u32).map(|k| number / TYPES.len().pow(k) % TYPES.len()).collect()
        };
        let mut choices: Vec<_> = (0..TYPES.len().pow(letters.len() as u32)).map(digits).collect();
        // A choice is likely if all its types are the same, or it changes few.
        let changes = |choice: &Vec<usize>| choice.iter().filter(|&&digit| digit != 0).count();
        choices.sort_by_key(|choice| match choice.iter().all(|&digit| digit == 1) {
            true => 1,
            false => 2 * changes(choice),
        });
        choices.into_iter().take(MAX_ATTEMPTS).map(move |choice| {
            let dtype = |words: &Vec<&str>| match words[words.len() - 2] {
                "I" => DType::Int32,
                name => match letters.iter().position(|&letter| letter == name) {
                    Some(k) => TYPES[choice[k]],
                    None => name.parse().unwrap(),
                },
            };
            SampleCall {
                inputs: inputs.iter().map(|words| (dtype(words), self.is_scalar(words))).collect(),
                outputs: outputs.iter().map(dtype).collect(),
            }
        })
    }

    /// The PTX of the first call that compiles, or the error of the first call.
    fn first_ptx(&self, ptx: impl Fn(SampleCall) -> cp::Result<String>) -> cp::Result<String> {
        let mut attempts = self.calls().map(ptx);
        let first = attempts.next().unwrap();
        first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
    }

    fn elementwise_ptx(&self) -> cp::Result<String> {
        let [inputs, outputs, body] =
            ["in_params", "out_params", "operation"].map(|it| self.text(it));
        // SAFETY: the kernel is never run.
        let kernel = unsafe {
            ElementwiseKernel::new(inputs, outputs, body, self.name())?
                .with_preamble(self.text("preamble"))
                .with_loop_prep(self.text("loop_prep"))
                .with_after_loop(self.text("after_loop"))
                .with_options(&self.list("options"))
        };
        self.first_ptx(|call| call.elementwise_ptx(&kernel, HOPPER))
    }

    fn reduction_ptx(&self) -> cp::Result<String> {
        let [inputs, outputs, map, reduce, post, identity] =
            ["in_params", "out_params", "map_expr", "reduce_expr", "post_map_expr", "identity"]
                .map(|name| self.text(name));
        // SAFETY: the kernel is never run.
        let mut kernel = unsafe {
            ReductionKernel::new(inputs, outputs, map, reduce, post, identity, self.name())?
                .with_preamble(self.text("preamble"))
                .with_options(&self.list("options"))
        };
        if !self.text("reduce_type").is_empty() {
            kernel = kernel.with_reduce_type(self.text("reduce_type"))?;
        }
        self.first_ptx(|call| call.reduction_ptx(&kernel, HOPPER))
    }

    /// The PTX of a `RawKernel`, or of a `RawModule` with all its name expressions.
    fn raw_ptx(&self) -> cp::Result<String> {
        let mut builder = RawModule::builder(self.text("code"));
        for option in self.list("options") {
            builder = builder.option(option);
        }
        for name in self.list("name_expressions").into_iter().chain(self.0["name"].as_str()) {
            builder = builder.name_expression(name);
        }
        builder.ptx_for(HOPPER)
    }
}

/// Why a kernel does not compile, if it does not.
fn failure(kernel: &Value) -> Option<String> {
    let strings = Strings(&kernel["strings"]);
    let ptx = match kernel["kind"].as_str().unwrap() {
        "ElementwiseKernel" => strings.elementwise_ptx(),
        "ReductionKernel" => strings.reduction_ptx(),
        _ => strings.raw_ptx(),
    };
    let cause = match ptx {
        Ok(ptx) if ptx.contains(".entry") => return None,
        Ok(_) => "its PTX has no kernel".into(),
        Err(error) => error.to_string(),
    };
    let first_error = cause.lines().find(|line| line.contains("error")).unwrap_or(&cause);
    Some(format!("{}:{}: {first_error}", kernel["file"].as_str().unwrap(), kernel["line"]))
}

#[test]
#[ignore = "needs CuPy's files in the folder CUPRIC_TEST_CUPY; scripts/test installs them"]
fn the_kernels_of_an_installed_cupy_compile() {
    let folder = env::var("CUPRIC_TEST_CUPY").expect("CUPRIC_TEST_CUPY is not set");
    let script = include_str!("cupy_kernels.py");
    let listed = Command::new("python3").args(["-c", script, &folder]).output().unwrap();
    assert!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
    let all: Vec<Value> = serde_json::from_slice(&listed.stdout).unwrap();
    let literal: Vec<_> = all.iter().filter(|kernel| !kernel["strings"].is_null()).collect();
    assert!(
        literal.len() > 100,
        "{folder} has only {} kernels with literal strings",
        literal.len()
    );

    let (queue, failures) = (Mutex::new(literal.iter()), Mutex::new(BTreeSet::new()));
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                let kernels = std::iter::from_fn(|| queue.lock().unwrap().next());
                for cause in kernels.filter_map(|kernel| failure(kernel)) {
                    failures.lock().unwrap().insert(cause);
                }
            });
        }
    });
    let failures = Vec::from_iter(failures.into_inner().unwrap());
    let (total, compiled) = (literal.len(), literal.len() - failures.len());
    let generated = all.len() - total;
    eprintln!("{compiled} of {total} compile; {generated} more have generated strings");
    assert!(100 * compiled >= 95 * total, "{}", failures.join("\n"));
    failures.iter().for_each(|failure| eprintln!("{failure}"));
}

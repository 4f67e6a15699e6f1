//! Times every public array function, at a round size, an odd size and a small one.
//!
//! `compare_sweep.py` runs this beside other libraries, and docs/sweep.md gives the method. An
//! argument is a family or part of a row's name.
//!
//! - `--exact` takes only the rows whose whole names are given.
//! - `--round`, `--odd` and `--small` pick sizes.
//! - `--list` prints a line of JSON for each case, which describes its inputs.
//! - `--serve` makes this process a worker, which answers requests on its standard input.

mod inputs;
mod measure;
mod results;
mod row;
mod rows;
#[path = "../support/mod.rs"]
mod support;
mod worker;

use std::sync::Mutex;
use std::thread;

use cupric as cp;
use row::{Row, Size};
use serde_json::{Value, json};
use support::{Outcome, has_option, words};
use worker::Worker;

/// Each worker that compiles has a context and arrays of its own on the device.
const MOST_WORKERS: usize = 12;

/// The rows that the command line names, with their families.
fn chosen_rows() -> Outcome<Vec<(&'static str, &'static Row)>> {
    let is_family = |word: &str| rows::FAMILIES.iter().any(|(family, _)| *family == word);
    let names = |word: &str, family: &str, row: &Row| match has_option("--exact") {
        true => row.name == word,
        false if is_family(word) => family == word,
        false => row.name.contains(word),
    };
    let words = words();
    let is_unused = |word: &&String| !rows::all().any(|(family, row)| names(word, family, row));
    if let Some(word) = words.iter().find(is_unused) {
        return Err(format!("no family or row is like `{word}`").into());
    }
    let is_chosen = |&(family, row): &(&str, &Row)| {
        let is_named = words.is_empty() || words.iter().any(|word| names(word, family, row));
        is_named && chosen_sizes(row).next().is_some()
    };
    Ok(rows::all().filter(is_chosen).collect())
}

/// The sizes that a row has and that the command line asks for.
fn chosen_sizes(row: &Row) -> impl Iterator<Item = Size> {
    let is_named = |size: Size| has_option(&format!("--{}", size.name()));
    let is_any_named = Size::ALL.into_iter().any(is_named);
    let is_chosen = move |&size: &Size| row.length.has(size) && (!is_any_named || is_named(size));
    Size::ALL.into_iter().filter(is_chosen)
}

fn list(rows: &[(&str, &Row)], device: cp::Device) {
    for (family, row) in rows {
        for size in chosen_sizes(row) {
            let n = row.length.at(size, device);
            let inputs: Vec<_> = (row.inputs)(n).iter().map(inputs::Description::json).collect();
            let case = json!({
                "name": row.name, "family": family, "size": size.name(), "n": n, "inputs": inputs,
                "device": device.to_string(),
            });
            println!("{case}");
        }
    }
}

/// Calls each case once. Errors are left for the timed run to report.
fn compile(rows: &[(&str, &Row)]) {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let queue = Mutex::new(rows.iter());
    let next = || queue.lock().expect("no thread panics with the lock").next();
    thread::scope(|scope| {
        for _ in 0..cores.min(MOST_WORKERS).min(rows.len().div_ceil(2)) {
            scope.spawn(|| {
                let mut worker = Worker::default();
                while let Some((_, row)) = next() {
                    for size in chosen_sizes(row) {
                        worker.ask(&json!({ "name": row.name, "size": size.name(), "once": true }));
                    }
                }
            });
        }
    });
}

fn print_line(name: &str, cells: [&str; 8]) {
    println!("{name:<28}{}", cells.map(|cell| format!("{cell:>12}")).concat());
}

/// Prints a row's times, and the other figures of its largest case.
fn print_row(row: &Row, worker: &mut Worker) {
    let mut answers = [Value::Null, Value::Null, Value::Null];
    for size in chosen_sizes(row) {
        answers[size as usize] = worker.ask(&json!({ "name": row.name, "size": size.name() }));
    }
    let cell = |number: Option<f64>, digits: usize| {
        number.map_or("-".into(), |number| format!("{number:.digits$}"))
    };
    let ratio = |above: &Value, below: &Value| Some(above.as_f64()? / below.as_f64()?);
    let [round, odd, small] = answers.each_ref().map(|answer| &answer["time"]);
    let largest = answers.iter().find(|answer| answer["time"].is_number()).unwrap_or(&Value::Null);
    let cells = [
        cell(largest["n"].as_f64(), 0),
        cell(round.as_f64(), 1),
        cell(odd.as_f64(), 1),
        cell(small.as_f64(), 2),
        cell(ratio(odd, round), 2),
        cell(ratio(&largest["fewest_bytes"], &largest["time"]).map(|rate| rate / 1e3), 1),
        cell(largest["launches"].as_f64(), 0),
        cell(largest["temporary_bytes"].as_f64().map(|bytes| bytes / 1e6), 2),
    ];
    print_line(row.name, cells.each_ref().map(String::as_str));
    for (size, answer) in Size::ALL.iter().zip(&answers) {
        if let Some(error) = answer["error"].as_str() {
            println!("    {} failed: {error}", size.name());
        }
    }
}

fn main() -> Outcome<()> {
    if has_option("--serve") {
        return worker::serve();
    }
    let (rows, device) = (chosen_rows()?, cp::Device::current()?);
    if has_option("--list") {
        list(&rows, device);
        return Ok(());
    }
    compile(&rows);
    println!("{device}");
    let titles =
        ["n", "round µs", "odd µs", "small µs", "odd/round", "GB/s", "launches", "temp. MB"];
    print_line("row", titles);
    let mut worker = Worker::default();
    rows.iter().for_each(|(_, row)| print_row(row, &mut worker));
    Ok(())
}

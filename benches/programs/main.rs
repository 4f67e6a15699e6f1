//! Times whole programs, written the plain NumPy way. Each has a twin in the Python file of the same
//! name, and `compare_programs.py` checks their results and sets them side by side.
//!
//! Usage: `cargo bench --bench programs -- [options] [a set, a name or part of one ...]`
//!
//! - `--small` uses sizes that suit a CPU.
//! - `--save FOLDER` writes each program's results there, as raw `f64`.
//! - `--json` prints a line of JSON for each program.
//! - `--wait` starts the device, prints `ready`, and waits for a line of input before it measures.
//!   Unless it fails, it exits only when its input ends.

mod loops;
mod run;
mod steps;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, io, panic};

use cupric::{self as cp, Array, Device};
use serde_json::{Value, json};

use loops::{channel, gufuncs, matrices, recurrences, summaries};
use run::{Results, Run};
use steps::{cavity, grids, lattice, levinson, mandelbrot, points};

type Program = fn(&mut Run) -> Results;
type Outcome<T> = Result<T, Box<dyn Error>>;

/// Each program, after its set and its name.
const PROGRAMS: [(&str, &str, Program); 19] = [
    ("steps", "jacobi", grids::jacobi),
    ("steps", "heat", grids::heat),
    ("steps", "fdtd", grids::fdtd),
    ("steps", "cavity", cavity::cavity),
    ("steps", "mandelbrot", mandelbrot::mandelbrot),
    ("steps", "nbody", points::nbody),
    ("steps", "levinson", levinson::levinson),
    ("steps", "lattice", lattice::lattice),
    ("steps", "kmeans", points::kmeans),
    ("loops", "deriche", recurrences::deriche),
    ("loops", "adi", recurrences::adi),
    ("loops", "syrk", matrices::syrk),
    ("loops", "go_fast", summaries::go_fast),
    ("loops", "channel_flow", channel::channel_flow),
    ("loops", "vadv", recurrences::vadv),
    ("loops", "azimint_naive", summaries::azimint_naive),
    ("loops", "correlation", summaries::correlation),
    ("loops", "gramschmidt", matrices::gramschmidt),
    ("loops", "cholesky", matrices::cholesky),
];
/// The programs that are also written with generalised ufuncs.
const WITH_GUFUNCS: [(&str, Program); 3] =
    [("deriche", gufuncs::deriche), ("adi", gufuncs::adi), ("vadv", gufuncs::vadv)];
const COLUMNS: [&str; 8] = [
    "ms",
    "first_ms",
    "graph_ms",
    "gufunc_ms",
    "launches",
    "kernels",
    "allocated_bytes",
    "peak_bytes",
];
const ROUNDS: usize = 3;
/// A run that takes longer than this is not repeated.
const LONG_RUN: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Options {
    small: bool,
    save: Option<PathBuf>,
    json: bool,
    wait: bool,
    filters: Vec<String>,
}

impl Options {
    fn parse() -> Outcome<Self> {
        let (mut options, mut arguments) = (Self::default(), env::args().skip(1));
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                // Cargo adds this one.
                "--bench" => {}
                "--small" => options.small = true,
                "--json" => options.json = true,
                "--wait" => options.wait = true,
                "--save" => {
                    let folder = arguments.next().filter(|next| !next.starts_with("--"));
                    options.save = Some(folder.ok_or("`--save` needs a folder")?.into());
                }
                flag if flag.starts_with('-') => Err(format!("there is no option `{flag}`"))?,
                _ => options.filters.push(argument),
            }
        }
        Ok(options)
    }

    fn selects(&self, set: &str, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|it| it == set || name.contains(it))
    }
}

fn print_row(name: &str, cell: impl Fn(&str) -> String) {
    let cells = COLUMNS.map(|column| {
        let width = column.len().max(9) + 2;
        format!("{:>width$}", cell(column))
    });
    println!("{name:<14}{}", cells.concat());
}

fn readable(cell: &Value) -> String {
    match cell.as_f64() {
        Some(time) if cell.is_f64() => format!("{time:.3}"),
        Some(_) => cell.to_string(),
        None => "n/a".into(),
    }
}

fn save(name: &str, results: &[Array<f64>], folder: &Path) -> Outcome<()> {
    fs::create_dir_all(folder)?;
    for (index, result) in results.iter().enumerate() {
        let path = folder.join(format!("{name}.{index}.f64"));
        fs::write(path, bytemuck::cast_slice::<f64, u8>(&result.to_vec()?))?;
    }
    Ok(())
}

/// The run with the median time, and the last run's results.
fn median_run(program: Program, small: bool, with_graph: bool) -> Outcome<(Run, Vec<Array<f64>>)> {
    let mut runs = Vec::new();
    loop {
        let mut run = Run::new(small, with_graph);
        let results = program(&mut run)?;
        runs.push(run);
        if runs.len() == ROUNDS || runs[0].elapsed > LONG_RUN {
            runs.sort_by_key(|run| run.elapsed);
            return Ok((runs.swap_remove(runs.len() / 2), results));
        }
    }
}

/// The milliseconds of another form of a program, which must give the same results as the plain one.
fn time_form(
    program: Program,
    small: bool,
    with_graph: bool,
    expected: &[Array<f64>],
) -> Outcome<f64> {
    let (run, results) = median_run(program, small, with_graph)?;
    for (result, expected) in results.iter().zip(expected) {
        if !cp::allclose(expected, result).item()? {
            Err("another form of it gives another result")?;
        }
    }
    Ok(run.milliseconds())
}

fn measure(name: &str, program: Program, options: &Options) -> Outcome<Value> {
    let mut first = Run::new(options.small, false);
    program(&mut first)?;
    let (median, results) = median_run(program, options.small, false)?;
    if let Some(folder) = &options.save {
        save(name, &results, folder)?;
    }
    let as_graph = first.suits_graph.then(|| time_form(program, options.small, true, &results));
    let with_gufuncs = WITH_GUFUNCS.iter().find(|(own, _)| *own == name).map(|&(_, program)| {
        program(&mut Run::new(options.small, false))?;
        time_form(program, options.small, false, &results)
    });
    Ok(json!({
        "name": name,
        "version": Device::current()?.to_string(),
        "ms": median.milliseconds(),
        "first_ms": first.milliseconds(),
        "graph_ms": as_graph.transpose()?,
        "gufunc_ms": with_gufuncs.transpose()?,
        "launches": median.work.launches,
        // Those that no earlier program had loaded. With an empty disk cache, each is a compile.
        "kernels": first.work.compiles + first.work.disk_cache_hits,
        "allocated_bytes": median.work.bytes_allocated,
        "peak_bytes": median.peak_bytes,
    }))
}

fn main() -> Outcome<ExitCode> {
    let options = Options::parse()?;
    let mut selected = PROGRAMS.to_vec();
    selected.retain(|(set, name, _)| options.selects(set, name));
    if selected.is_empty() {
        Err(format!("no set or program is like {}", options.filters.join(" or ")))?;
    }
    // Starts the device and the compiler, on a kernel that no program uses.
    (cp::arange(0i16, 8, 1) ^ 5).to_vec()?;
    if options.wait {
        println!("ready");
        io::stdin().read_line(&mut String::new())?;
    }
    if !options.json {
        println!("{}", Device::current()?);
        print_row("program", |column| column.into());
    }
    let mut status = ExitCode::SUCCESS;
    for (_, name, program) in selected {
        let outcome = panic::catch_unwind(|| measure(name, program, &options));
        match outcome.unwrap_or_else(|_| Err("it panicked".into())) {
            Ok(row) if options.json => println!("{row}"),
            Ok(row) => print_row(name, |column| readable(&row[column])),
            Err(error) => {
                eprintln!("{name} failed: {error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    if options.wait && status == ExitCode::SUCCESS {
        io::read_to_string(io::stdin())?;
    }
    Ok(status)
}

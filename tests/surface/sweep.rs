//! Checks that the sweep benchmark has a row for each public array function, and that each of its
//! rows has a spelling for the peers. `record.rs` keeps the list of functions complete.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::ROOT;

/// The functions that need no row.
const EXEMPT: &[&str] = &[
    // These do no work on the device.
    "shape ndim len is_empty strides dtype device clone eq from into_expr scalar new fast",
    "dims broadcast_shapes next_fast_len generate_binary_structure",
    "explain explain_assign doctor stats set_kernel_cache_size",
    // Every row uses the first two, and printing is a download of a few elements.
    "eval synchronize fmt",
    // These are an upload or a download, beside serde's own work.
    "serialize deserialize",
    // These come with the iterators' traits, and are `stack`, `+` and `*`.
    "from_iter product",
    // These hand memory to or from another library, with a plain copy at most.
    "device_ptr device_ptr_mut from_device_ptr from_strided_device_ptr",
    "from_dlpack from_legacy_dlpack into_dlpack into_legacy_dlpack",
    "from_cuda_slice from_cuda_view into_cuda_slice write_to_cuda_slice",
    "with_cuda_view with_cuda_view_mut",
    // These are for split arrays, which `benches/ranks.rs` times.
    "local gather comm split_axis split_lengths local_range",
];

/// The modules whose functions are for writing kernels and primitives, and take no arrays.
const EXEMPT_MODULES: &[&str] = &["ext", "gpu", "gpu::special", "traits"];

/// In these modules `f` only calls `f_with`, so a row may call either. One window stands for the others.
const MODULES_OF_TWO_FORMS: &[&str] = &["ndimage", "signal", "sparse"];

/// The methods of a sparse matrix that only give a part of it, or that a row cannot call on one.
const EXEMPT_SPARSE_METHODS: &str =
    "nnz data index_type indptr indices row col t from_parts from_dense add sub mul div neg";

/// How a row spells the method of an operator's trait. Its `_assign` form adds `=`.
const OPERATORS: &[(&str, &str)] = &[
    ("add", " +"),
    ("sub", " -"),
    ("mul", " *"),
    ("div", " /"),
    ("rem", " %"),
    ("bitand", " &"),
    ("bitor", " |"),
    ("bitxor", " ^"),
    ("shl", " <<"),
    ("shr", " >>"),
    ("neg", "-&"),
    ("not", "!&"),
];

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn without_generics(text: &str) -> String {
    let mut depth = 0;
    let is_outside = |&c: &char| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0 && c != '>'
    };
    text.chars().filter(is_outside).collect()
}

/// The array function that a line of `surface.txt` declares, as a row must call it: `sum` for a
/// method or a function at the root, `linalg::det` for one in a module, or `rng.normal`.
fn array_function(line: &str) -> Option<String> {
    let signature = line.strip_prefix("pub fn ").or(line.strip_prefix("pub unsafe fn "))?;
    let path = without_generics(signature.split('(').next()?);
    let (owner, name) = path.rsplit_once("::").unwrap_or(("", &path));
    if EXEMPT.iter().flat_map(|names| names.split(' ')).any(|exempt| exempt == name) {
        return None;
    }
    let is_public_module = public_modules().any(|module| module == owner);
    match owner {
        "" | "Array" | "Expr" | "ViewMut" => Some(name.into()),
        "random::Generator" => Some(format!("rng.{name}")),
        "sparse::Matrix" if EXEMPT_SPARSE_METHODS.split(' ').any(|exempt| exempt == name) => None,
        "sparse::Matrix" => Some(format!("sp.{name}")),
        "special" if name == "gammaln" || is_at_root(name) => None,
        "signal::windows" => Some("windows::tukey".into()),
        _ if MODULES_OF_TWO_FORMS.contains(&owner) => Some(path.trim_end_matches("_with").into()),
        _ => (is_public_module && !EXEMPT_MODULES.contains(&owner)).then_some(path),
    }
}

/// Whether the crate's root has a function, which a module may export again.
fn is_at_root(name: &str) -> bool {
    include_str!("../surface.txt").contains(&format!("\npub fn {name}<"))
}

fn public_modules() -> impl Iterator<Item = &'static str> {
    include_str!("../surface.txt").lines().filter_map(|line| line.strip_prefix("pub mod "))
}

struct Row {
    name: String,
    call: String,
}

/// The rows in the text of a family's file.
fn parse_rows(source: &str) -> Vec<Row> {
    let statements = |start| {
        let body = source.split_once(start).map_or("", |(_, body)| body);
        body.split(";\n").filter_map(|statement| statement.split_once("=>"))
    };
    let written = statements("\nrows! { |n, rng|").map(|(head, call)| Row {
        name: head.split('(').next().unwrap_or_default().trim().into(),
        call: call.into(),
    });
    let ufuncs = statements("\nufuncs! { |n|").flat_map(|(_, names)| names.split_whitespace());
    written
        .chain(ufuncs.map(|name| Row { name: name.into(), call: format!("a.{name}()") }))
        .collect()
}

fn all_rows() -> Vec<Row> {
    let files = fs::read_dir(Path::new(ROOT).join("benches/sweep/rows")).unwrap();
    files.flat_map(|file| parse_rows(&read(file.unwrap().path()))).collect()
}

fn calls(call: &str, function: &str) -> bool {
    // Both kinds of generator have the same methods.
    let call = call.replace("Generator::fast(1).", "rng.");
    let has_two_forms = MODULES_OF_TWO_FORMS.iter().any(|module| function.starts_with(module));
    let call = if has_two_forms { call.replace("_with(", "(") } else { call };
    let operator = |name| OPERATORS.iter().find(|(method, _)| *method == name);
    if let Some((_, symbol)) = function.strip_suffix("_assign").and_then(operator) {
        return call.contains(&format!("{symbol}= "));
    }
    if let Some((_, symbol)) = operator(function) {
        return call.contains(symbol);
    }
    let is_bare = function.chars().all(is_in_name);
    call.match_indices(function).any(|(start, _)| {
        let (before, after) = (&call[..start], &call[start + function.len()..]);
        let starts_here = match is_bare {
            true => [".", "cp::", "Array::"].iter().any(|prefix| before.ends_with(prefix)),
            false => !before.ends_with(is_in_name),
        };
        let is_drawn = before.ends_with("rng.");
        starts_here && !is_drawn && (after.starts_with('(') || after.starts_with("::<"))
    })
}

fn functions_without_rows(surface: &str, rows: &[Row]) -> BTreeSet<String> {
    let functions: BTreeSet<_> = surface.lines().filter_map(array_function).collect();
    let lacks_row = |function: &String| !rows.iter().any(|row| calls(&row.call, function));
    functions.into_iter().filter(lacks_row).collect()
}

#[test]
fn a_function_that_no_row_calls_is_named() {
    let surface = "pub fn Array<T>::sum(&self, impl traits::Axes) -> Expr<T>\n\
        pub fn Array<T>::shape(&self) -> &[usize]\n\
        pub fn Array<T>::sub_assign(&mut self, B)\n\
        pub fn Expr<T>::nansum(self, impl traits::Axes) -> Expr<T>\n\
        pub fn Stream::synchronize(&self) -> Result<()>\n\
        pub fn linalg::det<T: linalg::Solvable>(impl IntoExpr<Element = T>) -> Result<Array<T>>\n\
        pub fn linalg::norm<T: Number>(impl IntoExpr<Element = T>) -> Expr<T>\n\
        pub fn random::Generator::normal<T: Float>(&mut self) -> Expr<T>";
    let rows = parse_rows(
        "\nrows! { |n, rng|\n\
            sum(B; a = normal(n)) => a.nansum(..) - 1;\n\
            det(B; a = f(n))\n => linalg::norm(&a);\n}",
    );
    let lacking = Vec::from_iter(functions_without_rows(surface, &rows));
    assert_eq!(lacking, ["linalg::det", "rng.normal", "sub_assign", "sum"]);
}

#[test]
fn every_public_array_function_has_a_row_in_the_sweep() {
    let lacking = functions_without_rows(&read("tests/surface.txt"), &all_rows());
    assert!(lacking.is_empty(), "no row of benches/sweep/rows calls these: {lacking:?}");
}

#[test]
fn each_row_of_the_sweep_has_one_spelling_for_the_peers() {
    let mut rows: Vec<_> = all_rows().into_iter().map(|row| row.name).collect();
    let peers = read("benches/sweep/peers.txt");
    let lines = peers.lines().filter(|line| !line.starts_with(['#', '[']));
    let mut spelt: Vec<_> = lines
        .flat_map(|line| line.split('|').next().unwrap_or_default().split_whitespace())
        .map(String::from)
        .collect();
    for names in [&mut rows, &mut spelt] {
        names.sort();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None, "a name comes twice");
    }
    let [rows, spelt] = [rows, spelt].map(BTreeSet::from_iter);
    let unpaired: Vec<_> = rows.symmetric_difference(&spelt).collect();
    assert!(unpaired.is_empty(), "only one of rows/ and peers.txt has these: {unpaired:?}");
}

//! Programs that must not compile, and what the compiler tells their authors.
//!
//! In each file of `tests/rejected`, exactly the lines that end in `//~ phrase` get an error or a
//! warning, and it has that phrase. `warnings.rs` gets one warning for each, and no error, and
//! `unsupported.rs` gets one error for each.
//! Whole messages would differ between versions of Rust.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// Each line of the program that the compiler objects to, with its messages.
fn objections(program: &Path) -> BTreeMap<u64, String> {
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), env!("CARGO_TARGET_TMPDIR"));
    let package = Path::new(scratch).join("rejected");
    let manifest = format!(
        "package = {{ name = 'rejected', edition = '2024' }}\nlib.path = {program:?}\n\
         dependencies.cupric.path = {root:?}\n[workspace]"
    );
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::copy(root.join("Cargo.lock"), package.join("Cargo.lock")).unwrap();
    let mut check = Command::new(env!("CARGO"));
    check.args(["check", "--offline", "--message-format=json"]).current_dir(package);
    let output = check.env("CARGO_TARGET_DIR", Path::new(scratch).join("target")).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));

    let mut lines = BTreeMap::<_, String>::new();
    for event in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let message = &event.unwrap()["message"];
        let mut spans = message["spans"].as_array().into_iter().flatten();
        if let Some(mut span) = spans.find(|span| span["is_primary"] == true) {
            while span["file_name"].as_str() != program.to_str() && span["expansion"].is_object() {
                span = &span["expansion"]["span"];
            }
            let line = span["line_start"].as_u64().unwrap();
            // The compiler quotes the line, so its own comment must not count.
            let text = message["rendered"].as_str().unwrap().lines();
            let words = text.map(|text| text.split("//~").next().unwrap());
            lines.entry(line).or_default().extend(words.flat_map(|words| [words, "\n"]));
        }
    }
    lines
}

#[test]
fn mistakes_are_explained_where_they_are_made() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rejected")).unwrap() {
        let path = entry.unwrap().path();
        let mut found = objections(&path);
        for (text, line) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
            if let Some((_, phrase)) = text.split_once("//~ ") {
                let said = found.remove(&line).unwrap_or_default();
                assert!(said.contains(phrase), "{}:{line} got:\n{said}", path.display());
                if path.ends_with("unsupported.rs") {
                    let errors = said.lines().filter(|line| line.starts_with("error"));
                    assert_eq!(errors.count(), 1, "{said}");
                }
                if path.ends_with("warnings.rs") {
                    assert!(
                        said.starts_with("warning") && said.matches(" --> ").count() == 1,
                        "{said}"
                    );
                }
            }
        }
        assert!(
            found.is_empty(),
            "{}:\n{}",
            path.display(),
            String::from_iter(found.into_values())
        );
    }
}

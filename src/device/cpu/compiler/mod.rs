//! Building a source into a shared library with the system's C++ compiler.

mod flags;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

use super::dynamic_shared;
use crate::codegen::{
    CPU_HEADERS, CPU_STAND_INS, GENERATED_FILE, HEADERS, STAND_INS, Source, option_values,
};
use crate::device::backend::{Compiler, Image};
use crate::device::compile::{includes, secure_folders};
use crate::device::non_empty_variable;
use crate::device::process::exit;
use crate::error::{Result, bail, error};
use flags::Dialect;

/// The compilers that are tried in turn, unless `CUPRIC_CXX` names one.
const PROGRAMS: [&str; 3] = ["c++", "g++", "clang++"];
const LINK_FLAGS: [&str; 4] = ["-shared", "-nostdlib", "-Wl,-Bsymbolic", "-Wl,-z,defs"];
const LIBRARIES: [&str; 3] = ["-lm", "-lc", "-lgcc"];
const OBJECT: &str = "kernel.o";
const OUTPUT: &str = "kernel.so";

/// The prefix of the functions through which kernels are entered.
pub(super) const ENTRY: &str = "cupric_entry";

pub(super) struct HostCompiler {
    program: OsString,
    identity: String,
    /// Found during the first compile, so that a process whose kernels are all cached never runs
    /// the query.
    dialect: OnceLock<Result<Dialect>>,
    /// The compiler for sources with a user's C, if that is not this one. It is looked for when
    /// the first of them is loaded.
    for_users: OnceLock<Option<Box<HostCompiler>>>,
}

impl HostCompiler {
    pub fn find() -> Result<Self> {
        if let Some(chosen) = non_empty_variable("CUPRIC_CXX") {
            return Ok(Self { for_users: OnceLock::from(None), ..Self::new(chosen)? });
        }
        let [usual, others @ ..] = PROGRAMS;
        Self::new(usual.into()).or_else(|missing| {
            others.into_iter().find_map(|program| Self::new(program.into()).ok()).ok_or(missing)
        })
    }

    fn new(mut program: OsString) -> Result<Self> {
        // The compiler runs in a temporary folder, so a relative path to it would break.
        if Path::new(&program).components().count() > 1 {
            program = std::path::absolute(&program).map_or(program, Into::into);
        }
        let version = ask(&program, &["--version"])?;
        let identity =
            format!("{}\n{}", String::from_utf8_lossy(&version.stdout), flags::fingerprint());
        Ok(Self { program, identity, dialect: OnceLock::new(), for_users: OnceLock::new() })
    }

    /// An installed compiler whose casts from floats saturate, if this one's do not. Generated code
    /// clamps its own casts, but a user's C relies on the compiler.
    fn find_saturating(&self) -> Option<Box<Self>> {
        let saturates = |compiler: &Self| compiler.dialect().is_ok_and(Dialect::saturates_casts);
        if saturates(self) {
            return None;
        }
        Self::new("clang++".into()).ok().filter(saturates).map(Box::new)
    }

    fn dialect(&self) -> Result<Dialect> {
        self.dialect.get_or_init(|| self.find_dialect()).clone()
    }

    fn find_dialect(&self) -> Result<Dialect> {
        let answer = ask(&self.program, &Dialect::QUERY)?;
        let problem = match Dialect::from_macros(&String::from_utf8_lossy(&answer.stdout)) {
            Some(dialect) if !dialect.is_too_old() => return Ok(dialect),
            Some(dialect) => format!("is {dialect}, which is too old"),
            None => {
                let log = String::from_utf8_lossy(&answer.stderr);
                let said = log.lines().next().unwrap_or_default();
                format!("is not a working g++ or clang (it said {said:?})")
            }
        };
        let (program, remedy) = (&self.program, flags::how_to_install());
        bail!(Setup, "the CPU device needs a C++ compiler, and {program:?} {problem}. {remedy}")
    }

    /// Writes the source and its headers to `folder`, and compiles and links them there.
    fn run(&self, dialect: Dialect, source: &Source, folder: &Path) -> io::Result<Output> {
        let write = |name: &str, text: &str| {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)
        };
        let is_generated = source.excerpts.is_empty();
        let stand_ins = STAND_INS.iter().chain(CPU_STAND_INS).filter(|_| !is_generated);
        for header in HEADERS.iter().chain(CPU_HEADERS).chain(stand_ins) {
            write(&format!("include/{}", header.name), header.text)?;
        }
        // The compiler opens these to quote the user's lines in its log.
        for excerpt in &source.excerpts {
            write(&excerpt.file, &excerpt.text)?;
        }
        let mut text = without_unroll_hints(&source.text);
        for (number, kernel) in source.kernels.iter().enumerate() {
            text += &format!("CUPRIC_ENTRY({ENTRY}{number}, {kernel})\n");
        }
        write(GENERATED_FILE, &text)?;

        let mut command = self.command(dialect, folder);
        let prelude = if is_generated { "cpu/grid.h" } else { "cpu/intrinsics.h" };
        command.args(["-Iinclude", "-include", prelude]);
        if !is_generated {
            translate_options(source, &mut command);
        }
        let newer = option_values(&source.options, "-std", "--std").contains(&"c++20");
        // g++ 8 and 9 know C++20 only by its draft's name.
        command.arg(if newer { "-std=c++2a" } else { "-std=c++17" });
        let compiled = command.args(["-c", "-x", "c++", GENERATED_FILE, "-o", OBJECT]).output()?;
        if !compiled.status.success() {
            return Ok(compiled);
        }

        let mut link = self.command(dialect, folder);
        if let Some(definitions) = dynamic_shared::definitions(&fs::read(folder.join(OBJECT))?) {
            write("shared.cpp", &definitions)?;
            link.arg("shared.cpp");
        }
        link.args(LINK_FLAGS).args([OBJECT, "-o", OUTPUT]).args(LIBRARIES).output()
    }

    fn command(&self, dialect: Dialect, folder: &Path) -> Command {
        let mut command = dialect.command(&self.program);
        command.current_dir(folder).env("TMPDIR", folder).stdin(Stdio::null());
        command
    }
}

/// Runs a compiler for what it says about itself.
fn ask(program: &OsStr, arguments: &[&str]) -> Result<Output> {
    /// How a wrapper script reports a program that is missing, and so does a spawn under qemu.
    const NOT_FOUND: i32 = 127;
    let answer = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let answer = answer.and_then(|answer| match answer.status.code() {
        Some(NOT_FOUND) => Err(io::ErrorKind::NotFound.into()),
        _ => Ok(answer),
    });
    answer.map_err(|cause| {
        let remedy = flags::how_to_install();
        error!(
            Setup,
            "the CPU device needs a C++ compiler, and {program:?} did not run: {cause}. {remedy}"
        )
    })
}

/// Blanks each `#pragma unroll`. NVRTC only warns of one that is misplaced or has a bad count, and
/// g++ ignores them all, but clang fails.
fn without_unroll_hints(text: &str) -> String {
    let is_hint = |line: &str| {
        let directive = line.trim_start().strip_prefix('#').map(str::trim_start);
        let pragma = directive.and_then(|directive| directive.strip_prefix("pragma"));
        pragma.is_some_and(|pragma| pragma.trim_start().starts_with("unroll"))
    };
    // A line that goes on into the next, or opens a comment, cannot be dropped alone.
    let is_whole =
        |line: &str| !line.contains('\\') && !line.contains("/*") && !line.contains("*/");
    let lines = text.split_inclusive('\n');
    lines.map(|line| if is_hint(line) && is_whole(line) { "\n" } else { line }).collect()
}

/// Passes on the NVRTC options that change what a source means. The rest only tune GPU code.
fn translate_options(source: &Source, command: &mut Command) {
    for (short, long) in [("-D", "--define-macro"), ("-U", "--undefine-macro")] {
        // A compiler reads more options from the file that an argument names after an `@`.
        let values = option_values(&source.options, short, long).into_iter();
        for value in values.filter(|value| !value.starts_with('@')) {
            command.args([short, value]);
        }
    }
    for folder in includes::folders(source) {
        command.arg("-I").arg(folder);
    }
}

impl Compiler for HostCompiler {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn description(&self) -> String {
        format!("{}, run as {:?}", self.identity.lines().next().unwrap_or_default(), self.program)
    }

    fn compile(&self, source: &Source) -> Result<Image> {
        // An exit would otherwise leave the folder behind.
        exit::delay_exit(|| self.compile_in(secure_folders::temporary_folder()?, source))
    }

    fn substitute_for(&self, source: &Source) -> Option<&dyn Compiler> {
        if source.excerpts.is_empty() {
            return None;
        }
        Some(self.for_users.get_or_init(|| self.find_saturating()).as_deref()?)
    }
}

impl HostCompiler {
    fn compile_in(&self, temporary: &Path, source: &Source) -> Result<Image> {
        let dialect = self.dialect()?;
        let program = &self.program;
        let failed = |cause| {
            let temporary = temporary.display();
            error!(Setup, "cannot run {program:?} in {temporary} (TMPDIR moves it): {cause}")
        };
        let private = fs::Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("cupric").permissions(private).tempdir_in(temporary);
        let folder = folder.map_err(failed)?;
        let output = self.run(dialect, source, folder.path()).map_err(failed)?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            // A compiler that crashes, or is killed for its memory, may leave no log.
            let signal = output.status.signal().map(|number| format!(" on signal {number}"));
            let signal = signal.unwrap_or_default();
            bail!(Compile, "{} failed{signal}:\n{}", program.display(), log.trim_end());
        }
        Ok(Image {
            code: fs::read(folder.path().join(OUTPUT)).map_err(failed)?,
            symbols: (0..source.kernels.len()).map(|number| format!("{ENTRY}{number}")).collect(),
        })
    }
}

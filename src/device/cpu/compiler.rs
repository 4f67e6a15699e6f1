//! Building a source into a shared library with the system's C++ compiler.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::dynamic_shared;
use crate::codegen::{CPU_HEADERS, GENERATED_FILE, HEADERS, STAND_INS, Source, option_values};
use crate::device::backend::{Compiler, Image};
use crate::device::{exit, includes, private};
use crate::error::{Result, bail, error};

/// With no standard headers, no contraction, and integers that wrap as a GPU's do.
const FLAGS: &str = "-O2 -fPIC -pipe -w -nostdinc -ffp-contract=off -fwrapv -fno-strict-aliasing \
                     -fno-math-errno -fno-exceptions -fno-rtti -fsigned-char -fno-finite-loops \
                     -fno-threadsafe-statics -fstack-clash-protection -fvisibility=hidden \
                     -fpeel-loops -fvect-cost-model=dynamic -fmax-errors=10";
const LINK_FLAGS: [&str; 4] = ["-shared", "-nostdlib", "-Wl,-Bsymbolic", "-Wl,-z,defs"];
const LIBRARIES: [&str; 3] = ["-lm", "-lc", "-lgcc"];
const OBJECT: &str = "kernel.o";
const OUTPUT: &str = "kernel.so";

/// The prefix of the functions through which kernels are entered.
pub(super) const ENTRY: &str = "cupric_entry";

pub(super) struct HostCompiler {
    program: OsString,
    flags: Vec<&'static str>,
    identity: String,
}

impl HostCompiler {
    pub fn find() -> Result<Self> {
        let chosen = std::env::var_os("CUPRIC_CXX").filter(|name| !name.is_empty());
        let mut program = chosen.unwrap_or_else(|| "c++".into());
        // It will run in another folder.
        if Path::new(&program).components().count() > 1 {
            program = std::path::absolute(&program).map_or(program, Into::into);
        }
        let version = Command::new(&program).arg("--version").stdin(Stdio::null()).output();
        let version = version.map_err(|cause| {
            error!(
                Setup,
                "the CPU device needs a C++ compiler, and {program:?} did not run: {cause}. \
                 Install g++, or set CUPRIC_CXX to a compiler"
            )
        })?;
        let flags: Vec<_> = FLAGS.split_whitespace().chain(instruction_sets()).collect();
        let (version, machine) = (String::from_utf8_lossy(&version.stdout), std::env::consts::ARCH);
        let identity = format!("{version} {machine} {flags:?}");
        Ok(Self { program, flags, identity })
    }

    fn run(&self, source: &Source, folder: &Path) -> io::Result<std::process::Output> {
        let write = |name: &str, text: &str| {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)
        };
        let is_generated = source.excerpts.is_empty();
        let stand_ins = if is_generated { &[] } else { STAND_INS };
        for header in HEADERS.iter().chain(CPU_HEADERS).chain(stand_ins) {
            write(&format!("include/{}", header.name), header.text)?;
        }
        // The compiler opens these to quote the user's lines in its log.
        for excerpt in &source.excerpts {
            write(&excerpt.file, &excerpt.text)?;
        }
        let mut text = source.text.clone();
        for (number, kernel) in source.kernels.iter().enumerate() {
            text += &format!("CUPRIC_ENTRY({ENTRY}{number}, {kernel})\n");
        }
        write(GENERATED_FILE, &text)?;

        let mut command = self.command(folder);
        let prelude = if is_generated { "cpu/grid.h" } else { "cpu/intrinsics.h" };
        command.args(["-Iinclude", "-include", prelude]);
        if !is_generated {
            translate_options(source, &mut command);
        }
        let newer = option_values(&source.options, "-std", "--std").contains(&"c++20");
        command.arg(if newer { "-std=c++20" } else { "-std=c++17" });
        let compiled = command.args(["-c", "-x", "c++", GENERATED_FILE, "-o", OBJECT]).output()?;
        if !compiled.status.success() {
            return Ok(compiled);
        }

        let mut link = self.command(folder);
        if let Some(definitions) = dynamic_shared::definitions(&fs::read(folder.join(OBJECT))?) {
            write("shared.cpp", &definitions)?;
            link.arg("shared.cpp");
        }
        link.args(LINK_FLAGS).args([OBJECT, "-o", OUTPUT]).args(LIBRARIES).output()
    }

    fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flags).current_dir(folder).env("TMPDIR", folder).stdin(Stdio::null());
        command
    }
}

/// Passes on the NVRTC options that change what a source means. The rest only tune GPU code.
fn translate_options(source: &Source, command: &mut Command) {
    for (short, long) in [("-D", "--define-macro"), ("-U", "--undefine-macro")] {
        for value in option_values(&source.options, short, long) {
            command.args([short, value]);
        }
    }
    for folder in includes::folders(source) {
        command.arg("-I").arg(folder);
    }
}

fn instruction_sets() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
    {
        return vec!["-mavx2", "-mfma", "-mf16c"];
    }
    Vec::new()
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
        exit::uninterrupted(|| self.compile_in(private::temporary_folder()?, source))
    }
}

impl HostCompiler {
    fn compile_in(&self, temporary: &Path, source: &Source) -> Result<Image> {
        let program = &self.program;
        let failed = |cause| {
            let temporary = temporary.display();
            error!(Setup, "cannot run {program:?} in {temporary} (TMPDIR moves it): {cause}")
        };
        let private = fs::Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("cupric").permissions(private).tempdir_in(temporary);
        let folder = folder.map_err(failed)?;
        let output = self.run(source, folder.path()).map_err(failed)?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            bail!(Compile, "{} failed:\n{}", program.display(), log.trim_end());
        }
        Ok(Image {
            code: fs::read(folder.path().join(OUTPUT)).map_err(failed)?,
            symbols: (0..source.kernels.len()).map(|number| format!("{ENTRY}{number}")).collect(),
        })
    }
}

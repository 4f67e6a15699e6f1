//! The crate's one error type.

pub(crate) mod brief;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use crate::hints;

/// The result of anything in cupric that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes that do not fit together, or a shape that is too large.
    Shape,
    /// An index, slice or axis that does not fit the array.
    Index,
    /// An element type that is unknown or does not fit.
    Type,
    /// A value that the operation cannot take.
    Value,
    /// Kernel arguments or a grid that do not fit the kernel.
    Launch,
    /// Kernel source that does not compile, or lacks what was asked of it.
    Compile,
    /// A missing or mismatched driver, library, compiler or setting.
    Setup,
    /// The device has no room for an array.
    OutOfMemory,
    /// A kernel failed while it ran.
    Fault,
    /// Any other failure of the device.
    Device,
    /// The system could not open, read or write a file.
    Io,
    /// A file that is damaged, or not of the format that was asked for.
    Format,
    /// Another rank has failed, has ended, disagrees with this one, or does not answer.
    Communication,
}

/// A failure, with its cause and the values involved.
///
/// ```
/// use cupric as cp;
///
/// let sum = cp::zeros::<f32>([2, 3]) + cp::zeros::<f32>([4]);
/// let error = sum.eval().unwrap_err();
/// assert_eq!(error.kind(), cp::ErrorKind::Shape);
/// assert!(error.to_string().contains("add: shapes (2, 3) and (4,)"));
/// assert_eq!(error.location().unwrap().line(), line!() - 4);
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    /// The name of the call that is blamed, unless the message has it.
    operation: Option<String>,
    message: String,
    location: Option<&'static Location<'static>>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        let location = None;
        let message = brief::message(kind, message);
        Self(Arc::new(Details { kind, operation: None, message, location }))
    }

    /// Names the operation that failed, and the line of the user's program that called it.
    #[cold]
    pub(crate) fn during(mut self, call: CallSite<'_>) -> Self {
        // A module that is built on the public API, such as `sparse`, makes calls that users never wrote.
        let is_closer_to_user = |blamed| is_in_cupric(blamed) && !is_in_cupric(call.location);
        if self.0.location.is_none_or(is_closer_to_user) {
            let details = Arc::make_mut(&mut self.0);
            details.operation = Some(call.name.into());
            details.location = Some(call.location);
        }
        self
    }

    /// Names what the message is about, such as a file.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        let details = Arc::make_mut(&mut self.0);
        details.message = brief::message(details.kind, format!("{subject}: {}", details.message));
        self
    }

    /// Sets the line of the user's program, for a message that already names the operation.
    pub(crate) fn at(mut self, location: Option<&'static Location<'static>>) -> Self {
        let details = Arc::make_mut(&mut self.0);
        // The name stays, even if a later call is blamed too.
        if let Some(operation) = details.operation.take() {
            details.message = format!("{operation}: {}", details.message);
        }
        details.location = location;
        self
    }

    /// What sort of thing went wrong. See [`Error`] for an example.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The line of your program that caused the error, or `None` if no one line did. See [`Error`]
    /// for an example.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.0.location
    }
}

fn is_in_cupric(location: &Location<'_>) -> bool {
    location.file().starts_with(file!().trim_end_matches("error.rs"))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A fault's message names the operation that met it, which may be the one that reports it.
        if let Some(operation) = &self.0.operation
            && !self.0.message.starts_with(&format!("{operation}: "))
        {
            write!(f, "{operation}: ")?;
        }
        f.write_str(&self.0.message)?;
        match self.0.location {
            Some(location) => write!(f, " (at {location})"),
            None => Ok(()),
        }
    }
}

// `unwrap` and a `main` that returns a `Result` print this form, and compiler logs need their
// line breaks.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} error: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {}

/// A function's name and the line of the user's program that called it, kept in case the call fails.
///
/// See [the manual](crate::manual::extending) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite<'a> {
    name: &'a str,
    location: &'static Location<'static>,
}

impl<'a> CallSite<'a> {
    /// The line that called the enclosing function, which must be `#[track_caller]`. Errors will
    /// start with `name`.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    #[track_caller]
    pub fn here(name: &'a str) -> Self {
        Self { name, location: Location::caller() }
    }

    pub(crate) fn name(self) -> &'a str {
        self.name
    }

    pub(crate) fn location(self) -> &'static Location<'static> {
        self.location
    }

    /// Runs the call's work, and blames the call for an error that no earlier call caused. It waits
    /// only if the work does.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// The work's error, with the call's name before its message, and the call's line as its
    /// [location](Error::location).
    pub fn run<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _call = hints::enter(self.name, self.location);
        work().map_err(|error| error.during(self))
    }
}

/// A number with its noun, such as "1 kernel" or "2 kernels".
pub(crate) fn counted(number: usize, noun: &str) -> String {
    let ending = if number == 1 {
        ""
    } else if noun.ends_with("ch") {
        "es"
    } else {
        "s"
    };
    format!("{number} {noun}{ending}")
}

/// Builds an [`Error`] from the name of an [`ErrorKind`] and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns early with [`error!`].
macro_rules! bail {
    ($($arguments:tt)+) => {
        return Err($crate::error::error!($($arguments)+))
    };
}

pub(crate) use {bail, error};

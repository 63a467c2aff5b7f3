//! Standard input, output and error.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

/// Standard output without the standard library's buffering by lines.
pub fn standard_output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// Whether a path on the command line stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether a file can be read only once.
pub fn is_stream(path: &Path) -> bool {
    is_standard_stream(path) || path.metadata().is_ok_and(|file| !file.is_file())
}

/// Tells the user something beside the result. A closed standard error is no reason to stop.
macro_rules! note {
    ($($format:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), $($format)*);
    }};
}
pub(crate) use note;

//! Runs GCC, and keeps what it makes on disk under the hash of what went in.

use std::fs::{self, File};
use std::io::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use super::source;
use crate::settings::SETTINGS;

/// Written over the program's headers, so the first replaces the product's.
const OWN_HEADERS: [(&str, &str); 3] = [
    ("redop/platform.cuh", include_str!("../../include/platform.h")),
    ("arithmetic.h", include_str!("../../include/arithmetic.h")),
    ("prelude.h", include_str!("../../include/prelude.h")),
];

/// The sanitizers only put in calls, which `machine/hooks.rs` answers. Their own libraries are not linked.
/// NVRTC leaves the omitted members of `S{x}` undefined in an arm of `?:`, where C++ zeroes them. So none may be omitted.
const FLAGS: &str = "-std=c++20 -O1 -Werror=missing-field-initializers -fPIC -fvisibility=hidden -fno-plt -fno-exceptions -fno-rtti \
    -fno-threadsafe-statics -fno-asynchronous-unwind-tables -fno-strict-aliasing -ffp-contract=off -fno-math-errno \
    -fsanitize=thread,alignment --param=tsan-distinguish-volatile=1 --param=tsan-instrument-func-entry-exit=0 -pipe";

/// Compiles a kernel's source, unless that has been done.
pub fn library(file: &str, text: &str, headers: &[(String, String)], architecture: u32) -> Result<PathBuf> {
    let given = headers.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    let headers: Vec<_> = given.chain(OWN_HEADERS).collect();
    let flags = format!("{FLAGS} -D__CUDA_ARCH__={architecture}0");
    let inputs = headers.iter().flat_map(|&(name, text)| [name, text]).chain([flags.as_str()]);
    let folder = std::path::absolute(SETTINGS.cache.join(hash(inputs)))?;
    fs::create_dir_all(&folder)?;
    let include = made_once(folder.join("include"), |include| write_headers(include, &headers))?;
    let compiler = || {
        let mut command = Command::new("g++");
        command.args(flags.split_whitespace()).arg("-I").arg(&include);
        command
    };

    // Most of the time would go on the headers that the source starts with.
    let opening: Vec<_> = text.lines().take_while(|line| line.starts_with("#include \"")).collect();
    let header = folder.join(hash(opening.iter().copied())).with_extension("h");
    let opening = format!("#include \"prelude.h\"\n{}\n", opening.join("\n"));

    let named = format!("#line 1 {file:?}\n{}{}", source::with_dynamic_shared(text), source::exports(text));
    let stem = folder.join(hash([named.as_str()]));
    made_once(stem.with_extension("so"), |library| {
        made_once(header.with_extension("h.gch"), |precompiled| {
            fs::write(&header, &opening)?;
            run(compiler().args(["-x", "c++-header"]).arg(&header).arg("-o").arg(precompiled))
        })?;
        let source = stem.with_extension("cpp");
        fs::write(&source, &named)?;
        let linked = ["-shared", "-nostdlib", "-lgcc", "-o"];
        run(compiler().arg("-include").arg(&header).arg(source).args(linked).arg(library))
    })
}

fn hash<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let digest =
        texts.into_iter().fold(Sha256::new(), |digest, text| digest.chain_update(text).chain_update([0]));
    digest.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Among all threads and processes, one calls `make`, and none sees its work half done.
fn made_once(path: PathBuf, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    if !path.exists() {
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        if !path.exists() {
            let partial = path.with_extension("partial");
            make(&partial)?;
            fs::rename(partial, &path)?;
        }
    }
    Ok(path)
}

fn write_headers(folder: &Path, headers: &[(&str, &str)]) -> Result<()> {
    headers.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, source::with_dynamic_shared(text))
    })
}

fn run(command: &mut Command) -> Result<()> {
    let output =
        command.output().map_err(|error| Error::other(format!("the stand-in needs g++: {error}")))?;
    if output.status.success() { Ok(()) } else { Err(Error::other(String::from_utf8_lossy(&output.stderr))) }
}
